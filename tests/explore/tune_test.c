/* scsim tune, against exhaustive sweeps. */
#include <math.h>
#include <string.h>

#include "tests/explore/fixtures.h"

#define LIMITS "max_ids_per_partition,max_unique_ids_per_partition"
#define MODES "--vary minibatching=off,sample,vocab --vary gather_operand=spmem,hbm "
/* The grids have limits at the need, and every mode. */
#define LIKE_GRID "--horizon 0 --any-setting "
#define NO_TABLE_LIMITS                                                                            \
    "--set 'tables.*.max_ids_per_partition=null' --set "                                           \
    "'tables.*.max_unique_ids_per_partition=null' "

static double best_of_grid(const char *workload, const char *grid, double dropped_share)
{
    cJSON *report = test_scsim_json(0, "sweep %s %s", workload, grid);
    double best = INFINITY;
    for (const cJSON *point = test_json(report, "points")->child; point; point = point->next)
        if (g_str_equal(test_json_string(point, "status"), "ok") &&
            test_json_number(point, "dropped_ids") <=
                dropped_share * test_json_number(point, "lookups"))
            best = fmin(best, test_json_number(point, "step_seconds"));
    ck_assert(isfinite(best));
    return best;
}

/* Tunes, and returns the report of a run of what was written, from another folder. */
static cJSON *tune_and_run(const char *workload, const char *options)
{
    assert_exit(test_shell("mkdir -p out"), 0, "");
    cJSON *tuning = test_scsim_json(0, "tune %s %s --write out/tuned.yaml", workload, options);
    /* With every table on the TensorCore there is nothing to verify. */
    cJSON *run = test_scsim_json(0, "run out/tuned.yaml %s",
                                 json_length(tuning, "stacks") > 0 ? "--verify" : "");
    ck_assert_double_eq(test_json_number(run, "step_seconds"),
                        test_json_number(tuning, "step_seconds"));
    return run;
}

static double dropped_share(const cJSON *run)
{
    double dropped = 0;
    for (const cJSON *stack = test_json(run, "stacks")->child; stack; stack = stack->next)
        dropped += test_json_number(stack, "dropped_ids");
    return dropped / test_json_number(run, "lookups");
}

static void assert_as_good_as_grid(const char *workload, const char *options, const char *grid)
{
    cJSON *run = tune_and_run(workload, options);
    ck_assert_double_eq(dropped_share(run), 0);
    ck_assert_int_eq(json_length(run, "warnings"), 0);
    ck_assert_double_le(test_json_number(run, "step_seconds"),
                        1.02 * best_of_grid(workload, grid, 0));
}

static const struct {
    const char *file, *settings, *grid;
} examples[] = {
    {"shop.yaml", "--set steps=1 --set machine.chips=1 --set batch_size=128",
     MODES "--vary " LIMITS "=48,auto,256 --vary 'stacking=auto,[[customers, countries, items]],"
           "[[customers, countries]],[[customers, items]],[[countries, items]]'"},
    {"spmem_overflow.yaml", NO_TABLE_LIMITS, MODES "--vary " LIMITS "=128,256,auto,4096"},
    {"bottlenecks/minibatches.yaml", "", MODES "--vary " LIMITS "=128,256,auto,1024"},
    {"bottlenecks/stacking.yaml", "--set machine.chips=1 --set batch_size=256",
     MODES "--vary stacking=off,auto --vary " LIMITS "=128,auto"},
    {"bottlenecks/skew.yaml", "", MODES "--vary " LIMITS "=256,512,auto"},
};

/* With placement kept, so that the gain of the TensorCore cannot hide a poor search. */
START_TEST(examples_are_tuned_as_well_as_by_a_grid)
{
    g_autofree char *workload =
        g_strdup_printf("%s/%s --set machine.tiles=4 %s", test_source_path("workloads"),
                        examples[_i].file, examples[_i].settings);
    assert_as_good_as_grid(workload, LIKE_GRID "--keep placement", examples[_i].grid);
}

START_TEST(retail_is_tuned_as_well_as_by_a_grid)
{
    const char *data = test_shared_path("data/retail_baskets.csv");
    if (data == NULL)
        return;
    test_write("retail.yaml",
               "machine: {preset: v5p, chips: 2, tiles: 4}\nbatch_size: 1024\nsteps: 2\n"
               "data: {list_separator: '|'}\n"
               "tables: [{name: customer, vocab: 2588, width: 32},\n"
               "  {name: country, vocab: 36, width: 8}, {name: items, vocab: 3480, width: 64}]\n"
               "features: [{name: customer, table: customer}, {name: country, table: country},\n"
               "  {name: items, table: items}]\n");
    g_autofree char *workload = g_strdup_printf("retail.yaml --set data.path=%s", data);
    assert_as_good_as_grid(workload, LIKE_GRID "--keep placement",
                           MODES "--vary " LIMITS "=384,auto,1024 --vary 'stacking=off,"
                                 "[[customer, country, items]],[[customer, country]]'");
}

