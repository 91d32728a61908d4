/* What the kinds of chart share: scales, ticks, colours, legends and labels. */
#pragma once

#include "sim/base/text.h"
#include "sim/report/chart.h"
#include "sim/report/page.h"

enum { SC_CHART_WIDTH = 1030, SC_CHART_LEFT = 150, SC_LETTER_WIDTH = 7 };

/* An axis, laid between two pixel positions. */
typedef struct {
    ScAxis axis;
    double from, to;
} ScScale;

void sc_axis_include(ScAxis *axis, double value);
double sc_scale_at(const ScScale *scale, double value);

/* Ticks, their rules and the title, for a plot area that spans `top` to `bottom` in pixels. */
void sc_draw_x_axis(GString *page, const ScScale *scale, double top, double bottom);
void sc_draw_y_axis(GString *page, const ScScale *scale, double left, double right);

void sc_draw_upright_title(GString *page, double x, double y, const char *title);

/* Text cut to `room` pixels, or left out if hardly any of it fits. */
void sc_draw_text(GString *page, double x, double y, const char *class, double room,
                  const char *text);

/* "light" or "dark": the class of text that can be read on this colour. */
const char *sc_ink_on(uint32_t colour);

uint32_t sc_palette(int index);

void sc_legend_add(GString *legend, uint32_t colour, const char *name);

/* `caption` may be NULL. */
void sc_figure_start(GString *page, const char *caption, bool wide, double width, double height);
void sc_figure_finish(GString *page, const GString *legend);
