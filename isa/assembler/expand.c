/* Walks the statements: takes the right branch of each .if, and enters includes, macros and
 * repetitions. Inside those, a statement is read from a copy with the parameters replaced. */
#include <string.h>

#include "isa/assembler/assembler.h"

enum { MAX_PARAMETERS = 32, MAX_STATEMENT_TOKENS = 8192 };

static void run_statements(Assembler *as, uint32_t first, uint32_t end);

static const Binding *find_binding(const Assembler *as, const Token *token)
{
    if (token->kind != TOKEN_NAME)
        return NULL;
    for (const Frame *frame = as->context.frame; frame != NULL; frame = frame->enclosing)
        for (uint32_t i = 0; i < frame->binding_count; i++)
            if (frame->bindings[i].symbol == token->symbol)
                return &frame->bindings[i];
    return NULL;
}

static Token *put_punctuation(Token *out, int kind, const Token *place)
{
    *out = (Token){.kind = (uint16_t)kind, .column = place->column, .line = place->line};
    return out + 1;
}

/* An argument of several tokens gets parentheses, so that it stays a unit. A local name takes its
 * scope along, so that a macro can be given its caller's label. */
static Token *substitute(const Assembler *as, const Token *tokens, uint32_t count, size_t length)
{
    Token *copy = g_new(Token, length);
    Token *out = copy;
    for (const Token *token = tokens; token < tokens + count; token++) {
        const Binding *binding = find_binding(as, token);
        if (binding == NULL) {
            *out = *token;
            if (token->kind == TOKEN_LOCAL_NAME)
                out->scope = as->context.scope;
            out++;
            continue;
        }
        if (binding->token_count > 1)
            out = put_punctuation(out, '(', binding->tokens);
        memcpy(out, binding->tokens, binding->token_count * sizeof(Token));
        out += binding->token_count;
        if (binding->token_count > 1)
            out = put_punctuation(out, ')', out - 1);
    }
    return copy;
}

static bool stop(Assembler *as, const Token *at, const char *why, int limit)
{
    sc_as_fail(as, at, "%s: the limit is %d", why, limit);
    as->stopped = true;
    return false;
}

static bool spend(Assembler *as, const Token *at, size_t tokens)
{
    as->tokens_left -= (int64_t)tokens;
    return as->tokens_left >= 0 ||
           stop(as, at, "the source expands to too many tokens", SC_MAX_EXPANSION);
}

/* Makes the statement the current one, and returns its first token; NULL if a limit stops it. The
 * caller frees `*copy`. */
static const Token *begin(Assembler *as, const Statement *statement, Token **copy)
{
    const Token *tokens = statement_tokens(as->source, statement);
    size_t length = statement->token_count;
    as->failed = false;
    for (uint32_t i = 0; as->context.frame != NULL && i < statement->token_count; i++) {
        const Binding *binding = find_binding(as, &tokens[i]);
        if (binding != NULL && binding->token_count > 1)
            length += binding->token_count + 1;
    }
    if (length > MAX_STATEMENT_TOKENS)
        stop(as, tokens, "the line expands to too many tokens", MAX_STATEMENT_TOKENS);
    if (as->stopped || !spend(as, tokens, length))
        return NULL;
    if (as->context.frame != NULL || statement->kind == STATEMENT_OPERATION)
        tokens = *copy = substitute(as, tokens, statement->token_count, length);
    as->token = tokens + 1;
    return tokens;
}

static void run_block(Assembler *as, const Token *head, uint32_t first, uint32_t end)
{
    if (as->depth == SC_MAX_NESTING) {
        stop(as, head, "macros, includes and blocks nest too deeply, or without end",
             SC_MAX_NESTING);
        return;
    }
    as->depth++;
    run_statements(as, first, end);
    as->depth--;
}

static void include(Assembler *as, const Statement *statement, const Token *head)
{
    if (statement->file == NO_INDEX) {
        sc_as_fail(as, head + 1, "%s", statement->failure);
        as->stopped = true; /* all that it defines would be reported as unknown */
        return;
    }
    /* A macro's parameters do not reach into a file that it includes. */
    const Frame *caller = as->context.frame;
    const Frame frame = {.caller = caller};
    const SourceFile *file = &g_array_index(as->source->files, SourceFile, statement->file);
    as->context.frame = caller != NULL ? &frame : NULL;
    run_block(as, head, file->first_statement, file->end_statement);
    as->context.frame = caller;
}

