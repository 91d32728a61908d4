/* The values that a stream carries. They move all at once, when stream.c says. */
#include <string.h>

#include "isa/floats.h"
#include "sim/base/text.h"
#include "sim/machine/chip/swap.h"
#include "sim/machine/stream/ranks.h"
#include "sim/machine/stream/row_reference.h"

enum { SLICE_BYTES = 16 << 10 }; /* of a long row at a time, to stay in the host's cache */

/* Where a row starts: in a region if there is one, and otherwise in flat memory. */
typedef struct {
    ScRegion *region;
    int core;
    uint8_t *memory;
    uint64_t address;
} RowStart;

/* The data of a remote stream, in its last packet. Its rows follow, side by side. */
typedef struct {
    ScStreamEnd to;
    uint64_t rows, row_bytes;
    ScAddition addition;
} CarriedRows;

static const int32_t *indices_of(const ScUnit *unit, const ScStream *stream)
{
    return (const int32_t *)(unit->memory + stream->view.indices);
}

/* A negative index that is not skipped counts as the highest. */
static int64_t highest_index(const ScStream *stream, const int32_t *indices)
{
    const ScStreamView *view = &stream->view;
    int32_t highest = -1;
    if (!stream->checks_negative) {
#pragma omp simd reduction(max : highest)
        for (uint64_t i = 0; i < view->rows; i++)
            highest = MAX(highest, indices[i]);
        return highest;
    }
    uint32_t unsigned_highest = 0;
    int any = 0;
#pragma omp simd reduction(max : unsigned_highest) reduction(| : any)
    for (uint64_t i = 0; i < view->rows; i++) {
        int counts = indices[i] != view->skipped_index;
        unsigned_highest = MAX(unsigned_highest, (uint32_t)(indices[i] & -counts));
        any |= counts;
    }
    return any ? (int64_t)unsigned_highest : -1;
}

bool sc_stream_check_indices(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    int64_t highest = highest_index(stream, indices_of(unit, stream));
    if (highest < 0 || view->row_bytes == 0)
        return true;

    const ScStreamEnd *indexed = view->to.indexed ? &view->to : &view->from;
    const ScRegion *region = view->to.indexed ? stream->to : stream->from;
    uint64_t size = region != NULL ? region->shape.bytes : unit->core->tiles[0].memory_bytes;
    uint64_t row = (uint64_t)(region != NULL ? highest : highest / unit->core->tile_count);
    if (highest <= INT32_MAX && row * indexed->stride + view->row_bytes <= size - indexed->address)
        return true;
    sc_unit_fault(unit, view->instruction, "bad address: row %s, of %s B, lies outside %s (%s B)",
                  sc_grouped((int32_t)highest).text, sc_grouped((int64_t)view->row_bytes).text,
                  region != NULL ? unit->code->program->buffers[indexed->buffer].name : "SPMEM",
                  sc_grouped((int64_t)size).text);
    return false;
}

static ScRegion *resolved(const RowStart *row, uint64_t offset, uint64_t bytes)
{
    if (row->region->references != NULL)
        sc_references_resolve(row->region, row->core, row->address + offset, bytes);
    return row->region;
}

static void read_bytes(const RowStart *from, uint64_t offset, void *to, uint64_t bytes)
{
    if (from->region != NULL)
        sc_region_read(resolved(from, offset, bytes), from->core, from->address + offset, to,
                       bytes);
    else
        memmove(to, from->memory + from->address + offset, bytes);
}

static void write_bytes(const RowStart *to, uint64_t offset, const void *from, uint64_t bytes)
{
    if (to->region != NULL)
        sc_region_write(resolved(to, offset, bytes), to->core, to->address + offset, from, bytes);
    else
        memcpy(to->memory + to->address + offset, from, bytes);
}

typedef union {
    float f32[SLICE_BYTES / 4];
    uint32_t i32[SLICE_BYTES / 4];
    uint16_t halves[SLICE_BYTES / 2];
} Slice;

static void add_slice(Slice *sums, const Slice *terms, uint64_t bytes, ScAddition addition)
{
    for (uint64_t i = 0; addition == SC_ADD_F32 && i < bytes / 4; i++)
        sums->f32[i] += terms->f32[i];
    for (uint64_t i = 0; addition == SC_ADD_I32 && i < bytes / 4; i++)
        sums->i32[i] += terms->i32[i];
    for (uint64_t i = 0; addition == SC_ADD_I16 && i < bytes / 2; i++)
        sums->halves[i] += terms->halves[i];
    for (uint64_t i = 0; addition == SC_ADD_BF16 && i < bytes / 2; i++)
        sums->halves[i] =
            sc_f32_to_bf16(sc_bf16_to_f32(sums->halves[i]) + sc_bf16_to_f32(terms->halves[i]));
}

static void move_in_slices(const RowStart *to, const RowStart *from, uint64_t bytes,
                           ScAddition addition)
{
    Slice terms, sums;
    for (uint64_t done = 0; done < bytes; done += SLICE_BYTES) {
        uint64_t part = MIN(bytes - done, SLICE_BYTES);
        read_bytes(from, done, &terms, part);
        if (addition != SC_ADD_NONE) {
            read_bytes(to, done, &sums, part);
            add_slice(&sums, &terms, part, addition);
        }
        write_bytes(to, done, addition != SC_ADD_NONE ? &sums : &terms, part);
    }
}

