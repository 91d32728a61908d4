#include "isa/tile_code.h"

#include "isa/disassemble.h"
#include "isa/operands.h"
#include "isa/validate.h"

static const char magic[] = "\x89SCT\r\n\x1a\n";

enum { MAGIC_BYTES = sizeof magic - 1, INSTRUCTION_BYTES = 64, MAX_COMMENT_BYTES = 4000 };
enum { RACE_FREE_FLAG = 128 }; /* among the flags of every buffer of a race-free program */

bool sc_is_tile_code(const void *data, size_t length)
{
    /* Half of the magic, so that a file whose line ends were converted is still told apart. */
    return length >= MAGIC_BYTES / 2 && memcmp(data, magic, MAGIC_BYTES / 2) == 0;
}

static void put_number(GByteArray *out, uint64_t number, guint bytes)
{
    uint64_t little = GUINT64_TO_LE(number);
    g_byte_array_append(out, (const guint8 *)&little, bytes);
}

static void put_text(GByteArray *out, const char *text)
{
    put_number(out, strlen(text), 2);
    g_byte_array_append(out, (const guint8 *)text, (guint)strlen(text));
}

static void put_instruction(GByteArray *out, const ScInstruction *instruction)
{
    ScOperand operands[SC_MAX_OPERANDS] = {0};
    memcpy(operands, instruction->operands,
           sc_operand_count(instruction->opcode) * sizeof(ScOperand));
    unsigned vectors = 0;
    for (int i = 0; i < SC_MAX_OPERANDS; i++)
        vectors |= (unsigned)operands[i].is_vector << i;
    put_number(out, instruction->opcode, 2);
    put_number(out, instruction->mask, 1);
    put_number(out, vectors, 1);
    for (int i = 0; i < SC_MAX_OPERANDS; i++)
        put_number(out, operands[i].reg, 1);
    for (int i = 0; i < SC_MAX_OPERANDS; i++)
        put_number(out, operands[i].buffer, 1);
    for (int i = 0; i < SC_MAX_OPERANDS; i++)
        put_number(out, (uint64_t)operands[i].value, 8);
}

static void put_buffer(GByteArray *out, const ScBuffer *buffer, bool race_free)
{
    put_text(out, buffer->name);
    put_number(out, buffer->space, 1);
    put_number(out, buffer->flags | (race_free ? RACE_FREE_FLAG : 0), 1);
    put_number(out, (uint32_t)buffer->owner, 4);
    put_number(out, buffer->address, 8);
    put_number(out, buffer->bytes, 8);
    put_number(out, buffer->record_bytes, 8);
}

