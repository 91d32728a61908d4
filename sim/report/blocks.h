/* A document's insides, for its renderers. */
#pragma once

#include "sim/report/document.h"

typedef enum {
    SC_BLOCK_SECTION,
    SC_BLOCK_ANSWER,
    SC_BLOCK_FINDING,
    SC_BLOCK_PARAGRAPH,
    SC_BLOCK_LISTING,
    SC_BLOCK_TABLE,
    SC_BLOCK_CHART,
} ScBlockKind;

typedef struct {
    ScBlockKind kind;
    ScWhere where, section_where;
    char *label;   /* of a finding; or the heading of a section, table or chart, or NULL */
    char *lead;    /* an answer's few words, or a table's name */
    GString *text; /* for a section, its caption */
    bool alarm;
    ScGrid *table;
    ScChart *chart;
} ScDocumentBlock;

struct ScDocument {
    char *command, *title;
    cJSON *data;
    GArray *blocks; /* of ScDocumentBlock; the first ones are the answers */
    guint answers, last_added;
    ScWhere section_where;
};

/* Appends markup. The arguments are escaped, so users' text stays text. */
void sc_markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends a chart as a figure with inline SVG. `caption` may be NULL. */
void sc_chart_draw(const ScChart *chart, const char *caption, GString *page);
