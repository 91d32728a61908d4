#include "tests/config/config.h"

#include "sim/base/parallel.h"
#include "sim/base/text.h"

static ScWorkload *try_load(const char *text, const char *const *settings, GError **error)
{
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(text, -1, "w.yaml", error);
    return document != NULL ? sc_workload_new(document, settings, error) : NULL;
}

ScWorkload *load(const char *text, const char *const *settings)
{
    g_autoptr(GError) error = NULL;
    ScWorkload *workload = try_load(text, settings, &error);
    assert_no_error(error);
    return workload;
}

void assert_refused(const char *text, const char *const *settings, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = try_load(text, settings, &error);
    ck_assert_msg(workload == NULL, "it loaded, and did not say: %s", message);
    assert_error(error, SC_STATUS_BAD_INPUT, message);
}

START_TEST(numbers_are_grouped)
{
    ck_assert_str_eq(sc_grouped(0).text, "0");
    ck_assert_str_eq(sc_grouped(-999).text, "-999");
    ck_assert_str_eq(sc_grouped(1234944).text, "1,234,944");
    ck_assert_str_eq(sc_grouped(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

START_TEST(sizes_and_times_have_three_digits)
{
    ck_assert_str_eq(sc_bytes_text(512).text, "512 B");
    ck_assert_str_eq(sc_bytes_text(204184588.0 * 512).text, "97.4 GiB");
    ck_assert_str_eq(sc_bytes_text(1048575).text, "1.00 MiB");
    ck_assert_str_eq(sc_seconds_text(0.00125).text, "1.25 ms");
    ck_assert_str_eq(sc_seconds_text(999.9e-6).text, "1.00 ms");
    ck_assert_str_eq(sc_seconds_text(7200).text, "7200 s");
}

START_TEST(number_text_reads_back)
{
    ck_assert_str_eq(sc_number_text(0.001).text, "0.001");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100; i++) {
        double number = g_rand_double_range(random, -1e9, 1e9);
        ck_assert(g_ascii_strtod(sc_number_text(number).text, NULL) == number);
    }
}

START_TEST(the_nearest_word_is_found)
{
    static const char *const known[] = {"mode", "width", "batch_size", "steps", NULL};
    ck_assert_str_eq(sc_nearest("widht", known), "width");
    ck_assert_str_eq(sc_nearest("Batch-Size", known), "batch_size");
    ck_assert_str_eq(sc_nearest("batch", known), "batch_size");
    ck_assert_ptr_null(sc_nearest("any", known + 4));
}

static void count_job(void *data, int number)
{
    ((int *)data)[number]++;
}

START_TEST(a_parallel_loop_does_each_job_once)
{
    enum { MOST_JOBS = 9, ROUNDS = 50 * MOST_JOBS };
    int done[MOST_JOBS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        sc_parallel_for(_i, round % MOST_JOBS, count_job, done);
        if (round % 100 == 0)
            sc_parallel_release_threads();
    }
    for (int job = 0; job < MOST_JOBS; job++)
        ck_assert_int_eq(done[job], ROUNDS / MOST_JOBS * (MOST_JOBS - 1 - job));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("config");
    TCase *text = test_case(suite, "text");
    tcase_add_test(text, numbers_are_grouped);
    tcase_add_test(text, sizes_and_times_have_three_digits);
    tcase_add_test(text, number_text_reads_back);
    tcase_add_test(text, the_nearest_word_is_found);
    tcase_add_loop_test(test_case(suite, "parallel"), a_parallel_loop_does_each_job_once, 1, 6);
    add_yaml_tests(suite);
    add_key_tests(suite);
    add_setting_tests(suite);
    add_preset_tests(suite);
    return suite;
}
