#include "sim/run/schedule.h"

#include "sim/run/host_stage.h"
#include "sim/run/nan_source.h"
#include "sim/run/tally.h"
#include "sim/run/values.h"

enum { TIMELINE_STEPS = 3 };

typedef struct {
    ScHostBatch *fed; /* NULL where the pipeline has no batch */
    int64_t ordinal;  /* among the steps that are simulated */
    ScStepTimes times;
} Step;

struct ScSchedule {
    ScResult *result;
    const ScWorkload *workload;
    const ScRunOptions *options;
    ScMachine *machine;
    ScTables *tables;
    ScDevice *device;
    ScValues *values; /* NULL when timing only */
    ScDense *dense;   /* NULL without dense work */
    ScHostStage *host;
    ScMeter *meter;
    ScTally *tally;
    int64_t steps_begun, launches;
    double share_begun;          /* of the whole run */
    Step newest, middle, oldest; /* in lookup, on the TensorCore, and in update */
};

static ScMachine *new_machine(const ScWorkload *workload, const ScRunOptions *options)
{
    ScMachineOptions machine = {.threads = options->threads,
                                .timing_only = options->timing_only,
                                .profile = options->profile,
                                .portable = options->portable,
                                .cycle_budget = workload->cycle_budget,
                                .sink = options->sink,
                                .observer = options->checks.observer,
                                .cluster = options->cluster};
    return sc_machine_new(&workload->machine, &machine);
}

ScSchedule *sc_schedule_new(ScResult *result, const ScRunOptions *options, GError **error)
{
    const ScWorkload *workload = result->workload;
    const int berths = sc_plan_batches_in_flight(workload);
    g_autoptr(ScSchedule) schedule = g_new(ScSchedule, 1);
    *schedule = (ScSchedule){result, workload, options, .machine = new_machine(workload, options)};
    schedule->tables = sc_tables_new(result->plan, schedule->machine, options, error);
    if (schedule->tables == NULL)
        return NULL;
    schedule->device = sc_device_new(result->plan, schedule->machine, schedule->tables, berths);
    if (!options->timing_only) {
        schedule->values = sc_values_new(result->stacks, schedule->device, schedule->tables,
                                         options, berths, error);
        if (schedule->values == NULL)
            return NULL;
    }
    if (sc_dense_has_work(workload)) {
        schedule->dense = sc_dense_new(workload, schedule->machine, error);
        if (schedule->dense == NULL)
            return NULL;
    }
    schedule->host = sc_host_stage_new(result->plan, options->sink);
    schedule->meter = sc_meter_new(schedule->machine, &workload->machine);
    schedule->tally = sc_tally_new(result);
    return g_steal_pointer(&schedule);
}

void sc_schedule_free(ScSchedule *schedule)
{
    g_clear_pointer(&schedule->newest.fed, sc_host_batch_free);
    g_clear_pointer(&schedule->middle.fed, sc_host_batch_free);
    g_clear_pointer(&schedule->oldest.fed, sc_host_batch_free);
    g_clear_pointer(&schedule->tally, sc_tally_free);
    g_clear_pointer(&schedule->meter, sc_meter_free);
    g_clear_pointer(&schedule->host, sc_host_stage_free);
    g_clear_pointer(&schedule->dense, sc_dense_free);
    g_clear_pointer(&schedule->values, sc_values_free);
    g_clear_pointer(&schedule->device, sc_device_free);
    g_clear_pointer(&schedule->tables, sc_tables_free);
    sc_machine_free(schedule->machine);
    g_free(schedule);
}

bool sc_run_progress(const ScRunOptions *options, double steps, double share, GError **error)
{
    if (options->progress == NULL || options->progress(options->progress_data, steps, share))
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_IO_ERROR, "the run was cancelled");
    return false;
}

static ScPicos now(const ScSchedule *schedule)
{
    return sc_machine_now(schedule->machine);
}

static int berth_of(const ScSchedule *schedule, const Step *step)
{
    return (int)(step->ordinal % sc_plan_batches_in_flight(schedule->workload));
}

static void record(ScSchedule *schedule, Step *step, ScPhase phase, int stack, ScPicos start,
                   ScPicos end)
{
    step->times.phases[phase] += end - start;
    ScSpan span = {phase, stack, step->times.number, sc_seconds(start), sc_seconds(end)};
    if (step->ordinal < TIMELINE_STEPS && end > start)
        g_array_append_val(schedule->result->timing.timeline, span);
}

