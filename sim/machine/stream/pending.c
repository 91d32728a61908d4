#include "sim/machine/stream/pending.h"

#include "sim/machine/stream/prefetch.h"
#include "sim/machine/stream/segment.h"

/* Data for the unit arrives when the stream finishes, and so does data that other cores can see,
 * so that they see it in order of time. Any other is taken when the stream starts. */
static bool moves_at_finish(const ScStream *stream)
{
    if (stream->inbound || stream->transfer.path == SC_PATH_REMOTE)
        return stream->inbound;
    return (stream->from != NULL && (stream->from->shape.shared || !stream->transfer.from_hbm)) ||
           (stream->to != NULL && (stream->to->shape.shared || !stream->transfer.to_hbm));
}

/* Another unit may learn of a stream's end before its own unit waits for it. So one that runs ahead
 * moves at once whatever others can see, after any earlier reads of the same buffer. */
static bool move_early(ScUnit *unit, ScStream *stream)
{
    ScPendingStreams *pending = &unit->pending;
    for (uint32_t number = pending->delivered; number + 1 != pending->started; number++)
        if (sc_pending_stream(unit, number)->from == stream->to)
            while (pending->delivered != number + 1)
                if (!sc_pending_deliver_oldest(unit))
                    return false;
    stream->has_moved = true;
    return true;
}

bool sc_pending_start(ScUnit *unit, const ScOp *op)
{
    const ScMachine *machine = unit->core->machine;
    const ScObserver *observer = machine->options.observer;
    ScPendingStreams *pending = &unit->pending;
    if (pending->ring == NULL)
        pending->ring = g_steal_pointer(&unit->context->spare_ring);
    if (pending->ring == NULL)
        pending->ring = g_new(ScStream, unit->engine.depth);

    ScStream *stream = sc_pending_stream(unit, pending->started);
    if (!sc_stream_describe(unit, op, stream))
        return false;
    if (observer != NULL && observer->stream_start != NULL)
        observer->stream_start(observer->data, unit, &stream->view);
    if (unit->context->fault != NULL ||
        (stream->transfer.indirect && !sc_stream_check_indices(unit, stream)))
        return false;
    pending->started++;
    stream->has_moved = !stream->moves_data || !moves_at_finish(stream);
    if (machine->running.runs_ahead && !stream->has_moved && !stream->inbound &&
        !move_early(unit, stream))
        return false;
    if (stream->has_moved && stream->moves_data)
        sc_stream_move(unit, stream);
    if (machine->running.runs_ahead && stream->moves_data)
        sc_prefetch_at_start(unit, stream);
    sc_segment_add_stream(unit, stream);
    return true;
}

bool sc_pending_deliver_oldest(ScUnit *unit)
{
    const ScObserver *observer = unit->core->machine->options.observer;
    ScPendingStreams *pending = &unit->pending;
    ScStream *stream = sc_pending_stream(unit, pending->delivered);
    if (!stream->has_moved) {
        /* A program with races may have changed its indices since they were checked. */
        if (stream->transfer.indirect && !sc_stream_check_indices(unit, stream))
            return false;
        sc_prefetch_at_delivery(unit, stream);
        sc_stream_move(unit, stream);
    }
    if (observer != NULL && observer->stream_finish != NULL)
        observer->stream_finish(observer->data, unit, &stream->view);
    if (stream->view.semaphore >= 0) {
        uint32_t *signals = &pending->signals[stream->view.semaphore];
        *signals += MIN(stream->view.signal, UINT32_MAX - *signals);
    }
    if (++pending->delivered == pending->started) {
        g_free(unit->context->spare_ring);
        unit->context->spare_ring = g_steal_pointer(&pending->ring);
    }
    return true;
}

void sc_pending_deliver_all(ScUnit *unit)
{
    while (sc_pending_count(unit) > 0)
        if (!sc_pending_deliver_oldest(unit))
            return;
}

const ScStreamView *sc_unit_stream(const ScUnit *unit, unsigned number)
{
    if (number >= sc_pending_count(unit))
        return NULL;
    return &sc_pending_stream(unit, unit->pending.delivered + number)->view;
}
