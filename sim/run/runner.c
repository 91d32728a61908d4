#include "sim/run/runner.h"

#include "sim/base/caller.h"
#include "sim/machine/core/debug.h"
#include "sim/run/host_stage.h"
#include "sim/run/sampling.h"
#include "sim/verify/checks/checks.h"

enum { TIMELINE_STEPS = 3 };

/* Sums over steps, each times its weight. */
typedef struct {
    int64_t steps; /* not weighted */
    double phase_seconds[SC_PHASE_COUNT];
    double device_seconds;
} StepTotals;

struct ScRunner {
    const ScWorkload *workload;
    const ScRunOptions *options;
    ScChecker *checker;         /* NULL without checks */
    ScChecker *race_checker;    /* NULL unless races are reported */
    const ScProgram *watched;   /* for races, in the last launch; or NULL */
    const ScObserver *observer; /* of every launch, or NULL */
    ScMachine *machine;
    ScMeter *meter;
    int64_t steps_begun;
    ScPicos last_launch; /* how long it ran */
    StepTotals totals;
    ScPassResult passes[SC_PASS_COUNT];
    uint64_t sparse_cycles;
    GArray *timeline;
    GArray *sampled_seconds;  /* of double: each step that stands for others too */
    double simulated_seconds; /* of all simulated steps */
};

ScRunner *sc_runner_new(const ScWorkload *workload, const ScRunOptions *options)
{
    ScRunner *runner = g_new(ScRunner, 1);
    *runner = (ScRunner){.workload = workload, .options = options};
    ScMachineOptions machine = {.threads = options->threads,
                                .timing_only = options->timing_only,
                                .profile = options->profile,
                                .portable = options->portable,
                                .cycle_budget = workload->cycle_budget,
                                .sink = options->sink,
                                .observer = options->observer,
                                .cluster = options->cluster};
    if (sc_any_check(&workload->checks)) {
        runner->checker = sc_checker_new(&workload->checks, &workload->machine, machine.observer);
        machine.observer = sc_checker_observer(runner->checker);
    }
    runner->observer = machine.observer;
    if (options->report_races)
        runner->race_checker = sc_race_checker_new(&workload->machine, machine.observer);
    runner->machine = sc_machine_new(&workload->machine, &machine);
    runner->meter = sc_meter_new(runner->machine, &workload->machine);
    runner->timeline = g_array_new(false, false, sizeof(ScSpan));
    runner->sampled_seconds = g_array_new(false, false, sizeof(double));
    return runner;
}

void sc_runner_free(ScRunner *runner)
{
    sc_meter_free(runner->meter);
    sc_machine_free(runner->machine);
    g_clear_pointer(&runner->checker, sc_checker_free);
    g_clear_pointer(&runner->race_checker, sc_checker_free);
    g_array_unref(runner->timeline);
    g_array_unref(runner->sampled_seconds);
    g_free(runner);
}

ScMachine *sc_runner_machine(const ScRunner *runner)
{
    return runner->machine;
}

bool sc_runner_is_timing_only(const ScRunner *runner)
{
    return runner->options->timing_only;
}

bool sc_run_progress(const ScWorkload *workload, const ScRunOptions *options, double steps,
                     double share, GError **error)
{
    if (options->progress == NULL || options->progress(options->progress_data, steps, share))
        return sc_caller_continues(workload->caller, error);
    g_set_error(error, SC_ERROR, SC_STATUS_CANCELLED, "the run was cancelled");
    return false;
}

ScStep sc_runner_begin_step(ScRunner *runner, int64_t number, double weight)
{
    return (ScStep){.number = number, .ordinal = runner->steps_begun++, .weight = weight};
}

static void record(ScRunner *runner, ScStep *step, ScPhase phase, int stack, ScPicos start,
                   ScPicos end)
{
    step->phases[phase] += end - start;
    ScSpan span = {phase, stack, step->number, sc_seconds(start), sc_seconds(end)};
    if (step->ordinal < TIMELINE_STEPS && end > start)
        g_array_append_val(runner->timeline, span);
}

