/* The reader of npy and npz files. An array has a row per sample, or is a run of values that
 * another array cuts into samples. The arrays that are asked for are streamed side by side. */
#include <string.h>

#include "sim/base/text.h"
#include "sim/input/columns.h"
#include "sim/input/formats.h"
#include "sim/input/npy_stream.h"

/* A chunk's values should stay in the cache between the file and the batch. */
enum { CHUNK_VALUES = 8192, CUT_CHUNK_ROWS = 256, NONE = -1 };

typedef struct {
    int member, offsets_member; /* indices of keys; `offsets_member` may be NONE */
    ScNpyStream *values;
    int64_t rows, width;
    ScNpyStream *cuts; /* NULL in an array with a row per sample */
    bool lengths;      /* the cuts are lengths, not offsets */
    uint32_t starts[CUT_CHUNK_ROWS + 1];
    const char *chunk;
} Cursor;

typedef struct {
    const Cursor *cursor;
    ScPositions positions;
} Selection;

typedef struct {
    ScZip *zip;    /* NULL for an npy file */
    ScNames *keys; /* per member; "" for one that is no array */
    GPtrArray *cursors;
    GArray *selections;
    int64_t rows, rows_before, chunk_rows;
} Arrays;

static void cursor_free(Cursor *cursor)
{
    sc_npy_stream_free(cursor->values);
    sc_npy_stream_free(cursor->cuts);
    g_free(cursor);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cursor, cursor_free)

static void free_state(void *state)
{
    Arrays *arrays = state;
    g_array_unref(arrays->selections);
    g_ptr_array_unref(arrays->cursors);
    sc_names_free(arrays->keys);
    sc_zip_free(arrays->zip);
    g_free(arrays);
}

static char *place(const ScReader *reader, int64_t row)
{
    const Arrays *arrays = reader->state;
    return g_strdup_printf("%s: row %" G_GINT64_FORMAT, reader->name, arrays->rows_before + row);
}

static double progress(const ScReader *reader)
{
    const Arrays *arrays = reader->state;
    return (double)arrays->rows_before / (double)MAX(arrays->rows, 1);
}

/* Offsets that leave out the end of the last sample get it added. */
static bool read_cuts(Cursor *cursor, int64_t count, int64_t *cuts, GError **error)
{
    ScNpyStream *npy = cursor->cuts;
    int64_t stored = MIN(count, npy->array.count - npy->position);
    const void *elements = sc_npy_stream_read(npy, (size_t)stored, error);
    if (elements == NULL)
        return false;
    sc_npy_widen(npy->array.type, elements, (size_t)stored, cuts);
    if (stored < count)
        cuts[stored] = cursor->values->array.count;
    return true;
}

static bool cut_rows(Cursor *cursor, int64_t first_row, int64_t rows, GError **error)
{
    const ScNpyStream *values = cursor->values;
    const char *name = cursor->cuts->stream->name;
    int64_t cuts[CUT_CHUNK_ROWS], start = values->position;
    if (!read_cuts(cursor, rows, cuts, error))
        return false;
    for (int64_t i = 0; i < rows; i++) {
        int64_t length = cursor->lengths || cuts[i] < 0 ? cuts[i] : cuts[i] - start;
        if (length < 0 || length > values->array.count - start)
            return sc_bad_input(error,
                                "%s: row %" G_GINT64_FORMAT " ends before it starts, or after the "
                                "%s values",
                                name, first_row + i, sc_grouped(values->array.count).text);
        if (length > SC_MAX_IDS_PER_SAMPLE)
            return sc_bad_input(
                error, "%s: row %" G_GINT64_FORMAT " has more than %s IDs, which is the limit",
                name, first_row + i, sc_grouped(SC_MAX_IDS_PER_SAMPLE).text);
        start += length;
        cursor->starts[i + 1] = (uint32_t)(start - values->position);
    }
    if (first_row + rows == cursor->rows && start != values->array.count)
        return sc_bad_input(error, "%s: its rows take %s of the %s values", name,
                            sc_grouped(start).text, sc_grouped(values->array.count).text);
    return true;
}

static ScCells select_cells(const Selection *selection)
{
    const Cursor *cursor = selection->cursor;
    ScPositions positions = selection->positions;
    ScNpyType type = cursor->values->array.type;
    return (ScCells){.type = type,
                     .values = cursor->chunk + positions.first * sc_npy_type_bytes(type),
                     .starts = cursor->cuts != NULL ? cursor->starts : NULL,
                     .width = (uint32_t)(positions.end - positions.first),
                     .stride = (uint32_t)cursor->width,
                     .identity = (int64_t)cursor->member << 42 | (int64_t)positions.first << 21 |
                                 positions.end};
}

