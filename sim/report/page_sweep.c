/* The page of a sweep. Its maps and plots span the last two keys, once for each setting of the
 * keys before them. */
#include <math.h>
#include <string.h>

#include "sim/report/chart.h"
#include "sim/report/page.h"
#include "sim/report/sweep.h"
#include "sim/report/words.h"

enum { MOST_MAPS = 24, MOST_BARS = 48, MOST_ROWS = 2000, CELL_WIDTH = 92 };

typedef struct {
    const ScSweep *sweep;
    int64_t best;
    double fastest, slowest; /* of the points that fit */
} Colouring;

static Colouring choose_colours(const ScSweep *sweep)
{
    Colouring colouring = {sweep, sc_sweep_best(sweep), NAN, NAN};
    for (int64_t i = 0; i < sweep->count; i++) {
        if (sc_point_outcome(&sweep->points[i]) != SC_OUTCOME_FITS)
            continue;
        colouring.fastest = fmin(colouring.fastest, sc_point_seconds(&sweep->points[i]));
        colouring.slowest = fmax(colouring.slowest, sc_point_seconds(&sweep->points[i]));
    }
    return colouring;
}

/* The faster, the deeper the green. */
static uint32_t colour_of_time(const Colouring *colouring, double seconds)
{
    double speed =
        colouring->fastest < colouring->slowest
            ? log(colouring->slowest / seconds) / log(colouring->slowest / colouring->fastest)
            : 0.7;
    return sc_shade(sc_outcome_style(SC_OUTCOME_FITS)->colour, 0.2 + 0.8 * speed);
}

static char *describe_point(const ScSweep *sweep, int64_t index)
{
    const ScPoint *point = &sweep->points[index];
    const double *metrics = point->metrics;
    g_autofree char *title = sc_sweep_point_title(sweep, index);
    GString *text = g_string_new(title);
    g_string_append_printf(text, "\n%s", sc_status_name(point->status));
    if (!isnan(sc_point_seconds(point)))
        g_string_append_printf(text, ": %s a step, %s dropped\nbottleneck: %s",
                               sc_seconds_text(sc_point_seconds(point)).text,
                               sc_count_text((int64_t)metrics[SC_METRIC_DROPPED_IDS], "ID").text,
                               sc_bottleneck_title(point->bottleneck));
    if (!isnan(metrics[SC_METRIC_SPMEM_BYTES]))
        g_string_append_printf(text, "\nSPMEM %s, HBM %s",
                               sc_bytes_text(metrics[SC_METRIC_SPMEM_BYTES]).text,
                               sc_bytes_text(metrics[SC_METRIC_HBM_BYTES]).text);
    if (point->message != NULL)
        g_string_append_printf(text, "\n%.*s", (int)strcspn(point->message, "\n"), point->message);
    return g_string_free(text, FALSE);
}

/* The settings of the keys that a map does not span. */
static char *name_map(const ScSweep *sweep, int64_t first)
{
    GString *name = g_string_new(NULL);
    for (guint axis = 0; axis + 2 < sweep->variations->len; axis++)
        g_string_append_printf(name, "%s%s=%s", axis > 0 ? ", " : "",
                               sc_sweep_variation(sweep, axis)->name,
                               sc_sweep_value(sweep, first, axis));
    return g_string_free(name, FALSE);
}

static void add_keys(ScChart *map, const Colouring *colouring, const bool *present)
{
    bool shaded = colouring->fastest < colouring->slowest;
    for (int end = 0; end < 2 && shaded; end++) {
        double seconds = end == 0 ? colouring->fastest : colouring->slowest;
        g_autofree char *name = g_strdup_printf("fits, %s", sc_seconds_text(seconds).text);
        sc_map_add_key(map, colour_of_time(colouring, seconds), "%s", name);
    }
    if (!shaded && present[SC_OUTCOME_FITS])
        sc_map_add_key(map, colour_of_time(colouring, NAN), "fits");
    for (ScOutcome outcome = SC_OUTCOME_DROPS; outcome < SC_OUTCOME_COUNT; outcome++)
        if (present[outcome])
            sc_map_add_key(map, sc_outcome_style(outcome)->colour, "%s",
                           sc_outcome_style(outcome)->meaning);
}

