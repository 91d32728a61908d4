/* Software pipelining, by modulo scheduling, of the one-block loops that `.parallel` marks.
 *
 * A new round starts every `interval` cycles, while earlier ones are still under way. The schedule
 * of one round is cut into stages of that length, and each step of the new code runs one stage of
 * each round in flight. A temporary that outlives an interval needs several copies, which the
 * rounds use in turn, so the new loop is unrolled once per copy. Counters are advanced once per
 * pass, and the instructions that read them get the difference as a constant.
 *
 *       if fewer rounds are left than the prologue and one pass start: goto original
 *       prologue
 *   kernel:
 *       `copies` steps; if as many rounds are left again: goto kernel
 *       epilogue; if no round is left: goto after
 *   original:
 *       the loop as it was, for the last few rounds
 *   after: */
#include "isa/backend/dependences.h"
#include "isa/backend/loops.h"

enum { MAX_BODY = 400, MAX_STAGES = 16, MAX_GROWTH = 2400, SPARE_REGISTERS = 2 };

typedef struct {
    Graph *graph;
    GArray *body;       /* without the branch and the counters' writes */
    GArray *increments; /* those writes */
    Instruction branch; /* as if it came before them */
    uint32_t register_count;
    int64_t *steps;         /* by register: what a round adds to a counter */
    bool *is_temporary;     /* by register: written in each round, and read only in that round */
    int fixed[CLASS_COUNT]; /* registers that are live all through the loop */
    int interval, stages, copies;
    int *cycles;       /* of each instruction of the body */
    uint32_t *renamed; /* by register: the first of a temporary's copies */
} Loop;

