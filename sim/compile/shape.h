/* The contract between the host and the embedding programs: the shape that they are assembled for,
 * and the HBM buffers that are bound by name. docs/kernels.md gives it from their side. */
#pragma once

#include "sim/host/stacks.h"

typedef enum { SC_PASS_FORWARD, SC_PASS_BACKWARD, SC_PASS_COUNT } ScPass;

/* "forward" */
const char *sc_pass_name(ScPass pass);

/* What a stack's programs are assembled for. */
typedef struct {
    int64_t max_ids, max_unique_ids;
    int64_t buffer_entries;  /* of CSR, per core */
    int64_t max_minibatches; /* 1 if off */
    int64_t rows, shard_rows;
    int64_t width;     /* f32 elements in a row of activations, gradients or slots */
    int64_t row_bytes; /* of a stored table row */
    int64_t stage_rows;
    int64_t tables;
    int64_t slots;    /* of the table's shape */
    int64_t row_slot; /* 1: one more slot, of one f32 per row */
    ScDtype dtype;
    ScOptimizer optimizer;
    ScQuantization quantization;
} ScKernelShape;

/* With one row staged. */
ScKernelShape sc_kernel_shape(const ScStacks *stacks, const ScStack *stack);

int64_t sc_dtype_bytes(ScDtype dtype);

/* Buffers that last the whole run. */
typedef enum {
    SC_RESIDENT_TABLE,
    SC_RESIDENT_SLOT0,
    SC_RESIDENT_TABLE_SHAPES = SC_RESIDENT_SLOT0 + SC_MAX_SLOTS,
    SC_RESIDENT_COUNT
} ScResident;

/* Buffers of one batch that the host writes or reads. */
typedef enum {
    SC_BUFFER_ROW_POINTERS,
    SC_BUFFER_EMBEDDING_IDS,
    SC_BUFFER_SAMPLE_IDS,
    SC_BUFFER_GAINS,
    SC_BUFFER_ACTIVATIONS,
    SC_BUFFER_GRADIENTS,
    SC_BATCH_BUFFER_COUNT
} ScBatchBuffer;

/* Before the first row pointer, so that every partition starts where the one before it ended. */
enum { SC_LEADING_ZERO_POINTERS = 8 };

/* Each gives -1 for any other name. */
int sc_resident_named(const char *name);
int sc_batch_buffer_named(const char *name);

/* Of one row of the table or of a slot; 0 for a slot that the optimizer does not have. */
int64_t sc_resident_row_bytes(const ScKernelShape *shape, ScResident resident);

uint64_t sc_batch_buffer_bytes(const ScKernelShape *shape, int cores, ScBatchBuffer buffer);
