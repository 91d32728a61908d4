/* What becomes of a partition that is over a limit. It is split into groups, which are hash
 * buckets or runs of samples or just one, and each group keeps what the limits allow. */
#pragma once

#include "sim/host/entries.h"
#include "sim/host/partition.h"

/* One stack of the batch being partitioned. */
typedef struct {
    const ScStacks *stacks;
    const ScStack *stack;
    const ScCluster *cluster;
    int first_core, end_core;        /* that this rank prepares */
    int64_t max_ids, max_unique_ids; /* INT64_MAX while `auto` */
    bool detail;
    ScEntries *cores; /* cleared as soon as nothing more needs them */
    uint64_t cuts;    /* as of sc_bucket_cuts */
    ScStackBatch *out;
} ScStackWork;

static inline bool sc_part_overflows(const ScStackWork *work, const ScPart *part)
{
    return part->ids > work->max_ids || part->unique_ids > work->max_unique_ids;
}

void sc_group_by_bucket(const ScStackWork *work, ScEntries *entries, ScPart *part);

/* The fewest equal groups of samples in which every partition fits, else the most allowed. */
int sc_fewest_sample_groups(const ScStackWork *work);

/* The group of each of the stack's rows. */
uint16_t *sc_sample_groups(const ScStackWork *work, int group_count);
void sc_group_by_samples(ScEntries *entries, const uint16_t *row_groups);

/* Notes the partition's cuts and excess, and removes the entries over the limits from it. With one
 * group, `groups` need not be filled. */
void sc_apply_limits(ScStackWork *work, int source, ScPart *part, int group_count);

/* The same for all partitions of the core that the collector has just counted, with one group. */
void sc_apply_limits_to_counts(ScStackWork *work, int source, ScCollector *collector);

void sc_note_lost(ScStackWork *work, int source, uint32_t entry);
