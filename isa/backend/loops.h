/* What the passes over loops share. A counter is a register whose only write in a loop adds a
 * constant to it. */
#pragma once

#include "isa/backend/graph.h"

/* By register, how many of the loop's instructions write it. Free it with g_free. */
int *sc_count_writes(const Graph *graph, const Block *head);

/* What the instruction adds to a counter, or 0 if it is no counter's write. */
int64_t sc_counter_step(const Instruction *instruction, const int *writes);
