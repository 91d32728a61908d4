#include "sim/explore/search/uncertainty.h"

#include <math.h>

static ScSensitivity *sensitivity_at(const ScUncertainty *uncertainty, int64_t index)
{
    return &g_array_index(uncertainty->sensitivities, ScSensitivity, index);
}

static double time_with(ScWorker *worker, char **changes)
{
    g_auto(ScPoint) point = sc_worker_evaluate(worker, changes, SC_DEPTH_TIMING_ONLY);
    return sc_point_seconds(&point);
}

static char *setting_of(const ScFigure *figure, bool high)
{
    return g_strdup_printf("machine.%s=%s", figure->key, high ? figure->high : figure->low);
}

static void move_one(ScWorker *worker, int64_t index, void *data)
{
    const ScUncertainty *uncertainty = data;
    ScSensitivity *sensitivity = sensitivity_at(uncertainty, index / 2);
    const ScFigure *figure = sensitivity->figure;
    bool high = index % 2 == 1;
    g_autofree char *setting = setting_of(figure, high);
    bool moves = !g_str_equal(figure->value, high ? figure->high : figure->low);
    *(high ? &sensitivity->high_seconds : &sensitivity->low_seconds) =
        moves ? time_with(worker, (char *[]){setting, NULL}) : uncertainty->seconds;
}

/* Job 0 takes every figure to its faster end, and job 1 to its slower one. */
static void move_all(ScWorker *worker, int64_t index, void *data)
{
    ScUncertainty *uncertainty = data;
    double sign = index == 0 ? -1 : 1;
    double extreme = sign * uncertainty->seconds;
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < uncertainty->sensitivities->len; i++) {
        const ScSensitivity *sensitivity = sensitivity_at(uncertainty, i);
        double farthest = fmax(sign * sensitivity->low_seconds, sign * sensitivity->high_seconds);
        if (farthest > sign * uncertainty->seconds)
            g_ptr_array_add(changes, setting_of(sensitivity->figure,
                                                farthest == sign * sensitivity->high_seconds));
        extreme = fmax(extreme, farthest);
    }
    g_ptr_array_add(changes, NULL);
    *(index == 0 ? &uncertainty->fastest_seconds : &uncertainty->slowest_seconds) =
        sign * fmax(extreme, sign * time_with(worker, (char **)changes->pdata));
}

double sc_sensitivity_spread(const ScSensitivity *sensitivity, double seconds)
{
    return fmax(seconds, fmax(sensitivity->low_seconds, sensitivity->high_seconds)) -
           fmin(seconds, fmin(sensitivity->low_seconds, sensitivity->high_seconds));
}

static int compare_spreads(const void *a, const void *b, void *seconds)
{
    double left = sc_sensitivity_spread(a, *(double *)seconds);
    double right = sc_sensitivity_spread(b, *(double *)seconds);
    return (left < right) - (left > right);
}

static bool can_change_time(const ScWorkload *workload, const char *key)
{
    if (g_str_has_prefix(key, "cache."))
        return workload->machine.cache.bytes > 0;
    if (g_str_has_prefix(key, "tensorcore."))
        return sc_dense_has_work(workload);
    if (g_str_equal(key, "hbm.channels"))
        return !sc_workload_sets(workload, "machine.hbm.generation") &&
               !sc_workload_sets(workload, "machine.hbm.stacks");
    return !g_str_has_prefix(key, "energy.") && !g_str_equal(key, "hbm.reserved_gib");
}

static void list_figures(ScUncertainty *uncertainty, const ScWorkload *workload)
{
    for (int i = 0; i < uncertainty->preset->figure_count; i++) {
        ScSensitivity sensitivity = {.figure = &uncertainty->preset->figures[i]};
        const ScFigure *figure = sensitivity.figure;
        g_autofree char *key = g_strconcat("machine.", figure->key, NULL);
        if ((figure->mark == SC_MARK_ASSUMED || figure->mark == SC_MARK_REPORTED) &&
            figure->low != NULL && can_change_time(workload, figure->key) &&
            !sc_workload_sets(workload, key))
            g_array_append_val(uncertainty->sensitivities, sensitivity);
    }
}

ScUncertainty *sc_uncertainty_new(const ScExploration *exploration, const ScResult *result,
                                  GError **error)
{
    const ScWorkload *workload = result->workload;
    if (!sc_check_repeatable(workload, error))
        return NULL;
    ScPreset *preset = sc_preset_load(workload->machine.preset, error);
    if (preset == NULL)
        return NULL;
    ScUncertainty *uncertainty = g_new(ScUncertainty, 1);
    *uncertainty = (ScUncertainty){
        .preset = preset,
        .seconds = result->timing.step_seconds,
        .sensitivities = g_array_new(FALSE, FALSE, sizeof(ScSensitivity)),
    };
    list_figures(uncertainty, workload);
    g_autoptr(ScExplorer) explorer = sc_explorer_new(exploration);
    sc_explorer_each(explorer, "variant", 2 * (int64_t)uncertainty->sensitivities->len, move_one,
                     uncertainty);
    sc_explorer_each(explorer, "extreme", 2, move_all, uncertainty);
    g_array_sort_with_data(uncertainty->sensitivities, compare_spreads, &uncertainty->seconds);
    return uncertainty;
}

void sc_uncertainty_free(ScUncertainty *uncertainty)
{
    g_array_unref(uncertainty->sensitivities);
    sc_preset_free(uncertainty->preset);
    g_free(uncertainty);
}
