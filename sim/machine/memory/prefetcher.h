/* Host memory that will soon be wanted. Asking for all of it at once would stall the host as long
 * as reading it does, so the interpreter asks for a little with each vector instruction, and the
 * memory works while the vector unit does. It changes no result. */
#pragma once

#include "sim/machine/memory.h"
#include "sim/machine/memory/pool.h"

enum { SC_PREFETCH_STEP_BYTES = 2 * SC_HOST_LINE_BYTES, SC_MAX_PREFETCH_SPANS = 512 };

typedef struct {
    const uint8_t *at, *end;
} ScPrefetchSpan;

/* A guess at a unit's next write to HBM: what follows its last one. */
typedef struct {
    ScRegion *region; /* or NULL */
    int core;
    uint64_t offset, bytes;
} ScNextWrite;

typedef struct {
    ScNextWrite next_write;
    ScPrefetchSpan present; /* empty only if there are no more */
    uint32_t next, count;
    ScPrefetchSpan spans[SC_MAX_PREFETCH_SPANS];
} ScPrefetcher;

static inline void sc_prefetcher_clear(ScPrefetcher *prefetcher)
{
    prefetcher->present = (ScPrefetchSpan){0};
    prefetcher->next = prefetcher->count = 0;
}

/* Drops what there is no room for. */
static inline void sc_prefetcher_add(ScPrefetcher *prefetcher, const uint8_t *bytes,
                                     uint64_t length)
{
    /* A prefetch holds the host up until its page is found. Side by side, several are at once. */
    for (uint64_t at = 0; at < length; at += SC_HOST_PAGE_BYTES)
        __builtin_prefetch(bytes + at, 0, 2);
    ScPrefetchSpan span = {bytes, bytes + length};
    if (prefetcher->present.at >= prefetcher->present.end)
        prefetcher->present = span;
    else if (prefetcher->count < SC_MAX_PREFETCH_SPANS)
        prefetcher->spans[prefetcher->count++] = span;
}

static inline void sc_prefetcher_step(ScPrefetcher *prefetcher)
{
    ScPrefetchSpan *present = &prefetcher->present;
    if (present->at >= present->end)
        return;
    __builtin_prefetch(present->at, 0, 2);
    __builtin_prefetch(present->at + SC_HOST_LINE_BYTES, 0, 2);
    present->at += SC_PREFETCH_STEP_BYTES;
    if (present->at >= present->end && prefetcher->next < prefetcher->count)
        *present = prefetcher->spans[prefetcher->next++];
}
