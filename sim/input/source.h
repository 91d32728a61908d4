/* Batches of IDs, from a workload's files and generators alike. */
#pragma once

#include "sim/input/batch.h"

/* When `steps` takes only part of shuffled data, the last four are that part's share of the whole
 * data's counts. */
typedef struct {
    uint64_t lookups; /* the IDs in the batches, and those dropped as out of range */
    uint64_t samples, empty_samples;
    uint64_t longest_sample; /* in IDs of one feature */
    uint64_t padding_ids;
    uint64_t out_of_range_ids; /* dropped by `out_of_range: drop` */
    uint64_t wrapped_ids;      /* brought into range by `out_of_range: mod` */
    uint64_t cut_ids;          /* cut off by `long_sequences` */
} ScSourceCounts;

typedef struct ScSource ScSource;

/* The workload must outlive the source. Opening it again starts from the first batch. */
ScSource *sc_source_open(const ScWorkload *workload, GError **error);
void sc_source_free(ScSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScSource, sc_source_free)

/* NULL without an error is the end: of the data, or of the workload's `steps`. */
ScBatch *sc_source_next(ScSource *source, GError **error);

/* Of the batches so far. A sample is empty if none of its features has an ID. */
ScSourceCounts sc_source_counts(const ScSource *source);
ScSourceCounts sc_source_feature_counts(const ScSource *source, int feature);

/* The share of the input that has been read, or a negative number if that is not known. */
double sc_source_progress(const ScSource *source);

/* Of char *; complete once the source has ended. */
const GPtrArray *sc_source_warnings(const ScSource *source);

/* False if everything is generated. */
bool sc_source_reads_data(const ScWorkload *workload);

/* False on standard input. */
bool sc_source_can_repeat(const ScWorkload *workload);
