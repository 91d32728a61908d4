/* scsim run: opens the outputs, simulates, and reports. */
#include <math.h>

#include "sim/machine/cluster.h"
#include "sim/report/estimate.h"
#include "sim/report/report.h"
#include "sim/report/trace.h"
#include "sim/run/simulate.h"
#include "tools/cli/dump.h"
#include "tools/cli/output.h"
#include "tools/cli/own_program.h"
#include "tools/cli/ranks.h"

static char *trace_path, *html_path, *dump_path, *detail_text, *sample_text;
static gboolean timing_only, portable, verify, profile, details, uncertainty;

static const GOptionEntry options[] = {
    {"verify", 0, 0, G_OPTION_ARG_NONE, &verify, "Compare every value with the plain reference",
     NULL},
    {"timing-only", 0, 0, G_OPTION_ARG_NONE, &timing_only,
     "Skip the values: the same cycles, sooner", NULL},
    {"sample", 0, 0, G_OPTION_ARG_FILENAME, &sample_text,
     "Simulate N steps, the heaviest among them, and estimate the rest", "N"},
    {"details", 0, 0, G_OPTION_ARG_NONE, &details, "Report on every stack, core and stall cause",
     NULL},
    {"profile", 0, 0, G_OPTION_ARG_NONE, &profile, "List the programs with each line's cycles",
     NULL},
    {"uncertainty", 0, 0, G_OPTION_ARG_NONE, &uncertainty,
     "Give the step time as a range, over the assumed figures of the preset", NULL},
    {"trace", 0, 0, G_OPTION_ARG_FILENAME, &trace_path, "Write a trace for Perfetto or Chromium",
     "FILE"},
    {"trace-tiles", 0, 0, G_OPTION_ARG_FILENAME, &detail_text,
     "Also trace each tile of the first N cores, or of all", "N|all"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path, "Write the report as one offline page",
     "FILE"},
    {"dump", 0, 0, G_OPTION_ARG_FILENAME, &dump_path,
     "Write the activations, and trained tables, as npy files", "DIR"},
    {"portable", 0, 0, G_OPTION_ARG_NONE, &portable,
     "Leave this computer's AVX2 unused: the same results, later", NULL},
    {0},
};

typedef struct {
    ScTrace *trace;
    FILE *page;
    ScTimeline *timeline;
    ScDump *dump;
} Outputs;

static void clear_outputs(Outputs *outputs)
{
    g_clear_pointer(&outputs->timeline, sc_timeline_free);
    g_clear_pointer(&outputs->trace, sc_trace_free);
    g_clear_pointer(&outputs->dump, sc_dump_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, clear_outputs)

/* Leaves `count` as it is if the option was not given. */
static bool parse_count(const char *option, const char *text, int64_t *count, GError **error)
{
    gint64 value = 0;
    if (text == NULL)
        return true;
    if (!g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &value, NULL)) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s needs a whole number from 1 to %d, not '%s'", option, INT32_MAX, text);
        return false;
    }
    *count = value;
    return true;
}

static bool open_trace(ScInvocation *invocation, const ScWorkload *workload, Outputs *outputs,
                       GError **error)
{
    const int64_t cores = sc_machine_cores(&workload->machine);
    int64_t detail_cores = 0;
    if (g_strcmp0(detail_text, "all") == 0)
        detail_cores = cores;
    else if (!parse_count("--trace-tiles", detail_text, &detail_cores, error))
        return false;
    if (trace_path == NULL && detail_text != NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "--trace-tiles needs --trace FILE");
        return false;
    }
    if (trace_path == NULL)
        return true;
    FILE *file = sc_output_open(invocation, trace_path, error);
    if (file != NULL)
        outputs->trace = sc_trace_new(file, &workload->machine, (int)MIN(detail_cores, cores));
    return file != NULL;
}

