/* Batches of IDs, from a workload's files and generators alike. */
#pragma once

#include <glib.h>

#include "config/workload.h"

enum { SC_MAX_IDS_PER_BATCH = 1 << 28 };

typedef struct {
    uint32_t *offsets; /* samples + 1: sample i has ids[offsets[i]] up to ids[offsets[i + 1]] */
    int32_t *ids;      /* rows of the feature's table: in range, and without padding IDs */
    float *weights;    /* one per ID, or NULL */
} ScFeatureBatch;

typedef struct {
    int64_t step;
    int64_t samples;      /* the batch size */
    int64_t real_samples; /* the rest pad a short last batch, and are empty */
    ScFeatureBatch *features;
    int feature_count;
    float *labels;  /* [samples], if dense.label_column is set; an empty cell is NaN */
    float *numeric; /* [samples][dense.numeric_columns], as read; an empty cell is NaN */
} ScBatch;

/* A batch does not depend on its source, and any thread may free it. */
void sc_batch_free(ScBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScBatch, sc_batch_free)

typedef struct {
    uint64_t lookups; /* IDs as read, padding IDs aside */
    uint64_t samples, empty_samples;
    uint64_t padding_ids, out_of_range_ids;
} ScSourceCounts;

typedef struct ScSource ScSource;

/* The workload must outlive the source. Opening it again starts from the first batch. */
ScSource *sc_source_open(const ScWorkload *workload, GError **error);
void sc_source_free(ScSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScSource, sc_source_free)

/* NULL without an error is the end: of the data, or of the workload's `steps`. */
ScBatch *sc_source_next(ScSource *source, GError **error);

ScSourceCounts sc_source_counts(const ScSource *source);

/* The share of the input that has been read, or a negative number if that is not known. */
double sc_source_progress(const ScSource *source);

/* Of char *; complete once the source has ended. */
const GPtrArray *sc_source_warnings(const ScSource *source);

/* False on standard input. */
bool sc_source_can_repeat(const ScWorkload *workload);
