/* A unit executes apart from the chip's clock. It only notes the streams that it starts and the
 * waits that it passes, with the cycles between them, until it comes to something that needs the
 * rest of the machine. That stretch is a segment. It is then replayed against the clock.
 *
 * Usually a segment ends at the first wait. In a race-free program no value depends on when a
 * stream finishes, so a unit runs ahead: it passes every wait that its own streams will end. The
 * events and their times are the same. The point is speed: the unit's SPMEM stays in the host's
 * cache, which it would not if all tiles took turns at every wait. */
#pragma once

#include "sim/machine/stream/stream.h"

/* How long a segment may get on a machine of so many tiles. */
uint32_t sc_segment_limit(uint64_t tiles);

/* The first entry opens a segment by itself. */
void sc_segment_open(ScUnit *unit);
void sc_segment_add_stream(ScUnit *unit, const ScStream *stream);
void sc_segment_add_wait(ScUnit *unit, const ScOp *op, int semaphore, uint32_t count);

static inline bool sc_segment_is_full(const ScUnit *unit)
{
    return unit->context->draft.load >= unit->context->draft.limit;
}

/* Ends the open segment at the unit's instruction. It takes over any fault, which counts only when
 * the replay gets there. */
ScSegment *sc_segment_close(ScUnit *unit);

/* Makes a segment the next to be replayed, from the unit's present cycle. */
void sc_segment_queue(ScUnit *unit, ScSegment *segment);

/* Returns whether it has all been replayed. If not, the unit is blocked at an entry, or at fault.
 */
bool sc_segment_replay(ScUnit *unit);

/* Fetches what its replay reads next into the host's cache. */
void sc_segment_prefetch(const ScSegment *segment);

/* Frees the segments whose streams have all finished. */
void sc_segment_release(ScEngine *engine);

/* Frees them all, whatever is under way. */
void sc_segment_free_all(ScEngine *engine);
