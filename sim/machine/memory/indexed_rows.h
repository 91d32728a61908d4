/* Gathers and scatters on a region. The host's memory is slow to answer, so they first find all
 * rows, and then copy each while the next ones are being fetched. */
#pragma once

#include "sim/machine/memory/region.h"

/* Rows that lie side by side in a unit's memory, and at `offset + index * row_bytes` in a region.
 * Negative indices are skipped; the others are in range. */
typedef struct {
    uint64_t offset;
    const int32_t *indices;
    uint64_t count, row_bytes;
} ScIndexedRows;

void sc_region_gather(const ScRegion *region, int core, const ScIndexedRows *rows, uint8_t *to);
void sc_region_scatter(ScRegion *region, int core, const ScIndexedRows *rows, const uint8_t *from);

/* Stands for a row's contents until its region is next written. All zeros stands for nothing. */
typedef struct {
    const uint8_t *bytes; /* NULL for a row of a table that was never written */
    int32_t core;
    uint32_t number_plus_one;
} ScRowReference;

enum { SC_BATCH_ROWS = 128 }; /* that are looked up at a time */

static inline ScIndexedRows sc_batch_of_rows(ScIndexedRows rows, uint64_t first)
{
    rows.indices += first;
    rows.count = MIN(rows.count - first, SC_BATCH_ROWS);
    return rows;
}

/* Starts to fetch what tells where the rows are. */
void sc_region_prefetch_places(const ScRegion *region, int core, const ScIndexedRows *rows);

/* Returns whether all rows got a reference. One that does not lie in one lasting piece gets none.
 */
bool sc_region_refer_to_rows(const ScRegion *region, int core, const ScIndexedRows *rows,
                             ScRowReference *references);

void sc_region_copy_referenced(const ScRegion *region, const ScRowReference *references,
                               uint64_t count, uint64_t row_bytes, uint8_t *to);
