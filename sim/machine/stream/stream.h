/* A unit's stream engine. It serves its streams in order, a group of requests at a time, within
 * the port's rate and the limits on what may be in flight. */
#pragma once

#include "sim/machine/chip/state.h"
#include "sim/machine/memory/indexed_rows.h"

typedef enum {
    SC_PATH_READ,   /* HBM to the unit */
    SC_PATH_WRITE,  /* the unit to this chip's HBM */
    SC_PATH_SHARED, /* between the memories of one core */
    SC_PATH_DMA,    /* any other within this chip */
    SC_PATH_REMOTE, /* over ICI */
} ScPath;

/* All that the engine needs to time a stream. */
typedef struct {
    uint64_t from_address, to_address; /* in this chip's HBM; a remote one is within its buffer */
    ScPacketExtras *extras;            /* of a remote stream that carries data, until it leaves */
    uint32_t rows, row_bytes, from_stride, to_stride;
    int32_t skipped_index;
    int32_t to_core;
    ScArrivalSignal signal; /* its amount goes to `semaphore` too */
    uint16_t instruction;
    int16_t other_tile; /* on SC_PATH_SHARED */
    uint8_t path;       /* ScPath */
    int8_t semaphore;
    bool indirect : 1, adds : 1, from_hbm : 1, to_hbm : 1, through_port : 1, sends : 1;
    bool reads_table : 1; /* a gather from what is not the launch's scratch space */
} ScTransfer;

/* A stream instruction's checked operands. */
struct ScStream {
    ScStreamView view;
    ScTransfer transfer;
    ScRegion *from, *to; /* NULL for an end in a unit's own SPMEM or SMEM */
    bool moves_data;
    bool has_options;          /* that change which bytes move, or how */
    bool checks_negative;      /* after `stream.skip`, any other negative index faults */
    bool inbound;              /* it fills the memory of the unit that issued it */
    bool has_moved;            /* or has no data to move */
    uint8_t waits_to_prefetch; /* until its data is prefetched; 0 for never */
};

/* Where a stream's last group spent its time, apart from the port. */
typedef struct {
    ScPicos latency, hbm_queue, ici;
} ScDelays;

/* A stream in the engine's queue. */
struct ScQueuedStream {
    ScTransfer transfer;
    ScPicos start;
    ScDelays delays;
    const int32_t *indices; /* as they were at its start; they lie in its segment */
};

struct ScGroupInFlight {
    ScPicos done;
    uint32_t bytes, requests;
};

enum { SC_MAX_GROUPS = 64 };

static inline ScQueuedStream *sc_engine_entry(const ScEngine *engine, uint32_t number)
{
    return &engine->entries[number & (engine->depth - 1)];
}

static inline bool sc_engine_is_full(const ScEngine *engine)
{
    return engine->queued - engine->finished == engine->depth;
}

/* Whether a stream is bound for a core that another process simulates. */
static inline bool sc_stream_leaves_process(const ScMachine *machine, const ScStream *stream)
{
    return stream->transfer.path == SC_PATH_REMOTE &&
           !sc_machine_holds_core(machine, stream->view.to.core);
}

/* `stream.latch` copies indices to a ring of slots that follows the unit's memory, out of its
 * program's reach. There are more slots than streams can be under way. */
enum { SC_LATCH_SLOT_BYTES = 128 };

static inline uint32_t sc_latch_slots(const ScMachineConfig *config)
{
    return 2 * (uint32_t)MAX(config->stream.queue_depth, 16);
}

/* operands.c. Both return false after a fault. */
bool sc_stream_set_option(ScUnit *unit, const ScOp *op);
bool sc_stream_describe(ScUnit *unit, const ScOp *op, ScStream *stream);

/* stream.c */
/* Starts a transfer at the unit's present cycle. The queue must have room. */
void sc_stream_queue(ScUnit *unit, const ScTransfer *transfer, const int32_t *indices);
void sc_stream_finish(ScUnit *unit, ScPicos now);
/* Takes a packet that has reached its chip. */
void sc_stream_receive(ScChip *chip, const ScPacket *packet);

/* data.c: values. The check returns false after a fault, and must come before the move. */
bool sc_stream_check_indices(ScUnit *unit, const ScStream *stream);
void sc_stream_move(ScUnit *unit, ScStream *stream);
ScIndexedRows sc_stream_rows(const ScUnit *unit, const ScStream *stream);
/* Stores the data that a remote stream's last packet has brought. */
void sc_stream_unpack(const ScMachine *machine, const ScPacketExtras *extras);

/* timing.c */
void sc_engine_advance(ScUnit *unit, ScPicos now);
