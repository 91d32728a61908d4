#include "sim/input/source.h"

#include "sim/base/text.h"
#include "sim/input/batcher.h"
#include "sim/input/files.h"
#include "sim/input/formats.h"
#include "sim/input/generator.h"

struct ScSource {
    const ScWorkload *workload;
    ScBatcher *batcher;       /* NULL if nothing is read from files */
    ScGenerator **generators; /* per feature; NULL for one that is read */
    int64_t step, steps;      /* `steps` is SC_UNSET for all of the data */
    bool ended;
    ScSourceCounts counts; /* of samples, and of generated IDs */
    GPtrArray *warnings;
};

void sc_batch_free(ScBatch *batch)
{
    if (batch == NULL)
        return;
    for (int i = 0; i < batch->feature_count; i++) {
        g_free(batch->features[i].offsets);
        g_free(batch->features[i].ids);
        g_free(batch->features[i].weights);
    }
    g_free(batch->features);
    g_free(batch->labels);
    g_free(batch->numeric);
    g_free(batch);
}

static bool reads_files(const ScWorkload *workload)
{
    for (int i = 0; i < workload->feature_count; i++)
        if (!workload->features[i].input.generate.enabled)
            return true;
    return workload->dense.label_column != NULL;
}

bool sc_source_can_repeat(const ScWorkload *workload)
{
    return !reads_files(workload) || sc_data_can_repeat(workload->data.paths);
}

/* A list takes an offset even when it is empty, so it counts as at least one ID. */
static bool check_batch_size(const ScWorkload *workload, GError **error)
{
    double ids = 0;
    for (int i = 0; i < workload->feature_count; i++) {
        const ScGenerate *generate = &workload->features[i].input.generate;
        double length = MIN(generate->ids_per_sample, (double)generate->max_ids_per_sample);
        ids += (double)workload->batch_size * (generate->enabled ? MAX(length, 1) : 1);
    }
    return ids <= SC_MAX_IDS_PER_BATCH ||
           sc_bad_data(error,
                       "%s: a batch would have about %s IDs, and the limit is %s; lower "
                       "batch_size or ids_per_sample",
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
    source->steps = workload->steps == SC_UNSET && !reads_files(workload) ? 1 : workload->steps;

    for (int i = 0; i < workload->feature_count; i++) {
        const ScFeature *feature = &workload->features[i];
        if (!feature->input.generate.enabled)
            continue;
        source->generators[i] = sc_generator_new(workload, feature, source->warnings, error);
        if (source->generators[i] == NULL)
            return NULL;
    }
    if (reads_files(workload)) {
        if (workload->data.paths == NULL) {
            sc_bad_data(error, "%s: has columns to read, but no data.path", workload->path);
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
    sc_batcher_free(source->batcher);
    g_ptr_array_unref(source->warnings);
    g_free(source);
}

static ScBatch *batch_new(const ScSource *source)
{
    ScBatch *batch = g_new0(ScBatch, 1);
    batch->step = source->step;
    batch->samples = source->workload->batch_size;
    batch->feature_count = source->workload->feature_count;
    batch->features = g_new0(ScFeatureBatch, batch->feature_count);
    for (int i = 0; i < batch->feature_count; i++) {
        batch->features[i].offsets = g_new(uint32_t, batch->samples + 1);
        batch->features[i].offsets[0] = 0;
    }
    return batch;
}

static void pad_with_empty_samples(ScBatch *batch)
{
    for (int i = 0; i < batch->feature_count; i++) {
        uint32_t *offsets = batch->features[i].offsets;
        for (int64_t sample = batch->real_samples; sample < batch->samples; sample++)
            offsets[sample + 1] = offsets[sample];
    }
}

static uint64_t count_empty_samples(const ScBatch *batch)
{
    uint64_t empty = 0;
    for (int64_t sample = 0; sample < batch->real_samples; sample++) {
        const ScFeatureBatch *feature = batch->features, *end = feature + batch->feature_count;
        while (feature < end && feature->offsets[sample] == feature->offsets[sample + 1])
            feature++;
        empty += feature == end;
    }
    return empty;
}

static void warn_of_feature(ScSource *source, int index)
{
    const ScFeature *feature = &source->workload->features[index];
    ScSourceCounts counts = sc_batcher_counts(source->batcher, index);
    if (counts.lookups == 0)
        g_ptr_array_add(source->warnings,
                        g_strdup_printf("feature %s has no IDs in the data", feature->name));
    if (counts.out_of_range_ids > 0 && feature->input.out_of_range == SC_OUT_OF_RANGE_DROP)
        g_ptr_array_add(source->warnings,
                        g_strdup_printf("feature %s: %s of %s IDs were out of range, and dropped",
                                        feature->name,
                                        sc_grouped((int64_t)counts.out_of_range_ids).text,
                                        sc_grouped((int64_t)counts.lookups).text));
}

static void finish(ScSource *source, GError **error)
{
    source->ended = true;
    if (source->batcher == NULL)
        return;
    if (source->step == 0) {
        sc_bad_data(error, "%s: has no samples", source->workload->data.paths[0]);
        return;
    }
    if (source->step < source->steps)
        g_ptr_array_add(source->warnings, g_strdup_printf("the data ended after %s of the %s steps",
                                                          sc_grouped(source->step).text,
                                                          sc_grouped(source->steps).text));
    for (int i = 0; i < source->workload->feature_count; i++)
        if (source->generators[i] == NULL)
            warn_of_feature(source, i);
}

ScBatch *sc_source_next(ScSource *source, GError **error)
{
    if (source->ended)
        return NULL;
    g_autoptr(ScBatch) batch = source->step != source->steps ? batch_new(source) : NULL;
    if (batch != NULL && source->batcher == NULL) {
        batch->real_samples = batch->samples;
    } else if (batch != NULL && !sc_batcher_fill(source->batcher, batch, error)) {
        source->ended = true;
        return NULL;
    }
    if (batch == NULL || batch->real_samples == 0) {
        finish(source, error);
        return NULL;
    }
    for (int i = 0; i < batch->feature_count; i++)
        if (source->generators[i] != NULL)
            sc_generator_fill(source->generators[i], source->step, batch->real_samples,
                              &batch->features[i], &source->counts);
    pad_with_empty_samples(batch);
    source->counts.samples += (uint64_t)batch->real_samples;
    source->counts.empty_samples += count_empty_samples(batch);
    source->step++;
    return g_steal_pointer(&batch);
}

ScSourceCounts sc_source_counts(const ScSource *source)
{
    ScSourceCounts total = source->counts;
    for (int i = 0; source->batcher != NULL && i < source->workload->feature_count; i++) {
        ScSourceCounts counts = sc_batcher_counts(source->batcher, i);
        total.lookups += counts.lookups;
        total.padding_ids += counts.padding_ids;
        total.out_of_range_ids += counts.out_of_range_ids;
    }
    return total;
}

double sc_source_progress(const ScSource *source)
{
    double of_steps = source->steps > 0 ? (double)source->step / (double)source->steps : -1;
    double of_data = source->batcher != NULL ? sc_batcher_progress(source->batcher) : -1;
    return MAX(of_steps, of_data);
}

const GPtrArray *sc_source_warnings(const ScSource *source)
{
    return source->warnings;
}
