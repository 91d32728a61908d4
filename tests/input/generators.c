/* Generated IDs against the distributions that they are to follow. */
#include <math.h>

#include "sim/input/random.h"
#include "tests/input/reading.h"

static ScWorkload *generating(int64_t samples, int64_t vocab, const char *keys)
{
    return workload_of("{machine: v5p, batch_size: %ld, tables: [{name: t, vocab: %ld, width: 8}], "
                       "features: [{name: f, table: t, generate: {%s}}]}",
                       (long)samples, (long)vocab, keys);
}

static ScFeatureBatch generate(int64_t samples, int64_t vocab, const char *keys)
{
    GError *error = NULL;
    ScSource *source = sc_source_open(generating(samples, vocab, keys), &error);
    assert_no_error(error);
    return sc_source_next(source, &error)->features[0];
}

/* Within five standard deviations. */
static void assert_count(double count, double draws, double probability)
{
    double expected = draws * probability;
    ck_assert_double_eq_tol(count, expected, 5 * sqrt(expected * (1 - probability)) + 1e-6);
}

START_TEST(portable_pow_agrees_with_libm)
{
    for (int i = 0; i < 200; i++) {
        double base = exp(i * 0.11 - 1), exponent = -0.07 * (i % 50);
        ck_assert_double_eq_tol(sc_portable_pow(base, exponent) / pow(base, exponent), 1, 1e-13);
    }
}

/* By octaves of rank, against the exact sums; an exponent of 0 is uniform. */
START_TEST(ids_follow_their_distribution)
{
    enum { DRAWS = 1 << 20, VOCAB = 1000003, OCTAVES = 21 };
    static const double exponents[] = {0, 0.6, 1, 1.05, 2};
    char *keys = _i == 0 ? "" : g_strdup_printf("distribution: zipf, exponent: %g", exponents[_i]);
    const int32_t *ids = generate(DRAWS, VOCAB, keys).ids;
    double counts[OCTAVES] = {0}, weights[OCTAVES] = {0}, total = 0, odd = 0, odd_weight = 0;
    for (int i = 0; i < DRAWS; i++) {
        counts[g_bit_storage(ids[i] + 1)]++;
        odd += ids[i] % 2;
    }
    for (int id = 0; id < VOCAB; id++) {
        double weight = pow(id + 1, -exponents[_i]);
        weights[g_bit_storage(id + 1)] += weight;
        odd_weight += id % 2 * weight;
        total += weight;
    }
    for (int octave = 1; octave < OCTAVES; octave++)
        assert_count(counts[octave], DRAWS, weights[octave] / total);
    assert_count(odd, DRAWS, odd_weight / total);
}

static const struct {
    const char *keys;
    double empty, mean, variance; /* of the lists that are not empty */
} lengths[] = {
    {"ids_per_sample: 7", 0, 7, 0},
    {"ids_per_sample: 2.25, empty_share: 0.3", 0.3, 2.25, 0.1875},
    {"ids_per_sample: 0.25", 0.75, 1, 0},
    {"ids_per_sample: 5, lengths: uniform", 0, 5, 80.0 / 12},
    {"ids_per_sample: 9, lengths: poisson, empty_share: 0.5", 0.5, 9, 8},
    {"ids_per_sample: 4, lengths: geometric", 0, 4, 12},
    {"ids_per_sample: 2, lengths: geometric, max_ids_per_sample: 2", 0, 1.5, 0.25},
};

START_TEST(lengths_follow_their_distribution)
{
    enum { SAMPLES = 100000 };
    const uint32_t *offsets = generate(SAMPLES, 10, lengths[_i].keys).offsets;
    double filled = 0, squares = 0;
    for (int i = 0; i < SAMPLES; i++) {
        filled += offsets[i + 1] > offsets[i];
        squares += pow(offsets[i + 1] - offsets[i], 2);
    }
    double mean = offsets[SAMPLES] / filled;
    assert_count(SAMPLES - filled, SAMPLES, lengths[_i].empty);
    ck_assert_double_eq_tol(mean, lengths[_i].mean, 0.01 * lengths[_i].mean);
    ck_assert_double_eq_tol(squares / filled - mean * mean, lengths[_i].variance,
                            0.04 * lengths[_i].variance + 1e-9);
}

