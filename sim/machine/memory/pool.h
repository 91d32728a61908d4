/* The host's memory for the contents of one chip's HBM. Rows are touched at random and mostly for
 * the first time, so on small pages faults and TLB misses would rule; this asks for huge ones. Any
 * thread may call it. All zeros is an empty pool. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { SC_PAGE_BITS = 14, SC_PAGE_BYTES = 1 << SC_PAGE_BITS };
enum { SC_HOST_LINE_BYTES = 64, SC_HOST_PAGE_BYTES = 4096 };

/* Rounds up a size for malloc, which is slow among very many large blocks of different sizes. */
static inline size_t sc_common_size(size_t bytes)
{
    return bytes <= 1024 ? bytes : (bytes + 255) / 256 * 256;
}

static inline void sc_prefetch_bytes(const void *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += SC_HOST_LINE_BYTES)
        __builtin_prefetch((const char *)bytes + at);
    __builtin_prefetch((const char *)bytes + count - 1);
    __asm__ volatile(""); /* or GCC drops calls of a function that only prefetches */
}

typedef struct {
    GMutex lock;
    GSList *slabs;
    uint8_t *spare;
    uint64_t spare_bytes, total_bytes;
    void *free_pages; /* a list, through their first words */
} ScPool;

/* The bytes start a cache line, hold anything, and last as long as the pool. */
uint8_t *sc_pool_take(ScPool *pool, uint64_t bytes);

/* The page that was returned last is taken first, as it may still be in the host's cache. */
uint8_t *sc_pool_take_page(ScPool *pool);
void sc_pool_return_page(ScPool *pool, uint8_t *page);

void sc_pool_clear(ScPool *pool);

/* Like g_malloc, on huge pages if it is large. Free it with g_aligned_free. */
void *sc_allocate_large(uint64_t bytes);

/* Asks for huge pages under a block that is large enough. */
void sc_prefer_huge_pages(void *block, uint64_t bytes);
