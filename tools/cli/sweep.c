/* scsim sweep: every combination of some settings, over threads and MPI ranks. */
#include <glib/gstdio.h>

#include "sim/base/text.h"
#include "sim/explore/search/anchor.h"
#include "sim/explore/search/checkpoint.h"
#include "sim/report/sweep.h"
#include "tools/cli/output.h"
#include "tools/cli/ranks.h"

static struct {
    char **variations;
    char *csv_path, *html_path, *checkpoint_path;
    gboolean check_only, values, details;
} options;

static const GOptionEntry entries[] = {
    {"vary", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (gpointer)&options.variations,
     "A key and its values: A,B,C or LO:HI:+N or LO:HI:xN; repeatable", "KEY=VALUES"},
    {"check-only", 0, 0, G_OPTION_ARG_NONE, &options.check_only,
     "Find only whether each point fits in memory", NULL},
    {"values", 0, 0, G_OPTION_ARG_NONE, &options.values,
     "Compute values too, for the error of narrow types; times stay the same", NULL},
    {"csv", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&options.csv_path, "Write a row for each point",
     "FILE"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&options.html_path,
     "Write a page with the map of what fits and how fast", "FILE"},
    {"checkpoint", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&options.checkpoint_path,
     "Keep finished points here (default: in ~/.cache/scsim, until the sweep ends)", "FILE"},
    {"details", 0, 0, G_OPTION_ARG_NONE, &options.details, "List every point, however many", NULL},
    G_OPTION_ENTRY_NULL,
};

typedef struct {
    ScCheckpoint *checkpoint; /* NULL if this process keeps none */
    char *temporary_path;     /* of one that goes when the sweep has ended */
} Record;

static void clear_record(Record *record)
{
    g_clear_pointer(&record->checkpoint, sc_checkpoint_free);
    g_free(record->temporary_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Record, clear_record)

static char *cached_checkpoint_path(const char *fingerprint)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "scsim", NULL);
    g_mkdir_with_parents(folder, 0700);
    return g_strdup_printf("%s/sweep-%.32s", folder, fingerprint);
}

/* Notes about the checkpoint stay out of the report, whose bytes no interruption may change. */
static bool open_checkpoint(Record *record, ScSweep *sweep, const char *path,
                            const char *fingerprint, GError **error)
{
    bool stale = false;
    g_autoptr(GError) cause = NULL;
    record->checkpoint = sc_checkpoint_open(path, fingerprint, sweep, &stale, &cause);
    if (cause != NULL && options.checkpoint_path != NULL) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    int64_t done = 0;
    for (int64_t i = 0; i < sweep->count; i++)
        done += sweep->points[i].done;
    if (cause != NULL)
        g_printerr("note: this sweep could not be resumed; --checkpoint FILE would allow it\n");
    else if (stale)
        g_printerr("note: starting again, as the inputs or settings have changed since %s\n", path);
    else if (done > 0)
        g_printerr("note: resuming, with %s of %s points done\n", sc_grouped(done).text,
                   sc_grouped(sweep->count).text);
    return true;
}

/* Rank 0 reads the checkpoint and tells the others what is left. All of them add to it. */
static GArray *find_my_points(ScInvocation *invocation, ScSweep *sweep, Record *record,
                              GError **error)
{
    g_autofree char *fingerprint =
        sc_sweep_fingerprint(sweep, (const char *const *)invocation->settings, "/proc/self/exe");
    if (options.checkpoint_path == NULL)
        record->temporary_path = cached_checkpoint_path(fingerprint);
    const char *path = options.checkpoint_path ? options.checkpoint_path : record->temporary_path;
    if (sc_ranks_rank() == 0 && !open_checkpoint(record, sweep, path, fingerprint, error))
        return NULL;

    g_autofree int64_t *done = g_new(int64_t, sweep->count);
    for (int64_t i = 0; i < sweep->count; i++)
        done[i] = sweep->points[i].done;
    sc_ranks_allreduce(done, (int)sweep->count, SC_REDUCE_MAX);
    if (sc_ranks_rank() > 0)
        record->checkpoint = sc_checkpoint_join(path);

    GArray *mine = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (int64_t i = 0, left = 0; i < sweep->count; i++)
        if (!done[i] && sc_sweep_rank_of(left++, sc_ranks_size()) == sc_ranks_rank())
            g_array_append_val(mine, i);
    return mine;
}

static void record_point(void *data, int64_t index, const ScPoint *point)
{
    const Record *record = data;
    if (record->checkpoint != NULL)
        sc_checkpoint_add(record->checkpoint, index, point);
}

