#include "sim/report/chart.h"

#include <math.h>
#include <string.h>

enum { MATRIX_PIXELS = 256, MATRIX_SIDE = 32, WIDEST_MATRIX_CELL = 60, MATRIX_COLOUR = 0x17497f };

static const char *keep(ScChart *chart, const char *text)
{
    return g_string_chunk_insert(chart->strings, text != NULL ? text : "");
}

static ScChart *chart_new(ScChart model)
{
    ScChart *chart = g_memdup2(&model, sizeof model);
    chart->marks = g_array_new(FALSE, FALSE, sizeof(ScChartMark));
    chart->keys = g_array_new(FALSE, FALSE, sizeof(ScChartKey));
    chart->rows = g_ptr_array_new();
    chart->columns = g_ptr_array_new();
    chart->strings = g_string_chunk_new(4096);
    chart->x.title = keep(chart, model.x.title);
    chart->y.title = keep(chart, model.y.title);
    return chart;
}

void sc_chart_free(ScChart *chart)
{
    g_array_unref(chart->marks);
    g_array_unref(chart->keys);
    g_ptr_array_unref(chart->rows);
    g_ptr_array_unref(chart->columns);
    g_string_chunk_free(chart->strings);
    g_free(chart);
}

static void include(ScAxis *axis, double value)
{
    axis->low = MIN(axis->low, value);
    axis->high = MAX(axis->high, value);
}

static ScChartKey *key_at(const ScChart *chart, guint index)
{
    return &g_array_index(chart->keys, ScChartKey, index);
}

/* The key takes the next colour of the palette, or the one after it. */
static ScChartKey *add_key(ScChart *chart, const char *name, bool skip_colour)
{
    static const uint32_t colours[] = {0x2f6db3, 0xf0a13a, 0x2e9578, 0xc8504a, 0x8866b8,
                                       0x7fc4e8, 0xe2cd55, 0x8c6a52, 0xe79ac0, 0xaab3bf,
                                       0x9ccb7a, 0x46525f, 0x1f8f9e, 0xb04a8c};
    ScChartKey key = {.name = keep(chart, name),
                      .colour = colours[(chart->keys->len + skip_colour) % G_N_ELEMENTS(colours)],
                      .level = NAN};
    g_array_append_val(chart->keys, key);
    return key_at(chart, chart->keys->len - 1);
}

static void add_mark(ScChart *chart, ScChartMark mark)
{
    mark.label = keep(chart, mark.label);
    mark.hover = keep(chart, mark.hover);
    g_array_append_val(chart->marks, mark);
    include(&chart->x, mark.x);
    include(&chart->y, mark.y);
}

ScChart *sc_lanes_new(ScAxis axis)
{
    return chart_new((ScChart){.kind = SC_CHART_LANES, .x = axis});
}

void sc_lanes_start(ScChart *lanes, const char *label)
{
    g_ptr_array_add(lanes->rows, (void *)keep(lanes, label));
}

void sc_lanes_add(ScChart *lanes, double from, double to, const char *kind, const char *label,
                  const char *hover, ...)
{
    if (to <= from)
        return;
    SC_FORMATTED(words, hover);
    guint key = 0;
    while (key < lanes->keys->len && strcmp(key_at(lanes, key)->name, kind) != 0)
        key++;
    if (key == lanes->keys->len)
        add_key(lanes, kind, false);
    add_mark(lanes, (ScChartMark){.lane = (int)lanes->rows->len - 1,
                                  .x = from,
                                  .x_end = to,
                                  .colour = key_at(lanes, key)->colour,
                                  .label = label,
                                  .hover = words});
    include(&lanes->x, to);
}

void sc_lanes_mark(ScChart *lanes, double at, const char *label)
{
    lanes->limit = at;
    lanes->limit_name = keep(lanes, label);
    include(&lanes->x, at);
}

ScChart *sc_plot_new(ScAxis x, ScAxis y)
{
    return chart_new((ScChart){.kind = SC_CHART_PLOT, .x = x, .y = y});
}

