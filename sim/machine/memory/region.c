#include "sim/machine/memory/region.h"

#include <string.h>

enum {
    MAX_PAGED_CORES = 64,
    LINEAR_PIECE_BYTES = 256 << 10, /* of a region that has no records of its own */
    MAX_RECORD_BYTES = 1 << 30,
    MAX_LOGGED_WRITE_BYTES = 32,
    MAX_LOGGED_WORDS = 4096,
};

typedef struct ScLoggedWord {
    uint32_t place, word;
} LoggedWord;

static void set_shape(ScRegion *region, const ScRegionShape *shape)
{
    region->shape = *shape;
    if (shape->record_bytes == 0 && shape->fill != NULL)
        region->shape.record_bytes = MAX(shape->bytes, 1);
    region->piece_bytes = region->shape.record_bytes;
    if (region->paged)
        region->piece_bytes = SC_PAGE_BYTES;
    else if (region->run_coded)
        region->piece_bytes = SC_RUNS_PIECE_BYTES;
    else if (shape->fill == NULL &&
             (region->piece_bytes == 0 || region->piece_bytes > MAX_RECORD_BYTES))
        region->piece_bytes = LINEAR_PIECE_BYTES;
    region->piece_count = (shape->bytes + region->piece_bytes - 1) / region->piece_bytes;
}

ScRegion *sc_region_new(const ScRegionShape *shape, int cores, ScPool *pools, int cores_per_chip,
                        bool timing_only)
{
    ScRegion *region = g_new0(ScRegion, 1);
    bool has_pieces = shape->fill == NULL && !shape->borrowed;
    region->paged = has_pieces && cores <= MAX_PAGED_CORES;
    region->run_coded = has_pieces && !region->paged && !shape->payload;
    set_shape(region, shape);
    region->skipped = timing_only && shape->payload;
    region->cores = cores;
    region->stores = g_new0(ScStore, cores);
    region->traffic = g_new0(ScTraffic, cores);
    for (int core = 0; core < cores; core++)
        region->stores[core] =
            (ScStore){.rows.possible = region->piece_count, .pool = &pools[core / cores_per_chip]};
    return region;
}

static void drop_page(ScStore *store, ScPiece *page)
{
    if (page->bytes != NULL)
        sc_pool_return_page(store->pool, page->bytes);
    *page = (ScPiece){0};
}

static void drop_pieces(ScStore *store)
{
    g_free(store->log.words);
    store->log = (ScWriteLog){0};
    if (store->used != NULL) {
        /* Last first, so that they are taken again in the order in which they lie. */
        for (guint i = store->used->len; i-- > 0;)
            drop_page(store, &store->pieces.items[g_array_index(store->used, uint64_t, i)]);
        g_array_set_size(store->used, 0);
        return;
    }
    for (uint64_t i = 0; i < store->pieces.capacity; i++)
        g_free(store->pieces.items[i].bytes);
    sc_pieces_clear(&store->pieces);
}

void sc_region_borrow(ScRegion *region, int core, void *memory)
{
    g_assert(region->shape.borrowed && region->shape.fill == NULL);
    sc_region_store(region, core)->borrowed = memory;
}

void sc_region_free(ScRegion *region)
{
    for (ScStore *store = region->stores; store != region->stores + region->cores; store++) {
        drop_pieces(store);
        sc_pieces_clear(&store->pieces);
        g_clear_pointer(&store->used, g_array_unref);
        sc_rows_clear(&store->rows);
    }
    g_free(region->stores);
    g_free(region->traffic);
    g_free(region);
}

void sc_region_clear(ScRegion *region)
{
    for (int core = 0; core < region->cores; core++)
        drop_pieces(&region->stores[core]);
}

void sc_region_reuse(ScRegion *region, const ScRegionShape *shape)
{
    if (shape->bytes == region->shape.bytes && shape->record_bytes == region->shape.record_bytes &&
        shape->shared == region->shape.shared)
        return;
    set_shape(region, shape);
    sc_region_clear(region);
}

static ScPiece *piece_to_write(const ScRegion *region, ScStore *store, uint64_t number)
{
    ScPiece *piece = sc_pieces_open(&store->pieces, number, region->piece_count, !region->paged);
    if (region->paged && piece->bytes == NULL) {
        if (store->used == NULL)
            store->used = g_array_new(FALSE, FALSE, sizeof number);
        piece->bytes = sc_pool_take_page(store->pool);
        g_array_append_val(store->used, number);
    }
    return piece;
}

