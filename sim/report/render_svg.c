/* Charts as inline SVG. Lengths are in pixels. */
#include <math.h>
#include <string.h>

#include "sim/report/blocks.h"

enum { WIDTH = 1030, LEFT = 150, MARGIN = 24, BELOW = 42, LETTER_WIDTH = 7, FEWEST_LETTERS = 5 };
enum { LANES_TOP = 18, ROW_HEIGHT = 22, LANE_GAP = 6 };
enum { PLOT_TOP = 12, PLOT_BOTTOM = 180, NARROW_WIDTH = 500, NARROW_LEFT = 76 };
enum { MAP_TOP = 4, TITLE_ROOM = 22, LONGEST_NAME = 28 * LETTER_WIDTH, TALLEST_CELL = 30 };

/* Beyond this many points on a line, each shows only under the pointer. */
enum { MOST_DOTS = 64 };

/* Text cut to `room`, or left out if hardly any of it fits. */
static void draw_text(GString *page, double x, double y, const char *class, double room,
                      const char *text)
{
    g_autofree char *shown = sc_printable(text);
    glong length = g_utf8_strlen(shown, -1);
    bool cut = (double)(length * LETTER_WIDTH) > room;
    if (length == 0 || (cut && room < FEWEST_LETTERS * LETTER_WIDTH))
        return;
    if (cut)
        *g_utf8_offset_to_pointer(shown, (glong)(room / LETTER_WIDTH) - 1) = '\0';
    sc_markup(page, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%s%s</text>\n", class, x, y, shown,
              cut ? "…" : "");
}

static double text_width(const char *text)
{
    g_autofree char *shown = sc_printable(text);
    return (double)g_utf8_strlen(shown, -1) * LETTER_WIDTH;
}

static void draw_upright_text(GString *page, double x, double y, const char *text)
{
    sc_markup(page,
              "<text class=\"mid axis\" transform=\"translate(%.1f %.1f) rotate(-90)\">%s</text>\n",
              x, y, text);
}

static void draw_line(GString *page, const char *class, uint32_t colour, double x1, double y1,
                      double x2, double y2)
{
    sc_markup(page,
              "<line class=\"%s\" stroke=\"#%06x\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" "
              "y2=\"%.1f\"/>\n",
              class, colour, x1, y1, x2, y2);
}

static void draw_box(GString *page, const char *class, const ScChartMark *mark, double x, double y,
                     double width, double height)
{
    sc_markup(page,
              "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
              "fill=\"#%06x\"><title>%s</title></rect>\n",
              class, x, y, width, height, mark->colour, mark->hover);
}

static bool is_dark(uint32_t colour)
{
    return 0.3 * (colour >> 16) + 0.59 * (colour >> 8 & 0xff) + 0.11 * (colour & 0xff) < 140;
}

static void start_svg(GString *page, double width, double height)
{
    sc_markup(page, "<svg role=\"img\" width=\"%.0f\" viewBox=\"0 0 %.0f %.0f\">\n", width, width,
              height);
}

/* An axis, laid between two positions. */
typedef struct {
    ScAxis axis;
    double from, to;
} Scale;

static double position(const Scale *scale, double value)
{
    double length = scale->axis.high - scale->axis.low;
    return scale->from +
           (length > 0 ? (value - scale->axis.low) / length : 0.5) * (scale->to - scale->from);
}

typedef struct {
    const char *name;
    double size;
} Unit;