void sc_plot_start(ScChart *plot, const char *name)
{
    add_key(plot, name, false)->joined = true;
}

void sc_plot_start_dots(ScChart *plot, const char *name)
{
    add_key(plot, name, false);
}

void sc_plot_add(ScChart *plot, double x, double y, const char *hover, ...)
{
    SC_FORMATTED(words, hover);
    add_mark(plot, (ScChartMark){.key = (int)plot->keys->len - 1, .x = x, .y = y, .hover = words});
}

void sc_plot_add_level(ScChart *plot, double y, const char *name, ...)
{
    SC_FORMATTED(words, name);
    add_key(plot, words, true)->level = y;
    include(&plot->y, y);
}

ScChart *sc_map_new(const char *row_title, const GPtrArray *row_names, const char *column_title,
                    const GPtrArray *column_names, int cell_width)
{
    ScChart *map = chart_new((ScChart){.kind = SC_CHART_MAP,
                                       .x.title = column_title,
                                       .y.title = row_title,
                                       .cell_width = cell_width});
    for (guint i = 0; i < row_names->len; i++)
        g_ptr_array_add(map->rows, (void *)keep(map, row_names->pdata[i]));
    for (guint i = 0; i < column_names->len; i++)
        g_ptr_array_add(map->columns, (void *)keep(map, column_names->pdata[i]));
    return map;
}

void sc_map_add(ScChart *map, uint32_t colour, const char *label, bool outlined, const char *hover,
                ...)
{
    SC_FORMATTED(words, hover);
    add_mark(map,
             (ScChartMark){.colour = colour, .label = label, .hover = words, .outlined = outlined});
}

void sc_map_add_key(ScChart *map, uint32_t colour, const char *name, ...)
{
    SC_FORMATTED(words, name);
    add_key(map, words, false)->colour = colour;
}

uint32_t sc_shade(uint32_t colour, double strength)
{
    double share = 0.06 + 0.94 * CLAMP(strength, 0, 1);
    uint32_t mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (uint32_t)lround(255 + share * ((double)(colour >> shift & 0xff) - 255)) << shift;
    return mixed;
}

ScChart *sc_core_matrix_new(ScCoreMatrix matrix, const char *column_title, const char *noun)
{
    int given = (matrix.cores + matrix.cores_per_count - 1) / matrix.cores_per_count;
    int merged = (given + MATRIX_SIDE - 1) / MATRIX_SIDE;
    int side = (given + merged - 1) / merged;
    int block = merged * matrix.cores_per_count;
    uint64_t largest[MATRIX_SIDE][MATRIX_SIDE] = {0};
    uint64_t most = 1;
    for (size_t i = 0; i < (size_t)given * given; i++) {
        uint64_t *cell = &largest[i / given / merged][i % given / merged];
        *cell = MAX(*cell, matrix.counts[i]);
        most = MAX(most, matrix.counts[i]);
    }

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (int first = 0; first < matrix.cores; first += block)
        g_ptr_array_add(names, block == 1 ? g_strdup_printf("%d", first)
                                          : g_strdup_printf("%d-%d", first,
                                                            MIN(first + block, matrix.cores) - 1));
    ScChart *map = sc_map_new("source core", names, column_title, names,
                              MIN(MATRIX_PIXELS / side, WIDEST_MATRIX_CELL));
    for (int i = 0; i < side * side; i++) {
        uint64_t count = largest[i / side][i % side];
        ScText text = sc_grouped((int64_t)count);
        sc_map_add(map, sc_shade(MATRIX_COLOUR, (double)count / (double)most), text.text, false,
                   "%s to %s: %s%s %s", (char *)names->pdata[i / side],
                   (char *)names->pdata[i % side], block > 1 ? "up to " : "", text.text, noun);
    }
    sc_map_add_key(map, sc_shade(MATRIX_COLOUR, 0), "0");
    sc_map_add_key(map, MATRIX_COLOUR, "%s %s", sc_grouped((int64_t)most).text, noun);
    return map;
}
