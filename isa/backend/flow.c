/* Control flow and data flow: which blocks follow and dominate which, and where registers live. */
#include "isa/backend/graph.h"

static Instruction *last_of(const Block *block)
{
    return block->code->len > 0 ? instruction_at(block->code, block->code->len - 1) : NULL;
}

static void find_successors(Graph *graph)
{
    for (guint i = 0; i < graph->layout->len; i++) {
        Block *block = block_at(graph, (int)i);
        Instruction *last = last_of(block);
        bool jumps = last != NULL && sc_op_info(last->op.opcode)->group == SC_GROUP_CONTROL &&
                     sc_label_of(last) != NULL;
        bool falls = last == NULL || sc_falls_through(last->op.opcode);
        block->position = (int)i;
        block->successors[0] =
            falls && i + 1 < graph->layout->len ? block_at(graph, (int)i + 1) : NULL;
        block->successors[1] = jumps ? graph->blocks->pdata[sc_label_of(last)->value] : NULL;
    }
}

static void mark_reachable(Block *start, bool *reached)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, start);
    while (pending->len > 0) {
        Block *block = g_ptr_array_steal_index(pending, pending->len - 1);
        if (block == NULL || reached[block->id])
            continue;
        reached[block->id] = true;
        g_ptr_array_add(pending, block->successors[0]);
        g_ptr_array_add(pending, block->successors[1]);
    }
}

static void drop_unreachable_blocks(Graph *graph)
{
    g_autofree bool *reached = g_new0(bool, graph->blocks->len);
    mark_reachable(graph->blocks->pdata[graph->entry], reached);
    EACH_BLOCK (block, graph)
        block->on_sequencer = reached[block->id];
    EACH_BLOCK (block, graph)
        if (block->is_entry)
            mark_reachable(block, reached);
    guint kept = 0;
    EACH_BLOCK (block, graph)
        if (reached[block->id])
            graph->layout->pdata[kept++] = block;
    g_ptr_array_set_size(graph->layout, (int)kept);
}

