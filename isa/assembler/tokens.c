/* Cuts a line into tokens, and numbers its names. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "isa/assembler/source.h"

static const char *const fixed_names[SYMBOL_TARGETS - SYMBOL_ZERO] = {
    "zero",    "link", "inf",  "nan",    "MAXVL",   "min",    "max",   "up",
    "ceildiv", "log2", "sqrt", "sizeof", "defined", "record", "owner", "at",
};

static const struct {
    char letter;
    int count;
} register_files[] = {
    {'r', SC_SCALAR_REGISTERS}, {'v', SC_LONG_VECTOR_REGISTERS}, {'m', SC_LONG_MASK_REGISTERS}};

uint32_t sc_assembly_find_symbol(const ScAssembly *source, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(source->symbol_numbers, name)) - 1;
}

static uint32_t intern(ScAssembly *source, const char *name)
{
    uint32_t number = sc_assembly_find_symbol(source, name);
    if (number != NO_INDEX)
        return number;
    Symbol symbol = {g_string_chunk_insert(source->strings, name), SC_OP_COUNT};
    g_array_append_val(source->symbols, symbol);
    g_hash_table_insert(source->symbol_numbers, (void *)symbol.name,
                        GUINT_TO_POINTER(source->symbols->len));
    return source->symbols->len - 1;
}

void sc_assembly_add_fixed_symbols(ScAssembly *source)
{
    for (size_t file = 0; file < G_N_ELEMENTS(register_files); file++) {
        for (int i = 0; i < register_files[file].count; i++) {
            char name[16];
            g_snprintf(name, sizeof name, "%c%d", register_files[file].letter, i);
            intern(source, name);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_names); i++)
        intern(source, fixed_names[i]);
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        intern(source, sc_target_name(target));
    for (ScOpcode opcode = 0; opcode < SC_OP_COUNT; opcode++) {
        uint32_t symbol = intern(source, sc_op_info(opcode)->mnemonic);
        g_array_index(source->symbols, Symbol, symbol).opcode = opcode;
    }
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] == '.')
        length++;
    return length;
}

bool sc_is_plain_name(const char *name)
{
    size_t length = word_length(name);
    return (g_ascii_isalpha(name[0]) || name[0] == '_') && name[length] == '\0' &&
           length <= SC_MAX_NAME_BYTES;
}

bool sc_is_builtin_name(const char *name)
{
    for (int i = 0; i < SYMBOL_BUILTIN_END - SYMBOL_ZERO; i++)
        if (strcmp(name, fixed_names[i]) == 0)
            return true;
    for (size_t file = 0; file < G_N_ELEMENTS(register_files); file++)
        if (name[0] == register_files[file].letter && (name[1] != '0' || name[2] == '\0') &&
            g_ascii_string_to_unsigned(name + 1, 10, 0, register_files[file].count - 1, NULL, NULL))
            return true;
    return false;
}

/* Each reader fills in the token and returns where it ends. A bad token ends its line. */
static const char *bad(Token *token, const char *text, const char *why)
{
    token->kind = TOKEN_BAD;
    token->text = why;
    return text + strlen(text);
}

static const char *read_name(ScAssembly *source, const char *text, Token *token)
{
    size_t length = word_length(text);
    if (length > SC_MAX_NAME_BYTES)
        return bad(token, text, "a name has at most 64 characters");
    char name[SC_MAX_NAME_BYTES + 1] = {0};
    memcpy(name, text, length);
    token->kind = text[0] == '.' ? TOKEN_LOCAL_NAME : TOKEN_NAME;
    token->symbol = intern(source, name);
    return text + length;
}

static const char *read_number(const char *text, Token *token)
{
    bool hex = text[0] == '0' && g_ascii_tolower(text[1]) == 'x';
    char *end;
    errno = 0;
    uint64_t integer = g_ascii_strtoull(text, &end, hex ? 16 : 10);
    if (!hex && (*end == '.' || g_ascii_tolower(*end) == 'e')) {
        token->kind = TOKEN_FLOAT;
        token->real = g_ascii_strtod(text, &end);
        if (isinf(token->real))
            return bad(token, text, "the number is too large; infinity is `inf`");
    } else if (errno != 0 || (!hex && integer > INT64_MAX)) {
        return bad(token, text, "the number does not fit in 64 bits");
    } else if (!hex && text[0] == '0' && end > text + 1) {
        return bad(token, text, "a leading zero could mean octal or decimal: leave it out");
    } else {
        token->kind = TOKEN_INTEGER;
        token->integer = (int64_t)integer;
    }
    if (word_length(end) > 0)
        return bad(token, text, "malformed number; write 42, 0x2a, 1.5 or 1e-8");
    return end;
}

static const char *read_string(ScAssembly *source, const char *text, Token *token)
{
    const char *close = text + 1;
    while (*close != '"' && *close != '\0')
        close += close[0] == '\\' && close[1] != '\0' ? 2 : 1;
    if (*close == '\0')
        return bad(token, text, "the string has no closing quote");
    token->kind = TOKEN_STRING;
    token->text = g_string_chunk_insert_len(source->strings, text + 1, close - text - 1);
    return close + 1;
}

static const char *read_operator(const char *text, Token *token)
{
    static const char *const pairs[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (strncmp(text, pairs[i], 2) == 0) {
            token->kind = (uint16_t)(TOKEN_SHIFT_LEFT + i);
            return text + 2;
        }
    }
    if (text[0] == '/' && (text[1] == '/' || text[1] == '*'))
        return bad(token, text, "a comment starts with `;` or `#`");
    if (text[0] == '\\')
        return bad(token, text, "unexpected `\\`; a macro's parameters go by their bare names");
    if (strchr("+-*/%&|^~!<>?:=,()[]", text[0]) == NULL)
        return bad(token, text, "unexpected character");
    token->kind = (unsigned char)text[0];
    return text + 1;
}

static const char *read_token(ScAssembly *source, const char *text, Token *token)
{
    if (g_ascii_isdigit(text[text[0] == '.']))
        return read_number(text, token);
    if (word_length(text) > 0)
        return read_name(source, text, token);
    return text[0] == '"' ? read_string(source, text, token) : read_operator(text, token);
}

void sc_tokenize_line(ScAssembly *source, uint32_t line, GArray *tokens)
{
    const char *start = g_array_index(source->lines, ScSourceLine, line).text;
    const char *last_end = start;
    for (;;) {
        const char *text = last_end;
        while (g_unichar_isspace(g_utf8_get_char(text)))
            text = g_utf8_next_char(text);
        bool at_end = *text == '\0' || *text == ';' || *text == '#';
        Token token = {.column = (uint16_t)((at_end ? last_end : text) - start), .line = line};
        if (!at_end)
            last_end = read_token(source, text, &token);
        g_array_append_val(tokens, token);
        if (at_end)
            return;
    }
}
