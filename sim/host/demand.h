/* What the batches so far have asked of the limits, and the refusal if that was too much. */
#pragma once

#include "sim/host/hot_ids.h"
#include "sim/host/partition.h"

/* The steps that went over one limit. */
typedef struct {
    int64_t steps; /* 0: none did, and the rest means nothing */
    int64_t first_step;
    ScPeak first;
    int64_t most; /* the lowest limit that all of them meet */
} ScExcess;

typedef struct {
    ScStackNeed need; /* the first three are maxima over the steps, the others totals */
    int minibatches;  /* the most in a step */
    int64_t buffer_bound, buffer_overflow;
    ScExcess ids, unique_ids;
    ScHotId hottest; /* sought only in batches over a limit, or partitioned with SC_WANT_DETAIL */
} ScStackDemand;

typedef struct {
    ScExcess ids, unique_ids;
} ScTableDemand;

typedef struct {
    const ScStacks *of;
    int64_t steps;
    bool refused;
    ScStackDemand *stacks;
    ScTableDemand *tables; /* as in the workload */
    ScExcess sample_ids;   /* over max_ids_per_chip_per_sample */
    int64_t first_long_sample;
    int64_t longest_sample_ids;
} ScDemand;

ScDemand *sc_demand_new(const ScStacks *stacks);
void sc_demand_free(ScDemand *demand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScDemand, sc_demand_free)

/* Batches are added in the order of their steps. */
void sc_demand_add(ScDemand *demand, const ScBatch *batch, const ScPartitioned *partitioned);

/* Fails with SC_STATUS_LIMIT_EXCEEDED if a batch was refused. The message names the values that
 * would do for all the batches added, so add the rest of the data first. Otherwise it is
 * sc_stacks_check_buffers. */
bool sc_demand_check(const ScDemand *demand, GError **error);

/* The same, for all but the limits per partition and the need for buffer. */
bool sc_demand_check_totals(const ScDemand *demand, GError **error);

/* The first stack in which one ID alone is over max_ids_per_partition, or -1. */
int sc_demand_stack_with_hot_id(const ScDemand *demand);

/* Adds a warning, to an array of char *, for each stack that dropped IDs. */
void sc_demand_warn(const ScDemand *demand, GPtrArray *warnings);

/* A suggested_coo_buffer_size that holds every batch so far, under the stack's present limits. */
int64_t sc_demand_buffer_size(const ScDemand *demand, int stack);

/* Replaces `auto` limits by the need of a pass over all the data that was made under them. */
bool sc_stacks_settle_limits(ScStacks *stacks, const ScDemand *demand, GError **error);
