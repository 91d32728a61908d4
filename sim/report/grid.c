#include "sim/report/grid.h"

#include <math.h>
#include <string.h>

static void clear_cell(void *cell)
{
    g_free(((ScGridCell *)cell)->text);
}

ScGrid *sc_grid_new(const char *headings)
{
    ScGrid *grid = g_new0(ScGrid, 1);
    grid->cells = g_array_new(FALSE, FALSE, sizeof(ScGridCell));
    g_array_set_clear_func(grid->cells, clear_cell);
    g_auto(GStrv) names = g_strsplit(headings, "|", -1);
    for (char **name = names; *name != NULL; name++)
        sc_grid_add_column(grid, *name + (**name == '>'), **name == '>');
    return grid;
}

void sc_grid_free(ScGrid *grid)
{
    g_array_unref(grid->cells);
    g_free(grid->numeric);
    g_free(grid);
}

static void add_cell(ScGrid *grid, const char *text, double value)
{
    ScGridCell cell = {g_utf8_make_valid(text, -1), value};
    g_array_append_val(grid->cells, cell);
}

void sc_grid_add_column(ScGrid *grid, const char *heading, bool numeric)
{
    g_assert(grid->cells->len == (guint)grid->columns);
    grid->numeric = g_renew(bool, grid->numeric, grid->columns + 1);
    grid->numeric[grid->columns++] = numeric;
    add_cell(grid, heading, NAN);
}

void sc_grid_add(ScGrid *grid, const char *format, ...)
{
    SC_FORMATTED(text, format);
    add_cell(grid, text, NAN);
}

void sc_grid_add_count(ScGrid *grid, int64_t count)
{
    add_cell(grid, sc_grouped(count).text, (double)count);
}

void sc_grid_add_value(ScGrid *grid, ScQuantity quantity, double value)
{
    add_cell(grid, sc_quantity_text(quantity, value).text, value);
}

void sc_grid_add_duration(ScGrid *grid, double seconds)
{
    add_cell(grid, seconds > 0 ? sc_seconds_text(seconds).text : "-", seconds);
}

void sc_grid_add_worded(ScGrid *grid, double value, const char *format, ...)
{
    SC_FORMATTED(text, format);
    add_cell(grid, text, value);
}

static bool any_has(const cJSON *list, const char *path)
{
    for (const cJSON *object = list->child; object != NULL; object = object->next)
        if (sc_json_find(object, path) != NULL)
            return true;
    return false;
}

static void add_json(ScGrid *grid, ScQuantity quantity, const cJSON *json)
{
    if (cJSON_IsString(json))
        add_cell(grid, json->valuestring, NAN);
    else if (cJSON_IsBool(json))
        add_cell(grid, cJSON_IsTrue(json) ? "true" : "false", NAN);
    else
        sc_grid_add_value(grid, quantity, sc_json_number(json));
}

ScGrid *sc_grid_of_json(const cJSON *list, const ScField *fields)
{
    ScGrid *grid = sc_grid_new("");
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (const ScField *field = fields; list != NULL && field->heading != NULL; field++) {
        if (!any_has(list, field->path))
            continue;
        sc_grid_add_column(grid, field->heading, field->quantity != SC_AS_TEXT);
        g_ptr_array_add(shown, (void *)field);
    }
    for (const cJSON *object = list != NULL ? list->child : NULL; object; object = object->next) {
        for (guint i = 0; i < shown->len; i++) {
            const ScField *field = shown->pdata[i];
            add_json(grid, field->quantity, sc_json_find(object, field->path));
        }
    }
    return grid;
}

int sc_grid_rows(const ScGrid *grid)
{
    return grid->columns > 0 ? (int)grid->cells->len / grid->columns - 1 : 0;
}

const ScGridCell *sc_grid_cell(const ScGrid *grid, int row, int column)
{
    return &g_array_index(grid->cells, ScGridCell, (row + 1) * grid->columns + column);
}

static bool looks_like_formula(const char *cell)
{
    if (*cell == '\0' || strchr("=+-@\t\r", *cell) == NULL)
        return false;
    char *end = NULL;
    g_ascii_strtod(cell, &end);
    return *end != '\0';
}

char *sc_grid_csv(const ScGrid *grid)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < grid->cells->len; i++) {
        const ScGridCell *cell = &g_array_index(grid->cells, ScGridCell, i);
        g_autoptr(GString) text = g_string_new(cell->text);
        if (looks_like_formula(text->str))
            g_string_prepend_c(text, '\'');
        const char *quote = strpbrk(text->str, ",;\"\t\r\n") != NULL ? "\"" : "";
        g_string_replace(text, "\"", "\"\"", 0);
        g_string_append_printf(out, "%s%s%s%c", quote, text->str, quote,
                               (i + 1) % grid->columns == 0 ? '\n' : ',');
    }
    return g_string_free(out, FALSE);
}
