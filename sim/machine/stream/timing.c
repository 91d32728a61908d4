/* When a stream's requests are served. A request takes its turn at the tile's port as it is issued,
 * whichever way its data flows, and is in flight until its answer is back. Requests go out in
 * bursts of at most request_bytes, so that a chip's tiles take turns at HBM in order of time. */
#include "sim/machine/state.h"

/* The loop over requests is built once for each path, with all that it calls folded in. */
#define FOLDED static inline __attribute__((always_inline))

typedef struct {
    ScUnit *unit;
    ScFlight *flight;
    ScPicos now;
    ScPicos start;  /* of the latest request at the port */
    ScPicos issued; /* when it had passed */
    ScPicos served; /* when memory had answered all of them */
    ScPicos left;   /* when the last packet had left the chip */
    int64_t bytes, requests;
} Burst;

/* What every request of a stream needs. */
typedef struct {
    ScPath path;
    const ScRates *rates;
    ScMemoryPort *memory;
    ScMemoryAccess read;
    uint64_t granule_bits;
    uint64_t from, to; /* addresses in this chip's HBM */
    bool through_port, reads_hbm, writes_hbm, adds;
} Route;

FOLDED void pass_port(Burst *burst, const Route *route, uint64_t bytes)
{
    if (route->through_port) {
        burst->start = burst->issued;
        burst->issued += MAX(sc_transfer_time(route->rates->port, bytes), route->rates->cycle);
    } else {
        ScPicos *dma_free = &burst->unit->core->dma_free;
        *dma_free = MAX(burst->now, *dma_free) + sc_transfer_time(route->rates->dma, bytes);
        burst->issued = MAX(burst->issued, *dma_free);
    }
    burst->bytes += (int64_t)bytes;
    burst->requests++;
}

typedef struct {
    uint64_t address;
    uint32_t bytes;
} Granules;

FOLDED Granules granules(const Route *route, uint64_t address, uint64_t bytes)
{
    uint64_t low = route->granule_bits;
    return (Granules){address & ~low, (uint32_t)(((address & low) + bytes + low) & ~low)};
}

FOLDED void served_at(Burst *burst, ScPicos time)
{
    burst->served = MAX(burst->served, time);
}

/* Returns when the packet has left. */
static ScPicos send_packet(ScUnit *unit, ScTransfer *transfer, ScPicos now, ScPicos read,
                           uint64_t row, uint64_t offset, uint64_t bytes)
{
    const ScMachine *machine = unit->core->machine;
    bool last = row + 1 == transfer->rows && offset + bytes == transfer->row_bytes;
    ScPacket *packet = last && transfer->last_packet != NULL
                           ? g_steal_pointer(&transfer->last_packet)
                           : g_new0(ScPacket, 1);
    packet->core = transfer->to_core;
    packet->buffer = transfer->to_buffer;
    packet->to_hbm = transfer->to_hbm;
    packet->adds = transfer->adds;
    packet->signal = transfer->signal;
    packet->last = last;
    packet->offset = transfer->to_address + row * transfer->to_stride + offset;
    packet->bytes = (uint32_t)bytes;
    /* Packets leave in order, so the last one of a stream is the last to land. */
    ScPicos ready = MAX(read + machine->rates.hbm_latency / 2, unit->engine.last_departure + 1);
    unit->engine.last_departure = sc_ici_send(unit->core->chip, now, ready, packet);
    return unit->engine.last_departure;
}

/* The unit whose memory serves a request inside the core. Shared SPMEM deals its rows, or the
 * requests of a longer row, out over the tiles. */
FOLDED ScUnit *serving_unit(ScCore *core, const ScTransfer *transfer, uint64_t row,
                            uint64_t address)
{
    if (transfer->other_tile != SC_NO_TILE)
        return sc_core_unit(core, transfer->other_tile);
    if (!transfer->indirect)
        row = address /
              MIN(transfer->row_bytes, (uint64_t)core->machine->config.stream.request_bytes);
    return &core->tiles[(uint32_t)row % (uint32_t)core->tile_count];
}

/* Requests `bytes` from `offset` on in a row, whose number at the far end is `row`. */
FOLDED void request(Burst *burst, const Route *route, uint64_t row, uint64_t offset, uint64_t bytes)
{
    ScTransfer *transfer = &burst->flight->transfer;
    ScPath path = route->path;
    uint64_t from = route->from + row * transfer->from_stride + offset;
    Granules source = granules(route, from, bytes);
    Granules target = granules(route, route->to + row * transfer->to_stride + offset, bytes);
    pass_port(burst, route,
              route->reads_hbm    ? source.bytes
              : route->writes_hbm ? target.bytes
                                  : bytes);
    if (route->reads_hbm && bytes > 0)
        served_at(burst, sc_memory_access(route->memory, route->read, burst->start, source.address,
                                          source.bytes));

    if (route->writes_hbm) {
        if (route->adds)
            served_at(burst, sc_memory_access(route->memory, SC_MEMORY_READ, burst->start,
                                              target.address, target.bytes));
        served_at(burst, sc_memory_access(route->memory, SC_MEMORY_WRITE, burst->start,
                                          target.address, target.bytes));
    } else if (path == SC_PATH_SHARED) {
        ScPicos *bank_free =
            &serving_unit(burst->unit->core, transfer, row, from)->engine.bank_free;
        *bank_free = MAX(*bank_free, burst->now) + sc_transfer_time(route->rates->banks, bytes);
        served_at(burst, *bank_free);
    } else if (path == SC_PATH_REMOTE) {
        burst->left = send_packet(burst->unit, transfer, burst->now,
                                  MAX(burst->issued, burst->served), row, offset, bytes);
    }
}

