/* A workload that is a user's own assembly program, with its constants and buffers. */
#pragma once

#include "isa/assemble.h"

typedef enum {
    SC_ELEMENT_AUTO,
    SC_ELEMENT_F32,
    SC_ELEMENT_I32,
    SC_ELEMENT_U32,
    SC_ELEMENT_BF16,
    SC_ELEMENT_F16
} ScElementType;
typedef enum { SC_FILL_ZEROS, SC_FILL_IOTA, SC_FILL_RANDOM } ScFillKind;

/* Numbers from an npy file, or written in the workload. */
typedef struct {
    char *path;
    double *values;
    int count;
} ScNumbers;

static inline bool sc_numbers_given(const ScNumbers *numbers)
{
    return numbers->path != NULL || numbers->values != NULL;
}

typedef struct {
    char *name;
    char *place;
    ScNumbers from, expect;
    char *to;
    ScElementType dtype;
    ScFillKind fill;
    double low, high, step;
    int64_t *shape;
    int rank;
    bool split;
    double tolerance;
    bool has_tolerance;
} ScOwnBuffer;

typedef struct {
    char *name;
    char *place;
    ScConstant value;
} ScOwnConstant;

typedef struct {
    char *path; /* NULL in an embedding workload */
    ScOwnConstant *constants;
    int constant_count;
    int64_t *arguments;
    int argument_count;
    ScOwnBuffer *buffers;
    int buffer_count;
} ScOwnProgram;
