/* A forward pass moves each row of a table through several buffers before any instruction looks at
 * it. Here a short name makes that journey in the row's place, by the same streams and addresses:
 * in SPMEM at the head of the row's bytes, and in HBM in a region of names. The row itself is
 * copied once, by the gather that takes it out of a relay. */
#include <string.h>

#include "sim/machine/state.h"

bool sc_row_reference_carries(const ScUnit *unit, const ScStream *stream)
{
    return (stream->to != NULL && stream->to->names != NULL) ||
           (stream->from != NULL &&
            (stream->from->names != NULL || stream->from == unit->core->machine->relayed));
}

static uint64_t names_offset(const ScMachine *machine, uint64_t offset)
{
    return offset / machine->relayed->shape.record_bytes * sizeof(ScRowName);
}

void sc_row_reference_read_names(const ScRegion *relay, int core, const ScIndexedRows *rows,
                                 ScRowName *names)
{
    memset(names, 0, rows->count * sizeof *names);
    sc_region_gather(relay->names, core,
                     &(ScIndexedRows){0, rows->indices, rows->count, sizeof *names},
                     (uint8_t *)names);
}

static void gather(ScUnit *unit, const ScStream *stream)
{
    const ScMachine *machine = unit->core->machine;
    const ScStreamView *view = &stream->view;
    g_assert(view->row_bytes == machine->relayed->shape.record_bytes && view->from.address == 0);
    for (uint64_t first = 0; first < view->rows; first += SC_BATCH_ROWS) {
        ScRowName names[SC_BATCH_ROWS];
        const ScIndexedRows rows = sc_batch_of_rows(sc_stream_rows(unit, stream), first);
        uint8_t *to = unit->memory + view->to.address + first * view->row_bytes;
        if (stream->from == machine->relayed) {
            sc_region_name_rows(stream->from, unit->core->number, &rows, names);
            for (uint64_t i = 0; i < rows.count; i++)
                memcpy(to + i * view->row_bytes, &names[i], sizeof *names);
        } else {
            sc_row_reference_read_names(stream->from, unit->core->number, &rows, names);
            sc_region_copy_named(machine->relayed, names, rows.count, rows.row_bytes, to);
        }
    }
}

static void read_names(const ScUnit *unit, const ScStream *stream, uint64_t first, uint64_t count,
                       ScRowName *names)
{
    const ScMachine *machine = unit->core->machine;
    uint64_t row_bytes = machine->relayed->shape.record_bytes;
    uint64_t address = stream->view.from.address + first * row_bytes;
    if (stream->from != NULL)
        sc_region_read(stream->from->names, unit->core->number, names_offset(machine, address),
                       names, count * sizeof *names);
    else
        for (uint64_t i = 0; i < count; i++)
            memcpy(&names[i], unit->memory + address + i * row_bytes, sizeof *names);
}

/* Another process can work out the rows that were never written. The others follow the names. */
static void post(const ScUnit *unit, const ScStream *stream, uint64_t count)
{
    ScMachine *machine = unit->core->machine;
    const ScStreamView *view = &stream->view;
    uint64_t row_bytes = machine->relayed->shape.record_bytes;
    g_autofree ScRowName *names = g_new(ScRowName, count);
    read_names(unit, stream, 0, count, names);
    uint64_t bytes = sizeof count + count * sizeof *names;
    for (uint64_t i = 0; i < count; i++)
        bytes += names[i].bytes != NULL ? row_bytes : 0;

    uint8_t *end =
        sc_ranks_begin_post(machine, view->to.core, view->to.buffer, view->to.address, bytes);
    end = mempcpy(end, &count, sizeof count);
    end = mempcpy(end, names, count * sizeof *names);
    for (uint64_t i = 0; i < count; i++)
        if (names[i].bytes != NULL)
            end = mempcpy(end, names[i].bytes, row_bytes);
    sc_ranks_post(machine);
}

void sc_row_reference_receive(ScMachine *machine, ScRegion *relay, int core, uint64_t offset,
                              const uint8_t *posted, uint64_t bytes)
{
    uint64_t count = *(const uint64_t *)posted;
    ScRowName *names = g_memdup2(posted + sizeof count, bytes - sizeof count);
    const uint8_t *row = (const uint8_t *)(names + count);
    for (uint64_t i = 0; i < count; i++) {
        if (names[i].bytes != NULL) {
            names[i].bytes = row;
            row += machine->relayed->shape.record_bytes;
        }
    }
    sc_region_write(relay->names, core, names_offset(machine, offset), names,
                    count * sizeof *names);
    g_ptr_array_add(machine->named_rows, names);
}

static void pass_on(ScUnit *unit, const ScStream *stream)
{
    const ScMachine *machine = unit->core->machine;
    const ScStreamView *view = &stream->view;
    uint64_t count = view->row_bytes / machine->relayed->shape.record_bytes;
    g_assert(view->rows == 1 && stream->to != NULL && stream->to->names != NULL);
    if (sc_stream_leaves_process(machine, stream)) {
        post(unit, stream, count);
        return;
    }
    for (uint64_t first = 0; first < count; first += SC_BATCH_ROWS) {
        ScRowName names[SC_BATCH_ROWS];
        uint64_t part = MIN(count - first, SC_BATCH_ROWS);
        read_names(unit, stream, first, part, names);
        sc_region_write(stream->to->names, view->to.core,
                        names_offset(machine, view->to.address) + first * sizeof *names, names,
                        part * sizeof *names);
    }
}

void sc_row_reference_move(ScUnit *unit, const ScStream *stream)
{
    if (stream->view.opcode == SC_OP_GATHER)
        gather(unit, stream);
    else
        pass_on(unit, stream);
}