static Unit choose_unit(const ScAxis *axis)
{
    static const Unit units[SC_AS_REAL + 1][5] = {
        [SC_AS_SECONDS] = {{"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}},
        [SC_AS_JOULES] = {{"nJ", 1e-9}, {"µJ", 1e-6}, {"mJ", 1e-3}, {"J", 1}},
        [SC_AS_BYTES] = {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}},
        [SC_AS_SHARE] = {{"%", 0.01}},
    };
    const Unit *unit = units[axis->quantity];
    while (unit[1].name != NULL && axis->high >= 2 * unit[1].size)
        unit++;
    return unit->name != NULL ? *unit : (Unit){NULL, 1};
}

/* The title, and ticks at multiples of 1, 2 or 5 times a power of ten. Each tick has a rule across
 * the plot, from the axis at `near` to the other side at `far`. */
static void draw_axis(GString *page, const Scale *scale, bool upright, double near, double far)
{
    const uint32_t grey = 0xe3e7ed;
    Unit unit = choose_unit(&scale->axis);
    double low = scale->axis.low / unit.size;
    double high = scale->axis.high / unit.size;
    double length = fabs(scale->to - scale->from);
    double rough = (high > low ? high - low : 1) * (upright ? 36 : 90) / length;
    double power = pow(10, floor(log10(rough)));
    double ratio = rough / power;
    double step = power * (ratio > 7 ? 10 : ratio > 3 ? 5 : ratio > 1.4 ? 2 : 1);
    if (scale->axis.quantity == SC_AS_COUNT && high >= 1)
        step = MAX(step, 1);
    for (int64_t i = (int64_t)ceil(low / step); (double)i * step <= high + step * 1e-6; i++) {
        double at = position(scale, (double)i * step * unit.size);
        ScText label = sc_quantity_text(step < 1 ? SC_AS_REAL : SC_AS_COUNT, (double)i * step);
        if (upright) {
            draw_line(page, "rule", grey, near - 3, at, far, at);
            draw_text(page, near - 6, at + 4, "end", INFINITY, label.text);
        } else {
            draw_line(page, "rule", grey, at, far, at, near + 3);
            draw_text(page, at, near + 16, "mid", INFINITY, label.text);
        }
    }
    g_autofree char *title = unit.name != NULL
                                 ? g_strdup_printf("%s (%s)", scale->axis.title, unit.name)
                                 : g_strdup(scale->axis.title);
    if (upright)
        draw_upright_text(page, near - 62, (scale->from + scale->to) / 2, title);
    else
        draw_text(page, (scale->from + scale->to) / 2, near + 33, "mid axis", length, title);
}

/* By lane and start, and a box before those that it contains. */
static int compare_boxes(const void *a, const void *b)
{
    const ScChartMark *left = a;
    const ScChartMark *right = b;
    if (left->lane != right->lane)
        return left->lane - right->lane;
    if (left->x != right->x)
        return left->x < right->x ? -1 : 1;
    return (left->x_end < right->x_end) - (left->x_end > right->x_end);
}

/* Draws each box of one lane in the first row that is free there. Returns the lane's height. */
static double draw_lane(GString *page, const Scale *scale, const GArray *boxes, int lane,
                        double top)
{
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(double));
    double rounding = (scale->axis.high - scale->axis.low) * 1e-9;
    const ScChartMark *all = (const ScChartMark *)(void *)boxes->data;
    for (guint i = 0; i < boxes->len; i++) {
        const ScChartMark *box = &all[i];
        if (box->lane != lane)
            continue;
        guint row = 0;
        while (row < ends->len && g_array_index(ends, double, row) > box->x + rounding)
            row++;
        g_array_set_size(ends, MAX(ends->len, row + 1));
        g_array_index(ends, double, row) = box->x_end;

        double x = position(scale, box->x);
        double width = position(scale, box->x_end) - x;
        double y = top + row * ROW_HEIGHT;
        if (width < 0.2) /* it could be neither seen nor pointed at */
            continue;
        draw_box(page, "box", box, x, y, MAX(width, 1), ROW_HEIGHT);
        bool is_bar = box->x == 0 && (i + 1 == boxes->len || box[1].lane != lane || box[1].x == 0);
        if (is_bar && width < text_width(box->label) + 4)
            draw_text(page, x + width + 4, y + 15, "dark", scale->to - x - width, box->label);
        else
            draw_text(page, x + 4, y + 15, is_dark(box->colour) ? "light" : "dark", width - 4,
                      box->label);
    }
    return MAX(ends->len, 1) * ROW_HEIGHT + LANE_GAP;
}

static void draw_lanes(GString *page, const ScChart *chart)
{
    Scale scale = {chart->x, LEFT, WIDTH - MARGIN};
    g_autoptr(GArray) boxes = g_array_copy(chart->marks);
    g_array_sort(boxes, compare_boxes);
    g_autoptr(GString) lanes = g_string_new(NULL);
    double bottom = LANES_TOP;
    for (guint lane = 0; lane < chart->rows->len; lane++) {
        draw_text(lanes, LEFT - 8, bottom + 15, "end", LEFT + 10, chart->rows->pdata[lane]);
        bottom += draw_lane(lanes, &scale, boxes, (int)lane, bottom);
    }
    start_svg(page, WIDTH, bottom + BELOW);
    draw_axis(page, &scale, false, bottom, LANES_TOP - 2);
    g_string_append(page, lanes->str);
    if (chart->limit_name != NULL) {
        double x = position(&scale, chart->limit);
        draw_line(page, "level", 0xb3261e, x, LANES_TOP - 4, x, bottom);
        draw_text(page, x, LANES_TOP - 7, x > 0.8 * WIDTH ? "end" : "mid", INFINITY,
                  chart->limit_name);
    }
}

static void draw_points(GString *page, const ScChartKey *key, const ScChartMark *points,
                        guint count, const Scale *x, const Scale *y)
{
    sc_markup(page, "<g fill=\"#%06x\"><polyline stroke=\"#%06x\" points=\"", key->colour,
              key->colour);
    for (guint i = 0; key->joined && i < count; i++)
        g_string_append_printf(page, "%.1f,%.1f ", position(x, points[i].x),
                               position(y, points[i].y));
    g_string_append(page, "\"/>\n");
    for (guint i = 0; i < count; i++)
        sc_markup(page,
                  "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"><title>%s</title>"
                  "</circle>\n",
                  key->joined && count > MOST_DOTS ? "faint" : "dot", position(x, points[i].x),
                  position(y, points[i].y), points[i].hover);
    g_string_append(page, "</g>\n");
}

