/* Filling a document, and its two JSON renderers. */
#include <math.h>
#include <string.h>

#include "sim/base/status.h"
#include "sim/report/blocks.h"

enum { REPORT_FORMAT = 1 };

static void clear_block(void *element)
{
    ScDocumentBlock *block = element;
    g_free(block->label);
    g_free(block->lead);
    g_string_free(block->text, TRUE);
    g_clear_pointer(&block->table, sc_grid_free);
    g_clear_pointer(&block->chart, sc_chart_free);
}

ScDocument *sc_document_new(const char *command)
{
    ScDocument *document = g_new(ScDocument, 1);
    *document = (ScDocument){.command = g_strdup(command),
                             .data = cJSON_CreateObject(),
                             .blocks = g_array_new(FALSE, FALSE, sizeof(ScDocumentBlock))};
    g_array_set_clear_func(document->blocks, clear_block);
    sc_json_add_int(document->data, "format", REPORT_FORMAT);
    sc_json_add_text(document->data, "status", sc_status_name(SC_STATUS_OK));
    sc_json_add_array(document->data, "warnings");
    return document;
}

void sc_document_free(ScDocument *document)
{
    g_free(document->command);
    g_free(document->title);
    cJSON_Delete(document->data);
    g_array_unref(document->blocks);
    g_free(document);
}

void sc_document_title(ScDocument *document, const char *format, ...)
{
    SC_FORMATTED(title, format);
    g_free(document->title);
    document->title = g_steal_pointer(&title);
}

cJSON *sc_document_data(const ScDocument *document)
{
    return document->data;
}

void sc_document_fail(ScDocument *document, const GError *error)
{
    if (error == NULL)
        return;
    cJSON *data = document->data;
    cJSON_ReplaceItemInObjectCaseSensitive(data, "status",
                                           cJSON_CreateString(sc_status_name(sc_status_of(error))));
    cJSON_DeleteItemFromObjectCaseSensitive(data, "error");
    sc_json_add_text(sc_json_add_object(data, "error"), "message", error->message);
}

void sc_document_warn(ScDocument *document, const char *format, ...)
{
    SC_FORMATTED(bytes, format);
    g_autofree char *warning = g_utf8_make_valid(bytes, -1);
    cJSON *list = cJSON_GetObjectItemCaseSensitive(document->data, "warnings");
    for (const cJSON *item = list->child; item != NULL; item = item->next)
        if (strcmp(item->valuestring, warning) == 0)
            return;
    sc_json_add_text(list, NULL, warning);
}

void sc_document_warnings(ScDocument *document, const GPtrArray *warnings)
{
    for (guint i = 0; warnings != NULL && i < warnings->len; i++)
        sc_document_warn(document, "%s", (const char *)warnings->pdata[i]);
}

static ScDocumentBlock *last_block(ScDocument *document)
{
    return &g_array_index(document->blocks, ScDocumentBlock, document->last_added);
}

static ScDocumentBlock *add_block(ScDocument *document, ScBlockKind kind, const char *label,
                                  const char *text)
{
    ScDocumentBlock block = {.kind = kind,
                             .section_where = document->section_where,
                             .label = g_strdup(label),
                             .text = g_string_new(text)};
    if (kind == SC_BLOCK_ANSWER)
        block.section_where = SC_EVERYWHERE;
    document->last_added = kind == SC_BLOCK_ANSWER ? document->answers++ : document->blocks->len;
    g_array_insert_val(document->blocks, document->last_added, block);
    return last_block(document);
}

void sc_document_section(ScDocument *document, ScWhere where, const char *heading,
                         const char *caption)
{
    document->section_where = where;
    add_block(document, SC_BLOCK_SECTION, heading, caption);
}

void sc_document_finding(ScDocument *document, const char *label, const char *format, ...)
{
    SC_FORMATTED(text, format);
    add_block(document, SC_BLOCK_FINDING, label, text);
}

void sc_document_answer(ScDocument *document, const char *label, const char *format, ...)
{
    SC_FORMATTED(lead, format);
    add_block(document, SC_BLOCK_ANSWER, label, NULL)->lead = g_steal_pointer(&lead);
}

void sc_document_paragraph(ScDocument *document, const char *format, ...)
{
    SC_FORMATTED(text, format);
    add_block(document, SC_BLOCK_PARAGRAPH, NULL, text);
}

void sc_document_listing(ScDocument *document, const char *format, ...)
{
    SC_FORMATTED(text, format);
    add_block(document, SC_BLOCK_LISTING, NULL, text);
}

void sc_document_append(ScDocument *document, const char *format, ...)
{
    SC_FORMATTED(text, format);
    g_string_append(last_block(document)->text, text);
}

void sc_document_alarm(ScDocument *document, bool alarm)
{
    last_block(document)->alarm = alarm;
}

ScGrid *sc_document_table(ScDocument *document, ScWhere where, const char *name,
                          const char *heading, ScGrid *table)
{
    ScDocumentBlock *block = add_block(document, SC_BLOCK_TABLE, heading, NULL);
    block->where = where;
    block->lead = g_strdup(name);
    block->table = table;
    return table;
}

ScChart *sc_document_chart(ScDocument *document, const char *caption, ScChart *chart)
{
    ScDocumentBlock *block = add_block(document, SC_BLOCK_CHART, caption, NULL);
    block->where = SC_ON_PAGE;
    block->chart = chart;
    return chart;
}

char *sc_document_json(const ScDocument *document)
{
    return sc_json_print(document->data);
}

static void add_row(cJSON *row, const ScGrid *table, int number)
{
    for (int column = 0; column < table->columns; column++) {
        const ScGridCell *cell = sc_grid_cell(table, number, column);
        bool is_missing = strcmp(cell->text, "-") == 0 || (cell->text[0] == '\0' && number >= 0);
        if (isnan(cell->value))
            sc_json_add_text(row, NULL, is_missing ? NULL : cell->text);
        else
            sc_json_add_real(row, NULL, cell->value);
    }
}

char *sc_document_tables(const ScDocument *document)
{
    g_autoptr(cJSON) tables = cJSON_CreateObject();
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < document->blocks->len; i++) {
        const ScDocumentBlock *block = &g_array_index(document->blocks, ScDocumentBlock, i);
        if (block->table == NULL || block->lead == NULL || block->table->columns == 0)
            continue;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, block->lead)) + 1;
        g_hash_table_insert(counts, block->lead, GINT_TO_POINTER(count));
        g_autofree char *numbered = g_strdup_printf("%s_%d", block->lead, count);
        cJSON *json = sc_json_add_object(tables, count > 1 ? numbered : block->lead);
        sc_json_add_text(json, "heading", block->label);
        add_row(sc_json_add_array(json, "columns"), block->table, -1);
        cJSON *rows = sc_json_add_array(json, "rows");
        for (int row = 0; row < sc_grid_rows(block->table); row++)
            add_row(sc_json_add_array(rows, NULL), block->table, row);
    }
    return sc_json_print(tables);
}
