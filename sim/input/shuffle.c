/* The shuffler works like an external merge sort. Whenever memory is full, it writes the samples to
 * a temporary file in a random order, as one run. It then merges the runs by taking each next
 * sample from a random run, chosen in proportion to what the runs have left. */
#include "sim/input/shuffle.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sim/base/text.h"
#include "sim/input/formats.h"
#include "sim/input/random.h"

/* What a sample costs in memory beyond its own bytes: a pointer, and malloc's header. */
enum { SAMPLE_OVERHEAD = 24, RUN_BUFFER_BYTES = 16 << 10 };

/* Samples in memory. The first `drawn` have been put in a random order. */
typedef struct {
    GPtrArray *samples; /* of ScSample * */
    size_t bytes;
    guint drawn;
    uint64_t random;
} Pool;

static Pool pool_new(const ScWorkload *workload, uint64_t stream)
{
    uint64_t seed = (uint64_t)workload->seed ^ stream;
    return (Pool){g_ptr_array_new_with_free_func(g_free), .random = sc_random_next(&seed)};
}

static void pool_add(Pool *pool, ScSample *sample)
{
    g_ptr_array_add(pool->samples, sample);
    pool->bytes += sample->bytes + SAMPLE_OVERHEAD;
}

static void pool_clear(Pool *pool)
{
    g_ptr_array_set_size(pool->samples, 0);
    pool->bytes = pool->drawn = 0;
}

/* The next `count` steps of a Fisher-Yates shuffle. */
static ScSample **pool_draw(Pool *pool, guint count)
{
    void **samples = pool->samples->pdata;
    guint first = pool->drawn;
    for (guint i = first; i < first + count; i++) {
        guint other = i + sc_random_below(&pool->random, pool->samples->len - i);
        void *sample = samples[other];
        samples[other] = samples[i];
        samples[i] = sample;
    }
    pool->drawn += count;
    return count > 0 ? (ScSample **)samples + first : NULL;
}

static uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return (uint64_t)((unsigned __int128)sc_random_next(state) * bound >> 64);
}

typedef struct {
    int64_t left;       /* samples */
    int64_t left_below; /* with those of runs 2i + 1 and 2i + 2, and so on down a binary tree */
    off_t offset;       /* in the file, of what follows the buffer */
    size_t at, size;    /* in the buffer */
    char *buffer;
} Run;

struct ScShuffler {
    const ScWorkload *workload;
    int64_t wanted, added, taken;
    size_t max_bytes;
    Pool pool;
    FILE *file; /* NULL while all samples fit in memory */
    GArray *runs;
};

ScShuffler *sc_shuffler_new(const ScWorkload *workload, int64_t wanted, size_t max_bytes)
{
    ScShuffler *shuffler = g_new(ScShuffler, 1);
    *shuffler = (ScShuffler){workload, wanted, .max_bytes = max_bytes, pool_new(workload, 1),
                             .runs = g_array_new(FALSE, FALSE, sizeof(Run))};
    return shuffler;
}

void sc_shuffler_free(ScShuffler *shuffler)
{
    if (shuffler == NULL)
        return;
    for (guint i = 0; i < shuffler->runs->len; i++)
        g_free(g_array_index(shuffler->runs, Run, i).buffer);
    g_array_unref(shuffler->runs);
    g_ptr_array_unref(shuffler->pool.samples);
    if (shuffler->file != NULL)
        fclose(shuffler->file);
    g_free(shuffler);
}

static bool write_run(ScShuffler *shuffler, GError **error)
{
    if (shuffler->file == NULL)
        shuffler->file = fdopen(sc_temporary_file(), "w");
    if (shuffler->file == NULL)
        return sc_temporary_file_failed("data.shuffle", error);
    Pool *pool = &shuffler->pool;
    Run run = {.left = pool->samples->len, .offset = ftello(shuffler->file)};
    g_array_append_val(shuffler->runs, run);
    Run *runs = (Run *)shuffler->runs->data;
    for (guint node = shuffler->runs->len; node > 0; node /= 2)
        runs[node - 1].left_below += run.left;

    guint count = (guint)MIN(run.left, shuffler->wanted);
    ScSample **samples = pool_draw(pool, count);
    for (guint i = 0; i < count; i++)
        if (fwrite(samples[i], samples[i]->bytes, 1, shuffler->file) != 1)
            return sc_temporary_file_failed("data.shuffle", error);
    pool_clear(pool);
    return fflush(shuffler->file) == 0 || sc_temporary_file_failed("data.shuffle", error);
}

bool sc_shuffler_add(ScShuffler *shuffler, const ScBatch *batch, GError **error)
{
    for (int64_t i = 0; i < batch->real_samples; i++) {
        if (shuffler->pool.bytes > shuffler->max_bytes && !write_run(shuffler, error))
            return false;
        pool_add(&shuffler->pool, sc_batch_copy_sample(shuffler->workload, batch, i));
    }
    shuffler->added += batch->real_samples;
    return true;
}

