/* The numbers of `scsim limits` in rows and columns. */
#include <inttypes.h>

#include "sim/report/limits.h"
#include "sim/report/words.h"

const char *sc_need_key(ScNeedKind kind)
{
    static const char *const keys[] = {"max_ids_per_partition", "max_unique_ids_per_partition",
                                       "suggested_coo_buffer_size"};
    return keys[kind];
}

static void add_number(ScGrid *grid, int64_t number)
{
    sc_grid_add(grid, "%s", sc_grouped(number).text);
}

ScGrid *sc_limits_table_of_values(const ScLimitsResult *result)
{
    ScGrid *grid = sc_grid_new("stack");
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        sc_grid_add_column(grid, sc_need_key(kind), true);
    for (int k = 0; k < result->stacks->count; k++) {
        g_autofree char *title = sc_stack_title(result->stacks, k);
        sc_grid_add(grid, "%s", title);
        /* Without separators, to be pasted. */
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            sc_grid_add(grid, "%" PRId64, result->stack_limits[k].recommended[kind]);
    }
    return grid;
}

/* For the buffer, per device. */
static int64_t present_limit(const ScStacks *stacks, int k, ScNeedKind kind)
{
    const ScStack *stack = &stacks->stacks[k];
    if (kind == SC_NEED_BUFFER)
        return sc_stack_buffer_entries(stacks, stack);
    return kind == SC_NEED_IDS ? stack->limits.max_ids_per_partition.value
                               : stack->limits.max_unique_ids_per_partition.value;
}

static int64_t scale_of(const ScStacks *stacks, ScNeedKind kind)
{
    return kind == SC_NEED_BUFFER ? stacks->cores_per_device : 1;
}

static double use_of(const ScLimitsResult *result, int k)
{
    double use = 0;
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
        int64_t need = result->stack_limits[k].need[kind].max * scale_of(result->stacks, kind);
        use = MAX(use, (double)need / (double)present_limit(result->stacks, k, kind));
    }
    return use;
}

static int compare_uses(const void *a, const void *b, void *result)
{
    double x = use_of(result, *(const int *)a), y = use_of(result, *(const int *)b);
    return (x < y) - (x > y);
}

GArray *sc_limits_stacks_by_use(const ScLimitsResult *result)
{
    GArray *order = g_array_new(FALSE, FALSE, sizeof(int));
    for (int k = 0; k < result->stacks->count; k++)
        g_array_append_val(order, k);
    g_array_sort_with_data(order, compare_uses, (void *)result);
    return order;
}

static void add_need(ScGrid *grid, const ScLimitsResult *result, int k, ScNeedKind kind)
{
    static const char *const titles[] = {"IDs", "unique IDs", "buffer per device"};
    const ScStackLimits *found = &result->stack_limits[k];
    const ScNeedSummary *need = &found->need[kind];
    int64_t scale = scale_of(result->stacks, kind), limit = present_limit(result->stacks, k, kind);
    int64_t over = 0;
    for (guint step = 0; step < found->batches->len; step++)
        over += g_array_index(found->batches, ScBatchNeed, step).need[kind] * scale > limit;
    g_autofree char *title = sc_stack_title(result->stacks, k);
    sc_grid_add(grid, "%s", kind == SC_NEED_IDS ? title : "");
    sc_grid_add(grid, "%s", titles[kind]);
    add_number(grid, need->median * scale);
    add_number(grid, need->p99 * scale);
    add_number(grid, need->max * scale);
    add_number(grid, need->max_step);
    add_number(grid, limit);
    sc_grid_add(grid, "%s", over > 0 ? sc_grouped(over).text : "-");
}

