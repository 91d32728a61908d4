/* The shapes of a workload's dense layers, which time, memory and training all start from:
 *
 *     numeric inputs -> bottom MLP --+
 *                                    +--> joined -> cross layers -> top MLP
 *     every feature's activations ---+
 */
#pragma once

#include "config/workload.h"

/* In one sample's activation. A sequence feature's rows lie end to end. */
static inline int64_t sc_floats_per_sample(const ScWorkload *workload, int feature)
{
    const ScFeature *of = &workload->features[feature];
    return of->rows_per_sample * workload->tables[of->table].width;
}

typedef enum { SC_LAYER_BOTTOM, SC_LAYER_CROSS, SC_LAYER_TOP } ScLayerKind;

/* An MLP layer is x W + b. A cross layer is x0 * (x V W + b) + x, x0 being the joined input. */
typedef struct {
    ScLayerKind kind;
    int number; /* among its kind, from 0 */
    int64_t inputs, outputs;
    int64_t rank; /* of V W; 0 in an MLP */
    bool relu;
} ScLayer;

typedef struct {
    ScLayer layers[3 * SC_MAX_DENSE_LAYERS + 1]; /* in forward order */
    int count;
    int64_t numeric_inputs;
    int64_t numeric_outputs; /* the first columns of the joined input; the activations follow */
    int64_t joined_width;
    int64_t parameters;
} ScDenseLayers;

/* With a label column the last layer has one output, the logit: it is added if missing. */
ScDenseLayers sc_dense_layers(const ScWorkload *workload);

int64_t sc_layer_parameters(const ScLayer *layer);
