#include "isa/validate.h"

#include "isa/assembler/source.h"
#include "isa/operands.h"

static const char *stream_end_problem(ScEndKind kind, const ScBuffer *buffer)
{
    bool in_hbm = buffer->space == SC_SPACE_HBM;
    bool is_local = !in_hbm && (buffer->flags & SC_BUFFER_SHARED) == 0;
    if (kind == SC_END_LOCAL && !is_local)
        return "this end of the stream must be a local buffer, not an .hbm or shared one";
    if (kind == SC_END_HBM && !in_hbm)
        return "this end of the stream must be an .hbm buffer";
    if (kind == SC_END_SHARED_OR_HBM && is_local)
        return "this end of the stream must be an .hbm buffer, or a shared .spmem one";
    return NULL;
}

static const char *local_address_problem(const ScOpInfo *info, const ScBuffer *buffer)
{
    if (buffer->space == SC_SPACE_HBM)
        return "only streams reach HBM: `copy` the data to or from an .spmem buffer";
    if (buffer->flags & SC_BUFFER_SHARED)
        return "only streams reach shared SPMEM: `copy` the data to or from a local buffer";
    if (buffer->space == SC_SPACE_SMEM && sc_op_is_vector(info))
        return "an .smem buffer is the sequencer's, which has no vector unit";
    return NULL;
}

static const char *text_problem(const char *text)
{
    if (strlen(text) > SC_MAX_TEXT_BYTES || !g_utf8_validate(text, -1, NULL))
        return "a text is at most 1,000 bytes of UTF-8";
    for (; *text != '\0'; text = g_utf8_next_char(text))
        if (g_unichar_iscntrl(g_utf8_get_char(text)) && *text != '\n' && *text != '\t')
            return "a text holds no control characters but \\n and \\t";
    return NULL;
}

static bool is_canonical_float(int64_t value)
{
    const uint32_t sign = 0x80000000, infinity = 0x7f800000, quiet_nan = 0x7fc00000;
    return value >= 0 && value <= UINT32_MAX && ((value & ~sign) <= infinity || value == quiet_nan);
}

static const char *value_problem(char letter, const ScOperand *operand)
{
    if (sc_is_float(letter) && operand->reg != 0 && operand->value != 0)
        return "an f32 operand is a register or a constant, not their sum";
    if (sc_is_float(letter) && !is_canonical_float(operand->value))
        return "the constant is not an f32";
    if (letter == 'x' && (operand->value < INT32_MIN || operand->value > UINT32_MAX))
        return "the constant does not fit in a 32-bit element";
    return NULL;
}

/* Only the assembler can name a virtual register: tile code has a byte for each number. */
static bool is_register(uint32_t number, uint32_t count)
{
    return number < count || number >= SC_FIRST_VIRTUAL;
}

/* Fields that an operand does not use are 0, so that one program has one encoding. */
static bool fields_fit(char letter, const ScOperand *operand, uint32_t buffer_count)
{
    bool either = letter == 'x' || letter == 'f';
    if ((operand->is_vector && !either) ||
        operand->buffer >= (sc_is_address(letter) ? buffer_count : 1))
        return false;
    if (operand->is_vector || letter == 'v' || letter == 'V')
        return is_register(operand->reg, SC_VECTOR_REGISTERS) && operand->value == 0;
    if (letter == 'm' || letter == 'M')
        return is_register(operand->reg, SC_MASK_REGISTERS) && operand->value == 0;
    if (letter == 'l' || letter == 't')
        return operand->reg == 0 && (letter == 'l' || operand->value == 0);
    return is_register(operand->reg, SC_SCALAR_REGISTERS) && (letter != 'd' || operand->value == 0);
}

