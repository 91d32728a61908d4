/* Numbers and names as reports word them, beyond those of sim/base/text.h. */
#pragma once

#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/run/result.h"

/* What a number measures, which decides how it is shown. Values are in base units. */
typedef enum {
    SC_AS_TEXT, /* not a number */
    SC_AS_COUNT,
    SC_AS_SECONDS,
    SC_AS_BYTES,
    SC_AS_JOULES,
    SC_AS_SHARE,  /* 1 is 100% */
    SC_AS_RATE,   /* a large number, such as "1.62 M" */
    SC_AS_NUMBER, /* with all of its digits */
    SC_AS_REAL,   /* with four digits */
} ScQuantity;

/* NaN is "-". */
ScText sc_quantity_text(ScQuantity quantity, double value);

/* "72%", "0.4%"; a share of nothing is "0%". */
ScText sc_percent_text(double part, double whole);

/* "12.5 M" */
ScText sc_magnitude_text(double number);

/* "1 step", "1,024 steps" */
ScText sc_count_text(int64_t count, const char *noun);

/* A user's text, made safe to show: valid UTF-8, with '?' for control characters. For g_free. */
char *sc_printable(const char *text);

/* "HBM latency" */
const char *sc_cause_title(ScCause cause);
const char *sc_phase_title(ScPhase phase);
const char *sc_bound_title(ScBound bound);

/* "forward.s:12", without the folder. For g_free. */
char *sc_source_text(const char *file, uint32_t line);

/* The stack's table if it has one, else "a + b" or "a + 25 more". */
char *sc_stack_title(const ScStacks *stacks, int stack);

/* All of its tables: "a, b, c". */
char *sc_stack_members(const ScStacks *stacks, int stack);
