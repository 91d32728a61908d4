#include "sim/input/npy.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/input/npy_stream.h"

enum { PIECE_ELEMENTS = 4096, HEADER_BYTES = 256 };

ScArray *sc_array_new(const char *name, ScNpyType type, int rank, const int64_t *shape)
{
    ScArray *array = g_new(ScArray, 1);
    *array = (ScArray){.name = g_strdup(name), .type = type, .rank = rank, .count = 1};
    for (int axis = 0; axis < rank; axis++) {
        array->shape[axis] = shape[axis];
        array->count *= shape[axis];
    }
    array->data = g_malloc0_n(MAX(array->count, 1), sc_npy_type_bytes(type));
    return array;
}

void sc_array_free(ScArray *array)
{
    if (array == NULL)
        return;
    g_free(array->name);
    g_free(array->data);
    g_free(array);
}

char *sc_array_shape_text(const ScArray *array)
{
    GString *text = g_string_new("[");
    for (int axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "%s%" PRId64, axis > 0 ? ", " : "", array->shape[axis]);
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

/* Returns false if the array's type cannot hold the value. */
static bool store(ScArray *array, int64_t index, ScNpyType type, ScNpyValue value)
{
    double real = sc_npy_real(type, value);
    if (array->type == SC_NPY_F32) {
        ((float *)array->data)[index] = (float)real;
        return true;
    }
    if (array->type == SC_NPY_F64) {
        ((double *)array->data)[index] = real;
        return true;
    }
    if (sc_npy_type_is_float(type)) {
        if (real != floor(real) || fabs(real) >= 0x1p63)
            return false;
        value.integer = (int64_t)real;
    }
    if (array->type == SC_NPY_I64) {
        ((int64_t *)array->data)[index] = value.integer;
        return type != SC_NPY_U64 || value.integer >= 0;
    }
    g_assert(array->type == SC_NPY_I32 || array->type == SC_NPY_U32);
    ((uint32_t *)array->data)[index] = (uint32_t)value.integer;
    return array->type == SC_NPY_I32 ? real >= INT32_MIN && real <= INT32_MAX
                                     : real >= 0 && real <= UINT32_MAX;
}

static bool read_piece(ScNpyStream *npy, ScArray *array, size_t count, GError **error)
{
    int64_t start = npy->position;
    ScNpyType type = npy->array.type;
    const void *elements = sc_npy_stream_read(npy, count, error);
    if (elements == NULL)
        return false;
    if (type == array->type) {
        size_t bytes = sc_npy_type_bytes(type);
        memcpy((char *)array->data + start * bytes, elements, count * bytes);
        return true;
    }
    ScNpyValue values[PIECE_ELEMENTS];
    sc_npy_widen(type, elements, count, values);
    for (size_t i = 0; i < count; i++) {
        if (!store(array, start + (int64_t)i, type, values[i]))
            return sc_bad_input(error, "%s: element %" PRId64 " is %.17g, which is no %s",
                                npy->stream->name, start + (int64_t)i, sc_npy_real(type, values[i]),
                                sc_npy_type_name(array->type));
    }
    return true;
}

static ScArray *load_array(ScByteStream *stream, ScNpyType as, GError **error)
{
    g_autoptr(ScNpyStream) npy = stream != NULL ? sc_npy_stream_open(stream, error) : NULL;
    if (npy == NULL)
        return NULL;
    g_autoptr(ScArray) array = g_memdup2(&npy->array, sizeof npy->array);
    if (as != SC_NPY_AS_STORED)
        array->type = as;
    /* Grown as elements arrive, so that a wrong header cannot claim all memory. */
    int64_t capacity = 0;
    do {
        int64_t count = MIN(array->count - npy->position, PIECE_ELEMENTS);
        if (npy->position + count > capacity || capacity == 0) {
            capacity = MIN(2 * capacity + PIECE_ELEMENTS, MAX(array->count, 1));
            void *data = g_try_realloc_n(array->data, capacity, sc_npy_type_bytes(array->type));
            if (data == NULL) {
                sc_bad_input(error, "%s: is too large for this host's memory", stream->name);
                return NULL;
            }
            array->data = data;
        }
        if (!read_piece(npy, array, count, error))
            return NULL;
    } while (npy->position < array->count);
    return g_steal_pointer(&array);
}

ScArray *sc_npy_load(const char *path, ScNpyType as, GError **error)
{
    return load_array(sc_byte_stream_open(path, error), as, error);
}

GPtrArray *sc_npz_load(const char *path, ScNpyType as, GError **error)
{
    g_autoptr(ScByteStream) stream = sc_byte_stream_open(path, error);
    g_autoptr(ScZip) zip = stream != NULL ? sc_zip_open(stream, error) : NULL;
    if (zip == NULL)
        return NULL;
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)sc_array_free);
    for (guint i = 0; i < zip->members->len; i++) {
        g_autofree char *key = sc_npz_key(zip->members->pdata[i]);
        if (key == NULL)
            continue;
        ScArray *array = load_array(sc_zip_member(zip, i, false, error), as, error);
        if (array == NULL)
            return NULL;
        array->name = g_steal_pointer(&key);
        g_ptr_array_add(arrays, array);
    }
    return g_steal_pointer(&arrays);
}

