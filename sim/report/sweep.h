/* A finished sweep, for people, scripts and spreadsheets. Free text with g_free. */
#pragma once

#include "sim/base/text.h"
#include "sim/explore/search/sweep.h"
#include "sim/report/findings.h"
#include "sim/report/grid.h"
#include "sim/report/report.h"

/* The outcomes and the best point, a map if two keys vary, and the points if they are few. */
char *sc_report_sweep_text(const ScSweep *sweep, bool details);
cJSON *sc_report_sweep_json(const ScSweep *sweep);
char *sc_report_sweep_html(const ScSweep *sweep);
