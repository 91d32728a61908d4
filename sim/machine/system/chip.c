/* One chip: its cores, its HBM, and the loop that takes its events in order of time. */
#include <string.h>
#include <sys/mman.h>

#include "sim/machine/chip/swap.h"
#include "sim/machine/core/debug.h"
#include "sim/machine/memory/hbm.h"
#include "sim/machine/stream/background.h"
#include "sim/machine/stream/row_reference.h"
#include "sim/machine/system/system.h"

enum {
    /* Between units' memories, so that the same address on each falls in another host cache set. */
    STAGGER_BYTES = 4096 + 320,
    MAX_HUGE_SPMEM_BYTES = 256 << 20, /* beyond it, untouched SPMEM must cost the host nothing */
};

static size_t unit_bytes(const ScMachineConfig *config, int64_t memory_bytes)
{
    return SC_VECTOR_REGISTERS * sizeof(ScVector) + ((size_t)memory_bytes + 63) / 64 * 64 +
           (size_t)sc_latch_slots(config) * SC_LATCH_SLOT_BYTES + STAGGER_BYTES;
}

static void init_unit(ScUnit *unit, ScCore *core, int tile, uint8_t **memory)
{
    ScMachine *machine = core->machine;
    int64_t bytes = tile < 0 ? machine->config.smem_bytes : machine->config.spmem_bytes;
    unit->core = core;
    unit->core_number = core->number;
    unit->context = &core->chip->context;
    unit->tile = tile;
    unit->engine.depth = (uint32_t)machine->config.stream.queue_depth;
    unit->engine.entries = g_new(ScQueuedStream, unit->engine.depth);
    unit->engine.groups = g_new(ScGroupInFlight, SC_MAX_GROUPS);
    unit->swap.own_bytes = *memory;
    unit->v = tile < 0 ? NULL : (ScVector *)*memory;
    unit->memory = *memory + SC_VECTOR_REGISTERS * sizeof(ScVector);
    unit->memory_bytes = (uint64_t)bytes;
    unit->cycles = tile < 0 ? core->sequencer_cycles
                            : machine->totals.tile_cycles[core->number * core->tile_count + tile];
    *memory += unit_bytes(&machine->config, bytes);
}

