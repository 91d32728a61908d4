#include "sim/host/csr.h"

#include <string.h>

typedef struct {
    ScStackWork *work;
    int source;
    const ScEntries *entries;
    const uint32_t *order; /* entry indices, by group within each part; NULL: as they stand */
    int64_t room;
    ScCoreBuffers *out;
} Writer;

static uint32_t *order_by_group(const ScEntries *entries, int group_count)
{
    const ScPart *last = &entries->parts[entries->part_count - 1];
    uint32_t *order = g_new(uint32_t, last->start + last->ids);
    g_autofree uint32_t *places = g_new(uint32_t, group_count + 1);
    for (const ScPart *part = entries->parts; part <= last; part++) {
        uint32_t end = part->start + part->ids;
        memset(places, 0, (group_count + 1) * sizeof(uint32_t));
        places[0] = part->start;
        for (uint32_t e = part->start; e < end; e++)
            places[entries->groups[e] + 1]++;
        for (int group = 1; group < group_count; group++)
            places[group] += places[group - 1];
        for (uint32_t e = part->start; e < end; e++)
            order[places[entries->groups[e]]++] = e;
    }
    return order;
}

static void drop_for_lack_of_room(Writer *writer, uint32_t start, uint32_t end)
{
    /* The library counts these by the entry, however many occurrences were merged into it. */
    writer->work->out->need.dropped_ids += end - start;
    writer->work->out->buffer_overflow += end - start;
    for (uint32_t i = start; i < end; i++)
        sc_note_lost(writer->work, writer->source, writer->order != NULL ? writer->order[i] : i);
}

static void append(Writer *writer, int64_t pointer, uint32_t start, uint32_t end)
{
    const ScEntries *entries = writer->entries;
    ScCoreBuffers *out = writer->out;
    size_t count = MIN(end - start, writer->room - out->length);
    if (start + count < end)
        drop_for_lack_of_room(writer, start + count, end);
    if (count == 0)
        return;
    int32_t *ids = out->ids + out->entry_count, *samples = out->samples + out->entry_count;
    float *gains = out->gains + out->entry_count;
    sc_core_buffers_add(out, pointer, (int64_t)count);
    if (writer->order == NULL) {
        memcpy(ids, entries->ids + start, count * sizeof(int32_t));
        memcpy(samples, entries->rows + start, count * sizeof(int32_t));
        memcpy(gains, entries->gains + start, count * sizeof(float));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t e = writer->order[start + i];
        ids[i] = entries->ids[e];
        samples[i] = entries->rows[e];
        gains[i] = entries->gains[e];
    }
}

/* Takes from each part the entries of groups before `end_group`. `taken` is kept per part. */
static void write_segment(Writer *writer, int end_group, uint32_t *taken, int64_t first_pointer)
{
    const ScEntries *entries = writer->entries;
    for (int i = 0; i < entries->part_count; i++) {
        const ScPart *part = &entries->parts[i];
        uint32_t start = part->start + taken[i], part_end = part->start + part->ids;
        uint32_t end = writer->order != NULL ? start : part_end;
        while (end < part_end && entries->groups[writer->order[end]] < end_group)
            end++;
        taken[i] += end - start;
        append(writer, first_pointer + part->owner, start, end);
    }
}

static ScCoreBuffers new_buffers(const ScEntries *entries, int64_t minibatches)
{
    int64_t partitions = 0, ids = 0;
    for (int i = 0; i < entries->part_count; i++) {
        partitions += MIN(minibatches, entries->parts[i].ids);
        ids += entries->parts[i].ids;
    }
    return sc_core_buffers_new(partitions, ids);
}

void sc_lay_out_core(ScStackWork *work, int source, ScMinibatches minibatches, int64_t room)
{
    const ScEntries *entries = &work->cores[source];
    ScCoreBuffers *out = &work->out->cores[source];
    *out = new_buffers(entries, minibatches.count);

    bool grouped = minibatches.group_count > 1 && entries->part_count > 0;
    g_autofree uint32_t *order = grouped ? order_by_group(entries, minibatches.group_count) : NULL;
    g_autofree uint32_t *taken = g_new0(uint32_t, entries->part_count);
    Writer writer = {work, source, entries, order, room, out};
    for (int m = 0; m < minibatches.count; m++)
        write_segment(&writer, minibatches.end_groups[m], taken,
                      (int64_t)m * sc_csr_pointers_per_segment(work->stacks->cores));
}
