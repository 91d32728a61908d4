/* The matrix engine: each mechanism against a time worked out by hand, and bounds on any product.
 */
#include <math.h>

#include "config/workload.h"
#include "sim/base/status.h"
#include "sim/machine/tensorcore/gemm.h"
#include "tests/support/support.h"

static ScMachineConfig preset(const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = sc_workload_of_machine(name, NULL, &error);
    assert_no_error(error);
    return workload->machine;
}

/* Four cores, each of which takes 1 us for a 100 x 100 x 80 step. All else is nearly free. */
static ScMachineConfig ideal(void)
{
    ScMachineConfig machine = preset("v5p");
    machine.hbm.gb_per_s = 1e6;
    machine.hbm.timing = (ScHbmTiming){0};
    machine.tensorcore = (ScTensorCoreConfig){.cores = 4,
                                              .cores_per_block = 1,
                                              .matrix_units = 1,
                                              .bf16_tflops = 6.4,
                                              .fp8_tflops = 12.8,
                                              .sustained_share = 1,
                                              .instruction_m = 10,
                                              .instruction_n = 10,
                                              .k_step_bytes = 32,
                                              .sub_block_m = 100,
                                              .sub_block_n = 100,
                                              .vmem_bytes = 200000,
                                              .vmem_gb_per_s = 1e7,
                                              .accumulator_bytes = 80000,
                                              .drain_gb_per_s = 1e7,
                                              .line_bytes = 2,
                                              .bytes_in_flight = 1 << 18,
                                              .vector_gops = 1e7};
    return machine;
}

static const ScTiling BLOCK = {.block_m = 100, .block_n = 100, .block_k = 80, .split_k = 1};
static const ScGemm ONE_WAVE = {.m = 200, .n = 200, .k = 800};
static const ScGemm THREE_WAVES = {.m = 600, .n = 200, .k = 800};

static ScGemmPlan plan_of(const ScMachineConfig *machine, ScGemm gemm, ScTiling tiling)
{
    ScGemmPlan plan;
    g_autoptr(GError) error = NULL;
    sc_gemm_plan(machine, &gemm, &tiling, &plan, &error);
    assert_no_error(error);
    return plan;
}

static double microseconds(const ScMachineConfig *machine, ScGemm gemm, ScTiling tiling)
{
    ScGemmPlan plan = plan_of(machine, gemm, tiling);
    return sc_seconds(sc_gemm_time(machine, &plan)) * 1e6;
}

#define assert_takes(machine, gemm, tiling, us)                                                    \
    ck_assert_double_eq_tol(microseconds(&(machine), (gemm), (tiling)), (us), 0.05)

START_TEST(padding_and_a_thin_last_wave_cost_in_full)
{
    ScMachineConfig machine = ideal();
    assert_takes(machine, ONE_WAVE, BLOCK, 10);
    assert_takes(machine, ((ScGemm){.m = 101, .n = 101, .k = 721}), BLOCK, 10);
    assert_takes(machine, ((ScGemm){.m = 500, .n = 100, .k = 800}), BLOCK, 20);
    assert_takes(machine, THREE_WAVES, BLOCK, 30);
}
END_TEST

START_TEST(launch_and_latency_are_paid_once)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.launch_us = 3;
    machine.tensorcore.latency_ns = 500;
    assert_takes(machine, THREE_WAVES, BLOCK, 3 + 0.5 + 30 + 0.5);
    machine.tensorcore.step_ns = 100;
    assert_takes(machine, THREE_WAVES, BLOCK, 3 + 0.5 + 33 + 0.5);
}
END_TEST

START_TEST(stages_hide_latency_as_far_as_vmem_allows)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.latency_ns = 3000;
    ScTiling tiling = BLOCK;
    tiling.stages = 1;
    assert_takes(machine, ONE_WAVE, tiling, 10 * 4 + 3);
    tiling.stages = 2;
    assert_takes(machine, ONE_WAVE, tiling, 5 * 4 + 1 + 3);
    tiling.stages = 4;
    assert_takes(machine, ONE_WAVE, tiling, 3 + 10 + 3);

    /* A stage is 32,000 B, and the output's slices take 5,000. */
    machine.tensorcore.vmem_bytes = 101000;
    ck_assert_int_eq(plan_of(&machine, ONE_WAVE, BLOCK).tiling.stages, 3);
    machine.tensorcore.vmem_bytes--;
    ck_assert_int_eq(plan_of(&machine, ONE_WAVE, BLOCK).tiling.stages, 2);
    g_autoptr(GError) error = NULL;
    ck_assert(!sc_gemm_plan(&machine, &ONE_WAVE, &tiling, &(ScGemmPlan){0}, &error));
    assert_error(error, SC_STATUS_SPMEM_OVERFLOW, "(133,000 B) does not fit in VMEM (100,999 B)");
}
END_TEST

