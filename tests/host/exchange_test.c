/* Limits files, FDO statistics and Python. */
#include <string.h>

#include "sim/input/npy.h"
#include "tests/host/limits_suite.h"

static void assert_compiled(const char *file, int ids, int unique_ids)
{
    const cJSON *stack =
        test_json(test_scsim_json(0, "check w.yaml --set limits_file=%s", file), "stacks.0");
    assert_json(stack, "compiled.max_ids_per_partition", ids);
    assert_json(stack, "compiled.max_unique_ids_per_partition", unique_ids);
}

START_TEST(what_is_written_is_read_back_and_runs)
{
    static const char *const cases[][2] = {
        {"--write", "l.yaml"}, {"--write", "l.json"}, {"--fdo", "l.csv"}, {"--fdo", "l.npz"}};
    assert_exit(test_scsim("limits w.yaml --horizon 0 %s %s", cases[_i][0], cases[_i][1]), 0, "");
    assert_compiled(cases[_i][1], 5, 4);
    const cJSON *report =
        test_scsim_json(0, "run w.yaml --verify --set limits_file=%s", cases[_i][1]);
    assert_json(report, "stacks.0.dropped_ids", 0);
    assert_json(report, "stacks.0.buffer_size", 16);
    ck_assert_int_eq(cJSON_GetArraySize(test_json(report, "warnings")), 0);
}
END_TEST

static void write_two_tables(void)
{
    test_write("w.yaml", "machine: {preset: v6e, chips: 2}\nbatch_size: 8\ndata: {path: data.csv, "
                         "list_separator: '|'}\n"
                         "tables: {t: {vocab: 100, width: 8}, u: {vocab: 100, width: 8}}\n"
                         "features: [{name: g, table: u}, {name: f, table: t}]\n");
}

START_TEST(a_limits_file_is_refused_for_another_job)
{
    static const char *const cases[][2] = {
        {"batch_size=16", "batch_size was 8, and here it is 16"},
        {"machine.chips=4", "SparseCores was 4, and here it is 8"},
        {"machine={preset: v5p, chips: 1}", "in a device was 2, and here it is 4"},
        {"stacking=off", "no stack here is [u, t]"},
        {"stacking=[[t, u]]", "no stack here is [u, t]"},
        {"rotation=1", "rotation was 2, and here it is 1"},
        {"tables.t.max_ids_per_partition=9", "ignores its tables' limits"},
    };
    write_two_tables();
    const char *file = _i % 2 == 0 ? "l.yaml" : "l.json";
    assert_exit(test_scsim("limits w.yaml --write %s", file), 0, "");
    assert_exit(test_scsim("check w.yaml --set limits_file=%s", file), 0, "");
    assert_exit(test_scsim("check w.yaml --set limits_file=%s --set '%s'", file, cases[_i][0]), 2,
                cases[_i][1]);
}
END_TEST

START_TEST(a_setting_comes_before_the_file)
{
    assert_exit(test_scsim("limits w.yaml --horizon 0 --write l.yaml --fdo l.csv"), 0, "");
    assert_compiled("l.yaml --set max_ids_per_partition=99", 99, 4);
    assert_compiled("l.csv --set max_unique_ids_per_partition=7", 5, 7);
    assert_compiled("l.yaml --set tables.t.max_ids_per_partition=6 --set max_ids_per_partition=99",
                    6, 4);
}
END_TEST

START_TEST(a_file_that_names_no_job_is_taken_as_it_is)
{
    test_write("old.yaml",
               "format: 1\nstacks:\n  - tables: [\"t\"]\n    max_ids_per_partition: 5\n"
               "    max_unique_ids_per_partition: 4\n    suggested_coo_buffer_size: 32\n");
    assert_compiled("old.yaml --set batch_size=8", 5, 4);
}
END_TEST

