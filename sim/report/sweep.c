/* The report of a sweep: its best point, maps of what fits, and a row for each point. */
#include <math.h>
#include <string.h>

#include "sim/report/parts.h"

enum { POINTS_ON_SCREEN = 40, POINTS_BESIDE_A_MAP = 12, FRONT_ON_SCREEN = 8 };
enum { MAP_ROWS = 24, MAP_COLUMNS = 76, WORD_COLUMNS = 8 };                 /* on the screen */
enum { MOST_MAPS = 24, MOST_BARS = 48, MOST_DOTS = 2000, CELL_WIDTH = 92 }; /* on the page */

/* Figures that follow from a point's metrics. */
enum { ANCHORED_SECONDS = SC_METRIC_COUNT, SAMPLES_PER_CHIP };

/* Each figure has a name in JSON and CSV. One with a heading is also in the table of points, if any
 * point has it; or, where `if_varying` is set, if it differs between points. */
static const struct Figure {
    const char *name, *heading;
    int metric;
    ScQuantity quantity;
    bool if_varying;
} figures[] = {
    {"step_seconds", "step", SC_METRIC_STEP_SECONDS, SC_AS_SECONDS, false},
    {"dropped_ids", "dropped", SC_METRIC_DROPPED_IDS, SC_AS_COUNT, false},
    {"lookups", NULL, SC_METRIC_LOOKUPS, SC_AS_COUNT, false},
    {"samples_per_second", NULL, SC_METRIC_SAMPLES_PER_SECOND, SC_AS_RATE, false},
    {"stack_count", "stacks", SC_METRIC_STACKS, SC_AS_COUNT, true},
    {"minibatches", "minibatches", SC_METRIC_MINIBATCHES, SC_AS_COUNT, true},
    {"observed_max_ids", "needs IDs", SC_METRIC_NEEDED_IDS, SC_AS_COUNT, true},
    {"observed_max_unique_ids", NULL, SC_METRIC_NEEDED_UNIQUE_IDS, SC_AS_COUNT, false},
    {"compiled_max_ids", NULL, SC_METRIC_IDS_LIMIT, SC_AS_COUNT, false},
    {"compiled_max_unique_ids", NULL, SC_METRIC_UNIQUE_IDS_LIMIT, SC_AS_COUNT, false},
    {"spmem_bytes", "SPMEM", SC_METRIC_SPMEM_BYTES, SC_AS_BYTES, true},
    {"hbm_bytes", "HBM", SC_METRIC_HBM_BYTES, SC_AS_BYTES, true},
    {"cache_hit_rate", "hit rate", SC_METRIC_CACHE_HIT_RATE, SC_AS_SHARE, false},
    {"held_out_loss", "held-out loss", SC_METRIC_HELD_OUT_LOSS, SC_AS_REAL, false},
    {"held_out_auc", "AUC", SC_METRIC_HELD_OUT_AUC, SC_AS_REAL, false},
    {"relative_rms_error", "error", SC_METRIC_RMS_ERROR, SC_AS_REAL, false},
    {"anchored_step_seconds", "step, anchored", ANCHORED_SECONDS, SC_AS_SECONDS, false},
    {"step_seconds_low", NULL, SC_METRIC_STEP_SECONDS_LOW, SC_AS_SECONDS, false},
    {"step_seconds_high", NULL, SC_METRIC_STEP_SECONDS_HIGH, SC_AS_SECONDS, false},
    {"chips", NULL, SC_METRIC_CHIPS, SC_AS_COUNT, false},
    {"samples_per_second_per_chip", "samples/s/chip", SAMPLES_PER_CHIP, SC_AS_RATE, false},
    {"joules_per_step", NULL, SC_METRIC_STEP_JOULES, SC_AS_JOULES, false},
    {"joules_per_step_low", NULL, SC_METRIC_STEP_JOULES_LOW, SC_AS_JOULES, false},
    {"joules_per_step_high", NULL, SC_METRIC_STEP_JOULES_HIGH, SC_AS_JOULES, false},
    {"joules_per_sample", "energy/sample", SC_METRIC_SAMPLE_JOULES, SC_AS_JOULES, false},
    {0},
};
typedef struct Figure Figure;

