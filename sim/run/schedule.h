/* The step loop: the order of a step's stages on the machine.
 *
 * Without pipelining a step goes through its forward stage, its dense part and its backward stage
 * in turn. With it, period k has the SparseCores run the backward stage of step k - 2 and then the
 * forward stage of step k, while the TensorCore works on step k - 1. The next period starts when
 * both sides are done. */
#pragma once

#include "sim/run/runner.h"

/* What the SparseCores do in a step: lookups and updates, or a user's program. */
typedef struct {
    bool (*forward)(void *data, ScStep *step, GError **error);
    bool (*backward)(void *data, ScStep *step, GError **error); /* may be NULL */
    void *data;
} ScStages;

typedef struct ScSchedule ScSchedule;

/* Fails if the workload's dense part cannot run on its machine. */
ScSchedule *sc_schedule_new(const ScWorkload *workload, ScRunner *runner, ScStages stages,
                            GError **error);
void sc_schedule_free(ScSchedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScSchedule, sc_schedule_free)

/* Starts a step, and takes its batch, which may be NULL. */
bool sc_schedule_step(ScSchedule *schedule, int64_t number, double weight, ScHostBatch *batch,
                      GError **error);

/* Drains the pipeline, and gives the result its times. The result's `steps` must be set. */
bool sc_schedule_finish(ScSchedule *schedule, ScResult *result, GError **error);
