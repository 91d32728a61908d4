/* A vector instruction's operands and masks. */
#pragma once

#include "sim/machine/core/unit.h"

/* For an instruction that has loops, under a mask. Without one, the interpreter calls the loop. */
bool sc_masked_arithmetic(ScUnit *tile, const ScOp *op);
bool sc_masked_load(ScUnit *tile, const ScOp *op);
bool sc_masked_store(ScUnit *tile, const ScOp *op);

static inline ScVector *sc_vector_operand(const ScUnit *tile, const ScOp *op, int operand)
{
    return &tile->v[op->reg[operand]];
}

static inline void sc_run_loop(const ScUnit *tile, const ScOp *op, void *results, const void *lefts)
{
    op->loop(results, lefts, sc_vector_operand(tile, op, 2), (uint32_t)sc_operand(tile, op, 2),
             tile->vl);
}

static inline ScMask sc_first_elements(uint64_t count)
{
    unsigned __int128 bits = count < SC_MAX_VECTOR_LENGTH ? (unsigned __int128)1 << count : 0;
    return (ScMask){{(uint64_t)(bits - 1), (uint64_t)((bits - 1) >> 64)}};
}

/* The mask, cut to the vector length. */
static inline ScMask sc_mask_within(const ScUnit *tile, ScMask mask)
{
    ScMask all = sc_first_elements(tile->vl);
    return (ScMask){{mask.words[0] & all.words[0], mask.words[1] & all.words[1]}};
}

/* The elements that an instruction works on. */
static inline ScMask sc_enabled(const ScUnit *tile, const ScOp *op)
{
    return op->mask == SC_NO_MASK ? sc_first_elements(tile->vl)
                                  : sc_mask_within(tile, tile->m[op->mask]);
}

static inline bool sc_mask_has(ScMask mask, size_t element)
{
    return (mask.words[element / 64] >> (element % 64) & 1) != 0;
}

static inline uint32_t sc_mask_count(ScMask mask)
{
    return (uint32_t)(__builtin_popcountll(mask.words[0]) + __builtin_popcountll(mask.words[1]));
}

/* The number of elements up to and including the last enabled one. */
static inline uint32_t sc_mask_extent(ScMask mask)
{
    if (mask.words[1] != 0)
        return 128 - (uint32_t)__builtin_clzll(mask.words[1]);
    return mask.words[0] != 0 ? 64 - (uint32_t)__builtin_clzll(mask.words[0]) : 0;
}

/* Runs the statement that follows for each enabled `element`, in rising order. */
#define SC_FOR_ENABLED(element, mask)                                                              \
    for (size_t word = 0, (element) = 0; word < G_N_ELEMENTS((mask).words); word++)                \
        for (uint64_t bits = (mask).words[word];                                                   \
             bits != 0 && ((element) = 64 * word + (size_t)__builtin_ctzll(bits), true);           \
             bits &= bits - 1)
