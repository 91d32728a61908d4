/* A document as one self-contained page, with no script and nothing to fetch. */
#include <gio/gio.h>

#include "sim/report/blocks.h"

/* A longer table starts folded, and a much longer one is cut, since a browser would be slow. */
enum { MOST_OPEN_ROWS = 48, MOST_ROWS = 2000 };

void sc_markup(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, markup);
}

/* Puts words, in which `this` is code, between two pieces of markup. */
static void add_prose(GString *page, const char *start, const char *words, const char *end)
{
    g_string_append(page, start);
    g_auto(GStrv) parts = g_strsplit(words, "`", -1);
    guint count = g_strv_length(parts);
    for (guint i = 0; i < count; i++) {
        if (i % 2 == 0)
            sc_markup(page, "%s", parts[i]);
        else
            sc_markup(page, i + 1 < count ? "<code>%s</code>" : "`%s", parts[i]);
    }
    g_string_append(page, end);
}

static void add_head(GString *page, const ScDocument *document)
{
    g_autoptr(GBytes) style = g_resources_lookup_data("/scsim/report/page.css", 0, NULL);
    const char *title = document->title != NULL ? document->title : "";
    sc_markup(page,
              "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" "
              "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
              "<link rel=\"icon\" href=\"data:,\">\n<title>scsim %s %s</title>\n",
              document->command, title);
    g_string_append_printf(page, "<style>\n%s</style>\n",
                           (const char *)g_bytes_get_data(style, NULL));
    sc_markup(page, "<main>\n<header><p>scsim %s</p><h1>%s</h1></header>\n", document->command,
              title);
    const cJSON *error = sc_json_find(document->data, "error.message");
    if (error != NULL)
        add_prose(page, "<p class=\"error\">", error->valuestring, "</p>\n");
    for (const cJSON *item = sc_json_find(document->data, "warnings")->child; item != NULL;
         item = item->next)
        add_prose(page, "<p class=\"warning\">", item->valuestring, "</p>\n");
}

static void add_table(GString *page, const ScDocumentBlock *block)
{
    const ScGrid *table = block->table;
    int rows = sc_grid_rows(table);
    bool folded = block->where != SC_EVERYWHERE || rows > MOST_OPEN_ROWS;
    if (folded)
        add_prose(page, "<details><summary>",
                  block->label != NULL ? block->label : "Show the table", "</summary>\n");
    else if (block->label != NULL)
        add_prose(page, "<h3>", block->label, "</h3>\n");
    g_string_append(page, "<table>\n");
    for (int row = -1; row < MIN(rows, MOST_ROWS); row++) {
        const char *tag = row < 0 ? "th" : "td";
        g_string_append(page, "<tr>");
        for (int column = 0; column < table->columns; column++)
            sc_markup(page, table->numeric[column] ? "<%s class=\"n\">%s</%s>" : "<%s>%s</%s>", tag,
                      sc_grid_cell(table, row, column)->text, tag);
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</table>\n");
    if (rows > MOST_ROWS)
        sc_markup(page, "<p>The JSON report has the other %s rows.</p>\n",
                  sc_grouped(rows - MOST_ROWS).text);
    if (folded)
        g_string_append(page, "</details>\n");
}

static void add_block(GString *page, const ScDocumentBlock *block)
{
    const char *alarm = block->alarm ? " alarm" : "";
    switch (block->kind) {
    case SC_BLOCK_ANSWER:
        sc_markup(page, "<div class=\"card%s\"><small>%s</small><b>%s</b>", alarm, block->label,
                  block->lead);
        add_prose(page, "", block->text->str, "</div>\n");
        break;
    case SC_BLOCK_FINDING:
        sc_markup(page, "<dt>%s</dt><dd class=\"finding%s\">", block->label, alarm);
        add_prose(page, "", block->text->str, "</dd>\n");
        break;
    case SC_BLOCK_LISTING:
        sc_markup(page, "<pre>%s</pre>\n", block->text->str);
        break;
    case SC_BLOCK_TABLE:
        add_table(page, block);
        break;
    case SC_BLOCK_CHART:
        sc_chart_draw(block->chart, block->label, page);
        break;
    default:
        add_prose(page, "<p>", block->text->str, "</p>\n");
    }
}

/* Answers that follow each other make a row of cards, and findings a list. */
static void regroup(GString *page, ScBlockKind *group, ScBlockKind kind)
{
    if (*group == kind)
        return;
    if (*group == SC_BLOCK_ANSWER || *group == SC_BLOCK_FINDING)
        g_string_append(page, *group == SC_BLOCK_ANSWER ? "</div>\n" : "</dl>\n");
    if (kind == SC_BLOCK_ANSWER || kind == SC_BLOCK_FINDING)
        g_string_append(page, kind == SC_BLOCK_ANSWER ? "<div class=\"cards\">\n" : "<dl>\n");
    *group = kind;
}

static void start_section(GString *page, const ScDocumentBlock *section)
{
    g_string_append(page, "<section>");
    if (section != NULL && section->label != NULL)
        sc_markup(page, "<h2>%s</h2>\n", section->label);
    if (section != NULL && section->text->len > 0)
        add_prose(page, "<p>", section->text->str, "</p>\n");
}

/* Adds the blocks from `first` to the end of their section, and returns where the next starts.
 * The cards stand on the page's background. */
static guint add_section(GString *page, const GArray *blocks, guint first)
{
    const ScDocumentBlock *all = (const ScDocumentBlock *)(void *)blocks->data;
    const ScDocumentBlock *section = all[first].kind == SC_BLOCK_SECTION ? &all[first++] : NULL;
    ScBlockKind group = SC_BLOCK_SECTION;
    bool started = false;
    for (; first < blocks->len && all[first].kind != SC_BLOCK_SECTION; first++) {
        const ScDocumentBlock *block = &all[first];
        if (block->where == SC_ON_SCREEN || block->section_where == SC_ON_SCREEN ||
            (block->table != NULL && sc_grid_rows(block->table) == 0))
            continue;
        if (!started && (section != NULL || block->kind != SC_BLOCK_ANSWER)) {
            regroup(page, &group, SC_BLOCK_SECTION);
            start_section(page, section);
            started = true;
        }
        regroup(page, &group, block->kind);
        add_block(page, block);
    }
    regroup(page, &group, SC_BLOCK_SECTION);
    if (started)
        g_string_append(page, "</section>\n");
    return first;
}

char *sc_document_html(const ScDocument *document)
{
    g_autoptr(GString) page = g_string_new(NULL);
    add_head(page, document);
    for (guint i = 0; i < document->blocks->len;)
        i = add_section(page, document->blocks, i);
    g_string_append(page, "<footer>Made by scsim " SC_VERSION ". Times and energies are simulated, "
                          "and depend on assumed figures that <code>scsim machines</code> lists."
                          "</footer>\n</main>\n</html>\n");
    return g_utf8_make_valid(page->str, -1);
}
