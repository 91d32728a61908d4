/* Which streams are known to have finished, as each unit sees it. A unit learns that one of its own
 * has finished by waiting for it, and what other units know through semaphores, barriers, tasks and
 * `sync`. The answers follow from the program's synchronisation alone, never from this run's
 * timing.
 *
 * Each unit has a vector clock with three entries for every unit: how many of that unit's streams
 * have finished, how many have landed on another core, and how many of its stream and sync
 * instructions it has come to, which tells of the loads and stores before them. */
#pragma once

#include "sim/machine/observer.h"

typedef struct ScOrdering ScOrdering;

typedef enum { SC_STREAM_FINISHED, SC_STREAM_LANDED, SC_ACCESS_DONE, SC_USE_ENDS } ScUseEnd;

/* One use of memory: an entry of the clocks, and the value at which the use is over. */
typedef struct {
    uint32_t entry, count;
} ScStamp;

ScOrdering *sc_ordering_new(const ScMachineConfig *config, const ScProgram *program);
void sc_ordering_free(ScOrdering *ordering);

/* The observer's calls. */
void sc_ordering_instruction(ScOrdering *ordering, const ScUnit *unit, uint32_t number);
void sc_ordering_passed(ScOrdering *ordering, const ScUnit *unit, uint32_t number);
void sc_ordering_task_start(ScOrdering *ordering, const ScUnit *tile);
void sc_ordering_stream_start(ScOrdering *ordering, const ScUnit *unit, const ScStreamView *stream);
void sc_ordering_stream_finish(ScOrdering *ordering, const ScUnit *unit,
                               const ScStreamView *stream);

/* Of the stream that the unit started last, or of the load or store that it is at. */
ScStamp sc_ordering_stamp(const ScOrdering *ordering, const ScUnit *unit, ScUseEnd end);

bool sc_ordering_is_over(const ScOrdering *ordering, const ScUnit *unit, ScStamp stamp);
