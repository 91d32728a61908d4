/* How far a step's time can move with the figures of the preset that are assumed or only reported,
 * estimated from one run. `--uncertainty` finds the same range by running again. */
#pragma once

#include "config/preset.h"
#include "sim/run/result.h"

typedef struct {
    double low, high;
} ScRange;

/* The ends of a figure's range, as multiples of its value. Both are 1 for a figure that is certain,
 * as one is that the workload sets. `key` is below `machine.`, and `preset` may be NULL. */
ScRange sc_figure_range(const ScPreset *preset, const ScWorkload *workload, const char *key);

/* In seconds. The result must be that of a run that ended. */
ScRange sc_step_range(const ScResult *result);
