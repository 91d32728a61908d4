/* Samples in a random order, in bounded memory. The order depends only on the workload's seed and
 * on the samples. The workload must outlive both objects. */
#pragma once

#include "sim/input/batch.h"

enum { SC_SHUFFLE_BYTES = 64 << 20 };

/* Gives back all samples that were added, with every order equally likely. Those that do not fit in
 * `max_bytes` of memory wait in a temporary file. */
typedef struct ScShuffler ScShuffler;

/* `wanted` is the most samples that will be taken out. */
ScShuffler *sc_shuffler_new(const ScWorkload *workload, int64_t wanted, size_t max_bytes);
void sc_shuffler_free(ScShuffler *shuffler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScShuffler, sc_shuffler_free)

bool sc_shuffler_add(ScShuffler *shuffler, const ScBatch *batch, GError **error);

/* Nothing may be added after this. At the end, the batch has no real samples. */
ScBatch *sc_shuffler_next(ScShuffler *shuffler, GError **error);

/* The share of the samples that have been taken out. */
double sc_shuffler_progress(const ScShuffler *shuffler);

/* Keeps a uniform random choice of the samples that pass by: at most `max_samples`, and at most
 * SC_SHUFFLE_BYTES. It shows what shuffled batches are like, without a second pass. */
typedef struct ScReservoir ScReservoir;

ScReservoir *sc_reservoir_new(const ScWorkload *workload, int64_t max_samples);
void sc_reservoir_free(ScReservoir *reservoir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScReservoir, sc_reservoir_free)

void sc_reservoir_add(ScReservoir *reservoir, const ScBatch *batch);

/* How many samples it holds. */
int64_t sc_reservoir_samples(const ScReservoir *reservoir);

/* Goes through the samples again and again, each time in a new order. No batch has a sample twice,
 * so a batch is short if the reservoir holds less than one. NULL if it is empty. */
ScBatch *sc_reservoir_next(ScReservoir *reservoir);
