#include "tests/host/fixtures.h"

#include <string.h>

void *kept(void *pointer)
{
    static GSList *all;
    all = g_slist_prepend(all, pointer);
    return pointer;
}

ScWorkload *workload_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *given = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text =
        g_strconcat(given, "\ndata: {path: data.csv, list_separator: '|'}\n", NULL);
    GError *error = NULL;
    g_autoptr(ScWorkloadFile) document =
        sc_workload_file_parse(text, -1, test_path("w.yaml"), &error);
    assert_no_error(error);
    ScWorkload *workload = sc_workload_new(document, NULL, &error);
    assert_no_error(error);
    return kept(workload);
}

ScStacks *stacks_of(const ScWorkload *workload)
{
    GError *error = NULL;
    ScStacks *stacks = sc_stacks_new(workload, &error);
    assert_no_error(error);
    return kept(stacks);
}

static ScFeatureBatch parse_feature(const char *text, int64_t samples)
{
    ScFeatureBatch feature = {g_new0(uint32_t, samples + 1), g_new(int32_t, strlen(text) + 1),
                              strchr(text, ':') != NULL ? g_new(float, strlen(text)) : NULL};
    uint32_t count = 0;
    char *at = (char *)text;
    for (int64_t sample = 0; sample < samples; sample++) {
        for (at += strspn(at, " "); g_ascii_isdigit(*at); at += *at == '|') {
            feature.ids[count] = (int32_t)strtol(at, &at, 10);
            if (feature.weights != NULL)
                feature.weights[count] = *at == ':' ? strtof(at + 1, &at) : 1;
            count++;
        }
        feature.offsets[sample + 1] = count;
        at += *at == ',';
    }
    ck_assert_str_eq(at, "");
    return feature;
}

ScBatch *batch_of(const ScWorkload *workload, const char *const *features)
{
    ScBatch *batch = g_new0(ScBatch, 1);
    batch->samples = batch->real_samples = workload->batch_size;
    batch->feature_count = workload->feature_count;
    batch->features = g_new(ScFeatureBatch, workload->feature_count);
    for (int f = 0; f < workload->feature_count; f++)
        batch->features[f] =
            parse_feature(features[f], batch->samples * workload->features[f].rows_per_sample);
    return kept(batch);
}

bool has_warning(const GPtrArray *warnings, const char *part)
{
    for (guint i = 0; i < warnings->len; i++)
        if (strstr(g_ptr_array_index(warnings, i), part) != NULL)
            return true;
    return false;
}
