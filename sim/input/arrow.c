/* The reader of Arrow streams, which the library's caller opens: data in memory, and Parquet files.
 * A column is a path from the record batch down through structs and lists to an array of numbers
 * or text. All values under one row belong to that sample. Plain numbers are not copied. */
#include "sim/input/arrow.h"

#include <string.h>

#include "sim/input/columns.h"
#include "sim/input/formats.h"
#include "sim/input/npy_stream.h"

enum { CHUNK_ROWS = 1024, MAX_DEPTH = 16, MAX_CHUNK_VALUES = 1 << 28 };

typedef enum {
    STRUCT,
    LIST,
    LARGE_LIST,
    FIXED_LIST,
    NUMBERS, /* this and the rest hold values */
    BITS,
    NULLS,
    TEXT,
    LARGE_TEXT,
    FIXED_TEXT,
    TEXT_VIEW,
    UNSUPPORTED,
} Layout;

typedef struct {
    Layout layout;
    ScNpyType type; /* of NUMBERS */
    int64_t size;   /* of a fixed list or text */
    int64_t child;  /* the one that leads to the column */
} Level;

typedef struct {
    Level levels[MAX_DEPTH];
    int depth;    /* levels[depth] is the array of values, or of indices into a dictionary */
    Level values; /* that array, or its dictionary */
    bool encoded, listed;
    const struct ArrowSchema *schema; /* of the values */
} Column;

typedef struct {
    const Column *column;
    const struct ArrowArray *arrays[MAX_DEPTH]; /* per level, in the present record batch */
    uint32_t starts[CHUNK_ROWS + 1];
    GByteArray *copies, *missing;
} Cursor;

typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int64_t row_in_batch, rows_before;
    GArray *columns; /* of Column: all of the stream's */
    ScNames *names;  /* per column */
    Cursor *cursors; /* per column of the reader */
    guint cursor_count;
} Arrow;

static void free_state(void *state)
{
    Arrow *arrow = state;
    if (arrow->batch.release != NULL)
        arrow->batch.release(&arrow->batch);
    if (arrow->schema.release != NULL)
        arrow->schema.release(&arrow->schema);
    if (arrow->stream.release != NULL)
        arrow->stream.release(&arrow->stream);
    for (guint i = 0; i < arrow->cursor_count; i++) {
        g_byte_array_unref(arrow->cursors[i].copies);
        g_byte_array_unref(arrow->cursors[i].missing);
    }
    g_free(arrow->cursors);
    g_array_unref(arrow->columns);
    sc_names_free(arrow->names);
    g_free(arrow);
}

static char *place(const ScReader *reader, int64_t row)
{
    const Arrow *arrow = reader->state;
    return g_strdup_printf("%s: row %" G_GINT64_FORMAT, reader->name, arrow->rows_before + row);
}

static double progress(G_GNUC_UNUSED const ScReader *reader)
{
    return -1;
}

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static bool may_have_nulls(const struct ArrowArray *array)
{
    return array->null_count != 0 && array->n_buffers > 0 && array->buffers[0] != NULL;
}

static bool is_null(const struct ArrowArray *array, int64_t index)
{
    return may_have_nulls(array) && !bit_at(array->buffers[0], array->offset + index);
}

/* Where the children or the bytes of element `index` start. */
static inline int64_t start_of(const Level *level, const struct ArrowArray *array, int64_t index)
{
    index += array->offset;
    if (level->layout == LIST || level->layout == TEXT)
        return ((const int32_t *)array->buffers[1])[index];
    if (level->layout == LARGE_LIST || level->layout == LARGE_TEXT)
        return ((const int64_t *)array->buffers[1])[index];
    return index * level->size;
}

/* The first value under element `index` of a level. */
static inline int64_t first_value(const Cursor *cursor, int level, int64_t index)
{
    for (; level < cursor->column->depth; level++)
        index = start_of(&cursor->column->levels[level], cursor->arrays[level], index);
    return index;
}