static const char *operand_problem(const ScInstruction *instruction, const ScBuffer *buffers,
                                   uint32_t buffer_count, int index)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    char letter = info->operands[index];
    const ScOperand *operand = &instruction->operands[index];
    if (!fields_fit(letter, operand, buffer_count))
        return "there is no such register or buffer";
    if (letter == 't')
        return text_problem(instruction->text);
    if (sc_is_local_address(letter))
        return local_address_problem(info, &buffers[operand->buffer]);
    if (sc_is_address(letter))
        return stream_end_problem(letter == 'H' ? info->to : info->from, &buffers[operand->buffer]);
    if (sc_is_semaphore(instruction->opcode, index) && operand->reg == 0 &&
        (operand->value < -1 || operand->value >= SC_SEMAPHORES))
        return "a semaphore is a number from 0 to 127, or -1 for none";
    return value_problem(letter, operand);
}

const char *sc_instruction_problem(const ScInstruction *instruction, const ScBuffer *buffers,
                                   uint32_t buffer_count, int *operand)
{
    *operand = 0;
    if (instruction->opcode >= SC_OP_COUNT)
        return "there is no such opcode";
    for (; *operand < sc_operand_count(instruction->opcode); ++*operand) {
        const char *problem = operand_problem(instruction, buffers, buffer_count, *operand);
        if (problem != NULL)
            return problem;
    }
    if (instruction->mask != SC_NO_MASK &&
        (!is_register(instruction->mask, SC_MASK_REGISTERS) || !sc_takes_mask(instruction->opcode)))
        return "the instruction cannot take this mask";
    return NULL;
}

const char *sc_buffer_problem(const ScBuffer *buffer)
{
    bool in_hbm = buffer->space == SC_SPACE_HBM;
    if (buffer->space > SC_SPACE_HBM || buffer->flags >= 2 * SC_BUFFER_UNGUARDED)
        return "there is no such memory or flag";
    if (buffer->bytes > SC_MAX_BUFFER_BYTES || buffer->address > SC_MAX_BUFFER_BYTES ||
        buffer->record_bytes > SC_MAX_BUFFER_BYTES)
        return "sizes and addresses run from 0 to 2^54 bytes";
    if (buffer->address % SC_BUFFER_ALIGNMENT != 0 || (in_hbm && buffer->address != 0))
        return "`at` is a multiple of 32, for .spmem and .smem buffers";
    if (!in_hbm && (buffer->record_bytes != 0 || (buffer->flags & SC_BUFFER_EXTERNAL) != 0))
        return "`record` and `external` are for .hbm buffers";
    unsigned guards = buffer->flags & (SC_BUFFER_GUARDED | SC_BUFFER_UNGUARDED);
    if ((in_hbm && guards != 0) || guards > SC_BUFFER_UNGUARDED)
        return "an .spmem or .smem buffer may be `guarded` or `unguarded`, but not both";
    if (buffer->record_bytes != 0 && buffer->bytes % buffer->record_bytes != 0)
        return "the size is not a whole number of records";
    if (buffer->space == SC_SPACE_SMEM &&
        (buffer->flags & (SC_BUFFER_PAYLOAD | SC_BUFFER_SHARED)) != 0)
        return "an .smem buffer cannot be payload, or shared";
    return NULL;
}

static bool refuse(GError **error, const char *kind, uint32_t number, const char *problem)
{
    g_set_error(error, SC_PROGRAM_ERROR, 0, "%s %u: %s", kind, number, problem);
    return false;
}

static bool validate_code(const ScProgram *program, GError **error)
{
    for (uint32_t i = 0; i < program->length; i++) {
        const ScInstruction *instruction = &program->code[i];
        int operand;
        const char *problem =
            sc_instruction_problem(instruction, program->buffers, program->buffer_count, &operand);
        if (problem != NULL)
            return refuse(error, "instruction", i, problem);
        int label = sc_find_operand(instruction->opcode, "l");
        if (label >= 0 && (uint64_t)instruction->operands[label].value >= program->length)
            return refuse(error, "instruction", i, "its target is outside the program");
    }
    if (sc_falls_through(program->code[program->length - 1].opcode))
        return refuse(error, "instruction", program->length - 1, "the program runs off its end");
    return true;
}

static bool claim_name(GHashTable *taken, const char *name)
{
    return sc_is_plain_name(name) && g_hash_table_add(taken, (void *)name);
}

