/* The examples of docs/bottlenecks.md show what it says that they show. */
#include <math.h>
#include <stdio.h>

#include "config/schema.h"
#include "sim/explore/search/experiments.h"
#include "sim/run/gains.h"
#include "tests/support/support.h"

static const struct {
    const char *kind, *title;
    const char *remedy;
    double least_gain;
} examples[] = {
    {"host", "the host", "host.threads=32", 5},
    {"no_pipelining", "no pipelining", "pipelining=true", 1.3},
    {"minibatches", "too many minibatches",
     "max_ids_per_partition=512 --set max_unique_ids_per_partition=512 --set minibatching=off", 2},
    {"skew", "skew", "features.history.rehash=true", 1.3},
    {"stacking", "too little stacking", "stacking=auto", 3},
    {"narrow_rows", "narrow rows", "packed_narrow_rows=true", 0.98},
    {"hbm_bandwidth", "HBM bandwidth", "machine.hbm.gb_per_s=2460", 1.1},
    {"ici", "ICI", "tables.items.dtype=bf16", 1.15},
};

static const char *example(const char *kind)
{
    g_autofree char *path = g_strdup_printf("workloads/bottlenecks/%s.yaml", kind);
    return test_source_path(path);
}

START_TEST(the_report_names_it_and_the_remedy_works)
{
    const char *path = example(examples[_i].kind);
    TestRun run = test_scsim("run %s --timing-only --json report.json", path);
    g_autofree char *line = g_strdup_printf("Bottleneck   %s\n", examples[_i].title);
    assert_contains(run.out, line);
    cJSON *before = test_read_json("report.json");
    g_auto(GStrv) advice = g_strsplit(test_json_string(before, "bottleneck.advice"), " ", -1);
    if (g_str_equal(advice[0], "Setting")) {
        ck_assert(sc_setting_is_real(advice[1]));
        cJSON *advised = test_scsim_json(0, "run %s --timing-only --set %s", path, advice[1]);
        ck_assert_double_lt(test_json_number(advised, "step_seconds"),
                            0.9 * test_json_number(before, "step_seconds"));
    }
    ck_assert_str_eq(test_json_string(before, "bottleneck.kind"), examples[_i].kind);
    cJSON *after = test_scsim_json(0, "run %s --timing-only --set %s", path, examples[_i].remedy);
    ck_assert_double_gt(test_json_number(before, "step_seconds"),
                        examples[_i].least_gain * test_json_number(after, "step_seconds"));
}

static double step_at(const cJSON *sweep, int point)
{
    return test_json_number(cJSON_GetArrayItem(test_json(sweep, "points"), point), "step_seconds");
}

static const char *const overheads[] = {"machine.launch_us=20,50", "machine.ici.hop_us=4,10"};

START_TEST(stacking_hides_launches_and_latency)
{
    cJSON *sweep = test_scsim_json(0, "sweep %s --vary stacking=off,auto --vary %s",
                                   example("stacking"), overheads[_i]);
    double unstacked_cost = step_at(sweep, 1) - step_at(sweep, 0);
    double stacked_cost = step_at(sweep, 3) - step_at(sweep, 2);
    ck_assert_double_gt(stacked_cost, 0);
    ck_assert_double_gt(unstacked_cost, 4 * stacked_cost);
}

START_TEST(a_stack_grows_too_large)
{
    cJSON *sweep = test_scsim_json(
        0,
        "sweep %s --check-only --set max_ids_per_partition=8192 --set "
        "max_unique_ids_per_partition=4096 --vary batch_size=1024,16384 --vary "
        "'stacking=off,[[t0, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15]]'",
        example("stacking"));
    ck_assert_str_eq(test_json_string(sweep, "points.1.status"), "ok");
    ck_assert_str_eq(test_json_string(sweep, "points.2.status"), "ok");
    ck_assert_str_eq(test_json_string(sweep, "points.3.status"), "gather_operand_too_large");
}

START_TEST(limits_far_above_the_need_cost_time)
{
    cJSON *sweep =
        test_scsim_json(0, "sweep %s --set steps=2 --vary max_ids_per_partition=128,32768",
                        test_source_path("workloads/shop.yaml"));
    ck_assert_double_gt(step_at(sweep, 1), 2 * step_at(sweep, 0));
}

#define PICK(random, ...)                                                                          \
    ((const double[]){                                                                             \
        __VA_ARGS__})[g_rand_int_range(random, 0, G_N_ELEMENTS(((const double[]){__VA_ARGS__})))]

