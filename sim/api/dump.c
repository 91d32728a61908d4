/* The values of a run, as npy files. */
#include <errno.h>
#include <string.h>

#include "config/dense_layers.h"
#include "sim/api/run.h"
#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/input/npy.h"

static const double max_dump_bytes = 8 * 0x1p30;

struct ScDump {
    ScValueSink sink;
    const ScWorkload *workload;
    const char *path;
    const char *folder; /* where the files are until the run succeeds; NULL on ranks other than 0 */
    int64_t *feature_rows, *table_rows;
    double bytes; /* of the tables, and of the activations so far */
};

static bool check_size(double bytes, GError **error)
{
    if (bytes <= max_dump_bytes)
        return true;
    return sc_bad_input(error,
                        "--dump would write at least %s, and its limit is %s\n"
                        "  use fewer steps or smaller tables; --verify checks a run of any size",
                        sc_bytes_text(bytes).text, sc_bytes_text(max_dump_bytes).text);
}

/* A name is the user's text, and must not lead out of the folder. */
static char *file_name(const char *kind, const char *name)
{
    g_autofree char *escaped = g_uri_escape_string(name, " !\"#$&'()*+,:;<=>?@[\\]^`{|}", true);
    return g_strconcat(kind, "/", escaped, ".npy", NULL);
}

/* Opened for each call, because there may be more features than descriptors. `positions` is those
 * of a sequence, or 0. */
static bool append(const ScDump *dump, const char *name, const float *values, int64_t count,
                   int64_t positions, int64_t width, int64_t *rows, GError **error)
{
    if (dump->folder == NULL)
        return true;
    g_autofree char *path = g_build_filename(dump->folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    FILE *file = g_mkdir_with_parents(parent, 0777) ? NULL : fopen(path, *rows ? "r+e" : "we");
    bool written = file != NULL;
    if (file != NULL) {
        *rows += count;
        sc_npy_write_header(file, SC_NPY_F32, positions > 0 ? 3 : 2,
                            (int64_t[]){*rows, positions > 0 ? positions : width, width});
        written = fseek(file, 0, SEEK_END) == 0 &&
                  fwrite(values, MAX(positions, 1) * width * sizeof *values, count, file) ==
                      (size_t)count;
        written = fclose(file) == 0 && written;
    }
    if (!written)
        sc_fail(error, SC_STATUS_IO_ERROR, "cannot write %s/%s: %s", dump->path, name,
                g_strerror(errno));
    return written;
}

static bool write_activations(void *data, int feature, const float *values, GError **error)
{
    ScDump *dump = data;
    const ScWorkload *workload = dump->workload;
    const ScFeature *of = &workload->features[feature];
    g_autofree char *name = file_name("activations", of->name);
    dump->bytes +=
        (double)(workload->batch_size * sc_floats_per_sample(workload, feature) * sizeof *values);
    return check_size(dump->bytes, error) &&
           append(dump, name, values, workload->batch_size, of->input.max_sequence_length,
                  workload->tables[of->table].width, &dump->feature_rows[feature], error);
}

static bool write_table_rows(void *data, int table, const float *values, int64_t count,
                             GError **error)
{
    ScDump *dump = data;
    const ScTable *of = &dump->workload->tables[table];
    g_autofree char *name = file_name("tables", of->name);
    return append(dump, name, values, count, 0, of->width, &dump->table_rows[table], error);
}

ScDump *sc_dump_open(ScCall *call, const ScWorkload *workload, const char *path, GError **error)
{
    double table_bytes = 0, step_bytes = 0;
    for (int i = 0; workload->mode == SC_MODE_TRAIN && i < workload->table_count; i++)
        table_bytes += (double)(workload->tables[i].vocab * workload->tables[i].width * 4);
    for (int i = 0; i < workload->feature_count; i++)
        step_bytes += (double)(workload->batch_size * sc_floats_per_sample(workload, i) * 4);
    /* A file may end before `steps` does. */
    int64_t sure_steps = !sc_source_reads_data(workload) ? MAX(workload->steps, 1) : 1;
    if (!check_size(table_bytes + step_bytes * (double)sure_steps, error))
        return NULL;
    const char *folder = NULL;
    if (sc_call_rank(call) == 0 && (folder = sc_call_open_folder(call, path, error)) == NULL)
        return NULL;
    ScDump *dump = g_new(ScDump, 1);
    *dump = (ScDump){{write_activations, write_table_rows, dump},
                     workload,
                     path,
                     folder,
                     g_new0(int64_t, workload->feature_count),
                     g_new0(int64_t, workload->table_count),
                     table_bytes};
    return dump;
}

void sc_dump_free(ScDump *dump)
{
    g_free(dump->feature_rows);
    g_free(dump->table_rows);
    g_free(dump);
}

const ScValueSink *sc_dump_sink(const ScDump *dump)
{
    return &dump->sink;
}

static bool dump_array(const char *folder, const ScArray *array, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.npy", folder, array->name);
    FILE *file = fopen(path, "wb");
    if (file != NULL) {
        sc_npy_write(file, array);
        bool failed = ferror(file) != 0;
        if (fclose(file) == 0 && !failed)
            return true;
    }
    return sc_fail(error, SC_STATUS_IO_ERROR, "cannot write %s.npy: %s", array->name,
                   g_strerror(errno));
}

bool sc_call_write_buffers(ScCall *call, const ScResult *result, GError **error)
{
    const char *path = sc_call_rank(call) == 0 ? sc_call_text(call, "dump") : NULL;
    const char *folder = path != NULL ? sc_call_open_folder(call, path, error) : NULL;
    if (path != NULL && folder == NULL)
        return false;
    for (guint i = 0; result->code.arrays != NULL && i < result->code.arrays->len; i++) {
        const ScArray *array = result->code.arrays->pdata[i];
        const ScOwnBuffer *buffer = result->workload->program.buffers;
        while (strcmp(buffer->name, array->name) != 0)
            buffer++;
        FILE *file = NULL;
        if (!sc_call_open(call, buffer->to, SC_OUTPUT_ARRAY, &file, error) ||
            (folder != NULL && !dump_array(folder, array, error)))
            return false;
        if (file != NULL)
            sc_npy_write(file, array);
    }
    return true;
}