START_TEST(placement_is_searched)
{
    write_small_workload();
    assert_as_good_as_grid(
        "small.yaml", LIKE_GRID,
        "--vary tables.a.placement=sparsecore,tensorcore --vary "
        "tables.b.placement=sparsecore,tensorcore --vary 'stacking=off,[[a, b]]'");
}

/* Each further stack costs a launch, and the tables are too large for the TensorCore. */
START_TEST(a_short_search_leaves_a_series_that_gets_worse)
{
    GString *yaml = g_string_new("machine: {preset: v5p, tiles: 4}\nbatch_size: 64\ntables:\n");
    for (int t = 0; t < 8; t++)
        g_string_append_printf(yaml, "- {name: t%d, vocab: 2000000, width: 8}\n", t);
    g_string_append(yaml, "features:\n");
    for (int t = 0; t < 8; t++)
        g_string_append_printf(yaml, "- {name: f%d, table: t%d, generate: {}}\n", t, t);
    test_write("eight.yaml", yaml->str);
    const char *tune = "tune eight.yaml --horizon 0 --set stacking=off --groupings";
    cJSON *ample = test_scsim_json(0, "%s 32", tune), *brief = test_scsim_json(0, "%s 31", tune);
    ck_assert_double_eq(test_json_number(brief, "step_seconds"),
                        test_json_number(ample, "step_seconds"));
    /* Both end once no neighbour of the single stack gains; the brief one skips 4 and 6 stacks. */
    ck_assert_double_eq(test_json_number(brief, "groupings"),
                        test_json_number(ample, "groupings") - 2);
}

static void write_crowded_workload(const char *shape)
{
    g_autofree char *yaml = g_strdup_printf(
        "machine: {preset: v5p, sparsecores_per_chip: 2, tiles: 4, spmem_bytes: 49152}\n"
        "features: [{name: f, table: t, generate: {distribution: uniform, ids_per_sample: %s\n",
        shape);
    test_write("crowded.yaml", yaml);
}

START_TEST(a_need_that_does_not_fit_gets_minibatches)
{
    write_crowded_workload("200}}]\nbatch_size: 64\ntables: [{name: t, vocab: 5000000, width: 8}]");
    test_scsim_json(3, "check crowded.yaml --set max_ids_per_partition=auto");
    assert_as_good_as_grid("crowded.yaml", LIKE_GRID,
                           MODES "--set suggested_coo_buffer_size=auto --vary " LIMITS
                                 "=400:2800:+400");
    ck_assert_double_gt(
        test_json_number(test_scsim_json(0, "run out/tuned.yaml"), "stacks.0.minibatches"), 1);
    assert_exit(test_scsim("tune crowded.yaml --any-setting --keep minibatching --write none.yaml"),
                4, "no limits, grouping");
    ck_assert_ptr_null(test_read("none.yaml"));
}

START_TEST(an_operand_that_does_not_fit_goes_to_hbm_if_asked)
{
    write_crowded_workload(
        "1}}]\nbatch_size: 4096\ntables: [{name: t, vocab: 5000000, width: 128}]");
    test_scsim_json(3, "check crowded.yaml");
    assert_exit(test_scsim("tune crowded.yaml"), 3, "no limits, grouping");
    tune_and_run("crowded.yaml", LIKE_GRID);
    assert_contains(test_read("out/tuned.yaml"), "gather_operand: hbm");
}

START_TEST(dropping_stays_within_its_share)
{
    g_autofree char *workload =
        g_strdup_printf("%s --set steps=1 --set machine.tiles=4",
                        test_source_path("workloads/bottlenecks/skew.yaml"));
    cJSON *run = tune_and_run(workload, "--horizon 0 --keep placement --max-drop 20%");
    ck_assert_double_gt(dropped_share(run), 0.1);
    ck_assert_double_le(dropped_share(run), 0.2);
    ck_assert_double_le(test_json_number(run, "step_seconds"),
                        1.02 * best_of_grid(workload,
                                            "--set allow_id_dropping=true "
                                            "--vary max_ids_per_partition=800:1050:+50 "
                                            "--vary max_unique_ids_per_partition=760:1000:+60",
                                            0.2));
}

START_TEST(headroom_is_left_above_the_need)
{
    write_small_workload();
    cJSON *run = tune_and_run("small.yaml", "--keep placement --horizon 0 --headroom 50%");
    ck_assert_double_ge(
        test_json_number(run, "stacks.0.compiled.max_ids_per_partition"),
        ceil(1.5 * test_json_number(run, "stacks.0.observed.max_ids_per_partition")));
}

