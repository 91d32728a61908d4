/* Every judgement is of a whole column: a hash that happens to be all digits is still hex. */
#include "sim/input/draft/guess.h"

#include <math.h>
#include <string.h>

#include "sim/input/columns.h"

enum {
    CRITEO_NUMBERS = 13,
    CRITEO_HASHES = 26,
    CRITEO_COLUMNS = 1 + CRITEO_NUMBERS + CRITEO_HASHES,
    SHORTEST_HASH = 6,
    LONGEST_ID = 20, /* digits of 64 bits */
    MAX_NAME_BYTES = 60,
    /* IDs below this index a table as they are; above it, only if they fill it well enough. */
    MODEST_VOCAB = 50 * 1000 * 1000,
    ROWS_PER_DISTINCT_ID = 4,
    SMALLEST_HASHED_VOCAB = 1000,
};

static const char LABEL_NAMES[] = "^(is_?)?(labels?|targets?|click(ed|s)?|clk|y|conver(ted|sion))$";
static const char NUMBER_NAMES[] =
    "^(i_?\\d+|int_feature_\\d+|dense.*|num(eric|erical)?(_.*)?)$|"
    "(^|_)(price|amount|count|cnt|rating|score|quantity|qty|duration|len|length|weights?)$";
static const char TIME_NAMES[] = "(^|_)(timestamp|time|ts|date|datetime)$";
static const char INDEX_NAMES[] = "^unnamed_0$";

static bool matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS, 0);
}

static bool is_binary(const ScColumnSurvey *column)
{
    return column->longest == 1 && column->integers + column->booleans == column->items &&
           column->least >= -1 && column->greatest <= 1;
}

/* Seconds or milliseconds between 1995 and 2036. */
static bool is_unix_time(const ScColumnSurvey *column)
{
    if (column->longest != 1 || column->integers != column->items)
        return false;
    return (column->least > 8e8 && column->greatest < 2.1e9 && column->items > 2) ||
           (column->least > 8e11 && column->greatest < 2.1e12);
}

static bool is_hex(const ScColumnSurvey *column)
{
    return column->hexes == column->items && column->hexes_with_letters > 0 &&
           column->with_digits > 0 &&
           (column->longest_item >= SHORTEST_HASH ||
            (column->integers > 0 && 2 * column->with_digits > column->items));
}

/* The number of columns of Criteo's layout, with or without its label, or 0 for another. A few
 * stray values do not hide it, nor does an empty column at the end. */
static guint criteo_columns(const ScSurvey *survey)
{
    guint count = MIN(survey->columns->len, CRITEO_COLUMNS);
    if (survey->format != SC_FORMAT_TEXT || survey->header || count < CRITEO_COLUMNS - 1)
        return 0;
    int64_t items = 0, fitting = 0, letters = 0;
    for (guint i = 0; i < survey->columns->len; i++) {
        const ScColumnSurvey *column = survey->columns->pdata[i];
        bool hash = i >= count - CRITEO_HASHES;
        if (i >= count && column->items > 0)
            return 0;
        items += column->items;
        fitting += hash ? column->hexes : column->integers + column->fractions;
        letters += hash ? column->hexes_with_letters : 0;
    }
    return 50 * fitting >= 49 * items && 4 * letters > items ? count : 0;
}

static char *criteo_name(guint index, guint count)
{
    guint first_hash = count - CRITEO_HASHES;
    if (index >= first_hash)
        return g_strdup_printf("C%u", index - first_hash + 1);
    return index + CRITEO_NUMBERS < first_hash
               ? g_strdup("label")
               : g_strdup_printf("I%u", index + CRITEO_NUMBERS - first_hash + 1);
}

static char *plain_name(const char *column)
{
    ScPositions positions;
    if (sc_column_positions(column, &positions))
        return positions.end == SC_TO_THE_END ? g_strdup("items")
                                              : g_strdup_printf("column%d", positions.end);
    GString *name = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(column, -1);
    for (const char *at = valid; *at != '\0' && name->len < MAX_NAME_BYTES;
         at = g_utf8_next_char(at)) {
        if (g_unichar_isalnum(g_utf8_get_char(at)))
            g_string_append_unichar(name, g_utf8_get_char(at));
        else if (name->len > 0 && name->str[name->len - 1] != '_')
            g_string_append_c(name, '_');
    }
    if (name->len > 0 && name->str[name->len - 1] == '_')
        g_string_truncate(name, name->len - 1);
    if (!g_unichar_isalpha(g_utf8_get_char(name->str)))
        g_string_prepend(name, "column");
    return g_string_free(name, FALSE);
}

