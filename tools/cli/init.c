#include <string.h>

#include "sim/input/draft/draft.h"
#include "sim/input/draft/histogram.h"
#include "sim/input/files.h"
#include "tools/cli/output.h"

static char *write_path;
static gint64 max_rows;
static gboolean describe_reuse;

static const GOptionEntry options[] = {
    {"write", 0, 0, G_OPTION_ARG_FILENAME, &write_path, "Write to FILE instead of printing",
     "FILE"},
    {"rows", 0, 0, G_OPTION_ARG_INT64, &max_rows, "Look at about N rows only, not at all", "N"},
    {"reuse", 0, 0, G_OPTION_ARG_NONE, &describe_reuse,
     "Given a workload, describe its IDs as reuse histograms, for a generator to follow", NULL},
    {0},
};

static void show_progress(double share)
{
    sc_progress("percent", (int64_t)(100 * share), 100);
}

/* A workload's paths start from its folder, so one that is written elsewhere gets absolute ones. */
static GStrv paths_for_draft(char **arguments)
{
    g_autofree char *folder = g_path_get_dirname(write_path != NULL ? write_path : "-");
    GStrv paths = g_strdupv(arguments);
    for (char **path = paths; *path != NULL && strcmp(folder, ".") != 0; path++) {
        if (g_path_is_absolute(*path) || strcmp(*path, "-") == 0)
            continue;
        g_autofree char *here = g_get_current_dir(), *relative = *path;
        *path = g_build_filename(here, relative, NULL);
    }
    return paths;
}

static bool protect_data(char **paths, GError **error)
{
    g_autoptr(GPtrArray) files = sc_data_files(paths, error);
    for (guint i = 0; files != NULL && i < files->len; i++)
        if (!sc_output_protect(files->pdata[i], error))
            return false;
    return files != NULL;
}

static char *draft(ScInvocation *invocation, GError **error)
{
    g_auto(GStrv) paths = paths_for_draft(invocation->arguments);
    if (!protect_data(paths, error))
        return NULL;
    ScDraftRequest request = {(const char *const *)paths, (const char *const *)invocation->settings,
                              max_rows, show_progress};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    char *text = sc_draft_workload(&request, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        sc_invocation_warn(invocation, "%s", (char *)warnings->pdata[i]);
    return text;
}

static char *describe(ScInvocation *invocation, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_invocation_workload(invocation, error);
    return workload != NULL ? sc_describe_reuse(workload, error) : NULL;
}

static const char *misuse(const ScInvocation *invocation)
{
    const char *first = invocation->arguments[0];
    if (max_rows < 0)
        return "--rows must not be negative";
    if (describe_reuse && (invocation->argument_count > 1 || max_rows > 0))
        return "--reuse takes one workload and no --rows; `--set steps=N` shortens it";
    if (!describe_reuse && (g_str_has_suffix(first, ".yaml") || g_str_has_suffix(first, ".yml")))
        return "init takes a data file, not a workload; `scsim limits` and `scsim run` take that";
    return NULL;
}

static bool run(ScInvocation *invocation, GError **error)
{
    if (misuse(invocation) != NULL) {
        g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT, misuse(invocation));
        return false;
    }
    FILE *out =
        write_path != NULL ? sc_output_open(invocation, write_path, error) : invocation->text;
    g_autofree char *text =
        out != NULL ? (describe_reuse ? describe : draft)(invocation, error) : NULL;
    if (text == NULL)
        return false;
    sc_progress_clear();
    fputs(text, out);
    cJSON_AddStringToObject(invocation->report, describe_reuse ? "histograms" : "workload", text);
    return true;
}

const ScCommand sc_command_init = {
    .name = "init",
    .arguments = "DATA...",
    .summary = "Draft a workload from data files",
    .details =
        "DATA is delimited text, npy, npz or TFRecord, compressed or not, or a reuse "
        "histogram. The draft states every guess, and runs as it is from the present folder. "
        "--set takes the keys of data:, such as data.header=false or data.group_by=user.",
    .example = "scsim init workloads/shop.csv > shop.yaml",
    .flags = SC_TAKES_SET | SC_TAKES_JSON,
    .min_arguments = 1,
    .max_arguments = -1,
    .options = options,
    .run = run,
};
