/* A user's own program, from a file of assembly or of tile code. */
#pragma once

#include "sim/run/result.h"

/* Assembles `workload->program` with its constants and the machine's. Tile code is taken as it is.
 * `warnings` gets strings to free. */
ScProgram *sc_own_program_load(const ScWorkload *workload, GPtrArray *warnings, GError **error);

/* The same for assembly in memory, which `workload->program.path` names. */
ScProgram *sc_own_program_assemble(const ScWorkload *workload, const char *text,
                                   GPtrArray *warnings, GError **error);

/* Of ScLargestConstant: for each whole-number constant of the workload that decides whether the
 * buffers fit, its largest value that does, with the others as they are. */
GArray *sc_own_program_largest_constants(const ScWorkload *workload);

/* Fails if the program is for another machine, or its buffers do not fit in this one. */
bool sc_own_program_fits(const ScProgram *program, const ScWorkload *workload, GError **error);
