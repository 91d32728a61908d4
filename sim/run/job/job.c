#include "sim/run/job/job.h"

#include "sim/base/text.h"
#include "sim/run/job/csr_buffers.h"
#include "sim/run/job/stack.h"
#include "sim/run/program/load.h"

typedef struct {
    char *name;

    /* Of an embedding operation. */
    const ScEmbeddingOperation *embedding;
    ScJobStack *stack;
    ScCompiledStack *compiled; /* NULL until it has fitted */

    /* Of a program. */
    ScProgram *program;
    ScRegion **regions; /* by buffer; NULL until the job lays out its HBM */
    int64_t last_step;  /* in which it ran, or -1 */
} Operation;

/* Tile code that has run, for its profile. */
typedef struct {
    const char *name;
    const ScJobStack *stack; /* NULL for a program */
    ScProgram *program;
} CodeRun;

struct ScJob {
    const ScWorkload *workload;
    const ScRunOptions *options;
    ScCompiler *compiler;
    GPtrArray *operations;
    GPtrArray *stacks; /* of ScJobStack, in the order of their first tables, as a workload's are */
    GPtrArray *warnings;
    GArray *launches;
    GString *printed;               /* NULL if nothing is waiting to be taken */
    const ScCompiledStack *refused; /* by the latest call, for the report; or NULL */

    /* A fault ruins the machine, so the next launch starts these afresh. */
    ScRunner *runner;
    bool faulted;
    GArray *code_run;
    int64_t steps; /* begun */
    bool in_step;
    ScStep step;
    ScPicos step_start;
    const Operation *previous; /* in this step, or NULL */
};

static void free_operation(void *data)
{
    Operation *operation = data;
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
                   .code_run = g_array_new(false, false, sizeof(CodeRun))};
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

static ScJobStack *stack_at(const ScJob *job, guint index)
{
    return job->stacks->pdata[index];
}

static Operation *operation_at(const ScJob *job, int number)
{
    return number >= 0 && (guint)number < job->operations->len ? job->operations->pdata[number]
                                                               : NULL;
}

/* ---- Compiling ---- */

/* Frees the job's HBM, to be allocated again as launches need it. The tables are the job's own, and
 * nothing else lasts from one launch to the next, so nothing is lost. */
static void forget_layout(ScJob *job)
{
    for (guint i = 0; i < job->stacks->len; i++)
        g_clear_pointer(&stack_at(job, i)->device, sc_device_stack_free);
    for (guint i = 0; i < job->operations->len; i++)
        g_clear_pointer((void **)&operation_at(job, (int)i)->regions, g_free);
    if (job->runner != NULL && !job->faulted)
        sc_machine_free_regions(sc_runner_machine(job->runner));
}

static void make_current(ScJob *job, ScJobStack *stack, ScCompiledStack *compiled)
{
    if (stack->current != compiled)
        forget_layout(job);
    stack->current = compiled;
}

static int compare_first_tables(const void *a, const void *b)
{
    return strcmp((*(ScJobStack *const *)a)->first_table, (*(ScJobStack *const *)b)->first_table);
}

static ScJobStack *find_or_add_stack(ScJob *job, const ScEmbeddingOperation *operation)
{
    for (guint i = 0; i < job->stacks->len; i++)
        if (g_str_equal(stack_at(job, i)->name, operation->stack))
            return stack_at(job, i);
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
        if (stack_at(job, i) != stack && stack_at(job, i)->current != NULL)
            sc_hbm_use_add(&sum, &stack_at(job, i)->current->plan->hbm);
    if (sum.total_bytes <= sum.capacity_bytes)
        return true;
    g_set_error(
        error, SC_ERROR, SC_STATUS_HBM_OVERFLOW,
        "The job's stacks together (%s per chip) do not fit in HBM (%s after XLA's reserve)\n"
        "  tables and slots take %s, which more devices would share\n"
        "  the HBM stack takes %s, which a lower max_unique_ids_per_partition would shrink\n"
        "  the heap takes %s, which a smaller batch or suggested_coo_buffer_size would shrink",
        sc_bytes_text((double)sum.total_bytes).text, sc_bytes_text((double)sum.capacity_bytes).text,
        sc_bytes_text((double)sc_hbm_resident_bytes(&sum)).text,
        sc_bytes_text((double)sum.stack_bytes).text, sc_bytes_text((double)sum.heap_bytes).text);
    return false;
}

