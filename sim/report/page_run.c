/* The page of a check or a run. */
#include <string.h>

#include "sim/report/chart.h"
#include "sim/report/page.h"
#include "sim/report/report.h"
#include "sim/report/tables.h"
#include "sim/report/words.h"

/* A page draws no more stacks or cores than this; its tables list them all. */
enum { MOST_LANES = 16, MOST_MAPS = 5, MOST_SAMPLES = 600 };

static void add_spans(ScChart *lanes, const ScResult *result, const ScAxis *axis, const char *lane,
                      unsigned phases)
{
    bool started = false;
    for (guint i = 0; result->timing.timeline != NULL && i < result->timing.timeline->len; i++) {
        const ScSpan *span = &g_array_index(result->timing.timeline, ScSpan, i);
        if (!(phases >> span->phase & 1))
            continue;
        if (!started)
            sc_lanes_start(lanes, lane);
        started = true;
        const char *phase = sc_phase_title(span->phase);
        g_autofree char *what = span->stack >= 0
                                    ? sc_stack_title(result->stacks, span->stack)
                                    : g_strdup_printf("step %" G_GINT64_FORMAT, span->step);
        sc_lanes_add(lanes, span->start_seconds, MIN(span->end_seconds, axis->high), phase,
                     span->phase == SC_PHASE_LAUNCH ? phase : what,
                     "%s: %s, %s (step %" G_GINT64_FORMAT ")", phase, what,
                     sc_seconds_text(span->end_seconds - span->start_seconds).text, span->step);
    }
}

/* The time of the steps that have spans, or all of the run if none has. Pipelined, it ends where
 * the next step's lookups, which have none, begin. */
static ScAxis time_axis(const ScResult *result)
{
    ScAxis axis = {"time from the first step's start", SC_AS_SECONDS, 0, 0};
    int64_t last_step = 0;
    for (guint i = 0; result->timing.timeline != NULL && i < result->timing.timeline->len; i++) {
        const ScSpan *span = &g_array_index(result->timing.timeline, ScSpan, i);
        axis.low = MIN(axis.low, span->start_seconds);
        last_step = MAX(last_step, span->step);
    }
    bool overlaps_next =
        result->workload->pipelining && last_step + 1 < result->timing.simulated_steps;
    for (guint i = 0; result->timing.timeline != NULL && i < result->timing.timeline->len; i++) {
        const ScSpan *span = &g_array_index(result->timing.timeline, ScSpan, i);
        if (!overlaps_next || span->step < last_step || span->phase == SC_PHASE_FORWARD)
            axis.high = MAX(axis.high, span->end_seconds);
    }
    if (axis.high == 0)
        axis.high = result->timing.seconds;
    return axis;
}

static bool is_shown(const ScEvent *event, ScTrack track, const ScAxis *axis)
{
    return event->track == track && event->end <= sc_picos(axis->high);
}

static void add_tasks(ScChart *lanes, const ScTimeline *timeline, const ScAxis *axis)
{
    sc_lanes_start(lanes, "tasks of core 0");
    for (guint i = 0; i < timeline->events->len; i++) {
        const ScEvent *event = &g_array_index(timeline->events, ScEvent, i);
        /* A launch's name has a space, and the lane above shows it already. */
        if (!is_shown(event, SC_TRACK_OPS, axis) || strchr(event->name, ' ') != NULL)
            continue;
        g_autofree char *name =
            event->number < 0 ? g_strdup(event->name)
                              : g_strdup_printf("%s %" G_GINT64_FORMAT, event->name, event->number);
        sc_lanes_add(lanes, sc_seconds(event->start), sc_seconds(event->end), "a task of the tiles",
                     name, "%s: %s", name,
                     sc_seconds_text(sc_seconds(event->end - event->start)).text);
    }
}

