/* The IDs of a feature without a file. A batch depends only on the seed, the feature's name and
 * settings, and the step. */
#pragma once

#include "sim/input/source.h"

typedef struct ScGenerator ScGenerator;

/* What the user should know of it is added to `warnings`. */
ScGenerator *sc_generator_new(const ScWorkload *workload, const ScFeature *feature,
                              GPtrArray *warnings, GError **error);
void sc_generator_free(ScGenerator *generator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScGenerator, sc_generator_free)

/* Gives the feature a list of IDs for each sample. Counts padding and cut IDs. */
bool sc_generator_fill(const ScGenerator *generator, int64_t step, int64_t samples,
                       ScFeatureBatch *batch, ScSourceCounts *counts, GError **error);
