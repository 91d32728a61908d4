/* A stream joins its engine's queue, and its end wakes whoever waits. */
#include "sim/machine/stream/stream.h"
#include "sim/machine/chip/sync.h"
#include "sim/machine/stream/pending.h"
#include "sim/machine/stream/segment.h"

static void count_traffic(const ScUnit *unit, const ScTransfer *transfer)
{
    const ScCore *core = unit->core;
    const ScMachine *machine = core->machine;
    ScRegion *to = machine->running.bound[unit->op->buffer[0]];
    ScRegion *from = machine->running.bound[unit->op->buffer[1]];
    uint64_t bytes = (uint64_t)transfer->rows * transfer->row_bytes;
    if (from != NULL)
        from->traffic[core->number].read_bytes += bytes;
    if (to != NULL)
        to->traffic[core->number].written_bytes += bytes;
    if (transfer->path == SC_PATH_REMOTE)
        machine->totals.chips[core->chip->number].ici_bytes += bytes;
    if (transfer->sends && machine->totals.sent_bytes != NULL)
        machine->totals.sent_bytes[core->number * machine->core_count + transfer->to_core] += bytes;
}

void sc_stream_queue(ScUnit *unit, const ScTransfer *transfer, const int32_t *indices)
{
    ScEngine *engine = &unit->engine;
    ScChip *chip = unit->core->chip;
    count_traffic(unit, transfer);
    ScQueuedStream *entry = sc_engine_entry(engine, engine->queued++);
    entry->transfer = *transfer;
    entry->start = sc_cycle_time(chip->machine, unit->cycle);
    entry->delays = (ScDelays){0};
    entry->indices = indices;
    chip->progress.sends_under_way += transfer->sends;
    if (!engine->scheduled)
        sc_queue_push(&chip->queue, MAX(entry->start, engine->port_free), SC_WAKE_ENGINE, unit);
    engine->scheduled = true;
}

/* A wait for a stream is blamed on the port in the measure that the port has been busy since the
 * last such wait, and otherwise on what delayed the stream's last requests. */
static void stall_for(ScUnit *unit, const ScQueuedStream *entry, ScPicos now)
{
    ScEngine *engine = &unit->engine;
    double port_share = (double)(engine->port_busy - engine->port_busy_seen) /
                        (double)MAX(now - engine->last_wake, 1);
    engine->port_busy_seen = engine->port_busy;
    engine->last_wake = now;
    uint64_t cycle = sc_time_cycle(unit->core->machine, now);
    if (cycle <= unit->cycle)
        return;

    const ScDelays *delays = &entry->delays;
    double stall = (double)(int64_t)(cycle - unit->cycle);
    double port = stall * MIN(port_share, 1);
    double scale =
        (stall - port) / (double)MAX(delays->latency + delays->hbm_queue + delays->ici, 1);
    sc_unit_stall(unit, (uint64_t)(int64_t)port, SC_CAUSE_TILE_PORT);
    sc_unit_stall(unit, (uint64_t)(int64_t)(scale * (double)delays->ici), SC_CAUSE_ICI);
    sc_unit_stall(unit, (uint64_t)(int64_t)(scale * (double)delays->hbm_queue),
                  SC_CAUSE_HBM_BANDWIDTH);
    sc_unit_stall_until(unit, cycle,
                        entry->transfer.path == SC_PATH_SHARED ? SC_CAUSE_SHARED_SPMEM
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

static void land(ScCore *core, ScPicos time, ScArrivalSignal signal, ScCause cause)
{
    ScProgress *progress = &core->chip->progress;
    progress->sends_under_way--;
    progress->last_landing = MAX(progress->last_landing, time);
    if (signal.semaphore >= 0)
        sc_sync_send_signal(core, signal, time, cause);
}

void sc_stream_receive(ScChip *chip, const ScPacket *packet)
{
    const ScPicos now = packet->arrival;
    g_autofree ScPacketExtras *extras = packet->has_extras ? packet->extras : NULL;
    const ScMachine *machine = chip->machine;
    ScCore *core = sc_core_at(machine, packet->core);
    ScPicos stored = now;
    if (packet->to_hbm && packet->bytes > 0) {
        uint64_t address = sc_hbm_address(core, machine->running.bound[packet->buffer],
                                          extras != NULL ? extras->offset : packet->offset);
        if (packet->adds)
            stored = sc_memory_access(chip->port, SC_MEMORY_READ, now, address, packet->bytes);
        ScPicos written =
            sc_memory_access(chip->port, SC_MEMORY_WRITE, now, address, packet->bytes);
        stored = MAX(stored, written);
    } else if (packet->bytes > 0) {
        stored += machine->rates.hbm_latency / 2;
    }
    chip->progress.last_landing = MAX(chip->progress.last_landing, stored);
    if (extras != NULL && extras->data_bytes > 0)
        sc_stream_unpack(machine, extras);
    if (packet->last)
        land(core, stored, extras != NULL ? extras->signal : (ScArrivalSignal){.semaphore = -1},
             SC_CAUSE_ICI);
}

static void emit_stream(const ScUnit *unit, const ScQueuedStream *entry, ScPicos end,
                        bool ends_wait)
{
    const ScTransfer *transfer = &entry->transfer;
    if (!sc_unit_has_trace_detail(unit) && !transfer->sends)
        return;
    sc_unit_emit_event(
        unit, transfer->instruction,
        (ScEvent){.track = SC_TRACK_STREAM,
                  .name = sc_op_info(unit->code->ops[transfer->instruction].opcode)->mnemonic,
                  .number = -1,
                  .start = entry->start,
                  .end = end,
                  .stream = {(uint64_t)transfer->rows * transfer->row_bytes, transfer->semaphore,
                             transfer->sends ? transfer->to_core : -1, ends_wait}});
}

void sc_stream_finish(ScUnit *unit, ScPicos now)
{
    if (!unit->core->machine->running.runs_ahead && !sc_pending_deliver_oldest(unit))
        return;
    const ScQueuedStream *entry = sc_engine_entry(&unit->engine, unit->engine.finished++);
    const ScTransfer *transfer = &entry->transfer;
    if (transfer->sends && transfer->path != SC_PATH_REMOTE)
        land(sc_core_at(unit->core->machine, transfer->to_core), now, transfer->signal,
             SC_CAUSE_BARRIER);
    if (transfer->semaphore >= 0)
        unit->semaphores[transfer->semaphore] += transfer->signal.amount;
    bool ends_wait = sc_unit_wait_is_over(unit, transfer->semaphore) || waits_for_engine(unit);
    if (unit->core->machine->options.sink != NULL)
        emit_stream(unit, entry, now, ends_wait);
    bool goes_on = ends_wait && unit->context->fault == NULL;
    if (goes_on)
        stall_for(unit, entry, now);
    sc_segment_release(&unit->engine);
    if (goes_on)
        sc_unit_run(unit);
}
