/* Programs as users run them: 16-bit buffers, the NaN check, and warnings about real hardware. */
#include "isa/operands.h"
#include "sim/input/npy.h"
#include "tests/support/support.h"

static void write_npy(const char *name, ScNpyType type, const void *data, int64_t count)
{
    g_autoptr(ScArray) array = sc_array_new(NULL, type, 1, &count);
    memcpy(array->data, data, (size_t)count * sc_npy_type_bytes(type));
    FILE *file = fopen(test_path(name), "wb");
    ck_assert_ptr_nonnull(file);
    sc_npy_write(file, array);
    ck_assert_int_eq(fclose(file), 0);
}

static void assert_npy(const char *name, ScNpyType type, const void *expected, int64_t count)
{
    g_autoptr(ScArray) array = sc_npy_load(test_path(name), SC_NPY_AS_STORED, NULL);
    ck_assert_int_eq(array->type, type);
    ck_assert_mem_eq(array->data, expected, (size_t)count * sc_npy_type_bytes(type));
}

/* Divides eight 16-bit floats by 3. */
static TestRun divide(const char *type, const char *buffer)
{
    g_autofree char *source = g_strdup_printf(
        ".hbm x, 16, external\n .spmem s, 32\n main: task.one t, 0\n halt\n t: copy [s], [x], 16, "
        "0\n wait 0, 1\n"
        "vld.%s v0, [s]\n vfdiv v0, v0, 3\n vst.%s [s], v0\n copy [x], [s], 16, -1\n",
        type, type);
    g_autofree char *workload =
        g_strdup_printf("machine: v6e\nprogram: {path: p.s, buffers: {x: {%s}}}\n", buffer);
    test_write("p.s", source);
    test_write("w.yaml", workload);
    return test_scsim("run w.yaml --verify");
}

START_TEST(bf16_buffers_are_compared_as_numbers)
{
    assert_exit(divide("bf16", "dtype: bf16, from: [1, -6], expect: [0.33333, -2], to: out.npy"), 0,
                "");
    assert_npy("out.npy", SC_NPY_F32, (float[]){0.333984375F, -2, 0}, 3);
    assert_exit(divide("bf16", "dtype: bf16, from: [1], expect: [0.33333], tolerance: 1e-3"), 1,
                "is 0.333984375");
    assert_exit(divide("bf16", "dtype: bf16, from: [1], expect: [0.33]"), 1, "element 0 of 'x'");
    assert_exit(
        divide("bf16",
               "dtype: bf16, fill: iota, step: 3, expect: [0, 1, 2, 3, 4, 5, 6, 7], tolerance: 0"),
        0, "");
    write_npy("bits.npy", SC_NPY_U16, (uint16_t[]){0x4040, 0xc0c0}, 2);
    write_npy("wide.npy", SC_NPY_F64, (double[]){1, -2}, 2);
    assert_exit(divide("bf16", "dtype: bf16, from: bits.npy, expect: wide.npy, tolerance: 0"), 0,
                "");
}
END_TEST

START_TEST(f16_buffers_are_compared_as_numbers)
{
    write_npy("half.npy", SC_NPY_F16, (uint16_t[]){0x3c00, 0xc600}, 2);
    write_npy("exact.npy", SC_NPY_F32, (float[]){1.0F / 3, -2}, 2);
    assert_exit(divide("f16", "from: half.npy, expect: exact.npy, to: out.npy"), 0, "");
    assert_npy("out.npy", SC_NPY_F16, (uint16_t[]){0x3555, 0xc000}, 2);
    assert_exit(divide("f16", "dtype: f16, from: [1], expect: [0.334]"), 1, "element 0 of 'x'");
    assert_exit(divide("f16", "dtype: f16, from: [70000], expect: [0]"), 2,
                "float16 cannot hold 70");
    assert_exit(divide("f16", "dtype: f16, fill: iota, step: 1e4, expect: [0]"), 2,
                "beyond what float16 can hold");
}
END_TEST

/* The check goes by the records' types, so they must agree with what the mnemonics say. */
START_TEST(the_nan_check_sees_every_float_instruction)
{
    const char *floats = "^v?f|\\.f($|add|m|\\.)|^v(st|pack|add|sub|mul|div|min|max)\\.b?f16";
    for (ScOpcode opcode = 0; opcode < SC_OP_COUNT; opcode++) {
        const ScOpInfo *info = sc_op_info(opcode);
        bool computes = g_regex_match_simple(floats, info->mnemonic, 0, 0);
        ck_assert_msg(info->slot == SC_SLOT_STREAM ||
                          computes == (strpbrk(info->types, "fb") != NULL),
                      "%s", info->mnemonic);
    }
}
END_TEST

