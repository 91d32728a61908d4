/* The state of a unit's stream engine. It lies inside the unit, so that the host fetches both at
 * once, but only the code in stream/ uses it. */
#pragma once

#include "sim/machine/core/code.h"

typedef struct ScStream ScStream;
typedef struct ScQueuedStream ScQueuedStream;
typedef struct ScGroupInFlight ScGroupInFlight;

/* What the `stream.*` instructions have set for the unit's next stream. */
typedef struct {
    bool any, has_rows, has_strides, has_destination, has_skip, has_signal, latches;
    uint64_t rows, to_stride, from_stride;
    int core, tile, semaphore;
    int32_t skipped_index;
    uint32_t signal;
    ScAddition addition;
} ScStreamOptions;

typedef struct {
    ScQueuedStream *entries;           /* a ring of queue_depth */
    ScGroupInFlight *groups;           /* a ring of SC_MAX_GROUPS */
    uint32_t depth;                    /* of the queue */
    uint32_t finished, issued, queued; /* streams so far */
    uint32_t row, row_done;            /* how far the stream that is being issued has got */
    uint32_t oldest_group, group_count;
    int64_t bytes_in_flight, requests_in_flight;
    ScPicos port_free, bank_free, last_finish, last_departure;
    uint64_t port_bytes;
    ScPicos port_busy, port_busy_seen, last_wake; /* to tell the port's share of a stall */
    bool scheduled;
    ScStream *streams; /* beside the entries, unless the unit runs ahead */
    ScStreamOptions options;
    uint32_t latched; /* streams so far that have used `stream.latch` */
} ScEngine;

/* The streams and waits that the unit has run past; see stream/deferred.h. */
typedef struct {
    uint8_t *bytes;
    uint32_t next, end, capacity;
    uint64_t load; /* its bytes, and a share of those that it has posted to other processes */
    uint64_t start_cycle, last_cycle; /* the unit's clock at the first and the last entry */
    uint64_t cycles_after;            /* from the last entry to `parked` */
    const ScOp *parked;               /* where the program goes on */
} ScDeferred;
