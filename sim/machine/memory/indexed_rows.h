/* Gathers and scatters on a region. The host's memory is slow to answer, so they first find all
 * rows, and then copy each while the next ones are being fetched. */
#pragma once

#include "sim/machine/memory/references.h"

/* Rows that lie side by side in a unit's memory, and at `offset + index * row_bytes` in a region.
 * Negative indices are skipped; the others are in range. */
typedef struct {
    uint64_t offset;
    const int32_t *indices;
    uint64_t count, row_bytes;
} ScIndexedRows;

void sc_region_gather(const ScRegion *region, int core, const ScIndexedRows *rows, uint8_t *to);
void sc_region_scatter(ScRegion *region, int core, const ScIndexedRows *rows, const uint8_t *from);

/* Whether sc_region_gather can be used on a region that has references, without resolving them. */
static inline bool sc_region_gathers_references(const ScRegion *region, const ScIndexedRows *rows)
{
    return rows->offset == 0 && rows->row_bytes == region->referenced->shape.record_bytes;
}

enum { SC_BATCH_ROWS = 128 }; /* that are looked up at a time */

/* For up to SC_BATCH_ROWS rows, whose indices need not be in range. The first starts to fetch what
 * tells where the rows are, and the second the rows. */
void sc_region_prefetch_places(const ScRegion *region, int core, const ScIndexedRows *rows);
void sc_region_prefetch_rows(const ScRegion *region, int core, const ScIndexedRows *rows,
                             ScPrefetcher *prefetcher);
