/* Reads an instruction's operands, as the letters of its record in instructions.def direct. */
#include <math.h>

#include "isa/assembler/assembler.h"
#include "isa/operands.h"
#include "isa/validate.h"

/* What the letter wants, if the value is not that. */
static const char *mismatch(char letter, Value value)
{
    bool is_scalar = is_number(value) || value.kind == VALUE_SCALAR;
    switch (letter) {
    case 'd':
        return value.kind == VALUE_SCALAR && value.integer == 0 ? NULL : "a scalar register";
    case 's':
    case 'g':
        return is_scalar ? NULL : "a scalar register or a constant";
    case 'v':
    case 'V':
        return value.kind == VALUE_VECTOR ? NULL : "a vector register";
    case 'x':
    case 'f':
        return is_scalar || value.kind == VALUE_VECTOR ? NULL : "a vector or scalar value";
    case 'm':
    case 'M':
    case '?':
        return value.kind == VALUE_MASK ? NULL : "a mask register";
    default:
        return value.kind == VALUE_ADDRESS ? NULL : "an address such as [buffer + r1]";
    }
}

static bool float_bits(Assembler *as, const Token *at, double real, int64_t *value)
{
    float rounded = isnan(real) ? NAN : (float)real;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    *value = bits;
    return !isinf(rounded) || isinf(real) || sc_as_fail(as, at, "%g is too large for an f32", real);
}

static bool read_operand(Assembler *as, ScOpcode opcode, char letter, ScOperand *operand)
{
    const Token *at = as->token;
    Value value = sc_as_expression(as);
    const char *wanted = mismatch(letter, value);
    if (wanted != NULL) {
        g_autofree char *syntax = sc_op_syntax(opcode);
        return sc_as_fail(as, at, "expected %s, not %s; the form is `%s`", wanted,
                          sc_value_description(value), syntax);
    }
    if (value.kind == VALUE_ADDRESS && !value.bracketed)
        return sc_as_fail(as, at, "an address goes in brackets, as in [buffer + r1]");
    bool either = letter == 'x' || letter == 'f';
    *operand = (ScOperand){value.reg, value.buffer, either && value.kind == VALUE_VECTOR, 0};
    if (value.kind == VALUE_FLOAT || (sc_is_float(letter) && value.reg == 0))
        return float_bits(as, at, real_of(value), &operand->value);
    operand->value = value.integer;
    return true;
}

static bool read_text(Assembler *as, ScInstruction *instruction)
{
    g_autofree char *text = sc_as_text(as);
    if (text != NULL)
        instruction->text = keep_text(as, text);
    return text != NULL;
}

static bool fail_count(Assembler *as, ScOpcode opcode, const char *problem)
{
    g_autofree char *syntax = sc_op_syntax(opcode);
    return sc_as_fail(as, as->token, "%s; the form is `%s`", problem, syntax);
}

/* `starts` gets each operand's first token. */
static bool read_operands(Assembler *as, ScInstruction *instruction, const Token **starts)
{
    ScOpcode opcode = instruction->opcode;
    const char *letters = sc_op_info(opcode)->operands;
    int count = sc_operand_count(opcode);
    for (int i = 0; i < count; i++) {
        if (as->token->kind == TOKEN_END)
            return fail_count(as, opcode, "too few operands");
        if (i > 0 && !expect_token(as, ',', "`,`"))
            return false;
        starts[i] = as->token;
        bool read = letters[i] == 'l' ? sc_as_use_label(as, i)
                    : letters[i] == 't'
                        ? read_text(as, instruction)
                        : read_operand(as, opcode, letters[i], &instruction->operands[i]);
        if (!read)
            return false;
    }
    if (sc_takes_mask(opcode) && accept_token(as, ',')) {
        ScOperand mask = {0};
        if (!read_operand(as, opcode, '?', &mask))
            return false;
        instruction->mask = mask.reg;
    }
    if (as->token->kind == ',' || (count == 0 && as->token->kind != TOKEN_END))
        return fail_count(as, opcode, "too many operands");
    return expect_end(as);
}

void sc_as_emit(Assembler *as, const ScInstruction *instruction, ScSourceLine line)
{
    line = keep_line(as, line);
    g_array_append_vals(as->code, instruction, 1);
    g_array_append_val(as->lines, line);
}

void sc_as_instruction(Assembler *as, const Token *head, ScOpcode opcode)
{
    ScInstruction instruction = {.opcode = opcode, .mask = SC_NO_MASK, .parallel = as->parallel};
    as->parallel = 0;
    const Token *starts[SC_MAX_OPERANDS] = {0};
    if (read_operands(as, &instruction, starts)) {
        int operand;
        const char *problem = sc_instruction_problem(
            &instruction, &g_array_index(as->buffers, ScBuffer, 0), as->buffers->len, &operand);
        if (problem != NULL)
            sc_as_fail(as, starts[operand], "%s", problem);
    }
    if (as->code->len == most_instructions(as)) {
        sc_as_fail(as, head, "a program has at most %u instructions", most_instructions(as));
        as->stopped = true;
    }
    sc_as_emit(as, &instruction, line_of(as, head));
}
