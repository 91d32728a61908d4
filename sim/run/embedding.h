/* A workload's embedding steps on the machine: the host's delivery of each batch, its lookups, and
 * in training its updates. */
#pragma once

#include "sim/run/runner.h"

typedef struct ScEmbeddingRun ScEmbeddingRun;

/* Builds the machine for a plan, which must fit. */
ScEmbeddingRun *sc_embedding_run_new(const ScPlan *plan, const ScRunOptions *options,
                                     GError **error);
void sc_embedding_run_free(ScEmbeddingRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScEmbeddingRun, sc_embedding_run_free)

/* Takes the batch. `weight` is the number of steps that it stands for: 1 unless sampling. */
bool sc_embedding_run_step(ScEmbeddingRun *run, ScHostBatch *batch, double weight, GError **error);

/* Completes the result, whose `steps`, counts and needs must be set. A mismatch is an error that
 * leaves the result complete. */
bool sc_embedding_run_finish(ScEmbeddingRun *run, ScResult *result, GError **error);

/* References on the host look in every core's buffers to learn which IDs were dropped. Otherwise a
 * core's buffers are needed only by its own rank, and only until they are in HBM. */
static inline bool sc_run_rereads_buffers(const ScWorkload *workload, const ScRunOptions *options)
{
    return workload->allow_id_dropping && !options->timing_only;
}

/* The ranks that divide the making of buffers, or NULL if each makes them all. */
static inline const ScCluster *sc_run_sharers(const ScWorkload *workload,
                                              const ScRunOptions *options)
{
    return sc_run_rereads_buffers(workload, options) ? NULL : options->cluster;
}
