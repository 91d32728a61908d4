/* `data:`, and the keys of a feature that say where its IDs come from. */
#include <string.h>

#include "config/values.h"

enum { MAX_SEPARATOR_BYTES = 8 };

static bool read_header(void *owner, const ScNode *value, ScLoader *loader, GError **error)
{
    ScDataConfig *data = owner;
    bool present;
    if (sc_node_bool(value, &present))
        data->header = present ? SC_HEADER_TRUE : SC_HEADER_FALSE;
    else if (value->kind != SC_NODE_SCALAR || g_ascii_strcasecmp(value->text, "auto") != 0)
        return sc_value_fail(value, "true, false or auto", loader, error);
    return true;
}

/* Separators that are awkward to write in YAML or a shell have names. */
static bool settle_separator(char **separator, const ScNode *map, const char *key, ScLoader *loader,
                             GError **error)
{
    static const char *const names[][2] = {{"tab", "\t"},     {"\\t", "\t"}, {"space", " "},
                                           {"comma", ","},    {"pipe", "|"}, {"none", ""},
                                           {"semicolon", ";"}};
    for (size_t i = 0; *separator != NULL && i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(*separator, names[i][0]) == 0)
            *separator = (char *)names[i][1];
    if (*separator == NULL || (strlen(*separator) <= MAX_SEPARATOR_BYTES &&
                               strpbrk(*separator, "\"\r\n0123456789") == NULL))
        return true;
    return sc_node_fail(sc_node_get(map, key), error,
                        "%s.%s must be at most %d bytes, without a digit, quote or line break",
                        sc_loader_where(loader), key, MAX_SEPARATOR_BYTES);
}

static bool finish_data(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScDataConfig *data = target;
    if (data->paths != NULL && data->paths[0] == NULL)
        return sc_node_fail(sc_node_get(map, "path"), error, "data.path names no file");
    int piped = 0;
    for (char **path = data->paths; path != NULL && *path != NULL; path++)
        piped += strcmp(*path, "-") == 0;
    if (piped > 1)
        return sc_node_fail(sc_node_get(map, "path"), error, "data.path has `-` twice");
    if (data->whole_batches && (data->shuffle || data->group_by != NULL))
        return sc_node_fail(sc_node_get(map, "whole_batches"), error,
                            "data.whole_batches keeps the batches as they are, so it cannot go "
                            "with `%s`",
                            data->shuffle ? "shuffle" : "group_by");
    return settle_separator(&data->separator, map, "separator", loader, error) &&
           settle_separator(&data->list_separator, map, "list_separator", loader, error);
}

