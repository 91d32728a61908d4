/* An npy file is a magic string, a version, the length of a header, the header (a Python dict with
 * descr, fortran_order and shape), and the elements. */
#include "sim/input/npy_stream.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "sim/base/message.h"

enum { PREFIX_BYTES = 12, MAX_HEADER_BYTES = 1 << 16, FORTRAN_BLOCK_BYTES = 1 << 20 };
static const int64_t MAX_ELEMENTS = INT64_C(1) << 56;
static const int64_t MAX_FORTRAN_ROW_ELEMENTS = 1 << 24;

static const struct {
    const char *name;
    char kind;
    size_t bytes;
} types[] = {
    [SC_NPY_I8] = {"int8", 'i', 1},     [SC_NPY_I16] = {"int16", 'i', 2},
    [SC_NPY_I32] = {"int32", 'i', 4},   [SC_NPY_I64] = {"int64", 'i', 8},
    [SC_NPY_U8] = {"uint8", 'u', 1},    [SC_NPY_U16] = {"uint16", 'u', 2},
    [SC_NPY_U32] = {"uint32", 'u', 4},  [SC_NPY_U64] = {"uint64", 'u', 8},
    [SC_NPY_F16] = {"float16", 'f', 2}, [SC_NPY_F32] = {"float32", 'f', 4},
    [SC_NPY_F64] = {"float64", 'f', 8}, [SC_NPY_BOOL] = {"bool", 'b', 1},
};

size_t sc_npy_type_bytes(ScNpyType type)
{
    return types[type].bytes;
}

const char *sc_npy_type_name(ScNpyType type)
{
    return types[type].name;
}

char sc_npy_type_kind(ScNpyType type)
{
    return types[type].kind;
}

bool sc_npy_type_is_float(ScNpyType type)
{
    return types[type].kind == 'f';
}

char *sc_npz_key(const char *member)
{
    if (!g_str_has_suffix(member, ".npy"))
        return NULL;
    return g_strndup(member, strlen(member) - strlen(".npy"));
}

static bool refuse(const ScNpyStream *npy, const char *cause, GError **error)
{
    return sc_bad_input(error, "%s: %s", npy->stream->name, cause);
}

static const char DAMAGED[] = "the npy header is damaged";
static const char CUT_SHORT[] = "is cut short: it has fewer elements than its shape says";
static const char TOO_LONG[] =
    "goes on after its first array, as when numpy.save is called on it more than "
    "once; join the arrays with numpy.concatenate, or save each to a file of its own";

/* The text of a key's value and whatever follows it; empty if the key is missing. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (at == NULL)
        return "";
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static bool parse_type(ScNpyStream *npy, const char *descr, GError **error)
{
    if (*descr == '[')
        return refuse(npy, "holds records; save each field as an array of its own", error);
    if (*descr == '\0' || strchr("<>|=", *descr) == NULL || descr[1] == '\0')
        return refuse(npy, DAMAGED, error);
    npy->swapped = *descr == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
    for (size_t type = 0; type < G_N_ELEMENTS(types); type++) {
        if (descr[1] == types[type].kind &&
            g_ascii_strtoull(descr + 2, NULL, 10) == types[type].bytes) {
            npy->array.type = (ScNpyType)type;
            return true;
        }
    }
    if (descr[1] == 'O')
        return refuse(npy,
                      "holds pickled Python objects; save lists of unequal length as NAME "
                      "(np.concatenate) and NAME_offsets in an npz",
                      error);
    return refuse(npy, "holds neither integers nor floats of up to 64 bits", error);
}

static bool parse_shape(ScNpyStream *npy, const char *text, GError **error)
{
    ScArray *array = &npy->array;
    int64_t extent = 1; /* as the count, but for dimensions of 0 */
    if (*text++ != '(')
        return refuse(npy, DAMAGED, error);
    for (array->count = 1; *(text += strspn(text, ", L")) != ')'; array->rank++) {
        char *end;
        uint64_t length = g_ascii_strtoull(text, &end, 10);
        if (!g_ascii_isdigit(*text) || length > (uint64_t)(MAX_ELEMENTS / extent))
            return refuse(npy, DAMAGED, error);
        if (array->rank == SC_NPY_MAX_RANK)
            return refuse(npy, "has more than 8 dimensions", error);
        array->shape[array->rank] = (int64_t)length;
        array->count *= (int64_t)length;
        extent *= MAX((int64_t)length, 1);
        text = end;
    }
    return true;
}

