/* The first steps of a run, on the page. */
#include "sim/report/parts.h"

/* A page shows a few steps, so memory need not grow with the run. */
enum { MOST_EVENTS = 100000, MOST_SAMPLES = 600 };

static void emit(void *data, const ScEvent *event)
{
    ScTimeline *timeline = data;
    if (timeline->next != NULL)
        timeline->next->emit(timeline->next->data, event);
    bool is_drawn = event->track == SC_TRACK_OPS || event->track == SC_TRACK_HBM_GB_PER_S ||
                    event->track == SC_TRACK_ICI_GB_PER_S;
    if (event->unit != 0 || !is_drawn || timeline->events->len == MOST_EVENTS)
        return;
    ScEvent kept = *event;
    if (event->name != NULL)
        kept.name = g_string_chunk_insert_const(timeline->names, event->name);
    g_array_append_val(timeline->events, kept);
}

ScTimeline *sc_timeline_new(const ScSink *next)
{
    ScTimeline *timeline = g_new(ScTimeline, 1);
    *timeline = (ScTimeline){
        .sink = {emit, timeline, next != NULL ? next->tile_detail_cores : 0},
        .next = next,
        .events = g_array_new(FALSE, FALSE, sizeof(ScEvent)),
        .names = g_string_chunk_new(1024),
    };
    return timeline;
}

void sc_timeline_free(ScTimeline *timeline)
{
    g_array_unref(timeline->events);
    g_string_chunk_free(timeline->names);
    g_free(timeline);
}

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

/* The axis covers the steps that have spans, or the whole run if none has. In a pipeline it ends
 * where the lookups of the first step without spans begin. */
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

static void add_tasks(ScChart *lanes, const ScTimeline *timeline, const ScAxis *axis)
{
    sc_lanes_start(lanes, "tasks of core 0");
    for (guint i = 0; i < timeline->events->len; i++) {
        const ScEvent *event = &g_array_index(timeline->events, ScEvent, i);
        if (event->track != SC_TRACK_OPS || event->end > sc_picos(axis->high))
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
static void add_bandwidth(ScChart *plot, const ScTimeline *timeline, const ScAxis *axis,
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

void sc_report_timeline(ScDocument *document, const ScResult *result, const ScTimeline *timeline)
{
    sc_document_section(
        document, SC_ON_PAGE, "Timeline",
        "These are the first steps; `--trace` records them all. Point at anything for its value.");
    ScAxis axis = time_axis(result);
    ScChart *lanes = sc_document_chart(document, NULL, sc_lanes_new(axis));
    add_spans(lanes, result, &axis, "SparseCores",
              1 << SC_PHASE_LAUNCH | 1 << SC_PHASE_FORWARD | 1 << SC_PHASE_BACKWARD);
    if (timeline != NULL)
        add_tasks(lanes, timeline, &axis);
    add_spans(lanes, result, &axis, "TensorCores",
              1 << SC_PHASE_DENSE_FORWARD | 1 << SC_PHASE_DENSE_BACKWARD);
    add_spans(lanes, result, &axis, "host", 1 << SC_PHASE_HOST);
    add_spans(lanes, result, &axis, "host to HBM", 1 << SC_PHASE_TRANSFER);
    if (timeline == NULL)
        return;
    ScChart *plot = sc_document_chart(
        document, NULL, sc_plot_new(axis, (ScAxis){"chip 0 (GB/s)", SC_AS_COUNT, 0, 1}));
    g_autofree char *hbm = g_strdup_printf(
        "HBM (peak %s GB/s)", sc_grouped((int64_t)result->workload->machine.hbm.gb_per_s).text);
    add_bandwidth(plot, timeline, &axis, SC_TRACK_HBM_GB_PER_S, hbm);
    add_bandwidth(plot, timeline, &axis, SC_TRACK_ICI_GB_PER_S, "ICI");
}
