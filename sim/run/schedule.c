#include "sim/run/schedule.h"

struct ScSchedule {
    const ScWorkload *workload;
    ScRunner *runner;
    ScMachine *machine;
    ScStages stages;
    ScDense *dense;                /* NULL without dense work */
    double dense_backward_seconds; /* of the steps that the TensorCore has finished */
    /* In their forward stage, on the TensorCore, and in their backward stage; or NULL. */
    ScStep *newest, *middle, *oldest;
};

ScSchedule *sc_schedule_new(const ScWorkload *workload, ScRunner *runner, ScStages stages,
                            GError **error)
{
    ScSchedule schedule = {workload, runner, sc_runner_machine(runner), .stages = stages};
    if (sc_dense_has_work(workload)) {
        schedule.dense = sc_dense_new(workload, schedule.machine, error);
        if (schedule.dense == NULL)
            return NULL;
    }
    return g_memdup2(&schedule, sizeof schedule);
}

static void free_step(ScStep *step)
{
    g_clear_pointer(&step->batch, sc_host_batch_free);
    g_free(step);
}

void sc_schedule_free(ScSchedule *schedule)
{
    g_clear_pointer(&schedule->newest, free_step);
    g_clear_pointer(&schedule->middle, free_step);
    g_clear_pointer(&schedule->oldest, free_step);
    g_clear_pointer(&schedule->dense, sc_dense_free);
    g_free(schedule);
}

static ScPicos now(const ScSchedule *schedule)
{
    return sc_machine_now(schedule->machine);
}

static bool run_forward(ScSchedule *schedule, ScStep *step, GError **error)
{
    return step == NULL || schedule->stages.forward(schedule->stages.data, step, error);
}

static void start_dense(ScSchedule *schedule, const ScStep *step)
{
    if (step == NULL || schedule->dense == NULL)
        return;
    const ScBatch no_lookups = {.step = step->number};
    sc_dense_start_step(schedule->dense, step->batch != NULL ? step->batch->batch : &no_lookups,
                        now(schedule));
}

static double backward_seconds(const ScDense *dense)
{
    const ScDenseTotals totals = sc_dense_totals(dense);
    return totals.seconds[SC_DENSE_BACKWARD] + totals.seconds[SC_DENSE_ALL_REDUCE] +
           totals.seconds[SC_DENSE_UPDATE];
}

static void finish_dense(ScSchedule *schedule, ScStep *step, ScPicos start)
{
    if (step == NULL || schedule->dense == NULL)
        return;
    ScPicos end = sc_dense_finish_step(schedule->dense);
    double backward = backward_seconds(schedule->dense) - schedule->dense_backward_seconds;
    schedule->dense_backward_seconds += backward;
    ScPicos turn = MAX(start, end - sc_picos(backward));
    sc_runner_record(schedule->runner, step, SC_PHASE_DENSE_FORWARD, start, turn);
    sc_runner_record(schedule->runner, step, SC_PHASE_DENSE_BACKWARD, turn, end);
    sc_machine_idle_until(schedule->machine, end, SC_CAUSE_TENSORCORE);
}

static bool run_backward_and_retire(ScSchedule *schedule, ScStep **step, GError **error)
{
    const ScStages *stages = &schedule->stages;
    if (*step == NULL)
        return true;
    if (stages->backward != NULL && !stages->backward(stages->data, *step, error))
        return false;
    sc_runner_end_step(schedule->runner, *step);
    g_clear_pointer(step, free_step);
    return true;
}

static bool run_in_turn(ScSchedule *schedule, GError **error)
{
    if (!run_forward(schedule, schedule->newest, error))
        return false;
    start_dense(schedule, schedule->newest);
    finish_dense(schedule, schedule->newest, now(schedule));
    return run_backward_and_retire(schedule, &schedule->newest, error);
}

static bool run_overlapped(ScSchedule *schedule, GError **error)
{
    ScPicos start = now(schedule);
    start_dense(schedule, schedule->middle);
    if (!run_backward_and_retire(schedule, &schedule->oldest, error) ||
        !run_forward(schedule, schedule->newest, error))
        return false;
    finish_dense(schedule, schedule->middle, start);
    if (schedule->dense != NULL)
        sc_machine_idle_until(schedule->machine,
                              now(schedule) + sc_picos(sc_barrier_seconds(schedule->workload)),
                              SC_CAUSE_BARRIER);
    schedule->oldest = schedule->middle;
    schedule->middle = g_steal_pointer(&schedule->newest);
    return true;
}

static bool run_period(ScSchedule *schedule, const char *name, int64_t number, GError **error)
{
    const ScPicos start = now(schedule);
    if (!(schedule->workload->pipelining ? run_overlapped : run_in_turn)(schedule, error))
        return false;
    sc_runner_trace_step(schedule->runner, name, number, start);
    return true;
}

bool sc_schedule_step(ScSchedule *schedule, int64_t number, double weight, ScHostBatch *batch,
                      GError **error)
{
    schedule->newest = g_new(ScStep, 1);
    *schedule->newest = sc_runner_begin_step(schedule->runner, number, weight);
    schedule->newest->batch = batch;
    return run_period(schedule, "step", number, error);
}

bool sc_schedule_finish(ScSchedule *schedule, ScResult *result, GError **error)
{
    while (schedule->middle != NULL || schedule->oldest != NULL)
        if (!run_period(schedule, "drain", -1, error))
            return false;
    result->dense.has_totals = schedule->dense != NULL;
    if (result->dense.has_totals)
        result->dense.totals = sc_dense_totals(schedule->dense);
    sc_runner_read(schedule->runner, NULL, result);
    return true;
}
