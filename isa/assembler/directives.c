/* The directives that define names and lay out buffers. */
#include "isa/assembler/assembler.h"
#include "isa/validate.h"

static const Token *read_name(Assembler *as, bool may_be_local)
{
    if (may_be_local ? token_is_name(as->token) : as->token->kind == TOKEN_NAME)
        return as->token++;
    sc_as_unexpected(as, may_be_local ? "a name" : "a name without a leading dot");
    return NULL;
}

/* A name whose definition went wrong is still defined, so that its uses raise nothing more. */
static void define(Assembler *as, const Token *name, Value value, bool is_alias)
{
    Value *slot = sc_as_slot(as, name);
    if (slot->kind != VALUE_UNDEFINED && !(slot->is_alias && is_alias)) {
        sc_as_fail_defined(as, name, slot->defined_at);
        return;
    }
    *slot = as->failed ? BROKEN : value;
    slot->is_alias = is_alias;
    slot->defined_at = name->line + 1;
}

static bool is_register(Value value)
{
    return value.kind == VALUE_VECTOR || value.kind == VALUE_MASK ||
           (value.kind == VALUE_SCALAR && value.integer == 0);
}

static void record_alias(Assembler *as, const Token *name, Value value)
{
    static const char files[] = {[VALUE_SCALAR] = 'r', [VALUE_VECTOR] = 'v', [VALUE_MASK] = 'm'};
    ScAlias alias = {keep_text(as, name_of(as, name)), as->code->len, files[value.kind],
                     (uint8_t)value.reg};
    g_array_append_val(as->aliases, alias);
}

static void name_value(Assembler *as, StatementKind kind)
{
    const Token *name = read_name(as, true);
    if (name == NULL || (kind == STATEMENT_DEFAULT && sc_as_find(as, name) != NULL))
        return;
    expect_token(as, ',', "`,` and a value");
    const Token *at = as->token;
    Value value = sc_as_expression(as);
    if (kind == STATEMENT_REG && !is_register(value))
        sc_as_fail(as, at, "`.reg` names a register, not %s", sc_value_description(value));
    if (kind != STATEMENT_REG && !is_number(value))
        sc_as_fail(as, at, "`%s` names a constant, not %s; `.reg` names a register",
                   sc_directive_name(kind), sc_value_description(value));
    expect_end(as);
    define(as, name, value, kind == STATEMENT_REG);
    if (kind == STATEMENT_REG && !as->declarations_only && value.reg < SC_FIRST_VIRTUAL)
        record_alias(as, name, value);
}

/* .scalar, .vector or .mask, and names. */
static void virtual_registers(Assembler *as, ValueKind kind)
{
    do {
        const Token *name = read_name(as, true);
        if (name == NULL)
            return;
        const uint32_t number = SC_FIRST_VIRTUAL + as->program->virtual_count++;
        define(as, name, (Value){.kind = kind, .reg = number}, false);
    } while (accept_token(as, ','));
    expect_end(as);
}

/* .parallel [UNROLL] */
static void mark_parallel(Assembler *as)
{
    const Token *at = as->token;
    int64_t unroll = 1;
    if (at->kind != TOKEN_END && !sc_as_integer(as, &unroll))
        return;
    if (unroll < 1 || unroll > UINT8_MAX)
        sc_as_fail(as, at, "a loop is unrolled from 1 to %d times", UINT8_MAX);
    else if (expect_end(as))
        as->parallel = (uint8_t)unroll;
}

static void semaphores(Assembler *as)
{
    do {
        const Token *name = read_name(as, false);
        if (name == NULL)
            return;
        int number = as->semaphore_count;
        if (number == SC_SEMAPHORES)
            sc_as_fail(as, name, "there are only %d semaphores", SC_SEMAPHORES);
        else
            as->program->semaphores[as->semaphore_count++] = keep_text(as, name_of(as, name));
        define(as, name, integer_value(number), false);
    } while (accept_token(as, ','));
    expect_end(as);
}