static void draw_plot(GString *page, const ScChart *chart, bool wide)
{
    int width = wide ? WIDTH : NARROW_WIDTH;
    Scale x = {chart->x, wide ? LEFT : NARROW_LEFT, width - MARGIN};
    Scale y = {chart->y, PLOT_BOTTOM, PLOT_TOP};
    y.axis.high *= 1.06;
    start_svg(page, width, PLOT_BOTTOM + BELOW);
    draw_axis(page, &x, false, PLOT_BOTTOM, PLOT_TOP);
    draw_axis(page, &y, true, x.from, x.to);
    const ScChartMark *points = (const ScChartMark *)(void *)chart->marks->data;
    for (guint i = 0, first = 0, end = 0; i < chart->keys->len; i++, first = end) {
        const ScChartKey *key = &g_array_index(chart->keys, ScChartKey, i);
        while (end < chart->marks->len && points[end].key == (int)i)
            end++;
        if (!isnan(key->level))
            draw_line(page, "level", key->colour, x.from, position(&y, key->level), x.to,
                      position(&y, key->level));
        else if (end > first)
            draw_points(page, key, points + first, end - first, &x, &y);
    }
}

static double widest_name(const GPtrArray *names)
{
    double widest = 0;
    for (guint i = 0; i < names->len; i++)
        widest = fmax(widest, text_width(names->pdata[i]));
    return MIN(widest, LONGEST_NAME);
}

static void draw_map(GString *page, const ScChart *chart)
{
    guint rows = chart->rows->len;
    guint columns = chart->columns->len;
    double left = TITLE_ROOM + widest_name(chart->rows) + 8;
    double width = MIN(chart->cell_width, (WIDTH - left - TITLE_ROOM) / columns);
    /* The title of the rows stands beside them, and needs their height. */
    double height = fmax(MIN(width, TALLEST_CELL), 0.86 * text_width(chart->y.title) / rows);
    double span = fmax(columns * width, text_width(chart->x.title));
    double bottom = MAP_TOP + rows * height;
    start_svg(page, left + span + TITLE_ROOM, bottom + BELOW);
    g_autoptr(GString) outlines = g_string_new(NULL);
    for (guint i = 0; i < chart->marks->len; i++) {
        const ScChartMark *cell = &g_array_index(chart->marks, ScChartMark, i);
        guint row = i / columns;
        double x = left + i % columns * width;
        double y = MAP_TOP + row * height;
        draw_box(page, "box", cell, x, y, width, height);
        if (cell->outlined)
            draw_box(outlines, "best", cell, x, y, width, height);
        if (text_width(cell->label) <= width)
            draw_text(page, x + width / 2, y + height / 2 + 4,
                      is_dark(cell->colour) ? "mid light" : "mid dark", INFINITY, cell->label);
    }
    g_string_append(page, outlines->str);
    /* Where cells are smaller than their names, only some are named. */
    for (guint row = 0; row < rows; row += (guint)ceil(14 / height))
        draw_text(page, left - 6, MAP_TOP + (row + 0.5) * height + 4, "end", LONGEST_NAME,
                  chart->rows->pdata[row]);
    guint stride = (guint)ceil((widest_name(chart->columns) + 6) / width);
    for (guint column = 0; column < columns; column += stride)
        draw_text(page, left + (column + 0.5) * width, bottom + 16, "mid", LONGEST_NAME,
                  chart->columns->pdata[column]);
    draw_upright_text(page, 13, (MAP_TOP + bottom) / 2, chart->y.title);
    draw_text(page, left + span / 2, bottom + 34, "mid axis", INFINITY, chart->x.title);
}

void sc_chart_draw(const ScChart *chart, const char *caption, GString *page)
{
    bool wide = chart->kind == SC_CHART_LANES || (chart->kind == SC_CHART_PLOT && caption == NULL);
    sc_markup(page, "<figure class=\"%s\">", wide ? "wide" : "narrow");
    if (caption != NULL)
        sc_markup(page, "<figcaption>%s</figcaption>", caption);
    if (chart->kind == SC_CHART_LANES)
        draw_lanes(page, chart);
    else if (chart->kind == SC_CHART_PLOT)
        draw_plot(page, chart, wide);
    else
        draw_map(page, chart);
    g_string_append(page, "</svg><p class=\"legend\">");
    for (guint i = 0; i < chart->keys->len; i++) {
        const ScChartKey *key = &g_array_index(chart->keys, ScChartKey, i);
        sc_markup(page, "<span><i style=\"background:#%06x\"></i>%s</span> ", key->colour,
                  key->name);
    }
    g_string_append(page, "</p></figure>\n");
}
