#include "sim/explore/search/anchor.h"

#include <math.h>

#include "sim/base/message.h"

static guint count_settings(const char *const *settings)
{
    return settings != NULL ? g_strv_length((char **)settings) : 0;
}

/* How many of the settings describe the measured job. */
static guint count_measured_settings(const char *const *settings)
{
    guint count = count_settings(settings);
    while (count > 0 && !g_str_has_prefix(settings[count - 1], "measured_step_us="))
        count--;
    return count;
}

static ScAnchor anchor_at(const ScWorkload *workload, double simulated_seconds)
{
    double measured_seconds = workload->measured_step_us * 1e-6;
    return (ScAnchor){measured_seconds, simulated_seconds, measured_seconds / simulated_seconds};
}

bool sc_anchor_find(const ScExploration *exploration, const ScWorkload *workload, ScAnchor *anchor,
                    GError **error)
{
    *anchor = (ScAnchor){0};
    if (workload->measured_step_us <= 0)
        return true;
    if (!sc_check_repeatable(workload, error))
        return false;
    guint count = count_measured_settings(exploration->settings);
    g_autofree const char **settings = g_new0(const char *, count + 1);
    for (guint i = 0; i < count; i++)
        settings[i] = exploration->settings[i];
    ScExploration measured = *exploration;
    measured.settings = settings;
    g_autoptr(ScExplorer) explorer = sc_explorer_new(&measured);
    g_auto(ScPoint) point = sc_explorer_evaluate(explorer, NULL, SC_DEPTH_TIMING_ONLY);
    if (isnan(sc_point_seconds(&point)))
        return sc_fail(error, point.status,
                       "measured_step_us is not used, as the job that it measured does not run: %s",
                       point.message);
    *anchor = anchor_at(workload, sc_point_seconds(&point));
    return true;
}

bool sc_anchor_of_result(const ScExploration *exploration, const ScResult *result, ScAnchor *anchor,
                         GError **error)
{
    if (count_measured_settings(exploration->settings) < count_settings(exploration->settings))
        return sc_anchor_find(exploration, result->workload, anchor, error);
    *anchor = anchor_at(result->workload, result->timing.step_seconds);
    return true;
}
