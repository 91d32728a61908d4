/* scsim limits: what the data needs, and the limits to set. */
#include <string.h>

#include "sim/api/call.h"
#include "sim/report/limits.h"

#define LONGEST_HORIZON 1e15

static const ScOption options[] = {
    SC_OPTION("horizon", "N",
              "Leave headroom for N more batches (default 1e6); 0 gives the exact need"),
    SC_OPTION("explain", NULL,
              "Show the hottest partitions and IDs, and try remedies (reads the data twice)"),
    SC_OPTION("details", NULL, "List every stack and feature"),
    SC_OPTION(
        "strict", NULL,
        "Fail if the workload's limits do not fit, lose an ID, or are below the recommended ones"),
    SC_OPTION("write", "FILE", "Write the recommendation as a file that `limits_file` can name"),
    SC_OPTION("emit", "LIBRARY",
              "Print it as Python for jax, keras or tensorflow, and nothing else"),
    SC_OPTION("fdo", "FILE", "Write the observed need as FDO statistics, .csv or .npz"),
    {0},
};

typedef struct {
    FILE *write, *fdo, *emit;
} Outputs;

/* "1000000", "1,000,000", "1_000_000" or "1e6". */
static bool parse_horizon(const char *text, int64_t *horizon, GError **error)
{
    if (text == NULL)
        return true;
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, "_", "", 0);
    g_string_replace(digits, ",", "", 0);
    double value = g_ascii_strtod(digits->str, NULL);
    if (g_regex_match_simple("^(\\d{1,3}([,_]\\d{3})*|\\d+|\\d+(\\.\\d+)?[eE]\\d+)$", text,
                             G_REGEX_RAW, 0) &&
        value <= LONGEST_HORIZON && value == (double)(int64_t)value) {
        *horizon = (int64_t)value;
        return true;
    }
    return sc_bad_input(
        error, "--horizon %s: expected a whole number of batches up to 1e15, such as 1000 or 1e6",
        text);
}

static void undo_setting(ScCall *call, GStrvBuilder *settings, const char *key, ScLibrary library)
{
    g_autofree char *setting = g_strconcat(key, "=null", NULL);
    g_strv_builder_add(settings, setting);
    sc_document_warn(call->document,
                     "%s cannot follow the workload's `%s`, so these limits are for its default",
                     sc_library_title(library), key);
}

/* The limits for --emit must come from that library's own stacks, whatever the workload names. */
static ScWorkload *load_workload(ScCall *call, GError **error)
{
    static const char *const names[] = {"jax", "keras", "tensorflow"};
    const char *emit = sc_call_text(call, "emit");
    ScLibrary library = 0;
    while (emit != NULL && g_ascii_strcasecmp(emit, names[library]) != 0)
        if (++library == G_N_ELEMENTS(names)) {
            sc_bad_input(error, "--emit %s: expected jax, keras or tensorflow", emit);
            return NULL;
        }
    g_autoptr(ScWorkload) workload = sc_call_workload(call, error);
    if (workload == NULL || emit == NULL || workload->library == library)
        return g_steal_pointer(&workload);

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *setting = g_strconcat("library=", names[library], NULL);
    g_strv_builder_addv(builder, (const char **)sc_call_list(call, "set"));
    g_strv_builder_add(builder, setting);
    if (library == SC_LIBRARY_TENSORFLOW || workload->library == SC_LIBRARY_TENSORFLOW)
        g_strv_builder_add(builder, "limits_file=null"); /* which is for other stacks */
    if (library != SC_LIBRARY_JAX && workload->rotation != SC_UNSET)
        undo_setting(call, builder, "rotation", library);
    if (library != SC_LIBRARY_JAX && workload->minibatching != SC_MINIBATCHING_OFF)
        undo_setting(call, builder, "minibatching", library);
    if (library == SC_LIBRARY_TENSORFLOW && workload->stacking == SC_STACKING_MANUAL)
        undo_setting(call, builder, "stacking", library);
    g_auto(GStrv) settings = g_strv_builder_end(builder);
    return sc_workload_new(sc_call_workload_file(call, NULL), (const char *const *)settings, error);
}