static int add_operation(ScJob *job, Operation operation)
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
        const Operation *known = operation_at(job, number);
        if (known->stack == stack && sc_operations_equal(known->embedding, wanted))
            return number;
    }
    return add_operation(
        job, (Operation){.name = g_strconcat(sc_pass_name(wanted->pass), " ", wanted->stack, NULL),
                         .embedding = wanted,
                         .stack = stack});
}

static void name_in_error(const ScEmbeddingOperation *operation, GError **error)
{
    g_prefix_error(error, "%s: %s pass of stack %s: ", operation->source,
                   sc_pass_name(operation->pass), operation->stack);
}

static bool compile_embedding(ScJob *job, const Operation *operation, GError **error)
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
    make_current(job, operation->stack, compiled);
    for (guint i = 0; i < job->operations->len; i++) {
        Operation *known = operation_at(job, (int)i);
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
    if (compile_embedding(job, operation_at(job, number), error))
        return number;
    name_in_error(operation, error);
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
        job, (Operation){.name = g_strdup(program->path), .program = g_steal_pointer(&code)});
}

static ScProgram *code_of(const Operation *operation)
{
    if (operation == NULL || operation->compiled == NULL)
        return operation != NULL ? operation->program : NULL;
    return operation->compiled->plan->stack_plans->passes[operation->embedding->pass].program;
}

const ScProgram *sc_job_code(const ScJob *job, int operation)
{
    return code_of(operation_at(job, operation));
}

/* ---- Launching ---- */

static ScPicos now(const ScJob *job)
{
    return sc_machine_now(sc_runner_machine(job->runner));
}

const GPtrArray *sc_job_warnings(const ScJob *job)
{
    return job->warnings;
}

char *sc_job_take_printed(ScJob *job)
{
    return job->printed != NULL ? g_string_free(g_steal_pointer(&job->printed), false) : NULL;
}

static void replace_faulted_machine(ScJob *job)
{
    const ScPicos time = now(job);
    forget_layout(job);
    sc_runner_free(job->runner);
    job->runner = sc_runner_new(job->workload, job->options);
    /* A trace goes on from where it was. */
    sc_machine_idle_until(sc_runner_machine(job->runner), time, SC_CAUSE_HOST);
    for (guint i = 0; i < job->stacks->len; i++) {
        sc_tally_clear(&stack_at(job, i)->tally);
        sc_tally_init(&stack_at(job, i)->tally, sc_machine_cores(&job->workload->machine));
        g_array_set_size(stack_at(job, i)->needs, 0);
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
static bool finish_launch(ScJob *job, const Operation *operation, ScPicos start, bool ran,
                          GError **error)
{
    sc_runner_collect_messages(job->runner, &job->printed, job->warnings);
    job->faulted = !ran || !sc_runner_check_nans(job->runner, error);
    if (job->faulted)
        return false;
    const CodeRun run = {operation->stack != NULL ? sc_pass_name(operation->embedding->pass)
                                                  : operation->name,
                         operation->stack, code_of(operation)};
    const ScLaunchRecord record = {operation->name, sc_seconds(now(job) - start),
                                   run.program->spmem_bytes};
    g_array_append_val(job->launches, record);
    job->previous = operation;
    guint known = 0;
    while (known < job->code_run->len &&
           g_array_index(job->code_run, CodeRun, known).program != run.program)
        known++;
    if (known == job->code_run->len)
        g_array_append_val(job->code_run, run);
    return true;
}

static bool refuse_number(int number, const char *kind, GError **error)
{
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%d is not the number of a compiled %s",
                number, kind);
    return false;
}

/* Returns the stack's number in the report. */
static int place_stacks(ScJob *job, const ScJobStack *launched)
{
    int placed = 0, number = 0;
    for (guint i = 0; i < job->stacks->len; i++) {
        ScJobStack *stack = stack_at(job, i);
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
        if (!given) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "an array of device %d is NULL",
                        device);
            return false;
        }
    }
    return true;
}

