/* A stream joins its engine's queue, and its end wakes whoever waits. */
#include "sim/machine/state.h"

void sc_stream_count_traffic(const ScUnit *unit, const ScStream *stream)
{
    const ScCore *core = unit->core;
    const ScMachine *machine = core->machine;
    uint64_t bytes = stream->view.rows * stream->view.row_bytes;
    if (stream->from != NULL)
        stream->from->traffic[core->number].read_bytes += bytes;
    if (stream->to != NULL)
        stream->to->traffic[core->number].written_bytes += bytes;
    if (stream->transfer.path == SC_PATH_REMOTE)
        machine->chip_counters[core->chip->number].ici_bytes += bytes;
    if (stream->transfer.sends && machine->sent_bytes != NULL)
        machine->sent_bytes[core->number * machine->core_count + stream->view.to.core] += bytes;
}

void sc_stream_queue(ScUnit *unit, const ScTransfer *transfer, uint64_t indices)
{
    ScEngine *engine = &unit->engine;
    ScChip *chip = unit->core->chip;
    if (engine->flights == NULL) {
        engine->flights = g_new(ScFlight, engine->depth);
        engine->bursts = g_new(ScBurst, SC_MAX_BURSTS);
    }
    ScPicos start = sc_cycle_time(chip->machine, unit->cycle);
    *sc_engine_flight(engine, engine->queued++) = (ScFlight){*transfer, start, .indices = indices};
    chip->progress.sends_under_way += transfer->sends;
    if (!engine->scheduled)
        sc_queue_push(&chip->queue, MAX(start, engine->port_free), SC_WAKE_ENGINE, unit);
    engine->scheduled = true;
}

/* Data for the unit arrives when the stream finishes, and so does data that other cores can see,
 * so that they see it in order of time. Any other is taken when the stream is issued. */
static bool moves_at_finish(const ScStream *stream)
{
    if (stream->inbound || stream->transfer.path == SC_PATH_REMOTE)
        return stream->inbound;
    return (stream->from != NULL && (stream->from->shape.shared || !stream->transfer.from_hbm)) ||
           (stream->to != NULL && (stream->to->shape.shared || !stream->transfer.to_hbm));
}

/* A program with races may have changed its indices since they were last checked. */
static bool move(ScUnit *unit, ScStream *stream)
{
    if (stream->moves_data && stream->transfer.indirect && !sc_stream_check_indices(unit, stream))
        return false;
    sc_stream_move(unit, stream);
    return true;
}

bool sc_stream_execute(ScUnit *unit, const ScOp *op)
{
    const ScObserver *observer = unit->core->machine->options.observer;
    ScEngine *engine = &unit->engine;
    if (sc_engine_is_full(engine))
        return false;
    if (engine->streams == NULL)
        engine->streams = g_new(ScStream, engine->depth);

    ScStream *stream = sc_engine_stream(engine, engine->queued);
    if (!sc_stream_describe(unit, op, stream))
        return false;
    if (observer != NULL && observer->stream_start != NULL)
        observer->stream_start(observer->data, unit, &stream->view);
    if (unit->core->chip->fault != NULL || (!moves_at_finish(stream) && !move(unit, stream)))
        return false;
    sc_stream_count_traffic(unit, stream);
    sc_stream_queue(unit, &stream->transfer, stream->view.indices);
    return true;
}

/* A wait for a stream is blamed on the port in the measure that the port has been busy since the
 * last such wait, and otherwise on what delayed the stream's last requests. */
static void stall_for(ScUnit *unit, const ScFlight *flight, ScPicos now)
{
    ScEngine *engine = &unit->engine;
    double port_share = (double)(engine->port_busy - engine->port_busy_seen) /
                        (double)MAX(now - engine->last_wake, 1);
    engine->port_busy_seen = engine->port_busy;
    engine->last_wake = now;
    uint64_t cycle = sc_time_cycle(unit->core->machine, now);
    if (cycle <= unit->cycle)
        return;

    const ScDelays *delays = &flight->delays;
    double stall = (double)(int64_t)(cycle - unit->cycle);
    double port = stall * MIN(port_share, 1);
    double scale =
        (stall - port) / (double)MAX(delays->latency + delays->hbm_queue + delays->ici, 1);
    sc_unit_stall(unit, (uint64_t)(int64_t)port, SC_CAUSE_TILE_PORT);
    sc_unit_stall(unit, (uint64_t)(int64_t)(scale * (double)delays->ici), SC_CAUSE_ICI);
    sc_unit_stall(unit, (uint64_t)(int64_t)(scale * (double)delays->hbm_queue),
                  SC_CAUSE_HBM_BANDWIDTH);
    sc_unit_stall_until(unit, cycle,
                        flight->transfer.path == SC_PATH_SHARED ? SC_CAUSE_SHARED_SPMEM
                                                                : SC_CAUSE_HBM_LATENCY);
}

static bool waits_for_engine(const ScUnit *unit)
{
    if (unit->state != SC_UNIT_BLOCKED)
        return false;
    if (unit->op->opcode == SC_OP_HALT)
        return unit->engine.finished == unit->engine.queued;
    return unit->op->is_stream;
}

/* False after a fault. */
static bool deliver(ScUnit *unit)
{
    const ScObserver *observer = unit->core->machine->options.observer;
    ScStream *stream = sc_engine_stream(&unit->engine, unit->engine.finished);
    if (moves_at_finish(stream) && !move(unit, stream))
        return false;
    if (observer != NULL && observer->stream_finish != NULL)
        observer->stream_finish(observer->data, unit, &stream->view);
    return true;
}

void sc_stream_finish(ScUnit *unit, ScPicos now)
{
    if (!unit->runs_ahead && !deliver(unit))
        return;
    const ScFlight *flight = sc_engine_flight(&unit->engine, unit->engine.finished++);
    const ScTransfer *transfer = &flight->transfer;
    if (transfer->sends && transfer->path != SC_PATH_REMOTE)
        sc_ici_landed(sc_core_at(unit->core->machine, transfer->to_core), now, transfer->signal,
                      SC_CAUSE_BARRIER);
    if (transfer->semaphore >= 0)
        unit->semaphores[transfer->semaphore] += transfer->signal.amount;
    bool ends_wait = sc_unit_wait_is_over(unit, transfer->semaphore) || waits_for_engine(unit);
    if (unit->core->machine->options.sink != NULL)
        sc_unit_emit_stream(unit, flight, now, ends_wait);
    if (ends_wait && unit->core->chip->fault == NULL) {
        stall_for(unit, flight, now);
        sc_unit_run(unit);
    }
}
