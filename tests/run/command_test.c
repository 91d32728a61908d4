/* scsim run and scsim check, as a user calls them. */
#include <math.h>

#include "sim/input/npy.h"
#include "tests/run/fixtures.h"

static const char tiny[] = "machine: {preset: v5p, chips: 1}\n"
                           "batch_size: 4\n"
                           "data: {path: d.csv, list_separator: '|'}\n"
                           "tables: [{name: t, vocab: 6, width: 2, weights: w.npy}]\n"
                           "features: [{name: ids, table: t}]\n";

static void write_tiny(void)
{
    test_write("w.yaml", tiny);
    test_write("d.csv", "ids\n0|1\n2\n3|3\n4\n5|1|1\n");
    write_weights("w.npy", (float[]){1, 10, 2, 20, 3, 30, 4, 40, 5, 50, 6, 60}, 6, 2);
}

static bool exists(const char *name)
{
    return g_file_test(test_path(name), G_FILE_TEST_EXISTS);
}

static void assert_array(const char *name, int64_t rows, const float *expected)
{
    GError *error = NULL;
    g_autoptr(ScArray) array = sc_npy_load(test_path(name), SC_NPY_AS_STORED, &error);
    assert_no_error(error);
    ck_assert(array->type == SC_NPY_F32 && array->rank == 2 && array->shape[1] == 2);
    ck_assert_int_eq(array->shape[0], rows);
    ck_assert_mem_eq(array->data, expected, array->count * sizeof *expected);
}

static void run_golden_case(const char *folder)
{
    static const char *const fields[] = {"tables",
                                         "observed.max_ids_per_partition",
                                         "observed.max_unique_ids_per_partition",
                                         "dropped_ids",
                                         "minibatches",
                                         "required_buffer_size"};
    g_autofree char *path = g_build_filename(folder, "expected.json", NULL);
    const cJSON *expected = test_json(test_read_json(path), "stacks");
    const cJSON *actual = test_json(
        test_scsim_json(0, "run '%s/workload.yaml' --verify --threads 1", folder), "stacks");
    ck_assert_int_eq(cJSON_GetArraySize(actual), cJSON_GetArraySize(expected));
    for (expected = expected->child, actual = actual->child; expected != NULL;
         expected = expected->next, actual = actual->next)
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            ck_assert_msg(
                cJSON_Compare(test_json(expected, fields[i]), test_json(actual, fields[i]), true),
                "%s: %s differs", folder, fields[i]);
}

static void run_golden_cases(const char *root, const char *prefix)
{
    g_autoptr(GDir) dir = g_dir_open(root, 0, NULL);
    int cases = 0;
    for (const char *name = g_dir_read_name(dir); name != NULL; name = g_dir_read_name(dir)) {
        g_autofree char *folder = g_build_filename(root, name, NULL);
        if (g_str_has_prefix(name, prefix) && g_file_test(folder, G_FILE_TEST_IS_DIR)) {
            run_golden_case(folder);
            cases++;
        }
    }
    ck_assert_int_gt(cases, 0);
}

START_TEST(synthetic_golden_cases_give_the_librarys_counts)
{
    run_golden_cases(test_source_path("tests/host/golden"), "");
}
END_TEST

START_TEST(real_golden_cases_give_the_librarys_counts)
{
    const char *root = test_shared_path("golden");
    if (root != NULL)
        run_golden_cases(root, "real_");
}
END_TEST

START_TEST(real_baskets_say_what_they_need_and_then_run)
{
    const char *path = test_shared_path("data/retail_baskets.csv");
    if (path == NULL)
        return;
    test_write("w.yaml", "machine: {preset: v5p, chips: 2}\nbatch_size: 1024\nstacking: off\n"
                         "tables: [{name: country, vocab: 36, width: 8},\n"
                         "         {name: customer, vocab: 2588, width: 8},\n"
                         "         {name: items, vocab: 3480, width: 16}]\n"
                         "features: [country, customer, items]\n");
    g_autofree char *run =
        g_strdup_printf("run w.yaml --set \"data={path: '%s', list_separator: '|'}\"", path);
    const cJSON *refused = test_scsim_json(4, "%s", run);
    assert_contains(test_json_string(refused, "error.message"), "631");
    assert_contains(test_json_string(refused, "error.message"), "214");
    const cJSON *report =
        test_scsim_json(0,
                        "%s --verify --set tables.items.max_ids_per_partition=631 "
                        "--set tables.items.max_unique_ids_per_partition=214",
                        run);
    ck_assert_double_eq(test_json_number(report, "lookups"), 202561);
    ck_assert_double_eq(test_json_number(report, "steps"), 8);
}
END_TEST

