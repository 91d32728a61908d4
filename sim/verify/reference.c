#include "sim/verify/reference.h"

#include <float.h>

struct ScReference {
    const ScWorkload *workload;
    int index;
    const ScTable *table;
    const ScWeights *weights;
    bool as_stored;
    int64_t state_floats;
    GHashTable *updated_rows; /* from ID to state */
    float *state;
    ScTerm *sum, *updated;
};

ScReference *sc_reference_new(const ScWorkload *workload, int table, const ScWeights *weights,
                              ScReferencePrecision precision)
{
    ScReference *reference = g_new0(ScReference, 1);
    reference->workload = workload;
    reference->index = table;
    reference->table = &workload->tables[table];
    reference->weights = weights;
    reference->as_stored = precision == SC_AS_STORED;
    reference->state_floats =
        sc_table_state_floats(reference->table, workload->mode == SC_MODE_TRAIN);
    reference->updated_rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    reference->state = g_new(float, reference->state_floats);
    reference->sum = g_new(ScTerm, reference->table->width);
    reference->updated = g_new(ScTerm, reference->state_floats);
    const int64_t width = reference->table->width;
    for (int64_t i = width; i < reference->state_floats; i++)
        reference->state[i] =
            sc_slot_initial_value(&reference->table->optimizer, (int)(i / width) - 1);
    return reference;
}

void sc_reference_free(ScReference *reference)
{
    g_hash_table_unref(reference->updated_rows);
    g_free(reference->state);
    g_free(reference->sum);
    g_free(reference->updated);
    g_free(reference);
}

const float *sc_reference_row(ScReference *reference, int32_t id)
{
    const float *updated = g_hash_table_lookup(reference->updated_rows, GINT_TO_POINTER(id));
    if (updated != NULL)
        return updated;
    sc_weights_row(reference->weights, id, reference->state);
    if (reference->as_stored)
        sc_weights_round(reference->weights, reference->state, reference->table->width);
    return reference->state;
}

void sc_reference_set_row(ScReference *reference, int32_t id, const float *state)
{
    g_hash_table_insert(reference->updated_rows, GINT_TO_POINTER(id),
                        g_memdup2(state, reference->state_floats * sizeof *state));
}

static ScTerm quantized(const ScQuantization *quantization, double value)
{
    double low = quantization->low, high = quantization->high;
    double step = (high - low) / (double)(quantization->num_buckets - 1);
    double position = (CLAMP(value, low, high) - low) / step + 0.5;
    ScTerm level = sc_plus(sc_exactly(low), sc_exactly(step * floor(position)));
    /* On the edge between two buckets, f32 may rightly choose either. */
    if (fabs(position - round(position)) < 4 * FLT_EPSILON * (position + fabs(low) / step))
        level.magnitude += step / SC_TOLERANCE;
    return level;
}

/* Each f32 addition may round by 2^-24 of the sum, which in a long one passes the tolerance. */
static const ScTerm *finish_sum(ScReference *reference, guint terms)
{
    double widening = terms * 0x1p-24 / SC_TOLERANCE;
    for (int64_t i = 0; widening > 1 && i < reference->table->width; i++)
        reference->sum[i].magnitude *= widening;
    return reference->sum;
}

static void add_row(ScTerm *restrict sum, double gain, const float *restrict row, int64_t width)
{
    for (int64_t i = 0; i < width; i++)
        sum[i] = sc_plus(sum[i], sc_exactly(gain * row[i]));
}

const ScTerm *sc_reference_combine(ScReference *reference, const ScLookup *lookups, guint count)
{
    const ScQuantization *quantization = &reference->table->quantization;
    const int64_t width = reference->table->width;
    ScTerm *sum = memset(reference->sum, 0, width * sizeof *sum);
    for (guint k = 0; k < count; k++) {
        const float *row = sc_reference_row(reference, lookups[k].id);
        if (!reference->as_stored || quantization->num_buckets == 0)
            add_row(sum, lookups[k].gain, row, width);
        else
            for (int64_t i = 0; i < width; i++)
                sum[i] =
                    sc_plus(sum[i], sc_scaled(lookups[k].gain, quantized(quantization, row[i])));
    }
    return finish_sum(reference, count);
}

const ScTerm *sc_reference_update(ScReference *reference, const ScLookup *lookups, guint count,
                                  float *const *gradients, int64_t step)
{
    const int64_t width = reference->table->width;
    memset(reference->sum, 0, width * sizeof *reference->sum);
    for (guint k = 0; k < count; k++)
        add_row(reference->sum, lookups[k].gain,
                gradients[lookups[k].feature] + lookups[k].row * width, width);
    sc_optimizer_apply(&reference->table->optimizer, width, step,
                       sc_reference_row(reference, lookups->id), finish_sum(reference, count),
                       reference->updated);
    return reference->updated;
}

static void to_floats(const ScTerm *terms, int64_t count, float *out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = (float)terms[i].value;
}

void sc_reference_forward(ScReference *reference, const GArray *lookups, float *const *activations)
{
    const ScWorkload *workload = reference->workload;
    const int64_t width = reference->table->width;
    guint next = 0;
    for (int feature = 0; feature < workload->feature_count; feature++) {
        if (workload->features[feature].table != reference->index)
            continue;
        for (int64_t row = 0; row < sc_feature_rows(workload, feature); row++) {
            guint count = sc_lookups_of_row(lookups, next, feature, row);
            const ScLookup *first = &g_array_index(lookups, ScLookup, next);
            to_floats(sc_reference_combine(reference, first, count), width,
                      activations[feature] + row * width);
            next += count;
        }
    }
}

void sc_reference_backward(ScReference *reference, GArray *lookups, float *const *gradients,
                           int64_t step)
{
    g_autofree float *state = g_new(float, reference->state_floats);
    sc_lookups_sort_by_id(lookups);
    for (guint next = 0; next < lookups->len;) {
        guint count = sc_lookups_with_id(lookups, next);
        const ScLookup *first = &g_array_index(lookups, ScLookup, next);
        to_floats(sc_reference_update(reference, first, count, gradients, step),
                  reference->state_floats, state);
        if (reference->as_stored)
            sc_weights_round(reference->weights, state, reference->table->width);
        sc_reference_set_row(reference, first->id, state);
        next += count;
    }
}
