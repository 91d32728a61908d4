/* The installed library's whole surface. Everything else in it is hidden. */
#include "sim/api/scsim.h"

#include <math.h>

#include "config/node.h"
#include "sim/report/report.h"
#include "sim/run/simulate.h"

struct ScsimReport {
    cJSON *tree;
    char *text;
};

static cJSON *simulate(const ScWorkload *workload, unsigned flags, int threads)
{
    ScRunOptions options = {
        .threads = threads > 0 ? threads : (int)g_get_num_processors(),
        .timing_only = (flags & SCSIM_TIMING_ONLY) != 0,
        .verify = (flags & SCSIM_VERIFY) != 0,
        .start_up = true,
    };
    g_autoptr(ScResult) result = flags & SCSIM_CHECK_ONLY
                                     ? sc_simulate_check(workload, options.threads)
                                     : sc_simulate(workload, &options);
    return sc_report_json(result);
}

ScsimReport *scsim_run(const char *workload_path, const char *const *settings, unsigned flags,
                       int threads)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = NULL;
    if ((flags & SCSIM_VERIFY) && (flags & (SCSIM_TIMING_ONLY | SCSIM_CHECK_ONLY)))
        sc_node_fail(NULL, &error, "SCSIM_VERIFY needs values, which the other flags leave out");
    else
        workload = sc_workload_load(workload_path, settings, &error);
    g_autoptr(cJSON) tree =
        workload != NULL ? simulate(workload, flags, threads) : sc_json_report_new(error);
    ScsimReport *report = g_new(ScsimReport, 1);
    report->text = sc_json_print(tree);
    report->tree = cJSON_Parse(report->text); /* in which exact integers are numbers again */
    return report;
}

void scsim_free(ScsimReport *report)
{
    if (report == NULL)
        return;
    cJSON_Delete(report->tree);
    g_free(report->text);
    g_free(report);
}

static const cJSON *member(const ScsimReport *report, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    const cJSON *value = report->tree;
    for (char **step = steps; *step != NULL; step++) {
        guint64 index;
        if (cJSON_IsArray(value) &&
            g_ascii_string_to_unsigned(*step, 10, 0, G_MAXINT, &index, NULL))
            value = cJSON_GetArrayItem(value, (int)index);
        else
            value = cJSON_IsObject(value) ? cJSON_GetObjectItemCaseSensitive(value, *step) : NULL;
    }
    return value;
}

const char *scsim_status(const ScsimReport *report)
{
    return cJSON_GetStringValue(member(report, "status"));
}

const char *scsim_error(const ScsimReport *report)
{
    return cJSON_GetStringValue(member(report, "error.message"));
}

double scsim_number(const ScsimReport *report, const char *path)
{
    const cJSON *value = member(report, path);
    return cJSON_IsNumber(value) ? value->valuedouble : NAN;
}

const char *scsim_json(const ScsimReport *report)
{
    return report->text;
}

const char *scsim_version(void)
{
    return SC_VERSION;
}
