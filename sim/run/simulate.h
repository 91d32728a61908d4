/* Runs any workload, of embeddings or of a user's own program, under the checks that it asks for.
 * Like sc_run and sc_check, these always give a result. */
#pragma once

#include "sim/run/run.h"

/* An observer in the options sees the run too, before the checks do. */
ScResult *sc_simulate(const ScWorkload *workload, const ScRunOptions *options);

/* Compiles or assembles only. */
ScResult *sc_simulate_check(const ScWorkload *workload, int threads);
