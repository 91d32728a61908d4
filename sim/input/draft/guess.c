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
    ROWS_TO_TELL_KEYS = 16,
    LONGEST_ID = 20, /* digits of 64 bits */
    MAX_NAME_BYTES = 60,
    /* IDs below this index a table as they are; above it, only if they fill it well enough. */
    MODEST_VOCAB = 50 * 1000 * 1000,
    ROWS_PER_DISTINCT_ID = 4,
    SMALLEST_HASHED_VOCAB = 1000,
};

static const char NUMBER_NAMES[] =
    "^(i_?\\d+|int_feature_\\d+|dense.*|num(eric|erical)?(_.*)?)$|"
    "(^|_)(price|amount|count|cnt|rating|score|quantity|qty|duration|len|length|weight)s?$";
static const char TIME_NAMES[] = "((^|_)(ts|date|dwell|latency|elapsed)|time|timestamp|duration)s?("
                                 "_(stamp|spent|utc|us|s|min|hours|days))?$|"
                                 "_(ms|ns|secs?|seconds|millis|micros|minutes|at)$";
static const char ID_NAMES[] = "(^|_)\\w?(ids?|idx|items?|users?|indices|tokens?)$";
static const char ROW_KEY_NAMES[] =
    "^(unnamed_0|id|idx|index|key|[ug]uid|row|(row|line|record|sample|instance|event|log|request|"
    "req|impression|"
    "interaction|transaction|txn|order|review|click)_?(id|no|num|number|key|index|uuid))$";

/* Patterns are of names in snake case, so watchTime is matched as watch_Time. */
static bool matches(const char *pattern, const char *name)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (const char *at = name; *at != '\0'; at++) {
        if (at > name && g_ascii_islower(at[-1]) && g_ascii_isupper(*at))
            g_string_append_c(words, '_');
        g_string_append_c(words, *at);
    }
    return g_regex_match_simple(pattern, words->str, G_REGEX_CASELESS, 0);
}

static bool is_binary(const ScColumnSurvey *column)
{
    return column->longest == 1 && column->integers + column->booleans == column->items &&
           column->least >= -1 && column->greatest <= 1;
}

/* Seconds, milliseconds, microseconds or nanoseconds between 1995 and 2036. */
static bool is_unix_time(const ScColumnSurvey *column)
{
    static const double units[] = {1, 1e3, 1e6, 1e9};
    for (size_t i = column->items <= 2;
         i < G_N_ELEMENTS(units) && column->integers == column->items; i++)
        if (column->least > 8e8 * units[i] && column->greatest < 2.1e9 * units[i])
            return column->longest == 1;
    return false;
}

/* A spreadsheet's count of days, between the same years. */
static bool is_serial_date(const ScColumnSurvey *column)
{
    return column->longest == 1 && column->least > 34700 && column->greatest < 49700;
}

