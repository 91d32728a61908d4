#include "isa/isa.h"

#include <glib.h>

#include "isa/operands.h"

static const ScOpInfo table[] = {
#define SC_OP(name, spelling, its_group, its_slot, its_latency, letters, type_letters, ...)        \
    {.mnemonic = (spelling),                                                                       \
     .group = SC_GROUP_##its_group,                                                                \
     .slot = SC_SLOT_##its_slot,                                                                   \
     .latency = SC_LATENCY_##its_latency,                                                          \
     .operands = (letters),                                                                        \
     .types = (type_letters),                                                                      \
     .summary = __VA_ARGS__},
#include "isa/instructions.def"
#undef SC_OP
};

const ScOpInfo *sc_op_info(ScOpcode opcode)
{
    g_assert(opcode < SC_OP_COUNT);
    return &table[opcode];
}

static const char *placeholder(char letter)
{
    switch (letter) {
    case 'd':
        return "rd";
    case 's':
        return "s";
    case 'V':
        return "vd";
    case 'v':
        return "v";
    case 'x':
        return "x";
    case 'f':
        return "f";
    case 'M':
        return "md";
    case 'm':
        return "m";
    case 'g':
        return "g";
    case 't':
        return "\"text\"";
    case 'l':
        return "label";
    case '?':
        return "m?";
    default:
        return sc_is_local_address(letter) ? "[local]" : "[address]";
    }
}

char *sc_op_syntax(ScOpcode opcode)
{
    const ScOpInfo *info = sc_op_info(opcode);
    GString *text = g_string_new(info->mnemonic);
    for (int i = 0; info->operands[i] != '\0'; i++)
        g_string_append_printf(text, "%s %s", i > 0 ? "," : "", placeholder(info->operands[i]));
    return g_string_free(text, false);
}

int sc_operand_register(char letter, const ScOperand *operand)
{
    if (letter == 'v' || letter == 'V' || operand->is_vector)
        return SC_FIRST_VECTOR + operand->reg;
    return letter == 'm' || letter == 'M' ? SC_FIRST_MASK + operand->reg : operand->reg;
}

ScRegisterUse sc_register_use(const ScInstruction *instruction)
{
    ScRegisterUse use = {0};
    const char *letters = sc_op_info(instruction->opcode)->operands;
    for (int i = 0, count = sc_operand_count(instruction->opcode); i < count; i++) {
        int reg = sc_operand_register(letters[i], &instruction->operands[i]);
        bool written = sc_is_result(letters[i]);
        if (reg != 0 && written)
            use.writes[use.write_count++] = (uint8_t)reg;
        if (reg != 0 && (!written || sc_merges(instruction)))
            use.reads[use.read_count++] = (uint8_t)reg;
    }
    if (instruction->mask != SC_NO_MASK)
        use.reads[use.read_count++] = SC_FIRST_MASK + instruction->mask;
    if (instruction->opcode == SC_OP_CALL)
        use.writes[use.write_count++] = SC_LINK_REGISTER;
    if (instruction->opcode == SC_OP_RET)
        use.reads[use.read_count++] = SC_LINK_REGISTER;
    return use;
}
