/* The probes that run tile code, and the command line of all of them. */
#include "sim/base/status.h"
#include "sim/explore/probe/probe.h"
#include "tests/hbm/suites.h"

static const char *const tpus[] = {"v4", "v5p", "v6e", "7x"};

static ScKernelCost gather(const ScMachineConfig *machine, ScGatherProbe probe)
{
    GError *error = NULL;
    ScKernelCost cost;
    sc_probe_gather(machine, &probe, &cost, &error);
    assert_no_error(error);
    return cost;
}

static ScKernelCost abs_sum(const ScMachineConfig *machine, ScAbsSumProbe probe)
{
    GError *error = NULL;
    ScKernelCost cost;
    sc_probe_abs_sum(machine, &probe, &cost, &error);
    assert_no_error(error);
    return cost;
}

START_TEST(a_gather_of_any_shape_is_right_and_values_cost_no_time)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    ScMachineConfig machine = preset_machine(tpus[_i % 4]);
    ScGatherProbe probe = {.verify = true};
    probe.table_rows = g_rand_int_range(random, 1, 3000);
    probe.row_bytes = INT64_C(4) * g_rand_int_range(random, 1, 100);
    probe.indices = 1 + (g_rand_int_range(random, 0, 20000) >> _i);
    probe.window = g_rand_int_range(random, 1, 40);
    probe.streams = g_rand_int_range(random, 1, 5);
    probe.hot_fraction = g_rand_double(random);
    ScKernelCost with_values = gather(&machine, probe);
    probe.verify = false;
    ck_assert_double_eq(gather(&machine, probe).seconds, with_values.seconds);
    ck_assert_uint_ge(with_values.write_bytes, probe.indices * probe.row_bytes);
}
END_TEST

START_TEST(a_step_is_a_round_trip_and_two_crossings_of_the_port)
{
    ScMachineConfig machine = preset_machine("v6e");
    machine.hbm.gb_per_s *= 10;
    machine.hbm.timing.refresh_ns = 0;
    machine.launch_us = 0;
    int64_t window = 8 << _i, steps = 50;
    ScGatherProbe probe = {4096, 512, 32 * steps * window, window, .streams = 1};
    double port_ns = (double)(window * (2 * 512 + 4)) / 32 / 1.35;
    double latency_ns = machine.stream.hbm_latency_ns + 42;
    assert_within(gather(&machine, probe).seconds * 1e9 / (double)steps, port_ns + latency_ns,
                  0.04);
}
END_TEST

START_TEST(a_hot_row_is_bound_by_its_busiest_channel)
{
    ScMachineConfig machine = preset_machine("v6e");
    machine.launch_us = 0;
    machine.hbm.timing.refresh_ns = 0;
    ScGatherProbe probe = {2048, 7168, 4864, 8, .streams = 1, .hot_fraction = 1};
    /* Of each row, that channel reads 4096 B and writes its share of the output. */
    double bytes = 4864 * (4096 + 7168.0 / 32);
    assert_within(gather(&machine, probe).seconds, bytes / (1638e9 / 32), 0.03);
}
END_TEST

START_TEST(a_second_core_nearly_halves_the_time)
{
    ScMachineConfig machine = preset_machine("v6e");
    ScGatherProbe probe = {4096, 512, 1 << 19, 128, .streams = 1};
    double both = gather(&machine, probe).seconds;
    machine.sparsecores_per_chip = 1;
    ck_assert_double_eq_tol(gather(&machine, probe).seconds / both, 1.85, 0.1);
}
END_TEST

START_TEST(more_streams_in_flight_hide_latency)
{
    ScMachineConfig machine = preset_machine("7x");
    ScGatherProbe two = {4096, 512, 1 << 18, 16, .streams = 2}, eight = two;
    eight.streams = 8;
    ck_assert_double_gt(gather(&machine, two).seconds, 1.3 * gather(&machine, eight).seconds);
}
END_TEST

START_TEST(abs_sum_of_any_size_is_right)
{
    static const int64_t sizes[] = {4, 508, 512, 32772, 1 << 20, 5300004};
    ScMachineConfig machine = preset_machine(tpus[_i % 4]);
    for (int fused = 0; fused < 2; fused++) {
        ScKernelCost cost = abs_sum(&machine, (ScAbsSumProbe){sizes[_i], fused, .verify = true});
        ck_assert_double_eq(abs_sum(&machine, (ScAbsSumProbe){sizes[_i], fused, false}).seconds,
                            cost.seconds);
        ck_assert_uint_eq(cost.read_bytes, (sizes[_i] + 31) / 32 * 32 * (2 - fused));
    }
}
END_TEST

START_TEST(fusion_cuts_traffic_to_a_third_and_time_likewise)
{
    ScMachineConfig machine = preset_machine(_i < 4 ? tpus[_i] : "h100");
    machine.launch_us = 0;
    ScKernelCost apart = abs_sum(&machine, (ScAbsSumProbe){.bytes = 1 << 27});
    ScKernelCost fused = abs_sum(&machine, (ScAbsSumProbe){.bytes = 1 << 27, .fused = true});
    assert_within((double)(apart.read_bytes + apart.write_bytes),
                  3.0 * (double)(fused.read_bytes + fused.write_bytes), 0.001);
    assert_within(apart.seconds / fused.seconds, 3, 0.15);
}
END_TEST

