/* Many batches: the feed, `auto` limits and the wording of refusals. */
#include <string.h>

#include "sim/feed/feed.h"
#include "tests/host/fixtures.h"

#define TABLE(keys) "tables: [{name: t, vocab: 100, width: 8" keys "}]\n"
#define TWO_CORES                                                                                  \
    "machine: {preset: v6e, chips: 1}\nbatch_size: 4\nfeatures: [{name: f, table: t}]\n"

/* Steps 0, 1 and 2 need 2, 4 and 6 IDs, and 2, 3 and 5 unique ones. */
static const char three_steps[] = "f\n0\n2\n1\n1\n"
                                  "0\n0\n1|3\n3|5\n"
                                  "0|2|4|4\n4|6|8\n1\n1\n";

static const ScDemand *demand_of(const char *yaml)
{
    test_write("data.csv", three_steps);
    GError *error = NULL;
    ScStacks *stacks = stacks_of(workload_of("%s", yaml));
    ck_assert(sc_stacks_resolve_limits(stacks, 1, &error));
    ScFeed *feed = kept(sc_feed_open(stacks, SC_WANT_BUFFERS, 2, &error));
    ck_assert(feed != NULL && sc_feed_drain(feed, &error));
    return sc_feed_demand(feed);
}

static GError *refusal_of(const char *yaml)
{
    GError *error = NULL;
    ck_assert(!sc_demand_check(demand_of(yaml), &error));
    return kept(error);
}

START_TEST(a_refusal_names_the_first_excess_and_the_need_of_all_the_data)
{
    GError *error = refusal_of(TWO_CORES TABLE("") "max_ids_per_partition: 3");
    assert_error(error, SC_STATUS_LIMIT_EXCEEDED,
                 "stack t exceeds its limits: over all the data it needs max_ids_per_partition = 6 "
                 "and max_unique_ids_per_partition = 5");
    assert_contains(error->message, "step 1: the partition from core 1 to core 1 has 4 IDs, 1 over "
                                    "max_ids_per_partition = 3 (");
    assert_contains(error->message, "w.yaml:5); 2 of 3 steps are over");
}
END_TEST

START_TEST(with_minibatching_a_refusal_names_lower_limits_that_do)
{
#define SPLIT TWO_CORES TABLE("") "minibatching: sample\nmax_ids_per_partition: "
    assert_error(refusal_of(SPLIT "2"), SC_STATUS_LIMIT_EXCEEDED,
                 "with minibatching, 3 and 256 would do");
    const ScDemand *demand = demand_of(SPLIT "3");
    ck_assert(!demand->refused);
    ck_assert_int_eq(demand->stacks->minibatches, 2);
}
END_TEST

START_TEST(each_check_holds_at_the_need_and_refuses_one_below)
{
    static const struct {
        const char *before, *after;
        int need;
        const char *message;
    } cases[] = {
        {TABLE("") "max_ids_per_chip_per_sample: ", "", 4, "step 2: sample 0 has 4 IDs, 1 over"},
        {"tables: [{name: t, vocab: 100, width: 8, max_ids_per_table: ", "}]", 9,
         "step 2: table t has 9 IDs, 1 over"},
        {"tables: [{name: t, vocab: 100, width: 8, max_unique_ids_per_table: ", "}]", 6,
         "step 2: table t has 6 unique IDs, 1 over"},
    };
#define CHECKED(limit)                                                                             \
    kept(g_strdup_printf(TWO_CORES "allow_id_dropping: true\n%s%d%s", cases[_i].before, limit,     \
                         cases[_i].after))
    ck_assert(!demand_of(CHECKED(cases[_i].need))->refused);
    assert_error(refusal_of(CHECKED(cases[_i].need - 1)), SC_STATUS_LIMIT_EXCEEDED,
                 cases[_i].message);
}
END_TEST

START_TEST(auto_limits_are_the_need)
{
    const ScDemand *demand = demand_of(
        TWO_CORES TABLE("") "max_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n"
                            "suggested_coo_buffer_size: auto");
    const ScLimits *limits = &demand->of->stacks->limits;
    ck_assert_int_eq(limits->max_ids_per_partition.value, 6);
    ck_assert_int_eq(limits->max_unique_ids_per_partition.value, 5);
    ck_assert_int_eq(limits->suggested_coo_buffer_size.value, 16);
    ck_assert(!demand->refused);
}
END_TEST

START_TEST(an_auto_buffer_holds_the_padding_of_minibatches)
{
    const ScDemand *demand = demand_of(SPLIT "3\nsuggested_coo_buffer_size: auto");
    ck_assert_int_eq(demand->stacks->minibatches, 2);
    ck_assert_int_eq(demand->stacks->need.dropped_ids, 0);
}
END_TEST

START_TEST(drops_are_totalled_and_warned_of)
{
    const ScDemand *demand =
        demand_of(TWO_CORES TABLE("") "max_ids_per_partition: 3\nallow_id_dropping: true");
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    sc_demand_warn(demand, warnings);
    ck_assert(has_warning(warnings, "stack t dropped 4 IDs"));
}
END_TEST

