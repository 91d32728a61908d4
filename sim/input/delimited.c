/* The reader of text files. A chunk is the whole rows in the stream's window. The lines of JSON and
 * libsvm files are cut apart here too, and handed to fields.c. */
#include <string.h>

#include "sim/base/text.h"
#include "sim/input/columns.h"
#include "sim/input/fields.h"
#include "sim/input/formats.h"
#include "sim/input/layout.h"

enum {
    SAMPLE_BYTES = 64 << 10,
    FIELDS_SAMPLE_BYTES = 1 << 20,
    SAMPLE_LINES = 40,
    CHUNK_ROWS = 1024
};

#define ONE_LIST_ADVICE                                                                            \
    "if each line is one list, set data.separator to none and data.list_separator to the mark"

typedef struct {
    ScPositions positions;
    const char *list_separator; /* that the header declares */
    GArray *spans, *starts;
} Selection;

typedef struct {
    ScTextLayout layout;
    ScFields *fields; /* NULL in delimited text */
    ScRowSplitter *rows;
    Selection *selections;
    guint selection_count;
    uint32_t max_width; /* more cells than this in a row are a mistake */
    int64_t line;       /* of the window's start */
    bool had_empty_row;
} Delimited;

static void free_state(void *state)
{
    Delimited *text = state;
    for (guint i = 0; i < text->selection_count; i++) {
        g_array_unref(text->selections[i].spans);
        g_array_unref(text->selections[i].starts);
    }
    g_free(text->selections);
    sc_names_free(text->layout.header);
    sc_fields_free(text->fields);
    sc_rows_free(text->rows);
    g_free(text);
}

static char *place_of_line(const ScReader *reader, int64_t line)
{
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, reader->name, line);
}

static char *place(const ScReader *reader, int64_t row)
{
    const Delimited *text = reader->state;
    return place_of_line(reader, sc_rows_at(text->rows, (guint)row)->line);
}

static double progress(const ScReader *reader)
{
    return sc_byte_stream_progress(reader->stream);
}

static bool refuse_row(const ScReader *reader, GError **error)
{
    const Delimited *text = reader->state;
    g_autofree char *at = place_of_line(reader, text->line);
    if (text->rows->status == SC_SPLIT_OPEN_QUOTE)
        return sc_bad_input(error,
                            "%s: a quote opens a cell here and is not closed at a cell's end; "
                            "close it, or write a quote that is text as \"\" in a quoted cell",
                            at);
    if (text->rows->status == SC_SPLIT_TOO_WIDE)
        return sc_bad_input(error, "%s: the line has more than %s cells, which is the limit", at,
                            sc_grouped(SC_MAX_ROW_CELLS).text);
    return sc_bad_input(error,
                        "%s: the line is longer than 16 MiB, which is the limit; is a quote not "
                        "closed, or are the line ends missing?",
                        at);
}

/* Splits off at least one row, unless the file has ended. */
static bool split_rows(ScReader *reader, ScDialect dialect, guint max_rows, GError **error)
{
    Delimited *text = reader->state;
    ScByteStream *stream = reader->stream;
    for (;;) {
        size_t visible = MIN(stream->size, SC_MAX_ROW_BYTES + 2);
        bool last = stream->ended && visible == stream->size;
        char hidden = stream->data[visible];
        stream->data[visible] = '\0';
        sc_rows_split(text->rows, dialect, (ScSubstring){stream->data, visible}, last, text->line,
                      max_rows);
        stream->data[visible] = hidden;
        size_t used = (size_t)(text->rows->rest - stream->data);
        sc_byte_stream_consume(stream, used);
        text->line = text->rows->rest_line;
        if (text->rows->rows->len > 0 || (last && stream->size == 0))
            return true;
        if (text->rows->status != SC_SPLIT_OK || visible - used > SC_MAX_ROW_BYTES)
            return refuse_row(reader, error);
        if (!sc_byte_stream_fill(stream, MIN(2 * stream->size + 1, SC_MAX_ROW_BYTES + 2), error))
            return false;
    }
}