static void name_columns(ScGuesses *guesses)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < guesses->count; i++) {
        ScGuess *guess = &guesses->columns[i];
        guess->name =
            guesses->criteo ? criteo_name(i, guesses->count) : plain_name(guess->column->name);
        while (g_hash_table_contains(taken, guess->name)) {
            g_autofree char *stem = guess->name;
            guess->name = g_strdup_printf("%s_%u", stem, i + 1);
        }
        g_hash_table_add(taken, guess->name);
    }
}

static void set_role(ScGuess *guess, ScRole role, const char *reason)
{
    guess->role = role;
    guess->reason = reason;
}

/* The one mark, spaces aside, that parts a column's numbers; '\0' if the default will do, and '?'
 * if no one setting would. */
static char mark_of_numbers(const ScColumnSurvey *column)
{
    bool usual = sc_survey_marked(column, '|') + sc_survey_marked(column, ';') > 0;
    bool comma = sc_survey_marked(column, ',') > 0, caret = sc_survey_marked(column, '^') > 0;
    if (!comma && !caret)
        return '\0';
    if (usual || (comma && caret))
        return '?';
    return comma ? ',' : '^';
}

/* Titles have commas and spaces too, so those part a list only if its items look like codes or
 * recur more than its cells do. */
static char mark_of_text(const ScColumnSurvey *column)
{
    int64_t listed = sc_survey_marked(column, '|') + column->bracketed_cells;
    if (100 * listed > sc_survey_marked(column, ' '))
        return '|';
    bool codes = column->with_digits == column->items;
    bool recur = sc_sketch_estimate(column->item_sketch) < sc_sketch_estimate(column->cell_sketch);
    for (const char *mark = "^;,"; *mark != '\0'; mark++)
        if (5 * sc_survey_marked(column, *mark) > column->cells &&
            (codes || recur || column->prose_commas == 0))
            return *mark;
    return sc_survey_marked(column, ' ') > 0 && codes ? ' ' : '\0';
}

static void judge_text(ScGuess *guess)
{
    const ScColumnSurvey *column = guess->column;
    char mark = mark_of_text(column);
    guess->ids = SC_IDS_TEXT;
    guess->list_separator[0] = mark == '|' ? '\0' : mark;
    guess->whole_cells = mark == '\0' && column->longest > 1 && column->marks_surveyed;
    int64_t hashes =
        column->longest_item >= SHORTEST_HASH ? MIN(column->hexes, column->with_digits) : 0;
    guess->doubtful = 3 * MAX(column->integers + column->fractions, hashes) >= 2 * column->items &&
                      column->stranger != NULL && column->longest_item <= LONGEST_ID;
    if (2 * column->date_cells > column->cells)
        set_role(guess, SC_ROLE_UNUSED, "dates");
    else if (guess->whole_cells && 2 * sc_survey_marked(column, ' ') > column->cells &&
             2 * sc_sketch_estimate(column->cell_sketch) > (double)column->cells)
        set_role(guess, SC_ROLE_UNUSED, "free text, different in most rows");
    guess->doubtful &= guess->role == SC_ROLE_FEATURE;
}

static void judge_integers(ScGuess *guess, bool may_be_label)
{
    const ScColumnSurvey *column = guess->column;
    bool single = column->longest == 1;
    if (is_binary(column) && (may_be_label || matches(LABEL_NAMES, guess->name)))
        set_role(guess, SC_ROLE_LABEL, "only 0 and 1");

    else if (single && (matches(TIME_NAMES, guess->name) ||
                        (is_unix_time(column) && !matches("id$", guess->name))))
        set_role(guess, SC_ROLE_UNUSED, "times");
    else if (single && column->least < -1 && column->least > -1e6)
        set_role(guess, SC_ROLE_NUMERIC, "has negative values");
}

/* Whatever units or stray values it has, unless it is mostly words or hashes. */
static bool is_named_as_number(const ScGuess *guess)
{
    const ScColumnSurvey *column = guess->column;
    return matches(NUMBER_NAMES, guess->name) &&
           (!column->text || 3 * column->with_digits >= column->items) && !is_hex(column);
}

