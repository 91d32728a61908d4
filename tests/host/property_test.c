/* Seeded random workloads and batches, against the oracle. */
#include <math.h>

#include "tests/host/fixtures.h"
#include "tests/host/oracle.h"

enum { SEEDS = 12, CASES_PER_SEED = 50 };

#define PICK(random, ...)                                                                          \
    ((const int64_t[]){__VA_ARGS__})[g_rand_int_range(                                             \
        random, 0, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))]

/* Check's own assertions write to a pipe even when they hold. */
#define same(a, b)                                                                                 \
    do {                                                                                           \
        if ((a) != (b))                                                                            \
            ck_abort_msg("%s is %.9g, not %.9g, in\n%s", #a, (double)(a), (double)(b), yaml);      \
    } while (0)

static char *random_yaml(GRand *random)
{
    static const char *const modes[] = {"off", "vocab", "sample"};
    static const char *const combiners[] = {"sum", "mean", "sqrtn"};
    int chips = (int)PICK(random, 1, 1, 2, 3, 4, 9), per_chip = (int)PICK(random, 1, 2, 4);
    int tables = g_rand_int_range(random, 1, 4), features = tables + g_rand_int_range(random, 0, 3);
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "machine: {preset: v5p, chips: %d, sparsecores_per_chip: %d}\nbatch_size: %d\n"
                    "stacking: %s\nrotation: %d\nminibatching: %s\nmax_minibatches: %d\n"
                    "allow_id_dropping: %s\nmax_ids_per_partition: %d\n"
                    "max_unique_ids_per_partition: %d\n",
                    chips, per_chip,
                    chips * per_chip * (int)PICK(random, 1, 3, 8, 17, 120 / chips / per_chip),
                    g_rand_boolean(random) ? "auto" : "off", g_rand_int_range(random, 0, 9),
                    modes[g_rand_int_range(random, 0, 3)], (int)PICK(random, 1, 2, 5, 64),
                    g_rand_int_range(random, 0, 4) > 0 ? "true" : "false",
                    (int)PICK(random, 1, 5, 12, 30, 1000), (int)PICK(random, 1, 4, 10, 1000, 1000));
    if (g_rand_int_range(random, 0, 3) == 0)
        g_string_append_printf(text, "suggested_coo_buffer_size: %d\n",
                               g_rand_int_range(random, 1, 8 * chips * per_chip * per_chip + 1));
    g_string_append(text, "tables:\n");
    for (int t = 0; t < tables; t++)
        g_string_append_printf(text, "  - {name: t%d, vocab: %d, width: %d}\n", t,
                               (int)PICK(random, 1, 7, 100, 5000, 1 << 20, 700000000),
                               (int)PICK(random, 8, 8, 8, 16));
    g_string_append(text, "features:\n");
    const char *combiner = combiners[g_rand_int_range(random, 0, 3)];
    for (int f = 0; f < features; f++)
        g_string_append_printf(
            text, "  - {name: f%d, table: t%d, combiner: %s}\n", features - f, f % tables,
            g_rand_int_range(random, 0, 4) > 0 ? combiner : "none, max_sequence_length: 3");
    return g_string_free(text, FALSE);
}

static char *random_feature(GRand *random, const ScWorkload *workload, const ScFeature *feature)
{
    int64_t samples = workload->batch_size * feature->rows_per_sample;
    int64_t vocab = workload->tables[feature->table].vocab;
    int longest = feature->combiner == SC_COMBINER_NONE ? 1 : (int)PICK(random, 0, 1, 4, 12, 40);
    bool weighted = g_rand_int_range(random, 0, 3) == 0;
    double skew = (double)PICK(random, 1, 4, 30);
    GString *text = g_string_new(NULL);
    for (int64_t sample = 0; sample < samples; sample++) {
        for (int i = g_rand_int_range(random, 0, longest + 1); i > 0; i--) {
            g_string_append_printf(text, "%d",
                                   (int)(pow(g_rand_double(random), skew) * (double)vocab));
            if (weighted)
                g_string_append_printf(text, ":%de-1", g_rand_int_range(random, -3, 12));
            g_string_append(text, i > 1 ? "|" : "");
        }
        g_string_append_c(text, ',');
    }
    return g_string_free(text, FALSE);
}

static void compare_core(const ScCsrArrays *got, const ScCsrArrays *expected, const char *yaml)
{
    same(got->length, expected->length);
    same(got->pointer_count, expected->pointer_count);
    for (int i = 0; i < got->pointer_count; i++)
        same(got->row_pointers[i], expected->row_pointers[i]);
    for (int64_t i = 0; i < got->length; i++) {
        same(got->ids[i], expected->ids[i]);
        same(got->samples[i], expected->samples[i]);
        if (!isnan(got->gains[i]) || !isnan(expected->gains[i]))
            same(got->gains[i], expected->gains[i]);
    }
}