static char *read_header(ScNpyStream *npy, GError **error)
{
    ScByteStream *stream = npy->stream;
    if (!sc_byte_stream_fill(stream, PREFIX_BYTES, error))
        return NULL;
    if (stream->size < PREFIX_BYTES || !sc_byte_stream_starts_with(stream, SC_NPY_MAGIC)) {
        refuse(npy, "is not an npy file, as numpy.save writes it", error);
        return NULL;
    }
    size_t length_bytes = stream->data[6] == 1 ? 2 : 4;
    uint32_t length = 0;
    memcpy(&length, stream->data + 8, length_bytes);
    length = GUINT32_FROM_LE(length);
    sc_byte_stream_consume(stream, 8 + length_bytes);
    if (!sc_byte_stream_fill(stream, MIN(length, MAX_HEADER_BYTES), error))
        return NULL;
    if (length > MAX_HEADER_BYTES || stream->size < length) {
        refuse(npy, DAMAGED, error);
        return NULL;
    }
    char *header = g_strndup(stream->data, length);
    sc_byte_stream_consume(stream, length);
    return header;
}

/* A row of an array in Fortran order is strewn over the whole file, which must then be seekable. */
static bool spool_fortran_order(ScNpyStream *npy, GError **error)
{
    const ScArray *array = &npy->array;
    if (array->count / array->shape[0] > MAX_FORTRAN_ROW_ELEMENTS)
        return refuse(npy, "has rows too long for Fortran order; use np.ascontiguousarray", error);
    npy->spool = sc_byte_stream_spool(npy->stream, error);
    if (npy->spool < 0)
        return false;
    int64_t bytes = array->count * (int64_t)types[array->type].bytes;
    off_t stored = lseek(npy->spool, 0, SEEK_END);
    return stored == bytes || refuse(npy, stored < bytes ? CUT_SHORT : TOO_LONG, error);
}

ScNpyStream *sc_npy_stream_open(ScByteStream *stream, GError **error)
{
    g_autoptr(ScNpyStream) npy = g_new0(ScNpyStream, 1);
    npy->stream = stream;
    npy->spool = -1;
    npy->rows = g_byte_array_new();
    npy->elements = g_byte_array_sized_new(1);

    g_autofree char *header = read_header(npy, error);
    if (header == NULL || !parse_type(npy, value_of(header, "descr"), error) ||
        !parse_shape(npy, value_of(header, "shape"), error))
        return NULL;
    bool fortran = g_str_has_prefix(value_of(header, "fortran_order"), "True");
    if (fortran && npy->array.rank > 1 && npy->array.count > 0 && !spool_fortran_order(npy, error))
        return NULL;
    return g_steal_pointer(&npy);
}

void sc_npy_stream_free(ScNpyStream *npy)
{
    if (npy == NULL)
        return;
    if (npy->spool >= 0)
        close(npy->spool);
    sc_byte_stream_free(npy->stream);
    g_byte_array_unref(npy->rows);
    g_byte_array_unref(npy->elements);
    g_free(npy);
}