static bool takes_branch(Assembler *as, const Statement *branch)
{
    g_autofree Token *copy = NULL;
    if (begin(as, branch, &copy) == NULL)
        return false;
    if (branch->kind == STATEMENT_ELSE)
        return true;
    const Token *at = as->token;
    Value condition = sc_as_expression(as);
    if (!is_number(condition))
        return sc_as_fail(as, at, "a condition is a constant, not %s",
                          sc_value_description(condition));
    return expect_end(as) && real_of(condition) != 0;
}

/* Returns the .endif. */
static uint32_t conditional(Assembler *as, uint32_t index)
{
    bool done = false;
    for (;;) {
        const Statement *branch = source_statement(as->source, index);
        if (branch->kind == STATEMENT_ENDIF)
            return index;
        done |= as->declarations_only && branch->next_declaration != index;
        if (!done) {
            bool taken = takes_branch(as, branch);
            done = taken || as->failed;
            if (taken)
                run_block(as, statement_tokens(as->source, branch), index + 1, branch->block_end);
        }
        index = branch->block_end;
    }
}

static void repeat(Assembler *as, uint32_t index, const Token *head)
{
    int64_t count;
    if (!sc_as_integer(as, &count))
        return;
    Token number = {.kind = TOKEN_INTEGER, .column = head->column, .line = head->line};
    Binding binding = {.token_count = 1, .tokens = &number};
    const Context outer = as->context;
    Frame frame = {.caller = outer.frame, .enclosing = outer.frame, .bindings = &binding};
    if (accept_token(as, ',') && expect_token(as, TOKEN_NAME, "a new name for the index")) {
        binding.symbol = as->token[-1].symbol;
        frame.binding_count = 1;
    }
    if (count < 0)
        sc_as_fail(as, head + 1, "the count is negative: %" PRId64, count);
    if (!expect_end(as) || as->failed)
        return;
    for (; number.integer < count && !as->stopped; number.integer++) {
        as->failed = false;
        if (!spend(as, head, 4))
            break;
        as->context = (Context){&frame, sc_as_new_scope(as, outer.scope), outer.in_macro};
        run_block(as, head, index + 1, source_statement(as->source, index)->block_end);
    }
    as->context = outer;
}

static bool check_parameters(Assembler *as)
{
    const Token *first = as->token;
    for (int count = 0; as->token->kind != TOKEN_END; count++) {
        if ((count > 0 && !expect_token(as, ',', "`,`")) ||
            !expect_token(as, TOKEN_NAME, "a parameter's name"))
            return false;
        const Token *name = as->token - 1;
        if (count == MAX_PARAMETERS)
            return sc_as_fail(as, name, "a macro has at most %d parameters", MAX_PARAMETERS);
        for (const Token *earlier = first; earlier < name; earlier += 2)
            if (earlier->symbol == name->symbol)
                return sc_as_fail_defined(as, name, name->line + 1);
    }
    return true;
}

/* A macro hides an instruction of its name, so that a new instruction breaks no program. */
static void define_macro(Assembler *as, uint32_t index)
{
    /* As written: the parameters of a macro around this one are not replaced. */
    const Token *name = statement_tokens(as->source, source_statement(as->source, index)) + 1;
    as->token = name;
    if (!expect_token(as, TOKEN_NAME, "the macro's name"))
        return;
    uint32_t earlier = as->macros[name->symbol];
    if (earlier != 0)
        sc_as_fail_defined(
            as, name,
            statement_tokens(as->source, source_statement(as->source, earlier - 1))->line + 1);
    else if (check_parameters(as))
        as->macros[name->symbol] = index + 1;
}

/* Cuts the rest of the line at its outermost commas. Returns how many arguments there are. */
static uint32_t read_arguments(Assembler *as, Binding *bindings)
{
    uint32_t count = 0;
    while (as->token->kind != TOKEN_END && !as->failed) {
        const Token *first = count == 0 ? as->token : ++as->token;
        for (int depth = 0; as->token->kind != TOKEN_END; as->token++) {
            int kind = as->token->kind;
            if (kind == ',' && depth <= 0)
                break;
            if (kind == TOKEN_BAD)
                sc_as_unexpected(as, "an argument");
            depth += (kind == '(' || kind == '[') - (kind == ')' || kind == ']');
        }
        if (as->token == first)
            sc_as_unexpected(as, "an argument");
        if (count < MAX_PARAMETERS)
            bindings[count] = (Binding){0, (uint32_t)(as->token - first), first};
        count++;
    }
    return count;
}

