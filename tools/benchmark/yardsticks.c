#include "tools/benchmark/yardsticks.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 1 << 21,
    WIDTH = 128,
    IDS_PER_SAMPLE = 32,
    SAMPLES = 8192,
    STEPS = 16,
    IDS = STEPS * SAMPLES * IDS_PER_SAMPLE,
    ROWS_AHEAD = 8,
    FLOATS_PER_LINE = 16,
    KEYS = 1 << 20,
    TRIES = 3,
};

typedef float Row[WIDTH];

static double seconds_since(gint64 start)
{
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

static void look_up(Row *table, const int32_t *ids, Row *activations)
{
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        Row sum = {0};
        for (size_t i = sample * IDS_PER_SAMPLE; i < (sample + 1) * IDS_PER_SAMPLE; i++) {
            for (size_t column = 0; column < WIDTH; column += FLOATS_PER_LINE)
                __builtin_prefetch(&table[ids[i + ROWS_AHEAD]][column]);
            for (size_t column = 0; column < WIDTH; column++)
                sum[column] += table[ids[i]][column];
        }
        memcpy(activations[sample], sum, sizeof sum);
    }
}

static void update(Row *table, Row *accumulators, const int32_t *ids, Row *gradients)
{
    const float rate = 0.01F;
    for (size_t i = 0; i < (size_t)SAMPLES * IDS_PER_SAMPLE; i++) {
        for (size_t column = 0; column < WIDTH; column += FLOATS_PER_LINE) {
            __builtin_prefetch(&table[ids[i + ROWS_AHEAD]][column], 1);
            __builtin_prefetch(&accumulators[ids[i + ROWS_AHEAD]][column], 1);
        }
        float *restrict weights = table[ids[i]], *restrict squares = accumulators[ids[i]];
        const float *restrict gradient = gradients[i / IDS_PER_SAMPLE];
        for (size_t column = 0; column < WIDTH; column++) {
            squares[column] += gradient[column] * gradient[column];
            weights[column] -= rate * gradient[column] / sqrtf(squares[column]);
        }
    }
}

static Row *new_rows(size_t count, float value)
{
    Row *rows = g_aligned_alloc(count, sizeof(Row), 64);
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column < WIDTH; column++)
            rows[row][column] = value;
    return rows;
}

/* Without accumulators it only looks up. */
static double seconds_per_id(Row *table, Row *accumulators, const int32_t *ids)
{
    Row *activations = new_rows(SAMPLES, 0), *gradients = new_rows(SAMPLES, 0.5F);
    double best = G_MAXDOUBLE;
    for (int try = 0; try < TRIES; try++) {
        gint64 start = g_get_monotonic_time();
        for (size_t step = 0; step < STEPS; step++) {
            look_up(table, ids + step * SAMPLES * IDS_PER_SAMPLE, activations);
            g_assert(activations[step][step] > 0);
            if (accumulators != NULL)
                update(table, accumulators, ids + step * SAMPLES * IDS_PER_SAMPLE, gradients);
        }
        double seconds = seconds_since(start);
        best = MIN(best, seconds);
    }
    g_aligned_free(activations);
    g_aligned_free(gradients);
    return best / IDS;
}

NativeSeconds native_seconds(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree int32_t *ids = g_new(int32_t, IDS + ROWS_AHEAD);
    for (size_t i = 0; i < IDS + ROWS_AHEAD; i++)
        ids[i] = g_rand_int_range(random, 0, ROWS);
    Row *table = new_rows(ROWS, 1), *accumulators = new_rows(ROWS, 0.1F);
    NativeSeconds seconds = {.lookup = seconds_per_id(table, NULL, ids)};
    seconds.training = seconds_per_id(table, accumulators, ids);
    g_aligned_free(table);
    g_aligned_free(accumulators);
    return seconds;
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

double qsort_seconds(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint64_t *keys = g_new(uint64_t, KEYS);
    double best = G_MAXDOUBLE;
    for (int try = 0; try < TRIES; try++) {
        for (size_t i = 0; i < KEYS; i++)
            keys[i] = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        gint64 start = g_get_monotonic_time();
        qsort(keys, KEYS, sizeof *keys, compare_keys);
        double seconds = seconds_since(start);
        best = MIN(best, seconds);
    }
    return best / KEYS;
}