static const ScKey data_keys[] = {
    {.name = "path",
     .offset = offsetof(ScDataConfig, paths),
     .type = SC_KEY_PATHS,
     .meaning =
         "Files, globs or folders, read one after another; `-` is standard input. Delimited "
         "text, JSON lines, libsvm, libffm, npy, npz or TFRecord, compressed or not; with the "
         "Python package also Parquet."},
    {SC_FIELD(ScDataConfig, separator, SC_KEY_TEXT), .default_note = "detected",
     .meaning = "Between the cells of a line; also `tab`, `space`, or `none` for one column."},
    {SC_FIELD(ScDataConfig, list_separator, SC_KEY_TEXT),
     .default_note = "a bar; between numbers also a semicolon or space",
     .meaning = "Between the IDs of a cell; `none` if a cell is one ID. A list in brackets needs "
                "no setting."},
    {SC_FIELD(ScDataConfig, header, SC_KEY_CUSTOM), .read = read_header,
     .values = "true, false or auto", .default_note = "auto",
     .json_schema = "{\"enum\": [true, false, \"auto\"]}",
     .meaning = "Whether a line names the columns."},
    {SC_FIELD(ScDataConfig, skip_lines, SC_KEY_INT), .min = 0, .max = INT32_MAX,
     .meaning = "Lines to pass over at the top of each file. Titles are mostly found without it."},
    {SC_FIELD(ScDataConfig, empty_rows, SC_KEY_CHOICE), SC_CHOICES("warn", "keep", "skip"),
     .meaning = "For a line of separators alone: `keep` makes it a sample without IDs, `warn` does "
                "so with a warning, and `skip` passes over it."},
    {SC_FIELD(ScDataConfig, encoding, SC_KEY_TEXT),
     .default_note = "UTF-8, or UTF-16 after its byte-order mark",
     .meaning = "Of text files, as iconv calls it."},
    {SC_FIELD(ScDataConfig, null_words, SC_KEY_TEXTS),
     .default_note = "NULL, null, \\N, nan, NaN, <NA>, #N/A, NA, N/A and None",
     .meaning =
         "The words that stand for no ID in a column of text. With `[]`, every word is an ID."},
    {SC_FIELD(ScDataConfig, group_by, SC_KEY_TEXT), .default_note = "none",
     .meaning = "A column. Neighbouring rows that agree in it make one sample."},
    {SC_FIELD(ScDataConfig, samples_per_record, SC_KEY_INT), .min = 1, .max = 1 << 24,
     .default_note = "detected", .meaning = "In a TFRecord file whose records hold whole batches."},
    {SC_FIELD(ScDataConfig, raw_type, SC_KEY_CHOICE),
     SC_CHOICES("auto", "int16", "int32", "int64", "bytes"),
     .meaning = "What the binary strings of a TFRecord file hold: little-endian integers, or with "
                "`bytes` one text ID each."},
    {SC_FIELD(ScDataConfig, shuffle, SC_KEY_BOOL),
     .meaning = "Read the samples in a random order, which `seed` fixes. Data of more than 64 MiB "
                "is shuffled through a temporary file."},
    {SC_FIELD(ScDataConfig, whole_batches, SC_KEY_BOOL),
     .meaning = "For data from Python: each batch that it supplies is one step, even if it is "
                "shorter than `batch_size`."},
    {0},
};
const ScSection sc_data_section = {
    .keys = data_keys, .size = sizeof(ScDataConfig), .shorthand = "path", .finish = finish_data};

/* Keys of another distribution are mistakes, unless --set or a sweep chose the distribution. */
static bool check_belongs(const ScNode *map, const char *key, bool belongs, const char *owner,
                          ScLoader *loader, GError **error)
{
    const ScNode *value = sc_node_get(map, key), *chosen = sc_node_get(map, "distribution");
    if (belongs || value == NULL || (chosen != NULL && chosen->line == 0 && value->line > 0))
        return true;
    return sc_node_fail(value, error, "%s.%s is only for `distribution: %s`",
                        sc_loader_where(loader), key, owner);
}

static bool finish_generate(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScGenerate *generate = target;
    generate->enabled = map != NULL;
    if (sc_node_get(map, "distribution") == NULL && generate->histogram != NULL)
        generate->distribution = SC_DISTRIBUTION_REUSE;
    else if (sc_node_get(map, "distribution") == NULL && sc_node_get(map, "exponent") != NULL)
        generate->distribution = SC_DISTRIBUTION_ZIPF;

    bool zipf = generate->distribution == SC_DISTRIBUTION_ZIPF;
    bool reuse = generate->distribution == SC_DISTRIBUTION_REUSE;
    if (reuse && generate->histogram == NULL)
        return sc_node_fail(sc_node_blame(map, "distribution"), error,
                            "%s: `distribution: reuse` needs a `histogram` file",
                            sc_loader_where(loader));
    if (generate->ids_per_sample > (double)generate->max_ids_per_sample)
        return sc_node_fail(sc_node_blame(map, "max_ids_per_sample"), error,
                            "%s.max_ids_per_sample is below its ids_per_sample",
                            sc_loader_where(loader));
    return check_belongs(map, "exponent", zipf, "zipf", loader, error) &&
           check_belongs(map, "histogram", reuse, "reuse", loader, error) &&
           check_belongs(map, "section", reuse, "reuse", loader, error);
}

