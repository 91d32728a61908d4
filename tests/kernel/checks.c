/* Each check must catch its planted bugs, which go unnoticed without it, and accept their cures. */
#include <math.h>

#include "tests/kernel/cases.h"

static const char declarations[] = ".hbm h, 4096, external\n.spmem a, 64, unguarded\n.spmem b, 64, "
                                   "unguarded\n.smem word, 4\n.sem done, other\n";

static const struct {
    const char *check;
    const char *source; /* a line that ends in "; bug" or "; cure" is in that version only */
    const char *message;
} bugs[] = {
    {"bounds", "vst [a + 36], 1 ; bug\nvst [a + 32], 1 ; cure",
     "p.s:6: core 0, tile 0: bounds check: writes 32 B at offset 36 of a, which has 64 B"},
    {"bounds", "ld r1, [b - 4] ; bug\nld r1, [b] ; cure", "reads 4 B at offset -4 of b"},
    {"bounds", "viota v0, 9\nvlt m0, v0, 16\nvldx v1, [a], v0 ; bug\nvldx v1, [a], v0, m0 ; cure",
     "reads 32 B at offset 36 of a"},
    {"bounds", "viota v0, 0\nvlt m0, v0, 3 ; bug\nvlt m0, v0, 2 ; cure\nvcompress [a + 56], v0, m0",
     "writes 12 B at offset 56"},
    {"bounds", "vld v0, [a + 48] ; bug\nvld.bf16 v0, [a + 48] ; cure", "reads 32 B at offset 48"},
    {"bounds", "copy [a], [h], 96, done ; bug\ncopy [a], [h], 64, done ; cure", "writes 96 B"},
    {"bounds", "st [a + 8], -1 ; cure\ngather [b], [h], [a], 3, 32, done",
     "writes 96 B at offset 0 of b"},
    {"bounds",
     "st [a], 2 * TILES ; bug\nst [a], 2 * TILES - 1 ; cure\n"
     "gather.shared [b], [a], [a], 1, 32, done",
     "reads 32 B at offset 64 of a"},

    {"sanitizer", "vst [a], 1\nvld v0, [a + 4] ; bug\nvld v0, [a] ; cure",
     "sanitizer: reads [a + 32] of tile 0, which this launch has not written"},
    {"sanitizer", "vst [a], 0 ; cure\nvst.fadd [a], v0", "reads [a + 0] of tile 0"},
    {"sanitizer", "vst [a], 0\ncopy [h], [a], 64, -1 ; bug\ncopy [h], [a], 32, -1 ; cure",
     "reads [a + 32]"},
    {"sanitizer", "main: st [word], 1 ; cure\nmain: ; bug\nld r1, [word]",
     "reads [word + 0] of the sequencer"},
    {"sanitizer", "copy [a], [h], 64, done\nwait done, 1 ; cure\nvld v0, [a + 32]",
     "race: reads [a + 32] while the copy at "},
    {"sanitizer", "vst [a], 0\ncopy [h], [a], 32, done\nwait done, 1 ; cure\nst [a + 4], 1",
     "may still be reading it; tile 0 has not waited"},
    /* The second stream has long finished, but only by luck. */
    {"sanitizer",
     "copy [a], [h], 64, done\ncopy [b], [h], 64, done\nwait done, 1\n"
     "copy [h + 64], [a], 32, -1\n.spin: add r1, r1, 1\nblt r1, 5000, .spin\nbarrier\n"
     "wait done, 1 ; cure\nld r1, [b]",
     "race: reads [b + 0]"},
    {"sanitizer",
     "copy [a], [h], 64, done\ncopy [b], [h], 64, other\nwait done, 1 ; bug\n"
     "wait other, 1 ; cure\nld r1, [a]\nld r1, [b]",
     "race: reads [b + 0]"},
    {"sanitizer", "copy [a], [h], 64, done\nwait done, 1 ; cure\ncopy [h + 64], [a], 64, done",
     "race: reads [a + 0]"},
    {"sanitizer",
     "tileid r1\nbne r1, 0, .read\nvst [a], 1\nput [b], [a], 32, 5, done\n"
     "wait done, 1 ; cure\n.read: barrier\nbne r1, 5, .end\nld r2, [b]\n.end: halt",
     "tile 5: sanitizer: race: reads [b + 0] while the put"},
    {"sanitizer",
     ".spmem c, 32, owner=first\nmain: task first\ntask second\njoin\nhalt\n"
     "first: vst [c], 1\nhalt\nsecond: vld v0, [c]\nvst [c], v0 ; bug",
     "sanitizer: task second writes c, which task first owns"},
    {"sanitizer",
     ".union\n.spmem c, 32, owner=main\n.or\n.spmem d, 32\n.endunion\n"
     "main: task work\njoin\nhalt\nwork: st [d], 1\nst [b + 64], 1 ; bug",
     "task work writes c, which task main owns"},

    {"sanitizer",
     ".hbm y, 32, shared\nmain: coreid r1\nbne r1, 0, .read\nst [word], 1\ncopy [y], [word], 4, "
     "done\n"
     "wait done, 1\n.read: sync ; cure\n.read: ; bug\ncopy [word], [y], 4, done",
     "core 1, sequencer: sanitizer: race: reads [y + 0] while the copy at"},

    {"nan", "vmov v0, 1.0 ; cure\nvfadd v1, v0, 1\nvfdiv v2, v0, v0\nvfmul v2, v2, 2",
     "p.s:7: core 0, tile 0: NaN check: vfdiv makes the first NaN, in element 0 of v2"},
    {"nan", "st [a + 12], nan ; bug\nst [a + 40], -1\nvld v0, [a]\nvfmax v1, v1, v0",
     "vfmax reads the first NaN, in element 3 of v0"},
    {"nan",
     "viota v0, -1\nvitof v1, v0\nvne m0, v0, -1\nvfsqrt v1, v1 ; bug\nvfsqrt v1, v1, m0 ; cure",
     "vfsqrt makes the first NaN"},
    {"nan", "st [a + 4], inf ; bug\nvmov v0, -inf\nvst.fadd [a], v0",
     "makes the first NaN, in [a + 4]"},
    {"nan", "st [b + 8], nan ; bug\nst [a], 3\nscatter.fadd [h], [b], [a], 1, 32, done",
     "scatter.fadd leaves the first NaN, in element 2 of row 3 of h"},
    /* Tile 0 is simulated first, but tile 9 gets there sooner. */
    {"nan",
     "tileid r1\nbeq r1, 9, .now\n.spin: add r2, r2, 1\nblt r2, 100, .spin\n"
     ".now: vfdiv v0, v0, v0 ; bug\n.now: ; cure",
     "tile 9: NaN check"},

    {"launch_id", "main: coreid r1\nmark r1 ; bug\nmark 7 ; cure\nsync",
     "in launch 1 this core is at sync 1, in round 1 (1 begun), but core 0 is at sync 1, in round "
     "0"},
    {"launch_id", "main: sync\ncoreid r1\nbeq r1, 1, .end ; bug\nmark 0\n.end: halt",
     "at the end, before any round"},
};

