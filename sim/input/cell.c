#include "sim/input/cell.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

enum { QUOTED_BYTES = 40, LONGEST_NUMBER = 63, MAX_EXPONENT = 400 };

/* From here up, a spreadsheet writes numbers with an exponent and only six digits. */
static const uint64_t SPREADSHEET_ROUNDS_FROM = UINT64_C(100000000000);

ScSubstring sc_span(const char *text)
{
    return (ScSubstring){text, strlen(text)};
}

bool sc_span_equal(ScSubstring span, ScSubstring other)
{
    return span.length == other.length && memcmp(span.start, other.start, span.length) == 0;
}

bool sc_character_is_plain(uint32_t character)
{
    return character == ' ' || (g_unichar_isgraph(character) && !g_unichar_isspace(character));
}

char *sc_span_quote(ScSubstring span)
{
    g_autofree char *valid = g_utf8_make_valid(span.start, (gssize)MIN(span.length, QUOTED_BYTES));
    GString *text = g_string_new("\"");
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(text, sc_character_is_plain(character) ? character : '?');
    }
    g_string_append(text, span.length > QUOTED_BYTES ? "...\"" : "\"");
    return g_string_free(text, FALSE);
}

static bool is_word(ScSubstring span, const char *word)
{
    return span.length == strlen(word) && g_ascii_strncasecmp(span.start, word, span.length) == 0;
}

bool sc_span_is_missing(ScSubstring span)
{
    static const char *const words[] = {"",    "na",   "n/a",  "#n/a", "<na>",
                                        "nan", "null", "none", "\\n",  "-"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (is_word(span, words[i]))
            return true;
    return false;
}

ScNullness sc_text_nullness(ScSubstring span, char *const *words)
{
    enum { SURE_WORDS = 7, LONGEST_USUAL = 4 };
    static char *const usual[] = {"NULL", "null", "\\N", "nan",  "NaN", "<NA>",
                                  "#N/A", "NA",   "N/A", "None", NULL};
    if (words == NULL && span.length > 0 &&
        (span.length > LONGEST_USUAL || strchr("Nn\\<#", span.start[0]) == NULL))
        return SC_NOT_NULL;
    for (char *const *word = words != NULL ? words : usual; *word != NULL; word++)
        if (sc_span_equal(span, sc_span(*word)))
            return words == NULL && word - usual >= SURE_WORDS ? SC_LIKELY_NULL : SC_NULL;
    return span.length == 0 ? SC_NULL : SC_NOT_NULL;
}

ScListSigns sc_list_signs(ScSubstring text)
{
    bool spaced = false, joined = false, codes = true, has_digit = false;
    for (size_t i = 0; i < text.length; i++) {
        char character = text.start[i];
        has_digit |= g_ascii_isdigit(character);
        if ((character == ',' || character == ';' || character == '^' || character == '\x02') &&
            i + 1 < text.length && text.start[i + 1] != ' ')
            return SC_LIKELY_LIST;
        joined |= (character == '/' || character == '#') && i > 0 && i + 1 < text.length;
        if (character == ' ' && i > 0 && text.start[i - 1] != ' ') {
            spaced = true;
            codes &= has_digit;
            has_digit = false;
        }
    }
    if (spaced && codes && has_digit)
        return SC_LIKELY_LIST;
    return joined && !sc_span_is_missing(text) ? SC_JOINED : spaced ? SC_WORDS : SC_NO_LIST;
}

static ScSubstring trimmed(const char *start, const char *end)
{
    static const char NO_BREAK_SPACE[] = "\xc2\xa0";
    for (size_t step = 1; step > 0 && start < end; start += step)
        step =
            end - start > 1 && memcmp(start, NO_BREAK_SPACE, 2) == 0 ? 2 : g_ascii_isspace(*start);
    for (size_t step = 1; step > 0 && start < end; end -= step)
        step = end - start > 1 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0
                   ? 2
                   : g_ascii_isspace(end[-1]);
    return (ScSubstring){start, (size_t)(end - start)};
}

/* "(500) Days of Summer (2009)" is not. */
static bool is_bracketed(ScSubstring cell)
{
    static const char opening[] = "[({", closing[] = "])}";
    const char *open =
        cell.length >= 2 && *cell.start != '\0' ? strchr(opening, *cell.start) : NULL;
    if (open == NULL || cell.start[cell.length - 1] != closing[open - opening])
        return false;
    return *open != '(' || memchr(cell.start, ')', cell.length - 1) == NULL ||
           strchr("'\"", cell.start[1]) != NULL;
}

ScItems sc_items(ScSubstring cell, const char *separator, bool text)
{
    cell = trimmed(cell.start, cell.start + cell.length);
    ScItems items = {cell.start, cell.start + cell.length, sc_span(separator ? separator : "|"),
                     .other_separators = separator == NULL && !text ? "; \t" : ""};
    items.bracketed = is_bracketed(cell) && (!text || items.separator.length > 0);
    if (items.bracketed) {
        items.at++;
        items.end--;
        items.other_separators = text ? ",[]" : ",[]; \t\r\n";
    }
    return items;
}

/* The length of the separator at `at`, or 0. */
static size_t separator_at(const ScItems *items, const char *at)
{
    ScSubstring separator = items->separator;
    if (separator.length > 0 && *at == separator.start[0] &&
        (size_t)(items->end - at) >= separator.length &&
        memcmp(at, separator.start, separator.length) == 0)
        return separator.length;
    return !g_ascii_isalnum(*at) && *at != '\0' && strchr(items->other_separators, *at) != NULL;
}

static bool take_quoted(ScItems *items, ScSubstring *item)
{
    while (items->at < items->end && g_ascii_isspace(*items->at))
        items->at++;
    const char *open = items->at;
    if (open == items->end || (*open != '\'' && *open != '"'))
        return false;
    const char *close = open + 1;
    while (close < items->end && *close != *open)
        close += *close == '\\' && close + 1 < items->end ? 2 : 1;
    if (close == items->end)
        return false;
    *item = trimmed(open + 1, close);
    items->at = close + 1;
    return true;
}

/* Of an item in brackets that has no quotes. */
static ScListFlaw flaw_of(ScSubstring item)
{
    if (item.length >= 3 &&
        (memcmp(item.start, "...", 3) == 0 || memcmp(item.start, "\u2026", 3) == 0))
        return SC_LIST_SHORTENED;
    bool keyed = item.start[0] == ':' || item.start[item.length - 1] == ':' ||
                 (*item.start == '{' && memchr(item.start, ':', item.length) != NULL);
    return keyed ? SC_LIST_MAPPING : SC_LIST_SOUND;
}

bool sc_items_next(ScItems *items, ScSubstring *item)
{
    while (items->at < items->end) {
        items->quoted = items->bracketed && take_quoted(items, item);
        if (!items->quoted) {
            const char *at = items->at;
            size_t gap = 0;
            while (at < items->end && (gap = separator_at(items, at)) == 0)
                at++;
            *item = trimmed(items->at, at);
            items->at = at + gap;
        }
        if (item->length == 0)
            continue;
        if (items->bracketed && !items->quoted && items->flaw == SC_LIST_SOUND)
            items->flaw = flaw_of(*item);
        return true;
    }
    return false;
}

static ScSubstring take_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && g_ascii_isdigit(**at))
        ++*at;
    return (ScSubstring){start, (size_t)(*at - start)};
}

