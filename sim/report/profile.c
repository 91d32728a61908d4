/* The machine counts by instruction; a profile adds those up by source line, so that a macro's line
 * stands for all of its expansions. Lines are grouped by routine, in the program's order. */
#include <math.h>
#include <string.h>

#include "sim/report/parts.h"

enum { HOTTEST_LINES = 5 };

typedef struct {
    const ScSourceLine *source;
    const char *label;
    ScLineProfile counts;
    uint64_t cycles; /* of all causes */
} Line;

static guint hash_place(const void *key)
{
    const Line *line = key;
    return g_str_hash(line->label) + 31 * line->source->line;
}

static gboolean same_place(const void *a, const void *b)
{
    const Line *first = a;
    const Line *second = b;
    return first->source->line == second->source->line && first->label == second->label &&
           strcmp(first->source->text, second->source->text) == 0 &&
           strcmp(first->source->file, second->source->file) == 0;
}

static void add_counts(Line *line, const ScLineProfile *counts)
{
    line->counts.executions += counts->executions;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        line->counts.cycles[cause] += counts->cycles[cause];
        line->cycles += counts->cycles[cause];
    }
}

/* Of Line *. `total` gets their sum. */
static GPtrArray *lines_of(const ScProfile *profile, Line *total)
{
    const ScProgram *program = profile->program;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_place, same_place);
    Line key = {.label = "start"};
    for (uint32_t i = 0, label = 0; i < program->length; i++) {
        while (label < program->label_count && program->labels[label].instruction <= i)
            key.label = program->labels[label++].name;
        key.source = &program->lines[i];
        Line *line = g_hash_table_lookup(seen, &key);
        if (line == NULL) {
            line = g_memdup2(&key, sizeof key);
            g_ptr_array_add(lines, line);
            g_hash_table_add(seen, line);
        }
        add_counts(line, &profile->lines[i]);
        add_counts(total, &profile->lines[i]);
    }
    return lines;
}

/* The two largest causes other than being busy, as shares of the line's cycles. */
static char *stalls_text(const Line *line)
{
    GString *text = g_string_new(NULL);
    ScCause shown = SC_CAUSE_BUSY;
    for (int place = 0; place < 2; place++) {
        ScCause largest = SC_CAUSE_BUSY;
        uint64_t most = line->cycles / 100;
        for (ScCause cause = SC_CAUSE_BUSY + 1; cause < SC_CAUSE_COUNT; cause++) {
            if (cause != shown && line->counts.cycles[cause] > most) {
                largest = cause;
                most = line->counts.cycles[cause];
            }
        }
        if (largest == SC_CAUSE_BUSY)
            break;
        g_string_append_printf(text, "%s%s %s", place > 0 ? ", " : "", sc_cause_title(largest),
                               sc_percent_text((double)most, (double)line->cycles).text);
        shown = largest;
    }
    return g_string_free(text, false);
}

/* Without its label and with single spaces, to keep the table narrow. */
static char *code_text(const ScSourceLine *source, const char *label)
{
    const char *code = source->text + strspn(source->text, " \t");
    if (g_str_has_prefix(code, label) && code[strlen(label)] == ':')
        code += strlen(label) + 1;
    GString *text = g_string_new(NULL);
    for (code += strspn(code, " \t"); *code != '\0'; code++)
        if (!g_ascii_isspace(*code) || !g_ascii_isspace(code[1]))
            g_string_append_c(text, g_ascii_isspace(*code) ? ' ' : *code);
    return g_string_free(text, false);
}

static void add_row(ScGrid *grid, const Line *line, const Line *total, bool is_heading)
{
    g_autofree char *place = sc_source_text(line->source->file, line->source->line);
    g_autofree char *stalls = stalls_text(line);
    g_autofree char *code = code_text(line->source, line->label);
    sc_grid_add_worded(grid, is_heading ? NAN : (double)line->counts.executions, "%s",
                       is_heading ? "" : sc_grouped((int64_t)line->counts.executions).text);
    sc_grid_add_count(grid, (int64_t)line->cycles);
    sc_grid_add_value(grid, SC_AS_SHARE, (double)line->cycles / (double)total->cycles);
    sc_grid_add(grid, "%s", stalls);
    sc_grid_add(grid, "%s", is_heading || line->source->line == 0 ? "" : place);
    sc_grid_add(grid, is_heading ? "%s:" : "  %s", is_heading ? line->label : code);
}

