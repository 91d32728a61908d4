/* Every way that a program can go wrong ends in a fault that says where and why. */
#include "sim/base/status.h"
#include "tests/machine/fixture.h"

typedef struct {
    const char *code, *message;
} Case;

static const char declarations[] = ".spmem a, 64\n .spmem p, 64, payload\n .smem s, 64\n"
                                   ".hbm far, 1024\n .sem ready\n";

#define ON_TILE(code) "main: task.one t, 2\n halt\n t: " code

/* clang-format off */
static const Case cases[] = {
    {ON_TILE("ld r1, [a + 524288]"), "test.s:8: core 0, tile 2: bad address: 4 B at a + 524,288 lie outside SPMEM"},
    {ON_TILE("mov r1, -4\n vst [a + r1], 0"), "test.s:9: core 0, tile 2: bad address: 32 B at a + -4"},
    {ON_TILE("vld v0, [a + 2]"), "a + 2 is not aligned"},
    {ON_TILE("vmov v0, 1 << 20\n vstx [a], v0, 1"), "at a + 4,194,304 lie outside SPMEM"},
    {ON_TILE("fetchadd r1, [a + 524288], 1, 0"), "outside SPMEM"},
    {ON_TILE("copy [a], [far + 1000], 32, 0"), "32 B at far + 1,000 lie outside that HBM buffer (1,024 B)"},
    {ON_TILE("copy.strided [a], [far], 3, 4, 512, 0"), "1,028 B at far + 0"},
    {ON_TILE("st [a], 32\n gather [p], [far], [a], 1, 32, 0"), "row 32, of 32 B, lies outside far"},
    {ON_TILE("st [a], 32\n scatter [far], [a], [a], 1, 32, 0"), "row 32, of 32 B, lies outside far"},
    {ON_TILE("st [a], 1 << 30\n gather.shared [p], [p], [a], 1, 32, 0"), "lies outside SPMEM"},
    {ON_TILE("mov r1, -1\n copy [a], [far], r1, 0"), "byte count -1 is not in 0.."},
    {ON_TILE("mov r1, 2\n send [far], [a], 4, r1, 0, 0"), "core 2 is not in 0..1"},
    {ON_TILE("mov r1, 16\n get [a], [a], 4, r1, 0"), "tile 16 is not in 0..15"},
    {ON_TILE("mov r1, 128\n wait r1, 1"), "semaphore 128 is not in 0..127"},
    {ON_TILE("st [a + 64], 7"), "test.s:8: core 0, tile 2: out of bounds: a store of 4 B at offset 64 of a, which has 64 B, would overwrite p"},
    {ON_TILE("vst [a + 36], 7"), "a store of 32 B at offset 36 of a, which has 64 B, would overwrite p"},
    {ON_TILE("vst.bf16 [p + 50], v0"), "a store of 16 B at offset 50 of p, which has 64 B, would overwrite memory that belongs to no buffer"},
    {ON_TILE("mset m0, 2\n vst.fadd [a + 60], v0, m0"), "a store of 8 B at offset 60 of a"},
    {ON_TILE("mset m0, 3\n vcompress [a + 56], v0, m0"), "a store of 12 B at offset 56 of a"},
    {ON_TILE("viota v0, -1\n vstx.add [p], v0, 1"), "a store of 4 B at offset -4 of p, which has 64 B, would overwrite a"},
    {".spmem g, 30, guarded\n" ON_TILE("vld v0, [g]"), "a load of 32 B at offset 0 of g, which has 30 B"},
    {"main: st.64 [s + 60], 1", "a store of 8 B at offset 60 of s"},
    {ON_TILE("setvl r1, 9\n vadd v0, v16, 1"), "the vector length is 9, but registers from v16 and m8 on hold only LANES (8) elements"},
    {ON_TILE("setvl r1, 9\n vadd v0, v0, 1, m8"), "hold only LANES"},
    {ON_TILE("divu.w r1, 1, 1 << 32"), "division by zero"},
    {ON_TILE("check.range \"the row\", -1, 5"), "tile 2: the row is -1, outside 0 to 5"},
    {ON_TILE("viota v0, 0\n vcheck.range \"an index\", v0, 6"), "an index is 7, outside 0 to 6"},
    {ON_TILE("vmov v0, -1\n vcheck.range \"an index\", v0, 1 << 40"), "an index is -1"},
    {"main: vprint \"\", v0", "the sequencer has no vector unit"},
    {ON_TILE("endscope"), "there is no scope to end"},
    {ON_TILE("scope \"again\"\n jmp t"), "scopes nest more than 64 deep"},
    {ON_TILE(".loc \"k.py\", 12, \"x = y // 0\"\n div r1, 1, 0"), "k.py:12: core 0, tile 2: division by zero\n  x = y // 0"},
    {ON_TILE("ld r1, [s]"), "s is not in a tile's SPMEM"},
    {ON_TILE("div r1, 1, r2"), "division by zero"},
    {ON_TILE("mov r63, 99\n ret"), "r63 holds 99"},
    {ON_TILE("trap 7 ; the reason"), "trap, with value 7\n  t: trap 7 ; the reason"},
    {ON_TILE("sync"), "only the sequencer may execute sync"},
    {"main: barrier", "core 0, sequencer: only a tile may execute barrier"},
    {"main: vmov v0, 1", "the sequencer has no vector unit"},
    {"main: ld r1, [a]", "a is not in the sequencer's SMEM"},
    {ON_TILE("jmp t"), "test.s:8: core 0, tile 2: still running after 100,000 cycles"},
    {ON_TILE("copy [a], [far], 4, 0\n wait 0, 1\n jmp t"), "an endless loop?"},
    {ON_TILE("wait ready, 2"), "core 1, tile 2 at test.s:8: waiting for semaphore 0 (ready) to reach 2; it holds 0"},
    {ON_TILE("barrier"), "core 0, sequencer at test.s:7: waiting for 1 busy tile to halt\n"
                         "  core 0, tile 2 at test.s:8: waiting at a barrier that 1 of 16 tiles have reached"},
    {"main: coreid r1\n beq r1, 0, .out\n sync\n .out: halt", "deadlock: nothing is under way that could end these waits\n"
                         "  core 1, sequencer at test.s:8: waiting for the other cores"},
};

