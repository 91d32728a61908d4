#include "isa/backend/dependences.h"

enum { INDEPENDENT = -1 };

/* What one instruction touches. */
typedef struct {
    Registers registers;
    uint64_t read_bits, write_bits; /* registers mod 64, to rule out most pairs quickly */
    bool is_barrier, is_ordered, takes_time;
    const ScOperand *address; /* in local memory, or NULL */
    bool loads, stores;
    int latency;
    int bytes;      /* 0 if they are not side by side */
    int base_write; /* the instruction that last wrote the address's register, or -1 */
} Footprint;

/* Unlike the other debugging aids, these may pass loads and stores that come before them. */
static bool is_range_check(const Instruction *instruction)
{
    const ScOpcode opcode = instruction->op.opcode;
    return opcode == SC_OP_CHECK_RANGE || opcode == SC_OP_CHECK_RANGE_WARN ||
           opcode == SC_OP_VCHECK_RANGE || opcode == SC_OP_VCHECK_RANGE_WARN;
}

bool sc_is_barrier(const Instruction *instruction)
{
    return !sc_is_removable(instruction) && !is_range_check(instruction) &&
           sc_op_info(instruction->op.opcode)->slot != SC_SLOT_STORE &&
           sc_op_info(instruction->op.opcode)->group != SC_GROUP_SCALAR;
}

static int cycles_held(const ScIssueModel *model, const ScOpInfo *info)
{
    if (info->group == SC_GROUP_DEBUG)
        return 0;
    return info->latency == SC_LATENCY_TRANSCENDENTAL ? model->transcendental_cycles : 1;
}

static bool has_register(uint32_t *const *fields, int count, uint32_t reg)
{
    for (int i = 0; i < count; i++)
        if (*fields[i] == reg)
            return true;
    return false;
}

static void find_footprint(const Graph *graph, Instruction *code, Footprint *all, int index)
{
    const ScInstruction *op = &code[index].op;
    const ScOpInfo *info = sc_op_info(op->opcode);
    Footprint *footprint = &all[index];
    *footprint = (Footprint){sc_registers_of(&code[index]),
                             .base_write = -1,
                             .latency = graph->model.latency[info->latency] +
                                        MAX(cycles_held(&graph->model, info) - 1, 0),
                             .is_barrier = sc_is_barrier(&code[index]),
                             .takes_time = info->group != SC_GROUP_DEBUG,
                             .is_ordered = !sc_is_pure(&code[index])};
    for (int i = 0; i < footprint->registers.read_count; i++)
        footprint->read_bits |= UINT64_C(1) << (*footprint->registers.reads[i] % 64);
    for (int i = 0; i < footprint->registers.write_count; i++)
        footprint->write_bits |= UINT64_C(1) << (*footprint->registers.writes[i] % 64);
    for (int i = 0; i < footprint->registers.write_count; i++) /* a task may read it */
        footprint->is_ordered |= !is_virtual(*footprint->registers.writes[i]);
    const int address = sc_find_operand(op->opcode, "aAU");
    if (address < 0)
        return;
    footprint->address = &op->operands[address];
    footprint->stores = info->operands[address] != 'a';
    footprint->loads = info->operands[address] != 'A';
    footprint->bytes = info->group == SC_GROUP_INDEXED  ? 0
                       : info->group == SC_GROUP_SCALAR ? (int)sc_element_bytes(op->opcode)
                                                        : 4 * graph->lanes;
    for (int i = index - 1; i >= 0 && footprint->base_write < 0; i--)
        if (has_register(all[i].registers.writes, all[i].registers.write_count,
                         footprint->address->reg))
            footprint->base_write = i;
}

static bool may_overlap(const ScProgram *program, const Footprint *a, const Footprint *b)
{
    const ScBuffer *first = &program->buffers[a->address->buffer];
    const ScBuffer *second = &program->buffers[b->address->buffer];
    if (first != second) /* those of a union share addresses */
        return first->address < second->address + second->bytes &&
               second->address < first->address + first->bytes;
    if (a->bytes == 0 || b->bytes == 0 || a->address->reg != b->address->reg ||
        a->base_write != b->base_write)
        return true;
    const int64_t apart = wrapping_sum(b->address->value, wrapping_product(a->address->value, -1));
    return apart < a->bytes && apart > -b->bytes;
}

