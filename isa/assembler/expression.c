/* Reads an expression, with C's precedence, and works it out on the way.
 *
 *   expression = binary ["?" expression ":" expression]
 *   binary     = unary {operator unary}
 *   unary      = ("-" | "+" | "~" | "!") unary | primary
 *   primary    = number | name | name "(" arguments ")" | "(" expression ")" | "[" expression "]"
 */
#include <string.h>

#include "isa/assembler/assembler.h"

static const uint8_t precedences[TOKEN_KIND_COUNT] = {
    [TOKEN_OR] = 1,
    [TOKEN_AND] = 2,
    ['|'] = 3,
    ['^'] = 4,
    ['&'] = 5,
    [TOKEN_EQUAL] = 6,
    [TOKEN_NOT_EQUAL] = 6,
    ['<'] = 7,
    ['>'] = 7,
    [TOKEN_LESS_EQUAL] = 7,
    [TOKEN_GREATER_EQUAL] = 7,
    [TOKEN_SHIFT_LEFT] = 8,
    [TOKEN_SHIFT_RIGHT] = 8,
    ['+'] = 9,
    ['-'] = 9,
    ['*'] = 10,
    ['/'] = 10,
    ['%'] = 10,
};

/* The register of a file, 'r', 'v' or 'm', with this number. */
static Value numbered_register(Assembler *as, const Token *at, char file, int64_t number)
{
    int count = file == 'r'   ? SC_SCALAR_REGISTERS
                : file == 'v' ? SC_VECTOR_REGISTERS
                              : SC_MASK_REGISTERS;
    ValueKind kind = file == 'r' ? VALUE_SCALAR : file == 'v' ? VALUE_VECTOR : VALUE_MASK;
    if (number >= 0 && number < count)
        return (Value){.kind = (uint8_t)kind, .reg = (uint8_t)number};
    sc_as_fail(as, at,
               "there is no `%c%" PRId64 "`: registers are r0 to r63, v0 to v63 and m0 to m15",
               file, number);
    return BROKEN;
}

static void fail_unknown_name(Assembler *as, const Token *name)
{
    if (as->failed)
        return;
    Suggestion near = {.name = name_of(as, name)};
    for (uint32_t symbol = SYMBOL_ZERO; symbol < as->source->symbols->len; symbol++)
        if (as->values[symbol].kind != VALUE_UNDEFINED)
            sc_suggestion_offer(&near, source_symbol(as->source, symbol)->name);
    if (near.best == NULL) {
        as->tokens_left -= as->source->symbols->len;
        sc_as_fail(as, name, "unknown name `%s`; no line above defines it", near.name);
    } else {
        sc_as_fail_unknown(as, name, "name", &near);
    }
}

static Value named_value(Assembler *as, const Token *name)
{
    const Value *value = sc_as_find(as, name);
    if (as->unevaluated > 0)
        return integer_value(0);
    if (value == NULL) {
        const char *text = name_of(as, name);
        guint64 number;
        if (strchr("rvm", text[0]) != NULL && text[1] != '0' &&
            g_ascii_string_to_unsigned(text + 1, 10, 0, INT64_MAX, &number, NULL))
            return numbered_register(as, name, text[0], (int64_t)number);
        fail_unknown_name(as, name);
        return BROKEN;
    }
    uint32_t target = name->symbol - SYMBOL_TARGETS;
    if (target < SC_TARGET_COUNT && value->defined_at == 0 && as->program->target[target] == 0)
        as->program->target[target] = MAX(value->integer, 0);
    as->failed |= value->kind == VALUE_BROKEN;
    return *value;
}

static Value size_of(Assembler *as)
{
    const Token *at = as->token;
    Value buffer = sc_as_expression(as);
    if (buffer.kind == VALUE_ADDRESS && buffer.reg == 0 && buffer.integer == 0)
        return integer_value((int64_t)g_array_index(as->buffers, ScBuffer, buffer.buffer).bytes);
    if (as->unevaluated == 0)
        sc_as_fail(as, at, "`sizeof` takes a buffer's name");
    return BROKEN;
}

static Value is_defined(Assembler *as)
{
    if (token_is_name(as->token))
        return integer_value(sc_as_find(as, as->token++) != NULL);
    sc_as_unexpected(as, "a name");
    return BROKEN;
}

