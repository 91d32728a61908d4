/* The ranges of a step time, a measured step as an anchor, and energy. */
#include <math.h>

#include "tests/explore/fixtures.h"

static double step_with(const char *settings)
{
    return test_json_number(test_scsim_json(0, "run small.yaml %s", settings), "step_seconds");
}

START_TEST(the_range_holds_every_single_change)
{
    cJSON *report = test_scsim_json(0, "run small.yaml --set steps=1 --uncertainty");
    double low = test_json_number(report, "uncertainty.low_step_seconds");
    double high = test_json_number(report, "uncertainty.high_step_seconds");
    ck_assert_double_lt(low, test_json_number(report, "step_seconds"));
    ck_assert_double_gt(high, test_json_number(report, "step_seconds"));
    ck_assert_int_gt(json_length(report, "uncertainty.figures"), 10);
    for (const cJSON *figure = test_json(report, "uncertainty.figures")->child; figure != NULL;
         figure = figure->next) {
        const char *mark = test_json_string(figure, "mark");
        ck_assert(g_str_equal(mark, "assumed") || g_str_equal(mark, "reported"));
        /* Both ends of every preset range must be a machine that runs. */
        ck_assert_msg(cJSON_IsNumber(test_json(figure, "step_seconds_at_low")) &&
                          cJSON_IsNumber(test_json(figure, "step_seconds_at_high")),
                      "%s", test_json_string(figure, "key"));
        double at_low = test_json_number(figure, "step_seconds_at_low");
        double at_high = test_json_number(figure, "step_seconds_at_high");
        ck_assert(low <= fmin(at_low, at_high) && fmax(at_low, at_high) <= high);
    }

    /* So small a step is mostly its launches. */
    ck_assert_str_eq(test_json_string(report, "uncertainty.matters_most"), "launch_us");
    g_autofree char *slow = g_strdup_printf("--set steps=1 --set machine.launch_us=%g",
                                            test_json_number(report, "uncertainty.figures.0.high"));
    ck_assert_double_eq(test_json_number(report, "uncertainty.figures.0.step_seconds_at_high"),
                        step_with(slow));
}

START_TEST(a_figure_that_the_user_sets_is_certain)
{
    cJSON *report =
        test_scsim_json(0, "run small.yaml --set steps=1 --set machine.launch_us=20 --uncertainty");
    ck_assert_str_ne(test_json_string(report, "uncertainty.matters_most"), "launch_us");
}

START_TEST(settings_after_the_measurement_are_predictions)
{
    double scale = 500e-6 / step_with("");
    cJSON *same =
        test_scsim_json(0, "run small.yaml --set machine.chips=2 --set measured_step_us=500");
    ck_assert_double_eq_tol(test_json_number(same, "anchor.step_seconds"), 500e-6, 1e-12);

    assert_exit(test_shell("echo 'measured_step_us: 500' >>small.yaml"), 0, "");
    cJSON *other = test_scsim_json(0, "run small.yaml --set machine.chips=2");
    double expected = test_json_number(other, "step_seconds") * scale;
    ck_assert_double_eq_tol(test_json_number(other, "anchor.step_seconds"), expected, 1e-12);
    cJSON *sweep = test_scsim_json(0, "sweep small.yaml --vary machine.chips=1,2");
    ck_assert_double_eq_tol(point_json(sweep, 0, "anchored_step_seconds")->valuedouble, 500e-6,
                            1e-12);
    ck_assert_double_eq_tol(point_json(sweep, 1, "anchored_step_seconds")->valuedouble, expected,
                            1e-12);
}

START_TEST(a_measured_job_that_does_not_run_anchors_nothing)
{
    cJSON *report = test_scsim_json(0, "run small.yaml --set max_ids_per_partition=1 "
                                       "--set measured_step_us=9 --set max_ids_per_partition=256");
    assert_contains(test_json_string(report, "warnings.0"), "measured_step_us is not used");
    ck_assert(!cJSON_HasObjectItem(report, "anchor"));
}

#define GENERATED(width, ids)                                                                      \
    "--set data=null --set 'tables=[{name: a, vocab: 1000000, width: " #width "}]' "               \
    "--set 'features=[{name: x, table: a, generate: {ids_per_sample: " #ids "}}]' "                \
    "--set max_ids_per_partition=auto --set max_unique_ids_per_partition=auto "