static const ScResult *run_version(int bug, const char *left_out, const char *setting)
{
    g_autoptr(GString) source = g_string_new(declarations);
    g_auto(GStrv) lines = g_strsplit(bugs[bug].source, "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        if (!g_str_has_suffix(*line, left_out))
            g_string_append_printf(source, "%s\n", *line);
    test_write("p.s", source->str);
    return simulate(
        test_write("p.yaml", "machine: {preset: v5p, sparsecores_per_chip: 2}\nprogram: p.s"), NULL,
        setting, NULL);
}

START_TEST(planted_bug_is_caught)
{
    g_autofree char *check = g_strdup_printf("checks.%s=true", bugs[_i].check);
    assert_no_error(run_version(_i, "; cure", NULL)->error);
    assert_error(run_version(_i, "; cure", check)->error, SC_STATUS_FAULT, bugs[_i].message);
    assert_no_error(run_version(_i, "; bug", check)->error);
}
END_TEST

static const struct {
    const char *setting;
    int cycles; /* as docs/checks.md gives them, for the program below on 8 lanes */
} costs[] = {{"checks.bounds=true", 1 + (1 + 2) + 2},
             {"checks.sanitizer=true", 2 + 2 + (1 + 1)},
             {"checks.nan=true", 2},
             {"checks.launch_id=false", 0}};

START_TEST(cost_is_as_documented)
{
    test_write("p.s", ".hbm h, 64\n.spmem a, 64\nsetvl r1, 16\nvst [a], 0\nvldx v1, [a], v0\n"
                      "vfadd v1, v1, 1\ncopy [h], [a], 64, -1");
    const char *path = test_write("p.yaml", "machine: {sparsecores_per_chip: 1}\nprogram: p.s");
    const ScResult *result = simulate(path, NULL, costs[_i].setting, NULL);
    assert_no_error(result->error);
    ck_assert_uint_eq(result->timing.cause_cycles[SC_CAUSE_CHECKS],
                      (uint64_t)costs[_i].cycles * 16);
}
END_TEST

static const ScResult *run_shop(const ScRunOptions *options, const char *first, const char *second)
{
    return simulate(test_source_path("workloads/shop.yaml"), options, "steps=2", "batch_size=64",
                    "machine.sparsecores_per_chip=2", first, second, NULL);
}

START_TEST(each_check_costs_time_with_or_without_values)
{
    static const char *const settings[] = {"checks.nan=true", "checks.bounds=true",
                                           "checks.sanitizer=true", "checks.launch_id=true"};
    const ScResult *checked = run_shop(NULL, settings[_i], NULL);
    const ScResult *timed =
        run_shop(&(ScRunOptions){.threads = 1, .timing_only = true}, settings[_i], NULL);
    assert_no_error(checked->error);
    ck_assert_uint_gt(checked->timing.cycles, run_shop(NULL, NULL, NULL)->timing.cycles);
    if (checked->workload->checks.nan)
        assert_error(timed->error, SC_STATUS_BAD_INPUT, "needs the values");
    else
        ck_assert_uint_eq(timed->timing.cycles, checked->timing.cycles);
}
END_TEST

/* Between them, these reach every shipped embedding kernel and each of its options. */
static const char *const variants[] = {
    "mode=inference",
    "machine.preset=7x",
    "stacking=off",
    "pipelining=true",
    "gather_operand=hbm",
    "packed_narrow_rows=true",
    "tables.*.width=5",
    "tables.*.width=200",
    "tables.*.dtype=bf16",
    "tables.*.dtype=f16",
    "tables.*.quantization={num_buckets: 16, low: -1, high: 1}",
    "tables.*.optimizer.name=sgd",
    "tables.*.optimizer.name=adam",
    "tables.*.optimizer.name=adagrad_momentum",
    "tables.*.optimizer.name=ftrl",
    "tables.*.optimizer.name=laprop",
    "tables.*.optimizer.name=f2a",
    "tables.*.optimizer.name=rowwise_adagrad",
    "kernel={long_run_chunk: 0, sort_in_forward: false, work_stealing: false}",
    "kernel.bounds_check=separate",
    "kernel={long_run_chunk: 4, sort_in_forward: true, work_stealing: true, bounds_check: fused}",
};

START_TEST(shipped_kernels_are_clean)
{
    const ScResult *result =
        run_shop(&(ScRunOptions){.threads = 1, .verify = true}, ALL_CHECKS, variants[_i]);
    ck_assert_msg(result->error == NULL, "%s: %s", variants[_i],
                  result->error != NULL ? result->error->message : "");
}
END_TEST

START_TEST(shipped_kernels_are_clean_in_minibatches)
{
    const ScResult *result =
        simulate(test_source_path("workloads/shop.yaml"), NULL, "steps=1", ALL_CHECKS,
                 "max_ids_per_partition=40", _i == 0 ? "minibatching=vocab" : "minibatching=sample",
                 "features.viewed.padding_id=0", NULL);
    assert_no_error(result->error);
    int minibatches = 0;
    for (int i = 0; i < result->stacks->count; i++)
        minibatches = MAX(minibatches, result->stack_results[i].minibatches);
    ck_assert_int_gt(minibatches, 1);
}
END_TEST

START_TEST(a_nan_in_a_table_names_its_sample)
{
    float weights[8 * 8] = {0};
    weights[5 * 8 + 2] = NAN;
    FILE *file = fopen(test_path("weights.npy"), "wb");
    sc_npy_write(file, &(ScArray){NULL, SC_NPY_F32, 2, {8, 8}, 64, weights});
    ck_assert_int_eq(fclose(file), 0);
    test_write("ids.csv", "item\n0\n1\n2\n3\n4\n6\n5\n7\n");
    const char *path =
        test_write("w.yaml", "batch_size: 8\ndata: {path: ids.csv}\n"
                             "tables: [{name: t, vocab: 8, width: 8, weights: weights.npy}]\n"
                             "features: [{name: item, table: t}]\n");
    const ScResult *result = simulate(path, NULL, "checks.nan=true", NULL);
    assert_error(result->error, SC_STATUS_FAULT, "reads the first NaN, in element 2");
    assert_contains(result->error->message, "sample 6");
}
END_TEST

void add_check_tests(TCase *tests)
{
    tcase_add_loop_test(tests, planted_bug_is_caught, 0, G_N_ELEMENTS(bugs));
    tcase_add_loop_test(tests, cost_is_as_documented, 0, G_N_ELEMENTS(costs));
    tcase_add_loop_test(tests, each_check_costs_time_with_or_without_values, 0, 4);
    tcase_add_loop_test(tests, shipped_kernels_are_clean, 0, G_N_ELEMENTS(variants));
    tcase_add_loop_test(tests, shipped_kernels_are_clean_in_minibatches, 0, 2);
    tcase_add_test(tests, a_nan_in_a_table_names_its_sample);
}
