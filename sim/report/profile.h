/* Programs as reports show them: their buffers, and with --profile their source lines, each with
 * its executions, cycles and stall causes. Free text with g_free. */
#pragma once

#include "sim/report/json.h"
#include "sim/run/program/final_state.h"
#include "sim/run/result.h"

/* Adds `program`: its length, memory and buffers. */
void sc_report_program_json(const ScProgram *program, cJSON *report);

/* What `check` says of a user's own program. */
char *sc_report_program_text(const ScProgram *program, const ScWorkload *workload);

/* Empty if the result has no profiles. */
char *sc_report_profile_text(const ScResult *result);

/* Adds `profile`, if the result has any. */
void sc_report_profile_json(const ScResult *result, cJSON *report);

/* Text guesses which words are floats; JSON gives every word as a signed integer. */
char *sc_report_state_text(const ScFinalState *state);
void sc_report_state_json(const ScFinalState *state, cJSON *report);
