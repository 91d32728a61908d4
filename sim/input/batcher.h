/* Fills batches from a workload's data files: the features that have columns, the labels and the
 * numeric columns. */
#pragma once

#include "sim/input/source.h"

typedef struct ScBatcher ScBatcher;

/* Opens the first file, so that a wrong path or column shows at once. Warnings about the files are
 * added to `warnings` as they are met. */
ScBatcher *sc_batcher_new(const ScWorkload *workload, GPtrArray *warnings, GError **error);
void sc_batcher_free(ScBatcher *batcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScBatcher, sc_batcher_free)

/* Takes a new batch. Its `real_samples` stays 0 when the data has ended. */
bool sc_batcher_fill(ScBatcher *batcher, ScBatch *batch, GError **error);

/* Makes the checks that need all of the data that was read. */
bool sc_batcher_finish(const ScBatcher *batcher, GError **error);

/* Only of padding, and of dropped, wrapped and cut IDs. The feature must be read from the data. */
ScSourceCounts sc_batcher_counts(const ScBatcher *batcher, int feature);

double sc_batcher_progress(const ScBatcher *batcher);
