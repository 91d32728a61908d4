/* Charts, as data. There are three kinds, and the page draws them. Every mark has a text that is
 * shown when the pointer is over it. */
#pragma once

#include "sim/report/words.h"

/* An axis grows to hold what is drawn. Its title gains the unit that suits its length. */
typedef struct {
    const char *title;
    ScQuantity quantity;
    double low, high;
} ScAxis;

/* A box in a lane, a point of a plot, or a cell of a map. */
typedef struct {
    int lane, key;
    double x, y, x_end;
    uint32_t colour; /* 0xRRGGBB */
    const char *label, *hover;
    bool outlined;
} ScChartMark;

/* An entry of the legend. In a plot, it is also the line that its points make. */
typedef struct {
    const char *name;
    uint32_t colour;
    double level; /* of a dashed line across the plot; otherwise NaN */
    bool joined;
} ScChartKey;

typedef struct {
    enum { SC_CHART_LANES, SC_CHART_PLOT, SC_CHART_MAP } kind;
    ScAxis x, y;
    GArray *marks, *keys;
    GPtrArray *rows, *columns; /* the names of the lanes, or of a map's rows and columns */
    double limit;              /* a dashed line across the lanes, if it has a name */
    const char *limit_name;
    int cell_width;
    GStringChunk *strings;
} ScChart;

void sc_chart_free(ScChart *chart);

/* Boxes along one axis, in labelled lanes: a timeline, a memory map or stacked bars. Boxes that
 * overlap in a lane are set below each other. `kind` gives a box its colour and is named in the
 * legend; `label` is shown if there is room. */
ScChart *sc_lanes_new(ScAxis axis);
void sc_lanes_start(ScChart *lanes, const char *label);
void sc_lanes_add(ScChart *lanes, double from, double to, const char *kind, const char *label,
                  const char *hover, ...) G_GNUC_PRINTF(6, 7);
void sc_lanes_mark(ScChart *lanes, double at, const char *label);

/* Lines through points, points alone, and dashed levels to compare them with. */
ScChart *sc_plot_new(ScAxis x, ScAxis y);
void sc_plot_start(ScChart *plot, const char *name);
void sc_plot_start_dots(ScChart *plot, const char *name);
void sc_plot_add(ScChart *plot, double x, double y, const char *hover, ...) G_GNUC_PRINTF(4, 5);
void sc_plot_add_level(ScChart *plot, double y, const char *name, ...) G_GNUC_PRINTF(3, 4);

/* Coloured cells, added row by row from the top. The names are lists of char *. */
ScChart *sc_map_new(const char *row_title, const GPtrArray *row_names, const char *column_title,
                    const GPtrArray *column_names, int cell_width);
void sc_map_add(ScChart *map, uint32_t colour, const char *label, bool outlined, const char *hover,
                ...) G_GNUC_PRINTF(5, 6);
void sc_map_add_key(ScChart *map, uint32_t colour, const char *name, ...) G_GNUC_PRINTF(3, 4);

/* From pale at 0 to `colour` at 1. */
uint32_t sc_shade(uint32_t colour, double strength);

/* Counts from core to core, each for a square block of `cores_per_count` cores. */
typedef struct {
    const uint64_t *counts;
    int cores, cores_per_count;
} ScCoreMatrix;

/* A map of them. On a large machine a cell shows the largest count of a block of cores. */
ScChart *sc_core_matrix_new(ScCoreMatrix matrix, const char *column_title, const char *noun);
