/* Everything that happens to a workload's values outside the cores: the loss and its gradients, the
 * tables that are placed on the TensorCore, and whoever wants to see or check the numbers. None of
 * it takes simulated time, and a timing-only run has none of it. */
#pragma once

#include "sim/run/tables.h"

typedef struct ScValues ScValues;

ScValues *sc_values_new(const ScStacks *stacks, const ScTables *tables, const ScRunOptions *options,
                        GError **error);
void sc_values_free(ScValues *values);

/* Takes the activations of the batch in a batch slot and, in training, leaves its gradients there.
 */
bool sc_values_after_forward(ScValues *values, int batch_slot, const ScHostBatch *batch,
                             GError **error);
void sc_values_after_backward(ScValues *values, int batch_slot, const ScHostBatch *batch);

/* Hands over the trained tables, and sets the result's precision, accuracy and verification. */
bool sc_values_finish(ScValues *values, ScResult *result, GError **error);
