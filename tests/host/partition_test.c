/* Batches small enough to work out by hand. */
#include <math.h>

#include "sim/host/buckets.h"
#include "tests/host/fixtures.h"

#define TWO_CORES "machine: {preset: v6e, chips: 1}\ntables: [{name: t, vocab: 1000, width: 8}]\n"
#define SUMMED TWO_CORES "features: [{name: f, table: t}]\n"

static ScPartitioned *partition(const char *yaml, const char *feature)
{
    ScWorkload *workload = workload_of("%s", yaml);
    return kept(sc_partition(stacks_of(workload), batch_of(workload, &feature),
                             SC_WANT_BUFFERS | SC_WANT_DETAIL, 1));
}

#define assert_starts(array, ...)                                                                  \
    ck_assert_mem_eq(array, ((int32_t[]){__VA_ARGS__}), sizeof((int32_t[]){__VA_ARGS__}))

START_TEST(repeats_merge_and_partitions_pad)
{
    const ScStackBatch *stack =
        partition(SUMMED "batch_size: 2", "0|0|0|2|4|1, 1|1|1|3|3|5|5|7|7|0")->stacks;
    ck_assert_int_eq(stack->need.max_ids, 4);
    ck_assert_int_eq(stack->need.max_unique_ids, 4);
    ck_assert_int_eq(stack->need.required_buffer_size, 16);
    g_auto(ScCsrArrays) core = sc_csr_arrays_new(&stack->cores[0], 2, 1);
    assert_starts(core.row_pointers, 3, 9, 16, 16, 16, 16, 16, 16);
    assert_starts(core.ids, 0, 1, 2, INT32_MAX);
    assert_starts(core.samples, 0, 0, 0, INT32_MAX);
    ck_assert_float_eq(core.gains[0], 3);
    ck_assert_float_nan(core.gains[3]);
    g_auto(ScCsrArrays) second = sc_csr_arrays_new(&stack->cores[1], 2, 1);
    assert_starts(second.ids + 8, 0, 1, 2, 3, INT32_MAX);
}
END_TEST

START_TEST(gains_follow_the_combiner)
{
    static const struct {
        const char *combiner, *sample;
        float first, second;
    } cases[] = {
        {"mean", "0|2|0|0", 0.75F, 0.25F}, {"sqrtn", "0|2|0|0", 1.5F, 0.5F},
        {"sum", "0:2|2:3|0:0.5", 2.5F, 3}, {"mean", "0:1|2:3", 0.25F, 0.75F},
        {"sqrtn", "0:3|2:4", 0.6F, 0.8F},  {"mean", "0:1|2:-1", 0, 0},
        {"sqrtn", "0:0|2:0", 0, 0},
    };
    g_autofree char *yaml =
        g_strdup_printf(TWO_CORES "batch_size: 2\nfeatures: [{name: f, table: t, combiner: %s}]",
                        cases[_i].combiner);
    const float *gains = partition(yaml, cases[_i].sample)->stacks->cores->gains;
    ck_assert_float_eq(gains[0], cases[_i].first);
    ck_assert_float_eq(gains[1], cases[_i].second);
}
END_TEST

START_TEST(dropping_keeps_a_prefix_and_counts_occurrences)
{
    const ScStackBatch *stack =
        partition(SUMMED "batch_size: 4\nmax_ids_per_partition: 2\nallow_id_dropping: true",
                  "4|4|4|0, 2|6")
            ->stacks;
    g_auto(ScCsrArrays) core = sc_csr_arrays_new(stack->cores, 2, 1);
    assert_starts(core.ids, 0, 1, INT32_MAX);
    assert_starts(stack->cores->samples, 0, 1);
    ck_assert_int_eq(stack->need.dropped_ids, 4);
    assert_starts(stack->lost, 3, 1, 0, 0);
    ck_assert_int_eq(stack->need.max_ids, 4);
}
END_TEST

