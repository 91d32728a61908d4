/* Sustained rates, against closed forms and against a model that ticks. */
#include "sim/explore/probe/traffic.h"
#include "tests/hbm/suites.h"
#include "tests/hbm/ticking.h"

static double share_left_by_refresh(const ScHbmTiming *timing)
{
    return 1 - (timing->precharge_ns + timing->refresh_ns + timing->activate_ns) /
                   timing->refresh_interval_ns;
}

static const char *const presets[] = {"v5p", "v6e", "rtx4090", "hbm2"};

START_TEST(a_linear_run_gets_all_but_refresh)
{
    ScHbmConfig config = preset_machine(presets[_i]).hbm;
    for (ScPattern pattern = SC_PATTERN_SEQUENTIAL_READ; pattern <= SC_PATTERN_SEQUENTIAL_WRITE;
         pattern++) {
        ScBandwidth reached = sc_probe_hbm(&config, pattern, 4096);
        assert_within(reached.gb_per_s, config.gb_per_s * share_left_by_refresh(&config.timing),
                      0.01);
        ck_assert_int_eq(reached.bound, SC_HBM_BOUND_BUS);
    }
}
END_TEST

START_TEST(short_rows_come_four_per_tfaw)
{
    ScHbmConfig config = preset_machine("hbm2").hbm;
    config.timing.four_activates_ns = 40;
    double rows_per_ns = 8 * 4 / 40.0 * share_left_by_refresh(&config.timing);
    ScBandwidth reached = sc_probe_hbm(&config, SC_PATTERN_GATHER, 16);
    assert_within(reached.gb_per_s, 16 * rows_per_ns, 0.01);
    assert_within(reached.bus_gb_per_s, 64 * rows_per_ns, 0.01);
    ck_assert_int_eq(reached.bound, SC_HBM_BOUND_ACTIVATION);
}
END_TEST

START_TEST(one_request_at_a_time_obeys_littles_law)
{
    ScHbmConfig config = preset_machine("hbm2").hbm;
    config.timing.refresh_ns = 0;
    config.bytes_in_flight = 512;
    ScBandwidth reached = sc_probe_hbm(&config, SC_PATTERN_GATHER, 512);
    assert_within(reached.gb_per_s, 512.0 / (14 + 14 + 14 + 16), 0.01);
    ck_assert_int_eq(reached.bound, SC_HBM_BOUND_IN_FLIGHT);
}
END_TEST

START_TEST(updates_pay_one_turnaround_per_batch)
{
    ScHbmConfig config = preset_machine("hbm2").hbm;
    config.timing.refresh_ns = 0;
    config.write_queue_bytes = 4096 << _i;
    double batch_ns = (double)config.write_queue_bytes / 32;
    assert_within(sc_probe_hbm(&config, SC_PATTERN_UPDATE, 512).gb_per_s,
                  256 * 2 * batch_ns / (2 * batch_ns + 22), 0.015);
}
END_TEST

START_TEST(random_rows_agree_with_the_ticking_model)
{
    ScHbmConfig config = preset_machine("hbm2").hbm;
    ScPattern pattern = (ScPattern)_i;
    for (int row_bytes = 64; row_bytes <= 2048; row_bytes *= 2)
        assert_within(sc_probe_hbm(&config, pattern, (uint64_t)row_bytes).gb_per_s /
                          config.gb_per_s,
                      ticking_share_of_peak(&config, pattern, row_bytes),
                      pattern == SC_PATTERN_UPDATE ? 0.07 : 0.025);
}
END_TEST

/* The share of peak that `count` reads of `bytes`, `stride` apart, reach. */
static double strided_share(const ScHbmConfig *config, uint64_t stride, uint32_t bytes,
                            uint64_t count)
{
    g_auto(ScTrafficGenerator) traffic;
    sc_traffic_init(&traffic, config);
    for (uint64_t i = 0; i < count; i++)
        sc_traffic_read(&traffic, i * stride, bytes);
    sc_traffic_finish(&traffic);
    return (double)(count * bytes) / sc_seconds(traffic.now) / 1e9 / config->gb_per_s;
}

START_TEST(hashing_spreads_power_of_two_strides)
{
    ScHbmConfig config = preset_machine("v6e").hbm;
    for (int bits = 12; bits <= 30; bits++)
        ck_assert_double_gt(strided_share(&config, 1ULL << bits, 2048, 20000), 0.8);
    config.hashed = false;
    ck_assert_double_le(strided_share(&config, 1 << 17, 2048, 20000), 1.0 / 32);
}
END_TEST

START_TEST(a_hot_row_gets_one_channel)
{
    ScHbmConfig config = preset_machine("v5p").hbm;
    assert_within(strided_share(&config, 0, 512, 20000), share_left_by_refresh(&config.timing) / 48,
                  0.01);
}
END_TEST

