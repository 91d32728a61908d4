#include "sim/run/program/own_run.h"

#include "sim/base/text.h"
#include "sim/run/program/buffers.h"
#include "sim/run/program/expect.h"
#include "sim/run/program/load.h"
#include "sim/run/schedule.h"

static ScProgram *program_of(const ScResult *result)
{
    return result->code.programs->pdata[0];
}

/* Also adds them to a refusal, as its way out. */
static void find_largest_constants(ScResult *result)
{
    GArray *largest = result->code.largest_constants =
        sc_own_program_largest_constants(result->workload);
    for (guint i = 0; result->error != NULL && i < largest->len; i++) {
        const ScLargestConstant *constant = &g_array_index(largest, ScLargestConstant, i);
        g_autoptr(GError) refusal = result->error;
        result->error =
            g_error_new(refusal->domain, refusal->code, "%s\n  the largest %s that fits is %s",
                        refusal->message, constant->name, sc_grouped(constant->value).text);
    }
}

/* The result keeps the program. Returns the buffers, or NULL after a refusal. */
static GArray *prepare(ScResult *result, bool verify)
{
    const ScWorkload *workload = result->workload;
    result->steps = MAX(workload->steps, 1);
    ScProgram *program = sc_own_program_load(workload, result->warnings, &result->error);
    if (program == NULL)
        return NULL;
    g_ptr_array_add(result->code.programs, program);
    if (!sc_own_program_fits(program, workload, &result->error)) {
        find_largest_constants(result);
        return NULL;
    }
    return sc_buffers_bind(workload, program, verify, result->warnings, &result->error);
}

ScResult *sc_own_check(const ScWorkload *workload)
{
    ScResult *result = sc_result_new(workload);
    g_autoptr(GArray) buffers = prepare(result, false);
    if (buffers != NULL)
        find_largest_constants(result);
    return result;
}

static void allocate(ScMachine *machine, const ScResult *result, GArray *buffers,
                     ScRegion **regions)
{
    for (guint i = 0; i < buffers->len; i++) {
        ScBoundBuffer *buffer = &g_array_index(buffers, ScBoundBuffer, i);
        sc_buffer_place(buffer, machine);
        regions[buffer->index] = buffer->region;
    }
    for (uint32_t i = 0; i < program_of(result)->buffer_count; i++) {
        const ScBuffer *buffer = &program_of(result)->buffers[i];
        ScRegionShape shape = sc_buffer_shape(buffer);
        if (regions[i] == NULL && (buffer->flags & SC_BUFFER_EXTERNAL) != 0)
            regions[i] = sc_machine_allocate(machine, &shape);
    }
}

typedef struct {
    ScRunner *runner;
    ScLaunch launch;
    ScResult *result;
} ProgramRun;

static bool launch_program(void *data, ScStep *step, GError **error)
{
    ProgramRun *run = data;
    const ScLaunchRole role = {.pass = SC_PASS_FORWARD, .stack = -1};
    const bool ran = sc_runner_launch(run->runner, step, &run->launch, role, error);
    sc_runner_collect_messages(run->runner, &run->result->code.printed, run->result->warnings);
    return ran && sc_runner_check_nans(run->runner, error);
}

static bool run_steps(ScResult *result, ProgramRun *run, const ScRunOptions *options)
{
    const ScWorkload *workload = result->workload;
    GError **error = &result->error;
    g_autoptr(ScSchedule) schedule =
        sc_schedule_new(workload, run->runner, (ScStages){launch_program, NULL, run}, error);
    if (schedule == NULL)
        return false;
    for (int64_t step = 0; step < result->steps; step++) {
        const double done = (double)step + 1;
        if (!sc_schedule_step(schedule, step, 1, NULL, error) ||
            !sc_run_progress(workload, options, done, done / (double)result->steps, error))
            return false;
    }
    return sc_schedule_finish(schedule, result, error);
}

static void keep_arrays(ScResult *result, const GArray *buffers, bool all)
{
    result->code.arrays = g_ptr_array_new_with_free_func((GDestroyNotify)sc_array_free);
    for (guint i = 0; i < buffers->len; i++) {
        const ScBoundBuffer *buffer = &g_array_index(buffers, ScBoundBuffer, i);
        if (!all && buffer->settings->to == NULL)
            continue;
        if (result->timing_only && (buffer->declared->flags & SC_BUFFER_PAYLOAD) != 0)
            g_ptr_array_add(
                result->warnings,
                g_strdup_printf("'%s' is payload, so a timing-only run does not write it",
                                buffer->settings->name));
        else
            g_ptr_array_add(result->code.arrays, sc_buffer_contents(buffer));
    }
}

void sc_own_run(ScResult *result, const ScRunOptions *options)
{
    const ScWorkload *workload = result->workload;
    g_autoptr(GArray) buffers = prepare(result, options->verify);
    if (buffers == NULL || (options->verify && !sc_can_verify(buffers, &result->error)))
        return;

    g_autoptr(ScRunner) runner = sc_runner_new(workload, options);
    ScRegion *regions[SC_MAX_BUFFERS] = {0};
    allocate(sc_runner_machine(runner), result, buffers, regions);
    g_autofree char *name = g_filename_display_basename(workload->program.path);
    ProgramRun run = {
        runner,
        {.name = name, .program = program_of(result), .regions = regions, .round_name = "round"},
        result};
    for (int i = 0; i < workload->program.argument_count; i++)
        run.launch.arguments[i] = workload->program.arguments[i];
    if (!run_steps(result, &run, options))
        return;

    if (options->profile)
        sc_result_add_profile(result, sc_runner_machine(runner), name, -1, program_of(result));
    sc_result_find_bottleneck(result);
    keep_arrays(result, buffers, options->values != NULL);
    if (options->verify)
        sc_verify_buffers(buffers, &result->verification, &result->error);
}
