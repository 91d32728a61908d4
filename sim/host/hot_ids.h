/* The IDs that put the most entries into a partition. */
#pragma once

#include "sim/host/entries.h"

typedef struct {
    int feature;     /* in the workload: the one that has it most often */
    int32_t id;      /* a row of that feature's table */
    int64_t entries; /* 0: there is no such ID */
} ScHotId;

/* Merges the IDs of one sorted partition into `ranking`, which holds `count`, the hottest first. */
void sc_rank_hot_ids(const ScStacks *stacks, const ScStack *stack, const ScEntries *entries,
                     const ScPart *part, ScHotId *ranking, int count);

/* Over all partitions of one source core. No limit below its entries can be met by
 * `minibatching: vocab`, which keeps the entries of an ID together. */
ScHotId sc_hottest_id(const ScStacks *stacks, const ScStack *stack, const ScBatch *batch,
                      int source);

/* Whether the rows that a feature looks up are its IDs as the data spells them. */
bool sc_rows_are_ids(const ScFeature *feature);

/* "ID 0 of viewed", or "row 17 of items" where the data spells it otherwise. */
char *sc_hot_id_title(const ScWorkload *workload, int feature, int64_t id);

/* Says that minibatching cannot split the ID, and what helps instead. */
char *sc_hot_id_advice(const ScWorkload *workload, ScHotId hot);
