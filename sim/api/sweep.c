/* scsim sweep: every combination of some settings, over threads and MPI ranks. */
#include <glib/gstdio.h>
#include <string.h>

#include "sim/api/run.h"
#include "sim/base/text.h"
#include "sim/explore/search/anchor.h"
#include "sim/explore/search/checkpoint.h"
#include "sim/report/report.h"

static const ScOption options[] = {
    SC_OPTION("vary", "KEY=VALUES",
              "A key and its values: A,B,C or LO:HI:+N or LO:HI:xN; repeatable",
              .repeatable = true),
    SC_OPTION("check-only", NULL, "Find only whether each point fits in memory"),
    SC_OPTION("values", NULL,
              "Compute values too, for the error of narrow types; times stay the same"),
    SC_OPTION("csv", "FILE", "Write a row for each point"),
    SC_OPTION("checkpoint", "FILE",
              "Keep finished points here (default: in ~/.cache/scsim, until the sweep ends)"),
    SC_OPTION("details", NULL, "List every point, however many"),
    {0},
};

static char *cached_checkpoint_path(const char *fingerprint)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "scsim", NULL);
    g_mkdir_with_parents(folder, 0700);
    return g_strdup_printf("%s/sweep-%.32s", folder, fingerprint);
}

/* Notes about the checkpoint stay out of the report, whose bytes no interruption may change. */
static ScCheckpoint *open_checkpoint(ScCall *call, ScSweep *sweep, const char *path,
                                     const char *fingerprint, GError **error)
{
    bool stale = false;
    const bool is_named = sc_call_flag(call, "checkpoint");
    ScCheckpoint *checkpoint =
        sc_checkpoint_open(path, fingerprint, sweep, &stale, is_named ? error : NULL);
    int64_t done = 0;
    for (int64_t i = 0; i < sweep->count; i++)
        done += sweep->points[i].done;
    if (checkpoint == NULL && !is_named)
        sc_call_tell(call, "note",
                     "this sweep could not be resumed; --checkpoint FILE would allow it");
    else if (stale)
        sc_call_tell(call, "note",
                     "starting again, as the inputs or settings have changed since %s", path);
    else if (done > 0)
        sc_call_tell(call, "note", "resuming, with %s of %s points done", sc_grouped(done).text,
                     sc_grouped(sweep->count).text);
    return checkpoint;
}

/* The points that are left are divided among the ranks. Only rank 0 has read the checkpoint. */
static GArray *find_my_points(const ScCall *call, const ScSweep *sweep)
{
    const ScCluster *cluster = sc_call_cluster(call);
    g_autofree uint64_t *done = g_new(uint64_t, sweep->count);
    for (int64_t i = 0; i < sweep->count; i++)
        done[i] = sweep->points[i].done;
    sc_cluster_sum(cluster, done, (size_t)sweep->count);
    GArray *mine = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (int64_t i = 0, left = 0; i < sweep->count; i++)
        if (!done[i] &&
            (cluster == NULL || sc_sweep_rank_of(left++, cluster->size) == cluster->rank))
            g_array_append_val(mine, i);
    return mine;
}

static void record_point(void *checkpoint, int64_t index, const ScPoint *point)
{
    if (checkpoint != NULL && point->status != SC_STATUS_CANCELLED)
        sc_checkpoint_add(checkpoint, index, point);
}

static void gather_points(const ScCall *call, ScSweep *sweep, const GArray *mine)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; sc_call_rank(call) > 0 && i < mine->len; i++) {
        int64_t index = g_array_index(mine, int64_t, i);
        sc_point_append_line(&sweep->points[index], index, lines);
    }
    g_autoptr(GByteArray) all = sc_cluster_gather(sc_call_cluster(call), lines->str, lines->len);
    if (sc_call_rank(call) == 0 && all->len > 0)
        sc_points_read_lines(sweep->points, sweep->count, (const char *)all->data, all->len);
}

