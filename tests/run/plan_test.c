/* The memory plan, its refusals, and how exact its headroom is. */
#include "sim/base/text.h"
#include "sim/feed/feed.h"
#include "tests/run/fixtures.h"

static const char one_table[] =
    "machine: {preset: v5p, chips: 2}\n"
    "batch_size: 1024\n"
    "tables: [{name: t, vocab: 1000000, width: 128}]\n"
    "features: [{name: t, generate: {distribution: uniform, ids_per_sample: 4}}]\n";

static ScResult *check(const ScWorkload *workload)
{
    return OWN(sc_simulate_check(workload, 1), sc_result_free);
}

static ScPlan *plan_of(const ScWorkload *workload)
{
    GError *error = NULL;
    ScStacks *stacks = sc_stacks_new(workload, &error);
    assert_no_error(error);
    ck_assert(sc_stacks_resolve_limits(stacks, 1, NULL));
    g_autoptr(ScCompiler) compiler = sc_compiler_new();
    ScPlan *plan = sc_plan_new(compiler, OWN(stacks, sc_stacks_free), SC_PLAN_FULL, &error);
    assert_no_error(error);
    return OWN(plan, sc_plan_free);
}

static bool fits(const char *yaml, const char *settings, const char *key, int64_t value)
{
    const ScWorkload *workload =
        workload_of(yaml, "%s; %s=%" G_GINT64_FORMAT, settings, key, value);
    return plan_of(workload)->status == SC_STATUS_OK;
}

static void assert_largest(const char *yaml, const char *settings, const char *key, int64_t largest,
                           int64_t unit)
{
    if (largest > 0)
        ck_assert_msg(fits(yaml, settings, key, largest), "%s does not fit\n%s", key, yaml);
    ck_assert_msg(!fits(yaml, settings, key, largest + unit), "%s could be more\n%s", key, yaml);
}

START_TEST(the_largest_settings_fit_and_the_next_do_not)
{
    /* With so little HBM, any part of the plan may be what runs out. */
    const char *hbm = _i % 3 == 0 ? "machine.hbm.capacity_gib=1" : "machine.hbm.capacity_gib=16";
    g_autofree char *yaml = random_workload(200 + _i);
    const ScWorkload *workload = workload_of(yaml, "%s", hbm);
    const ScResult *result = check(workload);
    const ScHeadroom *room = result->headroom;
    assert_largest(yaml, hbm, "max_ids_per_partition", room->all.max_ids, 1);
    assert_largest(yaml, hbm, "max_unique_ids_per_partition", room->all.max_unique_ids, 1);
    if (room->largest_batch + result->stacks->cores <= SC_MAX_BATCH)
        assert_largest(yaml, hbm, "batch_size", room->largest_batch, result->stacks->cores);
    if (result->stacks->count == 1)
        ck_assert_mem_eq(&room->stacks[0], &room->all, sizeof room->all);
    for (int64_t chips = 1; chips <= room->fewest_chips; chips++)
        if (workload->batch_size % (chips * workload->machine.sparsecores_per_chip) == 0)
            ck_assert_int_eq(fits(yaml, hbm, "machine.chips", chips), chips == room->fewest_chips);
}
END_TEST

START_TEST(the_largest_batch_is_found_past_a_stack_that_splits)
{
    const char *yaml =
        "machine: {preset: v4, chips: 1}\nbatch_size: 4\n"
        "max_ids_per_partition: 4000\n"
        "tables: [{name: a, vocab: 9, width: 128}, {name: b, vocab: 9, width: 128}]\n"
        "features: [{name: a, generate: {distribution: uniform}},\n"
        "           {name: b, generate: {distribution: uniform}}]\n";
    /* 2,048 samples a core is the last size at which the two tables share a stack. */
    ck_assert(!fits(yaml, "seed=0", "batch_size", 8192));
    int64_t largest = check(workload_of(yaml, " "))->headroom->largest_batch;
    ck_assert_int_gt(largest, 8192);
    assert_largest(yaml, "seed=0", "batch_size", largest, 4);
}
END_TEST

