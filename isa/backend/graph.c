/* Builds the graph from a program and back again, and says what an instruction reads and does. */
#include "isa/backend/graph.h"

static RegisterClass class_of(char letter, const ScOperand *operand)
{
    if (letter == 'v' || letter == 'V' || operand->is_vector)
        return CLASS_VECTOR;
    return letter == 'm' || letter == 'M' ? CLASS_MASK : CLASS_SCALAR;
}

GArray *sc_code_array_new(void)
{
    return g_array_sized_new(false, false, sizeof(Instruction), 4);
}

Block *sc_graph_insert_block(Graph *graph, int position)
{
    Block *block = g_new0(Block, 1);
    *block = (Block){.id = (int)graph->blocks->len, .code = sc_code_array_new(), .loop_end = -1};
    g_ptr_array_add(graph->blocks, block);
    g_ptr_array_insert(graph->layout, position, block);
    return block;
}

uint32_t sc_graph_new_register(Graph *graph, RegisterClass class)
{
    const uint8_t byte = (uint8_t) class;
    g_byte_array_append(graph->classes, &byte, 1);
    return graph->classes->len - 1;
}

ScOperand *sc_label_of(Instruction *instruction)
{
    const int label = sc_find_operand(instruction->op.opcode, "l");
    return label >= 0 ? &instruction->op.operands[label] : NULL;
}

Registers sc_registers_of(Instruction *instruction)
{
    ScInstruction *op = &instruction->op;
    const ScInstruction masked = {.opcode = op->opcode,
                                  .mask = op->mask != 0 ? op->mask : SC_NO_MASK};
    Registers registers = {.is_partial = sc_merges(&masked)};
    const char *letters = sc_op_info(op->opcode)->operands;
    for (int i = 0; letters[i] != '\0' && letters[i] != '?'; i++) {
        uint32_t *reg = &op->operands[i].reg;
        bool is_written = sc_is_result(letters[i]);
        if (*reg != 0 && is_written)
            registers.writes[registers.write_count++] = reg;
        if (*reg != 0 && (!is_written || registers.is_partial))
            registers.reads[registers.read_count++] = reg;
    }
    if (op->mask != 0)
        registers.reads[registers.read_count++] = &op->mask;
    return registers;
}

static bool has_effects(const Instruction *instruction)
{
    const ScInstruction *op = &instruction->op;
    if (op->opcode == SC_OP_DIV || op->opcode == SC_OP_REM || op->opcode == SC_OP_DIVU_W ||
        op->opcode == SC_OP_REMU_W)
        return op->operands[2].reg != 0 || (uint32_t)op->operands[2].value == 0;
    const ScOpInfo *info = sc_op_info(op->opcode);
    return info->group == SC_GROUP_SYNC || !sc_is_result(info->operands[0]);
}

bool sc_is_removable(const Instruction *instruction)
{
    return !has_effects(instruction);
}

bool sc_is_pure(const Instruction *instruction)
{
    return !has_effects(instruction) &&
           strchr(sc_op_info(instruction->op.opcode)->operands, 'a') == NULL;
}

bool sc_is_copy(const Instruction *instruction)
{
    const ScInstruction *op = &instruction->op;
    if (op->opcode == SC_OP_MOV)
        return op->operands[1].reg != 0 && op->operands[1].value == 0;
    if (op->opcode == SC_OP_MOR)
        return op->operands[1].reg == op->operands[2].reg;
    return op->opcode == SC_OP_VMOV && op->operands[1].is_vector && op->mask == 0;
}

bool sc_operand_can_be(const Instruction *instruction, int index, uint32_t reg, int64_t value)
{
    const char letter = sc_op_info(instruction->op.opcode)->operands[index];
    if (letter == 'x')
        return value >= INT32_MIN && value <= UINT32_MAX;
    if (sc_is_float(letter)) /* the assembler would read a constant as a number, not as its bits */
        return value == 0;
    if (sc_is_semaphore(instruction->op.opcode, index) && reg == 0)
        return value >= 0 && value < SC_SEMAPHORES;
    return true;
}

Instruction sc_instruction_like(const Instruction *like, ScOpcode opcode, ScOperand first,
                                ScOperand second, ScOperand third)
{
    return (Instruction){{.opcode = opcode, .operands = {first, second, third}}, like->line};
}

static void number_register(Graph *graph, uint32_t *reg, RegisterClass class)
{
    if (!is_virtual(*reg))
        *reg += class_start[class];
    graph->classes->data[*reg] = (uint8_t) class;
}

static Instruction load_instruction(Graph *graph, uint32_t number, const int *block_of)
{
    Instruction instruction = {graph->program->code[number], graph->program->lines[number]};
    ScInstruction *op = &instruction.op;
    const char *letters = sc_op_info(op->opcode)->operands;
    for (int i = 0; i < sc_operand_count(op->opcode); i++) {
        ScOperand *operand = &op->operands[i];
        if (letters[i] == 'l')
            operand->value = block_of[operand->value];
        else
            number_register(graph, &operand->reg, class_of(letters[i], operand));
    }
    if (op->mask == SC_NO_MASK)
        op->mask = 0;
    else
        number_register(graph, &op->mask, CLASS_MASK);
    op->parallel = 0;
    return instruction;
}

