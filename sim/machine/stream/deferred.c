#include "sim/machine/stream/deferred.h"

#include <string.h>

#include "sim/machine/chip/sync.h"
#include "sim/machine/stream/arrivals.h"

enum {
    ALL_QUEUES_BYTES = 64 << 20,
    MIN_QUEUE_BYTES = 1 << 10,
    MAX_QUEUE_BYTES = 256 << 10,
    POSTED_PER_QUEUE_BYTE = 2, /* which bounds one exchange between processes */
    NO_WAIT = -1,
};

/* A wait; or a stream, which its transfer and any indices follow. */
typedef struct {
    uint64_t cycles; /* since the entry before */
    uint32_t count;  /* to wait for, or of the bytes that follow */
    uint16_t instruction;
    int16_t semaphore;
} Entry;

G_STATIC_ASSERT(SC_MAX_INSTRUCTIONS - 1 <= UINT16_MAX);

uint32_t sc_deferred_bytes(uint64_t tiles)
{
    return (uint32_t)CLAMP(ALL_QUEUES_BYTES / MAX(tiles, 1), MIN_QUEUE_BYTES, MAX_QUEUE_BYTES);
}

static bool is_empty(const ScDeferred *deferred)
{
    return deferred->next == deferred->end;
}

static int64_t wanted_by(const ScUnit *unit, const ScOp *wait)
{
    return MAX((int64_t)sc_operand(unit, wait, 1), 0);
}

bool sc_deferred_takes(const ScUnit *unit, const ScOp *op)
{
    const ScDeferred *deferred = &unit->deferred;
    if (!is_empty(deferred) && deferred->load >= unit->core->machine->running.deferred_bytes)
        return false;
    if (op->opcode != SC_OP_WAIT)
        return op->is_stream;
    uint64_t semaphore = sc_operand(unit, op, 0);
    return semaphore < SC_SEMAPHORES && wanted_by(unit, op) <= UINT32_MAX &&
           unit->final_semaphores[semaphore] >= wanted_by(unit, op);
}

/* Of the entries that were replayed, the engine may yet need some indices. */
static void start_again(ScUnit *unit)
{
    ScDeferred *deferred = &unit->deferred;
    const ScEngine *engine = &unit->engine;
    uint32_t needed = deferred->end;
    for (uint32_t i = engine->issued; i != engine->queued; i++) {
        ScQueuedStream *entry = sc_engine_entry(engine, i);
        needed = MIN(needed, (uint32_t)entry->indices);
        entry->indices -= needed;
    }
    if (needed < deferred->end)
        memmove(deferred->bytes, deferred->bytes + needed, deferred->end - needed);
    deferred->next = deferred->end = deferred->end - needed;
    deferred->load = 0;
    deferred->start_cycle = deferred->last_cycle = unit->cycle;
}

/* Returns where the entry's extra bytes go. */
static uint8_t *append(ScUnit *unit, const ScOp *op, int semaphore, uint32_t count,
                       uint32_t extra_bytes)
{
    ScDeferred *deferred = &unit->deferred;
    if (is_empty(deferred))
        start_again(unit);
    uint32_t end = deferred->end + (uint32_t)sizeof(Entry) + extra_bytes;
    if (end > deferred->capacity) {
        deferred->capacity = end + MAX(end / 2, MIN_QUEUE_BYTES / 2);
        deferred->bytes = g_realloc(deferred->bytes, deferred->capacity);
    }
    Entry *entry = (Entry *)(deferred->bytes + deferred->end);
    *entry = (Entry){unit->cycle - deferred->last_cycle, count, (uint16_t)op->number,
                     (int16_t)semaphore};
    deferred->last_cycle = unit->cycle;
    deferred->load += end - deferred->end;
    deferred->end = end;
    return (uint8_t *)(entry + 1);
}

static bool add_stream(ScUnit *unit, const ScOp *op)
{
    const ScStream *stream = sc_arrivals_issue(unit, op);
    if (stream == NULL)
        return false;
    uint32_t index_bytes = stream->transfer.indirect ? 4 * stream->transfer.rows : 0;
    uint32_t bytes = (uint32_t)sizeof(ScTransfer) + (index_bytes + 7) / 8 * 8;
    ScTransfer *transfer = (ScTransfer *)append(unit, op, NO_WAIT, bytes, bytes);
    *transfer = stream->transfer;
    if (index_bytes > 0)
        memcpy(transfer + 1, unit->memory + stream->view.indices, index_bytes);
    if (stream->moves_data && sc_stream_leaves_process(unit->core->machine, stream))
        unit->deferred.load += transfer->row_bytes / POSTED_PER_QUEUE_BYTE;
    sc_stream_count_traffic(unit, stream);
    if (transfer->semaphore >= 0)
        unit->final_semaphores[transfer->semaphore] += transfer->signal.amount;
    return true;
}

bool sc_deferred_add(ScUnit *unit, const ScOp *op)
{
    if (op->is_stream)
        return add_stream(unit, op);
    int semaphore = (int)sc_operand(unit, op, 0);
    int64_t count = wanted_by(unit, op);
    unit->final_semaphores[semaphore] -= count;
    sc_arrivals_await(unit, semaphore, unit->final_semaphores[semaphore]);
    append(unit, op, semaphore, (uint32_t)count, 0);
    return true;
}

static uint32_t bytes_of(const Entry *entry)
{
    return (uint32_t)sizeof *entry + (entry->semaphore == NO_WAIT ? entry->count : 0);
}

/* Returns whether it has all been done. If not, the unit is blocked at one of the entries. */
static bool replay(ScUnit *unit)
{
    ScDeferred *deferred = &unit->deferred;
    for (Entry *entry = NULL; !is_empty(deferred); deferred->next += bytes_of(entry)) {
        entry = (Entry *)(deferred->bytes + deferred->next);
        __builtin_prefetch((uint8_t *)entry + 4 * SC_HOST_LINE_BYTES);
        __builtin_prefetch((uint8_t *)entry + 5 * SC_HOST_LINE_BYTES);
        unit->op = &unit->code->ops[entry->instruction];
        unit->cycle += entry->cycles;
        entry->cycles = 0;
        if (entry->semaphore != NO_WAIT) {
            if (!sc_unit_take(unit, entry->semaphore, entry->count))
                return false;
        } else if (sc_engine_is_full(&unit->engine)) {
            return false;
        } else {
            sc_stream_queue(unit, (const ScTransfer *)(entry + 1),
                            deferred->next + sizeof *entry + sizeof(ScTransfer));
        }
    }
    unit->cycle += deferred->cycles_after;
    unit->op = deferred->parked;
    if (unit->cycle <= unit->context->deadline)
        return true;
    sc_unit_over_budget(unit, unit->op);
    return false;
}

bool sc_deferred_close(ScUnit *unit)
{
    ScDeferred *deferred = &unit->deferred;
    if (is_empty(deferred))
        return true;
    sc_arrivals_finish_all(unit);
    deferred->parked = unit->op;
    deferred->cycles_after = unit->cycle - deferred->last_cycle;
    unit->cycle = deferred->start_cycle;
    return replay(unit);
}

void sc_unit_run(ScUnit *unit)
{
    if (is_empty(&unit->deferred) || replay(unit))
        sc_unit_execute(unit);
}