static bool byte_count(Assembler *as, uint64_t *bytes)
{
    const Token *at = as->token;
    int64_t count;
    if (!sc_as_integer(as, &count))
        return false;
    *bytes = (uint64_t)count;
    return count >= 0 || sc_as_fail(as, at, "the number of bytes is negative: %" PRId64, count);
}

static bool buffer_option(Assembler *as, ScBuffer *buffer)
{
    const Token *option = as->token;
    uint32_t symbol = accept_token(as, TOKEN_NAME) ? option->symbol : NO_INDEX;
    for (unsigned i = 0; symbol != NO_INDEX && sc_buffer_flag_names[i] != NULL; i++) {
        if (strcmp(name_of(as, option), sc_buffer_flag_names[i]) == 0) {
            buffer->flags |= 1U << i;
            return true;
        }
    }
    switch (symbol) {
    case SYMBOL_RECORD:
        return expect_token(as, '=', "`=`") && byte_count(as, &buffer->record_bytes);
    case SYMBOL_AT:
        return expect_token(as, '=', "`=`") && byte_count(as, &buffer->address);
    case SYMBOL_OWNER:
        if (buffer->space != SC_SPACE_SPMEM)
            return sc_as_fail(as, option, "only an .spmem buffer has an owner");
        return expect_token(as, '=', "`=`") && sc_as_use_label(as, -1);
    default:
        return sc_as_fail(as, option,
                          "expected payload, external, shared, guarded, unguarded, record=BYTES, "
                          "owner=LABEL or at=ADDRESS");
    }
}

static void add_buffer(Assembler *as, const ScBuffer *buffer)
{
    ScProgram *program = as->program;
    uint64_t end = sc_buffer_end(buffer);
    g_array_append_vals(as->buffers, buffer, 1);
    if (buffer->space == SC_SPACE_SPMEM) {
        as->spmem_next = MAX(as->spmem_next, end);
        program->spmem_bytes = MAX(program->spmem_bytes, end);
    } else if (buffer->space == SC_SPACE_SMEM) {
        program->smem_bytes = MAX(program->smem_bytes, end);
    }
}

static void declare_buffer(Assembler *as, const Token *head, ScSpace space, uint64_t address)
{
    const Token *name = read_name(as, false);
    if (name == NULL)
        return;
    ScBuffer buffer = {.name = keep_text(as, name_of(as, name)),
                       .space = space,
                       .address = address,
                       .owner = -1,
                       .source = keep_line(as, line_of(as, head))};
    bool ok = expect_token(as, ',', "`,` and a size in bytes") && byte_count(as, &buffer.bytes);
    while (ok && accept_token(as, ','))
        ok = buffer_option(as, &buffer);
    const char *problem = ok && expect_end(as) ? sc_buffer_problem(&buffer) : NULL;
    if (problem != NULL)
        sc_as_fail(as, name, "%s", problem);
    if (as->buffers->len == SC_MAX_BUFFERS)
        sc_as_fail(as, name, "a program has at most %d buffers", SC_MAX_BUFFERS);
    define(as, name, (Value){.kind = VALUE_ADDRESS, .buffer = (uint8_t)as->buffers->len}, false);
    if (!as->failed)
        add_buffer(as, &buffer);
}

static void begin_union(Assembler *as, const Token *head)
{
    if (as->union_depth == SC_MAX_NESTING)
        sc_as_fail(as, head, "unions nest more than %d deep", SC_MAX_NESTING);
    else
        as->unions[as->union_depth++] = (OpenUnion){*head, as->spmem_next, as->spmem_next};
    expect_end(as);
}

static void end_alternative(Assembler *as, StatementKind kind, const Token *head)
{
    if (as->union_depth == 0) {
        sc_as_fail(as, head, "`%s` outside a `.union`", sc_directive_name(kind));
        return;
    }
    OpenUnion *open = &as->unions[as->union_depth - 1];
    open->end = MAX(open->end, as->spmem_next);
    as->spmem_next = kind == STATEMENT_OR ? open->start : open->end;
    as->union_depth -= kind == STATEMENT_ENDUNION;
    expect_end(as);
}

