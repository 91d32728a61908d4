/* Random samples, written in every supported form, give the same batches and the same limits. */
#include <gio/gio.h>
#include <isa-l/crc.h>

#include "sim/input/npy.h"
#include "tests/input/reading.h"

enum { SAMPLES = 150, LONGEST = 6, VOCAB = 1000 };

typedef struct {
    int32_t offsets[SAMPLES + 1];
    int64_t ids[SAMPLES * LONGEST];
} Samples;

/* In `line`, @ stands for the sample's number and * for its list. In `item`, * stands for the ID.
 */
static const struct {
    const char *header, *line, *item, *separator, *data_keys, *feature_keys;
} texts[] = {
    {"u,items\n", "@,*\n", "*", "|", "", ""},
    {"\xef\xbb\xbfTitle\r\n\r\nU;Items\r\n--;-----\r\n", "@;\"*\"\r\n", "*", ",",
     "list_separator: comma", ""},
    {"u,items\n", "@,\"[*]\"\n", "*", ", ", "", ""},
    {"u,items\n", "@,\"{*}\"\n", "*", ",NULL,", "", ""},
    {"u,items\n", "@,\"(*)\"\n", "'*'", ", ", "", ""},
    {"u,items\n", "@,\"[*]\"\n", "'*'", "\n ", "", ""},
    {"u,items\n", "@,\"[*]\"\n", "\\\"*\\\"", ",", "", ""},
    {"u,items\n", "@,\"[*]\"\n", "\"\"*\"\"", ",", "", ""},
    {"u:token\titems:token_seq\n", "@\t*\n", "*", " ", "", ""},
    {"", "@\t*\n", "*-1", " ", "", "column: 2, list_separator: space, suffix_separator: '-'"},
    {",0\n", "@,*\n", "*", ";", "list_separator: semicolon", "column: '0'"},
    {"# u items\n", "@ \\N|*\n", "*", "|", "", ""},
    {"", "@ *\n", "*", " ", "", "column: 2-"},
    {"u::items\n", "@::\n*", "@::*\n", "", "group_by: u", ""},
    {"", "{\"u\": @, \"items\": [*]}\n", "*", ", ", "", ""},
    {"", "{\"a\":[*]}\n", "{\"b\":\"*\"}", ",", "", "column: a.b"},
    {"", "1 *\n", "*:0.5", " ", "", "column: indices"},
    {"", "0 *\n", "@:*:1", " ", "", "column: indices"},
};

static void append_filled(GString *out, const char *pattern, int sample, const char *star)
{
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '@')
            g_string_append_printf(out, "%d", sample);
        else
            g_string_append_len(out, *pattern == '*' ? star : pattern, *pattern == '*' ? -1 : 1);
    }
}

static void write_text(const Samples *samples, size_t form)
{
    g_autoptr(GString) file = g_string_new(texts[form].header);
    for (int sample = 0; sample < SAMPLES; sample++) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (int i = samples->offsets[sample]; i < samples->offsets[sample + 1]; i++) {
            g_autofree char *id = g_strdup_printf("%d", (int)samples->ids[i]);
            g_string_append(list, list->len > 0 ? texts[form].separator : "");
            append_filled(list, texts[form].item, sample, id);
        }
        append_filled(file, texts[form].line, sample, list->str);
    }
    test_write("d", file->str);
}

static void write_arrays(const Samples *samples, bool padded)
{
    FILE *file = fopen(test_path("d"), "wb");
    ScArray ids = {"items",
                   SC_NPY_I64,
                   1,
                   {samples->offsets[SAMPLES]},
                   samples->offsets[SAMPLES],
                   (void *)samples->ids};
    ScArray offsets = {"items_offsets", SC_NPY_I32,  1,
                       {SAMPLES + 1},   SAMPLES + 1, (void *)samples->offsets};
    float rows[SAMPLES][LONGEST];
    for (int sample = 0; sample < SAMPLES; sample++)
        for (int i = 0, at = samples->offsets[sample]; i < LONGEST; i++, at++)
            rows[sample][i] = at < samples->offsets[sample + 1] ? (float)samples->ids[at] : -1;
    if (padded)
        sc_npy_write(
            file,
            &(ScArray){NULL, SC_NPY_F32, 2, {SAMPLES, LONGEST}, G_N_ELEMENTS(samples->ids), rows});
    else
        ck_assert(sc_npz_write(file, &(GPtrArray){(void *[]){&ids, &offsets}, 2}, NULL));
    ck_assert_int_eq(fclose(file), 0);
}

