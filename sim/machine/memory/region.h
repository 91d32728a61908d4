/* A region's insides: where it lies in HBM, and how the host stores its contents.
 *
 * A borrowed region is flat memory of the caller's. A table, which has a fill, keeps its written
 * rows in a hash table. Any other region is cut into pieces. On a small machine those are whole
 * pages of the pool. A large one has too many short lists for that, one for each pair of cores.
 * There a piece of payload is a record, which grows as it is written, and a piece of IDs, lengths
 * or pointers is run-length coded for as long as that saves memory.
 */
#pragma once

#include <glib.h>

#include "sim/machine/memory.h"
#include "sim/machine/memory/pieces.h"
#include "sim/machine/memory/prefetcher.h"
#include "sim/machine/memory/rows.h"

typedef struct {
    uint64_t read_bytes, written_bytes;
} ScTraffic;

/* Short writes to a run-length coded copy, which wait here for its next other use. They come from
 * all over the machine, and each would miss the host's cache several times on the way to its run.
 */
typedef struct {
    struct ScLoggedWord *words;
    uint32_t count, capacity;
} ScWriteLog;

/* One core's copy, or one device's. */
typedef struct {
    uint8_t *borrowed;
    ScPieces pieces;
    GArray *used; /* the numbers of the pages that have been taken */
    ScRows rows;
    ScPool *pool;
    ScWriteLog log;
    GMutex lock;
} ScStore;

struct ScRegion {
    ScRegionShape shape;
    uint64_t piece_bytes, piece_count;
    uint64_t address; /* from the start of each core's share of HBM, or of the shared regions */
    bool skipped;     /* payload, when timing only */
    bool paged, run_coded;
    int cores, cores_per_device;
    ScStore *stores;
    ScTraffic *traffic; /* per core */

    /* For the present launch. */
    uint64_t launch_address;    /* `address`, unless the launch has a layout of its own */
    bool locked;                /* several threads use it, and some write */
    bool scratch;               /* it is on the HBM stack, and the program writes it */
    ScRegion *references;       /* or NULL; see references.h */
    const ScRegion *referenced; /* the table that those are to */
};

/* There is one pool for each chip. */
ScRegion *sc_region_new(const ScRegionShape *shape, int cores, ScPool *pools, int cores_per_chip,
                        bool timing_only);
void sc_region_free(ScRegion *region);

/* Gives the region a shape. If that is the one it has, it keeps its contents. */
void sc_region_reuse(ScRegion *region, const ScRegionShape *shape);

/* Makes a region that is not a table all zeros again. */
void sc_region_clear(ScRegion *region);

/* Bytes that will soon be read, or may be written. The latter need not lie in the region. */
void sc_region_prefetch(const ScRegion *region, int core, uint64_t offset, uint64_t bytes,
                        ScPrefetcher *prefetcher);
void sc_region_prefetch_to_write(ScRegion *region, int core, uint64_t offset, uint64_t bytes,
                                 ScPrefetcher *prefetcher);

/* Which piece, or row of a table, an offset lies in. */
static inline uint64_t sc_region_piece_of(const ScRegion *region, uint64_t offset)
{
    return region->paged ? offset >> SC_PAGE_BITS : offset / region->piece_bytes;
}

/* The core that keeps the copy which `core` uses. */
static inline int sc_region_holder(const ScRegion *region, int core)
{
    return region->shape.shared ? core - core % region->cores_per_device : core;
}

static inline ScStore *sc_region_store(const ScRegion *region, int core)
{
    return &region->stores[sc_region_holder(region, core)];
}

void sc_region_apply_log(const ScRegion *region, ScStore *store);

/* Comes before any use of the pieces. */
static inline void sc_region_lock(const ScRegion *region, ScStore *store)
{
    if (region->locked)
        g_mutex_lock(&store->lock);
    if (store->log.count > 0)
        sc_region_apply_log(region, store);
}

static inline void sc_region_unlock(const ScRegion *region, ScStore *store)
{
    if (region->locked)
        g_mutex_unlock(&store->lock);
}