static bool next(ScReader *reader, GError **error)
{
    Arrays *arrays = reader->state;
    arrays->rows_before += reader->rows;
    int64_t rows = reader->rows = MIN(arrays->chunk_rows, arrays->rows - arrays->rows_before);
    for (guint i = 0; rows > 0 && i < arrays->cursors->len; i++) {
        Cursor *cursor = arrays->cursors->pdata[i];
        if (cursor->cuts != NULL && !cut_rows(cursor, arrays->rows_before, rows, error))
            return false;
        size_t count = cursor->cuts != NULL ? cursor->starts[rows] : (size_t)(rows * cursor->width);
        cursor->chunk = sc_npy_stream_read(cursor->values, count, error);
        if (cursor->chunk == NULL)
            return false;
    }
    for (guint i = 0; rows > 0 && i < arrays->selections->len; i++)
        reader->cells[i] = select_cells(&g_array_index(arrays->selections, Selection, i));
    return true;
}

static ScNpyStream *open_member(ScReader *reader, int member, GError **error)
{
    const Arrays *arrays = reader->state;
    ScByteStream *stream = arrays->zip != NULL ? sc_zip_member(arrays->zip, member, false, error)
                                               : g_steal_pointer(&reader->stream);
    return stream != NULL ? sc_npy_stream_open(stream, error) : NULL;
}

/* Reads the offsets through, to see whether the last is the end of the values or the start of one
 * more sample, as PyTorch's EmbeddingBag has it. */
static bool count_offset_rows(ScReader *reader, Cursor *cursor, GError **error)
{
    g_autoptr(ScNpyStream) npy = open_member(reader, cursor->offsets_member, error);
    int64_t first = 0, last = 0;
    while (npy != NULL && npy->position < npy->array.count) {
        int64_t left = npy->array.count - npy->position;
        const void *elements = sc_npy_stream_read(npy, CLAMP(left - 1, 1, CHUNK_VALUES), error);
        if (elements == NULL)
            return false;
        sc_npy_widen(npy->array.type, elements, 1, &last);
    }
    if (npy == NULL || !read_cuts(cursor, 1, &first, error))
        return false;
    cursor->rows = MAX(npy->array.count - (last == cursor->values->array.count), 0);
    return first == 0 || sc_bad_input(error, "%s: offsets must start at 0", npy->stream->name);
}

static bool open_cuts(ScReader *reader, Cursor *cursor, GError **error)
{
    const Arrays *arrays = reader->state;
    cursor->cuts = open_member(reader, cursor->offsets_member, error);
    if (cursor->cuts == NULL)
        return false;
    const ScArray *cuts = &cursor->cuts->array;
    if (cuts->rank != 1 || sc_npy_type_is_float(cuts->type))
        return sc_bad_input(error, "%s: offsets must be integers, in one dimension",
                            cursor->cuts->stream->name);
    cursor->lengths =
        g_str_has_suffix(sc_names_at(arrays->keys, cursor->offsets_member), "lengths");
    cursor->rows = cuts->count;
    cursor->width = 1;
    return cursor->lengths || count_offset_rows(reader, cursor, error);
}

/* Offsets that were only `guessed` from their name are not for an array that has rows already. */
static Cursor *cursor_new(ScReader *reader, int member, int offsets_member, bool guessed,
                          GError **error)
{
    g_autoptr(Cursor) cursor = g_new0(Cursor, 1);
    cursor->member = member;
    cursor->offsets_member = offsets_member;
    cursor->values = open_member(reader, member, error);
    if (cursor->values == NULL)
        return NULL;
    const ScArray *array = &cursor->values->array;
    const char *name = cursor->values->stream->name;
    cursor->rows = array->shape[0];
    cursor->width = 1;
    for (int axis = 1; axis < array->rank; axis++)
        cursor->width *= array->shape[axis];

    if (array->rank == 0)
        sc_bad_input(error, "%s: is a single number, not an array with a row per sample", name);
    else if (cursor->width > SC_MAX_IDS_PER_SAMPLE)
        sc_bad_input(error, "%s: its rows have more than %s IDs, which is the limit", name,
                     sc_grouped(SC_MAX_IDS_PER_SAMPLE).text);
    else if (cursor->width == 0)
        sc_bad_input(error, "%s: its rows are empty", name);
    else if (offsets_member == NONE || (guessed && array->rank > 1) ||
             open_cuts(reader, cursor, error))
        return g_steal_pointer(&cursor);
    return NULL;
}

static int key_index(const Arrays *arrays, const char *stem, const char *suffix)
{
    g_autofree char *key = g_strconcat(stem, suffix, NULL);
    return MAX(sc_names_find_exactly(arrays->keys, key), NONE);
}

