/* What a result says, in plain words. The terminal and the page show the same sentences. */
#pragma once

#include "sim/report/grid.h"
#include "sim/run/result.h"

typedef struct {
    const char *label;
    char *text;
    bool alarm; /* bad news */
} ScFinding;

/* Each of these returns a GArray of ScFinding, without those that the result cannot tell. */
GArray *sc_findings_new(void);

void sc_findings_add(GArray *findings, const char *label, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Continues the last finding's text. */
void sc_findings_append(GArray *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Marks the last finding as bad news, if it is. */
void sc_findings_alarm(GArray *findings, bool alarm);

void sc_findings_append_text(const GArray *findings, GString *out);

/* A screen is a title, and then paragraphs with a blank line before each. Adding findings or a
 * table frees them; an empty one is left out. `heading` may be NULL. */
GString *sc_text_new(const char *title);
void sc_text_add_findings(GString *text, GArray *findings);
void sc_text_add_table(GString *text, const char *heading, ScGrid *table);

/* "shop.yaml: training on 2 v5p chips (8 SparseCores)" */
char *sc_workload_title(const ScWorkload *workload);
