/* A unit takes turns at executing a segment and replaying it. */
#include "sim/machine/chip/swap.h"
#include "sim/machine/chip/sync.h"
#include "sim/machine/stream/background.h"
#include "sim/machine/stream/pending.h"
#include "sim/machine/stream/prefetch.h"
#include "sim/machine/stream/row_reference.h"
#include "sim/machine/stream/segment.h"

static bool start_stream(ScUnit *unit, const ScOp *op)
{
    if (sc_pending_count(unit) == unit->engine.depth &&
        (!unit->core->machine->running.runs_ahead || !sc_pending_deliver_oldest(unit)))
        return false;
    return sc_pending_start(unit, op);
}

/* Returns whether the unit's own streams end the wait. */
static bool pass_wait(ScUnit *unit, const ScOp *op)
{
    uint64_t semaphore = sc_operand(unit, op, 0);
    int64_t count = MAX((int64_t)sc_operand(unit, op, 1), 0);
    if (semaphore >= SC_SEMAPHORES)
        return false;
    uint32_t *signals = &unit->pending.signals[semaphore];
    bool delivers = *signals < count;
    while (*signals < count && sc_pending_count(unit) > 0)
        if (!sc_pending_deliver_oldest(unit))
            return false;
    if (*signals < count) {
        *signals = 0; /* the wait will take them all */
        return false;
    }
    *signals -= (uint32_t)count;
    if (delivers)
        sc_prefetch_after_wait(unit);
    sc_segment_add_wait(unit, op, (int)semaphore, (uint32_t)count);
    return true;
}

static bool pass_instruction(ScUnit *unit, const ScOp *op)
{
    if (op->opcode == SC_OP_WAIT && unit->core->machine->running.runs_ahead &&
        !sc_segment_is_full(unit) && pass_wait(unit, op))
        return true;
    if (sc_op_info(op->opcode)->group == SC_GROUP_STREAM_OPTION)
        return sc_stream_set_option(unit, op);
    if (unit->context->draft.is_open || unit->context->fault != NULL)
        return false;
    if (op->opcode != SC_OP_HALT)
        return sc_sync_execute(unit, op);
    sc_row_reference_resolve_all(unit);
    return sc_sync_halt(unit);
}

/* A tile that only comes back to halt, or to wait on, is not swapped in. */
bool sc_unit_hand_over(ScUnit *unit, const ScOp *op)
{
    if (!op->is_stream && !pass_instruction(unit, op))
        return false;
    sc_unit_make_resident(unit);
    return !op->is_stream || (!sc_segment_is_full(unit) && start_stream(unit, op));
}

ScSegment *sc_unit_end_segment(ScUnit *unit)
{
    if (unit->core->machine->running.runs_ahead && unit->context->fault == NULL)
        sc_pending_deliver_all(unit);
    sc_prefetch_forget(unit);
    return sc_segment_close(unit);
}

/* Returns whether the unit has caught up with all that it has executed. */
static bool catch_up(ScUnit *unit)
{
    while (unit->engine.replaying != NULL) {
        if (!sc_segment_replay(unit))
            return false;
        if (unit->engine.job != NULL)
            sc_background_collect(unit);
    }
    return true;
}

void sc_unit_run(ScUnit *unit)
{
    while (catch_up(unit)) {
        if (unit->state != SC_UNIT_BLOCKED)
            sc_unit_make_resident(unit);
        sc_unit_execute(unit);
        if (!unit->context->draft.is_open)
            return;
        bool can_go_on = sc_unit_can_go_on(unit);
        sc_segment_queue(unit, sc_unit_end_segment(unit));
        if (can_go_on && unit->core->machine->running.has_background_jobs)
            sc_background_start(unit, unit->context->draft.limit);
    }
}