static void format_header(char header[HEADER_BYTES], ScNpyType type, int rank, const int64_t *shape)
{
    static const char prefix[] =
        SC_NPY_MAGIC "\x01\x00\xf6\x00"; /* version 1.0; 246 bytes follow */
    size_t bytes = sc_npy_type_bytes(type);
    const char *order = G_BYTE_ORDER == G_LITTLE_ENDIAN ? "<" : ">";
    g_autoptr(GString) text = g_string_new_len(prefix, sizeof prefix - 1);

    g_string_append_printf(text, "{'descr': '%s%c%zu', 'fortran_order': False, 'shape': (",
                           bytes == 1 ? "|" : order, sc_npy_type_kind(type), bytes);
    for (int axis = 0; axis < rank; axis++)
        g_string_append_printf(text, "%s%" PRId64, axis > 0 ? ", " : "", shape[axis]);
    g_string_append(text, rank == 1 ? ",), }" : "), }");
    memset(header, ' ', HEADER_BYTES);
    memcpy(header, text->str, text->len);
    header[HEADER_BYTES - 1] = '\n';
}

void sc_npy_write_header(FILE *file, ScNpyType type, int rank, const int64_t *shape)
{
    char header[HEADER_BYTES];
    format_header(header, type, rank, shape);
    (void)fwrite(header, 1, sizeof header, file);
}

void sc_npy_write(FILE *file, const ScArray *array)
{
    sc_npy_write_header(file, array->type, array->rank, array->shape);
    (void)fwrite(array->data, sc_npy_type_bytes(array->type), array->count, file);
}

static bool write_member(struct archive *archive, const ScArray *array)
{
    g_autofree char *name = g_strconcat(array->name, ".npy", NULL);
    size_t bytes = array->count * sc_npy_type_bytes(array->type);
    char header[HEADER_BYTES];
    format_header(header, array->type, array->rank, array->shape);

    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)(sizeof header + bytes));
    bool written = archive_write_header(archive, entry) >= ARCHIVE_WARN &&
                   archive_write_data(archive, header, sizeof header) >= 0 &&
                   archive_write_data(archive, array->data, bytes) >= 0;
    archive_entry_free(entry);
    return written;
}

bool sc_npz_write(FILE *file, const GPtrArray *arrays, GError **error)
{
    struct archive *archive = archive_write_new();
    archive_write_set_format_zip(archive);
    archive_write_zip_set_compression_store(archive); /* as numpy.savez does */
    archive_write_set_bytes_in_last_block(archive, 1);
    bool written = archive_write_open_FILE(archive, file) == ARCHIVE_OK;
    for (guint i = 0; written && i < arrays->len; i++)
        written = write_member(archive, arrays->pdata[i]);
    written = written && archive_write_close(archive) == ARCHIVE_OK;
    if (!written)
        sc_fail(error, SC_STATUS_IO_ERROR, "cannot write the npz: %s",
                g_strerror(archive_errno(archive)));
    archive_write_free(archive);
    return written;
}
