#include "sim/explore/search/explorer.h"

#include <stdatomic.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/base/parallel.h"
#include "sim/dense/trainer.h"
#include "sim/feed/feed.h"
#include "sim/run/run.h"

/* One pass over the data. Threads that want the same one wait for the first. */
typedef struct {
    GMutex lock;
    ScStackNeed *needs;
    GError *error;
} Pass;

struct ScExplorer {
    ScExploration exploration;
    ScCaller quiet; /* for the variants */
    ScWorker *workers;
    GMutex lock;        /* of `passes` */
    GHashTable *passes; /* by what decides the need */
};

static void free_pass(void *data)
{
    Pass *pass = data;
    g_mutex_clear(&pass->lock);
    g_free(pass->needs);
    g_clear_error(&pass->error);
    g_free(pass);
}

ScExplorer *sc_explorer_new(const ScExploration *exploration)
{
    ScExplorer *explorer = g_new0(ScExplorer, 1);
    explorer->exploration = *exploration;
    explorer->quiet = sc_caller_quiet(exploration->caller);
    explorer->workers = g_new0(ScWorker, exploration->threads);
    for (int i = 0; i < exploration->threads; i++)
        explorer->workers[i] = (ScWorker){explorer, sc_compiler_new(), 1};
    g_mutex_init(&explorer->lock);
    explorer->passes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_pass);
    return explorer;
}

void sc_explorer_free(ScExplorer *explorer)
{
    for (int i = 0; i < explorer->exploration.threads; i++)
        sc_compiler_free(explorer->workers[i].compiler);
    g_free(explorer->workers);
    g_hash_table_unref(explorer->passes);
    g_mutex_clear(&explorer->lock);
    g_free(explorer);
}

typedef struct {
    ScExplorer *explorer;
    const char *unit;
    int64_t count;
    void (*job)(ScWorker *worker, int64_t index, void *data);
    void *data;
    atomic_int_fast64_t next_job, done;
} Jobs;

static void work(void *data, int number)
{
    Jobs *jobs = data;
    const ScExploration *exploration = &jobs->explorer->exploration;
    ScWorker *worker = &jobs->explorer->workers[number];
    worker->threads = (int)MAX(exploration->threads / jobs->count, 1);
    for (int64_t index = jobs->next_job++; index < jobs->count; index = jobs->next_job++) {
        jobs->job(worker, index, jobs->data);
        if (jobs->unit != NULL)
            sc_caller_progress(exploration->caller, jobs->unit, ++jobs->done, jobs->count);
    }
}

void sc_explorer_each(ScExplorer *explorer, const char *unit, int64_t count,
                      void (*job)(ScWorker *worker, int64_t index, void *data), void *data)
{
    if (count == 0)
        return;
    Jobs jobs = {.explorer = explorer, .unit = unit, .count = count, .job = job, .data = data};
    const int workers = (int)MIN(explorer->exploration.threads, count);
    sc_parallel_for(workers, workers, work, &jobs);
}

char **sc_settings_join(const char *const *first, char **second)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    if (first != NULL)
        g_strv_builder_addv(all, (const char **)first);
    if (second != NULL)
        g_strv_builder_addv(all, (const char **)second);
    return g_strv_builder_end(all);
}

ScWorkload *sc_explorer_workload(const ScExplorer *explorer, char **changes, GError **error)
{
    g_auto(GStrv) settings = sc_settings_join(explorer->exploration.settings, changes);
    ScWorkload *workload =
        sc_workload_new(explorer->exploration.document, (const char *const *)settings, error);
    if (workload != NULL)
        workload->caller = &explorer->quiet;
    return workload;
}

bool sc_check_repeatable(const ScWorkload *workload, GError **error)
{
    if (workload->program.path != NULL || sc_source_can_repeat(workload))
        return true;
    return sc_bad_input(
        error,
        "%s: the data is read once for each variant, which standard input or a pipe "
        "cannot give\n  save it to a file, and name that as data.path",
        workload->path);
}

/* Keys that leave the IDs as they are. What they do to the stacks shows in the stacks. */
static bool leaves_ids_alone(const char *change)
{
    static const char *const patterns[] = {
        "machine.*",
        "host.*",
        "kernel.*",
        "stacks=*",
        "stacking=*",
        "minibatching=*",
        "mode=*",
        "pipelining=*",
        "gather_operand=*",
        "limits_file=*",
        "dense.*ward_us=*",
        "allow_id_dropping=*",
        "max_*_partition=*",
        "suggested_coo_*",
        "tables.*_partition=*",
        "tables.*.width=*",
        "tables.*.dtype=*",
        "tables.*.placement=*",
    };
    g_autofree char *key = g_strndup(change, strcspn(change, "=") + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], key))
            return true;
    return false;
}

static char *describe_pass(char **changes, const ScStacks *stacks)
{
    GString *key = g_string_new(NULL);
    for (; changes != NULL && *changes != NULL; changes++)
        if (!leaves_ids_alone(*changes))
            g_string_append_printf(key, "%zu:%s\n", strlen(*changes), *changes);
    g_string_append_printf(key, "%d cores", stacks->cores);
    for (const ScStack *stack = stacks->stacks; stack < stacks->stacks + stacks->count; stack++) {
        g_string_append_c(key, ';');
        for (int i = 0; i < stack->table_count; i++)
            g_string_append_printf(key, " %d@%" G_GINT64_FORMAT, stack->tables[i].table,
                                   stack->tables[i].rotation);
    }
    return g_string_free(key, FALSE);
}

