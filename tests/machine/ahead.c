/* Units that run ahead of their streams, in programs that synchronise in every way there is. */
#include "sim/base/status.h"
#include "tests/machine/fixture.h"

static const char *const programs[] = {
    /* Each tile passes rows to the next, by way of HBM and a signal. */
    ".hbm far, 1 << 22\n .spmem out, 8192\n .spmem rows, 8192\n"
    "main: task tile\n halt\n"
    "tile: tileid r1\n setvl r2, MAXVL\n mul r3, r1, 8192\n"
    "add r4, r1, 1\n rem r4, r4, TILES\n add r5, r1, TILES - 1\n rem r5, r5, TILES\n"
    "mul r5, r5, 8192\n"
    ".round: viota v0, r1\n vadd v0, v0, r6\n vst [rows + 7680], v0\n"
    "copy [far + r3], [rows], 8192, 0\n wait 0, 1\n signal 1, r4\n wait 1, 1\n"
    "copy [rows], [far + r5], 8192, 0\n wait 0, 1\n vld v1, [rows + 7680]\n vitof v1, v1\n"
    "vst.fadd [out], v1\n add r3, r3, 131072\n add r5, r5, 131072\n"
    "add r6, r6, 1\n blt r6, 9, .round\n halt\n",

    /* More streams than any queue holds, of which only the last signals. */
    ".hbm far, 1 << 22\n .spmem out, 8192\n .spmem rows, 8192\n .spmem ids, 64\n"
    "main: task tile\n halt\n"
    "tile: tileid r1\n setvl r2, MAXVL\n viota v0, r1\n vitof v0, v0\n vst [rows], v0\n"
    "setvl r2, 16\n viota v1, 0\n vmul v1, v1, TILES\n vadd v1, v1, r1\n vst [ids], v1\n"
    "scatter [far], [rows], [ids], 16, 512, 0\n wait 0, 1\n"
    ".more: gather.fadd [out], [far], [ids], 16, 512, -1\n add r6, r6, 1\n blt r6, 3000 / TILES, "
    ".more\n"
    "copy [rows], [far], 0, 0\n wait 0, 1\n vld v0, [out]\n vfadd v0, v0, v0\n vst [out], v0\n "
    "halt\n",

    /* Cores pass data round a ring of chips, and tell each other when it is there. */
    ".hbm far, 65536\n .hbm other, 65536\n .spmem out, 8192\n"
    "main: task.one fill, 0\n join\n coreid r1\n add r1, r1, 1\n rem r1, r1, CORES\n"
    "send [other], [far], 8192, r1, -1, 2\n wait 2, 1\n task.one read, 0\n halt\n"
    "fill: coreid r1\n setvl r2, MAXVL\n viota v0, r1\n vst [out], v0\n"
    "copy [far], [out], 8192, 0\n wait 0, 1\n halt\n"
    "read: copy [out], [other], 8192, 0\n wait 0, 1\n halt\n",

    /* Tiles take numbered turns, and read each other's memory. */
    ".spmem out, 8192\n .spmem counter, 4\n .spmem turn, 4096\n"
    "main: task tile\n halt\n"
    "tile: tileid r1\n fetchadd r2, [counter], 1, 0\n st [turn], r2\n barrier\n"
    "add r1, r1, 5\n rem r1, r1, TILES\n get [out], [turn], 4096, r1, 0\n wait 0, 1\n halt\n",

    /* A write to shared memory follows a read of it at once, many times over. */
    ".hbm far, 1 << 16, shared\n .spmem out, 8192\n .spmem rows, 8192\n"
    "main: task tile\n halt\n"
    "tile: tileid r1\n coreid r2\n mul r2, r2, TILES\n add r1, r1, r2\n mul r1, r1, 512\n"
    "setvl r2, MAXVL\n"
    ".round: viota v0, r6\n vst [rows], v0\n copy [rows + 512], [far + r1], 512, 0\n"
    "copy [far + r1], [rows], 512, 0\n wait 0, 2\n vld v1, [rows + 512]\n vst.add [out], v1\n"
    "add r6, r6, 1\n blt r6, 100, .round\n halt\n",
};

