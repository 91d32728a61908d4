/* Finds the earliest instruction whose float operands or results hold a NaN. Its record in
 * instructions.def says which those are. Operands are looked at
 * before an instruction, and its results before the unit's next one. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "isa/floats.h"
#include "isa/operands.h"
#include "sim/base/status.h"
#include "sim/verify/checks/checker.h"

struct ScNanCheck {
    uint32_t *unchecked; /* by unit: the instruction whose results are still to be seen, + 1 */
    char *finding;
    uint64_t cycle; /* of the finding */
};

typedef struct {
    ScChecker *checker;
    const ScUnit *unit;
    uint32_t number;
    const char *verb;
    const ScStreamView *stream; /* or NULL */
} Site;

ScNanCheck *sc_nan_new(const ScChecker *checker)
{
    ScNanCheck *check = g_new0(ScNanCheck, 1);
    check->unchecked = g_new0(uint32_t, sc_unit_count(checker));
    return check;
}

void sc_nan_free(ScNanCheck *check)
{
    g_free(check->unchecked);
    g_free(check->finding);
    g_free(check);
}

bool sc_checker_find_nan(void *checker, GError **error)
{
    const ScNanCheck *check = ((ScChecker *)checker)->nan;
    if (check == NULL || check->finding == NULL)
        return true;
    g_set_error_literal(error, SC_ERROR, SC_STATUS_FAULT, check->finding);
    return false;
}

/* Units run ahead of each other, so a later call may bring an earlier NaN. */
static bool worth_looking(const ScChecker *checker, const ScUnit *unit)
{
    return checker->nan->finding == NULL || sc_unit_cycle(unit) < checker->nan->cycle;
}

static G_GNUC_PRINTF(2, 3) void record(const Site *site, const char *place_format, ...)
{
    if (!worth_looking(site->checker, site->unit))
        return;
    va_list arguments;
    va_start(arguments, place_format);
    g_autofree char *place = g_strdup_vprintf(place_format, arguments);
    va_end(arguments);
    const ScProgram *program = site->checker->program;
    const ScSourceLine *line = &program->lines[site->number];
    g_autofree char *unit = sc_unit_title(sc_unit_tile(site->unit));
    ScNanCheck *check = site->checker->nan;
    check->cycle = sc_unit_cycle(site->unit);
    g_free(check->finding);
    check->finding = g_strdup_printf(
        "%s:%u: core %d, %s: NaN check: %s %s the first NaN, in %s, at cycle %" PRIu64 "\n  %s",
        line->file, line->line, sc_unit_core(site->unit), unit,
        sc_op_info(program->code[site->number].opcode)->mnemonic, site->verb, place, check->cycle,
        line->text + strspn(line->text, " \t"));
}

static bool holds_nan(uint32_t word, char type)
{
    if (type == 'b')
        return (word & 0x7fff) > 0x7f80 || (word >> 16 & 0x7fff) > 0x7f80;
    return isnan(sc_f32_from_bits(word));
}

static void look_at_register(const Site *site, int reg, char type, ScMask enabled)
{
    const uint32_t *elements = sc_unit_vector(site->unit, reg);
    uint32_t length = sc_unit_vector_length(site->unit);
    for (uint32_t i = 0; i < length; i++) {
        if (holds_nan(elements[i], type) && sc_mask_has(enabled, i)) {
            record(site, "element %u of v%d", i, reg);
            return;
        }
    }
}

/* A word of any kind of memory, or 0 where there is none. */
static uint32_t word_at(const Site *site, const ScAccess *access, uint64_t address)
{
    ScMachine *machine = site->checker->machine;
    const ScBuffer *buffer = &site->checker->program->buffers[access->buffer];
    uint32_t word = 0;
    if (access->tile == SC_NO_TILE) {
        uint64_t size =
            buffer->bytes *
            (uint64_t)(buffer->space == SC_SPACE_HBM ? 1 : site->checker->config->tiles);
        if (address < size)
            sc_region_read(sc_machine_region(machine, access->buffer), access->core, address, &word,
                           MIN(4, size - address));
        return word;
    }
    const uint8_t *bytes =
        sc_local_bytes(sc_machine_unit(machine, access->core, access->tile), address, 4);
    if (bytes != NULL)
        memcpy(&word, bytes, sizeof word);
    return word;
}

