/* A batch as the plain reference sees it: every ID as it was read, with its gain, neither merged
 * nor partitioned. All that it takes from the host's buffers is which IDs were dropped. */
#pragma once

#include "sim/host/feed.h"

typedef struct {
    int32_t id, feature, sample;
    float gain;
} ScLookup;

/* One table's, in the order of features and samples: a GArray of ScLookup. */
GArray *sc_lookups_new(const ScStacks *stacks, const ScHostBatch *fed, int table);

/* Puts equal IDs side by side, in their present order. */
void sc_lookups_sort_by_id(GArray *lookups);

/* How many, from number `first` on, have its ID. */
guint sc_lookups_with_id(const GArray *lookups, guint first);

/* How many, from number `first` on, are this sample's. */
guint sc_lookups_of_sample(const GArray *lookups, guint first, int feature, int64_t sample);