static const char *const machines[] = {"chips=4", "chips=2 tiles=1 stream.queue_depth=2",
                                       "chips=2 sparsecores_per_chip=2 stream.queue_depth=64",
                                       "sparsecores_per_chip=2", "tiles=2 stream.queue_depth=2"};

static void compare_with_run_in_step(const char *settings, bool timing_only, const char *program)
{
    Fixture in_step = fixture_run(settings, NULL, program);
    Fixture ahead = fixture_run_race_free(
        settings, &(ScMachineOptions){.threads = 2, .timing_only = timing_only}, program);
    ck_assert_uint_eq(fixture_cycles(ahead), fixture_cycles(in_step));
    const ScMachineConfig *config = &ahead.workload->machine;
    for (int core = 0; core < sc_machine_cores(config); core++) {
        for (int tile = 0; tile < config->tiles; tile++) {
            if (memcmp(fixture_spmem(ahead, core, tile, "out"),
                       fixture_spmem(in_step, core, tile, "out"), 8192) != 0 ||
                memcmp(sc_machine_tile_cycles(ahead.machine, core, tile),
                       sc_machine_tile_cycles(in_step.machine, core, tile),
                       SC_CAUSE_COUNT * sizeof(uint64_t)) != 0)
                ck_abort_msg("core %d, tile %d differs", core, tile);
        }
    }
    fixture_free(in_step);
    fixture_free(ahead);
}

START_TEST(running_ahead_gives_the_same_values_and_cycles)
{
    compare_with_run_in_step(machines[_i % G_N_ELEMENTS(machines)], false,
                             programs[_i / G_N_ELEMENTS(machines)]);
}
END_TEST

/* After a `sync`, each reaches another chip in a way of its own, or in the last case not at all. A
 * chip that had gone on alone would meet what follows the wait too late. */
static const char *const endings[] = {
    "task tell\n wait 3, TILES\n halt\n"
    "tell: send [other], [far], 64, r7, -1, 3\n halt\n",
    "call tell\n wait 3, 1\n task.one read, 2\n halt\n"
    "tell: signal.add 3, 1, r7, -1\n ret\n",
    "call back\n halt\n"
    "back: add r63, r63, 3\n ret\n signal.add 3, 1, r7, -1\n wait 3, 1\n task.one read, 2\n halt\n",
    "stream.to r7, -1, 3\n copy [other], [far], 64, -1\n wait 3, 1\n task.one read, 2\n halt\n",
    "signal 4, 0\n wait 3, 1\n task.one read, 2\n halt\n",
    "task read\n sync\n halt\n",
    "halt\n",
};

START_TEST(chips_run_apart_only_once_they_have_no_more_to_tell)
{
    g_autofree char *program =
        g_strdup_printf(".hbm far, 65536\n .hbm other, 65536\n .spmem out, 8192\n"
                        "read: copy [out], [other], 8192, 0\n wait 0, 1\n add r6, r6, 1\n blt r6, "
                        "r7 + 9, read\n halt\n"
                        "told: wait 4, 1\n signal.add 3, 1, r7, -1\n halt\n"
                        "main: coreid r7\n rem r7, r7 + 1, CORES\n task.one %s, 0\n"
                        "task.one read, 1\n sync\n %s",
                        _i == 4 ? "told" : "read", endings[_i]);
    compare_with_run_in_step("chips=4 sparsecores_per_chip=1", false, program);
}
END_TEST

