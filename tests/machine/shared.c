/* Memory that cores share, streams with options, and semaphores across cores and chips. */
#include "sim/base/status.h"
#include "tests/machine/fixture.h"

static const char hand_over[] = ".hbm y, 32, shared\n .smem s, 32\n"
                                "main: coreid r1\n bne r1, 0, .skip\n st [s], 42\n"
                                "copy [y], [s], 32, 0\n wait 0, 1\n"
                                ".skip: sync\n copy [s], [y], 32, 0\n wait 0, 1\n halt\n";

START_TEST(a_shared_buffer_is_one_per_device)
{
    Fixture fixture =
        fixture_run("chips=2 sparsecores_per_chip=4 devices_per_chip=2", NULL, hand_over);
    assert_no_error(fixture.error);
    for (int core = 0; core < 8; core++)
        ck_assert_int_eq(fixture_spmem(fixture, core, -1, "s")[0], core < 2 ? 42 : 0);
    fixture_free(fixture);
}
END_TEST

/* Core 0 is simulated first, but its write comes 5,000 cycles after core 1's read. */
START_TEST(cores_see_shared_writes_in_order_of_time)
{
    Fixture fixture = fixture_run("sparsecores_per_chip=2", NULL,
                                  ".hbm y, 32, shared\n .smem s, 32\n"
                                  "main: coreid r1\n bne r1, 0, .read\n"
                                  ".spin: add r2, r2, 1\n blt r2, 5000, .spin\n"
                                  "st [s], 42\n copy [y], [s], 32, -1\n halt\n"
                                  ".read: copy [s], [y], 32, 0\n wait 0, 1\n halt\n");
    assert_no_error(fixture.error);
    ck_assert_int_eq(fixture_spmem(fixture, 1, -1, "s")[0], 0);
    ck_assert_int_eq(fixture_hbm_word(fixture, 1, "y", 0), 42);
    fixture_free(fixture);
}
END_TEST

static const char histogram[] =
    ".hbm counts, 64, shared\n .hbm sums, 64, shared\n .spmem ids, 32\n .spmem ones, 32\n"
    ".spmem terms, 32\n main: task t\n halt\n"
    "t: coreid r1\n tileid r2\n viota v0, r2\n vand v1, v0, 3\n vst [ids], v1\n vst [ones], 1\n"
    "vadd v0, v0, r1 + 1\n vitof v0, v0\n vfrsqrt v0, v0\n vst [terms], v0\n"
    "scatter.add [counts], [ones], [ids], 8, 4, -1\n"
    "scatter.fadd [sums], [terms], [ids], 8, 4, -1\n halt\n";

START_TEST(adds_from_all_cores_count_on_any_threads)
{
    const char *settings = "chips=4 sparsecores_per_chip=4";
    Fixture one = fixture_run(settings, NULL, histogram);
    Fixture three = fixture_run(settings, &(ScMachineOptions){.threads = 3}, histogram);
    ck_assert_uint_eq(fixture_cycles(one), fixture_cycles(three));
    for (int core = 0; core < 16; core++) {
        for (int word = 0; word < 4; word++) {
            ck_assert_int_eq(fixture_hbm_word(one, core, "counts", word), 4 * 16 * 2);
            ck_assert_int_eq(fixture_hbm_word(one, core, "sums", word),
                             fixture_hbm_word(three, core, "sums", word));
        }
    }
    fixture_free(one);
    fixture_free(three);
}
END_TEST

