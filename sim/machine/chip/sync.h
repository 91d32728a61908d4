/* Semaphores, barriers and tasks. An instruction that cannot go on leaves its unit blocked; whoever
 * ends the wait moves the unit's clock, naming the cause, and wakes it. */
#pragma once

#include "sim/machine/chip/state.h"

/* An increment on its way to a semaphore. */
typedef struct {
    ScUnit *unit;
    int semaphore;
    uint32_t amount;
    ScCause cause; /* of any wait that it ends */
} ScSignal;

/* Goes on with a unit that was blocked. stream/run.c supplies it, as the unit may have a
 * segment to replay first. */
void sc_unit_run(ScUnit *unit);

/* Takes `count` from a semaphore or, if it is short, notes what the unit waits for. */
static inline bool sc_unit_take(ScUnit *unit, int semaphore, int64_t count)
{
    unit->awaited_semaphore = semaphore;
    unit->awaited_count = count;
    if (unit->semaphores[semaphore] < count)
        return false;
    unit->semaphores[semaphore] -= count;
    return true;
}

static inline bool sc_unit_wait_is_over(const ScUnit *unit, int semaphore)
{
    return unit->state == SC_UNIT_BLOCKED && unit->op->opcode == SC_OP_WAIT &&
           unit->awaited_semaphore == semaphore &&
           unit->semaphores[semaphore] >= unit->awaited_count;
}

/* The first two return whether the unit can go on. */
bool sc_sync_execute(ScUnit *unit, const ScOp *op);
bool sc_sync_halt(ScUnit *unit);
/* Describes the waits of a core's units, which can never end. Free it with g_free. */
char *sc_describe_deadlock(const ScCore *core);
void sc_sync_send_signal(ScCore *core, ScArrivalSignal arrival, ScPicos time, ScCause cause);
void sc_sync_deliver_signal(const ScSignal *signal, ScPicos now);
/* Does what a blocked unit's instruction asks, now that the chip has reached its time. */
void sc_sync_complete(ScUnit *unit, ScPicos now);
/* Lets a sequencer through `sync`: the last core came at `all_here`. */
void sc_sync_release(ScCore *core, ScPicos all_here, ScPicos release);
/* Brings idle tiles up to `cycle`, blaming what held the sequencer, and then `cause`. */
void sc_core_catch_up(ScCore *core, uint64_t cycle, ScCause cause);
