#include "tests/run/fixtures.h"

#include <math.h>

#include "config/dense_layers.h"
#include "sim/compile/builtin_programs.h"
#include "sim/input/npy.h"

const char *const optimizer_names[8] = {"sgd",  "adagrad", "adam", "adagrad_momentum",
                                        "ftrl", "laprop",  "f2a",  "rowwise_adagrad"};

typedef struct Owned {
    void *thing;
    GDestroyNotify destroy;
    struct Owned *earlier;
} Owned;

static Owned *latest;

static void free_owned(void)
{
    while (latest != NULL) {
        g_autofree Owned *owned = latest;
        latest = owned->earlier;
        owned->destroy(owned->thing);
    }
}

void *own(void *thing, GDestroyNotify destroy)
{
    ck_assert_ptr_nonnull(thing);
    if (latest == NULL)
        ck_assert_int_eq(atexit(free_owned), 0);
    latest = g_memdup2(&(Owned){thing, destroy, latest}, sizeof *latest);
    return thing;
}

ScWorkload *example_workload(const char *path, const char *const *settings)
{
    return OWN(sc_workload_load(test_source_path(path), settings, NULL), sc_workload_free);
}

ScWorkload *workload_of(const char *yaml, const char *settings, ...)
{
    va_list arguments;
    va_start(arguments, settings);
    g_autofree char *joined = g_strdup_vprintf(settings, arguments);
    va_end(arguments);
    g_auto(GStrv) list = g_strsplit(g_strstrip(joined), ";", -1);
    for (char **setting = list; *setting != NULL; setting++)
        g_strstrip(*setting);
    GError *error = NULL;
    ScWorkloadFile *document = sc_workload_file_parse(yaml, -1, test_path("w.yaml"), &error);
    assert_no_error(error);
    ScWorkload *workload =
        sc_workload_new(OWN(document, sc_workload_file_free), (const char *const *)list, &error);
    assert_no_error(error);
    return OWN(workload, sc_workload_free);
}

#define ONE_OF(random, ...)                                                                        \
    ((const char *[]){__VA_ARGS__}[g_rand_int_range(                                               \
        random, 0, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))])

static const char *random_optimizer(GRand *random)
{
    return ONE_OF(
        random, "name: sgd", "name: sgd, min_value: 0.01, max_value: 0.1", "name: adagrad",
        "name: adam", "name: adam, beta1: 0.5, beta2: 0.7, epsilon: 0.01", "name: adagrad_momentum",
        "name: adagrad_momentum, use_nesterov: true, beta2: 0.9, exponent: 3", "name: ftrl",
        "name: ftrl, l1: 0.1, l2: 0.2, beta: 0.3, learning_rate_power: -0.3",
        "name: ftrl, l1: 0.1, l2: 0.2, beta: 0.3, multiply_linear_by_learning_rate: true",
        "name: laprop", "name: f2a", "name: f2a, l1: 0.1, l2: 0.2, rho: 2, max_lr_multiplier: 3",
        "name: rowwise_adagrad");
}

static void append_tables(GString *yaml, GRand *random, int count, bool training)
{
    const char *optimizer = random_optimizer(random);
    const char *dtype = ONE_OF(random, "f32", "f32", "bf16", "f16", training ? "f32" : "int8");
    const char *width = NULL;
    g_string_append(yaml, "tables:\n");
    for (int i = 0; i < count; i++) {
        if (width == NULL || g_rand_boolean(random))
            width = ONE_OF(random, "1", "3", "5", "8", "12", "16", "40", "128", "200");
        bool quantized = strcmp(dtype, "int8") != 0 && g_rand_int_range(random, 0, 8) == 0;
        g_string_append_printf(
            yaml, "- {name: t%d, vocab: %s, width: %s, dtype: %s, optimizer: {%s}%s%s}\n", i,
            ONE_OF(random, "1", "7", "300", "5000", "3000000"), width, dtype, optimizer,
            quantized ? ", quantization: {num_buckets: 33, low: -0.3, high: 0.2}" : "",
            i == 2 && g_rand_boolean(random) ? ", placement: tensorcore" : "");
    }
}

static void append_features(GString *yaml, GRand *random, int tables)
{
    const char *combiner = ONE_OF(random, "sum", "mean", "sqrtn");
    g_string_append(yaml, "features:\n");
    for (int i = 0, count = tables + g_rand_int_range(random, 0, 2); i < count; i++)
        g_string_append_printf(
            yaml, "- {name: f%d, table: t%d, combiner: %s, generate: {%s, ids_per_sample: %s}}\n",
            9 - i, i % tables, combiner,
            ONE_OF(random, "distribution: uniform", "distribution: zipf, exponent: 1.2"),
            ONE_OF(random, "1", "4, lengths: poisson", "9, lengths: geometric, empty_share: 0.3"));
}

