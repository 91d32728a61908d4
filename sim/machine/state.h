/* The machine's insides, shared by the files of this folder. */
#pragma once

#include "sim/base/parallel.h"
#include "sim/machine/cluster.h"
#include "sim/machine/core/unit.h"
#include "sim/machine/event_queue.h"
#include "sim/machine/ici/topology.h"
#include "sim/machine/stream/arrivals.h"

/* A part of a stream, or a signal, on its way over ICI. The data rides whole in the stream's last
 * packet, unless its unit runs ahead: then it has gone straight to its place. */
struct ScPacket {
    int32_t core; /* where it is bound */
    uint32_t bytes;
    uint64_t offset;
    int16_t buffer;
    bool to_hbm, adds, last;
    ScArrivalSignal signal; /* that the last one gives */
    uint64_t data_bytes;    /* of the ScCarriedRows that follow */
    uint8_t data[];
};

/* A packet on a link, with all that the next chip needs to pass it on without touching it. */
typedef struct {
    ScPicos arrival;
    ScPacket *packet;
    int32_t chip; /* where it is bound */
    uint32_t bytes : 31, is_first : 1;
} ScHop;

/* A queue of hops: those before `first` have been taken. */
typedef struct {
    ScHop *hops;
    size_t first, end, capacity;
} ScHops;

typedef struct {
    int neighbour;
    ScPicos free;
    ScHops sent[2];  /* in windows of even and odd number */
    ScHops arriving; /* from the neighbour, in order of time */
} ScLink;

/* What a chip, or all of them, has to tell at the end of a window. */
typedef struct {
    ScPicos next, next_agent; /* the soonest event of each kind */
    ScPicos last_sync, last_landing, last_activity, last_agent;
    int64_t cores_at_sync, cores_halted, sends_under_way;
    int64_t faults;
} ScProgress;

struct ScChip {
    ScMachine *machine;
    int number;
    ScCore *cores; /* NULL on a chip that another process holds */
    ScMemoryPort *port;
    ScPicos hbm_idle_latency;
    ScQueue queue;
    ScLink links[SC_LINKS];
    ScPicos soonest_sent, soonest_arriving;
    int soonest_link;
    ScProgress progress;
    ScAgent agent;
    void *agent_state;
    GArray *events; /* of ScEvent, for the sink */
    char *fault;
    uint64_t sampled_hbm_bytes, sampled_ici_bytes; /* when the counters were last emitted */
    uint8_t *memory;
    size_t memory_bytes;
    ScArrivals *arrivals;
};

/* Chips that one thread takes at a time. */
typedef struct {
    int first_chip, end_chip;
    GHashTable *codes; /* ScProgram to ScCode */
} ScChipGroup;

/* Picoseconds per byte, with 16 bits after the point. */
typedef uint64_t ScPace;

/* Rounded up, so that nothing beats its peak rate. */
static inline ScPicos sc_transfer_time(ScPace pace, uint64_t bytes)
{
    return (ScPicos)(pace * bytes >> 16) + 1;
}

/* Rates and latencies, in the units that the inner loops want. */
typedef struct {
    double picos_per_cycle, cycles_per_pico;
    ScPace port, dma, banks, link;
    ScPicos cycle, stream_setup;
    uint64_t spmem_round_trip; /* in cycles */
    ScPicos hbm_latency, spmem_latency, hop, window;
    ScPicos chip_sync, sync; /* a round trip over one chip's cores, and over all */
} ScRates;

/* The first cycle that starts at or after a time; the margin undoes sc_cycle_time's rounding. */
static inline uint64_t sc_rates_cycles(const ScRates *rates, ScPicos time)
{
    return (uint64_t)(int64_t)((double)time * rates->cycles_per_pico + 0.9999);
}

typedef enum { SC_STACK_DATA, SC_STACK_PAYLOAD, SC_STACK_NAMES, SC_STACK_KINDS } ScStackKind;

struct ScMachine {
    ScMachineConfig config;
    ScMachineOptions options;
    ScRates rates;
    ScTopology topology;
    int core_count, cores_per_chip;
    int thread_count;
    ScChip *chips;
    int first_chip, end_chip; /* of this process */
    ScChipGroup *groups;
    int group_count;
    GByteArray **outgoing, **incoming; /* per rank */
    GMutex outgoing_lock;
    GPtrArray *named_rows; /* that other processes have sent in this launch */

    GPtrArray *regions;
    GPtrArray *stacks[SC_STACK_KINDS]; /* regions for buffers without one */
    ScPool *pools;                     /* one per chip */
    ScHbmTop allocated;

    const ScLaunch *launch;
    ScRegion *bound[SC_MAX_BUFFERS];
    const ScRegion *relayed; /* the table whose rows travel by name, or NULL */
    uint32_t agenda_bytes;   /* how far a unit may run ahead */
    uint64_t deadline;       /* cycle */
    uint64_t origin_cycle;   /* at which the last launch started */
    ScPicos origin_time;
    ScPicos now, window_end, interval_start, last_sample;
    int parity; /* of the window */

