/* Parts of reports that the files of this folder share. */
#pragma once

#include "sim/explore/energy.h"
#include "sim/report/report.h"

/* result_data.c: the error, the warnings and the data fields of a check or a run. */
void sc_report_result_data(ScDocument *document, const ScResult *result);
void sc_json_add_range(cJSON *parent, const char *key, ScRange range);

/* estimate.c: the answer to "how long does it take?", which needs the data fields; and the energy.
 */
void sc_report_time(ScDocument *document, const ScResult *result);
void sc_report_energy(ScDocument *document, const ScResult *result);

/* plan.c: the answer to "does it fit?", and the sections on memory, which need the data fields. */
void sc_report_fit(ScDocument *document, const ScResult *result);
void sc_report_memory(ScDocument *document, const ScResult *result, ScWhere where);

/* program.c: what `check` says of a user's own program. */
void sc_report_program_check(ScDocument *document, const ScResult *result);
void sc_report_largest_constants(ScDocument *document, const ScResult *result);
void sc_report_printed(ScDocument *document, const ScResult *result);

/* run.c: the answer to "are the values right?", if they were compared. */
void sc_report_verification(ScDocument *document, const ScResult *result);

/* profile.c: the programs' source lines with their cycles, if the result has them. */
void sc_report_profile(ScDocument *document, const ScResult *result);

/* timeline.c: the section that shows the first steps. */
void sc_report_timeline(ScDocument *document, const ScResult *result, const ScTimeline *timeline);

/* sweep.c: gives `json` the fields of a point, other than its settings. */
void sc_json_add_point(cJSON *json, const ScPoint *point, double anchor_scale);

/* A cell with a stack's title. */
void sc_grid_add_stack(ScGrid *grid, const ScStacks *stacks, int stack);
