/* Preprocessing done the slow, literal way, on one flat list of entries per stack. It shares no
 * code with sim/host but the stacks' layout and the hash, which have tests of their own. */
#pragma once

#include "sim/host/partition.h"

typedef struct {
    /* Every field that a test compares but the buffers, as sc_partition with every ScWant fills it.
     * `refused` speaks of the limits per partition only, and the drops are those that allowing them
     * would give. */
    ScPartitioned *partitioned;
    ScCsrArrays *arrays; /* [stacks][cores] */
} Oracle;

Oracle oracle_partition(const ScStacks *stacks, const ScBatch *batch);
void oracle_clear(Oracle *oracle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Oracle, oracle_clear)
