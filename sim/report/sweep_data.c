/* A sweep as JSON and CSV, which have the same fields. */
#include <math.h>
#include <string.h>

#include "sim/base/text.h"
#include "sim/report/sweep.h"

static const struct {
    const char *name;
    bool is_count;
} fields[SC_METRIC_COUNT] = {
    [SC_METRIC_STEP_SECONDS] = {"step_seconds", false},
    [SC_METRIC_DROPPED_IDS] = {"dropped_ids", true},
    [SC_METRIC_LOOKUPS] = {"lookups", true},
    [SC_METRIC_SAMPLES_PER_SECOND] = {"samples_per_second", false},
    [SC_METRIC_STACKS] = {"stack_count", true},
    [SC_METRIC_MINIBATCHES] = {"minibatches", true},
    [SC_METRIC_NEEDED_IDS] = {"observed_max_ids", true},
    [SC_METRIC_NEEDED_UNIQUE_IDS] = {"observed_max_unique_ids", true},
    [SC_METRIC_IDS_LIMIT] = {"compiled_max_ids", true},
    [SC_METRIC_UNIQUE_IDS_LIMIT] = {"compiled_max_unique_ids", true},
    [SC_METRIC_SPMEM_BYTES] = {"spmem_bytes", true},
    [SC_METRIC_HBM_BYTES] = {"hbm_bytes", true},
    [SC_METRIC_HELD_OUT_LOSS] = {"held_out_loss", false},
    [SC_METRIC_HELD_OUT_AUC] = {"held_out_auc", false},
    [SC_METRIC_RMS_ERROR] = {"relative_rms_error", false},
};

static const char *const anchored_field = "anchored_step_seconds";

static int64_t as_count(double metric)
{
    return metric < 0x1p63 ? (int64_t)metric : INT64_MAX;
}

void sc_json_add_point(cJSON *json, const ScPoint *point)
{
    sc_json_add_text(json, "status", sc_status_name(point->status));
    for (ScMetric metric = 0; metric < SC_METRIC_COUNT; metric++) {
        double value = point->metrics[metric];
        if (fields[metric].name == NULL)
            continue;
        if (!isnan(value) && fields[metric].is_count)
            sc_json_add_int(json, fields[metric].name, as_count(value));
        else if (!isnan(value) || metric <= SC_METRIC_DROPPED_IDS) /* every point has these two */
            sc_json_add_real(json, fields[metric].name, value);
    }
    if (!isnan(sc_point_seconds(point)))
        sc_json_add_text(json, "bottleneck", sc_bottleneck_name(point->bottleneck));
    if (point->message != NULL)
        sc_json_add_text(sc_json_add_object(json, "error"), "message", point->message);
}

static void add_point(cJSON *points, const ScSweep *sweep, int64_t index)
{
    const ScPoint *point = &sweep->points[index];
    cJSON *json = sc_json_add_object(points, NULL);
    cJSON *settings = sc_json_add_object(json, "settings");
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
            sc_json_add_yaml(settings, *key, sc_sweep_value(sweep, index, axis));
    sc_json_add_point(json, point);
    double seconds = sc_point_seconds(point);
    if (!isnan(seconds) && sweep->anchor_scale > 0)
        sc_json_add_real(json, anchored_field, seconds * sweep->anchor_scale);
}

cJSON *sc_report_sweep_json(const ScSweep *sweep)
{
    cJSON *report = sc_json_report_new(NULL);
    g_autoptr(GPtrArray) warnings = sc_sweep_warnings(sweep);
    sc_json_add_warnings(report, warnings);
    int64_t best = sc_sweep_best(sweep);
    if (best >= 0)
        sc_json_add_int(report, "best_point", best);
    cJSON *points = sc_json_add_array(report, "points");
    for (int64_t i = 0; i < sweep->count; i++)
        add_point(points, sweep, i);
    return report;
}

static void add_cell(ScGrid *grid, double value, bool is_count)
{
    if (isnan(value))
        sc_grid_add(grid, "%s", "");
    else if (is_count)
        sc_grid_add(grid, "%" G_GINT64_FORMAT, as_count(value));
    else
        sc_grid_add(grid, "%s", sc_number_text(value).text);
}

static void add_row(ScGrid *grid, const ScSweep *sweep, int64_t index)
{
    const ScPoint *point = &sweep->points[index];
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
            sc_grid_add(grid, "%s", sc_sweep_value(sweep, index, axis));
    sc_grid_add(grid, "%s", sc_status_name(point->status));
    for (ScMetric metric = 0; metric < SC_METRIC_COUNT; metric++)
        if (fields[metric].name != NULL)
            add_cell(grid, point->metrics[metric], fields[metric].is_count);
    double seconds = sc_point_seconds(point);
    add_cell(grid, sweep->anchor_scale > 0 ? seconds * sweep->anchor_scale : NAN, false);
    sc_grid_add(grid, "%s", isnan(seconds) ? "" : sc_bottleneck_name(point->bottleneck));
    const char *message = point->message != NULL ? point->message : "";
    sc_grid_add(grid, "%.*s", (int)strcspn(message, "\n"), message);
}

char *sc_report_sweep_csv(const ScSweep *sweep)
{
    g_autoptr(ScGrid) grid = sc_grid_new("");
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
            sc_grid_add_column(grid, *key, false);
    sc_grid_add_column(grid, "status", false);
    for (ScMetric metric = 0; metric < SC_METRIC_COUNT; metric++)
        if (fields[metric].name != NULL)
            sc_grid_add_column(grid, fields[metric].name, true);
    sc_grid_add_column(grid, anchored_field, true);
    sc_grid_add_column(grid, "bottleneck", false);
    sc_grid_add_column(grid, "error", false);
    for (int64_t i = 0; i < sweep->count; i++)
        add_row(grid, sweep, i);
    return sc_grid_csv(grid);
}
