#include "sim/input/draft/draft.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "config/workload.h"
#include "sim/base/text.h"
#include "sim/input/columns.h"
#include "sim/input/draft/guess.h"
#include "sim/input/files.h"
#include "sim/input/formats.h"
#include "sim/input/reuse.h"

enum {
    WIDTH = 32,
    LARGEST_BATCH = 1024,
    IDS_PER_CORE = 8192, /* in a batch: few enough to fit in SPMEM, even all in one partition */
    LINE_WIDTH = 100,
};

/* The least workload that takes data settings; it also brings the figures of the machine. */
static const char SKELETON[] = "{machine: {preset: v5p}, batch_size: 8, data: {path: '-'}, "
                               "tables: [{name: t, vocab: 1, width: 8}], "
                               "features: [{name: f, table: t}]}";

typedef struct {
    const ScDraftRequest *request;
    const ScMachineConfig *machine;
    const ScDataConfig *data;
    const ScSurvey *survey;
    const ScGuesses *guesses;
    GString *out;
} Draft;

static bool is_plain_scalar(const char *text)
{
    return g_regex_match_simple("^(?!(null|true|false|yes|no|on|off|y|n)\\z)"
                                "([a-z_/][\\w./-]*|\\.\\.?/[\\w./-]+|[1-9][0-9]{0,8}-?)\\z",
                                text, G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
           g_str_is_ascii(text);
}

/* `text` is UTF-8. */
static void append_scalar(GString *out, const char *text)
{
    if (is_plain_scalar(text)) {
        g_string_append(out, text);
        return;
    }
    g_string_append_c(out, '"');
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\' || character == '\t')
            g_string_append_printf(out, "\\%c", character == '\t' ? 't' : (char)character);
        else if (sc_character_is_plain(character))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, "\\U%08x", character);
    }
    g_string_append_c(out, '"');
}

static void append_pair(GString *out, const char *prefix, const char *value)
{
    g_string_append(out, prefix);
    append_scalar(out, value);
}

/* A line of `data:`, if it has a value. */
static void append_setting(GString *out, const char *key, const char *value, const char *comment)
{
    if (value == NULL)
        return;
    g_string_append_printf(out, "  %s: ", key);
    append_scalar(out, *value != '\0' ? value : "none");
    g_string_append_printf(out, "%s%s\n", comment != NULL ? "  # " : "", comment ? comment : "");
}

/* `lead` starts each further line. */
static void append_list(GString *out, const char *lead, const char *const *items)
{
    g_string_append_c(out, '[');
    for (const char *const *item = items; *item != NULL; item++) {
        size_t column = (size_t)(out->str + out->len - strrchr(out->str, '\n'));
        if (item > items)
            g_string_append_printf(out, ",%s",
                                   column + strlen(*item) > LINE_WIDTH - 4 ? lead : " ");
        append_scalar(out, *item);
    }
    g_string_append(out, "]\n");
}

static int64_t choose_chips(const Draft *draft)
{
    double bytes = 0, half_of_chip = draft->machine->hbm.capacity_gib * 0x1p29;
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++)
        bytes += (double)guess->vocab * WIDTH * sizeof(float);
    int64_t chips = 1;
    while ((double)chips * half_of_chip < bytes && chips < LARGEST_BATCH)
        chips *= 2;
    return chips;
}

/* Small enough that the data makes at least two batches, and that long lists fit. */
static int64_t choose_samples_per_core(const Draft *draft, int64_t cores)
{
    double ids = 0;
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++)
        if (guess->role == SC_ROLE_FEATURE)
            ids += (double)guess->column->items / (double)draft->survey->samples;
    int64_t samples = MAX(LARGEST_BATCH / cores, 1);
    while (samples > 1 &&
           (2 * samples * cores > draft->survey->samples || (double)samples * ids > IDS_PER_CORE))
        samples /= 2;
    return samples;
}

