/* scsim tune: searches for the fastest settings, and writes them as a workload. */
#include <string.h>

#include "sim/api/run.h"
#include "sim/base/text.h"
#include "sim/explore/limits/recommend.h"
#include "sim/report/report.h"

static const ScOption options[] = {
    SC_OPTION("write", "FILE", "Write the tuned workload, which runs as it is"),
    SC_OPTION("max-drop", "SHARE", "Allow this share of the IDs to be dropped, as 0.5% or 0.005"),
    SC_OPTION("horizon", "N",
              "Set limits that hold for N more batches (default: 1,000,000); 0 is this data alone"),
    SC_OPTION("headroom", "SHARE", "Set limits at least this far above the need, as 20% or 0.2"),
    SC_OPTION("any-setting", NULL,
              "Also try settings that no real library has, such as gather_operand: hbm"),
    SC_OPTION("keep", "KEY",
              "Leave stacking, placement, minibatching or gather_operand as it is; repeatable",
              .repeatable = true),
    SC_OPTION(
        "groupings", "N",
        "Try at most N groupings of the tables (default: 16 to 300, by the size of the data)"),
    {0},
};

static bool parse_share(const ScCall *call, const char *option, double below, double *share,
                        GError **error)
{
    const char *text = sc_call_text(call, option);
    if (text == NULL)
        return true;
    char *end = NULL;
    *share = g_ascii_strtod(text, &end);
    bool is_percent = strcmp(end, "%") == 0;
    *share /= is_percent ? 100 : 1;
    if (end != text && (is_percent || *end == '\0') && *share >= 0 && *share < below)
        return true;
    return sc_bad_input(
        error, "--%s needs a share from 0 to below %g (%g%%), such as 0.05 or 5%%, not '%s'",
        option, below, 100 * below, text);
}

static bool parse_keep(const char *list, unsigned *keep, GError **error)
{
    /* In the order of ScKeep's bits. */
    static const char *const names[] = {"stacking", "placement", "minibatching", "gather_operand",
                                        NULL};
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    for (char **word = words; *word != NULL; word++) {
        if (!g_strv_contains(names, *word))
            return sc_bad_input(
                error, "--keep takes stacking, placement, minibatching or gather_operand, not '%s'",
                *word);
        for (int bit = 0; names[bit] != NULL; bit++)
            *keep |= (unsigned)g_str_equal(*word, names[bit]) << bit;
    }
    return true;
}

static bool parse_request(const ScCall *call, ScTuneRequest *request, GError **error)
{
    const double most_headroom = 5;
    for (const char *const *keep = sc_call_list(call, "keep"); *keep != NULL; keep++)
        if (!parse_keep(*keep, &request->keep, error))
            return false;
    return sc_call_number(call, "horizon", 0, (int64_t)1e15, &request->horizon, error) &&
           sc_call_number(call, "groupings", 0, INT32_MAX, &request->max_groupings, error) &&
           parse_share(call, "max-drop", 1, &request->max_dropped_share, error) &&
           parse_share(call, "headroom", most_headroom, &request->headroom, error);
}

static bool write_workload(ScCall *call, const ScTuning *tuning, FILE *out, GError **error)
{
    g_auto(GStrv) settings = sc_settings_join(sc_call_list(call, "set"), tuning->changes);
    g_autofree char *folder = g_path_get_dirname(sc_call_text(call, "write"));
    g_autofree char *yaml =
        sc_workload_file_write(call->workload_file, (const char *const *)settings, folder, error);
    if (yaml != NULL)
        fprintf(out, "# Written by `scsim tune`, which simulated a step at %s.\n%s",
                sc_seconds_text(sc_point_seconds(&tuning->after.point)).text, yaml);
    return yaml != NULL;
}

static bool run(ScCall *call, GError **error)
{
    ScTuneRequest request = {.horizon = SC_DEFAULT_HORIZON,
                             .any_setting = sc_call_flag(call, "any-setting"),
                             .stop = &call->interrupted};
    FILE *out = NULL;
    g_autoptr(ScWorkload) workload = sc_call_workload(call, error);
    if (workload == NULL || !parse_request(call, &request, error) ||
        !sc_call_open(call, sc_call_text(call, "write"), SC_OUTPUT_TUNED, &out, error))
        return false;
    const ScExploration exploration = sc_call_exploration(call, 0);
    call->on_cancel = SC_CANCEL_FINISHES;
    g_autoptr(ScTuning) tuning = sc_tune(&exploration, &request, error);
    if (tuning == NULL || !sc_caller_continues(&call->caller, error) ||
        (out != NULL && !write_workload(call, tuning, out, error)))
        return false;
    sc_report_tuning(call->document, tuning);
    if (!tuning->interrupted)
        return true;
    call->keeps_outputs = true;
    return sc_fail(error, SC_STATUS_CANCELLED,
                   "the search was interrupted, so these are the best settings so far");
}

const ScCommand sc_command_tune = {
    .name = "tune",
    .arguments = "WORKLOAD.yaml",
    .summary = "Search for the fastest settings that fit and drop nothing",
    .details =
        "It searches limits, stacks, tables on the TensorCore and minibatching. The limits are\n"
        "safe for a long job, and no setting is changed for a gain under 2%. Pipelining changes\n"
        "what is trained, so it is only suggested. Ctrl-C ends with the best settings so far.",
    .example = "scsim tune shop.yaml --write tuned.yaml\n"
               "scsim tune shop.yaml --keep placement --max-drop 0.5%",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS | SC_TAKES_HTML,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