START_TEST(real_hex_columns_run_and_verify)
{
    const char *path = test_shared_path("data/criteo_5k.tsv");
    if (path == NULL)
        return;
    g_autoptr(GString) yaml = g_string_new("machine: {preset: v5p, chips: 2}\nbatch_size: 1024\n"
                                           "max_ids_per_partition: auto\n"
                                           "max_unique_ids_per_partition: auto\n");
    g_string_append_printf(yaml, "data: {path: '%s', header: false}\ntables:\n", path);
    for (int i = 0; i < 26; i++)
        g_string_append_printf(yaml, "- {name: c%d, vocab: 100000, width: 16}\n", i);
    g_string_append(yaml, "features:\n");
    for (int i = 0; i < 26; i++)
        g_string_append_printf(yaml, "- {name: c%d, column: %d, ids: hex, out_of_range: mod}\n", i,
                               15 + i);
    test_write("w.yaml", yaml->str);
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "run w.yaml --verify"), "lookups"),
                        115357);
}
END_TEST

START_TEST(a_dump_has_the_activations_in_input_order)
{
    write_tiny();
    assert_exit(test_scsim("run w.yaml --dump out"), 0, "");
    assert_array("out/activations/ids.npy", 8, (float[16]){3, 30, 3, 30, 8, 80, 5, 50, 10, 100});
    ck_assert(!exists("out/tables"));
}
END_TEST

START_TEST(a_dump_keeps_the_positions_of_a_sequence)
{
    write_tiny();
    test_write("lists.csv", "ids\n1|2\n3\n4|0|1\n5\n");
    assert_exit(
        test_scsim(
            "run w.yaml --dump out --set data.path=lists.csv "
            "--set 'features=[{name: ids, table: t, combiner: none, max_sequence_length: 3}]'"),
        0, "");
    g_autoptr(ScArray) array = sc_npy_load(test_path("out/activations/ids.npy"), SC_NPY_F32, NULL);
    const float expected[4][3][2] = {
        {{2, 20}, {3, 30}}, {{4, 40}}, {{5, 50}, {1, 10}, {2, 20}}, {{6, 60}}};
    ck_assert_str_eq(own(sc_array_shape_text(array), g_free), "[4, 3, 2]");
    ck_assert_mem_eq(array->data, expected, sizeof expected);
}
END_TEST

START_TEST(a_dump_has_the_trained_tables_and_stays_in_its_folder)
{
    write_tiny();
    assert_exit(test_scsim("run w.yaml --dump out --set mode=train --set steps=1 "
                           "--set tables.t.optimizer.learning_rate=0.25 "
                           "--set 'features=[{name: ../up, column: ids, table: t}]'"),
                0, "");
    assert_array("out/tables/t.npy", 6,
                 (float[]){0.25F, 2.5F, 1.25F, 12.5F, 2.25F, 22.5F, 0, 0, 3.75F, 37.5F, 6, 60});
    ck_assert(exists("out/activations/..%2Fup.npy"));
}
END_TEST

static const struct {
    const char *arguments;
    int exit_code;
    const char *status, *part;
} failures[] = {
    {"--set max_ids_per_partition=100000", 3, "spmem_overflow", "do not fit in TileSpmem"},
    {"--set data.path=long.csv --set max_unique_ids_per_partition=1", 4, "limit_exceeded",
     "step 1"},
    {"--set data.path=long.csv --set max_unique_ids_per_partition=1 "
     "--set max_ids_per_partition=100000",
     3, "spmem_overflow", "max_unique_ids_per_partition"},
    {"--set data.path=bad.csv", 2, "bad_input", "bad.csv:7"},
    {"--set programs=own", 5, "fault", "step 0, forward pass of stack t"},
    {"--timing-only", 2, "bad_input", "--dump needs the values"},
    {"--sample 0", 2, "bad_input", "--sample needs a whole number"},
    {"--trace-tiles some", 2, "bad_input", "--trace-tiles needs a whole number"},
    {"--set mode=train --set 'tables=[{name: t, vocab: 100000000, width: 64}]'", 2, "bad_input",
     "--dump would write at least 23.8 GiB"},
};

START_TEST(a_failure_writes_its_report_and_nothing_else)
{
    write_tiny();
    test_write("long.csv", "ids\n0\n0\n0\n0\n0|4\n");
    test_write("bad.csv", "ids\n0\n0\n0\n0\n0\n6\n");
    write_changed_program("forward.s", "main:", "\\0\ntrap 7");
    const char *earlier = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[]}";
    test_write("trace.json", earlier);
    const cJSON *report = test_scsim_json(
        failures[_i].exit_code, "run w.yaml --trace trace.json --html page.html --dump out %s",
        failures[_i].arguments);
    ck_assert_str_eq(test_json_string(report, "status"), failures[_i].status);
    assert_contains(test_json_string(report, "error.message"), failures[_i].part);
    ck_assert_str_eq(test_read("trace.json"), earlier);
    ck_assert(!exists("page.html") && !exists("out"));
}
END_TEST