START_TEST(a_drain_overlaps_only_with_a_second_set_of_accumulators)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.drain_gb_per_s = 10;
    assert_takes(machine, THREE_WAVES, BLOCK, 3 * (10 + 2));
    machine.tensorcore.overlap_drain = true;
    assert_takes(machine, THREE_WAVES, BLOCK, 30 + 2);
    machine.tensorcore.accumulator_bytes--;
    assert_takes(machine, THREE_WAVES, BLOCK, 3 * (10 + 2));
}
END_TEST

START_TEST(output_tiles_load_their_shared_operand_once)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.port_gb_per_s = 8;
    ScGemm gemm = {.m = 400, .n = 200, .k = 800};
    assert_takes(machine, gemm, BLOCK, 20 * 4 + 1);
    ScTiling pair = BLOCK;
    pair.tiles_m = 2;
    assert_takes(machine, gemm, pair, 10 * 6 + 2);
}
END_TEST

START_TEST(the_cache_limits_all_ports_together)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.cache_gb_per_s = 32;
    assert_takes(machine, ONE_WAVE, BLOCK, 10 * 4 + 1);
    assert_takes(machine, ((ScGemm){.m = 200, .n = 100, .k = 800}), BLOCK, 10 * 2 + 1);
}
END_TEST

START_TEST(a_cache_spares_hbm_the_rereads)
{
    enum { A = 600 * 800 * 2, B = 200 * 800 * 2 };
    ScMachineConfig machine = ideal();
    ck_assert_uint_eq(plan_of(&machine, THREE_WAVES, BLOCK).kernels[0].read_bytes, 2 * A + 6 * B);
    machine.tensorcore.cache_bytes = 1;
    ck_assert_uint_eq(plan_of(&machine, THREE_WAVES, BLOCK).kernels[0].read_bytes, A + 3 * B);
    machine.tensorcore.cache_bytes = B;
    ck_assert_uint_eq(plan_of(&machine, THREE_WAVES, BLOCK).kernels[0].read_bytes, A + B);
}
END_TEST

START_TEST(rows_that_straddle_lines_load_more)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.port_gb_per_s = 1;
    machine.tensorcore.line_bytes = 32;
    ScGemm gemm = {.m = 100, .n = 100, .k = 800};
    ScPicos aligned = plan_of(&machine, gemm, BLOCK).kernels[0].load;
    gemm.k = 792; /* every other row of A starts in the middle of a line */
    ck_assert_int_eq(plan_of(&machine, gemm, BLOCK).kernels[0].load - aligned, 50L * 32 * 1000);
}
END_TEST

START_TEST(small_sub_blocks_wait_for_vmem)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.vmem_gb_per_s = 32;
    assert_takes(machine, ONE_WAVE, BLOCK, 10);
    ScTiling tiling = BLOCK;
    tiling.sub_block_m = tiling.sub_block_n = 50;
    assert_takes(machine, ONE_WAVE, tiling, 20);
}
END_TEST

START_TEST(narrow_types_and_steps_set_the_rate)
{
    ScMachineConfig machine = ideal();
    ScTiling tiling = BLOCK;
    tiling.block_k = 160;
    ScGemm gemm = ONE_WAVE;
    gemm.dtype = SC_MATRIX_FP8;
    assert_takes(machine, gemm, tiling, 5);
    gemm.dtype = SC_MATRIX_FP4; /* widened to 8 bits, though read as 4.5 */
    assert_takes(machine, gemm, tiling, 5);
    ck_assert_uint_eq(plan_of(&machine, gemm, tiling).kernels[0].read_bytes, 4 * 160000 * 9 / 16);
    tiling.k_step_bytes = 16;
    assert_takes(machine, gemm, tiling, 10);
}
END_TEST

START_TEST(split_k_fills_idle_cores_for_a_second_launch)
{
    ScMachineConfig machine = ideal();
    machine.tensorcore.launch_us = 1;
    ScGemm gemm = {.m = 100, .n = 100, .k = 3200};
    assert_takes(machine, gemm, BLOCK, 1 + 40);
    ScTiling any_split = BLOCK;
    any_split.split_k = 0;
    ck_assert_int_eq(plan_of(&machine, gemm, any_split).tiling.split_k, 4);
    assert_takes(machine, gemm, any_split, 1 + 10 + 1);
    gemm.k = 160;
    machine.tensorcore.launch_us = 2;
    ck_assert_int_eq(plan_of(&machine, gemm, any_split).tiling.split_k, 1);
}
END_TEST

