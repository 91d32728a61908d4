/* Each timing rule at its boundary, on DRAMsim3's HBM2, whose figures are whole nanoseconds. */
#include "sim/machine/memory/hbm.h"
#include "tests/hbm/suites.h"

#define NS INT64_C(1000)

enum { CL = 14, CWL = 4, RCD = 14, RP = 14, RAS = 34, RRD_S = 4, RRD_L = 6, FAW = 30, WR = 16 };
enum { WTR = 6, RFC = 260, REFI = 3900, BURST = 2, FIRST_READ = RCD + CL + BURST };
enum { BURST_BYTES = 64, PAGE = 2048, QUEUE_NS = PAGE / BURST_BYTES * BURST };

static ScHbmConfig config;
static ScHbm *hbm;

static void start(void)
{
    config = preset_machine("hbm2").hbm;
    hbm = sc_hbm_new(&config);
}

static void restart(void)
{
    sc_hbm_free(hbm);
    hbm = sc_hbm_new(&config);
}

/* Channel 0. Banks 0 to 3 are one group. */
static uint64_t page_at(uint64_t bank, uint64_t row)
{
    return row << 18 | bank << 14;
}

static ScPicos read_burst(ScPicos now, uint64_t address)
{
    return sc_hbm_read(hbm, now, address, BURST_BYTES);
}

START_TEST(closed_open_and_conflicting_pages_cost_their_commands)
{
    ck_assert_int_eq(read_burst(0, page_at(0, 0)), FIRST_READ * NS);
    ck_assert_int_eq(read_burst(100 * NS, page_at(0, 0) + 64), (100 + CL + BURST) * NS);
    ck_assert_int_eq(read_burst(200 * NS, page_at(0, 1)), (200 + RP + FIRST_READ) * NS);
    ck_assert_int_eq(sc_hbm_idle_latency(hbm), (RP + FIRST_READ) * NS);
}
END_TEST

/* Arriving a picosecond before a rule allows gains nothing; a picosecond after, costs it. */
START_TEST(a_page_stays_open_for_tras)
{
    read_burst(0, page_at(0, 0));
    ck_assert_int_eq(read_burst(RAS * NS + _i, page_at(0, 1)),
                     (RAS + RP + FIRST_READ) * NS + MAX(_i, 0));
}
END_TEST

START_TEST(activations_in_different_groups_are_trrd_s_apart)
{
    read_burst(0, page_at(0, 0));
    ck_assert_int_eq(read_burst(RRD_S * NS + _i, page_at(4, 0)),
                     (RRD_S + FIRST_READ) * NS + MAX(_i, 0));
}
END_TEST

START_TEST(activations_in_one_group_are_trrd_l_apart)
{
    read_burst(0, page_at(0, 0));
    ck_assert_int_eq(read_burst(RRD_L * NS + _i, page_at(1, 0)),
                     (RRD_L + FIRST_READ) * NS + MAX(_i, 0));
}
END_TEST

START_TEST(the_fifth_activation_waits_for_tfaw)
{
    for (int group = 0; group < 4; group++)
        ck_assert_int_eq(read_burst(0, page_at(4ULL * group, 0)),
                         (group * RRD_S + FIRST_READ) * NS);
    ck_assert_int_eq(read_burst(FAW * NS + _i, page_at(1, 0)),
                     (FAW + FIRST_READ) * NS + MAX(_i, 0));
}
END_TEST

START_TEST(a_written_page_recovers_before_it_closes)
{
    sc_hbm_write(hbm, 0, page_at(0, 0), BURST_BYTES);
    ScPicos closable = (RCD + CWL + BURST + WR) * NS;
    ck_assert_int_eq(read_burst(closable + _i, page_at(0, 1)),
                     closable + (RP + FIRST_READ) * NS + MAX(_i, 0));
}
END_TEST

START_TEST(few_active_banks_slow_activation)
{
    config.active_banks = 2;
    restart();
    read_burst(0, page_at(0, 0));
    ScPicos turn = (RAS + RP) * NS / 2;
    ck_assert_int_eq(read_burst(turn + _i, page_at(4, 0)), turn + FIRST_READ * NS + MAX(_i, 0));
}
END_TEST

START_TEST(a_channel_has_one_bus_and_channels_are_independent)
{
    ScPicos first = sc_hbm_read(hbm, 0, page_at(0, 0), PAGE);
    ck_assert_int_eq(first, (RCD + CL + QUEUE_NS) * NS);
    ck_assert_int_eq(sc_hbm_read(hbm, 0, page_at(4, 0), PAGE), first + QUEUE_NS * NS);
    ck_assert_int_eq(sc_hbm_read(hbm, 0, PAGE, 7 * PAGE), first);
}
END_TEST

START_TEST(a_busy_bank_holds_up_no_other)
{
    ScPicos last = 0;
    for (int row = 0; row < 4; row++)
        last = read_burst(0, page_at(0, (uint64_t)row));
    ck_assert_int_eq(last, (3 * (RAS + RP) + FIRST_READ) * NS);
    ck_assert_int_eq(read_burst(60 * NS, page_at(4, 0)), (60 + FIRST_READ) * NS);
}
END_TEST