/* NaN if the point does not have it. */
static double value_of(const ScPoint *point, const Figure *figure, double anchor_scale)
{
    if (figure->metric == ANCHORED_SECONDS)
        return anchor_scale > 0 ? sc_point_seconds(point) * anchor_scale : NAN;
    if (figure->metric == SAMPLES_PER_CHIP)
        return point->metrics[SC_METRIC_SAMPLES_PER_SECOND] / point->metrics[SC_METRIC_CHIPS];
    return point->metrics[figure->metric];
}

static bool is_whole(const Figure *figure)
{
    return figure->quantity == SC_AS_COUNT || figure->quantity == SC_AS_BYTES;
}

static int64_t as_whole(double value)
{
    return value < 0x1p63 ? (int64_t)value : INT64_MAX;
}

static int first_line_length(const char *message)
{
    return (int)strcspn(message, "\n");
}

void sc_json_add_point(cJSON *json, const ScPoint *point, double anchor_scale)
{
    sc_json_add_text(json, "status", sc_status_name(point->status));
    for (const Figure *figure = figures; figure->name != NULL; figure++) {
        double value = value_of(point, figure, anchor_scale);
        if (!isnan(value) && is_whole(figure))
            sc_json_add_int(json, figure->name, as_whole(value));
        else if (!isnan(value) || figure < figures + 2) /* every point has the first two */
            sc_json_add_real(json, figure->name, value);
    }
    if (!isnan(sc_point_seconds(point)))
        sc_json_add_text(json, "bottleneck", sc_bottleneck_name(point->bottleneck));
    if (point->message != NULL)
        sc_json_add_text(sc_json_add_object(json, "error"), "message", point->message);
}

static void add_data(cJSON *report, const ScSweep *sweep, int64_t best)
{
    if (best >= 0)
        sc_json_add_int(report, "best_point", best);
    cJSON *points = sc_json_add_array(report, "points");
    for (int64_t i = 0; i < sweep->count; i++) {
        cJSON *json = sc_json_add_object(points, NULL);
        cJSON *settings = sc_json_add_object(json, "settings");
        for (guint axis = 0; axis < sweep->variations->len; axis++)
            for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
                sc_json_add_yaml(settings, *key, sc_sweep_value(sweep, i, axis));
        sc_json_add_point(json, &sweep->points[i], sweep->anchor_scale);
    }
}

static void add_csv_row(ScGrid *grid, const ScSweep *sweep, int64_t index)
{
    const ScPoint *point = &sweep->points[index];
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
            sc_grid_add(grid, "%s", sc_sweep_value(sweep, index, axis));
    sc_grid_add(grid, "%s", sc_status_name(point->status));
    for (const Figure *figure = figures; figure->name != NULL; figure++) {
        double value = value_of(point, figure, sweep->anchor_scale);
        if (!isnan(value) && is_whole(figure))
            sc_grid_add(grid, "%" G_GINT64_FORMAT, as_whole(value));
        else
            sc_grid_add(grid, "%s", isnan(value) ? "" : sc_number_text(value).text);
    }
    sc_grid_add(grid, "%s",
                isnan(sc_point_seconds(point)) ? "" : sc_bottleneck_name(point->bottleneck));
    const char *message = point->message != NULL ? point->message : "";
    sc_grid_add(grid, "%.*s", first_line_length(message), message);
}

char *sc_report_sweep_csv(const ScSweep *sweep)
{
    g_autoptr(ScGrid) grid = sc_grid_new("");
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        for (char **key = sc_sweep_variation(sweep, axis)->keys; *key != NULL; key++)
            sc_grid_add_column(grid, *key, false);
    sc_grid_add_column(grid, "status", false);
    for (const Figure *figure = figures; figure->name != NULL; figure++)
        sc_grid_add_column(grid, figure->name, true);
    sc_grid_add_column(grid, "bottleneck", false);
    sc_grid_add_column(grid, "error", false);
    for (int64_t i = 0; i < sweep->count; i++)
        add_csv_row(grid, sweep, i);
    return sc_grid_csv(grid);
}

typedef enum { FITS, DROPS, EXCEEDS, OVERFLOWS, FAILS, OUTCOMES } Outcome;

static const struct {
    const char *word, *of_one, *of_many;
    char letter;
    uint32_t colour;
} outcomes[OUTCOMES] = {
    [FITS] = {"fits", "fits", "fit", '.', 0x14775c},
    [DROPS] = {"drops", "drops IDs", "drop IDs", 'd', 0xf3c14b},
    [EXCEEDS] = {"exceeds", "exceeds a limit", "exceed a limit", 'x', 0xee8f3c},
    [OVERFLOWS] = {"overflows", "overflows memory", "overflow memory", '#', 0xb5413b},
    [FAILS] = {"fails", "is invalid or faults", "are invalid or fault", '?', 0xb8c0ca},
};

