/* Turns instructions into the interpreter's form, once per program. */
#include <string.h>

#include "sim/machine/core/code.h"
#include "sim/machine/core/unit.h"
#include "sim/machine/core/vector.h"

int sc_operand_register(char letter, const ScOperand *operand)
{
    if (letter == 'v' || letter == 'V' || (strchr("xf", letter) != NULL && operand->is_vector))
        return SC_FIRST_VECTOR + operand->reg;
    if (letter == 'm' || letter == 'M')
        return SC_FIRST_MASK + operand->reg;
    return letter == 'l' ? 0 : operand->reg;
}

ScRegisterUse sc_register_use(const ScInstruction *instruction)
{
    ScRegisterUse use = {0};
    const char *letters = sc_op_info(instruction->opcode)->operands;
    for (int i = 0; letters[i] != '\0' && letters[i] != '?'; i++) {
        int reg = sc_operand_register(letters[i], &instruction->operands[i]);
        if (reg == 0)
            continue;
        if (strchr("dVM", letters[i]) != NULL)
            use.writes[use.write_count++] = (uint8_t)reg;
        else
            use.reads[use.read_count++] = (uint8_t)reg;
    }
    if (instruction->mask != SC_NO_MASK)
        use.reads[use.read_count++] = SC_FIRST_MASK + instruction->mask;
    if (instruction->opcode == SC_OP_CALL)
        use.writes[use.write_count++] = SC_LINK_REGISTER;
    if (instruction->opcode == SC_OP_RET)
        use.reads[use.read_count++] = SC_LINK_REGISTER;
    return use;
}

static void decode(const ScProgram *program, const ScInstruction *instruction, ScOp *op)
{
    op->opcode = (uint8_t)instruction->opcode;
    op->mask = instruction->mask;
    op->is_stream = sc_op_info(instruction->opcode)->group == SC_GROUP_STREAM;
    const char *letters = sc_op_info(instruction->opcode)->operands;
    for (int i = 0; letters[i] != '\0' && letters[i] != '?'; i++) {
        const ScOperand *operand = &instruction->operands[i];
        op->reg[i] = letters[i] == 'd' && operand->reg == 0 ? SC_DISCARD_REGISTER : operand->reg;
        op->value[i] = operand->value;
        if (strchr("xfvs", letters[i]) != NULL)
            op->last_is_vector = letters[i] == 'v' || operand->is_vector;
        if (strchr("aAUhH", letters[i]) == NULL)
            continue;
        const ScBuffer *buffer = &program->buffers[operand->buffer];
        op->space[i] = (uint8_t)buffer->space;
        if (buffer->space != SC_SPACE_HBM)
            op->value[i] = (int64_t)((uint64_t)operand->value + buffer->address);
    }
}

static void choose_bodies(ScOp *op, const ScMachineOptions *options G_GNUC_UNUSED)
{
    ScElementLoops loops = sc_element_loops[op->opcode];
    op->vector = sc_vector_functions[op->opcode];
#ifdef __x86_64__
    if (!options->portable && __builtin_cpu_supports("avx2")) {
        loops = sc_element_loops_avx2[op->opcode];
        op->vector = sc_vector_functions_avx2[op->opcode];
    }
#endif
    op->loop = op->last_is_vector || op->opcode == SC_OP_VLD ? loops.of_vectors : loops.with_scalar;
    op->right = op->last_is_vector ? op->reg[2] : 0;
    if (sc_op_info(op->opcode)->group == SC_GROUP_INDEXED)
        op->vector = sc_indexed_access;
    else if (op->vector == NULL)
        op->vector = op->loop != NULL ? sc_masked_arithmetic : sc_cross_lane_functions[op->opcode];
}

ScCode *sc_code_new(const ScProgram *program, const ScTileConfig *tile,
                    const ScMachineOptions *options)
{
    ScCode *code = g_new0(ScCode, 1);
    code->program = program;
    code->tile = tile;
    code->ops = g_new0(ScOp, program->length + 1);
    g_autofree ScPayloadUse *payload = options->timing_only ? sc_trace_payload(program) : NULL;
    for (uint32_t i = 0; i < program->length; i++) {
        ScOp *op = &code->ops[i];
        decode(program, &program->code[i], op);
        op->number = i;
        op->payload = payload != NULL ? payload[i] : SC_PAYLOAD_NONE;
        choose_bodies(op, options);
    }
    code->ops[program->length] = (ScOp){.opcode = SC_OP_HALT, .number = program->length};
    sc_unit_link(code, options->observer != NULL && options->observer->instruction != NULL);
    sc_code_start_timing(code);
    if (options->profile)
        code->stalls = g_new0(ScLineProfile, program->length + 1);
    return code;
}

void sc_code_free(ScCode *code)
{
    g_hash_table_unref(code->blocks);
    g_hash_table_unref(code->pipelines);
    g_free(code->stalls);
    g_free(code->ops);
    g_free(code);
}
