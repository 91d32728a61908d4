/* How far one setting can go, with the others as they are, before the plan stops fitting. Each
 * answer is found by compiling, so it is exact; 0 means that no value fits. */
#pragma once

#include "sim/compile/plan.h"

typedef struct {
    int64_t max_ids, max_unique_ids; /* each alone */
    int64_t both;                    /* set to the same value */
} ScLargestLimits;

typedef struct {
    ScLargestLimits *stacks; /* by stack; of the others, only their HBM counts */
    ScLargestLimits all;     /* with every stack given the same */
    int64_t largest_batch;   /* global, a multiple of the cores, with `auto` limits following it */
    int64_t fewest_chips;    /* a power of two, within the largest slice, that divides the batch */
} ScHeadroom;

ScHeadroom *sc_headroom_new(ScCompiler *compiler, const ScStacks *stacks);
void sc_headroom_free(ScHeadroom *headroom);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScHeadroom, sc_headroom_free)

typedef enum { SC_IN_SPMEM = 1, SC_IN_HBM = 2, SC_IN_BOTH = SC_IN_SPMEM | SC_IN_HBM } ScRoom;

/* A `stack` of -1 is all of them. A memory that `room` leaves out may overflow. */
ScLargestLimits sc_largest_limits(ScCompiler *compiler, const ScStacks *stacks, int stack,
                                  ScRoom room);

/* `auto` limits follow the batch. They are measured on the data while that is cheap, and the answer
 * is then exact. Beyond that they grow in proportion to the batch, which errs on the safe side. */
int64_t sc_largest_batch(ScCompiler *compiler, const ScStacks *stacks);

/* `auto` limits follow the chips, so for them this reads the data again. */
int64_t sc_fewest_chips(ScCompiler *compiler, const ScStacks *stacks);
