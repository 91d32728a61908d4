#include "tests/host/fixtures.h"

#define MACHINE "machine: {preset: v5p, chips: 2}\n"
#define FEATURES "features: [{name: f2, table: b}, {name: f10, table: b}, {name: g, table: a}]\n"
/* `a` and `b` are more keys for the two tables. */
#define TWO_TABLES(a, b)                                                                           \
    MACHINE "batch_size: 64\ntables:\n  - {name: a, vocab: 100, width: 9" a "}\n"                  \
            "  - {name: b, vocab: 65, width: 16" b "}\n" FEATURES
#define ALIKE TWO_TABLES("", "")

static GError *refusal_of(const char *yaml)
{
    GError *error = NULL;
    ck_assert_ptr_null(sc_stacks_new(workload_of("%s", yaml), &error));
    return kept(error);
}

START_TEST(automatic_stacks_follow_first_use)
{
    ScStacks *stacks = stacks_of(workload_of(ALIKE));
    ck_assert_int_eq(stacks->count, 1);
    const ScStack *stack = stacks->stacks;
    ck_assert_str_eq(stack->name, "b_a");
    ck_assert_mem_eq(stack->features, ((int[]){0, 1, 2}), 3 * sizeof(int));
    ck_assert_int_eq(stack->tables[1].offset, 128);
    ck_assert_int_eq(stack->tables[1].rotation, 4);
    ck_assert_int_eq(stack->shard_rows, 32);
    ck_assert_int_eq(stack->width, 16);
    ck_assert_int_eq(stack->rows, 24);
}
END_TEST

START_TEST(a_mapping_of_features_is_ordered_by_key)
{
#define ABC                                                                                        \
    MACHINE "batch_size: 64\ntables: {c: {vocab: 9, width: 8}, a: {vocab: 9, width: 8}, b: "       \
            "{vocab: 9, width: 8}}\n"
    ScStacks *stacks =
        stacks_of(workload_of(ABC "features: {f2: {table: a}, f10: {table: b}, F3: {table: c}}"));
    ck_assert_str_eq(stacks->stacks->name, "c_b_a");
}
END_TEST

START_TEST(keras_gives_a_stack_the_largest_limit_of_its_tables)
{
    ScStacks *stacks = stacks_of(
        workload_of(TWO_TABLES(", max_ids_per_partition: 600, max_unique_ids_per_partition: 9",
                               ", max_ids_per_partition: 400") "library: keras"));
    ck_assert_int_eq(stacks->stacks->limits.max_ids_per_partition.value, 600);
    ck_assert_int_eq(stacks->stacks->limits.max_unique_ids_per_partition.value, 256);
    ck_assert_int_eq(stacks->warnings->len, 0);
}
END_TEST

START_TEST(tensorflow_stacks_by_name_and_sizes_the_buffer_by_samples)
{
    ScStacks *stacks = stacks_of(
        workload_of(ABC "library: tensorflow\nfeatures: [c, {name: b, combiner: mean}, a]"));
    ck_assert_str_eq(stacks->stacks->name, "a_b_c");
    ck_assert_int_eq(sc_stack_buffer_entries(stacks, stacks->stacks), 6144); /* 64 x 3 x 32 */

    /* Two of these make a shard of 2 GiB on each of two chips. */
    const char *format =
        MACHINE "batch_size: 64\nlibrary: tensorflow\nfeatures: [a, b]\n"
                "tables: [{name: a, vocab: %d, width: 8}, {name: b, vocab: 67108864, width: 8}]";
    ck_assert_int_eq(stacks_of(workload_of(format, 67108864 - 64))->count, 1);
    ck_assert_int_eq(stacks_of(workload_of(format, 67108864))->count, 2);
}
END_TEST

START_TEST(an_unstacked_table_orders_its_features_by_name)
{
    ScStacks *stacks = stacks_of(workload_of(ALIKE "stacking: off"));
    ck_assert_str_eq(stacks->stacks[0].name, "a");
    ck_assert_mem_eq(stacks->stacks[1].features, ((int[]){1, 0}), 2 * sizeof(int));
}
END_TEST

