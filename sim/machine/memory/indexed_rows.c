#include "sim/machine/memory/indexed_rows.h"

#include <string.h>

enum {
    BYTES_AHEAD = 2048,
    MAX_ROWS_AHEAD = 16,
    MAX_PREFETCH_BYTES = 1024, /* of a row; the host's own prefetcher takes over from there */
};

/* Where a batch of rows is. A row with neither bytes nor a reference must be read in parts. */
typedef struct {
    const uint8_t *bytes[SC_BATCH_ROWS];
    ScRowReference references[SC_BATCH_ROWS];
    const ScRegion *table; /* that the references are to */
} Places;

static inline void prefetch(const uint8_t *row, uint64_t bytes)
{
    for (uint64_t at = 0; row != NULL && at < MIN(bytes, MAX_PREFETCH_BYTES);
         at += SC_PREFETCH_STEP_BYTES) {
        __builtin_prefetch(row + at);
        __builtin_prefetch(row + at + SC_HOST_LINE_BYTES);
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
static inline const uint8_t *locate(const ScRegion *region, const ScStore *store, uint64_t offset,
                                    uint64_t bytes)
{
    if (region->shape.borrowed)
        return store->borrowed + offset;
    uint64_t number = sc_region_piece_of(region, offset);
    offset -= number * region->piece_bytes;
    const ScPiece piece = sc_pieces_get(&store->pieces, number);
    return offset + bytes <= piece.length ? piece.bytes + offset : NULL;
}

static void read_references(const ScRegion *region, int core, ScIndexedRows rows,
                            ScRowReference *references)
{
    ScStore *store = sc_region_store(region, core);
    sc_region_lock(region, store);
    for (uint64_t i = 0; i < rows.count; i++) {
        const uint8_t *found = locate(region, store, (uint32_t)rows.indices[i] * sizeof *references,
                                      sizeof *references);
        references[i] =
            found != NULL && rows.indices[i] >= 0 ? *(ScRowReference *)found : (ScRowReference){0};
    }
    sc_region_unlock(region, store);
}

static void find_table_rows(const ScRegion *table, int core, ScIndexedRows rows, Places *places)
{
    ScStore *store = sc_region_store(table, core);
    const int holder = sc_region_holder(table, core);
    sc_region_lock(table, store);
    const ScRows written = store->rows;
    for (uint64_t i = 0; i < rows.count; i++) {
        bool exists = (uint64_t)rows.indices[i] < written.possible;
        places->bytes[i] = exists ? sc_rows_find(&written, (uint64_t)rows.indices[i]) : NULL;
        places->references[i] =
            (ScRowReference){holder, exists ? (uint32_t)rows.indices[i] + 1 : 0};
    }
    sc_region_unlock(table, store);
}

static void find_pieces(const ScRegion *region, int core, ScIndexedRows rows, Places *places)
{
    ScStore *store = sc_region_store(region, core);
    /* Another thread's write may move a record. */
    bool lasts = region->paged || !region->locked;
    sc_region_lock(region, store);
    for (uint64_t i = 0; i < rows.count; i++) {
        places->references[i] = (ScRowReference){0};
        places->bytes[i] = rows.indices[i] >= 0 && lasts
                               ? locate(region, store, offset_of(&rows, i), rows.row_bytes)
                               : NULL;
    }
    sc_region_unlock(region, store);
}

static bool has_references(const ScRegion *region, const ScIndexedRows *rows)
{
    return region->references != NULL && sc_region_gathers_references(region, rows);
}

static void find_places(const ScRegion *region, int core, const ScIndexedRows *rows, Places *places)
{
    places->table = has_references(region, rows) ? region->referenced : region;
    if (has_references(region, rows)) {
        read_references(region->references, core, *rows, places->references);
        for (uint64_t i = 0; i < rows->count; i++)
            places->bytes[i] = places->references[i].number_plus_one != 0
                                   ? sc_reference_find(places->table, places->references[i])
                                   : NULL;
    } else if (are_table_rows(region, rows)) {
        find_table_rows(region, core, *rows, places);
    } else {
        find_pieces(region, core, *rows, places);
    }
}

/* A table of which nothing was written is computed, and has nothing to fetch. Its cores are alike
 * enough that one can answer for all. */
static bool is_computed(const ScRegion *region, int core)
{
    return region->references != NULL && sc_region_store(region->referenced, core)->rows.count == 0;
}

void sc_region_prefetch_places(const ScRegion *region, int core, const ScIndexedRows *rows)
{
    if (are_table_rows(region, rows)) {
        ScStore *store = sc_region_store(region, core);
        sc_region_lock(region, store);
        const ScRows written = store->rows;
        sc_region_unlock(region, store);
        for (uint64_t i = 0; written.count > 0 && i < rows->count; i++)
            __builtin_prefetch(sc_rows_home(&written, (uint32_t)rows->indices[i]));
    } else if (has_references(region, rows) && !is_computed(region, core)) {
        ScRowReference references[SC_BATCH_ROWS];
        read_references(region->references, core, *rows, references);
        for (uint64_t i = 0; i < rows->count; i++) {
            const ScRows *written = sc_reference_rows(region->referenced, references[i]);
            if (written->count > 0)
                __builtin_prefetch(sc_rows_home(written, references[i].number_plus_one - 1));
        }
    }
}

void sc_region_prefetch_rows(const ScRegion *region, int core, const ScIndexedRows *rows,
                             ScPrefetcher *prefetcher)
{
    if (is_computed(region, core))
        return;
    Places places;
    find_places(region, core, rows, &places);
    for (uint64_t i = 0; i < rows->count; i++)
        if (places.bytes[i] != NULL)
            sc_prefetcher_add(prefetcher, places.bytes[i], rows->row_bytes);
}

static void gather_batch(const ScRegion *region, int core, const ScIndexedRows *rows, uint8_t *to)
{
    Places places;
    find_places(region, core, rows, &places);
    const ScRegionShape *table = &places.table->shape;
    const uint64_t count = rows->count, row_bytes = rows->row_bytes;
    const uint64_t ahead = CLAMP(BYTES_AHEAD / (uint32_t)row_bytes, 1, MAX_ROWS_AHEAD);
    for (uint64_t i = 0; i < MIN(ahead, count); i++)
        prefetch(places.bytes[i], row_bytes);
    for (uint64_t i = 0; i < count; i++, to += row_bytes) {
        const ScRowReference reference = places.references[i];
        if (i + ahead < count)
            prefetch(places.bytes[i + ahead], row_bytes);
        if (places.bytes[i] != NULL)
            memcpy(to, places.bytes[i], row_bytes);
        else if (reference.number_plus_one != 0)
            table->fill(table->fill_data, reference.core, reference.number_plus_one - 1, to);
        else if (rows->indices[i] >= 0)
            sc_region_read(region, core, offset_of(rows, i), to, row_bytes);
    }
}

static ScIndexedRows batch_of(ScIndexedRows rows, uint64_t first)
{
    rows.indices += first;
    rows.count = MIN(rows.count - first, SC_BATCH_ROWS);
    return rows;
}

void sc_region_gather(const ScRegion *region, int core, const ScIndexedRows *rows, uint8_t *to)
{
    for (uint64_t first = 0; first < rows->count; first += SC_BATCH_ROWS) {
        const ScIndexedRows batch = batch_of(*rows, first);
        gather_batch(region, core, &batch, to + first * rows->row_bytes);
    }
}

/* Rows never move, so only finding them needs the lock. */
static void scatter_table_rows(ScRegion *table, int core, ScIndexedRows rows, const uint8_t *from)
{
    ScStore *store = sc_region_store(table, core);
    uint8_t *places[SC_BATCH_ROWS];
    sc_region_lock(table, store);
    for (uint64_t i = 0; i < rows.count; i++) {
        uint64_t number = (uint64_t)rows.indices[i];
        places[i] = rows.indices[i] >= 0 ? sc_rows_find(&store->rows, number) : NULL;
        if (places[i] == NULL && rows.indices[i] >= 0)
            places[i] = sc_rows_add(&store->rows, store->pool, number, rows.row_bytes);
    }
    sc_region_unlock(table, store);
    for (uint64_t i = 0; i < rows.count; i++)
        if (places[i] != NULL)
            memcpy(places[i], from + i * rows.row_bytes, rows.row_bytes);
}

void sc_region_scatter(ScRegion *region, int core, const ScIndexedRows *rows, const uint8_t *from)
{
    if (are_table_rows(region, rows)) {
        for (uint64_t first = 0; first < rows->count; first += SC_BATCH_ROWS)
            scatter_table_rows(region, core, batch_of(*rows, first),
                               from + first * rows->row_bytes);
        return;
    }
    for (uint64_t i = 0; i < rows->count; i++)
        if (rows->indices[i] >= 0)
            sc_region_write(region, core, offset_of(rows, i), from + i * rows->row_bytes,
                            rows->row_bytes);
}
