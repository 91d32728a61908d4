#include "sim/report/findings.h"

#include "sim/report/blocks.h"
#include "sim/report/estimate.h"
#include "sim/report/parts.h"
#include "sim/report/profile.h"
#include "sim/report/sweep.h"
#include "sim/report/tables.h"
#include "sim/report/tuning.h"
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

ScGrid *sc_table_of_members(const ScStacks *stacks)
{
    g_autoptr(ScDocument) document = sc_document_new("");
    sc_report_members(document, stacks);
    return g_steal_pointer(&g_array_index(document->blocks, ScDocumentBlock, 0).table);
}

#define WITH(command, call, result)                                                                \
    g_autoptr(ScDocument) d = sc_document_new(command);                                            \
    call;                                                                                          \
    return result
static cJSON *data_of(ScDocument *d)
{
    return cJSON_Duplicate(d->data, true);
}
static void merge(cJSON *to, ScDocument *d, const char *key)
{
    if (cJSON_HasObjectItem(d->data, key))
        cJSON_AddItemToObject(to, key, cJSON_DetachItemFromObject(d->data, key));
}
static ScResult plain(const ScResult *r)
{
    ScResult copy = *r;
    copy.code.profiles = NULL;
    return copy;
}
char *sc_report_run_text(const ScResult *result, bool details)
{
    ScResult r = plain(result);
    WITH("run", sc_report_run(d, &r, NULL), sc_document_text(d, details));
}
char *sc_report_check_text(const ScResult *result, bool details)
{
    WITH("check", sc_report_check(d, result), sc_document_text(d, details));
}
cJSON *sc_report_json(const ScResult *result)
{
    ScResult r = plain(result);
    WITH("run", sc_report_run(d, &r, NULL), data_of(d));
}
char *sc_report_run_html(const ScResult *result, const ScTimeline *timeline)
{
    WITH("run", sc_report_run(d, result, timeline), sc_document_html(d));
}
static void estimate_of(ScDocument *d, const ScEstimate *e)
{
    sc_report_anchor(d, &e->anchor, e->step_seconds);
    if (e->uncertainty != NULL)
        sc_report_uncertainty(d, e->uncertainty);
}
char *sc_report_estimate_text(const ScEstimate *estimate, bool details)
{
    WITH("", estimate_of(d, estimate), sc_document_text(d, details));
}
cJSON *sc_report_estimate_json(const ScEstimate *estimate)
{
    WITH("", estimate_of(d, estimate), data_of(d));
}
void sc_report_program_json(const ScProgram *program, cJSON *report)
{
    WITH("", sc_report_program(d, program); merge(report, d, "program"), );
}
char *sc_report_program_text(const ScProgram *program, const ScWorkload *workload)
{
    GPtrArray one = {(void *[]){(void *)program}, 1};
    ScResult r = {.workload = workload};
    r.code.programs = &one;
    WITH("", sc_report_program_check(d, &r), sc_document_text(d, false));
}
char *sc_report_profile_text(const ScResult *result)
{
    WITH("", sc_report_profile(d, result), sc_document_text(d, false));
}
void sc_report_profile_json(const ScResult *result, cJSON *report)
{
    WITH("", sc_report_profile(d, result); merge(report, d, "profile"), );
}
char *sc_report_state_text(const ScFinalState *state)
{
    WITH("", sc_report_state(d, state), sc_document_text(d, false));
}
void sc_report_state_json(const ScFinalState *state, cJSON *report)
{
    WITH("", sc_report_state(d, state); merge(report, d, "state"), );
}
char *sc_report_sweep_text(const ScSweep *sweep, bool details)
{
    WITH("sweep", sc_report_sweep(d, sweep), sc_document_text(d, details));
}
cJSON *sc_report_sweep_json(const ScSweep *sweep)
{
    WITH("sweep", sc_report_sweep(d, sweep), data_of(d));
}
char *sc_report_sweep_html(const ScSweep *sweep)
{
    WITH("sweep", sc_report_sweep(d, sweep), sc_document_html(d));
}
char *sc_report_tuning_text(const ScTuning *tuning)
{
    WITH("tune", sc_report_tuning(d, tuning), sc_document_text(d, false));
}
cJSON *sc_report_tuning_json(const ScTuning *tuning)
{
    WITH("tune", sc_report_tuning(d, tuning), data_of(d));
}