static Outcome outcome_of(const ScPoint *point)
{
    switch (point->status) {
    case SC_STATUS_OK:
        return point->metrics[SC_METRIC_DROPPED_IDS] > 0 ? DROPS : FITS;
    case SC_STATUS_LIMIT_EXCEEDED:
        return EXCEEDS;
    case SC_STATUS_SPMEM_OVERFLOW:
    case SC_STATUS_GATHER_OPERAND_TOO_LARGE:
    case SC_STATUS_HBM_OVERFLOW:
        return OVERFLOWS;
    default:
        return FAILS;
    }
}

/* What a map's cell says: the step time, or else the outcome. */
static ScText label_of(const ScPoint *point)
{
    Outcome outcome = outcome_of(point);
    if (outcome == FITS && !isnan(sc_point_seconds(point)))
        return sc_seconds_text(sc_point_seconds(point));
    ScText share =
        sc_percent_text(point->metrics[SC_METRIC_DROPPED_IDS], point->metrics[SC_METRIC_LOOKUPS]);
    ScText label;
    g_snprintf(label.text, sizeof label.text, outcome == DROPS ? "%s %.8s" : "%s",
               outcomes[outcome].word, share.text);
    return label;
}

/* "a=1, b=2" or "1, 2", for the first `axes` variations. */
static char *name_point(const ScSweep *sweep, int64_t index, guint axes, bool with_keys)
{
    GString *name = g_string_new(NULL);
    for (guint axis = 0; axis < axes; axis++)
        g_string_append_printf(name, "%s%s%s%s", axis > 0 ? ", " : "",
                               with_keys ? sc_sweep_variation(sweep, axis)->name : "",
                               with_keys ? "=" : "", sc_sweep_value(sweep, index, axis));
    return g_string_free(name, FALSE);
}

static char *describe_point(const ScSweep *sweep, int64_t index)
{
    const ScPoint *point = &sweep->points[index];
    g_autofree char *name = name_point(sweep, index, sweep->variations->len, true);
    GString *text = g_string_new(name);
    g_string_append_printf(text, "\n%s", sc_status_name(point->status));
    if (!isnan(sc_point_seconds(point)))
        g_string_append_printf(text, ": %s", sc_bottleneck_title(point->bottleneck));
    for (const Figure *figure = figures; figure->name != NULL; figure++) {
        double value = value_of(point, figure, sweep->anchor_scale);
        if (figure->heading != NULL && value > 0)
            g_string_append_printf(text, "\n%s: %s", figure->heading,
                                   sc_quantity_text(figure->quantity, value).text);
    }
    if (point->message != NULL)
        g_string_append_printf(text, "\n%.*s", first_line_length(point->message), point->message);
    return g_string_free(text, FALSE);
}

static void add_best(ScDocument *document, const ScSweep *sweep, int64_t best)
{
    if (best < 0) {
        sc_document_answer(document, "Fastest", "none");
        sc_document_append(document, "no point runs without dropping IDs");
        sc_document_alarm(document, true);
        return;
    }
    const ScPoint *point = &sweep->points[best];
    g_autofree char *name = name_point(sweep, best, sweep->variations->len, true);
    sc_document_answer(document, "Fastest", "about %s",
                       sc_seconds_text(sc_point_seconds(point)).text);
    sc_document_append(
        document, "the range is %s to %s. That is with %s",
        sc_quantity_text(SC_AS_SECONDS, point->metrics[SC_METRIC_STEP_SECONDS_LOW]).text,
        sc_quantity_text(SC_AS_SECONDS, point->metrics[SC_METRIC_STEP_SECONDS_HIGH]).text, name);
    if (!isnan(point->metrics[SC_METRIC_SAMPLES_PER_SECOND]))
        sc_document_append(document, ", which gives %s samples a second and drops nothing",
                           sc_magnitude_text(point->metrics[SC_METRIC_SAMPLES_PER_SECOND]).text);
    sc_document_answer(document, "Bottleneck", "%s", sc_bottleneck_title(point->bottleneck));
    sc_document_append(document, "that is at the fastest point");
}

