/* The TensorCore as users meet it: `probe gemm` against real hardware, and whole runs. */
#include <math.h>

#include "config/workload.h"
#include "sim/dense/gemm_probe.h"
#include "tests/support/support.h"

START_TEST(h100_products_are_within_12_percent_on_average)
{
    const char *fitted = _i ? "yes" : "no";
    g_autoptr(ScWorkload) workload = sc_workload_of_machine("h100", NULL, NULL);
    g_auto(GStrv) lines =
        g_strsplit(test_read(test_source_path("tests/tensorcore/h100_gemm.csv")), "\n", -1);
    double errors = 0;
    int count = 0;
    for (char **line = lines + 1; **line != '\0'; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        if (!g_str_equal(cells[4], fitted))
            continue;
        ScGemmProbe probe = {.m = g_ascii_strtoll(cells[0], NULL, 10),
                             .n = g_ascii_strtoll(cells[1], NULL, 10),
                             .k = g_ascii_strtoll(cells[2], NULL, 10)};
        ScGemmReport report;
        ck_assert(sc_probe_product(&workload->machine, &probe, &report, NULL));
        errors += fabs(report.seconds * 1e6 / g_ascii_strtod(cells[3], NULL) - 1);
        count++;
    }
    ck_assert_int_ge(count, 100);
    ck_assert_double_le(errors / count, 0.12);
}
END_TEST

