/* scsim run and scsim check. */
#include <math.h>
#include <string.h>

#include "sim/api/run.h"
#include "sim/explore/search/experiments.h"
#include "sim/report/limits.h"
#include "sim/report/report.h"

static const ScOption run_options[] = {
    SC_OPTION("verify", NULL, "Compare every value with the plain reference"),
    SC_OPTION("timing-only", NULL, "Skip the values, which gives the same cycles sooner"),
    SC_OPTION("sample", "N", "Simulate N steps, the heaviest among them, and estimate the rest"),
    SC_OPTION("details", NULL, "Report on every stack, core and stall cause"),
    SC_OPTION("profile", NULL, "List the programs with each line's cycles"),
    SC_OPTION("gains", NULL, "Measure what each resource would gain, in up to 18 more runs"),
    SC_OPTION("uncertainty", NULL,
              "Run again with each assumed figure of the preset at the ends of its range"),
    SC_OPTION("trace", "FILE", "Write a trace for Perfetto or Chromium"),
    SC_OPTION("xprof", "DIR", "Write a profile that XProf opens"),
    SC_OPTION("trace-tiles", "N|all", "Also trace each tile of the first N cores, or of all"),
    SC_OPTION("dump", "DIR", "Write the activations, and trained tables, as npy files"),
    SC_OPTION("portable", NULL, "Simulate without AVX2, which is slower and changes no result"),
    {0},
};

typedef struct {
    ScTracing tracing;
    ScTimeline *timeline;
    ScDump *dump;
} Outputs;

