#include "sim/run/result.h"

const char *sc_phase_name(ScPhase phase)
{
    static const char *const names[SC_PHASE_COUNT] = {
        "host", "transfer", "launch", "forward", "dense_forward", "dense_backward", "backward"};
    return names[phase];
}

const char *sc_bound_name(ScBound bound)
{
    static const char *const names[SC_BOUND_COUNT] = {"hbm", "tile_port", "vector_issue", "ici"};
    return names[bound];
}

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

const char *sc_bottleneck_name(ScBottleneckKind kind)
{
    return bottlenecks[kind].name;
}

const char *sc_bottleneck_title(ScBottleneckKind kind)
{
    return bottlenecks[kind].title;
}

void sc_result_warn(ScResult *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(result->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(result->warnings, g_steal_pointer(&text));
}

void sc_result_add_warnings(ScResult *result, const GPtrArray *warnings)
{
    for (guint i = 0; warnings != NULL && i < warnings->len; i++)
        sc_result_warn(result, "%s", (const char *)warnings->pdata[i]);
}

ScResult *sc_result_new(const ScWorkload *workload)
{
    ScResult *result = g_new0(ScResult, 1);
    result->workload = workload;
    result->warnings = g_ptr_array_new_with_free_func(g_free);
    result->timing.timeline = g_array_new(false, false, sizeof(ScSpan));
    result->code.programs = g_ptr_array_new_with_free_func((GDestroyNotify)sc_program_free);
    sc_result_add_warnings(result, workload->warnings);
    return result;
}

void sc_result_forget_demand(ScResult *result)
{
    for (int i = 0; result->stack_results != NULL && i < result->stacks->count; i++)
        g_free(result->stack_results[i].load);
    g_clear_pointer(&result->stack_results, g_free);
}

void sc_result_free(ScResult *result)
{
    sc_result_forget_demand(result);
    g_free(result->bottleneck.evidence);
    g_free(result->bottleneck.advice);
    g_free(result->balance.core_loads);
    g_free(result->balance.tile_busy_cycles);
    g_free(result->balance.sent_bytes);
    g_clear_pointer(&result->code.profiles, g_array_unref);
    g_clear_pointer(&result->code.arrays, g_ptr_array_unref);
    g_clear_pointer(&result->headroom, sc_headroom_free);
    g_clear_pointer(&result->plan, sc_plan_free);
    g_clear_pointer(&result->stacks, sc_stacks_free);
    g_clear_error(&result->error);
    g_array_unref(result->timing.timeline);
    g_ptr_array_unref(result->code.programs);
    g_ptr_array_unref(result->warnings);
    g_free(result);
}
