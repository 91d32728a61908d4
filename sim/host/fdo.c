/* Records FDO statistics and writes them; fdo_read.c takes limits from them. */
#include "sim/host/fdo.h"

#include <inttypes.h>
#include <string.h>

#include "sim/input/npy.h"

struct ScFdo {
    const ScStacks *stacks;
    GPtrArray *arrays; /* of ScArray *, by key and then by stack, as in the files */
};

const char *sc_fdo_suffix(ScFdoKey key)
{
    static const char *const suffixes[] = {"_max_ids", "_max_unique_ids", "_required_buffer_size",
                                           "_id_drop_counters"};
    return suffixes[key];
}

bool sc_fdo_key_needs_guard(const char *key)
{
    return key[0] != '\0' && strchr("=+-@\t\r", key[0]) != NULL;
}

ScFdo *sc_fdo_new(const ScStacks *stacks)
{
    ScFdo *fdo = g_new(ScFdo, 1);
    fdo->stacks = stacks;
    fdo->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)sc_array_free);
    int64_t devices = stacks->cores / stacks->cores_per_device;
    for (ScFdoKey key = 0; key < SC_FDO_KEYS; key++)
        for (int k = 0; k < stacks->count; k++) {
            g_autofree char *name = g_strconcat(stacks->stacks[k].name, sc_fdo_suffix(key), NULL);
            int64_t length = (key == SC_FDO_BUFFER_SIZE ? 1 : devices) * stacks->cores;
            int rank = key == SC_FDO_DROPPED_IDS ? 0 : 1;
            g_ptr_array_add(fdo->arrays, sc_array_new(name, SC_NPY_I64, rank, &length));
        }
    return fdo;
}

void sc_fdo_free(ScFdo *fdo)
{
    if (fdo == NULL)
        return;
    g_ptr_array_unref(fdo->arrays);
    g_free(fdo);
}

static void raise_value(ScFdo *fdo, ScFdoKey key, int stack, int64_t index, int64_t value)
{
    const ScArray *array = g_ptr_array_index(fdo->arrays, key * fdo->stacks->count + stack);
    int64_t *values = array->data;
    values[index] = MAX(values[index], value);
}

void sc_fdo_record(ScFdo *fdo, const ScPartitioned *partitioned)
{
    int64_t cores = fdo->stacks->cores;
    for (int k = 0; k < partitioned->count; k++) {
        const ScStackBatch *stack = &partitioned->stacks[k];
        g_autofree int64_t *required = g_new0(int64_t, cores);
        for (guint i = 0; i < stack->loads->len; i++) {
            const ScLoad *load = &g_array_index(stack->loads, ScLoad, i);
            int64_t index = load->source / fdo->stacks->cores_per_device * cores + load->owner;
            raise_value(fdo, SC_FDO_MAX_IDS, k, index, load->ids);
            raise_value(fdo, SC_FDO_MAX_UNIQUE_IDS, k, index, load->unique_ids);
            required[load->source] += sc_pad_to(load->ids, SC_CSR_ALIGNMENT);
        }
        for (int64_t source = 0; source < cores; source++)
            raise_value(fdo, SC_FDO_BUFFER_SIZE, k, source, required[source]);
        raise_value(fdo, SC_FDO_DROPPED_IDS, k, 0, stack->need.dropped_ids);
    }
}

static void write_key(const char *key, FILE *file)
{
    g_autoptr(GString) cell = g_string_new(key);
    if (sc_fdo_key_needs_guard(key))
        g_string_prepend_c(cell, '\'');
    g_string_replace(cell, "\"", "\"\"", 0);
    fprintf(file, strpbrk(key, ",\"\r\n") != NULL ? "\"%s\"" : "%s", cell->str);
}

void sc_fdo_write_csv(const ScFdo *fdo, FILE *file)
{
    fputs("key,values\r\n", file);
    for (guint a = 0; a < fdo->arrays->len; a++) {
        const ScArray *array = g_ptr_array_index(fdo->arrays, a);
        const int64_t *values = array->data;
        write_key(array->name, file);
        for (int64_t i = 0; i < array->count; i++)
            fprintf(file, "%c%" PRId64, i == 0 ? ',' : ' ', values[i]);
        fputs("\r\n", file);
    }
}

bool sc_fdo_write_npz(const ScFdo *fdo, FILE *file, GError **error)
{
    return sc_npz_write(file, fdo->arrays, error);
}
