/* The tail estimate, and the warnings about its sample. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "sim/explore/limits/limits.h"
#include "sim/explore/limits/tail.h"
#include "sim/feed/feed.h"
#include "sim/input/npy.h"
#include "tests/host/fixtures.h"
#include "tests/host/limits_suite.h"

enum { TRIALS = 50, SAMPLE = 50, HORIZON = 1000 };

static const struct {
    int chips, batch;
    const char *generate;
} studies[] = {
    {1, 256, "distribution: zipf, exponent: 1.05, ids_per_sample: 5"},
    {2, 1024, "distribution: zipf, exponent: 1.05, ids_per_sample: 10"},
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

static int64_t recommended(const ScLimitsResult *result, int stack, ScNeedKind kind)
{
    return sc_limit_of_kind(&result->stack_limits[stack].recommended, kind)->value;
}

static void find_future_need(int study, int seed, int64_t need[SC_NEED_KINDS])
{
    g_autoptr(ScWorkload) workload = generated(study, seed, SAMPLE + HORIZON);
    g_autoptr(ScStacks) stacks = sc_stacks_new(workload, NULL);
    g_autoptr(ScFeed) feed = sc_feed_open(stacks, SC_WANT_COUNTS, 1, NULL);
    for (int step = 0; step < SAMPLE + HORIZON; step++) {
        g_autoptr(ScHostBatch) prepared = sc_feed_next(feed, NULL);
        const ScStackNeed *batch = &prepared->partitioned->stacks->need;
        const int64_t values[] = {batch->max_ids, batch->max_unique_ids,
                                  batch->required_buffer_size * stacks->cores_per_device};
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS && step >= SAMPLE; kind++)
            need[kind] = MAX(need[kind], values[kind]);
    }
}

START_TEST(limits_from_50_batches_hold_for_the_next_1000)
{
    int held_within_bound = 0, warned = 0;
    for (int seed = 0; seed < TRIALS; seed++) {
        g_autoptr(ScWorkload) workload = generated(0, seed, SAMPLE);
        g_autoptr(ScLimitsResult) result =
            sc_limits_analyze(workload, &(ScLimitsRequest){.horizon = HORIZON, .threads = 1}, NULL);
        int64_t need[SC_NEED_KINDS] = {0};
        find_future_need(0, seed, need);
        double lowest = INFINITY, highest = 0;
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            double ratio = (double)recommended(result, 0, kind) / (double)need[kind];
            lowest = MIN(lowest, ratio);
            highest = MAX(highest, ratio);
        }
        held_within_bound += lowest >= 1 && highest <= 1.3;
        warned += result->warnings->len > 0;
    }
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
    ScSeries series = {values, .stride = 1, COUNT, COUNT, .unit = 1, .per_batch = 1};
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
    return test_scsim(
        "limits w.yaml --set tables.t.vocab=1000 --set data.empty_rows=keep --horizon 1e4");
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
    assert_exit(run_on_needs(40, rising), 0, "the data drifts: the need of stack t rises by 3");
    assert_exit(run_on_needs(40, spiked), 0, "step 20 needs 150 against a median of 52");
}
END_TEST

START_TEST(one_generated_step_is_followed_by_more)
{
    g_autoptr(ScWorkload) workload = generated(1, 0, 1);
    g_autoptr(ScLimitsResult) result =
        sc_limits_analyze(workload, &(ScLimitsRequest){.horizon = HORIZON, .threads = 1}, NULL);
    int64_t need[SC_NEED_KINDS] = {0};
    find_future_need(1, 0, need);
    ck_assert_int_eq(result->steps, 1);
    ck_assert_int_eq(result->generated_batches, 100);
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
        ck_assert_int_ge(recommended(result, 0, kind), need[kind]);
        ck_assert_int_le(recommended(result, 0, kind), 2 * need[kind]);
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

static int64_t recommend_from_history(int steps, int (*ids)(int step))
{
    g_autofree ScStackNeed *needs = g_new0(ScStackNeed, steps);
    for (int step = 0; step < steps; step++)
        needs[step] =
            (ScStackNeed){.max_ids = ids(step), .max_unique_ids = 3, .required_buffer_size = 8};
    ScStacks stacks = {.cores = 4,
                       .cores_per_device = 2,
                       .max_minibatches = 1,
                       .stacks = &(ScStack){0},
                       .count = 1};
    ScLimits limits;
    sc_limits_recommend_from_needs(&stacks, 0, needs, steps, &limits);
    ck_assert_int_ge(limits.suggested_coo_buffer_size.value,
                     2 * limits.max_ids_per_partition.value);
    return limits.max_ids_per_partition.value;
}

/* The needs of `rising`, in an order without a trend. */
static int scattered(int step)
{
    return rising(step * 17 % 40);
}

