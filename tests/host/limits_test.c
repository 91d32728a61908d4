#include <string.h>

#include "tests/host/limits_suite.h"

#define TIGHT "limits w.yaml --horizon 0 --set max_ids_per_partition=3 "

START_TEST(the_need_is_given_per_batch)
{
    const cJSON *stack = test_json(test_scsim_json(0, "limits w.yaml --horizon 0"), "stacks.0");
    g_autofree char *series =
        cJSON_PrintUnformatted(test_json(stack, "per_batch.max_ids_per_partition"));
    ck_assert_str_eq(series, "[3,5,1]");
    assert_json(stack, "need.max_ids_per_partition.median", 3);
    assert_json(stack, "need.max_ids_per_partition.p99", 5);
    assert_json(stack, "need.max_ids_per_partition.max_step", 1);
    assert_json(stack, "recommended.max_ids_per_partition", 5);
    assert_json(stack, "recommended.max_unique_ids_per_partition", 4);
    assert_json(stack, "recommended.suggested_coo_buffer_size", 32);
    assert_json(stack, "recompiles", 1);
    assert_json(stack, "steady_headroom", 1);
    ck_assert(cJSON_IsNull(test_json(stack, "first_overflow_step")));
}
END_TEST

/* In step 1, core 1 asks core 0 for 0, 2, 2, 6 and 8, the last of them twice. */
START_TEST(losses_are_told_by_feature)
{
    const cJSON *stack = test_json(
        test_scsim_json(0, TIGHT "--set allow_id_dropping=%s", _i ? "true" : "false"), "stacks.0");
    assert_json(stack, "dropped_ids", _i ? 3 : 0);
    assert_json(stack, "lost_ids", 3);
    assert_json(stack, "overflow_steps", 1);
    assert_json(stack, "first_overflow_step", 1);
    assert_json(stack, "features.0.lost_ids", 0);
    assert_json(stack, "features.1.ids", 6);
    assert_json(stack, "features.1.lost_ids", 3);
    assert_json(stack, "features.1.hit_samples", 2);
    assert_json(stack, "features.1.emptied_samples", 1);
    assert_json(stack, "features.1.first_hit_sample", 6);
}
END_TEST

START_TEST(the_answer_comes_first_on_the_screen)
{
    TestRun run = test_scsim(TIGHT);
    assert_exit(run, 0, "");
    g_auto(GStrv) lines = g_strsplit(run.out, "\n", -1);
    ck_assert(g_regex_match_simple("^ +t +5 +4 +32$", lines[4], 0, 0));
    assert_contains(run.out, "EXCEEDED first at step 1");
    assert_contains(run.out, "4 global, 4 per host, 4 per chip, 4 per device, 2 per SparseCore");
    assert_contains(run.out, "f 1.22");
}
END_TEST

START_TEST(only_strict_fails_and_it_writes_nothing_else)
{
    assert_exit(test_scsim("limits w.yaml --strict"), 0, "");
    assert_exit(test_scsim(TIGHT "--strict --set minibatching=sample"), 0, "");
    assert_exit(test_scsim(TIGHT "--strict --set allow_id_dropping=true"), 4, "dropped 3 IDs");
    const cJSON *report = test_scsim_json(4, TIGHT "--strict --write limits.yaml");
    ck_assert_str_eq(test_json_string(report, "status"), "limit_exceeded");
    assert_json(report, "stacks.0.observed.max_ids_per_partition", 5);
    ck_assert_ptr_null(test_read("limits.yaml"));

#define TOO_HIGH "limits w.yaml --set max_ids_per_partition=9000000 "
    report = test_scsim_json(0, TOO_HIGH);
    ck_assert_str_eq(test_json_string(report, "fit.status"), "spmem_overflow");
    ck_assert_str_eq(test_json_string(report, "recommended_fit.status"), "ok");
    assert_exit(test_scsim(TOO_HIGH "--strict"), 3, "do not fit in TileSpmem");
}
END_TEST

START_TEST(strict_wants_the_recommended_headroom)
{
#define EXACT "limits w.yaml --strict --set max_ids_per_partition="
    assert_exit(test_scsim(EXACT "5"), 4,
                "max_ids_per_partition = 5 (--set) is below the recommended");
    assert_exit(test_scsim(EXACT "5 --horizon 0"), 0, "");
    assert_exit(test_scsim(EXACT "auto"), 0, "");
    assert_exit(test_scsim("limits w.yaml --write l.yaml && scsim limits w.yaml --strict --set "
                           "limits_file=l.yaml"),
                0, "");
}
END_TEST

