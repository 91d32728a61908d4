/* A batch as the plain reference sees it: every ID as it was read, with its gain, neither merged
 * nor partitioned. All that it takes from the host's buffers is which IDs were dropped. */
#pragma once

#include "sim/feed/feed.h"

typedef struct {
    int32_t id, feature;
    int32_t row; /* of the feature's activations: the sample, or a position in its sequence */
    float gain;
} ScLookup;

static inline int64_t sc_feature_rows(const ScWorkload *workload, int feature)
{
    return workload->batch_size * workload->features[feature].rows_per_sample;
}

/* One table's, in the order of features and rows: a GArray of ScLookup. */
GArray *sc_lookups_new(const ScStacks *stacks, const ScHostBatch *batch, int table);

/* Puts equal IDs side by side, in their present order. */
void sc_lookups_sort_by_id(GArray *lookups);

/* How many, from number `first` on, have its ID. */
guint sc_lookups_with_id(const GArray *lookups, guint first);

/* How many, from number `first` on, are of this row of activations. */
guint sc_lookups_of_row(const GArray *lookups, guint first, int feature, int64_t row);
