/* A view into the running machine, for checks and the debugger. An observed machine runs on one
 * thread. Units run ahead of each other between streams and syncs, so calls come in an order that
 * respects every synchronisation, but not in order of time. Any callback may be NULL. */
#pragma once

#include "sim/machine/machine.h"

/* A tile or a sequencer. */
typedef struct ScUnit ScUnit;

/* Bit i is element i. */
typedef struct {
    uint64_t words[SC_MAX_VECTOR_LENGTH / 64];
} ScMask;

/* What a stream adds into its destination, if it does not overwrite it. */
typedef enum { SC_ADD_NONE, SC_ADD_F32, SC_ADD_I32, SC_ADD_BF16, SC_ADD_I16 } ScAddition;

/* The `tile` of an end that lies in HBM or is spread over a core's tiles. */
enum { SC_NO_TILE = -2 };

typedef struct {
    int buffer;
    int core, tile;   /* whose memory it is; tile -1 is the sequencer */
    bool indexed;     /* the stream's indices choose its rows */
    uint64_t address; /* in SPMEM or SMEM, or from the start of an HBM or shared buffer */
    uint64_t stride;  /* between rows */
} ScStreamEnd;

/* A stream's operands and options. The pointer stays the same from its start to its finish. */
typedef struct {
    ScOpcode opcode;
    uint32_t instruction;
    ScStreamEnd from, to;
    uint64_t rows, row_bytes; /* a linear stream is one row */
    uint64_t indices;         /* of an indirect stream: their offset from sc_unit_memory */
    uint64_t latched_from;    /* where `stream.latch` took them from; otherwise the same */
    int32_t skipped_index;    /* that `stream.skip` gave, or -1 */
    ScAddition addition;
    int semaphore;
    uint32_t signal; /* what it adds to its semaphores */
    /* `send` and `stream.to` signal a semaphore on the destination's core too. */
    bool sends;
    int remote_tile, remote_semaphore;
} ScStreamView;

static inline bool sc_stream_is_indirect(const ScStreamView *stream)
{
    return stream->from.indexed || stream->to.indexed;
}

static inline bool sc_stream_skips(const ScStreamView *stream, int32_t index)
{
    return index < 0 || index == stream->skipped_index;
}

struct ScObserver {
    void *data;
    void (*launch)(void *data, ScMachine *machine, const ScLaunch *launch);
    /* As sc_machine_run returns; `error` is NULL if all is well. */
    void (*finish)(void *data, ScMachine *machine, const GError *error);
    /* Before each instruction, once. A fault raised here keeps it from being executed. */
    void (*instruction)(void *data, ScUnit *unit, uint32_t instruction);
    bool skips_arithmetic; /* then that is called only for loads, stores, streams, syncs and halt */
    /* After a stream or sync instruction has got through, and before the unit goes on. */
    void (*passed)(void *data, ScUnit *unit, uint32_t instruction);
    void (*task_start)(void *data, ScUnit *tile, uint32_t instruction);
    void (*stream_start)(void *data, ScUnit *unit, const ScStreamView *stream);
    /* After its data has arrived and before its semaphore is signalled. */
    void (*stream_finish)(void *data, ScUnit *unit, const ScStreamView *stream);
};

/* Tile -1 is the sequencer. Registers and memory stay readable after a launch or a fault. */
ScUnit *sc_machine_unit(ScMachine *machine, int core, int tile);

/* What `append` gives for each unit of every process, in order. */
GByteArray *sc_machine_gather_text(ScMachine *machine,
                                   void (*append)(const ScUnit *unit, GString *text));

/* The region bound to an HBM or shared buffer of the present or last launch, on the stack or not.
 */
ScRegion *sc_machine_region(const ScMachine *machine, int buffer);

int sc_unit_core(const ScUnit *unit);
int sc_unit_tile(const ScUnit *unit);
bool sc_unit_is_idle(const ScUnit *unit);

/* The instruction that it is at, and the first one of its task. */
uint32_t sc_unit_instruction(const ScUnit *unit);
uint32_t sc_unit_task(const ScUnit *unit);
uint64_t sc_unit_cycle(const ScUnit *unit);

int64_t sc_unit_scalar(const ScUnit *unit, int reg);
uint32_t sc_unit_vector_length(const ScUnit *unit);
const uint32_t *sc_unit_vector(const ScUnit *tile, int reg);
ScMask sc_unit_mask(const ScUnit *tile, int reg);
int64_t sc_unit_semaphore(const ScUnit *unit, int semaphore);

/* Its SPMEM or SMEM. */
uint8_t *sc_unit_memory(const ScUnit *unit, uint64_t *bytes);

/* Its unfinished streams, oldest first; NULL past the last. */
const ScStreamView *sc_unit_stream(const ScUnit *unit, unsigned number);

/* Holds the unit for some cycles, under SC_CAUSE_CHECKS. */
void sc_unit_charge(ScUnit *unit, uint64_t cycles);

/* Ends the launch. The message gets the core, the tile and the instruction's source line. */
void sc_unit_fault(ScUnit *unit, uint32_t instruction, const char *format, ...) G_GNUC_PRINTF(3, 4);
