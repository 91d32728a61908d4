#include "sim/input/draft/histogram.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sim/input/reuse.h"
#include "sim/input/source.h"

enum { BUCKETS = 30 }; /* bucket b ends at 2^b repeats */

typedef struct {
    uint64_t ids[BUCKETS], lookups[BUCKETS];
    uint64_t total_ids, total_lookups, empty_samples;
} Tally;

static int compare_ids(const void *one, const void *other)
{
    return *(const int32_t *)one - *(const int32_t *)other;
}

static void tally_batch(Tally *tally, ScFeatureBatch *batch, int64_t samples, int64_t rows)
{
    uint32_t count = batch->offsets[samples * rows];
    for (int64_t i = 0; i < samples; i++)
        tally->empty_samples += batch->offsets[i * rows] == batch->offsets[(i + 1) * rows];
    qsort(batch->ids, count, sizeof *batch->ids, compare_ids);
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        while (end < count && batch->ids[end] == batch->ids[start])
            end++;
        guint bucket = end - start == 1 ? 0 : g_bit_storage(end - start - 1);
        tally->ids[bucket]++;
        tally->lookups[bucket] += end - start;
        tally->total_ids++;
    }
    tally->total_lookups += count;
}

static void append_buckets(GString *out, const char *heading, const uint64_t *counts,
                           uint64_t total)
{
    int end = BUCKETS;
    while (end > 0 && counts[end - 1] == 0)
        end--;
    g_string_append_printf(out, "%s:\n", heading);
    for (int bucket = 0; bucket < end; bucket++)
        g_string_append_printf(out, "(%d, %d]: %.5f\n", (1 << bucket) / 2, 1 << bucket,
                               (double)counts[bucket] / (double)total);
}

static void append_tally(GString *out, const Tally *tally, int64_t batches, int64_t batch_size,
                         uint64_t samples)
{
    g_string_append_printf(
        out,
        "Locality stats after processing %" PRId64 " batches of size %" PRId64 "\n"
        "Avg # of indices: %" PRIu64 "\nAvg # of unique cols: %" PRIu64 "\n"
        "ids_per_sample: %.3f\nempty_share: %.4f\n",
        batches, batch_size, tally->total_lookups / batches, tally->total_ids / batches,
        (double)tally->total_lookups / (double)MAX(samples - tally->empty_samples, 1),
        (double)tally->empty_samples / (double)samples);
    append_buckets(out, SC_REUSE_ID_HEADING, tally->ids, tally->total_ids);
    append_buckets(out, SC_REUSE_LOOKUP_HEADING, tally->lookups, tally->total_lookups);
}

char *sc_describe_reuse(const ScWorkload *workload, GError **error)
{
    g_autoptr(ScSource) source = sc_source_open(workload, error);
    if (source == NULL)
        return NULL;
    g_autofree Tally *tallies = g_new0(Tally, workload->feature_count);
    GError *failure = NULL;
    int64_t batches = 0;
    uint64_t samples = 0;
    for (ScBatch *batch; (batch = sc_source_next(source, &failure)) != NULL; sc_batch_free(batch)) {
        /* IDs repeat less in a short last batch. */
        if (batch->real_samples < batch->samples && batches > 0)
            continue;
        for (int i = 0; i < batch->feature_count; i++)
            tally_batch(&tallies[i], &batch->features[i], batch->real_samples,
                        sc_rows_per_sample(&workload->features[i].input));
        samples += (uint64_t)batch->real_samples;
        batches++;
    }
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return NULL;
    }
    GString *out = g_string_new(NULL);
    for (int i = 0; i < workload->feature_count && batches > 0; i++) {
        g_string_append_printf(out, "%s%s\n", i > 0 ? "\n" : "", workload->features[i].name);
        append_tally(out, &tallies[i], batches, workload->batch_size, samples);
    }
    return g_string_free(out, FALSE);
}
