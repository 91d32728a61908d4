/* Compiles a job's operations, and checks that they fit. */
#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/run/job/state.h"
#include "sim/run/program/load.h"

static int compare_first_tables(const void *a, const void *b)
{
    return strcmp((*(ScJobStack *const *)a)->first_table, (*(ScJobStack *const *)b)->first_table);
}

static ScJobStack *find_or_add_stack(ScJob *job, const ScEmbeddingOperation *operation)
{
    for (guint i = 0; i < job->stacks->len; i++)
        if (g_str_equal(sc_job_stack_at(job, i)->name, operation->stack))
            return sc_job_stack_at(job, i);
    ScJobStack *stack = sc_job_stack_new(operation, sc_machine_cores(&job->workload->machine));
    g_ptr_array_add(job->stacks, stack);
    g_ptr_array_sort(job->stacks, compare_first_tables);
    return stack;
}

static bool fits_beside_others(const ScJob *job, const ScJobStack *stack, const ScPlan *plan,
                               GError **error)
{
    ScHbmUse sum = plan->hbm;
    for (guint i = 0; i < job->stacks->len; i++)
        if (sc_job_stack_at(job, i) != stack && sc_job_stack_at(job, i)->current != NULL)
            sc_hbm_use_add(&sum, &sc_job_stack_at(job, i)->current->plan->hbm);
    if (sum.total_bytes <= sum.capacity_bytes)
        return true;
    return sc_fail(
        error, SC_STATUS_HBM_OVERFLOW,
        "The job's stacks together (%s per chip) do not fit in HBM (%s after XLA's reserve)\n"
        "  tables and slots take %s, which more devices would share\n"
        "  the HBM stack takes %s, which a lower max_unique_ids_per_partition would shrink\n"
        "  the heap takes %s, which a smaller batch or suggested_coo_buffer_size would shrink",
        sc_bytes_text((double)sum.total_bytes).text, sc_bytes_text((double)sum.capacity_bytes).text,
        sc_bytes_text((double)sc_hbm_resident_bytes(&sum)).text,
        sc_bytes_text((double)sum.stack_bytes).text, sc_bytes_text((double)sum.heap_bytes).text);
}

static int add_operation(ScJob *job, ScJobOperation operation)
{
    operation.last_step = -1;
    g_ptr_array_add(job->operations, g_memdup2(&operation, sizeof operation));
    return (int)job->operations->len - 1;
}

/* JAX compiles an operation again for every function that uses it. */
static int find_or_add_operation(ScJob *job, const ScEmbeddingOperation *wanted)
{
    ScJobStack *stack = find_or_add_stack(job, wanted);
    for (int number = 0; number < (int)job->operations->len; number++) {
        const ScJobOperation *known = sc_job_operation_at(job, number);
        if (known->stack == stack && sc_operations_equal(known->embedding, wanted))
            return number;
    }
    return add_operation(job, (ScJobOperation){.name = g_strconcat(sc_pass_name(wanted->pass), " ",
                                                                   wanted->stack, NULL),
                                               .embedding = wanted,
                                               .stack = stack});
}

static bool compile_embedding(ScJob *job, const ScJobOperation *operation, GError **error)
{
    ScCompiledStack *compiled = sc_job_stack_compile(operation->stack, job->compiler, job->workload,
                                                     operation->embedding, error);
    if (compiled == NULL)
        return false;
    GError *refusal = sc_plan_refusal_in_job(job->compiler, compiled->plan);
    if (refusal != NULL || !fits_beside_others(job, operation->stack, compiled->plan, &refusal)) {
        g_propagate_error(error, refusal);
        job->refused = compiled;
        return false;
    }
    compiled->accepted = true;
    sc_job_make_current(job, operation->stack, compiled);
    for (guint i = 0; i < job->operations->len; i++) {
        ScJobOperation *known = sc_job_operation_at(job, (int)i);
        if (known->embedding != NULL &&
            compiled->passes[known->embedding->pass] == known->embedding)
            known->compiled = compiled;
    }
    return true;
}

int sc_job_compile_embedding(ScJob *job, const ScEmbeddingOperation *operation, GError **error)
{
    job->refused = NULL;
    const int number = find_or_add_operation(job, operation);
    if (compile_embedding(job, sc_job_operation_at(job, number), error))
        return number;
    sc_job_name_in_error(operation, error);
    return -1;
}

int sc_job_compile_program(ScJob *job, const ScOwnProgram *program, const char *text,
                           GError **error)
{
    job->refused = NULL;
    ScWorkload workload = *job->workload;
    workload.program = *program;
    g_autoptr(ScProgram) code = sc_own_program_assemble(&workload, text, job->warnings, error);
    if (code == NULL || !sc_own_program_fits(code, &workload, error))
        return -1;
    return add_operation(
        job, (ScJobOperation){.name = g_strdup(program->path), .program = g_steal_pointer(&code)});
}
