/* A table. Each cell has the text that people read and, if it is a number, the unrounded value
 * that a data frame gets. */
#pragma once

#include "sim/report/json.h"
#include "sim/report/words.h"

typedef struct {
    char *text;
    double value; /* NaN if the cell is only text */
} ScGridCell;

typedef struct {
    int columns;
    bool *numeric; /* by column */
    GArray *cells; /* of ScGridCell, row by row; the first row is the headings */
    /* If it is not 0, a screen without --details shows only this many rows, and says so. */
    int screen_rows;
} ScGrid;

/* Headings are separated by '|'. One that starts with '>' heads numbers, which align right. */
ScGrid *sc_grid_new(const char *headings);
void sc_grid_free(ScGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScGrid, sc_grid_free)

/* Adds a column whose heading is taken as it is. Only before the first cell. */
void sc_grid_add_column(ScGrid *grid, const char *heading, bool numeric);

/* Each of these fills the next cell; a full row starts another. */
void sc_grid_add(ScGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sc_grid_add_count(ScGrid *grid, int64_t count);
/* A value that is NaN shows as "-". */
void sc_grid_add_value(ScGrid *grid, ScQuantity quantity, double value);
/* A time of 0, for something that did not happen, shows as "-". */
void sc_grid_add_duration(ScGrid *grid, double seconds);
/* A number in words of your own, such as "69 of 256". */
void sc_grid_add_worded(ScGrid *grid, double value, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A column that shows one field of JSON objects. `path` is as for sc_json_find. */
typedef struct {
    const char *heading, *path;
    ScQuantity quantity;
} ScField;

/* A row for each object of a JSON list, so that a table need not repeat the code that made the
 * report's data. `fields` ends with {0}. A field that no object has gets no column. */
ScGrid *sc_grid_of_json(const cJSON *list, const ScField *fields);

/* Not counting the headings. */
int sc_grid_rows(const ScGrid *grid);

/* Row -1 is the headings. */
const ScGridCell *sc_grid_cell(const ScGrid *grid, int row, int column);

/* The cells' text. What a spreadsheet would take for a formula gets a leading apostrophe.
 * For g_free. */
char *sc_grid_csv(const ScGrid *grid);
