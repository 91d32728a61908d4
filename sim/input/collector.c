#include "sim/input/collector.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "sim/base/text.h"
#include "sim/input/formats.h"
#include "sim/input/npy_stream.h"

enum { SAFE_DIGITS = 18, NARROW_BLOCK = 4 };

static const char LIST_ADVICE[] =
    "set the feature's `list_separator` to what separates its IDs, or to none";

ScIdCollector *sc_id_collector_new(const ScWorkload *workload, const ScFeature *feature,
                                   GPtrArray *warnings)
{
    const char *own = feature->input.list_separator;
    ScIdCollector *collector = g_new0(ScIdCollector, 1);
    collector->feature = feature;
    collector->table = &workload->tables[feature->table];
    collector->list_separator = own != NULL ? own : workload->data.list_separator;
    collector->null_words = workload->data.null_words;
    collector->warnings = warnings;
    collector->row_weights = g_array_new(FALSE, FALSE, sizeof(float));
    return collector;
}

void sc_id_collector_free(ScIdCollector *collector)
{
    if (collector == NULL)
        return;
    g_array_unref(collector->row_weights);
    g_free(collector->spaced_number);
    g_free(collector);
}

static void resize(ScIdCollector *collector, size_t capacity)
{
    ScFeatureBatch *batch = collector->batch;
    collector->capacity = (uint32_t)capacity;
    batch->ids = g_renew(int32_t, batch->ids, capacity);
    if (collector->feature->input.weights != NULL)
        batch->weights = g_renew(float, batch->weights, capacity);
}

void sc_id_collector_begin(ScIdCollector *collector, ScFeatureBatch *batch)
{
    collector->batch = batch;
    /* A batch is about as large as the last. */
    resize(collector, collector->count + collector->count / 8 + 64);
    collector->count = 0;
}

static bool reserve(ScIdCollector *collector, size_t more, GError **error)
{
    size_t needed = collector->count + more;
    if (needed <= collector->capacity)
        return true;
    if (needed > SC_MAX_IDS_PER_BATCH)
        return sc_bad_input(error, "the batch has more than %s IDs, which is the limit",
                            sc_grouped(SC_MAX_IDS_PER_BATCH).text);
    resize(collector, MIN(2 * needed, SC_MAX_IDS_PER_BATCH));
    return true;
}

static bool refuse_long_list(GError **error)
{
    return sc_bad_input(error, "the sample has more than %s IDs, which is the limit",
                        sc_grouped(SC_MAX_IDS_PER_SAMPLE).text);
}

static bool refuse_out_of_range(const ScIdCollector *collector, ScId id, GError **error)
{
    const ScTable *table = collector->table;
    g_autoptr(GString) message = g_string_new(NULL);
    if (collector->feature->input.ids == SC_IDS_HEX)
        g_string_printf(message, "ID %" PRIx64 " (hex)", id.magnitude);
    else
        g_string_printf(message, "ID %s%" PRIu64, id.negative ? "-" : "", id.magnitude);
    g_string_append_printf(message,
                           " is out of range: table %s has vocab %" PRId64
                           ", so IDs run from 0 to %" PRId64 "\n  ",
                           table->name, table->vocab, table->vocab - 1);
    if (id.negative)
        g_string_append_printf(message, "set `padding_id: -%" PRIu64 "` if it pads lists, or ",
                               id.magnitude);
    else if (id.magnitude < INT32_MAX)
        g_string_append_printf(message, "raise vocab to at least %" PRIu64 ", or ",
                               id.magnitude + 1);
    return sc_bad_input(error, "%sset the feature's `out_of_range` to mod or drop", message->str);
}

static inline bool store(ScIdCollector *collector, uint64_t row_of_table, GError **error)
{
    if (collector->count == collector->capacity && !reserve(collector, 1, error))
        return false;
    ScFeatureBatch *batch = collector->batch;
    if (batch->weights != NULL) {
        /* Too few weights are reported at the row's end, when the number of IDs is known. */
        const GArray *weights = collector->row_weights;
        size_t index = collector->row_items - 1;
        float weight = index < weights->len ? g_array_index(weights, float, index) : 0;
        if (!isfinite(weight))
            return sc_bad_input(error, "the weight of the row's ID number %zu is missing",
                                index + 1);
        batch->weights[collector->count] = weight;
    }
    batch->ids[collector->count++] = (int32_t)row_of_table;
    return true;
}

