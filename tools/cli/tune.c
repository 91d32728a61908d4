/* scsim tune: searches for the fastest settings, and writes them as a workload. */
#include <string.h>

#include "sim/base/text.h"
#include "sim/report/tuning.h"
#include "tools/cli/output.h"

static struct {
    char *write_path, *max_drop, *headroom;
    char **keep;
    int groupings;
} options;

static const GOptionEntry entries[] = {
    {"write", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&options.write_path,
     "Write the tuned workload, which runs as it is", "FILE"},
    {"max-drop", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&options.max_drop,
     "Allow this share of the IDs to be dropped, as 0.5% or 0.005", "SHARE"},
    {"headroom", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&options.headroom,
     "Set limits this far above the need, as 20% or 0.2", "SHARE"},
    {"keep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (gpointer)&options.keep,
     "Leave stacking, placement, minibatching or gather_operand as it is; repeatable", "KEY"},
    {"groupings", 0, 0, G_OPTION_ARG_INT, &options.groupings,
     "Try at most N groupings of the tables (default: 24 to 300, by the size of the data)", "N"},
    G_OPTION_ENTRY_NULL,
};

static bool parse_share(const char *option, const char *text, double below, double *share,
                        GError **error)
{
    if (text == NULL)
        return true;
    char *end = NULL;
    *share = g_ascii_strtod(text, &end);
    bool is_percent = strcmp(end, "%") == 0;
    *share /= is_percent ? 100 : 1;
    if (end != text && (is_percent || *end == '\0') && *share >= 0 && *share < below)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "%s needs a share from 0 to below %g (%g%%), such as 0.05 or 5%%, not '%s'", option,
                below, 100 * below, text);
    return false;
}

static bool parse_keep(const char *list, unsigned *keep, GError **error)
{
    /* In the order of ScKeep's bits. */
    static const char *const names[] = {"stacking", "placement", "minibatching", "gather_operand",
                                        NULL};
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    for (char **word = words; *word != NULL; word++) {
        if (!g_strv_contains(names, *word)) {
            g_set_error(
                error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "--keep takes stacking, placement, minibatching or gather_operand, not '%s'",
                *word);
            return false;
        }
        for (int bit = 0; names[bit] != NULL; bit++)
            *keep |= (unsigned)g_str_equal(*word, names[bit]) << bit;
    }
    return true;
}

static bool parse_request(ScTuneRequest *request, GError **error)
{
    const double most_headroom = 5;
    for (char **keep = options.keep; keep != NULL && *keep != NULL; keep++)
        if (!parse_keep(*keep, &request->keep, error))
            return false;
    request->max_groupings = options.groupings;
    if (options.groupings < 0) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "--groupings must not be negative");
        return false;
    }
    return parse_share("--max-drop", options.max_drop, 1, &request->max_dropped_share, error) &&
           parse_share("--headroom", options.headroom, most_headroom, &request->headroom, error);
}

static bool write_workload(const ScExploration *exploration, const ScTuning *tuning, FILE *out,
                           GError **error)
{
    g_auto(GStrv) settings = sc_settings_join(exploration->settings, tuning->changes);
    g_autofree char *folder = g_path_get_dirname(options.write_path);
    g_autofree char *yaml =
        sc_workload_file_write(exploration->document, (const char *const *)settings, folder, error);
    if (yaml != NULL)
        (void)fprintf(out, "# Written by `scsim tune`, which simulated a step at %s.\n%s",
                      sc_seconds_text(sc_point_seconds(&tuning->after.point)).text, yaml);
    return yaml != NULL;
}

static bool run(ScInvocation *invocation, GError **error)
{
    ScTuneRequest request = {0};
    g_autoptr(ScWorkloadFile) document = NULL;
    g_autoptr(ScWorkload) workload = sc_invocation_document(invocation, &document, error);
    if (workload == NULL || !parse_request(&request, error))
        return false;
    ScExploration exploration = {document, (const char *const *)invocation->settings,
                                 invocation->threads, sc_progress, 0};

    FILE *out = NULL;
    if (options.write_path != NULL) {
        out = sc_output_open(invocation, options.write_path, error);
        if (out == NULL)
            return false;
    }

    g_autoptr(ScTuning) tuning = sc_tune(&exploration, &request, error);
    sc_progress_clear();
    if (tuning == NULL || (out != NULL && !write_workload(&exploration, tuning, out, error)))
        return false;
    sc_invocation_add_report(invocation, sc_report_tuning_json(tuning));
    g_autofree char *text = sc_report_tuning_text(tuning);
    (void)fputs(text, invocation->text);
    return true;
}

const ScCommand sc_command_tune = {
    .name = "tune",
    .arguments = "WORKLOAD.yaml",
    .summary = "Search for the fastest settings that fit and drop nothing",
    .details = "It searches limits, stacks, tables on the TensorCore, minibatching and\n"
               "gather_operand. Pipelining changes what is trained, so it is only suggested.",
    .example = "scsim tune shop.yaml --write tuned.yaml\n"
               "scsim tune shop.yaml --keep placement --max-drop 0.5%",
    .flags = SC_TAKES_ALL,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = entries,
    .run = run,
};
