/* The message that each process sends to each other one at the end of a window: the data that was
 * posted in it, the packets on links between them, trace events, and last its progress. */
#pragma once

#include "sim/machine/chip/state.h"

/* NULL if there is no cluster. */
ScRankMessages *sc_ranks_new(const ScCluster *cluster);
void sc_ranks_free(ScRankMessages *messages);

/* In place of a buffer's number, for row references that are to stand for a part of it. */
#define SC_REFERENCES_OF(buffer) (~(buffer))

/* Gives room for data that is bound for a core of another process, and which will be there before
 * the next window. Fill it, and call sc_ranks_post at once. */
uint8_t *sc_ranks_begin_post(ScMachine *machine, int core, int buffer, uint64_t offset,
                             uint64_t bytes);
void sc_ranks_post(ScMachine *machine);

/* Passes data, packets and trace events between processes, and adds the others' progress. */
void sc_ranks_exchange(ScMachine *machine, ScProgress *progress);