START_TEST(a_short_or_drifting_history_gets_more_headroom)
{
    ck_assert_int_gt(recommend_from_history(400, steady), 54);
    ck_assert_int_gt(recommend_from_history(10, steady), recommend_from_history(400, steady));
    ck_assert_int_gt(recommend_from_history(1, steady), recommend_from_history(10, steady));
    ck_assert_int_ge(recommend_from_history(40, rising),
                     recommend_from_history(40, scattered) + 15);
}
END_TEST

/* In the file's order, a core's 64 samples have one user. Shuffled, they have about 32 per owner.
 */
START_TEST(a_sorted_file_gets_limits_that_hold_when_it_is_shuffled)
{
    write_small_workload();
    g_autoptr(GString) data = g_string_new("f,g\n");
    for (int sample = 0; sample < 6400; sample++)
        g_string_append_printf(data, "%d,\n", sample / 64);
    test_write("data.csv", data->str);
    const cJSON *piped = cJSON_Parse(
        test_shell("scsim limits w.yaml --set batch_size=128 --set data.path=- --json - <data.csv")
            .out);
    assert_json(piped, "stacks.0.observed.max_unique_ids_per_partition", 1);
    const cJSON *shuffled =
        test_scsim_json(0, "limits w.yaml --set batch_size=128 --set data.shuffle=true");
    double need = test_json_number(shuffled, "stacks.0.observed.max_unique_ids_per_partition");
    ck_assert_double_gt(need, 25);
    ck_assert_double_ge(
        test_json_number(piped, "stacks.0.recommended.max_unique_ids_per_partition"), need);
}
END_TEST

/* Nearly all IDs go to one owner, so the limit outgrows the need for buffer. */
START_TEST(a_core_gets_buffer_for_the_recommended_limit)
{
    test_write(
        "hot.yaml",
        "batch_size: 1024\nsteps: 3\ntables: [{name: t, vocab: 1000, width: 8}]\n"
        "features: [{name: t, generate: {distribution: zipf, exponent: 6, empty_share: 0.5}}]\n");
    const cJSON *limits =
        test_json(test_scsim_json(0, "limits hot.yaml --write l.yaml"), "stacks.0.recommended");
    ck_assert_double_ge(test_json_number(limits, "suggested_coo_buffer_size"),
                        4 * test_json_number(limits, "max_ids_per_partition"));
    assert_exit(test_scsim("run hot.yaml --set limits_file=l.yaml"), 0, "");
}
END_TEST

/* Writes the first tenth of a file's rows under the same name, and returns the path. */
static const char *write_first_tenth(const char *path, const char *name)
{
    if (!g_str_has_suffix(name, ".npz")) {
        g_auto(GStrv) lines = g_strsplit(test_read(path), "\n", -1);
        g_autoptr(GString) head = g_string_new(NULL);
        for (guint i = 0, count = g_strv_length(lines); i < count / 10; i++)
            g_string_append_printf(head, "%s\n", lines[i]);
        return test_write(name, head->str);
    }
    g_autoptr(GPtrArray) arrays = sc_npz_load(path, SC_NPY_I64, NULL);
    for (guint i = 0; i < arrays->len; i++) {
        ScArray *array = arrays->pdata[i];
        array->shape[0] /= 10;
        array->count /= 10;
    }
    FILE *file = fopen(test_path(name), "wb");
    ck_assert(sc_npz_write(file, arrays, NULL) && fclose(file) == 0);
    return test_path(name);
}

typedef struct {
    int chips, batch;
    const char *draft;
} Job;

