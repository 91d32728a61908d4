#include "sim/verify/weights.h"

#include <math.h>

#include "isa/floats.h"
#include "sim/base/status.h"
#include "sim/input/npy.h"

enum { LANES = 8, INT8_LARGEST = 127 };

typedef uint32_t Words __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t Integers __attribute__((vector_size(4 * LANES)));
typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

struct ScWeights {
    const ScTable *table;
    ScArray *file; /* NULL if seeded */
    uint64_t key;
    uint32_t *column_keys;
    float unit; /* takes a 32-bit integer to the range of the seeded values */
    float scale;
    void (*generate)(const ScWeights *weights, uint64_t row_key, float *out);
};

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

/* Every lookup of an unwritten row comes here, so the row's key only picks a multiplicative hash,
 * which then takes three operations per vector of columns. */
static inline __attribute__((always_inline)) void generate(const ScWeights *weights,
                                                           uint64_t row_key, float *out)
{
    const uint32_t flip = (uint32_t)row_key, factor = (uint32_t)(row_key >> 32) | 1;
    const uint32_t *keys = weights->column_keys;
    const int64_t width = weights->table->width;
    const float unit = weights->unit;
    int64_t column = 0;
#pragma GCC unroll 4
    for (; column + LANES <= width; column += LANES) {
        Integers bits = (Integers)((*(const Words *)&keys[column] ^ flip) * factor);
        *(Floats *)&out[column] = __builtin_convertvector(bits, Floats) * unit;
    }
    for (; column < width; column++)
        out[column] = (float)(int32_t)((keys[column] ^ flip) * factor) * unit;
}

static void generate_portably(const ScWeights *weights, uint64_t row_key, float *out)
{
    generate(weights, row_key, out);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void generate_with_avx2(const ScWeights *weights,
                                                               uint64_t row_key, float *out)
{
    generate(weights, row_key, out);
}
#endif

static void choose_generator(ScWeights *weights, bool portable G_GNUC_UNUSED)
{
    weights->generate = generate_portably;
#ifdef __x86_64__
    if (!portable && __builtin_cpu_supports("avx2"))
        weights->generate = generate_with_avx2;
#endif
}

/* Uniform within 1 / sqrt(width) of zero, so that a row's length does not depend on its width. */
static void seed_weights(ScWeights *weights, int64_t seed)
{
    const ScTable *table = weights->table;
    weights->key = mix((uint64_t)seed + 1);
    for (const char *letter = table->name; *letter != '\0'; letter++)
        weights->key = mix(weights->key + (unsigned char)*letter);
    weights->column_keys = g_new(uint32_t, table->width);
    for (int64_t column = 0; column < table->width; column++)
        weights->column_keys[column] = (uint32_t)mix(~weights->key + (uint64_t)column);
    weights->unit = 0x1p-31F / sqrtf((float)table->width);
}

static bool load_weights(ScWeights *weights, GError **error)
{
    const ScTable *table = weights->table;
    weights->file = sc_npy_load(table->weights, SC_NPY_F32, error);
    if (weights->file == NULL) {
        g_prefix_error(error, "%s: the weights of table %s: ", table->place, table->name);
        return false;
    }
    const ScArray *file = weights->file;
    if (file->rank == 2 && file->shape[0] == table->vocab && file->shape[1] == table->width)
        return true;
    g_autofree char *shape = sc_array_shape_text(file);
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "%s: table %s needs weights of shape [vocab, width] = [%" G_GINT64_FORMAT
                ", %" G_GINT64_FORMAT "], but %s holds %s",
                table->place, table->name, table->vocab, table->width, table->weights, shape);
    return false;
}

static bool find_int8_scale(ScWeights *weights, GError **error)
{
    float largest = weights->unit * 0x1p31F;
    for (int64_t i = 0; weights->file != NULL && i < weights->file->count; i++) {
        float value = ((const float *)weights->file->data)[i];
        if (!isfinite(value)) {
            const ScTable *table = weights->table;
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "%s: table %s is int8, which cannot hold the %g in row %" G_GINT64_FORMAT
                        " of %s",
                        table->place, table->name, value, i / table->width, table->weights);
            return false;
        }
        largest = MAX(largest, fabsf(value));
    }
    if (isnormal(largest / INT8_LARGEST))
        weights->scale = largest / INT8_LARGEST;
    return true;
}

ScWeights *sc_weights_new(const ScWorkload *workload, int table, bool portable, GError **error)
{
    g_autoptr(ScWeights) weights = g_new0(ScWeights, 1);
    weights->table = &workload->tables[table];
    weights->scale = 1;
    choose_generator(weights, portable);
    if (weights->table->weights == NULL)
        seed_weights(weights, workload->seed);
    else if (!load_weights(weights, error))
        return NULL;
    if (weights->table->dtype == SC_DTYPE_INT8 && !find_int8_scale(weights, error))
        return NULL;
    return g_steal_pointer(&weights);
}

void sc_weights_free(ScWeights *weights)
{
    g_clear_pointer(&weights->file, sc_array_free);
    g_free(weights->column_keys);
    g_free(weights);
}

const ScTable *sc_weights_table(const ScWeights *weights)
{
    return weights->table;
}

void sc_weights_row(const ScWeights *weights, int64_t id, float *out)
{
    int64_t width = weights->table->width;
    if (weights->file != NULL)
        memcpy(out, (const float *)weights->file->data + id * width, width * sizeof *out);
    else
        weights->generate(weights, mix(weights->key + (uint64_t)id * 0x9e3779b97f4a7c15), out);
}

float sc_weights_scale(const ScWeights *weights)
{
    return weights->scale;
}

void sc_weights_encode(const ScWeights *weights, const float *values, int64_t count, void *stored)
{
    switch (weights->table->dtype) {
    case SC_DTYPE_F32:
        memcpy(stored, values, count * sizeof *values);
        break;
    case SC_DTYPE_BF16:
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)stored)[i] = sc_f32_to_bf16(values[i]);
        break;
    case SC_DTYPE_F16:
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)stored)[i] = sc_f32_to_f16(values[i]);
        break;
    case SC_DTYPE_INT8:
        for (int64_t i = 0; i < count; i++)
            ((int8_t *)stored)[i] = (int8_t)lrintf(values[i] / weights->scale);
        break;
    }
}

void sc_weights_decode(const ScWeights *weights, const void *stored, int64_t count, float *values)
{
    switch (weights->table->dtype) {
    case SC_DTYPE_F32:
        memcpy(values, stored, count * sizeof *values);
        break;
    case SC_DTYPE_BF16:
        for (int64_t i = 0; i < count; i++)
            values[i] = sc_bf16_to_f32(((const uint16_t *)stored)[i]);
        break;
    case SC_DTYPE_F16:
        for (int64_t i = 0; i < count; i++)
            values[i] = sc_f16_to_f32(((const uint16_t *)stored)[i]);
        break;
    case SC_DTYPE_INT8:
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)((const int8_t *)stored)[i] * weights->scale;
        break;
    }
}

void sc_weights_round(const ScWeights *weights, float *values, int64_t count)
{
    enum { CHUNK = 64 };
    uint16_t stored[CHUNK];
    for (int64_t i = 0; i < count && weights->table->dtype != SC_DTYPE_F32; i += CHUNK) {
        sc_weights_encode(weights, values + i, MIN(CHUNK, count - i), stored);
        sc_weights_decode(weights, stored, MIN(CHUNK, count - i), values + i);
    }
}
