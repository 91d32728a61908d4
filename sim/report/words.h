/* Numbers and names as reports word them, beyond those of sim/base/text.h. */
#pragma once

#include "sim/base/text.h"
#include "sim/run/result.h"

/* "72%", "0.4%"; a share of nothing is "0%". */
ScText sc_percent_text(double part, double whole);

/* "12.5 M" */
ScText sc_magnitude_text(double number);

/* "1 step", "1,024 steps" */
ScText sc_count_text(int64_t count, const char *noun);

/* "HBM latency" */
const char *sc_cause_title(ScCause cause);
const char *sc_phase_title(ScPhase phase);
const char *sc_bound_title(ScBound bound);

/* The stack's table if it has one, else "a + b" or "a + 25 more". */
char *sc_stack_title(const ScStacks *stacks, int stack);

/* All of its tables: "a, b, c". */
char *sc_stack_members(const ScStacks *stacks, int stack);
