/* Moves work out of loops: what does not change is hoisted, and addresses that grow with the
 * loop's counter become counters of their own. */
#include "isa/backend/loops.h"

/* Makes a block that runs once before the loop. The graph must then be analyzed again. */
static Block *add_preheader(Graph *graph, const Block *head)
{
    Block *preheader = sc_graph_insert_block(graph, head->position);
    EACH_BLOCK (block, graph)
        if (block->successors[1] == head &&
            (block->position < head->position || block->position > head->loop_end))
            sc_label_of(instruction_at(block->code, block->code->len - 1))->value = preheader->id;
    return preheader;
}

static void insert_before_loop(Graph *graph, const Block *head, const GArray *code)
{
    if (code->len == 0)
        return;
    g_array_append_vals(add_preheader(graph, head)->code, code->data, code->len);
    sc_graph_analyze(graph);
}

int *sc_count_writes(const Graph *graph, const Block *head)
{
    int *writes = g_new0(int, graph->classes->len);
    for (int position = head->position; position <= head->loop_end; position++)
        EACH_INSTRUCTION (instruction, block_at(graph, position)->code) {
            const Registers registers = sc_registers_of(instruction);
            for (int i = 0; i < registers.write_count; i++)
                writes[*registers.writes[i]]++;
        }
    return writes;
}

static void hoist_from_loop(Graph *graph, const Block *head, const bool *is_single)
{
    /* A hoisted value holds its register through the loop, so leave some for the rest. */
    int room[CLASS_COUNT];
    for (int class = 0; class < CLASS_COUNT; class ++)
        room[class] = class_size[class] / 2;
    g_autofree int *writes = sc_count_writes(graph, head);
    g_autoptr(GArray) hoisted = sc_code_array_new();
    for (int position = head->position; position <= head->loop_end; position++) {
        Block *block = block_at(graph, position);
        guint kept = 0;
        EACH_INSTRUCTION (instruction, block->code) {
            const Registers registers = sc_registers_of(instruction);
            const uint32_t result = instruction->op.operands[0].reg;
            bool moves = sc_is_pure(instruction) && registers.write_count == 1 &&
                         is_single[result] && room[graph->classes->data[result]] > 0 &&
                         block->depth == head->depth;
            for (int i = 0; i < registers.read_count; i++)
                moves &= writes[*registers.reads[i]] == 0;
            if (!moves) {
                *instruction_at(block->code, kept++) = *instruction;
                continue;
            }
            g_array_append_val(hoisted, *instruction);
            writes[result] = 0;
            room[graph->classes->data[result]]--;
        }
        g_array_set_size(block->code, kept);
    }
    insert_before_loop(graph, head, hoisted);
}

/* From the last loop to the first, so that inner ones come before those around them. */
void sc_hoist_invariants(Graph *graph)
{
    g_autofree bool *is_single = sc_single_assignments(graph);
    for (int position = (int)graph->layout->len - 1; position >= 0; position--) {
        const Block *head = block_at(graph, position);
        if (head->loop_end >= 0 && !head->is_entry)
            hoist_from_loop(graph, head, is_single);
    }
    sc_graph_merge_blocks(graph);
}

int64_t sc_counter_step(const Instruction *instruction, const int *writes)
{
    const ScOperand *operands = instruction->op.operands;
    const bool adds_constant = instruction->op.opcode == SC_OP_MOV ||
                               (instruction->op.opcode == SC_OP_ADD && operands[2].reg == 0);
    if (!adds_constant || operands[1].reg != operands[0].reg || writes[operands[0].reg] != 1)
        return 0;
    return wrapping_sum(operands[1].value, operands[2].value);
}

/* By how much the instruction's result grows in each round, or 0 if that is not a constant. */
static int64_t growth_of(const ScInstruction *op, const int64_t *steps, const int *writes)
{
    const ScOperand a = op->operands[1], b = op->operands[2];
    if (op->opcode == SC_OP_SHL && b.reg == 0)
        return (int64_t)((uint64_t)steps[a.reg] << (b.value & 63));
    if (op->opcode == SC_OP_MUL && b.reg == 0)
        return wrapping_product(steps[a.reg], b.value);
    if (op->opcode == SC_OP_ADD && (writes[a.reg] == 0 || writes[b.reg] == 0))
        return wrapping_sum(steps[a.reg], steps[b.reg]);
    return 0;
}

static bool reduce_loop(Graph *graph, Block *loop, const bool *is_single)
{
    g_autofree int *writes = sc_count_writes(graph, loop);
    g_autofree int64_t *steps = g_new0(int64_t, graph->classes->len);
    g_autoptr(GArray) before = sc_code_array_new(), increments = sc_code_array_new();
    const ScOperand none = {0};
    int room = SC_SCALAR_REGISTERS / 4;
    EACH_INSTRUCTION (instruction, loop->code)
        if (sc_counter_step(instruction, writes) != 0) {
            steps[instruction->op.operands[0].reg] = sc_counter_step(instruction, writes);
            room--;
        }
    EACH_INSTRUCTION (instruction, loop->code) {
        const ScOperand result = instruction->op.operands[0];
        if (sc_counter_step(instruction, writes) != 0)
            steps[result.reg] = 0; /* from here on it is a round ahead */
        const int64_t growth = growth_of(&instruction->op, steps, writes);
        if (growth == 0 || !is_single[result.reg] || room-- <= 0)
            continue;
        const uint32_t counter = sc_graph_new_register(graph, CLASS_SCALAR);
        const ScOperand whole = operand_of(counter, 0);
        const Instruction increment =
            sc_instruction_like(instruction, SC_OP_MOV, whole, operand_of(counter, growth), none);
        instruction->op.operands[0] = whole;
        g_array_append_val(before, *instruction);
        g_array_append_val(increments, increment);
        *instruction = sc_instruction_like(instruction, SC_OP_MOV, result, whole, none);
    }
    g_array_insert_vals(loop->code, loop->code->len - 1, increments->data, increments->len);
    insert_before_loop(graph, loop, before);
    return before->len > 0;
}

bool sc_reduce_strength(Graph *graph)
{
    g_autofree bool *is_single = sc_single_assignments(graph);
    bool changed = false;
    for (int position = (int)graph->layout->len - 1; position >= 0; position--) {
        Block *head = block_at(graph, position);
        if (head->loop_end == position && !head->is_entry)
            changed |= reduce_loop(graph, head, is_single);
    }
    return changed;
}
