/* A fixed permutation of a vocabulary, which spreads strided or clustered IDs over the cores. */
#pragma once

#include <stdint.h>

/* Mixes the bits of the smallest power of two that holds the vocabulary, and repeats that until the
 * result is inside it. Each step can be undone, so no two IDs meet. `id` must be below `vocab`. */
static inline int32_t sc_rehash(int32_t id, int64_t vocab)
{
    int bits = 64 - __builtin_clzll((uint64_t)(vocab - 1) | 1);
    int shift = (bits + 1) / 2;
    uint32_t mask = (uint32_t)((UINT64_C(1) << bits) - 1);
    uint32_t x = (uint32_t)id;
    do {
        x = (x * 0x9e3779b1U + 0x7f4a7c15U) & mask;
        x ^= x >> shift;
        x = (x * 0x85ebca6bU) & mask;
        x ^= x >> shift;
        x = (x * 0xc2b2ae35U) & mask;
        x ^= x >> shift;
    } while (x >= vocab);
    return (int32_t)x;
}