/* Small, and with short launches and scarce resources, so that each resource sometimes leads. */
static char *random_workload(GRand *random)
{
    static const char *const presets[] = {"v4", "v5p", "v6e", "7x"};
    GString *yaml = g_string_new(NULL);
    const double figures[] = {PICK(random, 1, 1, 2),           PICK(random, 0.5, 2, 22),
                              PICK(random, 50, 200, 2000),     PICK(random, 2048, 16384, 65536),
                              PICK(random, 100, 400),          PICK(random, 8, 32),
                              PICK(random, 10, 100),           PICK(random, 64, 128, 256),
                              PICK(random, 1, 32, 32),         PICK(random, 1, 1, 2),
                              PICK(random, 0, 0, 0, 0, 10, 60)};
    g_string_printf(
        yaml,
        "machine: {preset: %s, sparsecores_per_chip: 2, tiles: 4, chips: %g, launch_us: %g,\n"
        "  hbm: {gb_per_s: %g}, stream: {bytes_in_flight: %g, hbm_latency_ns: %g},\n"
        "  tile: {port_bytes_per_cycle: %g}, ici: {link_gb_per_s: %g}}\n"
        "batch_size: %g\nhost: {threads: %g}\nsteps: %g\ndense: {forward_us: %g}\n"
        "max_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n",
        presets[g_rand_int_range(random, 0, 4)], figures[0], figures[1], figures[2], figures[3],
        figures[4], figures[5], figures[6], figures[7], figures[8], figures[9], figures[10]);
    g_string_append_printf(yaml, "mode: %s\n", g_rand_boolean(random) ? "train" : "inference");
    g_string_append_printf(yaml, "pipelining: %s\ntables:\n",
                           g_rand_boolean(random) ? "true" : "false");
    const int tables = g_rand_int_range(random, 1, 3);
    for (int t = 0; t < tables; t++)
        g_string_append_printf(yaml, "- {name: t%d, vocab: 100000, width: %g}\n", t,
                               PICK(random, 8, 32, 128));
    g_string_append(yaml, "features:\n");
    for (int t = 0; t < tables; t++) {
        const char *distribution = g_rand_boolean(random) ? "uniform" : "zipf";
        g_string_append_printf(yaml,
                               "- {name: t%d, generate: {distribution: %s, ids_per_sample: %g}}\n",
                               t, distribution, PICK(random, 1, 4, 8));
    }
    return g_string_free(yaml, false);
}

typedef struct {
    int named_rightly, gains, gains_within_tolerance, named_gains_within_tolerance;
    unsigned named; /* a bit for each resource */
} Score;

/* The verdict of a default run, against whole runs with each resource doubled. */
static void score_verdict(const char *yaml, ScCompiler *compiler, Score *score)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkloadFile) file = sc_workload_file_parse(yaml, -1, "random", NULL);
    g_autoptr(ScWorkload) workload = sc_workload_new(file, NULL, &error);
    assert_no_error(error);
    g_autoptr(ScBatch) batch = NULL;
    const ScRunOptions options = {
        .threads = 1, .timing_only = true, .compiler = compiler, .first_batch = &batch};
    g_autoptr(ScResult) result = sc_simulate(workload, &options);
    assert_no_error(result->error);
    sc_measure_affordable_gains(&(ScExploration){file, .threads = 1}, &options, batch, result);
    const double step = result->timing.step_seconds;
    double most = 0, of_named = 0;
    for (ScResource resource = 0; resource < SC_RESOURCE_COUNT; resource++) {
        const ScGain *predicted = &result->bottleneck.gains[resource];
        if (predicted->method == SC_GAIN_UNUSED)
            continue;
        g_auto(GStrv) settings = sc_resource_settings(workload, resource, 2);
        g_autoptr(ScWorkload) faster = sc_workload_new(file, (const char *const *)settings, &error);
        assert_no_error(error);
        g_autoptr(ScResult) rerun = sc_simulate(faster, &options);
        assert_no_error(rerun->error);
        const double gain = step - rerun->timing.step_seconds;
        const bool is_close =
            fabs(predicted->doubled_seconds - gain) <= fmax(0.2 * gain, 0.02 * step);
        most = fmax(most, gain);
        score->gains++;
        score->gains_within_tolerance += is_close;
        if (resource == result->bottleneck.resource) {
            of_named = gain;
            score->named_gains_within_tolerance += is_close;
        }
    }
    score->named_rightly += of_named >= most - 0.02 * step;
    score->named |= 1U << result->bottleneck.resource;
}

START_TEST(doubling_the_named_resource_gains_most)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(20);
    g_autoptr(ScCompiler) compiler = sc_compiler_new();
    Score score = {0};
    for (int i = 0; i < 100; i++) {
        g_autofree char *yaml = random_workload(random);
        score_verdict(yaml, compiler, &score);
    }
    printf("named rightly: %d of 100; their gains within tolerance: %d; all gains: %d of %d; "
           "resources named: %d\n",
           score.named_rightly, score.named_gains_within_tolerance, score.gains_within_tolerance,
           score.gains, __builtin_popcount(score.named));
    fflush(stdout);
    ck_assert_int_ge(score.named_rightly, 90);
    ck_assert_int_ge(score.named_gains_within_tolerance, 90);
    ck_assert_double_ge(score.gains_within_tolerance, 0.95 * score.gains);
    ck_assert_int_ge(__builtin_popcount(score.named), 7);
}