START_TEST(auto_limits_follow_the_largest_batch)
{
    const char *yaml =
        "machine: v6e\nmax_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n"
        "tables: [{name: t, vocab: 32768, width: 2816}]\n"
        "features: [{name: t, generate: {ids_per_sample: 8}}]\n";
    int64_t largest =
        check(workload_of(yaml, "batch_size=%d", _i == 0 ? 4096 : 16))->headroom->largest_batch;
    assert_largest(yaml, "seed=0", "batch_size", largest, 2);
}
END_TEST

START_TEST(the_fewest_chips_are_a_power_of_two)
{
    static const struct {
        const char *settings;
        int chips;
    } cases[] = {{"machine.preset=v5p", 16},
                 {"machine.preset=v6e", 32},
                 {"machine.preset=7x", 8},
                 {"machine.preset=v6e; machine.max_slice_chips=31", 0}};
    /* With their slots, these tables take 931 GiB. The batch divides among 5, 10 and 30 chips too.
     */
    const char *yaml = "mode: train\nbatch_size: 30720\n"
                       "tables: [{name: t, vocab: 976000000, width: 128, optimizer: adagrad}]\n"
                       "features: [{name: t, generate: uniform}]\n";
    ck_assert_int_eq(check(workload_of(yaml, "%s", cases[_i].settings))->headroom->fewest_chips,
                     cases[_i].chips);
}
END_TEST

START_TEST(xla_keeps_part_of_hbm)
{
    /* 31.7 GiB of a v6e's 32. */
    const char *full = "machine={preset: v6e, chips: 1}; tables.t.vocab=66500000";
    assert_error(check(workload_of(one_table, "%s", full))->error, SC_STATUS_HBM_OVERFLOW,
                 "XLA's reserve");
    assert_no_error(check(workload_of(one_table, "%s; machine.hbm.reserved_gib=0", full))->error);
}
END_TEST

START_TEST(a_narrow_table_is_said_to_be_beyond_the_hardware)
{
    ck_assert_int_eq(check(workload_of(one_table, " "))->warnings->len, 0);
    assert_contains(check(workload_of(one_table, "tables.t.dtype=bf16"))->warnings->pdata[0],
                    "only 32-bit elements");
}
END_TEST

START_TEST(check_refuses_a_buffer_below_the_limit)
{
    assert_error(check(workload_of(one_table, "suggested_coo_buffer_size=64"))->error,
                 SC_STATUS_BAD_INPUT, "XLA refuses");
}
END_TEST

START_TEST(a_sequence_keeps_a_row_for_each_position)
{
    const char *yaml =
        "machine: v5p\nbatch_size: 1024\ntables: [{name: t, vocab: 20000, width: 64}]\n"
        "features: [{name: t, generate: {ids_per_sample: 200}}]\n";
    assert_no_error(check(workload_of(yaml, " "))->error);
    /* 256 samples x 200 positions x 64 floats, over 16 tiles. */
    assert_error(
        check(workload_of(yaml, "features.t.combiner=none; features.t.max_sequence_length=200"))
            ->error,
        SC_STATUS_GATHER_OPERAND_TOO_LARGE, "(819,200 B per tile)");
}
END_TEST

START_TEST(a_program_gets_the_largest_constant_that_fits)
{
    test_write("k.s",
               ".spmem order, 4 * ceildiv(COUNT, TILES)\n.spmem rows, 131072\nmov r1, SHIFT\n");
    const ScResult *result =
        check(workload_of("machine: 7x", "program={path: %s, constants: {SHIFT: 3, COUNT: %d}}",
                          test_path("k.s"), _i == 0 ? 2000000 : 7));
    const GArray *largest = result->code.largest_constants;
    ck_assert_int_eq(largest->len, 1);
    ck_assert_int_eq(g_array_index(largest, ScLargestConstant, 0).value,
                     (524288L - 131072) / 4 * 16);
    if (_i == 0)
        assert_error(result->error, SC_STATUS_SPMEM_OVERFLOW,
                     "largest COUNT that fits is 1,572,864");
}
END_TEST

