/* The instructions that print, name slices of the trace and check ranges, and what they leave. */
#pragma once

#include "sim/machine/observer.h"

typedef struct ScOp ScOp;
typedef struct ScUnitLog ScUnitLog;

/* Takes what the last launch printed, or returns NULL if it printed nothing. Units come in order,
 * and each line starts with its unit's name. It is there after a fault too. Free it with g_free. */
char *sc_machine_take_printed(ScMachine *machine);

/* Moves the last launch's warnings to an array of strings, which are freed with g_free. A source
 * line that has a warning there already gets no other. */
void sc_machine_take_warnings(ScMachine *machine, GPtrArray *warnings);

/* Keeps the first warning of each of a unit's instructions. */
void sc_unit_warn(ScUnit *unit, const ScOp *op, const char *format, ...) G_GNUC_PRINTF(3, 4);

void sc_unit_log_free(ScUnitLog *log);
void sc_debug_print_scalar(ScUnit *unit, const ScOp *op);
void sc_debug_print_vector(ScUnit *tile, const ScOp *op);

/* These return false after a fault. */
bool sc_debug_scope(ScUnit *unit, const ScOp *op);
bool sc_debug_out_of_range(ScUnit *unit, const ScOp *op, int64_t value);
bool sc_debug_check_vector(ScUnit *tile, const ScOp *op);