static void clear_loop(Loop *loop)
{
    g_array_unref(loop->body);
    g_array_unref(loop->increments);
    g_free(loop->steps);
    g_free(loop->is_temporary);
    g_free(loop->cycles);
    g_free(loop->renamed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, clear_loop)

/* Makes the instruction read each counter as it will be `rounds` times `steps` from now. */
static bool shift_counters(Instruction *instruction, const int64_t *steps, int rounds)
{
    bool fits = true;
    for (int i = 0; i < sc_operand_count(instruction->op.opcode); i++) {
        ScOperand *operand = &instruction->op.operands[i];
        if (steps[operand->reg] == 0)
            continue;
        operand->value =
            wrapping_sum(operand->value, wrapping_product(steps[operand->reg], rounds));
        fits &= sc_operand_can_be(instruction, i, operand->reg, operand->value);
    }
    return fits;
}

static bool split_body(Loop *loop, const Block *block)
{
    g_autofree int *writes = sc_count_writes(loop->graph, block);
    EACH_INSTRUCTION (each, block->code) {
        const int64_t step = sc_counter_step(each, writes);
        if (step != 0) {
            loop->steps[each->op.operands[0].reg] = step;
            g_array_append_val(loop->increments, *each);
            continue;
        }
        Instruction instruction = *each;
        shift_counters(&instruction, loop->steps, 1);
        g_array_append_val(loop->body, instruction);
    }
    loop->branch = *instruction_at(loop->body, loop->body->len - 1);
    g_array_set_size(loop->body, loop->body->len - 1);
    bool fits = true;
    EACH_INSTRUCTION (each, loop->body) {
        Instruction latest = *each, earliest = *each;
        fits &= !sc_is_barrier(each) && shift_counters(&earliest, loop->steps, 0) &&
                shift_counters(&latest, loop->steps, 3 * MAX_STAGES);
    }
    const ScOperand *compared = loop->branch.op.operands;
    return fits && loop->branch.op.opcode == SC_OP_BLT && loop->steps[compared[0].reg] > 0 &&
           writes[compared[1].reg] == 0 && loop->body->len > 0 && loop->body->len <= MAX_BODY;
}

/* What is live at the end of the loop's block is read by the next round, or after the last. */
static void find_temporaries(Loop *loop, const GArray *live_out)
{
    EACH_INSTRUCTION (each, loop->body) {
        const Registers registers = sc_registers_of(each);
        for (int i = 0; i < registers.write_count; i++)
            loop->is_temporary[*registers.writes[i]] = is_virtual(*registers.writes[i]);
    }
    for (guint i = 0; i < live_out->len; i++) {
        const uint32_t reg = g_array_index(live_out, uint32_t, i);
        loop->is_temporary[reg] = false;
        loop->fixed[loop->graph->classes->data[reg]]++;
    }
}

/* Places each instruction as early as it can go, and no earlier than `cycles` says already. */
static bool place(Loop *loop, const GArray *dependences)
{
    g_auto(Reservations) reservations = sc_reservations_new(&loop->graph->model, loop->interval);
    guint next = 0;
    for (int i = 0; i < (int)loop->body->len; i++) {
        const Instruction *instruction = instruction_at(loop->body, (guint)i);
        const int latest = loop->cycles[i] + loop->interval;
        while (!sc_slot_is_free(&reservations, instruction, loop->cycles[i]))
            if (++loop->cycles[i] >= latest)
                return false;
        sc_reserve_slot(&reservations, instruction, loop->cycles[i]);
        for (; next < dependences->len; next++) {
            const Dependence *each = &g_array_index(dependences, Dependence, next);
            if (each->from != i)
                break;
            if (!each->is_carried)
                loop->cycles[each->to] =
                    MAX(loop->cycles[each->to], loop->cycles[i] + each->latency);
        }
    }
    return true;
}

/* An instruction that the round before holds up is moved later, and all are placed again. */
static bool schedule_round(Loop *loop, const GArray *dependences)
{
    memset(loop->cycles, 0, loop->body->len * sizeof *loop->cycles);
    for (int attempt = 0; attempt < 8 && place(loop, dependences); attempt++) {
        bool holds = true;
        for (guint i = 0; i < dependences->len; i++) {
            const Dependence *each = &g_array_index(dependences, Dependence, i);
            const int earliest = loop->cycles[each->from] + each->latency - loop->interval;
            if (each->is_carried && loop->cycles[each->to] < earliest) {
                loop->cycles[each->to] = earliest;
                holds = false;
            }
        }
        if (holds)
            return true;
    }
    return false;
}

/* Also raises `copies` to the most rounds that hold a value of one temporary at once. */
static bool registers_suffice(Loop *loop)
{
    g_autofree int *first = g_new0(int, loop->register_count);
    g_autofree int *last = g_new0(int, loop->register_count);
    g_autoptr(GArray) written = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < loop->body->len; i++) {
        const Registers registers = sc_registers_of(instruction_at(loop->body, i));
        for (int j = 0; j < registers.read_count; j++)
            last[*registers.reads[j]] = MAX(last[*registers.reads[j]], loop->cycles[i] + 1);
        for (int j = 0; j < registers.write_count; j++) {
            const uint32_t reg = *registers.writes[j];
            last[reg] = MAX(last[reg], loop->cycles[i] + 1);
            if (loop->is_temporary[reg] && first[reg] == 0) {
                first[reg] = loop->cycles[i] + 1;
                g_array_append_val(written, reg);
            }
        }
    }
    g_autofree int(*live)[CLASS_COUNT] = g_malloc0_n(loop->interval, sizeof *live);
    for (guint i = 0; i < written->len; i++) {
        const uint32_t reg = g_array_index(written, uint32_t, i);
        const RegisterClass class = loop->graph->classes->data[reg];
        loop->copies = MAX(loop->copies, (last[reg] - first[reg] - 1) / loop->interval + 1);
        for (int cycle = first[reg]; cycle <= last[reg]; cycle++)
            if (++live[cycle % loop->interval][class] + loop->fixed[class] >
                class_size[class] - SPARE_REGISTERS)
                return false;
    }
    return true;
}

static bool find_schedule(Loop *loop, int unroll)
{
    const int count = (int)loop->body->len;
    Instruction *body = instruction_at(loop->body, 0);
    g_autofree bool *is_carried = g_new(bool, loop->register_count);
    for (uint32_t reg = 0; reg < loop->register_count; reg++)
        is_carried[reg] = !loop->is_temporary[reg];
    g_autoptr(GArray) dependences = sc_dependences(loop->graph, body, count, is_carried);
    loop->cycles = g_new(int, count);
    const int least = sc_issue_bound(&loop->graph->model, body, count);
    for (loop->interval = least; loop->interval <= 4 * least + 32;
         loop->interval += 1 + loop->interval / 16) {
        if (!schedule_round(loop, dependences))
            continue;
        loop->stages = 1;
        for (int i = 0; i < count; i++)
            loop->stages = MAX(loop->stages, loop->cycles[i] / loop->interval + 1);
        loop->copies = MIN(unroll, MAX_STAGES);
        if (loop->stages <= MAX_STAGES && registers_suffice(loop) &&
            (loop->stages + loop->copies) * count <= MAX_GROWTH)
            return loop->stages > 1 || loop->copies > 1;
    }
    return false;
}

static void rename_temporary(Loop *loop, uint32_t *reg, int round)
{
    if (*reg >= loop->register_count || !loop->is_temporary[*reg])
        return;
    if (loop->renamed[*reg] == 0) {
        loop->renamed[*reg] = loop->graph->classes->len;
        for (int i = 0; i < loop->copies; i++)
            sc_graph_new_register(loop->graph, loop->graph->classes->data[*reg]);
    }
    *reg = loop->renamed[*reg] + (uint32_t)(round % loop->copies);
}