static ScSubstring text_at(const Level *level, const struct ArrowArray *array, int64_t index)
{
    enum { INLINE_BYTES = 12 };
    if (level->layout == TEXT_VIEW) {
        /* The length, and then the bytes themselves, or else a prefix, a buffer and an offset. */
        const int32_t *view = (const int32_t *)array->buffers[1] + 4 * (array->offset + index);
        const char *start = view[0] <= INLINE_BYTES
                                ? (const char *)&view[1]
                                : (const char *)array->buffers[2 + view[2]] + view[3];
        return (ScSubstring){start, (size_t)view[0]};
    }
    int64_t start = start_of(level, array, index), end = start_of(level, array, index + 1);
    const char *bytes = array->buffers[level->layout == FIXED_TEXT ? 1 : 2];
    return end > start ? (ScSubstring){bytes + start, (size_t)(end - start)} : sc_span("");
}

static const void *number_at(const Level *level, const struct ArrowArray *array, int64_t index)
{
    return (const char *)array->buffers[1] +
           (array->offset + index) * (int64_t)sc_npy_type_bytes(level->type);
}

/* A value is missing if it or anything above it is null. Returns whether any is. */
static bool find_missing(Cursor *cursor, int64_t first, int64_t end, int64_t base, bool *missing)
{
    bool any = false;
    for (int level = 0; level <= cursor->column->depth && first < end; level++) {
        const struct ArrowArray *array = cursor->arrays[level];
        for (int64_t i = first; may_have_nulls(array) && i < end; i++) {
            if (!is_null(array, i))
                continue;
            int64_t to = first_value(cursor, level, i + 1);
            for (int64_t value = first_value(cursor, level, i); value < to; value++)
                any = missing[value - base] = true;
        }
        if (level < cursor->column->depth) {
            first = start_of(&cursor->column->levels[level], array, first);
            end = start_of(&cursor->column->levels[level], array, end);
        }
    }
    return any;
}

/* Decodes dictionaries, bits and text. */
static bool copy_values(Cursor *cursor, int64_t base, int64_t count, ScCells *cells, bool *missing)
{
    const Column *column = cursor->column;
    const Level *level = &column->values, *keys = &column->levels[column->depth];
    const struct ArrowArray *leaf = cursor->arrays[column->depth];
    const struct ArrowArray *array = column->encoded ? leaf->dictionary : leaf;
    size_t bytes = cells->text ? sizeof(ScSubstring) : sc_npy_type_bytes(level->type);
    g_byte_array_set_size(cursor->copies, (guint)(count * bytes));
    cells->values = cursor->copies->data;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = base + i;
        uint8_t *to = cursor->copies->data + i * bytes;
        if (column->encoded && !missing[i]) {
            sc_npy_widen(keys->type, number_at(keys, leaf, index), 1, &index);
            if (index < 0 || index >= array->length)
                return false;
        }
        missing[i] = missing[i] || level->layout == NULLS || is_null(array, index);
        if (missing[i] && !cells->text)
            cells->missing = missing;
        else if (cells->text)
            ((ScSubstring *)cursor->copies->data)[i] =
                missing[i] ? sc_span("") : text_at(level, array, index);
        else if (level->layout == BITS)
            *to = bit_at(array->buffers[1], array->offset + index);
        else
            memcpy(to, number_at(level, array, index), bytes);
    }
    return true;
}

/* False if the arrays contradict each other, or are too large. */
static bool read_cells(Cursor *cursor, int64_t first, int64_t rows, ScCells *cells)
{
    const Column *column = cursor->column;
    const struct ArrowArray *leaf = cursor->arrays[column->depth];
    int64_t base = first_value(cursor, 0, first), end = base + rows;
    *cells = (ScCells){.text = column->values.layout >= TEXT,
                       .items = column->listed,
                       .type = column->values.type,
                       .width = 1,
                       .stride = 1,
                       .identity = (intptr_t)column};
    if (column->listed) {
        cells->starts = cursor->starts;
        end = base;
        for (int64_t i = 1; i <= rows; i++) {
            int64_t previous = end;
            end = first_value(cursor, 0, first + i);
            if (end < previous)
                return false;
            cursor->starts[i] = (uint32_t)(end - base);
        }
    }
    if (base < 0 || end > leaf->length || end - base >= MAX_CHUNK_VALUES)
        return false;
    g_byte_array_set_size(cursor->missing, (guint)(end - base) + 1);
    bool *missing = memset(cursor->missing->data, 0, cursor->missing->len);
    if (find_missing(cursor, first, first + rows, base, missing) && !cells->text)
        cells->missing = missing;
    if (column->encoded || column->values.layout != NUMBERS)
        return copy_values(cursor, base, end - base, cells, missing);
    cells->values = end > base ? number_at(&column->values, leaf, base) : missing;
    return true;
}