/* The counter's mean in each of MOST_SAMPLES equal slices of the axis. */
static void add_bandwidth(ScPlot *plot, const ScTimeline *timeline, const ScAxis *axis,
                          ScTrack track, const char *name)
{
    double means[MOST_SAMPLES] = {0};
    double slice = axis->high / MOST_SAMPLES;
    for (guint i = 0; i < timeline->events->len; i++) {
        const ScEvent *event = &g_array_index(timeline->events, ScEvent, i);
        double from = sc_seconds(event->start) / slice;
        double to = MIN(sc_seconds(event->end) / slice, MOST_SAMPLES);
        if (event->track != track || from >= to)
            continue;
        for (int at = (int)from; at < to; at++)
            means[at] += event->value * (MIN(to, at + 1) - MAX(from, at));
    }
    sc_plot_start(plot, name);
    for (int at = 0; at < MOST_SAMPLES; at++)
        sc_plot_add(plot, (at + 0.5) * slice, means[at], "%s: %.0f GB/s at %s", name, means[at],
                    sc_seconds_text((at + 0.5) * slice).text);
}

static void add_timeline(GString *page, const ScResult *result, const ScTimeline *timeline)
{
    sc_page_start_section(
        page, "Timeline",
        "The first steps. Point at anything for its value; `--trace` has them all.");
    ScAxis axis = time_axis(result);
    ScChart *lanes = sc_lanes_new(axis);
    add_spans(lanes, result, &axis, "SparseCores",
              1 << SC_PHASE_LAUNCH | 1 << SC_PHASE_FORWARD | 1 << SC_PHASE_BACKWARD);
    if (timeline != NULL)
        add_tasks(lanes, timeline, &axis);
    add_spans(lanes, result, &axis, "TensorCores",
              1 << SC_PHASE_DENSE_FORWARD | 1 << SC_PHASE_DENSE_BACKWARD);
    add_spans(lanes, result, &axis, "host", 1 << SC_PHASE_HOST);
    add_spans(lanes, result, &axis, "host to HBM", 1 << SC_PHASE_TRANSFER);
    sc_plot_draw(lanes, page, NULL, true);
    if (timeline == NULL)
        return;
    ScPlot *plot = sc_plot_new(axis, (ScAxis){"chip 0 (GB/s)", SC_AS_COUNT, 0, 1});
    g_autofree char *hbm = g_strdup_printf(
        "HBM (peak %s GB/s)", sc_grouped((int64_t)result->workload->machine.hbm.gb_per_s).text);
    add_bandwidth(plot, timeline, &axis, SC_TRACK_HBM_GB_PER_S, hbm);
    add_bandwidth(plot, timeline, &axis, SC_TRACK_ICI_GB_PER_S, "ICI");
    sc_plot_draw(plot, page, NULL, true);
}

static void add_cause_bar(ScChart *lanes, const char *label, const uint64_t *cycles)
{
    double total = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        total += (double)cycles[cause];
    if (total == 0)
        return;
    sc_lanes_start(lanes, label);
    double before = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        double part = (double)cycles[cause];
        g_autofree char *words =
            g_strdup_printf("%s %s", sc_percent_text(part, total).text, sc_cause_title(cause));
        sc_lanes_add(lanes, before / total, (before + part) / total, sc_cause_title(cause), words,
                     "%s: %s tile cycles", words, sc_grouped((int64_t)cycles[cause]).text);
        before += part;
    }
}

static void add_causes(GString *page, const ScResult *result)
{
    sc_page_start_section(page, "Stalls",
                          "Every cycle of every tile is busy, or waits for one thing.");
    ScChart *lanes = sc_lanes_new((ScAxis){"share of tile cycles", SC_AS_SHARE, 0, 1});
    add_cause_bar(lanes, "whole run", result->timing.cause_cycles);
    for (ScPass pass = 0; result->stacks != NULL && pass < SC_PASS_COUNT; pass++)
        add_cause_bar(lanes, sc_pass_name(pass), result->timing.passes[pass].cycles);
    sc_plot_draw(lanes, page, NULL, true);
    sc_page_add_table(page, "Cycles by cause", sc_table_of_causes(result));
    sc_page_add_table(page, "Time per step, and what it would be at each resource's peak",
                      sc_table_of_bounds(result));
}

