/* On a large machine nothing of a chip stays in the host's cache from one window to the next, and
 * its events would wait for one miss after another. So what they need is prefetched first, a level
 * of pointers at a time, and the misses overlap. */
#include "sim/machine/stream/segment.h"
#include "sim/machine/system/system.h"

enum { MAX_UNITS = 128, FINISHING_STREAMS = 4, UNITS_TO_PREFETCH_HBM = 16 };

typedef struct {
    const ScUnit *items[MAX_UNITS];
    int count;
} Units;

static void find_due_units(const ScQueue *queue, ScPicos end, Units *due)
{
    const ScUnit *seen[2 * MAX_UNITS] = {NULL};
    for (size_t i = 1; i <= queue->count && due->count < MAX_UNITS; i++) {
        const ScWake wake = sc_queue_at(queue, i);
        if (wake.time >= end)
            continue;
        const ScUnit *unit = sc_wake_subject(wake);
        __builtin_prefetch(unit);
        const ScUnit **place = &seen[(uintptr_t)unit / sizeof *unit % G_N_ELEMENTS(seen)];
        bool is_new = (sc_wake_kind(wake) < SC_WAKE_SIGNAL) & (*place != unit);
        *place = is_new ? unit : *place;
        due->items[due->count] = unit;
        due->count += is_new;
    }
}

static void prefetch_rings(const ScUnit *unit)
{
    const ScEngine *engine = &unit->engine;
    __builtin_prefetch(unit->cycles);
    for (uint32_t i = 0; i < FINISHING_STREAMS; i++)
        sc_prefetch_bytes(sc_engine_entry(engine, engine->finished + i), sizeof(ScQueuedStream));
    sc_prefetch_bytes(sc_engine_entry(engine, engine->queued), sizeof(ScQueuedStream));
    __builtin_prefetch(engine->oldest);
    __builtin_prefetch(engine->replaying);
    __builtin_prefetch(&engine->groups[engine->oldest_group % SC_MAX_GROUPS]);
    __builtin_prefetch(&engine->groups[(engine->oldest_group + 4) % SC_MAX_GROUPS]);
    __builtin_prefetch(
        &engine->groups[(engine->oldest_group + engine->group_count) % SC_MAX_GROUPS]);
}

void sc_chip_prefetch_queue(const ScChip *chip)
{
    sc_prefetch_bytes(chip->queue.times, (chip->queue.count + 1) * sizeof *chip->queue.times);
    sc_prefetch_bytes(chip->queue.tagged, (chip->queue.count + 1) * sizeof *chip->queue.tagged);
}

void sc_chip_prefetch_events(const ScChip *chip)
{
    Units due = {.count = 0};
    find_due_units(&chip->queue, chip->machine->clock.window_end, &due);
    for (int i = 0; i < due.count; i++)
        sc_prefetch_bytes(due.items[i], offsetof(ScUnit, semaphores) + SC_HOST_LINE_BYTES);
    for (int i = 0; i < due.count; i++)
        prefetch_rings(due.items[i]);
    for (int i = 0; i < due.count; i++)
        if (due.items[i]->engine.replaying != NULL)
            sc_segment_prefetch(due.items[i]->engine.replaying);
    if (due.count >= UNITS_TO_PREFETCH_HBM)
        sc_memory_prefetch(chip->port);
}
