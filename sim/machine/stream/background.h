/* Threads within one chip. While the chip's thread replays a segment of a unit that runs ahead,
 * another executes the unit's next segment, on a copy of the unit. The chip's thread takes that in
 * when the replay gets there, so every event has the place that it would have had without it. */
#pragma once

#include "sim/machine/stream/segment.h"

/* The first segment is short, because the chip's thread executes it. Later ones grow. */
enum { SC_FIRST_SEGMENT_BYTES = 1 << 10 };

/* Whether only the length of its open segment has stopped the unit. */
static inline bool sc_unit_can_go_on(const ScUnit *unit)
{
    return (unit->op->is_stream || unit->op->opcode == SC_OP_WAIT) && sc_segment_is_full(unit) &&
           unit->context->fault == NULL;
}

/* run.c: delivers what a unit that runs ahead has pending, and closes the segment. */
ScSegment *sc_unit_end_segment(ScUnit *unit);

/* Starts on the segment after one that had this limit. */
void sc_background_start(ScUnit *unit, uint64_t last_limit);

/* Waits for the unit's job, queues its segment, and starts on the next if there is one. */
void sc_background_collect(ScUnit *unit);

/* After a launch that failed, and all of its jobs have ended. */
void sc_background_abandon(ScUnit *unit);
