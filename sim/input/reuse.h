/* Reuse histograms, in the text form of Meta's dlrm_datasets: which share of a batch's lookups go
 * to IDs that occur in it once, twice, 3 to 4 times, and so on. */
#pragma once

#include <stdbool.h>

#include "sim/input/stream.h"

#define SC_REUSE_ID_HEADING "Histogram of col sizes"
#define SC_REUSE_LOOKUP_HEADING "Ratio of index distribution at different column sizes"

typedef struct {
    uint32_t low, high; /* its IDs occur more than `low` and at most `high` times */
    double share;       /* of the lookups */
} ScReuseBucket;

typedef struct {
    GArray *buckets; /* of ScReuseBucket, ascending */

} ScReuse;

/* Whether the window holds the heading of a histogram. */
bool sc_reuse_recognise(const ScByteStream *stream);

/* `section` is the title of one of the file's histograms, or NULL for the first. */
ScReuse *sc_reuse_load(const char *path, const char *section, GError **error);
void sc_reuse_free(ScReuse *reuse);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScReuse, sc_reuse_free)

/* How many distinct IDs a batch of `lookups` is expected to have. */
double sc_reuse_distinct_ids(const ScReuse *reuse, double lookups);

/* Makes `count` IDs, in random order, that repeat as the histogram says. */
void sc_reuse_draw(const ScReuse *reuse, uint32_t vocab, uint64_t random, int32_t *ids,
                   uint32_t count);