static bool validate_data(const ScProgram *program, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    const uint64_t sizes[] = {program->spmem_bytes, program->smem_bytes, UINT64_MAX};
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        const char *problem = sc_buffer_problem(buffer);
        if (problem != NULL)
            return refuse(error, "buffer", i, problem);
        if (sc_buffer_end(buffer) > sizes[buffer->space])
            return refuse(error, "buffer", i, "it ends outside the program's memory");
        if (buffer->owner < -1 || buffer->owner >= (int)program->length ||
            (buffer->owner != -1 && buffer->space != SC_SPACE_SPMEM))
            return refuse(error, "buffer", i, "it cannot have this owner");
        if (!claim_name(taken, buffer->name) || sc_is_builtin_name(buffer->name))
            return refuse(error, "buffer", i, "its name is malformed or taken");
    }
    for (uint32_t i = 0; i < SC_SEMAPHORES; i++) {
        const char *name = program->semaphores[i];
        if (name != NULL && (!claim_name(taken, name) || sc_is_builtin_name(name) ||
                             (i > 0 && program->semaphores[i - 1] == NULL)))
            return refuse(error, "semaphore", i, "its name is malformed or taken");
    }
    return true;
}

static bool validate_labels(const ScProgram *program, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < program->label_count; i++) {
        const ScLabel *label = &program->labels[i];
        if (label->instruction >= program->length ||
            (i > 0 && label->instruction < program->labels[i - 1].instruction))
            return refuse(error, "label", i, "it is out of order or outside the program");
        if (!claim_name(taken, label->name))
            return refuse(error, "label", i, "its name is malformed or taken");
    }
    if (program->entry >= program->length ||
        sc_program_find_label(program, "main") != (int)program->entry)
        return refuse(error, "entry", program->entry, "it is not at the label `main`");
    return true;
}

bool sc_program_validate(const ScProgram *program, GError **error)
{
    if (program->length == 0 || program->length > SC_MAX_INSTRUCTIONS)
        return refuse(error, "length", program->length, "a program has 1 to 65,536 instructions");
    if (program->buffer_count > SC_MAX_BUFFERS)
        return refuse(error, "buffer", program->buffer_count, "a program has at most 255");
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        if (program->target[target] < 0)
            return refuse(error, "target", target, "it is negative");
    return validate_data(program, error) && validate_code(program, error) &&
           validate_labels(program, error);
}

/* Streams move bytes, so the size of their elements shows only in how the program uses them. */
char *sc_program_hardware_warning(const ScProgram *program, const bool is_narrow[SC_MAX_BUFFERS])
{
    bool loaded_narrow[SC_MAX_BUFFERS] = {0};
    bool stored_narrow[SC_MAX_BUFFERS] = {0};
    const ScInstruction *end = program->code + program->length;
    for (const ScInstruction *at = program->code; at < end; at++) {
        if (sc_element_bytes(at->opcode) < 4 && sc_op_info(at->opcode)->slot == SC_SLOT_LOAD)
            loaded_narrow[at->operands[1].buffer] = true;
        else if (sc_element_bytes(at->opcode) < 4)
            stored_narrow[at->operands[0].buffer] = true;
    }
    for (const ScInstruction *at = program->code; at < end; at++) {
        const ScOpInfo *info = sc_op_info(at->opcode);
        if (info->group != SC_GROUP_STREAM || sc_find_operand(at->opcode, "a") < 0)
            continue;
        int to = at->operands[0].buffer;
        int from = at->operands[1].buffer;
        bool gathers = info->to == SC_END_LOCAL;
        const ScOperand *row_bytes = &at->operands[4];
        if (!is_narrow[to] && !is_narrow[from] &&
            !(gathers ? loaded_narrow[to] : stored_narrow[from]) &&
            (row_bytes->reg != 0 || row_bytes->value % 4 == 0))
            continue;
        const ScSourceLine *line = &program->lines[at - program->code];
        return g_strdup_printf(
            "%s:%u: this %s moves 8- or 16-bit elements of '%s', and a TPU's indirect streams take "
            "only "
            "32-bit elements. A real kernel must keep them packed in 32-bit words",
            line->file, line->line, info->mnemonic, program->buffers[gathers ? from : to].name);
    }
    return NULL;
}
