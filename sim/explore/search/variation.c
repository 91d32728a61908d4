#include "sim/explore/search/variation.h"

#include <math.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/base/text.h"

/* Digits kept of a range's fractions, so that 0.1:0.3:+0.1 ends at 0.3. */
#define RANGE_FORMAT "%.12g"
static const double range_rounding = 1e-11;
static const double largest_exact = 0x1p53;

static bool refuse(GError **error, const char *reason)
{
    g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT, reason);
    return false;
}

static bool add_value(ScVariation *variation, char *value, GError **error)
{
    g_ptr_array_add(variation->values, g_strstrip(value));
    if (*value == '\0')
        return refuse(error, "a value is empty");
    if (variation->values->len <= SC_MAX_SWEEP_POINTS)
        return true;
    return sc_bad_input(error,
                        "more values than the %s points that a sweep may have; take larger steps",
                        sc_grouped(SC_MAX_SWEEP_POINTS).text);
}

static bool is_whole(double number)
{
    return number == floor(number);
}

static char *number_as_text(double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(
        g_ascii_formatd(digits, sizeof digits, is_whole(number) ? "%.0f" : RANGE_FORMAT, number));
}

typedef struct {
    double low, high, step;
    bool multiplies;
} Range;

static bool check_range(const Range *range, GError **error)
{
    if (MAX(fabs(range->low), MAX(fabs(range->high), fabs(range->step))) >= largest_exact)
        return refuse(error, "a range's numbers must be below 2^53; list larger ones with commas");
    if (range->low > range->high)
        return refuse(error, "a range goes upward, so LO must not be above HI");
    if (!range->multiplies && range->step <= 0)
        return refuse(error, "the step of LO:HI:+N must be above 0");
    if (range->multiplies && (range->step <= 1 || range->low <= 0))
        return refuse(error, "LO:HI:xN needs LO above 0 and N above 1");
    return true;
}

/* Between whole ends, a factor such as 1.5 gives whole values too, each once. */
static bool add_range(ScVariation *variation, const Range *range, GError **error)
{
    bool rounds = range->multiplies && !is_whole(range->step) && is_whole(range->low) &&
                  is_whole(range->high);
    double slack = is_whole(range->step) && is_whole(range->low)
                       ? 0
                       : range_rounding * MAX(fabs(range->low), fabs(range->high));
    double previous = NAN;
    for (int i = 0; i <= SC_MAX_SWEEP_POINTS; i++) {
        double value =
            range->multiplies ? range->low * pow(range->step, i) : range->low + i * range->step;
        value = rounds || (!range->multiplies && fabs(value) <= slack) ? round(value) + 0.0 : value;
        if (value > range->high + slack)
            return true;
        if (value != previous && !add_value(variation, number_as_text(value), error))
            return false;
        previous = value;
    }
    return refuse(error, "the range's step is too small");
}

#define NUMBER "\\s*([-+]?(?:[0-9][0-9_]*\\.?[0-9]*|\\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\\s*"

static double matched_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, "_", "", 0);
    return g_ascii_strtod(digits->str, NULL);
}

/* A value, or a range of them. Frees the text. */
static bool add_item(ScVariation *variation, const GRegex *ranges, char *text, GError **error)
{
    g_autofree char *item = text;
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(ranges, item, 0, &match))
        return add_value(variation, g_steal_pointer(&item), error);
    if (g_match_info_get_match_count(match) < 5)
        return refuse(error, "a range ends in its step: LO:HI:+N adds N, LO:HI:xN multiplies by N");
    g_autofree char *operation = g_match_info_fetch(match, 3);
    Range range = {matched_number(match, 1), matched_number(match, 2), matched_number(match, 4),
                   *operation != '+'};
    variation->is_range = true;
    return check_range(&range, error) && add_range(variation, &range, error);
}

/* Where the item that starts at `text` ends, or NULL if a bracket or quote stays open. */
static const char *end_of_item(const char *text)
{
    int depth = 0;
    char quote = '\0';
    bool starts_value = true;
    for (; *text != '\0' && (*text != ',' || depth > 0 || quote != '\0'); text++) {
        if (quote == '"' && *text == '\\' && text[1] != '\0')
            text++;
        else if (quote != '\0')
            quote = (char)(*text == quote ? '\0' : quote);
        else if (starts_value && (*text == '"' || *text == '\''))
            quote = *text;
        else
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        if (*text != ' ')
            starts_value = strchr("[{,:'", *text) != NULL;
    }
    return depth == 0 && quote == '\0' ? text : NULL;
}

static bool add_items(ScVariation *variation, const char *text, GError **error)
{
    g_autoptr(GRegex) ranges = g_regex_new(
        "^" NUMBER ":" NUMBER "(?:$|:\\s*(?:([+x*])" NUMBER "$)?)", G_REGEX_RAW, 0, NULL);
    for (const char *end = text;; text = end + 1) {
        end = end_of_item(text);
        if (end == NULL)
            return refuse(error, "a bracket or quote is not closed; quote the whole argument, so "
                                 "that the shell leaves it alone");
        if (!add_item(variation, ranges, g_strndup(text, end - text), error))
            return false;
        if (*end == '\0')
            return true;
    }
}

static bool parse(ScVariation *variation, const char *text, GError **error)
{
    const char *equals = strchr(text, '=');
    if (equals == NULL)
        return refuse(error, "expected KEY=A,B,C or KEY=LO:HI:+N or KEY=LO:HI:xN");
    variation->name = g_strstrip(g_strndup(text, equals - text));
    variation->keys = g_strsplit(variation->name, ",", -1);
    bool named = variation->keys[0] != NULL;
    for (char **key = variation->keys; *key != NULL; key++)
        named &= *g_strstrip(*key) != '\0';
    return named ? add_items(variation, equals + 1, error) : refuse(error, "a key is empty");
}

ScVariation *sc_variation_parse(const char *text, GError **error)
{
    g_autoptr(ScVariation) variation = g_new0(ScVariation, 1);
    variation->values = g_ptr_array_new_with_free_func(g_free);
    if (parse(variation, text, error))
        return g_steal_pointer(&variation);
    g_prefix_error(error, "--vary %.80s: ", text);
    return NULL;
}

void sc_variation_free(ScVariation *variation)
{
    g_free(variation->name);
    g_strfreev(variation->keys);
    g_ptr_array_unref(variation->values);
    g_free(variation);
}
