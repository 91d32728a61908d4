/* A finished sweep, for people, scripts and spreadsheets. Free text with g_free. */
#pragma once

#include "sim/base/text.h"
#include "sim/explore/search/sweep.h"
#include "sim/report/findings.h"
#include "sim/report/grid.h"
#include "sim/report/json.h"

/* The outcomes and the best point, a map if two keys vary, and the points if they are few. */
char *sc_report_sweep_text(const ScSweep *sweep, bool details);
cJSON *sc_report_sweep_json(const ScSweep *sweep);
char *sc_report_sweep_csv(const ScSweep *sweep);
char *sc_report_sweep_html(const ScSweep *sweep);

/* Gives `json` the members of a sweep's point, but for its settings. */
void sc_json_add_point(cJSON *json, const ScPoint *point);

/* The rest is shared by the text and the page. */

typedef enum {
    SC_OUTCOME_FITS,
    SC_OUTCOME_DROPS,
    SC_OUTCOME_EXCEEDS,
    SC_OUTCOME_OVERFLOWS,
    SC_OUTCOME_FAILS,
    SC_OUTCOME_COUNT
} ScOutcome;

typedef struct {
    const char *word, *meaning;
    char letter;
    uint32_t colour;
} ScOutcomeStyle;

ScOutcome sc_point_outcome(const ScPoint *point);
const ScOutcomeStyle *sc_outcome_style(ScOutcome outcome);

/* What a map's cell says: the step time, or else the outcome. */
ScText sc_point_label(const ScPoint *point);

/* "a=1, b=2" */
char *sc_sweep_point_title(const ScSweep *sweep, int64_t point);

GArray *sc_sweep_findings(const ScSweep *sweep);

/* The first `most` points, without the figures that are unknown or say nothing. */
ScGrid *sc_table_of_points(const ScSweep *sweep, int64_t most);
