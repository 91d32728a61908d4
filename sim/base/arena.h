/* Memory that is handed out in pieces and freed all at once. */
#pragma once

#include <glib.h>

typedef struct ScArena ScArena;

ScArena *sc_arena_new(void);
void sc_arena_free(ScArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScArena, sc_arena_free)

/* Zeroed. */
void *sc_arena_alloc(ScArena *arena, size_t bytes);
void *sc_arena_copy(ScArena *arena, const void *data, size_t bytes);
char *sc_arena_text(ScArena *arena, const char *text, size_t length);

/* Takes over memory from g_malloc, and returns it. */
void *sc_arena_adopt(ScArena *arena, void *memory);
