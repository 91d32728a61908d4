/* The values that a stream carries. They move all at once: out of a unit when it issues the stream,
 * and into it when the stream finishes. */
#include <string.h>

#include "sim/base/text.h"
#include "sim/machine/state.h"

enum { SLICE_BYTES = 16 << 10 }; /* of a copy within HBM at a time, to stay in the host's cache */

static const int32_t *indices_of(const ScUnit *unit, const ScStream *stream)
{
    return (const int32_t *)(unit->memory + stream->view.indices);
}

bool sc_stream_check_indices(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    const int32_t *indices = indices_of(unit, stream);
    int32_t highest = -1;
#pragma omp simd reduction(max : highest)
    for (uint64_t i = 0; i < view->rows; i++)
        highest = MAX(highest, indices[i]);
    if (highest < 0 || view->row_bytes == 0)
        return true;

    const ScStreamEnd *indexed = stream->to != NULL ? &view->to : &view->from;
    const ScRegion *region = stream->to != NULL ? stream->to : stream->from;
    uint64_t size = region != NULL ? region->shape.bytes : unit->core->tiles[0].memory_bytes;
    uint64_t row = (uint64_t)(region != NULL ? highest : highest / unit->core->tile_count);
    if ((row + 1) * view->row_bytes <= size - indexed->address)
        return true;
    sc_unit_fault(unit, view->instruction, "bad address: row %s, of %s B, lies outside %s (%s B)",
                  sc_grouped(highest).text, sc_grouped((int64_t)view->row_bytes).text,
                  region != NULL ? unit->code->program->buffers[indexed->buffer].name : "SPMEM",
                  sc_grouped((int64_t)size).text);
    return false;
}

static void add_floats(float *sum, const float *terms, uint64_t bytes)
{
    for (uint64_t i = 0; i < bytes / sizeof *sum; i++)
        sum[i] += terms[i];
}

static void add_rows(ScUnit *unit, const ScStream *stream, const ScIndexedRows *rows)
{
    int core = unit->core->number;
    bool gathers = stream->from != NULL;
    uint8_t *local = unit->memory + (gathers ? stream->view.to : stream->view.from).address;
    g_autofree float *stored = g_malloc(rows->row_bytes);
    for (uint64_t i = 0; i < rows->count; i++, local += rows->row_bytes) {
        if (rows->indices[i] < 0)
            continue;
        uint64_t offset = rows->offset + (uint64_t)rows->indices[i] * rows->row_bytes;
        sc_region_read(gathers ? stream->from : stream->to, core, offset, stored, rows->row_bytes);
        if (gathers) {
            add_floats((float *)local, stored, rows->row_bytes);
        } else {
            add_floats(stored, (const float *)local, rows->row_bytes);
            sc_region_write(stream->to, core, offset, stored, rows->row_bytes);
        }
    }
}

static void gather_shared(ScUnit *unit, const ScIndexedRows *rows, uint8_t *to)
{
    int tiles = unit->core->tile_count;
    for (uint64_t i = 0; i < rows->count; i++) {
        int32_t index = rows->indices[i];
        if (index >= 0)
            memmove(to + i * rows->row_bytes,
                    unit->core->tiles[index & (tiles - 1)].memory + rows->offset +
                        (uint64_t)(index >> __builtin_ctz((unsigned)tiles)) * rows->row_bytes,
                    rows->row_bytes);
    }
}

ScIndexedRows sc_stream_rows(const ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    return (ScIndexedRows){(stream->to != NULL ? view->to : view->from).address,
                           indices_of(unit, stream), view->rows, view->row_bytes};
}

