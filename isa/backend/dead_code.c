/* Removes instructions whose results nobody needs, and copies that a better choice of destination
 * makes needless. */
#include "isa/backend/graph.h"

static bool is_needed(Instruction *instruction, const bool *needed)
{
    const Registers registers = sc_registers_of(instruction);
    bool result = !sc_is_removable(instruction);
    for (int i = 0; i < registers.write_count; i++)
        result |= !is_virtual(*registers.writes[i]) || needed[*registers.writes[i]];
    return result;
}

/* Starting from none, a register is needed if a needed instruction reads it. That also finds the
 * counters that only count themselves. */
void sc_remove_dead_code(Graph *graph)
{
    g_autofree bool *needed = g_new0(bool, graph->classes->len);
    for (bool changed = true; changed;) {
        changed = false;
        for (int position = (int)graph->layout->len - 1; position >= 0; position--) {
            const GArray *code = block_at(graph, position)->code;
            for (guint i = code->len; i-- > 0;) {
                if (!is_needed(instruction_at(code, i), needed))
                    continue;
                const Registers registers = sc_registers_of(instruction_at(code, i));
                for (int j = 0; j < registers.read_count; j++) {
                    changed |= !needed[*registers.reads[j]];
                    needed[*registers.reads[j]] = true;
                }
            }
        }
    }
    EACH_BLOCK (block, graph) {
        guint kept = 0;
        EACH_INSTRUCTION (instruction, block->code)
            if (is_needed(instruction, needed))
                *instruction_at(block->code, kept++) = *instruction;
        g_array_set_size(block->code, kept);
    }
    sc_graph_analyze(graph);
    sc_graph_merge_blocks(graph);
}

static int count_fields(uint32_t *const *fields, int count, uint32_t reg)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        found += *fields[i] == reg;
    return found;
}

/* For the copy `to = from` at `index`: where `from` is written, provided that every read of it lies
 * between there and the copy, and that nothing in between touches `to`. Otherwise -1. */
static int find_source(const GArray *code, int index, int reads_of_source)
{
    const ScOperand *operands = instruction_at(code, (guint)index)->op.operands;
    const uint32_t to = operands[0].reg, from = operands[1].reg;
    for (int i = index; i >= 0; i--) {
        const Registers each = sc_registers_of(instruction_at(code, (guint)i));
        if (i < index && count_fields(each.writes, each.write_count, to) > 0)
            return -1;
        if (count_fields(each.writes, each.write_count, from) > 0)
            return reads_of_source == 0 ? i : -1;
        if (count_fields(each.reads, each.read_count, to) > 0)
            return -1;
        reads_of_source -= count_fields(each.reads, each.read_count, from);
    }
    return -1;
}

static void rename_register(Instruction *instruction, uint32_t from, uint32_t to)
{
    const Registers registers = sc_registers_of(instruction);
    for (int i = 0; i < registers.read_count + registers.write_count; i++) {
        uint32_t *reg = i < registers.read_count ? registers.reads[i]
                                                 : registers.writes[i - registers.read_count];
        if (*reg == from)
            *reg = to;
    }
}

/* `t = sum + x` followed by `sum = t` becomes `sum = sum + x`. */
void sc_coalesce_copies(Graph *graph)
{
    g_autofree bool *is_single = sc_single_assignments(graph);
    g_autofree int *reads = g_new0(int, graph->classes->len);
    EACH_BLOCK (block, graph)
        EACH_INSTRUCTION (instruction, block->code) {
            const Registers registers = sc_registers_of(instruction);
            for (int i = 0; i < registers.read_count; i++)
                reads[*registers.reads[i]]++;
        }
    EACH_BLOCK (block, graph)
        for (int i = 0; i < (int)block->code->len; i++) {
            const Instruction copy = *instruction_at(block->code, (guint)i);
            const uint32_t to = copy.op.operands[0].reg, from = copy.op.operands[1].reg;
            if (!sc_is_copy(&copy) || !is_single[from] || is_single[to])
                continue;
            const int source = find_source(block->code, i, reads[from]);
            if (source < 0)
                continue;
            for (int j = source; j < i; j++)
                rename_register(instruction_at(block->code, (guint)j), from, to);
            g_array_remove_index(block->code, (guint)i--);
        }
}
