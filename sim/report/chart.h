/* The three kinds of chart that pages are made of. Each is filled, then drawn, which frees it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { SC_UNIT_COUNT, SC_UNIT_SECONDS, SC_UNIT_BYTES, SC_UNIT_PERCENT } ScAxisUnit;

/* An axis grows to hold what is drawn. Its title gains the unit that suits its length. */
typedef struct {
    const char *title;
    ScAxisUnit unit;
    double low, high;
} ScAxis;

/* Boxes along one axis, in labelled lanes: a timeline, a memory map or stacked bars. Boxes that
 * overlap in a lane are set below each other. */
typedef struct ScLanes ScLanes;

ScLanes *sc_lanes_new(ScAxis axis);
void sc_lanes_start(ScLanes *lanes, const char *label);
/* `kind` gives the colour and is named in the legend; `label` is shown if the box has room. */
void sc_lanes_add(ScLanes *lanes, double from, double to, const char *kind, const char *label,
                  const char *hover, ...) G_GNUC_PRINTF(6, 7);
void sc_lanes_mark(ScLanes *lanes, double at, const char *label);
void sc_lanes_draw(ScLanes *lanes, GString *page);

/* Lines through points, and dashed levels to compare them with. */
typedef struct ScPlot ScPlot;

ScPlot *sc_plot_new(ScAxis x, ScAxis y);
void sc_plot_start(ScPlot *plot, const char *name);
void sc_plot_add(ScPlot *plot, double x, double y, const char *hover, ...) G_GNUC_PRINTF(4, 5);
void sc_plot_add_level(ScPlot *plot, double y, const char *name, ...) G_GNUC_PRINTF(3, 4);
void sc_plot_draw(ScPlot *plot, GString *page, const char *caption, bool wide);

/* Coloured cells, row by row from the top. */
typedef struct ScMap ScMap;

typedef struct {
    uint32_t colour; /* 0xRRGGBB */
    const char *label;
    bool outlined;
} ScCell;

/* The names are NULL-terminated, and must last until the map is drawn. */
ScMap *sc_map_new(const char *row_title, char **row_names, const char *column_title,
                  char **column_names, int cell_width);
void sc_map_add(ScMap *map, ScCell cell, const char *hover, ...) G_GNUC_PRINTF(3, 4);
void sc_map_add_key(ScMap *map, uint32_t colour, const char *name);
void sc_map_draw(ScMap *map, GString *page, const char *caption);

/* From pale at 0 to `colour` at 1. */
uint32_t sc_shade(uint32_t colour, double strength);

/* Counts from core to core, each for a square block of `cores_per_count` cores. */
typedef struct {
    const uint64_t *counts;
    int cores, cores_per_count;
} ScCoreMatrix;

/* On a large machine a cell shows the largest count of a block of cores. */
void sc_draw_core_matrix(GString *page, const char *caption, ScCoreMatrix matrix,
                         const char *column_title, const char *noun);