START_TEST(each_snippet_has_its_own_librarys_stacks)
{
    write_two_tables();
    TestRun jax =
        test_scsim("limits w.yaml --emit jax --set rotation=3 --set features.f.padding_id=0");
    assert_contains(jax.out, "ROTATION = 3\n");
    assert_contains(jax.out, "\"u_t\": ");
    assert_contains(jax.out, "\"f\": dict(vocab=100, padding_id=0),");
    TestRun tensorflow = test_scsim("limits w.yaml --emit tensorflow --set rotation=3");
    assert_exit(tensorflow, 0, "TensorFlow cannot follow the workload's `rotation`");
    assert_contains(tensorflow.out, "\"t_u\": ");
    ck_assert_ptr_null(strstr(tensorflow.out, "prepare_ids"));
    assert_exit(test_scsim("limits w.yaml --set library=keras --set rotation=3"), 2,
                "keras-rs always rotates");
}
END_TEST

START_TEST(fdo_files_have_the_librarys_form)
{
#define DROPPING "limits w.yaml --set max_ids_per_partition=3 --set allow_id_dropping=true "
    ck_assert_str_eq(test_scsim(DROPPING "--fdo -").out, "key,values\r\n"
                                                         "t_max_ids,5 2\r\n"
                                                         "t_max_unique_ids,4 2\r\n"
                                                         "t_required_buffer_size,16 16\r\n"
                                                         "t_id_drop_counters,3\r\n");
    assert_exit(test_scsim(DROPPING "--fdo s.npz"), 0, "");
    g_autoptr(GPtrArray) arrays = sc_npz_load(test_path("s.npz"), SC_NPY_AS_STORED, NULL);
    const ScArray *first = g_ptr_array_index(arrays, 0), *last = g_ptr_array_index(arrays, 3);
    ck_assert_str_eq(first->name, "t_max_ids");
    ck_assert(first->type == SC_NPY_I64 && first->rank == 1 && last->rank == 0);
    ck_assert_mem_eq(first->data, ((int64_t[]){5, 2}), 2 * sizeof(int64_t));
}
END_TEST

START_TEST(fdo_csv_is_read_as_users_save_it)
{
    static const char *const forms[] = {
        "key,values\r\nt_max_ids,7 2\r\nt_max_ids,1 9\r\nt_max_unique_ids,6 1\r\n",
        "\xef\xbb\xbfKey, Values\n\nt_max_ids , 9  2 \n,\nt_max_unique_ids,6 1",
        "\"key\",\"values\"\r\"t_max_ids\",\"9 2\"\r\"t_max_unique_ids\",\"6\"\r",
        "key;values;\nt_max_ids;9 2;\n;;\nt_max_unique_ids\t6\n",
        "t_max_ids,9\nother_max_ids,99\nt_max_unique_ids,6\nt_id_drop_counters,5000000000\n",
    };
    test_write("s.CSV", forms[_i]);
    assert_compiled("s.CSV", 9, 6);
}
END_TEST

START_TEST(bad_fdo_files_are_refused)
{
    static const char *const cases[][2] = {
        {"key,values\nt_max_id,1\n", "s.csv:2: key \"t_max_id\" is not an FDO statistic"},
        {"key,values\nt_max_ids,1.5\n", "s.csv:2: \"1.5\" is not a whole number"},
        {"t_max_ids,1,2\n", "is not an FDO statistic"},
        {"t_max_ids,-1\n", "counts from 0"},
        {"t_max_ids,\"\"\n", "one or more counts"},
        {"t_max_ids,3000000000\n", "counts from 0"},
        {"t_max_ids,\n", "s.csv:1: expected a key, a comma and its values"},
        {"u_max_ids,1\n", "is about other stacks, such as u; the workload's first is t"},
        {"key,values\n", "holds no FDO statistics"},
    };
    test_write("s.csv", cases[_i][0]);
    assert_exit(test_scsim("check w.yaml --set limits_file=s.csv"), 2, cases[_i][1]);
}
END_TEST

START_TEST(a_folder_gives_the_newest_file_of_each_process)
{
    test_write("fdo/fdo_stats_0_999.csv", "t_max_ids,50\nt_max_unique_ids,50\n");
    test_write("fdo/fdo_stats_0_1000.csv", "t_max_ids,9\nt_max_unique_ids,2\n");
    test_write("fdo/notes.csv", "not statistics");
    assert_exit(test_scsim("limits w.yaml --fdo fdo/fdo_stats_1_5.npz"), 0, "");
    assert_compiled("fdo", 9, 4);
}
END_TEST

