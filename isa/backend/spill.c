/* Rewrites the uses of spilled registers. Each instruction gets a temporary, which is filled before
 * it and saved after it. A constant is not saved at all, but worked out again where it is read. */
#include "isa/backend/graph.h"

typedef struct {
    Graph *graph;
    const int *slots;
    uint32_t count;
    Instruction *constants; /* by register: its only write, if that reads nothing; else a nop */
    uint32_t *homes;        /* by register: the vector that holds a spilled mask */
    int buffers[2];         /* on tiles and on the sequencer; -1 until needed */
    Block *block;
} Spiller;

static ScOperand slot_address(Spiller *spiller, uint32_t reg, const Instruction *near)
{
    ScProgram *program = spiller->graph->program;
    const bool on_sequencer = spiller->block->on_sequencer;
    uint64_t *used = on_sequencer ? &program->smem_bytes : &program->spmem_bytes;
    if (spiller->buffers[on_sequencer] < 0) {
        g_autofree char *name = g_strdup_printf("spilled_registers.%u", program->buffer_count);
        spiller->buffers[on_sequencer] = (int)program->buffer_count++;
        program->buffers = g_renew(ScBuffer, program->buffers, program->buffer_count);
        program->buffers[program->buffer_count - 1] =
            (ScBuffer){.name = g_string_chunk_insert(program->strings, name),
                       .space = on_sequencer ? SC_SPACE_SMEM : SC_SPACE_SPMEM,
                       .address = *used,
                       .owner = -1,
                       .source = near->line};
    }
    ScBuffer *buffer = &program->buffers[spiller->buffers[on_sequencer]];
    const int64_t size =
        spiller->graph->classes->data[reg] == CLASS_SCALAR ? 8 : 4 * spiller->graph->lanes;
    buffer->bytes = MAX(buffer->bytes, (uint64_t)(size * spiller->slots[reg]));
    *used = sc_buffer_end(buffer);
    return (ScOperand){.buffer = (uint8_t)spiller->buffers[on_sequencer],
                       .value = size * (spiller->slots[reg] - 1)};
}

static ScOperand home_of(Spiller *spiller, uint32_t mask)
{
    if (spiller->homes[mask] == 0)
        spiller->homes[mask] = sc_graph_new_register(spiller->graph, CLASS_VECTOR);
    return operand_of(spiller->homes[mask], 0);
}

static void emit(Spiller *spiller, Instruction instruction)
{
    g_array_append_val(spiller->block->code, instruction);
}

static void fill(Spiller *spiller, uint32_t reg, uint32_t temporary, const Instruction *near)
{
    const RegisterClass class = spiller->graph->classes->data[reg];
    const ScOperand to = operand_of(temporary, 0), zero = {0};
    if (spiller->constants[reg].op.opcode != SC_OP_NOP) {
        Instruction again = {spiller->constants[reg].op, near->line};
        again.op.operands[0] = to;
        emit(spiller, again);
    } else if (class == CLASS_MASK) {
        emit(spiller, sc_instruction_like(near, SC_OP_VNE, to, home_of(spiller, reg), zero));
    } else {
        emit(spiller, sc_instruction_like(near, class == CLASS_VECTOR ? SC_OP_VLD : SC_OP_LD_64, to,
                                          slot_address(spiller, reg, near), zero));
    }
}

static void save(Spiller *spiller, uint32_t reg, uint32_t temporary, const Instruction *near)
{
    const RegisterClass class = spiller->graph->classes->data[reg];
    const ScOperand from = {.reg = temporary, .is_vector = class == CLASS_VECTOR}, zero = {0};
    if (class != CLASS_MASK) {
        emit(spiller, sc_instruction_like(near, class == CLASS_VECTOR ? SC_OP_VST : SC_OP_ST_64,
                                          slot_address(spiller, reg, near), from, zero));
        return;
    }
    Instruction set = sc_instruction_like(near, SC_OP_VMOV, home_of(spiller, reg), zero, zero);
    emit(spiller, set);
    set.op.operands[1].value = 1;
    set.op.mask = temporary;
    emit(spiller, set);
}

static bool is_spilled(const Spiller *spiller, uint32_t reg)
{
    return reg < spiller->count && spiller->slots[reg] != 0;
}

static uint32_t replace(Spiller *spiller, const Registers *registers, uint32_t reg)
{
    const uint32_t temporary =
        sc_graph_new_register(spiller->graph, spiller->graph->classes->data[reg]);
    for (int i = 0; i < registers->read_count; i++)
        if (*registers->reads[i] == reg)
            *registers->reads[i] = temporary;
    for (int i = 0; i < registers->write_count; i++)
        if (*registers->writes[i] == reg)
            *registers->writes[i] = temporary;
    return temporary;
}

static void rewrite(Spiller *spiller, Instruction instruction)
{
    const Registers registers = sc_registers_of(&instruction);
    uint32_t written[2] = {0};
    for (int i = 0; i < registers.write_count; i++)
        written[i] = *registers.writes[i];
    if (is_spilled(spiller, written[0]) && spiller->constants[written[0]].op.opcode != SC_OP_NOP)
        return;
    for (int i = 0; i < registers.read_count; i++) {
        const uint32_t reg = *registers.reads[i];
        if (is_spilled(spiller, reg))
            fill(spiller, reg, replace(spiller, &registers, reg), &instruction);
    }
    for (int i = 0; i < registers.write_count; i++)
        if (is_spilled(spiller, *registers.writes[i]))
            replace(spiller, &registers, written[i]);
    emit(spiller, instruction);
    for (int i = 0; i < registers.write_count; i++)
        if (is_spilled(spiller, written[i]))
            save(spiller, written[i], *registers.writes[i], &instruction);
}

bool sc_spill(Graph *graph, const int *slots, GError **error)
{
    if (graph->program->buffer_count + 2 > SC_MAX_BUFFERS) {
        g_set_error(error, SC_PROGRAM_ERROR, 0,
                    "%s: the program has too many buffers to add one for spilled registers; a "
                    "program has at most %d",
                    graph->program->lines[0].file, SC_MAX_BUFFERS);
        return false;
    }
    const uint32_t count = graph->classes->len;
    g_autofree bool *is_single = sc_single_assignments(graph);
    g_autofree Instruction *constants = g_new0(Instruction, count);
    g_autofree uint32_t *homes = g_new0(uint32_t, count);
    EACH_BLOCK (block, graph)
        EACH_INSTRUCTION (instruction, block->code) {
            const Registers registers = sc_registers_of(instruction);
            if (registers.read_count == 0 && registers.write_count == 1 &&
                is_single[*registers.writes[0]] && sc_is_pure(instruction))
                constants[*registers.writes[0]] = *instruction;
        }
    Spiller spiller = {graph, slots, count, constants, homes, {-1, -1}, NULL};
    EACH_BLOCK (block, graph) {
        g_autoptr(GArray) code = block->code;
        block->code = sc_code_array_new();
        spiller.block = block;
        EACH_INSTRUCTION (instruction, code)
            rewrite(&spiller, *instruction);
    }
    return true;
}
