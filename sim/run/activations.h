/* Carries a workload's activations and gradients between the cores, which hold a stack's features
 * as padded rows, and the host, which has an array [samples][rows_per_sample][width] per feature.
 * Only the samples of this process's cores are touched. */
#pragma once

#include "sim/run/tables.h"

void sc_activations_read(const ScDeviceStack *device, int batch_slot, float *const *by_feature);

/* With a NULL `by_feature`, each activation becomes its own gradient without leaving its core. */
void sc_gradients_write(const ScDeviceStack *device, int batch_slot, float *const *by_feature);

/* The machine knows which instruction first made a NaN, but not what a sample is. This starts a
 * message that names the first sample which a pass left with a NaN: in its activation, or in a row
 * that it trained. */
char *sc_describe_nan_source(const ScDeviceStack *device, const ScTables *tables, int batch_slot,
                             ScPass pass, const ScBatch *batch);