static void init_cores(ScChip *chip)
{
    ScMachine *machine = chip->machine;
    const ScMachineConfig *config = &machine->config;
    chip->cores = g_new0(ScCore, machine->cores_per_chip);
    chip->memory_bytes = (size_t)machine->cores_per_chip *
                         (unit_bytes(config, config->smem_bytes) +
                          (size_t)config->tiles * unit_bytes(config, config->spmem_bytes));
    if (chip->memory_bytes == 0)
        return;
    chip->memory = mmap(NULL, chip->memory_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (chip->memory == MAP_FAILED)
        g_error("out of address space for the SPMEM of chip %d", chip->number);
    if (machine->core_count * config->tiles * config->spmem_bytes <= MAX_HUGE_SPMEM_BYTES &&
        config->spmem_bytes <= 1 << 20)
        sc_prefer_huge_pages(chip->memory, chip->memory_bytes);

    uint8_t *memory = chip->memory;
    uint64_t share = (uint64_t)(config->hbm.capacity_gib * 1024 / machine->cores_per_chip) << 20;
    for (int i = 0; i < machine->cores_per_chip; i++) {
        ScCore *core = &chip->cores[i];
        *core = (ScCore){.machine = machine,
                         .chip = chip,
                         .number = chip->number * machine->cores_per_chip + i,
                         .hbm_address = share * (uint64_t)i,
                         .tiles = g_new0(ScUnit, config->tiles),
                         .tile_count = (int)config->tiles};
        init_unit(&core->sequencer, core, -1, &memory);
        for (int tile = 0; tile < core->tile_count; tile++)
            init_unit(&core->tiles[tile], core, tile, &memory);
    }
}

void sc_chip_init(ScChip *chip, ScMachine *machine, int number)
{
    *chip = (ScChip){.machine = machine,
                     .number = number,
                     .router = &machine->network.routers[number],
                     .progress.next_agent = SC_NEVER,
                     .context = {.config = &machine->config, .options = &machine->options}};
    chip->events = g_array_new(FALSE, FALSE, sizeof(ScEvent));
    if (number < machine->first_chip || number >= machine->end_chip)
        return;
    ScHbm *hbm = sc_hbm_new(&machine->config.hbm);
    chip->hbm_idle_latency = sc_hbm_idle_latency(hbm);
    chip->port = sc_memory_new(&machine->config, sc_hbm_port(hbm));
    init_cores(chip);
}

void sc_group_set_swapping(ScMachine *machine, ScChipGroup *group, const ScProgram *program)
{
    if (program == NULL && group->swap_space == NULL)
        return;
    g_clear_pointer(&group->swap_space, sc_swap_space_free);
    if (program != NULL)
        group->swap_space =
            sc_swap_space_new(program, unit_bytes(&machine->config, machine->config.spmem_bytes));
    for (int number = group->first_chip; number < group->end_chip; number++) {
        ScChip *chip = &machine->chips[number];
        /* Which tiles have moved to their own memory depends on the threads, so all forget it. */
        madvise(chip->memory, chip->memory_bytes, MADV_DONTNEED);
        for (ScCore *core = chip->cores; core < chip->cores + machine->cores_per_chip; core++)
            for (int tile = 0; tile < core->tile_count; tile++)
                sc_unit_set_swap_space(&core->tiles[tile], group->swap_space);
    }
}

static void clear_unit(ScUnit *unit)
{
    g_free(unit->swap.image);
    sc_background_abandon(unit);
    sc_segment_free_all(&unit->engine);
    sc_row_reference_forget(unit);
    g_free(unit->pending.ring);
    g_free(unit->engine.entries);
    g_free(unit->engine.groups);
    g_clear_pointer(&unit->log, sc_unit_log_free);
}

void sc_unit_context_clear(ScUnitContext *context)
{
    g_free(context->fault);
    g_free(context->draft.bytes);
    g_free(context->spare_ring);
}

void sc_chip_clear(ScChip *chip)
{
    for (size_t i = 1; i <= chip->queue.count; i++) {
        const ScWake wake = sc_queue_at(&chip->queue, i);
        if (sc_wake_kind(wake) == SC_WAKE_SIGNAL)
            g_free(sc_wake_subject(wake));
        else if (sc_wake_kind(wake) == SC_WAKE_PACKET)
            sc_packet_clear(sc_packet_release(sc_wake_subject(wake), NULL));
    }
    g_free(chip->queue.times);
    g_free(chip->queue.tagged);
    for (int i = 0; chip->cores != NULL && i < chip->machine->cores_per_chip; i++) {
        clear_unit(&chip->cores[i].sequencer);
        for (int tile = 0; tile < chip->cores[i].tile_count; tile++)
            clear_unit(&chip->cores[i].tiles[tile]);
        g_free(chip->cores[i].tiles);
    }
    if (chip->memory != NULL)
        munmap(chip->memory, chip->memory_bytes);
    g_free(chip->cores);
    sc_memory_free(chip->port);
    g_array_unref(chip->events);
    sc_unit_context_clear(&chip->context);
}

static void handle(ScChip *chip, ScWake wake)
{
    void *subject = sc_wake_subject(wake);
    ScPacket packet;
    switch (sc_wake_kind(wake)) {
    case SC_WAKE_UNIT:
        sc_unit_run(subject);
        break;
    case SC_WAKE_ENGINE:
        sc_engine_advance(subject, wake.time);
        break;
    case SC_WAKE_FINISH:
        sc_stream_finish(subject, wake.time);
        break;
    case SC_WAKE_ORDERED:
        sc_sync_complete(subject, wake.time);
        break;
    case SC_WAKE_SIGNAL:
        sc_sync_deliver_signal(subject, wake.time);
        g_free(subject);
        break;
    case SC_WAKE_PACKET:
        if (sc_router_take_event(chip->router, subject, &packet))
            sc_stream_receive(chip, &packet);
        break;
    }
}

/* Most events are for a stream engine, and all of them do not fit in the host's nearest cache. */
static void prefetch_next_subject(const ScQueue *queue)
{
    if (queue->count == 0)
        return;
    const char *unit = sc_wake_subject(sc_queue_at(queue, 1));
    for (size_t at = 0; at < offsetof(ScUnit, semaphores); at += SC_HOST_LINE_BYTES)
        __builtin_prefetch(unit + at);
}

static ScPicos next_event(const ScChip *chip)
{
    return MIN(sc_queue_next(&chip->queue), chip->router->soonest_arriving);
}

void sc_chip_run_window(ScChip *chip)
{
    ScProgress *progress = &chip->progress;
    ScPicos end = chip->machine->clock.window_end;
    const bool is_cold = sc_machine_is_large(chip->machine);
    if (is_cold && sc_queue_next(&chip->queue) < end)
        sc_chip_prefetch_queue(chip);
    sc_router_collect(chip->router, &chip->queue);
    if (is_cold && sc_queue_next(&chip->queue) < end)
        sc_chip_prefetch_events(chip);
    while (chip->context.fault == NULL) {
        ScPicos next = next_event(chip);
        if (MIN(next, progress->next_agent) >= end)
            break;
        if (next > progress->next_agent) {
            progress->last_agent = progress->next_agent;
            progress->next_agent = chip->agent(chip->agent_state, chip, progress->last_agent);
        } else if (next == chip->router->soonest_arriving) {
            ScPacket packet;
            ScPicos until = MIN(MIN(sc_queue_next(&chip->queue), progress->next_agent), end - 1);
            if (sc_router_take_arrivals(chip->router, until, &packet))
                sc_stream_receive(chip, &packet);
        } else {
            ScWake wake = sc_queue_pop(&chip->queue);
            prefetch_next_subject(&chip->queue);
            handle(chip, wake);
        }
    }
    progress->next = MIN(next_event(chip), chip->router->soonest_sent);
    progress->faults = chip->context.fault != NULL;
}

static ScCoreCounters count_core(const ScCore *core)
{
    ScCoreCounters total = {.instructions = core->sequencer.issues.instructions};
    for (int i = 0; i < core->tile_count; i++) {
        const ScUnit *tile = &core->tiles[i];
        total.instructions += tile->issues.instructions;
        total.port_bytes += tile->engine.port_bytes;
        total.alu_issues += tile->issues.per_slot[0];
        total.load_issues += tile->issues.per_slot[SC_SLOT_LOAD - SC_SLOT_ALU];
        total.store_issues += tile->issues.per_slot[SC_SLOT_STORE - SC_SLOT_ALU];
        total.cross_lane_issues += tile->issues.per_slot[SC_SLOT_CROSS - SC_SLOT_ALU];
    }
    return total;
}

void sc_chip_update_counters(ScChip *chip)
{
    ScMachine *machine = chip->machine;
    sc_memory_count(chip->port, &machine->totals.chips[chip->number]);
    for (int i = 0; i < machine->cores_per_chip; i++)
        machine->totals.cores[chip->cores[i].number] = count_core(&chip->cores[i]);
}

ScMemoryPort *sc_chip_hbm(ScChip *chip)
{
    return chip->port;
}

ScPicos sc_chip_use_link(ScChip *chip, ScPicos now, int link, uint32_t bytes)
{
    chip->router->counters->ici_bytes += bytes;
    return sc_router_occupy(chip->router, now, link, bytes) + chip->machine->network.hop;
}
