#include "sim/explore/search/choice.h"

#include <math.h>

#include "sim/base/message.h"
#include "sim/explore/limits/limits.h"
#include "sim/feed/feed.h"

static G_GNUC_PRINTF(2, 3) void add_change(GStrvBuilder *changes, const char *format, ...)
{
    SC_FORMATTED(change, format);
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

static void raise_target(ScStackLayout *layout, int stack, ScNeedKind kind, double value)
{
    int64_t *target = layout->targets[stack].of;
    target[kind] = MAX(target[kind], (int64_t)fmin(ceil(value), INT32_MAX));
    layout->most_ids = MAX(layout->most_ids, target[SC_NEED_IDS]);
    layout->most_unique_ids = MAX(layout->most_unique_ids, target[SC_NEED_UNIQUE_IDS]);
    layout->growth = fmax(layout->growth, (double)target[SC_NEED_IDS] /
                                              (double)layout->needs[stack].of[SC_NEED_IDS]);
}

void sc_layout_grow(ScStackLayout *layout, const double factors[SC_NEED_KINDS])
{
    for (int k = 0; k < layout->stacks->count; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            raise_target(layout, k, kind, factors[kind] * (double)layout->needs[k].of[kind]);
}

bool sc_layout_recommend(ScStackLayout *layout, int64_t horizon)
{
    if (horizon == 0 || layout->stacks->count == 0)
        return true;
    const ScLimitsRequest request = {.horizon = horizon, .threads = layout->worker->threads};
    g_autoptr(ScLimitsResult) result = sc_limits_analyze(layout->workload, &request, NULL);
    for (int k = 0; result != NULL && k < layout->stacks->count; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            raise_target(
                layout, k, kind,
                (double)sc_limit_of_kind(&result->stack_limits[k].recommended, kind)->value);
    return result != NULL;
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
    const ScStacks *stacks = layout->stacks;
    const ScStackNeed *needs =
        stacks != NULL ? sc_worker_needs(worker, layout->changes, stacks, NULL) : NULL;
    if (needs == NULL)
        return NULL;
    layout->needs = g_new0(ScStackSizes, stacks->count + 1);
    layout->targets = g_new0(ScStackSizes, stacks->count + 1);
    for (int k = 0; k < stacks->count; k++)
        layout->needs[k] =
            (ScStackSizes){{MAX(needs[k].max_ids, 1), MAX(needs[k].max_unique_ids, 1),
                            MAX(needs[k].required_buffer_size, 1) * stacks->cores_per_device}};
    sc_layout_grow(layout, (double[]){1, 1, 1});
    return g_steal_pointer(&layout);
}

void sc_layout_free(ScStackLayout *layout)
{
    g_clear_pointer(&layout->stacks, sc_stacks_free);
    g_clear_pointer(&layout->workload, sc_workload_free);
    g_strfreev(layout->changes);
    g_free(layout->needs);
    g_free(layout->targets);
    g_free(layout);
}

static int64_t limit_for(ScLimitRule rule, int64_t target)
{
    return CLAMP((int64_t)ceil((double)target * rule.share), 1, MIN(rule.ceiling, INT32_MAX));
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
        int64_t ids = limit_for(choice->ids, layout->targets[k].of[SC_NEED_IDS]);
        g_string_append_printf(
            yaml,
            "]\n  max_ids_per_partition: %" G_GINT64_FORMAT
            "\n  max_unique_ids_per_partition: %" G_GINT64_FORMAT,
            ids,
            MIN(ids, limit_for(choice->unique_ids, layout->targets[k].of[SC_NEED_UNIQUE_IDS])));
        if (buffers != NULL)
            g_string_append_printf(yaml, "\n  suggested_coo_buffer_size: %" G_GINT64_FORMAT,
                                   buffers[k]);
    }
    if (yaml->len > 0)
        add_change(changes, "stacks=%s", yaml->str);
}

const char *sc_operand_setting(ScGatherOperand operand)
{
    return operand == SC_OPERAND_HBM ? "gather_operand=hbm" : "gather_operand=spmem";
}

const char *sc_minibatching_setting(ScMinibatching minibatching)
{
    static const char *const settings[] = {[SC_MINIBATCHING_OFF] = "minibatching=off",
                                           [SC_MINIBATCHING_VOCAB] = "minibatching=vocab",
                                           [SC_MINIBATCHING_SAMPLE] = "minibatching=sample"};
    return settings[minibatching];
}

static char **changes_with(const ScStackLayout *layout, const ScChoice *choice,
                           const int64_t *buffers)
{
    const ScWorkload *original = layout->original;
    g_autoptr(GStrvBuilder) changes = g_strv_builder_new();
    g_strv_builder_addv(changes, (const char **)layout->changes);
    if (choice->operand != original->gather_operand)
        g_strv_builder_add(changes, sc_operand_setting(choice->operand));
    if (choice->minibatching != original->minibatching)
        g_strv_builder_add(changes, sc_minibatching_setting(choice->minibatching));
    if (choice->drops && !original->allow_id_dropping)
        add_change(changes, "allow_id_dropping=true");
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

/* Only jax-tpu-embedding lets a job choose the size. */
static bool sizes_buffers(const ScStackLayout *layout, const ScChoice *choice)
{
    return choice->sizes_buffers && layout->workload->library == SC_LIBRARY_JAX;
}

/* Minibatches add padding, which only a pass over the data shows. XLA wants room for at least one
 * full partition on each core. */
static int64_t buffer_size(const ScStackLayout *layout, const Applied *applied, int k)
{
    const ScStacks *stacks = applied->stacks;
    const int64_t limit = stacks->stacks[k].limits.max_ids_per_partition.value;
    int64_t size = layout->targets[k].of[SC_NEED_BUFFER];
    if (applied->feed != NULL)
        size = limit_for(
            (ScLimitRule){(double)size / (double)layout->needs[k].of[SC_NEED_BUFFER], INT32_MAX},
            sc_demand_buffer_size(sc_feed_demand(applied->feed), k));
    size = MAX(size, (limit + 7) / 8 * 8 * stacks->cores_per_device);
    return MIN(size, sc_stacks_default_buffer_entries(stacks, limit));
}

char **sc_choice_changes(const ScStackLayout *layout, const ScChoice *choice)
{
    g_auto(Applied) applied = {0};
    if (!sizes_buffers(layout, choice) || !apply(layout, choice, &applied) ||
        (choice->minibatching != SC_MINIBATCHING_OFF && !read_data(layout, &applied)))
        return changes_with(layout, choice, NULL);
    g_autofree int64_t *buffers = g_new(int64_t, layout->stacks->count + 1);
    for (int k = 0; k < layout->stacks->count; k++)
        buffers[k] = buffer_size(layout, &applied, k);
    return changes_with(layout, choice, buffers);
}

bool sc_choice_fits(const ScStackLayout *layout, const ScChoice *choice)
{
    g_auto(Applied) applied = {0};
    if (!apply(layout, choice, &applied))
        return false;
    for (int k = 0; sizes_buffers(layout, choice) && k < layout->stacks->count; k++)
        applied.stacks->stacks[k].limits.suggested_coo_buffer_size.value =
            buffer_size(layout, &applied, k);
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
