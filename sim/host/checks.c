#include "sim/host/checks.h"

static void find_longest_sample(const ScStacks *stacks, const ScBatch *batch,
                                ScPartitioned *partitioned)
{
    g_autofree int64_t *lengths = g_new0(int64_t, batch->samples);
    for (int k = 0; k < stacks->count; k++)
        for (int j = 0; j < stacks->stacks[k].feature_count; j++) {
            int f = stacks->stacks[k].features[j];
            const uint32_t *offsets = batch->features[f].offsets;
            const int64_t rows = stacks->workload->features[f].rows_per_sample;
            for (int64_t i = 0; i < batch->samples; i++)
                lengths[i] += offsets[(i + 1) * rows] - offsets[i * rows];
        }
    for (int64_t i = 0; i < batch->samples; i++)
        if (lengths[i] > partitioned->longest_sample_ids) {
            partitioned->longest_sample_ids = lengths[i];
            partitioned->longest_sample = i;
        }
}

static ScTableNeed count_table(const ScStacks *stacks, const ScStack *stack, int position,
                               const ScBatch *batch, bool distinct)
{
    ScTableNeed need = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int j = 0; j < stack->feature_count; j++) {
        if (stack->feature_tables[j] != position)
            continue;
        const ScFeatureBatch *feature = &batch->features[stack->features[j]];
        uint32_t start = feature->offsets[0];
        uint32_t end = feature->offsets[stacks->cores * sc_stack_feature_rows(stack, j)];
        need.ids += end - start;
        for (uint32_t i = start; distinct && i < end; i++)
            g_hash_table_add(seen, GINT_TO_POINTER(feature->ids[i]));
    }
    need.unique_ids = g_hash_table_size(seen);
    return need;
}

void sc_check_batch(const ScStacks *stacks, const ScBatch *batch, bool detail,
                    ScPartitioned *partitioned)
{
    const ScWorkload *workload = stacks->workload;
    if (detail || workload->max_ids_per_chip_per_sample.value >= 0)
        find_longest_sample(stacks, batch, partitioned);
    partitioned->refused |=
        sc_exceeds(partitioned->longest_sample_ids, &workload->max_ids_per_chip_per_sample);

    partitioned->tables = g_new0(ScTableNeed, workload->table_count);
    for (const ScStack *stack = stacks->stacks; stack < stacks->stacks + stacks->count; stack++)
        for (int i = 0; i < stack->table_count; i++) {
            const ScTable *table = &workload->tables[stack->tables[i].table];
            bool distinct = table->max_unique_ids_per_table.value >= 0;
            if (!distinct && table->max_ids_per_table.value < 0)
                continue;
            ScTableNeed need = count_table(stacks, stack, i, batch, distinct);
            partitioned->tables[stack->tables[i].table] = need;
            partitioned->refused |= sc_exceeds(need.ids, &table->max_ids_per_table) ||
                                    sc_exceeds(need.unique_ids, &table->max_unique_ids_per_table);
        }
}
