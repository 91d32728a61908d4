/* What the machine tells about itself: events as they happen, and counters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sim/machine/time.h"

/* Every tile cycle has exactly one of these causes. */
typedef enum {
    SC_CAUSE_BUSY,
    SC_CAUSE_OPERAND, /* nothing issues: the next instruction waits for an earlier one's result */
    SC_CAUSE_BANK_CONFLICT,
    SC_CAUSE_CHECKS,
    SC_CAUSE_TILE_PORT,
    SC_CAUSE_SHARED_SPMEM,
    SC_CAUSE_HBM_LATENCY,
    SC_CAUSE_HBM_BANDWIDTH,
    SC_CAUSE_ICI,
    SC_CAUSE_BARRIER, /* waiting for other tiles or cores */
    SC_CAUSE_SEQUENCER,
    SC_CAUSE_LAUNCH,
    SC_CAUSE_TENSORCORE,
    SC_CAUSE_HOST,
    SC_CAUSE_COUNT
} ScCause;

/* "hbm_latency" */
const char *sc_cause_name(ScCause cause);

typedef enum {
    SC_TRACK_STEPS,    /* unit: a core */
    SC_TRACK_LAUNCHES, /* a core */
    SC_TRACK_OPS,      /* a core: the rounds, tasks and scopes inside a launch */
    SC_TRACK_SYNCS,    /* a core */
    SC_TRACK_TILE,     /* a core, with `tile`: its tasks, and inside them scopes */
    SC_TRACK_WAIT, /* likewise, or tile -1 for the sequencer: the part of a wait that has `cause` */
    SC_TRACK_STREAM,           /* likewise: a stream, from its instruction to its end */
    SC_TRACK_TENSORCORE_STEPS, /* a chip */
    SC_TRACK_TENSORCORE_OPS,   /* a chip */
    SC_TRACK_HOST,             /* a host */
    SC_TRACK_HBM_GB_PER_S,     /* a chip; a counter, with `value` from `start` to `end` */
    SC_TRACK_ICI_GB_PER_S,     /* likewise */
} ScTrack;

typedef struct {
    ScTrack track;
    int unit, tile;
    const char *name; /* valid during the call only */
    int64_t number;   /* of a step or round, shown after the name; -1 for none */
    ScPicos start, end;
    double value;
    const char *file; /* of its source line, or NULL; valid during the call only */
    uint32_t line;
    ScCause cause;
    struct {
        uint64_t bytes;
        int semaphore;  /* -1 for none */
        int to_core;    /* of a `send`; otherwise -1 */
        bool ends_wait; /* its unit was waiting for it */
    } stream;
} ScEvent;

/* Called from the thread that runs the machine, in an order that no thread count changes. */
typedef struct {
    void (*emit)(void *data, const ScEvent *event);
    void *data;
    int tile_detail_cores; /* cores numbered below this report their tiles too */
} ScSink;

/* Totals since the machine was made; all fields are uint64_t, so they add and subtract alike. */
typedef struct {
    uint64_t instructions;           /* a vector instruction counts once per LANES elements */
    uint64_t cycles[SC_CAUSE_COUNT]; /* summed over tiles */
    uint64_t port_bytes;
    uint64_t alu_issues, load_issues, store_issues, cross_lane_issues;
} ScCoreCounters;

typedef struct {
    uint64_t hbm_read_bytes, hbm_write_bytes;
    uint64_t ici_bytes;                 /* sent to other chips, counted once however many hops */
    uint64_t link_bytes[6];             /* over each outgoing link, headers included */
    uint64_t hbm_activations;           /* pages opened */
    uint64_t cache_lookups, cache_hits; /* lines that gathers asked the row cache for */
    uint64_t cache_bytes;               /* read from it or filled into it */
} ScChipCounters;
