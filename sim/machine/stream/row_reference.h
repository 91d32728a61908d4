/* A forward pass moves each row of a table through several buffers before any instruction looks at
 * it. In a race-free program the host passes on the row's number instead, and copies the row once,
 * where it is used. The streams and their addresses are the same, and so is simulated time.
 *
 * row_flow.c finds the gathers and the HBM buffers for which this may pay. Whenever a stream then
 * does something else with such a row, the row is fetched after all. */
#pragma once

#include "sim/machine/stream/stream.h"

/* row_flow.c. Sets the launch's referenced_table and referring_gathers, and marks the buffers that
 * may hold references. Both arrays are by buffer. The regions must be bound. */
void sc_row_flow_plan(ScMachine *machine, const bool *written, bool *holds_references);

static inline bool sc_row_reference_may_take(const ScUnit *unit, const ScStream *stream)
{
    const ScRunningLaunch *running = &unit->core->machine->running;
    return stream->from != NULL && stream->from == running->referenced_table &&
           running->referring_gathers[stream->view.instruction];
}

/* Returns whether it has moved the stream's rows as references. If not, the stream finds real bytes
 * in the unit's memory. */
bool sc_row_reference_move(ScUnit *unit, const ScStream *stream);

/* Fetches all the rows that parts of the unit's memory stand for. */
void sc_row_reference_resolve_all(ScUnit *unit);

/* After a launch that failed. */
void sc_row_reference_forget(ScUnit *unit);
