/* A workload's batches, read and partitioned ahead on threads and handed over in order. */
#pragma once

#include "sim/host/demand.h"
#include "sim/input/source.h"

typedef struct {
    ScBatch *batch;
    ScPartitioned *partitioned;
    double progress; /* as sc_source_progress was after this batch */
} ScHostBatch;

void sc_host_batch_free(ScHostBatch *prepared);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScHostBatch, sc_host_batch_free)

typedef struct ScFeed ScFeed;

/* Opens the data. `want` is as for sc_partition. All work is done within sc_feed_next, which keeps
 * at most twice `threads` batches waiting. */
ScFeed *sc_feed_open(const ScStacks *stacks, unsigned want, int threads, GError **error);

/* The same on every rank at once. Each reads whole batches, but partitions as sc_partition_among.
 */
ScFeed *sc_feed_open_among(const ScCluster *cluster, const ScStacks *stacks, unsigned want,
                           int threads, GError **error);
void sc_feed_free(ScFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScFeed, sc_feed_free)

/* NULL without an error is the end. Refused batches are handed over like any other. */
ScHostBatch *sc_feed_next(ScFeed *feed, GError **error);

/* Counts the remaining batches into the demand, without building their buffers. After a refused
 * batch, this and then sc_demand_check give the error that speaks of the whole data. */
bool sc_feed_drain(ScFeed *feed, GError **error);

/* Of the batches handed over or drained. */
const ScDemand *sc_feed_demand(const ScFeed *feed);

/* For its counts and warnings, once the feed has ended. */
const ScSource *sc_feed_source(const ScFeed *feed);

/* Replaces `auto` limits, if there are any, by what the data needs. */
bool sc_stacks_resolve_limits(ScStacks *stacks, int threads, GError **error);
bool sc_stacks_resolve_limits_among(const ScCluster *cluster, ScStacks *stacks, int threads,
                                    GError **error);

/* Refuses `auto` limits on data that can be read only once. */
bool sc_stacks_check_auto_limits(const ScStacks *stacks, GError **error);