/* A launch is prepared while the stack before it runs, unless they use the same HBM stack. */
static ScPicos launch_cost(const ScSchedule *schedule, int stack, ScPicos previous_run)
{
    const ScPlan *plan = schedule->result->plan;
    ScPicos cost = sc_picos(schedule->workload->machine.launch_us / 1e6);
    if (stack == 0 || plan->stack_plans[stack].serialized ||
        (stack == plan->lender && plan->stack_plans[stack - 1].serialized))
        return cost;
    return MAX(cost - previous_run, 0);
}

static bool launch(ScSchedule *schedule, const Step *step, int stack, ScPass pass, GError **error)
{
    const ScRunChecks *checks = &schedule->options->checks;
    const ScStacks *stacks = schedule->result->stacks;
    const int berth = berth_of(schedule, step);
    if (!sc_device_launch(schedule->device, berth, stack, pass, step->fed->partitioned, error))
        return false;
    if (checks->find_nan == NULL || checks->find_nan(checks->data, error))
        return true;
    g_autofree char *sample = sc_nan_source(stacks, schedule->device, schedule->tables, berth,
                                            stack, pass, step->fed->batch);
    g_prefix_error(error, "%s", sample);
    return false;
}

/* One step of a large model takes long enough to want news of it. */
static bool count_launch(ScSchedule *schedule, GError **error)
{
    int per_step =
        schedule->result->stacks->count * (schedule->workload->mode == SC_MODE_TRAIN ? 2 : 1);
    double steps = (double)++schedule->launches / per_step;
    return sc_run_progress(schedule->options, steps,
                           schedule->share_begun * steps / (double)schedule->steps_begun, error);
}

static bool run_pass(ScSchedule *schedule, Step *step, ScPass pass, GError **error)
{
    ScResult *result = schedule->result;
    ScPicos previous_run = 0;
    for (int stack = 0; stack < result->stacks->count; stack++) {
        ScPicos called = now(schedule);
        sc_machine_idle_until(schedule->machine,
                              called + launch_cost(schedule, stack, previous_run), SC_CAUSE_LAUNCH);
        ScPicos start = now(schedule);
        record(schedule, step, SC_PHASE_LAUNCH, stack, called, start);
        sc_meter_start(schedule->meter);
        if (!launch(schedule, step, stack, pass, error)) {
            g_prefix_error(error,
                           "step %" G_GINT64_FORMAT ", %s pass of stack %s: ", step->times.number,
                           sc_pass_name(pass), result->stacks->stacks[stack].name);
            return false;
        }
        sc_meter_stop(schedule->meter, step->times.weight,
                      &result->stack_results[stack].passes[pass]);
        record(schedule, step, pass == SC_PASS_FORWARD ? SC_PHASE_FORWARD : SC_PHASE_BACKWARD,
               stack, start, now(schedule));
        previous_run = now(schedule) - start;
        if (!count_launch(schedule, error))
            return false;
    }
    return true;
}

static bool look_up(ScSchedule *schedule, Step *step, GError **error)
{
    if (step->fed == NULL)
        return true;
    ScDelivery host = sc_host_stage_deliver(schedule->host, step->fed->batch);
    record(schedule, step, SC_PHASE_HOST, -1, host.preprocess_start, host.preprocess_end);
    record(schedule, step, SC_PHASE_TRANSFER, -1, host.transfer_start, host.transfer_end);
    sc_machine_idle_until(schedule->machine, host.transfer_end, SC_CAUSE_HOST);
    sc_host_stage_take(schedule->host, now(schedule));
    sc_tally_load(schedule->tally, step->fed->batch, step->fed->partitioned);
    sc_device_load(schedule->device, berth_of(schedule, step), step->fed->partitioned);
    return run_pass(schedule, step, SC_PASS_FORWARD, error) &&
           (schedule->values == NULL ||
            sc_values_after_forward(schedule->values, berth_of(schedule, step), step->fed, error));
}

static void start_dense(ScSchedule *schedule, const Step *step)
{
    if (step->fed != NULL && schedule->dense != NULL)
        sc_dense_start_step(schedule->dense, step->fed->batch, now(schedule));
}

static double backward_seconds(ScDenseTotals totals)
{
    return totals.seconds[SC_DENSE_BACKWARD] + totals.seconds[SC_DENSE_ALL_REDUCE] +
           totals.seconds[SC_DENSE_UPDATE];
}

