#include "sim/compile/dense_memory.h"

#include "config/dense_layers.h"
#include "sim/compile/shape.h"

/* Training keeps every output for the backward pass; inference needs two layers' at a time. */
static uint64_t output_bytes_per_sample(const ScDenseLayers *model, bool training)
{
    int64_t all = 0;
    int64_t widest = 0;
    for (int i = 0; i < model->count; i++) {
        const ScLayer *layer = &model->layers[i];
        int64_t kept = layer->outputs + (layer->rank ? layer->rank + layer->outputs : 0);
        all += kept;
        widest = MAX(widest, kept);
    }
    return SC_BF16_BYTES * (uint64_t)(model->joined_width + 2 * widest + (training ? all : 0));
}

ScReplicaBytes sc_table_replica_bytes(const ScTable *table)
{
    int64_t slot_floats = sc_state_floats(&table->optimizer, table->width) - table->width;
    return (ScReplicaBytes){table->vocab * table->width * sc_dtype_bytes(table->dtype),
                            table->vocab * table->width * SC_F32_BYTES,
                            table->vocab * slot_floats * SC_F32_BYTES};
}

ScReplicaBytes sc_layers_replica_bytes(const ScDenseConfig *dense, int64_t parameters)
{
    double copy = sc_matrix_dtype_bytes(dense->dtype) * (double)parameters;
    return (ScReplicaBytes){(uint64_t)copy, parameters * SC_BF16_BYTES,
                            parameters * SC_F32_BYTES * (1 + dense->optimizer)};
}

static uint64_t resident_bytes(ScReplicaBytes replica, bool training)
{
    return replica.values + (training ? replica.gradient + replica.optimizer_state : 0);
}

ScDenseMemory sc_dense_memory(const ScWorkload *workload)
{
    bool training = workload->mode == SC_MODE_TRAIN;
    ScDenseMemory memory = {0};
    for (int i = 0; i < workload->table_count; i++) {
        const ScTable *table = &workload->tables[i];
        if (table->placement == SC_PLACEMENT_TENSORCORE)
            memory.table_bytes += resident_bytes(sc_table_replica_bytes(table), training);
    }
    ScDenseLayers model = sc_dense_layers(workload);
    if (model.count == 0)
        return memory;
    int64_t devices = workload->machine.chips * workload->machine.devices_per_chip;
    memory.weight_bytes =
        resident_bytes(sc_layers_replica_bytes(&workload->dense, model.parameters), training);
    memory.activation_bytes =
        output_bytes_per_sample(&model, training) * (workload->batch_size / devices);
    return memory;
}
