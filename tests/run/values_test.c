/* The machine's values against the plain reference, and the reference's power to tell them apart.
 */
#include <math.h>

#include "tests/run/fixtures.h"

static const char small[] =
    "machine: {preset: v5p, chips: 2}\n"
    "batch_size: 64\n"
    "steps: 3\n"
    "tables:\n"
    "- {name: a, vocab: 300, width: 20, optimizer: {name: adagrad, learning_rate: 0.1}}\n"
    "- {name: b, vocab: 50, width: 24, optimizer: {name: adagrad, learning_rate: 0.1}}\n"
    "features:\n"
    "- {name: a, generate: {distribution: zipf, exponent: 1.3, ids_per_sample: 6}}\n"
    "- {name: b, generate: {distribution: uniform, ids_per_sample: 1}}\n";

START_TEST(random_workloads_match_the_reference_within_the_bounds)
{
    g_autofree char *yaml = random_workload(_i);
    ScResult *result = run_verifying(workload_of(yaml, " "));
    ck_assert_msg(result->error == NULL, "%s\n%s", result->error ? result->error->message : "",
                  yaml);
    ck_assert_uint_gt(result->verification.activations, 0);
    ck_assert_int_eq(result->verification.table_values > 0,
                     result->workload->mode == SC_MODE_TRAIN);
    uint64_t cycles = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        cycles += result->timing.cause_cycles[cause];
    ck_assert_uint_eq(cycles,
                      result->timing.cycles * result->balance.cores * result->balance.tiles);
    for (int i = 0; i < result->stacks->count; i++)
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            ck_assert_double_le(result->stack_results[i].passes[pass].share, 1);
    ck_assert_double_le(result->timing.step_seconds * 3, result->timing.seconds * (1 + 1e-9));
}
END_TEST

START_TEST(threads_vector_unit_and_values_change_no_cycle)
{
    g_autofree char *yaml = random_workload(100 + _i);
    const ScWorkload *workload = workload_of(yaml, "tables.*.vocab=900");
    Captured plain = run_capturing(workload, (ScRunOptions){0});
    Captured other = run_capturing(workload, (ScRunOptions){.threads = 3, .portable = true});
    for (int i = 0; i < workload->feature_count; i++)
        ck_assert_double_eq(largest_difference(plain.activations[i], other.activations[i]), 0);
    for (int i = 0; workload->mode == SC_MODE_TRAIN && i < workload->table_count; i++)
        ck_assert_double_eq(largest_difference(plain.tables[i], other.tables[i]), 0);
    ck_assert_uint_eq(plain.result->timing.cycles, other.result->timing.cycles);
    ck_assert_mem_eq(plain.result->timing.cause_cycles, run_timing(workload)->timing.cause_cycles,
                     sizeof plain.result->timing.cause_cycles);
}
END_TEST

static const char *const same_values[] = {
    "machine.chips=1",
    "machine.preset=7x; machine.chips=4",
    "stacking=off",
    "rotation=3",
    "gather_operand=hbm",
    "tables.b.placement=tensorcore",
    "minibatching=vocab; max_unique_ids_per_partition=3",
    "minibatching=sample; max_ids_per_partition=8",
    "kernel.long_run_chunk=2",
    "kernel.long_run_chunk=0",
    "kernel.sort_in_forward=true",
    "kernel.sort_in_forward=false",
    "kernel.work_stealing=true",
    "kernel.work_stealing=false",
    "kernel.bounds_check=separate",
    "kernel.bounds_check=fused",
    "kernel.stage_bytes=32",
};

START_TEST(layouts_and_kernel_options_change_values_by_rounding_alone)
{
    Captured base = run_capturing(workload_of(small, "mode=train"), (ScRunOptions){0});
    Captured other =
        run_capturing(workload_of(small, "mode=train; %s", same_values[_i]), (ScRunOptions){0});
    for (int i = 0; i < 2; i++) {
        ck_assert_double_lt(largest_difference(base.activations[i], other.activations[i]), 2e-6);
        ck_assert_double_lt(largest_difference(base.tables[i], other.tables[i]), 2e-6);
    }
    if (strstr(same_values[_i], "minibatching") != NULL)
        ck_assert_int_gt(other.result->stack_results[0].minibatches, 1);
}
END_TEST

