#include "sim/explore/search/sweep.h"

#include <math.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/input/files.h"

/* Points tried before a sweep is taken to have no valid one. */
enum { MOST_PROBES = 1000, PROBE_STRIDE = 15485863 };

static int64_t stride_of(const ScSweep *sweep, guint axis)
{
    int64_t stride = 1;
    for (guint later = axis + 1; later < sweep->variations->len; later++)
        stride *= sc_sweep_variation(sweep, later)->values->len;
    return stride;
}

static int64_t position_on(const ScSweep *sweep, int64_t point, guint axis)
{
    return point / stride_of(sweep, axis) % sc_sweep_variation(sweep, axis)->values->len;
}

static int64_t moved_to(const ScSweep *sweep, int64_t point, guint axis, int64_t position)
{
    return point + (position - position_on(sweep, point, axis)) * stride_of(sweep, axis);
}

const char *sc_sweep_value(const ScSweep *sweep, int64_t point, guint axis)
{
    return sc_sweep_variation(sweep, axis)->values->pdata[position_on(sweep, point, axis)];
}

/* A point's KEY=VALUE settings, for g_strfreev. */
static char **point_changes(const ScSweep *sweep, int64_t point)
{
    GPtrArray *changes = g_ptr_array_new();
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
            g_ptr_array_add(changes,
                            g_strconcat(*key, "=", sc_sweep_value(sweep, point, axis), NULL));
    g_ptr_array_add(changes, NULL);
    return (char **)g_ptr_array_free(changes, FALSE);
}

static bool add_variation(ScSweep *sweep, GHashTable *keys, const char *text, GError **error)
{
    ScVariation *variation = sc_variation_parse(text, error);
    if (variation == NULL)
        return false;
    g_ptr_array_add(sweep->variations, variation);
    for (char **key = variation->keys; *key != NULL; key++) {
        if (!g_hash_table_add(keys, *key))
            return sc_bad_input(error, "--vary names %s twice; list all of its values once", *key);
    }
    sweep->count *= variation->values->len;
    if (sweep->count <= SC_MAX_SWEEP_POINTS)
        return true;
    return sc_bad_input(error,
                        "with %s the sweep has %s points, more than the limit of %s\n"
                        "  take larger steps, or split it into several sweeps",
                        variation->name, sc_grouped(sweep->count).text,
                        sc_grouped(SC_MAX_SWEEP_POINTS).text);
}

static ScWorkload *load_point(const ScSweep *sweep, int64_t point, GError **error)
{
    g_auto(GStrv) changes = point_changes(sweep, point);
    return sc_explorer_workload(sweep->explorer, changes, error);
}

/* The stride is a prime above any count, so the probes are distinct and spread over the grid. */
static int64_t find_valid_point(ScSweep *sweep, GError **error)
{
    for (int64_t probe = 0; probe < MIN(sweep->count, MOST_PROBES); probe++) {
        int64_t point = probe * PROBE_STRIDE % sweep->count;
        sweep->workload = load_point(sweep, point, NULL);
        if (sweep->workload != NULL)
            return point;
    }
    sweep->workload = load_point(sweep, 0, error);
    return -1;
}

static void add_inputs(ScSweep *sweep, const ScWorkload *workload)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(inputs, g_strdup(workload->path));
    for (guint i = 0; i < workload->inputs->len; i++)
        g_ptr_array_add(inputs, g_strdup(workload->inputs->pdata[i]));
    /* The files in a folder can change while the folder does not. */
    GPtrArray *files = workload->data.paths ? sc_data_files(workload->data.paths, NULL) : NULL;
    if (files != NULL)
        g_ptr_array_extend_and_steal(inputs, files);
    if (workload->programs != NULL)
        g_ptr_array_add(inputs, g_build_filename(workload->programs, "*.s", NULL));
    for (guint i = 0; i < inputs->len; i++)
        if (!g_ptr_array_find_with_equal_func(sweep->inputs, inputs->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(sweep->inputs, g_strdup(inputs->pdata[i]));
}

/* A varied value may name a file, unless it comes from a range. */
static bool find_inputs(ScSweep *sweep, int64_t valid_point, GError **error)
{
    add_inputs(sweep, sweep->workload);
    for (guint axis = 0; axis < sweep->variations->len; axis++) {
        const ScVariation *variation = sc_sweep_variation(sweep, axis);
        for (guint i = 0; i < variation->values->len && !variation->is_range; i++) {
            g_autoptr(ScWorkload) workload =
                load_point(sweep, moved_to(sweep, valid_point, axis, i), NULL);
            if (workload == NULL)
                continue;
            if (sweep->depth != SC_DEPTH_FIT && !sc_check_repeatable(workload, error))
                return false;
            add_inputs(sweep, workload);
        }
    }
    return sweep->depth == SC_DEPTH_FIT || sc_check_repeatable(sweep->workload, error);
}

ScSweep *sc_sweep_new(const ScExploration *exploration, const char *const *variations,
                      ScDepth depth, GError **error)
{
    g_autoptr(ScSweep) sweep = g_new(ScSweep, 1);
    *sweep = (ScSweep){
        .variations = g_ptr_array_new_with_free_func((GDestroyNotify)sc_variation_free),
        .depth = depth,
        .count = 1,
        .inputs = g_ptr_array_new_with_free_func(g_free),
        .explorer = sc_explorer_new(exploration),
    };
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *variations != NULL; variations++)
        if (!add_variation(sweep, keys, *variations, error))
            return NULL;
    sweep->points = g_new0(ScPoint, sweep->count);
    int64_t valid_point = find_valid_point(sweep, error);
    if (valid_point < 0 || !find_inputs(sweep, valid_point, error))
        return NULL;
    return g_steal_pointer(&sweep);
}

