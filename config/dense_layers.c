#include "config/dense_layers.h"

int64_t sc_layer_parameters(const ScLayer *layer)
{
    if (layer->kind == SC_LAYER_CROSS)
        return (layer->inputs + layer->outputs) * layer->rank + layer->outputs;
    return (layer->inputs + 1) * layer->outputs;
}

static int64_t add_layer(ScDenseLayers *model, ScLayer layer)
{
    model->layers[model->count++] = layer;
    model->parameters += sc_layer_parameters(&layer);
    return layer.outputs;
}

static int64_t add_mlp(ScDenseLayers *model, ScLayerKind kind, const ScMlp *mlp, int64_t width)
{
    for (int i = 0; i < mlp->count; i++)
        width = add_layer(model, (ScLayer){kind, i, width, mlp->widths[i], 0, true});
    return width;
}

ScDenseLayers sc_dense_layers(const ScWorkload *workload)
{
    const ScDenseConfig *dense = &workload->dense;
    ScDenseLayers model = {.numeric_inputs = dense->numeric_inputs};
    model.numeric_outputs =
        add_mlp(&model, SC_LAYER_BOTTOM, &dense->bottom_mlp, model.numeric_inputs);

    int64_t width = model.numeric_outputs;
    for (int i = 0; i < workload->feature_count; i++)
        width += sc_floats_per_sample(workload, i);
    model.joined_width = width;
    for (int i = 0; i < dense->cross_layers; i++)
        add_layer(&model, (ScLayer){SC_LAYER_CROSS, i, width, width, dense->cross_rank, false});

    int top_layers = dense->top_mlp.count;
    width = add_mlp(&model, SC_LAYER_TOP, &dense->top_mlp, width);
    if (dense->label_column && (top_layers == 0 || width != 1))
        add_layer(&model, (ScLayer){SC_LAYER_TOP, top_layers++, width, 1, 0, false});
    if (top_layers > 0)
        model.layers[model.count - 1].relu = false;
    return model;
}