/* Word i of `in` is i. Each case leaves its first six words of `out`. */
static const struct {
    const char *code;
    int32_t out[6];
} streams[] = {
    {"stream.rows 3, 8, 20\n copy [out], [in + 4], 4, 0\n wait 0, 1", {1, 0, 6, 0, 11, 0}},
    {"stream.rows 2, 64, 16\n copy [far], [in], 8, 0\n wait 0, 1\n"
     "stream.rows 2, 128, 64\n copy [other], [far], 8, 0\n wait 0, 1\n"
     "stream.rows 2, 12, 128\n copy [out], [other], 8, 0\n wait 0, 1",
     {0, 1, 0, 4, 5, 0}},
    {"copy [far], [in], 512, 0\n wait 0, 1\n stream.strides 8, 40\n"
     "gather [out], [far + 4], [in + 8], 3, 4, 0\n wait 0, 1",
     {21, 0, 31, 0, 41, 0}},
    {"stream.strides 8, 12\n scatter [far], [in + 4], [in], 3, 4, 0\n wait 0, 1\n"
     "copy [out], [far], 24, 0\n wait 0, 1",
     {1, 0, 4, 0, 7, 0}},
    {"copy [far], [in + 40], 64, 0\n wait 0, 1\n stream.skip 2\n"
     "gather [out], [far], [in], 4, 4, 0\n wait 0, 1",
     {10, 11, 0, 13, 0, 0}},
    {"copy [far], [in + 40], 64, 0\n wait 0, 1\n vst [out], 5\n"
     "gather.add [out], [far], [in + 4], 2, 8, 0\n wait 0, 1",
     {17, 18, 19, 20, 5, 5}},
    {"vst [out], 0xffff\n stream.add\n copy [out], [in], 12, -1\n"
     "stream.add.i16\n copy [out + 12], [in + 4], 8, 0\n wait 0, 1",
     {0xffff, 0x10000, 0x10001, 0, 1, 0xffff}},
    {"st [out], 1.5\n st [out + 4], 0x3f804000\n copy [far], [out], 8, 0\n wait 0, 1\n"
     "stream.fadd\n copy [far], [out], 4, -1\n stream.fadd.bf16\n copy [far + 4], [out + 4], 4, 0\n"
     "wait 0, 1\n copy [out], [far], 8, 0\n wait 0, 1",
     {0x40400000, 0x40004080}},
    {"copy [far], [in + 40], 64, 0\n wait 0, 1\n .rept 6, i\n st [digits], 5 - i\n stream.latch\n"
     "gather [out + 4 * i], [far], [digits], 1, 4, 0\n .endr\n st [digits], 1 << 30\n wait 0, 6",
     {15, 14, 13, 12, 11, 10}},
    {"stream.signal 16\n copy [far], [in], 16, 3\n stream.signal 8\n copy [far + 16], [in], 8, 3\n"
     "copy [far + 24], [in], 8, 3\n wait 3, 20\n signal.add 3, 100, 0, 0\n wait 3, 6\n"
     "copy [far], [in], 4, 4\n wait 4, 1\n semread r1, 3\n st [out], r1",
     {99}},
};

START_TEST(options_shape_the_next_stream)
{
    Fixture fixture = fixture_run_on_tile("", streams[_i].code);
    assert_no_error(fixture.error);
    ck_assert_mem_eq(fixture_spmem(fixture, 0, 0, "out"), streams[_i].out, sizeof streams[_i].out);
    fixture_free(fixture);
}
END_TEST

static const char *const mistakes[][2] = {
    {"stream.skip 7\n st [in], -1\n gather [out], [far], [in], 1, 4, 0",
     "row -1, of 4 B, lies outside far"},
    {"stream.rows 2, 8, 8\n gather [out], [far], [in], 1, 4, 0",
     "stream.rows does not apply to gather"},
    {"stream.add\n copy [out], [far + 2], 4, 0", "whole, aligned 32-bit values"},
    {"stream.rows 2, 512, 0\n copy [in], [far], 4, 0",
     "of in, which has 512 B, would overwrite out"},
    {"stream.strides 4, 1 << 24\n gather [out], [far], [in], 2, 4, 0",
     "row 1, of 4 B, lies outside far"},
    {"stream.rows 1 << 30, 0, 0\n copy [far], [in], 64, 0", "a stream moves less than 2 GiB"},
    {"stream.latch\n gather [out], [far], [in], 9, 4, 0", "row count 9 is not in 0..8"},
    {"stream.to 1, 0, 0", "core 1 is not in 0..0"},
    {"barrier.of 17", "tile count 17 is not in 1..16"},
};

START_TEST(wrong_options_fault)
{
    Fixture fixture = fixture_run_on_tile("", mistakes[_i][0]);
    assert_error(fixture.error, SC_STATUS_FAULT, mistakes[_i][1]);
    fixture_free(fixture);
}
END_TEST