static void finish_dense(ScSchedule *schedule, Step *step, ScPicos start)
{
    if (step->fed == NULL || schedule->dense == NULL)
        return;
    ScDenseTotals *totals = &schedule->result->dense.totals;
    double backward_before = backward_seconds(*totals);
    ScPicos end = sc_dense_finish_step(schedule->dense);
    *totals = sc_dense_totals(schedule->dense);
    ScPicos turn = MAX(start, end - sc_picos(backward_seconds(*totals) - backward_before));
    record(schedule, step, SC_PHASE_DENSE_FORWARD, -1, start, turn);
    record(schedule, step, SC_PHASE_DENSE_BACKWARD, -1, turn, end);
    sc_machine_idle_until(schedule->machine, end, SC_CAUSE_TENSORCORE);
}

static bool update_and_retire(ScSchedule *schedule, Step *step, GError **error)
{
    if (step->fed == NULL)
        return true;
    if (schedule->workload->mode == SC_MODE_TRAIN) {
        if (!run_pass(schedule, step, SC_PASS_BACKWARD, error))
            return false;
        if (schedule->values != NULL)
            sc_values_after_backward(schedule->values, berth_of(schedule, step), step->fed);
    }
    sc_tally_step(schedule->tally, &step->times);
    g_clear_pointer(&step->fed, sc_host_batch_free);
    return true;
}

static bool run_in_turn(ScSchedule *schedule, GError **error)
{
    Step *step = &schedule->newest;
    if (!look_up(schedule, step, error))
        return false;
    start_dense(schedule, step);
    finish_dense(schedule, step, now(schedule));
    return update_and_retire(schedule, step, error);
}

static bool run_overlapped(ScSchedule *schedule, GError **error)
{
    ScPicos start = now(schedule);
    start_dense(schedule, &schedule->middle);
    if (!update_and_retire(schedule, &schedule->oldest, error) ||
        !look_up(schedule, &schedule->newest, error))
        return false;
    finish_dense(schedule, &schedule->middle, start);
    if (schedule->dense != NULL)
        sc_machine_idle_until(schedule->machine,
                              now(schedule) + sc_picos(sc_barrier_seconds(schedule->workload)),
                              SC_CAUSE_BARRIER);
    schedule->oldest = schedule->middle;
    schedule->middle = schedule->newest;
    schedule->newest.fed = NULL;
    return true;
}

static bool run_cycle(ScSchedule *schedule, const char *name, int64_t number, GError **error)
{
    const ScSink *sink = schedule->options->sink;
    ScEvent event = {SC_TRACK_STEPS, .name = name, .number = number, .start = now(schedule)};
    if (!(schedule->workload->pipelining ? run_overlapped : run_in_turn)(schedule, error))
        return false;
    event.end = now(schedule);
    if (sink != NULL && event.end > event.start)
        for (event.unit = 0; event.unit < schedule->result->stacks->cores; event.unit++)
            sink->emit(sink->data, &event);
    return true;
}

bool sc_schedule_step(ScSchedule *schedule, ScHostBatch *fed, double weight, GError **error)
{
    schedule->newest =
        (Step){fed, schedule->steps_begun++, {.number = fed->batch->step, .weight = weight}};
    schedule->share_begun = fed->progress;
    return run_cycle(schedule, "step", fed->batch->step, error);
}

static void add_profiles(ScSchedule *schedule)
{
    ScResult *result = schedule->result;
    for (int stack = 0; stack < result->stacks->count; stack++)
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
            ScProgram *program = result->plan->stack_plans[stack].passes[pass].program;
            if (program != NULL)
                sc_result_add_profile(result, schedule->machine, sc_pass_name(pass), stack,
                                      program);
        }
}

bool sc_schedule_finish(ScSchedule *schedule, GError **error)
{
    ScResult *result = schedule->result;
    while (schedule->middle.fed != NULL || schedule->oldest.fed != NULL)
        if (!run_cycle(schedule, "drain", -1, error))
            return false;
    result->dense.has_totals = schedule->dense != NULL;
    result->timing_only = schedule->options->timing_only;
    sc_tally_finish(schedule->tally, schedule->machine, schedule->tables);
    if (schedule->options->profile)
        add_profiles(schedule);
    sc_result_find_bottleneck(result);
    return schedule->values == NULL || sc_values_finish(schedule->values, result, error);
}
