/* One source core's part of a stack, as the host keeps it and as the device reads it.
 *
 * The device's CSR arrays have a row pointer for every owner, and pad every partition. On a large
 * machine nearly all partitions are empty and the rest are mostly padding, so the host keeps only
 * the entries and the partitions that have some. */
#pragma once

#include "sim/host/stacks.h"

/* A partition that is not empty. */
typedef struct {
    int32_t pointer; /* its place among the row pointers: minibatch by minibatch, owner by owner */
    int32_t entries;
} ScPartitionSize;

/* Entries are in (id, sample) order; in a step that overflowed into hash buckets, in (bucket, id,
 * sample) order. */
typedef struct {
    ScPartitionSize *partitions;
    int32_t *ids; /* rows of the owner's shard */
    int32_t *samples;
    float *gains;
    int64_t partition_count, entry_count;
    int64_t length; /* of the device's arrays, with their padding */
} ScCoreBuffers;

/* Empty buffers, with room for so many partitions and entries. */
ScCoreBuffers sc_core_buffers_new(int64_t partitions, int64_t entries);
void sc_core_buffers_clear(ScCoreBuffers *buffers);

/* Makes a partition of the next `entries`, which the caller has written from `entry_count` on. */
static inline void sc_core_buffers_add(ScCoreBuffers *buffers, int64_t pointer, int64_t entries)
{
    if (entries > 0)
        buffers->partitions[buffers->partition_count++] =
            (ScPartitionSize){(int32_t)pointer, (int32_t)entries};
    buffers->entry_count += entries;
    buffers->length += sc_pad_to(entries, SC_CSR_ALIGNMENT);
}

static inline int sc_csr_pointers_per_segment(int cores)
{
    return MAX(cores, SC_CSR_ALIGNMENT);
}

static inline int sc_partition_owner(ScPartitionSize partition, int cores)
{
    return partition.pointer % sc_csr_pointers_per_segment(cores);
}

/* Segments, one per minibatch, follow each other without gaps. Every partition starts at a multiple
 * of 8, after padding of id = sample = INT32_MAX and gain = NaN. */
typedef struct {
    int32_t *row_pointers; /* [minibatches][max(cores, 8)]: unpadded ends, from this core's start */
    int32_t *ids, *samples;
    float *gains;
    int64_t pointer_count, length;
} ScCsrArrays;

ScCsrArrays sc_csr_arrays_new(const ScCoreBuffers *buffers, int cores, int minibatches);
void sc_csr_arrays_clear(ScCsrArrays *arrays);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScCsrArrays, sc_csr_arrays_clear)