FOLDED Route route_of(const ScUnit *unit, const ScTransfer *transfer, ScPath path)
{
    const ScMachine *machine = unit->core->machine;
    return (Route){
        .path = path,
        .rates = &machine->rates,
        .memory = unit->core->chip->port,
        .read = transfer->reads_table ? SC_MEMORY_GATHER : SC_MEMORY_READ,
        .granule_bits = (uint64_t)machine->config.stream.granule_bytes - 1,
        .from = transfer->from_address,
        .to = path == SC_PATH_REMOTE ? 0 : transfer->to_address,
        .through_port = path <= SC_PATH_SHARED || transfer->through_port,
        .reads_hbm = path == SC_PATH_READ || (path > SC_PATH_SHARED && transfer->from_hbm),
        .writes_hbm = path == SC_PATH_WRITE || (path == SC_PATH_DMA && transfer->to_hbm),
        .adds = transfer->adds,
    };
}

/* Whether every row of a gather or scatter is one request of the same length. */
FOLDED bool has_even_rows(const ScTransfer *transfer, const Route *route, uint64_t request_bytes)
{
    bool reads = route->path == SC_PATH_READ;
    uint64_t address = reads ? route->from : route->to;
    return (reads || route->path == SC_PATH_WRITE) && transfer->indirect && transfer->rows > 1 &&
           !route->adds && transfer->row_bytes <= request_bytes && transfer->skipped_index < 0 &&
           (reads ? transfer->from_stride : transfer->to_stride) == transfer->row_bytes &&
           ((address | transfer->row_bytes) & route->granule_bits) == 0;
}

/* Requests such rows all at once, up to the first that is skipped. Returns how many. */
FOLDED uint32_t request_even_rows(Burst *burst, const Route *route, const int32_t *indices,
                                  int64_t max_rows, int64_t max_bytes)
{
    uint32_t row_bytes = burst->flight->transfer.row_bytes;
    uint32_t count = 0;
    int64_t bytes = 0;
    for (; count < max_rows && bytes < max_bytes && indices[count] >= 0; count++)
        bytes += row_bytes;
    if (count == 0)
        return 0;

    bool reads = route->path == SC_PATH_READ;
    ScMemoryRows rows = {burst->issued,
                         MAX(sc_transfer_time(route->rates->port, row_bytes), route->rates->cycle),
                         reads ? route->from : route->to,
                         indices,
                         count,
                         row_bytes};
    served_at(burst, route->memory->access_rows(route->memory,
                                                reads ? route->read : SC_MEMORY_WRITE, &rows));
    burst->issued += count * rows.interval;
    burst->bytes = bytes;
    burst->requests = count;
    return count;
}

FOLDED void fill_burst_on(Burst *burst, ScPath path)
{
    ScEngine *engine = &burst->unit->engine;
    const ScTransfer *transfer = &burst->flight->transfer;
    const Route route = route_of(burst->unit, transfer, path);
    const ScStreamConfig *config = &burst->unit->core->machine->config.stream;
    const uint64_t request_bytes = (uint64_t)config->request_bytes;
    const int64_t max_bytes =
        MIN(config->request_bytes, config->bytes_in_flight - engine->bytes_in_flight);
    const int64_t max_requests = MIN(MAX(config->requests_in_flight / 8, 1),
                                     config->requests_in_flight - engine->requests_in_flight);
    const uint8_t *memory =
        burst->unit->runs_ahead ? burst->unit->agenda.bytes : burst->unit->memory;
    const int32_t *indices =
        transfer->indirect ? (const int32_t *)(memory + burst->flight->indices) : NULL;
    const uint64_t rows = transfer->rows;
    const uint64_t row_bytes = transfer->row_bytes;
    /* A linear stream is cut where HBM's pages are, and a row where it gets too long. */
    const uint64_t misalignment = rows > 1 ? 0 : transfer->from_hbm ? route.from : route.to;
    uint64_t row = engine->row;
    uint64_t done = engine->row_done;
    ScPicos begun = burst->issued;

    if (has_even_rows(transfer, &route, request_bytes))
        row += request_even_rows(burst, &route, indices + row,
                                 MIN((int64_t)(rows - row), max_requests), max_bytes);
    while (row < rows && burst->bytes < max_bytes && burst->requests < max_requests) {
        uint64_t bytes =
            MIN(row_bytes - done, request_bytes - ((misalignment + done) & (request_bytes - 1)));
        int64_t far_row = indices != NULL ? indices[row] : (int64_t)row;
        if (far_row == transfer->skipped_index)
            far_row = -1;
        if (far_row >= 0)
            request(burst, &route, (uint64_t)far_row, done, bytes);
        else
            pass_port(burst, &route, 0);
        done += bytes;
        if (done == row_bytes || far_row < 0) {
            row++;
            done = 0;
        }
    }
    engine->row = (uint32_t)row;
    engine->row_done = (uint32_t)done;
    if (route.through_port) {
        engine->port_busy += burst->issued - begun;
        engine->port_bytes += (uint64_t)burst->bytes;
    }
}