static bool look_at_memory(void *data, const ScAccess *access)
{
    const Site *site = data;
    const ScStreamView *stream = site->stream;
    const ScBuffer *buffer = &site->checker->program->buffers[access->buffer];
    char type = stream != NULL && stream->addition == SC_ADD_BF16 ? 'b' : 'f';
    if (!access->writes || !sc_machine_holds_core(site->checker->machine, access->core))
        return true;
    for (uint64_t done = 0; done < access->bytes; done += 4) {
        uint64_t address = access->address + done;
        if (!holds_nan(word_at(site, access, address) &
                           (access->bytes - done < 4 ? 0xffff : UINT32_MAX),
                       type))
            continue;
        if (stream != NULL && stream->to.indexed && stream->to.stride > 0)
            record(site, "element %" PRIu64 " of row %" PRIu64 " of %s",
                   (address - stream->to.address) % stream->to.stride / 4,
                   (address - stream->to.address) / stream->to.stride, buffer->name);
        else
            record(site, "[%s + %" PRId64 "]", buffer->name,
                   (int64_t)(address - (access->tile == SC_NO_TILE ? 0 : buffer->address)));
        return false;
    }
    return true;
}

static void look_at_operands(Site *site, bool results)
{
    const ScProgram *program = site->checker->program;
    const ScInstruction *instruction = &program->code[site->number];
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    ScMask enabled =
        sc_op_is_vector(info) ? sc_enabled_elements(site->unit, instruction) : (ScMask){{1}};
    for (int i = 0; info->types[i] != '\0' && (enabled.words[0] | enabled.words[1]) != 0; i++) {
        const ScOperand *operand = &instruction->operands[i];
        char letter = info->operands[i];
        if (strchr("fb", info->types[i]) == NULL ||
            (letter != 'U' && sc_is_result(letter) != results))
            continue;
        if (letter == 'U')
            sc_visit_accesses(program, site->unit, (int)site->checker->config->tiles, instruction,
                              look_at_memory, site);
        else if (sc_operand_register(letter, operand) >= SC_FIRST_VECTOR)
            look_at_register(site, operand->reg, info->types[i], enabled);
        else if (holds_nan((uint32_t)sc_operand_value(site->unit, operand), 'f'))
            record(site, results ? "its scalar result" : "its scalar operand");
    }
}

void sc_nan_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    int tile = sc_unit_tile(unit);
    uint32_t *unchecked =
        &checker->nan->unchecked[sc_unit_number(checker, sc_unit_core(unit), tile)];
    if (*unchecked != 0 && worth_looking(checker, unit))
        look_at_operands(&(Site){checker, unit, *unchecked - 1, "makes", NULL}, true);
    *unchecked = 0;
    const ScOpInfo *info = sc_op_info(checker->program->code[number].opcode);
    bool is_vector = sc_op_is_vector(info);
    if (strpbrk(info->types, "fb") == NULL || info->slot == SC_SLOT_STREAM ||
        (is_vector && tile < 0))
        return;
    if (worth_looking(checker, unit))
        look_at_operands(&(Site){checker, unit, number, "reads", NULL}, false);
    *unchecked = number + 1;
    sc_unit_charge(unit, is_vector ? sc_lane_issues(checker, sc_unit_vector_length(unit)) : 1);
}

void sc_nan_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream, bool finished)
{
    if (stream->addition != SC_ADD_F32 && stream->addition != SC_ADD_BF16)
        return;
    if (!finished)
        sc_unit_charge(unit, sc_lane_issues(checker, stream->rows * stream->row_bytes / 4));
    else if (worth_looking(checker, unit))
        sc_visit_stream(checker->program, unit, (int)checker->config->tiles, stream, look_at_memory,
                        &(Site){checker, unit, stream->instruction, "leaves", stream});
}