static bool fail_with_stream(const ScReader *reader, GError **error)
{
    Arrow *arrow = reader->state;
    const char *message = arrow->stream.get_last_error(&arrow->stream);
    return sc_bad_input(error, "%s: %s", reader->name,
                        message != NULL ? message : "cannot be read");
}

static bool next(ScReader *reader, GError **error)
{
    Arrow *arrow = reader->state;
    struct ArrowArray *batch = &arrow->batch;
    arrow->rows_before += reader->rows;
    arrow->row_in_batch += reader->rows;
    reader->rows = 0;
    while (batch->release == NULL || arrow->row_in_batch >= batch->length) {
        if (batch->release != NULL)
            batch->release(batch);
        arrow->row_in_batch = 0;
        *batch = (struct ArrowArray){0};
        if (arrow->stream.get_next(&arrow->stream, batch) != 0)
            return fail_with_stream(reader, error);
        if (batch->release == NULL)
            return true;
    }
    reader->rows = MIN(batch->length - arrow->row_in_batch, CHUNK_ROWS);
    reader->ends_batch = arrow->row_in_batch + reader->rows == batch->length;
    for (guint i = 0; i < arrow->cursor_count; i++) {
        Cursor *cursor = &arrow->cursors[i];
        cursor->arrays[0] = batch;
        for (int level = 0; level < cursor->column->depth; level++)
            cursor->arrays[level + 1] =
                cursor->arrays[level]->children[cursor->column->levels[level].child];
        if (!read_cells(cursor, arrow->row_in_batch, reader->rows, &reader->cells[i]))
            return sc_bad_input(error,
                                "%s: column %s has offsets or indices that are out of order or out "
                                "of range, or lists that are too long",
                                reader->name, sc_reader_column(reader, i)->name);
    }
    return true;
}

/* A format that ends with a colon is followed by a size. Dates and times are integers. */
static Level level_of(const char *format)
{
    static const struct {
        const char *prefix;
        Layout layout;
        ScNpyType type;
    } formats[] = {
        {"+s", STRUCT, 0},
        {"+l", LIST, 0},
        {"+m", LIST, 0},
        {"+L", LARGE_LIST, 0},
        {"+w:", FIXED_LIST, 0},
        {"c", NUMBERS, SC_NPY_I8},
        {"s", NUMBERS, SC_NPY_I16},
        {"i", NUMBERS, SC_NPY_I32},
        {"l", NUMBERS, SC_NPY_I64},
        {"C", NUMBERS, SC_NPY_U8},
        {"S", NUMBERS, SC_NPY_U16},
        {"I", NUMBERS, SC_NPY_U32},
        {"L", NUMBERS, SC_NPY_U64},
        {"e", NUMBERS, SC_NPY_F16},
        {"f", NUMBERS, SC_NPY_F32},
        {"g", NUMBERS, SC_NPY_F64},
        {"b", BITS, SC_NPY_BOOL},
        {"n", NULLS, SC_NPY_I8},
        {"u", TEXT, 0},
        {"z", TEXT, 0},
        {"U", LARGE_TEXT, 0},
        {"Z", LARGE_TEXT, 0},
        {"vu", TEXT_VIEW, 0},
        {"vz", TEXT_VIEW, 0},
        {"w:", FIXED_TEXT, 0},
        {"tdD", NUMBERS, SC_NPY_I32},
        {"tts", NUMBERS, SC_NPY_I32},
        {"ttm", NUMBERS, SC_NPY_I32},
        {"ti", UNSUPPORTED, 0},
        {"t", NUMBERS, SC_NPY_I64},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *prefix = formats[i].prefix;
        if (g_str_has_prefix(format, prefix))
            return (Level){formats[i].layout, formats[i].type,
                           .size = g_str_has_suffix(prefix, ":")
                                       ? g_ascii_strtoll(format + strlen(prefix), NULL, 10)
                                       : 1};
    }
    return (Level){.layout = UNSUPPORTED};
}