START_TEST(minibatching_is_advised_only_where_it_can_split_the_load)
{
    test_write("big.yaml", "batch_size: 262144\ntables: [{name: t, vocab: 1, width: 8}]\nfeatures: "
                           "[{name: t, generate: uniform}]\n");
    TestRun hot = test_scsim("limits big.yaml --horizon 0");
    assert_contains(hot.out, "ID 0 of t alone puts 65,536 entries");
    ck_assert_ptr_null(strstr(hot.out, "minibatching"));
    TestRun spread =
        test_scsim("limits big.yaml --horizon 0 --set batch_size=4096 --set tables.t.vocab=9000000 "
                   "--set 'features.t.generate={distribution: uniform, ids_per_sample: 200}'");
    assert_contains(spread.out, "`minibatching:");
}
END_TEST

/* Positions 0 and 2 of the first sample make two entries, though they hold one ID. */
START_TEST(a_sequence_has_a_row_for_each_position)
{
    test_write("data.csv", "f,g\n4|1|4,4|4\n6|8,\n");
    const cJSON *stack = test_json(
        test_scsim_json(0, TIGHT
                        "--set features.f.combiner=none --set features.f.max_sequence_length=3"),
        "stacks.0");
    assert_json(stack, "observed.max_ids_per_partition", 5);
    assert_json(stack, "features.0.lost_ids", 2);
    assert_json(stack, "features.0.emptied_samples", 1);
    assert_json(stack, "features.0.first_hit_sample", 1);
    assert_exit(test_scsim("limits w.yaml --set features.f.combiner=none"), 2,
                "needs max_sequence_length");
    assert_exit(test_scsim("limits w.yaml --set features.f.max_sequence_length=3"), 2,
                "add `combiner: none`");
}
END_TEST

START_TEST(a_recommendation_that_does_not_fit_says_so)
{
    test_write("big.yaml", "machine: {preset: v6e, chips: 1}\nbatch_size: 512\n"
                           "tables: [{name: t, vocab: 100000000, width: 8}]\n"
                           "features: [{name: f, table: t, generate: {distribution: uniform, "
                           "ids_per_sample: 1000}}]\n");
    TestRun run = test_scsim("limits big.yaml --write limits.yaml");
    assert_exit(run, 0, "");
    assert_contains(run.out, "NO: Fixed size allocations");
    assert_contains(test_read("limits.yaml"), "DO NOT FIT");
}
END_TEST

START_TEST(explain_names_the_hot_partition_and_id)
{
    const cJSON *explain =
        test_json(test_scsim_json(0, "limits w.yaml --explain"), "stacks.0.explain");
    assert_json(explain, "step", 1);
    assert_json(explain, "partitions.0.source", 1);
    assert_json(explain, "partitions.0.owner", 0);
    assert_json(explain, "partitions.0.hottest_ids.0.row", 2);
    assert_json(explain, "partitions.0.hottest_ids.0.entries", 2);
    ck_assert_str_eq(test_json_string(explain, "what_ifs.0.setting"), "features.f.padding_id=2");
    assert_json(explain, "what_ifs.0.max_ids_per_partition", 3);
}
END_TEST

static void write_stacked_workload(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) data = g_string_new("f,g,h\n");
    for (int sample = 0; sample < 600; sample++)
        g_string_append_printf(data, "%d|%d,%d|41,%d\n", g_rand_int_range(random, 0, 60) * 8,
                               g_rand_int_range(random, 0, 500), g_rand_int_range(random, 0, 50),
                               g_rand_int_range(random, 0, 12) * 4);
    test_write("stacked.csv", data->str);
    test_write("stacked.yaml",
               "machine: {preset: v5p, chips: 2}\nbatch_size: 128\n"
               "data: {path: stacked.csv, list_separator: '|'}\n"
               "tables: [{name: a, vocab: 500, width: 8}, {name: b, vocab: 50, width: 8}]\n"
               "features: [{name: f, table: a}, {name: g, table: b}, {name: h, table: b}]\n");
}

static double neediest(const cJSON *report, const char *key)
{
    double most = 0;
    for (const cJSON *stack = test_json(report, "stacks")->child; stack != NULL;
         stack = stack->next)
        most = MAX(most, test_json_number(test_json(stack, "observed"), key));
    return most;
}

