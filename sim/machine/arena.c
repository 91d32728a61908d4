#include "sim/machine/arena.h"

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

/* Slabs grow with the arena, so that a small one costs little and a large one few calls. */
static void add_slab(ScArena *arena, uint64_t least_bytes)
{
    uint64_t bytes = CLAMP(4 * arena->total_bytes, MIN_SLAB_BYTES, MAX_SLAB_BYTES);
    bytes = MAX(bytes, least_bytes);
    arena->spare_bytes = bytes > MIN_SLAB_BYTES ? round_up(bytes, HUGE_PAGE_BYTES) : bytes;
    arena->spare = sc_allocate_large(arena->spare_bytes);
    arena->total_bytes += arena->spare_bytes;
    arena->slabs = g_slist_prepend(arena->slabs, arena->spare);
}

uint8_t *sc_arena_take(ScArena *arena, uint64_t bytes)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&arena->lock);
    bytes = round_up(bytes, SC_HOST_LINE_BYTES);
    if (bytes > arena->spare_bytes)
        add_slab(arena, bytes);
    arena->spare += bytes;
    arena->spare_bytes -= bytes;
    return arena->spare - bytes;
}

uint8_t *sc_arena_take_page(ScArena *arena)
{
    g_mutex_lock(&arena->lock);
    void **page = arena->free_pages;
    if (page != NULL)
        arena->free_pages = *page;
    g_mutex_unlock(&arena->lock);
    return page != NULL ? (uint8_t *)page : sc_arena_take(arena, SC_PAGE_BYTES);
}

void sc_arena_return_page(ScArena *arena, uint8_t *page)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&arena->lock);
    *(void **)page = arena->free_pages;
    arena->free_pages = page;
}

void sc_arena_clear(ScArena *arena)
{
    g_slist_free_full(arena->slabs, g_aligned_free);
    *arena = (ScArena){0};
}
