/* A stream instruction's operands, read and checked. */
#include "sim/machine/state.h"

/* Rows and row sizes stay below this, so that no product of them overflows. */
#define MAX_EXTENT (INT64_C(1) << 31)

static bool read_extent(ScUnit *unit, const ScOp *op, int operand, const char *what, uint64_t *out)
{
    *out = sc_operand(unit, op, operand);
    return sc_unit_check_number(unit, op, operand, what, 0, MAX_EXTENT);
}

static bool read_number(ScUnit *unit, const ScOp *op, int operand, const char *what, int least,
                        int count, int *out)
{
    *out = (int)sc_operand(unit, op, operand);
    return sc_unit_check_number(unit, op, operand, what, least, count);
}

static bool read_semaphore(ScUnit *unit, const ScOp *op, int operand, int *out)
{
    return read_number(unit, op, operand, "semaphore", -1, SC_SEMAPHORES, out);
}

static bool read_operands(ScUnit *unit, const ScOp *op, ScStream *stream)
{
    ScStreamView *view = &stream->view;
    switch (op->opcode) {
    case SC_OP_COPY:
        return read_extent(unit, op, 2, "byte count", &view->row_bytes) &&
               read_semaphore(unit, op, 3, &view->semaphore);
    case SC_OP_COPY_STRIDED:
        return read_extent(unit, op, 2, "row count", &view->rows) &&
               read_extent(unit, op, 3, "row size", &view->row_bytes) &&
               read_extent(unit, op, 4, "stride", &view->stride) &&
               read_semaphore(unit, op, 5, &view->semaphore);
    case SC_OP_GET:
    case SC_OP_PUT:
        return read_extent(unit, op, 2, "byte count", &view->row_bytes) &&
               read_number(unit, op, 3, "tile", 0, unit->core->tile_count, &view->target) &&
               read_semaphore(unit, op, 4, &view->semaphore);
    case SC_OP_SEND:
        return read_extent(unit, op, 2, "byte count", &view->row_bytes) &&
               read_number(unit, op, 3, "core", 0, unit->core->machine->core_count,
                           &view->target) &&
               read_semaphore(unit, op, 4, &view->semaphore) &&
               read_semaphore(unit, op, 5, &view->remote_semaphore);
    default:
        stream->transfer.indirect = true;
        view->indices = sc_operand(unit, op, 2);
        view->stride = sc_operand(unit, op, 4);
        return read_extent(unit, op, 3, "row count", &view->rows) &&
               read_extent(unit, op, 4, "row size", &view->row_bytes) &&
               read_semaphore(unit, op, 5, &view->semaphore) &&
               sc_unit_check_space(unit, op, 2, unit) &&
               sc_unit_bytes(unit, op, 2, 4 * view->rows, 4) != NULL;
    }
}

static bool choose_path(ScUnit *unit, const ScOp *op, ScStream *stream)
{
    bool from_hbm = stream->from != NULL;
    bool to_hbm = stream->to != NULL;
    stream->transfer.path = from_hbm ? (to_hbm ? SC_PATH_DMA : SC_PATH_READ)
                                     : (to_hbm ? SC_PATH_WRITE : SC_PATH_SHARED);
    const char *needs = NULL;
    switch (op->opcode) {
    case SC_OP_COPY:
        needs = from_hbm || to_hbm ? NULL : "an end in HBM; get and put copy between tiles";
        break;
    case SC_OP_COPY_STRIDED:
        needs = from_hbm != to_hbm ? NULL : "one end in HBM and one local";
        break;
    case SC_OP_GATHER:
    case SC_OP_GATHER_FADD:
        needs = stream->transfer.path == SC_PATH_READ ? NULL
                                                      : "a source in HBM and a local destination";
        break;
    case SC_OP_SCATTER:
    case SC_OP_SCATTER_FADD:
        needs = stream->transfer.path == SC_PATH_WRITE ? NULL
                                                       : "a local source and a destination in HBM";
        break;
    case SC_OP_SEND:
        needs = to_hbm ? NULL : "a destination in HBM";
        if (stream->view.target / unit->core->machine->cores_per_chip != unit->core->chip->number)
            stream->transfer.path = SC_PATH_REMOTE;
        break;
    default:
        needs = stream->transfer.path == SC_PATH_SHARED ? NULL : "both ends outside HBM";
    }
    if ((op->opcode == SC_OP_GATHER_FADD || op->opcode == SC_OP_SCATTER_FADD) &&
        (stream->view.row_bytes | stream->view.from.address | stream->view.to.address) % 4 != 0)
        needs = "rows of whole, aligned f32 values";
    if (needs != NULL)
        sc_unit_fault(unit, op->number, "%s needs %s", sc_op_info(op->opcode)->mnemonic, needs);
    return needs == NULL;
}

