/* Statistics of a need that is seen once per batch, and how high it may go in batches to come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const double *values; /* in the order seen, `stride` apart */
    int64_t stride, count;
    int64_t
        independent;   /* fewer than `count` if the values come from the same samples reshuffled */
    double unit;       /* values are multiples of it */
    int64_t per_batch; /* how many such values a batch has: its need is their maximum */
} ScSeries;

static inline double sc_series_at(ScSeries series, int64_t i)
{
    return series.values[i * series.stride];
}

/* A level that all of the next `horizon` batches stay under, but for a chance of `risk`. It is at
 * least the largest value seen, and higher if the series is short or drifts. */
double sc_tail_bound(ScSeries series, int64_t horizon, double risk);

/* Whether the largest value lies where the others' tail would put it less than once in 1,000. */
bool sc_tail_has_outlier(ScSeries series);

/* The linear trend from the first value to the last, over the mean; 0 unless it is clear. */
double sc_series_drift(ScSeries series);