static void gather_points(ScSweep *sweep, const GArray *mine)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; sc_ranks_rank() > 0 && i < mine->len; i++) {
        int64_t index = g_array_index(mine, int64_t, i);
        sc_point_append_line(&sweep->points[index], index, lines);
    }
    g_autofree int64_t *lengths = g_new0(int64_t, sc_ranks_size());
    g_autofree char *all = sc_ranks_gather(lines->str, (int64_t)lines->len, lengths);
    int64_t length = 0;
    for (int rank = 0; rank < sc_ranks_size(); rank++)
        length += lengths[rank];
    if (length > 0)
        sc_points_read_lines(sweep->points, sweep->count, all, length);
}

static void write_text(FILE *out, char *text)
{
    (void)fputs(text, out);
    g_free(text);
}

static bool check_options(const ScWorkload *workload, GError **error)
{
    const char *problem = NULL;
    if (options.check_only && options.values)
        problem = "--check-only runs nothing, so it cannot give --values";
    else if (options.check_only && workload->program.path != NULL)
        problem = "--check-only is for embedding workloads; a program of your own must be run";
    if (problem != NULL)
        g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT, problem);
    return problem == NULL;
}

/* The checkpoint counts as an input, so that no output can take its place. */
static bool protect_inputs(const ScSweep *sweep, GError **error)
{
    for (guint i = 0; i < sweep->inputs->len; i++)
        if (!sc_output_protect(sweep->inputs->pdata[i], error))
            return false;
    return options.checkpoint_path == NULL || sc_output_protect(options.checkpoint_path, error);
}

static bool open_output(ScInvocation *invocation, const char *path, FILE **out, GError **error)
{
    return path == NULL || (*out = sc_output_open(invocation, path, error)) != NULL;
}

static bool run_sweep(ScInvocation *invocation, const ScExploration *exploration, ScSweep *sweep,
                      GError **error)
{
    FILE *csv = NULL;
    FILE *html = NULL;
    if (!check_options(sweep->workload, error) || !protect_inputs(sweep, error) ||
        !open_output(invocation, options.csv_path, &csv, error) ||
        !open_output(invocation, options.html_path, &html, error))
        return false;
    g_auto(Record) record = {0};
    g_autoptr(GArray) mine = find_my_points(invocation, sweep, &record, error);
    if (mine == NULL)
        return false;
    sc_sweep_run(sweep, (const int64_t *)(void *)mine->data, mine->len, record_point, &record);
    gather_points(sweep, mine);
    if (sc_ranks_rank() > 0)
        return true;

    g_autoptr(GError) unanchored = NULL;
    ScAnchor anchor = {0};
    if (!options.check_only && !sc_anchor_find(exploration, sweep->workload, &anchor, &unanchored))
        sc_invocation_warn(invocation, "%s", unanchored->message);
    sweep->anchor_scale = anchor.scale;
    sc_progress_clear();
    bool valid = sc_sweep_check(sweep, error);
    if (valid) {
        sc_invocation_add_report(invocation, sc_report_sweep_json(sweep));
        write_text(invocation->text, sc_report_sweep_text(sweep, options.details));
        if (csv != NULL)
            write_text(csv, sc_report_sweep_csv(sweep));
        if (html != NULL)
            write_text(html, sc_report_sweep_html(sweep));
    }
    if (record.temporary_path != NULL)
        (void)g_unlink(record.temporary_path);
    return valid;
}

static bool run(ScInvocation *invocation, GError **error)
{
    if (options.variations == NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "sweep needs something to vary, such as --vary machine.chips=1,2,4");
        return false;
    }

    g_autoptr(ScWorkloadFile) document = sc_workload_file_load(invocation->arguments[0], error);
    if (document == NULL)
        return false;
    ScExploration exploration = {document, (const char *const *)invocation->settings,
                                 invocation->threads, sc_progress, 0};
    ScDepth depth = options.values ? SC_DEPTH_VALUES : SC_DEPTH_TIMING;
    g_autoptr(ScSweep) sweep = sc_sweep_new(&exploration, (const char *const *)options.variations,
                                            options.check_only ? SC_DEPTH_FIT : depth, error);
    return sweep != NULL && sc_invocation_use_workload(invocation, sweep->workload, error) &&
           run_sweep(invocation, &exploration, sweep, error);
}

const ScCommand sc_command_sweep = {
    .name = "sweep",
    .arguments = "WORKLOAD.yaml",
    .summary = "Run every combination of some settings",
    .details = "Keys joined by commas take each value together. A point that fails is a result.\n"
               "An interrupted sweep resumes when the same command is run again. Under mpirun or\n"
               "srun the points are spread over the ranks. At most 100,000 points.",
    .example = "scsim sweep shop.yaml --vary machine.preset=v5p,v6e --vary machine.chips=1:8:x2\n"
               "scsim sweep shop.yaml --vary max_ids_per_partition=1000:90000:+1000 --check-only",
    .flags = SC_TAKES_ALL | SC_USES_RANKS,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = entries,
    .run = run,
};
