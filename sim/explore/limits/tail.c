/* A batch's need is a maximum over partitions of sums over samples, so it is modelled as Gumbel:
 * P(need > x) falls by a factor of e with each `scale` that x grows. Sums of bounded terms fall
 * faster than that, which leaves the estimate on the safe side. */
#include "sim/explore/limits/tail.h"

#include <glib.h>
#include <math.h>

enum { FEWEST_FOR_A_SPREAD = 8, FEWEST_FOR_A_TREND = 8, FEWEST_FOR_A_TAIL = 30 };

#define EULER_GAMMA 0.5772156649015329
#define OUTLIER_CHANCE 1e-3
#define CLEAR_TREND_ERRORS 4.0 /* standard errors of the slope */
#define SMALLEST_DRIFT 0.03

typedef struct {
    double count, mean, variance, max;
} Moments;

typedef struct {
    double location, scale;
} Gumbel;

/* `skip` is an index to leave out, or -1. */
static Moments moments_of(ScSeries series, int64_t skip)
{
    Moments moments = {0};
    double squares = 0;
    for (int64_t i = 0; i < series.count; i++) {
        if (i == skip)
            continue;
        double deviation = sc_series_at(series, i) - moments.mean;
        moments.mean += deviation / ++moments.count;
        squares += deviation * (sc_series_at(series, i) - moments.mean);
        moments.max = MAX(moments.max, sc_series_at(series, i));
    }
    moments.variance = moments.count > 1 ? squares / (moments.count - 1) : 0;
    return moments;
}

/* By moments. Few values get a scale that is one standard error wider. */
static Gumbel fit(Moments moments, double unit, double independent)
{
    /* Equal values may hide a spread below their unit, and a handful show little of any: those get
     * at least the spread of a Poisson count. */
    double variance = MAX(moments.variance, unit * unit / 12);
    if (independent < FEWEST_FOR_A_SPREAD)
        variance = MAX(variance, moments.mean);
    double scale = sqrt(6 * variance) / G_PI *
                   (independent < FEWEST_FOR_A_TAIL ? 1 + 1 / sqrt(independent) : 1);
    return (Gumbel){moments.mean - EULER_GAMMA * scale, scale};
}

static double level(Gumbel gumbel, double draws, double risk)
{
    return gumbel.location + gumbel.scale * log(draws / -log1p(-risk));
}

double sc_tail_bound(ScSeries series, int64_t horizon, double risk)
{
    Moments moments = moments_of(series, -1);
    Gumbel gumbel = fit(moments, series.unit, (double)series.independent);
    double draws = (double)horizon * (double)series.per_batch;
    /* Where the largest value is beyond the fit, the tail is carried on from that value. */
    double from_largest = moments.max + gumbel.scale * log(MAX(draws / moments.count, 1));
    /* A need that moved across the sample may move as far again, and upward. */
    double drift = fabs(sc_series_drift(series)) * moments.mean;
    return MAX(level(gumbel, draws, risk), from_largest) + drift;
}

bool sc_tail_has_outlier(ScSeries series)
{
    if (series.count <= FEWEST_FOR_A_SPREAD)
        return false;
    int64_t largest = 0;
    for (int64_t i = 1; i < series.count; i++)
        if (sc_series_at(series, i) > sc_series_at(series, largest))
            largest = i;
    Gumbel others = fit(moments_of(series, largest), series.unit, (double)series.count - 1);
    return sc_series_at(series, largest) > level(others, (double)series.count, OUTLIER_CHANCE);
}

double sc_series_drift(ScSeries series)
{
    Moments moments = moments_of(series, -1);
    if (series.count < FEWEST_FOR_A_TREND || moments.variance == 0)
        return 0;
    double n = moments.count, products = 0;
    for (int64_t i = 0; i < series.count; i++)
        products += ((double)i - (n - 1) / 2) * (sc_series_at(series, i) - moments.mean);
    double spread = n * (n * n - 1) / 12;
    double slope = products / spread;
    double residual = MAX(moments.variance * (n - 1) - slope * products, 0) / (n - 2);
    double drift = slope * (n - 1) / moments.mean;
    /* Student's correction, to first order: few batches tell their own noise poorly. */
    double errors =
        CLEAR_TREND_ERRORS * (1 + (1 + CLEAR_TREND_ERRORS * CLEAR_TREND_ERRORS) / (4 * (n - 2)));
    bool clear = fabs(slope) > errors * sqrt(residual / spread);
    return clear && fabs(drift) >= SMALLEST_DRIFT ? drift : 0;
}