/* Returns the number of points that it drew. */
static int64_t draw_map(GString *page, const Colouring *colouring, int64_t first)
{
    const ScSweep *sweep = colouring->sweep;
    guint axes = sweep->variations->len;
    const ScVariation *across = sc_sweep_variation(sweep, axes - 1);
    const ScVariation *down = axes > 1 ? sc_sweep_variation(sweep, axes - 2) : NULL;
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, "");
    const GPtrArray *rows = down != NULL ? down->values : one, *columns = across->values;
    int64_t count = (int64_t)rows->len * across->values->len;

    ScChart *map =
        sc_map_new(down != NULL ? down->name : "", rows, across->name, columns, CELL_WIDTH);
    bool present[SC_OUTCOME_COUNT] = {false};
    for (int64_t i = first; i < first + count; i++) {
        const ScPoint *point = &sweep->points[i];
        ScOutcome outcome = sc_point_outcome(point);
        ScText label = sc_point_label(point);
        g_autofree char *hover = describe_point(sweep, i);
        uint32_t colour = outcome == SC_OUTCOME_FITS
                              ? colour_of_time(colouring, sc_point_seconds(point))
                              : sc_outcome_style(outcome)->colour;
        sc_map_add(map, colour, label.text, i == colouring->best, "%s", hover);
        present[outcome] = true;
    }
    add_keys(map, colouring, present);
    g_autofree char *name = name_map(sweep, first);
    sc_plot_draw(map, page, name, false);
    return count;
}

static void add_maps(GString *page, const ScSweep *sweep)
{
    Colouring colouring = choose_colours(sweep);
    sc_page_start_section(page, "What fits, and how fast",
                          colouring.best >= 0 ? "The fastest point that drops nothing is outlined. "
                                                "Point at a cell for its figures."
                                              : "Point at a cell for its figures.");
    int64_t drawn = 0;
    for (int maps = 0; maps < MOST_MAPS && drawn < sweep->count; maps++)
        drawn += draw_map(page, &colouring, drawn);
    if (drawn < sweep->count)
        sc_markup(page, "<p>These are the first %d maps. Put the keys with most values last.</p>\n",
                  MOST_MAPS);
}

static char *short_title(const ScSweep *sweep, int64_t point)
{
    GString *title = g_string_new(NULL);
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        g_string_append_printf(title, "%s%s", axis > 0 ? ", " : "",
                               sc_sweep_value(sweep, point, axis));
    return g_string_free(title, FALSE);
}

static void add_bars(GString *page, const ScSweep *sweep)
{
    int64_t timed = 0;
    for (int64_t i = 0; i < sweep->count; i++)
        timed += !isnan(sc_point_seconds(&sweep->points[i]));
    if (timed == 0 || timed > MOST_BARS)
        return;
    sc_page_start_section(
        page, "Step times",
        "The points that ran, named by their values and coloured by their bottleneck.");
    ScChart *lanes = sc_lanes_new((ScAxis){"step time", SC_AS_SECONDS, 0, 0});
    for (int64_t i = 0; i < sweep->count; i++) {
        const ScPoint *point = &sweep->points[i];
        if (isnan(sc_point_seconds(point)))
            continue;
        g_autofree char *title = short_title(sweep, i);
        g_autofree char *hover = describe_point(sweep, i);
        ScText time = sc_seconds_text(sc_point_seconds(point));
        g_autofree char *label =
            sc_point_outcome(point) == SC_OUTCOME_DROPS
                ? g_strdup_printf("%s, %s", time.text, sc_point_label(point).text)
                : g_strdup(time.text);
        sc_lanes_start(lanes, title);
        sc_lanes_add(lanes, 0, sc_point_seconds(point), sc_bottleneck_title(point->bottleneck),
                     label, "%s", hover);
    }
    sc_plot_draw(lanes, page, NULL, true);
}

char *sc_report_sweep_html(const ScSweep *sweep)
{
    g_autoptr(GString) title = g_string_new(sweep->workload->path);
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        g_string_append_printf(title, "%s%s", axis == 0 ? " over " : " and ",
                               sc_sweep_variation(sweep, axis)->name);
    GString *page = sc_page_new("sweep", title->str);
    g_autoptr(GPtrArray) warnings = sc_sweep_warnings(sweep);
    sc_page_add_notices(page, NULL, warnings);
    g_autoptr(GArray) findings = sc_sweep_findings(sweep);
    sc_page_add_cards(page, findings);
    add_maps(page, sweep);
    add_bars(page, sweep);
    sc_page_start_section(page, "Points",
                          sweep->count > MOST_ROWS ? "The first ones; --csv has them all." : NULL);
    sc_page_add_table(page, sweep->count > MOST_BARS ? "Show them" : NULL,
                      sc_table_of_points(sweep, MOST_ROWS));
    return sc_page_finish(page);
}
