/* What `scsim tune` changed, and what that gains. */
#include <math.h>
#include <string.h>

#include "sim/report/parts.h"

static void add_time(ScDocument *document, const char *label, const ScPoint *point,
                     const char *remark)
{
    double dropped = point->metrics[SC_METRIC_DROPPED_IDS];
    sc_document_answer(document, label, "about %s", sc_seconds_text(sc_point_seconds(point)).text);
    sc_document_append(document, "%s", remark);
    if (dropped > 0)
        sc_document_append(document, ", dropping %s of the IDs",
                           sc_percent_text(dropped, point->metrics[SC_METRIC_LOOKUPS]).text);
    if (point->metrics[SC_METRIC_MINIBATCHES] > 1)
        sc_document_append(document, ", in up to %.0f minibatches",
                           point->metrics[SC_METRIC_MINIBATCHES]);
}

static void add_gain(ScDocument *document, const ScTuning *tuning)
{
    const ScPoint *before = &tuning->before.point;
    const ScPoint *after = &tuning->after.point;
    if (tuning->changes[0] == NULL) {
        add_time(document, "Step time", after, "no change that was tried is worth making");
    } else if (before->status != SC_STATUS_OK) {
        add_time(document, "Step time", after, "with the changes below");
        sc_document_answer(document, "Before", "did not run");
        sc_document_append(document, "%s", sc_status_name(before->status));
    } else if (sc_point_seconds(after) > 0.98 * sc_point_seconds(before) &&
               tuning->lacked_headroom) {
        add_time(document, "Step time", after, "with limits that are safe for a long job");
        add_time(document, "Before", before, "with limits that a later batch could exceed");
    } else {
        g_autofree char *gain = g_strdup_printf("%.2f times as fast with the changes below",
                                                sc_point_seconds(before) / sc_point_seconds(after));
        add_time(document, "Step time", after, gain);
        add_time(document, "Before", before, "as the workload stands");
    }
    sc_document_finding(document, "Range", "%s to %s, as some hardware figures are uncertain",
                        sc_seconds_text(after->metrics[SC_METRIC_STEP_SECONDS_LOW]).text,
                        sc_seconds_text(after->metrics[SC_METRIC_STEP_SECONDS_HIGH]).text);
    sc_document_answer(document, "Bottleneck", "%s", sc_bottleneck_title(after->bottleneck));
}

/* The settings as they can be given to --set, less those that the table of limits shows. */
static void add_changes(ScDocument *document, const ScTuning *tuning)
{
    const char *label = "Changed";
    for (char **change = tuning->changes; *change != NULL; change++) {
        if (g_str_has_suffix(*change, "=null") ||
            g_str_has_suffix(*change, "placement=tensorcore") ||
            g_str_has_prefix(*change, "stacks="))
            continue;
        sc_document_finding(document, label, "%s", *change);
        label = "";
    }
    const char *start = "placement=tensorcore for ";
    for (int t = 0; t < tuning->after.workload->table_count; t++) {
        const ScTable *table = &tuning->after.workload->tables[t];
        if (table->placement != SC_PLACEMENT_TENSORCORE ||
            tuning->before.workload->tables[t].placement == SC_PLACEMENT_TENSORCORE)
            continue;
        if (*start != ',')
            sc_document_finding(document, label, "%s", "");
        sc_document_append(document, "%s%s", start, table->name);
        start = ", ";
        label = "";
    }
    if (tuning->changes[0] != NULL && tuning->after.stacks->count > 0)
        sc_document_finding(document, label, "each stack's limits, under `stacks:`");
}

static const ScStack *same_stack(const ScStacks *stacks, const ScStack *stack)
{
    for (int k = 0; k < stacks->count; k++)
        if (stacks->stacks[k].table_count == stack->table_count &&
            strcmp(stacks->stacks[k].name, stack->name) == 0)
            return &stacks->stacks[k];
    return NULL;
}

static ScText limit_text(const ScLimit *limit)
{
    return limit->value >= 0         ? sc_grouped(limit->value)
           : limit->value == SC_AUTO ? (ScText){"auto"}
                                     : (ScText){"default"};
}

static void add_limit(ScGrid *grid, const ScLimit *before, const ScLimit *after)
{
    bool changed = before != NULL && before->value != after->value;
    sc_grid_add_worded(grid, after->value >= 0 ? (double)after->value : NAN, "%s%s%s",
                       changed ? limit_text(before).text : "", changed ? " -> " : "",
                       limit_text(after).text);
}

static ScGrid *table_of_limits(const ScTuning *tuning)
{
    ScGrid *grid = sc_grid_new("stack|>max_ids_per_partition|>max_unique_ids_per_partition|"
                               ">suggested_coo_buffer_size");
    for (int k = 0; k < tuning->after.stacks->count; k++) {
        const ScStack *stack = &tuning->after.stacks->stacks[k];
        const ScStack *old = same_stack(tuning->before.stacks, stack);
        sc_grid_add_stack(grid, tuning->after.stacks, k);
        add_limit(grid, old ? &old->limits.max_ids_per_partition : NULL,
                  &stack->limits.max_ids_per_partition);
        add_limit(grid, old ? &old->limits.max_unique_ids_per_partition : NULL,
                  &stack->limits.max_unique_ids_per_partition);
        add_limit(grid, old ? &old->limits.suggested_coo_buffer_size : NULL,
                  &stack->limits.suggested_coo_buffer_size);
    }
    return grid;
}

