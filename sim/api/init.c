/* scsim init: drafts a workload from data files. */
#include <string.h>

#include "sim/api/call.h"
#include "sim/base/message.h"
#include "sim/input/draft/draft.h"
#include "sim/input/draft/histogram.h"
#include "sim/input/files.h"

static const ScOption options[] = {
    SC_OPTION("write", "FILE", "Write to FILE instead of printing"),
    SC_OPTION("rows", "N", "Read only about N rows, instead of the whole data"),
    SC_OPTION("reuse", NULL,
              "Given a workload, describe its IDs as reuse histograms, for a generator to follow"),
    {0},
};

/* A workload's paths start from its folder, so one that is written elsewhere gets absolute ones. */
static GStrv paths_for_draft(const char *const *arguments, const char *write_path)
{
    g_autofree char *folder = g_path_get_dirname(write_path != NULL ? write_path : "-");
    GStrv paths = g_strdupv((char **)arguments);
    for (char **path = paths; *path != NULL && strcmp(folder, ".") != 0; path++) {
        if (g_path_is_absolute(*path) || strcmp(*path, "-") == 0 ||
            g_str_has_prefix(*path, SC_ARROW_PREFIX))
            continue;
        g_autofree char *here = g_get_current_dir(), *relative = *path;
        *path = g_build_filename(here, relative, NULL);
    }
    return paths;
}

static bool protect_data(ScCall *call, char **paths, GError **error)
{
    g_autoptr(GPtrArray) files = sc_data_files(paths, error);
    for (guint i = 0; files != NULL && i < files->len; i++)
        if (!sc_call_protect(call, files->pdata[i], error))
            return false;
    return files != NULL;
}

static char *draft(ScCall *call, int64_t max_rows, GError **error)
{
    g_auto(GStrv) paths = paths_for_draft(sc_call_arguments(call), sc_call_text(call, "write"));
    if (!protect_data(call, paths, error))
        return NULL;
    ScDraftRequest request = {(const char *const *)paths, sc_call_list(call, "set"), max_rows,
                              &call->caller};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    char *text = sc_draft_workload(&request, warnings, error);
    sc_document_warnings(call->document, warnings);
    return text;
}

static char *describe(ScCall *call, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_call_workload(call, error);
    return workload != NULL ? sc_describe_reuse(workload, error) : NULL;
}

static bool run(ScCall *call, GError **error)
{
    const char *first = sc_call_arguments(call)[0];
    const bool reuse = sc_call_flag(call, "reuse");
    int64_t max_rows = 0;
    FILE *out = NULL;
    if (!sc_call_number(call, "rows", 0, INT64_MAX, &max_rows, error))
        return false;
    if (reuse && (sc_call_arguments(call)[1] != NULL || max_rows > 0))
        return sc_bad_input(
            error, "--reuse takes one workload and no --rows; `--set steps=N` shortens it");
    if (!reuse && (g_str_has_suffix(first, ".yaml") || g_str_has_suffix(first, ".yml")))
        return sc_bad_input(
            error,
            "init takes a data file, not a workload; `scsim limits` and `scsim run` take that");
    if (!sc_call_open(call, sc_call_text(call, "write"),
                      reuse ? SC_OUTPUT_HISTOGRAMS : SC_OUTPUT_DRAFT, &out, error))
        return false;
    g_autofree char *text = reuse ? describe(call, error) : draft(call, max_rows, error);
    if (text == NULL)
        return false;
    if (out != NULL)
        fputs(text, out);
    else
        sc_document_listing(call->document, "%s", text);
    sc_json_add_text(sc_document_data(call->document), reuse ? "histograms" : "workload", text);
    return true;
}

const ScCommand sc_command_init = {
    .name = "init",
    .arguments = "DATA...",
    .summary = "Draft a workload from data files",
    .details =
        "DATA is delimited text, JSON lines, libsvm, libffm, npy, npz or TFRecord, compressed or "
        "not, Parquet (with the Python package), or a reuse "
        "histogram. The draft states every guess, and runs as it is from the present folder. "
        "--set takes the keys of data:, such as data.header=false or data.group_by=user.",
    .example = "scsim init workloads/shop.csv > shop.yaml",
    .flags = SC_TAKES_SET,
    .min_arguments = 1,
    .max_arguments = -1,
    .options = options,
    .run = run,
};
