#include "sim/machine/stream/segment.h"

#include <string.h>

#include "sim/machine/chip/sync.h"

enum {
    ALL_SEGMENTS_BYTES = 64 << 20,
    MIN_LIMIT_BYTES = 8 << 10,
    MAX_LIMIT_BYTES = 256 << 10,
    POSTED_PER_LOAD_BYTE = 2, /* which bounds one exchange between processes */
    NO_WAIT = -1,
};

/* A wait, or a stream. A stream is followed by the words in which its ScTransfer differs from the
 * one before it in the segment, which in a loop are few, and then by its indices. */
typedef struct __attribute__((packed, aligned(4))) {
    uint64_t cycles; /* since the entry before */
    uint32_t count;  /* to wait for; of a stream, a bit for each word that differs */
    uint16_t instruction;
    int16_t semaphore;
} Entry;

G_STATIC_ASSERT(SC_MAX_INSTRUCTIONS - 1 <= UINT16_MAX && SC_TRANSFER_WORDS <= 32);

typedef union {
    ScTransfer transfer;
    uint32_t words[SC_TRANSFER_WORDS];
} TransferWords;

G_STATIC_ASSERT(sizeof(ScTransfer) == sizeof(uint32_t[SC_TRANSFER_WORDS]));

struct ScSegment {
    ScSegment *next;
    uint64_t replayed, end; /* bytes */
    uint32_t streams_end;   /* the engine's count of streams, once it has been replayed */
    uint32_t resume_at;     /* the instruction that ended it */
    uint64_t cycles_after;  /* from the last entry to there */
    char *fault;
    TransferWords last; /* that has been replayed */
    uint8_t entries[];
};

uint32_t sc_segment_limit(uint64_t tiles)
{
    return (uint32_t)CLAMP(ALL_SEGMENTS_BYTES / MAX(tiles, 1), MIN_LIMIT_BYTES, MAX_LIMIT_BYTES);
}

void sc_segment_open(ScUnit *unit)
{
    ScSegmentDraft *draft = &unit->context->draft;
    draft->is_open = true;
    memset(draft->last_transfer, 0, sizeof draft->last_transfer);
    draft->start_cycle = draft->last_cycle = unit->cycle;
}

/* Returns the entry, with room behind it. */
static inline Entry *append(ScUnit *unit, uint32_t instruction, int semaphore, uint32_t count,
                            uint32_t room)
{
    ScSegmentDraft *draft = &unit->context->draft;
    if (!draft->is_open)
        sc_segment_open(unit);
    uint64_t end = draft->end + sizeof(Entry) + room;
    if (end > draft->capacity) {
        draft->capacity = end + end / 2;
        draft->bytes = g_realloc(draft->bytes, draft->capacity);
    }
    Entry *entry = (Entry *)(draft->bytes + draft->end);
    *entry =
        (Entry){unit->cycle - draft->last_cycle, count, (uint16_t)instruction, (int16_t)semaphore};
    draft->last_cycle = unit->cycle;
    draft->load += sizeof *entry;
    draft->end += sizeof *entry;
    return entry;
}

static uint32_t index_bytes_of(const ScTransfer *transfer)
{
    return transfer->indirect ? 4 * transfer->rows : 0;
}

void sc_segment_add_stream(ScUnit *unit, const ScStream *stream)
{
    ScSegmentDraft *draft = &unit->context->draft;
    const uint32_t index_bytes = index_bytes_of(&stream->transfer);
    Entry *entry =
        append(unit, stream->view.instruction, NO_WAIT, 0, sizeof(ScTransfer) + index_bytes);
    const TransferWords now = {stream->transfer};
    uint32_t *end = (uint32_t *)(draft->bytes + draft->end), changed = 0;
#pragma GCC unroll 32
    for (int i = 0; i < SC_TRANSFER_WORDS; i++) {
        const uint32_t differs = now.words[i] != draft->last_transfer[i];
        *end = now.words[i];
        end += differs;
        changed |= differs << i;
    }
    entry->count = changed;
    memcpy(draft->last_transfer, now.words, sizeof now.words);
    if (index_bytes > 0)
        memcpy(end, unit->memory + stream->view.indices, index_bytes);
    const uint64_t bytes = (uint64_t)((uint8_t *)end - draft->bytes) + index_bytes - draft->end;
    draft->end += bytes;
    draft->load += bytes;
    if (stream->moves_data && sc_stream_leaves_process(unit->core->machine, stream))
        draft->load += stream->transfer.row_bytes / POSTED_PER_LOAD_BYTE;
}

