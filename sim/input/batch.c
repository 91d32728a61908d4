#include "sim/input/batch.h"

#include <string.h>

#include "sim/input/formats.h"

static size_t numeric_count(const ScWorkload *workload)
{
    char **names = workload->dense.numeric_columns;
    return names != NULL ? g_strv_length(names) : 0;
}

static bool has_weights(const ScFeatureInput *input)
{
    return input->weights != NULL && !input->generate.enabled;
}

ScBatch *sc_batch_new(const ScWorkload *workload)
{
    ScBatch *batch = g_new0(ScBatch, 1);
    batch->samples = workload->batch_size;
    batch->feature_count = workload->feature_count;
    batch->features = g_new0(ScFeatureBatch, batch->feature_count);
    for (int i = 0; i < batch->feature_count; i++)
        batch->features[i].offsets =
            g_new0(uint32_t, batch->samples * sc_rows_per_sample(&workload->features[i].input) + 1);
    if (workload->dense.label_column != NULL)
        batch->labels = g_new0(float, batch->samples);
    batch->numeric = g_new0(float, batch->samples *numeric_count(workload));
    return batch;
}

ScBatch *sc_batch_ref(ScBatch *batch)
{
    g_atomic_int_inc(&batch->further_owners);
    return batch;
}

void sc_batch_free(ScBatch *batch)
{
    if (batch == NULL || g_atomic_int_add(&batch->further_owners, -1) > 0)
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

bool sc_sequence_fit(const ScFeatureInput *input, ScFeatureBatch *feature, uint32_t start,
                     uint32_t *end, uint64_t *cut_ids, GError **error)
{
    uint32_t length = (uint32_t)input->max_sequence_length, first = start, last = *end;
    if (last - first <= length)
        return true;
    while (last - first > length && feature->ids[last - 1] == SC_EMPTY_POSITION)
        last--;
    while (last - first > length && feature->ids[first] == SC_EMPTY_POSITION)
        first++;
    if (last - first > length && input->long_sequences == SC_LONG_ERROR)
        return sc_bad_input(error,
                            "a list of %u IDs is longer than max_sequence_length, which is %u\n  "
                            "raise that, or set the feature's `long_sequences` to keep_first or "
                            "keep_last",
                            last - first, length);
    while (last - first > length) {
        uint32_t cut = input->long_sequences == SC_LONG_KEEP_LAST ? first++ : --last;
        *cut_ids += feature->ids[cut] != SC_EMPTY_POSITION;
    }
    memmove(feature->ids + start, feature->ids + first, length * sizeof(int32_t));
    if (feature->weights != NULL)
        memmove(feature->weights + start, feature->weights + first, length * sizeof(float));
    *end = start + length;
    return true;
}

static void spread_sequences(ScFeatureBatch *feature, int64_t samples, int64_t length)
{
    g_autofree uint32_t *lists = g_memdup2(feature->offsets, (samples + 1) * sizeof(uint32_t));
    uint32_t *ends = feature->offsets + 1, kept = 0;
    for (int64_t sample = 0; sample < samples; sample++) {
        for (int64_t from = lists[sample]; from < lists[sample] + length; from++) {
            if (from < lists[sample + 1] && feature->ids[from] != SC_EMPTY_POSITION) {
                if (feature->weights != NULL)
                    feature->weights[kept] = feature->weights[from];
                feature->ids[kept++] = feature->ids[from];
            }
            *ends++ = kept;
        }
    }
}

static void pad_feature(const ScBatch *batch, ScFeatureBatch *feature, int64_t rows_per_sample)
{
    int64_t real_rows = batch->real_samples * rows_per_sample;
    for (int64_t row = real_rows; row < batch->samples * rows_per_sample; row++)
        feature->offsets[row + 1] = feature->offsets[real_rows];
}

void sc_batch_finish_feature(ScBatch *batch, int index, const ScFeatureInput *input)
{
    if (input->max_sequence_length > 0)
        spread_sequences(&batch->features[index], batch->real_samples, input->max_sequence_length);
    pad_feature(batch, &batch->features[index], sc_rows_per_sample(input));
}

/* Most runs are a word or two long, for which a call of memcpy costs more than the copy. */
static inline void copy_words(void *to, const void *from, size_t count)
{
    if (count == 1)
        memcpy(to, from, sizeof(uint32_t));
    else if (count > 1)
        memcpy(to, from, count * sizeof(uint32_t));
}

/* A sample's words are, for each feature, the end of each row, the IDs and any weights. The label
 * and the numeric values follow. */
ScSample *sc_batch_copy_sample(const ScWorkload *workload, const ScBatch *batch, int64_t sample)
{
    size_t numeric = numeric_count(workload), words = (batch->labels != NULL) + numeric;
    for (int i = 0; i < batch->feature_count; i++) {
        const ScFeatureInput *input = &workload->features[i].input;
        int64_t rows = sc_rows_per_sample(input);
        const uint32_t *offsets = batch->features[i].offsets + sample * rows;
        words += rows + (size_t)(offsets[rows] - offsets[0]) * (1 + has_weights(input));
    }
    ScSample *copy = g_malloc(sizeof(ScSample) + words * sizeof(uint32_t));
    copy->bytes = (uint32_t)(sizeof(ScSample) + words * sizeof(uint32_t));
    uint32_t *to = copy->words;
    for (int i = 0; i < batch->feature_count; i++) {
        const ScFeatureInput *input = &workload->features[i].input;
        const ScFeatureBatch *feature = &batch->features[i];
        int64_t rows = sc_rows_per_sample(input);
        const uint32_t *offsets = feature->offsets + sample * rows;
        uint32_t count = offsets[rows] - offsets[0];
        for (int64_t row = 1; row <= rows; row++)
            *to++ = offsets[row] - offsets[0];
        if (count == 0)
            continue;
        copy_words(to, feature->ids + offsets[0], count);
        to += count;
        if (has_weights(input)) {
            copy_words(to, feature->weights + offsets[0], count);
            to += count;
        }
    }
    if (batch->labels != NULL)
        copy_words(to++, batch->labels + sample, 1);
    if (numeric > 0)
        copy_words(to, batch->numeric + sample * numeric, numeric);
    return copy;
}

/* Moves each sample's cursor past the feature. */
static bool gather_feature(ScBatch *batch, ScFeatureBatch *feature, const ScFeatureInput *input,
                           const uint32_t **cursors)
{
    int64_t rows = sc_rows_per_sample(input);
    uint64_t total = 0;
    for (int64_t sample = 0; sample < batch->real_samples; sample++)
        total += cursors[sample][rows - 1];
    if (total > SC_MAX_IDS_PER_BATCH)
        return false;
    feature->ids = g_new(int32_t, MAX(total, 1));
    feature->weights = has_weights(input) ? g_new(float, MAX(total, 1)) : NULL;
    uint32_t *ends = feature->offsets + 1, start = 0;
    for (int64_t sample = 0; sample < batch->real_samples; sample++) {
        const uint32_t *from = cursors[sample];
        uint32_t count = from[rows - 1];
        for (int64_t row = 0; row < rows; row++)
            *ends++ = start + *from++;
        copy_words(feature->ids + start, from, count);
        if (feature->weights != NULL)
            copy_words(feature->weights + start, from += count, count);
        cursors[sample] = from + count;
        start += count;
    }
    pad_feature(batch, feature, rows);
    return true;
}

ScBatch *sc_batch_of_samples(const ScWorkload *workload, ScSample *const *samples, int64_t count)
{
    g_autoptr(ScBatch) batch = sc_batch_new(workload);
    g_autofree const uint32_t **cursors = g_new(const uint32_t *, count);
    batch->real_samples = count;
    for (int64_t i = 0; i < count; i++)
        cursors[i] = samples[i]->words;
    for (int i = 0; i < batch->feature_count; i++)
        if (!gather_feature(batch, &batch->features[i], &workload->features[i].input, cursors))
            return NULL;
    size_t numeric = numeric_count(workload);
    for (int64_t i = 0; i < count; i++) {
        if (batch->labels != NULL)
            copy_words(batch->labels + i, cursors[i]++, 1);
        if (numeric > 0)
            copy_words(batch->numeric + i * numeric, cursors[i], numeric);
    }
    return g_steal_pointer(&batch);
}