void sc_runner_record(ScRunner *runner, ScStep *step, ScPhase phase, ScPicos start, ScPicos end)
{
    record(runner, step, phase, -1, start, end);
}

bool sc_runner_launch(ScRunner *runner, ScStep *step, const ScLaunch *launch, ScLaunchRole role,
                      GError **error)
{
    ScMachine *machine = runner->machine;
    /* Watching slows the host, and the embedding kernels are known to have no races. */
    runner->watched = runner->race_checker != NULL && role.stack < 0 ? launch->program : NULL;
    if (runner->race_checker != NULL)
        sc_machine_set_observer(machine, runner->watched != NULL
                                             ? sc_checker_observer(runner->race_checker)
                                             : runner->observer);
    const ScPicos called = sc_machine_now(machine);
    const ScPicos hidden = role.prepared_early ? runner->last_launch : 0;
    sc_machine_idle_until(machine,
                          called + sc_picos(runner->workload->machine.launch_us / 1e6) - hidden,
                          SC_CAUSE_LAUNCH);
    const ScPicos start = sc_machine_now(machine);
    sc_meter_start(runner->meter);
    if (!sc_machine_run(machine, launch, error))
        return false;
    const ScPicos end = sc_machine_now(machine);
    const ScPassResult measured = sc_meter_stop(runner->meter, step->weight);
    sc_pass_add(&runner->passes[role.pass], &measured);
    if (role.total != NULL)
        sc_pass_add(role.total, &measured);
    record(runner, step, SC_PHASE_LAUNCH, role.stack, called, start);
    record(runner, step, role.pass == SC_PASS_FORWARD ? SC_PHASE_FORWARD : SC_PHASE_BACKWARD,
           role.stack, start, end);
    runner->last_launch = end - start;
    runner->sparse_cycles += sc_scaled_count(
        sc_machine_cycles(machine, end) - sc_machine_cycles(machine, start), step->weight);
    return true;
}

bool sc_runner_check_nans(const ScRunner *runner, GError **error)
{
    return !runner->workload->checks.nan || sc_checker_find_nan(runner->checker, error);
}

void sc_runner_collect_messages(ScRunner *runner, GString **printed, GPtrArray *warnings)
{
    g_autofree char *text = sc_machine_take_printed(runner->machine);
    if (text != NULL)
        *printed = *printed != NULL ? g_string_append(*printed, text) : g_string_new(text);
    sc_machine_take_warnings(runner->machine, warnings);
    const GArray *races = runner->watched != NULL ? sc_checker_races(runner->race_checker) : NULL;
    for (guint i = 0; races != NULL && i < races->len; i++) {
        const ScRace *race = &g_array_index(races, ScRace, i);
        const ScSourceLine *line = &runner->watched->lines[race->instruction];
        g_autofree char *placed =
            g_strdup_printf("%s:%u: %s", line->file, line->line, race->message);
        sc_warn_once(warnings, placed);
    }
}

void sc_runner_trace_step(const ScRunner *runner, const char *name, int64_t number, ScPicos start)
{
    const ScSink *sink = runner->options->sink;
    ScEvent event = {.track = SC_TRACK_STEPS,
                     .name = name,
                     .number = number,
                     .start = start,
                     .end = sc_machine_now(runner->machine)};
    if (sink != NULL && event.end > event.start)
        for (event.unit = 0; event.unit < sc_machine_cores(&runner->workload->machine);
             event.unit++)
            sink->emit(sink->data, &event);
}

static double sparse_part(const double *phases)
{
    return phases[SC_PHASE_LAUNCH] + phases[SC_PHASE_FORWARD] + phases[SC_PHASE_BACKWARD];
}

static double dense_part(const double *phases)
{
    return phases[SC_PHASE_DENSE_FORWARD] + phases[SC_PHASE_DENSE_BACKWARD];
}

