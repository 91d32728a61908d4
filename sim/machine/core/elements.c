/* Element-wise arithmetic, as plain loops for the compiler to vectorise. Each element is worked out
 * alone, in IEEE arithmetic, so the host's vector width changes no result. */
#include <math.h>

#include "isa/floats.h"
#include "sim/machine/core/vector.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `in` and `out` name members. */

#define LOOP(name, ...)                                                                            \
    static void name(void *results, const void *lefts, const void *rights G_GNUC_UNUSED,           \
                     uint32_t scalar G_GNUC_UNUSED, size_t length)                                 \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* A member's type, for an array of it. */
#define TYPE(member) __typeof__(((ScWord *)NULL)->member)

#define UNARY(name, out, in, expression)                                                           \
    LOOP(name, FOR_EACH(TYPE(in) a = ((const TYPE(in) *)lefts)[n];                                 \
                        ((TYPE(out) *)results)[n] = (expression)))

/* An expression of a and b, which are the left and the right operand read as member `in`. */
#define BINARY(name, out, in, expression)                                                          \
    LOOP(name, FOR_EACH(TYPE(in) a = ((const TYPE(in) *)lefts)[n];                                 \
                        TYPE(in) b = ((const TYPE(in) *)rights)[n];                                \
                        ((TYPE(out) *)results)[n] = (expression)))                                 \
    LOOP(name##_scalar, TYPE(in) b = (ScWord){scalar}.in; FOR_EACH(                                \
             TYPE(in) a = ((const TYPE(in) *)lefts)[n]; ((TYPE(out) *)results)[n] = (expression)))

/* NOLINTEND(bugprone-macro-parentheses) */

static inline int32_t saturate(float value)
{
    if (isnan(value))
        return 0;
    return value >= 0x1p31F ? INT32_MAX : value <= -0x1p31F ? INT32_MIN : (int32_t)value;
}

/* clang-format off */
BINARY(vadd, u, u, a + b)
BINARY(vsub, u, u, a - b)
BINARY(vmul, u, u, a * b)
BINARY(vrem, u, u, b != 0 ? a % b : a)
BINARY(vand, u, u, a & b)
BINARY(vor, u, u, a | b)
BINARY(vxor, u, u, a ^ b)
BINARY(vshl, u, u, a << (b & 31))
BINARY(vshr, u, u, a >> (b & 31))
BINARY(vmin, i, i, MIN(a, b))
BINARY(vmax, i, i, MAX(a, b))
BINARY(vfadd, f, f, a + b)
BINARY(vfsub, f, f, a - b)
BINARY(vfmul, f, f, a * b)
BINARY(vfdiv, f, f, a / b)
BINARY(vfmin, f, f, b < a ? b : a)
BINARY(vfmax, f, f, b > a ? b : a)
BINARY(vfpow, f, f, (float)pow(a, b)) /* in double, where the C library's last bit is lost */
BINARY(vpack_bf16, u, f, sc_f32_to_bf16(a) | (uint32_t)sc_f32_to_bf16(b) << 16)
BINARY(vpack_i16, u, u, (a & 0xffff) | b << 16)
BINARY(vunpack_bf16, u, u, b != 0 ? a & 0xffff0000 : a << 16)
BINARY(vunpack_i16, i, u, (int16_t)(b != 0 ? a >> 16 : a))
UNARY(vfsqrt, f, f, sqrtf(a))
UNARY(vfrsqrt, f, f, 1 / sqrtf(a))
UNARY(vffloor, f, f, floorf(a))
UNARY(vitof, f, i, (float)a)
UNARY(vftoi, i, f, saturate(a))
UNARY(copy, u, u, a)

const ScElementLoops SC_FOR_THIS_HOST(sc_element_loops)[SC_OP_COUNT] = {
    /* clang-format on */
    [SC_OP_VLD] = {copy, NULL},
    [SC_OP_VST] = {copy, NULL},
    [SC_OP_VST_FADD] = {vfadd, NULL},
    [SC_OP_VADD] = {vadd, vadd_scalar},
    [SC_OP_VSUB] = {vsub, vsub_scalar},
    [SC_OP_VMUL] = {vmul, vmul_scalar},
    [SC_OP_VREM] = {vrem, vrem_scalar},
    [SC_OP_VAND] = {vand, vand_scalar},
    [SC_OP_VOR] = {vor, vor_scalar},
    [SC_OP_VXOR] = {vxor, vxor_scalar},
    [SC_OP_VSHL] = {vshl, vshl_scalar},
    [SC_OP_VSHR] = {vshr, vshr_scalar},
    [SC_OP_VMIN] = {vmin, vmin_scalar},
    [SC_OP_VMAX] = {vmax, vmax_scalar},
    [SC_OP_VFADD] = {vfadd, vfadd_scalar},
    [SC_OP_VFSUB] = {vfsub, vfsub_scalar},
    [SC_OP_VFMUL] = {vfmul, vfmul_scalar},
    [SC_OP_VFDIV] = {vfdiv, vfdiv_scalar},
    [SC_OP_VFMIN] = {vfmin, vfmin_scalar},
    [SC_OP_VFMAX] = {vfmax, vfmax_scalar},
    [SC_OP_VFPOW] = {vfpow, vfpow_scalar},
    [SC_OP_VPACK_BF16] = {vpack_bf16, vpack_bf16_scalar},
    [SC_OP_VPACK_I16] = {vpack_i16, vpack_i16_scalar},
    [SC_OP_VUNPACK_BF16] = {vunpack_bf16, vunpack_bf16_scalar},
    [SC_OP_VUNPACK_I16] = {vunpack_i16, vunpack_i16_scalar},
    [SC_OP_VFSQRT] = {vfsqrt, NULL},
    [SC_OP_VFRSQRT] = {vfrsqrt, NULL},
    [SC_OP_VFFLOOR] = {vffloor, NULL},
    [SC_OP_VITOF] = {vitof, NULL},
    [SC_OP_VFTOI] = {vftoi, NULL},
};
