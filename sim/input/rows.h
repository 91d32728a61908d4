/* Splits delimited text into rows of cells, without changing or copying it. */
#pragma once

#include <glib.h>

#include "sim/input/columns.h"

enum { SC_MAX_ROW_BYTES = 16 << 20, SC_MAX_ROW_CELLS = (1 << 20) + 1024 };

typedef struct {
    const char *separator; /* "" if a row is one cell */
    bool runs;             /* a run of spaces and tabs is one separator */
} ScDialect;

typedef struct {
    uint32_t first_cell, cell_count;
    int64_t line;      /* on which it starts */
    const char *start; /* of its text */
    bool has_escaped_quotes;
} ScRow;

typedef enum {
    SC_SPLIT_OK,         /* as far as the text has whole rows, or to the limit on rows */
    SC_SPLIT_OPEN_QUOTE, /* the next row has a quote that is not closed, or is closed amid a cell */
    SC_SPLIT_TOO_WIDE,   /* the next row has more than SC_MAX_ROW_CELLS */
} ScSplitStatus;

typedef struct {
    GArray *rows;       /* of ScRow; blank lines and rules of dashes are left out */
    ScSubstring *cells; /* without the quotes and spaces around them */
    size_t cell_count, cell_capacity;
    const char *rest; /* where splitting stopped */
    int64_t rest_line;
    ScSplitStatus status;
} ScRowSplitter;

ScRowSplitter *sc_rows_new(void);
void sc_rows_free(ScRowSplitter *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScRowSplitter, sc_rows_free)

/* Replaces the rows. A NUL must follow the text, which starts on line `line`; unless it is the
 * `last` of the file, a row that reaches its end is left for the next time. */
void sc_rows_split(ScRowSplitter *rows, ScDialect dialect, ScSubstring text, bool last,
                   int64_t line, guint max_rows);

static inline const ScRow *sc_rows_at(const ScRowSplitter *rows, guint index)
{
    return &g_array_index(rows->rows, ScRow, index);
}

/* Empty if the row has no such cell. */
static inline ScSubstring sc_rows_cell(const ScRowSplitter *rows, const ScRow *row, uint32_t column)
{
    return column < row->cell_count ? rows->cells[row->first_cell + column] : (ScSubstring){"", 0};
}

/* The number of cells up to the last one that is not empty. */
uint32_t sc_rows_width(const ScRowSplitter *rows, const ScRow *row);

static inline bool sc_rows_was_quoted(const ScRow *row, ScSubstring cell)
{
    return cell.start > row->start && cell.start[-1] == '"';
}

/* Makes each "" or \" of a quoted cell one quote, in place. Returns the new length. */
size_t sc_unescape_quotes(char *text, size_t length);

ScNames *sc_rows_names(const ScRowSplitter *rows, const ScRow *row);
