/* Element-wise instructions, as plain loops for the compiler to vectorise. Each element is worked
 * out alone, in IEEE arithmetic, so the host's vector width changes no result. */
#include "isa/floats.h"
#include "sim/machine/core/bodies.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifdef SC_BUILT_FOR_AVX2
#define BODY(name) const ScVectorBody sc_avx2_body_##name
#else
#define BODY(name) const ScVectorBody sc_body_##name
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): `in` and `out` are types. */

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

#define UNUSED __attribute__((unused))

#define LOOP(name, ...)                                                                            \
    static void name(void *results, const void *lefts UNUSED, const void *rights UNUSED,           \
                     uint32_t scalar UNUSED, size_t length)                                        \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* An expression of a, which is an element of the source read as type `in`. */
#define UNARY(name, out, in, expression)                                                           \
    LOOP(vector_##name,                                                                            \
         FOR_EACH(in a = ((const in *)lefts)[n]; ((out *)results)[n] = (expression)))              \
    BODY(name) = {.of_vectors = vector_##name};

/* Both loops of an instruction whose last operand may be a scalar. Each runs `statement` on the
 * elements a and b, between `before` and `after`. */
#define TWO_LOOPS(name, in, scalar_bits, before, statement, after)                                 \
    LOOP(vector_##name, before; FOR_EACH(in a UNUSED = ((const in *)lefts)[n];                     \
                                         in b = ((const in *)rights)[n]; statement) after)         \
    LOOP(scalar_##name, in b; __builtin_memcpy(&b, &(uint32_t){scalar_bits}, sizeof b); before;    \
         FOR_EACH(in a UNUSED = ((const in *)lefts)[n]; statement) after)                          \
    BODY(name) = {.of_vectors = vector_##name, .with_scalar = scalar_##name};

/* An expression of a and b, the left and the right operand. */
#define BINARY(name, out, in, expression)                                                          \
    TWO_LOOPS(name, in, scalar, , ((out *)results)[n] = (expression), )

#define COMPARE(name, in, expression)                                                              \
    TWO_LOOPS(name, in, scalar, uint8_t truths[SC_MAX_VECTOR_LENGTH] = {0},                        \
              truths[n] = -(expression), write_mask(results, truths);)

/* A function of two f32 values, on both bf16 halves of an element. */
#define BF16_PAIRS(name, function)                                                                 \
    TWO_LOOPS(name, u32, sc_f32_to_bf16(sc_f32_from_bits(scalar)) * 0x10001U, ,                    \
              ((u32 *)results)[n] =                                                                \
                  pack_bf16(sc_f32_canonical(function(low_bf16(a), low_bf16(b))),                  \
                            sc_f32_canonical(function(high_bf16(a), high_bf16(b)))), )

#define I16_PAIRS(name, operator)                                                                  \
    BINARY(name, u32, u32, ((a operator b) & 0xffff) | ((a >> 16) operator(b >> 16)) << 16)

/* A store that converts each f32 to 16 bits. */
#define NARROW(name, convert)                                                                      \
    LOOP(vector_##name, FOR_EACH(((uint16_t *)results)[n] = convert(((const f32 *)rights)[n])))    \
    BODY(name) = {.of_vectors = vector_##name};

#define SUM(a, b) ((a) + (b))
#define DIFFERENCE(a, b) ((a) - (b))
#define PRODUCT(a, b) ((a) * (b))
#define QUOTIENT(a, b) ((a) / (b))

/* NOLINTEND(bugprone-macro-parentheses) */

typedef uint32_t u32;
typedef int32_t i32;
typedef float f32;

static inline void write_mask(uint64_t *words, const uint8_t *truths)
{
    words[0] = words[1] = 0;
#ifdef __AVX2__
    for (size_t i = 0; i < SC_MAX_VECTOR_LENGTH; i += 32)
        words[i / 64] |=
            (uint64_t)(u32)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)&truths[i]))
            << i % 64;
#else
    for (size_t i = 0; i < SC_MAX_VECTOR_LENGTH; i++)
        words[i / 64] |= (uint64_t)(truths[i] & 1) << i % 64;
#endif
}

