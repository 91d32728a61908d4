/* A row reference is 16 bytes that identify a row of a table. A forward pass moves each row through
 * several buffers before any instruction looks at it, and copying the reference instead of the row
 * saves host time. Simulated time is unchanged, as the streams and their addresses are the same.
 *
 * In SPMEM a reference lies at the start of its row's bytes, and for an HBM buffer in a region of
 * its own. The row itself is copied once, by the gather that takes it out of such a buffer. */
#include <string.h>

#include "sim/machine/stream/ranks.h"
#include "sim/machine/stream/stream.h"

bool sc_row_reference_carries(const ScUnit *unit, const ScStream *stream)
{
    return (stream->to != NULL && stream->to->references != NULL) ||
           (stream->from != NULL &&
            (stream->from->references != NULL ||
             stream->from == unit->core->machine->running.referenced_table));
}

static uint64_t references_offset(const ScMachine *machine, uint64_t offset)
{
    return offset / machine->running.referenced_table->shape.record_bytes * sizeof(ScRowReference);
}

void sc_row_reference_read(const ScRegion *buffer, int core, const ScIndexedRows *rows,
                           ScRowReference *references)
{
    memset(references, 0, rows->count * sizeof *references);
    sc_region_gather(buffer->references, core,
                     &(ScIndexedRows){0, rows->indices, rows->count, sizeof *references},
                     (uint8_t *)references);
}

static void gather(ScUnit *unit, const ScStream *stream)
{
    const ScMachine *machine = unit->core->machine;
    const ScStreamView *view = &stream->view;
    g_assert(view->row_bytes == machine->running.referenced_table->shape.record_bytes &&
             view->from.address == 0);
    for (uint64_t first = 0; first < view->rows; first += SC_BATCH_ROWS) {
        ScRowReference references[SC_BATCH_ROWS];
        const ScIndexedRows rows = sc_batch_of_rows(sc_stream_rows(unit, stream), first);
        uint8_t *to = unit->memory + view->to.address + first * view->row_bytes;
        if (stream->from == machine->running.referenced_table) {
            sc_region_refer_to_rows(stream->from, unit->core->number, &rows, references);
            for (uint64_t i = 0; i < rows.count; i++)
                memcpy(to + i * view->row_bytes, &references[i], sizeof *references);
        } else {
            sc_row_reference_read(stream->from, unit->core->number, &rows, references);
            sc_region_copy_referenced(machine->running.referenced_table, references, rows.count,
                                      rows.row_bytes, to);
        }
    }
}

static void read_references(const ScUnit *unit, const ScStream *stream, uint64_t first,
                            uint64_t count, ScRowReference *references)
{
    const ScMachine *machine = unit->core->machine;
    uint64_t row_bytes = machine->running.referenced_table->shape.record_bytes;
    uint64_t address = stream->view.from.address + first * row_bytes;
    if (stream->from != NULL)
        sc_region_read(stream->from->references, unit->core->number,
                       references_offset(machine, address), references, count * sizeof *references);
    else
        for (uint64_t i = 0; i < count; i++)
            memcpy(&references[i], unit->memory + address + i * row_bytes, sizeof *references);
}

/* Another process can work out the rows that were never written. The others follow the references.
 */
static void post(const ScUnit *unit, const ScStream *stream, uint64_t count)
{
    ScMachine *machine = unit->core->machine;
    const ScStreamView *view = &stream->view;
    uint64_t row_bytes = machine->running.referenced_table->shape.record_bytes;
    g_autofree ScRowReference *references = g_new(ScRowReference, count);
    read_references(unit, stream, 0, count, references);
    uint64_t bytes = sizeof count + count * sizeof *references;
    for (uint64_t i = 0; i < count; i++)
        bytes += references[i].bytes != NULL ? row_bytes : 0;

    uint8_t *end =
        sc_ranks_begin_post(machine, view->to.core, view->to.buffer, view->to.address, bytes);
    end = mempcpy(end, &count, sizeof count);
    end = mempcpy(end, references, count * sizeof *references);
    for (uint64_t i = 0; i < count; i++)
        if (references[i].bytes != NULL)
            end = mempcpy(end, references[i].bytes, row_bytes);
    sc_ranks_post(machine);
}

void *sc_row_reference_receive(const ScMachine *machine, ScRegion *buffer, int core,
                               uint64_t offset, const uint8_t *posted, uint64_t bytes)
{
    uint64_t count = *(const uint64_t *)posted;
    ScRowReference *references = g_memdup2(posted + sizeof count, bytes - sizeof count);
    const uint8_t *row = (const uint8_t *)(references + count);
    for (uint64_t i = 0; i < count; i++) {
        if (references[i].bytes != NULL) {
            references[i].bytes = row;
            row += machine->running.referenced_table->shape.record_bytes;
        }
    }
    sc_region_write(buffer->references, core, references_offset(machine, offset), references,
                    count * sizeof *references);
    return references;
}

static void pass_on(ScUnit *unit, const ScStream *stream)
{
    const ScMachine *machine = unit->core->machine;
    const ScStreamView *view = &stream->view;
    uint64_t count = view->row_bytes / machine->running.referenced_table->shape.record_bytes;
    g_assert(view->rows == 1 && stream->to != NULL && stream->to->references != NULL);
    if (sc_stream_leaves_process(machine, stream)) {
        post(unit, stream, count);
        return;
    }
    for (uint64_t first = 0; first < count; first += SC_BATCH_ROWS) {
        ScRowReference references[SC_BATCH_ROWS];
        uint64_t part = MIN(count - first, SC_BATCH_ROWS);
        read_references(unit, stream, first, part, references);
        sc_region_write(stream->to->references, view->to.core,
                        references_offset(machine, view->to.address) + first * sizeof *references,
                        references, part * sizeof *references);
    }
}

void sc_row_reference_move(ScUnit *unit, const ScStream *stream)
{
    if (stream->view.opcode == SC_OP_GATHER)
        gather(unit, stream);
    else
        pass_on(unit, stream);
}