static void expand_runs(ScPiece *piece)
{
    g_autofree ScRuns *runs = piece->runs;
    piece->length = piece->room = sc_runs_length(runs);
    piece->bytes = g_malloc(piece->length);
    if (runs != NULL)
        sc_runs_read(runs, 0, piece->bytes, piece->length);
}

static void write_piece(const ScRegion *region, ScStore *store, uint64_t number, uint64_t from,
                        const uint8_t *data, uint64_t bytes)
{
    ScPiece *piece = piece_to_write(region, store, number);
    if (region->run_coded && piece->length == 0) {
        if (sc_runs_write(&piece->runs, (uint32_t)from, data, (uint32_t)bytes))
            return;
        expand_runs(piece);
    }
    uint64_t to = from + bytes;
    if (!region->paged && to > piece->room) {
        piece->room = (uint32_t)MIN(MAX(to, 2 * (uint64_t)piece->room), region->piece_bytes);
        piece->bytes = g_realloc(piece->bytes, piece->room);
        sc_prefer_huge_pages(piece->bytes, piece->room);
    }
    if (from > piece->length)
        memset(piece->bytes + piece->length, 0, from - piece->length);
    piece->length = MAX(piece->length, (uint32_t)to);
    /* A page never moves, so other threads need not wait for the copy. */
    uint8_t *place = piece->bytes + from;
    if (region->paged)
        sc_region_unlock(region, store);
    memcpy(place, data, bytes);
    if (region->paged)
        sc_region_lock(region, store);
}

/* Gives bytes `from` up to `to` for writing. */
static uint8_t *open_row(const ScRegion *region, int core, uint64_t number, uint64_t from,
                         uint64_t to)
{
    const ScRegionShape *shape = &region->shape;
    ScStore *store = &region->stores[core];
    uint8_t *row = sc_rows_find(&store->rows, number);
    if (row == NULL) {
        row = sc_rows_add(&store->rows, store->pool, number, shape->record_bytes);
        if (to - from < shape->record_bytes)
            shape->fill(shape->fill_data, core, number, row);
    }
    return row + from;
}

static void read_row(const ScRegion *region, int core, uint64_t number, uint64_t from, uint8_t *to,
                     uint64_t bytes)
{
    const ScRegionShape *shape = &region->shape;
    const uint8_t *row = sc_rows_find(&region->stores[core].rows, number);
    if (row != NULL) {
        memcpy(to, row + from, bytes);
    } else if (bytes == shape->record_bytes) {
        shape->fill(shape->fill_data, core, number, to);
    } else {
        g_autofree uint8_t *whole = g_malloc(shape->record_bytes);
        shape->fill(shape->fill_data, core, number, whole);
        memcpy(to, whole + from, bytes);
    }
}

static void read_piece(const ScRegion *region, ScPiece piece, uint64_t from, uint8_t *to,
                       uint64_t bytes)
{
    uint64_t stored = 0;
    if (piece.length > from) {
        stored = MIN(bytes, piece.length - from);
        memcpy(to, piece.bytes + from, stored);
    } else if (region->run_coded && piece.length == 0) {
        stored = bytes;
        sc_runs_read(piece.runs, (uint32_t)from, to, (uint32_t)bytes);
    }
    if (stored < bytes)
        memset(to + stored, 0, bytes - stored);
}

/* The part of an access that lies in one piece. */
typedef struct {
    uint64_t number, from, bytes;
    uint64_t done; /* of the access, before this part */
} Part;

static Part first_part(const ScRegion *region, uint64_t offset, uint64_t bytes)
{
    g_assert(offset + bytes <= region->shape.bytes);
    uint64_t number = sc_region_piece_of(region, offset);
    uint64_t from = offset - number * region->piece_bytes;
    return (Part){number, from, region->skipped ? 0 : MIN(bytes, region->piece_bytes - from), 0};
}

static Part next_part(const ScRegion *region, Part part, uint64_t bytes)
{
    uint64_t done = part.done + part.bytes;
    return (Part){part.number + 1, 0, MIN(bytes - done, region->piece_bytes), done};
}

#define FOR_EACH_PART(part, region, offset, length)                                                \
    for (Part part = first_part(region, offset, length); (part).bytes > 0;                         \
         (part) = next_part(region, part, length))

void sc_region_read(const ScRegion *region, int core, uint64_t offset, void *to, uint64_t bytes)
{
    core = sc_region_holder(region, core);
    ScStore *store = &region->stores[core];
    sc_region_lock(region, store);
    FOR_EACH_PART (part, region, offset, bytes) {
        uint8_t *out = (uint8_t *)to + part.done;
        if (region->shape.fill != NULL)
            read_row(region, core, part.number, part.from, out, part.bytes);
        else if (region->shape.borrowed)
            memcpy(out, store->borrowed + offset + part.done, part.bytes);
        else
            read_piece(region, sc_pieces_get(&store->pieces, part.number), part.from, out,
                       part.bytes);
    }
    sc_region_unlock(region, store);
}

