#include "sim/input/draft/survey.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "sim/input/collector.h"
#include "sim/input/files.h"
#include "sim/input/formats.h"
#include "sim/input/grouping.h"

/* One row of one column, while it is looked through. */
typedef struct {
    ScColumnSurvey *column;
    const ScReader *reader;
    int64_t row, items;
    bool shortened; /* its list was printed short */
    bool had_padding[2], had_other[2];
} Visit;

static void sketch_add(uint8_t *sketch, uint64_t hash)
{
    uint8_t *slot = &sketch[hash % SC_SKETCH_REGISTERS];
    uint8_t rarity = (uint8_t)(__builtin_clzll(hash | SC_SKETCH_REGISTERS) + 1);
    *slot = MAX(*slot, rarity);
}

double sc_sketch_estimate(const uint8_t *sketch)
{
    double size = SC_SKETCH_REGISTERS, sum = 0, unused = 0;
    for (int i = 0; i < SC_SKETCH_REGISTERS; i++) {
        sum += ldexp(1, -sketch[i]);
        unused += sketch[i] == 0;
    }
    double estimate = 0.7213 * size * size / sum;
    return estimate < 2.5 * size && unused > 0 ? size * log(size / unused) : estimate;
}

int64_t sc_survey_marked(const ScColumnSurvey *column, char mark)
{
    return column->marked_cells[strchr(SC_LIST_MARKS, mark) - SC_LIST_MARKS];
}

static void note_item(Visit *visit, uint64_t hash)
{
    ScColumnSurvey *column = visit->column;
    sketch_add(column->item_sketch, hash);
    if (visit->items++ == 0) {
        column->runs += hash != column->last_first_item;
        column->last_first_item = hash;
    }
}

static void note_integer(Visit *visit, ScId id)
{
    ScColumnSurvey *column = visit->column;
    double value = id.negative ? -(double)id.magnitude : (double)id.magnitude;
    column->least = MIN(column->least, value);
    column->greatest = MAX(column->greatest, value);
    column->integers++;
    column->steps_of_one += value == column->last_integer + 1;
    column->last_integer = value;
    column->negatives += id.negative;
    for (int i = 0; i < 2; i++) {
        ScPaddingSigns *signs = &column->padding[i];
        if (value == -i) {
            signs->count++;
            signs->after_other |= visit->had_other[i];
            signs->repeated |= visit->had_padding[i];
            visit->had_padding[i] = true;
        } else {
            signs->before_other |= visit->had_padding[i];
            visit->had_other[i] = true;
        }
    }
}

static void note_non_number(const Visit *visit, ScSubstring item)
{
    if (visit->column->first_non_number != NULL)
        return;
    g_autofree char *quoted = sc_span_quote(item);
    g_autofree char *place = sc_reader_place(visit->reader, visit->row);
    visit->column->first_non_number = g_strdup_printf("%s at %s", quoted, place);
}

static void note_rounded(const Visit *visit, ScSubstring item)
{
    if (visit->column->rounded++ > 0)
        return;
    g_autoptr(GError) error = NULL;
    sc_refuse_item(item, SC_ITEM_ROUNDED, SC_IDS_DECIMAL, &error);
    g_autofree char *place = sc_reader_place(visit->reader, visit->row);
    visit->column->damage =
        g_strdup_printf("%s: column %s: %s", place, visit->column->name, error->message);
}

static void note_suffix(ScColumnSurvey *column, ScSubstring item)
{
    const char *end = item.start + item.length;
    for (int i = 0; item.length > 2 && (end[-1] == '0' || end[-1] == '1') && i < 2; i++) {
        if (end[-2] == SC_SUFFIX_MARKS[i]) {
            column->suffixed[i]++;
            sketch_add(column->stem_sketch, XXH64(item.start, item.length - 2, 0));
        }
    }
}

static size_t count_digits(ScSubstring span)
{
    size_t digits = 0;
    for (size_t i = 0; i < span.length; i++)
        digits += g_ascii_isdigit(span.start[i]);
    return digits;
}