static const struct {
    const char *code, *message;
} nans[] = {
    {"vmov v0, -1.0\n vfrsqrt v1, v0", "vfrsqrt makes the first NaN, in element 0 of v1"},
    {"viota v0, -3\n vitof v0, v0\n vfneg v0, v0\n vflog v1, v0",
     "vflog makes the first NaN, in element 4 of v1"},
    {"vmov v0, 0x7f800000\n vmul.bf16 v1, v0, 0", "vmul.bf16 makes the first NaN"},
    {"vmov v0, 0x00007fc0\n vadd.bf16 v1, v0, 0", "vadd.bf16 reads the first NaN"},
    {"main: fdiv r1, r0, r0",
     "sequencer: NaN check: fdiv makes the first NaN, in its scalar result"},
    {".hbm h, 64\n .spmem s, 32\n st [s + 8], nan\n stream.fadd\n copy [h + 32], [s], 32, -1",
     "copy leaves the first NaN, in [h + 40]"},
    {".spmem all, 32, shared\n .spmem s, 32\n st [s], 0x7fc00000\n stream.fadd.bf16\n copy [all + "
     "64], [s], 32, -1",
     "copy leaves the first NaN, in [all + 64]"},
};

START_TEST(the_nan_check_names_the_first_nan)
{
    test_write("p.s", nans[_i].code);
    assert_exit(test_scsim("exec p.s --set checks.nan=true"), 5, nans[_i].message);
}
END_TEST

START_TEST(exec_shows_a_tiles_part_of_a_shared_buffer)
{
    test_write("p.s",
               ".spmem all, 32, shared\n .spmem s, 32\n vst [s], 7\n copy [all + 68], [s], 4, -1");
    assert_contains(test_scsim("exec p.s --tile 2").out, " 0 7 0 (x6)");
}
END_TEST

START_TEST(a_profile_counts_no_debugging_instructions)
{
    test_write("p.s", ".loc \"k.py\", 1, \"x = 1\"\n scope \"s\"\n check.range \"x\", r1, 0\n mov "
                      "r1, 1\n endscope");
    const char *profile = test_scsim("exec p.s --profile").out;
    ck_assert_msg(g_regex_match_simple("^ +16 .*k.py:1", profile, G_REGEX_MULTILINE, 0), "%s",
                  profile);
}
END_TEST

static bool warns(const char *code, const char *buffer)
{
    g_autofree char *source =
        g_strconcat(".hbm x, 64, external\n .spmem ids, 32\n .spmem rows, 64\n", code, NULL);
    g_autofree char *workload =
        g_strdup_printf("machine: v6e\nprogram: {path: p.s, buffers: {x: {dtype: %s}}}\n", buffer);
    test_write("p.s", source);
    test_write("w.yaml", workload);
    cJSON *warnings = test_json(test_scsim_json(0, "check w.yaml"), "warnings");
    if (cJSON_GetArraySize(warnings) > 0)
        assert_contains(test_json_string(warnings, "0"), "8- or 16-bit elements of 'x'");
    return cJSON_GetArraySize(warnings) > 0;
}

START_TEST(an_indirect_stream_of_narrow_elements_gets_a_warning)
{
    ck_assert(warns("gather [rows], [x], [ids], 1, 32, 0", "bf16"));
    ck_assert(warns("gather [rows], [x], [ids], 1, 2, 0", "u32"));
    ck_assert(warns("gather [rows], [x], [ids], 1, 32, 0\n vld.i8 v0, [rows]", "u32"));
    ck_assert(warns("vst.f16 [rows], v0\n scatter [x], [rows], [ids], 1, 32, 0", "u32"));
    ck_assert(!warns("gather [rows], [x], [ids], 1, 32, 0\n vld v0, [rows]\n vst.bf16 [rows], v0",
                     "u32"));
    ck_assert(!warns("copy [rows], [x], 32, 0\n vld.bf16 v0, [rows]", "bf16"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("programs");
    TCase *tests = test_case(suite, "programs");
    tcase_add_test(tests, bf16_buffers_are_compared_as_numbers);
    tcase_add_test(tests, f16_buffers_are_compared_as_numbers);
    tcase_add_test(tests, the_nan_check_sees_every_float_instruction);
    tcase_add_loop_test(tests, the_nan_check_names_the_first_nan, 0, G_N_ELEMENTS(nans));
    tcase_add_test(tests, exec_shows_a_tiles_part_of_a_shared_buffer);
    tcase_add_test(tests, a_profile_counts_no_debugging_instructions);
    tcase_add_test(tests, an_indirect_stream_of_narrow_elements_gets_a_warning);
    return suite;
}
