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

void sc_warn_once(GPtrArray *warnings, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(warnings, text, g_str_equal, NULL))
        g_ptr_array_add(warnings, g_strdup(text));
}

void sc_result_warn(ScResult *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sc_warn_once(result->warnings, text);
}

void sc_result_add_warnings(ScResult *result, const GPtrArray *warnings)
{
    for (guint i = 0; warnings != NULL && i < warnings->len; i++)
        sc_warn_once(result->warnings, warnings->pdata[i]);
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
    g_clear_pointer(&result->code.largest_constants, g_array_unref);
    if (result->code.printed != NULL)
        g_string_free(result->code.printed, true);
    g_clear_pointer(&result->job.launches, g_array_unref);
    g_free(result->job.recommended);
    g_free(result->feature_counts);
    g_clear_pointer(&result->headroom, sc_headroom_free);
    g_clear_pointer(&result->plan, sc_plan_free);
    g_clear_pointer(&result->stacks, sc_stacks_free);
    g_clear_error(&result->error);
    g_array_unref(result->timing.timeline);
    g_ptr_array_unref(result->code.programs);
    g_ptr_array_unref(result->warnings);
    g_free(result);
}
