/* However the host goes about a run, every output is the same, byte for byte. */
#include "sim/base/status.h"
#include "tests/run/fixtures.h"

/* Everything that a run writes, as one digest. */
static const char *outputs_of(const char *launcher, const char *arguments)
{
    TestRun run = test_shell(
        "rm -rf out && mkdir out && %s scsim run %s --json out/report --trace out/trace "
        "--trace-tiles 1 --dump out/values --profile >/dev/null && cat out/report out/trace "
        "out/values/* | cksum",
        launcher, arguments);
    assert_exit(run, 0, "");
    return run.out;
}

/* Rows come back in later steps, some are long, and tiles' agendas fill up. */
static const char busy[] =
    "machine: {preset: v5p, chips: 3}\n"
    "mode: train\n"
    "batch_size: 384\n"
    "steps: 3\n"
    "max_ids_per_partition: auto\n"
    "max_unique_ids_per_partition: auto\n"
    "tables:\n"
    "- {name: a, vocab: 3000, width: 128, optimizer: adagrad}\n"
    "- {name: b, vocab: 900, width: 200, optimizer: adam}\n"
    "features:\n"
    "- {name: a, generate: {distribution: uniform, ids_per_sample: 24}}\n"
    "- {name: b, generate: {distribution: zipf, exponent: 1.1, ids_per_sample: 5}}\n";

static void assert_same_run(const ScWorkload *workload, Captured one, Captured other)
{
    for (int i = 0; i < workload->feature_count; i++)
        ck_assert_double_eq(largest_difference(one.activations[i], other.activations[i]), 0);
    for (int i = 0; workload->mode == SC_MODE_TRAIN && i < workload->table_count; i++)
        ck_assert_double_eq(largest_difference(one.tables[i], other.tables[i]), 0);
    ck_assert_uint_eq(one.result->timing.cycles, other.result->timing.cycles);
    ck_assert_mem_eq(one.result->timing.cause_cycles, other.result->timing.cause_cycles,
                     sizeof one.result->timing.cause_cycles);
}

/* A user's copy of a kernel runs in step with its streams, and moves every row in full. */
static void compare_with_own_copy(const char *yaml, const char *settings)
{
    write_changed_program("forward.s", "main:", "\\0 ; a copy");
    const ScWorkload *built_in = workload_of(yaml, "%s", settings);
    assert_same_run(
        built_in, run_capturing(built_in, (ScRunOptions){.threads = 3}),
        run_capturing(workload_of(yaml, "%s; programs=own", settings), (ScRunOptions){0}));
}

START_TEST(running_ahead_changes_nothing_in_random_workloads)
{
    g_autofree char *yaml = random_workload(200 + _i);
    compare_with_own_copy(yaml, "tables.*.vocab=900");
}
END_TEST

static const char *const hard_cases[] = {
    "seed=1",
    "machine.chips=1; machine.tiles=1; kernel.stage_bytes=512",
    "machine.stream.queue_depth=1",
    "machine.chips=24; steps=2", /* too many cores for pages */
    "pipelining=true; dense={top_mlp: [8, 1]}",
    "minibatching=sample; max_ids_per_partition=32",
    "minibatching=vocab; max_unique_ids_per_partition=32",
    "gather_operand=hbm",
};

START_TEST(running_ahead_changes_nothing_in_hard_cases)
{
    compare_with_own_copy(busy, hard_cases[_i]);
}
END_TEST

START_TEST(a_built_in_kernel_keeps_to_the_cycle_budget)
{
    ScResult *result = run_with(workload_of(busy, "cycle_budget=3000"), (ScRunOptions){0});
    assert_error(result->error, SC_STATUS_FAULT, "still running after 3,000 cycles");
}
END_TEST

static const char own_program[] = "machine: {preset: v6e, chips: 3}\n"
                                  "program:\n"
                                  "  path: ring.s\n"
                                  "  buffers:\n"
                                  "    mine: {dtype: i32, fill: iota, split: true}\n"
                                  "    theirs: {dtype: i32, split: true}\n";

