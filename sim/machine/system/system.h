/* What the files of this folder share. */
#pragma once

#include "sim/base/parallel.h"
#include "sim/machine/chip/sync.h"
#include "sim/machine/cluster.h"
#include "sim/machine/stream/ranks.h"

/* Chips that one thread takes at a time. */
struct ScChipGroup {
    int first_chip, end_chip;
    ScSpareBlocks spare_blocks;
    ScSwapSpace *swap_space; /* of the last launch, or NULL */
};

/* An observer sees the machine from one thread. */
static inline int sc_machine_thread_count(const ScMachine *machine)
{
    return machine->options.observer != NULL ? 1 : machine->threads.count;
}

/* Whether its state is far too much for the host's cache. */
static inline bool sc_machine_is_large(const ScMachine *machine)
{
    return machine->config.chips > 1 && machine->core_count * machine->config.tiles >= 2048;
}

/* allocator.c */
ScAllocator *sc_allocator_new(int chips);
void sc_allocator_free(ScAllocator *allocator);
/* Gives each of the launch's HBM and shared buffers a region. */
void sc_machine_bind(ScMachine *machine);

/* chip.c */
void sc_chip_init(ScChip *chip, ScMachine *machine, int number);
void sc_chip_clear(ScChip *chip);
void sc_unit_context_clear(ScUnitContext *context);
/* Before a launch, gives the group's tiles a new swap space for the program, or with NULL none. */
void sc_group_set_swapping(ScMachine *machine, ScChipGroup *group, const ScProgram *program);
void sc_chip_run_window(ScChip *chip);
void sc_chip_update_counters(ScChip *chip);

/* independence.c: every rank calls it as a `sync` ends. Whether the chips can affect each other no
 * more in this launch. */
bool sc_chips_are_independent(const ScMachine *machine);

/* prefetch.c: a chip's event queue, and what its events in this window need. */
void sc_chip_prefetch_queue(const ScChip *chip);
void sc_chip_prefetch_events(const ScChip *chip);

/* window.c: runs every chip from `start` for one window, or with `to_end` until it has nothing
 * left to do, and combines what they have to tell. */
ScProgress sc_machine_run_window(ScMachine *machine, ScPicos start, bool to_end);
/* Adds up the chips, of this process and the others, and passes on their events in chip order. */
ScProgress sc_machine_gather_progress(ScMachine *machine);
/* Closes the bandwidth counters at `time` and passes on all events. */
void sc_machine_end_interval(ScMachine *machine, ScPicos time);
