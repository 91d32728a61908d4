/* The back end's form of a program: basic blocks of instructions, in the order of their layout.
 *
 * Registers of all classes are numbered in one sequence: the machine's first, then the virtual
 * ones. Number 0 means no register. A label operand holds the `id` of a block. */
#pragma once

#include "isa/backend/backend.h"
#include "isa/operands.h"

typedef enum { CLASS_SCALAR, CLASS_VECTOR, CLASS_MASK, CLASS_COUNT } RegisterClass;

static const int class_size[CLASS_COUNT] = {SC_SCALAR_REGISTERS, SC_VECTOR_REGISTERS,
                                            SC_MASK_REGISTERS};
static const uint32_t class_start[CLASS_COUNT] = {0, SC_FIRST_VECTOR, SC_FIRST_MASK};

/* Its `mask` is 0 where there is none. */
typedef struct {
    ScInstruction op;
    ScSourceLine line;
} Instruction;

typedef struct Block Block;
struct Block {
    int id;
    GArray *code;      /* of Instruction; only the last may jump */
    int parallel;      /* of a loop's head: how often to unroll its independent iterations */
    bool is_entry;     /* of the program or of a task */
    bool is_scheduled; /* its order is final */

    /* From sc_graph_analyze. */
    int position; /* in the layout */
    bool on_sequencer;
    Block *successors[2];
    Block *dominator; /* NULL for an entry */
    int depth;        /* of the loops around it */
    int loop_end;     /* of a loop's head: the position of the loop's last block; else -1 */
};

typedef struct {
    ScProgram *program;
    ScIssueModel model;
    int lanes;
    GPtrArray *blocks;   /* by id */
    GPtrArray *layout;   /* the blocks that can be reached */
    GByteArray *classes; /* by register */
    int *label_blocks;   /* for each of the program's labels */
    int entry;
} Graph;

/* The fields of an instruction that name registers. An instruction that changes only some lanes
 * of its destination has that field in both lists. */
typedef struct {
    uint32_t *reads[SC_MAX_OPERANDS + 1], *writes[2];
    int read_count, write_count;
    bool is_partial;
} Registers;

#define EACH_BLOCK(block, graph)                                                                   \
    for (Block **each_##block = (Block **)(graph)->layout->pdata, *(block);                        \
         each_##block != (Block **)(graph)->layout->pdata + (graph)->layout->len &&                \
         ((block) = *each_##block) != NULL;                                                        \
         each_##block++)
#define EACH_INSTRUCTION(each, code)                                                               \
    for (Instruction * (each) = instruction_at(code, 0);                                           \
         (each) != instruction_at(code, (code)->len); (each)++)

static inline Instruction *instruction_at(const GArray *code, guint index)
{
    return &g_array_index(code, Instruction, index);
}

static inline Block *block_at(const Graph *graph, int position)
{
    return graph->layout->pdata[position];
}

static inline bool is_virtual(uint32_t reg)
{
    return reg >= SC_FIRST_VIRTUAL;
}

static inline ScOperand operand_of(uint32_t reg, int64_t value)
{
    return (ScOperand){.reg = reg, .value = value};
}

static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* graph.c */
Graph *sc_graph_new(ScProgram *program, const ScIssueModel *model, int lanes);
void sc_graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, sc_graph_free)
/* Puts the code back into the program, once no virtual register is left. */
void sc_graph_store(Graph *graph);
GArray *sc_code_array_new(void);
Block *sc_graph_insert_block(Graph *graph, int position);
uint32_t sc_graph_new_register(Graph *graph, RegisterClass class);
Registers sc_registers_of(Instruction *instruction);
/* The label operand of a branch or a task, or NULL. */
ScOperand *sc_label_of(Instruction *instruction);
/* Whether it does nothing but work out its destinations from its registers. */
bool sc_is_pure(const Instruction *instruction);
/* Whether it can be left out if nothing reads its destinations. Loads can. */
bool sc_is_removable(const Instruction *instruction);
/* Whether it copies one register, whole and unchanged, to another. */
bool sc_is_copy(const Instruction *instruction);
/* Whether the operand with this index could be `reg + value`. */
bool sc_operand_can_be(const Instruction *instruction, int index, uint32_t reg, int64_t value);
/* An instruction of up to three operands, on the same source line as `like`. */
Instruction sc_instruction_like(const Instruction *like, ScOpcode opcode, ScOperand first,
                                ScOperand second, ScOperand third);

/* flow.c */
/* Drops the blocks that cannot be reached, and finds successors, dominators and loops. */
void sc_graph_analyze(Graph *graph);
/* Joins each block to the one before it, if that is the only way into it. */
void sc_graph_merge_blocks(Graph *graph);
bool sc_dominates(const Block *first, const Block *second);
/* By register: whether it is virtual and written once, before every read. Free it with g_free. */
bool *sc_single_assignments(Graph *graph);
/* By position: a GArray of the virtual registers that are live when the block ends. */
GPtrArray *sc_live_out(Graph *graph);

/* The passes, in the order in which they run. Each leaves the graph analyzed. */
void sc_fold(Graph *graph);
void sc_remove_dead_code(Graph *graph);
void sc_hoist_invariants(Graph *graph);
bool sc_reduce_strength(Graph *graph);
void sc_coalesce_copies(Graph *graph);
void sc_pipeline_loops(Graph *graph);
void sc_schedule(Graph *graph);
bool sc_allocate_registers(Graph *graph, GError **error);

/* spill.c: `slots` gives, by register, 1 + the slot of one that is to be spilled, or else 0. */
bool sc_spill(Graph *graph, const int *slots, GError **error);
