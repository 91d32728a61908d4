/* The state of the whole machine: its cores, its chips, and what they share. */
#pragma once

#include "sim/machine/core/unit.h"
#include "sim/machine/ici/network.h"
#include "sim/machine/memory/port.h"
#include "sim/machine/memory/region.h"

typedef struct ScRankMessages ScRankMessages; /* stream/ranks.c */
typedef struct ScAllocator ScAllocator;       /* system/allocator.c */
typedef struct ScChipGroup ScChipGroup;       /* system/system.h */

/* A span of the trace that has begun. */
typedef struct {
    bool open;
    uint32_t instruction;
    int64_t number;
    uint64_t start;
} ScOpenSpan;

struct ScCore {
    ScMachine *machine;
    ScChip *chip;
    int number;
    uint64_t hbm_address; /* of its share */
    ScUnit sequencer;
    ScUnit *tiles;
    int tile_count, busy_tiles;
    int tiles_at_barrier, barrier_count; /* that have come, and that it is for */
    uint64_t barrier_cycle;              /* of the latest to come */
    ScPicos dma_free;
    uint64_t sequencer_cycles[SC_CAUSE_COUNT];
    uint64_t idle_causes[SC_CAUSE_COUNT]; /* what has held the sequencer since its last task */
    struct {
        uint64_t arrival, all_here, release;
    } last_sync; /* the sequencer's, in cycles */
    ScOpenSpan task_span, round_span;
};

/* Tile -1 is the sequencer. */
static inline ScUnit *sc_core_unit(ScCore *core, int tile)
{
    return tile < 0 ? &core->sequencer : &core->tiles[tile];
}

/* What a chip, or all of them, has to tell at the end of a window. */
typedef struct {
    ScPicos next, next_agent; /* the soonest event of each kind */
    ScPicos last_sync, last_landing, last_activity, last_agent;
    int64_t cores_at_sync, cores_halted, sends_under_way;
    int64_t faults;
} ScProgress;

static inline void sc_progress_add(ScProgress *total, const ScProgress *part)
{
    total->next = MIN(total->next, part->next);
    total->next_agent = MIN(total->next_agent, part->next_agent);
    total->last_sync = MAX(total->last_sync, part->last_sync);
    total->last_landing = MAX(total->last_landing, part->last_landing);
    total->last_activity = MAX(total->last_activity, part->last_activity);
    total->last_agent = MAX(total->last_agent, part->last_agent);
    total->cores_at_sync += part->cores_at_sync;
    total->cores_halted += part->cores_halted;
    total->sends_under_way += part->sends_under_way;
    total->faults += part->faults;
}

struct ScChip {
    ScMachine *machine;
    int number;
    ScCore *cores; /* NULL on a chip that another process holds */
    ScMemoryPort *port;
    ScPicos hbm_idle_latency;
    ScQueue queue;
    ScRouter *router;
    ScProgress progress;
    ScAgent agent;
    void *agent_state;
    GArray *events; /* of ScEvent, for the sink */
    ScUnitContext context;
    uint64_t sampled_hbm_bytes, sampled_ici_bytes; /* when the counters were last emitted */
    uint8_t *memory;
    size_t memory_bytes;
};

/* Rates and latencies, in the units that the inner loops want. */
typedef struct {
    double picos_per_cycle, cycles_per_pico;
    ScPace port, dma, banks;
    ScPicos cycle, stream_setup;
    uint64_t spmem_round_trip; /* in cycles */
    ScPicos hbm_latency, spmem_latency, window;
    ScPicos chip_sync, sync; /* a round trip over one chip's cores, and over all */
} ScRates;

/* The first cycle that starts at or after a time; the margin undoes sc_cycle_time's rounding. */
static inline uint64_t sc_rates_cycles(const ScRates *rates, ScPicos time)
{
    return (uint64_t)(int64_t)((double)time * rates->cycles_per_pico + 0.9999);
}

/* The launch that is running, or the last one. */
typedef struct {
    const ScLaunch *launch;
    ScRegion *bound[SC_MAX_BUFFERS]; /* by buffer; NULL for one in a unit's own memory */
    bool runs_ahead;                 /* see stream/segment.h */
    bool has_background_jobs;        /* see stream/background.h */
    uint32_t segment_limit;
    const ScRegion *referenced_table; /* whose rows travel as references, or NULL */
    bool *referring_gathers;          /* by instruction, if there is such a table */
    uint64_t origin_cycle;            /* at which it started */
    ScPicos origin_time;
} ScRunningLaunch;