static Pass *find_pass(ScExplorer *explorer, char **changes, const ScStacks *stacks)
{
    g_autofree char *key = describe_pass(changes, stacks);
    g_mutex_lock(&explorer->lock);
    Pass *pass = g_hash_table_lookup(explorer->passes, key);
    if (pass == NULL) {
        pass = g_new0(Pass, 1);
        g_mutex_init(&pass->lock);
        g_hash_table_insert(explorer->passes, g_steal_pointer(&key), pass);
    }
    g_mutex_unlock(&explorer->lock);
    return pass;
}

/* The need is counted before any limit acts, so it holds whatever they are. */
static ScStackNeed *read_needs(const ScStacks *stacks, int threads, GError **error)
{
    if (!sc_check_repeatable(stacks->workload, error))
        return NULL;
    g_autoptr(ScFeed) feed = sc_feed_open(stacks, SC_WANT_COUNTS, threads, error);
    if (feed == NULL || !sc_feed_drain(feed, error))
        return NULL;
    ScStackNeed *needs = g_new0(ScStackNeed, stacks->count + 1);
    for (int i = 0; i < stacks->count; i++) {
        needs[i] = sc_feed_demand(feed)->stacks[i].need;
        needs[i].dropped_ids = 0;
    }
    return needs;
}

const ScStackNeed *sc_worker_needs(ScWorker *worker, char **changes, const ScStacks *stacks,
                                   GError **error)
{
    Pass *pass = find_pass(worker->explorer, changes, stacks);
    g_mutex_lock(&pass->lock);
    if (pass->needs == NULL && pass->error == NULL)
        pass->needs = read_needs(stacks, worker->threads, &pass->error);
    g_mutex_unlock(&pass->lock);
    if (pass->error != NULL)
        g_propagate_error(error, g_error_copy(pass->error));
    return pass->needs;
}

static void settle(ScLimit *limit, int64_t need)
{
    if (limit->value == SC_AUTO)
        limit->value = MAX(need, 1);
}

static bool sets_buffer_size(const ScStacks *stacks)
{
    for (int i = 0; i < stacks->count; i++)
        if (stacks->stacks[i].limits.suggested_coo_buffer_size.value != SC_UNSET)
            return true;
    return false;
}

static ScStacks *resolve_stacks(ScWorker *worker, char **changes, const ScWorkload *workload,
                                GError **error)
{
    g_autoptr(ScStacks) stacks = sc_stacks_new(workload, error);
    if (stacks == NULL || !sc_stacks_have_auto_limits(stacks))
        return g_steal_pointer(&stacks);
    /* A buffer's size is bound up with the limits, so no other variant's pass will do. */
    if (sets_buffer_size(stacks))
        return sc_stacks_resolve_limits(stacks, worker->threads, error) ? g_steal_pointer(&stacks)
                                                                        : NULL;
    const ScStackNeed *needs = sc_worker_needs(worker, changes, stacks, error);
    if (needs == NULL)
        return NULL;
    for (int i = 0; i < stacks->count; i++) {
        settle(&stacks->stacks[i].limits.max_ids_per_partition, needs[i].max_ids);
        settle(&stacks->stacks[i].limits.max_unique_ids_per_partition, needs[i].max_unique_ids);
    }
    return g_steal_pointer(&stacks);
}

static ScPoint simulate(ScWorker *worker, const ScWorkload *workload, const ScStacks *resolved,
                        ScDepth depth)
{
    ScRunOptions options = {
        .threads = worker->threads,
        .timing_only = depth == SC_DEPTH_TIMING_ONLY ||
                       (depth == SC_DEPTH_TIMING && !sc_trainer_is_wanted(workload)),
        .sample_steps = worker->explorer->exploration.sample_steps,
        .compiler = worker->compiler,
        .resolved = resolved,
    };
    g_autoptr(ScResult) result = sc_simulate(workload, &options);
    return sc_point_of_result(result);
}

ScPoint sc_worker_evaluate(ScWorker *worker, char **changes, ScDepth depth)
{
    g_autoptr(GError) error = NULL;
    if (!sc_caller_continues(worker->explorer->exploration.caller, &error))
        return sc_point_of_error(error);
    g_autoptr(ScWorkload) workload = sc_explorer_workload(worker->explorer, changes, &error);
    if (workload == NULL)
        return sc_point_of_error(error);
    if (workload->program.path != NULL)
        return simulate(worker, workload, NULL, SC_DEPTH_VALUES);
    g_autoptr(ScStacks) stacks = resolve_stacks(worker, changes, workload, &error);
    if (stacks == NULL)
        return sc_point_of_error(error);
    if (depth != SC_DEPTH_FIT)
        return simulate(worker, workload, stacks, depth);
    g_autoptr(ScPlan) plan = sc_plan_new(worker->compiler, stacks, SC_PLAN_FIT, &error);
    if (plan != NULL && plan->status == SC_STATUS_OK && !sc_stacks_check_buffers(stacks, &error))
        return sc_point_of_error(error);
    return plan != NULL ? sc_point_of_plan(plan) : sc_point_of_error(error);
}

ScPoint sc_explorer_evaluate(ScExplorer *explorer, char **changes, ScDepth depth)
{
    explorer->workers[0].threads = explorer->exploration.threads;
    return sc_worker_evaluate(&explorer->workers[0], changes, depth);
}