/* No buffer is payload, so timing only keeps every value. */
START_TEST(tiles_that_share_one_spmem_keep_their_own_values)
{
    static const char keeps_registers[] =
        ".spmem out, 8192\n main: task first\n task second\n halt\n"
        "first: tileid r1\n coreid r2\n viota v9, r1\n vmul v40, v9, r2\n vst [out + 68], v9\n"
        "vmul v1, v9, 4681\n vst [out + 256], v1\n vmul v1, v9, -32767\n vst [out + 320], v1\n"
        "st [out + 388], -32768\n st [out + 444], 1\n st [out + 452], 32767\n st [out + 516], "
        "32768\n"
        "barrier\n vst [out + 68], 0\n halt\n"
        "second: vst [out + 8128], v40\n barrier\n vst.add [out + 8128], v9\n halt\n";
    const char *const chosen[] = {programs[0], programs[2], programs[3], keeps_registers};
    compare_with_run_in_step("chips=32 sparsecores_per_chip=4", true, chosen[_i]);
}
END_TEST

START_TEST(a_wait_for_nothing_is_still_a_deadlock)
{
    Fixture fixture =
        fixture_run_race_free("", NULL,
                              ".hbm far, 8192\n .spmem out, 8192\n main: task.one tile, 3\n halt\n"
                              "tile: copy [out], [far], 8192, 0\n wait 0, 2\n halt\n");
    assert_error(fixture.error, SC_STATUS_FAULT, "semaphore 0 to reach 2; it holds 1");
    fixture_free(fixture);
}
END_TEST

START_TEST(a_missing_wait_still_reads_the_old_contents)
{
    Fixture fixture = fixture_run_race_free(
        "", NULL,
        ".hbm far, 64\n .spmem out, 64\n .spmem word, 32\n main: task.one tile, 0\n halt\n"
        "tile: st [word], 7\n copy [far], [word], 4, 0\n wait 0, 1\n st [word], 1\n"
        "copy [word], [far], 4, 0\n ld r1, [word]\n st [out], r1\n"
        "wait 0, 1\n ld r1, [word]\n st [out + 4], r1\n halt\n");
    ck_assert_mem_eq(fixture_spmem(fixture, 0, 0, "out"), ((int32_t[]){1, 7}), 8);
    fixture_free(fixture);
}
END_TEST

/* Tile 0 is executed first, but tile 5 comes to its trap first. */
START_TEST(the_fault_that_comes_first_in_time_is_reported)
{
    const char *program = ".hbm far, 8192\n .spmem out, 8192\n main: task tile\n halt\n"
                          "tile: tileid r1\n seq r2, r1, 5\n mul r2, r2, 40\n"
                          ".more: copy [out], [far], 64, 0\n wait 0, 1\n add r2, r2, 1\n"
                          "blt r2, 100, .more\n trap r1\n";
    Fixture fixture = fixture_run_race_free("", &(ScMachineOptions){.threads = _i}, program);
    assert_error(fixture.error, SC_STATUS_FAULT, "tile 5: trap");
    fixture_free(fixture);
}
END_TEST

START_TEST(an_endless_loop_of_waits_ends_with_the_budget)
{
    Fixture fixture = fixture_run_race_free(
        "", &(ScMachineOptions){.threads = _i, .cycle_budget = 1000000},
        ".smem s, 4\n main: task.one tile, 0\n halt\n tile: wait 0, 0\n jmp tile\n");
    assert_error(fixture.error, SC_STATUS_FAULT, "an endless loop?");
    fixture_free(fixture);
}
END_TEST

void add_ahead_tests(Suite *suite)
{
    TCase *ahead = test_case(suite, "ahead");
    tcase_add_loop_test(ahead, running_ahead_gives_the_same_values_and_cycles, 0,
                        G_N_ELEMENTS(programs) * G_N_ELEMENTS(machines));
    tcase_add_loop_test(ahead, tiles_that_share_one_spmem_keep_their_own_values, 0, 4);
    tcase_add_loop_test(ahead, chips_run_apart_only_once_they_have_no_more_to_tell, 0,
                        G_N_ELEMENTS(endings));
    tcase_add_test(ahead, a_wait_for_nothing_is_still_a_deadlock);
    tcase_add_test(ahead, a_missing_wait_still_reads_the_old_contents);
    tcase_add_loop_test(ahead, the_fault_that_comes_first_in_time_is_reported, 1, 4);
    tcase_add_loop_test(ahead, an_endless_loop_of_waits_ends_with_the_budget, 1, 3);
}
