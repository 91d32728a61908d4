#include "sim/explore/limits/survey.h"

static ScLimits recommended_limits(const ScStackLimits *found)
{
    char *place = (char *)"recommended";
    return (ScLimits){{found->recommended[SC_NEED_IDS], place},
                      {found->recommended[SC_NEED_UNIQUE_IDS], place},
                      {found->recommended[SC_NEED_BUFFER], place}};
}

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

static bool compile_recommended(ScLimitsResult *result, ScCompiler *compiler, GError **error)
{
    ScStacks changed = *result->stacks;
    g_autofree ScStack *stacks = g_memdup2(changed.stacks, changed.count * sizeof(ScStack));
    changed.stacks = stacks;
    for (int k = 0; k < changed.count; k++)
        stacks[k].limits = recommended_limits(&result->stack_limits[k]);
    g_autoptr(ScPlan) plan = sc_plan_new(compiler, &changed, SC_PLAN_FIT, error);
    if (plan == NULL)
        return false;
    result->recommended_misfit = sc_plan_refusal(compiler, plan);
    result->recommended_hbm = plan->hbm;
    for (int k = 0; k < changed.count; k++)
        result->stack_limits[k].recommended_spmem = plan->stack_plans[k].spmem;
    return true;
}

static bool explain(ScLimitsResult *result, const ScStackNotes *notes,
                    const ScLimitsRequest *request, GError **error)
{
    for (int k = 0; k < result->stacks->count; k++)
        result->stack_limits[k].explanation = sc_explain_stack(result->stacks, k, notes[k].fullest);
    if (sc_source_can_repeat(result->workload))
        return sc_limits_try_what_ifs(result, request, error);
    g_ptr_array_add(result->warnings,
                    g_strdup("the what-ifs of --explain are left out: they read the data again, "
                             "which standard input does not allow"));
    return true;
}

static bool analyze(ScLimitsResult *result, ScStackNotes *notes, const ScLimitsRequest *request,
                    GError **error)
{
    /* An `auto` limit is never exceeded, so one pass serves to settle it too. */
    if (!sc_limits_survey(result, notes, request, error) ||
        !sc_stacks_settle_limits(result->stacks, result->demand, error))
        return false;
    sc_limits_recommend(result, notes);
    g_autoptr(ScCompiler) compiler = sc_compiler_new();
    return compile_present(result, compiler, error) &&
           compile_recommended(result, compiler, error) &&
           (!request->explain || explain(result, notes, request, error));
}

ScLimitsResult *sc_limits_analyze(const ScWorkload *workload, const ScLimitsRequest *request,
                                  GError **error)
{
    if (workload->feature_count == 0) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s has no tables and features, so it has no limits to find", workload->path);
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
    for (guint i = 0; i < stacks->warnings->len; i++)
        g_ptr_array_add(result->warnings, g_strdup(g_ptr_array_index(stacks->warnings, i)));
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
    g_clear_error(&result->misfit);
    g_clear_error(&result->recommended_misfit);
    sc_fdo_free(result->fdo);
    sc_demand_free(result->demand);
    sc_stacks_free(result->stacks);
    g_ptr_array_unref(result->warnings);
    g_free(result);
}

static GError *loss_of_ids(const ScLimitsResult *result)
{
    GError *refusal = NULL;
    if (!sc_demand_check(result->demand, &refusal))
        return refusal;
    g_autoptr(GPtrArray) drops = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    sc_demand_warn(result->demand, drops);
    if (drops->len == 0)
        return NULL;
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
    g_set_error(error, SC_ERROR, first->code, "%s%s%s", first->message, both ? "\n" : "",
                both ? loss->message : "");
    return false;
}