/* 1,234 or 12.345.678 */
static bool could_be_thousands(ScSubstring item, const char *mark)
{
    const char *at = item.start + (item.length > 0 && item.start[0] == '-');
    const char *end = item.start + item.length;
    const size_t mark_length = strlen(mark);
    ScSubstring first = take_digits(&at, end);
    if (first.length == 0 || first.length > 3 || *first.start == '0' || at == end)
        return false;
    while ((size_t)(end - at) > mark_length && memcmp(at, mark, mark_length) == 0) {
        at += mark_length;
        if (take_digits(&at, end).length != 3)
            return false;
    }
    return at == end;
}

static bool has_thousands_mark(ScSubstring item)
{
    /* The last three are no-break, narrow no-break and thin spaces. */
    static const char *const marks[] = {",", ".", "'", " ", "\u00a0", "\u202f", "\u2009"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (could_be_thousands(item, marks[i]))
            return true;
    return false;
}

bool sc_spaces_could_be_thousands(ScSubstring cell)
{
    ScItems items = sc_items(cell, "|", true);
    items.other_separators = ";";
    bool found = false;
    for (ScSubstring item; !items.bracketed && sc_items_next(&items, &item);) {
        if (memchr(item.start, ' ', item.length) == NULL)
            continue;
        if (!could_be_thousands(item, " "))
            return false;
        found = true;
    }
    return found;
}

static bool take_minus(const char **at, const char *end)
{
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool take_exponent(const char **at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (*at == end || g_ascii_tolower(**at) != 'e')
        return true;
    ++*at;
    bool negative = take_minus(at, end);
    ScSubstring digits = take_digits(at, end);
    for (size_t i = 0; i < digits.length; i++)
        *exponent = MIN(*exponent * 10 + digits.start[i] - '0', MAX_EXPONENT);
    *exponent = negative ? -*exponent : *exponent;
    return digits.length > 0;
}

/* Digit by digit, as a double would lose the end of a 64-bit ID. */
static ScItemStatus scale_digits(ScSubstring whole, ScSubstring fraction, int64_t exponent,
                                 uint64_t *value)
{
    int64_t written = (int64_t)(whole.length + fraction.length);
    int64_t point = (int64_t)whole.length + exponent;
    *value = 0;
    for (int64_t i = 0; i < MAX(written, point); i++) {
        unsigned digit = 0;
        if (i < written)
            digit =
                (i < (int64_t)whole.length ? whole.start[i] : fraction.start[i - whole.length]) -
                '0';
        if (i >= point && digit != 0)
            return SC_ITEM_FRACTION;
        if (i < point && (__builtin_mul_overflow(*value, 10, value) ||
                          __builtin_add_overflow(*value, digit, value)))
            return SC_ITEM_TOO_LARGE;
    }
    return point > written && *value >= SPREADSHEET_ROUNDS_FROM ? SC_ITEM_ROUNDED : SC_ITEM_OK;
}

ScItemStatus sc_parse_decimal_id(ScSubstring item, ScId *id)
{
    const char *at = item.start, *end = item.start + item.length;
    bool negative = take_minus(&at, end);
    ScSubstring whole = take_digits(&at, end), fraction = {at, 0};
    if (at < end && has_thousands_mark(item))
        return SC_ITEM_AMBIGUOUS;
    if (at < end && *at == '.') {
        at++;
        fraction = take_digits(&at, end);
    }
    int64_t exponent;
    if (whole.length + fraction.length == 0 || !take_exponent(&at, end, &exponent) || at < end)
        return sc_span_is_missing(item) ? SC_ITEM_MISSING : SC_ITEM_INVALID;
    ScItemStatus status = scale_digits(whole, fraction, exponent, &id->magnitude);
    id->negative = negative && id->magnitude != 0;
    if (status == SC_ITEM_OK && whole.start + whole.length < end &&
        id->magnitude >> DBL_MANT_DIG != 0)
        return SC_ITEM_ROUNDED;
    return status == SC_ITEM_OK && negative && id->magnitude > UINT64_C(1) << 63 ? SC_ITEM_TOO_LARGE
                                                                                 : status;
}

bool sc_span_is_rounded(ScSubstring item)
{
    ScId id;
    if (item.length < strlen("1.2E+11") || item.start[item.length - 3] != '+')
        return false;
    ScItemStatus status = sc_parse_decimal_id(item, &id);
    return status == SC_ITEM_ROUNDED || status == SC_ITEM_TOO_LARGE;
}

ScItemStatus sc_parse_hex_id(ScSubstring item, ScId *id)
{
    bool prefixed =
        item.length > 2 && (item.start[1] == 'x' || item.start[1] == 'X') && item.start[0] == '0';
    bool overflowed = false;
    uint64_t value = 0;
    for (size_t i = prefixed ? 2 : 0; i < item.length; i++) {
        if (!g_ascii_isxdigit(item.start[i]))
            return sc_span_is_missing(item) ? SC_ITEM_MISSING : SC_ITEM_INVALID;
        overflowed |= value >> 60 != 0;
        value = value << 4 | ((item.start[i] & 15) + 9 * (item.start[i] >> 6));
    }
    *id = (ScId){value, false};
    return overflowed ? SC_ITEM_TOO_LARGE : SC_ITEM_OK;
}

ScItemStatus sc_id_of_real(double real, int significant_bits, ScId *id)
{
    if (isnan(real))
        return SC_ITEM_MISSING;
    if (real != floor(real))
        return SC_ITEM_FRACTION;
    if (fabs(real) >= (double)(UINT64_C(1) << significant_bits))
        return SC_ITEM_ROUNDED;
    *id = (ScId){(uint64_t)fabs(real), real < 0};
    return SC_ITEM_OK;
}

ScItemStatus sc_parse_number(ScSubstring item, double *number)
{
    if (sc_span_is_missing(item))
        return SC_ITEM_MISSING;
    if (is_word(item, "true") || is_word(item, "false")) {
        *number = is_word(item, "true");
        return SC_ITEM_OK;
    }
    if (could_be_thousands(item, ","))
        return SC_ITEM_AMBIGUOUS;
    char text[LONGEST_NUMBER + 1] = "", *end;
    memcpy(text, item.start, MIN(item.length, LONGEST_NUMBER));
    *number = g_ascii_strtod(g_strdelimit(text, ",", '.'), &end);
    if ((size_t)(end - text) != item.length || strpbrk(text, "xX") != NULL)
        return SC_ITEM_INVALID;
    return isfinite((float)*number) ? SC_ITEM_OK : SC_ITEM_TOO_LARGE;
}
