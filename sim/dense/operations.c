#include "sim/dense/operations.h"

#include "config/dense_layers.h"
#include "sim/compile/dense_memory.h"

/* An optimizer's arithmetic for each f32 that it reads. */
enum { UPDATE_OPERATIONS = 4, ID_BYTES = 4 };

ScOperation *sc_operations_add(ScOperations *operations, ScOperationKind kind, ScDensePhase phase,
                               char *name)
{
    ScOperation operation = {.kind = kind, .phase = phase, .table = -1};
    operation.name = name;
    g_array_append_val(operations->list, operation);
    return &g_array_index(operations->list, ScOperation, operations->list->len - 1);
}

static void add_wait(ScOperations *operations, ScDensePhase phase, double microseconds)
{
    if (microseconds > 0)
        sc_operations_add(operations, SC_OPERATION_WAIT, phase,
                          g_strconcat("dense ", sc_dense_phase_name(phase), NULL))
            ->wait = sc_picos(microseconds / 1e6);
}

static void add_tables(ScOperations *operations, const ScWorkload *workload, bool scatters)
{
    for (int i = 0; i < workload->table_count; i++) {
        const ScTable *table = &workload->tables[i];
        if (table->placement != SC_PLACEMENT_TENSORCORE)
            continue;
        char *name = g_strconcat(table->name, scatters ? " scatter-add" : " gather", NULL);
        ScOperation *operation =
            sc_operations_add(operations, SC_OPERATION_KERNEL, SC_DENSE_TABLES, name);
        operation->table = i;
        operation->scatters = scatters;
    }
}

/* Every device sums the gradients of what it holds in full, and then updates all of it. */
static void add_update(ScOperations *operations, const ScWorkload *workload, int64_t parameters)
{
    const ScMachineConfig *machine = &workload->machine;
    ScReplicaBytes layers = sc_layers_replica_bytes(&workload->dense, parameters);
    uint64_t gradient = layers.gradient;
    uint64_t read = layers.optimizer_state;
    uint64_t written = layers.optimizer_state + layers.values;
    for (int i = 0; i < workload->table_count; i++) {
        if (workload->tables[i].placement != SC_PLACEMENT_TENSORCORE)
            continue;
        ScReplicaBytes table = sc_table_replica_bytes(&workload->tables[i]);
        gradient += table.gradient;
        read += table.optimizer_state + table.values;
        written += table.optimizer_state + table.values;
    }
    if (gradient == 0)
        return;
    operations->all_reduce = sc_all_reduce(machine, gradient);
    if (operations->all_reduce.stage_count > 0)
        sc_operations_add(operations, SC_OPERATION_ALL_REDUCE, SC_DENSE_ALL_REDUCE,
                          g_strdup("all-reduce"));
    double devices = (double)machine->devices_per_chip;
    sc_operations_add(operations, SC_OPERATION_KERNEL, SC_DENSE_UPDATE, g_strdup("update"))
        ->kernel = sc_streaming_pipeline(
        &machine->tensorcore, devices * (double)(read + gradient), devices * (double)written,
        devices * (double)read / SC_F32_BYTES * UPDATE_OPERATIONS, 0);
}

static void clear_operation(void *operation)
{
    g_free(((ScOperation *)operation)->name);
}

ScOperations *sc_operations_new(const ScWorkload *workload, GError **error)
{
    const ScDenseConfig *dense = &workload->dense;
    bool training = workload->mode == SC_MODE_TRAIN;
    bool measured = sc_dense_is_measured(dense);
    g_autoptr(ScOperations) operations = g_new0(ScOperations, 1);
    operations->list = g_array_new(FALSE, FALSE, sizeof(ScOperation));
    g_array_set_clear_func(operations->list, clear_operation);

    add_tables(operations, workload, false);
    if (!measured && !sc_operations_add_layers(operations, workload, error))
        return NULL;
    add_wait(operations, SC_DENSE_FORWARD, dense->forward_us);
    if (training) {
        add_wait(operations, SC_DENSE_BACKWARD, dense->backward_us);
        add_tables(operations, workload, true);
        add_update(operations, workload, measured ? 0 : sc_dense_layers(workload).parameters);
    }
    return g_steal_pointer(&operations);
}

void sc_operations_free(ScOperations *operations)
{
    g_array_unref(operations->list);
    g_free(operations);
}

/* On the chip that has the most, since the others wait for it. */
static double count_lookups(const ScWorkload *workload, const ScBatch *batch, int table,
                            double *samples)
{
    g_autofree int64_t *lookups = g_new0(int64_t, workload->machine.chips);
    int64_t most = 0;
    for (int f = 0; f < workload->feature_count; f++) {
        if (workload->features[f].table != table)
            continue;
        const uint32_t *offsets = batch->features[f].offsets;
        int64_t per_chip =
            batch->samples / workload->machine.chips * workload->features[f].rows_per_sample;
        for (int64_t chip = 0; chip < workload->machine.chips; chip++) {
            lookups[chip] += offsets[(chip + 1) * per_chip] - offsets[chip * per_chip];
            most = MAX(most, lookups[chip]);
        }
        *samples += (double)per_chip;
    }
    return (double)most;
}

/* A gather reads each row that it needs, or the whole table once if VMEM holds it and that is less.
 * A scatter-add reads and rewrites rows of a dense gradient, which it then stores. */
static ScPipeline table_kernel(const ScWorkload *workload, const ScBatch *batch,
                               const ScOperation *operation)
{
    const ScTensorCoreConfig *config = &workload->machine.tensorcore;
    const ScTable *table = &workload->tables[operation->table];
    double samples = 0;
    double lookups = count_lookups(workload, batch, operation->table, &samples);
    double activations = samples * (double)table->width * SC_F32_BYTES;
    ScReplicaBytes replica = sc_table_replica_bytes(table);
    double whole = (double)(operation->scatters ? replica.gradient : replica.values);
    double by_row = lookups * whole / (double)table->vocab;
    bool resident = whole <= (double)config->vmem_bytes;
    double copies = whole * (double)config->cores;
    double operations = 2 * lookups * (double)table->width;
    if (!operation->scatters)
        return sc_streaming_pipeline(config,
                                     lookups * ID_BYTES + (resident ? MIN(copies, by_row) : by_row),
                                     activations, operations, lookups);
    double rewritten = resident ? 0 : by_row;
    return sc_streaming_pipeline(config, lookups * ID_BYTES + activations + rewritten,
                                 whole * (double)workload->machine.devices_per_chip + rewritten,
                                 operations, 2 * lookups);
}

void sc_operations_set_batch(ScOperations *operations, const ScWorkload *workload,
                             const ScBatch *batch)
{
    for (guint i = 0; i < operations->list->len; i++) {
        ScOperation *operation = &g_array_index(operations->list, ScOperation, i);
        if (operation->table >= 0)
            operation->kernel = table_kernel(workload, batch, operation);
    }
}
