/* The rows of a table that have been written, by number. It is open-addressed, unlike GHashTable,
 * so that a gather can prefetch its probes. An empty set has only `possible` set. */
#pragma once

#include "sim/machine/memory/pool.h"

typedef struct {
    uint64_t number;
    uint8_t *bytes; /* NULL: the entry is free */
} ScRowEntry;

typedef struct {
    ScRowEntry *entries;
    uint64_t count, capacity;
    uint64_t possible; /* numbers; with as many entries, each has its own */
    uint8_t *spare;
    uint64_t spare_rows;
} ScRows;

static inline ScRowEntry *sc_rows_home(const ScRows *rows, uint64_t number)
{
    if (rows->capacity == rows->possible)
        return &rows->entries[number];
    return &rows->entries[(number * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (rows->capacity - 1)];
}

/* The row's entry, or the free one where it would go. The set must not be empty. */
static inline ScRowEntry *sc_rows_probe(const ScRows *rows, uint64_t number)
{
    ScRowEntry *entry = sc_rows_home(rows, number);
    while (entry->bytes != NULL && entry->number != number)
        entry = entry + 1 == rows->entries + rows->capacity ? rows->entries : entry + 1;
    return entry;
}

static inline uint8_t *sc_rows_find(const ScRows *rows, uint64_t number)
{
    if (rows->capacity == rows->possible)
        return rows->entries[number].bytes;
    return rows->count == 0 ? NULL : sc_rows_probe(rows, number)->bytes;
}

/* Room for a row that is not yet in the set. It never moves. */
uint8_t *sc_rows_add(ScRows *rows, ScPool *pool, uint64_t number, uint64_t row_bytes);

void sc_rows_clear(ScRows *rows);