static const ScKey generate_keys[] = {
    {SC_FIELD(ScGenerate, distribution, SC_KEY_CHOICE), SC_CHOICES("uniform", "zipf", "reuse"),
     .meaning = "Of the IDs. With zipf, ID 0 is the most frequent; reuse follows a histogram."},
    {SC_FIELD(ScGenerate, exponent, SC_KEY_REAL), .min = 0, .max = 100, .initial = 1.05,
     .meaning = "Of zipf: ID k is drawn in proportion to (k + 1) to the power of minus this."},
    {SC_FIELD(ScGenerate, histogram, SC_KEY_PATH),
     .meaning = "Of reuse: a file that says how often the IDs of a batch repeat."},
    {SC_FIELD(ScGenerate, section, SC_KEY_TEXT), .default_note = "the first",
     .meaning = "The title of one of that file's histograms."},
    {SC_FIELD(ScGenerate, ids_per_sample, SC_KEY_REAL), .min = 0, .max = SC_MAX_IDS_PER_SAMPLE,
     .initial = 1, .meaning = "The mean length of the lists that are not empty."},
    {SC_FIELD(ScGenerate, lengths, SC_KEY_CHOICE),
     SC_CHOICES("fixed", "uniform", "poisson", "geometric"),
     .meaning = "How the lengths vary about that mean; the last three start at 1."},
    {SC_FIELD(ScGenerate, max_ids_per_sample, SC_KEY_INT), .min = 1, .max = SC_MAX_IDS_PER_SAMPLE,
     .initial = SC_MAX_IDS_PER_SAMPLE, .meaning = "Longer lists are cut to this."},
    {SC_FIELD(ScGenerate, empty_share, SC_KEY_REAL), .min = 0, .max = 1,
     .meaning = "The share of samples without IDs."},
    {0},
};
static const ScSection generate_section = {.keys = generate_keys,
                                           .size = sizeof(ScGenerate),
                                           .shorthand = "distribution",
                                           .finish = finish_generate};

static bool read_padding_id(void *owner, const ScNode *value, ScLoader *loader, GError **error)
{
    ScFeatureInput *input = owner;
    bool scalar = value->kind == SC_NODE_SCALAR;
    if (scalar && !value->quoted && strcmp(value->text, "none") == 0)
        return true;
    input->has_padding_id = true;
    if (scalar && input->ids == SC_IDS_TEXT)
        input->padding_text = (char *)value->text;
    else if (sc_node_int(value, &input->padding_id) != SC_NUMBER_OK)
        return sc_value_fail(value, "a whole number of 64 bits, such as 0, -1 or 0xffff", loader,
                             error);
    return true;
}

static bool check_generated(const ScNode *map, ScLoader *loader, GError **error)
{
    static const char *const of_files[] = {"column", "weights", "offsets"};
    const ScNode *generate = sc_node_get(map, "generate");
    for (size_t i = 0; i < G_N_ELEMENTS(of_files); i++) {
        const ScNode *value = sc_node_get(map, of_files[i]);
        /* --set may put a generator in place of a file's column. */
        if (value != NULL && (generate->line > 0 || value->line == 0))
            return sc_node_fail(value, error,
                                "%s has both `generate` and `%s`; its IDs come from one of them",
                                sc_loader_where(loader), of_files[i]);
    }
    return true;
}

static bool check_column(const ScNode *map, const char *key, ScLoader *loader, GError **error)
{
    const ScNode *value = sc_node_get(map, key);
    int64_t position;
    if (value == NULL || value->quoted || sc_node_int(value, &position) != SC_NUMBER_OK ||
        position > 0)
        return true;
    return sc_node_fail(value, error,
                        "%s.%s: positions count from 1; put a name that is a number in quotes",
                        sc_loader_where(loader), key);
}