START_TEST(unlike_tables_do_not_stack)
{
    static const char *const cases[][2] = {
        {TWO_TABLES(", dtype: bf16", ""), "differ in dtype"},
        {TWO_TABLES(", optimizer: {name: sgd, learning_rate: 0.5}", ""), "differ in optimizer"},
        {TWO_TABLES("", ", quantization: {num_buckets: 4, low: 0, high: 1}"),
         "differ in quantization"},
    };
    ck_assert_int_eq(stacks_of(workload_of("%s", cases[_i][0]))->count, 2);
    assert_error(refusal_of(kept(g_strconcat(cases[_i][0], "stacking: [[a, b]]", NULL))),
                 SC_STATUS_BAD_INPUT, cases[_i][1]);
}
END_TEST

START_TEST(a_manual_stack_keeps_its_order_and_pads_to_the_widest)
{
    ScStacks *stacks = stacks_of(workload_of(
        MACHINE "batch_size: 64\nstacking: [[a, b]]\nrotation: 11\n" FEATURES
                "tables: [{name: a, vocab: 9, width: 3}, {name: b, vocab: 9, width: 33}]"));
    ck_assert_str_eq(stacks->stacks->name, "a_b");
    ck_assert_int_eq(stacks->stacks->width, 40);
    ck_assert_int_eq(stacks->stacks->tables[1].rotation, 3);
}
END_TEST

START_TEST(a_stack_holds_exactly_two_mebibytes_of_activations)
{
    const char *format =
        MACHINE "batch_size: %d\n"
                "tables: [{name: a, vocab: 9, width: 128}, {name: b, vocab: 9, width: 128}]\n"
                "features: [{name: f, table: a}, {name: g, table: b}]";
    ck_assert_int_eq(stacks_of(workload_of(format, 8 * 2048))->count, 1);
    ck_assert_int_eq(stacks_of(workload_of(format, 8 * 2049))->count, 2);
}
END_TEST

START_TEST(a_long_name_ends_in_a_digest)
{
#define LONG_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define LONG_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
    ScStacks *stacks = stacks_of(workload_of(
        MACHINE "batch_size: 8\ntables: [{name: " LONG_A ", vocab: 9, width: 8}, {name: " LONG_B
                ", vocab: 9, width: 8}]\nfeatures: [{name: f, table: " LONG_A
                "}, {name: g, table: " LONG_B "}]"));
    /* The digits are from sha256sum. */
    ck_assert_str_eq(stacks->stacks->name, LONG_A "_bbbbbbbbbbbbbbbbbbb...5725d3f51f73");
}
END_TEST

START_TEST(limits_come_from_the_nearest_place)
{
#define OWN TWO_TABLES(", max_ids_per_partition: 7", "") "max_ids_per_partition: 99\n"
    ScStacks *stacks = stacks_of(workload_of(OWN));
    ck_assert_int_eq(stacks->stacks->limits.max_ids_per_partition.value, 99);
    ck_assert(
        has_warning(stacks->warnings, "stack b_a ignores the limits set on 1 of its 2 tables"));

    stacks = stacks_of(workload_of(OWN "stacking: off"));
    ck_assert_int_eq(stacks->stacks[0].limits.max_ids_per_partition.value, 7);
    ck_assert_int_eq(stacks->stacks[1].limits.max_ids_per_partition.value, 99);

#define FOR_BOTH OWN "stacks: [{tables: [a, b], max_unique_ids_per_partition: 5}]\n"
    stacks = stacks_of(workload_of(FOR_BOTH));
    ck_assert_int_eq(stacks->stacks->limits.max_ids_per_partition.value, 99);
    ck_assert_int_eq(stacks->stacks->limits.max_unique_ids_per_partition.value, 5);

    stacks = stacks_of(workload_of(FOR_BOTH "stacking: off"));
    ck_assert(has_warning(stacks->warnings, "no stack is exactly [a, b]"));
}
END_TEST