static ScGrid *new_grid(void)
{
    return sc_grid_new(">executions|>cycles|>share|stalls|line|source");
}

/* Returns where the next routine starts. One that never ran is left at its heading. */
static guint add_routine(ScGrid *grid, const GPtrArray *lines, guint first, const Line *total)
{
    const Line *const *line = (const Line *const *)lines->pdata;
    Line sum = {.source = line[first]->source, .label = line[first]->label};
    guint end = first;
    for (; end < lines->len && line[end]->label == sum.label; end++)
        add_counts(&sum, &line[end]->counts);
    add_row(grid, &sum, total, true);
    for (guint i = first; i < end && sum.counts.executions > 0; i++)
        add_row(grid, line[i], total, false);
    return end;
}

static int by_falling_cycles(const void *a, const void *b)
{
    uint64_t first = (*(const Line *const *)a)->cycles;
    uint64_t second = (*(const Line *const *)b)->cycles;
    return (first < second) - (first > second);
}

/* Sorts the lines. */
static void add_tables(ScDocument *document, const char *name, GPtrArray *lines, const Line *total)
{
    g_autofree char *heading =
        g_strdup_printf("Profile of %s: %s cycles, summed over tiles and sequencers", name,
                        sc_grouped((int64_t)total->cycles).text);
    ScGrid *listing = sc_document_table(document, SC_EVERYWHERE, "profile", heading, new_grid());
    for (guint i = 0; i < lines->len;)
        i = add_routine(listing, lines, i, total);
    if (lines->len <= 4 * HOTTEST_LINES)
        return;
    ScGrid *hottest = sc_document_table(document, SC_EVERYWHERE, NULL,
                                        "The lines that take most cycles", new_grid());
    g_ptr_array_sort(lines, by_falling_cycles);
    for (guint i = 0; i < HOTTEST_LINES; i++)
        add_row(hottest, lines->pdata[i], total, false);
}

static void add_line_json(cJSON *lines, const Line *line)
{
    cJSON *item = sc_json_add_object(lines, NULL);
    sc_json_add_text(item, "file", line->source->file);
    sc_json_add_int(item, "line", line->source->line);
    sc_json_add_text(item, "label", line->label);
    sc_json_add_text(item, "source", line->source->text);
    sc_json_add_int(item, "executions", (int64_t)line->counts.executions);
    sc_json_add_int(item, "cycles", (int64_t)line->cycles);
    cJSON *causes = sc_json_add_object(item, "causes");
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        if (line->counts.cycles[cause] > 0)
            sc_json_add_int(causes, sc_cause_name(cause), (int64_t)line->counts.cycles[cause]);
}

void sc_report_profile(ScDocument *document, const ScResult *result)
{
    if (result->code.profiles == NULL)
        return;
    sc_document_section(document, SC_EVERYWHERE, "Profile", NULL);
    cJSON *programs = sc_json_add_array(sc_document_data(document), "profile");
    for (guint i = 0; i < result->code.profiles->len; i++) {
        const ScProfile *profile = &g_array_index(result->code.profiles, ScProfile, i);
        Line total = {0};
        g_autoptr(GPtrArray) lines = lines_of(profile, &total);
        cJSON *program = sc_json_add_object(programs, NULL);
        sc_json_add_text(program, "name", profile->name);
        if (profile->stack >= 0)
            sc_json_add_int(program, "stack", profile->stack);
        sc_json_add_int(program, "cycles", (int64_t)total.cycles);
        cJSON *items = sc_json_add_array(program, "lines");
        for (guint line = 0; line < lines->len; line++)
            add_line_json(items, lines->pdata[line]);
        g_autofree char *stack =
            profile->stack >= 0 ? sc_stack_title(result->stacks, profile->stack) : NULL;
        g_autofree char *name =
            g_strconcat(profile->name, stack != NULL ? ", " : NULL, stack, NULL);
        add_tables(document, name, lines, &total);
    }
}
