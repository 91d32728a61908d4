/* A batch, as the host hands it to the cores: merged, partitioned, limited and laid out as CSR.
 *
 * A partition is what one source core asks of one owner core. An entry is one (column, sample)
 * pair in it: repeats of an ID within a sample have been merged. */
#pragma once

#include "sim/host/core_buffers.h"
#include "sim/input/batch.h"
#include "sim/machine/cluster.h"

/* A count, and the first partition that reaches it. */
typedef struct {
    int64_t count;
    int source, owner;
} ScPeak;

/* What one batch asks of one stack, before dropping and minibatching. */
typedef struct {
    int64_t max_ids, max_unique_ids, required_buffer_size;
    int64_t entries, unique_ids; /* summed over partitions */
    int64_t dropped_ids;         /* 0 in a batch that is refused */
} ScStackNeed;

typedef struct {
    int32_t source, owner;
    uint32_t ids, unique_ids;
} ScLoad;

typedef struct {
    ScStackNeed need;
    int fullest_source; /* the first with a partition of need.max_ids */
    int minibatches;
    ScCoreBuffers *cores; /* NULL without SC_WANT_BUFFERS, or if the batch is refused */

    /* The fullest partition, or piece of one that minibatching cannot split further, among those
     * over a limit. The counts are 0 if everything fits. */
    ScPeak excess_ids, excess_unique_ids;
    int64_t buffer_bound;    /* a size per core that is sure to hold the minibatches' padding too */
    int64_t buffer_overflow; /* entries that the suggested size has no room for */

    /* With SC_WANT_DETAIL. */
    GArray *loads;  /* of ScLoad: the partitions that are not empty, source by source */
    uint32_t *lost; /* [cores][rows]: IDs dropped, or that would be if allowed; NULL if none */
} ScStackBatch;

/* Over the whole batch, as read. Each is counted only if the table has that limit. */
typedef struct {
    int64_t ids, unique_ids;
} ScTableNeed;

typedef struct {
    int64_t step;
    /* A limit is exceeded and may not be: sim/host/demand.h words the error. */
    bool refused;
    ScStackBatch *stacks;
    int count;
    int cores;
    ScTableNeed *tables; /* as in the workload */
    /* The sample with the most IDs: with max_ids_per_chip_per_sample, or SC_WANT_DETAIL. */
    int64_t longest_sample, longest_sample_ids;
} ScPartitioned;

typedef enum {
    SC_WANT_COUNTS = 0, /* need, drops and minibatches alone, which is quicker */
    SC_WANT_BUFFERS = 1 << 0,
    SC_WANT_DETAIL = 1 << 1,
} ScWant;

/* In TensorFlow, allow_id_dropping covers only the buffer. */
static inline bool sc_drops_over_limits(const ScWorkload *workload)
{
    return workload->allow_id_dropping && workload->library != SC_LIBRARY_TENSORFLOW;
}

/* `want` is a set of ScWant. A limit that is still SC_AUTO holds everything. Several threads may
 * call this at once. No result depends on `threads`. */
ScPartitioned *sc_partition(const ScStacks *stacks, const ScBatch *batch, unsigned want,
                            int threads);

/* Every rank calls this at once, and prepares only the cores of its own chips. The counts that it
 * gets are those of the whole batch; the other cores' buffers are empty. */
ScPartitioned *sc_partition_among(const ScCluster *cluster, const ScStacks *stacks,
                                  const ScBatch *batch, unsigned want, int threads);
void sc_partitioned_free(ScPartitioned *partitioned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScPartitioned, sc_partitioned_free)
