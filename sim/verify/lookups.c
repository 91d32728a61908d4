#include "sim/verify/lookups.h"

#include <math.h>

#include "sim/compile/placement.h"

/* The entries of a stack that reached the cores. */
typedef struct {
    const ScStacks *stacks;
    const ScStack *stack;
    const ScStackBatch *batch;
    const ScStackTable *table;
    GArray *keys; /* sorted: those of `source` */
    int source;
} Kept;

typedef struct {
    int32_t owner, shard_row, activation_row;
} EntryKey;

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(EntryKey));
}

static void list_kept(Kept *kept, int source)
{
    const ScCoreBuffers *buffers = &kept->batch->cores[source];
    kept->source = source;
    g_array_set_size(kept->keys, 0);
    for (int64_t partition = 0, i = 0; partition < buffers->partition_count; partition++) {
        int owner = sc_partition_owner(buffers->partitions[partition], kept->stacks->cores);
        for (int64_t end = i + buffers->partitions[partition].entries; i < end; i++) {
            EntryKey key = {owner, buffers->ids[i], buffers->samples[i]};
            g_array_append_val(kept->keys, key);
        }
    }
    g_array_sort(kept->keys, compare_keys);
}

static bool is_kept(Kept *kept, const ScLookup *lookup)
{
    int position = 0;
    while (kept->stack->features[position] != lookup->feature)
        position++;
    int64_t per_core = sc_stack_feature_rows(kept->stack, position);
    if (kept->source != lookup->row / per_core)
        list_kept(kept, (int)(lookup->row / per_core));
    ScRowPlace place = sc_row_place(kept->table, kept->stacks->cores, lookup->id);
    EntryKey key = {place.core, (int32_t)place.row,
                    (int32_t)(kept->stack->first_rows[position] + lookup->row % per_core)};
    return g_array_binary_search(kept->keys, &key, compare_keys, NULL);
}

static void remove_dropped(GArray *lookups, const ScStacks *stacks, const ScHostBatch *batch,
                           int table)
{
    ScTablePlace place = sc_table_place(stacks, table);
    if (place.stack < 0 || batch->partitioned->stacks[place.stack].need.dropped_ids == 0)
        return;
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(EntryKey));
    Kept kept = {stacks,
                 &stacks->stacks[place.stack],
                 &batch->partitioned->stacks[place.stack],
                 place.in,
                 keys,
                 -1};
    guint count = 0;
    for (guint i = 0; i < lookups->len; i++)
        if (is_kept(&kept, &g_array_index(lookups, ScLookup, i)))
            g_array_index(lookups, ScLookup, count++) = g_array_index(lookups, ScLookup, i);
    g_array_set_size(lookups, count);
}

/* In f32, which is how gains are defined. */
static float divisor_of(const ScFeatureBatch *ids, int64_t row, ScCombiner combiner)
{
    if (combiner == SC_COMBINER_SUM)
        return 1;
    float sum = 0;
    for (uint32_t i = ids->offsets[row]; i < ids->offsets[row + 1]; i++) {
        double weight = ids->weights != NULL ? ids->weights[i] : 1;
        sum = (float)(sum + (combiner == SC_COMBINER_MEAN ? weight : weight * weight));
    }
    return combiner == SC_COMBINER_MEAN ? sum : sqrtf(sum);
}

static void add_feature(GArray *lookups, const ScWorkload *workload, const ScBatch *batch,
                        int feature)
{
    const ScCombiner combiner = workload->tables[workload->features[feature].table].combiner;
    const ScFeatureBatch *ids = &batch->features[feature];
    for (int32_t row = 0; row < sc_feature_rows(workload, feature); row++) {
        float divisor = divisor_of(ids, row, combiner);
        for (uint32_t i = ids->offsets[row]; i < ids->offsets[row + 1]; i++) {
            float weight = ids->weights != NULL ? ids->weights[i] : 1;
            ScLookup lookup = {ids->ids[i], feature, row, divisor == 0 ? 0 : weight / divisor};
            g_array_append_val(lookups, lookup);
        }
    }
}

GArray *sc_lookups_new(const ScStacks *stacks, const ScHostBatch *batch, int table)
{
    const ScWorkload *workload = stacks->workload;
    GArray *lookups = g_array_sized_new(false, false, sizeof(ScLookup), 1);
    for (int feature = 0; feature < workload->feature_count; feature++)
        if (workload->features[feature].table == table)
            add_feature(lookups, workload, batch->batch, feature);
    remove_dropped(lookups, stacks, batch, table);
    return lookups;
}

static int compare_ids(const void *a, const void *b)
{
    return ((const ScLookup *)a)->id - ((const ScLookup *)b)->id;
}

void sc_lookups_sort_by_id(GArray *lookups)
{
    g_array_sort(lookups, compare_ids);
}

guint sc_lookups_with_id(const GArray *lookups, guint first)
{
    const ScLookup *all = &g_array_index(lookups, ScLookup, 0);
    guint end = first;
    while (end < lookups->len && all[end].id == all[first].id)
        end++;
    return end - first;
}

guint sc_lookups_of_row(const GArray *lookups, guint first, int feature, int64_t row)
{
    const ScLookup *all = &g_array_index(lookups, ScLookup, 0);
    guint end = first;
    while (end < lookups->len && all[end].feature == feature && all[end].row == row)
        end++;
    return end - first;
}
