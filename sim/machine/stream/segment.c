#include "sim/machine/stream/segment.h"

#include <string.h>

#include "sim/machine/chip/sync.h"

enum {
    ALL_SEGMENTS_BYTES = 64 << 20,
    MIN_LIMIT_BYTES = 16 << 10,
    MAX_LIMIT_BYTES = 256 << 10,
    POSTED_PER_LOAD_BYTE = 2, /* which bounds one exchange between processes */
    NO_WAIT = -1,
};

/* A wait; or a stream, whose ScQueuedStream follows. */
typedef struct {
    uint64_t cycles; /* since the entry before */
    uint32_t count;  /* to wait for, or of the bytes that follow */
    uint16_t instruction;
    int16_t semaphore;
} Entry;

G_STATIC_ASSERT(SC_MAX_INSTRUCTIONS - 1 <= UINT16_MAX);

struct ScSegment {
    ScSegment *next;
    uint64_t replayed, end; /* bytes */
    uint32_t streams_end;   /* the engine's count of streams, once it has been replayed */
    uint32_t resume_at;     /* the instruction that ended it */
    uint64_t cycles_after;  /* from the last entry to there */
    char *fault;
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
    draft->start_cycle = draft->last_cycle = unit->cycle;
}

/* Returns where the entry's extra bytes go. */
static inline void *append(ScUnit *unit, uint32_t instruction, int semaphore, uint32_t count,
                           uint32_t extra_bytes)
{
    ScSegmentDraft *draft = &unit->context->draft;
    if (!draft->is_open)
        sc_segment_open(unit);
    uint64_t end = draft->end + sizeof(Entry) + extra_bytes;
    if (end > draft->capacity) {
        draft->capacity = end + end / 2;
        draft->bytes = g_realloc(draft->bytes, draft->capacity);
    }
    Entry *entry = (Entry *)(draft->bytes + draft->end);
    *entry =
        (Entry){unit->cycle - draft->last_cycle, count, (uint16_t)instruction, (int16_t)semaphore};
    draft->last_cycle = unit->cycle;
    draft->load += end - draft->end;
    draft->end = end;
    return entry + 1;
}

void sc_segment_add_stream(ScUnit *unit, const ScStream *stream)
{
    uint32_t index_bytes = stream->transfer.indirect ? 4 * stream->transfer.rows : 0;
    uint32_t bytes = (uint32_t)sizeof(ScQueuedStream) + (index_bytes + 7) / 8 * 8;
    ScQueuedStream *queued = append(unit, stream->view.instruction, NO_WAIT, bytes, bytes);
    queued->transfer = stream->transfer;
    if (index_bytes > 0)
        memcpy(queued->indices, unit->memory + stream->view.indices, index_bytes);
    if (stream->moves_data && sc_stream_leaves_process(unit->core->machine, stream))
        unit->context->draft.load += stream->transfer.row_bytes / POSTED_PER_LOAD_BYTE;
}

void sc_segment_add_wait(ScUnit *unit, const ScOp *op, int semaphore, uint32_t count)
{
    append(unit, op->number, semaphore, count, 0);
}

ScSegment *sc_segment_close(ScUnit *unit)
{
    ScSegmentDraft *draft = &unit->context->draft;
    ScSegment *segment = g_malloc(sizeof *segment + draft->end);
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

static uint64_t bytes_of(const Entry *entry)
{
    return sizeof *entry + (entry->semaphore == NO_WAIT ? entry->count : 0);
}

static bool replay_entries(ScUnit *unit, ScSegment *segment)
{
    for (Entry *entry = NULL; segment->replayed < segment->end;
         segment->replayed += bytes_of(entry)) {
        entry = (Entry *)(segment->entries + segment->replayed);
        __builtin_prefetch((uint8_t *)entry + 4 * SC_HOST_LINE_BYTES);
        __builtin_prefetch((uint8_t *)entry + 5 * SC_HOST_LINE_BYTES);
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
        if (entry->semaphore == NO_WAIT)
            sc_stream_queue(unit, (ScQueuedStream *)(entry + 1));
    }
    return true;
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
    for (; engine->oldest != NULL; free_oldest(engine)) {
        const ScSegment *segment = engine->oldest;
        for (const uint8_t *at = segment->entries; at < segment->entries + segment->end;
             at += bytes_of((const Entry *)at))
            if (((const Entry *)at)->semaphore == NO_WAIT)
                g_free(((const ScQueuedStream *)(at + sizeof(Entry)))->transfer.extras);
        g_free(segment->fault);
    }
    engine->replaying = NULL;
}