START_TEST(the_nan_check_names_the_first_sample)
{
    write_tiny();
    test_write("root.s", "optimizer: vfsub v5, v1, 4.0\nvfmul v5, v5, v1\nvfsqrt v0, v5\nret\n");
    if (_i == 0)
        write_weights("w.npy", (float[12]){[7] = NAN}, 6, 2);
    else /* only the gradient of ID 2 lies between 0 and 4 */
        write_weights("w.npy", (float[12]){[4] = 1}, 6, 2);
    TestRun run = test_scsim("run w.yaml --set checks.nan=true --set mode=train --set "
                             "tables.t.optimizer.program=root.s");
    assert_exit(
        run, 5,
        _i == 0 ? "forward pass of stack t: NaN first in sample 2 of feature ids, through ID 3"
                : "backward pass of stack t: NaN first in sample 1 of feature ids, through ID 2");
    assert_contains(run.err, _i == 0 ? "combine.s:" : "root.s:3");
}
END_TEST

static int count_events(const cJSON *trace, const char *prefix, double *last_end_us)
{
    int count = 0;
    for (const cJSON *event = test_json(trace, "traceEvents")->child; event; event = event->next) {
        if (strcmp(test_json_string(event, "ph"), "X") != 0)
            continue;
        count += g_str_has_prefix(test_json_string(event, "name"), prefix);
        *last_end_us =
            MAX(*last_end_us, test_json_number(event, "ts") + test_json_number(event, "dur"));
    }
    return count;
}

START_TEST(the_trace_spans_the_run_and_shows_each_stage)
{
    const cJSON *report = test_scsim_json(
        0,
        "run '%s' --trace trace.json --set steps=3 --set pipelining=%s --set dense.forward_us=50 "
        "--set minibatching=vocab --set max_ids_per_partition=40",
        test_source_path("workloads/shop.yaml"), _i == 0 ? "false" : "true");
    const cJSON *trace = test_read_json("trace.json");
    double end_us = 0;
    ck_assert_int_eq(count_events(trace, "preprocess", &end_us), 3);
    ck_assert_int_eq(count_events(trace, "transfer", &end_us), 3);
    ck_assert_int_eq(count_events(trace, "backward items", &end_us), 3L * 8);
    ck_assert_int_eq(count_events(trace, "drain", &end_us), _i * 2L * 8);
    ck_assert_int_gt(count_events(trace, "minibatch 1", &end_us), 0);
    ck_assert_double_eq_tol(end_us, test_json_number(report, "seconds") * 1e6, 0.01);
}
END_TEST

START_TEST(check_agrees_with_run_and_reads_no_data)
{
    write_tiny();
    const cJSON *run = test_scsim_json(0, "run w.yaml --set mode=train");
    const cJSON *check =
        test_scsim_json(0, "check w.yaml --set mode=train --set data.path=none.csv");
    static const char *const fields[] = {"stacks.0.compiled", "stacks.0.spmem",
                                         "stacks.0.hbm_stack", "hbm.table_bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        ck_assert(cJSON_Compare(test_json(run, fields[i]), test_json(check, fields[i]), true));
    assert_exit(test_scsim("check w.yaml --set max_ids_per_partition=99999"), 3, "TileSpmem");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-command");
    TCase *data = test_case(suite, "data");
    tcase_add_test(data, synthetic_golden_cases_give_the_librarys_counts);
    tcase_add_test(data, real_golden_cases_give_the_librarys_counts);
    tcase_add_test(data, real_baskets_say_what_they_need_and_then_run);
    tcase_add_test(data, real_hex_columns_run_and_verify);
    TCase *outputs = test_case(suite, "outputs");
    tcase_add_test(outputs, a_dump_has_the_activations_in_input_order);
    tcase_add_test(outputs, a_dump_keeps_the_positions_of_a_sequence);
    tcase_add_test(outputs, a_dump_has_the_trained_tables_and_stays_in_its_folder);
    tcase_add_loop_test(outputs, a_failure_writes_its_report_and_nothing_else, 0,
                        G_N_ELEMENTS(failures));
    tcase_add_loop_test(outputs, the_trace_spans_the_run_and_shows_each_stage, 0, 2);
    tcase_add_loop_test(outputs, the_nan_check_names_the_first_sample, 0, 2);
    tcase_add_test(outputs, check_agrees_with_run_and_reads_no_data);
    return suite;
}