static void unescape_quotes(const ScReader *reader, ScRowSplitter *rows, const ScRow *row)
{
    for (uint32_t column = 0; column < row->cell_count; column++) {
        ScSubstring *cell = &rows->cells[row->first_cell + column];
        char *writable = reader->stream->data + (cell->start - reader->stream->data);
        if (sc_rows_was_quoted(row, *cell))
            cell->length = sc_unescape_quotes(writable, cell->length);
    }
}

/* As in files that were joined with cat. */
static bool repeats_header(const Delimited *text, const ScRow *row)
{
    const ScNames *header = text->layout.header;
    if (text->layout.commented && row->start[0] == '#' &&
        (row->start[1] == ' ' || text->fields != NULL))
        return true;
    if (header == NULL || header->list->len != row->cell_count)
        return false;
    /* A header of one or two numbers could as well be data. */
    bool sure = row->cell_count > 2;
    for (guint i = 0; i < row->cell_count; i++) {
        if (!sc_span_equal(sc_rows_cell(text->rows, row, i), sc_span(sc_names_at(header, i))))
            return false;
        sure |= !g_ascii_isdigit(*sc_names_at(header, i));
    }
    return sure;
}

static bool refuse_width(const ScReader *reader, const ScRow *row, GError **error)
{
    const Delimited *text = reader->state;
    g_autofree char *at = place_of_line(reader, row->line);
    bool named = text->layout.header != NULL;
    return sc_bad_input(
        error,
        "%s: has %u cells, but %s %u\n  put quotes around a cell that holds the "
        "separator; for a list that runs to the end of the line, write `column: %u-`%s",
        at, sc_rows_width(text->rows, row), named ? "the header has" : "the first lines have",
        text->max_width, text->max_width, named ? "" : "\n  " ONE_LIST_ADVICE);
}

/* A spreadsheet writes such a line for an empty row, and pandas for a sample without values. */
static bool skips_as_empty(ScReader *reader, const ScRow *row)
{
    Delimited *text = reader->state;
    if (row->cell_count < 2 || sc_rows_width(text->rows, row) > 0)
        return false;
    if (reader->config->empty_rows == SC_EMPTY_ROWS_WARN && !text->had_empty_row)
        sc_reader_warn(reader,
                       "line %" G_GINT64_FORMAT " has only separators, and is taken as a sample "
                       "without IDs; set data.empty_rows to skip or keep such lines",
                       row->line);
    text->had_empty_row = true;
    return reader->config->empty_rows == SC_EMPTY_ROWS_SKIP;
}

static bool tidy_rows(ScReader *reader, GError **error)
{
    Delimited *text = reader->state;
    GArray *rows = text->rows->rows;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        ScRow row = g_array_index(rows, ScRow, i);
        if (row.has_escaped_quotes)
            unescape_quotes(reader, text->rows, &row);
        if (repeats_header(text, &row) || skips_as_empty(reader, &row))
            continue;
        if (row.cell_count > text->max_width && sc_rows_width(text->rows, &row) > text->max_width)
            return refuse_width(reader, &row, error);
        g_array_index(rows, ScRow, kept++) = row;
    }
    g_array_set_size(rows, kept);
    return true;
}

static ScCells select_cells(const ScRowSplitter *rows, Selection *selection)
{
    uint32_t first = (uint32_t)selection->positions.first, end = (uint32_t)selection->positions.end;
    ScCells cells = {.text = true,
                     .list_separator = selection->list_separator,
                     .width = 1,
                     .stride = 1,
                     .identity = (int64_t)end << 32 | first};
    guint count = rows->rows->len;
    if (end == first + 1) {
        ScSubstring *spans = (ScSubstring *)g_array_set_size(selection->spans, count)->data;
        for (guint i = 0; i < count; i++)
            spans[i] = sc_rows_cell(rows, sc_rows_at(rows, i), first);
        cells.values = spans;
        return cells;
    }
    uint32_t *starts = (uint32_t *)g_array_set_size(selection->starts, count + 1)->data;
    g_array_set_size(selection->spans, 0);
    starts[0] = 0;
    for (guint i = 0; i < count; i++) {
        const ScRow *row = sc_rows_at(rows, i);
        if (row->cell_count > first)
            g_array_append_vals(selection->spans, rows->cells + row->first_cell + first,
                                MIN(end, row->cell_count) - first);
        starts[i + 1] = selection->spans->len;
    }
    cells.values = selection->spans->data;
    cells.starts = starts;
    return cells;
}

