/* The stream engine against closed forms, and the accounting of cycles. */
#include "tests/machine/fixture.h"

enum { KIB = 1024 };

static const uint64_t *causes(Fixture fixture)
{
    assert_no_error(fixture.error);
    return sc_machine_tile_cycles(fixture.machine, 0, 0);
}

START_TEST(reads_and_writes_share_the_port)
{
    Fixture fixture =
        fixture_run_on_tile("", ".rept 4, i\n copy [out], [far + i * 131072], 131072, 0\n"
                                "copy [other + i * 131072], [out + 131072], 131072, 0\n .endr");
    double port_cycles = 8.0 * 128 * KIB / 32;
    ck_assert_double_ge((double)fixture_cycles(fixture), port_cycles);
    ck_assert_double_le((double)fixture_cycles(fixture), port_cycles * 1.08);
    ck_assert_double_ge((double)causes(fixture)[SC_CAUSE_TILE_PORT], port_cycles * 0.95);
    ck_assert_uint_eq(sc_machine_core_counters(fixture.machine, 0).port_bytes,
                      UINT64_C(1024) * KIB);
}
END_TEST

/* Little's law: with little in entry, each load of it costs a round trip. */
START_TEST(what_may_be_in_flight_bounds_the_rate)
{
    const char *code = "copy.strided [out], [far], 512, 512, 4096, 0";
    Fixture bytes = fixture_run_on_tile("stream.bytes_in_flight=4096", code);
    Fixture requests = fixture_run_on_tile("stream.requests_in_flight=8", code);
    ck_assert_uint_ge(fixture_cycles(bytes), UINT64_C(64) * 500);
    ck_assert_uint_le(fixture_cycles(bytes), UINT64_C(64) * 850);
    ck_assert_uint_ge(fixture_cycles(requests), UINT64_C(64) * 500);
    ck_assert_uint_le(fixture_cycles(requests), UINT64_C(64) * 850);
    ck_assert_uint_gt(causes(requests)[SC_CAUSE_HBM_LATENCY], fixture_cycles(requests) / 2);
}
END_TEST

START_TEST(a_full_queue_holds_the_tile)
{
    const char *code = ".rept 8\n copy [out], [far], 32, -1\n .endr";
    ck_assert_uint_lt(fixture_cycles(fixture_run_on_tile("stream.queue_depth=8", code)), 1300);
    ck_assert_uint_gt(fixture_cycles(fixture_run_on_tile("stream.queue_depth=2", code)), 2000);
}
END_TEST

START_TEST(narrow_rows_move_whole_granules)
{
    Fixture fixture = fixture_run_on_tile("", "copy.strided [out], [far + 28], 100, 8, 4096, 0");
    ck_assert_uint_eq(sc_machine_core_counters(fixture.machine, 0).port_bytes, UINT64_C(100) * 64);
    ck_assert_uint_ge(sc_machine_chip_counters(fixture.machine, 0).hbm_read_bytes,
                      UINT64_C(100) * 64);
}
END_TEST

START_TEST(data_is_not_there_before_the_wait)
{
    Fixture fixture =
        fixture_run_on_tile("", "copy [far], [in + 20], 4, 0\n wait 0, 1\n"
                                "copy [out], [far], 4, 0\n ld r2, [out]\n st [out + 4], r2");
    ck_assert_int_eq(fixture_spmem(fixture, 0, 0, "out")[0], 5);
    ck_assert_int_eq(fixture_spmem(fixture, 0, 0, "out")[1], 0);
}
END_TEST

static const char busy_program[] =
    ".spmem rows, 65536, payload\n .spmem ids, 512\n .hbm table, 1 << 28, payload\n"
    "main: task work\n join\n sync\n task.one work, 3\n halt\n"
    "work: tileid r1\n coreid r2\n setvl r3, MAXVL\n viota v0, r1\n vmul v0, v0, r2 + 40503\n"
    " vand v0, v0, 0x7ffff\n vst [ids], v0\n vand v0, v0, 63\n"
    "again: gather [rows], [table], [ids], 128, 512, 0\n wait 0, 1\n vld v1, [rows]\n"
    " vfmul v1, v1, 2\n vstx.fadd [rows], v0, v1\n sub r1, r1, 4\n blt 0, r1, again\n halt";