START_TEST(seeded_weights_are_uniform_and_follow_the_seed)
{
    const char *untrained = "mode=train; tables.*.optimizer.learning_rate=0; tables.a.vocab=20000";
    GArray *table = run_capturing(workload_of(small, "%s", untrained), (ScRunOptions){0}).tables[0];
    double sum = 0, squares = 0, beside = 0, below = 0;
    for (guint i = 20; i < table->len; i++) {
        const float *value = &g_array_index(table, float, i);
        sum += *value;
        squares += *value * *value;
        beside += *value * value[-1];
        below += *value * value[-20];
    }
    ck_assert_double_eq_tol(sum / table->len, 0, 1e-3);
    ck_assert_double_eq_tol(squares / table->len, 1.0 / (3 * 20), 2e-4);
    ck_assert_double_eq_tol(beside / squares, 0, 0.01);
    ck_assert_double_eq_tol(below / squares, 0, 0.01);
    Captured reseeded =
        run_capturing(workload_of(small, "%s; seed=1", untrained), (ScRunOptions){0});
    ck_assert_double_gt(largest_difference(table, reseeded.tables[0]), 0.3);
}
END_TEST

static const char by_hand[] = "machine: {preset: v5p, chips: 1, sparsecores_per_chip: 2}\n"
                              "batch_size: 4\n"
                              "data: {path: d.csv, list_separator: '|'}\n"
                              "tables: [{name: t, vocab: 6, width: 1, weights: w.npy}]\n"
                              "features: [{name: ids, table: t}]\n";

static const struct {
    const char *settings;
    float expected[4];
} worked[] = {
    {" ", {0.25F + 0.25F + 1 + 4, 1, 0, 0.5F + 127}},
    {"features.ids.combiner=mean", {5.5F / 4, 1, 0, 127.5F / 2}},
    {"features.ids.combiner=sqrtn", {5.5F / 2, 1, 0, 127.5F / (float)G_SQRT2}},
    {"features.ids.weights=gains", {0.25F + 0.5F + 3 + 16, 2, 0, -0.5F + 127}},
    {"features.ids.weights=gains; features.ids.combiner=mean", {19.75F / 10, 1, 0, 0}},
    /* Core 0 sends core 0 the IDs 0, 2, 2 and 4: only the first two entries survive. */
    {"allow_id_dropping=true; max_ids_per_partition=2", {0.25F + 0.25F + 1, 0, 0, 0.5F + 127}},
    {"tables.t.dtype=int8", {0 + 0 + 1 + 4, 1, 0, 0 + 127}},
    {"tables.t.quantization={num_buckets: 3, low: 0, high: 3}", {0 + 0 + 1.5F + 3, 1.5F, 0, 0 + 3}},
};

START_TEST(a_batch_gives_what_was_worked_out_by_hand)
{
    test_write("d.csv", "ids,gains\n0|0|2|4,1|2|3|4\n2,2\n,\n1|5,-1|1\n");
    write_weights("w.npy", (float[]){0.25F, 0.5F, 1, 2, 4, 127}, 6, 1);
    Captured run = run_capturing(workload_of(by_hand, "%s", worked[_i].settings),
                                 (ScRunOptions){.verify = true});
    for (int i = 0; i < 4; i++)
        ck_assert_float_eq_tol(g_array_index(run.activations[0], float, i), worked[_i].expected[i],
                               1e-5);
}
END_TEST

START_TEST(weights_of_the_wrong_shape_are_refused)
{
    test_write("d.csv", "ids\n0\n");
    write_weights("w.npy", (float[6]){0}, 3, 2);
    assert_error(run_verifying(workload_of(by_hand, " "))->error, SC_STATUS_BAD_INPUT,
                 "[vocab, width] = [6, 1], but");
}
END_TEST