/* `limits_file` goes by the extension, so a file under the wrong one could not be read back. */
static bool check_file_names(const char *write, const char *fdo, GError **error)
{
    if (write != NULL && sc_fdo_format(write) != SC_FDO_NONE)
        return sc_bad_input(
            error,
            "--write %s: a limits file is .yaml or .json; --fdo writes statistics as .csv "
            "or .npz",
            write);
    if (fdo != NULL && strcmp(fdo, "-") != 0 && sc_fdo_format(fdo) == SC_FDO_NONE)
        return sc_bad_input(
            error,
            "--fdo %s: the name must end in .csv or .npz; jax-tpu-embedding looks for "
            "names like fdo_stats_0_1.npz",
            fdo);
    return true;
}

static bool open_outputs(ScCall *call, Outputs *outputs, GError **error)
{
    return sc_call_open(call, sc_call_text(call, "write"), SC_OUTPUT_LIMITS, &outputs->write,
                        error) &&
           sc_call_open(call, sc_call_text(call, "fdo"), SC_OUTPUT_FDO, &outputs->fdo, error) &&
           sc_call_open(call, sc_call_text(call, "emit") != NULL ? "-" : NULL, SC_OUTPUT_LIMITS,
                        &outputs->emit, error);
}

static void put_and_free(char *text, FILE *file)
{
    fputs(text, file);
    g_free(text);
}

static bool write_outputs(ScCall *call, const ScLimitsResult *result, const Outputs *outputs,
                          GError **error)
{
    if (outputs->write != NULL)
        put_and_free(
            sc_report_limits_file(result, g_str_has_suffix(sc_call_text(call, "write"), ".json")),
            outputs->write);
    if (outputs->emit != NULL)
        put_and_free(sc_report_limits_python(result), outputs->emit);
    if (outputs->fdo == NULL)
        return true;
    if (sc_fdo_format(sc_call_text(call, "fdo")) == SC_FDO_NPZ)
        return sc_fdo_write_npz(result->fdo, outputs->fdo, error);
    sc_fdo_write_csv(result->fdo, outputs->fdo);
    return true;
}

static bool run(ScCall *call, GError **error)
{
    ScLimitsRequest request = {.horizon = SC_DEFAULT_HORIZON,
                               .explain = sc_call_flag(call, "explain"),
                               .fdo = sc_call_text(call, "fdo") != NULL,
                               .threads = call->threads};
    Outputs outputs = {0};
    if (!parse_horizon(sc_call_text(call, "horizon"), &request.horizon, error) ||
        !check_file_names(sc_call_text(call, "write"), sc_call_text(call, "fdo"), error))
        return false;
    g_autoptr(ScWorkload) workload = load_workload(call, error);
    if (workload == NULL || !open_outputs(call, &outputs, error))
        return false;
    g_autoptr(ScLimitsResult) result = sc_limits_analyze(workload, &request, error);
    if (result == NULL)
        return false;

    sc_report_limits(call->document, result);
    return (!sc_call_flag(call, "strict") || sc_limits_check_strictly(result, error)) &&
           write_outputs(call, result, &outputs, error);
}

const ScCommand sc_command_limits = {
    .name = "limits",
    .arguments = "WORKLOAD.yaml",
    .summary = "Find the limits that the data needs",
    .details = "Runs the host's preprocessing alone, over all the data, and recommends both limits "
               "and the buffer size for each stack, with headroom for a long job, shuffled or not. "
               "It also says what the present limits would "
               "lose. It succeeds even if they are exceeded or do not fit, unless --strict.",
    .example = "scsim limits workloads/shop.yaml --explain\n"
               "scsim limits workloads/shop.yaml --write limits.yaml\n"
               "scsim limits workloads/shop.yaml --emit jax",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS | SC_TAKES_HTML,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