/* The table in docs/tensorcore.md: each row's settings are run, and must give its figures. */
START_TEST(the_rubin_study_is_current)
{
    g_autoptr(GRegex) row = g_regex_new(
        "^\\|[^|]*\\| (b200|rubin) \\| (\\d+) \\| (\\dx\\d) \\| (\\d) \\| ([\\d.]+) \\| ([\\d.]+)%",
        G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(row, test_read(test_source_path("docs/tensorcore.md")), 0, &match);
    int rows = 0;
    for (; g_match_info_matches(match); g_match_info_next(match, NULL), rows++) {
        g_auto(GStrv) cells = g_match_info_fetch_all(match);
        cJSON *json =
            test_scsim_json(0,
                            "probe gemm --dtype fp4 --shape 16384,16384,16384 --block 256,256,256 "
                            "--machine %s --k-step %s --output-tiles %s --stages %s",
                            cells[1], cells[2], cells[3], cells[4]);
        double tflops = test_json_number(json, "tflops");
        ck_assert_double_eq_tol(tflops / 1000, g_ascii_strtod(cells[5], NULL), 0.1);
        ck_assert_double_eq_tol(100 * tflops / test_json_number(json, "peak_tflops"),
                                g_ascii_strtod(cells[6], NULL), 0.3);
    }
    ck_assert_int_ge(rows, 5);
}
END_TEST

START_TEST(the_tiling_shown_gives_the_same_time)
{
    const char *probe = _i ? "scsim probe gemm --machine v5p --shape 100,1000,5000"
                           : "scsim probe gemm --machine h100 --shape 128,256,65536";
    TestRun found = test_shell("%s", probe);
    assert_exit(found, 0, "");
    TestRun given = test_shell("%s $(%s | sed -n 's/^tiling//p')", probe, probe);
    ck_assert_str_eq(given.out, found.out);
}
END_TEST

static const struct {
    const char *arguments;
    int exit_code;
    const char *message;
} refusals[] = {
    {"", 2, "--shape M,N,K is required"},
    {"--shape 8,8", 2, "--shape must be 3 whole numbers"},
    {"--shape 8,8,8,8", 2, "--shape must be 3 whole numbers"},
    {"--shape 8,0,8", 2, "from 1 to 16,777,216"},
    {"--shape 8,8,8 --dtype f64", 2, "--dtype must be bf16"},
    {"--shape 8,8,8 --k-step 64", 2, "up to this machine's 32"},
    {"--shape 8,8,8 --stages 17", 2, "at most 16 stages"},
    {"--shape 8,8,8 --block 100,100,64", 2, "multiples of the instruction's 64 x 8"},
    {"--shape 8,8,8 --block 256,256,64", 3, "(262,144 B) does not fit in the accumulators"},
    {"--shape 8,8,8 --block 128,256,64 --stages 5", 3, "does not fit in VMEM (233,472 B)"},
    {"--shape 1000000,1000000,8", 3, "do not fit in one chip's HBM"},
    {"--shape 65536,65536,65536 --block 64,8,16", 2, "too large to simulate"},
    {"--shape 8,8,8 --machine v4 --block 16384,16384,65536 --set machine.tensorcore='{cores: 4096, "
     "vmem_bytes: 1e10, bf16_tflops: 0.1, sustained_share: 0.01}'",
     2, "too large to simulate"},
    {"--shape 8,8,8 --machine hbm2", 2, "no matrix unit"},
    {"--shape 8,8,8 --machine hbm2 --set machine.tensorcore.cores=1", 2, "must be set"},
};

START_TEST(a_bad_probe_is_refused)
{
    assert_exit(test_scsim("probe gemm --machine h100 %s", refusals[_i].arguments),
                refusals[_i].exit_code, refusals[_i].message);
}
END_TEST

static cJSON *train_clicks(const char *options)
{
    /* Tables on the TensorCore leave --verify nothing to compare. */
    return test_scsim_json(0, "run '%s' %s %s", test_source_path("workloads/clicks.yaml"),
                           strstr(options, "tensorcore") != NULL ? "" : "--verify", options);
}

START_TEST(frozen_tables_dropped_ids_and_quantization_cost_accuracy)
{
    const char *loss = "accuracy.held_out_loss";
    cJSON *plain = train_clicks("");
    double best = test_json_number(plain, loss);
    ck_assert_double_lt(best, test_json_number(plain, "accuracy.constant_loss") - 0.05);
    ck_assert_double_eq(test_json_number(train_clicks("--threads 1"), loss), best);
    ck_assert_double_eq_tol(
        test_json_number(train_clicks("--set 'tables.*.placement=tensorcore'"), loss), best, 1e-4);
    ck_assert_double_ne(test_json_number(train_clicks("--set pipelining=true"), loss), best);
    static const char *const harms[] = {
        "--set 'tables.*.optimizer.learning_rate=1e-9'",
        "--set max_unique_ids_per_partition=6 --set allow_id_dropping=true",
        "--set 'tables.*.quantization={num_buckets: 2, low: -1, high: 1}'",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(harms); i++)
        ck_assert_double_gt(test_json_number(train_clicks(harms[i]), loss), best + 0.005);
}
END_TEST

START_TEST(tables_that_would_not_learn_get_a_warning)
{
    const char *path = test_source_path("workloads/clicks.yaml");
    assert_exit(test_scsim("check '%s' --set 'tables.*.optimizer=null'", path), 0, "hardly learn");
    assert_exit(test_scsim("check '%s' --set mode=inference", path), 0, "only with `mode: train`");
    ck_assert_str_eq(test_scsim("check '%s'", path).err, "");
}
END_TEST

START_TEST(criteo_beats_the_constant_predictor)
{
    const char *data = test_shared_path("data/criteo_5k.tsv");
    if (data == NULL)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(
        text,
        "machine: v5p\nmode: train\nbatch_size: 256\ndata: {path: '%s', header: false}\n"
        "max_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n"
        "dense: {label_column: 1, top_mlp: [64, 32],\n"
        "  numeric_columns: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]}\ntables:\n",
        data);
    for (int i = 15; i <= 40; i++)
        g_string_append_printf(
            text, "  t%d: {vocab: 1000, width: 8, optimizer: {name: adam, learning_rate: 0.01}}\n",
            i);
    g_string_append(text, "features:\n");
    for (int i = 15; i <= 40; i++)
        g_string_append_printf(
            text, "  f%d: {table: t%d, column: %d, ids: hex, out_of_range: mod}\n", i, i, i);
    test_write("criteo.yaml", text->str);
    cJSON *json =
        test_scsim_json(0, "run criteo.yaml --verify --set pipelining=%s", _i ? "true" : "false");
    ck_assert_double_lt(test_json_number(json, "accuracy.held_out_loss"),
                        test_json_number(json, "accuracy.constant_loss") - 0.02);
    ck_assert_double_gt(test_json_number(json, "accuracy.held_out_auc"), 0.68);
}
END_TEST

START_TEST(pipelined_layers_share_hbm_and_links_with_the_embeddings)
{
    test_write(
        "w.yaml",
        "machine: {preset: v6e, chips: 2}\nmode: train\nbatch_size: 1024\nsteps: 4\n"
        "max_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n"
        "tables: [{name: t, vocab: 1000000, width: 128}]\n"
        "features: [{name: f, table: t, generate: {distribution: uniform, ids_per_sample: 64}}]\n"
        "dense: {top_mlp: [2048, 2048]}\n");
    cJSON *alone = test_scsim_json(0, "run w.yaml --timing-only");
    cJSON *shared = test_scsim_json(0, "run w.yaml --timing-only --set pipelining=true");
    const char *phase = _i ? "dense.phase_seconds.all_reduce" : "dense.phase_seconds.update";
    ck_assert_double_gt(test_json_number(shared, phase), 1.02 * test_json_number(alone, phase));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dense-commands");
    TCase *probe = test_case(suite, "probe");
    tcase_add_loop_test(probe, h100_products_are_within_12_percent_on_average, 0, 2);
    tcase_add_test(probe, the_rubin_study_is_current);
    tcase_add_loop_test(probe, the_tiling_shown_gives_the_same_time, 0, 2);
    tcase_add_loop_test(probe, a_bad_probe_is_refused, 0, G_N_ELEMENTS(refusals));
    TCase *runs = test_case(suite, "runs");
    tcase_add_test(runs, frozen_tables_dropped_ids_and_quantization_cost_accuracy);
    tcase_add_test(runs, tables_that_would_not_learn_get_a_warning);
    tcase_add_loop_test(runs, criteo_beats_the_constant_predictor, 0, 2);
    tcase_add_loop_test(runs, pipelined_layers_share_hbm_and_links_with_the_embeddings, 0, 2);
    return suite;
}
