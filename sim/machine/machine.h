/* The whole machine: chips joined by ICI, each with its HBM and its cores, each core a sequencer
 * and its tiles. It runs one program at a time, the same on every core. Cores are numbered chip by
 * chip. A fault is an error with SC_STATUS_FAULT, after which the machine can only be freed.
 *
 * The headers of this folder are the machine's interface. Its parts lie in folders, each of which
 * uses only those before it: memory, tensorcore, ici, core (one unit's pipeline), chip (the state
 * that units share, and their synchronisation), stream, and system (launches and the event loop).
 */
#pragma once

#include <glib.h>

#include "config/machine.h"
#include "isa/program.h"
#include "sim/machine/events.h"
#include "sim/machine/memory.h"

typedef struct ScMachine ScMachine;
typedef struct ScChip ScChip;
typedef struct ScMemoryPort ScMemoryPort; /* memory/port.h */
typedef struct ScObserver ScObserver;     /* observer.h: checks and the debugger */
typedef struct ScCluster ScCluster;       /* cluster.h: the other processes of one run */

typedef struct {
    int threads;           /* host threads; no result depends on them */
    bool timing_only;      /* skip payload */
    bool portable;         /* leave the host's AVX2 unused */
    bool profile;          /* keep what sc_machine_profile gives */
    uint64_t cycle_budget; /* of one launch; 0 for the default */
    const ScSink *sink;
    const ScObserver *observer;
    const ScCluster *cluster;
} ScMachineOptions;

ScMachine *sc_machine_new(const ScMachineConfig *config, const ScMachineOptions *options);
void sc_machine_free(ScMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScMachine, sc_machine_free)

/* Between launches, replaces the observer. NULL gives the machine its threads and speed back. */
void sc_machine_set_observer(ScMachine *machine, const ScObserver *observer);

/* The machine owns the region. Whether it all fits in HBM is for the caller to check. */
ScRegion *sc_machine_allocate(ScMachine *machine, const ScRegionShape *shape);

/* Between launches, frees every region that sc_machine_allocate gave. */
void sc_machine_free_regions(ScMachine *machine);

/* The shape of the region that an HBM buffer declares. */
ScRegionShape sc_buffer_shape(const ScBuffer *buffer);

/* False for a core that another process of the cluster simulates. */
bool sc_machine_holds_core(const ScMachine *machine, int core);

/* Between launches, shares the host's work on this process's cores among the machine's threads. */
void sc_machine_for_each_core(ScMachine *machine, void (*work)(void *data, int core), void *data);

/* The first `bytes` of a region on each of the first `cores` cores, whichever process holds them.
 * Of a shared region it reads so many devices' copies. */
void sc_machine_read_cores(const ScMachine *machine, const ScRegion *region, int cores, void *to,
                           uint64_t bytes);

typedef struct {
    const char *name;
    const ScProgram *program; /* decoded on its first launch; it must outlive the machine */
    /* By buffer index. An HBM buffer left NULL here, or all of them if this is NULL, gets a region
     * on the HBM stack, which holds zeros at first and later whatever other launches left. */
    ScRegion *const *regions;
    int64_t arguments[SC_TASK_ARGUMENTS]; /* the sequencer's r1 to r15 */
    const char *round_name;               /* what `mark` counts in the trace */
    /* Lays its HBM buffers out afresh, so that its cycles do not depend on what else is allocated.
     * A machine with a cache ignores this, as the cache must recognise a row by its address. */
    bool own_layout;
} ScLaunch;

/* When the last launch or idle period ended. */
ScPicos sc_machine_now(const ScMachine *machine);

/* Leaves every core idle until `time`, if that is later than now. The cost of a launch is such a
 * period: sc_machine_run adds none. */
void sc_machine_idle_until(ScMachine *machine, ScPicos time, ScCause cause);

/* Starts every sequencer now, and returns once they have all halted and all streams have landed.
 * Unless an agent is using HBM, the cycles that it takes do not depend on what ran before. */
bool sc_machine_run(ScMachine *machine, const ScLaunch *launch, GError **error);

/* An agent is anything else on a chip that uses its HBM and links, as the TensorCore does. It is
 * called at `now`, on the chip's thread, and returns when to call it again, or SC_NEVER. */
typedef ScPicos (*ScAgent)(void *state, ScChip *chip, ScPicos now);

/* One per chip at a time, starting no earlier than now. It goes on beside any launches. */
void sc_machine_start_agent(ScMachine *machine, int chip, ScPicos start, ScAgent agent,
                            void *state);

/* Runs the agents to their end, and returns the time of the last call. Cores do not move. */
ScPicos sc_machine_finish_agents(ScMachine *machine);

/* The port through which the chip's HBM is reached. */
ScMemoryPort *sc_chip_hbm(ScChip *chip);

/* Sends bytes over one link (2 * axis, + 1 for downward; see topology.h) and returns when they
 * reach the neighbour. */
ScPicos sc_chip_use_link(ScChip *chip, ScPicos now, int link, uint32_t bytes);

/* Passes an event to the sink, if there is one. The name must last until the agents finish. */
void sc_chip_emit(ScChip *chip, const ScEvent *event);

/* Whole SparseCore cycles in a span of time. Each tile's causes add up to those of now. */
uint64_t sc_machine_cycles(const ScMachine *machine, ScPicos time);

ScCoreCounters sc_machine_core_counters(const ScMachine *machine, int core);
ScChipCounters sc_machine_chip_counters(const ScMachine *machine, int chip);

/* One tile's cycles, by cause. */
const uint64_t *sc_machine_tile_cycles(const ScMachine *machine, int core, int tile);

/* Bytes that `send` has carried from one core to another; 0 on machines of over 256 cores. */
uint64_t sc_machine_sent_bytes(const ScMachine *machine, int from_core, int to_core);

typedef struct {
    uint64_t executions;
    uint64_t cycles[SC_CAUSE_COUNT];
} ScLineProfile;

/* One entry per instruction, summed over tiles, sequencers and launches. Free it with g_free. */
ScLineProfile *sc_machine_profile(const ScMachine *machine, const ScProgram *program);