START_TEST(a_small_buffer_drops_only_if_dropping_is_allowed)
{
#define SMALL SUMMED "batch_size: 2\nsuggested_coo_buffer_size: 16\n"
    ck_assert(partition(SMALL, "0|2|1|1|1|3")->refused);
    ScPartitioned *result = partition(SMALL "allow_id_dropping: true", "0|2|1|1|1|3");
    ck_assert(!result->refused);
    g_auto(ScCsrArrays) core = sc_csr_arrays_new(result->stacks->cores, 2, 1);
    assert_starts(core.row_pointers, 2, 8, 8);
    ck_assert_int_eq(result->stacks->need.dropped_ids, 2);
    ck_assert_int_eq(result->stacks->lost[0], 4);
}
END_TEST

START_TEST(groups_of_samples_split_a_hot_id_and_buckets_do_not)
{
    const char *hot = "8, 8, 8, 8, 8, 8";
#define HOT SUMMED "batch_size: 12\nmax_ids_per_partition: 2\n"
    ck_assert(partition(HOT "minibatching: vocab", hot)->refused);
    ck_assert(partition(HOT "minibatching: sample\nmax_minibatches: 2", hot)->refused);
    const ScStackBatch *stack = partition(HOT "minibatching: sample", hot)->stacks;
    ck_assert_int_eq(stack->minibatches, 3);
    g_auto(ScCsrArrays) core = sc_csr_arrays_new(stack->cores, 2, stack->minibatches);
    assert_starts(core.samples + 16, 4, 5, INT32_MAX);

    stack = partition(HOT "minibatching: sample\nmax_minibatches: 2\nallow_id_dropping: true", hot)
                ->stacks;
    ck_assert_int_eq(stack->minibatches, 2);
    assert_starts(stack->lost, 0, 0, 1, 0, 0, 1);
}
END_TEST

START_TEST(the_hash_is_highwayhash)
{
    ck_assert_uint_eq(sc_column_hash(0), 0x286118c966bafb07);
    ck_assert_uint_eq(sc_column_hash(1), 0x655193192efacaa7);
    ck_assert_uint_eq(sc_column_hash(70), 0x6e1da2c05542fff0);
    ck_assert_uint_eq(sc_column_hash(1000), 0x567d7e80c44c5278);
    ck_assert_uint_eq(sc_column_hash(2147483647), 0xd3a183578274bdae);
}
END_TEST

START_TEST(the_vector_and_portable_hashes_agree)
{
    enum { COUNT = 1001, STRIDE = 4290673 };
    uint32_t columns[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        columns[i] = i * STRIDE;
    sc_hash_to_buckets(columns, COUNT, false);
    for (uint32_t i = 0; i < COUNT; i++)
        ck_assert_uint_eq(columns[i], sc_column_hash(i * STRIDE) % SC_BUCKETS);
}
END_TEST

START_TEST(a_pod_is_counted_without_its_square)
{
    ScWorkload *workload = workload_of(
        "machine: {preset: v5p, chips: 8192}\nbatch_size: 32768\n"
        "tables: [{name: t, vocab: 1000000, width: 8}]\nfeatures: [{name: f, table: t}]");
    g_autoptr(ScPartitioned) result =
        sc_partition(stacks_of(workload), batch_of(workload, (const char *[]){"5|32773|6,, 7"}),
                     SC_WANT_DETAIL, 1);
    const ScStackBatch *stack = result->stacks;
    ck_assert_int_eq(stack->need.max_ids, 2);
    ck_assert_uint_eq(stack->loads->len, 3);
}
END_TEST

void add_partition_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "partition");
    tcase_add_test(tests, repeats_merge_and_partitions_pad);
    tcase_add_loop_test(tests, gains_follow_the_combiner, 0, 7);
    tcase_add_test(tests, dropping_keeps_a_prefix_and_counts_occurrences);
    tcase_add_test(tests, a_small_buffer_drops_only_if_dropping_is_allowed);
    tcase_add_test(tests, groups_of_samples_split_a_hot_id_and_buckets_do_not);
    tcase_add_test(tests, the_hash_is_highwayhash);
    tcase_add_test(tests, the_vector_and_portable_hashes_agree);
    tcase_add_test(tests, a_pod_is_counted_without_its_square);
}