/* Each spends its time in another way. */
static const char *const varied_jobs[] = {
    ("--set machine.preset=v6e --set machine.chips=2 --set batch_size=32 "
     "--set max_ids_per_partition=8 --set minibatching=sample"),
    GENERATED(512, 8) "--set machine.preset=v6e --set batch_size=128",
    GENERATED(2, 100) "--set machine.preset=v6e --set batch_size=256",
    "--set machine.preset=v6e --set mode=train --set 'dense={forward_us: 100, backward_us: 100}'",
};

START_TEST(one_run_gives_nearly_the_range_of_many)
{
    cJSON *report = test_scsim_json(
        0, "run small.yaml --set steps=1 --timing-only --uncertainty %s", varied_jobs[_i]);
    double low = test_json_number(report, "step_seconds_range.0");
    double high = test_json_number(report, "step_seconds_range.1");
    ck_assert_double_lt(low, test_json_number(report, "step_seconds"));
    ck_assert_double_gt(high, test_json_number(report, "step_seconds"));
    ck_assert_double_eq_tol(low / test_json_number(report, "uncertainty.low_step_seconds"), 1, 0.2);
    ck_assert_double_eq_tol(high / test_json_number(report, "uncertainty.high_step_seconds"), 1,
                            0.35);
}

START_TEST(setting_a_figure_narrows_the_range)
{
    cJSON *open = test_scsim_json(0, "run small.yaml");
    cJSON *set = test_scsim_json(0, "run small.yaml --set machine.launch_us=22");
    double launch = test_json_number(open, "phase_seconds.launch");
    ck_assert_double_eq(test_json_number(set, "step_seconds"),
                        test_json_number(open, "step_seconds"));
    /* The preset's launch takes 15 to 50 us. */
    ck_assert_double_eq_tol(test_json_number(open, "step_seconds_range.1") -
                                test_json_number(set, "step_seconds_range.1"),
                            launch * (50.0 / 22 - 1), 1e-9);
}

#define TRAINING                                                                                   \
    "run small.yaml --set mode=train --set machine.chips=2 --set 'dense={top_mlp: [64, 1]}' "

START_TEST(energy_adds_up_and_lies_in_its_range)
{
    cJSON *energy = test_json(test_scsim_json(0, TRAINING), "energy");
    double sum = 0;
    for (const cJSON *part = test_json(energy, "components")->child; part; part = part->next) {
        ck_assert_msg(part->valuedouble > 0 || g_str_equal(part->string, "cache"), "%s",
                      part->string);
        sum += part->valuedouble;
    }
    double joules = test_json_number(energy, "joules");
    ck_assert_double_eq_tol(sum / joules, 1, 1e-12);
    ck_assert_double_lt(test_json_number(energy, "joules_range.0"), joules);
    ck_assert_double_gt(test_json_number(energy, "joules_range.1"), joules);
    ck_assert_double_eq_tol(64 * test_json_number(energy, "joules_per_sample") /
                                test_json_number(energy, "joules_per_step"),
                            1, 1e-12);
}