static void append_opening(const Draft *draft)
{
    const ScSurvey *survey = draft->survey;
    int64_t chips = choose_chips(draft), cores = chips * draft->machine->sparsecores_per_chip;
    g_string_append_printf(
        draft->out,
        "# Drafted by `scsim init` from %s%s rows%s.\n"
        "# Everything here is a guess: correct what you know better, then run `scsim limits` on "
        "it.\n"
        "machine: {preset: %s, chips: %" PRId64 "}  # yours; `scsim machines` lists the presets\n"
        "mode: inference  # or train\n"
        "batch_size: %" PRId64 "  # over all chips; the limits depend on it, so set your own\n",
        survey->whole ? "" : "the first ", sc_grouped(survey->rows).text,
        draft->guesses->criteo ? " in Criteo's layout: a label, 13 counts, 26 hashes" : "",
        draft->machine->preset, chips, cores * choose_samples_per_core(draft, cores));

    if (sc_data_can_repeat(draft->data->paths))
        g_string_append(draft->out, "max_ids_per_partition: auto  # what the data needs\n"
                                    "max_unique_ids_per_partition: auto\n");
    else
        g_string_append_printf(draft->out,
                               "max_ids_per_partition: %d  # `auto` needs a file, to read twice\n"
                               "max_unique_ids_per_partition: %d\n",
                               IDS_PER_CORE, IDS_PER_CORE);
}

/* A first feature whose equal values stand together may be the key of one pair per line. */
static void append_grouping_hint(const Draft *draft)
{
    const ScGuess *first = draft->guesses->columns;
    const ScColumnSurvey *column = first->column;
    if (draft->guesses->count < 2 || first->role != SC_ROLE_FEATURE || column->longest > 1 ||
        first->distinct < 2 || 10 * column->runs > 9 * column->filled_rows ||
        10 * column->runs > 11 * first->distinct)
        return;
    append_pair(draft->out, "  # group_by: ", column->name);
    g_string_append(draft->out, "  # would make one sample of the rows that share it\n");
}

static bool has_lists_with_bars(const Draft *draft)
{
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++)
        if (guess->role == SC_ROLE_FEATURE && sc_survey_marked(guess->column, '|') > 0)
            return true;
    return false;
}

/* The separator that all lists of the default kind have, so that it can be written down. */
static const char *common_list_separator(const Draft *draft)
{
    if (draft->data->list_separator != NULL || !has_lists_with_bars(draft))
        return draft->data->list_separator;
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++) {
        const ScColumnSurvey *column = guess->column;
        bool split_by_default = guess->role == SC_ROLE_FEATURE && guess->ids != SC_IDS_TEXT &&
                                guess->list_separator[0] == '\0';
        if ((split_by_default || guess->role == SC_ROLE_WEIGHTS) &&
            sc_survey_marked(column, ';') + sc_survey_marked(column, ' ') > 0)
            return NULL;
    }
    return "|";
}

static void append_data(const Draft *draft)
{
    GString *out = draft->out;
    const ScSurvey *survey = draft->survey;
    const char *const *paths = draft->request->paths;
    g_string_append(out, "\ndata:\n");
    if (paths[1] == NULL) {
        append_setting(out, "path", paths[0],
                       g_path_is_absolute(paths[0]) || *paths[0] == '-' ? NULL
                                                                        : "relative to this file");
    } else {
        g_string_append(out, "  path: ");
        append_list(out, "\n    ", paths);
    }
    append_setting(out, "encoding", draft->data->encoding, NULL);
    if (survey->format == SC_FORMAT_TEXT) {
        append_setting(out, "separator", survey->separator, NULL);
        g_string_append_printf(out, "  header: %s\n", survey->header ? "true" : "false");
        if (survey->title_lines > 0)
            g_string_append_printf(out, "  skip_lines: %" PRId64 "\n", survey->title_lines);
        static const char *const empty_rows[] = {NULL, "keep", "skip"};
        append_setting(out, "empty_rows", empty_rows[draft->data->empty_rows], NULL);
    }
    append_setting(out, "list_separator", common_list_separator(draft), NULL);
    if (draft->data->samples_per_record > 0)
        g_string_append_printf(out, "  samples_per_record: %" PRId64 "\n",
                               draft->data->samples_per_record);
    if (draft->data->null_words != NULL) {
        g_string_append(out, "  null_words: ");
        append_list(out, "\n    ", (const char *const *)draft->data->null_words);
    }
    static const char *const raw_types[] = {NULL, "int16", "int32", "int64", "bytes"};
    append_setting(out, "raw_type", raw_types[draft->data->raw_type], NULL);
    g_string_append(out, draft->data->shuffle ? "  shuffle: true\n" : "");
    g_string_append(out, draft->data->whole_batches ? "  whole_batches: true\n" : "");
    append_setting(out, "group_by", draft->data->group_by, NULL);
    if (draft->data->group_by == NULL)
        append_grouping_hint(draft);
}

