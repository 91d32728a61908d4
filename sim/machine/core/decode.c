/* Turns instructions into the interpreter's form, once per program. */
#include "sim/machine/core/vector.h"

enum { LONG_RUN = 64 };

static void decode_operands(const ScProgram *program, const ScInstruction *instruction, ScOp *op)
{
    const char *letters = sc_op_info(instruction->opcode)->operands;
    int count = sc_operand_count(instruction->opcode);
    for (int i = 0; i < count; i++) {
        const ScOperand *operand = &instruction->operands[i];
        op->reg[i] = letters[i] == 'd' && operand->reg == 0 ? SC_DISCARD_REGISTER : operand->reg;
        op->value[i] = operand->value;
        if (strchr("xfvs", letters[i]) != NULL)
            op->last_is_vector = letters[i] == 'v' || operand->is_vector;
        if (letters[i] == 'm')
            op->mask = operand->reg;
        if (!sc_is_address(letters[i]))
            continue;
        const ScBuffer *buffer = &program->buffers[operand->buffer];
        op->space[i] = (uint8_t)buffer->space;
        op->buffer[i] = operand->buffer;
        if (buffer->space != SC_SPACE_HBM)
            op->value[i] = (int64_t)((uint64_t)operand->value + buffer->address);
    }
    if (count == 2 && sc_op_is_vector(sc_op_info(instruction->opcode))) {
        op->reg[2] = op->reg[1];
        op->value[2] = op->value[1];
    }
}

/* Numbers each buffer's area by the first buffer at the area's lowest address. */
static void find_areas(const ScProgram *program, uint8_t *areas)
{
    const ScBuffer *buffers = program->buffers;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        uint64_t start = buffers[i].address;
        for (uint32_t other = 0; other < program->buffer_count;) {
            bool reaches_in = buffers[other].space == buffers[i].space &&
                              buffers[other].address < start &&
                              buffers[other].address + buffers[other].bytes > start;
            start = reaches_in ? buffers[other].address : start;
            other = reaches_in ? 0 : other + 1;
        }
        for (areas[i] = 0; buffers[areas[i]].address != start;)
            areas[i]++;
    }
}

static void decode_access(const ScProgram *program, const uint8_t *areas,
                          const ScInstruction *instruction, ScOp *op)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    int operand = sc_find_operand(instruction->opcode, "aAU");
    if (operand < 0 || info->slot == SC_SLOT_STREAM)
        return;
    const ScBuffer *buffer = &program->buffers[instruction->operands[operand].buffer];
    op->load_area = op->store_area = areas[instruction->operands[operand].buffer];
    op->buffer_start = (uint32_t)buffer->address;
    op->buffer_bytes = (uint32_t)buffer->bytes;
    op->element_bytes = (uint8_t)sc_element_bytes(instruction->opcode);
    op->loads = info->operands[operand] != 'A';
    op->stores = info->operands[operand] != 'a';
    op->layout = info->group == SC_GROUP_INDEXED      ? SC_LAYOUT_INDEXED
                 : info->group == SC_GROUP_CROSS_LANE ? SC_LAYOUT_COMPRESSED
                                                      : SC_LAYOUT_CONSECUTIVE;
}

static bool any_is_short(const uint8_t *registers, int count)
{
    for (int i = 0; i < count; i++)
        if (registers[i] >= SC_FIRST_MASK + SC_LONG_MASK_REGISTERS ||
            (registers[i] >= SC_FIRST_VECTOR + SC_LONG_VECTOR_REGISTERS &&
             registers[i] < SC_FIRST_MASK))
            return true;
    return false;
}

static const ScVectorBody *body_of(ScOpcode opcode, const ScMachineOptions *options G_GNUC_UNUSED)
{
#ifdef __x86_64__
    static const ScVectorBody *const avx2[SC_OP_COUNT] = {
#define SC_OP(name, mnemonic, group, slot, ...)                                                    \
    SC_ONLY(VECTOR_SLOT, slot, [SC_OP_##name] = &sc_avx2_body_##name, )
#include "isa/instructions.def"
#undef SC_OP
    };
    if (!options->portable && __builtin_cpu_supports("avx2"))
        return avx2[opcode];
#endif
    static const ScVectorBody *const portable[SC_OP_COUNT] = {
#define SC_OP(name, mnemonic, group, slot, ...)                                                    \
    SC_ONLY(VECTOR_SLOT, slot, [SC_OP_##name] = &sc_body_##name, )
#include "isa/instructions.def"
#undef SC_OP
    };
    return portable[opcode];
}

static void skip_loop(void *results G_GNUC_UNUSED, const void *lefts G_GNUC_UNUSED,
                      const void *rights G_GNUC_UNUSED, uint32_t scalar G_GNUC_UNUSED,
                      size_t length G_GNUC_UNUSED)
{
}

static void decode_vector(const ScInstruction *instruction, const ScVectorBody *body, ScOp *op)
{
    ScRegisterUse use = sc_register_use(instruction);
    bool is_short =
        any_is_short(use.reads, use.read_count) || any_is_short(use.writes, use.write_count);
    op->max_repeats = is_short ? 1 : SC_MAX_VECTOR_LENGTH;
    if (op->payload == SC_PAYLOAD_SKIP) {
        op->loop = skip_loop;
        return;
    }
    op->loop =
        op->last_is_vector || body->with_scalar == NULL ? body->of_vectors : body->with_scalar;
    op->function = body->function;
    if (op->function == NULL && op->mask != SC_NO_MASK)
        op->function = op->stores  ? sc_masked_store
                       : op->loads ? sc_masked_load
                                   : sc_masked_arithmetic;
}

ScCode *sc_code_new(const ScProgram *program, const ScTileConfig *tile,
                    const ScMachineOptions *options)
{
    ScCode *code = g_new0(ScCode, 1);
    code->program = program;
    code->tile = tile;
    code->ops = g_new0(ScOp, program->length + 1);
    g_autofree ScPayloadUse *payload = options->timing_only ? sc_trace_payload(program) : NULL;
    uint8_t areas[SC_MAX_BUFFERS];
    find_areas(program, areas);
    for (uint32_t i = 0, run = 0; i < program->length; i++) {
        const ScInstruction *instruction = &program->code[i];
        const ScOpInfo *info = sc_op_info(instruction->opcode);
        ScOp *op = &code->ops[i];
        *op = (ScOp){.number = i,
                     .opcode = (uint16_t)instruction->opcode,
                     .mask = instruction->mask,
                     .is_stream = info->group == SC_GROUP_STREAM,
                     .payload = payload != NULL ? payload[i] : SC_PAYLOAD_NONE};
        decode_operands(program, instruction, op);
        decode_access(program, areas, instruction, op);
        if (op->loads && run >= LONG_RUN)
            op->load_area = SC_SPLIT_AREA;
        run = sc_ends_block(instruction->opcode) || op->load_area == SC_SPLIT_AREA ? 0 : run + 1;
        if (sc_op_is_vector(info))
            decode_vector(instruction, body_of(instruction->opcode, options), op);
    }
    code->ops[program->length] = (ScOp){.opcode = SC_OP_HALT, .number = program->length};
    sc_unit_link(code, options->observer);
    sc_code_start_timing(code);
    if (options->profile)
        code->stalls = g_new0(ScLineProfile, program->length + 1);
    return code;
}

void sc_code_free(ScCode *code)
{
    g_hash_table_unref(code->blocks);
    g_hash_table_unref(code->pipelines);
    g_free(code->stores.ring);
    g_free(code->stalls);
    g_free(code->ops);
    g_free(code);
}
