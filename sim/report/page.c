#include "sim/report/page.h"

#include <gio/gio.h>
#include <string.h>

void sc_plot_draw(ScChart *plot, GString *page, const char *caption, G_GNUC_UNUSED bool wide)
{
    sc_chart_draw(plot, caption, page);
    sc_chart_free(plot);
}

void sc_draw_core_matrix(GString *page, const char *caption, ScCoreMatrix matrix,
                         const char *column_title, const char *noun)
{
    sc_plot_draw(sc_core_matrix_new(matrix, column_title, noun), page, caption, false);
}

GString *sc_page_new(const char *command, const char *title)
{
    g_autoptr(GBytes) style = g_resources_lookup_data("/scsim/report/page.css", 0, NULL);
    GString *page = g_string_new(NULL);
    sc_markup(page,
              "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" "
              "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
              "<link rel=\"icon\" href=\"data:,\">\n<title>scsim %s %s</title>\n",
              command, title);
    g_string_append_printf(page, "<style>\n%s</style>\n",
                           (const char *)g_bytes_get_data(style, NULL));
    sc_markup(page, "<main>\n<header><p>scsim %s</p><h1>%s</h1></header>\n", command, title);
    return page;
}

static void end_section(GString *page)
{
    if (g_strrstr(page->str, "<section>") != NULL)
        g_string_append(page, "</section>\n");
}

char *sc_page_finish(GString *page)
{
    end_section(page);
    g_string_append(page, "<footer>Made by scsim " SC_VERSION ". Times are simulated, and rest in "
                          "part on assumed figures: <code>scsim machines</code> marks them."
                          "</footer>\n</main>\n</html>\n");
    g_autofree char *bytes = g_string_free(page, FALSE);
    return g_utf8_make_valid(bytes, -1);
}

/* Words in which `this` is code. */
static void add_prose(GString *page, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    guint count = g_strv_length(parts);
    for (guint i = 0; i < count; i++) {
        if (i % 2 == 0)
            sc_markup(page, "%s", parts[i]);
        else
            sc_markup(page, i + 1 < count ? "<code>%s</code>" : "`%s", parts[i]);
    }
}

static void add_element(GString *page, const char *start, const char *prose, const char *end)
{
    g_string_append(page, start);
    add_prose(page, prose);
    g_string_append(page, end);
}

void sc_page_add_notices(GString *page, const GError *error, const GPtrArray *warnings)
{
    if (error != NULL)
        add_element(page, "<p class=\"error\">", error->message, "</p>\n");
    for (guint i = 0; warnings != NULL && i < warnings->len; i++)
        add_element(page, "<p class=\"warning\">", warnings->pdata[i], "</p>\n");
}

/* The first words end at the first colon, bracket, or comma between words. */
static size_t lead_length(const char *text)
{
    size_t length = strlen(text);
    for (const char *const *end = (const char *[]){": ", ", ", " (", NULL}; *end != NULL; end++) {
        const char *found = strstr(text, *end);
        if (found != NULL)
            length = MIN(length, (size_t)(found - text));
    }
    return length;
}

void sc_page_add_cards(GString *page, const GArray *findings)
{
    g_string_append(page, "<div class=\"cards\">\n");
    for (guint i = 0; i < findings->len; i++) {
        const ScFinding *finding = &g_array_index(findings, ScFinding, i);
        size_t length = lead_length(finding->text);
        g_autofree char *lead = g_strndup(finding->text, length);
        const char *after = finding->text + length;
        g_autoptr(GString) rest = g_string_new(after + strspn(after, ":, ("));
        if (g_str_has_prefix(after, " ("))
            g_string_replace(rest, ")", "", 1);
        sc_markup(page, "<div class=\"card%s\"><small>%s</small><b>%s</b>%s</div>\n",
                  finding->alarm ? " alarm" : "", finding->label, lead, rest->str);
    }
    g_string_append(page, "</div>\n");
}

void sc_page_add_findings(GString *page, const GArray *findings)
{
    g_string_append(page, "<dl>\n");
    for (guint i = 0; i < findings->len; i++) {
        const ScFinding *finding = &g_array_index(findings, ScFinding, i);
        sc_markup(page, "<dt>%s</dt>", finding->label);
        add_element(page, "<dd>", finding->text, "</dd>\n");
    }
    g_string_append(page, "</dl>\n");
}

void sc_page_start_section(GString *page, const char *heading, const char *caption)
{
    end_section(page);
    sc_markup(page, "<section><h2>%s</h2>\n", heading);
    if (caption != NULL)
        add_element(page, "<p>", caption, "</p>\n");
}

static void add_rows(GString *page, const ScGrid *table)
{
    g_string_append(page, "<table>\n");
    for (guint i = 0; i < table->cells->len; i++) {
        guint column = i % table->columns;
        const char *tag = i < (guint)table->columns ? "th" : "td";
        g_string_append_printf(page, "%s<%s%s>", column == 0 ? "<tr>" : "", tag,
                               table->numeric[column] ? " class=\"n\"" : "");
        sc_markup(page, "%s</%s>", g_array_index(table->cells, ScGridCell, i).text, tag);
        if (column + 1 == (guint)table->columns)
            g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</table>\n");
}

void sc_page_add_table(GString *page, const char *summary, ScGrid *table)
{
    g_autoptr(ScGrid) owned = table;
    if (sc_grid_rows(owned) == 0)
        return;
    if (summary != NULL)
        sc_markup(page, "<details><summary>%s</summary>\n", summary);
    add_rows(page, owned);
    if (summary != NULL)
        g_string_append(page, "</details>\n");
}