START_TEST(reports_hold_the_figures_that_scripts_read)
{
    cJSON *report = test_scsim_json(0, "probe hbm --machine hbm2 --pattern gather --row-bytes 64");
    ck_assert_double_eq(test_json_number(report, "peak_gb_per_s"), 256);
    ck_assert_str_eq(test_json_string(report, "bound"), "activation");
    report = test_scsim_json(0, "probe abs-sum --machine h100 --bytes 1_048_576");
    ck_assert_double_eq(test_json_number(report, "hbm.read_bytes"), 2 << 20);
    ck_assert_double_eq(test_json_number(report, "hbm.write_bytes"), 1 << 20);
    report = test_scsim_json(0, "probe gather --table-rows 1 --row-bytes 32 --indices 1 --window 1 "
                                "--set machine.launch_us=100");
    ck_assert_double_eq_tol(test_json_number(report, "seconds"), 102e-6, 2e-6);
}
END_TEST

#define GATHER "gather --machine v6e --table-rows 2048 --row-bytes 7168 --indices 4864 "

static const struct {
    const char *arguments;
    int exit_code;
    const char *cause;
} refusals[] = {
    {"hbm --row-bytes 64", 2, "needs --pattern"},
    {"hbm --pattern gahter --row-bytes 64", 2, "the nearest is 'gather'"},
    {"hbm --pattern gather", 2, "needs --row-bytes"},
    {"hbm --pattern gather --row-bytes 0", 2, "--row-bytes needs a whole number from 1"},
    {"hbm --pattern gather --row-bytes 1k", 2, "not '1k'"},
    {"hbm --pattern gather --row-bytes 64 --machine h200", 2, "unknown preset 'h200'"},
    {"hbm --pattern gather --row-bytes 64 --set hbm.timing.refresh_interval_ns=500", 2,
     "at least 576"},
    {"hbm --pattern gather --row-bytes 64 --machine hbm2 --set hbm.interleave_bytes=32", 2,
     "at least machine.hbm.burst_bytes"},
    {GATHER "--window 19", 3, "the largest window that fits is 18"},
    {GATHER "--window 8 --streams 32", 3, "no window fits"},
    {GATHER "--window 8 --hot-fraction 55", 2, "from 0 to 1"},
    {GATHER "--window 8 --hot-fraction nan", 2, "from 0 to 1"},
    {GATHER "--window 8 --row-bytes 30", 2, "multiple of 4"},
    {GATHER "--window 8 --machine h100", 2, "h100 has no tiles"},
    {GATHER "--window 8 --table-rows 1e9", 3, "HBM holds 32"},
    {"abs-sum --machine v6e --bytes 2e10", 3, "x and abs(x) would take"},
    {"abs-sum --machine h100 --bytes 4096 --verify", 2, "no sum to verify"},
};

START_TEST(a_bad_probe_is_refused_with_its_cause)
{
    assert_exit(test_scsim("probe %s", refusals[_i].arguments), refusals[_i].exit_code,
                refusals[_i].cause);
}
END_TEST

/* A figure that is 0 or a switch says what a machine lacks or has, and need not vary. */
START_TEST(every_uncertain_quantity_has_a_range)
{
    g_auto(GStrv) names = sc_preset_names();
    for (char **name = names; *name != NULL; name++) {
        g_autoptr(ScPreset) preset = sc_preset_load(*name, NULL);
        for (int i = 0; i < preset->figure_count; i++) {
            const ScFigure *figure = &preset->figures[i];
            if (figure->mark >= SC_MARK_REPORTED && g_ascii_strtod(figure->value, NULL) != 0)
                ck_assert_msg(figure->low != NULL, "%s: %s has no range", *name, figure->key);
        }
    }
}
END_TEST

void add_probe_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "probes");
    tcase_add_loop_test(tests, a_gather_of_any_shape_is_right_and_values_cost_no_time, 0, 16);
    tcase_add_loop_test(tests, a_step_is_a_round_trip_and_two_crossings_of_the_port, 0, 5);
    tcase_add_test(tests, a_hot_row_is_bound_by_its_busiest_channel);
    tcase_add_test(tests, a_second_core_nearly_halves_the_time);
    tcase_add_test(tests, more_streams_in_flight_hide_latency);
    tcase_add_loop_test(tests, abs_sum_of_any_size_is_right, 0, 6);
    tcase_add_loop_test(tests, fusion_cuts_traffic_to_a_third_and_time_likewise, 0, 5);
    tcase_add_test(tests, reports_hold_the_figures_that_scripts_read);
    tcase_add_loop_test(tests, a_bad_probe_is_refused_with_its_cause, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, every_uncertain_quantity_has_a_range);
}
