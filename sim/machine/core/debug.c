#include "sim/machine/core/debug.h"

#include <inttypes.h>

#include "isa/floats.h"
#include "sim/machine/core/vector.h"

enum { MAX_PRINTED_BYTES = 1 << 20, MAX_SCOPES = 64 };

typedef struct {
    uint32_t instruction;
    uint64_t start;
} Scope;

struct ScUnitLog {
    GString *printed;
    GString *warnings;   /* each ends with a zero byte */
    GHashTable *warned;  /* the instructions that have one */
    uint64_t task_start; /* of the task that opened the scopes */
    int depth;
    Scope scopes[MAX_SCOPES];
};

void sc_unit_log_free(ScUnitLog *log)
{
    g_string_free(log->printed, TRUE);
    g_string_free(log->warnings, TRUE);
    g_hash_table_unref(log->warned);
    g_free(log);
}

static ScUnitLog *log_of(ScUnit *unit)
{
    if (unit->log == NULL) {
        unit->log = g_new0(ScUnitLog, 1);
        unit->log->printed = g_string_new(NULL);
        unit->log->warnings = g_string_new(NULL);
        unit->log->warned = g_hash_table_new(NULL, NULL);
    }
    return unit->log;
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
    uint32_t count = 0;
    ScMask mask = sc_enabled(tile, op);
    SC_FOR_ENABLED (n, mask)
        values[count++] = tile->v[op->reg[1]].i[n];
    print(tile, op, values, count);
}

void sc_unit_warn(ScUnit *unit, const ScOp *op, const char *format, ...)
{
    ScUnitLog *log = log_of(unit);
    if (!g_hash_table_add(log->warned, &unit->code->program->code[op->number]))
        return;
    const ScSourceLine *line = &unit->code->program->lines[op->number];
    g_string_append_printf(log->warnings, "%s:%u: ", line->file, line->line);
    sc_append_unit_name(log->warnings, unit);
    g_string_append(log->warnings, ": ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(log->warnings, format, arguments);
    va_end(arguments);
    g_string_append_c(log->warnings, '\0');
}

bool sc_debug_out_of_range(ScUnit *unit, const ScOp *op, int64_t value)
{
    g_autofree char *message = g_strdup_printf("%s is %" PRId64 ", outside 0 to %" PRId64,
                                               unit->code->program->code[op->number].text, value,
                                               (int64_t)sc_operand(unit, op, 2));
    bool warns = op->opcode == SC_OP_CHECK_RANGE_WARN || op->opcode == SC_OP_VCHECK_RANGE_WARN;
    if (warns)
        sc_unit_warn(unit, op, "%s", message);
    else
        sc_unit_fault(unit, op->number, "%s", message);
    return warns;
}

bool sc_debug_check_vector(ScUnit *tile, const ScOp *op)
{
    const int32_t *values = tile->v[op->reg[1]].i;
    int64_t limit = (int64_t)sc_operand(tile, op, 2);
    uint32_t count = (uint32_t)(CLAMP(limit, -1, INT32_MAX) + 1);
    int any_outside = 0;
#pragma omp simd reduction(| : any_outside)
    for (uint32_t n = 0; n < tile->vl; n++)
        any_outside |= (uint32_t)values[n] >= count;
    if (!any_outside)
        return true;
    ScMask mask = sc_enabled(tile, op);
    SC_FOR_ENABLED (n, mask)
        if ((uint32_t)values[n] >= count)
            return sc_debug_out_of_range(tile, op, values[n]);
    return true;
}

static void take_lines(const ScUnit *unit, GString *out)
{
    ScUnitLog *log = unit->log;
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

static void take_warnings(const ScUnit *unit, GString *out)
{
    ScUnitLog *log = unit->log;
    if (log == NULL)
        return;
    g_string_append_len(out, log->warnings->str, (gssize)log->warnings->len);
    g_string_truncate(log->warnings, 0);
}

char *sc_machine_take_printed(ScMachine *machine)
{
    g_autoptr(GByteArray) all = sc_machine_gather_text(machine, take_lines);
    return all->len > 0 ? g_strndup((const char *)all->data, all->len) : NULL;
}

static gboolean is_about_same_line(gconstpointer known, gconstpointer warning)
{
    size_t place = (size_t)(strstr(warning, ": core ") - (const char *)warning);
    return strncmp(known, warning, place + strlen(": core ")) == 0;
}

void sc_machine_take_warnings(ScMachine *machine, GPtrArray *warnings)
{
    g_autoptr(GByteArray) all = sc_machine_gather_text(machine, take_warnings);
    for (size_t at = 0; at < all->len; at += strlen((const char *)all->data + at) + 1)
        if (!g_ptr_array_find_with_equal_func(warnings, all->data + at, is_about_same_line, NULL))
            g_ptr_array_add(warnings, g_strdup((const char *)all->data + at));
}

bool sc_debug_scope(ScUnit *unit, const ScOp *op)
{
    ScUnitLog *log = log_of(unit);
    if (log->task_start != unit->task_start)
        log->depth = 0;
    log->task_start = unit->task_start;
    if (op->opcode == SC_OP_SCOPE && log->depth < MAX_SCOPES) {
        log->scopes[log->depth++] = (Scope){op->number, sc_unit_cycle(unit)};
    } else if (op->opcode == SC_OP_SCOPE) {
        sc_unit_fault(unit, op->number, "scopes nest more than %d deep; end each with endscope",
                      MAX_SCOPES);
    } else if (log->depth > 0) {
        const Scope *scope = &log->scopes[--log->depth];
        sc_unit_emit(unit, unit->tile < 0 ? SC_TRACK_OPS : SC_TRACK_TILE,
                     unit->code->program->code[scope->instruction].text, -1, scope->instruction,
                     scope->start, sc_unit_cycle(unit));
    } else {
        sc_unit_fault(unit, op->number, "there is no scope to end");
    }
    return unit->context->fault == NULL;
}
