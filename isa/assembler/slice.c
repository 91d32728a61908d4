/* Finds the statements that buffer declarations depend on, whatever the constants. A kept statement
 * keeps the blocks around it and the definitions of the names in it, until nothing more changes. */
#include "isa/assembler/source.h"

/* Walking backward, a source settles in about as many rounds as its macros nest. */
enum { MAX_ROUNDS = 32 };

typedef struct {
    ScAssembly *source;
    bool *kept;        /* by statement */
    bool *needed;      /* by symbol: a kept statement uses it */
    bool *declares;    /* by symbol: a macro that holds kept statements */
    bool macro_passed; /* such a macro is an argument somewhere, so a parameter may call it */
    bool local_needed; /* so the labels that bound its scope are too */
    bool changed;
} Slice;

static void need(Slice *slice, const Token *name)
{
    slice->needed[name->symbol] = true;
    slice->local_needed |= name->kind == TOKEN_LOCAL_NAME;
}

static void keep(Slice *slice, uint32_t index)
{
    while (index != NO_INDEX && !slice->kept[index]) {
        const Statement *statement = source_statement(slice->source, index);
        const Token *tokens = statement_tokens(slice->source, statement);
        slice->kept[index] = slice->changed = true;
        if (statement->kind == STATEMENT_MACRO && token_is_name(&tokens[1]))
            slice->declares[tokens[1].symbol] = true;
        for (uint32_t i = 1; statement->kind != STATEMENT_MACRO && i < statement->token_count; i++)
            if (token_is_name(&tokens[i]))
                need(slice, &tokens[i]);
        index = statement->parent;
    }
}

static bool is_parameter(const ScAssembly *source, const Statement *statement, const Token *name)
{
    while (statement->parent != NO_INDEX) {
        statement = source_statement(source, statement->parent);
        const Token *tokens = statement_tokens(source, statement);
        for (uint32_t i = 2; statement->kind == STATEMENT_MACRO && i < statement->token_count; i++)
            if (token_is_name(&tokens[i]) && tokens[i].symbol == name->symbol)
                return true;
    }
    return false;
}

static bool file_declares(const Slice *slice, uint32_t file)
{
    const SourceFile *range = &g_array_index(slice->source->files, SourceFile, file);
    uint32_t first = range->first_statement;
    return first < range->end_statement &&
           source_statement(slice->source, first)->next_declaration < range->end_statement;
}

static bool call_declares(Slice *slice, const Statement *statement, const Token *tokens)
{
    if (!token_is_name(tokens))
        return false;
    for (uint32_t i = 1; !slice->macro_passed && i < statement->token_count; i++)
        if (token_is_name(&tokens[i]) && slice->declares[tokens[i].symbol])
            slice->macro_passed = slice->changed = true;
    return slice->declares[tokens->symbol] ||
           (slice->macro_passed && is_parameter(slice->source, statement, tokens));
}

static bool matters(Slice *slice, const Statement *statement)
{
    const Token *tokens = statement_tokens(slice->source, statement);
    switch (statement->kind) {
    case STATEMENT_SEM:
    case STATEMENT_SPMEM:
    case STATEMENT_SMEM:
    case STATEMENT_HBM:
    case STATEMENT_UNION:
    case STATEMENT_OR:
    case STATEMENT_ENDUNION:
    case STATEMENT_LOC:
        return true;
    case STATEMENT_EQU:
    case STATEMENT_DEFAULT:
    case STATEMENT_REG:
        return token_is_name(&tokens[1]) && (slice->needed[tokens[1].symbol] ||
                                             is_parameter(slice->source, statement, &tokens[1]));
    case STATEMENT_MACRO: /* another definition of a kept macro, in another branch */
        return token_is_name(&tokens[1]) &&
               (slice->declares[tokens[1].symbol] || slice->needed[tokens[1].symbol]);
    case STATEMENT_INCLUDE:
        return statement->file == NO_INDEX || file_declares(slice, statement->file);
    case STATEMENT_LABEL:
        return slice->local_needed && tokens->kind == TOKEN_NAME;
    case STATEMENT_OPERATION:
        return call_declares(slice, statement, tokens);
    default:
        return false;
    }
}

static void link_kept(const Slice *slice)
{
    uint32_t next = slice->source->statements->len;
    for (uint32_t i = next; i-- > 0;) {
        if (slice->kept[i])
            next = i;
        source_statement(slice->source, i)->next_declaration = next;
    }
}

void sc_assembly_slice(ScAssembly *source)
{
    uint32_t count = source->statements->len;
    g_autofree bool *kept = g_new0(bool, count + 1);
    g_autofree bool *needed = g_new0(bool, source->symbols->len);
    g_autofree bool *declares = g_new0(bool, source->symbols->len);
    Slice slice = {source, kept, needed, declares, .changed = true};
    link_kept(&slice);
    for (int round = 0; slice.changed; round++) {
        slice.changed = false;
        for (uint32_t i = count; i-- > 0;)
            if (matters(&slice, source_statement(source, i)) || round == MAX_ROUNDS)
                keep(&slice, i);
        link_kept(&slice);
    }
}

bool sc_assembly_sizes_only(const ScAssembly *source, const char *constant,
                            bool (*is_exempt)(const char *buffer))
{
    uint32_t symbol = sc_assembly_find_symbol(source, constant);
    for (uint32_t index = 0; index < source->statements->len; index++) {
        const Statement *statement = source_statement(source, index);
        const Token *tokens = statement_tokens(source, statement);
        if (statement->next_declaration != index ||
            (statement->kind == STATEMENT_HBM && tokens[1].kind == TOKEN_NAME &&
             is_exempt(source_symbol(source, tokens[1].symbol)->name) &&
             !is_parameter(source, statement, &tokens[1])))
            continue;
        /* An exempt buffer passes the constant on, through sizeof. */
        for (uint32_t i = 1; i < statement->token_count; i++)
            if (tokens[i].kind == TOKEN_NAME &&
                (tokens[i].symbol == symbol ||
                 is_exempt(source_symbol(source, tokens[i].symbol)->name)))
                return false;
    }
    return true;
}