static inline f32 low_bf16(u32 pair)
{
    return sc_f32_from_bits(pair << 16);
}

static inline f32 high_bf16(u32 pair)
{
    return sc_f32_from_bits(pair & 0xffff0000);
}

static inline u32 pack_bf16(f32 low, f32 high)
{
    return sc_f32_to_bf16(low) | (u32)sc_f32_to_bf16(high) << 16;
}

/* Moves a field of `bits` bits to the top of the word, for a shift to bring down again. */
static inline u32 field_at_top(u32 word, u32 field, u32 bits)
{
    return word << (32 - bits - field * bits % 32);
}

/* clang-format off */
UNARY(VLD, u32, u32, a)
UNARY(VLD_BF16, f32, uint16_t, sc_bf16_to_f32(a))
UNARY(VLD_F16, f32, uint16_t, sc_f16_to_f32(a))
UNARY(VLD_I8, f32, int8_t, a)
BINARY(VST, u32, u32, b)
BINARY(VST_ADD, u32, u32, a + b)
BINARY(VST_FADD, f32, f32, a + b)
NARROW(VST_BF16, sc_f32_to_bf16)
NARROW(VST_F16, sc_f32_to_f16)

BINARY(VMOV, u32, u32, b)
BINARY(VIOTA, u32, u32, b + (u32)n)
BINARY(VADD, u32, u32, a + b)
BINARY(VSUB, u32, u32, a - b)
BINARY(VMUL, u32, u32, a * b)
BINARY(VMULHU, u32, u32, (uint64_t)a * b >> 32)
BINARY(VDIV, u32, i32, b != 0 ? (u32)((int64_t)a / b) : UINT32_MAX)
BINARY(VDIVU, u32, u32, b != 0 ? a / b : UINT32_MAX)
BINARY(VREM, u32, u32, b != 0 ? a % b : a)
BINARY(VREMS, i32, i32, b != 0 ? (i32)((int64_t)a % b) : a)
BINARY(VAND, u32, u32, a & b)
BINARY(VOR, u32, u32, a | b)
BINARY(VXOR, u32, u32, a ^ b)
BINARY(VSHL, u32, u32, a << (b & 31))
BINARY(VSHR, u32, u32, a >> (b & 31))
BINARY(VSRA, i32, i32, a >> (b & 31))
BINARY(VMIN, i32, i32, b < a ? b : a)
BINARY(VMAX, i32, i32, b > a ? b : a)
BINARY(VMINU, u32, u32, b < a ? b : a)
BINARY(VMAXU, u32, u32, b > a ? b : a)
UNARY(VABS, u32, u32, (i32)a < 0 ? -a : a)
UNARY(VCLZ, i32, u32, a != 0 ? __builtin_clz(a) : 32)
UNARY(VPOPCOUNT, i32, u32, __builtin_popcount(a))