START_TEST(buffers_are_sized_from_the_limits)
{
    static const struct {
        const char *keys;
        int64_t device, core;
    } cases[] = {
        {"", 512, 128},
        {"minibatching: vocab", 32768, 8192},
        {"minibatching: sample", 4096, 1024},
        {"suggested_coo_buffer_size: 100", 128, 32},
        {"suggested_coo_buffer_size: 100\nminibatching: vocab", 128, 128},
    };
    ScStacks *stacks = stacks_of(workload_of(ALIKE "max_ids_per_partition: 9\n%s", cases[_i].keys));
    ck_assert_int_eq(sc_stack_buffer_entries(stacks, stacks->stacks), cases[_i].device);
    ck_assert_int_eq(sc_stack_core_capacity(stacks, stacks->stacks), cases[_i].core);
}
END_TEST

START_TEST(mistakes_are_refused_with_the_way_out)
{
    assert_error(refusal_of(ALIKE "max_ids_per_partition: 9\nsuggested_coo_buffer_size: 513"),
                 SC_STATUS_BAD_INPUT, "is above the 512 entries");
#define ONE_TABLE "tables: [{name: a, vocab: 9, width: 8}]\nfeatures: [{name: f, table: a}]\n"
    assert_error(refusal_of(MACHINE ONE_TABLE "batch_size: 1001"), SC_STATUS_BAD_INPUT,
                 "nearest sizes that do are 1000 and 1008");
    assert_error(refusal_of(MACHINE ONE_TABLE "batch_size: 3"), SC_STATUS_BAD_INPUT,
                 "nearest size that does is 8");
}
END_TEST

START_TEST(machines_give_their_cores_and_devices)
{
    ScStacks *stacks =
        stacks_of(workload_of("machine: {preset: 7x, chips: 3}\nbatch_size: 12\n" ONE_TABLE));
    ck_assert_int_eq(stacks->cores, 12);
    ck_assert_int_eq(stacks->cores_per_device, 2);
    ck_assert(has_warning(stacks->warnings, "12 SparseCores is not a power of two"));

    stacks = stacks_of(workload_of("machine: {preset: v5p, chips: 64}\nbatch_size: 65536\n"
                                   "minibatching: sample\n" ONE_TABLE));
    ck_assert_int_eq(stacks->max_minibatches, 16);
}
END_TEST

START_TEST(a_table_on_the_tensorcore_is_in_no_stack)
{
    ScStacks *stacks = stacks_of(workload_of(TWO_TABLES("", ", placement: tensorcore")));
    ck_assert_int_eq(stacks->count, 1);
    ck_assert_str_eq(stacks->stacks->name, "a");
    ck_assert_int_eq(stacks->stacks->feature_count, 1);
}
END_TEST

void add_stacks_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "stacks");
    tcase_add_test(tests, automatic_stacks_follow_first_use);
    tcase_add_test(tests, a_mapping_of_features_is_ordered_by_key);
    tcase_add_test(tests, keras_gives_a_stack_the_largest_limit_of_its_tables);
    tcase_add_test(tests, tensorflow_stacks_by_name_and_sizes_the_buffer_by_samples);
    tcase_add_test(tests, an_unstacked_table_orders_its_features_by_name);
    tcase_add_loop_test(tests, unlike_tables_do_not_stack, 0, 3);
    tcase_add_test(tests, a_manual_stack_keeps_its_order_and_pads_to_the_widest);
    tcase_add_test(tests, a_stack_holds_exactly_two_mebibytes_of_activations);
    tcase_add_test(tests, a_long_name_ends_in_a_digest);
    tcase_add_test(tests, limits_come_from_the_nearest_place);
    tcase_add_loop_test(tests, buffers_are_sized_from_the_limits, 0, 5);
    tcase_add_test(tests, mistakes_are_refused_with_the_way_out);
    tcase_add_test(tests, machines_give_their_cores_and_devices);
    tcase_add_test(tests, a_table_on_the_tensorcore_is_in_no_stack);
}