static void add_need_bar(ScChart *lanes, const char *kind, int64_t need, int64_t limit)
{
    g_autofree char *words =
        g_strdup_printf("%s of %s", sc_grouped(need).text, sc_grouped(limit).text);
    sc_lanes_add(lanes, 0, (double)need / (double)limit, kind, words, "%s: %s", kind, words);
}

static void add_needs(GString *page, const ScResult *result)
{
    sc_page_start_section(
        page, "Limits",
        "The fullest partition of any step. `scsim limits --html` shows each batch.");
    ScChart *lanes = sc_lanes_new((ScAxis){"need against the limit", SC_AS_SHARE, 0, 1});
    for (int i = 0; i < result->stacks->count; i++) {
        if (!sc_is_among_tightest(result, i, MOST_LANES / 2))
            continue;
        const ScLimits *limits = &result->stacks->stacks[i].limits;
        const ScStackNeed *need = &result->stack_results[i].need;
        g_autofree char *title = sc_stack_title(result->stacks, i);
        sc_lanes_start(lanes, title);
        add_need_bar(lanes, "max_ids_per_partition", need->max_ids,
                     limits->max_ids_per_partition.value);
        add_need_bar(lanes, "max_unique_ids_per_partition", need->max_unique_ids,
                     limits->max_unique_ids_per_partition.value);
    }
    sc_lanes_mark(lanes, 1, "limit");
    sc_plot_draw(lanes, page, NULL, true);
    sc_page_add_table(page, "Every stack's need and time", sc_table_of_needs(result, G_MAXINT));
    sc_page_add_table(page, "Tables handled together", sc_table_of_members(result->stacks));
}

static void add_spmem_lane(ScChart *lanes, const ScStackPlan *plan, ScPass index, const char *title)
{
    const ScPassPlan *pass = &plan->passes[index];
    if (pass->program == NULL)
        return;
    g_autofree char *label = g_strdup_printf("%s: %s", sc_pass_name(index), title);
    sc_lanes_start(lanes, label);
    for (uint32_t i = 0; i < pass->program->buffer_count; i++) {
        const ScBuffer *buffer = &pass->program->buffers[i];
        bool grows = pass->limit_bytes != NULL && pass->limit_bytes[i] > 0;
        if (buffer->space == SC_SPACE_SPMEM)
            sc_lanes_add(lanes, (double)buffer->address, (double)(buffer->address + buffer->bytes),
                         grows ? "grows with the limits" : "fixed, or spare room used for staging",
                         buffer->name, "%s: %s B at %s", buffer->name,
                         sc_grouped((int64_t)buffer->bytes).text,
                         sc_grouped((int64_t)buffer->address).text);
    }
}

static void add_spmem(GString *page, const ScResult *result)
{
    sc_page_start_section(page, "SPMEM",
                          "One tile's buffers, for the stack that takes most. Stacks and passes "
                          "take turns in SPMEM, as do buffers drawn below each other.");
    int fullest = sc_fullest_stack(result->plan);
    const ScStackPlan *plan = &result->plan->stack_plans[fullest];
    g_autofree char *title = sc_stack_title(result->stacks, fullest);
    ScChart *lanes = sc_lanes_new((ScAxis){"address", SC_AS_BYTES, 0, 0});
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        add_spmem_lane(lanes, plan, pass, title);
    sc_lanes_mark(lanes, (double)plan->spmem.capacity_bytes, "capacity");
    sc_plot_draw(lanes, page, NULL, true);
    sc_page_add_table(page, "These buffers", sc_table_of_buffers(plan, SC_SPACE_SPMEM));
    sc_page_add_table(page, "Every stack's limits and memory", sc_table_of_plans(result));
}

