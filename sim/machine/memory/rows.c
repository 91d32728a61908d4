#include "sim/machine/memory/rows.h"

#include <string.h>

enum { MAX_SPARE_BYTES = 64 << 10 };

static void grow(ScRows *rows)
{
    ScRowEntry *old = rows->entries;
    uint64_t old_capacity = rows->capacity;
    rows->capacity = MAX(2 * old_capacity, 64);
    if (4 * rows->capacity >= rows->possible)
        rows->capacity = rows->possible;
    rows->entries = sc_allocate_large(rows->capacity * sizeof *old);
    memset(rows->entries, 0, rows->capacity * sizeof *old);
    for (uint64_t i = 0; i < old_capacity; i++)
        if (old[i].bytes != NULL)
            *sc_rows_probe(rows, old[i].number) = old[i];
    g_aligned_free(old);
}

uint8_t *sc_rows_add(ScRows *rows, ScPool *pool, uint64_t number, uint64_t row_bytes)
{
    if (2 * rows->count >= rows->capacity && rows->capacity != rows->possible)
        grow(rows);
    if (rows->spare_rows == 0) {
        rows->spare_rows = MAX(MIN(rows->count / 2 + 4, MAX_SPARE_BYTES / row_bytes), 1);
        rows->spare = sc_pool_take(pool, rows->spare_rows * row_bytes);
    }
    uint8_t *bytes = rows->spare;
    rows->spare += row_bytes;
    rows->spare_rows--;
    rows->count++;
    *sc_rows_probe(rows, number) = (ScRowEntry){number, bytes};
    return bytes;
}

void sc_rows_clear(ScRows *rows)
{
    g_aligned_free(rows->entries);
    *rows = (ScRows){0};
}