/* Over the registers for which `only` holds, or over all if it is NULL. */
static int register_latency(const Footprint *a, const Footprint *b, const bool *only)
{
    if (((a->write_bits & (b->read_bits | b->write_bits)) | (a->read_bits & b->write_bits)) == 0)
        return INDEPENDENT;
    const Registers *first = &a->registers, *second = &b->registers;
    int result = INDEPENDENT;
    for (int i = 0; i < second->write_count; i++)
        if ((only == NULL || only[*second->writes[i]]) &&
            (has_register(first->reads, first->read_count, *second->writes[i]) ||
             has_register(first->writes, first->write_count, *second->writes[i])))
            result = 0;
    for (int i = 0; i < first->write_count; i++)
        if ((only == NULL || only[*first->writes[i]]) &&
            has_register(second->reads, second->read_count, *first->writes[i]))
            result = b->takes_time ? a->latency : 0;
    return result;
}

static int memory_latency(const Graph *graph, const Footprint *a, const Footprint *b)
{
    if (!a->is_ordered || !b->is_ordered)
        return INDEPENDENT;
    if (a->is_barrier || b->is_barrier)
        return 0;
    if (a->address == NULL) /* a check comes before the access that it guards */
        return b->address != NULL ? 0 : INDEPENDENT;
    if (b->address == NULL || !(a->stores || b->stores) || !may_overlap(graph->program, a, b))
        return INDEPENDENT;
    return a->stores && b->loads ? MAX(a->latency, 1) : 0;
}

GArray *sc_dependences(const Graph *graph, Instruction *code, int count, const bool *is_carried)
{
    GArray *dependences = g_array_new(false, false, sizeof(Dependence));
    g_autofree Footprint *all = g_new(Footprint, count);
    for (int i = 0; i < count; i++)
        find_footprint(graph, code, all, i);
    for (int from = 0; from < count; from++) {
        for (int to = is_carried != NULL ? 0 : from + 1; to < count; to++) {
            const bool carried = to <= from;
            int latency = register_latency(&all[from], &all[to], carried ? is_carried : NULL);
            if (!carried)
                latency = MAX(latency, memory_latency(graph, &all[from], &all[to]));
            const Dependence dependence = {from, to, latency, carried};
            if (latency != INDEPENDENT)
                g_array_append_val(dependences, dependence);
        }
    }
    return dependences;
}

static int slots_of(const ScIssueModel *model, ScSlot kind)
{
    return kind == SC_SLOT_SCALAR ? model->scalar_slots
           : kind == SC_SLOT_ALU  ? model->vector_slots
                                  : 1;
}

Reservations sc_reservations_new(const ScIssueModel *model, int period)
{
    return (Reservations){model, period, g_array_new(false, true, sizeof(int[SLOT_KINDS]))};
}

void sc_reservations_clear(Reservations *reservations)
{
    g_array_unref(reservations->taken);
}

static int *taken_at(Reservations *reservations, ScSlot kind, int cycle)
{
    const guint row = (guint)(reservations->period > 0 ? cycle % reservations->period : cycle);
    if (row >= reservations->taken->len)
        g_array_set_size(reservations->taken, row + 1);
    return &g_array_index(reservations->taken, int, row *SLOT_KINDS + kind);
}

bool sc_slot_is_free(Reservations *reservations, const Instruction *instruction, int cycle)
{
    const ScOpInfo *info = sc_op_info(instruction->op.opcode);
    for (int i = 0; i < cycles_held(reservations->model, info); i++)
        if (*taken_at(reservations, info->slot, cycle + i) >=
            slots_of(reservations->model, info->slot))
            return false;
    return true;
}

void sc_reserve_slot(Reservations *reservations, const Instruction *instruction, int cycle)
{
    const ScOpInfo *info = sc_op_info(instruction->op.opcode);
    for (int i = 0; i < cycles_held(reservations->model, info); i++)
        ++*taken_at(reservations, info->slot, cycle + i);
}

int sc_issue_bound(const ScIssueModel *model, const Instruction *code, int count)
{
    int held[SLOT_KINDS] = {0}, bound = 1;
    for (int i = 0; i < count; i++) {
        const ScOpInfo *info = sc_op_info(code[i].op.opcode);
        if (cycles_held(model, info) == 0)
            continue;
        held[info->slot] += cycles_held(model, info);
        bound = MAX(bound, (held[info->slot] - 1) / slots_of(model, info->slot) + 1);
    }
    return bound;
}