static bool open_outputs(ScInvocation *invocation, const ScWorkload *workload, Outputs *outputs,
                         ScRunOptions *run, GError **error)
{
    if (!open_trace(invocation, workload, outputs, error))
        return false;
    run->sink = outputs->trace != NULL ? sc_trace_sink(outputs->trace) : NULL;
    if (html_path != NULL) {
        outputs->page = sc_output_open(invocation, html_path, error);
        if (outputs->page == NULL)
            return false;
        outputs->timeline = sc_timeline_new(run->sink);
        run->sink = &outputs->timeline->sink;
    }
    static const ScValueSink every_buffer = {0};
    if (dump_path != NULL && workload->program.path != NULL) {
        run->values = &every_buffer;
    } else if (dump_path != NULL) {
        outputs->dump = sc_dump_open(workload, dump_path, error);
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
    sc_progress(workload->batch_size > 0 ? "sample" : "step", llround(done),
                share > 0 ? llround(done / share) : 0);
    return true;
}

static void report(ScInvocation *invocation, const ScResult *result, const Outputs *outputs)
{
    sc_progress_clear();
    sc_invocation_add_report(invocation, sc_report_json(result));
    g_autofree char *text = sc_report_run_text(result, details);
    fputs(text, invocation->text);
    sc_cli_profile(invocation, result);
    if (outputs->trace != NULL && result->simulated)
        sc_trace_finish(outputs->trace);
    if (outputs->page != NULL && result->simulated) {
        g_autofree char *page = sc_report_run_html(result, outputs->timeline);
        fputs(page, outputs->page);
    }
}

/* The step time scaled to a measured one, and its range, both of which take further runs. */
static bool report_estimate(ScInvocation *invocation, const ScExploration *exploration,
                            const ScResult *result, GError **error)
{
    g_autoptr(ScUncertainty) range = NULL;
    if (uncertainty) {
        range = sc_uncertainty_new(exploration, result, error);
        if (range == NULL)
            return false;
    }
    ScEstimate estimate = {.step_seconds = result->timing.step_seconds, .uncertainty = range};
    g_autoptr(GError) unanchored = NULL;
    if (!sc_anchor_of_result(exploration, result, &estimate.anchor, &unanchored))
        sc_invocation_warn(invocation, "%s", unanchored->message);
    sc_progress_clear();
    sc_invocation_add_report(invocation, sc_report_estimate_json(&estimate));
    g_autofree char *text = sc_report_estimate_text(&estimate, details);
    fputs(text, invocation->text);
    return true;
}

static bool run(ScInvocation *invocation, GError **error)
{
    g_autoptr(ScWorkloadFile) document = NULL;
    g_autoptr(ScWorkload) workload = sc_invocation_document(invocation, &document, error);
    g_auto(Outputs) outputs = {0};
    const ScCluster cluster = {sc_ranks_rank(), sc_ranks_size(), sc_ranks_all_to_all, NULL};
    ScRunOptions how = {.threads = invocation->threads,
                        .timing_only = timing_only,
                        .verify = verify,
                        .profile = profile,
                        .portable = portable,
                        .start_up = true,
                        .cluster = cluster.size > 1 ? &cluster : NULL,
                        .progress = show_progress,
                        .progress_data = workload};
    if (workload == NULL || !parse_count("--sample", sample_text, &how.sample_steps, error) ||
        !sc_cli_protect_program(workload, error) ||
        !open_outputs(invocation, workload, &outputs, &how, error))
        return false;
    show_progress(workload, 0, 0);
    g_autoptr(ScResult) result = sc_simulate(workload, &how);
    if (result->error == NULL && workload->program.path != NULL &&
        !sc_cli_own_program(invocation, result, dump_path, error))
        return false;
    report(invocation, result, &outputs);
    ScExploration exploration = {document, (const char *const *)invocation->settings,
                                 invocation->threads, sc_progress, how.sample_steps};
    if (result->error == NULL)
        return cluster.rank > 0 || report_estimate(invocation, &exploration, result, error);
    g_propagate_error(error, g_steal_pointer(&result->error));
    return false;
}

const ScCommand sc_command_run = {
    .name = "run",
    .arguments = "WORKLOAD.yaml",
    .summary = "Simulate a workload, and say how long a step takes and why",
    .details =
        "Under mpirun or srun the chips are divided among the ranks; the report is the same.",
    .example = "scsim run workloads/shop.yaml --verify\n"
               "scsim run workloads/shop.yaml --set pipelining=true --trace trace.json",
    .flags = SC_TAKES_ALL | SC_USES_RANKS,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
