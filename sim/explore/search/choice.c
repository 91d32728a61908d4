#include "sim/explore/search/choice.h"

#include <math.h>

#include "sim/host/feed.h"

static G_GNUC_PRINTF(2, 3) void add_change(GStrvBuilder *changes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *change = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(changes, change);
}

/* Limits under `stacks:` take their place; left in the file, they would mislead or be warned of. */
static void clear_old_limits(GStrvBuilder *changes, const ScWorkload *original)
{
    static const char *const keys[] = {"limits_file", "stacks", "suggested_coo_buffer_size"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (sc_workload_sets(original, keys[i]))
            add_change(changes, "%s=null", keys[i]);
    for (int t = 0; t < original->table_count; t++) {
        const ScTable *table = &original->tables[t];
        if (table->limits.max_ids_per_partition.value != SC_UNSET)
            add_change(changes, "tables.%s.max_ids_per_partition=null", table->name);
        if (table->limits.max_unique_ids_per_partition.value != SC_UNSET)
            add_change(changes, "tables.%s.max_unique_ids_per_partition=null", table->name);
        if (table->limits.suggested_coo_buffer_size.value != SC_UNSET)
            add_change(changes, "tables.%s.suggested_coo_buffer_size=null", table->name);
    }
}

static char **grouping_changes(const ScWorkload *original, GBytes *present, GBytes *grouping)
{
    g_autoptr(GStrvBuilder) changes = g_strv_builder_new();
    for (int t = 0; t < original->table_count; t++) {
        bool replicated = sc_grouping_stacks(grouping)[t] == SC_ON_TENSORCORE;
        if (replicated != (sc_grouping_stacks(present)[t] == SC_ON_TENSORCORE))
            add_change(changes, "tables.%s.placement=%s", original->tables[t].name,
                       replicated ? "tensorcore" : "sparsecore");
    }
    if (!g_bytes_equal(present, grouping)) {
        g_autofree char *yaml = sc_grouping_yaml(original, grouping);
        if (!g_str_equal(yaml, "[]"))
            add_change(changes, "stacking=%s", yaml);
    }
    clear_old_limits(changes, original);
    return g_strv_builder_end(changes);
}

ScStackLayout *sc_layout_new(ScWorker *worker, const ScWorkload *original, GBytes *present,
                             GBytes *grouping)
{
    g_autoptr(ScStackLayout) layout = g_new0(ScStackLayout, 1);
    layout->worker = worker;
    layout->original = original;
    layout->changes = grouping_changes(original, present, grouping);
    layout->workload = sc_explorer_workload(worker->explorer, layout->changes, NULL);
    if (layout->workload != NULL)
        layout->stacks = sc_stacks_new(layout->workload, NULL);
    if (layout->stacks != NULL)
        layout->needs = sc_worker_needs(worker, layout->changes, layout->stacks, NULL);
    if (layout->needs == NULL)
        return NULL;
    layout->most_ids = layout->most_unique_ids = 1;
    for (int k = 0; k < layout->stacks->count; k++) {
        layout->most_ids = MAX(layout->most_ids, layout->needs[k].max_ids);
        layout->most_unique_ids = MAX(layout->most_unique_ids, layout->needs[k].max_unique_ids);
    }
    return g_steal_pointer(&layout);
}

void sc_layout_free(ScStackLayout *layout)
{
    g_clear_pointer(&layout->stacks, sc_stacks_free);
    g_clear_pointer(&layout->workload, sc_workload_free);
    g_strfreev(layout->changes);
    g_free(layout);
}

static int64_t limit_for(ScLimitRule rule, int64_t need)
{
    return CLAMP((int64_t)ceil((double)need * rule.share), 1, MIN(rule.ceiling, INT32_MAX));
}

/* `buffers` has each stack's size, or is NULL. */
static void add_limits(GStrvBuilder *changes, const ScStackLayout *layout, const ScChoice *choice,
                       const int64_t *buffers)
{
    g_autoptr(GString) yaml = g_string_new(NULL);
    for (int k = 0; k < layout->stacks->count; k++) {
        const ScStack *stack = &layout->stacks->stacks[k];
        g_string_append(yaml, "\n- tables: [");
        for (int i = 0; i < stack->table_count; i++) {
            g_string_append(yaml, i > 0 ? ", " : "");
            sc_append_yaml_name(yaml, layout->workload->tables[stack->tables[i].table].name);
        }
        int64_t ids = limit_for(choice->ids, layout->needs[k].max_ids);
        g_string_append_printf(
            yaml,
            "]\n  max_ids_per_partition: %" G_GINT64_FORMAT
            "\n  max_unique_ids_per_partition: %" G_GINT64_FORMAT,
            ids, MIN(ids, limit_for(choice->unique_ids, layout->needs[k].max_unique_ids)));
        if (buffers != NULL)
            g_string_append_printf(yaml, "\n  suggested_coo_buffer_size: %" G_GINT64_FORMAT,
                                   buffers[k]);
    }
    if (yaml->len > 0)
        add_change(changes, "stacks=%s", yaml->str);
}

static char **changes_with(const ScStackLayout *layout, const ScChoice *choice,
                           const int64_t *buffers)
{
    static const char *const minibatching[] = {[SC_MINIBATCHING_OFF] = "off",
                                               [SC_MINIBATCHING_VOCAB] = "vocab",
                                               [SC_MINIBATCHING_SAMPLE] = "sample"};
    const ScWorkload *original = layout->original;
    g_autoptr(GStrvBuilder) changes = g_strv_builder_new();
    g_strv_builder_addv(changes, (const char **)layout->changes);
    if (choice->operand != original->gather_operand)
        add_change(changes, "gather_operand=%s",
                   choice->operand == SC_OPERAND_HBM ? "hbm" : "spmem");
    if (choice->minibatching != original->minibatching)
        add_change(changes, "minibatching=%s", minibatching[choice->minibatching]);
    if (choice->drops != original->allow_id_dropping)
        add_change(changes, "allow_id_dropping=%s", choice->drops ? "true" : "false");
    add_limits(changes, layout, choice, buffers);
    return g_strv_builder_end(changes);
}

/* A choice as the host and the compiler see it. */
typedef struct {
    ScWorkload *workload;
    ScStacks *stacks;
    ScFeed *feed;
} Applied;

static void clear_applied(Applied *applied)
{
    g_clear_pointer(&applied->feed, sc_feed_free);
    g_clear_pointer(&applied->stacks, sc_stacks_free);
    g_clear_pointer(&applied->workload, sc_workload_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Applied, clear_applied)

static bool apply(const ScStackLayout *layout, const ScChoice *choice, Applied *applied)
{
    g_auto(GStrv) changes = changes_with(layout, choice, NULL);
    applied->workload = sc_explorer_workload(layout->worker->explorer, changes, NULL);
    if (applied->workload != NULL)
        applied->stacks = sc_stacks_new(applied->workload, NULL);
    return applied->stacks != NULL;
}

static bool read_data(const ScStackLayout *layout, Applied *applied)
{
    applied->feed = sc_feed_open(applied->stacks, SC_WANT_COUNTS, layout->worker->threads, NULL);
    return applied->feed != NULL && sc_feed_drain(applied->feed, NULL);
}

/* A size for a stack without minibatches, whose padding the need does not count. */
static int64_t plain_buffer_size(const ScStackLayout *layout, const ScChoice *choice,
                                 const ScStacks *stacks, int k)
{
    ScLimitRule rule = {MAX(choice->ids.share, 1), INT32_MAX};
    return limit_for(rule, layout->needs[k].required_buffer_size * stacks->cores_per_device);
}

static int64_t buffer_size(const ScStackLayout *layout, const ScChoice *choice,
                           const Applied *applied, int k)
{
    const ScStacks *stacks = applied->stacks;
    int64_t size = plain_buffer_size(layout, choice, stacks, k);
    if (applied->feed != NULL)
        size = limit_for((ScLimitRule){MAX(choice->ids.share, 1), INT32_MAX},
                         sc_demand_buffer_size(sc_feed_demand(applied->feed), k));
    return MIN(size, sc_stacks_default_buffer_entries(
                         stacks, stacks->stacks[k].limits.max_ids_per_partition.value));
}

char **sc_choice_changes(const ScStackLayout *layout, const ScChoice *choice)
{
    g_auto(Applied) applied = {0};
    if (!choice->sizes_buffers || !apply(layout, choice, &applied) ||
        (choice->minibatching != SC_MINIBATCHING_OFF && !read_data(layout, &applied)))
        return changes_with(layout, choice, NULL);
    g_autofree int64_t *buffers = g_new(int64_t, layout->stacks->count + 1);
    for (int k = 0; k < layout->stacks->count; k++)
        buffers[k] = buffer_size(layout, choice, &applied, k);
    return changes_with(layout, choice, buffers);
}

bool sc_choice_fits(const ScStackLayout *layout, const ScChoice *choice)
{
    g_auto(Applied) applied = {0};
    if (!apply(layout, choice, &applied))
        return false;
    for (int k = 0; choice->sizes_buffers && k < layout->stacks->count; k++)
        applied.stacks->stacks[k].limits.suggested_coo_buffer_size.value =
            buffer_size(layout, choice, &applied, k);
    g_autoptr(ScPlan) plan =
        sc_plan_new(layout->worker->compiler, applied.stacks, SC_PLAN_FIT, NULL);
    return plan != NULL && plan->status == SC_STATUS_OK;
}

double sc_choice_dropped_share(const ScStackLayout *layout, const ScChoice *choice)
{
    g_auto(Applied) applied = {0};
    if (!apply(layout, choice, &applied) || !read_data(layout, &applied) ||
        sc_feed_demand(applied.feed)->refused)
        return INFINITY;
    int64_t dropped = 0;
    for (int k = 0; k < applied.stacks->count; k++)
        dropped += sc_feed_demand(applied.feed)->stacks[k].need.dropped_ids;
    return (double)dropped / (double)MAX(sc_source_counts(sc_feed_source(applied.feed)).lookups, 1);
}
