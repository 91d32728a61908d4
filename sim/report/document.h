/* A report, whatever the command. A document holds data fields, which are its JSON, and a list of
 * blocks for people: findings, paragraphs, listings, tables and charts, divided into sections.
 * A command fills a document once, and the renderers give it as text, JSON or a page.
 *
 * A document copies what it is given, so it outlives the result that it describes. The renderers
 * keep users' text from acting as markup or as terminal controls. In findings, paragraphs and
 * captions, `this` is code on a page. */
#pragma once

#include "sim/report/chart.h"
#include "sim/report/grid.h"
#include "sim/report/json.h"

typedef struct ScDocument ScDocument;

/* Where a section or a table appears. */
typedef enum {
    SC_EVERYWHERE,
    SC_IN_DETAILS, /* on the screen only with --details; on the page, such a table starts folded */
    SC_ON_PAGE,    /* never on the screen */
    SC_ON_SCREEN,  /* never on the page */
} ScWhere;

/* Its data starts with `format`, `status` ("ok") and an empty list of `warnings`. */
ScDocument *sc_document_new(const char *command);
void sc_document_free(ScDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScDocument, sc_document_free)

/* The first line of the screen, and the heading of the page. It is optional. */
void sc_document_title(ScDocument *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The JSON object, to add fields to with the functions of json.h. */
cJSON *sc_document_data(const ScDocument *document);

/* The error and the warnings are in the JSON and on the page, but not in the text, because a
 * command prints them to standard error. A NULL error changes nothing, and a warning that the
 * document has already is left out. `warnings` is of char *, or NULL. */
void sc_document_fail(ScDocument *document, const GError *error);
void sc_document_warn(ScDocument *document, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sc_document_warnings(ScDocument *document, const GPtrArray *warnings);

/* Starts a section, which the page shows under its heading and caption (or NULL), and the screen
 * after a blank line. A section that stays empty is left out. */
void sc_document_section(ScDocument *document, ScWhere where, const char *heading,
                         const char *caption);

/* A labelled sentence. An empty label continues the list of the finding before it. */
void sc_document_finding(ScDocument *document, const char *label, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A finding that answers the user's question in a few words. Answers come before all other blocks,
 * whenever they are added. The page sets each in large type on a card, and the screen shows
 * "LABEL  ANSWER: the rest", where sc_document_append gives the rest. */
void sc_document_answer(ScDocument *document, const char *label, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Words that are wrapped to the width of the screen. */
void sc_document_paragraph(ScDocument *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Lines that the screen shows byte for byte, such as code. The last line needs no newline. */
void sc_document_listing(ScDocument *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Continues the last finding, answer, paragraph or listing. */
void sc_document_append(ScDocument *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Marks the last finding or answer as bad news, if it is. */
void sc_document_alarm(ScDocument *document, bool alarm);

/* Takes over the table and returns it, so it may be filled before or after. `name` is its key
 * among sc_document_tables, or NULL to leave it out of them. `heading` may be NULL. A table
 * without rows is not shown. */
ScGrid *sc_document_table(ScDocument *document, ScWhere where, const char *name,
                          const char *heading, ScGrid *table);

/* Likewise. Only the page shows charts. A plot with a caption takes half of the page's width. */
ScChart *sc_document_chart(ScDocument *document, const char *caption, ScChart *chart);

/* The renderers. Free their results with g_free. */
char *sc_document_text(const ScDocument *document, bool details);
char *sc_document_json(const ScDocument *document);
char *sc_document_html(const ScDocument *document);

/* Every named table, whole and with unrounded numbers in base units, as JSON for a data frame:
 * {"NAME": {"heading": "...", "columns": ["..."], "rows": [[...]]}}. A second table of one name
 * is "NAME_2". */
char *sc_document_tables(const ScDocument *document);