START_TEST(the_error_against_f32_follows_the_type)
{
    /* Rounding to p bits errs by up to 2^-p of a value, and to 127 levels by 1/254 of the most. */
    static const struct {
        const char *setting;
        double error;
    } types[] = {{"dtype=f16", 0x1p-11 * 0.4},
                 {"dtype=bf16", 0x1p-8 * 0.4},
                 {"dtype=int8", 1.0 / 254},
                 {"quantization={num_buckets: 17, low: -0.22, high: 0.22}", 1.0 / 16}};
    Captured exact = run_capturing(workload_of(small, " "), (ScRunOptions){0});
    ck_assert(!exact.result->precision.measured);
    Captured run = run_capturing(workload_of(small, "tables.*.%s", types[_i].setting),
                                 (ScRunOptions){.verify = true});
    ck_assert_double_eq_tol(run.result->precision.relative_rms_error / types[_i].error, 1, 0.25);
    double seen = MAX(largest_difference(exact.activations[0], run.activations[0]),
                      largest_difference(exact.activations[1], run.activations[1]));
    ck_assert_double_eq_tol(run.result->precision.max_error, seen, 1e-6);
}
END_TEST

START_TEST(nops_add_cycles_and_leave_the_values)
{
    write_changed_program("combine.s", "; accumulate", "\\0\n.rept 40\nnop\n.endr");
    Captured plain = run_capturing(workload_of(small, " "), (ScRunOptions){0});
    Captured slow = run_capturing(workload_of(small, "programs=%s", test_path("own")),
                                  (ScRunOptions){.verify = true});
    ck_assert_uint_gt(slow.result->timing.cycles, plain.result->timing.cycles);
    ck_assert_double_eq(largest_difference(plain.activations[0], slow.activations[0]), 0);
}
END_TEST

START_TEST(a_kernel_without_its_accumulate_fails_to_verify)
{
    write_changed_program("combine.s", "; accumulate", "");
    ScResult *result = run_verifying(workload_of(small, "programs=%s", test_path("own")));
    assert_error(result->error, SC_STATUS_MISMATCH, "step 0, feature a, sample 0, column 0");
    ck_assert(result->simulated);
}
END_TEST

START_TEST(a_slightly_wrong_optimizer_fails_to_verify)
{
    g_autofree char *file = g_strconcat(optimizer_names[_i], ".s", NULL);
    write_changed_program(file, "optimizer:", "\\0\nvfadd v1, v1, 0.002");
    ScResult *result =
        run_verifying(workload_of(small, "mode=train; programs=%s; tables.*.optimizer={name: %s}",
                                  test_path("own"), optimizer_names[_i]));
    assert_error(result->error, SC_STATUS_MISMATCH, "after the update");
}
END_TEST

START_TEST(a_write_to_an_unused_row_fails_to_verify)
{
    write_changed_program("forward.s", "main:",
                          ".smem junk, ROW_BYTES\n\\0\ncopy [table], [junk], ROW_BYTES, loaded\n"
                          "wait loaded, 1");
    test_write("d.csv", "ids\n4|5\n");
    write_weights("w.npy", (float[]){1, 2, 3, 4, 5, 6}, 6, 1);
    assert_error(run_verifying(workload_of(by_hand, "programs=%s", test_path("own")))->error,
                 SC_STATUS_MISMATCH, "table t, ID 0: the row was changed");
}
END_TEST

START_TEST(a_users_optimizer_trains_the_table)
{
    test_write("halve.s", "optimizer: vfmul v0, v0, 0.5\nret\n");
    test_write("d.csv", "ids\n1|1|2\n2\n");
    write_weights("w.npy", (float[]){1, 2, 3, 4, 5, 6}, 6, 1);
    Captured run = run_capturing(
        workload_of(by_hand, "mode=train; tables.t.optimizer.program=%s", test_path("halve.s")),
        (ScRunOptions){0});
    ck_assert_mem_eq(run.tables[0]->data, ((float[]){1, 1, 1.5F, 4, 5, 6}), 6 * sizeof(float));
}
END_TEST

/* A run that hands no values over can show one only by trapping with it. */
START_TEST(unseen_gradients_are_the_activations)
{
    test_write("show.s", "optimizer: vscan.fadd v5, v1\nvftoi v5, v5\nvget r61, v5, 7\n"
                         "trap r61 + 700\n");
    test_write("d.csv", "ids\n3\n");
    write_weights("w.npy", (float[]){1, 2, 3, 4, 5, 6}, 6, 1);
    const ScWorkload *workload =
        workload_of(by_hand, "mode=train; tables.t.optimizer={program: '%s'}", test_path("show.s"));
    assert_error(run_with(workload, (ScRunOptions){0})->error, SC_STATUS_FAULT, "704");
}
END_TEST

