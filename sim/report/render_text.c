/* A document on a terminal: lines of at most 100 columns, with a blank line between blocks.
 * Findings that follow each other in a section stand together, with their labels in a column. */
#include "sim/report/blocks.h"

enum { LINE_COLUMNS = 100, LABEL_COLUMNS = 13, COLUMN_GAP = 2, NARROWEST_WRAP = 36 };

static int terminal_width(const char *text)
{
    int width = 0;
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(letter) ? 0 : 1 + g_unichar_iswide(letter);
    }
    return width;
}

static void end_line(GString *out)
{
    while (out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

/* The line has been filled up to column `at`. Further lines are indented by `indent`. */
static void append_words(GString *out, int at, int indent, const char *words)
{
    g_autofree char *printable = sc_printable(words);
    g_auto(GStrv) list = g_strsplit(printable, " ", -1);
    for (char **word = list; *word != NULL; word++) {
        int width = terminal_width(*word);
        if (at > indent && at + width > LINE_COLUMNS) {
            end_line(out);
            g_string_append_printf(out, "%*s", indent, "");
            at = indent;
        }
        g_string_append_printf(out, "%s ", *word);
        at += width + 1;
    }
    end_line(out);
}

static void append_finding(GString *out, const char *label, const char *words)
{
    g_autofree char *printable = sc_printable(label);
    int width = terminal_width(printable);
    int padding = MAX(LABEL_COLUMNS - width, 1);
    g_string_append_printf(out, "%s%*s", printable, padding, "");
    append_words(out, width + padding, LABEL_COLUMNS, words);
}

/* Text in the last column is wrapped, if there is room for that. */
static void append_rows(GString *out, const ScGrid *table, int rows)
{
    g_autofree int *widths = g_new0(int, table->columns);
    for (int row = -1; row < rows; row++)
        for (int column = 0; column < table->columns; column++)
            widths[column] =
                MAX(widths[column], terminal_width(sc_grid_cell(table, row, column)->text));
    for (int row = -1; row < rows; row++) {
        for (int column = 0, at = 0; column < table->columns; at += widths[column++]) {
            g_autofree char *cell = sc_printable(sc_grid_cell(table, row, column)->text);
            int spare = widths[column] - terminal_width(cell);
            int before = table->numeric[column] ? spare : 0;
            bool is_last = column == table->columns - 1;
            at += COLUMN_GAP;
            g_string_append_printf(out, "%*s", COLUMN_GAP + before, "");
            if (is_last && !table->numeric[column] && at <= LINE_COLUMNS - NARROWEST_WRAP) {
                append_words(out, at, at, cell);
                continue;
            }
            g_string_append_printf(out, "%s%*s", cell, spare - before, "");
            if (is_last)
                end_line(out);
        }
    }
}

static void append_table(GString *out, const ScDocumentBlock *block, bool details)
{
    int rows = sc_grid_rows(block->table);
    int most = block->table->screen_rows;
    /* The note about one more row would take that row's room. */
    int shown = details || most == 0 || rows <= most + 1 ? rows : most;
    if (block->label != NULL)
        append_words(out, 0, 0, block->label);
    append_rows(out, block->table, shown);
    if (shown < rows)
        g_string_append_printf(out, "  and %s more rows, which --details shows\n",
                               sc_grouped(rows - shown).text);
}

static void append_block(GString *out, const ScDocumentBlock *block, bool details)
{
    const GString *text = block->text;
    if (block->kind == SC_BLOCK_TABLE) {
        append_table(out, block, details);
    } else if (block->kind == SC_BLOCK_LISTING) {
        g_string_append(out, text->str);
        if (!g_str_has_suffix(text->str, "\n"))
            g_string_append_c(out, '\n');
    } else if (block->kind == SC_BLOCK_PARAGRAPH) {
        append_words(out, 0, 0, text->str);
    } else {
        const char *lead = block->lead != NULL ? block->lead : "";
        g_autofree char *words =
            g_strconcat(lead, *lead != '\0' && text->len > 0 ? ": " : "", text->str, NULL);
        append_finding(out, block->label, words);
    }
}

static bool is_on_screen(ScWhere where, bool details)
{
    return where != SC_ON_PAGE && (where != SC_IN_DETAILS || details);
}

char *sc_document_text(const ScDocument *document, bool details)
{
    GString *out = g_string_new(NULL);
    bool after_finding = false;
    for (guint i = 0; i < document->blocks->len; i++) {
        const ScDocumentBlock *block = &g_array_index(document->blocks, ScDocumentBlock, i);
        after_finding &= block->kind != SC_BLOCK_SECTION;
        if (block->kind == SC_BLOCK_SECTION || !is_on_screen(block->where, details) ||
            !is_on_screen(block->section_where, details) ||
            (block->table != NULL && sc_grid_rows(block->table) == 0))
            continue;
        if (out->len == 0 && document->title != NULL)
            append_words(out, 0, 0, document->title);
        bool is_finding = block->kind == SC_BLOCK_FINDING || block->kind == SC_BLOCK_ANSWER;
        if (out->len > 0 && !(is_finding && after_finding))
            g_string_append_c(out, '\n');
        append_block(out, block, details);
        after_finding = is_finding;
    }
    return g_string_free(out, FALSE);
}
