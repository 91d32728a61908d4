#include "sim/compile/shape.h"

enum { ROW_ALIGNMENT_BYTES = 32, WORD_BYTES = 4 };

const char *sc_pass_name(ScPass pass)
{
    return pass == SC_PASS_FORWARD ? "forward" : "backward";
}

int64_t sc_dtype_bytes(ScDtype dtype)
{
    static const int64_t bytes[] = {
        [SC_DTYPE_F32] = 4, [SC_DTYPE_BF16] = 2, [SC_DTYPE_F16] = 2, [SC_DTYPE_INT8] = 1};
    return bytes[dtype];
}

static void shape_rows(const ScWorkload *workload, const ScStack *stack, ScKernelShape *shape)
{
    int64_t widest = 0;
    for (int k = 0; k < stack->table_count; k++)
        widest = MAX(widest, workload->tables[stack->tables[k].table].width);
    bool packed = workload->packed_narrow_rows && widest < ROW_ALIGNMENT_BYTES / WORD_BYTES;
    shape->width = packed ? widest : stack->width;
    bool padded = shape->width * WORD_BYTES % ROW_ALIGNMENT_BYTES == 0;
    shape->row_bytes = sc_pad_to(shape->width * sc_dtype_bytes(shape->dtype),
                                 padded ? ROW_ALIGNMENT_BYTES : WORD_BYTES);
}

ScKernelShape sc_kernel_shape(const ScStacks *stacks, const ScStack *stack)
{
    const ScWorkload *workload = stacks->workload;
    const ScTable *first = &workload->tables[stack->tables[0].table];
    ScKernelShape shape = {
        .max_ids = stack->limits.max_ids_per_partition.value,
        .max_unique_ids = stack->limits.max_unique_ids_per_partition.value,
        .buffer_entries = sc_stack_core_capacity(stacks, stack),
        .max_minibatches = stacks->max_minibatches,
        .rows = stack->rows,
        .shard_rows = stack->shard_rows,
        .stage_rows = 1,
        .tables = stack->table_count,
        .dtype = first->dtype,
        .optimizer = first->optimizer,
        .quantization = first->quantization,
    };
    shape_rows(workload, stack, &shape);
    if (workload->mode == SC_MODE_TRAIN) {
        shape.slots = shape.optimizer.slots;
        shape.row_slot = sc_optimizer_has_row_slot(&shape.optimizer);
    }
    return shape;
}

static int position_of(const char *name, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

int sc_resident_named(const char *name)
{
    static const char *const names[] = {"table", "slot0", "slot1",
                                        "slot2", "slot3", "table_shapes"};
    return position_of(name, names, SC_RESIDENT_COUNT);
}

int sc_batch_buffer_named(const char *name)
{
    static const char *const names[] = {"row_pointers", "embedding_ids", "sample_ids",
                                        "gains",        "activations",   "gradients"};
    return position_of(name, names, SC_BATCH_BUFFER_COUNT);
}

int64_t sc_resident_row_bytes(const ScKernelShape *shape, ScResident resident)
{
    if (resident == SC_RESIDENT_TABLE)
        return shape->row_bytes;
    if (resident - SC_RESIDENT_SLOT0 < shape->slots)
        return shape->width * WORD_BYTES;
    return resident == SC_RESIDENT_SLOT0 && shape->row_slot ? WORD_BYTES : 0;
}

uint64_t sc_batch_buffer_bytes(const ScKernelShape *shape, int cores, ScBatchBuffer buffer)
{
    int64_t words = shape->buffer_entries;
    if (buffer == SC_BUFFER_ROW_POINTERS)
        words = SC_LEADING_ZERO_POINTERS + shape->max_minibatches * MAX(cores, SC_CSR_ALIGNMENT);
    else if (buffer == SC_BUFFER_ACTIVATIONS || buffer == SC_BUFFER_GRADIENTS)
        words = shape->rows * shape->width;
    return (uint64_t)words * WORD_BYTES;
}