static void move_row(const RowStart *to, const RowStart *from, uint64_t bytes, ScAddition addition)
{
    if (addition == SC_ADD_NONE && to->region == NULL) {
        read_bytes(from, 0, to->memory + to->address, bytes);
    } else if (addition == SC_ADD_NONE && from->region == NULL) {
        write_bytes(to, 0, from->memory + from->address, bytes);
    } else if (to->region == from->region && to->memory == from->memory) {
        /* Ends that may overlap are read whole first. */
        g_autofree uint8_t *whole = g_malloc(bytes);
        read_bytes(from, 0, whole, bytes);
        move_in_slices(to, &(RowStart){.memory = whole}, bytes, addition);
    } else {
        move_in_slices(to, from, bytes, addition);
    }
}

static inline RowStart row_start(const ScMachine *machine, const ScStreamEnd *end, uint64_t row)
{
    ScRegion *region = machine->running.bound[end->buffer];
    if (region != NULL)
        return (RowStart){region, end->core, .address = end->address + row * end->stride};
    ScCore *core = sc_core_at(machine, end->core);
    int tile = end->tile;
    if (tile == SC_NO_TILE) { /* gather.shared deals its rows out over the tiles */
        tile = (int)((uint32_t)row % (uint32_t)core->tile_count);
        row = (uint32_t)row / (uint32_t)core->tile_count;
    }
    return (RowStart){.memory = sc_unit_reach_memory(sc_core_unit(core, tile)),
                      .address = end->address + row * end->stride};
}

/* `indices` is NULL for a stream that has none. */
static void move_rows(const ScMachine *machine, const ScStreamView *view, const int32_t *indices)
{
    for (uint64_t row = 0; row < view->rows; row++) {
        if (indices != NULL && sc_stream_skips(view, indices[row]))
            continue;
        uint64_t index = indices != NULL ? (uint64_t)indices[row] : row;
        RowStart to = row_start(machine, &view->to, view->to.indexed ? index : row);
        RowStart from = row_start(machine, &view->from, view->from.indexed ? index : row);
        move_row(&to, &from, view->row_bytes, view->addition);
    }
}

ScIndexedRows sc_stream_rows(const ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    return (ScIndexedRows){(view->to.indexed ? view->to : view->from).address,
                           indices_of(unit, stream), view->rows, view->row_bytes};
}

static void move_indirect(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScIndexedRows rows = sc_stream_rows(unit, stream);
    /* Rows may land on the very indices that were checked. */
    g_autofree int32_t *kept = NULL;
    uint64_t end = view->to.address + (view->rows - 1) * view->to.stride + view->row_bytes;
    if (stream->to == NULL && view->indices < end &&
        view->to.address < view->indices + 4 * view->rows) {
        kept = g_memdup2(rows.indices, 4 * view->rows);
        rows.indices = kept;
    }

    if (view->opcode == SC_OP_GATHER && !stream->has_options &&
        (stream->from->references == NULL || sc_region_gathers_references(stream->from, &rows)))
        sc_region_gather(stream->from, unit->core->number, &rows, unit->memory + view->to.address);
    else if (view->opcode == SC_OP_SCATTER && !stream->has_options &&
             stream->to->references == NULL)
        sc_region_scatter(stream->to, unit->core->number, &rows, unit->memory + view->from.address);
    else
        move_rows(unit->core->machine, view, rows.indices);
}

static ScPacketExtras *pack(const ScMachine *machine, const ScStreamView *view)
{
    uint64_t bytes = sizeof(CarriedRows) + view->rows * view->row_bytes;
    ScPacketExtras *extras = g_malloc(sizeof *extras + bytes);
    *extras = (ScPacketExtras){.data_bytes = bytes};
    CarriedRows *carried = (CarriedRows *)extras->data;
    *carried = (CarriedRows){view->to, view->rows, view->row_bytes, view->addition};
    for (uint64_t row = 0; row < view->rows; row++) {
        RowStart from = row_start(machine, &view->from, row);
        read_bytes(&from, 0, (uint8_t *)(carried + 1) + row * view->row_bytes, view->row_bytes);
    }
    return extras;
}

void sc_stream_unpack(const ScMachine *machine, const ScPacketExtras *extras)
{
    const CarriedRows *carried = (const CarriedRows *)extras->data;
    for (uint64_t row = 0; row < carried->rows; row++) {
        RowStart to = row_start(machine, &carried->to, row);
        RowStart from = {.memory = (uint8_t *)(carried + 1), .address = row * carried->row_bytes};
        move_row(&to, &from, carried->row_bytes, carried->addition);
    }
}

void sc_stream_move(ScUnit *unit, ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScTransfer *transfer = &stream->transfer;
    ScMachine *machine = unit->core->machine;
    if (view->rows * view->row_bytes == 0 ||
        (machine->running.referenced_table != NULL && sc_row_reference_move(unit, stream)))
        return;
    if (transfer->indirect) {
        move_indirect(unit, stream);
    } else if (transfer->path == SC_PATH_REMOTE &&
               (!machine->running.runs_ahead || stream->has_options || !transfer->to_hbm)) {
        transfer->extras = pack(machine, view);
    } else if (sc_stream_leaves_process(machine, stream)) {
        RowStart from = row_start(machine, &view->from, 0);
        read_bytes(&from, 0,
                   sc_ranks_begin_post(machine, view->to.core, view->to.buffer, view->to.address,
                                       view->row_bytes),
                   view->row_bytes);
        sc_ranks_post(machine);
    } else {
        move_rows(machine, view, NULL);
    }
}