static void judge_column(ScGuess *guess, bool may_be_label)
{
    const ScColumnSurvey *column = guess->column;
    char mark = mark_of_numbers(column);
    bool numbers = column->integers + column->fractions + column->booleans == column->items;
    if (column->items == 0) {
        set_role(guess, SC_ROLE_UNUSED, "empty");
    } else if (is_named_as_number(guess)) {
        set_role(guess, SC_ROLE_NUMERIC, "named as a number");
        guess->list_separator[0] = mark;
    } else if (numbers && column->fractions > 0 && column->fractions == column->grouped &&
               column->longest == 1) {
        set_role(guess, SC_ROLE_UNUSED,
                 "fractions, or IDs with thousands separators? If IDs, write them without");
        guess->doubtful = true;
    } else if (numbers && mark == ',' &&
               column->number_like_commas == sc_survey_marked(column, ',')) {
        set_role(guess, SC_ROLE_UNUSED,
                 "numbers with commas, or lists? If lists, set data.list_separator");
        guess->doubtful = true;
    } else if (mark != '?' && is_hex(column)) {
        guess->ids = SC_IDS_HEX;
        guess->list_separator[0] = mark;
    } else if (numbers && column->fractions > 0) {
        set_role(guess, SC_ROLE_NUMERIC, "has fractions");
    } else if (mark != '?' && column->integers == column->items) {
        guess->list_separator[0] = mark;
        judge_integers(guess, may_be_label);
    } else if (is_binary(column) && matches(LABEL_NAMES, guess->name)) {
        set_role(guess, SC_ROLE_LABEL, "only true and false");
    } else {
        judge_text(guess);
    }
}

/* Beside hashes of one length, digits of that length are hashes too. */
static void spread_hex(ScGuesses *guesses)
{
    size_t length = 0;
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++)
        if (guess->ids == SC_IDS_HEX && guess->column->shortest_item == guess->column->longest_item)
            length = guess->column->longest_item;
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++) {
        const ScColumnSurvey *column = guess->column;
        if (length >= SHORTEST_HASH && column->hexes == column->items &&
            column->shortest_item == length && column->longest_item == length)
            guess->ids = SC_IDS_HEX;
    }
}

static void judge_criteo(ScGuesses *guesses)
{
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++) {
        bool strays = guess->column->hexes < guess->column->items;
        guess->doubtful = guess->name[0] == 'C' && strays && guess->column->stranger != NULL;
        if (guess->name[0] == 'C')
            guess->ids = strays ? SC_IDS_TEXT : SC_IDS_HEX;
        else if (guess->name[0] == 'I')
            set_role(guess, SC_ROLE_NUMERIC, "Criteo's counts");
        else
            set_role(guess, SC_ROLE_LABEL, "Criteo's clicks");
    }
}

static void rename_guess(ScGuess *guess, const char *name)
{
    g_free(guess->name);
    guess->name = g_strdup(name);
}

/* Without a header, MovieLens's layout: user, item, rating, time. A table saved by pandas starts
 * with its row numbers, under no name. */
static void judge_by_position(ScGuesses *guesses, const ScSurvey *survey)
{
    ScGuess *guess = guesses->columns;
    if (survey->format == SC_FORMAT_TEXT && !survey->header && guesses->count == 4 &&
        is_unix_time(guess[3].column) && guess[2].column->longest == 1 &&
        guess[2].column->greatest <= 10 && guess[2].ids == SC_IDS_DECIMAL) {
        set_role(&guess[2], SC_ROLE_NUMERIC, "small numbers before a time, likely ratings");
        rename_guess(&guess[0], "user");
        rename_guess(&guess[1], "item");
    }
    if (guesses->count == 2 && strcmp(guess[0].column->name, "1") == 0 &&
        strcmp(guess[1].column->name, "2-") == 0)
        rename_guess(&guess[0], "user");
    bool unnamed = strcmp(guess->column->name, "1") == 0 || matches(INDEX_NAMES, guess->name);
    if (survey->header && guesses->count > 1 && unnamed && survey->rows > 1 &&
        guess->column->runs == survey->rows && guess->column->integers == survey->rows)
        set_role(guess, SC_ROLE_UNUSED, "row numbers");
}

/* items_weights goes with items; a plain `weights` with the last feature before it that has as
 * many values, or else the first after it. */