FOLDED void fill_burst(Burst *burst)
{
    if (burst->flight->transfer.path == SC_PATH_READ)
        fill_burst_on(burst, SC_PATH_READ);
    else if (burst->flight->transfer.path == SC_PATH_WRITE)
        fill_burst_on(burst, SC_PATH_WRITE);
    else if (burst->flight->transfer.path == SC_PATH_SHARED)
        fill_burst_on(burst, SC_PATH_SHARED);
    else
        fill_burst_on(burst, burst->flight->transfer.path);
}

FOLDED void put_in_flight(const Burst *burst)
{
    ScEngine *engine = &burst->unit->engine;
    const ScCore *core = burst->unit->core;
    const ScRates *rates = &core->machine->rates;
    ScFlight *flight = burst->flight;
    ScPicos ready = MAX(burst->issued, burst->served);
    ScPicos idle = MIN(ready - burst->issued, core->chip->hbm_idle_latency);
    ScPicos done = ready + rates->hbm_latency;
    flight->delays = (ScDelays){rates->hbm_latency + idle, ready - burst->issued - idle, 0};
    if (flight->transfer.path == SC_PATH_SHARED) {
        done = ready + rates->spmem_latency;
        flight->delays = (ScDelays){.latency = done - burst->issued};
    } else if (flight->transfer.path == SC_PATH_REMOTE) {
        flight->delays.ici = MAX(burst->left - done, 0);
        done = MAX(done, burst->left);
    }
    engine->last_finish = MAX(engine->last_finish, done);

    engine->bursts[(engine->oldest_burst + engine->burst_count++) % SC_MAX_BURSTS] =
        (ScBurst){done, (uint32_t)burst->bytes, (uint32_t)burst->requests};
    engine->bytes_in_flight += burst->bytes;
    engine->requests_in_flight += burst->requests;
}

/* The soonest time from `now` on at which more may be put in flight. */
FOLDED ScPicos make_room(ScEngine *engine, const ScStreamConfig *config, ScPicos now)
{
    while (engine->burst_count > 0) {
        const ScBurst *oldest = &engine->bursts[engine->oldest_burst % SC_MAX_BURSTS];
        bool full = engine->burst_count == SC_MAX_BURSTS ||
                    engine->bytes_in_flight >= config->bytes_in_flight ||
                    engine->requests_in_flight >= config->requests_in_flight;
        if (oldest->done > now && !full)
            break;
        now = MAX(now, oldest->done);
        engine->bytes_in_flight -= oldest->bytes;
        engine->requests_in_flight -= oldest->requests;
        engine->oldest_burst++;
        engine->burst_count--;
    }
    return now;
}

void sc_engine_advance(ScUnit *unit, ScPicos now)
{
    ScEngine *engine = &unit->engine;
    ScChip *chip = unit->core->chip;
    const ScMachine *machine = unit->core->machine;
    const ScStreamConfig *config = &machine->config.stream;
    ScFlight *flight = sc_engine_flight(engine, engine->issued);
    const ScTransfer *transfer = &flight->transfer;
    Burst burst = {unit, flight, .now = now, .start = now, .issued = now};
    if (engine->row == 0 && engine->row_done == 0) {
        if (transfer->indirect && !unit->runs_ahead &&
            !sc_stream_check_indices(unit, sc_engine_stream(engine, engine->issued)))
            return;
        burst.issued += machine->rates.stream_setup;
        engine->port_busy += machine->rates.stream_setup;
    }

    make_room(engine, config, now);
    if ((transfer->rows > 0 && transfer->row_bytes > 0) || transfer->path == SC_PATH_REMOTE) {
        fill_burst(&burst);
        put_in_flight(&burst);
    } else {
        engine->row = transfer->rows;
        engine->last_finish = MAX(engine->last_finish, burst.issued);
    }
    engine->port_free = make_room(engine, config, burst.issued);

    if (engine->row == transfer->rows) {
        engine->row = 0;
        sc_queue_push(&chip->queue, engine->last_finish, SC_WAKE_FINISH, unit);
        engine->issued++;
    }
    engine->scheduled = engine->issued != engine->queued;
    if (engine->scheduled)
        sc_queue_push(&chip->queue,
                      MAX(engine->port_free, sc_engine_flight(engine, engine->issued)->start),
                      SC_WAKE_ENGINE, unit);
}
