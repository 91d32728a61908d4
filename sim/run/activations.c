#include "sim/run/activations.h"

#include "config/dense_layers.h"
#include "sim/base/text.h"

typedef struct {
    const ScDeviceStack *device;
    int batch_slot;
    float *const *by_feature;
} Transfer;

static int64_t true_width(const ScDeviceStack *device, int position)
{
    const ScWorkload *workload = device->stacks->workload;
    return workload->tables[workload->features[device->plan->stack->features[position]].table]
        .width;
}

static float *new_padded_rows(const ScDeviceStack *device)
{
    return g_new(float, (device->plan->shape.rows * device->plan->shape.width));
}

static void copy_rows(const Transfer *transfer, int core, float *padded, bool to_padded)
{
    const ScStackPlan *plan = transfer->device->plan;
    for (int j = 0; j < plan->stack->feature_count; j++) {
        const int64_t width = true_width(transfer->device, j),
                      rows = sc_stack_feature_rows(plan->stack, j);
        float *plain = transfer->by_feature[plan->stack->features[j]] + core * rows * width;
        for (int64_t i = 0; i < rows; i++, plain += width, padded += plan->shape.width)
            memcpy(to_padded ? padded : plain, to_padded ? plain : padded, width * sizeof *plain);
    }
}

static void clear_padding(const ScDeviceStack *device, float *padded)
{
    const ScStackPlan *plan = device->plan;
    for (int j = 0; j < plan->stack->feature_count; j++) {
        const int64_t width = true_width(device, j);
        for (int64_t i = 0; i < sc_stack_feature_rows(plan->stack, j);
             i++, padded += plan->shape.width)
            memset(padded + width, 0, (plan->shape.width - width) * sizeof *padded);
    }
}

static void read_core(void *data, int core)
{
    const Transfer *transfer = data;
    g_autofree float *padded = new_padded_rows(transfer->device);
    sc_device_read_activations(transfer->device, transfer->batch_slot, core, padded);
    copy_rows(transfer, core, padded, false);
}

/* Without arrays, the gradients are the activations. */
static void write_core(void *data, int core)
{
    const Transfer *transfer = data;
    g_autofree float *padded = new_padded_rows(transfer->device);
    if (transfer->by_feature != NULL)
        copy_rows(transfer, core, padded, true);
    else
        sc_device_read_activations(transfer->device, transfer->batch_slot, core, padded);
    clear_padding(transfer->device, padded);
    sc_device_write_gradients(transfer->device, transfer->batch_slot, core, padded);
}

void sc_activations_read(const ScDeviceStack *device, int batch_slot, float *const *by_feature)
{
    sc_machine_for_each_core(sc_runner_machine(device->runner), read_core,
                             &(Transfer){device, batch_slot, by_feature});
}

void sc_gradients_write(const ScDeviceStack *device, int batch_slot, float *const *by_feature)
{
    sc_machine_for_each_core(sc_runner_machine(device->runner), write_core,
                             &(Transfer){device, batch_slot, by_feature});
}

static bool has_nan(const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (isnan(values[i]))
            return true;
    return false;
}

/* The first of the sample's IDs whose row holds a NaN, or -1. */
static int32_t find_row(const ScWorkload *workload, const ScTables *tables, const ScBatch *batch,
                        int feature, int64_t sample, bool with_slots)
{
    const ScFeatureBatch *ids = &batch->features[feature];
    const int table = workload->features[feature].table;
    const int64_t rows = workload->features[feature].rows_per_sample;
    const int64_t floats = sc_table_state_floats(&workload->tables[table], with_slots);
    g_autofree float *state = g_new(float, floats);
    for (uint32_t i = ids->offsets[sample * rows]; i < ids->offsets[(sample + 1) * rows]; i++)
        if (sc_tables_read_row(tables, table, ids->ids[i], with_slots, state) &&
            has_nan(state, floats))
            return ids->ids[i];
    return -1;
}

static char *describe(const ScWorkload *workload, int feature, int64_t sample, int32_t id)
{
    const ScFeature *of = &workload->features[feature];
    g_autofree char *row = id < 0 ? g_strdup("")
                                  : g_strdup_printf(", through ID %d of table %s", id,
                                                    workload->tables[of->table].name);
    return g_strdup_printf("NaN first in sample %s of feature %s%s\n  ", sc_grouped(sample).text,
                           of->name, row);
}

char *sc_describe_nan_source(const ScDeviceStack *device, const ScTables *tables, int batch_slot,
                             ScPass pass, const ScBatch *batch)
{
    const ScWorkload *workload = device->stacks->workload;
    const ScStack *stack = device->plan->stack;
    const bool trained = pass == SC_PASS_BACKWARD;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    for (int feature = 0; feature < workload->feature_count; feature++)
        g_ptr_array_add(rows,
                        g_new0(float, (batch->samples * sc_floats_per_sample(workload, feature))));
    sc_activations_read(device, batch_slot, (float **)rows->pdata);
    for (int64_t sample = 0; sample < batch->samples; sample++)
        for (int j = 0; j < stack->feature_count; j++) {
            int feature = stack->features[j];
            int64_t floats = sc_floats_per_sample(workload, feature);
            if (!trained && !has_nan((float *)rows->pdata[feature] + sample * floats, floats))
                continue;
            int32_t id = find_row(workload, tables, batch, feature, sample, trained);
            if (!trained || id >= 0)
                return describe(workload, feature, sample, id);
        }
    return g_strdup("a NaN that reached no sample\n  ");
}
