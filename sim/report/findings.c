#include "sim/report/findings.h"

#include "sim/report/tables.h"
#include "sim/report/words.h"

enum { LABEL_COLUMNS = 13, TABLE_INDENT = 2 };

static void clear_finding(void *finding)
{
    g_free(((ScFinding *)finding)->text);
}

GArray *sc_findings_new(void)
{
    GArray *findings = g_array_new(FALSE, FALSE, sizeof(ScFinding));
    g_array_set_clear_func(findings, clear_finding);
    return findings;
}

void sc_findings_add(GArray *findings, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ScFinding finding = {label, g_strdup_vprintf(format, arguments), false};
    va_end(arguments);
    g_array_append_val(findings, finding);
}

void sc_findings_append(GArray *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *more = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ScFinding *last = &g_array_index(findings, ScFinding, findings->len - 1);
    g_autofree char *start = last->text;
    last->text = g_strconcat(start, more, NULL);
}

void sc_findings_alarm(GArray *findings, bool alarm)
{
    g_array_index(findings, ScFinding, findings->len - 1).alarm = alarm;
}

void sc_findings_append_text(const GArray *findings, GString *out)
{
    for (guint i = 0; i < findings->len; i++) {
        const ScFinding *finding = &g_array_index(findings, ScFinding, i);
        sc_append_wrapped(out, finding->label, LABEL_COLUMNS, finding->text);
    }
}

GString *sc_text_new(const char *title)
{
    GString *text = g_string_new(NULL);
    sc_append_wrapped(text, "", 0, title);
    return text;
}

void sc_text_add_findings(GString *text, GArray *findings)
{
    if (findings->len > 0)
        g_string_append_c(text, '\n');
    sc_findings_append_text(findings, text);
    g_array_unref(findings);
}

void sc_text_add_table(GString *text, const char *heading, ScGrid *table)
{
    if (sc_grid_rows(table) > 0) {
        g_string_append_c(text, '\n');
        if (heading != NULL)
            sc_append_wrapped(text, "", 0, heading);
        sc_grid_append_text(table, text, TABLE_INDENT);
    }
    sc_grid_free(table);
}

char *sc_workload_title(const ScWorkload *workload)
{
    const ScMachineConfig *machine = &workload->machine;
    const char *job = workload->mode == SC_MODE_TRAIN ? "training" : "inference";
    return g_strdup_printf("%s: %s on %s %s chip%s (%s)", workload->path,
                           workload->program.path != NULL ? "a program" : job,
                           sc_grouped(machine->chips).text, machine->preset,
                           machine->chips == 1 ? "" : "s",
                           sc_count_text(sc_machine_cores(machine), "SparseCore").text);
}

static void add_step_time(GArray *findings, const ScResult *result)
{
    const ScWorkload *workload = result->workload;
    if (result->stacks == NULL) {
        sc_findings_add(findings, "Time", "%s (%s cycles, %s instructions)",
                        sc_seconds_text(result->timing.seconds).text,
                        sc_grouped((int64_t)result->timing.cycles).text,
                        sc_grouped((int64_t)result->timing.instructions).text);
        return;
    }
    sc_findings_add(findings, "Step time", "%s", sc_seconds_text(result->timing.step_seconds).text);
    if (result->timing.simulated_steps < result->steps)
        sc_findings_append(findings, " +/- %s, estimated from %s",
                           sc_seconds_text(result->timing.step_seconds_error).text,
                           sc_count_text(result->timing.simulated_steps, "simulated step").text);
    sc_findings_append(
        findings, " (%s samples/s; %s in %s)",
        sc_magnitude_text((double)workload->batch_size / result->timing.step_seconds).text,
        sc_count_text(result->steps, "step").text, sc_seconds_text(result->timing.seconds).text);
}

static void add_fit(GArray *findings, const ScPlan *plan)
{
    sc_findings_add(findings, "Fits", "%s:", plan->status == SC_STATUS_OK ? "yes" : "NO");
    sc_findings_alarm(findings, plan->status != SC_STATUS_OK);
    if (plan->stacks->count > 0) {
        const ScSpmemUse *spmem = &plan->stack_plans[sc_fullest_stack(plan)].spmem;
        sc_findings_append(findings, " SPMEM %s of %s per tile,",
                           sc_bytes_text((double)(spmem->fixed_bytes + spmem->limit_bytes)).text,
                           sc_bytes_text((double)spmem->capacity_bytes).text);
    }
    sc_findings_append(findings, " HBM %s of %s per chip",
                       sc_bytes_text((double)plan->hbm.total_bytes).text,
                       sc_bytes_text((double)plan->hbm.capacity_bytes).text);
}

