/* The tail estimate, and the warnings about its sample. */
#include <math.h>
#include <stdio.h>

#include "sim/explore/limits/limits.h"
#include "sim/explore/limits/tail.h"
#include "sim/host/feed.h"
#include "tests/host/limits_suite.h"

enum { TRIALS = 50, SAMPLE = 50, HORIZON = 1000 };

/* The first is quick enough to run always; SCSIM_LONG_TESTS=1 adds the others. */
static const struct {
    int chips, batch;
    const char *generate;
} studies[] = {
    {1, 256, "distribution: zipf, exponent: 1.05, ids_per_sample: 5"},
    {2, 1024, "distribution: zipf, exponent: 1.05, ids_per_sample: 10"},
    {2, 1024, "distribution: uniform, ids_per_sample: 10"},
    {2, 512, "distribution: zipf, exponent: 1.2, ids_per_sample: 8, lengths: geometric"},
    {8, 1024, "distribution: uniform, ids_per_sample: 1"},
};

static ScWorkload *generated(int study, int seed, int steps)
{
    g_autofree char *text = g_strdup_printf(
        "machine: {preset: v5p, chips: %d}\nbatch_size: %d\nseed: %d\nsteps: %d\n"
        "max_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n"
        "tables: [{name: t, vocab: 100000, width: 8}]\n"
        "features: [{name: f, table: t, generate: {%s}}]\n",
        studies[study].chips, studies[study].batch, seed, steps, studies[study].generate);
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(text, -1, "w.yaml", NULL);
    return sc_workload_new(document, NULL, NULL);
}

static void find_future_need(int study, int seed, int64_t need[SC_NEED_KINDS])
{
    g_autoptr(ScWorkload) workload = generated(study, seed, SAMPLE + HORIZON);
    g_autoptr(ScStacks) stacks = sc_stacks_new(workload, NULL);
    g_autoptr(ScFeed) feed = sc_feed_open(stacks, SC_WANT_COUNTS, 1, NULL);
    for (int step = 0; step < SAMPLE + HORIZON; step++) {
        g_autoptr(ScHostBatch) fed = sc_feed_next(feed, NULL);
        const ScStackNeed *batch = &fed->partitioned->stacks->need;
        const int64_t values[] = {batch->max_ids, batch->max_unique_ids,
                                  batch->required_buffer_size * stacks->cores_per_device};
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS && step >= SAMPLE; kind++)
            need[kind] = MAX(need[kind], values[kind]);
    }
}

/* Prints the figures of docs/limits.md. */
START_TEST(limits_from_50_batches_hold_for_the_next_1000)
{
    int held = 0, held_within_bound = 0, warned = 0;
    double ratios = 0, worst = 0;
    for (int seed = 0; seed < TRIALS; seed++) {
        g_autoptr(ScWorkload) workload = generated(_i, seed, SAMPLE);
        g_autoptr(ScLimitsResult) result =
            sc_limits_analyze(workload, &(ScLimitsRequest){.horizon = HORIZON, .threads = 1}, NULL);
        int64_t need[SC_NEED_KINDS] = {0};
        find_future_need(_i, seed, need);
        double lowest = INFINITY, highest = 0;
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            double ratio = (double)result->stack_limits->recommended[kind] / (double)need[kind];
            lowest = MIN(lowest, ratio);
            highest = MAX(highest, ratio);
        }
        held += lowest >= 1;
        held_within_bound += lowest >= 1 && highest <= 1.3;
        warned += result->warnings->len > 0;
        ratios += highest;
        worst = MAX(worst, highest);
    }
    printf("%d chips, batch %d, %s: held in %d of %d, and within 1.3 times the need in %d; "
           "mean %.2f, worst %.2f; %d warned\n",
           studies[_i].chips, studies[_i].batch, studies[_i].generate, held, TRIALS,
           held_within_bound, ratios / TRIALS, worst, warned);
    fflush(stdout);
    ck_assert_int_ge(held_within_bound, 45);
    ck_assert_int_le(warned, 2);
}
END_TEST

START_TEST(the_bound_on_gumbel_draws_is_their_quantile)
{
    enum { COUNT = 20000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree double *values = g_new(double, COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = 1000 - 20 * log(-log(g_rand_double(random)));
    ScSeries series = {values, COUNT, 1, 1};
    /* (exp(-exp(-(x - 1000) / 20))) ^ 1e6 = 0.9 */
    ck_assert_double_eq_tol(sc_tail_bound(series, 1000000, 0.1), 1321.3, 8);
    ck_assert_double_eq(sc_series_drift(series), 0);
    ck_assert(!sc_tail_has_outlier(series));
}
END_TEST

/* One core of two gets `ids` distinct IDs in each step. */
static TestRun run_on_needs(int steps, int (*ids)(int step))
{
    write_small_workload();
    g_autoptr(GString) data = g_string_new("f,g\n");
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < ids(step); i++)
            g_string_append_printf(data, "%d|", 2 * i);
        g_string_append(data, "0,\n,\n,1\n,\n");
    }
    test_write("data.csv", data->str);
    return test_scsim("limits w.yaml --set tables.t.vocab=1000 --horizon 1e4");
}

static int steady(int step)
{
    return 50 + step * 7 % 5;
}

static int rising(int step)
{
    return steady(step) + step / 2;
}

static int spiked(int step)
{
    return step == 20 ? 150 : steady(step);
}

START_TEST(a_poor_sample_is_warned_of)
{
    ck_assert_str_eq(run_on_needs(40, steady).err, "");
    assert_exit(run_on_needs(12, steady), 0, "too small for a reliable tail estimate: 12 full");
    assert_exit(run_on_needs(40, rising), 0, "the data drifts: the need of stack t rises by 3");
    assert_exit(run_on_needs(40, spiked), 0, "step 20 needs 150 against a median of 52");
}
END_TEST

START_TEST(one_batch_gets_headroom_from_its_cores)
{
    g_autoptr(ScWorkload) workload = generated(1, 0, 1);
    g_autoptr(ScLimitsResult) result =
        sc_limits_analyze(workload, &(ScLimitsRequest){.horizon = HORIZON, .threads = 1}, NULL);
    int64_t need[SC_NEED_KINDS] = {0};
    find_future_need(1, 0, need);
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
        ck_assert_int_ge(result->stack_limits->recommended[kind], need[kind]);
        ck_assert_int_le(result->stack_limits->recommended[kind], 2 * need[kind]);
    }
}
END_TEST

START_TEST(headroom_stops_at_what_the_shapes_allow)
{
    write_small_workload();
    const cJSON *stack = test_json(
        test_scsim_json(0, "limits w.yaml --set tables.t.vocab=9 --horizon 1,000,000,000"),
        "stacks.0");
    assert_json(stack, "recommended.max_unique_ids_per_partition", 5);
    assert_json(stack, "recommended.max_ids_per_partition", 20);
}
END_TEST

void add_horizon_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "horizon");
    int count = g_getenv("SCSIM_LONG_TESTS") != NULL ? (int)G_N_ELEMENTS(studies) : 1;
    tcase_add_loop_test(tests, limits_from_50_batches_hold_for_the_next_1000, 0, count);
    tcase_add_test(tests, the_bound_on_gumbel_draws_is_their_quantile);
    tcase_add_test(tests, a_poor_sample_is_warned_of);
    tcase_add_test(tests, one_batch_gets_headroom_from_its_cores);
    tcase_add_test(tests, headroom_stops_at_what_the_shapes_allow);
}
