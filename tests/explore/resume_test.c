/* Checkpoints: an interrupted sweep goes on, and a changed one starts again. */
#include <string.h>

#include "tests/explore/fixtures.h"

#define SWEEP                                                                                      \
    "scsim sweep small.yaml --vary max_ids_per_partition=8,64,128,100000 --checkpoint kept"

START_TEST(a_killed_sweep_resumes_by_itself)
{
    const char *sweep =
        "scsim sweep small.yaml --threads 1 --set machine.tiles=2 --vary machine.launch_us=1:60:+1";
    TestRun killed = test_shell(
        "export XDG_CACHE_HOME=$PWD/cache; %s --json first.json & "
        "until [ \"$(cat cache/scsim/* 2>/dev/null | wc -l)\" -gt 2 ] || [ -e first.json ]; "
        "do sleep 0.01; done; kill -9 $!; wait $!",
        sweep);
    ck_assert_int_eq(killed.exit_code, 128 + 9);
    assert_exit(test_shell("XDG_CACHE_HOME=$PWD/cache %s --json resumed.json", sweep), 0,
                "resuming");
    assert_exit(test_shell("rmdir cache/scsim"), 0, "");
    TestRun fresh = test_shell("XDG_CACHE_HOME=$PWD/cache %s --json fresh.json", sweep);
    ck_assert_str_eq(fresh.err, "");
    ck_assert_str_eq(test_read("resumed.json"), test_read("fresh.json"));
}

START_TEST(damaged_lines_are_computed_again)
{
    assert_exit(test_shell(SWEEP " --json whole.json"), 0, "");
    assert_exit(test_shell(SWEEP " --json again.json"), 0, "4 of 4 points done");
    ck_assert_str_eq(test_read("again.json"), test_read("whole.json"));

    assert_exit(test_shell("sed -i '2s/\\[/[1/' kept && truncate -s -9 kept && " SWEEP
                           " --json again.json"),
                0, "2 of 4 points done");
    ck_assert_str_eq(test_read("again.json"), test_read("whole.json"));
    assert_exit(test_shell(SWEEP), 0, "4 of 4 points done");
}

static const char *const changes[] = {
    "echo 'seed: 5' >>small.yaml && " SWEEP,
    /* The same size and modification time, and other IDs. */
    "cp -p small.csv old && tr 12 21 <old >small.csv && touch -r old small.csv && " SWEEP,
    "sed -i '1s/checkpoint 1/checkpoint 2/' kept && " SWEEP,
    SWEEP " --set machine.chips=2",
    SWEEP " --vary seed=1",
    SWEEP " --check-only",
};

START_TEST(a_changed_sweep_starts_again)
{
    assert_exit(test_shell(SWEEP), 0, "");
    TestRun run = test_shell("%s", changes[_i]);
    assert_exit(run, 0, "starting again");
    ck_assert_ptr_null(strstr(run.err, "resuming"));
}

START_TEST(a_new_file_that_a_glob_matches_is_a_change)
{
    assert_exit(test_shell(SWEEP " --set 'data.path=small*.csv'"), 0, "");
    assert_exit(test_shell("cp small.csv small2.csv && " SWEEP " --set 'data.path=small*.csv'"), 0,
                "starting again");
}

START_TEST(ranks_resume_and_record)
{
    if (!test_needs_mpi())
        return;
    assert_exit(test_shell(SWEEP " --json whole.json && sed -i '3,$d' kept"), 0, "");
    assert_exit(test_shell("mpirun -n 2 " SWEEP " --json again.json"), 0, "1 of 4 points done");
    ck_assert_str_eq(test_read("again.json"), test_read("whole.json"));
    assert_exit(test_shell(SWEEP), 0, "4 of 4 points done");
}

START_TEST(a_sweep_runs_without_a_place_for_its_checkpoint)
{
    assert_exit(test_shell("XDG_CACHE_HOME=$PWD/small.csv scsim sweep small.yaml --vary seed=1"), 0,
                "--checkpoint FILE");
    assert_exit(test_scsim("sweep small.yaml --vary seed=1 --checkpoint absent/kept"), 1,
                "cannot write the checkpoint");
}

void add_resume_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "resuming");
    tcase_add_checked_fixture(tests, write_small_workload, NULL);
    tcase_add_test(tests, a_killed_sweep_resumes_by_itself);
    tcase_add_test(tests, damaged_lines_are_computed_again);
    tcase_add_loop_test(tests, a_changed_sweep_starts_again, 0, G_N_ELEMENTS(changes));
    tcase_add_test(tests, a_new_file_that_a_glob_matches_is_a_change);
    tcase_add_test(tests, ranks_resume_and_record);
    tcase_add_test(tests, a_sweep_runs_without_a_place_for_its_checkpoint);
}