static bool run_points(ScCall *call, ScSweep *sweep, GError **error)
{
    const char *named = sc_call_text(call, "checkpoint");
    g_autofree char *fingerprint =
        sc_sweep_fingerprint(sweep, sc_call_list(call, "set"), sc_call_text(call, "workload"));
    if (fingerprint == NULL && named != NULL)
        return sc_bad_input(error,
                            "--checkpoint needs the data and the workload in files, because it "
                            "cannot tell whether a stream has changed");
    g_autofree char *path = named != NULL || fingerprint == NULL
                                ? g_strdup(named)
                                : cached_checkpoint_path(fingerprint);
    g_autoptr(ScCheckpoint) checkpoint = NULL;
    if (path != NULL && sc_call_rank(call) == 0)
        checkpoint = open_checkpoint(call, sweep, path, fingerprint, error);
    if (*error != NULL)
        return false;
    g_autoptr(GArray) mine = find_my_points(call, sweep);
    if (path != NULL && sc_call_rank(call) > 0)
        checkpoint = sc_checkpoint_join(path);
    sc_sweep_run(sweep, (const int64_t *)(void *)mine->data, mine->len, record_point, checkpoint);
    if (!sc_caller_continues(&call->caller, error))
        return false;
    gather_points(call, sweep, mine);
    if (path != NULL && named == NULL && sc_call_rank(call) == 0)
        (void)g_unlink(path);
    return true;
}

/* The checkpoint counts as an input, so that no output can take its place. */
static bool protect_inputs(ScCall *call, const ScSweep *sweep, GError **error)
{
    const char *checkpoint = sc_call_text(call, "checkpoint");
    for (guint i = 0; i < sweep->inputs->len; i++)
        if (!sc_call_protect(call, sweep->inputs->pdata[i], error))
            return false;
    return sc_call_use_workload(call, sweep->workload, error) &&
           (checkpoint == NULL || sc_call_protect(call, checkpoint, error));
}

static bool report(ScCall *call, const ScExploration *exploration, ScSweep *sweep, FILE *csv,
                   GError **error)
{
    g_autoptr(GError) unanchored = NULL;
    ScAnchor anchor = {0};
    if (sweep->depth != SC_DEPTH_FIT &&
        !sc_anchor_find(exploration, sweep->workload, &anchor, &unanchored))
        sc_document_warn(call->document, "%s", unanchored->message);
    sweep->anchor_scale = anchor.scale;
    if (!sc_caller_continues(&call->caller, error) || !sc_sweep_check(sweep, error))
        return false;
    sc_report_sweep(call->document, sweep);
    if (csv != NULL) {
        g_autofree char *table = sc_report_sweep_csv(sweep);
        fputs(table, csv);
    }
    return true;
}

static bool run(ScCall *call, GError **error)
{
    const bool check_only = sc_call_flag(call, "check-only"), values = sc_call_flag(call, "values");
    if (sc_call_text(call, "vary") == NULL)
        return sc_bad_input(error,
                            "sweep needs something to vary, such as --vary machine.chips=1,2,4");
    if (check_only && values)
        return sc_bad_input(error, "--check-only runs nothing, so it cannot give --values");
    if (sc_call_workload_file(call, error) == NULL)
        return false;
    const ScExploration exploration = sc_call_exploration(call, 0);
    const ScDepth depth = check_only ? SC_DEPTH_FIT : values ? SC_DEPTH_VALUES : SC_DEPTH_TIMING;
    g_autoptr(ScSweep) sweep = sc_sweep_new(&exploration, sc_call_list(call, "vary"), depth, error);
    if (sweep == NULL)
        return false;
    if (check_only && sweep->workload->program.path != NULL)
        return sc_bad_input(
            error, "--check-only is for embedding workloads; a program of your own must be run");
    FILE *csv = NULL;
    return protect_inputs(call, sweep, error) &&
           sc_call_open(call, sc_call_text(call, "csv"), SC_OUTPUT_SWEEP_CSV, &csv, error) &&
           run_points(call, sweep, error) &&
           (sc_call_rank(call) > 0 || report(call, &exploration, sweep, csv, error));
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
    .flags = SC_TAKES_SET | SC_TAKES_THREADS | SC_TAKES_HTML | SC_USES_RANKS,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
