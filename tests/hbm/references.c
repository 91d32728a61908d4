/* The errors that docs/validation.md shows stay within bounds. */
#include <math.h>

#include "sim/explore/probe/probe.h"
#include "tests/hbm/suites.h"

enum { TABLE, CASE, PROBE, REFERENCE };

static double gb_per_s(const cJSON *report)
{
    return test_json_number(report, "gb_per_s");
}

static double share_of_peak(const cJSON *report)
{
    return gb_per_s(report) / test_json_number(report, "peak_gb_per_s");
}

static double microseconds(const cJSON *report)
{
    return test_json_number(report, "seconds") * 1e6;
}

static const struct {
    const char *name;
    double (*figure)(const cJSON *report);
    double mean_error, worst_error;
} tables[] = {
    {"h100", gb_per_s, 0.05, 0.08},           {"dramsim3", share_of_peak, 0.02, 0.05},
    {"in_flight", share_of_peak, 0.05, 0.15}, {"gather", microseconds, 0.1, 0.15},
    {"fusion", microseconds, 0.05, 0.1},      {"reads", microseconds, 0.03, 0.07},
    {"loops", microseconds, 0.12, 0.2},
};

START_TEST(a_table_of_references_is_matched)
{
    g_auto(GStrv) lines =
        g_strsplit(test_read(test_source_path("tests/hbm/references.csv")), "\n", -1);
    double sum = 0;
    int count = 0;
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        if (g_strcmp0(cells[TABLE], tables[_i].name) != 0)
            continue;
        double model = tables[_i].figure(test_scsim_json(0, "probe %s", cells[PROBE]));
        double error = fabs(model / g_ascii_strtod(cells[REFERENCE], NULL) - 1);
        ck_assert_msg(error <= tables[_i].worst_error, "%s: %g against %s", cells[CASE], model,
                      cells[REFERENCE]);
        sum += error;
        count++;
    }
    ck_assert_int_gt(count, 0);
    ck_assert_double_le(sum / count, tables[_i].mean_error);
}
END_TEST

/* On fewer indices than the reference, and so without the launch. */
START_TEST(gather_steps_on_v6e_follow_the_reported_line)
{
    ScMachineConfig machine = preset_machine("v6e");
    machine.launch_us = 0;
    int64_t window = INT64_C(8) * _i, steps = 1024 / _i;
    ScGatherProbe probe = {4096, 512, 32 * steps * window, window, .streams = 1};
    ScKernelCost cost;
    ck_assert(sc_probe_gather(&machine, &probe, &cost, NULL));
    assert_within(cost.seconds / (double)steps, 0.573e-6 + (double)window * 512 / 20.8e9, 0.1);
}
END_TEST

void add_reference_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "references");
    tcase_add_loop_test(tests, a_table_of_references_is_matched, 0, G_N_ELEMENTS(tables));
    tcase_add_loop_test(tests, gather_steps_on_v6e_follow_the_reported_line, 1, 17);
}