/* The sequencer fills shared SPMEM, three tiles add to it, and then each gathers from it. */
START_TEST(shared_spmem_is_one_array_for_a_core)
{
    Fixture fixture = fixture_run(
        "sparsecores_per_chip=2", NULL,
        ".spmem pad, 64\n .spmem all, 64, shared\n .spmem ids, 32\n .spmem out, 32\n"
        ".smem s, 4\n .hbm far, 1024\n"
        "main: coreid r1\n st [s], r1 + 100\n copy [all + 1020], [s], 4, 0\n wait 0, 1\n"
        "task t\n join\n copy [far], [all], 1024, 0\n halt\n"
        "t: tileid r1\n bge r1, 3, .done\n viota v0, 248\n vst [ids], v0\n"
        "vst [out], r1 + 1\n scatter.add [all], [out], [ids], 8, 4, 0\n wait 0, 1\n"
        "barrier.of 3\n gather [out], [all], [ids], 8, 4, 0\n .done: halt\n");
    assert_no_error(fixture.error);
    for (int core = 0; core < 2; core++) {
        ck_assert_int_eq(fixture_spmem(fixture, core, 2, "out")[0], 6);
        ck_assert_int_eq(fixture_spmem(fixture, core, 0, "out")[7], 106 + core);
        ck_assert_int_eq(fixture_hbm_word(fixture, core, "far", 255), 106 + core);
    }
    ck_assert_uint_eq(sc_machine_chip_counters(fixture.machine, 0).hbm_read_bytes, 0);
    fixture_free(fixture);
}
END_TEST

/* Tile 1 of each core writes to tile 2, the shared SPMEM and the HBM of the next core. */
static const char ring[] =
    ".spmem data, 64\n .spmem out, 64\n .spmem all, 32, shared\n .hbm far, 64\n"
    "main: task t\n halt\n"
    "t: tileid r1\n coreid r2\n beq r1, 2, .receive\n bne r1, 1, .done\n"
    "add r3, r2, 1\n rem r3, r3, CORES\n mul r2, r2, 10\n viota v0, r2\n vst [data], v0\n"
    "stream.rows 2, 8, 4\n stream.signal 8\n stream.to r3, 2, 5\n copy [out], [data], 4, 0\n"
    "stream.to r3, 2, 5\n copy [all], [data + 8], 4, 0\n"
    "stream.to r3, 2, 5\n stream.add\n copy [far], [data + 12], 4, 0\n"
    "wait 0, 10\n signal.add 5, 1000, r3, 2\n halt\n"
    ".receive: wait 5, 1010\n copy [out + 4], [all], 4, 0\n copy [out + 12], [far], 4, 0\n"
    ".done: halt\n";

START_TEST(copies_and_signals_reach_any_core)
{
    const char *settings = "chips=4 sparsecores_per_chip=2";
    Fixture fixture = fixture_run(settings, NULL, ring);
    Fixture ahead = fixture_run_race_free(settings, &(ScMachineOptions){.threads = 2}, ring);
    ck_assert_uint_eq(fixture_cycles(fixture), fixture_cycles(ahead));
    ck_assert_uint_gt(fixture_cycles(fixture),
                      2000); /* a copy leaves, and then a signal crosses a hop */
    for (int core = 0; core < 8; core++) {
        int32_t first = (core + 7) % 8 * 10;
        const int32_t expected[] = {first, first + 2, first + 1, first + 3};
        ck_assert_mem_eq(fixture_spmem(fixture, core, 2, "out"), expected, sizeof expected);
        ck_assert_mem_eq(fixture_spmem(ahead, core, 2, "out"), expected, sizeof expected);
    }
    fixture_free(fixture);
    fixture_free(ahead);
}
END_TEST

START_TEST(a_semaphore_is_read_at_the_readers_time)
{
    Fixture fixture =
        fixture_run_on_tile("", "copy [out + 32], [far], 4, 0\n semread r1, 0\n st [out], r1\n"
                                ".spin: add r2, r2, 1\n blt r2, 1000, .spin\n"
                                "semread r1, 0\n st [out + 4], r1");
    assert_no_error(fixture.error);
    ck_assert_int_eq(fixture_spmem(fixture, 0, 0, "out")[0], 0);
    ck_assert_int_eq(fixture_spmem(fixture, 0, 0, "out")[1], 1);
    fixture_free(fixture);
}
END_TEST

static const char doubler[] =
    ".hbm table, 1024, shared\n .spmem ids, 32\n .spmem rows, 256\n"
    "main: task.one t, 0\n halt\n"
    "t: coreid r1\n viota v0, 0\n vshl v0, v0, 1\n vadd v0, v0, r1\n"
    "vst [ids], v0\n gather [rows], [table], [ids], 8, 32, 0\n wait 0, 1\n"
    "scatter.add [table], [rows], [ids], 8, 32, 0\n halt\n";