static bool next(ScReader *reader, GError **error)
{
    Delimited *text = reader->state;
    bool ended;
    do {
        if (!split_rows(reader, text->layout.dialect, CHUNK_ROWS, error))
            return false;
        ended = text->rows->rows->len == 0;
        if (!tidy_rows(reader, error))
            return false;
    } while (!ended && text->rows->rows->len == 0);
    reader->rows = text->rows->rows->len;
    if (text->fields != NULL)
        return sc_fields_read(text->fields, text->rows, error);
    for (guint i = 0; i < text->selection_count; i++)
        reader->cells[i] = select_cells(text->rows, &text->selections[i]);
    return true;
}

static bool skip_lines(ScReader *reader, GError **error)
{
    Delimited *text = reader->state;
    ScByteStream *stream = reader->stream;
    while (text->line <= reader->config->skip_lines) {
        if (!sc_byte_stream_fill(stream, 2, error))
            return false;
        if (stream->size == 0)
            break;
        char first = stream->data[0];
        text->line += first == '\n' || (first == '\r' && stream->data[1] != '\n');
        sc_byte_stream_consume(stream, 1);
    }
    return true;
}

static guint count_lines(const ScByteStream *stream)
{
    guint lines = 0;
    for (size_t i = 1; i < stream->size && lines < SAMPLE_LINES; i++)
        lines += (stream->data[i] == '\n' || stream->data[i] == '\r') && stream->data[i - 1] > '\r';
    return lines;
}

/* Widens the window to enough lines to tell the layout by. */
static bool read_sample(ScReader *reader, GError **error)
{
    ScByteStream *stream = reader->stream;
    for (size_t size = SAMPLE_BYTES;; size *= 4) {
        if (!sc_byte_stream_fill(stream, size, error))
            return false;
        if (memchr(stream->data, '\0', MIN(stream->size, SAMPLE_BYTES)) != NULL)
            return sc_bad_input(error,
                                "%s: is not text, npy, npz or TFRecord: it has NUL bytes\n"
                                "  if it is UTF-16 without a byte-order mark, set data.encoding: "
                                "utf-16le",
                                reader->name);
        guint lines = count_lines(stream);
        if (stream->ended || lines == SAMPLE_LINES || (lines > 0 && size >= SC_MAX_ROW_BYTES / 16))
            break;
        if (size >= SC_MAX_ROW_BYTES)
            return lines > 0 || refuse_row(reader, error);
    }
    return true;
}

static bool first_cells_count_up(ScReader *reader)
{
    Delimited *text = reader->state;
    const ScByteStream *stream = reader->stream;
    sc_rows_split(text->rows, text->layout.dialect, (ScSubstring){stream->data, stream->size},
                  stream->ended, text->line, CHUNK_ROWS);
    ScSubstring last = {"", 0};
    for (guint i = 0; i < text->rows->rows->len; i++) {
        ScSubstring key = sc_rows_cell(text->rows, sc_rows_at(text->rows, i), 0);
        if (key.length < last.length ||
            (key.length == last.length && memcmp(key.start, last.start, key.length) <= 0))
            return false;
        last = key;
    }
    return true;
}

static void add_position(ScReader *reader, uint32_t column, const char *suffix, const char *title)
{
    g_autofree char *name = g_strdup_printf("%u%s", column + 1, suffix);
    sc_reader_add_column(reader, name, title);
}