/* With round figures, each component follows from counts that the report gives elsewhere. */
START_TEST(energy_is_events_times_figures)
{
    cJSON *report = test_scsim_json(
        0, TRAINING "--set machine.ici.packet_header_bytes=0 "
                    "--set 'machine.energy={hbm_pj_per_bit: 1, hbm_activation_pj_per_kib: 0, "
                    "ici_pj_per_bit: 2, "
                    "instruction_pj: 3, lane_pj: 0, matrix_pj_per_flop: 4, idle_watts: 5}'");
    const struct {
        const char *part;
        double picojoules;
    } expected[] = {
        {"hbm", 8 * (test_json_number(report, "hbm.read_bytes") +
                     test_json_number(report, "hbm.write_bytes"))},
        {"ici", 2 * 8 * test_json_number(report, "ici.bytes")}, /* two chips are one hop apart */
        {"tiles", 3 * test_json_number(report, "instructions")},
        {"tensorcore", 4 * test_json_number(report, "dense.flops_per_chip_step") * 2 *
                           test_json_number(report, "steps")},
        {"idle", 5e12 * 2 * test_json_number(report, "seconds")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        ck_assert_double_eq_tol(
            1e12 * test_json_number(test_json(report, "energy.components"), expected[i].part) /
                expected[i].picojoules,
            1, 1e-9);
}

/* Random rows of a large table each lie on a page of their own. */
START_TEST(each_scattered_row_opens_a_page)
{
    cJSON *report = test_scsim_json(
        0, "run small.yaml --set steps=1 --set batch_size=1024 --timing-only " GENERATED(
               64, 16) "--set 'machine.energy={hbm_pj_per_bit: 0, hbm_activation_pj_per_kib: 1}' "
                       "--set machine.hbm.page_bytes=1024");
    double pages = 1e12 * test_json_number(report, "energy.components.hbm");
    ck_assert_double_gt(pages, 0.95 * 1024 * 16);
    ck_assert_double_lt(pages, (test_json_number(report, "hbm.read_bytes") +
                                test_json_number(report, "hbm.write_bytes")) /
                                   128);
}

START_TEST(a_sampled_run_estimates_the_energy_of_all_steps)
{
    const char *run = TRAINING "--set batch_size=8 --timing-only";
    cJSON *whole = test_json(test_scsim_json(0, "%s", run), "energy.components");
    cJSON *sampled = test_json(test_scsim_json(0, "%s --sample 4", run), "energy.components");
    for (const cJSON *part = whole->child; part != NULL; part = part->next)
        if (part->valuedouble > 0)
            ck_assert_msg(fabs(test_json_number(sampled, part->string) / part->valuedouble - 1) <
                              0.15,
                          "%s", part->string);
}

static bool is_as_good(const cJSON *a, const cJSON *b)
{
    return test_json_number(a, "samples_per_second") >= test_json_number(b, "samples_per_second") &&
           test_json_number(a, "joules_per_sample") <= test_json_number(b, "joules_per_sample") &&
           test_json_number(a, "chips") <= test_json_number(b, "chips");
}

START_TEST(the_pareto_front_is_the_points_that_none_beats)
{
    cJSON *report =
        test_scsim_json(0, "sweep small.yaml --set steps=1 --set max_ids_per_partition=512 --set "
                           "max_unique_ids_per_partition=512 "
                           "--vary machine.preset=v4,v6e,7x "
                           "--vary machine.chips=1,2 --vary batch_size=32,128");
    const cJSON *points = test_json(report, "points");
    unsigned listed = 0;
    for (const cJSON *index = test_json(report, "pareto_front")->child; index; index = index->next)
        listed |= 1U << index->valueint;
    unsigned expected = 0;
    unsigned bit = 1;
    for (const cJSON *point = points->child; point != NULL; point = point->next, bit *= 2) {
        bool beaten = false;
        for (const cJSON *other = points->child; other != NULL; other = other->next)
            beaten |= other != point && is_as_good(other, point);
        expected |= beaten ? 0 : bit;
        ck_assert_double_eq_tol(test_json_number(point, "samples_per_second_per_chip") *
                                    test_json_number(point, "chips"),
                                test_json_number(point, "samples_per_second"), 1e-3);
    }
    ck_assert_uint_eq(listed, expected);
    ck_assert_int_gt(json_length(report, "pareto_front"), 1);
}

void add_estimate_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "estimates");
    tcase_add_checked_fixture(tests, write_small_workload, NULL);
    tcase_add_test(tests, the_range_holds_every_single_change);
    tcase_add_test(tests, a_figure_that_the_user_sets_is_certain);
    tcase_add_test(tests, settings_after_the_measurement_are_predictions);
    tcase_add_test(tests, a_measured_job_that_does_not_run_anchors_nothing);
    tcase_add_loop_test(tests, one_run_gives_nearly_the_range_of_many, 0,
                        G_N_ELEMENTS(varied_jobs));
    tcase_add_test(tests, setting_a_figure_narrows_the_range);
    tcase_add_test(tests, energy_adds_up_and_lies_in_its_range);
    tcase_add_test(tests, energy_is_events_times_figures);
    tcase_add_test(tests, each_scattered_row_opens_a_page);
    tcase_add_test(tests, a_sampled_run_estimates_the_energy_of_all_steps);
    tcase_add_test(tests, the_pareto_front_is_the_points_that_none_beats);
}
