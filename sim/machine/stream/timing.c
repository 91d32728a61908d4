/* When a stream's requests are served. A request takes its turn at the tile's port as it is issued,
 * whichever way its data flows, and is in flight until its answer is back. Requests go out in
 * groups of at most request_bytes, so that a chip's tiles take turns at HBM in order of time. */
#include "sim/machine/stream/stream.h"

/* The loop over requests is built once for each path, with all that it calls folded in. */
#define FOLDED static inline __attribute__((always_inline))

typedef struct {
    ScUnit *unit;
    ScQueuedStream *entry;
    ScPicos now;
    ScPicos start;  /* of the latest request at the port */
    ScPicos issued; /* when it had passed */
    ScPicos served; /* when memory had answered all of them */
    ScPicos left;   /* when the last packet had left the chip */
    int64_t bytes, requests;
} RequestGroup;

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

FOLDED void pass_port(RequestGroup *group, const Route *route, uint64_t bytes)
{
    if (route->through_port) {
        group->start = group->issued;
        group->issued += MAX(sc_transfer_time(route->rates->port, bytes), route->rates->cycle);
    } else {
        ScPicos *dma_free = &group->unit->core->dma_free;
        *dma_free = MAX(group->now, *dma_free) + sc_transfer_time(route->rates->dma, bytes);
        group->issued = MAX(group->issued, *dma_free);
    }
    group->bytes += (int64_t)bytes;
    group->requests++;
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

FOLDED void served_at(RequestGroup *group, ScPicos time)
{
    group->served = MAX(group->served, time);
}

/* Returns when the packet has left. */
static ScPicos send_packet(ScUnit *unit, ScTransfer *transfer, ScPicos now, ScPicos read,
                           uint64_t row, uint64_t offset, uint64_t bytes)
{
    const ScMachine *machine = unit->core->machine;
    bool last = row + 1 == transfer->rows && offset + bytes == transfer->row_bytes;
    ScPacket packet = {.offset = transfer->to_address + row * transfer->to_stride + offset,
                       .buffer = unit->code->ops[transfer->instruction].buffer[0],
                       .to_hbm = transfer->to_hbm,
                       .adds = transfer->adds,
                       .last = last,
                       .core = transfer->to_core,
                       .bytes = (uint32_t)bytes};
    if (last && (transfer->extras != NULL || transfer->signal.semaphore >= 0)) {
        ScPacketExtras *extras = transfer->extras != NULL ? g_steal_pointer(&transfer->extras)
                                                          : g_new0(ScPacketExtras, 1);
        extras->offset = packet.offset;
        extras->signal = transfer->signal;
        packet.extras = extras;
        packet.has_extras = true;
    }
    /* Packets leave in order, so the last one of a stream is the last to land. */
    ScPicos ready = MAX(read + machine->rates.hbm_latency / 2, unit->engine.last_departure + 1);
    unit->engine.last_departure = sc_chip_send(unit->core->chip, now, ready, packet);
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
FOLDED void request(RequestGroup *group, const Route *route, uint64_t row, uint64_t offset,
                    uint64_t bytes)
{
    ScTransfer *transfer = &group->entry->transfer;
    ScPath path = route->path;
    uint64_t from = route->from + row * transfer->from_stride + offset;
    Granules source = granules(route, from, bytes);
    Granules target = granules(route, route->to + row * transfer->to_stride + offset, bytes);
    pass_port(group, route,
              route->reads_hbm    ? source.bytes
              : route->writes_hbm ? target.bytes
                                  : bytes);
    if (route->reads_hbm && bytes > 0)
        served_at(group, sc_memory_access(route->memory, route->read, group->start, source.address,
                                          source.bytes));

    if (route->writes_hbm) {
        if (route->adds)
            served_at(group, sc_memory_access(route->memory, SC_MEMORY_READ, group->start,
                                              target.address, target.bytes));
        served_at(group, sc_memory_access(route->memory, SC_MEMORY_WRITE, group->start,
                                          target.address, target.bytes));
    } else if (path == SC_PATH_SHARED) {
        ScPicos *bank_free =
            &serving_unit(group->unit->core, transfer, row, from)->engine.bank_free;
        *bank_free = MAX(*bank_free, group->now) + sc_transfer_time(route->rates->banks, bytes);
        served_at(group, *bank_free);
    } else if (path == SC_PATH_REMOTE) {
        group->left = send_packet(group->unit, transfer, group->now,
                                  MAX(group->issued, group->served), row, offset, bytes);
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
FOLDED uint32_t request_even_rows(RequestGroup *group, const Route *route, const int32_t *indices,
                                  int64_t max_rows, int64_t max_bytes)
{
    uint32_t row_bytes = group->entry->transfer.row_bytes;
    uint32_t count = 0;
    int64_t bytes = 0;
    for (; count < max_rows && bytes < max_bytes && indices[count] >= 0; count++)
        bytes += row_bytes;
    if (count == 0)
        return 0;

    bool reads = route->path == SC_PATH_READ;
    ScMemoryRows rows = {group->issued,
                         MAX(sc_transfer_time(route->rates->port, row_bytes), route->rates->cycle),
                         reads ? route->from : route->to,
                         indices,
                         count,
                         row_bytes};
    served_at(group, route->memory->access_rows(route->memory,
                                                reads ? route->read : SC_MEMORY_WRITE, &rows));
    group->issued += count * rows.interval;
    group->bytes = bytes;
    group->requests = count;
    return count;
}

FOLDED void fill_group_on(RequestGroup *group, ScPath path)
{
    ScEngine *engine = &group->unit->engine;
    const ScTransfer *transfer = &group->entry->transfer;
    const Route route = route_of(group->unit, transfer, path);
    const ScStreamConfig *config = &group->unit->core->machine->config.stream;
    const uint64_t request_bytes = (uint64_t)config->request_bytes;
    const int64_t max_bytes =
        MIN(config->request_bytes, config->bytes_in_flight - engine->bytes_in_flight);
    const int64_t max_requests = MIN(MAX(config->requests_in_flight / 8, 1),
                                     config->requests_in_flight - engine->requests_in_flight);
    const int32_t *indices = transfer->indirect ? group->entry->indices : NULL;
    const uint64_t rows = transfer->rows;
    const uint64_t row_bytes = transfer->row_bytes;
    /* A linear stream is cut where HBM's pages are, and a row where it gets too long. */
    const uint64_t misalignment = rows > 1 ? 0 : transfer->from_hbm ? route.from : route.to;
    uint64_t row = engine->row;
    uint64_t done = engine->row_done;
    ScPicos begun = group->issued;

    if (has_even_rows(transfer, &route, request_bytes))
        row += request_even_rows(group, &route, indices + row,
                                 MIN((int64_t)(rows - row), max_requests), max_bytes);
    while (row < rows && group->bytes < max_bytes && group->requests < max_requests) {
        uint64_t bytes =
            MIN(row_bytes - done, request_bytes - ((misalignment + done) & (request_bytes - 1)));
        int64_t far_row = indices != NULL ? indices[row] : (int64_t)row;
        if (far_row == transfer->skipped_index)
            far_row = -1;
        if (far_row >= 0)
            request(group, &route, (uint64_t)far_row, done, bytes);
        else
            pass_port(group, &route, 0);
        done += bytes;
        if (done == row_bytes || far_row < 0) {
            row++;
            done = 0;
        }
    }
    engine->row = (uint32_t)row;
    engine->row_done = (uint32_t)done;
    if (route.through_port) {
        engine->port_busy += group->issued - begun;
        engine->port_bytes += (uint64_t)group->bytes;
    }
}

FOLDED void fill_group(RequestGroup *group)
{
    if (group->entry->transfer.path == SC_PATH_READ)
        fill_group_on(group, SC_PATH_READ);
    else if (group->entry->transfer.path == SC_PATH_WRITE)
        fill_group_on(group, SC_PATH_WRITE);
    else if (group->entry->transfer.path == SC_PATH_SHARED)
        fill_group_on(group, SC_PATH_SHARED);
    else
        fill_group_on(group, group->entry->transfer.path);
}

FOLDED void put_in_flight(const RequestGroup *group)
{
    ScEngine *engine = &group->unit->engine;
    const ScCore *core = group->unit->core;
    const ScRates *rates = &core->machine->rates;
    ScQueuedStream *entry = group->entry;
    ScPicos ready = MAX(group->issued, group->served);
    ScPicos idle = MIN(ready - group->issued, core->chip->hbm_idle_latency);
    ScPicos done = ready + rates->hbm_latency;
    entry->delays = (ScDelays){rates->hbm_latency + idle, ready - group->issued - idle, 0};
    if (entry->transfer.path == SC_PATH_SHARED) {
        done = ready + rates->spmem_latency;
        entry->delays = (ScDelays){.latency = done - group->issued};
    } else if (entry->transfer.path == SC_PATH_REMOTE) {
        entry->delays.ici = MAX(group->left - done, 0);
        done = MAX(done, group->left);
    }
    engine->last_finish = MAX(engine->last_finish, done);

    engine->groups[(engine->oldest_group + engine->group_count++) % SC_MAX_GROUPS] =
        (ScGroupInFlight){done, (uint32_t)group->bytes, (uint32_t)group->requests};
    engine->bytes_in_flight += group->bytes;
    engine->requests_in_flight += group->requests;
}

/* The soonest time from `now` on at which more may be put in flight. */
FOLDED ScPicos make_room(ScEngine *engine, const ScStreamConfig *config, ScPicos now)
{
    while (engine->group_count > 0) {
        const ScGroupInFlight *oldest = &engine->groups[engine->oldest_group % SC_MAX_GROUPS];
        bool full = engine->group_count == SC_MAX_GROUPS ||
                    engine->bytes_in_flight >= config->bytes_in_flight ||
                    engine->requests_in_flight >= config->requests_in_flight;
        if (oldest->done > now && !full)
            break;
        now = MAX(now, oldest->done);
        engine->bytes_in_flight -= oldest->bytes;
        engine->requests_in_flight -= oldest->requests;
        engine->oldest_group++;
        engine->group_count--;
    }
    return now;
}

void sc_engine_advance(ScUnit *unit, ScPicos now)
{
    ScEngine *engine = &unit->engine;
    ScChip *chip = unit->core->chip;
    const ScMachine *machine = unit->core->machine;
    const ScStreamConfig *config = &machine->config.stream;
    ScQueuedStream *entry = sc_engine_entry(engine, engine->issued);
    const ScTransfer *transfer = &entry->transfer;
    RequestGroup group = {unit, entry, .now = now, .start = now, .issued = now};
    if (engine->row == 0 && engine->row_done == 0) {
        group.issued += machine->rates.stream_setup;
        engine->port_busy += machine->rates.stream_setup;
    }

    make_room(engine, config, now);
    if ((transfer->rows > 0 && transfer->row_bytes > 0) || transfer->path == SC_PATH_REMOTE) {
        fill_group(&group);
        put_in_flight(&group);
    } else {
        engine->row = transfer->rows;
        engine->last_finish = MAX(engine->last_finish, group.issued);
    }
    engine->port_free = make_room(engine, config, group.issued);

    if (engine->row == transfer->rows) {
        engine->row = 0;
        sc_queue_push(&chip->queue, engine->last_finish, SC_WAKE_FINISH, unit);
        engine->issued++;
    }
    engine->scheduled = engine->issued != engine->queued;
    if (engine->scheduled)
        sc_queue_push(&chip->queue,
                      MAX(engine->port_free, sc_engine_entry(engine, engine->issued)->start),
                      SC_WAKE_ENGINE, unit);
}