START_TEST(each_what_if_is_what_its_setting_gives)
{
    write_stacked_workload();
    const cJSON *what_ifs =
        test_json(test_scsim_json(0, "limits stacked.yaml --explain"), "stacks.0.explain.what_ifs");
    ck_assert_int_eq(cJSON_GetArraySize(what_ifs), 4);
    for (const cJSON *what_if = what_ifs->child; what_if != NULL; what_if = what_if->next) {
        const cJSON *report = test_scsim_json(0, "limits stacked.yaml --set '%s'",
                                              test_json_string(what_if, "setting"));
        assert_json(what_if, "max_ids_per_partition", neediest(report, "max_ids_per_partition"));
        assert_json(what_if, "max_unique_ids_per_partition",
                    neediest(report, "max_unique_ids_per_partition"));
    }
}
END_TEST

START_TEST(threads_change_nothing)
{
    test_write("big.yaml", "machine: {preset: v5p, chips: 2}\nbatch_size: 1024\nsteps: 12\n"
                           "tables: [{name: t, vocab: 100000, width: 8}]\n"
                           "features: [{name: f, table: t, generate: {distribution: zipf, "
                           "ids_per_sample: 20}}]\n");
#define EVERYTHING "limits big.yaml --explain --horizon 99 --json -"
    TestRun one = test_scsim(EVERYTHING " --threads 1");
    assert_exit(one, 0, "");
    ck_assert(strcmp(one.out, test_scsim(EVERYTHING " --threads 3").out) == 0);
}
END_TEST

START_TEST(standard_input_is_read_once)
{
#define PIPED "scsim limits w.yaml --set data.path=- "
    TestRun run = test_shell("cat data.csv | " PIPED "--explain");
    assert_exit(run, 0, "what-ifs of --explain are left out");
    assert_contains(run.out, "ID 2 of f");
    assert_exit(test_shell("cat data.csv | " PIPED "--set max_ids_per_partition=auto"), 2,
                "read the data twice");
}
END_TEST

START_TEST(data_without_ids_needs_the_least)
{
    test_write("empty.csv", "f,g\n,\n,\n");
    TestRun run = test_scsim(
        "limits w.yaml --set data.path=empty.csv --horizon 0 --explain --write limits.yaml");
    assert_exit(run, 0, "fills only 2 of a batch's 4 samples");
    assert_json(test_scsim_json(0, "check w.yaml --set limits_file=limits.yaml"),
                "stacks.0.compiled.max_ids_per_partition", 1);
}
END_TEST

START_TEST(bad_options_are_refused)
{
    static const char *const cases[][2] = {
        {"--horizon -1", "whole number"},      {"--horizon 1.5", "whole number"},
        {"--horizon 1,5", "whole number"},     {"--horizon 1e400", "up to 1e15"},
        {"--emit torch", "jax, keras or"},     {"--fdo stats.txt", ".csv or .npz"},
        {"--write stats.npz", "--fdo writes"}, {"--fdo data.csv", "input"},
    };
    assert_exit(test_scsim("limits w.yaml %s", cases[_i][0]), 2, cases[_i][1]);
}
END_TEST

void add_limits_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "limits");
    tcase_add_checked_fixture(tests, write_small_workload, NULL);
    tcase_add_test(tests, the_need_is_given_per_batch);
    tcase_add_loop_test(tests, losses_are_told_by_feature, 0, 2);
    tcase_add_test(tests, the_answer_comes_first_on_the_screen);
    tcase_add_test(tests, only_strict_fails_and_it_writes_nothing_else);
    tcase_add_test(tests, strict_wants_the_recommended_headroom);
    tcase_add_test(tests, minibatching_is_advised_only_where_it_can_split_the_load);
    tcase_add_test(tests, a_sequence_has_a_row_for_each_position);
    tcase_add_test(tests, a_recommendation_that_does_not_fit_says_so);
    tcase_add_test(tests, explain_names_the_hot_partition_and_id);
    tcase_add_test(tests, each_what_if_is_what_its_setting_gives);
    tcase_add_test(tests, threads_change_nothing);
    tcase_add_test(tests, standard_input_is_read_once);
    tcase_add_test(tests, data_without_ids_needs_the_least);
    tcase_add_loop_test(tests, bad_options_are_refused, 0, 8);
}
