#include "sim/run/run.h"

#include <unistd.h>

#include "sim/base/text.h"
#include "sim/compile/builtin_programs.h"
#include "sim/feed/feed.h"
#include "sim/machine/cluster.h"
#include "sim/run/embedding.h"
#include "sim/run/program/own_run.h"
#include "sim/run/sampling.h"
#include "sim/run/start_up.h"

enum { MAX_SURVEYED_SAMPLES = 1 << 20 };

static void copy_auto_limits(ScStacks *stacks, const ScStacks *resolved)
{
    for (int i = 0; i < stacks->count; i++) {
        ScLimits *to = &stacks->stacks[i].limits;
        const ScLimits *from = &resolved->stacks[i].limits;
        if (to->max_ids_per_partition.value == SC_AUTO)
            to->max_ids_per_partition.value = from->max_ids_per_partition.value;
        if (to->max_unique_ids_per_partition.value == SC_AUTO)
            to->max_unique_ids_per_partition.value = from->max_unique_ids_per_partition.value;
        if (to->suggested_coo_buffer_size.value == SC_AUTO)
            to->suggested_coo_buffer_size.value = from->suggested_coo_buffer_size.value;
    }
}

static void warn_of_unused_programs(ScResult *result)
{
    const char *folder = result->workload->programs;
    g_auto(GStrv) names = folder != NULL ? sc_builtin_program_names() : NULL;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return;
    }
    if (folder != NULL)
        sc_result_warn(result,
                       "programs: %s replaces nothing, as no file in it is named like a built-in "
                       "one, such as forward.s",
                       folder);
}

/* Leaves a plan in the result, and its refusal if it does not fit; or no plan, and an error. */
static void compile(ScResult *result, ScCompiler *compiler, const ScRunOptions *options)
{
    result->stacks = sc_stacks_new(result->workload, &result->error);
    if (result->stacks == NULL)
        return;
    if (options->resolved != NULL)
        copy_auto_limits(result->stacks, options->resolved);
    bool has_limits = sc_stacks_resolve_limits_among(options->cluster, result->stacks,
                                                     options->threads, &result->error);
    sc_result_add_warnings(result, result->stacks->warnings);
    if (!has_limits) {
        g_clear_pointer(&result->stacks, sc_stacks_free);
        return;
    }
    result->plan = sc_plan_new(compiler, result->stacks, SC_PLAN_FULL, &result->error);
    if (result->plan == NULL)
        return;
    warn_of_unused_programs(result);
    result->error = sc_plan_refusal(compiler, result->plan);
}

ScResult *sc_simulate_check(const ScWorkload *workload, int threads)
{
    if (workload->program.path != NULL)
        return sc_own_check(workload);
    g_autoptr(ScCompiler) compiler = sc_compiler_new();
    ScResult *result = sc_result_new(workload);
    compile(result, compiler, &(ScRunOptions){.threads = threads});
    /* A run checks this after the data, so that it names any lost IDs first. */
    if (result->error == NULL)
        sc_stacks_check_buffers(result->stacks, &result->error);
    if (result->plan != NULL)
        result->headroom = sc_headroom_new(compiler, result->stacks);
    return result;
}

static bool refuse_options(const ScWorkload *workload, const ScRunOptions *options, GError **error)
{
    const bool embeddings = workload->program.path == NULL;
    const char *why = NULL;
    if (options->timing_only && options->verify)
        why = "--verify needs the values that --timing-only skips; use one or the other";
    else if (embeddings && options->timing_only && options->values != NULL)
        why = "--dump needs the values that --timing-only skips; use one or the other";
    else if (options->timing_only && workload->checks.nan)
        why = "checks.nan needs the values that --timing-only skips; use one or the other";
    else if (embeddings && options->sample_steps > 0 && options->values != NULL)
        why = "--dump needs every step, and --sample skips some; use one or the other";
    else if (embeddings && options->sample_steps > 0 && !sc_source_can_repeat(workload))
        why = "--sample reads the data twice, which standard input cannot do; name a file instead";
    if (why != NULL)
        g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT, why);
    return why != NULL;
}