/* As a line of the disassembly can hold it, and gives it back. */
static void put_comment(GByteArray *out, const ScSourceLine *line)
{
    g_autofree char *cut = g_strndup(sc_line_comment(line), MAX_COMMENT_BYTES);
    const char *valid_end;
    g_utf8_validate(cut, -1, &valid_end);
    cut[valid_end - cut] = '\0';
    for (char *c = cut; *c != '\0'; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    put_text(out, g_strstrip(cut));
}

static void put_names(GByteArray *out, const ScProgram *program)
{
    put_number(out, program->label_count, 4);
    for (uint32_t i = 0; i < program->label_count; i++) {
        put_text(out, program->labels[i].name);
        put_number(out, program->labels[i].instruction, 4);
    }
    uint32_t semaphores = 0;
    while (semaphores < SC_SEMAPHORES && program->semaphores[semaphores] != NULL)
        semaphores++;
    put_number(out, semaphores, 4);
    for (uint32_t i = 0; i < semaphores; i++)
        put_text(out, program->semaphores[i]);
    for (uint32_t i = 0; i < program->length; i++) {
        if (program->code[i].opcode == SC_OP_TRAP)
            put_comment(out, &program->lines[i]);
        else if (program->code[i].text != NULL)
            put_text(out, program->code[i].text);
    }
}

GBytes *sc_tile_code_encode(const ScProgram *program)
{
    GByteArray *out = g_byte_array_new();
    g_byte_array_append(out, (const guint8 *)magic, MAGIC_BYTES);
    put_number(out, SC_TILE_CODE_VERSION, 4);
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        put_number(out, (uint64_t)program->target[target], 8);
    put_number(out, program->length, 4);
    for (uint32_t i = 0; i < program->length; i++)
        put_instruction(out, &program->code[i]);
    put_number(out, program->buffer_count, 4);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        put_buffer(out, &program->buffers[i], program->race_free);
    put_names(out, program);
    return g_byte_array_free_to_bytes(out);
}

/* Past the end it gives zeros, and remembers. */
typedef struct {
    const char *next;
    size_t left;
    bool ran_out;
    ScProgram *program;
} Reader;

static const char *take(Reader *in, size_t bytes)
{
    in->ran_out |= bytes > in->left;
    if (in->ran_out)
        return NULL;
    in->next += bytes;
    in->left -= bytes;
    return in->next - bytes;
}

static uint64_t get_number(Reader *in, size_t bytes)
{
    uint64_t little = 0;
    const char *from = take(in, bytes);
    if (from != NULL)
        memcpy(&little, from, bytes);
    return GUINT64_FROM_LE(little);
}

/* No more than the rest of the file can hold, so that a wrong count allocates nothing. */
static uint32_t get_count(Reader *in, size_t least_bytes_each)
{
    uint64_t count = get_number(in, 4);
    in->ran_out |= count * least_bytes_each > in->left;
    return in->ran_out ? 0 : (uint32_t)count;
}

static const char *get_text(Reader *in)
{
    size_t length = get_number(in, 2);
    const char *from = take(in, length);
    return from != NULL ? g_string_chunk_insert_len(in->program->strings, from, (gssize)length)
                        : "";
}

static void get_instruction(Reader *in, ScInstruction *instruction)
{
    instruction->opcode = (ScOpcode)get_number(in, 2);
    instruction->mask = (uint8_t)get_number(in, 1);
    uint64_t vectors = get_number(in, 1);
    for (int i = 0; i < SC_MAX_OPERANDS; i++) {
        instruction->operands[i].is_vector = vectors >> i & 1;
        instruction->operands[i].reg = (uint8_t)get_number(in, 1);
    }
    for (int i = 0; i < SC_MAX_OPERANDS; i++)
        instruction->operands[i].buffer = (uint8_t)get_number(in, 1);
    for (int i = 0; i < SC_MAX_OPERANDS; i++)
        instruction->operands[i].value = (int64_t)get_number(in, 8);
}

static void get_buffer(Reader *in, ScBuffer *buffer)
{
    buffer->name = get_text(in);
    buffer->space = (ScSpace)get_number(in, 1);
    buffer->flags = (unsigned)get_number(in, 1);
    buffer->owner = (int32_t)get_number(in, 4);
    buffer->address = get_number(in, 8);
    buffer->bytes = get_number(in, 8);
    buffer->record_bytes = get_number(in, 8);
    ScProgram *program = in->program;
    program->race_free = (buffer->flags & RACE_FREE_FLAG) != 0;
    buffer->flags &= ~(unsigned)RACE_FREE_FLAG;
    if (buffer->space == SC_SPACE_SPMEM)
        program->spmem_bytes = MAX(program->spmem_bytes, sc_buffer_end(buffer));
    else if (buffer->space == SC_SPACE_SMEM)
        program->smem_bytes = MAX(program->smem_bytes, sc_buffer_end(buffer));
}

static void get_names(Reader *in, ScProgram *program)
{
    program->label_count = get_count(in, 7);
    program->labels = g_new0(ScLabel, program->label_count);
    for (uint32_t i = 0; i < program->label_count; i++) {
        program->labels[i].name = get_text(in);
        program->labels[i].instruction = (uint32_t)get_number(in, 4);
    }
    program->entry = (uint32_t)sc_program_find_label(program, "main");
    uint32_t semaphores = get_count(in, 3);
    for (uint32_t i = 0; i < MIN(semaphores, SC_SEMAPHORES); i++)
        program->semaphores[i] = get_text(in);
    program->lines = g_new0(ScSourceLine, program->length);
    for (uint32_t i = 0; i < program->length; i++) {
        ScOpcode opcode = program->code[i].opcode;
        if (opcode < SC_OP_COUNT && sc_find_operand(opcode, "t") >= 0) {
            program->code[i].text = get_text(in);
        } else if (opcode == SC_OP_TRAP) {
            g_autofree char *line = g_strconcat("; ", get_text(in), NULL);
            program->lines[i].text = g_string_chunk_insert(program->strings, line);
        }
    }
}

static void get_program(Reader *in, ScProgram *program)
{
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        program->target[target] = (int64_t)get_number(in, 8);
    program->length = get_count(in, INSTRUCTION_BYTES);
    program->code = g_new0(ScInstruction, program->length);
    for (uint32_t i = 0; i < program->length; i++)
        get_instruction(in, &program->code[i]);
    program->buffer_count = get_count(in, 33);
    program->buffers = g_new0(ScBuffer, program->buffer_count);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        get_buffer(in, &program->buffers[i]);
    get_names(in, program);
}

static bool damaged(GError **error, const char *why)
{
    g_set_error_literal(error, SC_PROGRAM_ERROR, 0, why);
    return false;
}

static bool decode(ScProgram *program, const void *data, size_t length, GError **error)
{
    if (!sc_is_tile_code(data, length))
        return damaged(error, "not a tile-code file; `scsim asm` makes one from assembly");
    Reader in = {data, length, false, program};
    const char *start = take(&in, MAGIC_BYTES);
    if (start != NULL && memcmp(start, magic, MAGIC_BYTES) != 0)
        return damaged(error, "the tile code is damaged, as if it had been copied as text");
    uint32_t version = (uint32_t)get_number(&in, 4);
    if (!in.ran_out && version != SC_TILE_CODE_VERSION) {
        g_set_error(error, SC_PROGRAM_ERROR, 0,
                    "tile code of version %u, and this scsim reads version %d; assemble it again",
                    version, SC_TILE_CODE_VERSION);
        return false;
    }
    get_program(&in, program);
    if (in.ran_out)
        return damaged(error, "the tile code is cut short");
    if (!sc_program_validate(program, error))
        return false;
    g_autoptr(GBytes) again = sc_tile_code_encode(program);
    if (g_bytes_get_size(again) != length ||
        memcmp(g_bytes_get_data(again, NULL), data, length) != 0)
        return damaged(error, "the tile code is damaged: it holds bytes that mean nothing");
    return true;
}

ScProgram *sc_tile_code_decode(const char *path, const void *data, size_t length, GError **error)
{
    g_autoptr(ScProgram) program = g_new0(ScProgram, 1);
    program->strings = g_string_chunk_new(4096);
    if (!decode(program, data, length, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    sc_adopt_disassembly(program, path);
    return g_steal_pointer(&program);
}