static void add_answers(ScDocument *document, const ScSweep *sweep, int64_t best)
{
    if (sweep->depth != SC_DEPTH_FIT)
        add_best(document, sweep, best);
    int64_t counts[OUTCOMES] = {0};
    for (int64_t i = 0; i < sweep->count; i++)
        counts[outcome_of(&sweep->points[i])]++;
    sc_document_answer(document, "Points", "%s", sc_grouped(sweep->count).text);
    const char *separator = "";
    for (Outcome outcome = 0; outcome < OUTCOMES; outcome++) {
        if (counts[outcome] == 0)
            continue;
        sc_document_append(document, "%s%s %s", separator, sc_grouped(counts[outcome]).text,
                           counts[outcome] == 1 ? outcomes[outcome].of_one
                                                : outcomes[outcome].of_many);
        separator = ", ";
    }
    if (sweep->depth == SC_DEPTH_FIT)
        sc_document_append(document, ". They were compiled, but not checked against the data");
    if (sweep->anchor_scale > 0)
        sc_document_finding(document, "Anchor",
                            "your measured step takes %.3g times as long as the simulated one",
                            sweep->anchor_scale);
}

/* The n-th of `shown` positions spread over `count`, with both ends among them. */
static guint spread(guint n, guint shown, guint count)
{
    return shown > 1 ? (guint)((uint64_t)n * (count - 1) / (shown - 1)) : 0;
}

static void add_letters(ScGrid *map, const ScPoint *row, guint count)
{
    char letters[MAP_COLUMNS + 1] = "";
    guint shown = MIN(count, MAP_COLUMNS);
    for (guint i = 0; i < shown; i++)
        letters[i] = outcomes[outcome_of(&row[spread(i, shown, count)])].letter;
    sc_grid_add(map, "%s", letters);
}

/* A word for each point if there is room, or else a letter. Of a large grid it shows a sample. */
static void add_screen_map(ScDocument *document, const ScSweep *sweep)
{
    const ScVariation *down = sc_sweep_variation(sweep, 0);
    const ScVariation *across = sc_sweep_variation(sweep, 1);
    guint width = across->values->len;
    guint rows = MIN(down->values->len, MAP_ROWS);
    bool in_words = width <= WORD_COLUMNS;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Down: %s. Across: %s.", down->name, across->name);
    if (rows < down->values->len || width > MAP_COLUMNS)
        g_string_append(text, " Only some of their values are shown.");
    for (Outcome outcome = 0; !in_words && outcome < OUTCOMES; outcome++)
        g_string_append_printf(text, "%s %c %s", outcome == 0 ? " Key:" : ",",
                               outcomes[outcome].letter, outcomes[outcome].word);
    ScGrid *map = sc_document_table(document, SC_ON_SCREEN, NULL, text->str, sc_grid_new(">"));
    for (guint i = 0; in_words && i < width; i++)
        sc_grid_add_column(map, across->values->pdata[i], true);
    if (!in_words) {
        const char *first = across->values->pdata[0];
        g_string_printf(text, "%s %*s", first,
                        MAX((int)MIN(width, MAP_COLUMNS) - (int)strlen(first) - 1, 0),
                        (char *)across->values->pdata[width - 1]);
        sc_grid_add_column(map, text->str, false);
    }
    for (guint n = 0; n < rows; n++) {
        guint row = spread(n, rows, down->values->len);
        const ScPoint *points = &sweep->points[(size_t)row * width];
        sc_grid_add(map, "%s", (char *)down->values->pdata[row]);
        for (guint i = 0; in_words && i < width; i++)
            sc_grid_add(map, "%s", label_of(&points[i]).text);
        if (!in_words)
            add_letters(map, points, width);
    }
}

/* The faster, the deeper the green. `ends` are the shortest and the longest time. */
static uint32_t colour_of_time(const double *ends, double seconds)
{
    double speed = ends[0] < ends[1] ? log(ends[1] / seconds) / log(ends[1] / ends[0]) : 0.7;
    return sc_shade(outcomes[FITS].colour, 0.2 + 0.8 * speed);
}

