/* Every access must stay inside the buffer that its address names. Without this check the machine
 * holds only stores to that rule, unless a buffer is declared `guarded` or `unguarded`. */
#include "isa/operands.h"
#include "sim/base/text.h"
#include "sim/verify/checks/checker.h"

typedef struct {
    const ScProgram *program;
    ScUnit *unit;
    uint32_t number;
} Site;

static bool check_access(void *data, const ScAccess *access)
{
    const Site *site = data;
    const ScBuffer *buffer = &site->program->buffers[access->buffer];
    uint64_t offset = access->address - buffer->address;
    if (buffer->space == SC_SPACE_HBM || (buffer->flags & SC_BUFFER_SHARED) != 0 ||
        (offset <= buffer->bytes && access->bytes <= buffer->bytes - offset))
        return true;
    sc_unit_fault(
        site->unit, site->number, "bounds check: %s %s B at offset %s of %s, which has %s B",
        access->writes ? "writes" : "reads", sc_grouped((int64_t)access->bytes).text,
        sc_grouped((int64_t)offset).text, buffer->name, sc_grouped((int64_t)buffer->bytes).text);
    return false;
}

/* A comparison for each address, and one for each vector of indices. */
static uint64_t cost(const ScChecker *checker, const ScUnit *unit, const ScInstruction *instruction)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    uint64_t cycles = 0;
    for (const char *letter = info->operands; *letter != '\0'; letter++)
        cycles += sc_is_address(*letter);
    if (info->group == SC_GROUP_INDEXED)
        cycles += sc_lane_issues(checker, sc_unit_vector_length(unit));
    if (info->group == SC_GROUP_STREAM && info->operands[2] == 'a')
        cycles +=
            sc_lane_issues(checker, (uint32_t)sc_operand_value(unit, &instruction->operands[3]));
    return cycles;
}

void sc_bounds_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &checker->program->code[number];
    uint64_t cycles = cost(checker, unit, instruction);
    if (cycles == 0)
        return;
    Site site = {checker->program, unit, number};
    sc_visit_accesses(checker->program, unit, (int)checker->config->tiles, instruction,
                      check_access, &site);
    sc_unit_charge(unit, cycles);
}

void sc_bounds_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream)
{
    sc_visit_stream(checker->program, unit, (int)checker->config->tiles, stream, check_access,
                    &(Site){checker->program, unit, stream->instruction});
}
