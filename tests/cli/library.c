/* libscsim, through its installed header alone. */
#include <math.h>

#include "sim/api/scsim.h"
#include "tests/support/support.h"

static const char *write_workload(void)
{
    return test_write("w.yaml",
                      "batch_size: 16\ntables: {t: {vocab: 99, width: 8}}\n"
                      "features: {t: {generate: {distribution: uniform, ids_per_sample: 3}}}\n");
}

START_TEST(it_gives_the_commands_report)
{
    const char *settings[] = {"steps=2", NULL};
    ScsimReport *report = scsim_run(write_workload(), settings, SCSIM_VERIFY, 0);
    ck_assert_str_eq(scsim_status(report), "ok");
    ck_assert_ptr_null(scsim_error(report));
    ck_assert_double_eq(scsim_number(report, "lookups"), 2 * 16 * 3);
    ck_assert_double_eq(scsim_number(report, "stacks.0.compiled.max_ids_per_partition"), 256);
    ck_assert(isnan(scsim_number(report, "stacks.1.dropped_ids")));
    ck_assert(isnan(scsim_number(report, "stacks.first")) && isnan(scsim_number(report, "status")));
    test_write("library.json", scsim_json(report));
    ck_assert(cJSON_Compare(
        test_read_json("library.json"),
        test_scsim_json(0, "run %s --set steps=2 --verify", test_path("w.yaml")), true));
    scsim_free(report);
}

static const struct {
    const char *setting;
    unsigned flags;
    const char *status, *message;
} refusals[] = {
    {"steps=0", 0, "bad_input", "steps must be"},
    {"steps=1", SCSIM_VERIFY | SCSIM_TIMING_ONLY, "bad_input", "needs values"},
    {"max_ids_per_partition=1000000", SCSIM_CHECK_ONLY, "spmem_overflow",
     "do not fit in TileSpmem"},
    {"max_ids_per_partition=1", SCSIM_TIMING_ONLY, "limit_exceeded", "max_ids_per_partition"},
};

START_TEST(a_refusal_is_a_report)
{
    const char *settings[] = {refusals[_i].setting, NULL};
    ScsimReport *report = scsim_run(write_workload(), settings, refusals[_i].flags, 1);
    ck_assert_str_eq(scsim_status(report), refusals[_i].status);
    assert_contains(scsim_error(report), refusals[_i].message);
    scsim_free(report);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("library");
    TCase *tests = test_case(suite, "library");
    tcase_add_test(tests, it_gives_the_commands_report);
    tcase_add_loop_test(tests, a_refusal_is_a_report, 0, G_N_ELEMENTS(refusals));
    return suite;
}