ScGrid *sc_limits_table_of_needs(const ScLimitsResult *result, int most)
{
    ScGrid *grid =
        sc_grid_new("stack|need|>median|>p99|>maximum|>at step|>limit now|>batches over");
    g_autoptr(GArray) order = sc_limits_stacks_by_use(result);
    for (int i = 0; i < MIN(most, result->stacks->count); i++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            add_need(grid, result, g_array_index(order, int, i), kind);
    return grid;
}

static int compare_losses(const void *a, const void *b, void *losses)
{
    const ScFeatureLoss *all = losses;
    int64_t x = all[*(const int *)a].lost_ids, y = all[*(const int *)b].lost_ids;
    return (x < y) - (x > y);
}

static void add_share(ScGrid *grid, int64_t part, int64_t whole)
{
    sc_grid_add(grid, "%s (%s)", sc_grouped(part).text,
                sc_percent_text((double)part, (double)whole).text);
}

ScGrid *sc_limits_table_of_losses(const ScLimitsResult *result, int most)
{
    ScGrid *grid =
        sc_grid_new("feature|>IDs lost|>samples that lose some|>that lose all|>first sample");
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(int));
    for (int f = 0; f < result->workload->feature_count; f++)
        if (result->losses[f].lost_ids > 0)
            g_array_append_val(order, f);
    g_array_sort_with_data(order, compare_losses, result->losses);
    for (int i = 0; i < MIN(most, (int)order->len); i++) {
        int f = g_array_index(order, int, i);
        const ScFeatureLoss *loss = &result->losses[f];
        sc_grid_add(grid, "%s", result->workload->features[f].name);
        add_share(grid, loss->lost_ids, loss->ids);
        add_share(grid, loss->hit_samples, (int64_t)result->counts.samples);
        add_number(grid, loss->emptied_samples);
        add_number(grid, loss->first_sample);
    }
    return grid;
}

ScGrid *sc_limits_table_of_partitions(const ScLimitsResult *result, int stack)
{
    const ScExplanation *explanation = result->stack_limits[stack].explanation;
    ScGrid *grid = sc_grid_new("cores|>IDs|>unique|hottest IDs (entries)");
    for (int p = 0; p < explanation->partition_count; p++) {
        const ScHotPartition *partition = &explanation->partitions[p];
        sc_grid_add(grid, "%d to %d", partition->load.source, partition->load.owner);
        add_number(grid, partition->load.ids);
        add_number(grid, partition->load.unique_ids);
        g_autoptr(GString) ids = g_string_new(NULL);
        for (int i = 0; i < partition->id_count; i++) {
            const ScHotId *hot = &partition->ids[i];
            g_autofree char *title = sc_hot_id_title(result->workload, hot->feature, hot->id);
            g_string_append_printf(ids, "%s%s (%s)", i > 0 ? ", " : "", title,
                                   sc_grouped(hot->entries).text);
        }
        sc_grid_add(grid, "%s", ids->str);
    }
    return grid;
}

char *sc_what_if_title(const ScLimitsResult *result, const ScWhatIf *what_if)
{
    if (what_if->kind == SC_WHAT_IF_REHASH)
        return g_strdup("with IDs rehashed");
    if (what_if->kind == SC_WHAT_IF_UNSTACKED)
        return g_strdup("unstacked, the neediest table");
    if (what_if->kind == SC_WHAT_IF_ROTATION)
        return g_strdup("with the best other rotation");
    g_autofree char *id = sc_hot_id_title(result->workload, what_if->feature, what_if->value);
    return g_strconcat("without ", id, NULL);
}

static void add_change(ScGrid *grid, int64_t need, int64_t before)
{
    const char *sign = need > before ? "+" : "-";
    ScText change = sc_percent_text((double)ABS(need - before), (double)before);
    sc_grid_add(grid, "%s (%s%s)", sc_grouped(need).text, need == before ? "" : sign,
                need == before ? "same" : change.text);
}

ScGrid *sc_limits_table_of_what_ifs(const ScLimitsResult *result, int stack)
{
    const ScStackLimits *found = &result->stack_limits[stack];
    ScGrid *grid = sc_grid_new("what if|>IDs needed|>unique|--set");
    for (guint i = 0; i < found->explanation->what_ifs->len; i++) {
        const ScWhatIf *what_if = &g_array_index(found->explanation->what_ifs, ScWhatIf, i);
        g_autofree char *title = sc_what_if_title(result, what_if);
        sc_grid_add(grid, "%s", title);
        add_change(grid, what_if->max_ids, found->need[SC_NEED_IDS].max);
        add_change(grid, what_if->max_unique_ids, found->need[SC_NEED_UNIQUE_IDS].max);
        sc_grid_add(grid, "%s", what_if->setting != NULL ? what_if->setting : "-");
    }
    return grid;
}
