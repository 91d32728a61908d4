/* A stream instruction's operands and options, read and checked. */
#include "isa/operands.h"
#include "sim/base/text.h"
#include "sim/machine/stream/stream.h"

/* Rows and row sizes stay below this, so that no product of them overflows. */
#define MAX_EXTENT (INT64_C(1) << 31)

static bool read_extent(ScUnit *unit, const ScOp *op, int operand, const char *what, uint64_t *out)
{
    *out = sc_operand(unit, op, operand);
    return sc_unit_check_number(unit, op, operand, what, 0, MAX_EXTENT);
}

static bool read_number(ScUnit *unit, const ScOp *op, int operand, const char *what, int64_t least,
                        int64_t count, int *out)
{
    *out = (int)sc_operand(unit, op, operand);
    return sc_unit_check_number(unit, op, operand, what, least, count);
}

static bool read_semaphore(ScUnit *unit, const ScOp *op, int operand, int *out)
{
    return read_number(unit, op, operand, "semaphore", -1, SC_SEMAPHORES, out);
}

static bool read_core(ScUnit *unit, const ScOp *op, int operand, int *out)
{
    return read_number(unit, op, operand, "core", 0, unit->core->machine->core_count, out);
}

static bool read_strides(ScUnit *unit, const ScOp *op, int first, ScStreamOptions *options)
{
    options->has_strides = true;
    return read_extent(unit, op, first, "stride", &options->to_stride) &&
           read_extent(unit, op, first + 1, "stride", &options->from_stride);
}

static bool set_rows(ScUnit *unit, const ScOp *op, ScStreamOptions *options)
{
    options->has_rows = true;
    return read_extent(unit, op, 0, "row count", &options->rows) &&
           read_strides(unit, op, 1, options);
}

static bool set_strides(ScUnit *unit, const ScOp *op, ScStreamOptions *options)
{
    return read_strides(unit, op, 0, options);
}

static bool set_destination(ScUnit *unit, const ScOp *op, ScStreamOptions *options)
{
    options->has_destination = true;
    return read_core(unit, op, 0, &options->core) &&
           read_number(unit, op, 1, "tile", -1, unit->core->tile_count, &options->tile) &&
           read_semaphore(unit, op, 2, &options->semaphore);
}

static bool set_skip(ScUnit *unit, const ScOp *op, ScStreamOptions *options)
{
    options->has_skip = true;
    return read_number(unit, op, 0, "index", INT32_MIN, MAX_EXTENT, &options->skipped_index);
}

static bool set_signal(ScUnit *unit, const ScOp *op, ScStreamOptions *options)
{
    options->has_signal = true;
    options->signal = (uint32_t)sc_operand(unit, op, 0);
    return sc_unit_check_number(unit, op, 0, "amount", 0, INT64_C(1) << 32);
}

static bool set_latch(ScUnit *unit G_GNUC_UNUSED, const ScOp *op G_GNUC_UNUSED,
                      ScStreamOptions *options)
{
    options->latches = true;
    return true;
}

/* An option in the instruction table that has no entry here fails the build. */
#define OPTION_STREAM_ROWS .set = set_rows
#define OPTION_STREAM_STRIDES .set = set_strides
#define OPTION_STREAM_TO .set = set_destination
#define OPTION_STREAM_SKIP .set = set_skip
#define OPTION_STREAM_SIGNAL .set = set_signal
#define OPTION_STREAM_LATCH .set = set_latch
#define OPTION_STREAM_ADD .addition = SC_ADD_I32
#define OPTION_STREAM_FADD .addition = SC_ADD_F32
#define OPTION_STREAM_ADD_I16 .addition = SC_ADD_I16
#define OPTION_STREAM_FADD_BF16 .addition = SC_ADD_BF16