    /* For all chips, whichever process holds them. */
    ScCoreCounters *core_counters;
    ScChipCounters *chip_counters;
    uint64_t (*tile_cycles)[SC_CAUSE_COUNT];
    uint64_t *sent_bytes; /* [from core][to core], or NULL */
};

/* These two round from the launch's start, so that its cycles do not depend on when it starts. */
static inline ScPicos sc_cycle_time(const ScMachine *machine, uint64_t cycle)
{
    return machine->origin_time + (ScPicos)((double)(int64_t)(cycle - machine->origin_cycle) *
                                            machine->rates.picos_per_cycle);
}

static inline uint64_t sc_time_cycle(const ScMachine *machine, ScPicos time)
{
    return machine->origin_cycle + sc_rates_cycles(&machine->rates, time - machine->origin_time);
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
    return base + region->address + offset;
}

/* An observer must see each thing as it happens. */
static inline bool sc_machine_runs_ahead(const ScMachine *machine)
{
    return machine->launch->race_free && machine->options.observer == NULL;
}

/* Whether a stream is bound for a core that another process simulates. */
static inline bool sc_stream_leaves_process(const ScMachine *machine, const ScStream *stream)
{
    return stream->transfer.path == SC_PATH_REMOTE &&
           !sc_machine_holds_core(machine, stream->view.to.core);
}

/* binding.c: gives each of the launch's HBM buffers a region. */
void sc_machine_bind(ScMachine *machine);
ScRegion *sc_machine_new_region(const ScMachine *machine, const ScRegionShape *shape);

/* chip.c */
void sc_chip_init(ScChip *chip, ScMachine *machine, int number);
void sc_chip_clear(ScChip *chip);
void sc_chip_run_window(ScChip *chip);
void sc_chip_update_counters(ScChip *chip);

/* trace.c. Spans are in cycles, and carry the source line of `instruction`. */
void sc_unit_emit(const ScUnit *unit, ScTrack track, const char *name, int64_t number,
                  uint32_t instruction, uint64_t start, uint64_t end);
static inline void sc_core_emit(ScCore *core, ScTrack track, int tile, const char *name,
                                int64_t number, uint64_t start, uint64_t end)
{
    const ScUnit *unit = sc_core_unit(core, tile);
    sc_unit_emit(unit, track, name, number, unit->op->number, start, end);
}
/* The last `cycles` of a unit's clock, in which it waited at its instruction. */
void sc_unit_emit_wait(const ScUnit *unit, ScCause cause, uint64_t cycles);
void sc_unit_emit_stream(const ScUnit *unit, const ScFlight *flight, ScPicos end, bool ends_wait);
/* Emits the bandwidth counters, from the last sample up to `time`. */
void sc_machine_sample_bandwidth(ScMachine *machine, ScPicos time);

/* ici/ici.c. Sending returns when the packet has left; it leaves no sooner than `ready`. */
ScPicos sc_ici_send(ScChip *chip, ScPicos now, ScPicos ready, ScPacket *packet);
/* Takes over what the neighbours sent in the last window. */
void sc_ici_collect(ScChip *chip);
/* Handles the soonest of the links' arriving hops. */
void sc_ici_take_arrival(ScChip *chip);
/* Over all of the chip's outgoing links by `time`, without what is still queued. */
uint64_t sc_ici_carried_bytes(const ScChip *chip, ScPicos time);
void sc_hops_add(ScHops *hops, ScHop hop);
void sc_hops_clear(ScHops *hops);
void sc_ici_receive(ScChip *chip, ScPicos now, ScPacket *packet);
void sc_ici_landed(ScCore *core, ScPicos time, ScArrivalSignal signal, ScCause cause);

/* window.c: runs every chip from `start` for one window, and combines what they have to tell. */
ScProgress sc_machine_run_window(ScMachine *machine, ScPicos start);
/* Adds up the chips, of this process and the others, and passes on their events in chip order. */
ScProgress sc_machine_gather_progress(ScMachine *machine);
void sc_progress_add(ScProgress *total, const ScProgress *part);
/* Closes the bandwidth counters at `time` and passes on all events. */
void sc_machine_end_interval(ScMachine *machine, ScPicos time);

/* ranks.c. Gives room for data that is bound for a core of another process, and which will be there
 * before the next window. Fill it, and call sc_ranks_post at once. */
uint8_t *sc_ranks_begin_post(ScMachine *machine, int core, int buffer, uint64_t offset,
                             uint64_t bytes);
void sc_ranks_post(ScMachine *machine);
/* Passes data, packets and trace events between processes, and adds the others' progress. */
void sc_ranks_exchange(ScMachine *machine, ScProgress *progress);