static void visit_item(Visit *visit, ScSubstring item)
{
    ScColumnSurvey *column = visit->column;
    size_t digits = count_digits(item);
    char **null_words = visit->reader->config->null_words;
    if (null_words != NULL ? sc_text_nullness(item, null_words) != SC_NOT_NULL
                           : digits == 0 && sc_span_is_missing(item))
        return;
    note_suffix(column, item);
    note_item(visit, XXH64(item.start, item.length, 0));
    column->shortest_item = MIN(column->shortest_item, item.length);
    column->longest_item = MAX(column->longest_item, item.length);
    column->with_digits += digits > 0;

    ScId id;
    double number;
    bool hex = sc_parse_hex_id(item, &id) == SC_ITEM_OK;
    column->hexes += hex;
    column->hexes_with_letters += hex && digits < item.length;
    if (hex && digits < item.length && column->hexes == column->items + visit->items &&
        column->first_non_number != NULL)
        return; /* a column of hashes needs no more parsing */
    ScItemStatus status = sc_parse_decimal_id(item, &id);
    bool grouped = status == SC_ITEM_AMBIGUOUS && visit->reader->format == SC_FORMAT_TEXT;
    column->grouped += grouped;
    if (status == SC_ITEM_OK)
        note_integer(visit, id);
    else if ((status == SC_ITEM_ROUNDED && !hex) || sc_span_is_rounded(item))
        note_rounded(visit, item);
    else if (status == SC_ITEM_TOO_LARGE ||
             (!grouped && sc_parse_number(item, &number) != SC_ITEM_OK))
        note_non_number(visit, item);
    else if (digits == 0)
        column->booleans++;
    else
        column->fractions++;
}

/* $1,250.50, 12 € or 7% */
static bool is_amount(ScSubstring cell)
{
    static const char numeric[] = "0123456789+-.,' ";
    const char *at = cell.start, *end = at + cell.length;
    int signs = 0;
    for (; at < end; at = g_utf8_next_char(at)) {
        if (*at != '\0' && strchr(numeric, *at) != NULL)
            continue;
        gunichar character = g_utf8_get_char_validated(at, end - at);
        if (character != '%' && g_unichar_type(character) != G_UNICODE_CURRENCY_SYMBOL)
            return false;
        signs++;
    }
    return signs == 1 && count_digits(cell) > 0;
}

