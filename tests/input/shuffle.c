#include "sim/input/shuffle.h"

#include <math.h>

#include "tests/input/reading.h"

enum { SAMPLES = 20000, BATCH = 500 };

/* Sample i has the ID i, 1 + i % 3 times, each with the weight i, and the label i. */
static ScWorkload *sorted_workload(const char *keys)
{
    GString *text = g_string_new("label,items,w\n");
    for (int i = 0; i < SAMPLES; i++) {
        char *list = g_strdup_printf(i % 3 == 0   ? "%d"
                                     : i % 3 == 1 ? "%d|%d"
                                                  : "%d|%d|%d",
                                     i, i, i);
        g_string_append_printf(text, "%d,%s,%s\n", i, list, list);
    }
    test_write("d.csv", text->str);
    ScWorkload *workload =
        workload_of("{machine: v5p, batch_size: %d, tables: [{name: items, vocab: %d, width: 8}], "
                    "features: [{name: items, weights: w}], %s}",
                    BATCH, SAMPLES, keys);
    workload->dense.label_column = "label";
    return workload;
}

/* Checks that the samples are whole and not `seen` before, and that they come from all over the
 * file. Returns the first one. */
static int check_batch(ScBatch *batch, bool *seen)
{
    const ScFeatureBatch *items = batch->features;
    int damaged = 0, quarters[4] = {0}, first = (int)batch->labels[0];
    ck_assert_int_eq(batch->real_samples, BATCH);
    for (int i = 0; i < BATCH; i++) {
        int sample = (int)batch->labels[i];
        damaged +=
            seen[sample] || (int)(items->offsets[i + 1] - items->offsets[i]) != 1 + sample % 3;
        for (uint32_t j = items->offsets[i]; j < items->offsets[i + 1]; j++)
            damaged += items->ids[j] != sample || items->weights[j] != (float)sample;
        seen[sample] = true;
        quarters[sample * 4 / SAMPLES]++;
    }
    ck_assert_int_eq(damaged, 0);
    for (int i = 0; i < 4; i++)
        ck_assert_double_eq_tol(quarters[i], BATCH / 4.0, 4.5 * sqrt(BATCH * 3.0 / 16));
    sc_batch_free(batch);
    return first;
}

START_TEST(every_batch_mixes_the_whole_file_whatever_the_memory)
{
    static const size_t memory[] = {SC_SHUFFLE_BYTES, 200000, 3000, 3000};
    int wanted = _i == 3 ? BATCH : SAMPLES;
    ScWorkload *workload = sorted_workload("data: d.csv");
    g_autoptr(ScSource) source = sc_source_open(workload, NULL);
    g_autoptr(ScShuffler) shuffler = sc_shuffler_new(workload, wanted, memory[_i]);
    for (ScBatch *batch; (batch = sc_source_next(source, NULL)) != NULL; sc_batch_free(batch))
        ck_assert(sc_shuffler_add(shuffler, batch, NULL));
    bool seen[SAMPLES] = {0};
    for (int i = 0; i < wanted / BATCH; i++)
        check_batch(sc_shuffler_next(shuffler, NULL), seen);
    g_autoptr(ScBatch) last = sc_shuffler_next(shuffler, NULL);
    ck_assert_int_eq(last->real_samples, 0);
}

START_TEST(the_seed_fixes_the_order)
{
    const char *keys[] = {"seed: 1", "seed: 1, steps: 1", "seed: 2"};
    int first[3];
    for (int i = 0; i < 3; i++) {
        char *all = g_strdup_printf("data: {path: d.csv, shuffle: true}, %s", keys[i]);
        g_autoptr(ScSource) source = sc_source_open(sorted_workload(all), NULL);
        first[i] = check_batch(sc_source_next(source, NULL), (bool[SAMPLES]){0});
        ck_assert_uint_eq(sc_source_counts(source).samples, BATCH);
    }
    ck_assert_int_eq(first[0], first[1]);
    ck_assert_int_ne(first[0], first[2]);
}

START_TEST(sequences_and_short_batches_are_shuffled_whole)
{
    test_write("d.csv", "items\n0|1\n2|3\n4\n");
    const char *text =
        read_all(workload_for("d.csv", "shuffle: true",
                              "combiner: none, max_sequence_length: 2, padding_id: 0"))
            .text;
    ck_assert_uint_eq(strlen(text), strlen("_,1;2,3;4,_"));
    assert_contains(text, "_,1");
    assert_contains(text, "2,3");
    assert_contains(text, "4,_");
}

START_TEST(a_reservoir_keeps_samples_from_all_over)
{
    ScWorkload *workload = sorted_workload("data: d.csv");
    g_autoptr(ScSource) source = sc_source_open(workload, NULL);
    g_autoptr(ScReservoir) reservoir = sc_reservoir_new(workload, 2 * BATCH + 7);
    ck_assert_ptr_null(sc_reservoir_next(reservoir));
    for (ScBatch *batch; (batch = sc_source_next(source, NULL)) != NULL; sc_batch_free(batch))
        sc_reservoir_add(reservoir, batch);
    ck_assert_int_eq(sc_reservoir_samples(reservoir), 2 * BATCH + 7);
    for (int pass = 0; pass < 3; pass++) {
        bool seen[SAMPLES] = {0};
        check_batch(sc_reservoir_next(reservoir), seen);
        check_batch(sc_reservoir_next(reservoir), seen);
    }
}

void add_shuffle_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_batch_mixes_the_whole_file_whatever_the_memory, 0, 4);
    tcase_add_test(tests, the_seed_fixes_the_order);
    tcase_add_test(tests, sequences_and_short_batches_are_shuffled_whole);
    tcase_add_test(tests, a_reservoir_keeps_samples_from_all_over);
}