/* Where the element that is number `index` of a row in C order comes in Fortran order. */
static int64_t fortran_index(const ScArray *array, int64_t index)
{
    int64_t result = 0;
    for (int axis = array->rank - 1; axis > 0; axis--) {
        result = result * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return result;
}

/* Loads the block of rows that starts at element `start`. */
static bool load_fortran_rows(ScNpyStream *npy, int64_t start, GError **error)
{
    const ScArray *array = &npy->array;
    int64_t bytes = (int64_t)types[array->type].bytes;
    int64_t width = array->count / array->shape[0];
    int64_t first = start / width;
    int64_t rows = CLAMP(FORTRAN_BLOCK_BYTES / (width * bytes), 1, array->shape[0] - first);
    g_autofree char *column = g_malloc(rows * bytes);

    npy->rows_start = start;
    g_byte_array_set_size(npy->rows, rows * width * bytes);
    for (int64_t i = 0; i < width; i++) {
        int64_t offset = (fortran_index(array, i) * array->shape[0] + first) * bytes;
        if (pread(npy->spool, column, rows * bytes, offset) != rows * bytes)
            return refuse(npy, "its temporary copy cannot be read", error);
        for (int64_t row = 0; row < rows; row++)
            memcpy(npy->rows->data + (row * width + i) * bytes, column + row * bytes, bytes);
    }
    return true;
}

static const void *read_fortran_order(ScNpyStream *npy, size_t size, GError **error)
{
    size_t bytes = types[npy->array.type].bytes;
    g_byte_array_set_size(npy->elements, 0);
    while (npy->elements->len < size) {
        int64_t next = npy->position + (int64_t)(npy->elements->len / bytes);
        if ((next - npy->rows_start) * bytes == npy->rows->len &&
            !load_fortran_rows(npy, next, error))
            return NULL;
        size_t offset = (next - npy->rows_start) * bytes;
        g_byte_array_append(npy->elements, npy->rows->data + offset,
                            MIN(npy->rows->len - offset, size - npy->elements->len));
    }
    return npy->elements->data;
}

static const void *read_c_order(ScNpyStream *npy, size_t size, bool last, GError **error)
{
    ScByteStream *stream = npy->stream;
    /* Asking for more than the last element makes a zip member's checksum be checked. */
    if (!sc_byte_stream_fill(stream, size + last, error))
        return NULL;
    if (stream->size < size || (last && stream->size > size)) {
        refuse(npy, stream->size < size ? CUT_SHORT : TOO_LONG, error);
        return NULL;
    }
    const char *data = stream->data;
    sc_byte_stream_consume(stream, size);
    if (!npy->swapped && (uintptr_t)data % types[npy->array.type].bytes == 0)
        return data;
    g_byte_array_set_size(npy->elements, 0);
    return g_byte_array_append(npy->elements, (const guint8 *)data, size)->data;
}

static void swap_bytes(guint8 *elements, size_t count, size_t bytes)
{
    for (guint8 *element = elements; element < elements + count * bytes; element += bytes) {
        for (size_t i = 0; i < bytes / 2; i++) {
            guint8 low = element[i];
            element[i] = element[bytes - 1 - i];
            element[bytes - 1 - i] = low;
        }
    }
}

const void *sc_npy_stream_read(ScNpyStream *npy, size_t count, GError **error)
{
    size_t bytes = types[npy->array.type].bytes;
    int64_t end = npy->position + (int64_t)count;
    g_assert(end <= npy->array.count);
    const void *elements = npy->spool >= 0
                               ? read_fortran_order(npy, count * bytes, error)
                               : read_c_order(npy, count * bytes, end == npy->array.count, error);
    if (elements != NULL && npy->swapped)
        swap_bytes(npy->elements->data, count, bytes);
    npy->position = end;
    return elements;
}

static double from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

#define WIDEN(From, To, convert)                                                                   \
    for (size_t i = 0; i < count; i++)                                                             \
        ((To *)to)[i] = convert(((const From *)from)[i]);                                          \
    break

void sc_npy_widen(ScNpyType type, const void *from, size_t count, void *to)
{
    switch (type) {
    case SC_NPY_I8:
        WIDEN(int8_t, int64_t, (int64_t));
    case SC_NPY_I16:
        WIDEN(int16_t, int64_t, (int64_t));
    case SC_NPY_I32:
        WIDEN(int32_t, int64_t, (int64_t));
    case SC_NPY_U8:
    case SC_NPY_BOOL:
        WIDEN(uint8_t, int64_t, (int64_t));
    case SC_NPY_U16:
        WIDEN(uint16_t, int64_t, (int64_t));
    case SC_NPY_U32:
        WIDEN(uint32_t, int64_t, (int64_t));
    case SC_NPY_F16:
        WIDEN(uint16_t, double, from_half);
    case SC_NPY_F32:
        WIDEN(float, double, (double));
    default:
        memcpy(to, from, count * sizeof(int64_t));
    }
}
