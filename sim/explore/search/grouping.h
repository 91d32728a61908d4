/* Ways to divide a workload's tables into stacks, and to leave some to the TensorCore.
 *
 * A grouping is a GBytes of one int per table: the number of its stack, counted in the order of the
 * tables, or one of the two values below. Equal groupings therefore have equal bytes. */
#pragma once

#include "sim/host/stacks.h"

enum { SC_ON_TENSORCORE = -1, SC_NOT_USED = -2 };

typedef struct {
    const ScWorkload *workload;
    bool may_restack, may_move; /* between stacks; to and from the TensorCore */
} ScFreedom;

GBytes *sc_grouping_of(const ScStacks *stacks);

static inline const int *sc_grouping_stacks(GBytes *grouping)
{
    return g_bytes_get_data(grouping, NULL);
}

/* Each of these appends groupings to `found`, which owns them. Some may come twice. */

/* With the same tables on the TensorCore: all that can be together, the tables of each width in one
 * stack or in more and more, and each table alone. */
void sc_grouping_add_styles(const ScFreedom *freedom, GBytes *from, GPtrArray *found);

/* With the tables up to each of several sizes on the TensorCore. */
void sc_grouping_add_placements(const ScFreedom *freedom, GBytes *from, GPtrArray *found);

/* With two stacks joined, or one table moved. */
void sc_grouping_add_neighbours(const ScFreedom *freedom, GBytes *from, GPtrArray *found);

/* A value for the key `stacking`. */
char *sc_grouping_yaml(const ScWorkload *workload, GBytes *grouping);

/* Any name, as a YAML scalar. */
void sc_append_yaml_name(GString *out, const char *name);
