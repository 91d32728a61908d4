/* The instructions that print, and that name slices of the trace. */
#pragma once

#include "sim/machine/observer.h"

typedef struct ScOp ScOp;

/* Takes what the last launch printed, or returns NULL if it printed nothing. Units come in order,
 * and each line starts with its unit's name. It is there after a fault too. Free it with g_free. */
char *sc_machine_take_printed(ScMachine *machine);

GHashTable *sc_debug_logs_new(void);
void sc_debug_print_scalar(ScUnit *unit, const ScOp *op);
void sc_debug_print_vector(ScUnit *tile, const ScOp *op);

/* `scope` and `endscope`. Returns false after a fault. */
bool sc_debug_scope(ScUnit *unit, const ScOp *op);