static const char *const shared_runs[] = {
    "busy.yaml",
    "busy.yaml --set programs=own",
    "busy.yaml --set pipelining=true --set 'dense={top_mlp: [8, 1]}'",
    "busy.yaml --set machine.chips=1 --set 'dense={top_mlp: [8, 1]}'", /* ranks without a chip */
    "ring.yaml",
};

START_TEST(ranks_and_threads_change_no_byte)
{
    if (!test_needs_mpi())
        return;
    test_write("busy.yaml", busy);
    test_write("ring.yaml", own_program);
    test_write("ring.s", ".hbm mine, 8192, external\n .hbm theirs, 8192, external\n"
                         "main: coreid r1\n rem r1, r1 + 3, CORES\n"
                         "send [theirs], [mine], 8192, r1, -1, -1\n sync\n halt\n");
    write_changed_program("forward.s", "main:", "\\0 ; a copy");
    g_autofree char *alone = g_strconcat(shared_runs[_i], " --threads 1", NULL);
    g_autofree char *threaded = g_strconcat(shared_runs[_i], " --threads 2", NULL);
    const char *expected = outputs_of("", alone);
    ck_assert_str_eq(outputs_of("mpirun -n 2", threaded), expected);
    ck_assert_str_eq(outputs_of("mpirun -n 3", alone), expected);
}
END_TEST

#define SMALL_LIMITS " --set max_ids_per_partition=40 --set max_unique_ids_per_partition=30"

/* Each rank prepares its own cores, and the ranks must agree on what the whole batch needs. */
static const struct {
    const char *arguments, *finding;
} host_stages[] = {
    {"--set minibatching=vocab" SMALL_LIMITS, "\"minibatches\":\t4"},
    {"--set minibatching=sample --sample 2" SMALL_LIMITS, "\"minibatches\":\t4"},
    {"--set allow_id_dropping=true --timing-only" SMALL_LIMITS, "it would drop none"},
    {"--set allow_id_dropping=true --verify" SMALL_LIMITS, "it would drop none"},
    {SMALL_LIMITS, "the partition from core"},
    {"--set suggested_coo_buffer_size=400", "for lack of room"},
    {"--set machine.chips=32 --set steps=1 --timing-only", "step_seconds"},
};

START_TEST(ranks_share_the_host_stage_and_report_the_same)
{
    if (!test_needs_mpi())
        return;
    test_write("busy.yaml", busy);
    const char *const launchers[] = {"", "mpirun -n 2"};
    const char *reports[G_N_ELEMENTS(launchers)];
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        reports[i] = test_shell("rm -f report; %s scsim run busy.yaml %s --threads %zu --json "
                                "report >/dev/null; cat report",
                                launchers[i], host_stages[_i].arguments, i + 1)
                         .out;
    ck_assert_msg(strstr(reports[0], host_stages[_i].finding) != NULL, "%.2000s", reports[0]);
    ck_assert_msg(strcmp(reports[0], reports[1]) == 0, "the reports differ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-parallel");
    TCase *ahead = test_case(suite, "ahead");
    tcase_add_loop_test(ahead, running_ahead_changes_nothing_in_random_workloads, 0, 16);
    tcase_add_loop_test(ahead, running_ahead_changes_nothing_in_hard_cases, 0,
                        G_N_ELEMENTS(hard_cases));
    tcase_add_test(ahead, a_built_in_kernel_keeps_to_the_cycle_budget);
    TCase *ranks = test_case(suite, "mpi");
    tcase_add_loop_test(ranks, ranks_and_threads_change_no_byte, 0, G_N_ELEMENTS(shared_runs));
    tcase_add_loop_test(ranks, ranks_share_the_host_stage_and_report_the_same, 0,
                        G_N_ELEMENTS(host_stages));
    return suite;
}
