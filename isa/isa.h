/* The instruction set: its registers, its table, and an instruction in decoded form. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SC_SCALAR_REGISTERS = 64, /* 64 bits each; r0 reads as 0 */
    SC_LINK_REGISTER = 63,
    SC_TASK_ARGUMENTS = 15, /* r1 to r15 */
    SC_VECTOR_REGISTERS = 64,
    SC_MASK_REGISTERS = 16,
    /* Only the first registers hold long vectors. The others hold at most LANES elements. */
    SC_LONG_VECTOR_REGISTERS = 16,
    SC_LONG_MASK_REGISTERS = 8,
    SC_MAX_VECTOR_LENGTH = 128, /* 32-bit elements; an instruction issues once per LANES of them */
    SC_SEMAPHORES = 128,        /* per tile and per sequencer; number -1 means none */
    SC_MAX_TEXT_BYTES = 1000,
    SC_MAX_OPERANDS = 6,
    SC_MAX_BUFFERS = 255,
    SC_NO_MASK = 255,
    /* Registers from this number on, of any class, are virtual: isa/backend replaces them. */
    SC_FIRST_VIRTUAL = 256,
};

typedef enum {
#define SC_OP(name, ...) SC_OP_##name,
#include "isa/instructions.def"
#undef SC_OP
    SC_OP_COUNT
} ScOpcode;

typedef enum {
    SC_GROUP_CONTROL,
    SC_GROUP_SCALAR,
    SC_GROUP_VECTOR,
    SC_GROUP_MASK,
    SC_GROUP_CROSS_LANE,
    SC_GROUP_INDEXED,
    SC_GROUP_STREAM,
    SC_GROUP_STREAM_OPTION,
    SC_GROUP_SYNC,
    SC_GROUP_DEBUG,
} ScGroup;

typedef enum {
    SC_SLOT_SCALAR,
    SC_SLOT_ALU,
    SC_SLOT_LOAD,
    SC_SLOT_STORE,
    SC_SLOT_CROSS,
    SC_SLOT_STREAM,
    SC_SLOT_ALL,
} ScSlot;

/* Which of a preset's latencies applies. */
typedef enum {
    SC_LATENCY_NONE,
    SC_LATENCY_SCALAR,
    SC_LATENCY_MULTIPLY,
    SC_LATENCY_DIVIDE,
    SC_LATENCY_LOAD,
    SC_LATENCY_VECTOR,
    SC_LATENCY_FLOAT,
    SC_LATENCY_TRANSCENDENTAL,
    SC_LATENCY_CROSS,
    SC_LATENCY_BRANCH,
} ScLatency;

/* The buffers that one end of a stream may name. */
typedef enum {
    SC_END_LOCAL, /* a tile's own SPMEM, or SMEM */
    SC_END_HBM,
    SC_END_SHARED_OR_HBM,
    SC_END_ANYWHERE,
} ScEndKind;

/* A record of instructions.def. */
typedef struct {
    const char *mnemonic;
    ScGroup group;
    ScSlot slot;
    ScLatency latency;
    const char *operands, *types;
    const char *summary;
    ScEndKind to, from; /* a stream's ends */
    bool adds;          /* a stream: it adds to its destination */
    bool merges;        /* it leaves some of its destination register as it was, even with no `?` */
    bool carries;     /* each group of LANES elements needs a total or count of the groups before */
    bool issues_once; /* whatever the vector length */
} ScOpInfo;

const ScOpInfo *sc_op_info(ScOpcode opcode);

/* For tables that cover one kind of instruction. SC_ONLY(STREAM, group, text) is `text` if a
 * record's group is STREAM, and nothing otherwise. SCALAR_SLOT and VECTOR_SLOT test its slot. */
#define SC_ONLY(kind, field, ...) SC_ONLY_PICK(SC_ONLY_##kind##_##field)(__VA_ARGS__)
#define SC_ONLY_PICK(...) SC_ONLY_SECOND(__VA_ARGS__, SC_ONLY_DROP, ~)
#define SC_ONLY_SECOND(first, second, ...) second
#define SC_ONLY_KEEP(...) __VA_ARGS__
#define SC_ONLY_DROP(...)
#define SC_ONLY_STREAM_STREAM ~, SC_ONLY_KEEP
#define SC_ONLY_STREAM_OPTION_STREAM_OPTION ~, SC_ONLY_KEEP
#define SC_ONLY_SYNC_SYNC ~, SC_ONLY_KEEP
#define SC_ONLY_SCALAR_SLOT_SCALAR ~, SC_ONLY_KEEP
#define SC_ONLY_SCALAR_SLOT_ALL ~, SC_ONLY_KEEP
#define SC_ONLY_VECTOR_SLOT_ALU ~, SC_ONLY_KEEP
#define SC_ONLY_VECTOR_SLOT_LOAD ~, SC_ONLY_KEEP
#define SC_ONLY_VECTOR_SLOT_STORE ~, SC_ONLY_KEEP
#define SC_ONLY_VECTOR_SLOT_CROSS ~, SC_ONLY_KEEP

typedef struct {
    uint32_t reg;   /* of the class that the operand's letter names; r0 where there is none */
    uint8_t buffer; /* an address: its index in the program's buffers */
    bool is_vector; /* x and f: `reg` is a vector register */
    int64_t value;  /* the constant (f32 bits for a float), offset in the buffer, or label */
} ScOperand;

typedef struct {
    ScOpcode opcode;
    uint32_t mask;    /* the optional mask register, or SC_NO_MASK */
    uint8_t parallel; /* from `.parallel`, until the back end has run */
    ScOperand operands[SC_MAX_OPERANDS];
    const char *text; /* of a `t` operand; the program owns it */
} ScInstruction;