/* For an item that is not looked up. In a sequence it keeps its position. */
static bool store_nothing(ScIdCollector *collector, GError **error)
{
    if (collector->feature->input.max_sequence_length == 0)
        return true;
    if (!reserve(collector, 1, error))
        return false;
    collector->batch->ids[collector->count++] = SC_EMPTY_POSITION;
    return true;
}

static bool is_padding(const ScFeatureInput *input, ScId id)
{
    return input->has_padding_id &&
           (id.negative ? -id.magnitude : id.magnitude) == (uint64_t)input->padding_id;
}

static inline bool add_id(ScIdCollector *collector, ScId id, GError **error)
{
    const ScFeatureInput *input = &collector->feature->input;
    uint64_t vocab = (uint64_t)collector->table->vocab;
    collector->row_items++;
    if (is_padding(input, id)) {
        collector->counts.padding_ids++;
        return store_nothing(collector, error);
    }
    if (!id.negative && id.magnitude < vocab)
        return store(collector, id.magnitude, error);
    if (input->out_of_range == SC_OUT_OF_RANGE_ERROR)
        return refuse_out_of_range(collector, id, error);
    if (input->out_of_range == SC_OUT_OF_RANGE_DROP) {
        collector->counts.out_of_range_ids++;
        return store_nothing(collector, error);
    }
    collector->counts.wrapped_ids++;
    /* A 32-bit division is several times as quick. */
    uint64_t remainder =
        id.magnitude >> 32 == 0 ? (uint32_t)id.magnitude % (uint32_t)vocab : id.magnitude % vocab;
    return store(collector, id.negative && remainder > 0 ? vocab - remainder : remainder, error);
}

static void warn_once(ScIdCollector *collector, bool *warned, ScSubstring item, const char *doubt)
{
    if (*warned)
        return;
    g_autofree char *quoted = sc_span_quote(item);
    sc_warn(collector->warnings, "feature %s: %s %s", collector->feature->name, quoted, doubt);
    *warned = true;
}

static bool add_text_id(ScIdCollector *collector, ScSubstring item, GError **error)
{
    const char *padding = collector->feature->input.padding_text;
    collector->row_items++;
    if (padding != NULL && sc_span_equal(item, sc_span(padding))) {
        collector->counts.padding_ids++;
        return store_nothing(collector, error);
    }
    ScNullness nullness = sc_text_nullness(item, collector->null_words);
    if (nullness == SC_LIKELY_NULL)
        warn_once(collector, &collector->warned_of_nulls, item,
                  "is taken as empty; set data.null_words to say which words stand for no ID");
    if (nullness != SC_NOT_NULL)
        return store_nothing(collector, error);
    if (sc_span_is_rounded(item))
        return sc_refuse_item(item, SC_ITEM_ROUNDED, SC_IDS_TEXT, error);
    return store(collector, XXH64(item.start, item.length, 0) % collector->table->vocab, error);
}

bool sc_refuse_list(ScListFlaw flaw, GError **error)
{
    return sc_bad_input(
        error, "%s",
        flaw == SC_LIST_SHORTENED
            ? "the list was printed short, with \"...\" in place of most IDs; write "
              "it with .tolist()"
            : "the cell is a mapping, not a list; if it is one ID, set `ids: text` "
              "and `list_separator: none`");
}

static const char *advice_for_invalid(ScSubstring item, ScIdKind kind)
{
    ScId id;
    for (const char *mark = ",;| ^"; *mark != '\0'; mark++)
        if (memchr(item.start, *mark, item.length) != NULL && g_ascii_isdigit(item.start[0]))
            return "if it is a list, set `list_separator`; if it is a name, `ids: text`";
    if (item.length > 2 && g_ascii_isdigit(item.start[0]) &&
        strchr("-:", item.start[item.length - 2]) != NULL)
        return "if a label follows each ID, set `suffix_separator`; if it is a name, `ids: text`";
    if (kind == SC_IDS_DECIMAL && sc_parse_hex_id(item, &id) == SC_ITEM_OK)
        return "set the feature's `ids` to hex, or to text to hash it";
    return "set the feature's `ids` to text to hash it; if the line is a header, data.header: true";
}