static void append_tables(const Draft *draft)
{
    GString *out = draft->out;
    g_string_append(out, "\ntables:  # the data cannot show the widths, or which features share a "
                         "table\n");
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++) {
        if (guess->role != SC_ROLE_FEATURE)
            continue;
        append_pair(out, "  - {name: ", guess->name);
        g_string_append_printf(out, ", vocab: %" PRId64 ", width: %d}  # ", guess->vocab, WIDTH);
        /* The expected number of rows that distinct hashes reach. */
        double rows =
            (double)guess->vocab * -expm1(-(double)guess->distinct / (double)guess->vocab);
        if (guess->hashed)
            g_string_append_printf(
                out, "about %s distinct IDs; hashing folds about %s of them into others\n",
                sc_grouped(guess->distinct).text, sc_grouped(guess->distinct - llround(rows)).text);
        else
            g_string_append_printf(out, "the largest ID + 1%s\n",
                                   draft->survey->whole ? "" : ", in the rows read");
    }
}

static void append_feature_comment(const Draft *draft, const ScGuess *guess)
{
    const ScColumnSurvey *column = guess->column;
    GString *out = draft->out;
    g_autoptr(GString) notes = g_string_new(NULL);
    if (column->longest > 1 && guess->ids == SC_IDS_TEXT)
        g_string_append(notes,
                        guess->whole_cells ? "; one ID in a cell, spaces and all" : "; lists");
    else if (column->longest > 1)
        g_string_append_printf(notes, "; lists of up to %s", sc_grouped(column->longest).text);
    if (guess->suffix_separator[0] != '\0')
        g_string_append(notes, "; the 0 or 1 after each ID is taken as a label");
    if (guess->padded)
        g_string_append_printf(notes, "; %.0f%% are %" PRId64 ", likely padding",
                               100.0 * (double)column->padding[-guess->padding_id].count /
                                   (double)column->items,
                               guess->padding_id);
    if (column->filled_rows < draft->survey->rows)
        g_string_append_printf(notes, "; empty in %s of the rows",
                               sc_grouped(draft->survey->rows - column->filled_rows).text);
    g_string_append_printf(out, "%s%s\n", notes->len > 0 ? "  #" : "",
                           notes->str + (notes->len > 0));
}

static void append_feature(const Draft *draft, const ScGuess *guess)
{
    static const char *const kinds[] = {"decimal", "hex", "text"};
    GString *out = draft->out;
    append_pair(out, "  ", guess->name);
    append_pair(out, ": {table: ", guess->name);
    append_pair(out, ", column: ", guess->column->name);
    append_pair(out, ", ids: ", kinds[guess->ids]);
    if (guess->list_separator[0] != '\0' || guess->whole_cells)
        append_pair(out, ", list_separator: ", guess->whole_cells ? "none" : guess->list_separator);
    if (guess->suffix_separator[0] != '\0')
        append_pair(out, ", suffix_separator: ", guess->suffix_separator);
    if (guess->hashed && guess->ids != SC_IDS_TEXT)
        g_string_append(out, ", out_of_range: mod");
    if (guess->padded)
        g_string_append_printf(out, ", padding_id: %" PRId64, guess->padding_id);
    if (guess->weights != NULL)
        append_pair(out, ", weights: ", guess->weights->column->name);
    g_string_append_c(out, '}');
    append_feature_comment(draft, guess);
}

