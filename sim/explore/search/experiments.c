#include "sim/explore/search/experiments.h"

#include <math.h>

#include "sim/run/gains.h"

/* Costs are counted in simulated instructions, so that no verdict depends on the computer. Starting
 * the process and assembling the kernels cost about this much, */
static const double start_cost = 20e6;
/* building the machine for one more run this much for each core, */
static const double core_cost = 5e5, core_cost_per_stack = 1e5;
/* and planning the matrix products of a dense model this much. */
static const double dense_cost = 20e6;

/* Experiments may add half to a run while that goes unnoticed, and a twentieth to any run. */
static const double short_run_share = 0.5, unnoticed_cost = 40e6, long_run_share = 0.05;

/* An estimate below this share of the step is not worth a run. */
static const double negligible_share = 0.005;

typedef struct {
    ScExplorer *explorer;
    ScRunOptions options;
    const ScWorkload *workload;
    bool one_step;
} Experiment;

static Experiment new_experiment(ScExplorer *explorer, const ScRunOptions *run,
                                 const ScResult *result)
{
    return (Experiment){explorer,
                        {.threads = run->threads,
                         .timing_only = !result->workload->checks.nan,
                         .portable = run->portable,
                         .cluster = run->cluster,
                         .compiler = run->compiler,
                         .resolved = result->stacks},
                        result->workload,
                        false};
}

/* NaN if the variant does not run. */
static double step_seconds(const Experiment *experiment, ScResource resource, double factor)
{
    g_auto(GStrv) faster =
        factor > 1 ? sc_resource_settings(experiment->workload, resource, factor) : NULL;
    g_auto(GStrv) changes =
        sc_settings_join((const char *[]){experiment->one_step ? "steps=1" : NULL, NULL}, faster);
    g_autoptr(ScWorkload) variant = sc_explorer_workload(experiment->explorer, changes, NULL);
    g_autoptr(ScResult) result =
        variant != NULL ? sc_simulate(variant, &experiment->options) : NULL;
    return result != NULL && result->error == NULL ? result->timing.step_seconds : NAN;
}

/* A program's buffers may come from a pipe, which cannot be read again. */
static bool can_run_program_again(const ScWorkload *workload)
{
    for (guint i = 0; i < workload->inputs->len; i++)
        if (!g_file_test(workload->inputs->pdata[i], G_FILE_TEST_IS_REGULAR))
            return false;
    return true;
}

static int count_affordable_runs(const ScResult *result)
{
    const double instructions = (double)result->timing.instructions / (double)result->steps;
    const bool plans_products =
        result->bottleneck.gains[SC_RESOURCE_TENSORCORE].method == SC_GAIN_ESTIMATE;
    const int stacks = result->stacks != NULL ? result->stacks->count : 1;
    const double setup = (core_cost + core_cost_per_stack * stacks) * result->balance.cores +
                         (plans_products ? dense_cost : 0);
    const double run = start_cost + setup + instructions * (double)result->timing.simulated_steps;
    const double budget = fmax(fmin(short_run_share * run, unnoticed_cost), long_run_share * run);
    return (int)fmin(budget / (setup + instructions), SC_RESOURCE_COUNT);
}

/* The largest estimate that has not been tried, or SC_RESOURCE_COUNT. */
static ScResource most_promising(const ScResult *result, const bool *tried)
{
    const ScGain *gains = result->bottleneck.gains;
    ScResource best = SC_RESOURCE_COUNT;
    double most = -1;
    for (ScResource resource = 0; resource < SC_RESOURCE_COUNT; resource++)
        if (!tried[resource] && gains[resource].method == SC_GAIN_ESTIMATE &&
            gains[resource].doubled_seconds > most) {
            best = resource;
            most = gains[resource].doubled_seconds;
        }
    return most < negligible_share * result->timing.step_seconds ? SC_RESOURCE_COUNT : best;
}

void sc_measure_affordable_gains(const ScExploration *exploration, const ScRunOptions *options,
                                 ScBatch *first_batch, ScResult *result)
{
    const double step = result->timing.step_seconds;
    const bool needs_baseline = result->steps > 1;
    int runs = count_affordable_runs(result) - needs_baseline;
    bool tried[SC_RESOURCE_COUNT] = {false};
    if (runs < 1 || most_promising(result, tried) == SC_RESOURCE_COUNT ||
        (first_batch == NULL && !can_run_program_again(result->workload)))
        return;
    g_autoptr(ScExplorer) explorer = sc_explorer_new(exploration);
    Experiment experiment = new_experiment(explorer, options, result);
    experiment.options.only_batch = first_batch;
    experiment.one_step = true;
    const double baseline = needs_baseline ? step_seconds(&experiment, 0, 1) : step;
    for (ScResource next;
         runs-- > 0 && (next = most_promising(result, tried)) != SC_RESOURCE_COUNT;) {
        const double gain = step * (1 - step_seconds(&experiment, next, 2) / baseline);
        tried[next] = true;
        if (!isnan(gain))
            result->bottleneck.gains[next] = (ScGain){SC_GAIN_EXPERIMENT, gain, NAN};
    }
    sc_result_name_bottleneck(result);
}

bool sc_measure_all_gains(const ScExploration *exploration, const ScRunOptions *options,
                          ScResult *result, GError **error)
{
    if (!sc_check_repeatable(result->workload, error))
        return false;
    const double step = result->timing.step_seconds;
    g_autoptr(ScExplorer) explorer = sc_explorer_new(exploration);
    Experiment experiment = new_experiment(explorer, options, result);
    experiment.options.sample_steps = options->sample_steps;
    for (ScResource resource = 0; resource < SC_RESOURCE_COUNT; resource++) {
        ScGain *gain = &result->bottleneck.gains[resource];
        sc_caller_progress(exploration->caller, "resource", resource, SC_RESOURCE_COUNT);
        double doubled =
            gain->method == SC_GAIN_ESTIMATE ? step_seconds(&experiment, resource, 2) : NAN;
        if (isnan(doubled))
            continue;
        /* Requests meet in another order on a faster machine, so it can be a little slower. */
        double fastest = step_seconds(&experiment, resource, SC_UNLIMITED_FACTOR);
        *gain = (ScGain){SC_GAIN_EXPERIMENT, step - doubled,
                         step - (doubled < fastest ? doubled : fastest)};
    }
    result->bottleneck.measured_in_full = true;
    sc_result_name_bottleneck(result);
    return sc_caller_continues(exploration->caller, error);
}