static const char *const presets[] = {"v4", "v5p", "v6e", "7x", "h100", "b200", "rubin"};

static ScGemm random_gemm(GRand *random)
{
    ScGemm gemm = {.dtype = (ScMatrixDtype)g_rand_int_range(random, 0, 3)};
    int64_t *extents[] = {&gemm.m, &gemm.n, &gemm.k};
    for (int i = 0; i < 3; i++)
        *extents[i] = (int64_t)exp2(g_rand_double_range(random, 0, 13));
    return gemm;
}

START_TEST(no_product_beats_the_units_or_hbm)
{
    ScMachineConfig machine = preset(presets[_i]);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int trial = 0; trial < 40; trial++) {
        ScGemm gemm = random_gemm(random);
        ScGemmPlan plan = plan_of(&machine, gemm, (ScTiling){0});
        g_autoptr(ScHbm) hbm = sc_hbm_new(&machine.hbm);
        ScDma dma = sc_dma(&machine);
        ScPipelineRun run;
        ScPicos now = 0;
        sc_pipeline_start(&run, &plan.kernels[0], &machine.tensorcore, &dma, now);
        while (!sc_pipeline_advance(&run, sc_hbm_port(hbm), now, &now))
            ;
        double read = (double)sc_hbm_read_bytes(hbm);
        double inputs = (double)((gemm.m + gemm.n) * gemm.k) * sc_matrix_dtype_bytes(gemm.dtype);
        ck_assert_double_ge(read, floor(inputs));
        ck_assert_double_eq_tol(read, (double)plan.kernels[0].read_bytes, 256);
        ck_assert_uint_ge(sc_hbm_write_bytes(hbm), gemm.m * gemm.n * 2);
        ck_assert_double_gt(sc_seconds(now),
                            (read + (double)sc_hbm_write_bytes(hbm)) / machine.hbm.gb_per_s / 1e9);
        ck_assert_double_gt(sc_seconds(now),
                            sc_gemm_flops(&gemm) / sc_peak_flops(&machine.tensorcore, gemm.dtype));
    }
}
END_TEST

START_TEST(no_given_tiling_is_much_better_than_the_one_found)
{
    ScMachineConfig machine = preset(presets[_i]);
    const ScTensorCoreConfig *config = &machine.tensorcore;
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    int compared = 0;
    for (int trial = 0; trial < 12; trial++) {
        ScGemm gemm = random_gemm(random);
        double best = microseconds(&machine, gemm, (ScTiling){0});
        for (int i = 0; i < 20; i++) {
            ScTiling tiling = {.block_m = config->instruction_m << g_rand_int_range(random, 0, 6),
                               .block_n = config->instruction_n << g_rand_int_range(random, 0, 6),
                               .block_k = 256 << g_rand_int_range(random, 0, 4)};
            ScGemmPlan plan;
            if (!sc_gemm_plan(&machine, &gemm, &tiling, &plan, NULL))
                continue;
            ck_assert_double_le(best, 1.05 * sc_seconds(sc_gemm_time(&machine, &plan)) * 1e6);
            compared++;
        }
    }
    ck_assert_int_ge(compared, 10);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gemm");
    TCase *mechanisms = test_case(suite, "mechanisms");
    tcase_add_test(mechanisms, padding_and_a_thin_last_wave_cost_in_full);
    tcase_add_test(mechanisms, launch_and_latency_are_paid_once);
    tcase_add_test(mechanisms, stages_hide_latency_as_far_as_vmem_allows);
    tcase_add_test(mechanisms, a_drain_overlaps_only_with_a_second_set_of_accumulators);
    tcase_add_test(mechanisms, output_tiles_load_their_shared_operand_once);
    tcase_add_test(mechanisms, the_cache_limits_all_ports_together);
    tcase_add_test(mechanisms, a_cache_spares_hbm_the_rereads);
    tcase_add_test(mechanisms, rows_that_straddle_lines_load_more);
    tcase_add_test(mechanisms, small_sub_blocks_wait_for_vmem);
    tcase_add_test(mechanisms, narrow_types_and_steps_set_the_rate);
    tcase_add_test(mechanisms, split_k_fills_idle_cores_for_a_second_launch);
    TCase *properties = test_case(suite, "properties");
    tcase_add_loop_test(properties, no_product_beats_the_units_or_hbm, 0, G_N_ELEMENTS(presets));
    tcase_add_loop_test(properties, no_given_tiling_is_much_better_than_the_one_found, 0,
                        G_N_ELEMENTS(presets));
    return suite;
}
