/* Constant folding, copy propagation, common subexpressions and address arithmetic, in one walk.
 *
 * Every scalar operand is a register plus a constant, so adding a constant never needs an
 * instruction: the walk remembers that `d = r + c`, and writes `r + c` wherever `d` is read. What
 * it knows of a register that is assigned once holds everywhere. What it knows of any other holds
 * until the next write or the end of the block, which a version number tracks. */
#include "isa/backend/graph.h"

/* A register is known to equal `reg + value`. */
typedef struct {
    bool is_known;
    uint32_t reg;
    int64_t value;
    uint64_t own_version, reg_version;
} Fact;

/* An instruction without its destination, as a key. It has no padding. */
typedef struct {
    uint64_t opcode;
    struct {
        uint64_t reg, version, value;
    } operands[SC_MAX_OPERANDS];
} Expression;

typedef struct {
    Expression expression;
    uint32_t reg;
    const Block *block;
} Computed;

typedef struct {
    Graph *graph;
    Block *block;
    GArray *out;
    uint32_t known_registers; /* those added by the walk are all assigned once */
    bool *is_single;
    uint64_t *written_at, block_start, clock;
    Fact *facts;
    GHashTable *computed;
} Folder;

static bool is_single(const Folder *folder, uint32_t reg)
{
    return reg == 0 || reg >= folder->known_registers || folder->is_single[reg];
}

static uint64_t version_of(const Folder *folder, uint32_t reg)
{
    return is_single(folder, reg) ? 0 : MAX(folder->written_at[reg], folder->block_start);
}

static const Fact *fact_of(const Folder *folder, uint32_t reg)
{
    const Fact *fact = reg < folder->known_registers ? &folder->facts[reg] : NULL;
    return fact != NULL && fact->is_known && fact->own_version == version_of(folder, reg) &&
                   fact->reg_version == version_of(folder, fact->reg)
               ? fact
               : NULL;
}

static void substitute(const Folder *folder, Instruction *instruction)
{
    ScInstruction *op = &instruction->op;
    const char *letters = sc_op_info(op->opcode)->operands;
    for (int i = 0; i < sc_operand_count(op->opcode); i++) {
        ScOperand *operand = &op->operands[i];
        const Fact *fact = strchr("dVMl", letters[i]) ? NULL : fact_of(folder, operand->reg);
        if (fact == NULL)
            continue;
        const int64_t value = wrapping_sum(operand->value, fact->value);
        if (sc_operand_can_be(instruction, i, fact->reg, value)) {
            operand->reg = fact->reg;
            operand->value = value;
        }
    }
    if (fact_of(folder, op->mask) != NULL)
        op->mask = fact_of(folder, op->mask)->reg;
}

static guint hash_expression(const void *key)
{
    uint64_t hash = 0, words[sizeof(Expression) / sizeof(uint64_t)];
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = hash * 1000003 + words[i];
    return (guint)(hash ^ hash >> 32);
}

static gboolean equal_expressions(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Expression)) == 0;
}

/* The same work, where it is sure to have been done already; or else NULL. */
static const Computed *find_or_record(Folder *folder, const ScInstruction *op)
{
    Expression expression = {.opcode = op->opcode};
    for (int i = 1; i < sc_operand_count(op->opcode); i++) {
        expression.operands[i].reg = op->operands[i].reg;
        expression.operands[i].version = version_of(folder, op->operands[i].reg);
        expression.operands[i].value = (uint64_t)op->operands[i].value;
    }
    const Computed *earlier = g_hash_table_lookup(folder->computed, &expression);
    if (earlier != NULL && sc_dominates(earlier->block, folder->block))
        return earlier;
    const Computed computed = {expression, op->operands[0].reg, folder->block};
    if (is_single(folder, computed.reg))
        g_hash_table_add(folder->computed, g_memdup2(&computed, sizeof computed));
    return NULL;
}

static void become_move(ScInstruction *op, uint32_t reg, int64_t value)
{
    *op =
        (ScInstruction){.opcode = SC_OP_MOV, .operands = {op->operands[0], operand_of(reg, value)}};
}