START_TEST(causes_and_profile_add_up_to_the_cycles)
{
    Fixture fixture = fixture_run("chips=2 sparsecores_per_chip=4",
                                  &(ScMachineOptions){.profile = true}, busy_program);
    sc_machine_idle_until(fixture.machine, sc_machine_now(fixture.machine) + 12345, SC_CAUSE_HOST);
    uint64_t conflicts = 0;
    for (int tile = 0; tile < 8 * 16; tile++) {
        const uint64_t *cycles = sc_machine_tile_cycles(fixture.machine, tile / 16, tile % 16);
        uint64_t total = 0;
        for (int cause = 0; cause < SC_CAUSE_COUNT; cause++)
            total += cycles[cause];
        ck_assert_uint_eq(total, fixture_cycles(fixture));
        ck_assert_uint_eq(cycles[SC_CAUSE_HOST], 13);
        conflicts += cycles[SC_CAUSE_BANK_CONFLICT];
    }
    g_autofree ScLineProfile *lines = sc_machine_profile(fixture.machine, fixture.program);
    uint32_t scatter = fixture.program->length - 4;
    ck_assert_uint_gt(conflicts, 0);
    ck_assert_uint_eq(lines[scatter].cycles[SC_CAUSE_BANK_CONFLICT], conflicts);
    ck_assert_uint_eq(lines[scatter].executions, UINT64_C(8) * (1 + 4 + 8 + 12 + 3 * 4 + 1));
}
END_TEST

START_TEST(timing_only_gives_the_same_cycles)
{
    Fixture values = fixture_run("sparsecores_per_chip=4", NULL, busy_program);
    Fixture timing = fixture_run("sparsecores_per_chip=4", &(ScMachineOptions){.timing_only = true},
                                 busy_program);
    ck_assert_uint_eq(fixture_cycles(timing), fixture_cycles(values));
    ck_assert_mem_eq(causes(timing), causes(values), SC_CAUSE_COUNT * sizeof(uint64_t));
}
END_TEST

typedef struct {
    double highest_gb_per_s, bytes;
} Bandwidth;

static void note_bandwidth(void *data, const ScEvent *event)
{
    Bandwidth *seen = data;
    if (event->track != SC_TRACK_HBM_GB_PER_S)
        return;
    seen->highest_gb_per_s = MAX(seen->highest_gb_per_s, event->value);
    seen->bytes += event->value * (double)(event->end - event->start) / 1000;
}

/* The tiles ask for all of their rows long before a slow HBM has served them. */
START_TEST(the_hbm_counter_stays_below_the_peak_and_adds_up)
{
    Bandwidth seen = {0};
    const ScSink sink = {note_bandwidth, &seen, 0};
    Fixture fixture = fixture_run("sparsecores_per_chip=4 hbm.gb_per_s=200",
                                  &(ScMachineOptions){.sink = &sink}, busy_program);
    double bytes = (double)sc_machine_chip_counters(fixture.machine, 0).hbm_read_bytes;
    ck_assert_double_le(seen.highest_gb_per_s, 200);
    ck_assert_double_eq_tol(seen.bytes, bytes, bytes / 1000);
    fixture_free(fixture);
}
END_TEST

void add_stream_tests(Suite *suite)
{
    TCase *streams = test_case(suite, "streams");
    tcase_add_test(streams, reads_and_writes_share_the_port);
    tcase_add_test(streams, what_may_be_in_flight_bounds_the_rate);
    tcase_add_test(streams, a_full_queue_holds_the_tile);
    tcase_add_test(streams, narrow_rows_move_whole_granules);
    tcase_add_test(streams, data_is_not_there_before_the_wait);
    tcase_add_test(streams, causes_and_profile_add_up_to_the_cycles);
    tcase_add_test(streams, the_hbm_counter_stays_below_the_peak_and_adds_up);
    tcase_add_test(streams, timing_only_gives_the_same_cycles);
}
