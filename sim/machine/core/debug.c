#include "sim/machine/core/debug.h"

#include <inttypes.h>

#include "isa/floats.h"
#include "sim/machine/state.h"

enum { MAX_PRINTED_BYTES = 1 << 20, MAX_SCOPES = 64 };

typedef struct {
    uint32_t instruction;
    uint64_t start;
} Scope;

typedef struct {
    GString *printed;
    uint64_t task_start; /* of the task that opened the scopes */
    int depth;
    Scope scopes[MAX_SCOPES];
} Log;

static void free_log(void *log)
{
    g_string_free(((Log *)log)->printed, TRUE);
    g_free(log);
}

GHashTable *sc_debug_logs_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_log);
}

static Log *log_of(ScUnit *unit)
{
    Log *log = g_hash_table_lookup(unit->code->logs, unit);
    if (log == NULL) {
        log = g_new0(Log, 1);
        log->printed = g_string_new(NULL);
        g_hash_table_insert(unit->code->logs, unit, log);
    }
    return log;
}

static void append_value(GString *out, char conversion, int64_t value)
{
    char digits[SC_F32_TEXT_BYTES];
    if (conversion == 'f')
        g_string_append(out, sc_f32_text(sc_f32_from_bits((uint32_t)value), digits));
    else if (conversion == 'd')
        g_string_append_printf(out, "%" PRId64, value);
    else
        g_string_append_printf(out, conversion == 'u' ? "%u" : "%x", (uint32_t)value);
}

static void print(ScUnit *unit, const ScOp *op, const int64_t *values, uint32_t count)
{
    GString *out = log_of(unit)->printed;
    if (out->len > MAX_PRINTED_BYTES)
        return;
    for (const char *c = unit->code->program->code[op->number].text; *c != '\0'; c++) {
        if (c[0] != '%' || c[1] == '\0' || strchr("duxf%", c[1]) == NULL || *++c == '%') {
            g_string_append_c(out, *c);
            continue;
        }
        for (uint32_t i = 0; i < count; i++) {
            g_string_append(out, i > 0 ? ", " : "");
            append_value(out, *c, values[i]);
        }
    }
    if (out->len > MAX_PRINTED_BYTES)
        g_string_append(out, "\n(a unit prints at most 1 MiB in a launch; the rest is left out)");
}

void sc_debug_print_scalar(ScUnit *unit, const ScOp *op)
{
    print(unit, op, &(int64_t){(int64_t)sc_operand(unit, op, 1)}, 1);
}

void sc_debug_print_vector(ScUnit *tile, const ScOp *op)
{
    int64_t values[SC_MAX_VECTOR_LENGTH];
    for (uint32_t i = 0; i < tile->vl; i++)
        values[i] = tile->v[op->reg[1]].i[i];
    print(tile, op, values, tile->vl);
}

static void take_lines(const ScUnit *unit, GString *out)
{
    Log *log = unit->code != NULL ? g_hash_table_lookup(unit->code->logs, unit) : NULL;
    if (log == NULL)
        return;
    for (const char *line = log->printed->str; *line != '\0';) {
        int length = (int)strcspn(line, "\n");
        sc_append_unit_name(out, unit);
        g_string_append_printf(out, ": %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
    g_string_truncate(log->printed, 0);
}

char *sc_machine_take_printed(ScMachine *machine)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int core = sc_first_core(machine); core < sc_end_core(machine); core++)
        for (int tile = -1; tile < machine->config.tiles; tile++)
            take_lines(sc_machine_unit(machine, core, tile), text);
    g_autoptr(GByteArray) all = sc_cluster_gather(machine->options.cluster, text->str, text->len);
    return all->len > 0 ? g_strndup((const char *)all->data, all->len) : NULL;
}

bool sc_debug_scope(ScUnit *unit, const ScOp *op)
{
    Log *log = log_of(unit);
    if (log->task_start != unit->task_start)
        log->depth = 0;
    log->task_start = unit->task_start;
    if (op->opcode == SC_OP_SCOPE && log->depth < MAX_SCOPES) {
        log->scopes[log->depth++] = (Scope){op->number, unit->cycle};
    } else if (op->opcode == SC_OP_SCOPE) {
        sc_unit_fault(unit, op->number, "scopes nest more than %d deep; end each with endscope",
                      MAX_SCOPES);
    } else if (log->depth > 0) {
        const Scope *scope = &log->scopes[--log->depth];
        sc_unit_emit(unit, unit->tile < 0 ? SC_TRACK_OPS : SC_TRACK_TILE,
                     unit->code->program->code[scope->instruction].text, -1, scope->instruction,
                     scope->start, unit->cycle);
    } else {
        sc_unit_fault(unit, op->number, "there is no scope to end");
    }
    return unit->core->chip->fault == NULL;
}