static void compare_counts(const ScStackBatch *got, const ScStackBatch *expected, bool refused,
                           const char *yaml)
{
    same(got->need.max_ids, expected->need.max_ids);
    same(got->need.max_unique_ids, expected->need.max_unique_ids);
    same(got->need.required_buffer_size, expected->need.required_buffer_size);
    same(got->need.entries, expected->need.entries);
    same(got->need.unique_ids, expected->need.unique_ids);
    same(got->need.dropped_ids, refused ? 0 : expected->need.dropped_ids);
    same(got->buffer_overflow, expected->buffer_overflow);
    same(got->minibatches, expected->minibatches);
}

static void compare(const ScStacks *stacks, const ScPartitioned *got, Oracle expected,
                    unsigned want, const char *yaml)
{
    same(got->refused, expected.partitioned->refused);
    for (int k = 0; k < stacks->count; k++) {
        const ScStackBatch *a = &got->stacks[k], *b = &expected.partitioned->stacks[k];
        compare_counts(a, b, got->refused, yaml);
        for (int64_t i = 0; (want & SC_WANT_DETAIL) && i < stacks->cores * stacks->stacks[k].rows;
             i++)
            same(a->lost != NULL ? a->lost[i] : 0, b->lost[i]);
        same(a->cores != NULL, (want & SC_WANT_BUFFERS) && !got->refused);
        for (int core = 0; a->cores != NULL && core < stacks->cores; core++) {
            g_auto(ScCsrArrays) arrays =
                sc_csr_arrays_new(&a->cores[core], stacks->cores, a->minibatches);
            compare_core(&arrays, &expected.arrays[k * stacks->cores + core], yaml);
            same(a->cores[core].length <= sc_stack_core_capacity(stacks, &stacks->stacks[k]), true);
            same(a->cores[core].length <= a->buffer_bound, true);
        }
    }
}

START_TEST(every_path_agrees_with_the_oracle)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    int split = 0, dropped = 0;
    for (int round = 0; round < CASES_PER_SEED; round++) {
        g_autofree char *yaml = random_yaml(random);
        g_autoptr(ScWorkload) workload = workload_of("%s", yaml);
        g_autoptr(ScStacks) stacks = stacks_of(workload);
        g_auto(GStrv) features = g_new0(char *, workload->feature_count + 1);
        for (int f = 0; f < workload->feature_count; f++)
            features[f] = random_feature(random, workload, &workload->features[f]);
        g_autoptr(ScBatch) batch = batch_of(workload, (const char *const *)features);
        g_auto(Oracle) expected = oracle_partition(stacks, batch);
        for (unsigned want = 0; want <= (SC_WANT_BUFFERS | SC_WANT_DETAIL); want++) {
            stacks->portable = g_rand_boolean(random);
            g_autoptr(ScPartitioned) got =
                sc_partition(stacks, batch, want, g_rand_int_range(random, 1, 4));
            compare(stacks, got, expected, want, yaml);
        }
        split += expected.partitioned->stacks[0].minibatches > 1;
        dropped += expected.partitioned->stacks[0].need.dropped_ids > 0;
    }
    ck_assert_int_gt(split, 0);
    ck_assert_int_gt(dropped, 0);
    ck_assert_int_lt(dropped, CASES_PER_SEED);
}
END_TEST

/* Wide radix digits, hashing in several chunks, and a hash table that outgrows the cache. */
START_TEST(large_partitions_agree_with_the_oracle)
{
    static const char *const modes[] = {"off", "vocab", "sample"};
    g_autofree char *yaml = g_strdup_printf(
        "machine: {preset: v6e, chips: 1}\nbatch_size: 2048\nminibatching: %s\n"
        "allow_id_dropping: true\nmax_ids_per_partition: 2500\nmax_unique_ids_per_partition: 2000\n"
        "tables: [{name: t, vocab: 2147483647, width: 8}]\nfeatures: [{name: f, table: t}]",
        modes[_i]);
    g_autoptr(ScWorkload) workload = workload_of("%s", yaml);
    g_autoptr(ScStacks) stacks = stacks_of(workload);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new("2147483646|");
    for (int i = 1; i <= 2048 * 16; i++)
        g_string_append_printf(text, "%d%c", (int)(pow(g_rand_double(random), 20) * 2147483646),
                               i % 16 == 0 ? ',' : '|');
    g_autoptr(ScBatch) batch = batch_of(workload, (const char *[]){text->str});
    g_auto(Oracle) expected = oracle_partition(stacks, batch);
    ck_assert_int_gt(expected.partitioned->stacks[0].need.max_ids, 5000);
    for (unsigned want = 0; want <= SC_WANT_DETAIL; want++) {
        g_autoptr(ScPartitioned) got =
            sc_partition(stacks, batch, want, g_rand_int_range(random, 1, 4));
        compare(stacks, got, expected, want, yaml);
    }
}
END_TEST

void add_property_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "properties");
    tcase_add_loop_test(tests, every_path_agrees_with_the_oracle, 0, SEEDS);
    tcase_add_loop_test(tests, large_partitions_agree_with_the_oracle, 0, 3);
}
