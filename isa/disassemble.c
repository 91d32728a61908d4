#include "isa/disassemble.h"

#include <inttypes.h>

#include "isa/floats.h"
#include "isa/operands.h"

typedef struct {
    const ScProgram *program;
    GString *text;
    uint32_t line;
    size_t line_start;
    /* By instruction; NULL when only one instruction is wanted. */
    const ScLabel **scopes; /* the last label at or before it */
    bool *is_local_target;
    ScProgram *adopter; /* gets each line as its source, or NULL */
    const char *path;
} Listing;

static void append_integer(GString *text, int64_t value)
{
    if (value == INT64_MIN) /* its magnitude is no 64-bit number */
        g_string_append(text, "0x8000000000000000");
    else
        g_string_append_printf(text, "%" PRId64, value);
}

static void append_offset(GString *text, int64_t value)
{
    bool subtract = value < 0 && value != INT64_MIN;
    if (value == 0)
        return;
    g_string_append(text, subtract ? " - " : " + ");
    append_integer(text, subtract ? -value : value);
}

static const char *label_of(const Listing *listing, uint32_t target)
{
    const ScLabel *label = listing->scopes != NULL ? listing->scopes[target] : NULL;
    return label != NULL && label->instruction == target ? label->name : NULL;
}

/* A local label cannot be seen past a plain one, so such a target goes by its number. */
static bool needs_local_label(const Listing *listing, uint32_t from, uint32_t target)
{
    return listing->scopes != NULL && label_of(listing, target) == NULL &&
           listing->scopes[from] == listing->scopes[target];
}

static void append_target(const Listing *listing, uint32_t target, bool local)
{
    if (label_of(listing, target) != NULL)
        g_string_append(listing->text, label_of(listing, target));
    else
        g_string_append_printf(listing->text, "%s%u", local ? ".L" : "", target);
}

static void append_scalar(GString *text, const ScOperand *operand)
{
    if (operand->reg == 0) {
        append_integer(text, operand->value);
        return;
    }
    g_string_append_printf(text, "r%d", operand->reg);
    append_offset(text, operand->value);
}

static void append_quoted(GString *text, const char *unquoted)
{
    g_string_append_c(text, '"');
    for (const char *c = unquoted; *c != '\0'; c++) {
        if (strchr("\n\t\"\\", *c) != NULL)
            g_string_append_c(text, '\\');
        g_string_append_c(text, *c == '\n' ? 'n' : *c == '\t' ? 't' : *c);
    }
    g_string_append_c(text, '"');
}

static void append_operand(const Listing *listing, uint32_t at, int index)
{
    const ScProgram *program = listing->program;
    ScOpcode opcode = program->code[at].opcode;
    const ScOperand *operand = &program->code[at].operands[index];
    char letter = sc_op_info(opcode)->operands[index];
    GString *text = listing->text;
    if (letter == 'l') {
        uint32_t target = (uint32_t)operand->value;
        append_target(listing, target, needs_local_label(listing, at, target));
    } else if (letter == 't') {
        append_quoted(text, program->code[at].text);
    } else if (sc_is_address(letter)) {
        g_string_append_printf(text, "[%s", program->buffers[operand->buffer].name);
        if (operand->reg != 0)
            g_string_append_printf(text, " + r%d", operand->reg);
        append_offset(text, operand->value);
        g_string_append_c(text, ']');
    } else if (operand->is_vector || strchr("dvVmM", letter) != NULL) {
        int file = operand->is_vector ? 'v' : letter == 'd' ? 'r' : g_ascii_tolower(letter);
        g_string_append_printf(text, "%c%d", file, operand->reg);
    } else if (sc_is_float(letter) && operand->reg == 0) {
        char digits[SC_F32_TEXT_BYTES];
        g_string_append(text, sc_f32_text(sc_f32_from_bits((uint32_t)operand->value), digits));
    } else if (sc_is_semaphore(opcode, index) && operand->reg == 0 && operand->value >= 0 &&
               program->semaphores[operand->value] != NULL) {
        g_string_append(text, program->semaphores[operand->value]);
    } else {
        append_scalar(text, operand);
    }
}

static void append_instruction(const Listing *listing, uint32_t at, int mnemonic_width)
{
    const ScInstruction *instruction = &listing->program->code[at];
    int count = sc_operand_count(instruction->opcode);
    g_string_append_printf(listing->text, "%-*s", count > 0 ? mnemonic_width : 0,
                           sc_op_info(instruction->opcode)->mnemonic);
    for (int i = 0; i < count; i++) {
        g_string_append(listing->text, i > 0 ? ", " : " ");
        append_operand(listing, at, i);
    }
    if (instruction->mask != SC_NO_MASK)
        g_string_append_printf(listing->text, ", m%d", instruction->mask);
}

char *sc_disassemble_instruction(const ScProgram *program, uint32_t instruction)
{
    const Listing listing = {.program = program, .text = g_string_new(NULL)};
    append_instruction(&listing, instruction, 0);
    return g_string_free(listing.text, false);
}

