/* One npy array, read a few elements at a time. */
#pragma once

#include "sim/input/npy.h"
#include "sim/input/stream.h"

#define SC_NPY_MAGIC "\x93NUMPY"

typedef struct {
    ScArray array; /* without name or data */
    ScByteStream *stream;
    int64_t position; /* elements read */
    bool swapped;     /* the file's byte order is not the host's */
    int spool;        /* a copy of an array in Fortran order, else -1 */
    GByteArray *rows; /* whole rows of that array, put into C order */
    int64_t rows_start;
    GByteArray *elements;
} ScNpyStream;

/* Takes the stream, also on failure. */
ScNpyStream *sc_npy_stream_open(ScByteStream *stream, GError **error);
void sc_npy_stream_free(ScNpyStream *npy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScNpyStream, sc_npy_stream_free)

/* The next `count` elements in C order, aligned and of the stored type; valid until the next call.
 */
const void *sc_npy_stream_read(ScNpyStream *npy, size_t count, GError **error);

/* Floats become doubles and integers int64_t, which for uint64 keeps the bits. */
void sc_npy_widen(ScNpyType type, const void *from, size_t count, void *to);

/* One element, so widened. */
typedef union {
    int64_t integer;
    double real;
} ScNpyValue;

static inline double sc_npy_real(ScNpyType type, ScNpyValue value)
{
    if (sc_npy_type_is_float(type))
        return value.real;
    return type == SC_NPY_U64 ? (double)(uint64_t)value.integer : (double)value.integer;
}

/* The letter by which a header names the type, beside its size: 'i', 'u', 'f' or 'b'. */
char sc_npy_type_kind(ScNpyType type);

/* The key of a zip member: its name without ".npy". NULL if it is not an array. */
char *sc_npz_key(const char *member);