BINARY(VFADD, f32, f32, a + b)
BINARY(VFSUB, f32, f32, a - b)
BINARY(VFMUL, f32, f32, a * b)
BINARY(VFDIV, f32, f32, a / b)
BINARY(VFREM, f32, f32, sc_f32_canonical(fmodf(a, b)))
BINARY(VFMIN, f32, f32, b < a ? b : a)
BINARY(VFMAX, f32, f32, b > a ? b : a)
BINARY(VFMINIMUM, f32, f32, sc_f32_minimum(a, b))
BINARY(VFMAXIMUM, f32, f32, sc_f32_maximum(a, b))
BINARY(VFPOW, f32, f32, (f32)pow(a, b)) /* in double, where the C library's last bit is lost */
UNARY(VFABS, u32, u32, a & 0x7fffffff)
UNARY(VFNEG, u32, u32, a ^ 0x80000000)
UNARY(VFSQRT, f32, f32, sqrtf(a))
UNARY(VFRSQRT, f32, f32, 1 / sqrtf(a))
UNARY(VFEXP, f32, f32, sc_f32_exp(a))
UNARY(VFLOG, f32, f32, sc_f32_log(a))
UNARY(VFTANH, f32, f32, sc_f32_tanh(a))
UNARY(VFFLOOR, f32, f32, sc_f32_canonical(floorf(a)))
UNARY(VFCEIL, f32, f32, sc_f32_canonical(ceilf(a)))
UNARY(VFTRUNC, f32, f32, sc_f32_canonical(truncf(a)))
UNARY(VFROUND, f32, f32, sc_f32_canonical(rintf(a)))
UNARY(VITOF, f32, i32, (f32)a)
UNARY(VUTOF, f32, u32, (f32)a)
UNARY(VFTOI, i32, f32, sc_f32_to_i32(a))
UNARY(VFTOU, u32, f32, sc_f32_to_u32(a))

BF16_PAIRS(VADD_BF16, SUM)
BF16_PAIRS(VSUB_BF16, DIFFERENCE)
BF16_PAIRS(VMUL_BF16, PRODUCT)
BF16_PAIRS(VDIV_BF16, QUOTIENT)
BF16_PAIRS(VMIN_BF16, sc_f32_minimum)
BF16_PAIRS(VMAX_BF16, sc_f32_maximum)
I16_PAIRS(VADD_I16, +)
I16_PAIRS(VSUB_I16, -)
I16_PAIRS(VMUL_I16, *)

BINARY(VPACK_BF16, u32, f32, pack_bf16(a, b))
BINARY(VPACK_F16, u32, f32, sc_f32_to_f16(a) | (u32)sc_f32_to_f16(b) << 16)
BINARY(VPACK_I16, u32, u32, (a & 0xffff) | b << 16)
BINARY(VPACK_I8, u32, u32, (a & 0x00ff00ff) | (b & 0x00ff00ff) << 8)
BINARY(VPACK_I4, u32, u32, (a & 0x0f0f0f0f) | (b & 0x0f0f0f0f) << 4)
BINARY(VUNPACK_BF16, u32, u32, b != 0 ? a & 0xffff0000 : a << 16)
BINARY(VUNPACK_F16, f32, u32, sc_f16_to_f32((uint16_t)(b != 0 ? a >> 16 : a)))
BINARY(VUNPACK_I16, i32, u32, (i32)field_at_top(a, b != 0, 16) >> 16)
BINARY(VUNPACK_U16, u32, u32, field_at_top(a, b != 0, 16) >> 16)
BINARY(VUNPACK_I8, i32, u32, (i32)field_at_top(a, b, 8) >> 24)
BINARY(VUNPACK_U8, u32, u32, field_at_top(a, b, 8) >> 24)
BINARY(VUNPACK_I4, i32, u32, (i32)field_at_top(a, b, 4) >> 28)
BINARY(VUNPACK_U4, u32, u32, field_at_top(a, b, 4) >> 28)

COMPARE(VEQ, u32, a == b)
COMPARE(VNE, u32, a != b)
COMPARE(VLT, i32, a < b)
COMPARE(VLE, i32, a <= b)
COMPARE(VGT, i32, a > b)
COMPARE(VGE, i32, a >= b)
COMPARE(VLTU, u32, a < b)
COMPARE(VLEU, u32, a <= b)
COMPARE(VGTU, u32, a > b)
COMPARE(VGEU, u32, a >= b)
COMPARE(VFEQ, f32, a == b)
COMPARE(VFNE, f32, a != b)
COMPARE(VFLT, f32, a < b)
COMPARE(VFLE, f32, a <= b)
COMPARE(VFGT, f32, a > b)
COMPARE(VFGE, f32, a >= b)
