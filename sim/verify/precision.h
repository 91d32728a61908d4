/* What narrow types and simulated quantization cost in accuracy. Each such table gets a baseline: a
 * copy in plain f32, which the reference looks up and trains on the same batches. */
#pragma once

#include "sim/verify/reference.h"

/* Activations against those of the baselines. */
typedef struct {
    bool measured;
    double max_error;          /* absolute */
    double relative_rms_error; /* against the activations' root mean square */
} ScPrecision;

typedef struct ScBaselines ScBaselines;

bool sc_table_needs_baseline(const ScTable *table);

/* `weights` is by table. Returns NULL if no table needs a baseline. */
ScBaselines *sc_baselines_new(const ScWorkload *workload, const ScWeights *const *weights);
void sc_baselines_free(ScBaselines *baselines);

/* Puts a baseline's activations in `exact`, and compares the machine's with them. */
void sc_baselines_forward(ScBaselines *baselines, int table, const GArray *lookups,
                          float *const *activations, float *const *exact);
void sc_baselines_backward(ScBaselines *baselines, int table, int64_t step, GArray *lookups,
                           float *const *gradients);

ScPrecision sc_baselines_precision(const ScBaselines *baselines);
