#include "sim/explore/limits/survey.h"
#include "sim/feed/feed.h"

#include <inttypes.h>

#include "sim/base/message.h"

static bool compile_present(ScLimitsResult *result, ScCompiler *compiler, GError **error)
{
    g_autoptr(ScPlan) plan = sc_plan_new(compiler, result->stacks, SC_PLAN_FIT, error);
    if (plan == NULL)
        return false;
    result->misfit = sc_plan_refusal(compiler, plan);
    for (int k = 0; k < result->stacks->count; k++) {
        result->stack_limits[k].spmem = plan->stack_plans[k].spmem;
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            result->stack_limits[k].hbm_stack_bytes[pass] =
                plan->stack_plans[k].passes[pass].hbm_stack_bytes;
    }
    return true;
}

static bool overflows_spmem(const ScSpmemUse *use)
{
    return use->fixed_bytes + use->limit_bytes > use->capacity_bytes;
}

/* Minibatching lets the limits fall, but max_ids_per_partition only to the entries of the hottest
 * ID. `stacks` has the recommended limits, and is changed. */
static void try_minibatching(ScLimitsResult *result, ScCompiler *compiler, ScStacks *stacks)
{
    for (int k = 0; k < stacks->count; k++) {
        ScLimits *limits = &stacks->stacks[k].limits;
        limits->max_ids_per_partition.value = limits->max_ids_per_partition.value / SC_BUCKETS + 1;
        limits->max_unique_ids_per_partition.value =
            limits->max_unique_ids_per_partition.value / SC_BUCKETS + 1;
        limits->suggested_coo_buffer_size.value = SC_UNSET;
    }
    g_autoptr(ScPlan) even = sc_plan_new(compiler, stacks, SC_PLAN_FIT, NULL);
    if (even == NULL || even->status == SC_STATUS_SPMEM_OVERFLOW)
        return;
    for (int k = 0; k < stacks->count; k++)
        stacks->stacks[k].limits.max_ids_per_partition.value +=
            result->demand->stacks[k].hottest.entries;
    g_autoptr(ScPlan) plan = sc_plan_new(compiler, stacks, SC_PLAN_FIT, NULL);
    for (int k = stacks->count - 1; plan != NULL && k >= 0; k--)
        if (overflows_spmem(&plan->stack_plans[k].spmem))
            result->stack_with_hot_id = k;
    result->minibatching_helps =
        result->stack_with_hot_id < 0 && result->workload->library == SC_LIBRARY_JAX;
}

static bool compile_recommended(ScLimitsResult *result, ScCompiler *compiler, GError **error)
{
    ScStacks changed = *result->stacks;
    g_autofree ScStack *stacks = g_memdup2(changed.stacks, changed.count * sizeof(ScStack));
    changed.stacks = stacks;
    for (int k = 0; k < changed.count; k++)
        stacks[k].limits = result->stack_limits[k].recommended;
    g_autoptr(ScPlan) plan = sc_plan_new(compiler, &changed, SC_PLAN_FIT, error);
    if (plan == NULL)
        return false;
    result->recommended_misfit = sc_plan_refusal(compiler, plan);
    result->recommended_hbm = plan->hbm;
    for (int k = 0; k < changed.count; k++)
        result->stack_limits[k].recommended_spmem = plan->stack_plans[k].spmem;
    result->stack_with_hot_id = -1;
    if (plan->status == SC_STATUS_SPMEM_OVERFLOW)
        try_minibatching(result, compiler, &changed);
    return true;
}

static bool explain(ScLimitsResult *result, const ScStackNotes *notes, GError **error)
{
    for (int k = 0; k < result->stacks->count; k++)
        result->stack_limits[k].explanation = sc_explain_stack(result->stacks, k, notes[k].fullest);
    if (sc_source_can_repeat(result->workload))
        return sc_limits_try_what_ifs(result, error);
    g_ptr_array_add(result->warnings,
                    g_strdup("the what-ifs of --explain are left out: they read the data again, "
                             "which standard input or an iterator does not allow"));
    return true;
}

static bool analyze(ScLimitsResult *result, ScStackNotes *notes, const ScLimitsRequest *request,
                    GError **error)
{
    /* An `auto` limit is never exceeded, so one pass serves to settle it too. */
    if (!sc_limits_survey(result, notes, request, error) ||
        !sc_stacks_settle_limits(result->stacks, result->demand, error))
        return false;
    sc_limits_summarize(result, notes);
    g_autoptr(ScCompiler) compiler = sc_compiler_new();
    return compile_present(result, compiler, error) &&
           compile_recommended(result, compiler, error) &&
           (!request->explain || explain(result, notes, error));
}