static GString *append_varint(GString *out, uint64_t value)
{
    for (; value >= 128; value >>= 7)
        g_string_append_c(out, (char)(value | 128));
    return g_string_append_c(out, (char)value);
}

static GString *join(GString *first, GString *second)
{
    g_string_append_len(first, second->str, (gssize)second->len);
    g_string_free(second, TRUE);
    return first;
}

/* A Protocol Buffers field that holds bytes or a message. */
static GString *field(int number, GString *content)
{
    return join(append_varint(append_varint(g_string_new(NULL), number << 3 | 2), content->len),
                content);
}

static GString *number_field(int number, int64_t value)
{
    return append_varint(append_varint(g_string_new(NULL), number << 3), value);
}

typedef enum {
    INT64_LIST,
    STRINGS,
    RAW_INT32,
    RAW_INT64,
    TENSOR,
    SEQUENCE,
    RECORD_FORMS
} RecordForm;

static GString *example_of(const int64_t *ids, int count, RecordForm form)
{
    enum { BYTES_LIST = 1, INTEGER_LIST = 3, DT_INT64 = 9 };
    GString *values = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        g_autofree char *text = g_strdup_printf("%d", (int)ids[i]);
        if (form == INT64_LIST)
            join(values, number_field(1, ids[i]));
        else if (form == STRINGS)
            join(values, field(1, g_string_new(text)));
        else if (form == SEQUENCE)
            join(values, field(1, field(INTEGER_LIST, number_field(1, ids[i]))));
        else
            g_string_append_len(values, (const char *)&ids[i], form == RAW_INT32 ? 4 : 8);
    }
    if (form == TENSOR)
        values = join(join(number_field(1, DT_INT64), field(2, field(2, number_field(1, count)))),
                      field(4, values));
    if (form == RAW_INT32 || form == RAW_INT64 || form == TENSOR)
        values = field(1, values);
    if (form != SEQUENCE)
        values = field(form == INT64_LIST ? INTEGER_LIST : BYTES_LIST, values);
    GString *user = field(
        1, join(field(1, g_string_new("u")), field(2, field(INTEGER_LIST, number_field(1, 7)))));
    GString *items = field(1, join(field(1, g_string_new("items")), field(2, values)));
    return form == SEQUENCE ? join(field(1, user), field(2, items)) : field(1, join(user, items));
}

static void write_checked(GOutputStream *file, void *data, size_t size)
{
    uint32_t crc = ~crc32_iscsi(data, (int)size, UINT32_MAX),
             masked = (crc >> 15 | crc << 17) + 0xa282ead8U;
    ck_assert(g_output_stream_write_all(file, data, size, NULL, NULL, NULL) &&
              g_output_stream_write_all(file, &masked, sizeof masked, NULL, NULL, NULL));
}

static void write_records(const Samples *samples, RecordForm form)
{
    g_autoptr(GOutputStream) memory = g_memory_output_stream_new_resizable();
    g_autoptr(GZlibCompressor) compressor = g_zlib_compressor_new(
        form % 2 == 0 ? G_ZLIB_COMPRESSOR_FORMAT_ZLIB : G_ZLIB_COMPRESSOR_FORMAT_GZIP,
        2 * (int)form % 10);
    g_autoptr(GOutputStream) file = g_converter_output_stream_new(memory, G_CONVERTER(compressor));
    for (const int32_t *start = samples->offsets; start < samples->offsets + SAMPLES; start++) {
        g_autoptr(GString) example = example_of(samples->ids + start[0], start[1] - start[0], form);
        write_checked(file, &(uint64_t){example->len}, sizeof(uint64_t));
        write_checked(file, example->str, example->len);
    }
    ck_assert(g_output_stream_close(file, NULL, NULL));
    test_write_bytes("d", g_memory_output_stream_get_data(G_MEMORY_OUTPUT_STREAM(memory)),
                     g_memory_output_stream_get_data_size(G_MEMORY_OUTPUT_STREAM(memory)));
}

