/* Runs a user's own program: one launch a step, on every core. */
#pragma once

#include "sim/run/run.h"

/* Once it has been assembled, the program is the first of the result's `programs`. The result's
 * `arrays` are the buffers with a `to`, or if there is a value sink, all that the workload lists.
 */
void sc_own_run(ScResult *result, const ScRunOptions *options);

ScResult *sc_own_check(const ScWorkload *workload);