void sc_sweep_free(ScSweep *sweep)
{
    for (int64_t i = 0; sweep->points != NULL && i < sweep->count; i++)
        sc_point_clear(&sweep->points[i]);
    g_free(sweep->points);
    g_clear_pointer(&sweep->workload, sc_workload_free);
    g_ptr_array_unref(sweep->variations);
    g_ptr_array_unref(sweep->inputs);
    sc_explorer_free(sweep->explorer);
    g_free(sweep);
}

typedef struct {
    ScSweep *sweep;
    const int64_t *points;
    int64_t count;
    void (*finished)(void *data, int64_t index, const ScPoint *point);
    void *data;
} Run;

/* Last first: values mostly grow, and a long point begun late would leave other threads idle. */
static void run_point(ScWorker *worker, int64_t job, void *data)
{
    const Run *run = data;
    int64_t index = run->points[run->count - 1 - job];
    g_auto(GStrv) changes = point_changes(run->sweep, index);
    run->sweep->points[index] = sc_worker_evaluate(worker, changes, run->sweep->depth);
    if (run->finished != NULL)
        run->finished(run->data, index, &run->sweep->points[index]);
}

void sc_sweep_run(ScSweep *sweep, const int64_t *points, int64_t count,
                  void (*finished)(void *data, int64_t index, const ScPoint *point), void *data)
{
    Run run = {sweep, points, count, finished, data};
    sc_explorer_each(sweep->explorer, "point", count, run_point, &run);
}

/* Each run of `ranks` positions goes to every rank once, but from a start that has no period: in
 * plain turns, one rank could get all the points where the last key has its costly value. */
int sc_sweep_rank_of(int64_t position, int ranks)
{
    int64_t digit_sum = 0;
    for (; ranks > 1 && position > 0; position /= ranks)
        digit_sum += position % ranks;
    return (int)(digit_sum % ranks);
}

bool sc_sweep_check(const ScSweep *sweep, GError **error)
{
    for (int64_t i = 0; i < sweep->count; i++)
        if (sweep->points[i].status != SC_STATUS_BAD_INPUT ||
            g_strcmp0(sweep->points[i].message, sweep->points[0].message) != 0)
            return true;
    if (sweep->count == 1)
        return true;
    g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT, sweep->points[0].message);
    return false;
}

/* True if points that differ only on this axis were compared, and none differed in the figure. */
static bool never_moves(const ScSweep *sweep, guint axis, ScMetric metric)
{
    bool compared = false;
    for (int64_t i = 0; i < sweep->count; i++) {
        if (position_on(sweep, i, axis) == 0)
            continue;
        const ScPoint *point = &sweep->points[i];
        const ScPoint *before = &sweep->points[i - stride_of(sweep, axis)];
        if (isnan(point->metrics[metric]) || isnan(before->metrics[metric]))
            continue;
        if (point->metrics[metric] != before->metrics[metric] ||
            point->metrics[SC_METRIC_HBM_BYTES] != before->metrics[SC_METRIC_HBM_BYTES])
            return false;
        compared = true;
    }
    return compared;
}

GPtrArray *sc_sweep_warnings(const ScSweep *sweep)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    for (guint axis = 0; axis < sweep->variations->len; axis++) {
        const char *name = sc_sweep_variation(sweep, axis)->name;
        bool unique = g_str_has_suffix(name, "max_unique_ids_per_partition");
        if ((unique || g_str_has_suffix(name, "max_ids_per_partition")) &&
            never_moves(sweep, axis, unique ? SC_METRIC_UNIQUE_IDS_LIMIT : SC_METRIC_IDS_LIMIT))
            sc_warn(warnings,
                    "varying %s changed no stack's memory: limits under "
                    "`stacks:` come first, then those of a table that is "
                    "alone in its stack, then the top-level ones",
                    name);
    }
    return warnings;
}

static double speed_of(const ScPoint *point)
{
    double rate = point->metrics[SC_METRIC_SAMPLES_PER_SECOND];
    return isnan(rate) ? 1 / sc_point_seconds(point) : rate;
}

int64_t sc_sweep_best(const ScSweep *sweep)
{
    int64_t best = -1;
    for (int64_t i = 0; i < sweep->count; i++) {
        const ScPoint *point = &sweep->points[i];
        if (point->status == SC_STATUS_OK && point->metrics[SC_METRIC_DROPPED_IDS] == 0 &&
            (best < 0 || speed_of(point) > speed_of(&sweep->points[best])))
            best = i;
    }
    return best;
}
