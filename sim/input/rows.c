/* A cell is quoted, or a list in brackets, or plain. Lines end with LF, CRLF or CR. The NUL after
 * the text lets the scans look one byte ahead. */
#include "sim/input/rows.h"

#include <string.h>

typedef struct {
    ScSubstring separator;
    bool runs, last;
    bool stops[256], blanks[256];
    const char *at, *end;
    int64_t line;
    bool escaped_quotes;
} Scanner;

typedef enum { CELL_OK, CELL_PLAIN_AFTER_ALL, CELL_INCOMPLETE, CELL_OPEN_QUOTE } CellStatus;

ScRowSplitter *sc_rows_new(void)
{
    ScRowSplitter *rows = g_new0(ScRowSplitter, 1);
    rows->rows = g_array_new(FALSE, FALSE, sizeof(ScRow));
    return rows;
}

void sc_rows_free(ScRowSplitter *rows)
{
    if (rows == NULL)
        return;
    g_array_unref(rows->rows);
    g_free(rows->cells);
    g_free(rows);
}

static const char *skip_blanks(const Scanner *scanner, const char *at)
{
    while (scanner->blanks[(guchar)*at])
        at++;
    return at;
}

static bool at_line_end(const Scanner *scanner, const char *at)
{
    return *at == '\n' || *at == '\r' || at == scanner->end;
}

static bool at_cell_end(const Scanner *scanner, const char *at)
{
    if (!scanner->stops[(guchar)*at])
        return false;
    if (at_line_end(scanner, at))
        return true;
    return *at != '\0' && (scanner->separator.length == 1 ||
                           strncmp(at, scanner->separator.start, scanner->separator.length) == 0);
}

/* Where the cell ends if nothing but blanks is left of it, else NULL. */
static const char *end_after(const Scanner *scanner, const char *at)
{
    if (!at_cell_end(scanner, at))
        at = skip_blanks(scanner, at);
    return at_cell_end(scanner, at) ? at : NULL;
}

/* Spark writes a quote as \", where others write "". The cell's first quote tells which. Returns
 * the closing quote, the end of the text if there is none yet, or NULL if the cell is not of that
 * kind. */
static const char *close_after_backslashes(const Scanner *scanner, const char *start)
{
    const char *at = memchr(start, '"', (size_t)(scanner->end - start));
    if (at == NULL || at[-1] != '\\' || at_cell_end(scanner, at + 1))
        return NULL;
    for (at++; at < scanner->end && *at != '"' && *at != '\n' && *at != '\r'; at++)
        at += *at == '\\' && at + 1 < scanner->end;
    if (at == scanner->end)
        return scanner->last ? NULL : at;
    return *at == '"' && end_after(scanner, at + 1) != NULL ? at : NULL;
}

static CellStatus scan_quoted(Scanner *scanner, ScSubstring *cell)
{
    const char *start = scanner->at + 1, *close = close_after_backslashes(scanner, start);
    const char *at = close != NULL ? close : start;
    int64_t lines = 0;
    bool escaped = close != NULL;
    for (; at < scanner->end && (*at != '"' || at[1] == '"'); at++) {
        lines += *at == '\n' || (*at == '\r' && at[1] != '\n');
        escaped |= *at == '"';
        at += *at == '"';
    }
    if (at == scanner->end)
        return scanner->last ? CELL_OPEN_QUOTE : CELL_INCOMPLETE;
    const char *end = end_after(scanner, at + 1);
    if (end == NULL && !scanner->last && (size_t)(scanner->end - at) <= scanner->separator.length)
        return CELL_INCOMPLETE;
    if (end == NULL) /* "Weird Al" Yankovic */
        return lines == 0 ? CELL_PLAIN_AFTER_ALL : CELL_OPEN_QUOTE;
    *cell = (ScSubstring){start, (size_t)(at - start)};
    scanner->at = end;
    scanner->line += lines;
    scanner->escaped_quotes |= escaped;
    return CELL_OK;
}

/* [1, 2] is one cell, also without quotes around it. */
static bool scan_bracketed(Scanner *scanner, ScSubstring *cell)
{
    const char *close = scanner->at + 1 + strcspn(scanner->at + 1, "[]\r\n");
    const char *end = *close == ']' ? end_after(scanner, close + 1) : NULL;
    if (end == NULL)
        return false;
    *cell = (ScSubstring){scanner->at, (size_t)(close + 1 - scanner->at)};
    scanner->at = end;
    return true;
}

static void scan_plain(Scanner *scanner, ScSubstring *cell)
{
    const char *start = scanner->at, *at = start;
    for (;; at++) {
        while (!scanner->stops[(guchar)*at])
            at++;
        if (at_cell_end(scanner, at))
            break;
    }
    scanner->at = at;
    while (at > start && scanner->blanks[(guchar)at[-1]])
        at--;
    *cell = (ScSubstring){start, (size_t)(at - start)};
}

static CellStatus scan_cell(Scanner *scanner, ScSubstring *cell)
{
    scanner->at = skip_blanks(scanner, scanner->at);
    if (*scanner->at == '"') {
        CellStatus status = scan_quoted(scanner, cell);
        if (status != CELL_PLAIN_AFTER_ALL)
            return status;
    }
    if (*scanner->at != '[' || !scan_bracketed(scanner, cell))
        scan_plain(scanner, cell);
    return CELL_OK;
}