/* Takes what the data needs from a feed that has ended, and fails if that exceeds a limit. */
static bool read_demand(ScResult *result, const ScFeed *feed, GError **error)
{
    const ScDemand *demand = sc_feed_demand(feed);
    result->steps = demand->steps;
    result->counts = sc_source_counts(sc_feed_source(feed));
    result->feature_counts = g_new(ScSourceCounts, result->workload->feature_count);
    for (int feature = 0; feature < result->workload->feature_count; feature++)
        result->feature_counts[feature] = sc_source_feature_counts(sc_feed_source(feed), feature);
    sc_result_add_warnings(result, sc_source_warnings(sc_feed_source(feed)));
    sc_demand_warn(demand, result->warnings);
    for (int i = 0; i < result->stacks->count; i++) {
        result->stack_results[i].need = demand->stacks[i].need;
        result->stack_results[i].minibatches = demand->stacks[i].minibatches;
    }
    if (result->steps == 0) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "the data has no samples to run");
        return false;
    }
    return sc_demand_check(demand, error);
}

static double load_of(const ScPartitioned *partitioned)
{
    double load = 0;
    for (int i = 0; i < partitioned->count; i++)
        load +=
            (double)(partitioned->stacks[i].need.entries + partitioned->stacks[i].need.unique_ids);
    return load;
}

/* Counts every step on the host alone. `loads`, unless NULL, gets a measure of each one's work. */
static bool survey(ScResult *result, const ScRunOptions *options, GArray *loads, GError **error)
{
    g_autoptr(ScFeed) feed = sc_feed_open_among(options->cluster, result->stacks, SC_WANT_COUNTS,
                                                options->threads, error);
    while (feed != NULL && *error == NULL) {
        g_autoptr(ScHostBatch) next = sc_feed_next(feed, error);
        if (next == NULL)
            return *error == NULL && read_demand(result, feed, error);
        double load = load_of(next->partitioned);
        if (loads != NULL)
            g_array_append_val(loads, load);
        sc_run_progress(result->workload, options, (double)next->batch->step + 1, next->progress,
                        error);
    }
    return false;
}

static bool run_step(ScEmbeddingRun *run, ScHostBatch *next, double weight,
                     const ScRunOptions *options, GError **error)
{
    if (options->first_batch != NULL && *options->first_batch == NULL)
        *options->first_batch = sc_batch_ref(next->batch);
    return sc_embedding_run_step(run, next, weight, error);
}

static bool run_only_batch(ScResult *result, ScEmbeddingRun *run, const ScRunOptions *options,
                           GError **error)
{
    ScHostBatch *next = g_new0(ScHostBatch, 1);
    next->batch = sc_batch_ref(options->only_batch);
    next->partitioned =
        sc_partition_among(sc_run_sharers(result->workload, options), result->stacks, next->batch,
                           SC_WANT_BUFFERS, options->threads);
    g_assert(!next->partitioned->refused);
    result->steps = 1;
    return sc_embedding_run_step(run, next, 1, error);
}

static bool run_every_step(ScResult *result, ScEmbeddingRun *run, const ScRunOptions *options,
                           GError **error)
{
    g_autoptr(ScFeed) feed =
        sc_feed_open_among(sc_run_sharers(result->workload, options), result->stacks,
                           SC_WANT_BUFFERS, options->threads, error);
    while (feed != NULL && *error == NULL) {
        g_autoptr(ScHostBatch) next = sc_feed_next(feed, error);
        if (next == NULL || next->partitioned->refused)
            return *error == NULL && sc_feed_drain(feed, error) && read_demand(result, feed, error);
        run_step(run, g_steal_pointer(&next), 1, options, error);
    }
    return false;
}

static ScHostBatch *skip_to(ScSource *source, const ScResult *result, const ScRunOptions *options,
                            int64_t step, GError **error)
{
    ScBatch *batch = NULL;
    while ((batch = sc_source_next(source, error)) != NULL && batch->step < step)
        sc_batch_free(batch);
    g_autoptr(ScHostBatch) next = g_new0(ScHostBatch, 1);
    next->batch = batch;
    if (batch != NULL)
        next->partitioned =
            sc_partition_among(sc_run_sharers(result->workload, options), result->stacks, batch,
                               SC_WANT_BUFFERS, options->threads);
    if (batch != NULL && !next->partitioned->refused)
        return g_steal_pointer(&next);
    if (*error == NULL)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "the data changed between the two readings that --sample needs");
    return NULL;
}

