/* Limits for a long job, from what a sample of its batches needed. */
#pragma once

#include "sim/explore/limits/tail.h"
#include "sim/host/partition.h"

enum { SC_DEFAULT_HORIZON = 1000000 }; /* batches that a recommendation should hold for */

/* The chance that a recommendation may fail within its horizon, which the stacks share. */
#define SC_HORIZON_RISK 0.1

/* The three things to size. The buffer is counted per core, unless it says otherwise. */
typedef enum { SC_NEED_IDS, SC_NEED_UNIQUE_IDS, SC_NEED_BUFFER, SC_NEED_KINDS } ScNeedKind;

/* Its key in a workload. */
const char *sc_need_key(ScNeedKind kind);
const ScLimit *sc_limit_of_kind(const ScLimits *limits, ScNeedKind kind);

/* What one stack needed in a run of batches. It starts zeroed. */
typedef struct {
    /* Both are of double[SC_NEED_KINDS]. */
    GArray *batches; /* each full batch */
    GArray *cores;   /* each full source core, while there are few batches */
    int64_t most[SC_NEED_KINDS];
    int64_t drawn_from; /* if the batches reuse one pool of samples, its size; otherwise 0 */
} ScNeedLog;

/* `asked` must come from SC_WANT_DETAIL. */
void sc_need_log_add(ScNeedLog *log, const ScStacks *stacks, const ScBatch *batch,
                     const ScStackBatch *asked);
void sc_need_log_clear(ScNeedLog *log);

/* One need of the full batches. */
ScSeries sc_need_log_series(const ScNeedLog *log, ScNeedKind kind);

/* Raises `needs` to what `horizon` more batches like the logged ones should stay within. */
void sc_need_log_predict(const ScNeedLog *log, const ScStacks *stacks, int64_t horizon,
                         int64_t needs[SC_NEED_KINDS]);

/* Limits that hold these needs, that XLA accepts, and that are no higher than the stack's shapes
 * allow. `list_lengths` is NULL, or gives by feature the most IDs that a sample can have, or 0. */
ScLimits sc_limits_for_needs(const ScStacks *stacks, int stack, const int64_t needs[SC_NEED_KINDS],
                             const int64_t *list_lengths);

/* All of that at the default horizon, for a job that has only recorded each batch's need. Of the
 * stacks it uses their count, their cores, and this one's tables and features if it has any. */
void sc_limits_recommend_from_needs(const ScStacks *stacks, int stack, const ScStackNeed *needs,
                                    int64_t count, ScLimits *limits);