/* `source`, unless NULL, is set to the line. */
static void end_line(Listing *listing, ScSourceLine *source)
{
    listing->line++;
    if (source != NULL) {
        const char *text = listing->text->str + listing->line_start;
        *source = (ScSourceLine){listing->path, listing->line,
                                 g_string_chunk_insert(listing->adopter->strings, text)};
    }
    g_string_append_c(listing->text, '\n');
    listing->line_start = listing->text->len;
}

static void append_buffer(const Listing *listing, const ScBuffer *buffer, uint64_t usual_address)
{
    static const char *const directives[] = {".spmem", ".smem", ".hbm"};
    GString *text = listing->text;
    g_string_append_printf(text, "%s %s, %" PRIu64, directives[buffer->space], buffer->name,
                           buffer->bytes);
    if (buffer->address != usual_address)
        g_string_append_printf(text, ", at=%" PRIu64, buffer->address);
    if (buffer->record_bytes != 0)
        g_string_append_printf(text, ", record=%" PRIu64, buffer->record_bytes);
    for (unsigned i = 0; sc_buffer_flag_names[i] != NULL; i++)
        if (buffer->flags >> i & 1)
            g_string_append_printf(text, ", %s", sc_buffer_flag_names[i]);
    if (buffer->owner >= 0) {
        g_string_append(text, ", owner=");
        append_target(listing, (uint32_t)buffer->owner, false);
    }
}

static void list_declarations(Listing *listing)
{
    const ScProgram *program = listing->program;
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++) {
        if (program->target[target] == 0)
            continue;
        g_string_append_printf(listing->text, ".target %s, %" PRId64, sc_target_name(target),
                               program->target[target]);
        end_line(listing, NULL);
    }
    if (program->race_free) {
        g_string_append(listing->text, ".race_free");
        end_line(listing, NULL);
    }
    for (int i = 0; i < SC_SEMAPHORES && program->semaphores[i] != NULL; i++) {
        g_string_append_printf(listing->text, ".sem %s", program->semaphores[i]);
        end_line(listing, NULL);
    }
    uint64_t ends[SC_SPACE_HBM + 1] = {0};
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        append_buffer(listing, buffer, ends[buffer->space]);
        end_line(listing, listing->adopter != NULL ? &listing->adopter->buffers[i].source : NULL);
        if (buffer->space != SC_SPACE_HBM)
            ends[buffer->space] = MAX(ends[buffer->space], sc_buffer_end(buffer));
    }
}

static void list_code(Listing *listing)
{
    const ScProgram *program = listing->program;
    uint32_t label = 0;
    for (uint32_t i = 0; i < program->length; i++) {
        for (; label < program->label_count && program->labels[label].instruction == i; label++) {
            if (listing->line > 0)
                end_line(listing, NULL);
            g_string_append_printf(listing->text, "%s:", program->labels[label].name);
            end_line(listing, NULL);
        }
        if (listing->is_local_target[i]) {
            g_string_append_printf(listing->text, ".L%u:", i);
            end_line(listing, NULL);
        }
        g_string_append(listing->text, "    ");
        append_instruction(listing, i, 7);
        if (program->code[i].opcode == SC_OP_TRAP && *sc_line_comment(&program->lines[i]) != '\0')
            g_string_append_printf(listing->text, " ; %s", sc_line_comment(&program->lines[i]));
        end_line(listing, listing->adopter != NULL ? &listing->adopter->lines[i] : NULL);
    }
}

static void find_targets(Listing *listing)
{
    const ScProgram *program = listing->program;
    for (uint32_t i = 0; i < program->label_count; i++)
        listing->scopes[program->labels[i].instruction] = &program->labels[i];
    for (uint32_t i = 1; i < program->length; i++)
        if (listing->scopes[i] == NULL)
            listing->scopes[i] = listing->scopes[i - 1];
    for (uint32_t i = 0; i < program->length; i++) {
        int label = sc_find_operand(program->code[i].opcode, "l");
        if (label < 0)
            continue;
        uint32_t target = (uint32_t)program->code[i].operands[label].value;
        listing->is_local_target[target] |= needs_local_label(listing, i, target);
    }
}

static char *list(const ScProgram *program, ScProgram *adopter, const char *path)
{
    g_autofree const ScLabel **scopes = g_new0(const ScLabel *, program->length);
    g_autofree bool *is_local_target = g_new0(bool, program->length);
    Listing listing = {program, g_string_new(NULL), 0, 0, scopes, is_local_target, adopter, path};
    find_targets(&listing);
    list_declarations(&listing);
    list_code(&listing);
    return g_string_free(listing.text, false);
}

char *sc_disassemble(const ScProgram *program)
{
    return list(program, NULL, NULL);
}

void sc_adopt_disassembly(ScProgram *program, const char *path)
{
    g_free(list(program, program, g_string_chunk_insert(program->strings, path)));
}
