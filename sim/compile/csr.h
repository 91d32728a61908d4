/* Walks the partitions in one core's CSR buffers. */
#pragma once

#include "sim/host/partition.h"

typedef struct {
    int owner;
    int64_t start, end; /* its entries */
    int minibatch;
} ScCsrCursor;

#define SC_CSR_START ((ScCsrCursor){.owner = -1})

static inline int64_t sc_csr_pointers_per_segment(int cores)
{
    return MAX(cores, SC_CSR_ALIGNMENT);
}

/* Moves on to the next partition that has entries; false after the last. */
static inline bool sc_csr_next(const ScStackBatch *batch, int cores, int source, ScCsrCursor *at)
{
    const int32_t *pointers = batch->cores[source].row_pointers;
    at->start = sc_pad_to(at->end, SC_CSR_ALIGNMENT);
    do {
        if (++at->owner == cores) {
            at->owner = 0;
            if (++at->minibatch == batch->minibatches)
                return false;
        }
        at->end = pointers[at->minibatch * sc_csr_pointers_per_segment(cores) + at->owner];
    } while (at->end <= at->start);
    return true;
}