static void add_remarks(ScDocument *document, const ScTuning *tuning)
{
    if (tuning->unmoved.done)
        sc_document_finding(document, "Placement",
                            "with every table left where it was (--keep placement), the best found "
                            "takes %s",
                            sc_seconds_text(sc_point_seconds(&tuning->unmoved)).text);
    if (tuning->pipelined.done)
        sc_document_finding(
            document, "Pipelining",
            "would bring the step to %s. It is left off, as lookups would then miss "
            "the last update; --set pipelining=true tunes with it",
            sc_seconds_text(sc_point_seconds(&tuning->pipelined)).text);
    bool has_new_limits = tuning->changes[0] != NULL && tuning->after.stacks->count > 0;
    if (has_new_limits && tuning->request.horizon > 0)
        sc_document_finding(document, "Headroom",
                            "the limits are set for %s more batches like these, as `scsim limits` "
                            "recommends",
                            sc_grouped(tuning->request.horizon).text);
    else if (has_new_limits && tuning->request.headroom > 0)
        sc_document_finding(document, "Headroom", "%s above this data's need",
                            sc_percent_text(tuning->request.headroom, 1).text);
    else if (has_new_limits)
        sc_document_finding(document, "Headroom", "none: the limits suit this data alone");
    sc_document_finding(document, "Searched", "%s in %s%s",
                        sc_count_text(tuning->groupings, "grouping").text,
                        sc_count_text(tuning->runs, "run").text,
                        tuning->interrupted ? ", until it was interrupted"
                        : tuning->exhausted ? "; a larger --groupings N would try more"
                                            : "");
}

static void add_limit_json(cJSON *json, const char *key, const ScLimit *limit)
{
    if (limit->value >= 0)
        sc_json_add_int(json, key, limit->value);
    else if (limit->value == SC_AUTO)
        sc_json_add_text(json, key, "auto");
}

static void add_stacks(cJSON *report, const ScStacks *stacks)
{
    cJSON *list = sc_json_add_array(report, "stacks");
    for (const ScStack *stack = stacks->stacks; stack < stacks->stacks + stacks->count; stack++) {
        cJSON *json = sc_json_add_object(list, NULL);
        cJSON *tables = sc_json_add_array(json, "tables");
        for (int i = 0; i < stack->table_count; i++)
            sc_json_add_text(tables, NULL, stacks->workload->tables[stack->tables[i].table].name);
        cJSON *limits = sc_json_add_object(json, "compiled");
        add_limit_json(limits, "max_ids_per_partition", &stack->limits.max_ids_per_partition);
        add_limit_json(limits, "max_unique_ids_per_partition",
                       &stack->limits.max_unique_ids_per_partition);
        add_limit_json(limits, "suggested_coo_buffer_size",
                       &stack->limits.suggested_coo_buffer_size);
    }
}

static void add_data(cJSON *report, const ScTuning *tuning)
{
    double seconds = sc_point_seconds(&tuning->after.point);
    sc_json_add_real(report, "step_seconds", seconds);
    sc_json_add_real(report, "gain", sc_point_seconds(&tuning->before.point) / seconds);
    cJSON *changes = sc_json_add_array(report, "changes");
    for (char **change = tuning->changes; *change != NULL; change++)
        sc_json_add_text(changes, NULL, *change);
    add_stacks(report, tuning->after.stacks);
    sc_json_add_point(sc_json_add_object(report, "before"), &tuning->before.point, 0);
    sc_json_add_point(sc_json_add_object(report, "after"), &tuning->after.point, 0);
    if (tuning->unmoved.done)
        sc_json_add_point(sc_json_add_object(report, "with_placement_kept"), &tuning->unmoved, 0);
    if (tuning->pipelined.done)
        sc_json_add_point(sc_json_add_object(report, "with_pipelining"), &tuning->pipelined, 0);
    sc_json_add_int(report, "horizon", tuning->request.horizon);
    sc_json_add_int(report, "groupings", tuning->groupings);
    sc_json_add_int(report, "runs", tuning->runs);
}

void sc_report_tuning(ScDocument *document, const ScTuning *tuning)
{
    sc_report_title(document, tuning->before.workload);
    sc_document_warnings(document, tuning->after.stacks->warnings);
    add_data(sc_document_data(document), tuning);
    add_gain(document, tuning);
    sc_document_section(document, SC_EVERYWHERE, "Settings", NULL);
    add_changes(document, tuning);
    sc_document_table(document, SC_EVERYWHERE, "limits", NULL, table_of_limits(tuning));
    sc_document_section(document, SC_EVERYWHERE, "The search", NULL);
    add_remarks(document, tuning);
}