START_TEST(borrowed_memory_is_used_in_place)
{
    Fixture fixture = fixture_run("sparsecores_per_chip=2", NULL, doubler);
    ScRegion *regions[3] = {sc_machine_allocate(
        fixture.machine, &(ScRegionShape){1024, .shared = true, .borrowed = true})};
    for (int launch = 0; launch < 2; launch++) {
        int32_t words[256];
        for (int i = 0; i < 256; i++)
            words[i] = i + launch;
        sc_region_borrow(regions[0], launch, words);
        fixture.program->race_free = launch;
        ck_assert(sc_machine_run(
            fixture.machine, &(ScLaunch){.program = fixture.program, .regions = regions}, NULL));
        for (int i = 0; i < 256; i++)
            ck_assert_int_eq(words[i], (i < 128 ? 2 : 1) * (i + launch));
    }
    sc_machine_free_regions(fixture.machine);
    fixture_free(fixture);
}
END_TEST

START_TEST(a_launch_takes_the_same_cycles_whenever_it_starts)
{
    Fixture fixture = fixture_run("chips=2 sparsecores_per_chip=4 clock_mhz=1475", NULL, histogram);
    uint64_t cycles = fixture_cycles(fixture);
    for (ScPicos pause = 1234567; pause < 4000000; pause += 777777) {
        sc_machine_idle_until(fixture.machine, sc_machine_now(fixture.machine) + pause,
                              SC_CAUSE_HOST);
        uint64_t start = fixture_cycles(fixture);
        ck_assert(sc_machine_run(fixture.machine, &(ScLaunch){.program = fixture.program}, NULL));
        ck_assert_uint_eq(fixture_cycles(fixture) - start, cycles);
    }
    fixture_free(fixture);
}
END_TEST

START_TEST(a_layout_of_its_own_hides_other_regions)
{
    Fixture fixture =
        fixture_run("sparsecores_per_chip=4", NULL,
                    ".hbm far, 1 << 20\n .spmem a, 65536\n main: task t\n halt\n"
                    "t: tileid r1\n shl r1, r1, 16\n copy [a], [far + r1], 65536, 0\n halt");
    uint64_t cycles = fixture_cycles(fixture);
    sc_machine_allocate(fixture.machine, &(ScRegionShape){.bytes = 12345678});
    ScLaunch launch = {.program = fixture.program, .own_layout = true};
    ck_assert(sc_machine_run(fixture.machine, &launch, NULL));
    ck_assert_uint_eq(fixture_cycles(fixture), 2 * cycles);
    launch.own_layout = false;
    ck_assert(sc_machine_run(fixture.machine, &launch, NULL));
    ck_assert_uint_ne(fixture_cycles(fixture), 3 * cycles);
    fixture_free(fixture);
}
END_TEST

static void count_instruction(void *count, ScUnit *unit G_GNUC_UNUSED,
                              uint32_t number G_GNUC_UNUSED)
{
    ++*(int *)count;
}

START_TEST(an_observer_comes_and_goes_between_launches)
{
    Fixture fixture =
        fixture_run("chips=4", &(ScMachineOptions){.threads = 2}, "main: mov r1, 1\n halt");
    int count = 0;
    const ScObserver observer = {&count, .instruction = count_instruction};
    for (int launch = 0; launch < 2; launch++) {
        sc_machine_set_observer(fixture.machine, launch == 0 ? &observer : NULL);
        ck_assert(sc_machine_run(fixture.machine, &(ScLaunch){.program = fixture.program}, NULL));
        ck_assert_int_eq(count, 4 * 2);
    }
    fixture_free(fixture);
}
END_TEST

void add_shared_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "shared");
    tcase_add_test(tests, a_shared_buffer_is_one_per_device);
    tcase_add_test(tests, cores_see_shared_writes_in_order_of_time);
    tcase_add_test(tests, adds_from_all_cores_count_on_any_threads);
    tcase_add_loop_test(tests, options_shape_the_next_stream, 0, G_N_ELEMENTS(streams));
    tcase_add_loop_test(tests, wrong_options_fault, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, shared_spmem_is_one_array_for_a_core);
    tcase_add_test(tests, copies_and_signals_reach_any_core);
    tcase_add_test(tests, a_semaphore_is_read_at_the_readers_time);
    tcase_add_test(tests, a_layout_of_its_own_hides_other_regions);
    tcase_add_test(tests, an_observer_comes_and_goes_between_launches);
    tcase_add_test(tests, borrowed_memory_is_used_in_place);
    tcase_add_test(tests, a_launch_takes_the_same_cycles_whenever_it_starts);
}
