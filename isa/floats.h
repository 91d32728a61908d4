/* The machine's float conversions and functions. They give the same bits on every host. The 16-bit
 * types round to nearest, ties to even, without branches, so that loops over them vectorise. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline float sc_f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t sc_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float sc_bf16_to_f32(uint16_t half)
{
    return sc_f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t sc_f32_to_bf16(float value)
{
    uint32_t bits = sc_f32_bits(value);
    uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return (uint16_t)(((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16);
}

static inline float sc_f16_to_f32(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t subnormal = sc_f32_bits((float)(int32_t)magnitude * 0x1p-24F);
    uint32_t is_normal = -(uint32_t)(magnitude >= 0x400);
    return sc_f32_from_bits((normal & is_normal) | (subnormal & ~is_normal) |
                            (half & 0x8000U) << 16);
}

static inline uint16_t sc_f32_to_f16(float value)
{
    uint32_t bits = sc_f32_bits(value);
    uint32_t magnitude = bits & 0x7fffffff;
    /* Adding a half leaves a subnormal's bits, rounded by the adder, at the low end. */
    uint32_t subnormal = sc_f32_bits(sc_f32_from_bits(magnitude) + 0.5F) - 0x3f000000;
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t is_normal = -(uint32_t)(magnitude >= 113U << 23);
    uint32_t half = (normal & is_normal) | (subnormal & ~is_normal);
    half = magnitude >= 143U << 23 ? 0x7c00 : half;
    half = magnitude > 0x7f800000 ? 0x7e00 : half;
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}

/* Hosts differ in which NaN an operation gives, so this makes it always the same one. */
static inline float sc_f32_canonical(float value)
{
    return isnan(value) ? sc_f32_from_bits(0x7fc00000) : value;
}

/* IEEE 754's minimum and maximum: NaN if either is NaN, and -0 is less than 0. */
static inline float sc_f32_minimum(float a, float b)
{
    float tie = sc_f32_from_bits(a == b ? sc_f32_bits(a) | sc_f32_bits(b) : 0x7fc00000);
    return a < b ? a : b < a ? b : tie;
}

static inline float sc_f32_maximum(float a, float b)
{
    float tie = sc_f32_from_bits(a == b ? sc_f32_bits(a) & sc_f32_bits(b) : 0x7fc00000);
    return a > b ? a : b > a ? b : tie;
}

/* Toward zero, saturating; NaN gives 0. */
static inline int32_t sc_f32_to_i32(float value)
{
    if (isnan(value))
        return 0;
    return value >= 0x1p31F ? INT32_MAX : value <= -0x1p31F ? INT32_MIN : (int32_t)value;
}

static inline uint32_t sc_f32_to_u32(float value)
{
    return value >= 0x1p32F ? UINT32_MAX : value > 0 ? (uint32_t)value : 0;
}

/* Within one unit in the last place of the exact value. */
float sc_f32_exp(float x);
float sc_f32_log(float x);
float sc_f32_tanh(float x);

enum { SC_F32_TEXT_BYTES = 24 };

/* The fewest digits that read back as this value, always with a point or an exponent if it is
 * finite. Returns `text`. */
char *sc_f32_text(float value, char text[SC_F32_TEXT_BYTES]);
