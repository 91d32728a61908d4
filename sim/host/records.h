/* Each occurrence of an ID becomes one 64-bit record,
 *
 *     | 0 | owner | row of the owner's shard | sample row |
 *
 * and records are made in sample order. entries.c sorts them and counts.c counts them. */
#pragma once

#include "sim/host/entries.h"

enum {
    SC_SPARE_RECORDS = 16, /* past the end, for loops that overshoot */
    SC_OCTAVE_BITS = 5,    /* an ID has one of 32 bit lengths */
};

typedef struct {
    int id_shift, owner_shift, bits;
} ScRecordLayout;

struct ScCollector {
    const ScStacks *stacks;
    const ScBatch *batch;
    bool avx2;

    /* The core that is being worked on. */
    const ScStack *stack;
    int source;
    ScRecordLayout layout;
    size_t count;

    size_t capacity;
    uint64_t *records, *spare_records;
    float *weights, *spare_weights; /* the gain of each record, in a stack that has weights */
    uint64_t *seen;                 /* a hash table */
    size_t seen_capacity;
    uint64_t *tallies; /* one per owner and octave; all 0 between calls */
};

/* Makes the records of a core, which becomes the one being worked on. */
void sc_make_records(ScCollector *collector, const ScStack *stack, int source);

/* Sorts and merges the collector's records. */
ScEntries sc_sort_records(ScCollector *collector, bool gains);

static inline int sc_bits_for(uint64_t count)
{
    return count <= 1 ? 0 : (int)g_bit_storage(count - 1);
}

static inline const ScFeatureBatch *sc_collected_feature(const ScCollector *collector, int j)
{
    return &collector->batch->features[collector->stack->features[j]];
}

/* Those of the core's own rows. */
static inline const uint32_t *sc_collected_offsets(const ScCollector *collector, int j)
{
    return sc_collected_feature(collector, j)->offsets +
           collector->source * sc_stack_feature_rows(collector->stack, j);
}

/* The loops are bound by their instruction count, which AVX2 and BMI2 cut by a third. So a function
 * marked thus calls a portable one, and all of that is compiled a second time. */
#ifdef __x86_64__
#define SC_FOR_AVX2 __attribute__((flatten, target("avx2,bmi2")))
#else
#define SC_FOR_AVX2
#endif