/* What every form must give. */
typedef struct {
    const char *kind, *text;
    int max_ids, max_unique_ids;
} Expected;

enum { CORES = 4, BATCH = 64 };

/* One table: a sample's IDs are merged, and each goes to the core that its row mod CORES names. */
static void count_need(const Samples *samples, const int *rows, Expected *expected)
{
    for (int first = 0; first < SAMPLES; first += BATCH / CORES) {
        int ids[CORES] = {0}, unique[CORES] = {0}, last_sample[VOCAB] = {0};
        for (int sample = first; sample < MIN(first + BATCH / CORES, SAMPLES); sample++) {
            for (int i = samples->offsets[sample]; i < samples->offsets[sample + 1]; i++) {
                int core = rows[i] % CORES;
                ids[core] += last_sample[rows[i]] != sample + 1;
                unique[core] += last_sample[rows[i]] == 0;
                last_sample[rows[i]] = sample + 1;
                expected->max_ids = MAX(expected->max_ids, ids[core]);
                expected->max_unique_ids = MAX(expected->max_unique_ids, unique[core]);
            }
        }
    }
}

static ScWorkload *workload_of_form(const Expected *expected, const char *data_keys,
                                    const char *feature_keys)
{
    g_autofree char *text = g_strdup_printf(
        "{machine: v5p, batch_size: %d, data: {path: d, %s}, tables: [{name: items, vocab: %d, "
        "width: 8}], features: [{name: items, ids: %s, %s}]}",
        BATCH, data_keys, VOCAB, expected->kind, feature_keys);
    test_write("w.yaml", text);
    return workload_of("%s", text);
}

static void check_file(const Expected *expected, const char *data_keys, const char *feature_keys)
{
    Reading reading = read_all(workload_of_form(expected, data_keys, feature_keys));
    ck_assert_msg(strcmp(reading.text, expected->text) == 0, "%.200s from %.200s", reading.text,
                  test_read("d"));
    ck_assert_str_eq(reading.warnings, "");
    const cJSON *observed =
        test_json(test_scsim_json(0, "limits w.yaml --horizon 0"), "stacks.0.observed");
    ck_assert_double_eq(test_json_number(observed, "max_ids_per_partition"), expected->max_ids);
    ck_assert_double_eq(test_json_number(observed, "max_unique_ids_per_partition"),
                        expected->max_unique_ids);
}

START_TEST(every_form_gives_the_same_limits)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(GString) text = g_string_new(NULL);
    bool hashes = _i % 2 == 1;
    Samples samples = {0};
    int rows[SAMPLES * LONGEST], count = 0;
    for (int sample = 0; sample < SAMPLES; samples.offsets[++sample] = count) {
        g_string_append(text, sample > 0 ? ";" : "");
        for (int i = 0, length = g_rand_int_range(random, 0, LONGEST + 1); i < length;
             i++, count++) {
            int id = g_rand_int_range(random, 0, g_rand_boolean(random) ? 20 : VOCAB);
            g_autofree char *digits = g_strdup_printf("%d", id);
            samples.ids[count] = id;
            rows[count] = hashes ? hashed(digits) : id;
            g_string_append_printf(text, "%s%d", i > 0 ? " " : "", rows[count]);
        }
    }
    Expected expected = {hashes ? "text" : "decimal", .text = text->str};
    count_need(&samples, rows, &expected);

    for (size_t form = 0; form < G_N_ELEMENTS(texts); form++) {
        write_text(&samples, form);
        check_file(&expected, texts[form].data_keys, texts[form].feature_keys);
    }
    for (int padded = 0; padded < 2; padded++) {
        write_arrays(&samples, padded);
        check_file(&expected, "", "padding_id: -1");
    }
    for (RecordForm form = 0; form < RECORD_FORMS; form++) {
        write_records(&samples, form);
        check_file(&expected, "", "");
    }
    ScWorkload *workload = workload_of_form(&expected, "", "");
    use_arrow_lists(workload, SAMPLES, samples.offsets, samples.ids);
    ck_assert_str_eq(read_all(workload).text, expected.text);
}

void add_form_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_form_gives_the_same_limits, 0, 2);
}
