/* The vector instructions' bodies, by opcode, and what they have in common. */
#pragma once

#include "sim/machine/core/unit.h"

typedef union {
    uint32_t u;
    int32_t i;
    float f;
} ScWord;

/* By whether the last operand is a vector or a scalar. */
typedef struct {
    ScElementLoop of_vectors, with_scalar;
} ScElementLoops;

/* elements.c and vector.c are built for any host, and for AVX2. */
#ifdef SC_BUILT_FOR_AVX2
#define SC_FOR_THIS_HOST(name) name##_avx2
#else
#define SC_FOR_THIS_HOST(name) name
#endif

extern const ScElementLoops sc_element_loops[SC_OP_COUNT];
extern const ScElementLoops sc_element_loops_avx2[SC_OP_COUNT];
extern const ScVectorFunction sc_vector_functions[SC_OP_COUNT];
extern const ScVectorFunction sc_vector_functions_avx2[SC_OP_COUNT];

extern const ScVectorFunction sc_cross_lane_functions[SC_OP_COUNT];

/* An instruction that has a loop, under a mask. Without one, the interpreter calls the loop. */
bool sc_masked_arithmetic(ScUnit *tile, const ScOp *op);

/* All of SC_GROUP_INDEXED. */
bool sc_indexed_access(ScUnit *tile, const ScOp *op);

/* Runs the statements for n from 0 to `length`. Registers overlap whole or not at all, so no turn
 * depends on another. The full length has its own loop, which the compiler unrolls. */
#define FOR_EACH(...)                                                                              \
    if (length == SC_MAX_VECTOR_LENGTH) {                                                          \
        _Pragma("omp simd") for (size_t n = 0; n < SC_MAX_VECTOR_LENGTH; n++)                      \
        {                                                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } else {                                                                                       \
        _Pragma("omp simd") for (size_t n = 0; n < length; n++)                                    \
        {                                                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }

static inline ScVector *sc_vector_operand(const ScUnit *tile, const ScOp *op, int operand)
{
    return &tile->v[op->reg[operand]];
}

static inline void sc_run_loop(const ScUnit *tile, const ScOp *op, ScVector *result)
{
    op->loop(result, sc_vector_operand(tile, op, 1), &tile->v[op->right],
             (uint32_t)sc_operand(tile, op, 2), tile->vl);
}

/* An x or f operand; a scalar is spread over `spare`. */
static inline const ScVector *sc_vector_source(const ScUnit *tile, const ScOp *op, int operand,
                                               ScVector *spare)
{
    if (op->last_is_vector)
        return sc_vector_operand(tile, op, operand);
    uint32_t value = (uint32_t)sc_operand(tile, op, operand);
    for (size_t i = 0, length = tile->vl; i < length; i++)
        spare->u[i] = value;
    return spare;
}

/* The mask, cut to the vector length. */
static inline ScMask sc_mask_within(const ScUnit *tile, ScMask mask)
{
    for (uint32_t word = 0; word < G_N_ELEMENTS(mask.words); word++) {
        uint32_t length = tile->vl - MIN(tile->vl, 64 * word);
        mask.words[word] &= length >= 64 ? UINT64_MAX : (UINT64_C(1) << length) - 1;
    }
    return mask;
}

static inline ScMask sc_mask_operand(const ScUnit *tile, const ScOp *op, int operand)
{
    return sc_mask_within(tile, tile->m[op->reg[operand]]);
}

/* The elements that an instruction with an optional mask works on. */
static inline ScMask sc_enabled(const ScUnit *tile, const ScOp *op)
{
    return sc_mask_within(tile, op->mask == SC_NO_MASK ? (ScMask){{UINT64_MAX, UINT64_MAX}}
                                                       : tile->m[op->mask]);
}

static inline bool sc_mask_has(ScMask mask, size_t element)
{
    return (mask.words[element / 64] >> (element % 64) & 1) != 0;
}

static inline uint32_t sc_mask_count(ScMask mask)
{
    return (uint32_t)(__builtin_popcountll(mask.words[0]) + __builtin_popcountll(mask.words[1]));
}

/* Runs the statement that follows for each enabled `element`, in rising order. */
#define SC_FOR_ENABLED(element, mask)                                                              \
    for (size_t word = 0, (element) = 0; word < G_N_ELEMENTS((mask).words); word++)                \
        for (uint64_t bits = (mask).words[word];                                                   \
             bits != 0 && ((element) = 64 * word + (size_t)__builtin_ctzll(bits), true);           \
             bits &= bits - 1)

static inline void sc_copy_masked(const ScUnit *tile, const ScOp *op, uint32_t *to,
                                  const uint32_t *from)
{
    ScMask mask = sc_enabled(tile, op);
    SC_FOR_ENABLED (n, mask)
        to[n] = from[n];
}