START_TEST(the_largest_limit_really_runs)
{
    const char *mode = _i == 0 ? "inference" : "train";
    int64_t largest = check(workload_of(one_table, "mode=%s", mode))->headroom->all.both;
    assert_no_error(run_verifying(workload_of(one_table,
                                              "mode=%s; max_ids_per_partition=%" G_GINT64_FORMAT
                                              "; max_unique_ids_per_partition=%" G_GINT64_FORMAT,
                                              mode, largest, largest))
                        ->error);
}
END_TEST

START_TEST(the_public_overflow_case_is_within_a_tenth)
{
    const ScResult *result = check(example_workload("workloads/e3001.yaml", NULL));
    assert_error(result->error, SC_STATUS_SPMEM_OVERFLOW, "do not fit in TileSpmem (524,288 B)");
    const ScSpmemUse *use = &result->plan->stack_plans[0].spmem;
    ck_assert_double_eq_tol((double)use->fixed_bytes / 410880, 1, 0.1);
    ck_assert_double_eq_tol((double)use->limit_bytes / 1696224, 1, 0.1);
}
END_TEST

START_TEST(limits_leave_the_fixed_bytes_and_squeeze_the_staging)
{
    int64_t largest = check(workload_of(one_table, " "))->headroom->all.max_ids;
    const ScStackPlan *low = plan_of(workload_of(one_table, " "))->stack_plans;
    const ScStackPlan *high =
        plan_of(workload_of(one_table, "max_ids_per_partition=%" G_GINT64_FORMAT, largest - 1000))
            ->stack_plans;
    ck_assert_uint_eq(low->spmem.fixed_bytes, high->spmem.fixed_bytes);
    ck_assert_int_gt(low->shape.stage_rows, high->shape.stage_rows);
    ck_assert_int_gt(high->shape.stage_rows, 1);
    ck_assert_uint_eq(high->passes[SC_PASS_FORWARD].program->spmem_bytes,
                      high->spmem.fixed_bytes + high->spmem.limit_bytes +
                          high->spmem.staging_bytes);
}
END_TEST

START_TEST(the_hbm_stack_follows_the_published_formulas)
{
    const int unique = 256 << _i, cores = 8 << (2 * _i);
    const ScStackPlan *plan =
        plan_of(workload_of(one_table,
                            "mode=train; machine.chips=%d; max_ids_per_partition=%d;"
                            "max_unique_ids_per_partition=%d",
                            cores / 4, 4 * unique, unique))
            ->stack_plans;
    double words = 4.0 * unique * cores;
    ck_assert_double_eq_tol((double)plan->passes[0].hbm_stack_bytes / (257 * words), 1, 0.05);
    ck_assert_double_eq_tol((double)plan->passes[1].hbm_stack_bytes / (384 * words), 1, 0.05);
}
END_TEST

static const struct {
    const char *settings;
    int row_bytes, slot_bytes, unpadded_bytes;
} rows[] = {
    {"tables.t.optimizer=adam", 512, 0, 512},
    {"mode=train; tables.t.optimizer=adam", 512, 1024, 1536},
    {"mode=train; tables.t.optimizer=adagrad; tables.t.dtype=bf16", 256, 512, 768},
    {"mode=train; tables.t.optimizer=rowwise_adagrad; tables.t.dtype=f16", 256, 4, 260},
    {"tables.t.dtype=int8", 128, 0, 128},
    {"tables.t.width=9", 64, 0, 36},
    {"tables.t.width=9; packed_narrow_rows=true", 64, 0, 36},
    {"mode=train; tables.t.optimizer=adagrad; tables.t.width=3", 32, 32, 24},
    {"mode=train; tables.t.optimizer=adagrad; tables.t.width=3; packed_narrow_rows=true", 12, 12,
     24},
};

