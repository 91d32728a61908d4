#include "sim/machine/memory/pool.h"

#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    MIN_SLAB_BYTES = 256 << 10,
    MAX_SLAB_BYTES = 32 << 20,
};

static uint64_t round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

void sc_prefer_huge_pages(void *block, uint64_t bytes)
{
    /* The advice covers whole pages of the block's mapping, so that realloc can still move it. */
    uintptr_t lead = (uintptr_t)block % SC_HOST_PAGE_BYTES;
    if (bytes >= HUGE_PAGE_BYTES)
        madvise((char *)block - lead, bytes + lead, MADV_HUGEPAGE);
}

void *sc_allocate_large(uint64_t bytes)
{
    uint64_t alignment = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : SC_HOST_LINE_BYTES;
    void *block = g_aligned_alloc(1, round_up(bytes, alignment), alignment);
    sc_prefer_huge_pages(block, bytes);
    return block;
}

/* Slabs grow with the pool, so that a small one costs little and a large one few calls. */
static void add_slab(ScPool *pool, uint64_t least_bytes)
{
    uint64_t bytes = CLAMP(4 * pool->total_bytes, MIN_SLAB_BYTES, MAX_SLAB_BYTES);
    bytes = MAX(bytes, least_bytes);
    pool->spare_bytes = bytes > MIN_SLAB_BYTES ? round_up(bytes, HUGE_PAGE_BYTES) : bytes;
    pool->spare = sc_allocate_large(pool->spare_bytes);
    pool->total_bytes += pool->spare_bytes;
    pool->slabs = g_slist_prepend(pool->slabs, pool->spare);
}

uint8_t *sc_pool_take(ScPool *pool, uint64_t bytes)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->lock);
    bytes = round_up(bytes, SC_HOST_LINE_BYTES);
    if (bytes > pool->spare_bytes)
        add_slab(pool, bytes);
    pool->spare += bytes;
    pool->spare_bytes -= bytes;
    return pool->spare - bytes;
}

uint8_t *sc_pool_take_page(ScPool *pool)
{
    g_mutex_lock(&pool->lock);
    void **page = pool->free_pages;
    if (page != NULL)
        pool->free_pages = *page;
    g_mutex_unlock(&pool->lock);
    return page != NULL ? (uint8_t *)page : sc_pool_take(pool, SC_PAGE_BYTES);
}

void sc_pool_return_page(ScPool *pool, uint8_t *page)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->lock);
    *(void **)page = pool->free_pages;
    pool->free_pages = page;
}

void sc_pool_clear(ScPool *pool)
{
    g_slist_free_full(pool->slabs, g_aligned_free);
    *pool = (ScPool){0};
}
