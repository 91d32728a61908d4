/* The plain reference: one table, looked up and trained on the host in double precision, with no
 * cores, stacks or limits. Only the rows that training has touched take memory.
 *
 * Activations and gradients are given by feature, each [sc_feature_rows][width]. */
#pragma once

#include "sim/verify/lookups.h"
#include "sim/verify/weights.h"

static inline int64_t sc_table_state_floats(const ScTable *table, bool with_slots)
{
    return with_slots ? sc_state_floats(&table->optimizer, table->width) : table->width;
}

typedef struct ScReference ScReference;

typedef enum {
    SC_AS_STORED, /* with the table's dtype and simulated quantization */
    SC_IN_F32,    /* without either */
} ScReferencePrecision;

ScReference *sc_reference_new(const ScWorkload *workload, int table, const ScWeights *weights,
                              ScReferencePrecision precision);
void sc_reference_free(ScReference *reference);

/* The row's present weights and, in training, slots, valid until the next call. */
const float *sc_reference_row(ScReference *reference, int32_t id);
void sc_reference_set_row(ScReference *reference, int32_t id, const float *state);

/* One row of activations from its lookups; valid until the next call. */
const ScTerm *sc_reference_combine(ScReference *reference, const ScLookup *lookups, guint count);

/* The state that one row would take from all of its lookups; valid until the next call. */
const ScTerm *sc_reference_update(ScReference *reference, const ScLookup *lookups, guint count,
                                  float *const *gradients, int64_t step);

/* The same for a whole batch, with the results rounded and kept. The second sorts `lookups`. */
void sc_reference_forward(ScReference *reference, const GArray *lookups, float *const *activations);
void sc_reference_backward(ScReference *reference, GArray *lookups, float *const *gradients,
                           int64_t step);