START_TEST(a_request_does_not_wait_for_one_that_starts_later)
{
    read_burst(600 * NS, page_at(0, 0));
    ck_assert_int_le(read_burst(500 * NS, page_at(4, 0)), (500 + FIRST_READ + RRD_S) * NS);
}
END_TEST

START_TEST(refresh_stops_the_channel_and_closes_its_pages)
{
    ScPicos stop = (REFI - RP - RFC - RCD) * NS;
    read_burst(0, page_at(0, 0));
    ScPicos in_time = stop - (CL + BURST) * NS;
    ck_assert_int_eq(read_burst(in_time + _i, page_at(0, 0)), _i > 0 ? REFI * NS + _i : stop + _i);
    ck_assert_int_eq(read_burst((REFI + 100) * NS, page_at(0, 0)), (REFI + 100 + FIRST_READ) * NS);
}
END_TEST

START_TEST(refresh_keeps_its_beat_for_an_hour)
{
    ScPicos beat = 3600 * NS * NS * NS * NS / (REFI * NS) * (REFI * NS);
    ck_assert_int_eq(read_burst(beat - 100 * NS, page_at(0, 0)), beat + FIRST_READ * NS);
}
END_TEST

START_TEST(refresh_can_be_turned_off)
{
    config.timing.refresh_ns = 0;
    restart();
    ck_assert_int_eq(read_burst((REFI - 100) * NS, 0), (REFI - 100 + FIRST_READ) * NS);
}
END_TEST

START_TEST(writes_are_accepted_until_the_queue_is_full)
{
    ck_assert_int_eq(sc_hbm_write(hbm, 0, page_at(0, 0), PAGE), 0);
    ck_assert_int_eq(sc_hbm_write(hbm, 0, page_at(4, 0), BURST_BYTES), BURST * NS);
}
END_TEST

START_TEST(reads_pass_queued_writes_and_wait_for_a_batch)
{
    ScPicos bus_free = sc_hbm_read(hbm, 0, page_at(0, 0), PAGE);
    sc_hbm_write(hbm, 0, page_at(4, 0), PAGE - BURST_BYTES);
    bus_free += BURST * NS;
    ck_assert_int_eq(read_burst(0, page_at(0, 0)), bus_free);
    sc_hbm_write(hbm, 0, page_at(4, 0), BURST_BYTES);
    ck_assert_int_eq(read_burst(0, page_at(0, 0)),
                     bus_free + (BURST + QUEUE_NS + WTR + CL + BURST) * NS);
}
END_TEST

START_TEST(queued_writes_drain_while_the_bus_idles)
{
    sc_hbm_write(hbm, 0, page_at(4, 0), PAGE - BURST_BYTES);
    sc_hbm_write(hbm, 500 * NS, page_at(4, 0), BURST_BYTES);
    ck_assert_int_eq(read_burst(500 * NS, page_at(0, 0)), (500 + FIRST_READ) * NS);
}
END_TEST

START_TEST(traffic_counts_whole_bursts)
{
    ck_assert_int_eq(sc_hbm_read(hbm, 7, 100, 0), 7);
    sc_hbm_read(hbm, 0, 60, 8);
    sc_hbm_write(hbm, 0, PAGE - 1, 1);
    sc_hbm_write(hbm, 0, 32, 1 << 20);
    ck_assert_uint_eq(sc_hbm_read_bytes(hbm), 128);
    ck_assert_uint_eq(sc_hbm_write_bytes(hbm), 64 + (1 << 20) + 64);
}
END_TEST

void add_timing_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "timing");
    tcase_add_checked_fixture(tests, start, NULL);
    tcase_add_test(tests, closed_open_and_conflicting_pages_cost_their_commands);
    tcase_add_loop_test(tests, a_page_stays_open_for_tras, -1, 2);
    tcase_add_loop_test(tests, activations_in_different_groups_are_trrd_s_apart, -1, 2);
    tcase_add_loop_test(tests, activations_in_one_group_are_trrd_l_apart, -1, 2);
    tcase_add_loop_test(tests, the_fifth_activation_waits_for_tfaw, -1, 2);
    tcase_add_loop_test(tests, a_written_page_recovers_before_it_closes, -1, 2);
    tcase_add_loop_test(tests, few_active_banks_slow_activation, -1, 2);
    tcase_add_test(tests, a_channel_has_one_bus_and_channels_are_independent);
    tcase_add_test(tests, a_busy_bank_holds_up_no_other);
    tcase_add_test(tests, a_request_does_not_wait_for_one_that_starts_later);
    tcase_add_loop_test(tests, refresh_stops_the_channel_and_closes_its_pages, -1, 2);
    tcase_add_test(tests, refresh_keeps_its_beat_for_an_hour);
    tcase_add_test(tests, refresh_can_be_turned_off);
    tcase_add_test(tests, writes_are_accepted_until_the_queue_is_full);
    tcase_add_test(tests, reads_pass_queued_writes_and_wait_for_a_batch);
    tcase_add_test(tests, queued_writes_drain_while_the_bus_idles);
    tcase_add_test(tests, traffic_counts_whole_bursts);
}
