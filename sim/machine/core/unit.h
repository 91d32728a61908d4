/* A core's insides: its tiles and its sequencer, which are the same scalar machine. */
#pragma once

#include "sim/machine/core/code.h"
#include "sim/machine/stream/deferred.h"
#include "sim/machine/stream/stream.h"

typedef struct ScCore ScCore;

typedef union {
    uint32_t u[SC_MAX_VECTOR_LENGTH];
    int32_t i[SC_MAX_VECTOR_LENGTH];
    float f[SC_MAX_VECTOR_LENGTH];
} ScVector;

typedef enum {
    SC_UNIT_IDLE,
    SC_UNIT_RUNNING,
    SC_UNIT_BLOCKED, /* at `op`, which is tried again when the unit is woken */
    SC_UNIT_PASSED,  /* `op` has been completed for it by another */
} ScUnitState;

struct ScUnit {
    uint8_t *memory;
    uint64_t memory_bytes;
    ScVector *v; /* NULL on the sequencer */
    uint32_t vl, repeats, lanes;
    uint64_t cycle; /* its own clock, which runs ahead of the chip's */
    ScBlock *block;
    const ScOp *op;
    ScUnitState state;
    int tile;
    ScCore *core;
    ScCode *code;
    uint64_t *cycles; /* by cause */
    bool runs_ahead;
    int awaited_semaphore; /* of the wait that it is blocked at */
    int64_t awaited_count;
    ScEngine engine;
    ScDeferred agenda;
    int64_t semaphores[SC_SEMAPHORES];
    int64_t foreseen[SC_SEMAPHORES]; /* the semaphores once the agenda and all streams are done */
    ScIssues issues;
    uint64_t r[SC_SCALAR_REGISTERS + 1];
    ScMask m[SC_MASK_REGISTERS];
    uint32_t task;
    uint64_t task_start;
};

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
    ScOpenSpan task_span, round_span;
};

/* An increment on its way to a semaphore. */
typedef struct {
    ScUnit *unit;
    int semaphore;
    uint32_t amount;
    ScCause cause; /* of any wait that it ends */
} ScSignal;

/* Tile -1 is the sequencer. */
static inline ScUnit *sc_core_unit(ScCore *core, int tile)
{
    return tile < 0 ? &core->sequencer : &core->tiles[tile];
}

static inline uint64_t sc_operand(const ScUnit *unit, const ScOp *op, int operand)
{
    return unit->r[op->reg[operand]] + (uint64_t)op->value[operand];
}

/* Takes `count` from a semaphore or, if it is short, notes what the unit waits for. */
static inline bool sc_unit_take(ScUnit *unit, int semaphore, int64_t count)
{
    unit->awaited_semaphore = semaphore;
    unit->awaited_count = count;
    if (unit->semaphores[semaphore] < count)
        return false;
    unit->semaphores[semaphore] -= count;
    return true;
}

static inline bool sc_unit_wait_is_over(const ScUnit *unit, int semaphore)
{
    return unit->state == SC_UNIT_BLOCKED && unit->op->opcode == SC_OP_WAIT &&
           unit->awaited_semaphore == semaphore &&
           unit->semaphores[semaphore] >= unit->awaited_count;
}

/* execute.c */
void sc_unit_link(ScCode *code, bool observed);
/* Executes until the unit blocks, halts or faults. */
void sc_unit_run(ScUnit *unit);

/* unit.c */
void sc_unit_start(ScUnit *unit, uint32_t instruction, const uint64_t *arguments);
void sc_unit_set_length(ScUnit *unit, uint32_t length);
void sc_unit_stall(ScUnit *unit, uint64_t cycles, ScCause cause);
void sc_unit_stall_until(ScUnit *unit, uint64_t cycle, ScCause cause);
void sc_unit_schedule(ScUnit *unit, ScUnitState state);

/* Holds the whole unit, and all that is under way in it, in the middle of a block. */
static inline void sc_unit_hold(ScUnit *unit, const ScOp *op, uint64_t cycles, ScCause cause)
{
    unit->cycle += cycles;
    unit->cycles[cause] += cycles;
    if (unit->code->stalls != NULL)
        unit->code->stalls[op->number].cycles[cause] += cycles;
}

/* sync.c. The first two return whether the unit can go on. */
bool sc_sync_execute(ScUnit *unit, const ScOp *op);
bool sc_sync_halt(ScUnit *unit);
void sc_sync_send_signal(ScCore *core, ScArrivalSignal arrival, ScPicos time, ScCause cause);
void sc_sync_deliver_signal(const ScSignal *signal, ScPicos now);
/* Does what a blocked unit's instruction asks, now that the chip has reached its time. */
void sc_sync_complete(ScUnit *unit, ScPicos now);
/* Lets a sequencer through `sync`: the last core came at `all_here`. */
void sc_sync_release(ScCore *core, ScPicos all_here, ScPicos release);
/* Brings idle tiles up to `cycle`, blaming what held the sequencer, and then `cause`. */
void sc_core_catch_up(ScCore *core, uint64_t cycle, ScCause cause);

/* fault.c */
bool sc_unit_bad_address(ScUnit *unit, const ScOp *op, int operand, uint64_t address,
                         uint64_t bytes);
/* Whether bytes of SPMEM or SMEM may be loaded or stored through an operand's buffer; faults if
 * not. */
bool sc_unit_check_bounds(ScUnit *unit, const ScOp *op, int operand, uint64_t address,
                          uint64_t bytes, bool stores);
bool sc_unit_bad_number(ScUnit *unit, const ScOp *op, int operand, const char *what, int64_t least,
                        int64_t count);
bool sc_unit_bad_space(ScUnit *unit, const ScOp *op, int operand, const ScUnit *holder);
void sc_unit_no_vectors(ScUnit *unit, const ScOp *op);
/* "core 0, tile 3" */
void sc_append_unit_name(GString *text, const ScUnit *unit);
void sc_unit_trap(ScUnit *unit, const ScOp *op);
void sc_unit_over_budget(ScUnit *unit, const ScOp *op);
char *sc_describe_deadlock(const ScCore *core);

/* Whether a number names one of `count` tiles, cores or semaphores, from `least`; faults if not. */
static inline bool sc_unit_check_number(ScUnit *unit, const ScOp *op, int operand, const char *what,
                                        int64_t least, int64_t count)
{
    int64_t number = (int64_t)sc_operand(unit, op, operand);
    return G_LIKELY(number >= least && number < count) ||
           sc_unit_bad_number(unit, op, operand, what, least, count);
}

/* Whether an operand's buffer lies in the holder's own kind of memory; faults if not. */
static inline bool sc_unit_check_space(ScUnit *unit, const ScOp *op, int operand,
                                       const ScUnit *holder)
{
    return G_LIKELY(op->space[operand] == (holder->tile < 0 ? SC_SPACE_SMEM : SC_SPACE_SPMEM)) ||
           sc_unit_bad_space(unit, op, operand, holder);
}

/* The bytes that a local address names, or NULL after a fault. */
static inline uint8_t *sc_unit_bytes(ScUnit *unit, const ScOp *op, int operand, uint64_t bytes,
                                     uint64_t alignment)
{
    uint64_t address = sc_operand(unit, op, operand);
    if (G_LIKELY(address <= unit->memory_bytes && bytes <= unit->memory_bytes - address &&
                 (address & (alignment - 1)) == 0))
        return unit->memory + address;
    sc_unit_bad_address(unit, op, operand, address, bytes);
    return NULL;
}