/* A register that holds `left opcode right`, which is worked out here if need be. */
static uint32_t compute(Folder *folder, const Instruction *like, ScOpcode opcode, ScOperand left,
                        ScOperand right)
{
    const uint32_t result = sc_graph_new_register(folder->graph, CLASS_SCALAR);
    Instruction instruction = sc_instruction_like(like, opcode, operand_of(result, 0), left, right);
    const Computed *earlier = find_or_record(folder, &instruction.op);
    if (earlier == NULL)
        g_array_append_val(folder->out, instruction);
    return earlier != NULL ? earlier->reg : result;
}

static bool evaluate(ScOpcode opcode, int64_t a, int64_t b, int64_t *result)
{
    /* clang-format off */
    switch (opcode) {
    case SC_OP_DIV: return b > 0 && (*result = a / b, true);
    case SC_OP_REM: return b > 0 && (*result = a % b, true);
    case SC_OP_AND: *result = a & b; return true;
    case SC_OP_OR:  *result = a | b; return true;
    case SC_OP_XOR: *result = a ^ b; return true;
    case SC_OP_SHR: *result = a >> (b & 63); return true;
    case SC_OP_MIN: *result = MIN(a, b); return true;
    case SC_OP_MAX: *result = MAX(a, b); return true;
    case SC_OP_ADD_W: *result = (int32_t)wrapping_sum(a, b); return true;
    case SC_OP_SUB_W: *result = (int32_t)((uint32_t)a - (uint32_t)b); return true;
    case SC_OP_MUL_W: *result = (int32_t)wrapping_product(a, b); return true;
    case SC_OP_SHL_W: *result = (int32_t)((uint32_t)a << (b & 31)); return true;
    case SC_OP_SHRU_W: *result = (int32_t)((uint32_t)a >> (b & 31)); return true;
    case SC_OP_DIVU_W: return (uint32_t)b != 0 && (*result = (int32_t)((uint32_t)a / (uint32_t)b), true);
    case SC_OP_REMU_W: return (uint32_t)b != 0 && (*result = (int32_t)((uint32_t)a % (uint32_t)b), true);
    case SC_OP_SEQ: case SC_OP_BEQ: *result = a == b; return true;
    case SC_OP_SNE: case SC_OP_BNE: *result = a != b; return true;
    case SC_OP_SLT: case SC_OP_BLT: *result = a < b; return true;
    case SC_OP_SLE: *result = a <= b; return true;
    case SC_OP_BGE: *result = a >= b; return true;
    default: return false;
    }
    /* clang-format on */
}

/* (r + c) * k becomes r * k + c * k, so that neighbouring addresses share one product. */
static void fold_product(Folder *folder, Instruction *instruction, ScOperand term, int64_t factor)
{
    uint32_t product = factor == 0 ? 0 : term.reg;
    if (product != 0 && factor != 1) {
        const bool shifts = factor > 0 && (factor & (factor - 1)) == 0;
        product =
            compute(folder, instruction, shifts ? SC_OP_SHL : SC_OP_MUL, operand_of(term.reg, 0),
                    operand_of(0, shifts ? g_bit_nth_msf((gulong)factor, -1) : factor));
    }
    become_move(&instruction->op, product, wrapping_product(term.value, factor));
}

static void fold_sum(Folder *folder, Instruction *instruction)
{
    ScInstruction *op = &instruction->op;
    const ScOperand a = op->operands[1], b = op->operands[2];
    const bool adds = op->opcode == SC_OP_ADD;
    uint32_t sum = b.reg == 0 ? a.reg : b.reg;
    if (!adds && a.reg == b.reg)
        sum = 0;
    else if (b.reg != 0 && (a.reg != 0 || !adds))
        sum = compute(folder, instruction, op->opcode, operand_of(a.reg, 0), operand_of(b.reg, 0));
    become_move(op, sum, wrapping_sum(a.value, wrapping_product(b.value, adds ? 1 : -1)));
}

static bool is_zero(ScOperand operand)
{
    return operand.reg == 0 && operand.value == 0;
}

