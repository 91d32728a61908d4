/* The shipped kernels: their rarer paths, and how their costs grow with the machine. */
#include "tests/run/fixtures.h"

static const char one_table[] =
    "mode: train\nsteps: 2\n"
    "max_ids_per_partition: auto\nmax_unique_ids_per_partition: auto\n"
    "tables: [{name: t, vocab: 100000, width: 8, optimizer: adagrad}]\n"
    "features: [{name: t, generate: {distribution: zipf, ids_per_sample: 4}}]\n";

static const char *const rare_paths[] = {
    /* Tiles read slices of over 128 sources, in several windows if there is only one tile. */
    "machine={preset: v5p, chips: 40, tiles: 3}; batch_size=320",
    "machine={preset: v5p, chips: 72, tiles: 1}; batch_size=288; kernel.sort_in_forward=false",
    "machine={preset: v5p, chips: 40, tiles: 2}; batch_size=640; minibatching=sample;"
    "max_ids_per_partition=2; max_unique_ids_per_partition=2; allow_id_dropping=true",
    /* A few IDs have several times as many copies as a tile can sort at once. */
    "machine={preset: v6e, chips: 1}; batch_size=2000; kernel={long_run_chunk: 2, stage_bytes: 32};"
    "tables.t.vocab=300; features.t.generate.exponent=2",
    /* A tile's share of the lists, and of the entries, is more than it can hold. */
    "machine={preset: v5p, chips: 2, tiles: 1}; batch_size=4000;"
    "features.t.generate={distribution: uniform, ids_per_sample: 4}",
    /* Tiles share a partition that is all one run, or that ends before their parts. */
    "machine={preset: v5p, chips: 1}; batch_size=4000; tables.t.vocab=1; kernel.long_run_chunk=0",
    "machine={preset: v6e, chips: 1}; batch_size=300; max_ids_per_partition=4096;"
    "kernel={long_run_chunk: 7, bounds_check: fused}",
};

START_TEST(a_rare_path_matches_the_reference_and_has_no_race)
{
    assert_no_error(
        run_verifying(workload_of(one_table, "%s; checks.sanitizer=true", rare_paths[_i]))->error);
}
END_TEST

static uint64_t spmem_bytes(int chips)
{
    const ScWorkload *workload =
        workload_of(one_table,
                    "machine={preset: 7x, chips: %d}; batch_size=%d; tables.t.vocab=%d;"
                    "max_ids_per_partition=64; max_unique_ids_per_partition=64",
                    chips, 64 * chips, 4096 * chips);
    const ScResult *result = OWN(sc_simulate_check(workload, 1), sc_result_free);
    assert_no_error(result->error);
    const ScSpmemUse *use = &result->plan->stack_plans[0].spmem;
    return use->fixed_bytes + use->limit_bytes;
}

START_TEST(spmem_does_not_grow_with_the_cores)
{
    ck_assert_uint_eq(spmem_bytes(8192), spmem_bytes(1024));
}
END_TEST

/* Each core looks up one row, whose owner is the core of that number on the next chip. */
static const ScResult *run_neighbours(int chips)
{
    const int cores = 4 * chips;
    g_autoptr(GString) data = g_string_new("t\n");
    for (int core = 0; core < cores; core++)
        g_string_append_printf(data, "%d\n", (core + 4) % cores);
    test_write("d.csv", data->str);
    return run_timing(workload_of(one_table,
                                  "machine={preset: v5p, chips: %d}; batch_size=%d; steps=1;"
                                  "data.path='%s'; features.t.generate=null",
                                  chips, cores, test_path("d.csv")));
}

START_TEST(an_empty_pair_of_cores_sends_nothing_and_costs_a_few_lanes)
{
    const ScResult *small = run_neighbours(64), *large = run_neighbours(128);
    /* One ID and one sum go to the owner, and one row comes back. */
    ck_assert_uint_eq(large->traffic.ici_bytes, 512UL * (4 + 2 * 32));
    /* A scalar loop over a core's 256 further partners would take several instructions for each. */
    const double added =
        (double)large->timing.instructions / 512 - (double)small->timing.instructions / 256;
    ck_assert_double_lt(added / 256, 4);
}
END_TEST

START_TEST(a_large_batch_comes_near_its_bound)
{
    const char *const settings[] = {"mode=train",
                                    "steps=1",
                                    "machine.preset=v6e",
                                    "batch_size=1024",
                                    "max_ids_per_partition=auto",
                                    "max_unique_ids_per_partition=auto",
                                    NULL};
    const ScResult *result = run_timing(example_workload("tools/benchmark/lookup.yaml", settings));
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        ck_assert_double_ge(result->stack_results[0].passes[pass].share, 0.8);
}
END_TEST

START_TEST(time_that_slower_links_add_is_blamed_on_ici)
{
    static const char *const slower[] = {"hop_us=20", "link_gb_per_s=2"};
    const char *settings = "machine={preset: v5p, chips: 2}; batch_size=8192; tables.t.width=64;"
                           "features.t.generate={distribution: uniform, ids_per_sample: 8}";
    const ScResult *result =
        run_timing(workload_of(one_table, "%s; machine.ici.%s", settings, slower[_i]));
    /* Tiles that have nothing to send wait at a barrier for those that have. */
    const uint64_t *cycles = result->timing.cause_cycles;
    ck_assert_uint_gt(cycles[SC_CAUSE_ICI],
                      2 * (cycles[SC_CAUSE_SEQUENCER] + cycles[SC_CAUSE_HBM_LATENCY] +
                           cycles[SC_CAUSE_SHARED_SPMEM]));
}
END_TEST

START_TEST(a_copy_that_does_not_suit_the_other_files_says_what_to_do)
{
    test_write("own/gather.s", "gather_rows: next_job\n");
    const ScWorkload *workload =
        workload_of(one_table, "machine=v5p; batch_size=4; programs=%s", test_path("own"));
    assert_error(run_with(workload, (ScRunOptions){0})->error, SC_STATUS_BAD_INPUT,
                 "copy all of that version's");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-kernels");
    TCase *paths = test_case(suite, "paths");
    tcase_add_loop_test(paths, a_rare_path_matches_the_reference_and_has_no_race, 0,
                        G_N_ELEMENTS(rare_paths));
    tcase_add_test(paths, a_copy_that_does_not_suit_the_other_files_says_what_to_do);
    TCase *costs = test_case(suite, "costs");
    tcase_add_test(costs, spmem_does_not_grow_with_the_cores);
    tcase_add_test(costs, an_empty_pair_of_cores_sends_nothing_and_costs_a_few_lanes);
    tcase_add_test(costs, a_large_batch_comes_near_its_bound);
    tcase_add_loop_test(costs, time_that_slower_links_add_is_blamed_on_ici, 0, 2);
    return suite;
}