void sc_region_apply_log(const ScRegion *region, ScStore *store)
{
    g_autofree LoggedWord *words = store->log.words;
    for (const LoggedWord *at = words; at < words + store->log.count; at++) {
        const uint64_t offset = 4 * (uint64_t)at->place;
        write_piece(region, store, offset / SC_RUNS_PIECE_BYTES, offset % SC_RUNS_PIECE_BYTES,
                    (const uint8_t *)&at->word, 4);
    }
    store->log = (ScWriteLog){0};
}

static void log_write(const ScRegion *region, ScStore *store, uint64_t offset, const uint8_t *from,
                      uint64_t bytes)
{
    ScWriteLog *log = &store->log;
    if (region->locked)
        g_mutex_lock(&store->lock);
    if (log->count >= MAX_LOGGED_WORDS)
        sc_region_apply_log(region, store);
    if (log->count + bytes / 4 > log->capacity) {
        log->capacity += log->capacity / 2 + MAX_LOGGED_WRITE_BYTES;
        log->words = g_renew(LoggedWord, log->words, log->capacity);
    }
    for (uint64_t done = 0; done < bytes; done += 4) {
        log->words[log->count].place = (uint32_t)((offset + done) / 4);
        memcpy(&log->words[log->count++].word, from + done, 4);
    }
    sc_region_unlock(region, store);
}

void sc_region_write(ScRegion *region, int core, uint64_t offset, const void *from, uint64_t bytes)
{
    core = sc_region_holder(region, core);
    ScStore *store = &region->stores[core];
    if (region->run_coded && bytes <= MAX_LOGGED_WRITE_BYTES && (offset | bytes) % 4 == 0 &&
        offset + bytes <= MIN(region->shape.bytes, UINT32_MAX)) {
        log_write(region, store, offset, from, bytes);
        return;
    }
    sc_region_lock(region, store);
    FOR_EACH_PART (part, region, offset, bytes) {
        const uint8_t *data = (const uint8_t *)from + part.done;
        if (region->shape.fill != NULL)
            memcpy(open_row(region, core, part.number, part.from, part.from + part.bytes), data,
                   part.bytes);
        else if (region->shape.borrowed)
            memcpy(store->borrowed + offset + part.done, data, part.bytes);
        else
            write_piece(region, store, part.number, part.from, data, part.bytes);
    }
    sc_region_unlock(region, store);
}

void sc_region_prefetch(const ScRegion *region, int core, uint64_t offset, uint64_t bytes,
                        ScPrefetcher *prefetcher)
{
    ScStore *store = sc_region_store(region, core);
    sc_region_lock(region, store);
    FOR_EACH_PART (part, region, offset, bytes) {
        const ScPiece piece = sc_pieces_get(&store->pieces, part.number);
        if (piece.length > part.from)
            sc_prefetcher_add(prefetcher, piece.bytes + part.from, part.bytes);
    }
    sc_region_unlock(region, store);
}

void sc_region_prefetch_to_write(ScRegion *region, int core, uint64_t offset, uint64_t bytes,
                                 ScPrefetcher *prefetcher)
{
    if (!region->paged || offset + bytes > region->shape.bytes)
        return;
    ScStore *store = sc_region_store(region, core);
    sc_region_lock(region, store);
    FOR_EACH_PART (part, region, offset, bytes)
        sc_prefetcher_add(prefetcher, piece_to_write(region, store, part.number)->bytes + part.from,
                          part.bytes);
    sc_region_unlock(region, store);
}

void sc_region_visit(const ScRegion *region, int core,
                     void (*visit)(void *data, uint64_t record, const void *contents), void *data)
{
    const ScRows *rows = &sc_region_store(region, core)->rows;
    for (uint64_t i = 0; i < rows->capacity; i++)
        if (rows->entries[i].bytes != NULL)
            visit(data, rows->entries[i].number, rows->entries[i].bytes);
}

uint64_t sc_region_read_bytes(const ScRegion *region)
{
    uint64_t bytes = 0;
    for (int core = 0; core < region->cores; core++)
        bytes += region->traffic[core].read_bytes;
    return bytes;
}

uint64_t sc_region_written_bytes(const ScRegion *region)
{
    uint64_t bytes = 0;
    for (int core = 0; core < region->cores; core++)
        bytes += region->traffic[core].written_bytes;
    return bytes;
}