static Run *draw_run(ScShuffler *shuffler)
{
    Run *runs = (Run *)shuffler->runs->data;
    int64_t rank = (int64_t)random_below(&shuffler->pool.random, (uint64_t)runs->left_below);
    for (size_t i = 0;;) {
        runs[i].left_below--;
        if (rank < runs[i].left) {
            runs[i].left--;
            return &runs[i];
        }
        rank -= runs[i].left;
        i = 2 * i + 1;
        if (rank >= runs[i].left_below)
            rank -= runs[i++].left_below;
    }
}

static bool read_run(Run *run, FILE *file, void *data, size_t size)
{
    if (run->buffer == NULL)
        run->buffer = g_malloc(RUN_BUFFER_BYTES);
    for (size_t done = 0, part; done < size; done += part, run->at += part) {
        if (run->at == run->size) {
            ssize_t got = pread(fileno(file), run->buffer, RUN_BUFFER_BYTES, run->offset);
            if (got <= 0)
                return false;
            run->offset += got;
            run->size = (size_t)got;
            run->at = 0;
        }
        part = MIN(size - done, run->size - run->at);
        memcpy((char *)data + done, run->buffer + run->at, part);
    }
    return true;
}

/* Replaces the pool's samples with the next `count` of the merged runs. */
static bool merge_runs(ScShuffler *shuffler, guint count, GError **error)
{
    if (shuffler->taken == 0 && !write_run(shuffler, error))
        return false;
    pool_clear(&shuffler->pool);
    for (guint i = 0; i < count; i++) {
        Run *run = draw_run(shuffler);
        uint32_t bytes;
        if (!read_run(run, shuffler->file, &bytes, sizeof bytes))
            return sc_temporary_file_failed("data.shuffle", error);
        ScSample *sample = g_malloc(bytes);
        sample->bytes = bytes;
        pool_add(&shuffler->pool, sample);
        if (!read_run(run, shuffler->file, sample->words, bytes - sizeof bytes))
            return sc_temporary_file_failed("data.shuffle", error);
    }
    return true;
}

ScBatch *sc_shuffler_next(ScShuffler *shuffler, GError **error)
{
    int64_t left = MIN(shuffler->added, shuffler->wanted) - shuffler->taken;
    guint count = (guint)MIN(left, shuffler->workload->batch_size);
    if (shuffler->file != NULL && !merge_runs(shuffler, count, error))
        return NULL;
    shuffler->taken += count;
    ScBatch *batch =
        sc_batch_of_samples(shuffler->workload, pool_draw(&shuffler->pool, count), count);
    if (batch == NULL)
        sc_bad_input(error, "a shuffled batch has more than %s IDs, which is the limit",
                     sc_grouped(SC_MAX_IDS_PER_BATCH).text);
    return batch;
}

double sc_shuffler_progress(const ScShuffler *shuffler)
{
    return (double)shuffler->taken / (double)MAX(shuffler->added, 1);
}

struct ScReservoir {
    const ScWorkload *workload;
    int64_t max_samples, seen, step;
    Pool pool;
};

ScReservoir *sc_reservoir_new(const ScWorkload *workload, int64_t max_samples)
{
    ScReservoir *reservoir = g_new(ScReservoir, 1);
    *reservoir = (ScReservoir){workload, max_samples, .pool = pool_new(workload, 2)};
    return reservoir;
}

void sc_reservoir_free(ScReservoir *reservoir)
{
    if (reservoir == NULL)
        return;
    g_ptr_array_unref(reservoir->pool.samples);
    g_free(reservoir);
}

static void pool_remove(Pool *pool, guint index)
{
    const ScSample *sample = pool->samples->pdata[index];
    pool->bytes -= sample->bytes + SAMPLE_OVERHEAD;
    g_ptr_array_remove_index_fast(pool->samples, index);
}

/* Vitter's Algorithm R. When the samples outgrow the memory, the reservoir shrinks for good. */
void sc_reservoir_add(ScReservoir *reservoir, const ScBatch *batch)
{
    Pool *pool = &reservoir->pool;
    for (int64_t i = 0; i < batch->real_samples; i++) {
        if (++reservoir->seen > reservoir->max_samples) {
            uint64_t slot = random_below(&pool->random, (uint64_t)reservoir->seen);
            if (slot >= pool->samples->len)
                continue;
            pool_remove(pool, (guint)slot);
        }
        pool_add(pool, sc_batch_copy_sample(reservoir->workload, batch, i));
        while (pool->bytes > SC_SHUFFLE_BYTES) {
            pool_remove(pool, sc_random_below(&pool->random, pool->samples->len));
            reservoir->max_samples = pool->samples->len;
        }
    }
    pool->drawn = 0;
}

int64_t sc_reservoir_samples(const ScReservoir *reservoir)
{
    return reservoir->pool.samples->len;
}

ScBatch *sc_reservoir_next(ScReservoir *reservoir)
{
    Pool *pool = &reservoir->pool;
    guint count = (guint)MIN(pool->samples->len, reservoir->workload->batch_size);
    if (count == 0)
        return NULL;
    if (pool->samples->len - pool->drawn < count)
        pool->drawn = 0;
    ScBatch *batch = sc_batch_of_samples(reservoir->workload, pool_draw(pool, count), count);
    batch->step = reservoir->step++;
    return batch;
}
