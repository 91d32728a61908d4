/* NumPy's array files: npy, and npz, which is a zip of them. In memory an array is always in C
 * order and the host's byte order, whatever the file's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum {
    SC_NPY_I8,
    SC_NPY_I16,
    SC_NPY_I32,
    SC_NPY_I64,
    SC_NPY_U8,
    SC_NPY_U16,
    SC_NPY_U32,
    SC_NPY_U64,
    SC_NPY_F16,
    SC_NPY_F32,
    SC_NPY_F64,
    SC_NPY_BOOL,
    SC_NPY_AS_STORED, /* for loading: do not convert */
} ScNpyType;

enum { SC_NPY_MAX_RANK = 8 };

typedef struct {
    char *name; /* its key in an npz, else NULL */
    ScNpyType type;
    int rank;
    int64_t shape[SC_NPY_MAX_RANK];
    int64_t count; /* of elements */
    void *data;
} ScArray;

size_t sc_npy_type_bytes(ScNpyType type);
/* "int32", "float32" and so on. */
const char *sc_npy_type_name(ScNpyType type);
bool sc_npy_type_is_float(ScNpyType type);

/* Filled with zeros. `name` may be NULL. */
ScArray *sc_array_new(const char *name, ScNpyType type, int rank, const int64_t *shape);
void sc_array_free(ScArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScArray, sc_array_free)

/* "[3480, 64]", for messages. */
char *sc_array_shape_text(const ScArray *array);

/* Reads a whole array of any numeric type, as SC_NPY_F32, F64, I32, U32, I64 or AS_STORED. A value
 * that an integer type cannot hold exactly is an error. */
ScArray *sc_npy_load(const char *path, ScNpyType as, GError **error);

/* Likewise every member of an npz, in the file's order: a list of ScArray *. */
GPtrArray *sc_npz_load(const char *path, ScNpyType as, GError **error);

/* The writers leave it to the caller to check the file for errors when closing it. */

/* To stream an array, write this and then fwrite its elements. The header's length does not depend
 * on the shape, so a caller that learns the number of rows last can rewind and write it again. */
void sc_npy_write_header(FILE *file, ScNpyType type, int rank, const int64_t *shape);
void sc_npy_write(FILE *file, const ScArray *array);

/* `arrays` is a list of named ScArray *. The same arrays give the same bytes. */
bool sc_npz_write(FILE *file, const GPtrArray *arrays, GError **error);
