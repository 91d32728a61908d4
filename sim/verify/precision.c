#include "sim/verify/precision.h"

struct ScBaselines {
    const ScWorkload *workload;
    ScReference **references; /* by table; NULL without a baseline */
    double max_error, squared_errors, squared_values;
};

bool sc_table_needs_baseline(const ScTable *table)
{
    return table->dtype != SC_DTYPE_F32 || table->quantization.num_buckets > 0;
}

ScBaselines *sc_baselines_new(const ScWorkload *workload, const ScWeights *const *weights)
{
    ScBaselines *baselines = NULL;
    for (int table = 0; table < workload->table_count; table++) {
        if (!sc_table_needs_baseline(&workload->tables[table]))
            continue;
        if (baselines == NULL) {
            baselines = g_new0(ScBaselines, 1);
            baselines->workload = workload;
            baselines->references = g_new0(ScReference *, workload->table_count);
        }
        baselines->references[table] = sc_reference_new(workload, table, weights[table], SC_IN_F32);
    }
    return baselines;
}

void sc_baselines_free(ScBaselines *baselines)
{
    for (int table = 0; table < baselines->workload->table_count; table++)
        g_clear_pointer(&baselines->references[table], sc_reference_free);
    g_free(baselines->references);
    g_free(baselines);
}

void sc_baselines_forward(ScBaselines *baselines, int table, const GArray *lookups,
                          float *const *activations, float *const *exact)
{
    const ScWorkload *workload = baselines->workload;
    sc_reference_forward(baselines->references[table], lookups, exact);
    for (int feature = 0; feature < workload->feature_count; feature++) {
        if (workload->features[feature].table != table)
            continue;
        for (int64_t i = 0; i < sc_feature_rows(workload, feature) * workload->tables[table].width;
             i++) {
            double value = exact[feature][i], error = fabs(activations[feature][i] - value);
            baselines->max_error = MAX(baselines->max_error, error);
            baselines->squared_errors += error * error;
            baselines->squared_values += value * value;
        }
    }
}

void sc_baselines_backward(ScBaselines *baselines, int table, int64_t step, GArray *lookups,
                           float *const *gradients)
{
    sc_reference_backward(baselines->references[table], lookups, gradients, step);
}

ScPrecision sc_baselines_precision(const ScBaselines *baselines)
{
    double ratio =
        baselines->squared_errors == 0 ? 0 : baselines->squared_errors / baselines->squared_values;
    return (ScPrecision){true, baselines->max_error, sqrt(ratio)};
}