/* Generated IDs with `auto` limits, which are the exact need of one batch. */
START_TEST(default_limits_hold_on_later_batches)
{
    write_crowded_workload("3}}]\nbatch_size: 64\nmax_ids_per_partition: auto\n"
                           "tables: [{name: t, vocab: 5000000, width: 8}]");
    test_scsim_json(
        0, "tune crowded.yaml --horizon 0 --set max_ids_per_partition=999999 --write exact.yaml");
    test_scsim_json(4, "limits exact.yaml --strict --horizon 0 --set steps=500");
    test_scsim_json(0, "tune crowded.yaml --write safe.yaml");
    ck_assert_ptr_nonnull(strstr(test_read("safe.yaml"), "stacks:"));
    test_scsim_json(0, "limits safe.yaml --strict");
    test_scsim_json(0, "limits safe.yaml --strict --horizon 0 --set steps=500");
    ck_assert_int_eq(json_length(test_scsim_json(0, "tune safe.yaml"), "changes"), 0);
}

START_TEST(minibatches_are_of_the_kind_that_libraries_have)
{
    write_crowded_workload("200}}]\nbatch_size: 64\ntables: [{name: t, vocab: 5000000, width: 8}]");
    test_scsim_json(0, "tune crowded.yaml --write tuned.yaml");
    assert_contains(test_read("tuned.yaml"), "minibatching: vocab");
    ck_assert_ptr_null(strstr(test_read("tuned.yaml"), "gather_operand"));
}

/* The dense part dwarfs all that stacking or placement could gain. */
START_TEST(a_small_gain_changes_nothing)
{
    write_small_workload();
    ck_assert_int_gt(json_length(test_scsim_json(0, "tune small.yaml"), "changes"), 0);
    ck_assert_int_eq(
        json_length(test_scsim_json(0, "tune small.yaml --set dense.forward_us=10000"), "changes"),
        0);
}

START_TEST(pipelining_is_suggested_and_not_set)
{
    TestRun run = test_scsim("tune %s --write tuned.yaml",
                             test_source_path("workloads/bottlenecks/no_pipelining.yaml"));
    assert_contains(run.out, "would bring the step to");
    ck_assert_ptr_null(strstr(test_read("tuned.yaml"), "pipelining"));
}

START_TEST(any_names_survive_and_threads_change_nothing)
{
    write_hostile_workload();
    cJSON *run = tune_and_run("hostile.yaml", "--keep placement --threads 1");
    ck_assert_int_eq(json_length(run, "stacks.0.tables"), 3);
    assert_exit(test_scsim("tune hostile.yaml --keep placement --threads 3 --write out/again.yaml"),
                0, "");
    ck_assert_str_eq(test_read("out/again.yaml"), test_read("out/tuned.yaml"));
}

static const struct {
    const char *arguments, *cause;
    int exit_code;
} refusals[] = {
    {"--max-drop 5", "--max-drop needs a share", 2},
    {"--max-drop nan", "--max-drop needs a share", 2},
    {"--headroom much", "--headroom needs a share", 2},
    {"--keep limits", "--keep takes stacking", 2},
    {"--write small.yaml", "input", 2},
    {"--set data.path=- <small.csv", "standard input", 2},
    {"--set tables.b.vocab=2000000000 --set tables.b.width=128", "HBM", 3},
};

START_TEST(what_cannot_be_tuned_is_refused)
{
    write_small_workload();
    assert_exit(test_scsim("tune small.yaml %s", refusals[_i].arguments), refusals[_i].exit_code,
                refusals[_i].cause);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("tune");
    TCase *grids = test_case(suite, "grids");
    tcase_add_loop_test(grids, examples_are_tuned_as_well_as_by_a_grid, 0, G_N_ELEMENTS(examples));
    tcase_add_test(grids, retail_is_tuned_as_well_as_by_a_grid);
    tcase_add_test(grids, dropping_stays_within_its_share);
    TCase *tests = test_case(suite, "choices");
    tcase_add_test(tests, placement_is_searched);
    tcase_add_test(tests, a_short_search_leaves_a_series_that_gets_worse);
    tcase_add_test(tests, a_need_that_does_not_fit_gets_minibatches);
    tcase_add_test(tests, an_operand_that_does_not_fit_goes_to_hbm_if_asked);
    tcase_add_test(tests, headroom_is_left_above_the_need);
    tcase_add_test(tests, default_limits_hold_on_later_batches);
    tcase_add_test(tests, minibatches_are_of_the_kind_that_libraries_have);
    tcase_add_test(tests, a_small_gain_changes_nothing);
    tcase_add_test(tests, pipelining_is_suggested_and_not_set);
    tcase_add_test(tests, any_names_survive_and_threads_change_nothing);
    tcase_add_loop_test(tests, what_cannot_be_tuned_is_refused, 0, G_N_ELEMENTS(refusals));
    return suite;
}