START_TEST(ids_depend_on_seed_name_and_step_alone)
{
    static const char text[] =
        "{machine: v5p, batch_size: 4, steps: 2, seed: %d, tables: [{name: t, vocab: 40000000, "
        "width: 8}], features: [%s{name: %s, table: t, generate: {distribution: zipf}}]}";
    const char *ids = read_all(workload_of(text, 0, "", "f")).text;
    /* Users' results change if these do. */
    ck_assert_str_eq(ids, "1533;29;9;267;5001346;0;26;208110");
    ck_assert_str_ne(read_all(workload_of(text, 1, "", "f")).text, ids);
    ck_assert_str_ne(read_all(workload_of(text, 0, "", "g")).text, ids);
    const char *other = "{name: e, table: t, generate: {empty_share: 1}}, ";
    char **parts = g_strsplit(read_all(workload_of(text, 0, other, "f")).text, " / ", -1);
    ck_assert_str_eq(g_strjoinv("", parts), ids);
}

static const char HISTOGRAMS[] = "flat\nHistogram of col sizes:\n(0, 1]: 0.75\n(1, 2]: 0.25\n\n"
                                 "hot\nAvg col size: 3\nHistogram of col sizes:\n(0, 1]: 1.0\n"
                                 "[0, 1]\nRatio of index distribution at different column sizes:\n"
                                 "(0, 1]: 0.2\n(1, 2]: 0.1\n(2, 16]: 0.3\n(16, 256]: 0.0\n"
                                 "(256+: 0.4\n";

/* The share of the lookups whose IDs occur more than `low` and at most `high` times. */
static double share_between(const int32_t *ids, int count, int vocab, int low, int high)
{
    g_autofree int *repeats = g_new0(int, vocab);
    int inside = 0;
    for (int i = 0; i < count; i++)
        repeats[ids[i]]++;
    for (int i = 0; i < count; i++)
        inside += repeats[ids[i]] > low && repeats[ids[i]] <= high;
    return (double)inside / count;
}

START_TEST(ids_repeat_as_the_histogram_says)
{
    enum { COUNT = 80000, VOCAB = 100000 };
    test_write("h.txt", HISTOGRAMS);
    const int32_t *ids = generate(COUNT, VOCAB, "histogram: h.txt, section: hot").ids;
    ck_assert_double_eq_tol(share_between(ids, COUNT, VOCAB, 0, 1), 0.2, 0.005);
    ck_assert_double_eq_tol(share_between(ids, COUNT, VOCAB, 1, 2), 0.1, 0.005);
    ck_assert_double_eq_tol(share_between(ids, COUNT, VOCAB, 2, 16), 0.3, 0.005);
    ck_assert_double_eq_tol(share_between(ids, COUNT, VOCAB, 256, 512), 0.4, 0.005);
    /* Three IDs once to each one twice. */
    ids = generate(COUNT, VOCAB, "histogram: h.txt").ids;
    ck_assert_double_eq_tol(share_between(ids, COUNT, VOCAB, 1, 2), 0.4, 0.001);
    assert_contains(read_all(generating(1000, 100, "histogram: h.txt")).warnings,
                    "needs about 800 distinct IDs");
}

START_TEST(bad_histograms_are_named)
{
    static const char *const cases[][3] = {
        {"x\n", "", "has no buckets"},
        {"Histogram of col sizes:\n(0, 1]: 0.5\n", "", "add up to 0.500"},
        {"Histogram of col sizes:\n(0, 2]: 0.5\n(1, 4]: 0.5\n", "", "h.txt:3: expected a bucket"},
        {HISTOGRAMS, "section: warm", "no line reads \"warm\""},
    };
    test_write("h.txt", cases[_i][0]);
    assert_contains(
        read_all(generating(8, 9, g_strconcat("histogram: h.txt, ", cases[_i][1], NULL))).text,
        cases[_i][2]);
}

START_TEST(a_batch_has_a_limit)
{
    assert_contains(read_all(generating(1 << 20, 9, "ids_per_sample: 257")).text,
                    "the limit is 268,435,456");
}

void add_generator_tests(TCase *tests)
{
    tcase_add_test(tests, portable_pow_agrees_with_libm);
    tcase_add_loop_test(tests, ids_follow_their_distribution, 0, 5);
    tcase_add_loop_test(tests, lengths_follow_their_distribution, 0, G_N_ELEMENTS(lengths));
    tcase_add_test(tests, ids_depend_on_seed_name_and_step_alone);
    tcase_add_test(tests, ids_repeat_as_the_histogram_says);
    tcase_add_loop_test(tests, bad_histograms_are_named, 0, 4);
    tcase_add_test(tests, a_batch_has_a_limit);
}
