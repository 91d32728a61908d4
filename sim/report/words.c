#include "sim/report/words.h"

#include <math.h>

ScText sc_percent_text(double part, double whole)
{
    ScText out;
    double percent = whole > 0 ? 100 * part / whole : 0;
    if (percent <= 0 && percent >= -0.5)
        g_strlcpy(out.text, "0%", sizeof out.text); /* and not "-0%" */
    else if (percent > 0 && percent < 0.05)
        g_strlcpy(out.text, "<0.1%", sizeof out.text);
    else if (percent >= 99.5 && percent < 100 - 1e-9)
        g_strlcpy(out.text, ">99%", sizeof out.text);
    else
        g_snprintf(out.text, sizeof out.text, "%.*f%%", percent > 0 && percent < 9.95, percent);
    return out;
}

ScText sc_magnitude_text(double number)
{
    static const char *const suffixes[] = {"", " k", " M", " G", " T", " P"};
    size_t step = 0;
    for (; fabs(number) >= 999.5 && step + 1 < G_N_ELEMENTS(suffixes); step++)
        number /= 1000;
    ScText out;
    g_snprintf(out.text, sizeof out.text, "%.3g%s", number, suffixes[step]);
    return out;
}

static ScText joules_text(double joules)
{
    static const char *const units[] = {"pJ", "nJ", "uJ", "mJ", "J", "kJ", "MJ"};
    size_t unit = 0;
    for (joules *= 1e12; joules >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        joules /= 1000;
    ScText out;
    g_snprintf(out.text, sizeof out.text, "%.3g %s", joules, units[unit]);
    return out;
}

ScText sc_quantity_text(ScQuantity quantity, double value)
{
    ScText out = {"-"};
    if (isnan(value))
        return out;
    switch (quantity) {
    case SC_AS_COUNT:
        return sc_grouped(value < 0x1p63 ? llround(value) : INT64_MAX);
    case SC_AS_SECONDS:
        return sc_seconds_text(value);
    case SC_AS_BYTES:
        return sc_bytes_text(value);
    case SC_AS_JOULES:
        return joules_text(value);
    case SC_AS_SHARE:
        return sc_percent_text(value, 1);
    case SC_AS_RATE:
        return sc_magnitude_text(value);
    case SC_AS_REAL:
        g_snprintf(out.text, sizeof out.text, "%.4g", value);
        return out;
    default:
        return sc_number_text(value);
    }
}

char *sc_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(out, g_unichar_iscntrl(letter) ? '?' : letter);
    }
    return g_string_free(out, FALSE);
}

ScText sc_count_text(int64_t count, const char *noun)
{
    ScText out;
    const char *plural = g_str_has_suffix(noun, "ch") ? "es" : "s";
    g_snprintf(out.text, sizeof out.text, "%s %s%s", sc_grouped(count).text, noun,
               count == 1 ? "" : plural);
    return out;
}

const char *sc_cause_title(ScCause cause)
{
    static const char *const titles[SC_CAUSE_COUNT] = {
        [SC_CAUSE_OPERAND] = "waiting for operands",
        [SC_CAUSE_BANK_CONFLICT] = "bank conflicts",
        [SC_CAUSE_TILE_PORT] = "tile port",
        [SC_CAUSE_SHARED_SPMEM] = "shared SPMEM",
        [SC_CAUSE_HBM_LATENCY] = "HBM latency",
        [SC_CAUSE_HBM_BANDWIDTH] = "HBM bandwidth",
        [SC_CAUSE_ICI] = "ICI",
        [SC_CAUSE_BARRIER] = "barriers",
        [SC_CAUSE_SEQUENCER] = "sequencer",
        [SC_CAUSE_LAUNCH] = "launch",
        [SC_CAUSE_TENSORCORE] = "TensorCore",
        [SC_CAUSE_HOST] = "host",
    };
    return titles[cause] != NULL ? titles[cause] : sc_cause_name(cause);
}

const char *sc_phase_title(ScPhase phase)
{
    static const char *const titles[SC_PHASE_COUNT] = {
        [SC_PHASE_HOST] = "host",
        [SC_PHASE_TRANSFER] = "transfer",
        [SC_PHASE_LAUNCH] = "launch",
        [SC_PHASE_FORWARD] = "forward",
        [SC_PHASE_DENSE_FORWARD] = "dense forward",
        [SC_PHASE_DENSE_BACKWARD] = "dense backward",
        [SC_PHASE_BACKWARD] = "backward",
    };
    return titles[phase];
}

const char *sc_bound_title(ScBound bound)
{
    static const char *const titles[SC_BOUND_COUNT] = {
        [SC_BOUND_HBM] = "HBM bandwidth",
        [SC_BOUND_TILE_PORT] = "tile port bandwidth",
        [SC_BOUND_VECTOR_ISSUE] = "vector issue",
        [SC_BOUND_ICI] = "ICI bandwidth",
    };
    return titles[bound];
}

char *sc_source_text(const char *file, uint32_t line)
{
    g_autofree char *name = g_path_get_basename(file);
    return g_strdup_printf("%s:%u", name, line);
}

static const char *member_name(const ScStacks *stacks, int stack, int member)
{
    return stacks->workload->tables[stacks->stacks[stack].tables[member].table].name;
}

char *sc_stack_title(const ScStacks *stacks, int stack)
{
    int count = stacks->stacks[stack].table_count;
    const char *first = member_name(stacks, stack, 0);
    if (count == 1)
        return g_strdup(first);
    if (count == 2)
        return g_strdup_printf("%s + %s", first, member_name(stacks, stack, 1));
    return g_strdup_printf("%s + %d more", first, count - 1);
}

char *sc_stack_members(const ScStacks *stacks, int stack)
{
    GString *names = g_string_new(NULL);
    for (int i = 0; i < stacks->stacks[stack].table_count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", member_name(stacks, stack, i));
    return g_string_free(names, FALSE);
}
