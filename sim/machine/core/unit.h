/* A unit is a tile or a sequencer. They are the same scalar machine, and a tile has vectors too. */
#pragma once

#include "sim/machine/core/engine.h"
#include "sim/machine/memory/prefetcher.h"

typedef struct ScCore ScCore;

typedef struct ScUnitLog ScUnitLog; /* debug.c */

/* What units share while one thread executes them in turn. Each chip has one. */
typedef struct {
    const ScMachineConfig *config;
    const ScMachineOptions *options;
    uint64_t deadline; /* cycle */
    char *fault;       /* the first one's message */
    ScSegmentDraft draft;
    ScStream *spare_ring; /* for ScPendingStreams */
    ScPrefetcher prefetcher;
} ScUnitContext;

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

typedef struct ScSwapSpace ScSwapSpace;
typedef struct ScSwapImage ScSwapImage;

/* Where a tile's registers and SPMEM are; see chip/swap.h. */
typedef struct {
    ScSwapSpace *space; /* NULL while they are in `own_bytes` */
    ScSwapImage *image; /* while it is swapped out */
    uint8_t *own_bytes;
} ScSwapState;

struct ScUnit {
    uint64_t cycle; /* its own clock, which runs ahead of the chip's */
    const ScOp *op;
    ScUnitState state;
    int tile, core_number;
    int awaited_semaphore; /* of the wait that it is blocked at */
    int64_t awaited_count;
    ScCore *core;
    ScUnitContext *context;
    ScCode *code;
    uint64_t *cycles; /* by cause */
    ScEngine engine;
    int64_t semaphores[SC_SEMAPHORES];
    uint32_t task;
    uint64_t task_start;
    ScSwapState swap;

    /* Only executing changes the rest, which a background job hands back whole. */
    uint8_t *memory;
    uint64_t memory_bytes;
    ScVector *v; /* NULL on the sequencer */
    uint32_t vl, repeats, lanes;
    ScBlock *block;
    ScIssues issues;
    uint64_t r[SC_SCALAR_REGISTERS + 1];
    ScMask m[SC_MASK_REGISTERS];
    ScUnitLog *log; /* NULL until it prints, warns or opens a scope */
    ScPendingStreams pending;
};

static inline uint64_t sc_operand(const ScUnit *unit, const ScOp *op, int operand)
{
    return unit->r[op->reg[operand]] + (uint64_t)op->value[operand];
}

static inline void sc_unit_set_length(ScUnit *unit, uint32_t length)
{
    unit->vl = length;
    unit->repeats = MAX((length + unit->lanes - 1) >> __builtin_ctz(unit->lanes), 1);
}

/* execute.c */
void sc_unit_link(ScCode *code, const ScObserver *observer);
/* Executes until the unit blocks, halts or faults. */
void sc_unit_execute(ScUnit *unit);

/* The rest of the machine supplies these two. The first takes a stream, sync or halt instruction,
 * and returns whether the unit can go on; if not, the unit may be in other hands already. The
 * second adds a span of cycles to the trace, with the source line of `instruction`. */
bool sc_unit_hand_over(ScUnit *unit, const ScOp *op);
void sc_unit_emit(const ScUnit *unit, ScTrack track, const char *name, int64_t number,
                  uint32_t instruction, uint64_t start, uint64_t end);

/* Holds the whole unit, and all that is under way in it, in the middle of a block. */
static inline void sc_unit_hold(ScUnit *unit, const ScOp *op, uint64_t cycles, ScCause cause)
{
    unit->cycle += cycles;
    unit->cycles[cause] += cycles;
    if (unit->code->stalls != NULL)
        unit->code->stalls[op->number].cycles[cause] += cycles;
}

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
const ScSourceLine *sc_unit_line(const ScUnit *unit, uint32_t instruction);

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