static void clear_outputs(Outputs *outputs)
{
    g_clear_pointer(&outputs->timeline, sc_timeline_free);
    g_clear_pointer(&outputs->tracing.trace, sc_trace_free);
    g_clear_pointer(&outputs->dump, sc_dump_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, clear_outputs)

bool sc_call_open_trace(ScCall *call, const ScMachineConfig *machine, int detail_cores,
                        ScTracing *tracing, GError **error)
{
    const char *folder = sc_call_text(call, "xprof");
    FILE *file = NULL;
    if (!sc_call_open(call, sc_call_text(call, "trace"), SC_OUTPUT_TRACE, &file, error))
        return false;
    if (file != NULL || folder != NULL)
        tracing->trace = sc_trace_new(file, machine, detail_cores);
    if (folder == NULL || sc_call_rank(call) > 0)
        return true;
    sc_trace_keep_profile(tracing->trace);
    tracing->profile_folder = sc_call_open_folder(call, folder, error);
    return tracing->profile_folder != NULL;
}

static bool open_outputs(ScCall *call, const ScWorkload *workload, Outputs *outputs,
                         ScRunOptions *run, GError **error)
{
    const char *tiles = sc_call_text(call, "trace-tiles");
    const int64_t cores = sc_machine_cores(&workload->machine);
    int64_t detail_cores = cores;
    if (tiles == NULL)
        detail_cores = 0;
    else if (strcmp(tiles, "all") != 0 &&
             !sc_call_number(call, "trace-tiles", 1, INT32_MAX, &detail_cores, error))
        return false;
    if (!sc_call_open_trace(call, &workload->machine, (int)MIN(detail_cores, cores),
                            &outputs->tracing, error))
        return false;
    if (outputs->tracing.trace != NULL)
        run->sink = sc_trace_sink(outputs->tracing.trace);
    else if (tiles != NULL)
        return sc_bad_input(error, "--trace-tiles needs --trace FILE or --xprof DIR");
    if (sc_call_flag(call, "html") || sc_call_flag(call, "keep-html")) {
        outputs->timeline = sc_timeline_new(run->sink);
        run->sink = &outputs->timeline->sink;
    }
    static const ScValueSink every_buffer = {0};
    const char *folder = sc_call_text(call, "dump");
    if (folder != NULL && workload->program.path != NULL) {
        run->values = &every_buffer;
    } else if (folder != NULL) {
        outputs->dump = sc_dump_open(call, workload, folder, error);
        if (outputs->dump == NULL)
            return false;
        run->values = sc_dump_sink(outputs->dump);
    }
    return true;
}

static bool show_progress(void *data, double steps, double share)
{
    const ScWorkload *workload = data;
    double done = steps * (double)MAX(workload->batch_size, 1);
    sc_caller_progress(workload->caller, workload->batch_size > 0 ? "sample" : "step",
                       llround(done), share > 0 ? llround(done / share) : 0);
    return sc_caller_continues(workload->caller, NULL);
}

/* The step time scaled to a measured one, and its range, both of which take further runs. */
static bool report_estimate(ScCall *call, const ScResult *result, const ScExploration *exploration,
                            GError **error)
{
    g_autoptr(ScUncertainty) range = NULL;
    if (sc_call_flag(call, "uncertainty") &&
        (range = sc_uncertainty_new(exploration, result, error)) == NULL)
        return false;
    ScAnchor anchor;
    g_autoptr(GError) unanchored = NULL;
    if (!sc_anchor_of_result(exploration, result, &anchor, &unanchored))
        sc_document_warn(call->document, "%s", unanchored->message);
    sc_report_anchor(call->document, &anchor, result->timing.step_seconds);
    if (range != NULL)
        sc_report_uncertainty(call->document, range);
    return sc_caller_continues(exploration->caller, error);
}

bool sc_call_end_run(ScCall *call, const ScResult *result, const ScTracing *tracing, GError **error)
{
    /* A wrong value is easier to find with all of the values in hand. */
    bool is_complete = result->error == NULL || sc_status_of(result->error) == SC_STATUS_MISMATCH;
    if (is_complete && tracing->trace != NULL)
        sc_trace_finish(tracing->trace);
    if (is_complete && tracing->profile_folder != NULL &&
        !sc_trace_write_profile(tracing->trace, tracing->profile_folder, error))
        return false;
    if (is_complete && result->workload->program.path != NULL &&
        !sc_call_write_buffers(call, result, error))
        return false;
    if (result->error == NULL)
        return true;
    if (is_complete)
        call->keeps_outputs = true;
    if (sc_caller_continues(&call->caller, error))
        g_propagate_error(error, g_error_copy(result->error));
    return false;
}

static bool run(ScCall *call, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_call_workload(call, error);
    g_auto(Outputs) outputs = {0};
    g_autoptr(ScCompiler) compiler = sc_compiler_new();
    g_autoptr(ScBatch) first_batch = NULL;
    ScRunOptions how = {.threads = call->threads,
                        .timing_only = sc_call_flag(call, "timing-only"),
                        .verify = sc_call_flag(call, "verify"),
                        .profile = sc_call_flag(call, "profile"),
                        .portable = sc_call_flag(call, "portable"),
                        .start_up = true,
                        .cluster = sc_call_cluster(call),
                        .compiler = compiler,
                        .first_batch = &first_batch,
                        .progress = show_progress,
                        .progress_data = workload};
    if (workload == NULL ||
        !sc_call_number(call, "sample", 1, INT32_MAX, &how.sample_steps, error) ||
        !sc_call_protect_program(call, workload, error) ||
        !open_outputs(call, workload, &outputs, &how, error))
        return false;
    show_progress(workload, 0, 0);
    g_autoptr(ScResult) result = sc_simulate(workload, &how);
    const ScExploration exploration = sc_call_exploration(call, how.sample_steps);
    if (result->error == NULL && !sc_call_flag(call, "gains"))
        sc_measure_affordable_gains(&exploration, &how, first_batch, result);
    else if (result->error == NULL && !sc_measure_all_gains(&exploration, &how, result, error))
        return false;
    sc_report_run(call->document, result, outputs.timeline);
    return sc_call_end_run(call, result, &outputs.tracing, error) &&
           (sc_call_rank(call) > 0 || report_estimate(call, result, &exploration, error));
}

const ScCommand sc_command_run = {
    .name = "run",
    .arguments = "WORKLOAD.yaml",
    .summary = "Simulate a workload, and say how long a step takes and why",
    .details =
        "Under mpirun or srun the chips are divided among the ranks; the report is the same.",
    .example = "scsim run workloads/shop.yaml --verify\n"
               "scsim run workloads/shop.yaml --set pipelining=true --trace trace.json",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS | SC_TAKES_HTML | SC_USES_RANKS,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = run_options,
    .run = run,
};

static const ScOption check_options[] = {
    SC_OPTION("details", NULL, "List the buffers of every stack"),
    {0},
};

static bool check(ScCall *call, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_call_workload(call, error);
    if (workload == NULL)
        return false;
    g_autoptr(ScResult) result = sc_simulate_check(workload, call->threads);
    sc_report_check(call->document, result);
    /* The data may be absent, or come from a pipe. The plan is checked all the same. */
    const ScLimitsRequest request = {.horizon = SC_DEFAULT_HORIZON, .threads = call->threads};
    g_autoptr(ScLimitsResult) limits = result->plan != NULL && sc_source_can_repeat(workload)
                                           ? sc_limits_analyze(workload, &request, NULL)
                                           : NULL;
    if (limits != NULL)
        sc_report_recommended_fit(call->document, limits);
    else if (result->plan != NULL)
        sc_document_finding(call->document, "Recommended",
                            "limits are not known, as the data was not read; `scsim limits` gives "
                            "them or says why not");
    if (!sc_caller_continues(&call->caller, error))
        return false;
    if (result->error == NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&result->error));
    return false;
}

const ScCommand sc_command_check = {
    .name = "check",
    .arguments = "WORKLOAD.yaml",
    .summary = "Show the memory plan, whether it fits, and how far it can grow",
    .details =
        "It gives the largest limits, the largest batch and the fewest chips that fit, each\n"
        "with the other settings as they are. If the data is there, it also says whether the\n"
        "limits that `scsim limits` recommends would fit.",
    .example = "scsim check workloads/shop.yaml\n"
               "scsim check workloads/shop.yaml --set max_ids_per_partition=20000 --details",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS | SC_TAKES_HTML,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = check_options,
    .run = check,
};
