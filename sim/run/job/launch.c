/* Launches a job's operations on the job's own arrays, and groups the launches into steps. */
#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/run/job/csr_buffers.h"
#include "sim/run/job/state.h"
#include "sim/run/program/load.h"

static ScPicos now(const ScJob *job)
{
    return sc_machine_now(sc_runner_machine(job->runner));
}

static void replace_faulted_machine(ScJob *job)
{
    const ScPicos time = now(job);
    sc_job_forget_layout(job);
    sc_runner_free(job->runner);
    job->runner = sc_runner_new(job->workload, job->options);
    /* A trace goes on from where it was. */
    sc_machine_idle_until(sc_runner_machine(job->runner), time, SC_CAUSE_HOST);
    for (guint i = 0; i < job->stacks->len; i++) {
        sc_tally_clear(&sc_job_stack_at(job, i)->tally);
        sc_tally_init(&sc_job_stack_at(job, i)->tally, sc_machine_cores(&job->workload->machine));
        g_array_set_size(sc_job_stack_at(job, i)->needs, 0);
    }
    g_array_set_size(job->code_run, 0);
    job->faulted = job->in_step = false;
    job->steps = 0;
    sc_warn_once(
        job->warnings,
        "the job went on after a fault, so the report's totals cover only the launches since "
        "its last fault");
}

void sc_job_end_step(ScJob *job)
{
    if (job->in_step) {
        sc_runner_end_step(job->runner, &job->step);
        sc_runner_trace_step(job->runner, "step", job->step.number, job->step_start);
    }
    job->in_step = false;
}

/* Readies the machine for a launch, which last ran in the step `*last_step`. */
static void enter_step(ScJob *job, int64_t *last_step)
{
    if (job->runner == NULL)
        job->runner = sc_runner_new(job->workload, job->options);
    if (job->faulted)
        replace_faulted_machine(job);
    if (*last_step == job->step.number)
        sc_job_end_step(job);
    if (!job->in_step) {
        job->step =
            sc_runner_begin_step(job->runner, job->launches->len > 0 ? job->step.number + 1 : 0, 1);
        job->step_start = now(job);
        job->previous = NULL;
        job->in_step = true;
        job->steps++;
    }
    *last_step = job->step.number;
}

/* Accounts for a launch that was called at `start`, and has either run or faulted. */
static bool finish_launch(ScJob *job, const ScJobOperation *operation, ScPicos start, bool ran,
                          GError **error)
{
    sc_runner_collect_messages(job->runner, &job->printed, job->warnings);
    job->faulted = !ran || !sc_runner_check_nans(job->runner, error);
    if (job->faulted)
        return false;
    const ScCodeRun run = {operation->stack != NULL ? sc_pass_name(operation->embedding->pass)
                                                    : operation->name,
                           operation->stack, sc_job_operation_code(operation)};
    const ScLaunchRecord record = {operation->name, sc_seconds(now(job) - start),
                                   run.program->spmem_bytes};
    g_array_append_val(job->launches, record);
    job->previous = operation;
    guint known = 0;
    while (known < job->code_run->len &&
           g_array_index(job->code_run, ScCodeRun, known).program != run.program)
        known++;
    if (known == job->code_run->len)
        g_array_append_val(job->code_run, run);
    return true;
}

static bool refuse_number(int number, const char *kind, GError **error)
{
    return sc_bad_input(error, "%d is not the number of a compiled %s", number, kind);
}

/* Returns the stack's number in the report. */
static int place_stacks(ScJob *job, const ScJobStack *launched)
{
    int placed = 0, number = 0;
    for (guint i = 0; i < job->stacks->len; i++) {
        ScJobStack *stack = sc_job_stack_at(job, i);
        if (stack->current == NULL)
            continue;
        if (stack->device == NULL)
            sc_job_stack_place(stack, job->runner);
        number = stack == launched ? placed : number;
        placed++;
    }
    return number;
}

static bool check_arrays(const ScJob *job, const ScEmbeddingOperation *operation,
                         const ScEmbeddingLaunch *launch, GError **error)
{
    const ScMachineConfig *machine = &job->workload->machine;
    for (int device = 0; device < machine->chips * machine->devices_per_chip; device++) {
        const ScDeviceArrays *arrays = &launch->devices[device];
        bool given = arrays->row_pointers && arrays->embedding_ids && arrays->sample_ids &&
                     arrays->gains && arrays->activations;
        for (int part = 0;
             part <= (operation->pass == SC_PASS_BACKWARD ? operation->optimizer.slots : 0); part++)
            given &= arrays->resident[part] != NULL;
        if (!given)
            return sc_bad_input(error, "an array of device %d is NULL", device);
    }
    return true;
}

static bool run_pass(ScJob *job, const ScJobOperation *operation, ScPassRequest request,
                     const ScStackBatch *batch, const ScEmbeddingLaunch *launch, GError **error)
{
    enter_step(job, &operation->stack->last_steps[request.pass]);
    sc_job_make_current(job, operation->stack, operation->compiled);
    request.stack = place_stacks(job, operation->stack);
    /* Different stacks' launches of one pass do not wait for each other's results. */
    request.prepared_early = job->previous != NULL && job->previous->embedding != NULL &&
                             job->previous->embedding->pass == request.pass;
    const ScPicos start = now(job);
    const bool ran =
        sc_job_stack_launch(operation->stack, &job->step, request, batch, launch, error);
    return finish_launch(job, operation, start, ran, error);
}

