#include "sim/input/random.h"

#include <math.h>

enum { SERIES_TERMS = 20 };

/* frexp, ldexp and floor are exact, and so the same on every host. */
double sc_portable_pow(double base, double exponent)
{
    int octaves;
    double fraction = frexp(base, &octaves);
    double z = (fraction - 1) / (fraction + 1), series = 0;
    for (int n = SERIES_TERMS; n >= 0; n--)
        series = series * z * z + 1.0 / (2 * n + 1);
    double power_of_two = exponent * (octaves + 2 * z * series / G_LN2);

    double whole = floor(power_of_two), rest = (power_of_two - whole) * G_LN2, result = 1;
    for (int n = SERIES_TERMS; n > 0; n--)
        result = 1 + result * rest / n;
    return ldexp(result, (int)whole);
}

ScSampler *sc_sampler_new(const GArray *runs)
{
    uint32_t count = runs->len;
    ScSampler *sampler = g_malloc(sizeof *sampler + count * sizeof(ScAliasSlot));
    g_autofree double *load = g_new(double, count); /* in slots */
    /* Runs that fill less than a slot are stacked from the front, the others from the back. */
    g_autofree uint32_t *order = g_new(uint32_t, count);
    uint32_t light_end = 0, heavy_start = count;

    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += g_array_index(runs, ScValueRange, i).weight;
    sampler->slot_count = count;
    for (uint32_t i = 0; i < count; i++) {
        ScValueRange run = g_array_index(runs, ScValueRange, i);
        sampler->slots[i] = (ScAliasSlot){0, {{run.first, run.count}, {run.first, run.count}}};
        load[i] = run.weight / total * count;
        order[load[i] < 1 ? light_end++ : --heavy_start] = i;
    }
    while (light_end > 0 && heavy_start < count) {
        uint32_t light = order[--light_end], heavy = order[heavy_start];
        sampler->slots[light].threshold = (uint32_t)(MAX(load[light], 0) * 0x1p32);
        sampler->slots[light].runs[0] = sampler->slots[heavy].runs[1];
        load[heavy] -= 1 - load[light];
        if (load[heavy] < 1)
            order[light_end++] = order[heavy_start++];
    }
    return sampler;
}