/* Returns false if the instruction can go: a branch that is never taken, or a check that holds. */
static bool fold_scalar(Folder *folder, Instruction *instruction)
{
    ScInstruction *op = &instruction->op;
    const ScOperand first = op->operands[0], a = op->operands[1], b = op->operands[2];
    int64_t result;
    if (sc_op_info(op->opcode)->group == SC_GROUP_CONTROL) {
        if (first.reg != 0 || a.reg != 0 || !evaluate(op->opcode, first.value, a.value, &result))
            return true;
        *op = (ScInstruction){.opcode = SC_OP_JMP, .operands = {b}};
        return result != 0;
    }
    if (op->opcode == SC_OP_CHECK_RANGE || op->opcode == SC_OP_CHECK_RANGE_WARN)
        return (a.reg != 0 || b.reg != 0 || a.value < 0 || a.value > b.value) &&
               find_or_record(folder, op) == NULL;
    if (op->opcode == SC_OP_ADD || op->opcode == SC_OP_SUB)
        fold_sum(folder, instruction);
    else if (op->opcode == SC_OP_MUL && (a.reg == 0 || b.reg == 0))
        fold_product(folder, instruction, a.reg == 0 ? b : a, a.reg == 0 ? a.value : b.value);
    else if (op->opcode == SC_OP_SHL && b.reg == 0)
        fold_product(folder, instruction, a, (int64_t)(UINT64_C(1) << (b.value & 63)));
    else if (op->opcode == SC_OP_SEL && a.reg == 0)
        become_move(op, op->operands[a.value != 0 ? 2 : 3].reg,
                    op->operands[a.value != 0 ? 2 : 3].value);
    else if (op->opcode == SC_OP_AND && (is_zero(a) || is_zero(b)))
        become_move(op, 0, 0);
    else if ((op->opcode == SC_OP_OR || op->opcode == SC_OP_XOR) && (is_zero(a) || is_zero(b)))
        become_move(op, a.reg | b.reg, a.value | b.value);
    else if (a.reg == 0 && b.reg == 0 && evaluate(op->opcode, a.value, b.value, &result))
        become_move(op, 0, result);
    return true;
}

static Instruction copy_of(const Graph *graph, const Instruction *like, uint32_t from)
{
    static const ScOpcode opcodes[CLASS_COUNT] = {SC_OP_MOV, SC_OP_VMOV, SC_OP_MOR};
    const RegisterClass class = graph->classes->data[from];
    const ScOperand source = {.reg = from, .is_vector = class == CLASS_VECTOR};
    return sc_instruction_like(like, opcodes[class], like->op.operands[0], source,
                               operand_of(class == CLASS_MASK ? from : 0, 0));
}

static void fold_instruction(Folder *folder, Instruction instruction)
{
    ScInstruction *op = &instruction.op;
    substitute(folder, &instruction);
    if (!fold_scalar(folder, &instruction))
        return;
    Registers registers = sc_registers_of(&instruction);
    if (op->opcode != SC_OP_MOV && !sc_is_copy(&instruction) && sc_is_pure(&instruction) &&
        registers.write_count == 1 && !registers.is_partial && op->mask == 0) {
        const Computed *earlier = find_or_record(folder, op);
        if (earlier != NULL)
            instruction = copy_of(folder->graph, &instruction, earlier->reg);
    }
    const uint64_t source_version = version_of(folder, op->operands[1].reg);
    for (int i = 0; i < registers.write_count; i++)
        folder->written_at[*registers.writes[i]] = ++folder->clock;
    const uint32_t result = op->operands[0].reg;
    if (result != 0 && (op->opcode == SC_OP_MOV || sc_is_copy(&instruction)))
        folder->facts[result] = (Fact){true, op->operands[1].reg, op->operands[1].value,
                                       version_of(folder, result), source_version};
    g_array_append_val(folder->out, instruction);
}

void sc_fold(Graph *graph)
{
    const uint32_t count = graph->classes->len;
    g_autofree bool *single = sc_single_assignments(graph);
    g_autofree uint64_t *written_at = g_new0(uint64_t, count);
    g_autofree Fact *facts = g_new0(Fact, count);
    g_autoptr(GHashTable) computed =
        g_hash_table_new_full(hash_expression, equal_expressions, g_free, NULL);
    Folder folder = {.graph = graph,
                     .known_registers = count,
                     .is_single = single,
                     .written_at = written_at,
                     .facts = facts,
                     .computed = computed};
    EACH_BLOCK (block, graph) {
        g_autoptr(GArray) code = block->code;
        folder.block = block;
        folder.block_start = ++folder.clock;
        folder.out = block->code = sc_code_array_new();
        EACH_INSTRUCTION (instruction, code)
            fold_instruction(&folder, *instruction);
    }
    sc_graph_analyze(graph);
    sc_graph_merge_blocks(graph);
}
