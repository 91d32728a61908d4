#include "sim/input/source.h"

#include <string.h>

#include "sim/base/caller.h"
#include "sim/base/text.h"
#include "sim/input/batcher.h"
#include "sim/input/files.h"
#include "sim/input/formats.h"
#include "sim/input/generator.h"
#include "sim/input/shuffle.h"

struct ScSource {
    const ScWorkload *workload;
    ScBatcher *batcher;       /* NULL if nothing is read from files */
    ScShuffler *shuffler;     /* with data.shuffle, from the first batch on */
    ScGenerator **generators; /* per feature; NULL for one that is read */
    int64_t step, steps;      /* `steps` is SC_UNSET for all of the data */
    bool ended;
    ScSourceCounts *counts; /* per feature, without what the batcher counts */
    uint64_t samples, empty_samples;
    GPtrArray *warnings;
};

bool sc_source_reads_data(const ScWorkload *workload)
{
    for (int i = 0; i < workload->feature_count; i++)
        if (!workload->features[i].input.generate.enabled)
            return true;
    return workload->dense.label_column != NULL;
}

bool sc_source_can_repeat(const ScWorkload *workload)
{
    return !sc_source_reads_data(workload) || sc_data_can_repeat(workload->data.paths);
}

/* A row takes an offset even when it is empty, so it counts as at least one ID. */
static bool check_batch_size(const ScWorkload *workload, GError **error)
{
    double ids = 0;
    for (int i = 0; i < workload->feature_count; i++) {
        const ScFeatureInput *input = &workload->features[i].input;
        const ScGenerate *generate = &input->generate;
        double length = MIN(generate->ids_per_sample, (double)generate->max_ids_per_sample);
        ids += (double)workload->batch_size *
               MAX(generate->enabled ? length : 0, (double)sc_rows_per_sample(input));
    }
    return ids <= SC_MAX_IDS_PER_BATCH ||
           sc_bad_input(error,
                        "%s: a batch would have about %s IDs, and the limit is %s; lower "
                        "batch_size, ids_per_sample or max_sequence_length",
                        workload->path, sc_grouped((int64_t)ids).text,
                        sc_grouped(SC_MAX_IDS_PER_BATCH).text);
}

ScSource *sc_source_open(const ScWorkload *workload, GError **error)
{
    if (!check_batch_size(workload, error))
        return NULL;
    g_autoptr(ScSource) source = g_new0(ScSource, 1);
    source->workload = workload;
    source->warnings = g_ptr_array_new_with_free_func(g_free);
    source->generators = g_new0(ScGenerator *, workload->feature_count);
    source->counts = g_new0(ScSourceCounts, workload->feature_count);
    source->steps =
        workload->steps == SC_UNSET && !sc_source_reads_data(workload) ? 1 : workload->steps;

    for (int i = 0; i < workload->feature_count; i++) {
        const ScFeature *feature = &workload->features[i];
        if (!feature->input.generate.enabled)
            continue;
        source->generators[i] = sc_generator_new(workload, feature, source->warnings, error);
        if (source->generators[i] == NULL)
            return NULL;
    }
    if (sc_source_reads_data(workload)) {
        if (workload->data.paths == NULL) {
            sc_bad_input(error, "%s: has columns to read, but no data.path", workload->path);
            return NULL;
        }
        source->batcher = sc_batcher_new(workload, source->warnings, error);
        if (source->batcher == NULL)
            return NULL;
    }
    return g_steal_pointer(&source);
}

void sc_source_free(ScSource *source)
{
    if (source == NULL)
        return;
    for (int i = 0; i < source->workload->feature_count; i++)
        sc_generator_free(source->generators[i]);
    g_free(source->generators);
    g_free(source->counts);
    sc_shuffler_free(source->shuffler);
    sc_batcher_free(source->batcher);
    g_ptr_array_unref(source->warnings);
    g_free(source);
}

/* Clears `empty` for each sample in which the feature has an ID. */
static void count_feature(ScSourceCounts *counts, const uint32_t *offsets, int64_t samples,
                          int64_t rows_per_sample, uint8_t *restrict empty)
{
    uint32_t longest = 0, empty_samples = 0;
    for (int64_t i = 0; i < samples; i++) {
        uint32_t length = offsets[(i + 1) * rows_per_sample] - offsets[i * rows_per_sample];
        longest = MAX(longest, length);
        empty_samples += length == 0;
        empty[i] &= length == 0;
    }
    counts->lookups += offsets[samples * rows_per_sample];
    counts->empty_samples += empty_samples;
    counts->longest_sample = MAX(counts->longest_sample, longest);
}

static void count_batch(ScSource *source, const ScBatch *batch)
{
    g_autofree uint8_t *empty = memset(g_malloc(batch->real_samples), 1, batch->real_samples);
    for (int i = 0; i < batch->feature_count; i++)
        count_feature(&source->counts[i], batch->features[i].offsets, batch->real_samples,
                      sc_rows_per_sample(&source->workload->features[i].input), empty);
    for (int64_t i = 0; i < batch->real_samples; i++)
        source->empty_samples += empty[i];
    source->samples += (uint64_t)batch->real_samples;
}

