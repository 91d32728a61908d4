/* asm, disasm and exec, and own programs under run, check and sweep, as a user meets them. */
#include "tests/kernel/cases.h"

static const char doubler[] = ".default N, 8\n"
                              ".hbm data, 4 * N, external\n"
                              ".spmem local, 4 * N\n"
                              "main: task.one work, 0\njoin\nhalt\n"
                              "work: setvl r2, N\n"
                              "copy [local], [data], 4 * N, 0\n"
                              "wait 0, 1\n"
                              "vld v0, [local]\n"
                              "vadd v0, v0, v0\n"
                              "vadd v0, v0, r1\n"
                              "vst [local], v0\n"
                              "copy [data], [local], 4 * N, -1\n";

static void write_workload(const char *data)
{
    g_autofree char *yaml = g_strdup_printf("machine: {sparsecores_per_chip: 2}\nprogram:\n"
                                            "  path: double.s\n  buffers:\n    data: %s\n",
                                            data);
    test_write("double.s", doubler);
    test_write("w.yaml", yaml);
}

static void assert_npy(const char *name, const int32_t *values, int count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScArray) array = sc_npy_load(test_path(name), SC_NPY_AS_STORED, &error);
    assert_no_error(error);
    ck_assert_int_eq(array->type, SC_NPY_I32);
    ck_assert_int_eq(array->count, count);
    ck_assert_mem_eq(array->data, values, count * sizeof *values);
}

START_TEST(a_nop_costs_a_cycle)
{
    test_write("none.s", "halt\n");
    test_write("three.s", "nop\nnop\nnop\nhalt\n");
    double none = test_json_number(test_scsim_json(0, "exec none.s"), "program_cycles");
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "exec three.s"), "program_cycles"),
                        none + 3);
}
END_TEST

START_TEST(exec_shows_the_final_state)
{
    test_write("it's: here.s",
               ".spmem out, 64\ntileid r1\nviota v2, r1 + K\nvlt m1, v2, 9\nvst [out], 1.5");
    cJSON *report = test_scsim_json(0, "exec *.s -D K=4 --tile 3 --machine 7x --trace t.json");
    ck_assert_double_eq(test_json_number(report, "state.registers.r1"), 3);
    ck_assert_double_eq(test_json_number(report, "state.registers.v2.15"), 22);
    ck_assert_double_eq(test_json_number(report, "state.registers.m1.1"), 1);
    ck_assert_double_eq(test_json_number(report, "state.buffers.out.15"), 0x3fc00000);
    assert_contains(test_read("t.json"), "TEC 15");
    assert_contains(test_scsim("exec ./*.s -D K").out, "out         1.5 (x8) 0 (x8)");
}
END_TEST

START_TEST(faults_and_mistakes_have_their_exit_codes)
{
    test_write("trap.s", "mov r1, 7\ntrap r1 ; unlucky");
    test_write("wrong.s", "nop\nadd r1, r2\nfoo");
    test_write("large.s", ".spmem huge, 1 << 20");
    test_write("vast.s", ".hbm vast, 1 << 40");
    test_write("loop.s", "x: jmp x");
    assert_exit(test_scsim("exec trap.s"), 5, "trap.s:2: core 0, tile 0: trap, with value 7");
    assert_exit(test_scsim("exec loop.s --set cycle_budget=10000"), 5, "an endless loop?");
    assert_exit(test_scsim("exec large.s"), 3, "the largest buffer is huge");
    assert_exit(test_scsim("exec vast.s"), 3, "one device's HBM");
    assert_exit(test_scsim("exec absent.s"), 2, "absent.s");
    assert_exit(test_scsim("exec trap.s --tile 16"), 2, "tiles 0 to 15");
    assert_exit(test_scsim("asm wrong.s"), 2,
                "    add r1, r2\n              ^\nwrong.s:3:1: unknown");
    ck_assert_ptr_null(test_read("wrong.sct"));
}
END_TEST

START_TEST(tile_code_runs_and_survives_disassembly)
{
    const char *source = test_source_path("workloads/kernels/top_k.s");
    assert_exit(test_scsim("asm '%s' -m 7x -o a.sct && scsim disasm a.sct > a.s && "
                           "scsim asm a.s -o b.sct && cmp a.sct b.sct",
                           source),
                0, "");
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "exec a.sct -m 7x"), "cycles"),
                        test_json_number(test_scsim_json(0, "exec '%s' -m 7x", source), "cycles"));
    assert_exit(test_scsim("exec a.sct"), 2, "assembled for LANES = 16, but this machine has 8");
    assert_exit(test_scsim("exec a.sct -m 7x -D K=2"), 2, "already assembled");
}
END_TEST

START_TEST(sources_are_never_overwritten)
{
    test_write("inner.s", "nop");
    test_write("outer.s", ".include \"inner.s\"");
    assert_exit(test_scsim("asm outer.s -o outer.s"), 2, "input");
    assert_exit(test_scsim("asm outer.s -o inner.s"), 2, "input");
    assert_exit(test_scsim("exec outer.s --trace inner.s"), 2, "input");
    ck_assert_str_eq(test_read("inner.s"), "nop");
}
END_TEST

START_TEST(buffers_come_from_and_go_to_npy)
{
    const int64_t wide[] = {1, 2, 3, -4};
    write_npy("in.npy", SC_NPY_I64, wide, 4);
    write_workload("{from: in.npy, to: out.npy}");
    assert_exit(test_scsim("run w.yaml --set program.constants.N=4 --set 'program.arguments=[100]' "
                           "--set steps=2"),
                0, "");
    assert_npy("out.npy", (int32_t[]){304, 308, 312, 284}, 4);
    assert_exit(
        test_scsim("run w.yaml --set program.constants.N=2 --set program.buffers.data.split=true "
                   "--dump all"),
        0, "");
    assert_npy("all/data.npy", (int32_t[]){2, 4, 6, -8}, 4);
    assert_exit(test_scsim("run w.yaml"), 0, "fills 4 of the 8 int32 elements");
    assert_exit(test_scsim("run w.yaml --set program.constants.N=3"), 2,
                "double.s:2 makes room for 3");
}
END_TEST