START_TEST(statistics_must_match_the_job)
{
    assert_exit(test_scsim("limits w.yaml --fdo s.csv"), 0, "");
    assert_exit(test_scsim("check w.yaml --set limits_file=s.csv --set machine.chips=2"), 2,
                "recorded on another number of SparseCores than 4");
    test_write("half.csv", "t_max_ids,9\n");
    assert_exit(test_scsim("check w.yaml --set limits_file=half.csv"), 0, "lacks t_max_unique_ids");
}
END_TEST

START_TEST(statistics_of_no_stack_are_read_back)
{
    const char *file = _i == 0 ? "s.npz" : "s.csv";
#define REPLICATED "w.yaml --set tables.t.placement=tensorcore "
    assert_exit(test_scsim("limits " REPLICATED "--fdo %s", file), 0, "");
    assert_exit(test_scsim("check " REPLICATED "--set limits_file=%s", file), 0, "");
    assert_exit(test_scsim("check w.yaml --set limits_file=%s", file), 2,
                "holds no FDO statistics");
}
END_TEST

START_TEST(python_is_all_that_emit_prints)
{
    static const char *const cases[][2] = {
        {"jax", "    required_buffer_size_per_sc={\n        \"t\": 16,\n"},
        {"keras", "\"t\": dict(max_ids_per_partition=5, max_unique_ids_per_partition=4),"},
        {"tensorflow", "    max_unique_ids_per_table={\n        \"t\": 4,\n"},
    };
    TestRun run = test_scsim("limits w.yaml --horizon 0 --emit %s", cases[_i][0]);
    ck_assert(g_str_has_prefix(run.out, "# From `scsim limits`"));
    ck_assert_ptr_null(strstr(run.out, "Set these limits"));
    assert_contains(run.out, cases[_i][1]);
}
END_TEST

START_TEST(a_hostile_name_stays_text)
{
#define NAME "\"=1+1,\\\"<script>\\\\\\u00e9\""
    test_write("w.yaml", "machine: {preset: v6e, chips: 1}\nbatch_size: 4\n"
                         "data: {path: data.csv, list_separator: '|'}\n"
                         "tables: [{name: " NAME ", vocab: 100, width: 8}]\n"
                         "features: [{name: f, table: " NAME "}, {name: g, table: " NAME "}]\n");
    TestRun run = test_scsim(
        "limits w.yaml --horizon 0 --explain --emit jax --write l.yaml --fdo l.csv --html l.html");
    assert_contains(run.out, NAME ": 5,");
    assert_contains(test_read("l.csv"), "\n\"'=1+1,\"\"<script>\\\xc3\xa9_max_ids\",5 2");
    ck_assert_ptr_null(strstr(test_read("l.html"), "\"<script>"));
    assert_compiled("l.yaml", 5, 4);
    assert_compiled("l.csv", 5, 4);
}
END_TEST

void add_exchange_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "exchange");
    tcase_add_checked_fixture(tests, write_small_workload, NULL);
    tcase_add_loop_test(tests, what_is_written_is_read_back_and_runs, 0, 4);
    tcase_add_loop_test(tests, a_limits_file_is_refused_for_another_job, 0, 7);
    tcase_add_test(tests, a_setting_comes_before_the_file);
    tcase_add_test(tests, a_file_that_names_no_job_is_taken_as_it_is);
    tcase_add_test(tests, each_snippet_has_its_own_librarys_stacks);
    tcase_add_test(tests, fdo_files_have_the_librarys_form);
    tcase_add_loop_test(tests, fdo_csv_is_read_as_users_save_it, 0, 5);
    tcase_add_loop_test(tests, bad_fdo_files_are_refused, 0, 9);
    tcase_add_test(tests, a_folder_gives_the_newest_file_of_each_process);
    tcase_add_test(tests, statistics_must_match_the_job);
    tcase_add_loop_test(tests, statistics_of_no_stack_are_read_back, 0, 2);
    tcase_add_loop_test(tests, python_is_all_that_emit_prints, 0, 3);
    tcase_add_test(tests, a_hostile_name_stays_text);
}