static void call_macro(Assembler *as, const Token *head, uint32_t index)
{
    const Statement *macro = source_statement(as->source, index);
    const Token *parameters = statement_tokens(as->source, macro) + 2;
    uint32_t wanted = (macro->token_count - 2) / 2;
    Binding bindings[MAX_PARAMETERS];
    uint32_t count = read_arguments(as, bindings);
    if (count != wanted)
        sc_as_fail(as, head, "macro `%s` takes %u argument%s, not %u", name_of(as, head), wanted,
                   wanted == 1 ? "" : "s", count);
    if (as->failed)
        return;
    for (size_t i = 0; i < count; i++)
        bindings[i].symbol = parameters[2 * i].symbol;
    const Context outer = as->context;
    const Frame frame = {outer.frame, NULL, head, bindings, count};
    as->context = (Context){&frame, sc_as_new_scope(as, 0), true};
    run_block(as, head, index + 1, macro->block_end);
    as->context = outer;
}

static void fail_unknown_operation(Assembler *as, const Token *head)
{
    Suggestion near = {.name = name_of(as, head)};
    for (StatementKind kind = 0; kind < STATEMENT_LABEL; kind++)
        sc_suggestion_offer(&near, sc_directive_name(kind));
    for (uint32_t i = 0; head->kind == TOKEN_NAME && i < as->source->symbols->len; i++)
        if (source_symbol(as->source, i)->opcode != SC_OP_COUNT || as->macros[i] != 0)
            sc_suggestion_offer(&near, source_symbol(as->source, i)->name);
    sc_as_fail_unknown(as, head, head->kind == TOKEN_NAME ? "instruction" : "directive", &near);
}

static void operation(Assembler *as, const Token *head)
{
    if (!token_is_name(head)) {
        sc_as_fail(as, head, "expected an instruction, a directive or a label");
        return;
    }
    ScOpcode opcode = source_symbol(as->source, head->symbol)->opcode;
    if (as->macros[head->symbol] != 0)
        call_macro(as, head, as->macros[head->symbol] - 1);
    else if (opcode == SC_OP_COUNT)
        fail_unknown_operation(as, head);
    else if (!as->declarations_only)
        sc_as_instruction(as, head, opcode);
}

static void label(Assembler *as, const Token *name)
{
    if (!token_is_name(name)) {
        sc_as_fail(as, name, "a label is a name");
        return;
    }
    if (!as->declarations_only)
        sc_as_define_label(as, name);
    if (name->kind == TOKEN_NAME && !as->context.in_macro)
        as->context.scope = sc_as_new_scope(as, 0);
}

/* Returns the last statement that belongs to this one. */
static uint32_t run_statement(Assembler *as, uint32_t index)
{
    const Statement *statement = source_statement(as->source, index);
    if (statement->kind == STATEMENT_IF)
        return conditional(as, index);
    g_autofree Token *copy = NULL;
    const Token *head = begin(as, statement, &copy);
    if (head == NULL)
        return index;
    switch (statement->kind) {
    case STATEMENT_MACRO:
        define_macro(as, index);
        return statement->block_end;
    case STATEMENT_REPT:
        repeat(as, index, head);
        return statement->block_end;
    case STATEMENT_INCLUDE:
        include(as, statement, head);
        return index;
    case STATEMENT_LABEL:
        label(as, head);
        return index;
    case STATEMENT_OPERATION:
        operation(as, head);
        return index;
    default:
        sc_as_directive(as, statement->kind, head);
        return index;
    }
}

static void run_statements(Assembler *as, uint32_t first, uint32_t end)
{
    for (uint32_t index = first; index < end && !as->stopped; index++) {
        if (as->declarations_only)
            index = source_statement(as->source, index)->next_declaration;
        if (index < end)
            index = run_statement(as, index);
    }
}

void sc_as_run_file(Assembler *as, uint32_t file)
{
    const SourceFile *range = &g_array_index(as->source->files, SourceFile, file);
    run_statements(as, range->first_statement, range->end_statement);
}