START_TEST(a_fill_is_the_same_whole_or_by_records)
{
    write_workload("{dtype: i32, fill: random, low: -5, high: 1000, split: true, to: out.npy}");
    assert_exit(test_scsim("run w.yaml && mv out.npy whole.npy && sed -i 's/external/record=8/' "
                           "double.s && scsim run w.yaml && cmp out.npy whole.npy && "
                           "scsim run w.yaml --set seed=1 && ! cmp -s out.npy whole.npy"),
                0, "");
}
END_TEST

START_TEST(verify_compares_with_what_is_expected)
{
    write_workload("{dtype: i32, fill: iota, low: 1, expect: [2, 4, 6], to: out.npy}");
    assert_exit(test_scsim("run w.yaml --verify --set 'program.arguments=[1]'"), 1,
                "element 0 of 'data' is 3, but 2 is expected (w.yaml:5)");
    ck_assert_ptr_nonnull(test_read("out.npy"));
    assert_exit(test_scsim("run w.yaml --verify"), 0, "");
    assert_exit(test_scsim("exec double.s --verify"), 2, "nothing to compare with");
}
END_TEST

static const struct {
    const char *data, *message;
} wrong_buffers[] = {
    {"[1, 2]", "w.yaml:5: buffer 'data' needs a 'dtype'"},
    {"{dtype: i32, from: [1.5]}", "int32 cannot hold 1.5"},
    {"{dtype: i32, from: [[1]]}", "a flat list of numbers"},
    {"{dtype: i32, from: [1], fill: iota}", "has both 'from' and 'fill'"},
    {"{dtype: i32, from: [1, 2, 3], split: true}", "do not split over 2 cores"},
    {"{dtype: i32, fill: random}", "needs a 'high'"},
    {"{dtype: u32, fill: iota, step: -1}", "goes beyond what uint32 can hold"},
    {"{dtype: f32, high: 2}", "a key that its 'fill' does not use"},
    {"{dtype: f32, shape: [3, 3]}", "'shape' has 9 elements, but the buffer has 8"},
    {"{dtype: f32}\n    local: {dtype: f32}", "no such .hbm buffer\n  it has: data"},
    {"{dtype: f32}\n  constants: {LANES: 4}", "LANES comes from the machine"},
    {"{dtype: f32}\n  constants: {N: many}", "unknown name `many`"},
    {"absent.npy", "absent.npy"},
};

START_TEST(a_wrong_buffer_is_named)
{
    write_workload(wrong_buffers[_i].data);
    assert_exit(test_scsim("check w.yaml"), 2, wrong_buffers[_i].message);
}
END_TEST

START_TEST(own_programs_are_checked_and_swept)
{
    write_workload("{dtype: i32, to: out.npy}");
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "check w.yaml"), "program.spmem_bytes"),
                        32);
    assert_exit(test_scsim("check w.yaml --set program.constants.M=1"), 0,
                "does not use the constant M");
    cJSON *sweep = test_scsim_json(0, "sweep w.yaml --vary program.constants.N=8,128,1000000");
    ck_assert_double_lt(test_json_number(sweep, "points.0.step_seconds"),
                        test_json_number(sweep, "points.1.step_seconds"));
    ck_assert_str_eq(test_json_string(sweep, "points.2.status"), "spmem_overflow");
    ck_assert_ptr_null(test_read("out.npy"));
}
END_TEST

START_TEST(a_profile_counts_lines_and_names_their_stalls)
{
    test_write("p.s",
               ".hbm h, 32\n.spmem a, 32\n.rept 3\nnop\n.endr\ncopy [a], [h], 32, 0\nwait 0, 1");
    cJSON *lines = test_json(test_scsim_json(0, "exec p.s --profile"), "profile.0.lines");
    ck_assert_double_eq(test_json_number(lines, "0.line"), 4);
    ck_assert_double_eq(test_json_number(lines, "0.executions"), 3 * 16);
    ck_assert_str_eq(test_json_string(lines, "2.source"), "wait 0, 1");
    ck_assert_double_gt(test_json_number(lines, "2.causes.hbm_latency"),
                        0.9 * test_json_number(lines, "2.cycles"));
    TestRun run =
        test_scsim("run '%s' --set steps=1 --profile", test_source_path("workloads/shop.yaml"));
    assert_contains(run.out, "Profile of backward");
    assert_contains(run.out, "adagrad.s:");
}
END_TEST

void add_command_tests(TCase *tests)
{
    tcase_add_test(tests, a_nop_costs_a_cycle);
    tcase_add_test(tests, exec_shows_the_final_state);
    tcase_add_test(tests, faults_and_mistakes_have_their_exit_codes);
    tcase_add_test(tests, tile_code_runs_and_survives_disassembly);
    tcase_add_test(tests, sources_are_never_overwritten);
    tcase_add_test(tests, buffers_come_from_and_go_to_npy);
    tcase_add_test(tests, a_fill_is_the_same_whole_or_by_records);
    tcase_add_test(tests, verify_compares_with_what_is_expected);
    tcase_add_loop_test(tests, a_wrong_buffer_is_named, 0, G_N_ELEMENTS(wrong_buffers));
    tcase_add_test(tests, own_programs_are_checked_and_swept);
    tcase_add_test(tests, a_profile_counts_lines_and_names_their_stalls);
}
