#include "sim/machine/memory/references.h"

static uint64_t place_of(const ScRegion *buffer, uint64_t offset)
{
    return offset / buffer->referenced->shape.record_bytes * sizeof(ScRowReference);
}

bool sc_references_read(const ScRegion *buffer, int core, uint64_t offset,
                        ScRowReference *references, uint64_t count)
{
    sc_region_read(buffer->references, core, place_of(buffer, offset), references,
                   count * sizeof *references);
    bool all = true;
    for (uint64_t i = 0; i < count; i++)
        all &= references[i].number_plus_one != 0;
    return all;
}

void sc_references_write(ScRegion *buffer, int core, uint64_t offset,
                         const ScRowReference *references, uint64_t count)
{
    sc_region_write(buffer->references, core, place_of(buffer, offset), references,
                    count * sizeof *references);
}

void sc_references_resolve(ScRegion *buffer, int core, uint64_t offset, uint64_t bytes)
{
    /* Two threads may want different bytes of one row. */
    static GMutex lock;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    const uint64_t row_bytes = buffer->referenced->shape.record_bytes;
    g_autofree uint8_t *row = g_malloc(row_bytes);
    for (uint64_t at = offset - offset % row_bytes; at < offset + bytes; at += row_bytes) {
        ScRowReference reference;
        if (!sc_references_read(buffer, core, at, &reference, 1))
            continue;
        sc_region_read(buffer->referenced, reference.core,
                       (reference.number_plus_one - 1) * row_bytes, row, row_bytes);
        sc_region_write(buffer, core, at, row, row_bytes);
        sc_references_write(buffer, core, at, &(ScRowReference){0}, 1);
    }
}
