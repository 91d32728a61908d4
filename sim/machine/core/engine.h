/* The state of a unit's streams. It lies inside the unit, so that the host fetches both at
 * once, but only the code in stream/ uses it. */
#pragma once

#include "sim/machine/core/code.h"

typedef struct ScStream ScStream;
typedef struct ScQueuedStream ScQueuedStream;
typedef struct ScGroupInFlight ScGroupInFlight;
typedef struct ScSegment ScSegment;
typedef struct ScBackgroundJob ScBackgroundJob;
typedef struct ScReferredRows ScReferredRows;

/* What the `stream.*` instructions have set for the unit's next stream. */
typedef struct {
    bool any, has_rows, has_strides, has_destination, has_skip, has_signal, latches;
    uint64_t rows, to_stride, from_stride;
    int core, tile, semaphore;
    int32_t skipped_index;
    uint32_t signal;
    ScAddition addition;
} ScStreamOptions;

/* The side that moves data; see stream/pending.h. */
typedef struct {
    ScStream *ring;              /* of queue_depth; NULL while it is empty */
    uint32_t started, delivered; /* streams so far */
    uint32_t latched;            /* those of them that have used `stream.latch` */
    ScStreamOptions options;
    ScReferredRows *referred;        /* parts of its memory that only stand for rows of a table */
    uint32_t signals[SC_SEMAPHORES]; /* of delivered streams, less what waits have taken */
} ScPendingStreams;

/* The side that keeps time. */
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
    ScSegment *oldest, *replaying; /* a list; only the last can be unreplayed */
    ScBackgroundJob *job;          /* that is executing the next segment, or NULL */
} ScEngine;

enum { SC_TRANSFER_WORDS = 16 }; /* the size of an ScTransfer */

/* The segment that a unit is executing; see stream/segment.h. */
typedef struct {
    uint8_t *bytes;
    uint64_t end, capacity;
    bool is_open;
    uint64_t load;  /* its bytes, and a share of those that it has posted to other processes */
    uint64_t limit; /* of its load */
    uint64_t start_cycle, last_cycle; /* the unit's clock at its start and at the last entry */
    uint32_t last_transfer[SC_TRANSFER_WORDS];
} ScSegmentDraft;