static bool *find_block_starts(const ScProgram *program)
{
    bool *starts = g_new0(bool, program->length + 1);
    starts[0] = starts[program->entry] = true;
    for (uint32_t i = 0; i < program->label_count; i++)
        starts[program->labels[i].instruction] = true;
    for (uint32_t i = 0; i < program->length; i++) {
        Instruction instruction = {.op = program->code[i]};
        const ScOperand *label = sc_label_of(&instruction);
        if (label != NULL)
            starts[label->value] = true;
        if (!sc_falls_through(instruction.op.opcode) ||
            (label != NULL && sc_op_info(instruction.op.opcode)->group == SC_GROUP_CONTROL))
            starts[i + 1] = true;
    }
    return starts;
}

static void free_block(void *block)
{
    g_array_unref(((Block *)block)->code);
    g_free(block);
}

Graph *sc_graph_new(ScProgram *program, const ScIssueModel *model, int lanes)
{
    Graph *graph = g_new(Graph, 1);
    const guint registers = SC_FIRST_VIRTUAL + program->virtual_count;
    *graph = (Graph){program,
                     *model,
                     lanes,
                     g_ptr_array_new_with_free_func(free_block),
                     g_ptr_array_new(),
                     g_byte_array_new_take(g_malloc0(registers), registers),
                     g_new(int, program->label_count),
                     0};
    g_autofree bool *starts = find_block_starts(program);
    g_autofree int *block_of = g_new(int, program->length);
    for (uint32_t i = 0; i < program->length; i++)
        block_of[i] = starts[i] ? sc_graph_insert_block(graph, -1)->id : block_of[i - 1];
    for (uint32_t i = 0; i < program->length; i++) {
        Block *block = graph->blocks->pdata[block_of[i]];
        Instruction instruction = load_instruction(graph, i, block_of);
        g_array_append_val(block->code, instruction);
        if (starts[i])
            block->parallel = program->code[i].parallel;
        const ScOperand *label = sc_label_of(&instruction);
        if (label != NULL && sc_op_info(instruction.op.opcode)->group == SC_GROUP_SYNC)
            ((Block *)graph->blocks->pdata[label->value])->is_entry = true;
    }
    for (uint32_t i = 0; i < program->label_count; i++)
        graph->label_blocks[i] = block_of[program->labels[i].instruction];
    graph->entry = block_of[program->entry];
    ((Block *)graph->blocks->pdata[graph->entry])->is_entry = true;
    sc_graph_analyze(graph);
    return graph;
}

void sc_graph_free(Graph *graph)
{
    g_ptr_array_unref(graph->layout);
    g_ptr_array_unref(graph->blocks);
    g_byte_array_unref(graph->classes);
    g_free(graph->label_blocks);
    g_free(graph);
}

static ScInstruction stored_instruction(Instruction instruction, const int *start_of)
{
    ScInstruction *op = &instruction.op;
    const char *letters = sc_op_info(op->opcode)->operands;
    for (int i = 0; i < sc_operand_count(op->opcode); i++) {
        ScOperand *operand = &op->operands[i];
        if (letters[i] == 'l')
            operand->value = start_of[operand->value];
        else
            operand->reg -= class_start[class_of(letters[i], operand)];
    }
    op->mask = op->mask == 0 ? SC_NO_MASK : op->mask - class_start[CLASS_MASK];
    return *op;
}

/* A label or an owner whose block was merged or dropped goes with it. */
static void store_labels(const Graph *graph, const int *start_of)
{
    ScProgram *program = graph->program;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        int *owner = &program->buffers[i].owner;
        uint32_t label = 0;
        while (label < program->label_count && (int)program->labels[label].instruction != *owner)
            label++;
        *owner = label < program->label_count ? start_of[graph->label_blocks[label]] : -1;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < program->label_count; i++)
        if (start_of[graph->label_blocks[i]] >= 0)
            program->labels[kept++] =
                (ScLabel){program->labels[i].name, (uint32_t)start_of[graph->label_blocks[i]]};
    program->label_count = kept;
    program->entry = (uint32_t)start_of[graph->entry];
    program->alias_count = 0;
}

void sc_graph_store(Graph *graph)
{
    ScProgram *program = graph->program;
    g_autofree int *start_of = g_new(int, graph->blocks->len);
    memset(start_of, -1, graph->blocks->len * sizeof *start_of);
    uint32_t length = 0;
    EACH_BLOCK (block, graph) {
        start_of[block->id] = (int)length;
        length += block->code->len;
    }
    program->code = g_renew(ScInstruction, program->code, length);
    program->lines = g_renew(ScSourceLine, program->lines, length);
    program->length = program->virtual_count = 0;
    EACH_BLOCK (block, graph)
        EACH_INSTRUCTION (instruction, block->code) {
            program->code[program->length] = stored_instruction(*instruction, start_of);
            program->lines[program->length++] = instruction->line;
        }
    store_labels(graph, start_of);
}