/* A map spans the last two variations. Returns the number of its points. */
static int64_t add_page_map(ScDocument *document, const ScSweep *sweep, int64_t first, int64_t best,
                            const double *ends)
{
    guint axes = sweep->variations->len;
    const ScVariation *across = sc_sweep_variation(sweep, axes - 1);
    const ScVariation *down = axes > 1 ? sc_sweep_variation(sweep, axes - 2) : NULL;
    const GPtrArray one_row = {(void *[]){""}, 1};
    const GPtrArray *rows = down != NULL ? down->values : &one_row;
    g_autofree char *caption = name_point(sweep, first, MAX(axes, 2) - 2, true);
    ScChart *map = sc_document_chart(
        document, caption,
        sc_map_new(down != NULL ? down->name : "", rows, across->name, across->values, CELL_WIDTH));
    int64_t count = (int64_t)rows->len * across->values->len;
    bool present[OUTCOMES] = {false};
    for (int64_t i = first; i < first + count; i++) {
        const ScPoint *point = &sweep->points[i];
        Outcome outcome = outcome_of(point);
        g_autofree char *hover = describe_point(sweep, i);
        sc_map_add(map,
                   outcome == FITS ? colour_of_time(ends, sc_point_seconds(point))
                                   : outcomes[outcome].colour,
                   label_of(point).text, i == best, "%s", hover);
        present[outcome] = true;
    }
    for (int end = 0; end < 2 && ends[0] < ends[1]; end++)
        sc_map_add_key(map, colour_of_time(ends, ends[end]), "fits, %s",
                       sc_seconds_text(ends[end]).text);
    for (Outcome outcome = ends[0] < ends[1] ? DROPS : FITS; outcome < OUTCOMES; outcome++)
        if (present[outcome])
            sc_map_add_key(map,
                           outcome == FITS ? colour_of_time(ends, NAN) : outcomes[outcome].colour,
                           "%s", outcomes[outcome].of_one);
    return count;
}

static void add_page_maps(ScDocument *document, const ScSweep *sweep, int64_t best)
{
    double ends[2] = {NAN, NAN};
    for (const ScPoint *point = sweep->points; point < sweep->points + sweep->count; point++) {
        double seconds = outcome_of(point) == FITS ? sc_point_seconds(point) : NAN;
        ends[0] = fmin(ends[0], seconds);
        ends[1] = fmax(ends[1], seconds);
    }
    sc_document_section(document, SC_ON_PAGE, "What fits, and how fast",
                        best >= 0 ? "The fastest point that drops nothing is outlined. Point at a "
                                    "cell for its figures."
                                  : "Point at a cell for its figures.");
    int64_t drawn = 0;
    for (int maps = 0; maps < MOST_MAPS && drawn < sweep->count; maps++)
        drawn += add_page_map(document, sweep, drawn, best, ends);
    if (drawn < sweep->count)
        sc_document_paragraph(document,
                              "These are only the first %d maps. To see more points, vary the keys "
                              "with the most values last.",
                              MOST_MAPS);
}

static void add_bars(ScDocument *document, const ScSweep *sweep)
{
    int64_t timed = 0;
    for (int64_t i = 0; i < sweep->count; i++)
        timed += !isnan(sc_point_seconds(&sweep->points[i]));
    if (timed == 0 || timed > MOST_BARS)
        return;
    sc_document_section(
        document, SC_ON_PAGE, "Step times",
        "The points that ran, named by their values and coloured by their bottleneck.");
    ScChart *bars =
        sc_document_chart(document, NULL, sc_lanes_new((ScAxis){"step time", SC_AS_SECONDS, 0, 0}));
    for (int64_t i = 0; i < sweep->count; i++) {
        const ScPoint *point = &sweep->points[i];
        if (isnan(sc_point_seconds(point)))
            continue;
        g_autofree char *name = name_point(sweep, i, sweep->variations->len, false);
        g_autofree char *hover = describe_point(sweep, i);
        sc_lanes_start(bars, name);
        sc_lanes_add(bars, 0, sc_point_seconds(point), sc_bottleneck_title(point->bottleneck),
                     label_of(point).text, "%s", hover);
    }
}

static bool is_shown(const ScSweep *sweep, const Figure *figure)
{
    double low = NAN;
    double high = NAN;
    for (int64_t i = 0; figure->heading != NULL && i < sweep->count; i++) {
        low = fmin(low, value_of(&sweep->points[i], figure, sweep->anchor_scale));
        high = fmax(high, value_of(&sweep->points[i], figure, sweep->anchor_scale));
    }
    return figure->if_varying ? low < high : high > 0;
}