START_TEST(long_requests_go_as_fast_as_short_ones)
{
    ScHbmConfig config = preset_machine(presets[_i]).hbm;
    config.bytes_in_flight = 1 << 22;
    assert_within(strided_share(&config, 1 << 20, 1 << 20, 64),
                  strided_share(&config, 4096, 4096, 16384), 0.02);
}
END_TEST

static ScHbmConfig random_config(GRand *random)
{
    ScHbmConfig config = preset_machine("hbm2").hbm;
    config.channels = g_rand_int_range(random, 1, 50);
    config.gb_per_s = g_rand_double_range(random, 1, 10000);
    config.bank_groups = 1 << g_rand_int_range(random, 0, 4);
    config.banks_per_group = 1 << g_rand_int_range(random, 0, 4);
    config.interleave_bytes = 64 << g_rand_int_range(random, 0, 9);
    config.hashed = g_rand_boolean(random);
    config.write_queue_bytes = g_rand_int_range(random, 0, 8192);
    return config;
}

/* Accepted writes may still be queued, so each channel's queue is allowed for. */
START_TEST(no_mix_of_requests_beats_the_peak)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    ScHbmConfig config = random_config(random);
    g_autoptr(ScHbm) hbm = sc_hbm_new(&config);
    ScPicos end = 0;
    for (ScPicos clock = 0; clock < 200000; clock += 100) {
        ScPicos now = clock + g_rand_int_range(random, 0, 1000);
        uint64_t address = (uint64_t)g_rand_int(random) >> g_rand_int_range(random, 0, 12);
        uint32_t bytes = 1 + (g_rand_int(random) >> g_rand_int_range(random, 13, 28));
        ScPicos done =
            (g_rand_boolean(random) ? sc_hbm_read : sc_hbm_write)(hbm, now, address, bytes);
        ck_assert_int_ge(done, now);
        end = MAX(end, done);
    }
    ck_assert_double_le((double)(sc_hbm_read_bytes(hbm) + sc_hbm_write_bytes(hbm)),
                        sc_seconds(end) * config.gb_per_s * 1e9 +
                            (double)(config.channels * config.write_queue_bytes));
}
END_TEST

START_TEST(rows_at_once_take_as_long_as_one_by_one)
{
    ScHbmConfig config = preset_machine(presets[_i]).hbm;
    g_autoptr(ScHbm) at_once = sc_hbm_new(&config);
    g_autoptr(ScHbm) one_by_one = sc_hbm_new(&config);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    static const uint32_t sizes[] = {16, 32, 96, 512, 2048, 4096, 65536};
    for (ScPicos now = 0; now < 20000000; now += 50000) {
        int32_t indices[70];
        ScMemoryRows rows = {now,
                             g_rand_int_range(random, 1, 700),
                             g_rand_boolean(random) ? 65536 : 32,
                             indices,
                             g_rand_int_range(random, 1, G_N_ELEMENTS(indices)),
                             sizes[g_rand_int_range(random, 0, G_N_ELEMENTS(sizes))]};
        bool writes = g_rand_boolean(random);
        ScPicos expected = 0;
        for (uint32_t i = 0; i < rows.count; i++) {
            indices[i] = g_rand_int_range(random, 0, 5000);
            ScPicos done = (writes ? sc_hbm_write : sc_hbm_read)(
                one_by_one, now + i * rows.interval,
                rows.address + (uint64_t)indices[i] * rows.row_bytes, rows.row_bytes);
            expected = MAX(expected, done);
        }
        ScMemoryPort *port = sc_hbm_port(at_once);
        ck_assert_int_eq(port->access_rows(port, writes ? SC_MEMORY_WRITE : SC_MEMORY_READ, &rows),
                         expected);
    }
    ck_assert_uint_eq(sc_hbm_read_bytes(at_once), sc_hbm_read_bytes(one_by_one));
    ck_assert_uint_eq(sc_hbm_write_bytes(at_once), sc_hbm_write_bytes(one_by_one));
}
END_TEST

void add_bandwidth_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "bandwidth");
    tcase_add_loop_test(tests, a_linear_run_gets_all_but_refresh, 0, G_N_ELEMENTS(presets));
    tcase_add_test(tests, short_rows_come_four_per_tfaw);
    tcase_add_test(tests, one_request_at_a_time_obeys_littles_law);
    tcase_add_loop_test(tests, updates_pay_one_turnaround_per_batch, 0, 2);
    tcase_add_loop_test(tests, random_rows_agree_with_the_ticking_model, SC_PATTERN_GATHER,
                        SC_PATTERN_UPDATE + 1);
    tcase_add_test(tests, hashing_spreads_power_of_two_strides);
    tcase_add_test(tests, a_hot_row_gets_one_channel);
    tcase_add_loop_test(tests, long_requests_go_as_fast_as_short_ones, 0, G_N_ELEMENTS(presets));
    tcase_add_loop_test(tests, no_mix_of_requests_beats_the_peak, 0, 20);
    tcase_add_loop_test(tests, rows_at_once_take_as_long_as_one_by_one, 0, G_N_ELEMENTS(presets));
}