static ScLimitsResult *analyze(Job job, const char *path, bool shuffle, int64_t horizon)
{
    g_autofree char *text =
        g_strdup_printf("machine.chips=%d\nbatch_size=%d\ndata.path=%s\ndata.shuffle=%s", job.chips,
                        job.batch, path, shuffle ? "true" : "false");
    g_auto(GStrv) settings = g_strsplit(text, "\n", -1);
    g_autoptr(GError) error = NULL;
    ScWorkload *workload = sc_workload_load(job.draft, (const char *const *)settings, &error);
    assert_no_error(error);
    ScLimitsResult *result = sc_limits_analyze(
        kept(workload), &(ScLimitsRequest){.horizon = horizon, .threads = 1}, &error);
    assert_no_error(error);
    return result;
}

/* Gives each recommended value over the whole set's need, in whichever order needs more. */
static void try_tenth(Job job, const char *whole, const char *tenth, double ratios[SC_NEED_KINDS])
{
    g_autoptr(ScLimitsResult) guess = analyze(job, tenth, false, SC_DEFAULT_HORIZON);
    g_autoptr(ScLimitsResult) ordered = analyze(job, whole, false, 0);
    g_autoptr(ScLimitsResult) shuffled = analyze(job, whole, true, 0);
    ck_assert_int_eq(guess->stacks->count, 1);
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        ratios[kind] = (double)recommended(guess, 0, kind) /
                       (double)MAX(recommended(ordered, 0, kind), recommended(shuffled, 0, kind));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const double *values, int count)
{
    g_autofree double *sorted = g_memdup2(values, count * sizeof(double));
    qsort(sorted, count, sizeof(double), compare_doubles);
    return sorted[count / 2];
}

/* Prints the table of docs/limits.md. */
START_TEST(limits_from_a_tenth_of_real_data_hold_for_all_of_it)
{
    static const char *const sets[] = {"criteo_5k.tsv",        "retail_baskets.csv",
                                       "movielens_movies.csv", "movietweetings_ratings.dat",
                                       "lastfm_histories.txt", "fuxictr_sequences.npz"};
    enum {
        PER_SET = 15,
        ALL = PER_SET * G_N_ELEMENTS(sets)
    }; /* 1, 2 and 4 chips; batches of 16 to 256 */
    const char *folder = test_shared_path("data");
    if (folder == NULL)
        return;
    double ratios[SC_NEED_KINDS][ALL];
    int held_in_all = 0;
    for (int first = 0; first < ALL; first += PER_SET) {
        const char *name = sets[first / PER_SET];
        g_autofree char *whole = g_build_filename(folder, name, NULL);
        const char *draft = test_write("draft.yaml", test_scsim("init '%s'", whole).out);
        const char *tenth = write_first_tenth(whole, name);
        int held = 0;
        for (int i = 0; i < PER_SET; i++) {
            double trial[SC_NEED_KINDS];
            try_tenth((Job){1 << i % 3, 16 << i / 3, draft}, whole, tenth, trial);
            held += trial[0] >= 1 && trial[1] >= 1 && trial[2] >= 1;
            for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
                ratios[kind][first + i] = trial[kind];
        }
        held_in_all += held;
        printf("%s: held in %d of %d; median ratios %.2f, %.2f and %.2f\n", name, held, PER_SET,
               median(ratios[0] + first, PER_SET), median(ratios[1] + first, PER_SET),
               median(ratios[2] + first, PER_SET));
    }
    printf("all: held in %d of %d; median ratios %.2f, %.2f and %.2f\n", held_in_all, ALL,
           median(ratios[0], ALL), median(ratios[1], ALL), median(ratios[2], ALL));
    fflush(stdout);
    ck_assert_int_ge(held_in_all, 0.95 * ALL);
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        ck_assert_double_le(median(ratios[kind], ALL), 2.2);
}
END_TEST

void add_horizon_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "horizon");
    tcase_add_test(tests, limits_from_50_batches_hold_for_the_next_1000);
    tcase_add_test(tests, the_bound_on_gumbel_draws_is_their_quantile);
    tcase_add_test(tests, a_poor_sample_is_warned_of);
    tcase_add_test(tests, a_short_or_drifting_history_gets_more_headroom);
    tcase_add_test(tests, a_sorted_file_gets_limits_that_hold_when_it_is_shuffled);
    tcase_add_test(tests, a_core_gets_buffer_for_the_recommended_limit);
    tcase_add_test(tests, limits_from_a_tenth_of_real_data_hold_for_all_of_it);
    tcase_add_test(tests, one_generated_step_is_followed_by_more);
    tcase_add_test(tests, headroom_stops_at_what_the_shapes_allow);
}