static void pair_weights(ScGuesses *guesses, ScGuess *weights, int key)
{
    const ScColumnSurvey *column = weights->column;
    const char *suffix = g_strrstr(weights->name, "_");
    g_autofree char *stem = g_strndup(weights->name, suffix != NULL ? suffix - weights->name : 0);
    ScGuess *owner = NULL;
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++)
        if (guess->role == SC_ROLE_FEATURE && guess->weights == NULL &&
            guess - guesses->columns != key && guess->column->items == column->items &&
            guess->column->filled_rows == column->filled_rows &&
            strcmp(guess->list_separator, weights->list_separator) == 0 &&
            g_str_has_prefix(guess->name, stem) && (owner == NULL || guess < weights))
            owner = guess;
    if (owner != NULL) {
        owner->weights = weights;
        set_role(weights, SC_ROLE_WEIGHTS, NULL);
    }
}

static void find_padding(ScGuess *guess)
{
    const ScColumnSurvey *column = guess->column;
    const ScPaddingSigns *zeros = &column->padding[0];
    bool one_length = column->longest > 1 && column->shortest == column->longest;
    bool trailing = zeros->after_other && !zeros->before_other;
    bool leading = zeros->repeated && !zeros->after_other;
    if (column->negatives > 0 && column->negatives == column->padding[1].count) {
        guess->padded = true;
        guess->padding_id = -1;
    } else {
        guess->padded = one_length && (trailing || leading) &&
                        (zeros->repeated || 20 * zeros->count > column->filled_rows);
    }
}

/* So that IDs with a stride still reach every row. */
static int64_t next_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

static void size_table(ScGuess *guess, bool saw_all)
{
    const ScColumnSurvey *column = guess->column;
    double distinct =
        sc_sketch_estimate(guess->whole_cells ? column->cell_sketch : column->item_sketch);
    guess->distinct = MIN(llround(distinct), column->items);
    if (guess->ids == SC_IDS_DECIMAL)
        find_padding(guess);
    double roomy = CLAMP(ROWS_PER_DISTINCT_ID * distinct, SMALLEST_HASHED_VOCAB, 2e9);
    bool direct = guess->ids == SC_IDS_DECIMAL && column->least >= (double)guess->padding_id &&
                  column->greatest < MAX(MODEST_VOCAB, roomy);
    guess->vocab = direct ? MAX((int64_t)column->greatest + 1, 1) : next_prime((int64_t)roomy);
    guess->wraps = guess->ids != SC_IDS_TEXT && !(direct && saw_all);
}

/* A workload needs a feature, so a file of one column has that, whatever it is called. */
static void insist_on_feature(ScGuesses *guesses)
{
    ScGuess *usable = NULL;
    for (ScGuess *guess = guesses->columns + guesses->count; guess-- > guesses->columns;) {
        const ScColumnSurvey *column = guess->column;
        if (guess->role == SC_ROLE_FEATURE)
            return;
        if (column->items > 0 && !guess->doubtful &&
            (guess->ids == SC_IDS_TEXT || column->integers == column->items))
            usable = guess;
    }
    if (usable != NULL)
        set_role(usable, SC_ROLE_FEATURE, NULL);
}

ScGuesses *sc_guesses_new(const ScSurvey *survey)
{
    ScGuesses *guesses = g_new0(ScGuesses, 1);
    guesses->count = survey->columns->len;
    guesses->columns = g_new0(ScGuess, guesses->count + 1);
    guesses->criteo = criteo_columns(survey) > 0;
    if (guesses->criteo)
        guesses->count = criteo_columns(survey);
    for (guint i = 0; i < guesses->count; i++)
        guesses->columns[i].column = survey->columns->pdata[i];
    name_columns(guesses);

    if (guesses->criteo) {
        judge_criteo(guesses);
    } else if (guesses->count > 0) {
        bool unnamed = survey->format == SC_FORMAT_TEXT && !survey->header && guesses->count > 1;
        for (guint i = 0; i < guesses->count; i++)
            judge_column(&guesses->columns[i],
                         (unnamed && i == 0 && survey->key != 0 && survey->rows > 2) ||
                             guesses->columns[i].column->floats);
        spread_hex(guesses);
        judge_by_position(guesses, survey);
        insist_on_feature(guesses);
    }
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++) {
        if (guess->role == SC_ROLE_NUMERIC && matches("(^|_)weights?$", guess->name))
            pair_weights(guesses, guess, survey->key);
        if (guess->role == SC_ROLE_FEATURE)
            size_table(guess, survey->whole);
    }
    return guesses;
}

void sc_guesses_free(ScGuesses *guesses)
{
    if (guesses == NULL)
        return;
    for (guint i = 0; i < guesses->count; i++)
        g_free(guesses->columns[i].name);
    g_free(guesses->columns);
    g_free(guesses);
}