static bool run_pass(ScJob *job, const Operation *operation, ScPassRequest request,
                     const ScStackBatch *batch, const ScEmbeddingLaunch *launch, GError **error)
{
    enter_step(job, &operation->stack->last_steps[request.pass]);
    make_current(job, operation->stack, operation->compiled);
    request.stack = place_stacks(job, operation->stack);
    /* Different stacks' launches of one pass do not wait for each other's results. */
    request.prepared_early = job->previous != NULL && job->previous->embedding != NULL &&
                             job->previous->embedding->pass == request.pass;
    const ScPicos start = now(job);
    const bool ran =
        sc_job_stack_launch(operation->stack, &job->step, request, batch, launch, error);
    return finish_launch(job, operation, start, ran, error);
}

static bool launch_embedding(ScJob *job, const Operation *operation,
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
    const Operation *found = operation_at(job, operation);
    job->refused = NULL;
    if (found == NULL || found->compiled == NULL)
        return refuse_number(operation, "embedding operation", error);
    if (launch_embedding(job, found, launch, error))
        return true;
    name_in_error(found->embedding, error);
    return false;
}

static bool is_external(const ScBuffer *buffer)
{
    return buffer->space == SC_SPACE_HBM && (buffer->flags & SC_BUFFER_EXTERNAL) != 0;
}

/* Sets `given`, by the program's buffers, to the memory for each external one. */
static bool match_buffers(const Operation *operation, const ScProgramLaunch *launch,
                          const ScJobBuffer **given, GError **error)
{
    const ScProgram *program = operation->program;
    for (const ScJobBuffer *buffer = launch->buffers;
         buffer != launch->buffers + launch->buffer_count; buffer++) {
        const int index = sc_program_find_buffer(program, buffer->name);
        if (index < 0 || !is_external(&program->buffers[index])) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%s has no external buffer named %s",
                        operation->name, buffer->name);
            return false;
        }
        given[index] = buffer;
    }
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *declared = &program->buffers[i];
        const int64_t bytes = given[i] != NULL ? given[i]->bytes : 0;
        if (is_external(declared) && bytes < (int64_t)declared->bytes) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "%s:%u: %s is declared with %s B, but the launch gives it %s B",
                        declared->source.file, declared->source.line, declared->name,
                        sc_grouped((int64_t)declared->bytes).text, sc_grouped(bytes).text);
            return false;
        }
    }
    return true;
}

static void place_program(ScJob *job, Operation *operation)
{
    forget_layout(job); /* so that its addresses, and cycles, do not depend on what ran earlier */
    operation->regions = g_new0(ScRegion *, operation->program->buffer_count + 1);
    for (uint32_t i = 0; i < operation->program->buffer_count; i++) {
        ScRegionShape shape = sc_buffer_shape(&operation->program->buffers[i]);
        shape.borrowed = true;
        if (is_external(&operation->program->buffers[i]))
            operation->regions[i] = sc_machine_allocate(sc_runner_machine(job->runner), &shape);
    }
}

static void lend_buffers(const ScJob *job, const Operation *operation,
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
    Operation *found = operation_at(job, operation);
    const ScJobBuffer *given[SC_MAX_BUFFERS] = {0};
    job->refused = NULL;
    if (found == NULL || found->program == NULL)
        return refuse_number(operation, "program", error);
    if (launch->argument_count > SC_TASK_ARGUMENTS) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "a program takes at most %d arguments",
                    SC_TASK_ARGUMENTS);
        return false;
    }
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

/* ---- The result ---- */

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
        const CodeRun *run = &g_array_index(job->code_run, CodeRun, i);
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
        ScJobStack *stack = stack_at(job, i);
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
