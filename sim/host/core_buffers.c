#include "sim/host/core_buffers.h"

#include <math.h>
#include <string.h>

ScCoreBuffers sc_core_buffers_new(int64_t partitions, int64_t entries)
{
    return (ScCoreBuffers){g_new(ScPartitionSize, partitions), g_new(int32_t, entries),
                           g_new(int32_t, entries), .gains = g_new(float, entries)};
}

void sc_core_buffers_clear(ScCoreBuffers *buffers)
{
    g_free(buffers->partitions);
    g_free(buffers->ids);
    g_free(buffers->samples);
    g_free(buffers->gains);
    *buffers = (ScCoreBuffers){0};
}

/* The padding goes first, as a block of fixed size that the entries then partly cover. */
static void append_entries(ScCsrArrays *to, const ScCoreBuffers *from, int64_t first, int64_t count)
{
    const int64_t start = to->length;
    to->length += sc_pad_to(count, SC_CSR_ALIGNMENT);
    for (int64_t i = to->length - SC_CSR_ALIGNMENT; i < to->length; i++) {
        to->ids[i] = to->samples[i] = INT32_MAX;
        to->gains[i] = NAN;
    }
    memcpy(to->ids + start, from->ids + first, count * sizeof *to->ids);
    memcpy(to->samples + start, from->samples + first, count * sizeof *to->samples);
    memcpy(to->gains + start, from->gains + first, count * sizeof *to->gains);
}

static void point_to_end(ScCsrArrays *arrays, int64_t end_pointer)
{
    for (int64_t i = arrays->pointer_count; i < end_pointer; i++)
        arrays->row_pointers[i] = (int32_t)arrays->length;
    arrays->pointer_count = end_pointer;
}

ScCsrArrays sc_csr_arrays_new(const ScCoreBuffers *buffers, int cores, int minibatches)
{
    const int64_t pointers = (int64_t)minibatches * sc_csr_pointers_per_segment(cores);
    ScCsrArrays arrays = {g_new(int32_t, pointers), g_new(int32_t, buffers->length),
                          g_new(int32_t, buffers->length), .gains = g_new(float, buffers->length)};
    for (int64_t i = 0, first = 0; i < buffers->partition_count; i++) {
        const ScPartitionSize partition = buffers->partitions[i];
        point_to_end(&arrays, partition.pointer);
        arrays.row_pointers[arrays.pointer_count++] = (int32_t)arrays.length + partition.entries;
        append_entries(&arrays, buffers, first, partition.entries);
        first += partition.entries;
    }
    point_to_end(&arrays, pointers);
    return arrays;
}

void sc_csr_arrays_clear(ScCsrArrays *arrays)
{
    g_free(arrays->row_pointers);
    g_free(arrays->ids);
    g_free(arrays->samples);
    g_free(arrays->gains);
}