static const struct {
    bool (*set)(ScUnit *unit, const ScOp *op, ScStreamOptions *options);
    ScAddition addition;
} option_bodies[SC_OP_COUNT] = {
#define SC_OP(name, mnemonic, group, ...)                                                          \
    SC_ONLY(STREAM_OPTION, group, [SC_OP_##name] = {OPTION_##name}, )
#include "isa/instructions.def"
#undef SC_OP
};

bool sc_stream_set_option(ScUnit *unit, const ScOp *op)
{
    ScStreamOptions *options = &unit->pending.options;
    options->any = true;
    if (option_bodies[op->opcode].set != NULL)
        return option_bodies[op->opcode].set(unit, op, options);
    options->addition = option_bodies[op->opcode].addition;
    return true;
}

static bool read_row_bytes(ScUnit *unit, const ScOp *op, int operand, const char *what,
                           ScStreamView *view)
{
    view->from.stride = view->to.stride = sc_operand(unit, op, operand);
    return read_extent(unit, op, operand, what, &view->row_bytes);
}

static bool read_copy(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    return read_row_bytes(unit, op, 2, "byte count", view) &&
           read_semaphore(unit, op, 3, &view->semaphore);
}

static bool read_strided(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    bool from_own = view->from.tile != SC_NO_TILE;
    uint64_t stride = 0;
    if (!read_extent(unit, op, 2, "row count", &view->rows) ||
        !read_row_bytes(unit, op, 3, "row size", view) ||
        !read_extent(unit, op, 4, "stride", &stride))
        return false;
    if (!from_own)
        view->from.stride = stride;
    if (view->to.tile == SC_NO_TILE)
        view->to.stride = stride;
    return read_semaphore(unit, op, 5, &view->semaphore);
}

static bool read_between_tiles(ScUnit *unit, const ScOp *op, ScStreamView *view, ScStreamEnd *other)
{
    return read_row_bytes(unit, op, 2, "byte count", view) &&
           read_number(unit, op, 3, "tile", 0, unit->core->tile_count, &other->tile) &&
           read_semaphore(unit, op, 4, &view->semaphore);
}

static bool read_get(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    return read_between_tiles(unit, op, view, &view->from);
}

static bool read_put(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    return read_between_tiles(unit, op, view, &view->to);
}

static bool read_send(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    view->sends = true;
    return read_row_bytes(unit, op, 2, "byte count", view) &&
           read_core(unit, op, 3, &view->to.core) &&
           read_semaphore(unit, op, 4, &view->semaphore) &&
           read_semaphore(unit, op, 5, &view->remote_semaphore);
}

static bool read_indirect(ScUnit *unit, const ScOp *op, ScStreamView *view, ScStreamEnd *indexed)
{
    const ScOpInfo *info = sc_op_info(op->opcode);
    if (info->adds)
        view->addition = info->types[0] == 'f' ? SC_ADD_F32 : SC_ADD_I32;
    indexed->indexed = true;
    indexed->tile = SC_NO_TILE;
    view->indices = view->latched_from = sc_operand(unit, op, 2);
    return read_extent(unit, op, 3, "row count", &view->rows) &&
           read_row_bytes(unit, op, 4, "row size", view) &&
           read_semaphore(unit, op, 5, &view->semaphore) &&
           sc_unit_check_space(unit, op, 2, unit) &&
           sc_unit_bytes(unit, op, 2, 4 * view->rows, 4) != NULL;
}

static bool read_gather(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    return read_indirect(unit, op, view, &view->from);
}

static bool read_scatter(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    return read_indirect(unit, op, view, &view->to);
}

/* A stream in the instruction table that has no reader here fails the build. */
#define READ_COPY read_copy
#define READ_COPY_STRIDED read_strided
#define READ_GET read_get
#define READ_PUT read_put
#define READ_SEND read_send
#define READ_GATHER read_gather
#define READ_GATHER_ADD read_gather
#define READ_GATHER_FADD read_gather
#define READ_GATHER_SHARED read_gather
#define READ_SCATTER read_scatter
#define READ_SCATTER_ADD read_scatter
#define READ_SCATTER_FADD read_scatter

static bool (*const readers[SC_OP_COUNT])(ScUnit *unit, const ScOp *op, ScStreamView *view) = {
#define SC_OP(name, mnemonic, group, ...) SC_ONLY(STREAM, group, [SC_OP_##name] = READ_##name, )
#include "isa/instructions.def"
#undef SC_OP
};

static const char *misplaced_option(const ScStreamOptions *options, const ScStreamView *view)
{
    bool indirect = sc_stream_is_indirect(view);
    bool is_copy = view->opcode == SC_OP_COPY || view->opcode == SC_OP_COPY_STRIDED;
    if (options->has_rows && (indirect || view->opcode == SC_OP_COPY_STRIDED))
        return "stream.rows";
    if (options->has_destination && !is_copy)
        return "stream.to";
    if (options->latches && !indirect)
        return "stream.latch";
    return options->has_skip && !indirect ? "stream.skip" : NULL;
}

static bool latch_indices(ScUnit *unit, const ScOp *op, ScStreamView *view)
{
    if (!sc_unit_check_number(unit, op, 3, "after stream.latch, the row count", 0, unit->lanes + 1))
        return false;
    uint64_t slot = unit->pending.latched++ % sc_latch_slots(unit->context->config);
    view->indices = (unit->memory_bytes + 63) / 64 * 64 + slot * SC_LATCH_SLOT_BYTES;
    memcpy(unit->memory + view->indices, unit->memory + view->latched_from, 4 * view->rows);
    return true;
}

static bool apply_options(ScUnit *unit, const ScOp *op, ScStream *stream)
{
    const ScStreamOptions *options = &unit->pending.options;
    ScStreamView *view = &stream->view;
    const char *misplaced = misplaced_option(options, view);
    if (misplaced != NULL) {
        sc_unit_fault(unit, op->number, "%s does not apply to %s", misplaced,
                      sc_op_info(op->opcode)->mnemonic);
        return false;
    }
    if (options->latches && !latch_indices(unit, op, view))
        return false;
    if (options->has_rows)
        view->rows = options->rows;
    if (options->has_strides) {
        view->to.stride = options->to_stride;
        view->from.stride = options->from_stride;
    }
    if (options->has_destination) {
        view->sends = true;
        view->to.core = options->core;
        view->to.tile = stream->to != NULL ? SC_NO_TILE : options->tile;
        view->remote_tile = options->tile;
        view->remote_semaphore = options->semaphore;
    }
    if (options->has_signal)
        view->signal = options->signal;
    if (options->addition != SC_ADD_NONE)
        view->addition = options->addition;
    if (options->has_skip)
        view->skipped_index = options->skipped_index;
    stream->checks_negative = options->has_skip;
    stream->has_options = options->has_rows || options->has_strides || options->has_destination ||
                          options->addition != SC_ADD_NONE || view->skipped_index >= 0;
    unit->pending.options = (ScStreamOptions){0};
    return true;
}

/* Rows may overlap, so the buffers do not bound a stream's size. */
static bool too_long(ScUnit *unit, const ScOp *op, const ScStreamView *view)
{
    sc_unit_fault(unit, op->number,
                  "a stream moves less than 2 GiB, but this one has %s rows of %s B",
                  sc_grouped((int64_t)view->rows).text, sc_grouped((int64_t)view->row_bytes).text);
    return false;
}

static bool check_alignment(ScUnit *unit, const ScOp *op, const ScStreamView *view)
{
    static const char *const types[] = {NULL, "f32", "32-bit", "bf16", "16-bit"};
    uint64_t size = view->addition == SC_ADD_F32 || view->addition == SC_ADD_I32 ? 4 : 2;
    if ((view->row_bytes | view->from.address | view->to.address | view->from.stride |
         view->to.stride) %
            size ==
        0)
        return true;
    sc_unit_fault(unit, op->number, "%s needs rows of whole, aligned %s values",
                  sc_op_info(op->opcode)->mnemonic, types[view->addition]);
    return false;
}

static bool outside_region(ScUnit *unit, const ScOp *op, const ScStreamEnd *end, uint64_t bytes,
                           uint64_t size)
{
    const ScBuffer *buffer = &unit->code->program->buffers[end->buffer];
    sc_unit_fault(
        unit, op->number, "bad address: %s B at %s + %s lie outside that %s buffer (%s B)",
        sc_grouped((int64_t)bytes).text, buffer->name, sc_grouped((int64_t)end->address).text,
        buffer->space == SC_SPACE_HBM ? "HBM" : "shared", sc_grouped((int64_t)size).text);
    return false;
}

/* Skipped rows at the end of a gather or scatter may lie outside its local buffer. */
static bool check_local_bounds(ScUnit *unit, const ScOp *op, const ScStreamView *view, int operand,
                               uint64_t bytes)
{
    const ScStreamEnd *end = operand == 0 ? &view->to : &view->from;
    const ScBuffer *buffer = &unit->code->program->buffers[end->buffer];
    if (end->address >= buffer->address && end->address + bytes <= buffer->address + buffer->bytes)
        return true;
    const int32_t *indices = (const int32_t *)(unit->memory + view->indices);
    uint64_t rows = view->rows;
    while (sc_stream_is_indirect(view) && rows > 0 && sc_stream_skips(view, indices[rows - 1]))
        rows--;
    return rows == 0 ||
           sc_unit_check_bounds(unit, op, operand, end->address,
                                (rows - 1) * end->stride + view->row_bytes, operand == 0);
}

/* Checks all of an end but the rows that indices choose, which are checked as they are used. */
static inline bool check_end(ScUnit *unit, const ScOp *op, const ScStream *stream, int operand)
{
    const ScStreamView *view = &stream->view;
    const ScRegion *region = operand == 0 ? stream->to : stream->from;
    const ScStreamEnd *end = operand == 0 ? &view->to : &view->from;
    const ScUnit *holder = end->tile == -1 ? &unit->core->sequencer : unit->core->tiles;
    if (region == NULL && !sc_unit_check_space(unit, op, operand, holder))
        return false;
    if (view->rows * view->row_bytes == 0)
        return true;

    uint64_t bytes = end->indexed ? 0 : (view->rows - 1) * end->stride + view->row_bytes;
    uint64_t size = region != NULL ? region->shape.bytes : holder->memory_bytes;
    if (end->address <= size && bytes <= size - end->address)
        return region != NULL || end->indexed || check_local_bounds(unit, op, view, operand, bytes);
    return region != NULL ? outside_region(unit, op, end, bytes, size)
                          : sc_unit_bad_address(unit, op, operand, end->address, bytes);
}

static bool is_own(const ScUnit *unit, const ScStreamEnd *end)
{
    return end->tile == unit->tile && end->core == unit->core->number;
}

static ScPath choose_path(const ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    const ScTransfer *transfer = &stream->transfer;
    if (view->sends &&
        view->to.core / unit->core->machine->cores_per_chip != unit->core->chip->number)
        return SC_PATH_REMOTE;
    if (transfer->from_hbm)
        return is_own(unit, &view->to) ? SC_PATH_READ : SC_PATH_DMA;
    if (transfer->to_hbm)
        return is_own(unit, &view->from) ? SC_PATH_WRITE : SC_PATH_DMA;
    return view->to.core == unit->core->number ? SC_PATH_SHARED : SC_PATH_DMA;
}

static void describe_transfer(const ScUnit *unit, const ScOp *op, ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScTransfer *transfer = &stream->transfer;
    *transfer = (ScTransfer){
        .rows = (uint32_t)view->rows,
        .row_bytes = (uint32_t)view->row_bytes,
        .from_stride = (uint32_t)view->from.stride,
        .to_stride = (uint32_t)view->to.stride,
        .skipped_index = view->skipped_index,
        .to_core = view->to.core,
        .signal = {view->signal, (int16_t)view->remote_tile, (int8_t)view->remote_semaphore},
        .instruction = (uint16_t)op->number,
        .semaphore = (int8_t)view->semaphore,
        .indirect = sc_stream_is_indirect(view),
        .adds = view->addition != SC_ADD_NONE,
        .from_hbm = op->space[1] == SC_SPACE_HBM,
        .to_hbm = op->space[0] == SC_SPACE_HBM,
        .sends = view->sends,
        .reads_table = view->from.indexed && stream->from != NULL && !stream->from->scratch,
    };
    transfer->path = choose_path(unit, stream);
    transfer->through_port = transfer->path <= SC_PATH_SHARED || is_own(unit, &view->from);
    stream->inbound = is_own(unit, &view->to) && view->opcode != SC_OP_PUT;
    if (transfer->from_hbm)
        transfer->from_address = sc_hbm_address(unit->core, stream->from, view->from.address);
    if (transfer->path == SC_PATH_REMOTE) {
        transfer->to_address = view->to.address;
        /* Even an empty stream sends a packet, which carries its signal. */
        if (view->rows * view->row_bytes == 0) {
            transfer->rows = 1;
            transfer->row_bytes = 0;
        }
    } else if (transfer->to_hbm) {
        const ScCore *core =
            view->sends ? sc_core_at(unit->core->machine, view->to.core) : unit->core;
        transfer->to_address = sc_hbm_address(core, stream->to, view->to.address);
    } else if (transfer->path == SC_PATH_SHARED) {
        const ScStreamEnd *other = is_own(unit, &view->from) ? &view->to : &view->from;
        transfer->other_tile = (int16_t)other->tile;
        transfer->from_address = other->tile == SC_NO_TILE && !other->indexed ? other->address : 0;
        transfer->from_stride = (uint32_t)other->stride;
    }
}

static inline ScStreamEnd read_end(const ScUnit *unit, const ScOp *op, int operand,
                                   ScRegion **region)
{
    const ScProgram *program = unit->code->program;
    int buffer = op->buffer[operand];
    ScStreamEnd end = {buffer, unit->core->number, unit->tile,
                       .address = sc_operand(unit, op, operand)};
    *region = unit->core->machine->running.bound[buffer];
    if (*region != NULL)
        end.tile = SC_NO_TILE;
    if (*region != NULL && op->space[operand] != SC_SPACE_HBM)
        end.address -= program->buffers[buffer].address;
    return end;
}

bool sc_stream_describe(ScUnit *unit, const ScOp *op, ScStream *stream)
{
    ScStreamView *view = &stream->view;
    *view = (ScStreamView){.opcode = op->opcode,
                           .instruction = op->number,
                           .to = read_end(unit, op, 0, &stream->to),
                           .from = read_end(unit, op, 1, &stream->from),
                           .rows = 1,
                           .skipped_index = -1,
                           .signal = 1,
                           .remote_tile = -1,
                           .remote_semaphore = -1};
    stream->moves_data = op->payload == SC_PAYLOAD_NONE;
    stream->has_options = false;
    stream->checks_negative = false;
    stream->waits_to_prefetch = 0;
    if (!readers[op->opcode](unit, op, view) ||
        (unit->pending.options.any && !apply_options(unit, op, stream)) ||
        (view->addition != SC_ADD_NONE && !check_alignment(unit, op, view)) ||
        !check_end(unit, op, stream, 0) || !check_end(unit, op, stream, 1))
        return false;
    if (view->rows * view->row_bytes >= MAX_EXTENT)
        return too_long(unit, op, view);
    describe_transfer(unit, op, stream);
    return true;
}
