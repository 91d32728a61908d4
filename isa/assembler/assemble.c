/* Starts and ends a run of the assembler. */
#include "isa/assembler/assembler.h"
#include "isa/backend/backend.h"
#include "isa/operands.h"

enum { USUAL_BUFFERS = 64 };

static void begin_run(Assembler *as, const ScAssembly *source, bool declarations_only)
{
    *as = (Assembler){.source = source,
                      .declarations_only = declarations_only,
                      .tokens_left = SC_MAX_EXPANSION,
                      .context.scope = 1,
                      .values = g_new0(Value, source->symbols->len),
                      .macros = g_new0(uint32_t, source->symbols->len),
                      .program = g_new0(ScProgram, 1),
                      .buffers = g_array_sized_new(false, false, sizeof(ScBuffer), USUAL_BUFFERS)};
    sc_as_define_builtins(as);
    if (declarations_only)
        return;
    as->program->strings = g_string_chunk_new(4096);
    as->code = g_array_new(false, false, sizeof(ScInstruction));
    as->lines = g_array_new(false, false, sizeof(ScSourceLine));
    as->aliases = g_array_new(false, false, sizeof(ScAlias));
    as->plain_labels = g_array_new(false, false, sizeof(ScLabel));
}

static void *take_array(GArray *array, uint32_t *count)
{
    *count = array != NULL ? array->len : 0;
    return array != NULL ? g_array_free(array, false) : NULL;
}

static ScProgram *end_run(Assembler *as, GError **error)
{
    g_autoptr(ScProgram) program = as->program;
    program->code = take_array(as->code, &program->length);
    program->lines = take_array(as->lines, &program->length);
    program->buffers = take_array(as->buffers, &program->buffer_count);
    program->labels = take_array(as->plain_labels, &program->label_count);
    program->aliases = take_array(as->aliases, &program->alias_count);
    g_free(as->values);
    g_free(as->macros);
    g_clear_pointer(&as->local_values, g_hash_table_unref);
    g_clear_pointer(&as->labels, g_hash_table_unref);
    g_clear_pointer(&as->enclosing_scopes, g_array_unref);
    g_clear_pointer(&as->label_uses, g_array_unref);
    return sc_diagnostics_finish(&as->diagnostics, error) ? g_steal_pointer(&program) : NULL;
}

static bool define_constants(Assembler *as, const ScConstant *constants, int count, GError **error)
{
    for (const ScConstant *constant = constants; count > 0; constant++, count--) {
        uint32_t symbol = sc_assembly_find_symbol(as->source, constant->name);
        if (symbol < SYMBOL_BUILTIN_END) {
            g_set_error(error, SC_PROGRAM_ERROR, 0, "`%s` is built in, so it cannot be a constant",
                        constant->name);
            return false;
        }
        if (symbol != NO_INDEX)
            as->values[symbol] =
                constant->is_float ? float_value(constant->real) : integer_value(constant->integer);
    }
    return true;
}

static void emit_implied(Assembler *as, ScOpcode opcode, const char *text)
{
    const ScInstruction instruction = {.opcode = opcode, .mask = SC_NO_MASK};
    sc_as_emit(as, &instruction, (ScSourceLine){sc_assembly_files(as->source)[0], 0, text});
}

static const ScLabel *find_main(const Assembler *as)
{
    for (uint32_t i = 0; i < as->plain_labels->len; i++)
        if (strcmp(g_array_index(as->plain_labels, ScLabel, i).name, "main") == 0)
            return &g_array_index(as->plain_labels, ScLabel, i);
    return NULL;
}

/* No path may run off the end, and the sequencer needs somewhere to start. */
static void complete(Assembler *as)
{
    uint32_t length = as->code->len;
    if (length == 0 || as->last_label > length ||
        sc_falls_through(g_array_index(as->code, ScInstruction, length - 1).opcode))
        emit_implied(as, SC_OP_HALT, "halt ; implied by the end of the source");
    if (find_main(as) == NULL) {
        ScLabel label = {"main", as->code->len};
        g_array_append_val(as->plain_labels, label);
        emit_implied(as, SC_OP_TASK, "task 0 ; implied, as there is no main");
        emit_implied(as, SC_OP_JOIN, "join ; implied, as there is no main");
        emit_implied(as, SC_OP_HALT, "halt ; implied, as there is no main");
    }
    as->program->entry = find_main(as)->instruction;
    as->failed = false;
    if (as->code->len > most_instructions(as))
        sc_as_fail(as, &g_array_index(as->source->tokens, Token, as->source->tokens->len - 1),
                   "a program has at most %u instructions", most_instructions(as));
}

static ScProgram *run(const ScAssembly *source, const ScConstant *constants, int count,
                      bool declarations_only, GError **error)
{
    Assembler as;
    begin_run(&as, source, declarations_only);
    if (!define_constants(&as, constants, count, error)) {
        sc_program_free(end_run(&as, NULL));
        return NULL;
    }
    sc_as_run_file(&as, 0);
    as.failed = false;
    if (as.union_depth > 0 && !as.stopped)
        sc_as_fail(&as, &as.unions[as.union_depth - 1].token, "`.union` has no `.endunion`");
    if (!declarations_only && !as.stopped) {
        complete(&as);
        sc_as_resolve_labels(&as);
    }
    return end_run(&as, error);
}

ScProgram *sc_assemble(const ScAssembly *source, const ScConstant *constants, int constant_count,
                       GError **error)
{
    g_autoptr(ScProgram) program = run(source, constants, constant_count, false, error);
    if (program != NULL && program->virtual_count > 0 &&
        !sc_backend_compile(program, constants, constant_count, error))
        return NULL;
    return g_steal_pointer(&program);
}

ScProgram *sc_assemble_declarations(const ScAssembly *source, const ScConstant *constants,
                                    int constant_count, GError **error)
{
    return run(source, constants, constant_count, true, error);
}

ScProgram *sc_assemble_text(const char *path, const char *text, const ScConstant *constants,
                            int constant_count, GError **error)
{
    g_autoptr(ScAssembly) source = sc_assembly_parse(path, text, -1, sc_resolve_file, NULL, error);
    return source != NULL ? sc_assemble(source, constants, constant_count, error) : NULL;
}

bool sc_constant_parse(const char *name, const char *text, ScConstant *constant, GError **error)
{
    if (!sc_is_plain_name(name)) {
        g_set_error(error, SC_PROGRAM_ERROR, 0, "`%s` cannot be a constant's name", name);
        return false;
    }
    g_autoptr(ScAssembly) source = sc_assembly_parse(name, text, -1, NULL, NULL, error);
    if (source == NULL)
        return false;
    if (source->statements->len != 1) {
        g_set_error(error, SC_PROGRAM_ERROR, 0, "%s: expected one number or expression", name);
        return false;
    }
    Assembler as;
    begin_run(&as, source, true);
    as.token = statement_tokens(source, source_statement(source, 0));
    const Token *at = as.token;
    Value value = sc_as_expression(&as);
    if (!is_number(value))
        sc_as_fail(&as, at, "expected a number, not %s", sc_value_description(value));
    expect_end(&as);
    *constant = value.kind == VALUE_FLOAT ? sc_float_constant(name, value.real)
                                          : sc_integer_constant(name, value.integer);
    g_autoptr(ScProgram) nothing = end_run(&as, error);
    return nothing != NULL;
}