static const char *const leaks[] = {
    ON_TILE("ld r1, [p]\n beq r1, 0, .on\n .on: halt"),
    ON_TILE("ld r1, [p]\n add r2, r1, 4\n ld r3, [a + r2]"),
    ON_TILE("vld v0, [p]\n vldx v1, [a], v0"),
    ON_TILE("vld v0, [p]\n veq m0, v0, 0\n mcount r1, m0\n setvl r1, r1"),
    ON_TILE("vld v0, [p]\n vst [a], v0"),
    ON_TILE("gather [p], [far], [p], 1, 4, 0"),
    ON_TILE("copy [far], [p], 4, 0"),
    ON_TILE("call .f\n st [a], r1\n halt\n .f: ld r1, [p]\n ret"),
};
/* clang-format on */

static Fixture run(const char *code, bool timing_only)
{
    g_autofree char *source = g_strconcat(declarations, code, NULL);
    return fixture_run(
        "chips=2", &(ScMachineOptions){.cycle_budget = 100000, .timing_only = timing_only}, source);
}

START_TEST(a_fault_names_its_place_and_cause)
{
    Fixture fixture = run(cases[_i].code, false);
    assert_error(fixture.error, SC_STATUS_FAULT, cases[_i].message);
    fixture_free(fixture);
}
END_TEST

START_TEST(payload_that_steers_is_a_fault_only_when_skipped)
{
    assert_no_error(run(leaks[_i], false).error);
    assert_error(run(leaks[_i], true).error, SC_STATUS_FAULT, "payload reaches");
}
END_TEST

START_TEST(a_program_too_large_for_spmem_is_refused)
{
    assert_error(fixture_run("", NULL, ".spmem big, 524320\n halt").error, SC_STATUS_SPMEM_OVERFLOW,
                 "Fixed size allocations (524,320 B) do not fit in TileSpmem (524,288 B)");
}
END_TEST

void add_fault_tests(Suite *suite)
{
    TCase *faults = test_case(suite, "faults");
    tcase_add_loop_test(faults, a_fault_names_its_place_and_cause, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(faults, payload_that_steers_is_a_fault_only_when_skipped, 0,
                        G_N_ELEMENTS(leaks));
    tcase_add_test(faults, a_program_too_large_for_spmem_is_refused);
}