bool sc_refuse_item(ScSubstring item, ScItemStatus status, ScIdKind kind, GError **error)
{
    g_autofree char *quoted = sc_span_quote(item);
    switch (status) {
    case SC_ITEM_FRACTION:
        return sc_bad_input(error, "%s is not a whole number; is this a column of IDs?", quoted);
    case SC_ITEM_TOO_LARGE:
        return sc_bad_input(error, "%s does not fit in 64 bits; set `ids: text` to hash it",
                            quoted);
    case SC_ITEM_ROUNDED:
        return sc_bad_input(error,
                            "%s has lost its last digits as a floating-point number; export the "
                            "column as integers or text",
                            quoted);
    case SC_ITEM_AMBIGUOUS:
        return sc_bad_input(error,
                            "%s is ambiguous: it may have a thousands separator\n  write IDs "
                            "without one; if it is a list, set `list_separator`",
                            quoted);
    default:
        return sc_bad_input(error, "%s is not a %s ID\n  %s", quoted,
                            kind == SC_IDS_HEX ? "hex" : "decimal", advice_for_invalid(item, kind));
    }
}

static ScSubstring without_suffix(ScSubstring item, const char *separator)
{
    size_t length = strlen(separator);
    for (size_t end = item.length; end > length; end--)
        if (memcmp(item.start + end - length, separator, length) == 0)
            return (ScSubstring){item.start, end - length};
    return item;
}

static bool add_item(ScIdCollector *collector, ScSubstring item, GError **error)
{
    const ScFeatureInput *input = &collector->feature->input;
    if (input->suffix_separator != NULL)
        item = without_suffix(item, input->suffix_separator);
    if (input->ids == SC_IDS_TEXT || item.length == 0)
        return add_text_id(collector, item, error);
    ScId id;
    ScItemStatus status =
        (input->ids == SC_IDS_HEX ? sc_parse_hex_id : sc_parse_decimal_id)(item, &id);
    if (status == SC_ITEM_OK)
        return add_id(collector, id, error);
    collector->row_items++;
    if (status == SC_ITEM_MISSING || sc_text_nullness(item, collector->null_words) != SC_NOT_NULL)
        return store_nothing(collector, error);
    return sc_refuse_item(item, status, input->ids, error);
}

/* For a text cell that came out as one ID, when no list separator was stated. */
static bool check_unsplit(ScIdCollector *collector, ScSubstring item, bool bracketed,
                          GError **error)
{
    ScListSigns signs = sc_list_signs(item);
    if ((signs == SC_WORDS || signs == SC_JOINED) && !bracketed && !collector->warned_of_words) {
        g_autofree char *doubt = g_strconcat("is taken as one ID; ", LIST_ADVICE, NULL);
        warn_once(collector, &collector->warned_of_words, item, doubt);
    }
    if (signs != SC_LIKELY_LIST)
        return true;
    g_autofree char *quoted = sc_span_quote(item);
    return sc_bad_input(error, "%s may be one ID or a list\n  %s", quoted, LIST_ADVICE);
}

static void note_spaces(ScIdCollector *collector, ScSubstring cell)
{
    if (collector->has_spaced_lists || memchr(cell.start, ' ', cell.length) == NULL)
        return;
    collector->has_spaced_lists = !sc_spaces_could_be_thousands(cell);
    if (collector->spaced_number == NULL)
        collector->spaced_number = sc_span_quote(cell);
}

void sc_id_collector_finish(const ScIdCollector *collector)
{
    if (collector->spaced_number != NULL && !collector->has_spaced_lists)
        sc_warn(collector->warnings,
                "feature %s: %s is taken as a list, though its spaces "
                "could separate thousands; write IDs without them, or set "
                "`list_separator: space`",
                collector->feature->name, collector->spaced_number);
}

/* The usual cell, plain digits between single separators, is parsed in one pass. It is taken off
 * the front of `cell`, up to the first item of any other form. */
