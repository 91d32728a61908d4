/* The streams of a unit that is running ahead, from their issue to the wait that covers them. Data
 * for the unit could be copied at once, but by the time of the wait the host can have fetched it.
 * One unit of a chip runs at a time, and leaves none behind. */
#pragma once

#include "sim/machine/stream/stream.h"

enum { SC_MAX_ARRIVALS = 16 };

typedef struct {
    ScStream stream;
    int waits_seen;
    const ScRegion *referenced_in; /* once `references` stand for all rows of a gather */
    ScRowReference references[SC_BATCH_ROWS];
} ScArrival;

struct ScArrivals {
    uint32_t first, end;
    int64_t signals[SC_SEMAPHORES]; /* that they will give */
    struct {
        ScRegion *region;
        int core;
        uint64_t offset, bytes;
    } next_write; /* a guess: what follows the last one */
    ScArrival ring[SC_MAX_ARRIVALS];
};

/* Describes a stream instruction, and moves its data now or later. NULL after a fault. */
const ScStream *sc_arrivals_issue(ScUnit *unit, const ScOp *op);

/* Finishes the oldest streams, until no more than `spare` signals to a semaphore are missing. */
void sc_arrivals_await(ScUnit *unit, int semaphore, int64_t spare);

void sc_arrivals_finish_all(ScUnit *unit);
