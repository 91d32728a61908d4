#include "sim/run/nan_source.h"

#include "sim/base/text.h"
#include "sim/run/optimizers.h"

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
    const int64_t floats = sc_state_floats(&workload->tables[table], with_slots);
    g_autofree float *state = g_new(float, floats);
    for (uint32_t i = ids->offsets[sample]; i < ids->offsets[sample + 1]; i++)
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

char *sc_nan_source(const ScStacks *stacks, const ScDevice *device, const ScTables *tables,
                    int berth, int stack, ScPass pass, const ScBatch *batch)
{
    const ScWorkload *workload = stacks->workload;
    const ScStack *of = &stacks->stacks[stack];
    const bool trained = pass == SC_PASS_BACKWARD;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    for (int feature = 0; feature < workload->feature_count; feature++) {
        int64_t width = workload->tables[workload->features[feature].table].width;
        g_ptr_array_add(rows, g_new0(float, (batch->samples * width)));
    }
    sc_device_read_activations(device, berth, stack, (float **)rows->pdata);
    for (int64_t sample = 0; sample < batch->samples; sample++)
        for (int j = 0; j < of->feature_count; j++) {
            int feature = of->features[j];
            int64_t width = workload->tables[workload->features[feature].table].width;
            if (!trained && !has_nan((float *)rows->pdata[feature] + sample * width, width))
                continue;
            int32_t id = find_row(workload, tables, batch, feature, sample, trained);
            if (!trained || id >= 0)
                return describe(workload, feature, sample, id);
        }
    return g_strdup("a NaN that reached no sample\n  ");
}
