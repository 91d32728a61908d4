/* A unit's stream engine. It serves its streams in order, a burst of requests at a time, within
 * the port's rate and the limits on what may be in flight. */
#pragma once

#include "sim/machine/core/code.h"
#include "sim/machine/memory/indexed_rows.h"

typedef struct ScPacket ScPacket;

typedef enum {
    SC_PATH_READ,   /* HBM to the unit */
    SC_PATH_WRITE,  /* the unit to this chip's HBM */
    SC_PATH_SHARED, /* between the memories of one core */
    SC_PATH_DMA,    /* any other within this chip */
    SC_PATH_REMOTE, /* over ICI */
} ScPath;

/* What a stream or a signal adds to a semaphore on the core where it lands. */
typedef struct {
    uint32_t amount;
    int16_t tile;
    int8_t semaphore; /* -1 for none */
} ScArrivalSignal;

/* All that the engine needs to time a stream. */
typedef struct {
    uint64_t from_address, to_address; /* in this chip's HBM; a remote one is within its buffer */
    ScPacket *last_packet;             /* of a remote stream that carries data, until it leaves */
    uint32_t rows, row_bytes, from_stride, to_stride;
    int32_t skipped_index;
    int32_t to_core;
    ScArrivalSignal signal; /* its amount goes to `semaphore` too */
    uint16_t instruction;
    int16_t other_tile; /* on SC_PATH_SHARED */
    uint8_t path;       /* ScPath */
    uint8_t to_buffer;
    int8_t semaphore;
    bool indirect : 1, adds : 1, from_hbm : 1, to_hbm : 1, through_port : 1, sends : 1;
    bool reads_table : 1; /* a gather from what is not the launch's scratch space */
} ScTransfer;

/* A stream instruction's checked operands. */
typedef struct {
    ScStreamView view;
    ScTransfer transfer;
    ScRegion *from, *to; /* NULL for an end in a unit's own SPMEM or SMEM */
    bool moves_data;
    bool has_options;
    bool checks_negative; /* after `stream.skip`, any other negative index faults */
    bool inbound;         /* it fills the memory of the unit that issued it */
} ScStream;

/* What the `stream.*` instructions have set for the unit's next stream. */
typedef struct {
    bool any, has_rows, has_strides, has_destination, has_skip, has_signal;
    uint64_t rows, to_stride, from_stride;
    int core, tile, semaphore;
    int32_t skipped_index;
    uint32_t signal;
    ScAddition addition;
} ScStreamOptions;

/* Where a stream's last burst spent its time, apart from the port. */
typedef struct {
    ScPicos latency, hbm_queue, ici;
} ScDelays;

/* A stream in the engine's queue. */
typedef struct {
    ScTransfer transfer;
    ScPicos start;
    uint64_t indices; /* their offset in the unit's memory or, if it runs ahead, in its agenda */
    ScDelays delays;
} ScFlight;

typedef struct {
    ScPicos done;
    uint32_t bytes, requests;
} ScBurst;

enum { SC_MAX_BURSTS = 64 };

typedef struct {
    ScFlight *flights;                 /* a ring of queue_depth */
    ScBurst *bursts;                   /* a ring of SC_MAX_BURSTS */
    uint32_t depth;                    /* of the queue */
    uint32_t finished, issued, queued; /* streams so far */
    uint32_t row, row_done;            /* how far the stream that is being issued has got */
    uint32_t oldest_burst, burst_count;
    int64_t bytes_in_flight, requests_in_flight;
    ScPicos port_free, bank_free, last_finish, last_departure;
    uint64_t port_bytes;
    ScPicos port_busy, port_busy_seen, last_wake; /* to tell the port's share of a stall */
    bool scheduled;
    ScStream *streams; /* beside the flights, unless the unit runs ahead */
    ScStreamOptions options;
} ScEngine;

static inline ScFlight *sc_engine_flight(const ScEngine *engine, uint32_t number)
{
    return &engine->flights[number & (engine->depth - 1)];
}

static inline ScStream *sc_engine_stream(const ScEngine *engine, uint32_t number)
{
    return &engine->streams[number & (engine->depth - 1)];
}

static inline bool sc_engine_is_full(const ScEngine *engine)
{
    return engine->queued - engine->finished == engine->depth;
}

/* operands.c. Both return false after a fault. */
bool sc_stream_set_option(ScUnit *unit, const ScOp *op);
bool sc_stream_describe(ScUnit *unit, const ScOp *op, ScStream *stream);

/* stream.c: the instruction. False if the queue is full, or after a fault. */
bool sc_stream_execute(ScUnit *unit, const ScOp *op);
void sc_stream_count_traffic(const ScUnit *unit, const ScStream *stream);
/* Starts a transfer at the unit's present cycle. The queue must have room. */
void sc_stream_queue(ScUnit *unit, const ScTransfer *transfer, uint64_t indices);
void sc_stream_finish(ScUnit *unit, ScPicos now);

/* data.c: values. The check returns false after a fault, and must come before the move. */
bool sc_stream_check_indices(ScUnit *unit, const ScStream *stream);
void sc_stream_move(ScUnit *unit, ScStream *stream);
ScIndexedRows sc_stream_rows(const ScUnit *unit, const ScStream *stream);
/* Stores the data that a remote stream's last packet has brought. */
void sc_stream_unpack(const ScMachine *machine, const ScPacket *packet);

/* row_reference.c */
bool sc_row_reference_carries(const ScUnit *unit, const ScStream *stream);
void sc_row_reference_move(ScUnit *unit, const ScStream *stream);
/* The names of the rows that a gather from a relay would give. */
void sc_row_reference_read_names(const ScRegion *relay, int core, const ScIndexedRows *rows,
                                 ScRowName *names);
/* Takes in what sc_row_reference_move has posted from another process. */
void sc_row_reference_receive(ScMachine *machine, ScRegion *relay, int core, uint64_t offset,
                              const uint8_t *posted, uint64_t bytes);

/* timing.c */
void sc_engine_advance(ScUnit *unit, ScPicos now);
