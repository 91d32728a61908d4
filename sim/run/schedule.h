/* The order of a step's stages on the machine, and the time that each took.
 *
 * Without pipelining a batch goes through lookup, dense part and update in turn. With it, cycle k
 * has the SparseCores update batch k - 2 and then look up batch k, while the TensorCore works on
 * batch k - 1; the next cycle starts when both are done. */
#pragma once

#include "sim/host/feed.h"
#include "sim/run/run.h"

/* Tells the options' callback, if there is one; fails if that cancels the run. */
bool sc_run_progress(const ScRunOptions *options, double steps, double share, GError **error);

typedef struct ScSchedule ScSchedule;

/* Builds the machine for the result's plan, which must fit. */
ScSchedule *sc_schedule_new(ScResult *result, const ScRunOptions *options, GError **error);
void sc_schedule_free(ScSchedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScSchedule, sc_schedule_free)

/* Takes the batch. `weight` is the number of steps that it stands for: 1 unless sampling. */
bool sc_schedule_step(ScSchedule *schedule, ScHostBatch *fed, double weight, GError **error);

/* Drains the pipeline and completes the result, whose `steps` and counts must be set. A mismatch
 * is an error that leaves the result complete. */
bool sc_schedule_finish(ScSchedule *schedule, GError **error);