/* Rounds are counted from the one that the counters stand at. Within a cycle the older round goes
 * first, which keeps the order of the original wherever that matters. */
static void emit_step(Loop *loop, Block *block, int step, int rounds)
{
    for (int cycle = 0; cycle < loop->interval; cycle++)
        for (int round = MAX(step - loop->stages + 1, 0); round <= MIN(step, rounds - 1); round++)
            for (guint i = 0; i < loop->body->len; i++) {
                if (loop->cycles[i] != (step - round) * loop->interval + cycle)
                    continue;
                Instruction instruction = *instruction_at(loop->body, i);
                shift_counters(&instruction, loop->steps, round);
                const Registers registers = sc_registers_of(&instruction);
                for (int j = 0; j < registers.read_count; j++)
                    rename_temporary(loop, registers.reads[j], round);
                for (int j = 0; j < registers.write_count; j++)
                    rename_temporary(loop, registers.writes[j], round);
                g_array_append_val(block->code, instruction);
            }
}

static void emit_increments(const Loop *loop, Block *block, int rounds)
{
    EACH_INSTRUCTION (each, loop->increments) {
        const ScOperand counter = each->op.operands[0];
        const ScOperand sum =
            operand_of(counter.reg, wrapping_product(loop->steps[counter.reg], rounds));
        const Instruction increment =
            sc_instruction_like(each, SC_OP_MOV, counter, sum, (ScOperand){0});
        g_array_append_val(block->code, increment);
    }
}

/* `blt` jumps if the round with this number is to run, and `bge` if it is not. */
static void emit_test(const Loop *loop, Block *block, ScOpcode opcode, int round, const Block *to)
{
    Instruction branch = loop->branch;
    shift_counters(&branch, loop->steps, round - 1);
    branch.op.opcode = opcode;
    sc_label_of(&branch)->value = to->id;
    g_array_append_val(block->code, branch);
}

/* The test takes over the loop's block, so that whatever led into the loop leads there. */
static void emit_pipeline(Loop *loop, Block *test)
{
    Graph *graph = loop->graph;
    const Block *after = test->successors[0];
    Block *prologue = sc_graph_insert_block(graph, test->position + 1);
    Block *kernel = sc_graph_insert_block(graph, test->position + 2);
    Block *epilogue = sc_graph_insert_block(graph, test->position + 3);
    Block *original = sc_graph_insert_block(graph, test->position + 4);
    g_array_append_vals(original->code, test->code->data, test->code->len);
    sc_label_of(instruction_at(original->code, original->code->len - 1))->value = original->id;
    g_array_set_size(test->code, 0);

    const int filling = loop->stages - 1, started = filling + loop->copies;
    loop->renamed = g_new0(uint32_t, loop->register_count);
    emit_test(loop, test, SC_OP_BGE, started - 1, original);
    for (int step = 0; step < started; step++)
        emit_step(loop, step < filling ? prologue : kernel, step, started);
    emit_increments(loop, kernel, loop->copies);
    emit_test(loop, kernel, SC_OP_BLT, started - 1, kernel);
    for (int step = filling; step < 2 * filling; step++)
        emit_step(loop, epilogue, step, filling);
    emit_increments(loop, epilogue, filling);
    emit_test(loop, epilogue, SC_OP_BGE, 0, after);
    prologue->is_scheduled = kernel->is_scheduled = epilogue->is_scheduled = true;
}

/* From the last loop to the first, so that the positions still to be visited stay as they are. */
void sc_pipeline_loops(Graph *graph)
{
    g_autoptr(GPtrArray) live_out = sc_live_out(graph);
    const uint32_t registers = graph->classes->len;
    for (int position = (int)graph->layout->len - 1; position >= 0; position--) {
        Block *block = block_at(graph, position);
        if (block->parallel == 0 || block->loop_end != position || block->successors[0] == NULL)
            continue;
        g_auto(Loop) loop = {.graph = graph,
                             .body = sc_code_array_new(),
                             .increments = sc_code_array_new(),
                             .register_count = registers,
                             .steps = g_new0(int64_t, registers),
                             .is_temporary = g_new0(bool, registers)};
        if (!split_body(&loop, block))
            continue;
        find_temporaries(&loop, live_out->pdata[position]);
        if (find_schedule(&loop, block->parallel))
            emit_pipeline(&loop, block);
    }
    sc_graph_analyze(graph);
}
