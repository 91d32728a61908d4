/* Follows a table's rows through a program, to find where references can stand for them. */
#include "isa/operands.h"
#include "sim/machine/stream/row_reference.h"

enum { MIN_ROW_BYTES = 8 * sizeof(ScRowReference) }; /* shorter rows are as cheap to copy */

static bool overlap(const ScProgram *program, int one, int other)
{
    const ScBuffer *a = &program->buffers[one], *b = &program->buffers[other];
    return one == other ||
           (a->space == b->space && a->space != SC_SPACE_HBM &&
            a->address < b->address + b->bytes && b->address < a->address + a->bytes);
}

/* Whether one of the operands that have these letters names some of a buffer's bytes. */
static bool names(const ScProgram *program, const ScInstruction *instruction, const char *letters,
                  int buffer)
{
    const char *operands = sc_op_info(instruction->opcode)->operands;
    for (int i = 0; operands[i] != '\0'; i++)
        if (strchr(letters, operands[i]) != NULL &&
            overlap(program, instruction->operands[i].buffer, buffer))
            return true;
    return false;
}

static bool reaches_other_units(const ScProgram *program, const ScInstruction *instruction,
                                int buffer)
{
    ScOpcode opcode = instruction->opcode;
    bool between_tiles = opcode == SC_OP_GET || opcode == SC_OP_PUT ||
                         opcode == SC_OP_GATHER_SHARED || opcode == SC_OP_FETCHADD;
    return opcode == SC_OP_STREAM_TO ||
           (between_tiles && names(program, instruction, "hHU", buffer));
}

static void visit(GArray *reached, bool *seen, uint32_t number)
{
    if (!seen[number])
        g_array_append_val(reached, number);
    seen[number] = true;
}

/* The numbers of the instructions that a unit can execute from this one on, until it halts. */
static GArray *reachable_from(const ScProgram *program, uint32_t first)
{
    GArray *reached = g_array_new(FALSE, FALSE, sizeof first);
    g_autofree bool *seen = g_new0(bool, program->length + 1);
    seen[program->length] = true;
    visit(reached, seen, first);
    for (guint i = 0; i < reached->len; i++) {
        uint32_t number = g_array_index(reached, uint32_t, i);
        const ScInstruction *instruction = &program->code[number];
        ScOpcode opcode = instruction->opcode;
        int label = sc_find_operand(opcode, "l");
        if (label >= 0 && sc_op_info(opcode)->group == SC_GROUP_CONTROL)
            visit(reached, seen, (uint32_t)instruction->operands[label].value);
        for (uint32_t caller = 0; opcode == SC_OP_RET && caller < program->length; caller++)
            if (program->code[caller].opcode == SC_OP_CALL)
                visit(reached, seen, caller + 1);
        if (sc_falls_through(opcode))
            visit(reached, seen, number + 1);
    }
    return reached;
}

static bool copies_to_stack(const ScMachine *machine, const ScInstruction *instruction)
{
    if (instruction->opcode != SC_OP_COPY && instruction->opcode != SC_OP_SEND)
        return false;
    int buffer = instruction->operands[0].buffer;
    const ScRegion *region = machine->running.bound[buffer];
    return region != NULL && region->scratch && !region->shape.shared &&
           machine->running.launch->program->buffers[buffer].space == SC_SPACE_HBM;
}

/* Marks the buffers that a gather's rows are copied to, unless an instruction may look at the rows
 * where they land. Returns whether it has marked any. */
static bool follow_gather(const ScMachine *machine, uint32_t gather, bool *marked)
{
    const ScProgram *program = machine->running.launch->program;
    int landing = program->code[gather].operands[0].buffer;
    for (uint32_t i = 0; i < program->length; i++)
        if (reaches_other_units(program, &program->code[i], landing))
            return false;
    g_autoptr(GArray) reached = reachable_from(program, gather);
    for (guint i = 0; i < reached->len; i++)
        if (names(program, &program->code[g_array_index(reached, uint32_t, i)], "aAU", landing))
            return false;
    bool any = false;
    for (guint i = 0; i < reached->len; i++) {
        const ScInstruction *instruction = &program->code[g_array_index(reached, uint32_t, i)];
        if (copies_to_stack(machine, instruction) && names(program, instruction, "h", landing))
            any = marked[instruction->operands[0].buffer] = true;
    }
    return any;
}

static void mark_later_copies(const ScMachine *machine, bool *marked)
{
    const ScProgram *program = machine->running.launch->program;
    for (bool changed = true; changed;) {
        changed = false;
        for (const ScInstruction *at = program->code; at < program->code + program->length; at++)
            if (copies_to_stack(machine, at) && marked[at->operands[1].buffer] &&
                !marked[at->operands[0].buffer])
                changed = marked[at->operands[0].buffer] = true;
    }
}

void sc_row_flow_plan(ScMachine *machine, const bool *written, bool *holds_references)
{
    ScRunningLaunch *running = &machine->running;
    const ScProgram *program = running->launch->program;
    running->referenced_table = NULL;
    if (!running->runs_ahead || machine->options.timing_only)
        return;
    g_free(running->referring_gathers);
    running->referring_gathers = g_new0(bool, program->length);
    for (uint32_t i = 0; i < program->length; i++) {
        if (program->code[i].opcode != SC_OP_GATHER)
            continue;
        int source = program->code[i].operands[1].buffer;
        const ScRegion *table = running->bound[source];
        if (table != NULL && table->shape.fill != NULL && !table->shape.shared &&
            !written[source] && table->shape.record_bytes >= MIN_ROW_BYTES &&
            (running->referenced_table == NULL || running->referenced_table == table) &&
            follow_gather(machine, i, holds_references)) {
            running->referenced_table = table;
            running->referring_gathers[i] = true;
        }
    }
    mark_later_copies(machine, holds_references);
}
