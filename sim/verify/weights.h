/* A table's values before the first step, and how they are stored. Without a `weights:` file a
 * value is a pure function of the seed, the table's name, the ID and the column, so a table costs
 * no memory, and no stacking or core count changes it. */
#pragma once

#include "config/workload.h"

typedef struct ScWeights ScWeights;

/* `portable` leaves the host's AVX2 unused; the values are the same. */
ScWeights *sc_weights_new(const ScWorkload *workload, int table, bool portable, GError **error);
void sc_weights_free(ScWeights *weights);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScWeights, sc_weights_free)

const ScTable *sc_weights_table(const ScWeights *weights);

/* The row in f32, as long as the table is wide. Any thread may call this. */
void sc_weights_row(const ScWeights *weights, int64_t id, float *out);

/* What a stored 1 stands for: 1, except in an int8 table, whose largest magnitude becomes 127. */
float sc_weights_scale(const ScWeights *weights);

/* Between f32 and the table's dtype. */
void sc_weights_encode(const ScWeights *weights, const float *values, int64_t count, void *stored);
void sc_weights_decode(const ScWeights *weights, const void *stored, int64_t count, float *values);

/* Leaves the values as storing them would. */
void sc_weights_round(const ScWeights *weights, float *values, int64_t count);