static void add_point_row(ScGrid *grid, const ScSweep *sweep, int64_t index, const bool *shown)
{
    const ScPoint *point = &sweep->points[index];
    for (guint axis = 0; axis < sweep->variations->len; axis++) {
        const char *text = sc_sweep_value(sweep, index, axis);
        char *end = NULL;
        double number = g_ascii_strtod(text, &end);
        sc_grid_add_worded(grid, end > text && *end == '\0' ? number : NAN, "%s", text);
    }
    for (const Figure *figure = figures; figure->name != NULL; figure++)
        if (shown[figure - figures])
            sc_grid_add_value(grid, figure->quantity, value_of(point, figure, sweep->anchor_scale));
    if (point->status != SC_STATUS_OK || isnan(sc_point_seconds(point)))
        sc_grid_add(grid, "%s", sc_status_name(point->status));
    else
        sc_grid_add(grid, "ok: %s", sc_bottleneck_title(point->bottleneck));
}

static ScGrid *table_of_points(const ScSweep *sweep)
{
    ScGrid *grid = sc_grid_new("");
    grid->screen_rows = POINTS_ON_SCREEN;
    for (guint axis = 0; axis < sweep->variations->len; axis++) {
        const ScVariation *variation = sc_sweep_variation(sweep, axis);
        g_autofree char *heading =
            g_strconcat(variation->keys[0], variation->keys[1] != NULL ? ",..." : "", NULL);
        sc_grid_add_column(grid, heading, g_ascii_isdigit(*(char *)variation->values->pdata[0]));
    }
    bool shown[G_N_ELEMENTS(figures)] = {false};
    for (const Figure *figure = figures; figure->name != NULL; figure++) {
        shown[figure - figures] = is_shown(sweep, figure);
        if (shown[figure - figures])
            sc_grid_add_column(grid, figure->heading, true);
    }
    sc_grid_add_column(grid, sweep->depth == SC_DEPTH_FIT ? "status" : "status: bottleneck", false);
    for (int64_t i = 0; i < sweep->count; i++)
        add_point_row(grid, sweep, i, shown);
    return grid;
}

/* A point's costs: time, energy and chips. Time and energy are per sample where there are samples,
 * so that batches of different sizes compare fairly. */
typedef struct {
    double seconds, joules, chips;
    int64_t point;
} Costs;

static int compare_costs(const void *a, const void *b)
{
    const Costs *left = a;
    const Costs *right = b;
    double order = left->seconds != right->seconds ? left->seconds - right->seconds
                   : left->joules != right->joules ? left->joules - right->joules
                                                   : left->chips - right->chips;
    return (order > 0) - (order < 0);
}

/* Of the points that run and drop nothing, fastest first. */
static GArray *list_costs(const ScSweep *sweep)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Costs));
    for (int64_t i = 0; i < sweep->count; i++) {
        const double *metrics = sweep->points[i].metrics;
        bool per_sample = !isnan(metrics[SC_METRIC_SAMPLE_JOULES]);
        Costs costs = {per_sample ? 1 / metrics[SC_METRIC_SAMPLES_PER_SECOND]
                                  : metrics[SC_METRIC_STEP_SECONDS],
                       metrics[per_sample ? SC_METRIC_SAMPLE_JOULES : SC_METRIC_STEP_JOULES],
                       metrics[SC_METRIC_CHIPS], i};
        if (outcome_of(&sweep->points[i]) == FITS && !isnan(costs.joules))
            g_array_append_val(all, costs);
    }
    g_array_sort(all, compare_costs);
    return all;
}

/* In that order, only an earlier point can beat one. Of equal points, the first stands for all. */
static bool is_beaten(const Costs *costs, const GArray *front)
{
    for (guint i = front->len; i-- > 0;) {
        const Costs *other = &g_array_index(front, Costs, i);
        if (other->joules <= costs->joules && other->chips <= costs->chips)
            return true;
    }
    return false;
}

static void plot_costs(ScChart *plot, const ScSweep *sweep, const char *name, const GArray *list)
{
    sc_plot_start_dots(plot, name);
    for (guint i = 0; i < MIN(list->len, MOST_DOTS); i++) {
        const Costs *costs = &g_array_index(list, Costs, i);
        g_autofree char *hover = describe_point(sweep, costs->point);
        sc_plot_add(plot, costs->seconds, costs->joules, "%s", hover);
    }
}