/* Checks all of an end but the rows that indices choose, which are checked as they are used. */
static bool check_end(ScUnit *unit, const ScOp *op, const ScStream *stream, int operand)
{
    const ScStreamView *view = &stream->view;
    const ScRegion *region = operand == 0 ? stream->to : stream->from;
    uint64_t address = operand == 0 ? view->to.address : view->from.address;
    bool on_other_tile =
        stream->transfer.path == SC_PATH_SHARED && (op->opcode == SC_OP_PUT) == (operand == 0);
    const ScUnit *holder = on_other_tile ? &unit->core->tiles[0] : unit;
    if (region == NULL && !sc_unit_check_space(unit, op, operand, holder))
        return false;

    uint64_t bytes = view->rows * view->row_bytes;
    if (bytes == 0)
        return true;
    if (stream->transfer.indirect && (region != NULL || on_other_tile))
        bytes = 0;
    else if (region != NULL)
        bytes = (view->rows - 1) * view->stride + view->row_bytes;
    uint64_t size = region != NULL ? region->shape.bytes : holder->memory_bytes;
    return (address <= size && bytes <= size - address) ||
           sc_unit_bad_address(unit, op, operand, address, bytes);
}

static void describe_transfer(const ScUnit *unit, ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScTransfer *transfer = &stream->transfer;
    transfer->rows = (uint32_t)view->rows;
    transfer->row_bytes = (uint32_t)view->row_bytes;
    transfer->stride = (uint32_t)view->stride;
    transfer->target = view->target;
    transfer->to_buffer = (uint8_t)view->to.buffer;
    transfer->semaphore = (int8_t)view->semaphore;
    transfer->remote_semaphore = (int8_t)view->remote_semaphore;
    transfer->adds = view->opcode == SC_OP_SCATTER_FADD;
    transfer->sends = view->opcode == SC_OP_SEND;
    transfer->from_hbm = stream->from != NULL;
    if (stream->from != NULL)
        transfer->from_address = sc_hbm_address(unit->core, stream->from, view->from.address);
    if (transfer->path == SC_PATH_REMOTE)
        transfer->to_address = view->to.address;
    else if (stream->to != NULL)
        transfer->to_address = sc_hbm_address(
            transfer->sends ? sc_core_at(unit->core->machine, view->target) : unit->core,
            stream->to, view->to.address);
}

bool sc_stream_describe(ScUnit *unit, const ScOp *op, ScStream *stream)
{
    const ScMachine *machine = unit->core->machine;
    const ScOperand *operands = unit->code->program->code[op->number].operands;
    stream->view = (ScStreamView){.opcode = op->opcode,
                                  .instruction = op->number,
                                  .to = {operands[0].buffer, sc_operand(unit, op, 0)},
                                  .from = {operands[1].buffer, sc_operand(unit, op, 1)},
                                  .rows = 1,
                                  .remote_semaphore = -1};
    stream->transfer = (ScTransfer){0};
    stream->moves_data = op->payload == SC_PAYLOAD_NONE;
    stream->to = machine->bound[operands[0].buffer];
    stream->from = machine->bound[operands[1].buffer];
    if (!read_operands(unit, op, stream) || !choose_path(unit, op, stream) ||
        !check_end(unit, op, stream, 0) || !check_end(unit, op, stream, 1))
        return false;
    describe_transfer(unit, stream);
    return true;
}