/* items and items_values are cut by items_offsets, and values by offsets. */
static int guess_offsets(const Arrays *arrays, int member)
{
    static const char *const values[] = {"values", "indices", "ids", "weights", ""};
    static const char *const cuts[] = {"offsets",  "row_splits",  "indptr",  "lengths",
                                       "_offsets", "_row_splits", "_indptr", "_lengths"};
    const char *key = sc_names_at(arrays->keys, member);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        if (!g_str_has_suffix(key, values[i]))
            continue;
        g_autofree char *stem = g_strndup(key, strlen(key) - strlen(values[i]));
        for (size_t j = 0; j < G_N_ELEMENTS(cuts); j++)
            if (key_index(arrays, stem, cuts[j]) != NONE)
                return key_index(arrays, stem, cuts[j]);
    }
    return NONE;
}

/* In an npz, "key", "key:3" or a member's position; in an npy file, positions or any name. */
static bool find_member(const ScReader *reader, const char *name, int *member,
                        ScPositions *positions, GError **error)
{
    const Arrays *arrays = reader->state;
    ScPositions parsed;
    bool numbered = sc_column_positions(name, &parsed);
    *positions = numbered && arrays->zip == NULL ? parsed : (ScPositions){0, SC_TO_THE_END};
    *member = arrays->zip == NULL ? 0 : key_index(arrays, name, "");
    if (*member != NONE)
        return true;
    if (numbered && parsed.end == parsed.first + 1 &&
        (guint)parsed.first < arrays->keys->list->len) {
        *member = parsed.first;
        return true;
    }
    const char *colon = strrchr(name, ':');
    g_autofree char *key = g_strdup(name);
    if (colon != NULL && sc_column_positions(colon + 1, &parsed)) {
        key[colon - name] = '\0';
        *positions = parsed;
    }
    *member = key_index(arrays, key, "_values");
    if (*member == NONE)
        *member = sc_names_find(arrays->keys, key);
    return *member >= 0 || sc_column_not_found(reader->name, arrays->keys, key, true, error);
}

static bool find_offsets(const ScReader *reader, const ScColumn *column, int member,
                         int *offsets_member, GError **error)
{
    const Arrays *arrays = reader->state;
    ScPositions unused;
    *offsets_member = NONE;
    if (arrays->zip == NULL)
        return column->offsets == NULL ||
               sc_bad_input(error, "%s: is one array; `offsets` needs an npz", reader->name);
    if (column->offsets != NULL)
        return find_member(reader, column->offsets, offsets_member, &unused, error);
    if (column->cut_like != NULL && !find_member(reader, column->cut_like, &member, &unused, error))
        return false;
    *offsets_member = guess_offsets(arrays, member);
    return true;
}

static const Cursor *share_cursor(ScReader *reader, int member, int offsets_member, bool guessed,
                                  GError **error)
{
    Arrays *arrays = reader->state;
    for (guint i = 0; i < arrays->cursors->len; i++) {
        const Cursor *cursor = arrays->cursors->pdata[i];
        if (cursor->member == member && cursor->offsets_member == offsets_member)
            return cursor;
    }
    Cursor *cursor = cursor_new(reader, member, offsets_member, guessed, error);
    if (cursor != NULL)
        g_ptr_array_add(arrays->cursors, cursor);
    return cursor;
}

static bool select_column(ScReader *reader, const ScColumn *column, GError **error)
{
    Arrays *arrays = reader->state;
    Selection selection;
    int member, offsets_member;
    if (!find_member(reader, column->name, &member, &selection.positions, error) ||
        !find_offsets(reader, column, member, &offsets_member, error))
        return false;
    selection.cursor = share_cursor(reader, member, offsets_member, column->offsets == NULL, error);
    if (selection.cursor == NULL)
        return false;
    int64_t width = selection.cursor->width;
    if (selection.positions.first >= width)
        return sc_bad_input(error,
                            "%s: has no column %s: its rows have %" G_GINT64_FORMAT " values",
                            reader->name, column->name, width);
    if (arrays->zip == NULL && reader->columns->len == 1 && selection.positions.end == 1 &&
        width > 1)
        sc_reader_warn(reader, "`column: 1` reads the first value of each row; `column: 1-` reads "
                               "whole rows");
    selection.positions.end = (int32_t)MIN(selection.positions.end, width);
    g_array_append_val(arrays->selections, selection);
    return true;
}

/* Offsets whose last sample is empty look one row short, unless they end with the values' end. */
static bool has_rows(const Cursor *cursor, int64_t rows)
{
    return cursor->rows == rows ||
           (cursor->cuts != NULL && !cursor->lengths && cursor->cuts->array.count == rows);
}

