/* Follows payload through a program's registers, so that --timing-only costs nothing at run time.
 * A register is taken to hold payload wherever it does on some path. */
#include "sim/machine/core/code.h"

typedef struct {
    uint64_t words[(SC_ALL_REGISTERS + 63) / 64];
} Registers;

typedef struct {
    const ScProgram *program;
    Registers *tainted; /* before each instruction */
    bool *reached;
    bool changed;
} Flow;

static bool has(const Registers *set, int reg)
{
    return set->words[reg / 64] >> reg % 64 & 1;
}

static void put(Registers *set, int reg, bool member)
{
    set->words[reg / 64] ^= (uint64_t)(has(set, reg) != member) << reg % 64;
}

/* Whether an operand decides where the instruction goes, or how long it takes. */
static bool steers(const ScInstruction *instruction, const ScOpInfo *info, int operand)
{
    if (info->group == SC_GROUP_CONTROL || info->slot == SC_SLOT_STREAM ||
        instruction->opcode == SC_OP_SETVL)
        return true;
    int index_operand = instruction->opcode == SC_OP_VLDX ? 2 : 1;
    return strchr("aAU", info->operands[operand]) != NULL ||
           (info->group == SC_GROUP_INDEXED && operand == index_operand);
}

static ScPayloadUse classify(const ScProgram *program, const ScInstruction *instruction,
                             Registers tainted)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    bool reads = false;
    bool writes_payload = false;
    bool writes_other = false;
    for (int i = 0; info->operands[i] != '\0' && info->operands[i] != '?'; i++) {
        char letter = info->operands[i];
        const ScOperand *operand = &instruction->operands[i];
        bool holds = has(&tainted, sc_operand_register(letter, operand));
        if (sc_is_result(letter)) {
            reads = reads || (holds && sc_merges(instruction));
            continue;
        }
        if (holds && steers(instruction, info, i))
            return SC_PAYLOAD_LEAKS;
        reads = reads || holds;
        if (!sc_is_address(letter))
            continue;
        bool payload = (program->buffers[operand->buffer].flags & SC_BUFFER_PAYLOAD) != 0;
        if (payload && letter == 'a' && info->group == SC_GROUP_STREAM)
            return SC_PAYLOAD_LEAKS;
        if (strchr("ah", letter) != NULL)
            reads = reads || payload;
        else
            *(payload ? &writes_payload : &writes_other) = true;
    }
    if (instruction->mask != SC_NO_MASK && has(&tainted, SC_FIRST_MASK + instruction->mask)) {
        if (info->group == SC_GROUP_INDEXED)
            return SC_PAYLOAD_LEAKS;
        reads = true;
    }
    if ((reads && writes_other) ||
        (instruction->opcode == SC_OP_RET && has(&tainted, SC_LINK_REGISTER)))
        return SC_PAYLOAD_LEAKS;
    return reads || writes_payload ? SC_PAYLOAD_SKIP : SC_PAYLOAD_NONE;
}

static void reach(Flow *flow, int64_t instruction, Registers tainted)
{
    if (instruction >= flow->program->length)
        return;
    flow->changed |= !flow->reached[instruction];
    flow->reached[instruction] = true;
    for (size_t i = 0; i < G_N_ELEMENTS(tainted.words); i++) {
        flow->changed |= (tainted.words[i] & ~flow->tainted[instruction].words[i]) != 0;
        flow->tainted[instruction].words[i] |= tainted.words[i];
    }
}

static void step(Flow *flow, uint32_t number)
{
    const ScProgram *program = flow->program;
    const ScInstruction *instruction = &program->code[number];
    ScOpcode opcode = instruction->opcode;
    Registers tainted = flow->tainted[number];
    bool skipped = classify(program, instruction, tainted) == SC_PAYLOAD_SKIP;
    ScRegisterUse use = sc_register_use(instruction);
    for (int i = 0; i < use.write_count; i++)
        put(&tainted, use.writes[i], skipped);

    int label = sc_find_operand(opcode, "l");
    bool starts_task = opcode == SC_OP_TASK || opcode == SC_OP_TASK_ONE;
    Registers arguments = {{tainted.words[0] & ((2U << SC_TASK_ARGUMENTS) - 1)}};
    if (label >= 0)
        reach(flow, instruction->operands[label].value, starts_task ? arguments : tainted);
    for (uint32_t caller = 0; opcode == SC_OP_RET && caller < program->length; caller++)
        if (program->code[caller].opcode == SC_OP_CALL && flow->reached[caller])
            reach(flow, caller + 1, tainted);
    if (sc_falls_through(opcode) && opcode != SC_OP_CALL)
        reach(flow, number + 1, tainted);
}

ScPayloadUse *sc_trace_payload(const ScProgram *program)
{
    g_autofree Registers *tainted = g_new0(Registers, program->length);
    g_autofree bool *reached = g_new0(bool, program->length);
    Flow flow = {program, tainted, reached, false};
    reach(&flow, program->entry, (Registers){0});
    while (flow.changed) {
        flow.changed = false;
        for (uint32_t i = 0; i < program->length; i++)
            if (reached[i])
                step(&flow, i);
    }

    ScPayloadUse *uses = g_new(ScPayloadUse, program->length);
    for (uint32_t i = 0; i < program->length; i++)
        uses[i] = classify(program, &program->code[i], tainted[i]);
    return uses;
}