static void move_indirect(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScIndexedRows rows = sc_stream_rows(unit, stream);
    /* Rows may land on the very indices that were checked. */
    g_autofree int32_t *kept = NULL;
    if (stream->to == NULL && view->indices < view->to.address + view->rows * view->row_bytes &&
        view->to.address < view->indices + 4 * view->rows) {
        kept = g_memdup2(rows.indices, 4 * view->rows);
        rows.indices = kept;
    }

    if (view->opcode == SC_OP_GATHER)
        sc_region_gather(stream->from, unit->core->number, &rows, unit->memory + view->to.address);
    else if (view->opcode == SC_OP_SCATTER)
        sc_region_scatter(stream->to, unit->core->number, &rows, unit->memory + view->from.address);
    else if (view->opcode == SC_OP_GATHER_SHARED)
        gather_shared(unit, &rows, unit->memory + view->to.address);
    else
        add_rows(unit, stream, &rows);
}

static void read_source(const ScUnit *unit, const ScStream *stream, uint64_t row, uint8_t *to)
{
    const ScStreamView *view = &stream->view;
    if (stream->from != NULL)
        sc_region_take(stream->from, unit->core->number, view->from.address + row * view->stride,
                       to, view->row_bytes);
    else
        memcpy(to, unit->memory + view->from.address, view->row_bytes);
}

static void copy_within_hbm(const ScUnit *unit, const ScStream *stream, int to_core)
{
    const ScStreamView *view = &stream->view;
    /* Ends that may overlap are read whole first. */
    uint8_t slice[SLICE_BYTES];
    g_autofree uint8_t *whole = stream->from == stream->to ? g_malloc(view->row_bytes) : NULL;
    uint8_t *bytes = whole != NULL ? whole : slice;
    for (uint64_t done = 0, part = 0; done < view->row_bytes; done += part) {
        part = whole != NULL ? view->row_bytes : MIN(view->row_bytes - done, sizeof slice);
        sc_region_take(stream->from, unit->core->number, view->from.address + done, bytes, part);
        sc_region_write(stream->to, to_core, view->to.address + done, bytes, part);
    }
}

static void move_direct(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    int to_core = sc_stream_to_core(unit, stream);
    if (stream->transfer.path == SC_PATH_SHARED) {
        uint8_t *other = unit->core->tiles[view->target].memory;
        bool puts = view->opcode == SC_OP_PUT;
        memmove((puts ? other : unit->memory) + view->to.address,
                (puts ? unit->memory : other) + view->from.address, view->row_bytes);
    } else if (stream->from != NULL && stream->to != NULL) {
        copy_within_hbm(unit, stream, to_core);
    } else if (stream->transfer.path == SC_PATH_READ) {
        for (uint64_t row = 0; row < view->rows; row++)
            read_source(unit, stream, row, unit->memory + view->to.address + row * view->row_bytes);
    } else {
        for (uint64_t row = 0; row < view->rows; row++)
            sc_region_write(stream->to, to_core, view->to.address + row * view->stride,
                            unit->memory + view->from.address + row * view->row_bytes,
                            view->row_bytes);
    }
}

ScPacket *sc_packet_new(uint64_t data_offset, uint64_t data_bytes)
{
    ScPacket *packet = g_malloc(sizeof *packet + data_bytes);
    *packet = (ScPacket){.data_offset = data_offset, .data_bytes = data_bytes};
    return packet;
}

void sc_stream_move(ScUnit *unit, ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScTransfer *transfer = &stream->transfer;
    ScMachine *machine = unit->core->machine;
    if (!stream->moves_data || view->rows * view->row_bytes == 0)
        return;
    if (sc_row_reference_carries(unit, stream)) {
        sc_row_reference_move(unit, stream);
    } else if (transfer->indirect) {
        move_indirect(unit, stream);
    } else if (transfer->path == SC_PATH_REMOTE && !unit->runs_ahead) {
        transfer->last_packet = sc_packet_new(view->to.address, view->row_bytes);
        read_source(unit, stream, 0, transfer->last_packet->data);
    } else if (sc_stream_leaves_process(machine, stream)) {
        read_source(unit, stream, 0,
                    sc_ranks_begin_post(machine, view->target, view->to.buffer, view->to.address,
                                        view->row_bytes));
        sc_ranks_post(machine);
    } else {
        move_direct(unit, stream);
    }
}
