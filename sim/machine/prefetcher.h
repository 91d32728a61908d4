/* Host memory that will soon be wanted. Asking for all of it at once would stall the host as long
 * as reading it does, so the interpreter asks for a little with each vector instruction, and the
 * memory works while the vector unit does. It changes no result. */
#pragma once

#include "sim/machine/arena.h"

enum { SC_PREFETCH_SPAN_BYTES = 2 * SC_HOST_LINE_BYTES, SC_MAX_PREFETCH_SPANS = 1024 };

typedef struct {
    uint32_t next, end;
    const uint8_t *spans[SC_MAX_PREFETCH_SPANS];
} ScPrefetcher;

static inline void sc_prefetcher_clear(ScPrefetcher *prefetcher)
{
    prefetcher->next = prefetcher->end = 0;
}

/* Drops what there is no room for. */
static inline void sc_prefetcher_add(ScPrefetcher *prefetcher, const uint8_t *bytes,
                                     uint64_t length)
{
    /* A prefetch holds the host up until its page is found. Side by side, several are at once. */
    for (uint64_t at = 0; at < length; at += SC_HOST_PAGE_BYTES)
        __builtin_prefetch(bytes + at, 0, 2);
    uint32_t end = prefetcher->end;
    for (uint64_t at = 0; at < length && end < SC_MAX_PREFETCH_SPANS; at += SC_PREFETCH_SPAN_BYTES)
        prefetcher->spans[end++] = bytes + at;
    prefetcher->end = end;
}

static inline void sc_prefetcher_step(ScPrefetcher *prefetcher)
{
    if (prefetcher->next == prefetcher->end)
        return;
    const uint8_t *span = prefetcher->spans[prefetcher->next++];
    __builtin_prefetch(span, 0, 2);
    __builtin_prefetch(span + SC_HOST_LINE_BYTES, 0, 2);
}
