#include "sim/input/reader.h"

#include <string.h>

#include "sim/base/status.h"
#include "sim/input/formats.h"
#include "sim/input/npy_stream.h"

enum { SIGNATURE_BYTES = 512, TAR_MAGIC_AT = 257 };

void sc_reader_warn(ScReader *reader, const char *format, ...)
{
    SC_FORMATTED(text, format);
    sc_warn(reader->warnings, "%s: %s", reader->name, text);
}

void sc_reader_add_column(ScReader *reader, const char *name, const char *title)
{
    ScColumn column = {.name = g_string_chunk_insert(reader->strings, name),
                       .title =
                           title != NULL ? g_string_chunk_insert(reader->strings, title) : NULL};
    g_array_append_val(reader->columns, column);
}

static bool start_format(ScReader *reader, bool may_be_zip, GError **error);

/* An npz, or else a zip that holds one data file. */
static bool start_zip(ScReader *reader, GError **error)
{
    g_autoptr(ScZip) zip = sc_zip_open(reader->stream, error);
    if (zip == NULL)
        return false;
    g_clear_pointer(&reader->stream, sc_byte_stream_free);
    for (guint i = 0; i < zip->members->len; i++) {
        const char *member = zip->members->pdata[i];
        if (g_str_has_suffix(member, ".npy")) {
            reader->format = SC_FORMAT_NPZ;
            return sc_arrays_start(reader, g_steal_pointer(&zip), error);
        }
        if (strcmp(member, "xl/workbook.xml") == 0 || strcmp(member, "content.xml") == 0)
            return sc_bad_input(error, "%s: is a spreadsheet; save it as CSV", reader->name);
    }
    if (zip->members->len != 1)
        return sc_bad_input(error, "%s: is a zip of %u files; unpack it, and name the data file",
                            reader->name, zip->members->len);
    reader->stream = sc_zip_member(zip, 0, true, error);
    return reader->stream != NULL && start_format(reader, false, error);
}

static bool start_format(ScReader *reader, bool may_be_zip, GError **error)
{
    ScByteStream *stream = reader->stream;
    if (!sc_byte_stream_fill(stream, SIGNATURE_BYTES, error))
        return false;
    if (sc_tfrecord_recognise(stream)) {
        reader->format = SC_FORMAT_TFRECORD;
        return sc_tfrecord_start(reader, error);
    }
    if (sc_byte_stream_starts_with(stream, SC_NPY_MAGIC)) {
        reader->format = SC_FORMAT_NPY;
        return sc_arrays_start(reader, NULL, error);
    }
    if (may_be_zip && sc_byte_stream_starts_with(stream, SC_ZIP_MAGIC))
        return start_zip(reader, error);
    if (sc_byte_stream_starts_with(stream, "PAR1") && !g_ascii_isprint(stream->data[4]))
        return sc_arrow_start(reader, error);
    if (stream->size >= SIGNATURE_BYTES && memcmp(stream->data + TAR_MAGIC_AT, "ustar", 5) == 0 &&
        strlen(stream->data) < TAR_MAGIC_AT)
        return sc_bad_input(error, "%s: is a tar archive; unpack it, and name the data file",
                            reader->name);
    return sc_delimited_start(reader, error);
}

ScReader *sc_reader_open(const char *path, const ScDataConfig *config, const GArray *columns,
                         const ScCaller *caller, GError **error)
{
    g_autoptr(ScReader) reader = g_new0(ScReader, 1);
    reader->config = config;
    reader->caller = caller;
    reader->columns = g_array_new(FALSE, FALSE, sizeof(ScColumn));
    reader->warnings = g_ptr_array_new_with_free_func(g_free);
    reader->lists_columns = columns == NULL || columns->len == 0;
    reader->strings = g_string_chunk_new(256);
    if (columns != NULL)
        g_array_append_vals(reader->columns, columns->data, columns->len);

    if (g_str_has_prefix(path, SC_ARROW_PREFIX)) {
        reader->name = g_strdup(path);
        if (!sc_arrow_start(reader, error))
            return NULL;
    } else {
        reader->stream = sc_byte_stream_open(path, error);
        if (reader->stream == NULL)
            return NULL;
        reader->name = g_strdup(reader->stream->name);
        if (!start_format(reader, true, error))
            return NULL;
    }
    reader->cells = g_new0(ScCells, reader->columns->len);
    return g_steal_pointer(&reader);
}

void sc_reader_free(ScReader *reader)
{
    if (reader == NULL)
        return;
    if (reader->methods != NULL)
        reader->methods->free_state(reader->state);
    sc_byte_stream_free(reader->stream);
    g_string_chunk_free(reader->strings);
    g_ptr_array_unref(reader->warnings);
    g_array_unref(reader->columns);
    g_free(reader->cells);
    g_free(reader->name);
    g_free(reader);
}

bool sc_reader_next(ScReader *reader, GError **error)
{
    return reader->methods->next(reader, error);
}

char *sc_reader_place(const ScReader *reader, int64_t row)
{
    return reader->methods->place(reader, row);
}

double sc_reader_progress(const ScReader *reader)
{
    return reader->methods->progress(reader);
}
