#include "sim/machine/memory/indexed_rows.h"

#include <string.h>

enum {
    BYTES_AHEAD = 2048,
    MAX_ROWS_AHEAD = 16,
    MAX_PREFETCH_BYTES = 1024, /* of a row; the host's own prefetcher takes over from there */
};

static inline void prefetch(const uint8_t *row, uint64_t bytes)
{
    for (uint64_t at = 0; row != NULL && at < MIN(bytes, MAX_PREFETCH_BYTES);
         at += SC_PREFETCH_STEP_BYTES) {
        __builtin_prefetch(row + at);
        __builtin_prefetch(row + at + SC_HOST_LINE_BYTES);
    }
}

void sc_region_copy_referenced(const ScRegion *region, const ScRowReference *references,
                               uint64_t count, uint64_t row_bytes, uint8_t *to)
{
    uint64_t ahead = CLAMP(BYTES_AHEAD / (uint32_t)row_bytes, 1, MAX_ROWS_AHEAD);
    for (uint64_t i = 0; i < MIN(ahead, count); i++)
        prefetch(references[i].bytes, row_bytes);
    for (uint64_t i = 0; i < count; i++, to += row_bytes) {
        if (i + ahead < count)
            prefetch(references[i + ahead].bytes, row_bytes);
        if (references[i].bytes != NULL)
            memcpy(to, references[i].bytes, row_bytes);
        else if (references[i].number_plus_one > 0)
            region->shape.fill(region->shape.fill_data, references[i].core,
                               references[i].number_plus_one - 1, to);
    }
}

static bool are_table_rows(const ScRegion *region, const ScIndexedRows *rows)
{
    return region->shape.fill != NULL && rows->row_bytes == region->shape.record_bytes &&
           rows->offset == 0;
}

static uint64_t offset_of(const ScIndexedRows *rows, uint64_t i)
{
    return rows->offset + (uint64_t)rows->indices[i] * rows->row_bytes;
}

/* Where a row is stored in one piece, or NULL. */
static const uint8_t *locate(const ScRegion *region, const ScStore *store, uint64_t offset,
                             uint64_t bytes)
{
    if (region->shape.borrowed)
        return store->borrowed + offset;
    uint64_t number = sc_region_piece_of(region, offset);
    offset -= number * region->piece_bytes;
    const ScPiece piece = sc_pieces_get(&store->pieces, number);
    return offset + bytes <= piece.length ? piece.bytes + offset : NULL;
}

void sc_region_prefetch_places(const ScRegion *region, int core, const ScIndexedRows *rows)
{
    if (!are_table_rows(region, rows))
        return;
    const ScRows written = sc_region_store(region, core)->rows;
    for (uint64_t i = 0; written.count > 0 && i < rows->count; i++)
        if (rows->indices[i] >= 0)
            __builtin_prefetch(sc_rows_home(&written, (uint64_t)rows->indices[i]));
}

static void refer_to_table_rows(ScRows written, int core, ScIndexedRows rows,
                                ScRowReference *references)
{
    for (uint64_t i = 0; i < rows.count; i++) {
        int32_t index = rows.indices[i];
        references[i] = index < 0 ? (ScRowReference){0}
                                  : (ScRowReference){sc_rows_find(&written, (uint64_t)index), core,
                                                     (uint32_t)index + 1};
    }
}

bool sc_region_refer_to_rows(const ScRegion *region, int core, const ScIndexedRows *rows,
                             ScRowReference *references)
{
    ScStore *store = sc_region_store(region, core);
    bool all_found = true;
    sc_region_lock(region, store);
    if (are_table_rows(region, rows)) {
        refer_to_table_rows(store->rows, sc_region_holder(region, core), *rows, references);
    } else {
        /* Another thread's write may move a record. */
        bool lasts = region->paged || !region->locked;
        for (uint64_t i = 0; i < rows->count; i++) {
            references[i] = (ScRowReference){0};
            if (rows->indices[i] >= 0 && lasts)
                references[i].bytes = locate(region, store, offset_of(rows, i), rows->row_bytes);
            all_found &= rows->indices[i] < 0 || references[i].bytes != NULL;
        }
    }
    sc_region_unlock(region, store);
    return all_found;
}

static void gather_batch(const ScRegion *region, int core, const ScIndexedRows *rows, uint8_t *to)
{
    ScRowReference references[SC_BATCH_ROWS];
    sc_region_prefetch_places(region, core, rows);
    bool all_found = sc_region_refer_to_rows(region, core, rows, references);
    sc_region_copy_referenced(region, references, rows->count, rows->row_bytes, to);
    for (uint64_t i = 0; !all_found && i < rows->count; i++)
        if (references[i].bytes == NULL && rows->indices[i] >= 0)
            sc_region_read(region, core, offset_of(rows, i), to + i * rows->row_bytes,
                           rows->row_bytes);
}

void sc_region_gather(const ScRegion *region, int core, const ScIndexedRows *rows, uint8_t *to)
{
    for (uint64_t first = 0; first < rows->count; first += SC_BATCH_ROWS) {
        const ScIndexedRows batch = sc_batch_of_rows(*rows, first);
        gather_batch(region, core, &batch, to + first * rows->row_bytes);
    }
}

void sc_region_scatter(ScRegion *region, int core, const ScIndexedRows *rows, const uint8_t *from)
{
    ScStore *store = sc_region_store(region, core);
    uint64_t row_bytes = rows->row_bytes;
    bool table_rows = are_table_rows(region, rows) && !region->locked;
    for (uint64_t i = 0; i < rows->count; i++, from += row_bytes) {
        if (rows->indices[i] < 0)
            continue;
        if (table_rows) {
            uint64_t number = (uint64_t)rows->indices[i];
            uint8_t *row = sc_rows_find(&store->rows, number);
            memcpy(row != NULL ? row : sc_rows_add(&store->rows, store->pool, number, row_bytes),
                   from, row_bytes);
        } else {
            sc_region_write(region, core, offset_of(rows, i), from, row_bytes);
        }
    }
}