START_TEST(tables_slots_and_padding_are_counted)
{
    /* 1,000 rows pad to 1,024 on 8 cores, which is 512 a chip. */
    ScHbmUse use =
        plan_of(workload_of(one_table, "tables.t.vocab=1000; %s", rows[_i].settings))->hbm;
    ck_assert_int_eq(use.table_bytes, 512L * rows[_i].row_bytes);
    ck_assert_int_eq(use.slot_bytes, 512L * rows[_i].slot_bytes);
    ck_assert_int_eq(use.table_bytes + use.slot_bytes - use.padding_bytes,
                     500L * rows[_i].unpadded_bytes);
}
END_TEST

START_TEST(prefetching_and_pipelining_grow_the_heap)
{
    ScHbmUse base = plan_of(workload_of(one_table, "host.maximum_parallel_iterations=1"))->hbm;
    ScHbmUse deep = plan_of(workload_of(one_table, "host.maximum_parallel_iterations=9"))->hbm;
    ScHbmUse piped = plan_of(workload_of(one_table, "pipelining=true"))->hbm;
    /* Two batches on four cores: three arrays of 256 entries for each of 8 owners, and pointers. */
    ck_assert_uint_eq(base.input_bytes, 2UL * 4 * 4 * (3 * 256 * 8 + 16));
    ck_assert_uint_eq(deep.input_bytes, 5 * base.input_bytes);
    ck_assert_uint_eq(piped.activation_bytes, 2 * base.activation_bytes);
}
END_TEST

static const struct {
    const char *settings;
    ScStatus status;
    const char *parts[5]; /* in this order */
} refusals[] = {
    {"max_ids_per_partition=100000",
     SC_STATUS_SPMEM_OVERFLOW,
     {"Fixed size allocations (", "sorted_ids", "max_ids_per_partition = 100000 (--set",
      "the largest value that fits is "}},
    {"batch_size=262144",
     SC_STATUS_GATHER_OPERAND_TOO_LARGE,
     {"Gather operand too large (1,048,576 B", "the largest batch_size that fits is ",
      "more chips share the rows"}},
    {"tables.t.vocab=1000000000",
     SC_STATUS_HBM_OVERFLOW,
     {"Tables and their slots (238 GiB per chip)", "the fewest chips that would fit is 8"}},
    {"max_unique_ids_per_partition=9000000",
     SC_STATUS_HBM_OVERFLOW,
     {"the HBM stack is to blame", "max_unique_ids_per_partition = 9000000", "the largest value"}},
    {"max_ids_per_partition=30000; minibatching=vocab; host.maximum_parallel_iterations=200",
     SC_STATUS_HBM_OVERFLOW,
     {"prefetched inputs are to blame", "suggested_coo_buffer_size"}},
    {"tables.t.vocab=1000000000; batch_size=262144; max_ids_per_partition=100000;"
     "max_unique_ids_per_partition=9000000",
     SC_STATUS_HBM_OVERFLOW,
     {"Tables and", "also: Gather operand", "also: Fixed size", "also: The HBM stack"}},
    {"batch_size=262144; max_ids_per_partition=100000",
     SC_STATUS_GATHER_OPERAND_TOO_LARGE,
     {"Gather operand", "also: Fixed size"}},
    {"max_ids_per_partition=2147483647; max_unique_ids_per_partition=2147483647;"
     "machine.chips=256; minibatching=vocab",
     SC_STATUS_SPMEM_OVERFLOW,
     {"Fixed size", "also: The HBM stack"}},
    {"tables.t.vocab=1000000000; max_ids_per_partition=100000",
     SC_STATUS_HBM_OVERFLOW,
     {"also: Fixed size", "= 100000 (--set)\n  the largest value that fits in TileSpmem is "}},
    {"tables.t.width=16384; tables.t.vocab=8; machine.preset=v4; gather_operand=hbm",
     SC_STATUS_SPMEM_OVERFLOW,
     {"stage", "whatever the limits"}},
    {"programs=nowhere", SC_STATUS_BAD_INPUT, {"nowhere is not a folder"}},
};

