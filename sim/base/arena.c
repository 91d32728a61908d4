#include "sim/base/arena.h"

#include <stdalign.h>
#include <string.h>

enum { BLOCK_BYTES = 4096 };

struct ScArena {
    GPtrArray *blocks;
    char *next;
    size_t left;
};

ScArena *sc_arena_new(void)
{
    ScArena *arena = g_new0(ScArena, 1);
    arena->blocks = g_ptr_array_new_with_free_func(g_free);
    return arena;
}

void sc_arena_free(ScArena *arena)
{
    if (arena == NULL)
        return;
    g_ptr_array_unref(arena->blocks);
    g_free(arena);
}

void *sc_arena_adopt(ScArena *arena, void *memory)
{
    g_ptr_array_add(arena->blocks, memory);
    return memory;
}

void *sc_arena_alloc(ScArena *arena, size_t bytes)
{
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > BLOCK_BYTES / 4)
        return sc_arena_adopt(arena, g_malloc0(bytes));
    if (bytes > arena->left) {
        arena->next = sc_arena_adopt(arena, g_malloc0(BLOCK_BYTES));
        arena->left = BLOCK_BYTES;
    }
    arena->left -= bytes;
    arena->next += bytes;
    return arena->next - bytes;
}

void *sc_arena_copy(ScArena *arena, const void *data, size_t bytes)
{
    void *copy = sc_arena_alloc(arena, bytes);
    return bytes > 0 ? memcpy(copy, data, bytes) : copy;
}

char *sc_arena_text(ScArena *arena, const char *text, size_t length)
{
    return memcpy(sc_arena_alloc(arena, length + 1), text, length);
}