static void warn_of_feature(ScSource *source, int index)
{
    const ScFeature *feature = &source->workload->features[index];
    ScSourceCounts counts = sc_source_feature_counts(source, index);
    if (counts.lookups == 0)
        sc_warn(source->warnings, "feature %s has no IDs in the data", feature->name);
    if (counts.out_of_range_ids > 0)
        sc_warn(source->warnings, "feature %s: %s of %s IDs were out of range, and dropped",
                feature->name, sc_grouped((int64_t)counts.out_of_range_ids).text,
                sc_grouped((int64_t)counts.lookups).text);
}

static void finish(ScSource *source, GError **error)
{
    if (source->batcher == NULL)
        return;
    if (source->step == 0) {
        sc_bad_input(error, "%s: has no samples", source->workload->data.paths[0]);
        return;
    }
    if (!sc_batcher_finish(source->batcher, error))
        return;
    if (source->step < source->steps)
        sc_warn(source->warnings, "the data ended after %s of the %s steps",
                sc_grouped(source->step).text, sc_grouped(source->steps).text);
    for (int i = 0; i < source->workload->feature_count; i++)
        if (source->generators[i] == NULL)
            warn_of_feature(source, i);
}

static ScBatch *read_in_order(ScSource *source, GError **error)
{
    if (!sc_caller_continues(source->workload->caller, error))
        return NULL;
    g_autoptr(ScBatch) batch = sc_batch_new(source->workload);
    if (source->batcher == NULL)
        batch->real_samples = batch->samples;
    else if (!sc_batcher_fill(source->batcher, batch, error))
        return NULL;
    return g_steal_pointer(&batch);
}

static ScBatch *read_shuffled(ScSource *source, GError **error)
{
    const ScWorkload *workload = source->workload;
    if (source->shuffler == NULL) {
        int64_t wanted;
        if (source->steps == SC_UNSET ||
            __builtin_mul_overflow(source->steps, workload->batch_size, &wanted))
            wanted = INT64_MAX;
        source->shuffler = sc_shuffler_new(workload, wanted, SC_SHUFFLE_BYTES);
        for (bool more = true; more;) {
            g_autoptr(ScBatch) batch = read_in_order(source, error);
            if (batch == NULL || !sc_shuffler_add(source->shuffler, batch, error))
                return NULL;
            more = batch->real_samples > 0;
        }
    }
    return sc_caller_continues(workload->caller, error) ? sc_shuffler_next(source->shuffler, error)
                                                        : NULL;
}

static bool generate_features(ScSource *source, ScBatch *batch, GError **error)
{
    for (int i = 0; i < batch->feature_count; i++) {
        const ScFeature *feature = &source->workload->features[i];
        if (source->generators[i] == NULL)
            continue;
        if (!sc_generator_fill(source->generators[i], batch->step, batch->real_samples,
                               &batch->features[i], &source->counts[i], error)) {
            g_prefix_error(error, "%s: feature %s: ", feature->place, feature->name);
            return false;
        }
        sc_batch_finish_feature(batch, i, &feature->input);
    }
    return true;
}

ScBatch *sc_source_next(ScSource *source, GError **error)
{
    if (source->ended)
        return NULL;
    source->ended = true;
    g_autoptr(ScBatch) batch = NULL;
    if (source->step != source->steps) {
        bool shuffles = source->batcher != NULL && source->workload->data.shuffle;
        batch = (shuffles ? read_shuffled : read_in_order)(source, error);
        if (batch == NULL)
            return NULL;
    }
    if (batch == NULL || batch->real_samples == 0) {
        finish(source, error);
        return NULL;
    }
    batch->step = source->step++;
    if (!generate_features(source, batch, error))
        return NULL;
    count_batch(source, batch);
    source->ended = false;
    return g_steal_pointer(&batch);
}

ScSourceCounts sc_source_feature_counts(const ScSource *source, int feature)
{
    ScSourceCounts counts = source->counts[feature];
    counts.samples = source->samples;
    if (source->generators[feature] != NULL)
        return counts;
    ScSourceCounts read = sc_batcher_counts(source->batcher, feature);
    double share = source->shuffler != NULL ? sc_shuffler_progress(source->shuffler) : 1;
    counts.padding_ids = (uint64_t)((double)read.padding_ids * share);
    counts.out_of_range_ids = (uint64_t)((double)read.out_of_range_ids * share);
    counts.wrapped_ids = (uint64_t)((double)read.wrapped_ids * share);
    counts.cut_ids = (uint64_t)((double)read.cut_ids * share);
    counts.lookups += counts.out_of_range_ids;
    return counts;
}

ScSourceCounts sc_source_counts(const ScSource *source)
{
    ScSourceCounts total = {.samples = source->samples, .empty_samples = source->empty_samples};
    for (int i = 0; i < source->workload->feature_count; i++) {
        ScSourceCounts counts = sc_source_feature_counts(source, i);
        total.lookups += counts.lookups;
        total.longest_sample = MAX(total.longest_sample, counts.longest_sample);
        total.padding_ids += counts.padding_ids;
        total.out_of_range_ids += counts.out_of_range_ids;
        total.wrapped_ids += counts.wrapped_ids;
        total.cut_ids += counts.cut_ids;
    }
    return total;
}

double sc_source_progress(const ScSource *source)
{
    double of_steps = source->steps > 0 ? (double)source->step / (double)source->steps : -1;
    if (source->shuffler != NULL)
        return MAX(of_steps, sc_shuffler_progress(source->shuffler));
    return source->batcher != NULL ? MAX(of_steps, sc_batcher_progress(source->batcher)) : of_steps;
}

const GPtrArray *sc_source_warnings(const ScSource *source)
{
    return source->warnings;
}
