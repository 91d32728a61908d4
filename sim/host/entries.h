/* From one source core's IDs to its partitions: merged and sorted, or only counted. */
#pragma once

#include "sim/host/stacks.h"
#include "sim/input/batch.h"

/* A partition that is not empty. */
typedef struct {
    int owner;
    uint32_t start; /* its first entry */
    uint32_t ids, unique_ids;
    uint8_t head_bits; /* once counted: the stack's limits keep no ID with more bits */
    bool hashed;       /* its entries' groups hold their buckets */
} ScPart;

/* In (owner, id, row) order. */
typedef struct {
    ScPart *parts;
    int part_count;
    int32_t *ids; /* rows of the owner's shard; this and the rest are NULL if only counted */
    int32_t *rows;
    uint32_t *repeats; /* the occurrences merged into each entry */
    float *gains;      /* filled only on request */
    uint16_t *groups;  /* the bucket or group of samples: left for minibatching to fill */
} ScEntries;

void sc_entries_clear(ScEntries *entries);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScEntries, sc_entries_clear)

/* Whether an owner, a row of its shard and a sample fit into one sort key. */
bool sc_entries_can_index(const ScStacks *stacks, const ScStack *stack);

/* Working memory for one batch, which is reused from core to core so that it stays in cache. */
typedef struct ScCollector ScCollector;

ScCollector *sc_collector_new(const ScStacks *stacks, const ScBatch *batch);
void sc_collector_free(ScCollector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScCollector, sc_collector_free)

ScEntries sc_collect_sorted(ScCollector *collector, const ScStack *stack, int source, bool gains);

/* Gives the parts alone, in no order and without their starts. */
ScEntries sc_collect_counts(ScCollector *collector, const ScStack *stack, int source);

/* Straight after sc_collect_counts, sorts the heads of some of its parts. The occurrences past the
 * heads are added to `*beyond`, and by row to `lost` unless that is NULL. */
ScEntries sc_collect_heads(ScCollector *collector, const ScPart *parts, int part_count,
                           uint32_t *lost, int64_t *beyond);
