#include "tests/input/reading.h"

#include <xxhash.h>

ScWorkload *workload_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GError *error = NULL;
    ScWorkloadFile *document = sc_workload_file_parse(text, -1, test_path("w.yaml"), &error);
    ScWorkload *workload = document != NULL ? sc_workload_new(document, NULL, &error) : NULL;
    assert_no_error(error);
    return workload;
}

ScWorkload *workload_for(const char *path, const char *data_keys, const char *feature_keys)
{
    return workload_of("machine: {preset: v5p, sparsecores_per_chip: 2}\nbatch_size: 2\n"
                       "data: {path: '%s', %s}\ntables: [{name: t, vocab: 1000, width: 8}]\n"
                       "features: [{name: items, table: t, %s}]\n",
                       path, data_keys != NULL ? data_keys : "",
                       feature_keys != NULL ? feature_keys : "");
}

static void append_row(GString *text, const ScFeatureBatch *feature, int64_t row)
{
    for (uint32_t i = feature->offsets[row]; i < feature->offsets[row + 1]; i++) {
        g_string_append_printf(text, "%s%d", i > feature->offsets[row] ? " " : "", feature->ids[i]);
        if (feature->weights != NULL)
            g_string_append_printf(text, "*%g", (double)feature->weights[i]);
    }
}

static void append_sample(GString *text, const ScWorkload *workload, const ScBatch *batch,
                          int64_t sample)
{
    for (int i = 0; i < batch->feature_count; i++) {
        const ScFeatureBatch *feature = &batch->features[i];
        int64_t rows = sc_rows_per_sample(&workload->features[i].input);
        g_string_append(text, i > 0 ? " / " : "");
        for (int64_t row = sample * rows; row < (sample + 1) * rows; row++) {
            g_string_append(text, row > sample * rows ? "," : "");
            if (rows > 1 && feature->offsets[row] == feature->offsets[row + 1])
                g_string_append(text, "_");
            append_row(text, feature, row);
        }
    }
}

Reading read_all(const ScWorkload *workload)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScSource) source = sc_source_open(workload, &error);
    GString *text = g_string_new(NULL), *warnings = g_string_new(NULL);
    for (ScBatch *batch; source != NULL && (batch = sc_source_next(source, &error)) != NULL;) {
        for (int64_t sample = 0; sample < batch->real_samples; sample++) {
            g_string_append(text, batch->step + sample > 0 ? ";" : "");
            append_sample(text, workload, batch, sample);
        }
        for (int i = 0; i < batch->feature_count; i++) {
            int64_t rows = sc_rows_per_sample(&workload->features[i].input);
            ck_assert_uint_eq(batch->features[i].offsets[batch->real_samples * rows],
                              batch->features[i].offsets[batch->samples * rows]);
        }
        sc_batch_free(batch);
    }
    if (error != NULL) {
        ck_assert_int_eq(sc_status_of(error), SC_STATUS_BAD_INPUT);
        g_string_printf(text, "error: %s", error->message);
    }
    for (guint i = 0; source != NULL && i < sc_source_warnings(source)->len; i++)
        g_string_append_printf(warnings, "%s\n", (char *)sc_source_warnings(source)->pdata[i]);
    return (Reading){g_string_free(text, FALSE), g_string_free(warnings, FALSE),
                     source != NULL ? sc_source_counts(source) : (ScSourceCounts){0}};
}

const char *fixture(const char *name)
{
    return g_build_filename(test_source_path("tests/input/data"), name, NULL);
}

int hashed(const char *id)
{
    return (int)(XXH64(id, strlen(id), 0) % 1000);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("input");
    add_text_tests(test_case(suite, "text"));
    add_binary_tests(test_case(suite, "binary"));
    add_source_tests(test_case(suite, "source"));
    add_generator_tests(test_case(suite, "generators"));
    add_shuffle_tests(test_case(suite, "shuffle"));
    add_arrow_tests(test_case(suite, "arrow"));
    add_form_tests(test_case(suite, "forms"));
    add_init_tests(test_case(suite, "init"));
    add_real_data_tests(test_case(suite, "real_data"));
    return suite;
}