static bool add_plain_decimals(ScIdCollector *collector, ScSubstring *cell, GError **error)
{
    const char *separator = collector->list_separator != NULL ? collector->list_separator : "|";
    const char *at = cell->start, *end = at + cell->length;
    bool single = separator[0] != '\0' && separator[1] == '\0';
    while (at < end) {
        ScId id = {0};
        for (; at < end && (unsigned)(*at - '0') < 10; at++)
            id.magnitude = id.magnitude * 10 + (unsigned)(*at - '0');
        ptrdiff_t digits = at - cell->start;
        if (digits == 0 || digits > SAFE_DIGITS || (at < end && (!single || *at++ != *separator)))
            break;
        if (!add_id(collector, id, error))
            return false;
        *cell = (ScSubstring){at, (size_t)(end - at)};
    }
    return true;
}

static bool add_cell(ScIdCollector *collector, ScSubstring cell, const char *separator,
                     GError **error)
{
    ScIdKind kind = collector->feature->input.ids;
    ScId id;
    if (kind == SC_IDS_DECIMAL && !add_plain_decimals(collector, &cell, error))
        return false;
    if (cell.length == 0)
        return true;
    if (kind == SC_IDS_HEX && sc_parse_hex_id(cell, &id) == SC_ITEM_OK)
        return add_id(collector, id, error);
    if (kind == SC_IDS_DECIMAL && separator == NULL)
        note_spaces(collector, cell);
    ScItems items = sc_items(cell, separator, kind == SC_IDS_TEXT);
    ScSubstring item, last = {0};
    size_t count = 0;
    for (; sc_items_next(&items, &item); last = item, count++) {
        if (items.flaw != SC_LIST_SOUND)
            return sc_refuse_list(items.flaw, error);
        if (!add_item(collector, item, error))
            return false;
    }
    /* In a column that has shown its lists, spaces are part of the IDs. */
    collector->warned_of_words |= count > 1;
    return kind != SC_IDS_TEXT || separator != NULL || count != 1 || items.quoted ||
           check_unsplit(collector, last, items.bracketed, error);
}

static ScNpyValue wide_value(const ScCells *cells, size_t index)
{
    ScNpyValue value;
    if (cells->type == SC_NPY_I64)
        value.integer = ((const int64_t *)cells->values)[index];
    else if (cells->type == SC_NPY_I32)
        value.integer = ((const int32_t *)cells->values)[index];
    else
        sc_npy_widen(cells->type,
                     (const char *)cells->values + index * sc_npy_type_bytes(cells->type), 1,
                     &value);
    return value;
}

ScItemStatus sc_cells_id(const ScCells *cells, size_t index, ScId *id)
{
    if (cells->missing != NULL && cells->missing[index])
        return SC_ITEM_MISSING;
    ScNpyValue value = wide_value(cells, index);
    static const int significant_bits[] = {[SC_NPY_F16] = 11, [SC_NPY_F32] = 24, [SC_NPY_F64] = 53};
    if (cells->type >= SC_NPY_F16 && cells->type <= SC_NPY_F64)
        return sc_id_of_real(value.real, significant_bits[cells->type], id);
    id->negative = value.integer < 0 && cells->type != SC_NPY_U64;
    id->magnitude = id->negative ? -(uint64_t)value.integer : (uint64_t)value.integer;
    return SC_ITEM_OK;
}

double sc_cells_number(const ScCells *cells, size_t index)
{
    if (cells->missing != NULL && cells->missing[index])
        return NAN;
    return sc_npy_real(cells->type, wide_value(cells, index));
}

static bool add_number(ScIdCollector *collector, const ScCells *cells, size_t index, GError **error)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    ScId id;
    ScItemStatus status = sc_cells_id(cells, index, &id);
    if (status != SC_ITEM_OK) {
        collector->row_items++;
        if (status == SC_ITEM_MISSING)
            return store_nothing(collector, error);
        g_ascii_dtostr(text, sizeof text, sc_cells_number(cells, index));
        return sc_refuse_item(sc_span(text), status, SC_IDS_DECIMAL, error);
    }
    if (collector->feature->input.ids != SC_IDS_TEXT)
        return add_id(collector, id, error);
    g_snprintf(text, sizeof text, "%s%" PRIu64, id.negative ? "-" : "", id.magnitude);
    return add_text_id(collector, sc_span(text), error);
}

