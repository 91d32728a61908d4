#include "sim/run/job/job.h"

#include "sim/run/job/state.h"

static void free_operation(void *data)
{
    ScJobOperation *operation = data;
    g_clear_pointer(&operation->program, sc_program_free);
    g_free((void *)operation->regions);
    g_free(operation->name);
    g_free(operation);
}

ScJob *sc_job_new(const ScWorkload *workload, const ScRunOptions *options)
{
    ScJob *job = g_new(ScJob, 1);
    *job = (ScJob){.workload = workload,
                   .options = options,
                   .compiler = sc_compiler_new(),
                   .operations = g_ptr_array_new_with_free_func(free_operation),
                   .stacks = g_ptr_array_new_with_free_func((GDestroyNotify)sc_job_stack_free),
                   .warnings = g_ptr_array_new_with_free_func(g_free),
                   .launches = g_array_new(false, false, sizeof(ScLaunchRecord)),
                   .code_run = g_array_new(false, false, sizeof(ScCodeRun))};
    return job;
}

void sc_job_free(ScJob *job)
{
    g_clear_pointer(&job->runner, sc_runner_free);
    g_ptr_array_unref(job->operations);
    g_ptr_array_unref(job->stacks);
    g_ptr_array_unref(job->warnings);
    g_array_unref(job->launches);
    g_array_unref(job->code_run);
    g_free(sc_job_take_printed(job));
    sc_compiler_free(job->compiler);
    g_free(job);
}

void sc_job_forget_layout(ScJob *job)
{
    for (guint i = 0; i < job->stacks->len; i++)
        g_clear_pointer(&sc_job_stack_at(job, i)->device, sc_device_stack_free);
    for (guint i = 0; i < job->operations->len; i++)
        g_clear_pointer((void **)&sc_job_operation_at(job, (int)i)->regions, g_free);
    if (job->runner != NULL && !job->faulted)
        sc_machine_free_regions(sc_runner_machine(job->runner));
}

void sc_job_make_current(ScJob *job, ScJobStack *stack, ScCompiledStack *compiled)
{
    if (stack->current != compiled)
        sc_job_forget_layout(job);
    stack->current = compiled;
}

void sc_job_name_in_error(const ScEmbeddingOperation *operation, GError **error)
{
    g_prefix_error(error, "%s: %s pass of stack %s: ", operation->source,
                   sc_pass_name(operation->pass), operation->stack);
}

ScProgram *sc_job_operation_code(const ScJobOperation *operation)
{
    if (operation == NULL || operation->compiled == NULL)
        return operation != NULL ? operation->program : NULL;
    return operation->compiled->plan->stack_plans->passes[operation->embedding->pass].program;
}

const ScProgram *sc_job_code(const ScJob *job, int operation)
{
    return sc_job_operation_code(sc_job_operation_at(job, operation));
}

const GPtrArray *sc_job_warnings(const ScJob *job)
{
    return job->warnings;
}

char *sc_job_take_printed(ScJob *job)
{
    return job->printed != NULL ? g_string_free(g_steal_pointer(&job->printed), false) : NULL;
}
