/* What bounds a step. */
#pragma once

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
    SC_BOTTLENECK_COUNT
} ScBottleneckKind;

static const struct {
    const char *name, *title;
} bottlenecks[SC_BOTTLENECK_COUNT] = {
    [SC_BOTTLENECK_HOST] = {"host", "the host"},
    [SC_BOTTLENECK_TENSORCORE] = {"tensorcore", "the TensorCore"},
    [SC_BOTTLENECK_NO_PIPELINING] = {"no_pipelining", "no pipelining"},
    [SC_BOTTLENECK_MINIBATCHES] = {"minibatches", "too many minibatches"},
    [SC_BOTTLENECK_SKEW] = {"skew", "skew"},
    [SC_BOTTLENECK_STACKING] = {"stacking", "too little stacking"},
    [SC_BOTTLENECK_LAUNCH] = {"launch", "launch cost"},
    [SC_BOTTLENECK_NARROW_ROWS] = {"narrow_rows", "narrow rows"},
    [SC_BOTTLENECK_HBM_BANDWIDTH] = {"hbm_bandwidth", "HBM bandwidth"},
    [SC_BOTTLENECK_ICI] = {"ici", "ICI"},
    [SC_BOTTLENECK_TILE_PORT] = {"tile_port", "the tiles' ports"},
    [SC_BOTTLENECK_VECTOR_ISSUE] = {"vector_issue", "instruction issue"},
    [SC_BOTTLENECK_LATENCY] = {"latency", "latency"},
};

static inline const char *sc_bottleneck_name(ScBottleneckKind kind)
{
    return bottlenecks[kind].name;
}

static inline const char *sc_bottleneck_title(ScBottleneckKind kind)
{
    return bottlenecks[kind].title;
}

typedef struct {
    ScBottleneckKind kind;
    char *evidence; /* one sentence, with achieved against peak */
    char *advice;   /* one sentence, naming the setting that would help */
} ScBottleneck;
