#include "sim/run/job/csr_buffers.h"

#include "sim/base/message.h"
#include "sim/base/text.h"

/* Reads one source core's part of its device's arrays. */
typedef struct {
    const ScKernelShape *shape;
    int cores, source;
    const ScDeviceArrays *arrays;
    const int32_t *pointers; /* this core's */
    int64_t base, room;      /* pointers count from `base`, and go up to `room` */
    int64_t end;             /* of the last partition read, as the pointers count */
    ScStackBatch *batch;
    int64_t *ids, *unique_ids; /* by owner, over all minibatches */
} Reader;

static bool fault(const Reader *reader, int owner, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

static bool fault(const Reader *reader, int owner, GError **error, const char *format, ...)
{
    SC_FORMATTED(text, format);
    return sc_fail(error, SC_STATUS_FAULT, "the partition from core %d to core %d %s",
                   reader->source, owner, text);
}

static int32_t pointer_at(const Reader *reader, int minibatch, int owner)
{
    return reader->pointers[minibatch * sc_csr_pointers_per_segment(reader->cores) + owner];
}

/* Sets `entries` to the most that the core's buffers can take once they are padded. */
static bool check_pointers(const Reader *reader, int64_t *entries, GError **error)
{
    int64_t end = reader->end;
    for (int minibatch = 0; minibatch < reader->batch->minibatches; minibatch++)
        for (int owner = 0; owner < reader->cores; owner++) {
            const int32_t pointer = pointer_at(reader, minibatch, owner);
            if (pointer < end || pointer > reader->room)
                return fault(reader, owner, error,
                             "has the row pointer %d, but the partition before it ends at %s and "
                             "the buffer at %s",
                             pointer, sc_grouped(end).text, sc_grouped(reader->room).text);
            end = pointer;
        }
    *entries = sc_pad_to(end, SC_CSR_ALIGNMENT) - sc_pad_to(reader->end, SC_CSR_ALIGNMENT);
    return true;
}

static bool check_limit(const Reader *reader, int owner, int64_t count, const char *counted,
                        const char *key, int64_t limit, GError **error)
{
    return count <= limit ||
           fault(reader, owner, error,
                 "has %s %s, but the operation was compiled with %s = %" G_GINT64_FORMAT
                 "\n  preprocess with the limits that the step is compiled with",
                 sc_grouped(count).text, counted, key, limit);
}

static bool read_partition(Reader *reader, int minibatch, int owner, GError **error)
{
    const ScDeviceArrays *from = reader->arrays;
    ScCoreBuffers *to = &reader->batch->cores[reader->source];
    const int64_t start = sc_pad_to(reader->end, SC_CSR_ALIGNMENT);
    int64_t ids = 0, unique_ids = 0;
    reader->end = pointer_at(reader, minibatch, owner);
    for (int64_t i = reader->base + start; i < reader->base + reader->end; i++) {
        const int32_t id = from->embedding_ids[i], sample = from->sample_ids[i];
        if (id == INT32_MAX) /* padding */
            continue;
        if (id < 0 || id >= reader->shape->shard_rows)
            return fault(reader, owner, error,
                         "has the embedding ID %d, but a core holds %s rows of the table", id,
                         sc_grouped(reader->shape->shard_rows).text);
        if (sample < 0 || sample >= reader->shape->rows)
            return fault(reader, owner, error, "has the sample ID %d, but a core has %s samples",
                         sample, sc_grouped(reader->shape->rows).text);
        const int64_t at = to->entry_count + ids;
        unique_ids += ids++ == 0 || to->ids[at - 1] != id;
        to->ids[at] = id;
        to->samples[at] = sample;
        to->gains[at] = from->gains[i];
    }
    sc_core_buffers_add(to, minibatch * sc_csr_pointers_per_segment(reader->cores) + owner, ids);
    reader->ids[owner] += ids;
    reader->unique_ids[owner] += unique_ids;
    return check_limit(reader, owner, ids, "IDs", "max_ids_per_partition", reader->shape->max_ids,
                       error) &&
           check_limit(reader, owner, unique_ids, "unique IDs", "max_unique_ids_per_partition",
                       reader->shape->max_unique_ids, error);
}

static void add_need(const Reader *reader)
{
    ScStackNeed *need = &reader->batch->need;
    int64_t required = 0;
    for (int owner = 0; owner < reader->cores; owner++) {
        need->max_ids = MAX(need->max_ids, reader->ids[owner]);
        need->max_unique_ids = MAX(need->max_unique_ids, reader->unique_ids[owner]);
        need->entries += reader->ids[owner];
        need->unique_ids += reader->unique_ids[owner];
        required += sc_pad_to(reader->ids[owner], SC_CSR_ALIGNMENT);
    }
    need->required_buffer_size = MAX(need->required_buffer_size, required);
}

static bool read_core(Reader *reader, GError **error)
{
    ScCoreBuffers *to = &reader->batch->cores[reader->source];
    int64_t entries = 0;
    if (!check_pointers(reader, &entries, error))
        return false;
    *to = sc_core_buffers_new(entries / SC_CSR_ALIGNMENT, entries);
    memset(reader->ids, 0, reader->cores * sizeof *reader->ids);
    memset(reader->unique_ids, 0, reader->cores * sizeof *reader->unique_ids);
    for (int minibatch = 0; minibatch < reader->batch->minibatches; minibatch++)
        for (int owner = 0; owner < reader->cores; owner++)
            if (!read_partition(reader, minibatch, owner, error))
                return false;
    add_need(reader);
    /* Partitions within their limits cannot fill more than the kernel was compiled for. */
    g_assert(to->length <= reader->shape->buffer_entries);
    return true;
}

static bool check_minibatches(const ScEmbeddingOperation *operation, const ScStacks *stacks,
                              int minibatches, GError **error)
{
    const int64_t per_minibatch =
        stacks->cores_per_device * sc_csr_pointers_per_segment(stacks->cores);
    const int64_t most = MIN(stacks->max_minibatches, operation->row_pointers / per_minibatch);
    if (!operation->minibatching || (minibatches >= 1 && minibatches <= most))
        return true;
    return sc_fail(error, SC_STATUS_FAULT,
                   "the batch has %d minibatches, but the row pointers have room for 1 to %d",
                   minibatches, (int)most);
}

bool sc_csr_import(const ScEmbeddingOperation *operation, const ScPlan *plan,
                   const ScEmbeddingLaunch *launch, ScStackBatch *batch, GError **error)
{
    const int cores = plan->stacks->cores, per_device = plan->stacks->cores_per_device;
    /* The empty batch that fills a pipeline counts no minibatches at all. */
    const int minibatches =
        operation->minibatching && launch->minibatches != 0 ? launch->minibatches : 1;
    *batch = (ScStackBatch){.minibatches = minibatches, .cores = g_new0(ScCoreBuffers, cores)};
    if (!check_minibatches(operation, plan->stacks, minibatches, error))
        return false;
    g_autofree int64_t *ids = g_new(int64_t, cores);
    g_autofree int64_t *unique_ids = g_new(int64_t, cores);
    Reader reader = {&plan->stack_plans->shape, cores, .batch = batch, .ids = ids,
                     .unique_ids = unique_ids};
    for (; reader.source < cores; reader.source++) {
        const int64_t core = reader.source % per_device;
        reader.arrays = &launch->devices[reader.source / per_device];
        /* With minibatching a device's cores follow each other; without, each has an equal share.
         */
        if (operation->minibatching) {
            reader.pointers = reader.arrays->row_pointers +
                              core * minibatches * sc_csr_pointers_per_segment(cores);
            reader.room = operation->buffer_entries;
        } else {
            reader.pointers =
                reader.arrays->row_pointers + core * (operation->row_pointers / per_device);
            reader.room = operation->buffer_entries / per_device;
            reader.base = core * reader.room;
        }
        if (core == 0 || !operation->minibatching)
            reader.end = 0;
        if (!read_core(&reader, error))
            return false;
    }
    return true;
}

void sc_csr_clear(ScStackBatch *batch, int cores)
{
    for (int core = 0; core < cores; core++)
        sc_core_buffers_clear(&batch->cores[core]);
    g_free(batch->cores);
}
