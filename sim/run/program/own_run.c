#include "sim/run/program/own_run.h"

#include "sim/base/status.h"
#include "sim/run/measure.h"
#include "sim/run/program/buffers.h"
#include "sim/run/program/expect.h"
#include "sim/run/program/load.h"

static ScProgram *program_of(const ScResult *result)
{
    return result->code.programs->pdata[0];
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
    if (!sc_own_program_fits(program, workload, &result->error))
        return NULL;
    return sc_buffers_bind(workload, program, verify, result->warnings, &result->error);
}

ScResult *sc_own_check(const ScWorkload *workload)
{
    ScResult *result = sc_result_new(workload);
    GArray *buffers = prepare(result, false);
    if (buffers != NULL)
        g_array_unref(buffers);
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
        ScRegionShape shape = {buffer->bytes, buffer->record_bytes,
                               .payload = (buffer->flags & SC_BUFFER_PAYLOAD) != 0};
        if (regions[i] == NULL && (buffer->flags & SC_BUFFER_EXTERNAL) != 0)
            regions[i] = sc_machine_allocate(machine, &shape);
    }
}

static void record_step(ScResult *result, const ScSink *sink, int64_t step, const ScPicos times[3])
{
    const ScPhase phases[] = {SC_PHASE_LAUNCH, SC_PHASE_FORWARD};
    for (int i = 0; i < 2; i++) {
        ScSpan span = {phases[i], -1, step, sc_seconds(times[i]), sc_seconds(times[i + 1])};
        result->timing.phase_seconds[span.phase] +=
            sc_seconds(times[i + 1] - times[i]) / (double)result->steps;
        if (step < 3)
            g_array_append_val(result->timing.timeline, span);
    }
    for (int core = 0; sink != NULL && core < sc_machine_cores(&result->workload->machine); core++)
        sink->emit(sink->data,
                   &(ScEvent){SC_TRACK_STEPS, core, -1, "step", step, times[0], times[2], 0});
}

static bool run_steps(ScResult *result, ScMachine *machine, const ScLaunch *launch,
                      const ScRunOptions *options)
{
    const ScMachineConfig *config = &result->workload->machine;
    const ScRunChecks *checks = &options->checks;
    g_autoptr(ScMeter) meter = sc_meter_new(machine, config);
    for (int64_t step = 0; step < result->steps; step++) {
        ScPicos times[3] = {sc_machine_now(machine)};
        times[1] = times[0] + sc_picos(config->launch_us * 1e-6);
        sc_machine_idle_until(machine, times[1], SC_CAUSE_LAUNCH);
        sc_meter_start(meter);
        if (!sc_machine_run(machine, launch, &result->error) ||
            (checks->find_nan != NULL && !checks->find_nan(checks->data, &result->error)))
            return false;
        sc_meter_stop(meter, 1, &result->timing.passes[SC_PASS_FORWARD]);
        times[2] = sc_machine_now(machine);
        record_step(result, options->sink, step, times);
        if (options->progress != NULL &&
            !options->progress(options->progress_data, step + 1,
                               (double)(step + 1) / (double)result->steps)) {
            g_set_error_literal(&result->error, SC_ERROR, SC_STATUS_FAULT, "the run was cancelled");
            return false;
        }
    }
    return true;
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

static void finish(ScResult *result, const ScMachine *machine, const char *name, bool profile)
{
    result->timing.simulated_steps = result->steps;
    sc_pass_finish(&result->timing.passes[SC_PASS_FORWARD], result->steps);
    sc_result_read_machine(result, machine);
    result->timing.step_seconds = result->timing.seconds / (double)result->steps;
    if (profile)
        sc_result_add_profile(result, machine, name, -1, program_of(result));
    sc_result_find_bottleneck(result);
}

static bool has_values_it_needs(ScResult *result, const ScRunOptions *options)
{
    if (!options->timing_only || (!options->verify && !result->workload->checks.nan))
        return true;
    g_set_error(&result->error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "%s needs the values that --timing-only skips; use one or the other",
                options->verify ? "--verify" : "checks.nan");
    return false;
}

ScResult *sc_own_run(const ScWorkload *workload, const ScRunOptions *options)
{
    ScResult *result = sc_result_new(workload);
    result->timing_only = options->timing_only;
    g_autoptr(GArray) buffers = prepare(result, options->verify);
    if (buffers == NULL || !has_values_it_needs(result, options) ||
        (options->verify && !sc_can_verify(buffers, &result->error)))
        return result;

    ScMachineOptions machine_options = {.threads = options->threads,
                                        .timing_only = options->timing_only,
                                        .profile = options->profile,
                                        .portable = options->portable,
                                        .cycle_budget = (uint64_t)workload->cycle_budget,
                                        .sink = options->sink,
                                        .observer = options->checks.observer,
                                        .cluster = options->cluster};
    g_autoptr(ScMachine) machine = sc_machine_new(&workload->machine, &machine_options);
    ScRegion *regions[SC_MAX_BUFFERS] = {0};
    allocate(machine, result, buffers, regions);
    g_autofree char *name = g_filename_display_basename(workload->program.path);
    ScLaunch launch = {name, program_of(result), regions, .round_name = "round"};
    for (int i = 0; i < workload->program.argument_count; i++)
        launch.arguments[i] = workload->program.arguments[i];
    if (!run_steps(result, machine, &launch, options))
        return result;

    finish(result, machine, name, options->profile);
    keep_arrays(result, buffers, options->values != NULL);
    if (options->verify)
        sc_verify_buffers(buffers, &result->verification, &result->error);
    return result;
}