/* A few words such as "bad" or 1e5 among whole numbers do not make them hex. */
static bool is_hex(const ScColumnSurvey *column)
{
    return column->hexes == column->items && column->integers < column->items &&
           10 * column->hexes_with_letters > column->items && column->with_digits > 0 &&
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

static char *plain_name(const ScColumnSurvey *surveyed)
{
    const char *column = surveyed->title;
    ScPositions positions;
    if (strcmp(column, surveyed->name) == 0 && sc_column_positions(column, &positions))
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
        guess->name = guesses->criteo ? criteo_name(i, guesses->count) : plain_name(guess->column);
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

/* The one mark, spaces aside, that separates a column's numbers; '\0' if the default will do, and
 * '?' if no one setting would. */
static char mark_of_numbers(const ScColumnSurvey *column)
{
    bool usual = sc_survey_marked(column, '|') + sc_survey_marked(column, ';') > 0;
    char found = '\0';
    for (const char *mark = ",^\x02"; *mark != '\0'; mark++)
        if (sc_survey_marked(column, *mark) > 0)
            found = usual || found != '\0' ? '?' : *mark;
    return found;
}

/* Titles have commas and spaces too, so those separate a list only if its items look like codes or
 * recur more than its cells do. */
static char mark_of_text(ScGuess *guess)
{
    const ScColumnSurvey *column = guess->column;
    const char *type = sc_declared_type(column->title);
    int64_t listed = sc_survey_marked(column, '|') + column->bracketed_cells;
    int64_t spaced = sc_survey_marked(column, ' ');
    if (*type != '\0' && column->marks_surveyed)
        return g_str_has_suffix(type, "_seq") ? ' ' : '\0';
    if (100 * listed > spaced)
        return '|';
    bool codes = column->with_digits == column->items;
    double recurrence =
        sc_sketch_estimate(column->cell_sketch) / sc_sketch_estimate(column->item_sketch);
    for (const char *mark = "\x02^;,"; *mark != '\0'; mark++)
        if (sc_survey_marked(column, *mark) >
                (spaced > 0 && *mark == ',' ? column->cells / 5 : 0) &&
            (codes || recurrence > 1 || column->prose_commas == 0))
            return *mark;
    if (spaced > 0 && !codes && recurrence > 1.5)
        guess->doubt =
            "is taken as lists of words; if each cell is one ID, set its list_separator to none";
    return spaced > 0 && (codes || recurrence > 1.5) ? ' ' : '\0';
}

static void judge_text(ScGuess *guess)
{
    const ScColumnSurvey *column = guess->column;
    char mark = mark_of_text(guess);
    guess->ids = SC_IDS_TEXT;
    guess->list_separator[0] = mark == '|' ? '\0' : mark;
    guess->whole_cells =
        mark == '\0' && (column->longest > 1 || column->joined_cells > 0) && column->marks_surveyed;
    if (guess->whole_cells && column->joined_cells > 0 && *sc_declared_type(column->title) == '\0')
        guess->doubt = "is taken as one ID in each cell; if / or # separates its IDs, add --set "
                       "data.list_separator=MARK";
    for (int i = 0; i < 2; i++)
        if (column->suffixed[i] == column->items && column->longest > 1 && !guess->whole_cells)
            guess->suffix_separator[0] = SC_SUFFIX_MARKS[i];
    int64_t hashes =
        column->longest_item >= SHORTEST_HASH ? MIN(column->hexes, column->with_digits) : 0;
    guess->doubtful = 3 * MAX(column->integers + column->fractions, hashes) >= 2 * column->items &&
                      column->first_non_number != NULL && column->longest_item <= LONGEST_ID;
    if (2 * column->date_cells > column->cells)
        set_role(guess, SC_ROLE_UNUSED, "dates or times");
    else if (2 * column->amount_cells > column->cells)
        set_role(guess, SC_ROLE_UNUSED, "money or percentages");
    else if (column->mapping_cells > 0)
        set_role(guess, SC_ROLE_UNUSED, "mappings, not lists");
    else if (guess->whole_cells && *sc_declared_type(column->title) == '\0' &&
             2 * sc_survey_marked(column, ' ') > column->cells &&
             2 * sc_sketch_estimate(column->cell_sketch) > (double)column->cells)
        set_role(guess, SC_ROLE_UNUSED,
                 "free text, different in most rows; if its words are IDs, add it with "
                 "list_separator: space");
    guess->doubtful &= guess->role == SC_ROLE_FEATURE;
}

static void judge_integers(ScGuess *guess, bool may_be_label)
{
    const ScColumnSurvey *column = guess->column;
    bool named_as_id = matches(ID_NAMES, guess->name) || matches("id$", guess->name);
    if (column->number_like_spaces > 0 &&
        column->number_like_spaces == sc_survey_marked(column, ' ')) {
        guess->doubt = "is taken as lists, though its spaces could separate thousands; if they do, "
                       "write the IDs without them";
        if (guess->list_separator[0] == '\0' &&
            sc_survey_marked(column, '|') + sc_survey_marked(column, ';') == 0)
            guess->list_separator[0] = ' ';
    }
    if (is_binary(column) && (may_be_label || sc_is_label_name(guess->name)))
        set_role(guess, SC_ROLE_LABEL, "only 0 and 1");
    else if (column->longest == 1 && matches("^labels?$", guess->name))
        set_role(guess, SC_ROLE_UNUSED, "named as a label");
    else if (matches(TIME_NAMES, guess->name) || (is_unix_time(column) && !named_as_id))
        set_role(guess, SC_ROLE_UNUSED, "times or durations");
    else if (is_serial_date(column) && !named_as_id)
        set_role(guess, SC_ROLE_UNUSED, "dates, as a spreadsheet numbers them");
    else if (column->floats && !named_as_id)
        set_role(guess, SC_ROLE_NUMERIC, "stored as floats");
    else if (column->longest == 1 && column->least < -1 && column->least > -1e6)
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
    int64_t whole = column->integers + column->rounded;
    bool numbers = whole + column->fractions + column->booleans == column->items;
    if (column->items == 0) {
        set_role(guess, SC_ROLE_UNUSED, "empty");
    } else if (g_str_has_prefix(sc_declared_type(column->title), ":float")) {
        set_role(guess, SC_ROLE_NUMERIC, "declared as floats");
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
    } else if (mark != '?' && whole == column->items) {
        guess->list_separator[0] = mark;
        judge_integers(guess, may_be_label);
    } else if (is_binary(column) && sc_is_label_name(guess->name)) {
        set_role(guess, SC_ROLE_LABEL, "only true and false");
    } else {
        judge_text(guess);
    }
}

/* A column that has a new value in every row, and counts the rows or is named as their key. The
 * user in a file with one history per line is not one. */
static bool is_row_key(const ScGuess *guess, const ScSurvey *survey)
{
    const ScColumnSurvey *column = guess->column;
    ScPositions positions;
    bool unnamed =
        strcmp(column->name, column->title) == 0 && sc_column_positions(column->name, &positions);
    if (column->longest != 1 || column->runs != survey->rows || survey->rows < 2)
        return false;
    if (matches("^unnamed_0$", guess->name) && column->integers == survey->rows)
        return true;
    if (survey->rows < ROWS_TO_TELL_KEYS || strcmp(guess->name, "user") == 0)
        return false;
    if (unnamed)
        return column->steps_of_one == survey->rows - 1;
    return matches(ROW_KEY_NAMES, guess->name) &&
           sc_sketch_estimate(column->item_sketch) > 0.94 * (double)survey->rows;
}

static void judge_criteo(ScGuesses *guesses)
{
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++) {
        bool strays = guess->column->hexes < guess->column->items;
        guess->doubtful =
            guess->name[0] == 'C' && strays && guess->column->first_non_number != NULL;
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

/* Without a header, MovieLens's layout: user, item, rating, time. In libsvm: label, query, IDs. */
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
    if (survey->format == SC_FORMAT_LIBSVM) {
        set_role(&guess[0], SC_ROLE_LABEL, "the first on each line");
        set_role(&guess[1], SC_ROLE_UNUSED, guess[1].column->items > 0 ? "queries" : "empty");
    }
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

/* The rows that were not read are given room for new IDs at the rate seen so far. */
static void size_table(ScGuess *guess, const ScSurvey *survey)
{
    const ScColumnSurvey *column = guess->column;
    double distinct =
        sc_sketch_estimate(guess->whole_cells                   ? column->cell_sketch
                           : guess->suffix_separator[0] != '\0' ? column->stem_sketch
                                                                : column->item_sketch);
    guess->distinct = MIN(llround(distinct), column->items);
    if (!survey->whole)
        distinct *=
            1 + (1 / survey->share - 1) * (double)guess->distinct / (double)MAX(column->items, 1);
    if (guess->ids == SC_IDS_DECIMAL)
        find_padding(guess);
    double roomy = CLAMP(ROWS_PER_DISTINCT_ID * distinct, SMALLEST_HASHED_VOCAB, 2e9);
    guess->hashed = guess->ids != SC_IDS_DECIMAL || column->least < (double)guess->padding_id ||
                    column->greatest >= MAX(MODEST_VOCAB, roomy);
    guess->vocab =
        guess->hashed ? next_prime((int64_t)roomy) : (int64_t)MAX(column->greatest, 0) + 1;
}

/* A workload needs a feature, so a file of one column has that, whatever it is called. */
static void insist_on_feature(ScGuesses *guesses)
{
    ScGuess *usable = NULL;
    for (ScGuess *guess = guesses->columns + guesses->count; guess-- > guesses->columns;) {
        const ScColumnSurvey *column = guess->column;
        if (guess->role == SC_ROLE_FEATURE)
            return;
        if (column->items > 0 && !guess->doubtful && column->mapping_cells == 0 &&
            (guess->ids != SC_IDS_DECIMAL || column->integers + column->rounded == column->items))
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
        judge_by_position(guesses, survey);
        for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++)
            if (guess->role == SC_ROLE_FEATURE && is_row_key(guess, survey)) {
                set_role(guess, SC_ROLE_UNUSED, "row numbers or keys, new in every row");
                guess->doubtful = false;
            }
        insist_on_feature(guesses);
    }
    for (ScGuess *guess = guesses->columns; guess->column != NULL; guess++) {
        if (guess->role == SC_ROLE_NUMERIC && matches("(^|_)weights?$", guess->name))
            pair_weights(guesses, guess, survey->key);
        if (guess->role == SC_ROLE_FEATURE)
            size_table(guess, survey);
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
