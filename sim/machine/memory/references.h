/* A buffer that only passes rows of a table on can hold references to them instead. They lie in a
 * region of their own, one for each row's worth of the buffer. The table must not be written
 * meanwhile. Offsets here are the buffer's. */
#pragma once

#include "sim/machine/memory/region.h"

/* All zeros means that the buffer holds the bytes itself. */
typedef struct {
    int32_t core;
    uint32_t number_plus_one;
} ScRowReference;

/* Returns whether none is zero. */
bool sc_references_read(const ScRegion *buffer, int core, uint64_t offset,
                        ScRowReference *references, uint64_t count);
void sc_references_write(ScRegion *buffer, int core, uint64_t offset,
                         const ScRowReference *references, uint64_t count);

/* Fetches the rows that these bytes lie in, so that the bytes can be read or written as usual. */
void sc_references_resolve(ScRegion *buffer, int core, uint64_t offset, uint64_t bytes);

static inline const ScRows *sc_reference_rows(const ScRegion *table, ScRowReference reference)
{
    return &table->stores[reference.core].rows;
}

/* The row, or NULL if it was never written. */
static inline const uint8_t *sc_reference_find(const ScRegion *table, ScRowReference reference)
{
    return sc_rows_find(sc_reference_rows(table, reference), reference.number_plus_one - 1);
}