char *random_workload(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    static const char *const presets[] = {"v4", "v5p", "v6e", "7x"};
    GString *yaml = g_string_new(NULL);
    const int chips = g_rand_int_range(random, 1, 5), tables = g_rand_int_range(random, 1, 4);
    const bool training = g_rand_int_range(random, 0, 3) > 0;
    g_string_append_printf(yaml, "machine: {preset: %s, chips: %d}\n", presets[seed % 4], chips);
    g_string_append_printf(yaml, "batch_size: %d\n", 4 * chips * g_rand_int_range(random, 1, 40));
    g_string_append_printf(yaml, "seed: %u\nsteps: 3\nmode: %s\n", seed,
                           training ? "train" : "inference");
    g_string_append_printf(yaml, "max_ids_per_partition: %s\n", ONE_OF(random, "7", "40", "2000"));
    g_string_append_printf(yaml, "max_unique_ids_per_partition: %s\nallow_id_dropping: true\n",
                           ONE_OF(random, "5", "30", "1000"));
    g_string_append(yaml, ONE_OF(random, "", "minibatching: vocab\n", "minibatching: sample\n"));
    g_string_append(yaml, ONE_OF(random, "", "", "stacking: off\n"));
    g_string_append(yaml, ONE_OF(random, "", "pipelining: true\n"));
    g_string_append(yaml, ONE_OF(random, "", "", "gather_operand: hbm\n"));
    g_string_append(yaml, ONE_OF(random, "", "packed_narrow_rows: true\n"));
    g_string_append(yaml, ONE_OF(random, "", "dense: {forward_us: 30, backward_us: 50}\n"));
    g_string_append_printf(yaml, "kernel: {long_run_chunk: %s,", ONE_OF(random, "0", "4", "256"));
    g_string_append_printf(yaml, " sort_in_forward: %s,", ONE_OF(random, "false", "true"));
    g_string_append_printf(yaml, " work_stealing: %s,", ONE_OF(random, "false", "true"));
    g_string_append_printf(yaml, " bounds_check: %s,", ONE_OF(random, "off", "separate", "fused"));
    g_string_append_printf(yaml, " stage_bytes: %s}\n", ONE_OF(random, "32", "2000", "32768"));
    append_tables(yaml, random, tables, training);
    append_features(yaml, random, tables);
    if (seed % 3 == 0)
        g_string_append(yaml, "- {name: f0, table: t0, combiner: none, max_sequence_length: 3, "
                              "long_sequences: keep_last,\n"
                              "   generate: {ids_per_sample: 2, lengths: poisson}}\n");
    return g_string_free(yaml, false);
}

static int64_t width_of(const Captured *captured, int table)
{
    return captured->workload->tables[table].width;
}

static bool keep_activations(void *data, int feature, const float *values,
                             GError **error G_GNUC_UNUSED)
{
    Captured *captured = data;
    const ScWorkload *workload = captured->workload;
    g_array_append_vals(captured->activations[feature], values,
                        workload->batch_size * sc_floats_per_sample(workload, feature));
    return true;
}

static bool keep_rows(void *data, int table, const float *values, int64_t count,
                      GError **error G_GNUC_UNUSED)
{
    Captured *captured = data;
    g_array_append_vals(captured->tables[table], values, count * width_of(captured, table));
    return true;
}

GArray **new_float_arrays(int count)
{
    GArray **arrays = own(g_new(GArray *, count), g_free);
    for (int i = 0; i < count; i++)
        arrays[i] = OWN(g_array_new(false, false, sizeof(float)), g_array_unref);
    return arrays;
}

ScResult *run_with(const ScWorkload *workload, ScRunOptions options)
{
    options.threads = MAX(options.threads, 1);
    return OWN(sc_simulate(workload, &options), sc_result_free);
}

Captured run_capturing(const ScWorkload *workload, ScRunOptions options)
{
    Captured captured = {workload, NULL, new_float_arrays(workload->feature_count),
                         new_float_arrays(workload->table_count)};
    ScValueSink sink = {keep_activations, keep_rows, &captured};
    options.values = &sink;
    captured.result = run_with(workload, options);
    assert_no_error(captured.result->error);
    return captured;
}

ScResult *run_timing(const ScWorkload *workload)
{
    ScResult *result = run_with(workload, (ScRunOptions){.timing_only = true});
    assert_no_error(result->error);
    return result;
}

ScResult *run_verifying(const ScWorkload *workload)
{
    return run_with(workload, (ScRunOptions){.verify = true});
}

double largest_difference(const GArray *a, const GArray *b)
{
    ck_assert_uint_eq(a->len, b->len);
    ck_assert_uint_gt(a->len, 0);
    double largest = 0;
    for (guint i = 0; i < a->len; i++) {
        double difference = fabs((double)g_array_index(a, float, i) - g_array_index(b, float, i));
        largest = isnan(difference) ? INFINITY : MAX(largest, difference);
    }
    return largest;
}

void write_weights(const char *name, const float *values, int64_t rows, int64_t width)
{
    FILE *file = fopen(test_path(name), "we");
    ck_assert_ptr_nonnull(file);
    sc_npy_write_header(file, SC_NPY_F32, 2, (int64_t[]){rows, width});
    ck_assert_int_eq(fwrite(values, width * sizeof *values, rows, file), rows);
    ck_assert_int_eq(fclose(file), 0);
}

void write_changed_program(const char *name, const char *marker, const char *replacement)
{
    g_autoptr(GBytes) text = sc_builtin_program(name);
    g_autofree char *pattern = g_strdup_printf("^.*\\Q%s\\E.*$", marker);
    g_autoptr(GRegex) line = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    const char *original = g_bytes_get_data(text, NULL);
    g_autofree char *changed = g_regex_replace(line, original, -1, 0, replacement, 0, NULL);
    ck_assert_msg(strcmp(changed, original) != 0, "%s has no line with '%s'", name, marker);
    g_autofree char *path = g_strconcat("own/", name, NULL);
    test_write(path, changed);
}
