/* One self-contained HTML page: no script, and nothing fetched. Charts are inline SVG, whose
 * titles show values on hover. A page is built in a GString. */
#pragma once

#include "sim/report/blocks.h"
#include "sim/report/findings.h"
#include "sim/report/grid.h"

GString *sc_page_new(const char *command, const char *title);

/* Frees the page and returns its text. */
char *sc_page_finish(GString *page);

/* Either may be NULL; `warnings` is of char *. */
void sc_page_add_notices(GString *page, const GError *error, const GPtrArray *warnings);

/* Findings as a row of cards, each with its first words in large type. */
void sc_page_add_cards(GString *page, const GArray *findings);

void sc_page_add_findings(GString *page, const GArray *findings);

/* Ends the section before it. */
void sc_page_start_section(GString *page, const char *heading, const char *caption);

/* Frees the table. One without rows is left out; one with a `summary` starts folded under it. */
void sc_page_add_table(GString *page, const char *summary, ScGrid *table);

/* Until their last users have moved to documents. */
#define SC_UNIT_COUNT SC_AS_COUNT
typedef ScChart ScPlot;
void sc_plot_draw(ScChart *plot, GString *page, const char *caption, bool wide);
void sc_draw_core_matrix(GString *page, const char *caption, ScCoreMatrix matrix,
                         const char *column_title, const char *noun);