static bool finish_input(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScFeatureInput *input = target;
    if (input->long_sequences != SC_LONG_ERROR && input->max_sequence_length == 0)
        return sc_node_fail(sc_node_get(map, "long_sequences"), error,
                            "%s.long_sequences is only for a feature with `max_sequence_length`",
                            sc_loader_where(loader));
    if (input->generate.enabled)
        return check_generated(map, loader, error);
    if (map != NULL && loader->workload->data.paths == NULL)
        return sc_node_fail(map, error,
                            "%s has no IDs: give the workload a `data: {path: FILE}`, or the "
                            "feature a `generate`",
                            sc_loader_where(loader));
    input->column_is_quoted =
        sc_node_get(map, "column") != NULL && sc_node_get(map, "column")->quoted;
    if (input->suffix_separator != NULL && *input->suffix_separator == '\0')
        input->suffix_separator = NULL;
    return check_column(map, "column", loader, error) &&
           check_column(map, "weights", loader, error) &&
           settle_separator(&input->list_separator, map, "list_separator", loader, error);
}

static const ScKey feature_input_keys[] = {
    {SC_FIELD(ScFeatureInput, column, SC_KEY_TEXT), .default_note = "the feature's name",
     .values = "a name, a position or a range",
     .meaning = "Where its IDs are: a header name, an npz key, a TFRecord feature, a position from "
                "1, or positions such as `2-5` or `2-` (to the end of the line). Put a name that "
                "is a number in quotes."},
    {SC_FIELD(ScFeatureInput, ids, SC_KEY_CHOICE), SC_CHOICES("decimal", "hex", "text"),
     .meaning = "How they are written. Text is hashed into the vocabulary."},
    {SC_FIELD(ScFeatureInput, out_of_range, SC_KEY_CHOICE), SC_CHOICES("error", "mod", "drop"),
     .meaning = "What becomes of an ID outside the vocabulary."},
    {SC_FIELD(ScFeatureInput, padding_id, SC_KEY_CUSTOM), .read = read_padding_id,
     .values = "a whole number; for text IDs, text", .default_note = "none",
     .json_schema = "{\"type\": [\"integer\", \"string\"]}",
     .meaning = "An ID that is neither looked up nor counted."},
    {SC_FIELD(ScFeatureInput, rehash, SC_KEY_BOOL),
     .meaning = "Look IDs up through a fixed permutation of the vocabulary, which spreads strided "
                "or clustered IDs over the cores."},
    {SC_FIELD(ScFeatureInput, max_sequence_length, SC_KEY_INT), .min = 1,
     .max = SC_MAX_IDS_PER_SAMPLE, .default_note = "none",
     .meaning = "With `combiner: none`, the positions of a sample. Each has its own output row."},
    {SC_FIELD(ScFeatureInput, long_sequences, SC_KEY_CHOICE),
     SC_CHOICES("error", "keep_first", "keep_last"),
     .meaning = "What becomes of a list that is longer than `max_sequence_length`."},
    {SC_FIELD(ScFeatureInput, weights, SC_KEY_TEXT), .default_note = "none",
     .meaning = "A column with a weight for each ID."},
    {SC_FIELD(ScFeatureInput, offsets, SC_KEY_TEXT), .default_note = "COLUMN_offsets, if it exists",
     .meaning = "In an npz, the array of offsets that cuts the column into samples, or of lengths "
                "if its name ends so."},
    {SC_FIELD(ScFeatureInput, list_separator, SC_KEY_TEXT), .default_note = "that of `data`",
     .meaning = "Between the IDs of its cells."},
    {SC_FIELD(ScFeatureInput, suffix_separator, SC_KEY_TEXT), .default_note = "none",
     .meaning = "Each ID is cut off before the last occurrence of this. With `\"-\"`, N12-0 and "
                "N12-1 are both N12."},
    {SC_FIELD(ScFeatureInput, generate, SC_KEY_SECTION), .section = &generate_section,
     .meaning = "Draws its IDs at random, instead of reading them."},
    {0},
};
const ScSection sc_feature_input_section = {
    .keys = feature_input_keys, .size = sizeof(ScFeatureInput), .finish = finish_input};
