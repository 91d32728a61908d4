/* One step's samples: each feature's IDs, and the inputs of the dense layers. */
#pragma once

#include <glib.h>

#include "config/workload.h"

enum { SC_MAX_IDS_PER_BATCH = 1 << 28 };

/* A feature has sc_rows_per_sample() rows for each sample, and a sample's rows are adjacent. A row
 * of a sequence feature has at most one ID. */
typedef struct {
    uint32_t *offsets; /* rows + 1: row i has ids[offsets[i]] up to ids[offsets[i + 1]] */
    int32_t *ids;      /* rows of the feature's table: in range, and without padding IDs */
    float *weights;    /* one per ID, or NULL */
} ScFeatureBatch;

typedef struct {
    int64_t step;
    int64_t samples;      /* the batch size */
    int64_t real_samples; /* the rest pad a short last batch, and are empty */
    ScFeatureBatch *features;
    int feature_count;
    float *labels;      /* [samples], if dense.label_column is set; an empty cell is NaN */
    float *numeric;     /* [samples][dense.numeric_columns], as read; an empty cell is NaN */
    int further_owners; /* see sc_batch_ref */
} ScBatch;

/* A batch without real samples. Its offsets and dense inputs are zero, and its IDs are NULL. */
ScBatch *sc_batch_new(const ScWorkload *workload);

/* A batch does not depend on its source, and any thread may free it. */
void sc_batch_free(ScBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScBatch, sc_batch_free)

/* Keeps the batch alive until one more sc_batch_free. */
ScBatch *sc_batch_ref(ScBatch *batch);

/* While a sequence is read, this stands for padding or a missing ID, which keeps its position. */
enum { SC_EMPTY_POSITION = -1 };

/* Cuts the sequence that runs from `start` to `*end` in the feature's IDs to max_sequence_length.
 * Empty positions at either end go first. Adds the IDs that it cut off to `cut_ids`. */
bool sc_sequence_fit(const ScFeatureInput *input, ScFeatureBatch *feature, uint32_t start,
                     uint32_t *end, uint64_t *cut_ids, GError **error);

/* Takes a feature that has one row for each of the batch's real samples, and gives it its final
 * shape: a row for each position of a sequence, and empty rows up to the batch size. */
void sc_batch_finish_feature(ScBatch *batch, int index, const ScFeatureInput *input);

/* One sample, copied out of a batch into a single block. */
typedef struct {
    uint32_t bytes; /* of the whole block */
    uint32_t words[];
} ScSample;

/* For g_free. */
ScSample *sc_batch_copy_sample(const ScWorkload *workload, const ScBatch *batch, int64_t sample);

/* A batch of `count` samples, or NULL if they have more than SC_MAX_IDS_PER_BATCH in a feature. */
ScBatch *sc_batch_of_samples(const ScWorkload *workload, ScSample *const *samples, int64_t count);
