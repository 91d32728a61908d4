/* Checks and runs on a terminal. */
#include "sim/report/findings.h"
#include "sim/report/report.h"
#include "sim/report/tables.h"
#include "sim/report/words.h"

enum { STACKS_ON_A_SCREEN = 6, INDENT = 2 };

static GString *start_report(const ScResult *result)
{
    g_autofree char *title = sc_workload_title(result->workload);
    return sc_text_new(title);
}

static void add_members(GString *out, const ScStacks *stacks)
{
    g_autoptr(ScGrid) members = sc_table_of_members(stacks);
    if (sc_grid_rows(members) > 0)
        g_string_append(out, "\nTables handled together\n");
    for (guint cell = 2; cell < members->cells->len; cell += 2) {
        g_autofree char *line =
            g_strdup_printf("%s: %s", g_array_index(members->cells, ScGridCell, cell).text,
                            g_array_index(members->cells, ScGridCell, cell + 1).text);
        sc_append_wrapped(out, "", INDENT, line);
    }
}

static void add_needs(GString *out, const ScResult *result, bool details)
{
    int count = result->stacks->count;
    int shown = details || count == STACKS_ON_A_SCREEN + 1 ? count : STACKS_ON_A_SCREEN;
    sc_text_add_table(out, "Need of each limit per partition, and of the buffer per core",
                      sc_table_of_needs(result, shown));
    if (shown < count)
        g_string_append_printf(out, "  and %d stacks that need less (--details lists them)\n",
                               count - shown);
}

static void add_run_details(GString *out, const ScResult *result)
{
    if (result->plan != NULL) {
        add_members(out, result->stacks);
        sc_text_add_table(out, "HBM of each chip", sc_table_of_hbm(&result->plan->hbm));
    }
    if (!result->simulated)
        return;
    sc_text_add_table(out, "What the tiles' cycles went to", sc_table_of_causes(result));
    sc_text_add_table(out, "Time per step, and what it would be at each resource's peak",
                      sc_table_of_bounds(result));
    sc_text_add_table(out, "Load of each core", sc_table_of_cores(result));
}

char *sc_report_run_text(const ScResult *result, bool details)
{
    if (result->plan == NULL && result->stack_results == NULL && !result->simulated)
        return g_strdup("");
    GString *out = start_report(result);
    sc_text_add_findings(out, sc_findings_headline(result));
    if (result->stack_results != NULL)
        add_needs(out, result, details);
    sc_text_add_findings(out, sc_findings_facts(result));
    if (details)
        add_run_details(out, result);
    sc_text_add_findings(out, sc_findings_conclusion(result));
    return g_string_free(out, FALSE);
}

static void add_buffers(GString *out, const ScResult *result, int stack)
{
    const ScStackPlan *plan = &result->plan->stack_plans[stack];
    g_autofree char *title = sc_stack_title(result->stacks, stack);
    g_autofree char *spmem =
        g_strdup_printf("SPMEM of each tile for %s: %s B fixed and %s B from the limits, of %s B",
                        title, sc_grouped((int64_t)plan->spmem.fixed_bytes).text,
                        sc_grouped((int64_t)plan->spmem.limit_bytes).text,
                        sc_grouped((int64_t)plan->spmem.capacity_bytes).text);
    sc_text_add_table(out, spmem, sc_table_of_buffers(plan, SC_SPACE_SPMEM));
    if (plan->spmem.staging_bytes > 0)
        g_string_append_printf(out,
                               "  Buffers also take %s B of spare room, to stage more rows than "
                               "the one that must fit.\n",
                               sc_grouped((int64_t)plan->spmem.staging_bytes).text);
    g_autofree char *hbm = g_strdup_printf("HBM stack of each core for %s", title);
    sc_text_add_table(out, hbm, sc_table_of_buffers(plan, SC_SPACE_HBM));
}

char *sc_report_check_text(const ScResult *result, bool details)
{
    if (result->plan == NULL)
        return g_strdup("");
    GString *out = start_report(result);
    GArray *headline = sc_findings_headline(result);
    g_autoptr(GArray) facts = sc_findings_facts(result);
    sc_text_add_findings(out, headline);
    sc_findings_append_text(facts, out);

    int count = result->stacks->count;
    int fullest = sc_fullest_stack(result->plan);
    for (int stack = 0; stack < count; stack++)
        if (details || stack == fullest)
            add_buffers(out, result, stack);
    if (!details && count > 1)
        g_string_append(out,
                        "  That stack takes most SPMEM; --details lists every stack's buffers.\n");
    sc_text_add_table(out, "HBM of each chip", sc_table_of_hbm(&result->plan->hbm));
    add_members(out, result->stacks);
    sc_text_add_table(out,
                      "Limits as set, and the largest that fit: each alone, or both at one value",
                      sc_table_of_plans(result));
    sc_text_add_findings(out, sc_findings_conclusion(result));
    return g_string_free(out, FALSE);
}