/* 31-Jan-24, 31 January 2024 or Jan 31, 2024 */
static bool is_worded_date(ScSubstring cell)
{
#define MONTH "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
    static GRegex *form;
    if (g_once_init_enter(&form))
        g_once_init_leave(&form,
                          g_regex_new("\\A(\\d\\d?[- ]" MONTH "[- ]|" MONTH " \\d\\d?,? )\\d\\d",
                                      G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    return g_regex_match_full(form, cell.start, (gssize)cell.length, 0, 0, NULL, NULL);
}

/* 2024-01-31, 1/31/2024, 12:30 or "0 days 00:01:02", and whatever follows. */
static bool is_date_or_time(ScSubstring cell)
{
    static const char *const starts[] = {"dddd-dd-dd", "dd-dd-dddd", "d-dd-dddd", "dd-d-dddd",
                                         "d-d-dddd",   "d days d",   "d:dd:dd",   "dd:dd:dd"};
    if (!g_ascii_isdigit(cell.start[0]) || cell.length < strlen("12:30"))
        return false;
    char shape[11] = "";
    for (size_t i = 0; i < MIN(cell.length, sizeof shape - 1); i++)
        shape[i] = g_ascii_isdigit(cell.start[i])                ? 'd'
                   : cell.start[i] == 'd' && shape[i - 1] != ' ' ? 'x'
                                                                 : cell.start[i];
    if (strpbrk(g_strdelimit(shape, "/.", '-'), "-: ") == NULL)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(shape, starts[i]))
            return true;
    return strcmp(shape, "dd:dd") == 0;
}

static void note_marks(ScColumnSurvey *column, ScSubstring cell)
{
    for (int i = 0; i < SC_LIST_MARK_COUNT; i++)
        column->marked_cells[i] += memchr(cell.start, SC_LIST_MARKS[i], cell.length) != NULL;
    column->joined_cells += sc_list_signs(cell) == SC_JOINED;
    if (memchr(cell.start, ' ', cell.length) != NULL)
        column->number_like_spaces += sc_spaces_could_be_thousands(cell);
    if (memchr(cell.start, ',', cell.length) == NULL &&
        memchr(cell.start, ';', cell.length) == NULL)
        return;
    double number;
    ScItemStatus status = sc_parse_number(cell, &number);
    column->number_like_commas += status == SC_ITEM_OK || status == SC_ITEM_AMBIGUOUS;
    column->prose_commas += memmem(cell.start, cell.length, ", ", 2) != NULL ||
                            memmem(cell.start, cell.length, "; ", 2) != NULL;
}

static void visit_cell(Visit *visit, ScSubstring cell, bool is_item)
{
    if (cell.length == 0)
        return;
    ScColumnSurvey *column = visit->column;
    const char *stated = visit->reader->config->list_separator;
    ScItems items = sc_items(cell, stated, false);
    column->cells++;
    /* A regular expression is slow, so it is tried only while the column looks like dates. */
    column->date_cells += is_date_or_time(cell) ||
                          (column->cells < 2 * column->date_cells + 20 && is_worded_date(cell));
    column->amount_cells += is_amount(cell);
    sketch_add(column->cell_sketch, XXH64(cell.start, cell.length, 0));
    if (is_item && stated == NULL) {
        visit_item(visit, cell);
        return;
    }
    /* In [a b c], the spaces are as doubtful as without the brackets. */
    bool separated = items.bracketed && (memchr(cell.start, ',', cell.length) != NULL ||
                                         strchr("'\"", *items.at) != NULL);
    column->bracketed_cells += separated;
    if (!separated && stated == NULL) {
        column->marks_surveyed = true;
        note_marks(column, cell);
        if (!items.bracketed)
            items.other_separators = SC_LIST_MARKS;
    }
    for (ScSubstring item; sc_items_next(&items, &item);)
        visit_item(visit, item);
    column->mapping_cells += items.flaw == SC_LIST_MAPPING;
    visit->shortened |= items.flaw == SC_LIST_SHORTENED;
}

static void visit_number(Visit *visit, const ScCells *cells, size_t index)
{
    ScId id = {0};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    ScItemStatus status = sc_cells_id(cells, index, &id);
    if (status == SC_ITEM_MISSING)
        return;
    note_item(visit, XXH64(&id.magnitude, sizeof id.magnitude, id.negative));
    if (status == SC_ITEM_OK)
        note_integer(visit, id);
    else if (status == SC_ITEM_ROUNDED)
        note_rounded(visit,
                     sc_span(g_ascii_dtostr(text, sizeof text, sc_cells_number(cells, index))));
    else
        visit->column->fractions++;
}

static bool visit_row(ScColumnSurvey *column, const ScReader *reader, const ScCells *cells,
                      int64_t row, GError **error)
{
    Visit visit = {.column = column, .reader = reader, .row = row};
    size_t start = sc_cells_start(cells, row), end = start + sc_cells_count(cells, row);
    for (size_t i = start; i < end; i++) {
        if (cells->text)
            visit_cell(&visit, ((const ScSubstring *)cells->values)[i], cells->items);
        else
            visit_number(&visit, cells, i);
    }
    if (visit.shortened) {
        g_autofree char *place = sc_reader_place(reader, row);
        sc_refuse_list(SC_LIST_SHORTENED, error);
        g_prefix_error(error, "%s: column %s: ", place, column->name);
        return false;
    }
    if (visit.items == 0)
        return true;
    column->text |= cells->text;
    column->floats |= !cells->text && sc_npy_type_is_float(cells->type);
    column->filled_rows++;
    column->items += visit.items;
    column->shortest = MIN(column->shortest, visit.items);
    column->longest = MAX(column->longest, visit.items);
    return true;
}

static void column_free(ScColumnSurvey *column)
{
    g_free(column->name);
    g_free(column->title);
    g_free(column->damage);
    g_free(column->first_non_number);
    g_free(column);
}

void sc_survey_free(ScSurvey *survey)
{
    if (survey == NULL)
        return;
    g_ptr_array_unref(survey->columns);
    g_ptr_array_unref(survey->warnings);
    sc_names_free(survey->names);
    g_free(survey->separator);
    g_free(survey);
}

static bool find_key(ScSurvey *survey, const ScReader *reader, GError **error)
{
    const char *key = reader->config->group_by;
    const ScNames *names = survey->names;
    ScPositions positions;
    if (sc_column_positions(key, &positions) && (guint)positions.end <= names->list->len)
        survey->key = positions.first;
    else
        survey->key = sc_names_find(names, key);
    return survey->key >= 0 || sc_column_not_found(reader->name, names, key, true, error);
}

/* The first file settles the columns, which are then asked of the others. */
static bool adopt_columns(ScSurvey *survey, const ScReader *reader, GArray *columns, GError **error)
{
    survey->format = reader->format;
    survey->separator = g_strdup(reader->text.separator);
    survey->header = reader->text.header;
    survey->title_lines = reader->text.title_lines;
    for (guint i = 0; i < reader->columns->len; i++) {
        ScColumnSurvey *column = g_new0(ScColumnSurvey, 1);
        column->name = g_strdup(sc_reader_column(reader, i)->name);
        const char *title = sc_reader_column(reader, i)->title;
        column->title = g_strdup(title != NULL ? title : column->name);
        column->last_integer = NAN;
        column->shortest = INT64_MAX;
        column->shortest_item = SIZE_MAX;
        column->least = INFINITY;
        column->greatest = -INFINITY;
        g_ptr_array_add(survey->columns, column);
        sc_names_add(survey->names, column->name);
        ScColumn request = {.name = column->name};
        g_array_append_val(columns, request);
    }
    return reader->config->group_by == NULL || find_key(survey, reader, error);
}

/* A reader that is asked for some columns looks for no others, so this opens the file again. */
static void warn_of_new_columns(ScSurvey *survey, const char *path, const ScDataConfig *config)
{
    g_autoptr(ScReader) reader = sc_data_can_repeat((char *[]){(char *)path, NULL})
                                     ? sc_reader_open(path, config, NULL, NULL, NULL)
                                     : NULL;
    for (guint i = 0; reader != NULL && i < reader->columns->len; i++) {
        const char *name = sc_reader_column(reader, i)->name;
        if (sc_names_find(survey->names, name) != SC_NO_SUCH_NAME)
            continue;
        sc_names_add(survey->names, name);
        g_autofree char *quoted = sc_span_quote(sc_span(name));
        sc_warn(survey->warnings, "%s: column %s is left out, as the first file lacks it",
                reader->name, quoted);
    }
}

static bool visit_chunk(ScSurvey *survey, const ScReader *reader, ScGrouping *grouping,
                        GError **error)
{
    for (guint i = 0; i < survey->columns->len; i++)
        for (int64_t row = 0; row < reader->rows; row++)
            if (!visit_row(survey->columns->pdata[i], reader, &reader->cells[i], row, error))
                return false;
    survey->rows += reader->rows;
    for (int64_t row = 0; row < reader->rows; row++) {
        const ScCells *keys = survey->key >= 0 ? &reader->cells[survey->key] : NULL;
        if (keys != NULL && sc_grouping_continues(grouping, keys, row))
            continue;
        survey->samples++;
        if (keys != NULL && !sc_grouping_begin(grouping, keys, row, error)) {
            g_autofree char *place = sc_reader_place(reader, row);
            g_prefix_error(error, "%s: ", place);
            return false;
        }
    }
    return true;
}

ScSurvey *sc_survey_new(const ScDataConfig *config, int64_t max_rows, const ScCaller *caller,
                        GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(ScColumn));
    g_autoptr(ScGrouping) grouping = sc_grouping_new();
    g_autoptr(ScSurvey) survey = g_new0(ScSurvey, 1);
    survey->columns = g_ptr_array_new_with_free_func((GDestroyNotify)column_free);
    survey->warnings = g_ptr_array_new_with_free_func(g_free);
    survey->names = sc_names_new();
    survey->key = -1;
    survey->whole = true;
    survey->share = 1;
    g_autoptr(GPtrArray) files = sc_find_data_files(config->paths, survey->warnings, error);
    if (files == NULL)
        return NULL;

    for (guint i = 0; i < files->len && survey->whole; i++) {
        g_autoptr(ScReader) reader =
            sc_reader_open(files->pdata[i], config, columns, caller, error);
        if (reader == NULL || (columns->len == 0 && reader->columns->len > 0 &&
                               !adopt_columns(survey, reader, columns, error)))
            return NULL;
        if (!reader->lists_columns)
            warn_of_new_columns(survey, files->pdata[i], config);
        do {
            if (!sc_caller_continues(caller, error) || !sc_reader_next(reader, error))
                return NULL;
            survey->whole = reader->rows == 0 || max_rows == 0 || survey->rows < max_rows;
            if (survey->whole && !visit_chunk(survey, reader, grouping, error))
                return NULL;
            double share = (i + MAX(sc_reader_progress(reader), 0)) / files->len;
            sc_caller_progress(caller, "percent", (int64_t)(100 * share), 100);
            if (survey->whole && share > 0)
                survey->share = share;
        } while (reader->rows > 0 && survey->whole);
        for (guint j = 0; reader->lists_columns && j < reader->warnings->len; j++)
            g_ptr_array_add(survey->warnings, g_strdup(reader->warnings->pdata[j]));
    }
    if (!sc_grouping_finish(grouping, config->paths[0], error))
        return NULL;
    if (survey->rows > 0)
        return g_steal_pointer(&survey);
    sc_bad_input(error, "%s: has no samples", config->paths[0]);
    return NULL;
}