static bool add_row(ScIdCollector *collector, const ScCollection *rows, GError **error)
{
    const ScCells *cells = rows->ids;
    GArray *weights = collector->row_weights;
    if (rows->weights != NULL &&
        !sc_cells_numbers(rows->weights, rows->row, collector->list_separator, weights, error)) {
        g_prefix_error(error, "weight ");
        return false;
    }
    collector->row_items = 0;
    size_t start = sc_cells_start(cells, rows->row), end = start + sc_cells_count(cells, rows->row);
    const ScSubstring *texts = cells->values;
    const char *separator =
        collector->list_separator != NULL ? collector->list_separator : cells->list_separator;
    bool whole_items = cells->items && collector->list_separator == NULL;
    for (size_t i = start; i < end; i++) {
        bool added = !cells->text  ? add_number(collector, cells, i, error)
                     : whole_items ? add_item(collector, texts[i], error)
                                   : add_cell(collector, texts[i], separator, error);
        if (!added)
            return false;
    }
    if (rows->weights != NULL && collector->row_items > 0 && weights->len != collector->row_items)
        return sc_bad_input(error, "%zu IDs have %u weights; each needs one", collector->row_items,
                            weights->len);
    return true;
}

/* These copy IDs, and return whether all were at most `last`. The test is made in the sign bit and
 * the loops have a fixed length, so that the compiler vectorises them for any host. */
#define DEFINE_NARROW(name, Type)                                                                  \
    static bool name(const Type *restrict from, size_t count, Type last, int32_t *restrict to)     \
    {                                                                                              \
        Type outside[NARROW_BLOCK] = {0}, any = 0;                                                 \
        size_t done = 0;                                                                           \
        for (; done + NARROW_BLOCK <= count; done += NARROW_BLOCK) {                               \
            for (size_t i = 0; i < NARROW_BLOCK; i++) {                                            \
                outside[i] |= from[done + i] | (last - from[done + i]);                            \
                to[done + i] = (int32_t)from[done + i];                                            \
            }                                                                                      \
        }                                                                                          \
        for (; done < count; done++) {                                                             \
            any |= from[done] | (last - from[done]);                                               \
            to[done] = (int32_t)from[done];                                                        \
        }                                                                                          \
        for (size_t i = 0; i < NARROW_BLOCK; i++)                                                  \
            any |= outside[i];                                                                     \
        return any >> (8 * sizeof any - 1) == 0;                                                   \
    }
DEFINE_NARROW(narrow_32, uint32_t)
DEFINE_NARROW(narrow_64, uint64_t)

/* These do the same but leave padding out, and move the `ends` of the rows to suit. */
#define DEFINE_STRIP(name, Type)                                                                   \
    static bool name(const Type *restrict from, Type padding, Type last, uint32_t *restrict ends,  \
                     int64_t rows, int32_t *restrict to)                                           \
    {                                                                                              \
        bool outside = false;                                                                      \
        for (uint32_t row = 0, taken = 0, kept = 0; row < rows; ends[row++] = kept) {              \
            for (; taken < ends[row]; taken++) {                                                   \
                to[kept] = (int32_t)from[taken];                                                   \
                kept += from[taken] != padding;                                                    \
                outside |= (from[taken] != padding) & (from[taken] > last);                        \
            }                                                                                      \
        }                                                                                          \
        return !outside;                                                                           \
    }
DEFINE_STRIP(strip_32, uint32_t)
DEFINE_STRIP(strip_64, uint64_t)

/* Copies rows of 32- or 64-bit integers at once, if all are in range or padding. Otherwise it
 * leaves `rows` as they are. */