ScLimitsResult *sc_limits_analyze(const ScWorkload *workload, const ScLimitsRequest *request,
                                  GError **error)
{
    if (workload->feature_count == 0) {
        sc_bad_input(error, "%s has no tables and features, so it has no limits to find",
                     workload->path);
        return NULL;
    }
    g_autoptr(ScStacks) stacks = sc_stacks_new(workload, error);
    if (stacks == NULL || !sc_stacks_check_auto_limits(stacks, error))
        return NULL;
    int count = stacks->count;
    g_autoptr(ScLimitsResult) result = g_new0(ScLimitsResult, 1);
    result->workload = workload;
    result->horizon = request->horizon;
    result->stack_limits = g_new0(ScStackLimits, count);
    result->fdo = request->fdo ? sc_fdo_new(stacks) : NULL;
    result->warnings = g_ptr_array_new_with_free_func(g_free);
    sc_warn_of_all(result->warnings, stacks->warnings);
    result->stacks = g_steal_pointer(&stacks);

    g_autofree ScStackNotes *notes = g_new0(ScStackNotes, count);
    bool done = analyze(result, notes, request, error);
    for (int k = 0; k < count; k++)
        sc_stack_notes_clear(&notes[k]);
    return done ? g_steal_pointer(&result) : NULL;
}

void sc_limits_result_free(ScLimitsResult *result)
{
    if (result == NULL)
        return;
    for (int k = 0; k < result->stacks->count; k++) {
        g_clear_pointer(&result->stack_limits[k].batches, g_array_unref);
        g_free(result->stack_limits[k].load_map);
        sc_explanation_free(result->stack_limits[k].explanation);
    }
    g_free(result->stack_limits);
    g_free(result->losses);
    g_free(result->feature_counts);
    g_clear_error(&result->misfit);
    g_clear_error(&result->recommended_misfit);
    sc_fdo_free(result->fdo);
    sc_demand_free(result->demand);
    sc_stacks_free(result->stacks);
    g_ptr_array_unref(result->warnings);
    g_free(result);
}

bool sc_limits_lacks_headroom(const ScLimitsResult *result, int stack, ScNeedKind kind)
{
    const ScStackLimits *found = &result->stack_limits[stack];
    /* With minibatching, limits below the need are meant, and lose nothing. */
    if (kind != SC_NEED_BUFFER && result->workload->minibatching != SC_MINIBATCHING_OFF)
        return false;
    const ScLimit *stated = sc_limit_of_kind(&result->stacks->stacks[stack].stated, kind);
    return sc_exceeds(sc_limit_of_kind(&found->recommended, kind)->value, stated);
}

static GError *lack_of_headroom(const ScLimitsResult *result)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int k = 0; k < result->stacks->count; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            if (!sc_limits_lacks_headroom(result, k, kind))
                continue;
            const ScLimit *stated = sc_limit_of_kind(&result->stacks->stacks[k].limits, kind);
            g_string_append_printf(
                text, "stack %s: %s = %" PRId64 " (%s) is below the recommended %" PRId64 "\n",
                result->stacks->stacks[k].name, sc_need_key(kind), stated->value, stated->place,
                sc_limit_of_kind(&result->stack_limits[k].recommended, kind)->value);
        }
    if (text->len == 0)
        return NULL;
    return g_error_new(SC_ERROR, SC_STATUS_LIMIT_EXCEEDED,
                       "%s  the limits hold for this data, but a long job may exceed them; "
                       "`--horizon 0` checks this data alone",
                       text->str);
}

static GError *loss_of_ids(const ScLimitsResult *result)
{
    GError *refusal = NULL;
    if (!sc_demand_check(result->demand, &refusal))
        return refusal;
    g_autoptr(GPtrArray) drops = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    sc_demand_warn(result->demand, drops);
    if (drops->len == 0)
        return lack_of_headroom(result);
    g_autofree char *text = g_strjoinv("\n", (char **)drops->pdata);
    return g_error_new_literal(SC_ERROR, SC_STATUS_LIMIT_EXCEEDED, text);
}

bool sc_limits_check_strictly(const ScLimitsResult *result, GError **error)
{
    g_autoptr(GError) loss = loss_of_ids(result);
    const GError *first = result->misfit != NULL ? result->misfit : loss;
    if (first == NULL)
        return true;
    bool both = loss != NULL && first != loss;
    return sc_fail(error, first->code, "%s%s%s", first->message, both ? "\n" : "",
                   both ? loss->message : "");
}
