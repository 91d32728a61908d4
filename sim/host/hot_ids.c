#include "sim/host/hot_ids.h"

#include <inttypes.h>

#include "sim/base/text.h"

enum { SMALL_TABLE_ROWS = 10000 }; /* cheap to replicate on every TensorCore */

/* Describes the entries from `start` to `end`, which are those of one ID. */
static ScHotId describe_id(const ScStacks *stacks, const ScStack *stack, const ScEntries *entries,
                           int owner, uint32_t start, uint32_t end)
{
    int64_t cores = stacks->cores;
    int commonest = 0, feature = -1;
    uint32_t most = 0;
    for (uint32_t first = start, e = start; e < end; e++) {
        if (entries->rows[e] >= stack->first_rows[feature + 1]) {
            feature = sc_stack_feature_of_row(stack, entries->rows[e]);
            first = e;
        }
        if (e - first + 1 > most) {
            most = e - first + 1;
            commonest = feature;
        }
    }
    const ScStackTable *table = &stack->tables[stack->feature_tables[commonest]];
    int64_t id =
        entries->ids[start] * cores - table->offset + (owner + cores - table->rotation) % cores;
    return (ScHotId){stack->features[commonest], (int32_t)id, end - start};
}

void sc_rank_hot_ids(const ScStacks *stacks, const ScStack *stack, const ScEntries *entries,
                     const ScPart *part, ScHotId *ranking, int count)
{
    uint32_t last = part->start + part->ids;
    for (uint32_t start = part->start, end = start; start < last; start = end) {
        while (end < last && entries->ids[end] == entries->ids[start])
            end++;
        int place = count - 1;
        if (ranking[place].entries >= end - start)
            continue;
        for (; place > 0 && ranking[place - 1].entries < end - start; place--)
            ranking[place] = ranking[place - 1];
        ranking[place] = describe_id(stacks, stack, entries, part->owner, start, end);
    }
}

ScHotId sc_hottest_id(const ScStacks *stacks, const ScStack *stack, const ScBatch *batch,
                      int source)
{
    g_autoptr(ScCollector) collector = sc_collector_new(stacks, batch);
    g_auto(ScEntries) entries = sc_collect_sorted(collector, stack, source, false);
    ScHotId hottest = {0};
    for (int i = 0; i < entries.part_count; i++)
        sc_rank_hot_ids(stacks, stack, &entries, &entries.parts[i], &hottest, 1);
    return hottest;
}

bool sc_rows_are_ids(const ScFeature *feature)
{
    const ScFeatureInput *input = &feature->input;
    return input->ids != SC_IDS_TEXT && input->out_of_range != SC_OUT_OF_RANGE_MOD &&
           !input->rehash;
}

char *sc_hot_id_title(const ScWorkload *workload, int feature, int64_t id)
{
    const ScFeature *of = &workload->features[feature];
    if (!sc_rows_are_ids(of))
        return g_strdup_printf("row %" PRId64 " of %s", id, of->name);
    return g_strdup_printf(of->input.ids == SC_IDS_HEX ? "ID 0x%" PRIx64 " of %s"
                                                       : "ID %" PRId64 " of %s",
                           id, of->name);
}

char *sc_hot_id_advice(const ScWorkload *workload, ScHotId hot)
{
    const ScTable *table = &workload->tables[workload->features[hot.feature].table];
    g_autofree char *title = sc_hot_id_title(workload, hot.feature, hot.id);
    g_autofree char *remedy =
        table->vocab <= SMALL_TABLE_ROWS
            ? g_strdup_printf("Table %s has only %s row%s, so give it `placement: tensorcore`",
                              table->name, sc_grouped(table->vocab).text,
                              table->vocab == 1 ? "" : "s")
            : g_strdup("If it only pads lists, make it the feature's `padding_id`; if not, use "
                       "fewer samples per core");
    return g_strdup_printf("%s alone puts %s entries into one partition, and a batch cannot be "
                           "split within one ID. %s",
                           title, sc_grouped(hot.entries).text, remedy);
}