START_TEST(a_sum_of_very_many_equal_terms_verifies)
{
    assert_no_error(
        run_verifying(workload_of(small, "mode=train; batch_size=32768; steps=1; machine.chips=1;"
                                         "tables.*.vocab=1; tables.*.width=8;"
                                         "max_ids_per_partition=auto; features.*.combiner=mean"))
            ->error);
}
END_TEST

START_TEST(a_run_that_diverges_is_not_verified)
{
    const ScResult *result =
        run_verifying(workload_of(small,
                                  "mode=train; steps=12; tables.*.optimizer={name: sgd, "
                                  "learning_rate: 1e4}; tables.*.dtype=%s",
                                  _i == 0 ? "f32" : "f16"));
    assert_error(result->error, SC_STATUS_MISMATCH, "are infinite or NaN");
    ck_assert_uint_eq(result->verification.not_finite, result->verification.mismatches);
    assert_contains(result->warnings->pdata[result->warnings->len - 1], "training has diverged");
}
END_TEST

START_TEST(a_run_with_nothing_to_compare_is_not_verified)
{
    assert_error(run_verifying(workload_of(small, "tables.*.placement=tensorcore"))->error,
                 SC_STATUS_BAD_INPUT, "nothing to compare");
}
END_TEST

START_TEST(a_sequence_trains_as_one_feature_per_position_does)
{
    const char *yaml =
        "machine: {preset: v6e, chips: 2}\nmode: train\nbatch_size: 8\n"
        "data: {path: ids.csv, list_separator: '|'}\n"
        "tables: [{name: t, vocab: 20, width: 5, optimizer: {name: adam, learning_rate: 0.1}}]\n"
        "dense: {top_mlp: [4, 1], label_column: y}\n";
    g_autoptr(GString) csv = g_string_new("y,both,first,second\n");
    for (int i = 0; i < 32; i++)
        if (i % 3 == 0)
            g_string_append_printf(csv, "%d,%d,%d,\n", i % 2, i % 20, i % 20);
        else
            g_string_append_printf(csv, "%d,%d|%d,%d,%d\n", i % 2, i % 20, i % 7, i % 20, i % 7);
    test_write("ids.csv", csv->str);
    const char *placement = _i == 0 ? "sparsecore" : "tensorcore";
    Captured sequence =
        run_capturing(workload_of(yaml,
                                  "tables.t.placement=%s; features=[{name: both, table: t, "
                                  "combiner: none, max_sequence_length: 2}]",
                                  placement),
                      (ScRunOptions){.verify = _i == 0});
    Captured apart = run_capturing(
        workload_of(yaml, "features=[{name: first, table: t}, {name: second, table: t}]"),
        (ScRunOptions){0});
    ck_assert_int_eq(sequence.activations[0]->len, 32L * 2 * 5);
    for (int i = 0; i < 32 * 2 * 5; i++)
        ck_assert_float_eq_tol(
            g_array_index(sequence.activations[0], float, i),
            g_array_index(apart.activations[i / 5 % 2], float, i / 10 * 5 + i % 5), 1e-5);
    ck_assert_double_lt(largest_difference(sequence.tables[0], apart.tables[0]), 1e-5);
}
END_TEST