static Value function_call(Assembler *as, const Token *name)
{
    if (name->symbol == SYMBOL_SIZEOF)
        return size_of(as);
    if (name->symbol == SYMBOL_DEFINED)
        return is_defined(as);
    const char *text = name_of(as, name);
    if (strchr("rvm", text[0]) != NULL && text[1] == '\0') {
        int64_t number;
        if (as->unevaluated > 0)
            return sc_as_expression(as);
        return sc_as_integer(as, &number) ? numbered_register(as, name, text[0], number) : BROKEN;
    }
    if (name->symbol < SYMBOL_MIN || name->symbol > SYMBOL_SQRT) {
        sc_as_fail(as, name,
                   "unknown function `%s`; there are min, max, up, ceildiv, log2, sqrt, sizeof, "
                   "defined, r, v and m",
                   text);
        return BROKEN;
    }
    Value first = sc_as_expression(as);
    Value second = integer_value(1);
    if (name->symbol < SYMBOL_LOG2 && expect_token(as, ',', "`,` and a second argument"))
        second = sc_as_expression(as);
    return as->unevaluated > 0 ? first : sc_as_function(as, name, first, second);
}

static Value address(Assembler *as, const Token *bracket)
{
    Value value = sc_as_expression(as);
    expect_token(as, ']', "`]`");
    if (value.kind != VALUE_ADDRESS && as->unevaluated == 0)
        sc_as_fail(as, bracket, "an address names a buffer, as in [buffer + r1 + 32]");
    value.bracketed = true;
    return value;
}

static Value primary(Assembler *as)
{
    const Token *token = as->token;
    if (accept_token(as, TOKEN_INTEGER))
        return integer_value(token->integer);
    if (accept_token(as, TOKEN_FLOAT))
        return float_value(token->real);
    if (accept_token(as, '['))
        return address(as, token);
    as->token += token_is_name(token);
    if (accept_token(as, '(')) {
        Value value = token_is_name(token) ? function_call(as, token) : sc_as_expression(as);
        expect_token(as, ')', "`)`");
        return value;
    }
    if (token_is_name(token))
        return named_value(as, token);
    sc_as_unexpected(as, "a value");
    return BROKEN;
}

/* Guards the host's stack. Each macro that passes an argument on adds a pair of parentheses. */
static bool enter(Assembler *as)
{
    if (as->failed)
        return false;
    if (as->expression_depth == 2 * SC_MAX_NESTING)
        return sc_as_fail(as, as->token, "the expression nests too deeply");
    as->expression_depth++;
    return true;
}

static Value unary(Assembler *as)
{
    const Token *sign = as->token;
    if (sign->kind != '-' && sign->kind != '+' && sign->kind != '~' && sign->kind != '!')
        return primary(as);
    if (!enter(as))
        return BROKEN;
    as->token++;
    Value operand = unary(as);
    as->expression_depth--;
    return as->unevaluated > 0 ? operand : sc_as_unary(as, sign, operand);
}

static bool is_true(Assembler *as, const Token *sign, Value value)
{
    if (!is_number(value) && as->unevaluated == 0)
        return sc_as_fail(as, sign, "a condition is a constant, not %s",
                          sc_value_description(value));
    return real_of(value) != 0;
}

static Value binary(Assembler *as, int least_precedence)
{
    Value left = unary(as);
    while (precedences[as->token->kind] >= least_precedence && !as->failed) {
        const Token *sign = as->token++;
        bool logical = sign->kind == TOKEN_AND || sign->kind == TOKEN_OR;
        bool decided = logical && is_true(as, sign, left) == (sign->kind == TOKEN_OR);
        as->unevaluated += decided;
        Value right = binary(as, precedences[sign->kind] + 1);
        as->unevaluated -= decided;
        if (logical)
            left = integer_value(is_true(as, sign, decided ? left : right));
        else if (as->unevaluated == 0)
            left = sc_as_binary(as, sign, left, right);
    }
    return left;
}

static Value branch(Assembler *as, bool taken)
{
    as->unevaluated += !taken;
    Value value = sc_as_expression(as);
    as->unevaluated -= !taken;
    return value;
}

Value sc_as_expression(Assembler *as)
{
    if (!enter(as))
        return BROKEN;
    Value value = binary(as, 1);
    const Token *sign = as->token;
    if (accept_token(as, '?')) {
        bool condition = is_true(as, sign, value);
        Value yes = branch(as, condition);
        expect_token(as, ':', "`:`");
        Value no = branch(as, !condition);
        value = condition ? yes : no;
    }
    as->expression_depth--;
    return as->failed ? BROKEN : value;
}

bool sc_as_integer(Assembler *as, int64_t *integer)
{
    const Token *at = as->token;
    Value value = sc_as_expression(as);
    *integer = value.integer;
    return value.kind == VALUE_INTEGER ||
           sc_as_fail(as, at, "expected an integer constant, not %s", sc_value_description(value));
}
