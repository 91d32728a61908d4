/* One grouping of the tables, and the settings that `tune` may choose for it. Private to the
 * search. */
#pragma once

#include "sim/explore/search/explorer.h"
#include "sim/explore/search/grouping.h"

/* A stack's limit is its need times `share`, or `ceiling` if that is lower. */
typedef struct {
    double share;
    int64_t ceiling;
} ScLimitRule;

typedef struct {
    ScGatherOperand operand;
    ScMinibatching minibatching;
    bool drops;
    bool sizes_buffers; /* to what the data needs, in place of the default */
    ScLimitRule ids, unique_ids;
} ScChoice;

typedef struct {
    ScWorker *worker;
    const ScWorkload *original;
    char **changes; /* that give the grouping, and clear the old limits */
    ScWorkload *workload;
    ScStacks *stacks;
    const ScStackNeed *needs;
    int64_t most_ids, most_unique_ids; /* that any stack needs */
} ScStackLayout;

/* `original` is the workload as the user has it, and `present` its grouping. NULL if these tables
 * cannot be stacked so. */
ScStackLayout *sc_layout_new(ScWorker *worker, const ScWorkload *original, GBytes *present,
                             GBytes *grouping);
void sc_layout_free(ScStackLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScStackLayout, sc_layout_free)

/* KEY=VALUE settings, for g_strfreev. Sizing the buffers of minibatches reads the data. */
char **sc_choice_changes(const ScStackLayout *layout, const ScChoice *choice);

/* Compiles, and reads no data. */
bool sc_choice_fits(const ScStackLayout *layout, const ScChoice *choice);

/* Reads the data, and runs nothing. Infinite if a batch is refused. */
double sc_choice_dropped_share(const ScStackLayout *layout, const ScChoice *choice);