static const char study[] =
    "{machine: {preset: v5p, sparsecores_per_chip: 1}, mode: train, batch_size: 256, host: "
    "{threads: 256},\n"
    " max_ids_per_partition: auto, max_unique_ids_per_partition: auto,\n"
    " tables: {t: {vocab: 2097152, width: 128}}, features: {t: {generate: {ids_per_sample: 32}}}}";

START_TEST(a_small_window_is_named_and_its_gain_is_a_runs)
{
    test_write("w.yaml", study);
    const char *run = "run w.yaml --timing-only --set machine.stream.bytes_in_flight=4096";
    ck_assert_str_eq(test_json_string(test_scsim_json(0, "%s", run), "bottleneck.kind"),
                     "stream_window");
    cJSON *report = test_scsim_json(0, "%s --gains", run);
    ck_assert_str_eq(test_json_string(report, "bottleneck.gains.0.settings.0"),
                     "machine.stream.bytes_in_flight=8192");
    cJSON *doubled = test_scsim_json(
        0,
        "%s --set machine.stream.bytes_in_flight=8192 --set machine.stream.requests_in_flight=512",
        run);
    const double gain = test_json_number(report, "bottleneck.gains.0.doubled");
    ck_assert_double_eq_tol(gain,
                            1 - test_json_number(doubled, "step_seconds") /
                                    test_json_number(report, "step_seconds"),
                            1e-9);
    ck_assert_double_gt(test_json_number(report, "bottleneck.gains.0.at_most"), gain);
    for (const cJSON *each = test_json(report, "bottleneck.gains")->child; each; each = each->next)
        ck_assert_double_ge(test_json_number(each, "at_most"), test_json_number(each, "doubled"));
    assert_contains(test_scsim("%s --gains", run).out, "critical path");
}

START_TEST(a_host_that_runs_ahead_has_nothing_to_gain)
{
    test_write("w.yaml", study);
    cJSON *report = test_scsim_json(0, "run w.yaml --timing-only");
    ck_assert_double_gt(test_json_number(report, "phase_seconds.transfer"), 0);
    ck_assert_double_eq(test_json_number(report, "bottleneck.stage_gains.host"), 0);
}

START_TEST(a_hot_id_is_named_unless_its_gradients_are_divided)
{
    test_write(
        "w.yaml",
        "{machine: {preset: v5p, sparsecores_per_chip: 1, launch_us: 5}, mode: train, batch_size: "
        "4096,\n"
        " max_ids_per_partition: auto, max_unique_ids_per_partition: auto, tables: {t: {vocab: "
        "1000000, width: 64}},\n"
        " features: {t: {generate: {distribution: zipf, exponent: 2.5, ids_per_sample: 2}}}}");
    cJSON *whole = test_scsim_json(0, "run w.yaml --timing-only --set kernel.long_run_chunk=0");
    assert_contains(test_json_string(whole, "bottleneck.evidence"), "hot IDs");
    ck_assert_str_ne(
        test_json_string(test_scsim_json(0, "run w.yaml --timing-only"), "bottleneck.kind"),
        "skew");
}

START_TEST(the_schema_marks_what_no_library_has)
{
    ck_assert(sc_setting_is_real("minibatching=vocab") && sc_setting_is_real("tables.t.width=8"));
    ck_assert(!sc_setting_is_real("minibatching=sample") &&
              !sc_setting_is_real("gather_operand=hbm"));
    ck_assert(!sc_setting_is_real("kernel.long_run_chunk=256"));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("bottlenecks");
    TCase *tests = test_case(suite, "examples");
    tcase_add_loop_test(tests, the_report_names_it_and_the_remedy_works, 0, G_N_ELEMENTS(examples));
    tcase_add_loop_test(tests, stacking_hides_launches_and_latency, 0, G_N_ELEMENTS(overheads));
    tcase_add_test(tests, a_stack_grows_too_large);
    tcase_add_test(tests, limits_far_above_the_need_cost_time);
    TCase *gains = test_case(suite, "gains");
    tcase_add_test(gains, doubling_the_named_resource_gains_most);
    tcase_add_test(gains, a_small_window_is_named_and_its_gain_is_a_runs);
    tcase_add_test(gains, a_host_that_runs_ahead_has_nothing_to_gain);
    tcase_add_test(gains, a_hot_id_is_named_unless_its_gradients_are_divided);
    tcase_add_test(gains, the_schema_marks_what_no_library_has);
    return suite;
}
