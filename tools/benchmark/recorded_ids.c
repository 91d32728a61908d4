#include "tools/benchmark/recorded_ids.h"

#include <errno.h>
#include <string.h>

#include "sim/input/npy.h"
#include "sim/input/source.h"

static void add_batch(GPtrArray *arrays, const ScWorkload *workload, const ScBatch *batch)
{
    for (int i = 0; i < batch->feature_count; i++) {
        const ScFeatureBatch *feature = &batch->features[i];
        int64_t shape[] = {workload->steps * batch->samples, feature->offsets[1]};
        if (batch->step == 0)
            g_ptr_array_add(arrays, sc_array_new(workload->features[i].name, SC_NPY_I32, 2, shape));
        const ScArray *array = arrays->pdata[i];
        int64_t count = batch->samples * shape[1];
        memcpy((int32_t *)array->data + batch->step * count, feature->ids,
               (size_t)count * sizeof *feature->ids);
    }
}

bool record_ids(const char *workload_path, int steps, const char *npz_path, GError **error)
{
    g_autofree char *setting = g_strdup_printf("steps=%d", steps);
    g_autoptr(ScWorkload) workload =
        sc_workload_load(workload_path, (const char *[]){setting, NULL}, error);
    g_autoptr(ScSource) source = workload != NULL ? sc_source_open(workload, error) : NULL;
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)sc_array_free);
    for (int step = 0; step < steps; step++) {
        g_autoptr(ScBatch) batch = source != NULL ? sc_source_next(source, error) : NULL;
        if (batch == NULL)
            return false;
        add_batch(arrays, workload, batch);
    }

    FILE *file = fopen(npz_path, "wb");
    bool written = file != NULL && sc_npz_write(file, arrays, error);
    if ((file == NULL || fclose(file) != 0) && *error == NULL)
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "%s: %s", npz_path,
                    g_strerror(errno));
    return written && *error == NULL;
}
