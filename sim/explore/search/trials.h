/* The search for one grouping's limits, minibatching and operand staging. Private to `tune`. */
#pragma once

#include "sim/explore/search/choice.h"
#include "sim/explore/search/tune.h"

/* The best of some runs. */
typedef struct {
    ScChoice choice;
    char **changes; /* NULL before the first run */
    ScPoint point;
    double seconds; /* infinite if it does not run, or drops too much */
    int64_t runs;
} ScTrial;

void sc_trial_clear(ScTrial *trial);

/* Infinite unless the point ran and dropped no more than it may. */
double sc_admissible_seconds(const ScPoint *point, const ScTuneRequest *request);

/* Whether a time is enough of a gain, 2%, to be worth changing a setting. */
bool sc_is_faster(double seconds, double than);

ScTrial sc_trial_run(const ScStackLayout *layout, const ScTuneRequest *request,
                     const ScChoice *choice);

/* One run, of the likeliest choice: limits at their targets, or minibatches if that does not fit.
 */
ScTrial sc_trial_quickly(const ScStackLayout *layout, const ScTuneRequest *request);

/* The thorough search has this many independent parts. */
enum { SC_TRIAL_PARTS = 12 };

/* What is far slower than the grouping's `quick` trial is not pursued. */
ScTrial sc_trial_thoroughly(const ScStackLayout *layout, const ScTuneRequest *request, int part,
                            const ScTrial *quick);