static void add_rows_at_once(ScIdCollector *collector, ScCollection *rows)
{
    const ScCells cells = *rows->ids; /* a copy, which the stores below cannot alias */
    const ScFeatureInput *input = &collector->feature->input;
    if (cells.text || sc_npy_type_is_float(cells.type) || sc_npy_type_bytes(cells.type) < 4 ||
        (cells.starts == NULL && cells.stride != cells.width) || cells.missing != NULL ||
        rows->weights != NULL || input->max_sequence_length > 0 || rows->one_sample ||
        input->ids == SC_IDS_TEXT)
        return;
    size_t start = sc_cells_start(&cells, rows->row);
    size_t count = sc_cells_start(&cells, rows->end) - start;
    if (count > SC_MAX_IDS_PER_SAMPLE || !reserve(collector, count, NULL))
        return;

    int32_t *to = collector->batch->ids + collector->count;
    uint32_t *ends = collector->batch->offsets + rows->sample + 1;
    uint32_t last = (uint32_t)collector->table->vocab - 1;
    int64_t row_count = rows->end - rows->row, padding = input->padding_id;
    for (int64_t i = 0; i < row_count; i++)
        ends[i] = (uint32_t)(sc_cells_start(&cells, rows->row + i + 1) - start);
    bool wide = sc_npy_type_bytes(cells.type) == sizeof(uint64_t), copied;
    const void *from = (const char *)cells.values + start * sc_npy_type_bytes(cells.type);
    if (!input->has_padding_id)
        copied = wide ? narrow_64(from, count, last, to) : narrow_32(from, count, last, to);
    else if (wide)
        copied = strip_64(from, (uint64_t)padding, last, ends, row_count, to);
    else
        copied = padding == (cells.type == SC_NPY_I32 ? (int64_t)(int32_t)padding
                                                      : (int64_t)(uint32_t)padding) &&
                 strip_32(from, (uint32_t)padding, last, ends, row_count, to);
    if (!copied)
        return;
    collector->counts.padding_ids += count - ends[row_count - 1];
    for (int64_t i = 0; i < row_count; i++)
        ends[i] += collector->count;
    collector->count = ends[row_count - 1];
    rows->row = rows->end;
}

bool sc_id_collector_add(ScIdCollector *collector, ScCollection *rows, GError **error)
{
    ScFeatureBatch *batch = collector->batch;
    const ScFeatureInput *input = &collector->feature->input;
    add_rows_at_once(collector, rows);
    for (int64_t sample = rows->sample; rows->row < rows->end; rows->row++) {
        if (!add_row(collector, rows, error))
            return false;
        if (collector->count - batch->offsets[sample] > SC_MAX_IDS_PER_SAMPLE)
            return refuse_long_list(error);
        if (input->max_sequence_length > 0 &&
            !sc_sequence_fit(input, batch, batch->offsets[sample], &collector->count,
                             &collector->counts.cut_ids, error))
            return false;
        batch->offsets[sample + 1] = collector->count;
        sample += !rows->one_sample;
    }
    return true;
}

static bool append_text_numbers(ScSubstring cell, const char *list_separator, GArray *numbers,
                                GError **error)
{
    ScItems items = sc_items(cell, list_separator, false);
    for (ScSubstring item; sc_items_next(&items, &item);) {
        double number = NAN;
        ScItemStatus status = sc_parse_number(item, &number);
        if (status != SC_ITEM_OK && status != SC_ITEM_MISSING) {
            g_autofree char *quoted = sc_span_quote(item);
            return sc_bad_input(error, "%s is %s", quoted,
                                status == SC_ITEM_AMBIGUOUS
                                    ? "ambiguous: write it with a decimal point and no other mark"
                                    : "not a finite number");
        }
        float narrow = (float)number;
        g_array_append_val(numbers, narrow);
    }
    return true;
}

bool sc_cells_numbers(const ScCells *cells, int64_t row, const char *list_separator,
                      GArray *numbers, GError **error)
{
    size_t start = sc_cells_start(cells, row), end = start + sc_cells_count(cells, row);
    g_array_set_size(numbers, 0);
    for (size_t i = start; i < end; i++) {
        if (cells->text) {
            ScSubstring cell = ((const ScSubstring *)cells->values)[i];
            if (!append_text_numbers(cells->items && cell.length == 0 ? sc_span("nan") : cell,
                                     list_separator, numbers, error))
                return false;
            continue;
        }
        float number = (float)sc_cells_number(cells, i);
        if (isinf(number))
            return sc_bad_input(error, "%g is not a finite number", (double)number);
        g_array_append_val(numbers, number);
    }
    return true;
}
