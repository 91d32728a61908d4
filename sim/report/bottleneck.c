#include "sim/report/bottleneck.h"

#include <math.h>

#include "sim/run/gains.h"

enum { RESOURCES_ON_SCREEN = 4 };

static const char *const methods[] = {[SC_GAIN_CRITICAL_PATH] = "critical_path",
                                      [SC_GAIN_ESTIMATE] = "estimate",
                                      [SC_GAIN_EXPERIMENT] = "experiment"};

static const struct {
    const char *name;
    unsigned phases;
} stages[] = {
    {"host", 1 << SC_PHASE_HOST | 1 << SC_PHASE_TRANSFER},
    {"launch", 1 << SC_PHASE_LAUNCH},
    {"forward", 1 << SC_PHASE_FORWARD},
    {"dense", 1 << SC_PHASE_DENSE_FORWARD | 1 << SC_PHASE_DENSE_BACKWARD},
    {"backward", 1 << SC_PHASE_BACKWARD},
};

/* The bottleneck comes first. */
static int compare_gains(const void *a, const void *b, void *data)
{
    const ScBottleneck *verdict = data;
    const ScResource x = *(const ScResource *)a, y = *(const ScResource *)b;
    const double left = x == verdict->resource ? INFINITY : verdict->gains[x].doubled_seconds;
    const double right = y == verdict->resource ? INFINITY : verdict->gains[y].doubled_seconds;
    return (left < right) - (left > right);
}

static void add_gain_data(cJSON *json, const ScResult *result, ScResource resource)
{
    const ScGain *gain = &result->bottleneck.gains[resource];
    sc_json_add_text(json, "resource", sc_resource_name(resource));
    sc_json_add_text(json, "title", sc_resource_title(resource));
    sc_json_add_text(json, "method", methods[gain->method]);
    sc_json_add_real(json, "doubled", gain->doubled_seconds / result->timing.step_seconds);
    if (!isnan(gain->unlimited_seconds))
        sc_json_add_real(json, "at_most", gain->unlimited_seconds / result->timing.step_seconds);
    cJSON *list = sc_json_add_array(json, "settings");
    g_auto(GStrv) settings = sc_resource_settings(result->workload, resource, 2);
    for (char **setting = settings; *setting != NULL; setting++)
        sc_json_add_text(list, NULL, *setting);
}

void sc_report_bottleneck_data(cJSON *report, const ScResult *result)
{
    const ScBottleneck *verdict = &result->bottleneck;
    cJSON *json = sc_json_add_object(report, "bottleneck");
    sc_json_add_text(json, "kind", sc_bottleneck_name(verdict->kind));
    sc_json_add_text(json, "resource", sc_resource_name(verdict->resource));
    sc_json_add_text(json, "evidence", verdict->evidence);
    sc_json_add_text(json, "advice", verdict->advice);

    ScResource order[SC_RESOURCE_COUNT];
    for (ScResource resource = 0; resource < SC_RESOURCE_COUNT; resource++)
        order[resource] = resource;
    g_qsort_with_data(order, SC_RESOURCE_COUNT, sizeof *order, compare_gains, (void *)verdict);
    cJSON *gains = sc_json_add_array(json, "gains");
    for (int i = 0; i < SC_RESOURCE_COUNT; i++)
        if (verdict->gains[order[i]].method != SC_GAIN_UNUSED)
            add_gain_data(sc_json_add_object(gains, NULL), result, order[i]);

    cJSON *stage_gains = sc_json_add_object(json, "stage_gains");
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        double seconds = 0;
        for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
            seconds += stages[i].phases >> phase & 1 ? result->timing.phase_seconds[phase] : 0;
        if (seconds > 0)
            sc_json_add_real(stage_gains, stages[i].name,
                             sc_gain_without_phases(result, stages[i].phases) /
                                 result->timing.step_seconds);
    }
}

static void add_largest_gains(ScDocument *document, const cJSON *gains)
{
    bool shows_estimate = false;
    int shown = 0;
    for (const cJSON *gain = gains->child; gain != NULL && shown < RESOURCES_ON_SCREEN;
         gain = gain->next) {
        const char *title = sc_json_find(gain, "title")->valuestring;
        const double percent = 100 * sc_json_find(gain, "doubled")->valuedouble;
        const bool is_estimate =
            g_str_equal(sc_json_find(gain, "method")->valuestring, methods[SC_GAIN_ESTIMATE]);
        if (shown++ == 0)
            sc_document_finding(document, "If 2x faster", "%s would save %s%.0f%% of the step",
                                title, is_estimate ? "~" : "", percent);
        else if (percent >= 2)
            sc_document_append(document, ", %s %s%.0f%%", title, is_estimate ? "~" : "", percent);
        else
            break;
        shows_estimate |= is_estimate;
    }
    if (shows_estimate)
        sc_document_append(document, " (~ is an estimate; `scsim run --gains` measures it)");
}

void sc_report_bottleneck(ScDocument *document, const ScResult *result)
{
    static const ScField columns[] = {{"resource", "title", SC_AS_TEXT},
                                      {"if 2x faster", "doubled", SC_AS_SHARE},
                                      {"at most", "at_most", SC_AS_SHARE},
                                      {"found by", "method", SC_AS_TEXT},
                                      {0}};
    const cJSON *gains = sc_json_find(sc_document_data(document), "bottleneck.gains");
    const cJSON *first = sc_json_find(sc_document_data(document), "bottleneck.stage_gains")->child;
    sc_document_finding(document, "Why", "%s", result->bottleneck.evidence);
    sc_document_finding(document, "What helps", "%s", result->bottleneck.advice);
    add_largest_gains(document, gains);
    for (const cJSON *stage = first; stage != NULL; stage = stage->next) {
        const bool is_kernel = result->stacks == NULL && g_str_equal(stage->string, "forward");
        const char *name = is_kernel ? "the tiles' work" : stage->string;
        if (stage == first)
            sc_document_finding(document, "If free", "%s would save %.0f%%", name,
                                100 * stage->valuedouble);
        else
            sc_document_append(document, ", %s %.0f%%", name, 100 * stage->valuedouble);
    }
    ScGrid *grid = sc_grid_of_json(gains, columns);
    for (int row = 0; row < sc_grid_rows(grid); row++)
        g_strdelimit(sc_grid_cell(grid, row, grid->columns - 1)->text, "_", ' ');
    sc_document_table(document, result->bottleneck.measured_in_full ? SC_EVERYWHERE : SC_IN_DETAILS,
                      "gains", "The share of a step that a faster resource would save", grid);
}