START_TEST(a_custom_optimizer_has_its_own_slots_and_hyperparameters)
{
    /* Adagrad, with its accumulator in the last of four slots. */
    test_write(
        "mine.s",
        "optimizer: vfmul v6, v1, v1\nvfadd v5, v5, v6\nvfadd v6, v5, value5\nvfrsqrt v6, v6\n"
        "vfmul v1, v1, value0\nvfmul v1, v1, v6\nvfsub v0, v0, v1\nret\n");
    const char *train = "mode=train; tables.*.width=12; tables.*.optimizer";
    const ScWorkload *custom =
        workload_of(small,
                    "%s={name: custom, program: mine.s, slots: 4, whole_rows: %s,"
                    "hyperparameters: [0.5, 0, 0, 0, 0, 0.1]}",
                    train, _i == 0 ? "false" : "true");
    Captured named = run_capturing(
        workload_of(small, "%s={name: adagrad, learning_rate: 0.5}", train), (ScRunOptions){0});
    ck_assert_double_lt(
        largest_difference(run_capturing(custom, (ScRunOptions){0}).tables[0], named.tables[0]),
        1e-5);
    assert_error(run_verifying(custom)->error, SC_STATUS_BAD_INPUT, "no reference");
}
END_TEST

START_TEST(any_number_of_tiles_verifies)
{
    static const int64_t tiles[] = {1, 3, 12, 17, 24, 64, 250};
    ScWorkload *workload = workload_of(
        small,
        "mode=train; steps=2; batch_size=%d; machine={preset: v6e, chips: 1}; checks.sanitizer=%s;"
        "tables.*.vocab=5000; tables.*.width=8; max_ids_per_partition=%d; "
        "max_unique_ids_per_partition=4096; minibatching=%s",
        _i == 3 ? 6000 : 600, _i == 4 ? "true" : "false", _i == 3 ? 3000 : 2048,
        _i % 2 == 1 ? "sample" : "off");
    workload->machine.tiles = tiles[_i];
    assert_no_error(run_verifying(workload)->error);
}
END_TEST

START_TEST(a_folder_that_replaces_nothing_gets_a_warning)
{
    test_write("own/foward.s", "halt\n");
    const ScResult *result = run_timing(workload_of(small, "programs=%s", test_path("own")));
    assert_contains(result->warnings->pdata[result->warnings->len - 1], "replaces nothing");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-values");
    TCase *random = test_case(suite, "random");
    const char *cases = g_getenv("SCSIM_RANDOM_CASES");
    tcase_add_loop_test(random, random_workloads_match_the_reference_within_the_bounds, 0,
                        cases != NULL ? (int)g_ascii_strtoll(cases, NULL, 10) : 48);
    tcase_add_loop_test(random, threads_vector_unit_and_values_change_no_cycle, 0, 6);
    TCase *values = test_case(suite, "values");
    tcase_add_loop_test(values, layouts_and_kernel_options_change_values_by_rounding_alone, 0,
                        G_N_ELEMENTS(same_values));
    tcase_add_test(values, seeded_weights_are_uniform_and_follow_the_seed);
    tcase_add_loop_test(values, a_batch_gives_what_was_worked_out_by_hand, 0, G_N_ELEMENTS(worked));
    tcase_add_test(values, weights_of_the_wrong_shape_are_refused);
    tcase_add_loop_test(values, the_error_against_f32_follows_the_type, 0, 4);
    tcase_add_test(values, a_users_optimizer_trains_the_table);
    tcase_add_test(values, unseen_gradients_are_the_activations);
    TCase *verify = test_case(suite, "verify");
    tcase_add_test(verify, nops_add_cycles_and_leave_the_values);
    tcase_add_test(verify, a_kernel_without_its_accumulate_fails_to_verify);
    tcase_add_loop_test(verify, a_slightly_wrong_optimizer_fails_to_verify, 0,
                        G_N_ELEMENTS(optimizer_names));
    tcase_add_test(verify, a_write_to_an_unused_row_fails_to_verify);
    tcase_add_test(verify, a_sum_of_very_many_equal_terms_verifies);
    tcase_add_loop_test(verify, a_run_that_diverges_is_not_verified, 0, 2);
    tcase_add_test(verify, a_folder_that_replaces_nothing_gets_a_warning);
    TCase *kinds = test_case(suite, "kinds");
    tcase_add_test(kinds, a_run_with_nothing_to_compare_is_not_verified);
    tcase_add_loop_test(kinds, a_sequence_trains_as_one_feature_per_position_does, 0, 2);
    tcase_add_loop_test(kinds, a_custom_optimizer_has_its_own_slots_and_hyperparameters, 0, 2);
    tcase_add_loop_test(kinds, any_number_of_tiles_verifies, 0, 7);
    return suite;
}