static bool launch_embedding(ScJob *job, const ScJobOperation *operation,
                             const ScEmbeddingLaunch *launch, GError **error)
{
    const ScEmbeddingOperation *embedding = operation->embedding;
    const ScPlan *plan = operation->compiled->plan;
    ScPassRequest request = {.pass = embedding->pass};
    if (!check_arrays(job, embedding, launch, error) ||
        (request.pass == SC_PASS_BACKWARD &&
         !sc_optimizer_operand_values(&embedding->optimizer, launch->hyperparameters,
                                      launch->hyperparameter_count, request.step_values, error)))
        return false;
    ScStackBatch batch;
    const bool ran = sc_csr_import(embedding, plan, launch, &batch, error) &&
                     run_pass(job, operation, request, &batch, launch, error);
    sc_csr_clear(&batch, plan->stacks->cores);
    return ran;
}

bool sc_job_launch_embedding(ScJob *job, int operation, const ScEmbeddingLaunch *launch,
                             GError **error)
{
    const ScJobOperation *found = sc_job_operation_at(job, operation);
    job->refused = NULL;
    if (found == NULL || found->compiled == NULL)
        return refuse_number(operation, "embedding operation", error);
    if (launch_embedding(job, found, launch, error))
        return true;
    sc_job_name_in_error(found->embedding, error);
    return false;
}

static bool is_external(const ScBuffer *buffer)
{
    return buffer->space == SC_SPACE_HBM && (buffer->flags & SC_BUFFER_EXTERNAL) != 0;
}

/* Sets `given`, by the program's buffers, to the memory for each external one. */
static bool match_buffers(const ScJobOperation *operation, const ScProgramLaunch *launch,
                          const ScJobBuffer **given, GError **error)
{
    const ScProgram *program = operation->program;
    for (const ScJobBuffer *buffer = launch->buffers;
         buffer != launch->buffers + launch->buffer_count; buffer++) {
        const int index = sc_program_find_buffer(program, buffer->name);
        if (index < 0 || !is_external(&program->buffers[index]))
            return sc_bad_input(error, "%s has no external buffer named %s", operation->name,
                                buffer->name);
        given[index] = buffer;
    }
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *declared = &program->buffers[i];
        const int64_t bytes = given[i] != NULL ? given[i]->bytes : 0;
        if (is_external(declared) && bytes < (int64_t)declared->bytes)
            return sc_bad_input(error,
                                "%s:%u: %s is declared with %s B, but the launch gives it %s B",
                                declared->source.file, declared->source.line, declared->name,
                                sc_grouped((int64_t)declared->bytes).text, sc_grouped(bytes).text);
    }
    return true;
}

static void place_program(ScJob *job, ScJobOperation *operation)
{
    sc_job_forget_layout(
        job); /* so that its addresses, and cycles, do not depend on what ran earlier */
    operation->regions = g_new0(ScRegion *, operation->program->buffer_count + 1);
    for (uint32_t i = 0; i < operation->program->buffer_count; i++) {
        ScRegionShape shape = sc_buffer_shape(&operation->program->buffers[i]);
        shape.borrowed = true;
        if (is_external(&operation->program->buffers[i]))
            operation->regions[i] = sc_machine_allocate(sc_runner_machine(job->runner), &shape);
    }
}

static void lend_buffers(const ScJob *job, const ScJobOperation *operation,
                         const ScJobBuffer *const *given)
{
    const ScMachineConfig *machine = &job->workload->machine;
    for (uint32_t i = 0; i < operation->program->buffer_count; i++) {
        const int sharers = sc_buffer_shape(&operation->program->buffers[i]).shared
                                ? sc_machine_cores_per_device(machine)
                                : 1;
        for (int core = 0; given[i] != NULL && core < sc_machine_cores(machine); core += sharers)
            sc_region_borrow(operation->regions[i], core, given[i]->parts[core / sharers]);
    }
}

bool sc_job_launch_program(ScJob *job, int operation, const ScProgramLaunch *launch, GError **error)
{
    ScJobOperation *found = sc_job_operation_at(job, operation);
    const ScJobBuffer *given[SC_MAX_BUFFERS] = {0};
    job->refused = NULL;
    if (found == NULL || found->program == NULL)
        return refuse_number(operation, "program", error);
    if (launch->argument_count > SC_TASK_ARGUMENTS)
        return sc_bad_input(error, "a program takes at most %d arguments", SC_TASK_ARGUMENTS);
    if (!match_buffers(found, launch, given, error))
        return false;
    enter_step(job, &found->last_step);
    if (found->regions == NULL)
        place_program(job, found);
    lend_buffers(job, found, given);
    ScLaunch run = {.name = found->name,
                    .program = found->program,
                    .regions = found->regions,
                    .round_name = "round"};
    for (int i = 0; i < launch->argument_count; i++)
        run.arguments[i] = launch->arguments[i];
    const ScPicos start = now(job);
    const bool ran = sc_runner_launch(job->runner, &job->step, &run,
                                      (ScLaunchRole){.pass = SC_PASS_FORWARD, .stack = -1}, error);
    return finish_launch(job, found, start, ran, error);
}