static bool run_sampled_steps(ScResult *result, ScEmbeddingRun *run, const ScRunOptions *options,
                              GError **error)
{
    g_autoptr(GArray) loads = g_array_new(false, false, sizeof(double));
    if (!survey(result, options, loads, error))
        return false;
    g_autoptr(GArray) chosen =
        sc_sample_steps(loads, options->sample_steps, (uint32_t)result->workload->seed);
    if (chosen->len < loads->len && sc_trainer_is_wanted(result->workload) && !options->timing_only)
        sc_result_warn(result, "--sample trains on the simulated steps alone, so the accuracy is "
                               "not that of the whole run");
    g_autoptr(ScSource) source = sc_source_open(result->workload, error);
    for (guint i = 0; source != NULL && i < chosen->len && *error == NULL; i++) {
        const ScSampledStep *step = &g_array_index(chosen, ScSampledStep, i);
        ScHostBatch *next = skip_to(source, result, options, step->step, error);
        if (next == NULL)
            return false;
        next->progress = (i + 1.0) / chosen->len;
        run_step(run, next, step->weight, options, error);
    }
    return *error == NULL;
}

/* Each activation is in the machine's HBM at least once; better to say so than to be killed. */
static bool values_fit_this_computer(const ScPlan *plan, const ScRunOptions *options,
                                     GError **error)
{
    const int ranks = options->cluster != NULL ? options->cluster->size : 1;
    double needed = 0, memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < plan->stacks->count; i++) {
        const ScKernelShape *shape = &plan->stack_plans[i].shape;
        needed +=
            (double)(shape->rows * shape->width) * sizeof(float) * plan->stacks->cores / ranks;
    }
    needed *= plan->stacks->workload->mode == SC_MODE_TRAIN ? 3 : 1;
    if (options->timing_only || needed <= memory)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "one batch's values need at least %s, and this computer has %s\n"
                "  --timing-only gives the same times without them",
                sc_bytes_text(needed).text, sc_bytes_text(memory).text);
    return false;
}

static void simulate(ScResult *result, const ScRunOptions *options)
{
    GError **error = &result->error;
    if ((options->verify && !sc_verifier_accepts(result->stacks, error)) ||
        !values_fit_this_computer(result->plan, options, error))
        return;
    if (options->start_up && !sc_start_up(result->plan, &result->start_up, error))
        return;
    g_autoptr(ScEmbeddingRun) run = sc_embedding_run_new(result->plan, options, error);
    if (run != NULL && (options->only_batch != NULL ? run_only_batch
                        : options->sample_steps > 0 ? run_sampled_steps
                                                    : run_every_step)(result, run, options, error))
        sc_embedding_run_finish(run, result, error);
}

/* A plan that does not fit is refused, but the user will next want to know what the data needs.
 * Generating a great deal of it is not worth the wait. */
static void survey_after_refusal(ScResult *result, const ScRunOptions *options)
{
    const ScWorkload *workload = result->workload;
    bool too_long = !sc_source_reads_data(workload) &&
                    workload->batch_size * MAX(workload->steps, 1) > MAX_SURVEYED_SAMPLES;
    g_autoptr(GError) second = NULL;
    if (too_long || survey(result, options, NULL, &second))
        return;
    g_autoptr(GError) first = result->error;
    result->error =
        g_error_new(first->domain, first->code, "%s\nalso: %s", first->message, second->message);
}

ScResult *sc_simulate(const ScWorkload *workload, const ScRunOptions *options)
{
    ScResult *result = sc_result_new(workload);
    if (refuse_options(workload, options, &result->error))
        return result;
    if (workload->program.path != NULL) {
        sc_own_run(result, options);
        return result;
    }
    g_autoptr(ScCompiler) own = options->compiler == NULL ? sc_compiler_new() : NULL;
    compile(result, own != NULL ? own : options->compiler, options);
    if (result->plan == NULL)
        return result;
    result->stacks->portable = options->portable;
    result->stack_results = g_new0(ScStackResult, result->stacks->count);
    if (result->error == NULL)
        simulate(result, options);
    else
        survey_after_refusal(result, options);
    if (result->steps == 0) /* the data was not read to its end */
        sc_result_forget_demand(result);
    return result;
}