typedef struct {
    ScPicos now, window_end;
    ScPicos interval_start, last_sample; /* of the trace's bandwidth counters */
} ScMachineClock;

/* For all chips, whichever process holds them. */
typedef struct {
    ScCoreCounters *cores;
    ScChipCounters *chips;
    uint64_t (*tile_cycles)[SC_CAUSE_COUNT];
    uint64_t *sent_bytes; /* [from core][to core], or NULL */
} ScMachineTotals;

/* What one thread needs to execute background jobs. */
typedef struct {
    ScUnitContext context;
    ScCode *code; /* of the running launch */
} ScBackgroundWorker;

typedef struct {
    int count; /* among which chips are shared */
    ScChipGroup *groups;
    int group_count;
    ScBackgroundWorker *workers; /* for a machine of one chip, if there are several threads */
    int worker_count;
    GHashTable **codes; /* each group's, and then each worker's: ScProgram to ScCode */
} ScMachineThreads;

struct ScMachine {
    ScMachineConfig config;
    ScMachineOptions options;
    ScRates rates;
    int core_count, cores_per_chip;
    ScChip *chips;
    int first_chip, end_chip; /* of this process */
    ScNetwork network;
    ScRunningLaunch running;
    ScMachineClock clock;
    ScMachineTotals totals;
    ScMachineThreads threads;
    ScAllocator *allocator;
    ScRankMessages *messages; /* NULL in a run of one process */
};

/* These two round from the launch's start, so that its cycles do not depend on when it starts. */
static inline ScPicos sc_cycle_time(const ScMachine *machine, uint64_t cycle)
{
    return machine->running.origin_time +
           (ScPicos)((double)(int64_t)(cycle - machine->running.origin_cycle) *
                     machine->rates.picos_per_cycle);
}

static inline uint64_t sc_time_cycle(const ScMachine *machine, ScPicos time)
{
    return machine->running.origin_cycle +
           sc_rates_cycles(&machine->rates, time - machine->running.origin_time);
}

static inline ScCore *sc_core_at(const ScMachine *machine, int core)
{
    return &machine->chips[core / machine->cores_per_chip].cores[core % machine->cores_per_chip];
}

/* The range of cores that this process simulates. */
static inline int sc_first_core(const ScMachine *machine)
{
    return machine->first_chip * machine->cores_per_chip;
}

static inline int sc_end_core(const ScMachine *machine)
{
    return machine->end_chip * machine->cores_per_chip;
}

/* The address in its chip's HBM of a byte of a region on a core. Each device's shared regions lie
 * in a range of their own, above those of every core. */
static inline uint64_t sc_hbm_address(const ScCore *core, const ScRegion *region, uint64_t offset)
{
    const int range_bits = 44;
    uint64_t base = core->hbm_address;
    if (region->shape.shared)
        base =
            (uint64_t)(1 + sc_region_holder(region, core->number) % core->machine->cores_per_chip)
            << range_bits;
    return base + region->launch_address + offset;
}

/* Starts a packet toward its core. Returns when it has left, no sooner than `ready`. */
static inline ScPicos sc_chip_send(ScChip *chip, ScPicos now, ScPicos ready, ScPacket packet)
{
    return sc_router_send(chip->router, now, ready, packet.core / chip->machine->cores_per_chip,
                          packet);
}

/* unit.c */
void sc_unit_start(ScUnit *unit, uint32_t instruction, const uint64_t *arguments);
void sc_unit_stall(ScUnit *unit, uint64_t cycles, ScCause cause);
void sc_unit_stall_until(ScUnit *unit, uint64_t cycle, ScCause cause);
void sc_unit_schedule(ScUnit *unit, ScUnitState state);

/* trace.c. The last `cycles` of a unit's clock, in which it waited at its instruction. */
void sc_unit_emit_wait(const ScUnit *unit, ScCause cause, uint64_t cycles);
bool sc_unit_has_trace_detail(const ScUnit *unit);
/* Gives the event its unit, and the source line of `instruction`. */
void sc_unit_emit_event(const ScUnit *unit, uint32_t instruction, ScEvent event);
/* Emits the bandwidth counters, from the last sample up to `time`. */
void sc_machine_sample_bandwidth(ScMachine *machine, ScPicos time);