/* Lines of unequal length are lists, after a key if their first cells count up. */
static void list_columns(ScReader *reader)
{
    const ScTextLayout *layout = &((Delimited *)reader->state)->layout;
    const ScNames *header = layout->header;
    if (header == NULL && layout->ragged) {
        bool keyed = first_cells_count_up(reader);
        if (keyed)
            add_position(reader, 0, "", NULL);
        add_position(reader, keyed, "-", NULL);
        return;
    }
    if (header == NULL && !layout->uniform)
        sc_reader_warn(reader,
                       "lines differ in length, and are taken as a table; " ONE_LIST_ADVICE);
    uint32_t count = header != NULL ? header->list->len : layout->width;
    for (uint32_t i = 0; i < count; i++) {
        const char *name = header != NULL ? sc_names_at(header, i) : "";
        bool usable = *name != '\0' && g_utf8_validate(name, -1, NULL) &&
                      sc_names_find(header, name) == (int)i;
        ScPositions positions;
        if (i + 1 == count && layout->ragged && layout->width > count)
            add_position(reader, i, "-", usable ? name : NULL);
        else if (header != NULL && i == 0 && *name == '\0')
            add_position(reader, i, "", "Unnamed: 0"); /* as pandas calls the index that it saved */
        else if (!usable || sc_column_positions(name, &positions) || strcmp(name, "0") == 0)
            add_position(reader, i, "", usable ? name : NULL);
        else
            sc_reader_add_column(reader, name, NULL);
    }
}

static uint32_t column_count(const ScTextLayout *layout)
{
    return MAX(layout->width, layout->header != NULL ? layout->header->list->len : 0);
}

static bool refuse_name_without_header(const ScReader *reader, const char *name, GError **error)
{
    g_autofree char *quoted = sc_span_quote(sc_span(name));
    return sc_bad_input(error,
                        "%s: has no header with a column %s; set `column` to a position from 1",
                        reader->name, quoted);
}

/* A number is a position, unless the header has it as a name and it is quoted or too large. */
static bool find_column(const ScReader *reader, const ScColumn *column, ScPositions *positions,
                        GError **error)
{
    const ScTextLayout *layout = &((Delimited *)reader->state)->layout;
    const char *name = column->name;
    uint32_t width = column_count(layout);
    bool in_header = layout->header != NULL && sc_names_find_exactly(layout->header, name) >= 0;
    if (sc_column_positions(name, positions) &&
        !(in_header && (column->quoted || (uint32_t)positions->first >= width))) {
        if (width == 0 || (uint32_t)positions->first < width ||
            (!layout->uniform && layout->header == NULL))
            return true;
        g_autofree char *separator = g_strescape(layout->dialect.separator, NULL);
        return sc_bad_input(error, "%s: has no column %s: its lines have %u, separated by \"%s\"",
                            reader->name, name, width, separator);
    }
    int index = layout->header != NULL ? sc_names_find(layout->header, name) : 0;
    *positions = (ScPositions){index, index + 1};
    if (layout->header == NULL)
        return width <= 1 || refuse_name_without_header(reader, name, error);
    return index >= 0 || sc_column_not_found(reader->name, layout->header, name, true, error);
}

/* In a file of histories, the last column that is read takes the rest of the line. Returns the most
 * cells that a line may have. */
static uint32_t settle_line_ends(ScReader *reader)
{
    Delimited *text = reader->state;
    const ScTextLayout *layout = &text->layout;
    int32_t end = 0;
    bool stated = false;
    for (guint i = 0; i < text->selection_count; i++)
        end = MAX(end, text->selections[i].positions.end);
    for (guint i = 0; i < text->selection_count; i++)
        stated |=
            text->selections[i].positions.end == end &&
            g_strcmp0(sc_reader_column(reader, i)->list_separator, layout->dialect.separator) == 0;
    bool longer = layout->width > (uint32_t)end, extend;
    if (layout->header != NULL) {
        extend = (uint32_t)end == layout->header->list->len &&
                 (stated || (longer && layout->ragged && layout->dialect.runs));
    } else {
        extend = stated || (longer && layout->ragged && layout->dialect.runs && end > 1);
        if (longer && layout->ragged && !stated)
            sc_reader_warn(reader,
                           extend ? "lines differ in length, so column %d runs to the end of the "
                                    "line; write `column: %d-` to say so"
                                  : "lines differ in length, and nothing after column %d is read; "
                                    "`column: %d-` reads to the end of the line",
                           end, end);
    }
    for (guint i = 0; extend && i < text->selection_count; i++)
        if (text->selections[i].positions.end == end)
            text->selections[i].positions.end = SC_TO_THE_END;
    if (extend || end == SC_TO_THE_END ||
        (longer && layout->ragged && (layout->header == NULL || layout->dialect.runs)))
        return UINT32_MAX;
    return layout->header != NULL ? layout->header->list->len : MAX(layout->width, (uint32_t)end);
}