static void add_pareto_front(ScDocument *document, const ScSweep *sweep)
{
    g_autoptr(GArray) all = list_costs(sweep);
    g_autoptr(GArray) front = g_array_new(FALSE, FALSE, sizeof(Costs));
    for (guint i = 0; i < all->len; i++)
        if (!is_beaten(&g_array_index(all, Costs, i), front))
            g_array_append_val(front, g_array_index(all, Costs, i));
    if (front->len == 0)
        return;

    bool per_sample = !isnan(
        sweep->points[g_array_index(front, Costs, 0).point].metrics[SC_METRIC_SAMPLE_JOULES]);
    const char *energy = per_sample ? "energy per sample" : "energy per step";
    sc_document_section(document, SC_EVERYWHERE, "Time, energy and chips", NULL);
    ScChart *plot = sc_document_chart(
        document, NULL,
        sc_plot_new((ScAxis){per_sample ? "time per sample" : "step time", SC_AS_SECONDS,
                             0.95 * g_array_index(front, Costs, 0).seconds, 0},
                    (ScAxis){energy, SC_AS_JOULES, 0, 0}));
    plot_costs(plot, sweep, "points that drop nothing", all);
    plot_costs(plot, sweep, "the Pareto front", front);
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, "pareto_front",
                                     "The Pareto front: no other point is as good as one of these "
                                     "in time, energy and chips at once",
                                     sc_grid_new(">step|>chips"));
    sc_grid_add_column(grid, energy, true);
    sc_grid_add_column(grid, "its range", true);
    sc_grid_add_column(grid, "settings", false);
    grid->screen_rows = FRONT_ON_SCREEN;
    cJSON *json = sc_json_add_array(sc_document_data(document), "pareto_front");
    for (guint i = 0; i < front->len; i++) {
        const Costs *costs = &g_array_index(front, Costs, i);
        const double *metrics = sweep->points[costs->point].metrics;
        double scale = costs->joules / metrics[SC_METRIC_STEP_JOULES];
        g_autofree char *name = name_point(sweep, costs->point, sweep->variations->len, true);
        sc_json_add_int(json, NULL, costs->point);
        sc_grid_add_duration(grid, metrics[SC_METRIC_STEP_SECONDS]);
        sc_grid_add_value(grid, SC_AS_COUNT, costs->chips);
        sc_grid_add_value(grid, SC_AS_JOULES, costs->joules);
        sc_grid_add(
            grid, "%s to %s",
            sc_quantity_text(SC_AS_JOULES, scale * metrics[SC_METRIC_STEP_JOULES_LOW]).text,
            sc_quantity_text(SC_AS_JOULES, scale * metrics[SC_METRIC_STEP_JOULES_HIGH]).text);
        sc_grid_add(grid, "%s", name);
    }
}

/* A status alone does not say why a point is invalid, or what would let it run. */
static void add_first_failures(ScDocument *document, const ScSweep *sweep)
{
    unsigned told = 0;
    for (int64_t i = 0; i < sweep->count; i++) {
        const ScPoint *point = &sweep->points[i];
        if (point->message == NULL || (told >> point->status & 1))
            continue;
        told |= 1U << point->status;
        g_autofree char *name = name_point(sweep, i, sweep->variations->len, true);
        sc_document_paragraph(document, "The first %s is at %s: %.*s",
                              sc_status_name(point->status), name,
                              first_line_length(point->message), point->message);
    }
}

void sc_report_sweep(ScDocument *document, const ScSweep *sweep)
{
    g_autoptr(GString) title = g_string_new(sweep->workload->path);
    for (guint axis = 0; axis < sweep->variations->len; axis++)
        g_string_append_printf(title, "%s%s", axis == 0 ? ", varying " : " and ",
                               sc_sweep_variation(sweep, axis)->name);
    sc_document_title(document, "%s", title->str);
    g_autoptr(GPtrArray) warnings = sc_sweep_warnings(sweep);
    sc_document_warnings(document, warnings);
    int64_t best = sc_sweep_best(sweep);
    add_data(sc_document_data(document), sweep, best);
    add_answers(document, sweep, best);
    bool mapped = sweep->variations->len == 2;
    if (mapped)
        add_screen_map(document, sweep);
    add_page_maps(document, sweep, best);
    add_bars(document, sweep);
    add_pareto_front(document, sweep);
    sc_document_section(document, SC_EVERYWHERE, "Points", NULL);
    sc_document_table(document,
                      mapped && sweep->count > POINTS_BESIDE_A_MAP ? SC_IN_DETAILS : SC_EVERYWHERE,
                      "points", NULL, table_of_points(sweep));
    add_first_failures(document, sweep);
}