/* A struct's field is called "struct.field". */
static void find_columns(Arrow *arrow, const struct ArrowSchema *schema, const char *name,
                         Column column)
{
    Level *level = &column.levels[column.depth];
    *level = level_of(schema->format);
    if (level->layout >= NUMBERS || column.depth + 1 == MAX_DEPTH) {
        column.encoded = schema->dictionary != NULL;
        column.schema = column.encoded ? schema->dictionary : schema;
        column.values = level_of(column.schema->format);
        if (column.values.layout < NUMBERS || column.schema->dictionary != NULL)
            column.values.layout = UNSUPPORTED;
        g_array_append_val(arrow->columns, column);
        sc_names_add(arrow->names, name);
        return;
    }
    column.listed |= level->layout != STRUCT;
    column.depth++;
    for (; level->child < schema->n_children; level->child++) {
        const struct ArrowSchema *child = schema->children[level->child];
        g_autofree char *path = level->layout == STRUCT
                                    ? g_strconcat(name, *name != '\0' ? "." : "", child->name, NULL)
                                    : g_strdup(name);
        find_columns(arrow, child, path, column);
    }
}

static bool open_stream(ScReader *reader, GError **error)
{
    Arrow *arrow = reader->state;
    const ScCaller *caller = reader->caller;
    if (caller == NULL || caller->open_stream == NULL)
        return sc_bad_input(
            error,
            "%s: is %s, which scsim reads through its Python package\n  install "
            "that with its `parquet` extra, and use the scsim command that it brings",
            reader->name, reader->stream != NULL ? "Parquet" : "Arrow data");
    g_autofree const char **wanted = g_new0(const char *, reader->columns->len + 1);
    for (guint i = 0; i < reader->columns->len; i++)
        wanted[i] = sc_reader_column(reader, i)->name;
    const char *problem = caller->open_stream(caller->data, reader->name,
                                              *wanted != NULL ? wanted : NULL, &arrow->stream);
    if (problem != NULL)
        return sc_bad_input(error, "%s: %s", reader->name, problem);
    return arrow->stream.get_schema(&arrow->stream, &arrow->schema) == 0 ||
           fail_with_stream(reader, error);
}

static bool select_column(ScReader *reader, const char *name, GError **error)
{
    Arrow *arrow = reader->state;
    ScPositions positions;
    int index = sc_names_find(arrow->names, name);
    if (index < 0 && sc_column_positions(name, &positions) &&
        positions.end == positions.first + 1 && (guint)positions.first < arrow->columns->len)
        index = positions.first;
    if (index < 0)
        return sc_column_not_found(reader->name, arrow->names, name, true, error);
    const Column *column = &g_array_index(arrow->columns, Column, index);
    if (column->values.layout == UNSUPPORTED)
        return sc_bad_input(error,
                            "%s: column %s has the Arrow format `%s`; cast it to integers or text",
                            reader->name, name, column->schema->format);
    Cursor *cursor = &arrow->cursors[arrow->cursor_count++];
    cursor->column = column;
    cursor->copies = g_byte_array_sized_new(1);
    cursor->missing = g_byte_array_new();
    return true;
}

/* Dates and times are no IDs, unless a workload asks for them. */
static void list_columns(ScReader *reader)
{
    const Arrow *arrow = reader->state;
    for (guint i = 0; i < MIN(arrow->columns->len, SC_MAX_LISTED_COLUMNS); i++) {
        const Column *column = &g_array_index(arrow->columns, Column, i);
        const char *name = sc_names_at(arrow->names, i), *format = column->schema->format;
        if (*format == 't')
            sc_reader_warn(reader, "%s is left out: it holds dates or times", name);
        else if (column->values.layout == UNSUPPORTED)
            sc_reader_warn(reader, "%s is left out: it has the Arrow format `%s`", name, format);
        else
            sc_reader_add_column(reader, name, NULL);
    }
}

bool sc_arrow_start(ScReader *reader, GError **error)
{
    static const ScReaderMethods methods = {next, place, progress, free_state};
    Arrow *arrow = reader->state = g_new0(Arrow, 1);
    reader->format = SC_FORMAT_ARROW;
    reader->methods = &methods;
    arrow->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    arrow->names = sc_names_new();
    if (!open_stream(reader, error))
        return false;
    /* A stream of plain arrays has one column. */
    bool table = level_of(arrow->schema.format).layout == STRUCT;
    find_columns(arrow, &arrow->schema, table ? "" : "values", (Column){0});
    if (reader->lists_columns)
        list_columns(reader);
    arrow->cursors = g_new0(Cursor, reader->columns->len);
    for (guint i = 0; i < reader->columns->len; i++)
        if (!select_column(reader, sc_reader_column(reader, i)->name, error))
            return false;
    return true;
}
