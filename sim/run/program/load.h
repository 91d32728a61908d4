/* A user's own program, from a file of assembly or of tile code. */
#pragma once

#include "config/workload.h"

/* Assembles `workload->program` with its constants and the machine's. Tile code is taken as it is.
 * `warnings` gets strings to free. */
ScProgram *sc_own_program_load(const ScWorkload *workload, GPtrArray *warnings, GError **error);

/* Fails if the program is for another machine, or its buffers do not fit in this one. */
bool sc_own_program_fits(const ScProgram *program, const ScWorkload *workload, GError **error);
