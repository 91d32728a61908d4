/* A unit's streams from their start until their data has moved. The engine delivers each when it
 * finishes. A unit that runs ahead does so itself, at the wait that covers the stream. Either way,
 * a program that leaves out a wait reads the old contents. All of these return false after a fault.
 */
#pragma once

#include "sim/machine/stream/stream.h"

static inline ScStream *sc_pending_stream(const ScUnit *unit, uint32_t number)
{
    return &unit->pending.ring[number & (unit->engine.depth - 1)];
}

static inline uint32_t sc_pending_count(const ScUnit *unit)
{
    return unit->pending.started - unit->pending.delivered;
}

/* Starts a stream instruction, and notes it in the segment. There must be room. */
bool sc_pending_start(ScUnit *unit, const ScOp *op);

bool sc_pending_deliver_oldest(ScUnit *unit);
void sc_pending_deliver_all(ScUnit *unit);