static void append_other_columns(const Draft *draft)
{
    static const char *const roles[] = {
        [SC_ROLE_LABEL] = "a label: ", [SC_ROLE_NUMERIC] = "numeric: ", [SC_ROLE_UNUSED] = ""};
    const char *heading = "\n# Columns not taken as features:\n";
    const ScGuess *previous = NULL;
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++) {
        if (guess->role == SC_ROLE_FEATURE || guess->role == SC_ROLE_WEIGHTS) {
            previous = NULL;
            continue;
        }
        const ScGuess *following = guess + 1;
        bool first = previous == NULL || previous->reason != guess->reason;
        bool last = following->column == NULL || following->reason != guess->reason;
        g_string_append(draft->out, heading);
        bool full =
            strlen(strrchr(draft->out->str, '\n')) + strlen(guess->column->name) > LINE_WIDTH - 20;
        append_pair(draft->out, first ? "#   " : full ? ",\n#   " : ", ", guess->column->name);
        if (last)
            g_string_append_printf(draft->out, " (%s%s)\n", roles[guess->role], guess->reason);
        heading = "";
        previous = guess;
    }
}

static void append_dense_hint(const Draft *draft)
{
    const ScGuess *label = NULL;
    g_autoptr(GPtrArray) numeric = g_ptr_array_new();
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++) {
        if (guess->role == SC_ROLE_LABEL && label == NULL)
            label = guess;
        if (guess->role == SC_ROLE_NUMERIC && guess->column->longest == 1)
            g_ptr_array_add(numeric, guess->column->name);
    }
    if (label == NULL)
        return;
    g_string_append(draft->out, "\n# With `mode: train`, this would train a model on the labels:\n"
                                "# dense:\n#   top_mlp: [64, 1]\n");
    append_pair(draft->out, "#   label_column: ", label->column->name);
    g_string_append_c(draft->out, '\n');
    if (numeric->len > 0) {
        g_ptr_array_add(numeric, NULL);
        g_string_append(draft->out, "#   numeric_columns: ");
        append_list(draft->out, "\n#     ", (const char *const *)numeric->pdata);
    }
}

/* Returns whether there is a feature. */
static bool review(const Draft *draft, GPtrArray *warnings, GError **error)
{
    bool has_feature = false;
    const ScGuess *doubted = draft->guesses->columns;
    sc_warn_of_all(warnings, draft->survey->warnings);
    for (const ScGuess *guess = draft->guesses->columns; guess->column != NULL; guess++) {
        has_feature |= guess->role == SC_ROLE_FEATURE;
        if (!g_utf8_validate(guess->column->name, -1, NULL))
            return sc_bad_input(error, "%s: a column's name is not UTF-8",
                                draft->request->paths[0]);
        if (guess->role == SC_ROLE_FEATURE && !guess->whole_cells &&
            guess->column->longest > SC_MAX_IDS_PER_SAMPLE)
            return sc_bad_input(
                error, "%s: column %s: a sample has more than %s IDs, which is the limit",
                draft->request->paths[0], guess->name, sc_grouped(SC_MAX_IDS_PER_SAMPLE).text);
        if (guess->role == SC_ROLE_FEATURE && guess->column->damage != NULL)
            return sc_bad_input(error, "%s", guess->column->damage);
        if (guess->role == SC_ROLE_FEATURE && guess->doubt != NULL)
            sc_warn(warnings, "column %s %s", guess->name, guess->doubt);
        if (!guess->doubtful)
            continue;
        doubted = guess;
        g_ptr_array_add(
            warnings,
            guess->role == SC_ROLE_FEATURE
                ? g_strdup_printf("column %s is hashed as text, though most of it is "
                                  "numbers, because of values such as %s",
                                  guess->name, guess->column->first_non_number)
                : g_strdup_printf("column %s is left out: %s", guess->name, guess->reason));
    }
    if (!draft->survey->whole)
        sc_warn(warnings,
                "each table's `vocab` comes from the first %s rows only, "
                "so check it; a larger ID will be refused",
                sc_grouped(draft->survey->rows).text);
    if (has_feature)
        return true;
    if (draft->guesses->count == 0)
        return sc_bad_input(error, "%s: has no columns", draft->request->paths[0]);
    return sc_bad_input(error, "%s: no column holds IDs (%s: %s)", draft->request->paths[0],
                        doubted->name, doubted->reason);
}

