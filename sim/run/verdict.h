/* What bounds a step: the gain from doubling each resource, and a verdict in words. */
#pragma once

#include <stdbool.h>

typedef enum {
    SC_RESOURCE_HOST_THREADS,
    SC_RESOURCE_HOST_LINK,
    SC_RESOURCE_PREFETCH,
    SC_RESOURCE_LAUNCH,
    /* The gain from the resources below depends on what happens inside a launch or a dense step. */
    SC_RESOURCE_TENSORCORE,
    SC_RESOURCE_HBM_BANDWIDTH,
    SC_RESOURCE_STREAM_WINDOW,
    SC_RESOURCE_HBM_LATENCY,
    SC_RESOURCE_TILE_PORT,
    SC_RESOURCE_TILE_SPEED,
    SC_RESOURCE_ICI_BANDWIDTH,
    SC_RESOURCE_ICI_LATENCY,
    SC_RESOURCE_SYNC,
    SC_RESOURCE_COUNT
} ScResource;

typedef enum {
    SC_GAIN_UNUSED,        /* the workload does not use the resource */
    SC_GAIN_CRITICAL_PATH, /* follows from the times of the step's stages */
    SC_GAIN_ESTIMATE,      /* from the stall causes and the resource's use */
    SC_GAIN_EXPERIMENT,    /* from running again */
} ScGainMethod;

/* Time saved in a step. */
typedef struct {
    ScGainMethod method;
    double doubled_seconds;   /* if the resource were twice as fast */
    double unlimited_seconds; /* that, or if SC_UNLIMITED_FACTOR times gains more; NaN if unknown */
} ScGain;

enum { SC_UNLIMITED_FACTOR = 16 };

typedef enum {
    SC_BOTTLENECK_HOST,
    SC_BOTTLENECK_TENSORCORE,
    SC_BOTTLENECK_NO_PIPELINING,
    SC_BOTTLENECK_MINIBATCHES,
    SC_BOTTLENECK_SKEW,
    SC_BOTTLENECK_STACKING, /* too little of it */
    SC_BOTTLENECK_LAUNCH,   /* with nothing left to stack */
    SC_BOTTLENECK_NARROW_ROWS,
    SC_BOTTLENECK_HBM_BANDWIDTH,
    SC_BOTTLENECK_ICI,
    SC_BOTTLENECK_TILE_PORT,
    SC_BOTTLENECK_VECTOR_ISSUE,
    SC_BOTTLENECK_LATENCY,
    SC_BOTTLENECK_STREAM_WINDOW,
    SC_BOTTLENECK_OPERANDS,
    SC_BOTTLENECK_COUNT
} ScBottleneckKind;

/* "hbm_bandwidth" */
const char *sc_bottleneck_name(ScBottleneckKind kind);
/* "HBM bandwidth" */
const char *sc_bottleneck_title(ScBottleneckKind kind);

typedef struct {
    ScGain gains[SC_RESOURCE_COUNT];
    bool measured_in_full; /* by running the whole workload again for each resource */
    ScResource resource;   /* whose doubling gains most */
    ScBottleneckKind kind; /* that resource, or what in the workload makes it matter */
    char *evidence, *advice;
} ScBottleneck;
