/* One grouping of the tables, and the settings that `tune` may choose for it. Private to the
 * search. */
#pragma once

#include "sim/explore/limits/recommend.h"
#include "sim/explore/search/explorer.h"
#include "sim/explore/search/grouping.h"

/* A value for each of a stack's limits. The buffer is a device's. */
typedef struct {
    int64_t of[SC_NEED_KINDS];
} ScStackSizes;

/* A stack's limit is its target times `share`, or `ceiling` if that is lower. */
typedef struct {
    double share;
    int64_t ceiling;
} ScLimitRule;

typedef struct {
    ScGatherOperand operand;
    ScMinibatching minibatching;
    bool drops;
    bool sizes_buffers; /* to their targets, in place of the default */
    ScLimitRule ids, unique_ids;
} ScChoice;

typedef struct {
    ScWorker *worker;
    const ScWorkload *original;
    char **changes; /* that give the grouping, and clear the old limits */
    ScWorkload *workload;
    ScStacks *stacks;
    ScStackSizes *needs, *targets; /* by stack: a target is the need, with room for later batches */
    int64_t most_ids, most_unique_ids; /* of any stack's target */
    double growth;                     /* the largest ratio of a target to its need, in IDs */
} ScStackLayout;

/* `original` is the workload as the user has it, and `present` its grouping. NULL if these tables
 * cannot be stacked so. The targets start at the needs. */
ScStackLayout *sc_layout_new(ScWorker *worker, const ScWorkload *original, GBytes *present,
                             GBytes *grouping);
void sc_layout_free(ScStackLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScStackLayout, sc_layout_free)

/* Raises each kind of target to at least that multiple of its need. */
void sc_layout_grow(ScStackLayout *layout, const double factors[SC_NEED_KINDS]);

/* Raises the targets to what `scsim limits` recommends, which reads the data again. */
bool sc_layout_recommend(ScStackLayout *layout, int64_t horizon);

/* "gather_operand=hbm", "minibatching=vocab" */
const char *sc_operand_setting(ScGatherOperand operand);
const char *sc_minibatching_setting(ScMinibatching minibatching);

/* KEY=VALUE settings, for g_strfreev. Sizing the buffers of minibatches reads the data. */
char **sc_choice_changes(const ScStackLayout *layout, const ScChoice *choice);

/* Compiles, and reads no data. */
bool sc_choice_fits(const ScStackLayout *layout, const ScChoice *choice);

/* Reads the data, and runs nothing. Infinite if a batch is refused. */
double sc_choice_dropped_share(const ScStackLayout *layout, const ScChoice *choice);