static bool is_histogram(const ScDataConfig *data)
{
    if (data->paths[1] != NULL || !sc_data_can_repeat(data->paths))
        return false;
    g_autoptr(ScByteStream) stream = sc_byte_stream_open(data->paths[0], NULL);
    return stream != NULL && sc_byte_stream_start_text(stream, NULL, NULL) &&
           sc_byte_stream_fill(stream, 1024, NULL) && sc_reuse_recognise(stream);
}

static char *draft_from_histogram(const char *path, GError **error)
{
    g_autoptr(ScReuse) reuse = sc_reuse_load(path, NULL, error);
    if (reuse == NULL)
        return NULL;
    GString *out = g_string_new(
        "# Drafted by `scsim init` from a reuse histogram, which says how often the IDs of a "
        "batch\n"
        "# repeat and nothing else. Correct the rest, then run `scsim limits` on it.\n"
        "machine: {preset: v5p, chips: 1}  # yours; `scsim machines` lists the presets\n"
        "mode: inference  # or train\n"
        "batch_size: 2048  # over all chips; a small batch has no room for the hottest IDs\n"
        "steps: 4\n"
        "max_ids_per_partition: auto  # what the data needs\n"
        "max_unique_ids_per_partition: auto\n"
        "\ntables:\n"
        "  - {name: items, vocab: 1000000, width: 32}\n"
        "\nfeatures:\n"
        "  items:\n"
        "    table: items\n"
        "    generate:\n"
        "      distribution: reuse\n");
    append_pair(out, "      histogram: ", path);
    g_string_append(out, "  # its first; `section` names another by its title\n"
                         "      ids_per_sample: 16\n"
                         "      lengths: fixed  # or uniform, poisson, geometric\n");
    return g_string_free(out, FALSE);
}

static ScWorkload *load_skeleton(const ScDraftRequest *request, GError **error)
{
    for (const char *const *path = request->paths; *path != NULL; path++) {
        if (!g_utf8_validate(*path, -1, NULL)) {
            sc_bad_input(error, "a file's name is not UTF-8, which a workload needs");
            return NULL;
        }
    }
    for (const char *const *setting = request->settings; setting && *setting != NULL; setting++) {
        if (!g_str_has_prefix(*setting, "data.") || g_str_has_prefix(*setting, "data.path")) {
            sc_bad_input(error,
                         "--set %s: init takes only how the data is written, such as "
                         "data.separator; change other keys in the draft",
                         *setting);
            return NULL;
        }
    }
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(SKELETON, -1, "draft", error);
    return document != NULL ? sc_workload_new(document, request->settings, error) : NULL;
}

char *sc_draft_workload(const ScDraftRequest *request, GPtrArray *warnings, GError **error)
{
    g_autoptr(ScWorkload) skeleton = load_skeleton(request, error);
    if (skeleton == NULL)
        return NULL;
    ScDataConfig data = skeleton->data;
    data.paths = (char **)request->paths;
    if (is_histogram(&data))
        return draft_from_histogram(data.paths[0], error);

    g_autoptr(ScSurvey) survey = sc_survey_new(&data, request->max_rows, request->caller, error);
    if (survey == NULL)
        return NULL;
    g_autoptr(ScGuesses) guesses = sc_guesses_new(survey);
    g_autoptr(GString) out = g_string_new(NULL);
    Draft draft = {request, &skeleton->machine, &data, survey, guesses, out};
    if (!review(&draft, warnings, error))
        return NULL;
    append_opening(&draft);
    append_data(&draft);
    append_tables(&draft);
    g_string_append(out,
                    "\nfeatures:  # the IDs of a list are summed; see also `combiner: mean`\n");
    for (const ScGuess *guess = guesses->columns; guess->column != NULL; guess++)
        if (guess->role == SC_ROLE_FEATURE)
            append_feature(&draft, guess);
    append_other_columns(&draft);
    append_dense_hint(&draft);
    return g_string_free(g_steal_pointer(&out), FALSE);
}