static double host_bound(const ScWorkload *workload, const double *phases)
{
    return sc_host_bound_seconds(&workload->host, phases[SC_PHASE_HOST], phases[SC_PHASE_TRANSFER]);
}

double sc_barrier_seconds(const ScWorkload *workload)
{
    return (workload->machine.sync_us + workload->machine.tensorcore.launch_us) * 1e-6;
}

/* Returns the step's time. */
static double add_step(const ScWorkload *workload, const ScStep *step, StepTotals *totals)
{
    double phases[SC_PHASE_COUNT];
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++) {
        phases[phase] = sc_seconds(step->phases[phase]);
        totals->phase_seconds[phase] += step->weight * phases[phase];
    }
    double sparse = sparse_part(phases), dense = dense_part(phases);
    double device = sparse + dense;
    if (workload->pipelining && dense > 0)
        device = MAX(sparse, dense) + sc_barrier_seconds(workload);
    totals->device_seconds += step->weight * device;
    totals->steps++;
    return MAX(device, host_bound(workload, phases));
}

void sc_runner_end_step(ScRunner *runner, const ScStep *step)
{
    double seconds = add_step(runner->workload, step, &runner->totals);
    runner->simulated_seconds += seconds;
    if (step->weight > 1)
        g_array_append_val(runner->sampled_seconds, seconds);
}

void sc_runner_read(const ScRunner *runner, const ScStep *open, ScResult *result)
{
    ScTiming *timing = &result->timing;
    StepTotals totals = runner->totals;
    if (open != NULL)
        add_step(runner->workload, open, &totals);
    sc_result_read_machine(result, runner->machine);
    result->timing_only = runner->options->timing_only;
    timing->simulated_steps = totals.steps;
    timing->sparse_cycles = runner->sparse_cycles;
    g_array_append_vals(timing->timeline, runner->timeline->data, runner->timeline->len);
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
        timing->phase_seconds[phase] = totals.phase_seconds[phase] / (double)result->steps;
    timing->sparse_seconds = sparse_part(timing->phase_seconds);
    timing->dense_seconds = dense_part(timing->phase_seconds);
    timing->host_bound_seconds = host_bound(runner->workload, timing->phase_seconds);
    timing->step_seconds =
        MAX(totals.device_seconds / (double)result->steps, timing->host_bound_seconds);
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
        timing->passes[pass] = runner->passes[pass];
        sc_pass_finish(&timing->passes[pass], result->steps);
    }
}

void sc_runner_extrapolate(const ScRunner *runner, double work_factor, ScResult *result)
{
    ScTiming *timing = &result->timing;
    const double filling = MAX(timing->seconds - runner->simulated_seconds, 0);
    const double simulated_cycles = (double)MAX(timing->cycles, 1);
    timing->seconds = timing->step_seconds * (double)result->steps + filling;
    timing->cycles = sc_machine_cycles(runner->machine, sc_picos(timing->seconds));
    uint64_t *counts[] = {&timing->instructions, &result->traffic.hbm_read_bytes,
                          &result->traffic.hbm_write_bytes, &result->traffic.ici_bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        *counts[i] = sc_scaled_count(*counts[i], work_factor);
    uint64_t left = timing->cycles * result->balance.cores * result->balance.tiles;
    for (ScCause cause = SC_CAUSE_BUSY + 1; cause < SC_CAUSE_COUNT; cause++) {
        uint64_t *cycles = &timing->cause_cycles[cause];
        *cycles = MIN(left, sc_scaled_count(*cycles, (double)timing->cycles / simulated_cycles));
        left -= *cycles;
    }
    timing->cause_cycles[SC_CAUSE_BUSY] = left;
    timing->step_seconds_error = sc_sample_error(runner->sampled_seconds, timing->simulated_steps,
                                                 result->steps, timing->step_seconds);
}
