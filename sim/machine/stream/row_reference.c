#include "sim/machine/stream/row_reference.h"

#include <string.h>

#include "sim/machine/stream/ranks.h"

enum { MAX_REFERRED_PARTS = 8 }; /* of one unit's memory */

/* Rows that a gather has put side by side in the unit's memory, without copying them. */
struct ScReferredRows {
    ScReferredRows *next; /* an older one */
    uint64_t address, count;
    int32_t numbers[];
};

static const ScRegion *table_of(const ScUnit *unit)
{
    return unit->core->machine->running.referenced_table;
}

static uint64_t row_bytes_of(const ScUnit *unit)
{
    return table_of(unit)->shape.record_bytes;
}

static void remove_part(ScUnit *unit, ScReferredRows **link, bool is_needed)
{
    g_autofree ScReferredRows *part = *link;
    *link = part->next;
    if (is_needed)
        sc_region_gather(table_of(unit), unit->core->number,
                         &(ScIndexedRows){0, part->numbers, part->count, row_bytes_of(unit)},
                         unit->memory + part->address);
}

/* Leaves no reference among these bytes. The rows that are about to be overwritten are not fetched.
 */
static void resolve(ScUnit *unit, uint64_t start, uint64_t end, bool overwrites)
{
    int kept = 0;
    for (ScReferredRows **link = &unit->pending.referred; *link != NULL;) {
        uint64_t part_start = (*link)->address;
        uint64_t part_end = part_start + (*link)->count * row_bytes_of(unit);
        if (MAX(start, part_start) < MIN(end, part_end) || ++kept > MAX_REFERRED_PARTS)
            remove_part(unit, link, !overwrites || part_start < start || part_end > end);
        else
            link = &(*link)->next;
    }
}

void sc_row_reference_resolve_all(ScUnit *unit)
{
    resolve(unit, 0, UINT64_MAX, false);
}

void sc_row_reference_forget(ScUnit *unit)
{
    while (unit->pending.referred != NULL)
        remove_part(unit, &unit->pending.referred, false);
}

static bool refer(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    const ScIndexedRows rows = sc_stream_rows(unit, stream);
    int32_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (uint64_t i = 0; i < rows.count; i++)
        signs |= rows.indices[i];
    if (signs < 0 || rows.offset != 0 || rows.row_bytes != row_bytes_of(unit))
        return false;
    resolve(unit, view->to.address, view->to.address + rows.count * rows.row_bytes, true);
    ScReferredRows *part = g_malloc(sizeof *part + rows.count * sizeof *part->numbers);
    *part = (ScReferredRows){unit->pending.referred, view->to.address, rows.count};
    memcpy(part->numbers, rows.indices, rows.count * sizeof *part->numbers);
    unit->pending.referred = part;
    return true;
}

/* Returns whether all of the rows that the stream copies are references. */
static bool read_references(const ScUnit *unit, const ScStream *stream, uint64_t count,
                            ScRowReference *references)
{
    uint64_t address = stream->view.from.address;
    if (stream->from != NULL)
        return stream->from->references != NULL && address % row_bytes_of(unit) == 0 &&
               sc_references_read(stream->from, unit->core->number, address, references, count);
    const ScReferredRows *part = unit->pending.referred;
    while (part != NULL && address - part->address >= part->count * row_bytes_of(unit))
        part = part->next;
    if (part == NULL)
        return false;
    uint64_t first = (address - part->address) / row_bytes_of(unit);
    if (part->address + first * row_bytes_of(unit) != address || first + count > part->count)
        return false;
    for (uint64_t i = 0; i < count; i++)
        references[i] =
            (ScRowReference){unit->core->number, (uint32_t)part->numbers[first + i] + 1};
    return true;
}

/* Another process can work out the rows that were never written. It gets the others whole. */
static void post(const ScUnit *unit, const ScStreamEnd *to, const ScRowReference *references,
                 uint64_t count)
{
    ScMachine *machine = unit->core->machine;
    uint64_t row_bytes = row_bytes_of(unit);
    const uint8_t *written[SC_BATCH_ROWS];
    ScRowReference *posted = (ScRowReference *)sc_ranks_begin_post(
        machine, to->core, SC_REFERENCES_OF(to->buffer), to->address, count * sizeof *posted);
    for (uint64_t i = 0; i < count; i++) {
        written[i] = sc_reference_find(table_of(unit), references[i]);
        posted[i] = written[i] == NULL ? references[i] : (ScRowReference){0};
    }
    sc_ranks_post(machine);
    for (uint64_t i = 0; i < count; i++) {
        if (written[i] == NULL)
            continue;
        memcpy(sc_ranks_begin_post(machine, to->core, to->buffer, to->address + i * row_bytes,
                                   row_bytes),
               written[i], row_bytes);
        sc_ranks_post(machine);
    }
}

static bool pass_on(const ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    uint64_t count = view->row_bytes / row_bytes_of(unit);
    ScRowReference references[SC_BATCH_ROWS];
    if (count * row_bytes_of(unit) != view->row_bytes || count > SC_BATCH_ROWS ||
        view->to.address % row_bytes_of(unit) != 0 ||
        !read_references(unit, stream, count, references))
        return false;
    if (sc_stream_leaves_process(unit->core->machine, stream))
        post(unit, &view->to, references, count);
    else
        sc_references_write(stream->to, view->to.core, view->to.address, references, count);
    return true;
}

static void resolve_end(ScUnit *unit, const ScStreamView *view, const ScStreamEnd *end)
{
    if (end->tile == unit->tile)
        resolve(unit, end->address, end->address + (view->rows - 1) * end->stride + view->row_bytes,
                false);
}

bool sc_row_reference_move(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    bool is_copy = view->opcode == SC_OP_COPY || view->opcode == SC_OP_SEND;
    if (!stream->has_options &&
        (is_copy ? stream->to != NULL && stream->to->references != NULL && pass_on(unit, stream)
                 : sc_row_reference_may_take(unit, stream) && refer(unit, stream)))
        return true;
    resolve_end(unit, view, &view->from);
    resolve_end(unit, view, &view->to);
    return false;
}
