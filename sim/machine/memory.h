/* The contents of HBM. A region exists once on every core, or if it is shared once on every
 * device. It costs host memory only for what is written to it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct ScRegion ScRegion;

/* Gives a record that was never written. It must be pure: any thread may call it, at any time. */
typedef void (*ScFill)(const void *data, int core, uint64_t record, void *out);

typedef struct {
    uint64_t bytes;
    uint64_t record_bytes; /* 0: one record */
    bool payload;
    bool shared; /* one copy for each device, which any of the device's cores names */
    ScFill fill; /* with it records are stored whole, in a hash table; without it they are zero */
    const void *fill_data;
    bool borrowed; /* its contents are the caller's memory; see sc_region_borrow */
} ScRegionShape;

/* Makes `memory`, of the region's size, a core's copy of a borrowed region until the next call.
 * Streams read and write it in place. Call it for every copy before a launch uses the region. */
void sc_region_borrow(ScRegion *region, int core, void *memory);

/* The host's own access, which takes no simulated time. Payload is skipped when timing only. */
void sc_region_write(ScRegion *region, int core, uint64_t offset, const void *from, uint64_t bytes);
void sc_region_read(const ScRegion *region, int core, uint64_t offset, void *to, uint64_t bytes);

/* Calls `visit` for each record that was written in a region with a fill. */
void sc_region_visit(const ScRegion *region, int core,
                     void (*visit)(void *data, uint64_t record, const void *contents), void *data);

/* Bytes that streams have asked of the region, on all cores, before rounding. */
uint64_t sc_region_read_bytes(const ScRegion *region);
uint64_t sc_region_written_bytes(const ScRegion *region);
