/* Vector instructions that move or compare elements, each on its own. */
#include "sim/machine/core/vector.h"

#include <string.h>

#include "isa/floats.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): `in` and `out` name members. */

#define COMPARE(name, in, expression)                                                              \
    static bool name(ScUnit *tile, const ScOp *op)                                                 \
    {                                                                                              \
        uint8_t truths[SC_MAX_VECTOR_LENGTH] = {0};                                                \
        __auto_type left = sc_vector_operand(tile, op, 1)->in;                                     \
        size_t length = tile->vl;                                                                  \
        if (op->last_is_vector) {                                                                  \
            __auto_type right = sc_vector_operand(tile, op, 2)->in;                                \
            FOR_EACH(__auto_type a = left[n]; __auto_type b = right[n]; truths[n] = -(expression)) \
        } else {                                                                                   \
            __auto_type b = (ScWord){(uint32_t)sc_operand(tile, op, 2)}.in;                        \
            FOR_EACH(__auto_type a = left[n]; truths[n] = -(expression))                           \
        }                                                                                          \
        tile->m[op->reg[0]] = mask_of(truths);                                                     \
        return true;                                                                               \
    }

#define LOAD(name, type, convert)                                                                  \
    static bool name(ScUnit *tile, const ScOp *op)                                                 \
    {                                                                                              \
        size_t length = tile->vl;                                                                  \
        const type *from =                                                                         \
            (type *)sc_unit_bytes(tile, op, 1, length * sizeof(type), sizeof(type));               \
        if (from == NULL)                                                                          \
            return false;                                                                          \
        ScVector *result = sc_vector_operand(tile, op, 0);                                         \
        FOR_EACH(result->f[n] = convert(from[n]))                                                  \
        return true;                                                                               \
    }

#define STORE(name, convert)                                                                       \
    static bool name(ScUnit *tile, const ScOp *op)                                                 \
    {                                                                                              \
        size_t length = tile->vl;                                                                  \
        uint16_t *to = (uint16_t *)sc_unit_bytes(tile, op, 0, 2 * length, 2);                      \
        if (to == NULL)                                                                            \
            return false;                                                                          \
        const ScVector *source = sc_vector_operand(tile, op, 1);                                   \
        FOR_EACH(to[n] = convert(source->f[n]))                                                    \
        return true;                                                                               \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

static inline ScMask mask_of(const uint8_t *truths)
{
    ScMask mask = {0};
#ifdef __AVX2__
    for (size_t i = 0; i < SC_MAX_VECTOR_LENGTH; i += 32)
        mask.words[i / 64] |=
            (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)&truths[i]))
            << i % 64;
#else
    for (size_t i = 0; i < SC_MAX_VECTOR_LENGTH; i++)
        mask.words[i / 64] |= (uint64_t)(truths[i] & 1) << i % 64;
#endif
    return mask;
}

/* clang-format off */
COMPARE(veq, u, a == b)
COMPARE(vne, u, a != b)
COMPARE(vlt, i, a < b)
COMPARE(vltu, u, a < b)
COMPARE(vflt, f, a < b)
LOAD(vld_bf16, uint16_t, sc_bf16_to_f32)
LOAD(vld_f16, uint16_t, sc_f16_to_f32)
LOAD(vld_i8, int8_t, (float))
STORE(vst_bf16, sc_f32_to_bf16)
STORE(vst_f16, sc_f32_to_f16)

static inline void copy_enabled(const ScUnit *tile, const ScOp *op, uint32_t *to,
                                const uint32_t *from)
/* clang-format on */
{
    size_t length = tile->vl;
    if (op->mask == SC_NO_MASK) {
        FOR_EACH(to[n] = from[n])
    } else {
        sc_copy_masked(tile, op, to, from);
    }
}

static bool vmov(ScUnit *tile, const ScOp *op)
{
    ScVector spare;
    copy_enabled(tile, op, sc_vector_operand(tile, op, 0)->u,
                 sc_vector_source(tile, op, 1, &spare)->u);
    return true;
}

static bool viota(ScUnit *tile, const ScOp *op)
{
    ScVector *result = sc_vector_operand(tile, op, 0);
    uint32_t first = (uint32_t)sc_operand(tile, op, 1);
    size_t length = tile->vl;
    FOR_EACH(result->u[n] = first + (uint32_t)n)
    return true;
}

/* The words that a load or store touches: those past its last enabled element need not exist. */
static inline uint32_t *words_at(ScUnit *tile, const ScOp *op, int operand)
{
    size_t length = tile->vl;
    while (op->mask != SC_NO_MASK && length > 0 && !sc_mask_has(tile->m[op->mask], length - 1))
        length--;
    return (uint32_t *)sc_unit_bytes(tile, op, operand, 4 * length, 4);
}

static bool vld(ScUnit *tile, const ScOp *op)
{
    const uint32_t *from = words_at(tile, op, 1);
    if (from != NULL)
        copy_enabled(tile, op, sc_vector_operand(tile, op, 0)->u, from);
    return from != NULL;
}

static bool vst(ScUnit *tile, const ScOp *op)
{
    ScVector spare;
    uint32_t *to = words_at(tile, op, 0);
    if (to != NULL)
        copy_enabled(tile, op, to, sc_vector_source(tile, op, 1, &spare)->u);
    return to != NULL;
}

static bool vst_fadd(ScUnit *tile, const ScOp *op)
{
    float *sums = (float *)words_at(tile, op, 0);
    if (sums == NULL)
        return false;
    const ScVector *terms = sc_vector_operand(tile, op, 1);
    ScMask mask = sc_enabled(tile, op);
    SC_FOR_ENABLED (n, mask)
        sums[n] += terms->f[n];
    return true;
}

static bool vcompress(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_mask_operand(tile, op, 2);
    uint32_t *to = (uint32_t *)sc_unit_bytes(tile, op, 0, 4 * (uint64_t)sc_mask_count(mask), 4);
    if (to == NULL)
        return false;
    const ScVector *source = sc_vector_operand(tile, op, 1);
    SC_FOR_ENABLED (n, mask)
        *to++ = source->u[n];
    return true;
}

static bool mcount(ScUnit *tile, const ScOp *op)
{
    tile->r[op->reg[0]] = sc_mask_count(sc_mask_operand(tile, op, 1));
    return true;
}

const ScVectorFunction SC_FOR_THIS_HOST(sc_vector_functions)[SC_OP_COUNT] = {
    [SC_OP_VLD] = vld,         [SC_OP_VLD_BF16] = vld_bf16,
    [SC_OP_VLD_F16] = vld_f16, [SC_OP_VLD_I8] = vld_i8,
    [SC_OP_VST] = vst,         [SC_OP_VST_BF16] = vst_bf16,
    [SC_OP_VST_F16] = vst_f16, [SC_OP_VST_FADD] = vst_fadd,
    [SC_OP_VMOV] = vmov,       [SC_OP_VIOTA] = viota,
    [SC_OP_VEQ] = veq,         [SC_OP_VNE] = vne,
    [SC_OP_VLT] = vlt,         [SC_OP_VLTU] = vltu,
    [SC_OP_VFLT] = vflt,       [SC_OP_VCOMPRESS] = vcompress,
    [SC_OP_MCOUNT] = mcount,
};