void sc_segment_add_wait(ScUnit *unit, const ScOp *op, int semaphore, uint32_t count)
{
    append(unit, op->number, semaphore, count, 0);
}

ScSegment *sc_segment_close(ScUnit *unit)
{
    ScSegmentDraft *draft = &unit->context->draft;
    ScSegment *segment = g_malloc(sc_common_size(sizeof *segment + draft->end));
    *segment = (ScSegment){.end = draft->end,
                           .resume_at = unit->op->number,
                           .cycles_after = unit->cycle - draft->last_cycle,
                           .fault = g_steal_pointer(&unit->context->fault)};
    if (draft->end > 0)
        memcpy(segment->entries, draft->bytes, draft->end);
    draft->is_open = false;
    draft->end = draft->load = 0;
    unit->cycle = draft->start_cycle;
    return segment;
}

void sc_segment_queue(ScUnit *unit, ScSegment *segment)
{
    ScSegment **end = &unit->engine.oldest;
    while (*end != NULL)
        end = &(*end)->next;
    *end = unit->engine.replaying = segment;
}

/* Moves on past the next entry, which leaves a stream in `last`. Returns where its indices are. */
static inline const int32_t *pass_entry(ScSegment *segment)
{
    const Entry *entry = (const Entry *)(segment->entries + segment->replayed);
    const uint32_t *next = (const uint32_t *)(segment->entries + segment->replayed + sizeof *entry);
    if (entry->semaphore != NO_WAIT) {
        segment->replayed += sizeof *entry;
        return NULL;
    }
    for (uint32_t changed = entry->count; changed != 0; changed &= changed - 1)
        segment->last.words[__builtin_ctz(changed)] = *next++;
    segment->replayed = (uint64_t)((const uint8_t *)next - segment->entries) +
                        index_bytes_of(&segment->last.transfer);
    return (const int32_t *)next;
}

static bool replay_entries(ScUnit *unit, ScSegment *segment)
{
    while (segment->replayed < segment->end) {
        Entry *entry = (Entry *)(segment->entries + segment->replayed);
        __builtin_prefetch((uint8_t *)entry + 2 * SC_HOST_LINE_BYTES);
        unit->op = &unit->code->ops[entry->instruction];
        unit->cycle += entry->cycles;
        entry->cycles = 0;
        bool is_blocked = entry->semaphore != NO_WAIT
                              ? !sc_unit_take(unit, entry->semaphore, entry->count)
                              : sc_engine_is_full(&unit->engine);
        if (is_blocked) {
            unit->state = SC_UNIT_BLOCKED;
            return false;
        }
        const int32_t *indices = pass_entry(segment);
        if (indices != NULL)
            sc_stream_queue(unit, &segment->last.transfer, indices);
    }
    return true;
}

void sc_segment_prefetch(const ScSegment *segment)
{
    sc_prefetch_bytes(segment->entries + segment->replayed, 2 * SC_HOST_LINE_BYTES);
    __builtin_prefetch(&segment->last);
    __builtin_prefetch(segment->entries - 1);
}

bool sc_segment_replay(ScUnit *unit)
{
    ScSegment *segment = unit->engine.replaying;
    if (!replay_entries(unit, segment))
        return false;
    unit->cycle += segment->cycles_after;
    unit->op = &unit->code->ops[segment->resume_at];
    unit->context->fault = g_steal_pointer(&segment->fault);
    if (unit->cycle > unit->context->deadline)
        sc_unit_over_budget(unit, unit->op);
    segment->streams_end = unit->engine.queued;
    unit->engine.replaying = NULL;
    sc_segment_release(&unit->engine);
    return unit->context->fault == NULL;
}

static void free_oldest(ScEngine *engine)
{
    g_autofree ScSegment *segment = engine->oldest;
    engine->oldest = segment->next;
}

void sc_segment_release(ScEngine *engine)
{
    while (engine->oldest != engine->replaying &&
           (int32_t)(engine->finished - engine->oldest->streams_end) >= 0)
        free_oldest(engine);
}

void sc_segment_free_all(ScEngine *engine)
{
    for (uint32_t i = engine->issued; i != engine->queued; i++)
        g_clear_pointer(&sc_engine_entry(engine, i)->transfer.extras, g_free);
    for (; engine->oldest != NULL; free_oldest(engine)) {
        ScSegment *segment = engine->oldest;
        while (segment->replayed < segment->end)
            if (pass_entry(segment) != NULL)
                g_free(segment->last.transfer.extras);
        g_free(segment->fault);
    }
    engine->replaying = NULL;
}