static ScSubstring *new_cell(ScRowSplitter *rows)
{
    if (rows->cell_count == rows->cell_capacity) {
        rows->cell_capacity = 2 * rows->cell_capacity + 256;
        rows->cells = g_renew(ScSubstring, rows->cells, rows->cell_capacity);
    }
    return &rows->cells[rows->cell_count++];
}

/* Up to the end of the line. False if the row cannot be finished. */
static bool scan_cells(Scanner *scanner, ScRowSplitter *rows, ScRow *row)
{
    for (;;) {
        CellStatus status = scan_cell(scanner, new_cell(rows));
        if (status == CELL_OPEN_QUOTE)
            rows->status = SC_SPLIT_OPEN_QUOTE;
        if (++row->cell_count > SC_MAX_ROW_CELLS)
            rows->status = SC_SPLIT_TOO_WIDE;
        if (status != CELL_OK || rows->status != SC_SPLIT_OK)
            return false;
        if (scanner->runs)
            scanner->at = skip_blanks(scanner, scanner->at);
        if (at_line_end(scanner, scanner->at))
            return true;
        if (!scanner->runs)
            scanner->at += scanner->separator.length;
    }
}

static bool scan_line_end(Scanner *scanner)
{
    if (scanner->at == scanner->end)
        return scanner->last;
    if (*scanner->at == '\r' && scanner->at + 1 == scanner->end && !scanner->last)
        return false;
    scanner->at += scanner->at[0] == '\r' && scanner->at[1] == '\n' ? 2 : 1;
    scanner->line++;
    return true;
}

/* Databases' shells draw a rule under the header, and end with a line such as "(64 rows)". Returns
 * the end of such a line, or else `start`. */
static const char *skip_decoration(const Scanner *scanner, const char *start)
{
    const char *end = start;
    if (*start == '(' && g_ascii_isdigit(start[1])) {
        end += 1 + strspn(start + 1, "0123456789");
        static const char *const endings[] = {" row)", " rows)", " rows affected)", ""};
        const char *const *ending = endings;
        while (strncmp(end, *ending, strlen(*ending)) != 0)
            ending++;
        end = **ending != '\0' ? end + strlen(*ending) : start;
    } else if (*start == '-' || *start == '+' || *start == '=' || *start == '|') {
        size_t length = strspn(start, "-+=|:,; \t");
        if (memmem(start, length, "---", 3) != NULL || memmem(start, length, "===", 3) != NULL)
            end += length;
    }
    return at_line_end(scanner, end) ? end : start;
}

static bool scan_row(Scanner *scanner, ScRowSplitter *rows)
{
    /* Each of several files that were joined may start with a byte-order mark. */
    if (scanner->at[0] == '\xef' && scanner->at[1] == '\xbb' && scanner->at[2] == '\xbf')
        scanner->at += 3;
    ScRow row = {(uint32_t)rows->cell_count, 0, scanner->line, scanner->at, false};
    const char *first = skip_decoration(scanner, skip_blanks(scanner, scanner->at));
    /* Old tools end a file with Ctrl-Z. */
    if (*first == '\x1a' && first + 1 == scanner->end)
        first++;
    if (at_line_end(scanner, first)) {
        scanner->at = first;
        return scan_line_end(scanner);
    }
    scanner->escaped_quotes = false;
    if (!scan_cells(scanner, rows, &row) || !scan_line_end(scanner))
        return false;
    row.has_escaped_quotes = scanner->escaped_quotes;
    g_array_append_val(rows->rows, row);
    return true;
}

void sc_rows_split(ScRowSplitter *rows, ScDialect dialect, ScSubstring text, bool last,
                   int64_t line, guint max_rows)
{
    Scanner scanner = {.separator = sc_span(dialect.separator),
                       .runs = dialect.runs,
                       .last = last,
                       .stops = {['\0'] = true, ['\n'] = true, ['\r'] = true},
                       .at = text.start,
                       .end = text.start + text.length,
                       .line = line};
    scanner.stops[(guchar)dialect.separator[0]] = true;
    scanner.stops['\t'] |= dialect.runs;
    scanner.blanks[' '] = dialect.runs || !scanner.stops[' '];
    scanner.blanks['\t'] = dialect.runs || !scanner.stops['\t'];

    g_array_set_size(rows->rows, 0);
    rows->cell_count = 0;
    rows->status = SC_SPLIT_OK;
    do {
        rows->rest = scanner.at;
        rows->rest_line = scanner.line;
    } while (scanner.at < scanner.end && rows->rows->len < max_rows && scan_row(&scanner, rows));
}

uint32_t sc_rows_width(const ScRowSplitter *rows, const ScRow *row)
{
    uint32_t width = row->cell_count;
    while (width > 0 && rows->cells[row->first_cell + width - 1].length == 0)
        width--;
    return width;
}

size_t sc_unescape_quotes(char *text, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        bool before_quote = i + 1 < length && text[i + 1] == '"';
        i += before_quote &&
             (text[i] == '"' || (text[i] == '\\' && (i + 2 == length || text[i + 2] != '"')));
        text[kept++] = text[i];
    }
    return kept;
}

ScNames *sc_rows_names(const ScRowSplitter *rows, const ScRow *row)
{
    ScNames *names = sc_names_new();
    for (uint32_t i = 0; i < row->cell_count; i++) {
        ScSubstring cell = sc_rows_cell(rows, row, i);
        g_autofree char *text = g_strndup(cell.start, cell.length);
        if (sc_rows_was_quoted(row, cell))
            text[sc_unescape_quotes(text, strlen(text))] = '\0';
        sc_names_add(names, g_strstrip(text));
    }
    return names;
}
