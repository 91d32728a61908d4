/* Words for what a program did wrong. */
#include <inttypes.h>
#include <string.h>

#include "sim/base/text.h"
#include "sim/machine/core/debug.h"
#include "sim/machine/core/unit.h"

const ScSourceLine *sc_unit_line(const ScUnit *unit, uint32_t instruction)
{
    static const ScSourceLine nowhere = {"", 0, ""};
    const ScProgram *program = unit->code->program;
    return program->length > 0 ? &program->lines[MIN(instruction, program->length - 1)] : &nowhere;
}

void sc_append_unit_name(GString *text, const ScUnit *unit)
{
    g_string_append_printf(text, "core %d, ", unit->core_number);
    if (unit->tile < 0)
        g_string_append(text, "sequencer");
    else
        g_string_append_printf(text, "tile %d", unit->tile);
}

void sc_unit_fault(ScUnit *unit, uint32_t instruction, const char *format, ...)
{
    if (unit->context->fault != NULL)
        return;
    const ScSourceLine *line = sc_unit_line(unit, instruction);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s:%u: ", line->file, line->line);
    sc_append_unit_name(text, unit);
    g_string_append(text, ": ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    g_autofree char *source = g_strstrip(g_strdup(line->text));
    g_string_append_printf(text, "\n  %s", source);
    unit->context->fault = g_string_free(text, FALSE);
}

static const ScBuffer *buffer_of(const ScUnit *unit, const ScOp *op, int operand)
{
    const ScProgram *program = unit->code->program;
    return &program->buffers[program->code[op->number].operands[operand].buffer];
}

bool sc_unit_bad_address(ScUnit *unit, const ScOp *op, int operand, uint64_t address,
                         uint64_t bytes)
{
    const ScMachineConfig *config = unit->context->config;
    const ScBuffer *buffer = buffer_of(unit, op, operand);
    bool in_smem = buffer->space == SC_SPACE_SMEM;
    uint64_t size = (uint64_t)(in_smem ? config->smem_bytes : config->spmem_bytes);
    int64_t offset = (int64_t)(address - buffer->address);
    if (address <= size && bytes <= size - address)
        sc_unit_fault(unit, op->number, "bad address: %s + %s is not aligned to its elements",
                      buffer->name, sc_grouped(offset).text);
    else
        sc_unit_fault(unit, op->number, "bad address: %s B at %s + %s lie outside %s (%s B)",
                      sc_grouped((int64_t)bytes).text, buffer->name, sc_grouped(offset).text,
                      in_smem ? "SMEM" : "SPMEM", sc_grouped((int64_t)size).text);
    return false;
}

/* The buffer that holds an address of the same memory. Of several in a union, it is the first. */
static const ScBuffer *buffer_at(const ScProgram *program, ScSpace space, uint64_t address)
{
    for (const ScBuffer *buffer = program->buffers;
         buffer < program->buffers + program->buffer_count; buffer++)
        if (buffer->space == space && address - buffer->address < buffer->bytes)
            return buffer;
    return NULL;
}

bool sc_unit_check_bounds(ScUnit *unit, const ScOp *op, int operand, uint64_t address,
                          uint64_t bytes, bool stores)
{
    const ScBuffer *buffer = buffer_of(unit, op, operand);
    uint64_t offset = address - buffer->address;
    bool is_checked = stores || (buffer->flags & (SC_BUFFER_GUARDED | SC_BUFFER_UNGUARDED)) != 0;
    if (!is_checked || bytes == 0 || (offset <= buffer->bytes && bytes <= buffer->bytes - offset))
        return true;
    const ScProgram *program = unit->code->program;
    const ScBuffer *other = buffer_at(
        program, buffer->space, offset < buffer->bytes ? buffer->address + buffer->bytes : address);
    if (other == NULL && (int64_t)offset >= 0)
        other = buffer_at(program, buffer->space, address + bytes - 1);
    g_autofree char *access = g_strdup_printf(
        "out of bounds: a %s of %s B at offset %s of %s, which has %s B", stores ? "store" : "load",
        sc_grouped((int64_t)bytes).text, sc_grouped((int64_t)offset).text, buffer->name,
        sc_grouped((int64_t)buffer->bytes).text);
    const char *victim = other != NULL ? other->name : "memory that belongs to no buffer";
    bool goes_on = (buffer->flags & SC_BUFFER_UNGUARDED) != 0;
    if (goes_on)
        sc_unit_warn(unit, op, "%s, %s %s", access, stores ? "overwrote" : "read", victim);
    else
        sc_unit_fault(unit, op->number, "%s, would %s %s", access, stores ? "overwrite" : "read",
                      victim);
    return goes_on;
}

void sc_unit_no_vectors(ScUnit *unit, const ScOp *op)
{
    if (unit->tile < 0)
        sc_unit_fault(unit, op->number, "the sequencer has no vector unit; do this in a task");
    else
        sc_unit_fault(unit, op->number,
                      "the vector length is %u, but registers from v%d and m%d on hold only LANES "
                      "(%u) elements",
                      unit->vl, SC_LONG_VECTOR_REGISTERS, SC_LONG_MASK_REGISTERS, unit->lanes);
}

bool sc_unit_bad_number(ScUnit *unit, const ScOp *op, int operand, const char *what, int64_t least,
                        int64_t count)
{
    int64_t number = (int64_t)sc_operand(unit, op, operand);
    sc_unit_fault(unit, op->number, "%s %" PRId64 " is not in %" PRId64 "..%" PRId64, what, number,
                  least, count - 1);
    return false;
}

bool sc_unit_bad_space(ScUnit *unit, const ScOp *op, int operand, const ScUnit *holder)
{
    const ScBuffer *buffer = buffer_of(unit, op, operand);
    sc_unit_fault(unit, op->number, "bad address: %s is not in %s", buffer->name,
                  holder->tile < 0 ? "the sequencer's SMEM" : "a tile's SPMEM");
    return false;
}

void sc_unit_trap(ScUnit *unit, const ScOp *op)
{
    sc_unit_fault(unit, op->number, "trap, with value %" PRId64, (int64_t)sc_operand(unit, op, 0));
}

void sc_unit_over_budget(ScUnit *unit, const ScOp *op)
{
    sc_unit_fault(unit, op->number,
                  "still running after %s cycles: an endless loop? If not, raise cycle_budget",
                  sc_grouped((int64_t)unit->context->options->cycle_budget).text);
}