static void add_limits(GArray *findings, const ScResult *result)
{
    int64_t dropped = 0;
    int minibatches = 1;
    for (int i = 0; i < result->stacks->count; i++) {
        dropped += result->stack_results[i].need.dropped_ids;
        minibatches = MAX(minibatches, result->stack_results[i].minibatches);
    }
    int tightest = sc_tightest_stack(result);
    bool exceeded = sc_limit_use(result, tightest) > 1;
    sc_findings_add(findings, "Limits", "%s", exceeded ? "EXCEEDED" : "hold");
    sc_findings_alarm(findings, exceeded);
    if (minibatches > 1)
        sc_findings_append(findings, ", so a step takes up to %d minibatches", minibatches);
    if (dropped > 0 && result->simulated)
        sc_findings_append(findings, ", with %s (%s) dropped", sc_count_text(dropped, "ID").text,
                           sc_percent_text((double)dropped, (double)result->counts.lookups).text);

    const ScLimits *limits = &result->stacks->stacks[tightest].limits;
    const ScStackNeed *need = &result->stack_results[tightest].need;
    g_autofree char *title = sc_stack_title(result->stacks, tightest);
    sc_findings_append(
        findings, ": %s needs %s IDs per partition (limit %s) and %s unique (limit %s)", title,
        sc_grouped(need->max_ids).text, sc_grouped(limits->max_ids_per_partition.value).text,
        sc_grouped(need->max_unique_ids).text,
        sc_grouped(limits->max_unique_ids_per_partition.value).text);
}

static void add_verification(GArray *findings, const ScResult *result)
{
    const ScVerification *verification = &result->verification;
    const char *reference = result->stacks != NULL ? "the plain reference" : "what was expected";
    int64_t values = (int64_t)(verification->activations + verification->table_values);
    if (verification->mismatches > 0)
        sc_findings_add(findings, "Verified", "NO: %s of %s differ from %s",
                        sc_grouped((int64_t)verification->mismatches).text,
                        sc_count_text(values, "value").text, reference);
    else
        sc_findings_add(findings, "Verified", "yes: %s match%s %s",
                        sc_count_text(values, "value").text, values == 1 ? "es" : "", reference);
    sc_findings_alarm(findings, verification->mismatches > 0);
    if (verification->tolerance > 0)
        sc_findings_append(findings, " (worst error %.1e, allowed %.1e)", verification->worst_error,
                           verification->tolerance);
}

GArray *sc_findings_headline(const ScResult *result)
{
    GArray *findings = sc_findings_new();
    if (result->simulated)
        add_step_time(findings, result);
    if (result->plan != NULL)
        add_fit(findings, result->plan);
    if (result->stack_results != NULL && result->stacks->count > 0)
        add_limits(findings, result);
    if (result->simulated)
        sc_findings_add(findings, "Bottleneck", "%s", sc_bottleneck_title(result->bottleneck.kind));
    if (result->verification.done)
        add_verification(findings, result);
    return findings;
}

static void add_headroom(GArray *findings, const ScResult *result)
{
    const ScHeadroom *headroom = result->headroom;
    if (headroom->all.both > 0 && result->stacks->count > 1)
        sc_findings_add(findings, "Limits",
                        "the largest that fits as both limits of every stack is %s",
                        sc_grouped(headroom->all.both).text);
    if (headroom->largest_batch > 0)
        sc_findings_add(findings, "Batch", "the largest that fits with these limits is %s",
                        sc_grouped(headroom->largest_batch).text);
    else
        sc_findings_add(findings, "Batch", "none fits with these limits and chips");
    if (headroom->fewest_chips > 0)
        sc_findings_add(findings, "Chips", "the fewest that fit with these limits and batch: %s",
                        sc_grouped(headroom->fewest_chips).text);
    else
        sc_findings_add(findings, "Chips", "no number of them fits with these limits and batch");
}

GArray *sc_findings_conclusion(const ScResult *result)
{
    GArray *findings = sc_findings_new();
    if (result->headroom != NULL)
        add_headroom(findings, result);
    if (result->simulated) {
        sc_findings_add(findings, "Why", "%s", result->bottleneck.evidence);
        sc_findings_add(findings, "What helps", "%s", result->bottleneck.advice);
    }
    return findings;
}
