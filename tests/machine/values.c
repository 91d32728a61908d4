/* Property tests of how values are stored and computed. */
#include <math.h>
#include <string.h>

#include "isa/floats.h"
#include "sim/machine/memory/indexed_rows.h"
#include "tests/machine/fixture.h"

static double half_value(int bits, int fraction_bits, int bias)
{
    int exponent = bits >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    return ldexp(exponent > 0 ? fraction + (1 << fraction_bits) : fraction,
                 MAX(exponent, 1) - bias - fraction_bits);
}

/* Every finite value, and the floats at and beside the midpoint to the next. */
START_TEST(halves_round_to_nearest_even)
{
    bool f16 = _i == 0;
    uint16_t (*narrow)(float) = f16 ? sc_f32_to_f16 : sc_f32_to_bf16;
    float (*widen)(uint16_t) = f16 ? sc_f16_to_f32 : sc_bf16_to_f32;
    int infinity = f16 ? 0x7c00 : 0x7f80;
    int wrong = 0;
    for (int bits = 0; bits < infinity; bits++) {
        double value = half_value(bits, f16 ? 10 : 7, f16 ? 15 : 127);
        float middle = (float)((value + half_value(bits + 1, f16 ? 10 : 7, f16 ? 15 : 127)) / 2);
        wrong += widen((uint16_t)(bits | 0x8000)) != -value || narrow((float)value) != bits ||
                 narrow(nextafterf(middle, 0)) != bits || narrow(middle) != bits + bits % 2 ||
                 narrow(-nextafterf(middle, INFINITY)) != ((bits + 1) | 0x8000);
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert(isinf(widen(narrow(INFINITY))) && isnan(widen(narrow(NAN))));
}
END_TEST

/* Against the C library's long double functions, over floats of every size and sign. */
START_TEST(exp_log_and_tanh_are_within_a_unit_in_the_last_place)
{
    float (*const ours[])(float) = {sc_f32_exp, sc_f32_log, sc_f32_tanh};
    long double (*const exact[])(long double) = {expl, logl, tanhl};
    const float special[] = {0.0F, -0.0F,  1,      INFINITY, -INFINITY,
                             NAN,  88.72F, 88.73F, -103.9F,  0x1p-149F};
    int wrong = 0;
    for (uint32_t i = 0; i < 50000; i++) {
        float x = i < G_N_ELEMENTS(special) ? special[i] : sc_f32_from_bits(i * 85899);
        float expected = sc_f32_canonical((float)exact[_i](x));
        wrong +=
            llabs((long long)sc_f32_bits(ours[_i](x)) - sc_f32_bits(expected)) > !isnan(expected);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

enum {
    REGION_BYTES = 48000,
    RECORD_BYTES = 120,
    LAST_ROW = REGION_BYTES / RECORD_BYTES - 1,
    ROW_BYTES = 40
};

static void fill_with_number(const void *data G_GNUC_UNUSED, int core G_GNUC_UNUSED,
                             uint64_t record, void *out)
{
    memset(out, (int)record + 1, RECORD_BYTES);
}

/* In pages; as a table, which grows from hashed to direct; and as on many cores, in runs and in
 * records, whose table also grows from hashed to direct. */
START_TEST(a_region_behaves_as_a_plain_array)
{
    bool filled = _i == 1;
    int cores = _i >= 2 ? 1000 : 1;
    ScPool pool = {0};
    ScRegion *region =
        sc_region_new(&(ScRegionShape){REGION_BYTES, RECORD_BYTES, .payload = _i == 3,
                                       .fill = filled ? fill_with_number : NULL},
                      cores, &pool, cores, false);
    uint8_t plain[REGION_BYTES];
    for (int i = 0; i < REGION_BYTES; i++)
        plain[i] = filled ? (uint8_t)(i / RECORD_BYTES + 1) : 0;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 250; round++) {
        uint8_t bytes[3 * RECORD_BYTES];
        memset(bytes, round, sizeof bytes);
        int length = g_rand_int_range(random, 0, round < 100 ? 20 : (int)sizeof bytes);
        int offset = g_rand_int_range(random, 0, REGION_BYTES - length);
        sc_region_write(region, 0, (uint64_t)offset, bytes, (uint64_t)length);
        memcpy(plain + offset, bytes, (size_t)length);

        size_t row_bytes = round % 2 == 0 ? RECORD_BYTES : ROW_BYTES;
        int32_t indices[3] = {g_rand_int_range(random, 0, LAST_ROW), -1,
                              g_rand_int_range(random, 0, LAST_ROW)};
        ScIndexedRows rows = {round % 4 < 2 ? 0 : 12, indices, 3, row_bytes};
        sc_region_gather(region, 0, &rows, bytes);
        ck_assert_mem_eq(bytes, plain + rows.offset + (size_t)indices[0] * row_bytes, row_bytes);
        ck_assert_int_eq(bytes[row_bytes], round);
        rows.count = 1;
        sc_region_scatter(region, 0, &rows, bytes + 2 * row_bytes);
        memmove(plain + rows.offset + (size_t)indices[0] * row_bytes,
                plain + rows.offset + (size_t)indices[2] * row_bytes, row_bytes);
    }
    uint8_t whole[REGION_BYTES];
    sc_region_read(region, 0, 0, whole, sizeof whole);
    ck_assert_mem_eq(whole, plain, sizeof whole);
    sc_region_free(region);
    sc_pool_clear(&pool);
}
END_TEST

/* Words come from a few values, so that runs often split and join. */
START_TEST(run_length_coding_keeps_every_byte_until_a_piece_is_too_varied)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    g_autofree ScRuns *runs = NULL;
    uint8_t plain[SC_RUNS_PIECE_BYTES] = {0}, read[SC_RUNS_PIECE_BYTES];
    int writes = 0;
    for (bool fits = true; fits; writes++) {
        uint32_t words[12];
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            words[i] = (uint32_t)g_rand_int_range(random, 0, 2 + writes / 500) * 0x01020304;
        int unit = writes % 3 == 0 ? 1 : 4;
        int length = g_rand_int_range(random, 1, (int)sizeof words / unit + 1) * unit;
        int offset = g_rand_int_range(random, -100, (int)sizeof plain + 100) / unit * unit;
        offset = CLAMP(offset, 0, (int)sizeof plain - length);
        fits = sc_runs_write(&runs, (uint32_t)offset, words, (uint32_t)length);
        if (fits)
            memcpy(plain + offset, words, (size_t)length);
        int from = writes % 2 * g_rand_int_range(random, 0, (int)sizeof plain);
        sc_runs_read(runs, (uint32_t)from, read, sizeof plain - from);
        if (memcmp(read, plain + from, sizeof plain - from) != 0)
            ck_abort_msg("after write %d", writes);
    }
    ck_assert_int_gt(writes, 400);
}
END_TEST

/* Every element-wise instruction with two sources, over scrambled bits, at an odd length. */
START_TEST(the_portable_and_avx2_paths_agree_bit_for_bit)
{
    g_autoptr(GString) source = g_string_new(
        ".spmem out, 131072\n setvl r1, 101\n viota v0, 1\n vmul v0, v0, 2654435761\n"
        "vmul v1, v0, v0\n vand v0, v0, 0xbfffffff\n vand v1, v1, 0xbfffffff\n vlt m0, v1, v0\n");
    int results = 0;
    for (int opcode = 0; opcode < SC_OP_COUNT; opcode++) {
        const ScOpInfo *info = sc_op_info(opcode);
        if (g_str_has_prefix(info->operands, "Mv"))
            g_string_append_printf(source, "%s m1, v0, v1\n vmov v2, 1, m1\n", info->mnemonic);
        else if (info->slot == SC_SLOT_ALU && g_str_has_prefix(info->operands, "Vv"))
            g_string_append_printf(source, "%s v2, v0%s\n", info->mnemonic,
                                   info->operands[2] == '?'   ? ""
                                   : info->operands[2] == 's' ? ", 1, m0"
                                   : info->operands[3] == 'f' ? ", v1, v0"
                                                              : ", v1");
        else
            continue;
        g_string_append_printf(source, "vst [out + %d], v2\n", 512 * results++);
    }
    Fixture portable = fixture_run("", &(ScMachineOptions){.portable = true}, source->str);
    Fixture native = fixture_run("", NULL, source->str);
    ck_assert_int_gt(results, 80);
    ck_assert_uint_eq(fixture_cycles(portable), fixture_cycles(native));
    ck_assert_mem_eq(fixture_spmem(portable, 0, 0, "out"), fixture_spmem(native, 0, 0, "out"),
                     512 * (size_t)results);
}
END_TEST

void add_value_tests(Suite *suite)
{
    TCase *values = test_case(suite, "values");
    tcase_add_loop_test(values, halves_round_to_nearest_even, 0, 2);
    tcase_add_loop_test(values, exp_log_and_tanh_are_within_a_unit_in_the_last_place, 0, 3);
    tcase_add_loop_test(values, a_region_behaves_as_a_plain_array, 0, 4);
    tcase_add_test(values, run_length_coding_keeps_every_byte_until_a_piece_is_too_varied);
    tcase_add_test(values, the_portable_and_avx2_paths_agree_bit_for_bit);
}
