/* Gives what a job has done so far the form of a workload's result. */
#include "sim/run/job/state.h"

static double lookup_ceiling(const ScResult *result)
{
    const ScMachineConfig *machine = &result->workload->machine;
    double row_bytes = 0;
    for (int i = 0; result->stack_results != NULL && i < result->stacks->count; i++)
        row_bytes += (double)(result->stack_results[i].need.entries *
                              sc_pad_to(result->plan->stack_plans[i].shape.row_bytes,
                                        machine->stream.granule_bytes));
    return sc_lookup_ceiling(machine, (double)result->counts.lookups, row_bytes);
}

/* `stacks` is of ScJobStack: those that the result has. */
static void read_job(const ScJob *job, GPtrArray *stacks, ScResult *result)
{
    sc_result_add_warnings(result, job->warnings);
    result->job.launches = g_array_ref(job->launches);
    result->steps = job->steps;
    if (job->code_run->len > 0)
        sc_runner_read(job->runner, job->in_step ? &job->step : NULL, result);
    if (result->steps > 0 && stacks->len > 0)
        result->stack_results = g_new0(ScStackResult, stacks->len);
    for (guint i = 0; result->stack_results != NULL && i < stacks->len; i++)
        sc_job_stack_read(stacks->pdata[i], (int)i, result);
    result->traffic.ceiling_lookups_per_second = lookup_ceiling(result);
    result->counts.samples = result->steps * result->workload->batch_size;
    for (guint i = 0; job->options->profile && i < job->code_run->len; i++) {
        const ScCodeRun *run = &g_array_index(job->code_run, ScCodeRun, i);
        guint stack = 0;
        sc_result_add_profile(result, sc_runner_machine(job->runner), run->name,
                              g_ptr_array_find(stacks, run->stack, &stack) ? (int)stack : -1,
                              run->program);
    }
    if (result->simulated)
        sc_result_find_bottleneck(result);
}

/* The stacks' plans as one. It borrows all but its list of them. */
static ScPlan join_plans(const ScStacks *stacks, ScCompiledStack *const *compiled)
{
    ScPlan plan = {.stacks = stacks, .stack_plans = g_new(ScStackPlan, stacks->count)};
    for (int i = 0; i < stacks->count; i++) {
        plan.stack_plans[i] = compiled[i]->plan->stack_plans[0];
        plan.stack_plans[i].stack = &stacks->stacks[i];
        sc_hbm_use_add(&plan.hbm, &compiled[i]->plan->hbm);
        plan.status = plan.status != SC_STATUS_OK ? plan.status : compiled[i]->plan->status;
    }
    if (plan.status == SC_STATUS_OK && plan.hbm.total_bytes > plan.hbm.capacity_bytes)
        plan.status = SC_STATUS_HBM_OVERFLOW;
    return plan;
}

void sc_job_report(ScJob *job, void (*use)(void *data, ScResult *result, GArray *const *needs),
                   void *data)
{
    g_autoptr(GPtrArray) stacks = g_ptr_array_new(), compiled = g_ptr_array_new(),
                         needs = g_ptr_array_new();
    for (guint i = 0; i < job->stacks->len; i++) {
        ScJobStack *stack = sc_job_stack_at(job, i);
        const ScCompiledStack *shown =
            g_ptr_array_find(stack->compiled, job->refused, NULL) ? job->refused : stack->current;
        if (shown == NULL)
            continue;
        g_ptr_array_add(stacks, stack);
        g_ptr_array_add(compiled, (void *)shown);
        g_ptr_array_add(needs, stack->needs);
    }
    ScJobOutline outline;
    sc_job_outline_init(&outline, job->workload, (ScCompiledStack **)compiled->pdata,
                        (int)compiled->len);
    ScPlan plan = join_plans(&outline.stacks, (ScCompiledStack **)compiled->pdata);
    ScResult *result = sc_result_new(&outline.workload);
    if (stacks->len > 0) {
        result->stacks = &outline.stacks;
        result->plan = &plan;
    }
    read_job(job, stacks, result);
    use(data, result, (GArray **)needs->pdata);

    sc_result_forget_demand(result);
    result->stacks = NULL;
    result->plan = NULL;
    sc_result_free(result);
    g_free(plan.stack_plans);
    sc_job_outline_clear(&outline);
}