static bool settle_rows(ScReader *reader, GError **error)
{
    Arrays *arrays = reader->state;
    const Cursor *longest = NULL;
    arrays->chunk_rows = CHUNK_VALUES;
    for (guint i = 0; i < arrays->cursors->len; i++) {
        const Cursor *cursor = arrays->cursors->pdata[i];
        int64_t fitting = cursor->cuts != NULL ? CUT_CHUNK_ROWS : CHUNK_VALUES / cursor->width + 1;
        arrays->chunk_rows = MIN(arrays->chunk_rows, fitting);
        if (longest == NULL || cursor->rows > longest->rows)
            longest = cursor;
    }
    for (guint i = 0; i < arrays->cursors->len; i++) {
        Cursor *cursor = arrays->cursors->pdata[i];
        if (!has_rows(cursor, longest->rows))
            return sc_bad_input(error,
                                "%s: %s has %s samples, but %s has %s\n  for values with offsets, "
                                "set the feature's `offsets`",
                                reader->name, sc_names_at(arrays->keys, longest->member),
                                sc_grouped(longest->rows).text,
                                sc_names_at(arrays->keys, cursor->member),
                                sc_grouped(cursor->rows).text);
        arrays->rows = cursor->rows = longest->rows;
    }
    return true;
}

static int64_t commonest_rows(const GPtrArray *cursors)
{
    int64_t rows = 0;
    guint most = 0;
    for (guint i = 0; i < cursors->len; i++) {
        const Cursor *cursor = cursors->pdata[i];
        guint agreeing = 0;
        for (guint j = 0; j < cursors->len; j++)
            agreeing += has_rows(cursors->pdata[j], cursor->rows);
        if (agreeing > most || (agreeing == most && cursor->rows > rows)) {
            most = agreeing;
            rows = cursor->rows;
        }
    }
    return rows;
}

/* Every array that has as many samples as most do. */
static bool list_members(ScReader *reader, GError **error)
{
    const Arrays *arrays = reader->state;
    guint count = MIN(arrays->keys->list->len, SC_MAX_LISTED_COLUMNS);
    g_autoptr(GPtrArray) cursors = g_ptr_array_new_with_free_func((GDestroyNotify)cursor_free);
    g_autofree bool *cuts_another = g_new0(bool, arrays->keys->list->len);
    g_autoptr(GError) first_error = NULL;
    for (guint i = 0; i < count; i++)
        if (guess_offsets(arrays, (int)i) != NONE)
            cuts_another[guess_offsets(arrays, (int)i)] = true;
    for (guint i = 0; i < count; i++) {
        if (cuts_another[i] || *sc_names_at(arrays->keys, i) == '\0')
            continue;
        g_autoptr(GError) problem = NULL;
        Cursor *cursor = cursor_new(reader, (int)i, guess_offsets(arrays, (int)i), true, &problem);
        if (cursor != NULL) {
            g_ptr_array_add(cursors, cursor);
            continue;
        }
        g_ptr_array_add(reader->warnings, g_strdup(problem->message));
        if (first_error == NULL)
            first_error = g_steal_pointer(&problem);
    }
    if (cursors->len == 0 && first_error != NULL) {
        g_propagate_error(error, g_steal_pointer(&first_error));
        return false;
    }
    int64_t rows = commonest_rows(cursors);
    for (guint i = 0; i < cursors->len; i++) {
        const Cursor *cursor = cursors->pdata[i];
        const char *key = sc_names_at(arrays->keys, cursor->member);
        if (has_rows(cursor, rows))
            sc_reader_add_column(reader, key, NULL);
        else
            sc_reader_warn(reader, "%s is left out: it has %s rows, and the others %s", key,
                           sc_grouped(cursor->rows).text, sc_grouped(rows).text);
    }
    return true;
}

bool sc_arrays_start(ScReader *reader, ScZip *zip, GError **error)
{
    static const ScReaderMethods methods = {next, place, progress, free_state};
    Arrays *arrays = reader->state = g_new0(Arrays, 1);
    reader->methods = &methods;
    arrays->zip = zip;
    arrays->keys = sc_names_new();
    arrays->cursors = g_ptr_array_new_with_free_func((GDestroyNotify)cursor_free);
    arrays->selections = g_array_new(FALSE, FALSE, sizeof(Selection));
    for (guint i = 0; zip != NULL && i < zip->members->len; i++) {
        g_autofree char *key = sc_npz_key(zip->members->pdata[i]);
        sc_names_add(arrays->keys, key != NULL ? key : "");
    }

    if (reader->columns->len == 0 && zip == NULL)
        sc_reader_add_column(reader, "1-", NULL);
    if (reader->columns->len == 0 && !list_members(reader, error))
        return false;
    for (guint i = 0; i < reader->columns->len; i++)
        if (!select_column(reader, sc_reader_column(reader, i), error))
            return false;
    return settle_rows(reader, error);
}
