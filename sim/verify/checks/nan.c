/* Finds the earliest instruction whose f32 operands or results hold a NaN. Operands are looked at
 * before an instruction, and its results before the unit's next one. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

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

static bool is_nan(const void *word)
{
    float value;
    memcpy(&value, word, sizeof value);
    return isnan(value);
}

static bool computes_in_f32(ScOpcode opcode)
{
    return strchr(sc_op_info(opcode)->operands, 'f') != NULL || opcode == SC_OP_VFSQRT ||
           opcode == SC_OP_VFFLOOR || opcode == SC_OP_VFTOI || opcode == SC_OP_VSCAN_FADD ||
           opcode == SC_OP_VSCAN_FMAX || opcode == SC_OP_VST_FADD || opcode == SC_OP_VST_BF16 ||
           opcode == SC_OP_VST_F16 || opcode == SC_OP_VPACK_BF16;
}

static void look_at_register(const Site *site, int reg, ScMask enabled)
{
    const uint32_t *elements = sc_unit_vector(site->unit, reg);
    uint32_t length = sc_unit_vector_length(site->unit);
    for (uint32_t i = 0; i < length; i++) {
        if (is_nan(&elements[i]) && sc_mask_has(enabled, i)) {
            record(site, "element %u of v%d", i, reg);
            return;
        }
    }
}

static bool look_at_memory(void *data, const ScAccess *access)
{
    const Site *site = data;
    const uint8_t *bytes = sc_local_bytes(site->unit, access->address, access->bytes);
    for (uint64_t i = 0; bytes != NULL && i + 4 <= access->bytes; i += 4) {
        if (is_nan(bytes + i)) {
            const ScBuffer *buffer = &site->checker->program->buffers[access->buffer];
            record(site, "[%s + %" PRId64 "]", buffer->name,
                   (int64_t)(access->address + i - buffer->address));
            return false;
        }
    }
    return true;
}

static void look_at_operands(Site *site, bool results)
{
    const ScProgram *program = site->checker->program;
    const ScInstruction *instruction = &program->code[site->number];
    const char *letters = sc_op_info(instruction->opcode)->operands;
    ScMask enabled = sc_enabled_elements(site->unit, instruction);
    bool gives_f32 = instruction->opcode != SC_OP_VFTOI && instruction->opcode != SC_OP_VPACK_BF16;
    for (int i = 0; letters[i] != '\0' && letters[i] != '?'; i++) {
        const ScOperand *operand = &instruction->operands[i];
        bool is_index = instruction->opcode == SC_OP_VSTX_FADD && i == 1;
        if (letters[i] == 'U')
            sc_visit_accesses(program, site->unit, (int)site->checker->config->tiles, instruction,
                              look_at_memory, site);
        else if (results ? letters[i] == 'V' && gives_f32
                         : (letters[i] == 'v' && !is_index) || operand->is_vector)
            look_at_register(site, operand->reg, enabled);
        else if (!results && letters[i] == 'f' && (enabled.words[0] | enabled.words[1]) != 0 &&
                 is_nan(&(uint32_t){(uint32_t)sc_operand_value(site->unit, operand)}))
            record(site, "its scalar operand");
    }
}

void sc_nan_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    int tile = sc_unit_tile(unit);
    uint32_t *unchecked =
        &checker->nan->unchecked[sc_unit_number(checker, sc_unit_core(unit), tile)];
    if (*unchecked != 0 && worth_looking(checker, unit))
        look_at_operands(&(Site){checker, unit, *unchecked - 1, "makes"}, true);
    *unchecked = 0;
    if (tile < 0 || !computes_in_f32(checker->program->code[number].opcode))
        return;
    if (worth_looking(checker, unit))
        look_at_operands(&(Site){checker, unit, number, "reads"}, false);
    *unchecked = number + 1;
    sc_unit_charge(unit, sc_lane_issues(checker, sc_unit_vector_length(unit)));
}

static void look_at_hbm_row(const Site *site, const ScStreamView *stream, int32_t index)
{
    const ScBuffer *buffer = &site->checker->program->buffers[stream->to.buffer];
    uint64_t offset = stream->to.address + (uint64_t)index * stream->row_bytes;
    if (offset > buffer->bytes || stream->row_bytes > buffer->bytes - offset)
        return;
    g_autofree float *row = g_malloc0(stream->row_bytes);
    sc_region_read(sc_machine_region(site->checker->machine, stream->to.buffer),
                   sc_unit_core(site->unit), offset, row, stream->row_bytes);
    for (uint64_t i = 0; i < stream->row_bytes / sizeof *row; i++)
        if (isnan(row[i]))
            record(site, "element %" PRIu64 " of row %d of %s", i, index, buffer->name);
}

void sc_nan_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream, bool finished)
{
    if (stream->opcode != SC_OP_GATHER_FADD && stream->opcode != SC_OP_SCATTER_FADD)
        return;
    if (!finished) {
        sc_unit_charge(unit, sc_lane_issues(checker, stream->rows * stream->row_bytes / 4));
        return;
    }
    Site site = {checker, unit, stream->instruction, "leaves"};
    const uint8_t *indices = sc_local_bytes(unit, stream->indices, 4 * stream->rows);
    for (uint64_t row = 0; row < stream->rows && worth_looking(checker, unit); row++) {
        int32_t index;
        memcpy(&index, indices + 4 * row, sizeof index);
        if (index >= 0 && stream->opcode == SC_OP_SCATTER_FADD)
            look_at_hbm_row(&site, stream, index);
        else if (index >= 0)
            look_at_memory(&site,
                           &(ScAccess){.buffer = stream->to.buffer,
                                       .address = stream->to.address + row * stream->row_bytes,
                                       .bytes = stream->row_bytes});
    }
}
