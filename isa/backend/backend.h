/* The optimising back end. It turns a program that uses virtual registers into one that uses the
 * machine's own, and is what both hand-written assembly and compiled Pallas kernels go through.
 *
 * Virtual vectors have the hardware's width, so such a program may not use `setvl`. Registers that
 * the program names itself are left alone, and are never given to a virtual one. */
#pragma once

#include "isa/assemble.h"

/* The issue rules to schedule for. They change a program's speed, never its results. */
typedef struct {
    int scalar_slots, vector_slots, transcendental_cycles;
    int latency[SC_LATENCY_BRANCH + 1];
} ScIssueModel;

enum { SC_ISSUE_CONSTANTS = 3 + SC_LATENCY_BRANCH };

/* The model as constants for sc_assemble, which hands them on to the back end. */
void sc_issue_constants(const ScIssueModel *model, ScConstant constants[SC_ISSUE_CONSTANTS]);

/* Whether a constant of this name, such as NO_HOISTING, switches off an optimisation. */
bool sc_is_backend_switch(const char *name);

/* Replaces the program's code, and may add buffers for spilled registers. */
bool sc_backend_compile(ScProgram *program, const ScConstant *constants, int constant_count,
                        GError **error);