/* A block's dominator always lies before it, so the later of the two can be the one to move. */
static Block *common_dominator(Block *a, Block *b)
{
    while (a != b && a != NULL && b != NULL) {
        if (a->position > b->position)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a == b ? a : NULL;
}

/* Only earlier blocks are taken as dominators. Code that is laid out in another order is still
 * compiled right, but optimised less. */
static void find_dominators(Graph *graph)
{
    g_autofree bool *seen = g_new0(bool, graph->layout->len);
    EACH_BLOCK (block, graph) {
        block->dominator = NULL;
        seen[block->position] = block->is_entry;
    }
    for (bool changed = true; changed;) {
        changed = false;
        EACH_BLOCK (block, graph) {
            seen[block->position] = true;
            for (int i = 0; i < 2; i++) {
                Block *next = block->successors[i];
                if (next == NULL)
                    continue;
                Block *dominator =
                    seen[next->position] ? common_dominator(next->dominator, block) : block;
                changed |= dominator != next->dominator;
                next->dominator = dominator;
                seen[next->position] = true;
            }
        }
    }
}

bool sc_dominates(const Block *first, const Block *second)
{
    while (second != NULL && second->position > first->position)
        second = second->dominator;
    return second == first;
}

/* A loop is a run of blocks that can be entered only at the first, and whose last jumps there. */
static void find_loops(Graph *graph)
{
    EACH_BLOCK (block, graph) {
        block->depth = 0;
        block->loop_end = -1;
        Block *head = block->successors[1];
        if (head != NULL && head->position <= block->position)
            head->loop_end = block->position;
    }
    EACH_BLOCK (block, graph)
        for (int i = 0; i < 2; i++) {
            const Block *next = block->successors[i];
            if (next == NULL || next->position > block->position)
                continue;
            for (int head = 0; head < next->position; head++) /* a jump back into its middle */
                if (block_at(graph, head)->loop_end >= next->position &&
                    block_at(graph, head)->loop_end < block->position)
                    block_at(graph, head)->loop_end = -1;
        }
    EACH_BLOCK (head, graph) {
        for (int i = head->position; i <= head->loop_end; i++)
            if (!sc_dominates(head, block_at(graph, i)))
                head->loop_end = -1;
        for (int i = head->position; i <= head->loop_end; i++)
            block_at(graph, i)->depth++;
    }
}

void sc_graph_analyze(Graph *graph)
{
    find_successors(graph);
    drop_unreachable_blocks(graph);
    find_successors(graph);
    find_dominators(graph);
    find_loops(graph);
}

void sc_graph_merge_blocks(Graph *graph)
{
    g_autofree bool *is_target = g_new0(bool, graph->blocks->len);
    EACH_BLOCK (block, graph) {
        Block *target = block->successors[1];
        if (target != NULL && target->position == block->position + 1) {
            g_array_set_size(block->code, block->code->len - 1);
            block->successors[0] = target;
            block->successors[1] = NULL;
        } else if (target != NULL) {
            is_target[target->id] = true;
        }
    }
    guint kept = 0;
    EACH_BLOCK (block, graph) {
        Block *before = kept > 0 ? block_at(graph, (int)kept - 1) : NULL;
        if (before == NULL || before->successors[0] != block || before->successors[1] != NULL ||
            is_target[block->id] || block->is_entry) {
            graph->layout->pdata[kept++] = block;
            continue;
        }
        g_array_append_vals(before->code, block->code->data, block->code->len);
        memcpy(before->successors, block->successors, sizeof block->successors);
    }
    g_ptr_array_set_size(graph->layout, (int)kept);
    sc_graph_analyze(graph);
}

bool *sc_single_assignments(Graph *graph)
{
    bool *is_single = g_new(bool, graph->classes->len);
    g_autofree Block **written_in = g_new0(Block *, graph->classes->len);
    for (uint32_t reg = 0; reg < graph->classes->len; reg++)
        is_single[reg] = is_virtual(reg);
    EACH_BLOCK (block, graph)
        EACH_INSTRUCTION (instruction, block->code) {
            const Registers registers = sc_registers_of(instruction);
            for (int i = 0; i < registers.read_count; i++) {
                const uint32_t reg = *registers.reads[i];
                is_single[reg] = is_single[reg] && written_in[reg] != NULL &&
                                 sc_dominates(written_in[reg], block);
            }
            for (int i = 0; i < registers.write_count; i++) {
                is_single[*registers.writes[i]] &= written_in[*registers.writes[i]] == NULL;
                written_in[*registers.writes[i]] = block;
            }
        }
    return is_single;
}

/* A register and a block that reads it before writing it, or that writes it. */
typedef struct {
    uint32_t reg;
    bool is_read;
    int position;
} Mention;

static int compare_mentions(const void *left, const void *right)
{
    const Mention *a = left, *b = right;
    return a->reg != b->reg ? (a->reg > b->reg) - (a->reg < b->reg) : a->is_read - b->is_read;
}

static GArray *find_mentions(Graph *graph)
{
    GArray *mentions = g_array_new(false, false, sizeof(Mention));
    g_autofree const Block **written_in = g_new0(const Block *, graph->classes->len);
    EACH_BLOCK (block, graph)
        EACH_INSTRUCTION (instruction, block->code) {
            const Registers registers = sc_registers_of(instruction);
            for (int i = 0; i < registers.read_count + registers.write_count; i++) {
                const bool is_read = i < registers.read_count;
                const uint32_t reg =
                    is_read ? *registers.reads[i] : *registers.writes[i - registers.read_count];
                const Mention mention = {reg, is_read, block->position};
                if (is_virtual(reg) && written_in[reg] != block)
                    g_array_append_val(mentions, mention);
                if (!is_read)
                    written_in[reg] = block;
            }
        }
    g_array_sort(mentions, compare_mentions);
    return mentions;
}

/* Walks back from each read to the writes that reach it, one register at a time. */
GPtrArray *sc_live_out(Graph *graph)
{
    const guint count = graph->layout->len;
    GPtrArray *live_out = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) before = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(live_out, g_array_new(false, false, sizeof(uint32_t)));
        g_ptr_array_add(before, g_ptr_array_new());
    }
    EACH_BLOCK (block, graph)
        for (int i = 0; i < 2; i++)
            if (block->successors[i] != NULL)
                g_ptr_array_add(before->pdata[block->successors[i]->position], block);

    /* By block, the latest register that it writes, and that is live out of it. */
    g_autofree uint32_t *writes = g_new0(uint32_t, count), *leaves = g_new0(uint32_t, count);
    g_autoptr(GArray) mentions = find_mentions(graph);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (guint i = 0; i < mentions->len; i++) {
        const Mention mention = g_array_index(mentions, Mention, i);
        if (mention.is_read)
            g_ptr_array_extend(pending, before->pdata[mention.position], NULL, NULL);
        else
            writes[mention.position] = mention.reg;
        while (pending->len > 0) {
            const Block *block = g_ptr_array_steal_index(pending, pending->len - 1);
            if (leaves[block->position] == mention.reg)
                continue;
            leaves[block->position] = mention.reg;
            g_array_append_val((GArray *)live_out->pdata[block->position], mention.reg);
            if (writes[block->position] != mention.reg)
                g_ptr_array_extend(pending, before->pdata[block->position], NULL, NULL);
        }
    }
    return live_out;
}
