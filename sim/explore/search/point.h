/* What became of one variant of a workload: the few figures that searches compare. */
#pragma once

#include "sim/run/result.h"

typedef enum {
    SC_METRIC_STEP_SECONDS,
    SC_METRIC_DROPPED_IDS,
    SC_METRIC_LOOKUPS,
    SC_METRIC_SAMPLES_PER_SECOND,
    SC_METRIC_STACKS,
    /* These six are the largest of any stack. */
    SC_METRIC_MINIBATCHES,
    SC_METRIC_NEEDED_IDS,
    SC_METRIC_NEEDED_UNIQUE_IDS,
    SC_METRIC_IDS_LIMIT,
    SC_METRIC_UNIQUE_IDS_LIMIT,
    SC_METRIC_SPMEM_BYTES, /* per tile */
    SC_METRIC_HBM_BYTES,   /* per chip */
    SC_METRIC_HELD_OUT_LOSS,
    SC_METRIC_HELD_OUT_AUC,
    SC_METRIC_RMS_ERROR, /* of the activations, against f32 */
    SC_METRIC_STEP_SECONDS_LOW,
    SC_METRIC_STEP_SECONDS_HIGH,
    SC_METRIC_CACHE_HIT_RATE,
    SC_METRIC_CHIPS,
    SC_METRIC_STEP_JOULES,
    SC_METRIC_STEP_JOULES_LOW,
    SC_METRIC_STEP_JOULES_HIGH,
    SC_METRIC_SAMPLE_JOULES,
    SC_METRIC_COUNT
} ScMetric;

typedef struct {
    bool done;
    ScStatus status;
    ScBottleneckKind bottleneck;     /* if it has a step time */
    double metrics[SC_METRIC_COUNT]; /* NaN where it is not known */
    char *message;                   /* of the error, or NULL */
} ScPoint;

/* A point that is done, and knows nothing but its error, which may be NULL. */
ScPoint sc_point_of_error(const GError *error);
ScPoint sc_point_of_plan(const ScPlan *plan);
ScPoint sc_point_of_result(const ScResult *result);
void sc_point_clear(ScPoint *point);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScPoint, sc_point_clear)

/* NaN if it did not run to its end. */
static inline double sc_point_seconds(const ScPoint *point)
{
    return point->metrics[SC_METRIC_STEP_SECONDS];
}

/* A numbered point as one line of text, for a checkpoint or another process. */
void sc_point_append_line(const ScPoint *point, int64_t index, GString *lines);

/* Fills in the points that the lines hold and that are not done. A damaged line is skipped. */
void sc_points_read_lines(ScPoint *points, int64_t count, const char *lines, size_t length);
