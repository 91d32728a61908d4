/* Random numbers for the generators. Nothing here calls libm, whose last bits vary from host to
 * host, so a seed gives the same IDs everywhere. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Steele, Lea and Flood's SplitMix64. */
static inline uint64_t sc_random_next(uint64_t *state)
{
    uint64_t x = *state += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* In [0, bound). */
static inline uint32_t sc_random_below(uint64_t *state, uint32_t bound)
{
    return (uint32_t)((unsigned __int128)sc_random_next(state) * bound >> 64);
}

/* For positive `base`; good to about 1e-14. */
double sc_portable_pow(double base, double exponent);

/* Consecutive values that are equally likely. */
typedef struct {
    uint32_t first, count;
    double weight; /* of all of them together */
} ScValueRange;

typedef struct {
    uint32_t threshold;
    struct {
        uint32_t first, count;
    } runs[2]; /* at or above the threshold, and below it */
} ScAliasSlot;

/* A distribution over whole numbers, drawn from in constant time by Walker's alias method. */
typedef struct {
    uint32_t slot_count;
    ScAliasSlot slots[];
} ScSampler;

/* `runs` is an array of ScValueRange. The result is for g_free. */
ScSampler *sc_sampler_new(const GArray *runs);

static inline uint32_t sc_sampler_draw(const ScSampler *sampler, uint64_t *state)
{
    uint64_t bits = sc_random_next(state);
    /* The high word picks a slot, and the fraction that is left over picks one of its two runs. */
    uint64_t scaled = (bits >> 32) * sampler->slot_count;
    const ScAliasSlot *slot = &sampler->slots[scaled >> 32];
    int side = (uint32_t)scaled < slot->threshold;
    return slot->runs[side].first + (uint32_t)((bits & UINT32_MAX) * slot->runs[side].count >> 32);
}
