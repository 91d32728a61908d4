/* A program, decoded for execution, with the timing of its blocks. */
#pragma once

#include "isa/operands.h"
#include "sim/machine/core/bodies.h"
#include "sim/machine/observer.h"

/* What --timing-only makes of an instruction. */
typedef enum {
    SC_PAYLOAD_NONE,
    SC_PAYLOAD_SKIP,  /* its result is payload: it is timed, and its addresses are checked */
    SC_PAYLOAD_LEAKS, /* payload would steer it, or escape through it: it faults */
} ScPayloadUse;

/* How the elements of a load or store lie in memory. */
typedef enum {
    SC_LAYOUT_NONE, /* it is no load or store */
    SC_LAYOUT_CONSECUTIVE,
    SC_LAYOUT_COMPRESSED, /* the enabled ones side by side */
    SC_LAYOUT_INDEXED,
} ScLayout;

enum { SC_DISCARD_REGISTER = SC_SCALAR_REGISTERS }; /* takes what is written to r0 */

/* A decoded instruction. A vector instruction with two operands has its second as operand 2 too. */
struct ScOp {
    const void *handler; /* the interpreter's label; `action` unless the machine is observed */
    ScElementLoop loop;
    uint8_t reg[SC_MAX_OPERANDS];
    uint8_t mask;        /* the optional mask, or the only `m` operand */
    uint8_t max_repeats; /* 1 if it names a register that holds no long vector; 0 if scalar */
    uint32_t number;
    uint8_t element_bytes; /* of a load or store */
    bool last_is_vector;   /* of the operands that are values */
    uint16_t opcode;
    int64_t value[SC_MAX_OPERANDS];      /* a local address includes its buffer's */
    uint32_t buffer_start, buffer_bytes; /* of a load or store */
    uint8_t load_area, store_area;       /* in ScStoreQueue.area_done */
    ScVectorFunction function;           /* NULL where `loop` is enough, or payload is skipped */
    const void *action;
    uint8_t space[SC_MAX_OPERANDS];  /* ScSpace, of each address */
    uint8_t buffer[SC_MAX_OPERANDS]; /* of each address */
    bool is_stream, loads, stores;
    uint8_t layout;  /* ScLayout */
    uint8_t payload; /* ScPayloadUse */
};

/* What is still under way in a unit when a block starts, in cycles from then. */
typedef struct ScIssueState ScIssueState;

enum { SC_VECTOR_SLOT_KINDS = SC_SLOT_CROSS - SC_SLOT_ALU + 1 };

/* Cycles held, from SC_SLOT_ALU on; a vector, so that they are added at once. */
typedef uint64_t ScSlotCycles __attribute__((vector_size(8 * SC_VECTOR_SLOT_KINDS), aligned(8)));

typedef struct {
    ScSlotCycles per_slot;
    uint64_t instructions;
} ScIssues;

typedef struct ScBlock ScBlock;

/* One instruction of a block, in cycles from the block's start. */
typedef struct {
    int32_t issue;
    int32_t stored;  /* a store: when its last word can be loaded */
    int32_t stalled; /* cycles before `issue` in which nothing issued, for want of its operands */
    ScBlock *prefix; /* a load: the block cut short before it, once that has been needed */
} ScStep;

/* A run of instructions, timed once for one vector length and one state of the pipeline. It ends
 * with a branch, setvl, stream or sync instruction, or just before a load of SC_SPLIT_AREA. */
struct ScBlock {
    const ScOp *first;
    uint32_t start;   /* the number of `first` */
    uint32_t repeats; /* issues of a vector instruction */
    uint32_t cycles, operand_cycles;
    ScBlock *next[2]; /* what last followed, without and with a jump */
    uint64_t executions;
    ScIssues issues;
    const ScIssueState *before, *after[2];
    int32_t earliest; /* the cycle from which the memory that `first` loads is ready */
    bool is_prefix;
    uint32_t length;
    ScStep steps[];
};

/* A store that may still be under way. Times are those of ScStoreQueue.clock. */
typedef struct {
    int64_t done;
    int64_t all_done; /* this one and all before it */
    uint32_t start, end;
    bool in_order; /* it writes LANES words a cycle from `start` on; otherwise all at the end */
} ScPendingStore;

/* A load that starts a new block, because the run before it is long. Timing the rest of a block
 * again after a wait then stays cheap. Its area always seems to have a store under way. */
enum { SC_SPLIT_AREA = SC_MAX_BUFFERS };

/* The latest stores of whichever unit is running. A unit stops only at an instruction that waits
 * for its stores, so all the units of a thread can share one queue. */
typedef struct {
    int64_t clock; /* cycles of all the blocks that have ended, without stalls of the whole tile */
    int64_t all_done;
    ScPendingStore *ring;
    uint32_t newest, ring_mask;
    /* When the stores to each area are done. An area is a set of buffers that overlap. */
    int64_t area_done[SC_SPLIT_AREA + 1];
} ScStoreQueue;

/* It caches as it runs, so no two threads use one at once. */
typedef struct {
    const ScProgram *program;
    const ScTileConfig *tile;
    ScOp *ops; /* the program's, and a halt after them */
    ScStoreQueue stores;
    GHashTable *blocks, *pipelines;
    ScLineProfile *stalls; /* per instruction, when profiling */
} ScCode;

/* decode.c */
ScCode *sc_code_new(const ScProgram *program, const ScTileConfig *tile,
                    const ScMachineOptions *options);
void sc_code_free(ScCode *code);

/* payload.c: one entry per instruction. */
ScPayloadUse *sc_trace_payload(const ScProgram *program);

/* issue.c */
bool sc_ends_block(ScOpcode opcode);
void sc_code_start_timing(ScCode *code);
int32_t sc_latency_cycles(const ScTileConfig *tile, ScLatency latency);
/* `before` is NULL for an empty pipeline. */
ScBlock *sc_code_block(ScCode *code, const ScOp *first, uint32_t repeats,
                       const ScIssueState *before, int32_t earliest);
/* This code's own copy of a block of another code of the same program. */
ScBlock *sc_code_adopt_block(ScCode *code, const ScBlock *block);
/* The first `length` instructions of a block. */
ScBlock *sc_code_prefix(ScCode *code, ScBlock *block, uint32_t length);
void sc_code_add_profile(const ScCode *code, ScLineProfile *lines);

static inline ScStep *sc_block_step(ScBlock *block, const ScOp *op)
{
    return &block->steps[op->number - block->start];
}
