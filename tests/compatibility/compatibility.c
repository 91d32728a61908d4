/* What users wrote or stored with a release must go on working. Each folder here holds files that
 * the release of that number made or documented, and they are never updated. */
#include "tests/support/support.h"

static const char *released(const char *name)
{
    g_autofree char *relative = g_build_filename("tests/compatibility/0.1.0", name, NULL);
    return test_source_path(relative);
}

START_TEST(a_limits_file_sets_the_limits_that_it_holds)
{
    cJSON *report = test_scsim_json(0, "run '%s' --timing-only --set limits_file='%s'",
                                    released("shop.yaml"), released("shop_limits.yaml"));
    static const int ids[] = {28, 9, 69}, unique_ids[] = {3, 9, 50};
    for (int i = 0; i < 3; i++) {
        const cJSON *stack = cJSON_GetArrayItem(test_json(report, "stacks"), i);
        ck_assert_double_eq(test_json_number(stack, "compiled.max_ids_per_partition"), ids[i]);
        ck_assert_double_eq(test_json_number(stack, "compiled.max_unique_ids_per_partition"),
                            unique_ids[i]);
        ck_assert_double_eq(test_json_number(stack, "dropped_ids"), 0);
    }
}

START_TEST(tile_code_runs_and_gives_the_expected_values)
{
    assert_exit(test_scsim("run '%s' --verify", released("top_k.yaml")), 0, "");
    assert_exit(test_scsim("run '%s' --verify --set seed=7", released("top_k.yaml")), 1,
                "positions");
}

START_TEST(a_copy_of_the_combine_kernel_runs_beside_todays_others)
{
    assert_exit(test_scsim("run '%s' --verify --set steps=2 --set programs='%s'",
                           released("shop.yaml"), released("kernels")),
                0, "");
}

START_TEST(the_c_example_prints_the_step_time)
{
    TestRun run = test_shell("'%s' '%s'", test_build_path("tests/compatibility/released-example"),
                             released("shop.yaml"));
    assert_exit(run, 0, "");
    cJSON *report = test_scsim_json(0,
                                    "run '%s' --timing-only --set machine.preset=v6e "
                                    "--set steps=1",
                                    released("shop.yaml"));
    g_autofree char *expected =
        g_strdup_printf("%.1f us a step\n", 1e6 * test_json_number(report, "step_seconds"));
    ck_assert_str_eq(run.out, expected);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("compatibility");
    TCase *first = test_case(suite, "0.1.0");
    tcase_add_test(first, a_limits_file_sets_the_limits_that_it_holds);
    tcase_add_test(first, tile_code_runs_and_gives_the_expected_values);
    tcase_add_test(first, a_copy_of_the_combine_kernel_runs_beside_todays_others);
    tcase_add_test(first, the_c_example_prints_the_step_time);
    return suite;
}
