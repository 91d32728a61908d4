/* The dense layers' values: a click model that really trains on the label column, with the
 * logistic loss. Every `dense.hold_out_every`-th sample is scored and never trained on. */
#pragma once

#include <glib.h>

#include "config/workload.h"
#include "sim/input/source.h"

typedef struct ScTrainer ScTrainer;

/* True with a label column in training mode. */
bool sc_trainer_is_wanted(const ScWorkload *workload);

/* Seeded by the workload, which must outlive it: the same batches give the same gradients. */
ScTrainer *sc_trainer_new(const ScWorkload *workload, GError **error);
void sc_trainer_free(ScTrainer *trainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScTrainer, sc_trainer_free)

/* Trains on one batch; batches come in order. For each feature f, whatever its placement,
 * `activations[f]` and `gradients[f]` are [batch_size][sc_floats_per_sample], unpadded and in input
 * order; they may be the same memory. The gradient is that of the mean loss of the samples trained
 * on, and 0 for the others. Fails on a label outside 0 to 1. */
bool sc_trainer_step(ScTrainer *trainer, const ScBatch *batch, const float *const *activations,
                     float *const *gradients, GError **error);

/* Samples are scored as their batch passes. The figures cover the later half of the steps, when
 * the model has learnt something; one that has no samples to stand on is NaN. */
typedef struct {
    int64_t trained_samples, held_out_samples;
    double training_loss;
    double held_out_loss, held_out_auc;
    double constant_loss; /* on the same held-out samples, of the training labels' mean */
} ScAccuracy;

ScAccuracy sc_trainer_accuracy(const ScTrainer *trainer);
