/* After a program's last `sync`, chips often have long work of their own. If no unit can come to an
 * instruction that involves another chip, each chip can run to its end at once. Its state then
 * stays in the host's cache, and threads and ranks do not wait for each other. */
#include "isa/operands.h"
#include "sim/machine/system/system.h"

/* A search of the program's paths. It need not visit an instruction twice, as it ends at the first
 * one that fails. */
typedef struct {
    const ScProgram *program;
    bool (*seen)[2];  /* by instruction, and by whether it is in a called routine */
    GArray *to_visit; /* of Place */
} Search;

typedef struct {
    uint32_t instruction;
    bool is_called;
} Place;

static void reach(Search *search, uint32_t instruction, bool is_called)
{
    if (instruction >= search->program->length || search->seen[instruction][is_called])
        return;
    search->seen[instruction][is_called] = true;
    const Place place = {instruction, is_called};
    g_array_append_val(search->to_visit, place);
}

/* A `ret` leads to just after a `call`, unless there was none or r63 has been changed. */
static bool may_leave_chip(const ScInstruction *instruction, bool is_called)
{
    const ScOpcode opcode = instruction->opcode;
    const int result = sc_find_operand(opcode, "d");
    return opcode == SC_OP_SEND || opcode == SC_OP_STREAM_TO || opcode == SC_OP_SIGNAL_ADD ||
           opcode == SC_OP_SYNC || (opcode == SC_OP_RET && !is_called) ||
           (result >= 0 && instruction->operands[result].reg == SC_LINK_REGISTER);
}

static bool stays_on_chip(Search *search)
{
    for (guint i = 0; i < search->to_visit->len; i++) {
        const Place place = g_array_index(search->to_visit, Place, i);
        const ScInstruction *instruction = &search->program->code[place.instruction];
        const ScOpcode opcode = instruction->opcode;
        if (may_leave_chip(instruction, place.is_called))
            return false;
        const int label = sc_find_operand(opcode, "l");
        const bool starts_task = opcode == SC_OP_TASK || opcode == SC_OP_TASK_ONE;
        if (label >= 0)
            reach(search, (uint32_t)instruction->operands[label].value,
                  opcode == SC_OP_CALL || (place.is_called && !starts_task));
        if (sc_falls_through(opcode))
            reach(search, place.instruction + 1, place.is_called);
    }
    return true;
}

bool sc_chips_are_independent(const ScMachine *machine)
{
    const ScProgram *program = machine->running.launch->program;
    g_autofree bool(*seen)[2] = g_malloc0_n(program->length, sizeof *seen);
    g_autoptr(GArray) to_visit = g_array_new(FALSE, FALSE, sizeof(Place));
    Search search = {program, seen, to_visit};
    for (int number = sc_first_core(machine); number < sc_end_core(machine); number++) {
        const ScCore *core = sc_core_at(machine, number);
        reach(&search, core->sequencer.op->number + 1, false);
        /* A tile may have run ahead of any part of its task. */
        for (int tile = 0; core->busy_tiles > 0 && tile < core->tile_count; tile++)
            if (core->tiles[tile].state != SC_UNIT_IDLE)
                reach(&search, core->tiles[tile].task, false);
    }
    uint64_t dependent_ranks = !stays_on_chip(&search);
    sc_cluster_sum(machine->options.cluster, &dependent_ranks, 1);
    return dependent_ranks == 0;
}