/* A RecBole header says whether a column holds lists. */
static const char *declared_separator(const ScNames *header, guint column)
{
    const char *type = header != NULL && column < header->list->len
                           ? sc_declared_type(sc_names_at(header, column))
                           : "";
    return g_str_has_suffix(type, "_seq") ? " " : *type != '\0' ? "" : NULL;
}

static bool select_columns(ScReader *reader, GError **error)
{
    Delimited *text = reader->state;
    text->selections = g_new0(Selection, reader->columns->len);
    for (guint i = 0; i < reader->columns->len; i++) {
        Selection *selection = &text->selections[text->selection_count++];
        selection->spans = g_array_sized_new(FALSE, FALSE, sizeof(ScSubstring), 1);
        selection->starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        const char *name = sc_reader_column(reader, i)->name;
        if (!find_column(reader, sc_reader_column(reader, i), &selection->positions, error))
            return false;
        selection->list_separator =
            declared_separator(text->layout.header, (guint)selection->positions.first);
        /* A lone column without a header answers to one name, whatever it is. */
        ScPositions positions;
        if (text->layout.header == NULL && text->layout.width == 1 &&
            !sc_column_positions(name, &positions) &&
            strcmp(name, sc_reader_column(reader, 0)->name) != 0)
            return refuse_name_without_header(reader, name, error);
    }
    text->max_width = settle_line_ends(reader);
    return true;
}

static bool start_fields(ScReader *reader, GError **error)
{
    Delimited *text = reader->state;
    ScByteStream *stream = reader->stream;
    text->layout.dialect.separator = "";
    text->layout.commented = true;
    text->max_width = UINT32_MAX;
    if (!sc_byte_stream_fill(stream, FIELDS_SAMPLE_BYTES, error))
        return false;
    sc_rows_split(text->rows, text->layout.dialect, (ScSubstring){stream->data, stream->size},
                  stream->ended, text->line, G_MAXUINT);
    text->fields = sc_fields_new(reader, text->rows, stream->ended, error);
    return text->fields != NULL;
}

bool sc_delimited_start(ScReader *reader, GError **error)
{
    static const ScReaderMethods methods = {next, place, progress, free_state};
    Delimited *text = reader->state = g_new0(Delimited, 1);
    reader->methods = &methods;
    text->rows = sc_rows_new();
    text->line = 1;
    if (!sc_byte_stream_start_text(reader->stream, reader->config->encoding, error) ||
        !skip_lines(reader, error) || !read_sample(reader, error))
        return false;

    reader->format = sc_fields_format(reader);
    if (reader->format != SC_FORMAT_TEXT)
        return start_fields(reader, error);
    text->layout = sc_text_layout_detect(reader, text->line);
    sc_byte_stream_consume(reader->stream, text->layout.data_start);
    text->line = text->layout.data_line;
    reader->text.separator = text->layout.dialect.separator;
    reader->text.header = text->layout.header != NULL;
    reader->text.title_lines = text->layout.title_lines;
    if (!reader->lists_columns)
        return select_columns(reader, error);
    if (column_count(&text->layout) > SC_MAX_LISTED_COLUMNS &&
        (text->layout.header != NULL || !text->layout.ragged))
        return sc_bad_input(
            error, "%s: has more than %s columns, which is the limit for a draft; " ONE_LIST_ADVICE,
            reader->name, sc_grouped(SC_MAX_LISTED_COLUMNS).text);
    list_columns(reader);
    return select_columns(reader, error);
}