START_TEST(a_full_buffer_is_a_refusal)
{
#define BUFFER(size)                                                                               \
    TWO_CORES TABLE("") "max_ids_per_partition: 8\nsuggested_coo_buffer_size: " size
    test_write("data.csv", "f\n0|1\n2\n1\n1\n");
    g_autoptr(ScFeed) feed =
        sc_feed_open(stacks_of(workload_of(BUFFER("16"))), SC_WANT_COUNTS, 1, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(sc_feed_drain(feed, NULL) && !sc_demand_check(sc_feed_demand(feed), &error));
    assert_error(error, SC_STATUS_LIMIT_EXCEEDED, "would lose 1 ID for lack of room");
    assert_contains(error->message,
                    "32 would hold them\n  jax-tpu-embedding would drop them silently");
}
END_TEST

START_TEST(a_core_has_room_for_one_full_partition)
{
#define LIMIT(ids, size)                                                                           \
    TWO_CORES TABLE("") "max_ids_per_partition: " ids "\nsuggested_coo_buffer_size: " size
    ck_assert(!demand_of(LIMIT("16", "32"))->refused);
    assert_error(refusal_of(LIMIT("17", "32")), SC_STATUS_BAD_INPUT,
                 "must have 48 entries or more");
    ck_assert_int_eq(
        demand_of(LIMIT("17", "auto"))->of->stacks->limits.suggested_coo_buffer_size.value, 48);
}
END_TEST

/* In step 1, ID 0 is in two samples of one core. */
START_TEST(minibatching_is_not_offered_for_one_hot_id)
{
    assert_contains(refusal_of(TWO_CORES TABLE("") "max_ids_per_partition: 2")->message,
                    "`minibatching: vocab`");
    const char *message = refusal_of(TWO_CORES TABLE("") "max_ids_per_partition: 1")->message;
    ck_assert_ptr_null(strstr(message, "minibatching"));
    assert_contains(message, "of f alone puts 2 entries into one partition");
    assert_contains(message, "placement: tensorcore");
}
END_TEST

START_TEST(tensorflow_drops_nothing_over_a_limit)
{
    assert_error(refusal_of(TWO_CORES TABLE(
                     ", max_ids_per_table: 5") "library: tensorflow\nallow_id_dropping: "
                                               "true\nmax_ids_per_chip_per_sample: 16"),
                 SC_STATUS_LIMIT_EXCEEDED, "1 over max_ids_per_partition = 5");
}
END_TEST

/* The second table makes the batches large enough for threads. */
static ScStacks *stacks_with_ballast(void)
{
    return stacks_of(workload_of(
        "machine: {preset: v6e, chips: 1}\nbatch_size: 4\nstacking: off\n"
        "tables: [{name: t, vocab: 100, width: 8}, {name: u, vocab: 100, width: 8}]\n"
        "features: [{name: f, table: t},\n"
        "  {name: g, table: u, generate: {distribution: uniform, ids_per_sample: 5000}}]"));
}

START_TEST(threads_hand_batches_over_in_order_and_then_the_error)
{
    enum { STEPS = 60 };
    g_autoptr(GString) data = g_string_new("f\n");
    for (int sample = 0; sample < 4 * STEPS; sample++)
        g_string_append_printf(data, "%d\n", sample / 4 % 100);
    test_write("data.csv", g_string_append(data, "100\n")->str);
    g_autoptr(GError) error = NULL;
    g_autoptr(ScFeed) feed = sc_feed_open(stacks_with_ballast(), SC_WANT_BUFFERS, _i, &error);
    for (int step = 0; step < STEPS; step++) {
        g_autoptr(ScHostBatch) prepared = sc_feed_next(feed, &error);
        assert_no_error(error);
        ck_assert_int_eq(prepared->partitioned->step, step);
        ck_assert_int_eq(prepared->partitioned->stacks->cores->ids[0], step % 100 / 2);
    }
    ck_assert_ptr_null(sc_feed_next(feed, &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "data.csv:242");
}
END_TEST

START_TEST(a_feed_can_be_closed_before_its_end)
{
    test_write("data.csv", three_steps);
    ScFeed *feed = sc_feed_open(stacks_with_ballast(), SC_WANT_BUFFERS, 2, NULL);
    sc_host_batch_free(sc_feed_next(feed, NULL));
    g_autoptr(ScHostBatch) prepared = sc_feed_next(feed, NULL);
    sc_feed_free(feed);
    ck_assert_int_eq(prepared->partitioned->stacks->need.max_ids, 4);
}
END_TEST

void add_demand_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "demand");
    tcase_add_test(tests, a_refusal_names_the_first_excess_and_the_need_of_all_the_data);
    tcase_add_test(tests, with_minibatching_a_refusal_names_lower_limits_that_do);
    tcase_add_loop_test(tests, each_check_holds_at_the_need_and_refuses_one_below, 0, 3);
    tcase_add_test(tests, auto_limits_are_the_need);
    tcase_add_test(tests, an_auto_buffer_holds_the_padding_of_minibatches);
    tcase_add_test(tests, drops_are_totalled_and_warned_of);
    tcase_add_test(tests, a_full_buffer_is_a_refusal);
    tcase_add_test(tests, a_core_has_room_for_one_full_partition);
    tcase_add_test(tests, minibatching_is_not_offered_for_one_hot_id);
    tcase_add_test(tests, tensorflow_drops_nothing_over_a_limit);
    tcase_add_loop_test(tests, threads_hand_batches_over_in_order_and_then_the_error, 1, 5);
    tcase_add_test(tests, a_feed_can_be_closed_before_its_end);
}
