/* A program, decoded for execution, and the issue timing of its blocks. */
#pragma once

#include "sim/machine/observer.h"

typedef struct ScOp ScOp;

/* Returns false after a fault. */
typedef bool (*ScVectorFunction)(ScUnit *tile, const ScOp *op);

/* Works out `length` elements from those of one or two vectors, or of a vector and a scalar. */
typedef void (*ScElementLoop)(void *results, const void *lefts, const void *rights, uint32_t scalar,
                              size_t length);

/* What --timing-only makes of an instruction. */
typedef enum {
    SC_PAYLOAD_NONE,
    SC_PAYLOAD_SKIP,  /* its result is payload: it is timed, and its addresses are checked */
    SC_PAYLOAD_LEAKS, /* payload would steer it, or escape through it: it faults */
} ScPayloadUse;

enum { SC_DISCARD_REGISTER = SC_SCALAR_REGISTERS }; /* takes what is written to r0 */

struct ScOp {
    const void *handler; /* the interpreter's label; `action` unless the machine is observed */
    ScElementLoop loop;  /* all that a common vector instruction needs, if it has no mask */
    uint8_t reg[SC_MAX_OPERANDS];
    uint8_t mask;
    uint8_t right;                  /* the register of a loop's second vector, if it has one */
    bool last_is_vector;            /* of the operands that are values */
    int64_t value[SC_MAX_OPERANDS]; /* a local address includes its buffer's */
    ScVectorFunction vector;
    const void *action;
    uint32_t number;
    uint8_t opcode;
    uint8_t space[SC_MAX_OPERANDS]; /* ScSpace, of each address */
    bool is_stream;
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

/* The instructions from `first` to the next branch, setvl, stream or sync, timed once for one
 * vector length and one state of the pipeline. */
typedef struct ScBlock ScBlock;
struct ScBlock {
    const ScOp *first;
    uint32_t repeats; /* issues of a vector instruction */
    uint32_t cycles;
    ScBlock *next[2]; /* what last followed, without and with a jump */
    uint64_t executions;
    ScIssues issues;
    const ScIssueState *before, *after;
    uint32_t length;
    uint32_t issue_cycles[]; /* of each instruction */
};

/* It caches as it runs, so each group of chips that shares a thread has its own. */
typedef struct {
    const ScProgram *program;
    const ScTileConfig *tile;
    ScOp *ops; /* the program's, and a halt after them */
    GHashTable *blocks, *pipelines;
    ScLineProfile *stalls; /* per instruction, when profiling */
} ScCode;

ScCode *sc_code_new(const ScProgram *program, const ScTileConfig *tile,
                    const ScMachineOptions *options);
void sc_code_free(ScCode *code);

/* One entry per instruction. */
ScPayloadUse *sc_trace_payload(const ScProgram *program);

void sc_code_start_timing(ScCode *code);

/* `before` is NULL for an empty pipeline. */
ScBlock *sc_code_block(ScCode *code, const ScOp *first, uint32_t repeats,
                       const ScIssueState *before);

void sc_code_add_profile(const ScCode *code, ScLineProfile *lines);

static inline bool sc_op_is_vector(const ScOpInfo *info)
{
    return info->slot != SC_SLOT_SCALAR && info->slot != SC_SLOT_STREAM &&
           info->slot != SC_SLOT_ALL;
}

/* Registers of all three classes, numbered in one row. */
enum {
    SC_FIRST_VECTOR = SC_SCALAR_REGISTERS,
    SC_FIRST_MASK = SC_FIRST_VECTOR + SC_VECTOR_REGISTERS,
    SC_ALL_REGISTERS = SC_FIRST_MASK + SC_MASK_REGISTERS,
};

typedef struct {
    uint8_t reads[SC_MAX_OPERANDS + 2], writes[2];
    int read_count, write_count;
} ScRegisterUse;

int sc_operand_register(char letter, const ScOperand *operand);
ScRegisterUse sc_register_use(const ScInstruction *instruction);
