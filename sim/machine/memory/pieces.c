#include "sim/machine/memory/pieces.h"

#include <glib.h>

enum { MIN_CAPACITY = 64 };

static ScPiece *claim(ScPieces *pieces, uint64_t number)
{
    if (pieces->keys == NULL)
        return &pieces->items[number];
    uint64_t place = sc_pieces_probe(pieces, number);
    pieces->count += pieces->keys[place] == 0;
    pieces->keys[place] = number + 1;
    return &pieces->items[place];
}

static void grow(ScPieces *pieces, uint64_t possible, bool sparse)
{
    ScPieces old = *pieces;
    uint64_t capacity = old.keys != NULL ? 2 * old.capacity : MIN_CAPACITY;
    bool is_array = !sparse || 4 * capacity >= possible;
    *pieces = (ScPieces){.capacity = is_array ? possible : capacity};
    pieces->items = g_new0(ScPiece, pieces->capacity);
    pieces->keys = is_array ? NULL : g_new0(uint64_t, capacity);
    for (uint64_t i = 0; i < old.capacity; i++)
        if (old.items[i].bytes != NULL)
            *claim(pieces, old.keys != NULL ? old.keys[i] - 1 : i) = old.items[i];
    sc_pieces_clear(&old);
}

ScPiece *sc_pieces_open(ScPieces *pieces, uint64_t number, uint64_t possible, bool sparse)
{
    if (pieces->keys != NULL ? 2 * pieces->count >= pieces->capacity : number >= pieces->capacity)
        grow(pieces, possible, sparse);
    return claim(pieces, number);
}

void sc_pieces_clear(ScPieces *pieces)
{
    g_free(pieces->items);
    g_free(pieces->keys);
    *pieces = (ScPieces){0};
}