START_TEST(a_refusal_names_each_cause_and_its_way_out)
{
    const GError *error = check(workload_of(one_table, "%s", refusals[_i].settings))->error;
    assert_error(error, refusals[_i].status, refusals[_i].parts[0]);
    const char *rest = error->message;
    for (const char *const *part = refusals[_i].parts; *part != NULL; part++) {
        assert_contains(rest, *part);
        rest = strstr(rest, *part);
    }
}
END_TEST

START_TEST(a_limit_that_all_stacks_share_is_lowered_for_all)
{
    const char *const settings[] = {"max_unique_ids_per_partition=30000000", NULL};
    const ScResult *result = check(example_workload("workloads/shop.yaml", settings));
    g_autofree char *part = g_strdup_printf("given to every stack, is %s;",
                                            sc_grouped(result->headroom->all.max_unique_ids).text);
    assert_error(result->error, SC_STATUS_HBM_OVERFLOW, part);
}
END_TEST

START_TEST(an_operand_in_hbm_fits_and_is_slower)
{
    assert_no_error(check(workload_of(one_table, "batch_size=262144; gather_operand=hbm"))->error);
    const char *settings = "batch_size=8192; max_ids_per_partition=700;"
                           "max_unique_ids_per_partition=700; gather_operand";
    ck_assert_double_gt(
        run_timing(workload_of(one_table, "%s=hbm", settings))->timing.step_seconds,
        run_timing(workload_of(one_table, "%s=spmem", settings))->timing.step_seconds);
}
END_TEST

START_TEST(mlperf_on_four_chips_needs_eight)
{
    const char *const settings[] = {"machine.chips=4", "max_ids_per_partition=8192",
                                    "max_unique_ids_per_partition=4096", "batch_size=16384", NULL};
    const ScResult *result = check(example_workload("workloads/dlrm.yaml", settings));
    assert_error(result->error, SC_STATUS_HBM_OVERFLOW, "the fewest chips that would fit is 8");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-plan");
    TCase *headroom = test_case(suite, "headroom");
    tcase_add_loop_test(headroom, the_largest_settings_fit_and_the_next_do_not, 0, 24);
    tcase_add_test(headroom, the_largest_batch_is_found_past_a_stack_that_splits);
    tcase_add_loop_test(headroom, auto_limits_follow_the_largest_batch, 0, 2);
    tcase_add_loop_test(headroom, the_fewest_chips_are_a_power_of_two, 0, 4);
    tcase_add_loop_test(headroom, a_program_gets_the_largest_constant_that_fits, 0, 2);
    tcase_add_loop_test(headroom, the_largest_limit_really_runs, 0, 2);
    TCase *plan = test_case(suite, "plan");
    tcase_add_test(plan, the_public_overflow_case_is_within_a_tenth);
    tcase_add_test(plan, limits_leave_the_fixed_bytes_and_squeeze_the_staging);
    tcase_add_loop_test(plan, the_hbm_stack_follows_the_published_formulas, 0, 3);
    tcase_add_loop_test(plan, tables_slots_and_padding_are_counted, 0, G_N_ELEMENTS(rows));
    tcase_add_test(plan, prefetching_and_pipelining_grow_the_heap);
    tcase_add_test(plan, a_narrow_table_is_said_to_be_beyond_the_hardware);
    tcase_add_test(plan, check_refuses_a_buffer_below_the_limit);
    tcase_add_test(plan, xla_keeps_part_of_hbm);
    tcase_add_test(plan, a_sequence_keeps_a_row_for_each_position);
    TCase *refused = test_case(suite, "refusals");
    tcase_add_loop_test(refused, a_refusal_names_each_cause_and_its_way_out, 0,
                        G_N_ELEMENTS(refusals));
    tcase_add_test(refused, an_operand_in_hbm_fits_and_is_slower);
    tcase_add_test(refused, mlperf_on_four_chips_needs_eight);
    tcase_add_test(refused, a_limit_that_all_stacks_share_is_lowered_for_all);
    return suite;
}
