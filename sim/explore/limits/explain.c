/* The hottest partitions of a stack's fullest batch, and the IDs that make them so. */
#include "sim/explore/limits/survey.h"
#include "sim/host/entries.h"

static int compare_loads(const void *a, const void *b)
{
    const ScLoad *p = a, *q = b;
    if (p->ids != q->ids)
        return p->ids > q->ids ? -1 : 1;
    return p->source != q->source ? p->source - q->source : p->owner - q->owner;
}

static void choose_partitions(ScExplanation *explanation, const ScStackBatch *asked, int cores)
{
    g_autofree double *sent = g_new0(double, cores);
    g_autofree double *owned = g_new0(double, cores);
    g_autofree bool *shown = g_new0(bool, cores);
    g_autoptr(GArray) loads = g_array_copy(asked->loads);
    g_array_sort(loads, compare_loads);
    double per_core = (double)asked->need.entries / cores;
    for (guint i = 0; i < loads->len; i++) {
        const ScLoad *load = &g_array_index(loads, ScLoad, i);
        sent[load->source] += load->ids;
        owned[load->owner] += load->ids;
    }
    /* A hot ID heats its owner's partition from every source, so each owner is shown once. */
    for (guint i = 0; i < loads->len && explanation->partition_count < SC_HOT_PARTITIONS; i++) {
        const ScLoad *load = &g_array_index(loads, ScLoad, i);
        if (!shown[load->owner])
            explanation->partitions[explanation->partition_count++] = (ScHotPartition){
                .load = *load,
                .source_skew = sent[load->source] / per_core,
                .owner_skew = owned[load->owner] / per_core,
            };
        shown[load->owner] = true;
    }
    explanation->mean_ids = per_core / cores;
}

/* `table_entries` may be NULL. */
static void find_hot_ids(const ScStacks *stacks, const ScStack *stack, ScCollector *collector,
                         ScHotPartition *partition, int64_t *table_entries)
{
    g_auto(ScEntries) entries = sc_collect_sorted(collector, stack, partition->load.source, false);
    const ScPart *part = entries.parts;
    while (part->owner != partition->load.owner)
        part++;
    sc_rank_hot_ids(stacks, stack, &entries, part, partition->ids, SC_HOT_IDS);
    partition->id_count = (int)MIN(part->unique_ids, SC_HOT_IDS);
    for (uint32_t e = part->start; table_entries != NULL && e < part->start + part->ids; e++)
        table_entries[stack->feature_tables[sc_stack_feature_of_row(stack, entries.rows[e])]]++;
}

static void clear_what_if(void *what_if)
{
    g_free(((ScWhatIf *)what_if)->setting);
}

ScExplanation *sc_explain_stack(const ScStacks *stacks, int stack, const ScHostBatch *fullest)
{
    ScExplanation *explanation = g_new0(ScExplanation, 1);
    explanation->table_entries = g_new0(int64_t, stacks->stacks[stack].table_count);
    explanation->what_ifs = g_array_new(FALSE, FALSE, sizeof(ScWhatIf));
    g_array_set_clear_func(explanation->what_ifs, clear_what_if);
    choose_partitions(explanation, &fullest->partitioned->stacks[stack], stacks->cores);
    g_autoptr(ScCollector) collector = sc_collector_new(stacks, fullest->batch);
    for (int i = 0; i < explanation->partition_count; i++)
        find_hot_ids(stacks, &stacks->stacks[stack], collector, &explanation->partitions[i],
                     i == 0 ? explanation->table_entries : NULL);
    return explanation;
}

void sc_explanation_free(ScExplanation *explanation)
{
    if (explanation == NULL)
        return;
    g_free(explanation->table_entries);
    g_array_unref(explanation->what_ifs);
    g_free(explanation);
}