static void assertion(Assembler *as)
{
    const Token *at = as->token;
    int64_t holds;
    if (!sc_as_integer(as, &holds))
        return;
    const char *message = "the assertion does not hold";
    if (accept_token(as, ',') && expect_token(as, TOKEN_STRING, "a message in double quotes"))
        message = as->token[-1].text;
    if (expect_end(as) && holds == 0)
        sc_as_fail(as, at, "%s", message);
}

static void require_target(Assembler *as)
{
    const Token *name = read_name(as, false);
    if (name == NULL)
        return;
    uint32_t target = name->symbol - SYMBOL_TARGETS;
    int64_t value;
    if (target >= SC_TARGET_COUNT)
        sc_as_fail(as, name, "expected LANES, TILES, CORES, CORES_PER_CHIP or SPMEM_BYTES");
    else if (!expect_token(as, ',', "`,` and a value") || !sc_as_integer(as, &value))
        return;
    else if (value <= 0)
        sc_as_fail(as, name, "the value must be positive");
    else if (expect_end(as))
        as->program->target[target] = value;
}

char *sc_as_text(Assembler *as)
{
    if (!expect_token(as, TOKEN_STRING, "text in double quotes"))
        return NULL;
    return g_strcompress(as->token[-1].text);
}

/* .loc "FILE", LINE [, "TEXT"], or .loc alone. */
static void set_location(Assembler *as, const Token *head)
{
    as->location = (ScSourceLine){0};
    if (as->token->kind == TOKEN_END)
        return;
    g_autofree char *file = sc_as_text(as);
    int64_t line;
    if (file == NULL || !expect_token(as, ',', "`,` and a line number") ||
        !sc_as_integer(as, &line))
        return;
    if (line < 0 || line > UINT32_MAX)
        sc_as_fail(as, head + 3, "there is no line %" PRId64, line);
    g_autofree char *text = accept_token(as, ',') ? sc_as_text(as) : g_strdup("");
    if (text == NULL || !expect_end(as))
        return;
    if (!g_utf8_validate(file, -1, NULL) || !g_utf8_validate(text, -1, NULL))
        sc_as_fail(as, head, "the file's name and the line's text must be UTF-8");
    if (as->program->strings == NULL)
        as->program->strings = g_string_chunk_new(4096);
    as->location =
        (ScSourceLine){g_string_chunk_insert_const(as->program->strings, file), (uint32_t)line,
                       g_string_chunk_insert_const(as->program->strings, text)};
}

void sc_as_directive(Assembler *as, StatementKind kind, const Token *head)
{
    switch (kind) {
    case STATEMENT_EQU:
    case STATEMENT_DEFAULT:
    case STATEMENT_REG:
        name_value(as, kind);
        break;
    case STATEMENT_SCALAR:
        virtual_registers(as, VALUE_SCALAR);
        break;
    case STATEMENT_VECTOR:
        virtual_registers(as, VALUE_VECTOR);
        break;
    case STATEMENT_MASK:
        virtual_registers(as, VALUE_MASK);
        break;
    case STATEMENT_PARALLEL:
        mark_parallel(as);
        break;
    case STATEMENT_SEM:
        semaphores(as);
        break;
    case STATEMENT_SPMEM:
        declare_buffer(as, head, SC_SPACE_SPMEM, as->spmem_next);
        break;
    case STATEMENT_SMEM:
        declare_buffer(as, head, SC_SPACE_SMEM, as->program->smem_bytes);
        break;
    case STATEMENT_HBM:
        declare_buffer(as, head, SC_SPACE_HBM, 0);
        break;
    case STATEMENT_UNION:
        begin_union(as, head);
        break;
    case STATEMENT_OR:
    case STATEMENT_ENDUNION:
        end_alternative(as, kind, head);
        break;
    case STATEMENT_TARGET:
        require_target(as);
        break;
    case STATEMENT_RACE_FREE:
        as->program->race_free = expect_end(as);
        break;
    case STATEMENT_LOC:
        set_location(as, head);
        break;
    case STATEMENT_ASSERT:
        if (!as->declarations_only)
            assertion(as);
        break;
    default:
        break;
    }
}