static void add_hbm(GString *page, const ScHbmUse *hbm)
{
    g_autofree char *caption = g_strdup_printf(
        "Each chip uses %s of its %s (%s).", sc_bytes_text((double)hbm->total_bytes).text,
        sc_bytes_text((double)hbm->capacity_bytes).text,
        sc_percent_text((double)hbm->total_bytes, (double)hbm->capacity_bytes).text);
    sc_page_start_section(page, "HBM", caption);
    ScHbmPart parts[SC_HBM_PARTS];
    sc_hbm_parts(hbm, parts);
    ScChart *lanes = sc_lanes_new((ScAxis){"size", SC_AS_BYTES, 0, 0});
    sc_lanes_start(lanes, "one chip");
    double before = 0;
    for (int i = 0; i < SC_HBM_PARTS; i++) {
        double bytes = (double)parts[i].bytes;
        g_autofree char *words = g_strdup_printf("%s %s", parts[i].name, sc_bytes_text(bytes).text);
        sc_lanes_add(lanes, before, before + bytes, parts[i].name, words, "%s: %s", words,
                     parts[i].meaning);
        before += bytes;
    }
    /* Beside the whole capacity, a small use would be too thin to read. */
    if (hbm->total_bytes >= hbm->capacity_bytes / 10)
        sc_lanes_mark(lanes, (double)hbm->capacity_bytes, "capacity");
    sc_plot_draw(lanes, page, NULL, true);
    sc_page_add_table(page, "These parts", sc_table_of_hbm(hbm));
}

static void add_load(GString *page, const ScResult *result)
{
    sc_page_start_section(page, "Load",
                          "What each core sends to each other core, over the run. A dark column is "
                          "a core that owns hot IDs; a dark row is one with long samples.");
    for (int i = 0; result->stack_results != NULL && i < result->stacks->count; i++) {
        if (result->stack_results[i].load == NULL || !sc_is_among_tightest(result, i, MOST_MAPS))
            continue;
        g_autofree char *title = sc_stack_title(result->stacks, i);
        sc_draw_core_matrix(page, title,
                            (ScCoreMatrix){result->stack_results[i].load, result->balance.cores, 1},
                            "owner core", "IDs");
    }
    if (result->balance.sent_bytes != NULL)
        sc_draw_core_matrix(page, "All traffic between cores",
                            (ScCoreMatrix){result->balance.sent_bytes, result->balance.cores, 1},
                            "receiving core", "B");
    sc_page_add_table(page, "Load of each core", sc_table_of_cores(result));
}

/* Frees the findings. */
static void add_findings(GString *page, const char *heading, GArray *findings)
{
    if (findings->len > 0) {
        sc_page_start_section(page, heading, NULL);
        sc_page_add_findings(page, findings);
    }
    g_array_unref(findings);
}

char *sc_report_run_html(const ScResult *result, const ScTimeline *timeline)
{
    g_autofree char *title = sc_workload_title(result->workload);
    GString *page = sc_page_new(result->headroom != NULL ? "check" : "run", title);
    sc_page_add_notices(page, result->error, result->warnings);
    g_autoptr(GArray) headline = sc_findings_headline(result);
    sc_page_add_cards(page, headline);
    add_findings(page, result->simulated ? "What bounds the step" : "Room left",
                 sc_findings_conclusion(result));
    bool has_stacks = result->stacks != NULL && result->stacks->count > 0;
    if (result->simulated) {
        add_timeline(page, result, timeline);
        add_causes(page, result);
    }
    if (has_stacks && result->stack_results != NULL)
        add_needs(page, result);
    if (has_stacks && result->plan != NULL)
        add_spmem(page, result);
    if (result->plan != NULL)
        add_hbm(page, &result->plan->hbm);
    if (result->simulated)
        add_load(page, result);
    add_findings(page, "In figures", sc_findings_facts(result));
    return sc_page_finish(page);
}
