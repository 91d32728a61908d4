/* Replaces a run's estimated gains by measured ones, by running again on a machine in which one
 * resource is faster, and then names the bottleneck anew. */
#pragma once

#include "sim/explore/search/explorer.h"
#include "sim/run/run.h"

/* Runs one step, on `first_batch` unless the workload is a user's own program, for as many
 * resources as fit in about half of the run's own cost, the most promising first. `options` are
 * those of the run. Under MPI every rank must call it. */
void sc_measure_affordable_gains(const ScExploration *exploration, const ScRunOptions *options,
                                 ScBatch *first_batch, ScResult *result);

/* Runs the whole workload twice for every resource: doubled, and all but unlimited. */
bool sc_measure_all_gains(const ScExploration *exploration, const ScRunOptions *options,
                          ScResult *result, GError **error);
