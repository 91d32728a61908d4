/* The pieces of one copy of a region, by number. It is a hash table while few of them have been
 * written, and an array after that. All zeros is an empty set. */
#pragma once

#include <stddef.h>

#include "sim/machine/memory/runs.h"

/* Holds a piece up to the last byte written; what lies beyond reads as zero. */
typedef struct {
    union {
        uint8_t *bytes;
        ScRuns *runs; /* in a region that is run-length coded, while `length` is 0 */
    };
    uint32_t length;
    uint32_t room; /* the capacity of a record */
} ScPiece;

typedef struct {
    ScPiece *items;
    uint64_t *keys; /* each item's number plus one, or 0 if it is free; NULL in an array */
    uint64_t count, capacity;
} ScPieces;

/* The piece's place in the hash table, or the free one where it would go. */
static inline uint64_t sc_pieces_probe(const ScPieces *pieces, uint64_t number)
{
    uint64_t place = (number * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (pieces->capacity - 1);
    while (pieces->keys[place] != 0 && pieces->keys[place] != number + 1)
        place = (place + 1) & (pieces->capacity - 1);
    return place;
}

/* A piece that was never written is empty. */
static inline ScPiece sc_pieces_get(const ScPieces *pieces, uint64_t number)
{
    if (pieces->keys != NULL)
        return pieces->items[sc_pieces_probe(pieces, number)];
    return number < pieces->capacity ? pieces->items[number] : (ScPiece){0};
}

/* The piece, for writing until the next call. Its number is below `possible`. Unless `sparse`, the
 * set is an array from the start. */
ScPiece *sc_pieces_open(ScPieces *pieces, uint64_t number, uint64_t possible, bool sparse);

/* Frees the table, but not the pieces' bytes. */
void sc_pieces_clear(ScPieces *pieces);
