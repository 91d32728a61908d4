/* What every command shares: usage, reports of refusals, and outputs that are whole or absent. */
#include <string.h>

#include "tests/support/support.h"

static const char *write_workload(void)
{
    test_write("ids.csv", "t\n1\n2\n3\n4\n");
    return test_write("w.yaml", "batch_size: 4\ndata: ids.csv\nfeatures: [t]\n"
                                "tables: {t: {vocab: 9, width: 8}}\n");
}

/* Earlier outputs, which may be replaced. */
static const char old_trace[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[]}";
static const char old_report[] = "{\"format\": 1, \"status\": \"old\"}";

static void assert_files(const char *expected)
{
    ck_assert_str_eq(test_shell("echo $(LC_ALL=C ls -A)").out, expected);
}

static const struct {
    const char *arguments, *message;
} misuses[] = {
    {"", "Usage: scsim COMMAND"},
    {"rnu w.yaml", "the nearest is 'run'"},
    {"w.yaml", "scsim run w.yaml"},
    {"run", "run needs WORKLOAD"},
    {"run w.yaml w.yaml", "unexpected argument"},
    {"run w.yaml --verfy", "the nearest is --verify"},
    {"run w.yaml --chips 4", "--set machine.chips=VALUE"},
    {"run w.yaml --xla_sc_detect_nan=true", "checks.nan"},
    {"run w.yaml --threads 0", "--threads needs a whole number from 1"},
    {"run w.yaml --threads many", "many"},
    {"run absent.yaml", "cannot read absent.yaml"},
    {"run w.yaml --json - --trace -", "two outputs would go to standard output"},
    {"run w.yaml --json a --trace ./a", "two outputs would go to"},
    {"run w.yaml --dump -", "needs a folder's name"},
    {"probe", "needs a kind first"},
    {"probe hmb", "the nearest is 'hbm'"},
    {"machines v5e", "unknown preset"},
};

START_TEST(misuse_is_explained)
{
    write_workload();
    assert_exit(test_scsim("%s", misuses[_i].arguments), 2, misuses[_i].message);
}

START_TEST(every_command_has_help_with_an_example)
{
    TestRun list =
        test_shell("scsim --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'");
    g_auto(GStrv) names = g_strsplit(list.out, "\n", -1);
    ck_assert_uint_eq(g_strv_length(names), 12 + 1);
    for (char **name = names; **name != '\0'; name++) {
        TestRun run = test_scsim("%s --help", *name);
        g_autofree char *example = g_strconcat("scsim ", *name, NULL);
        assert_exit(run, 0, "");
        assert_contains(strstr(run.out, "Example:"), example);
    }
    ck_assert_str_eq(test_scsim("--version").out, "scsim " SC_VERSION "\n");
}

START_TEST(machines_gives_marks_and_sources)
{
    assert_contains(test_scsim("machines").out, "v6e");
    assert_contains(test_scsim("machines v5p").out, "published");
    cJSON *report = test_scsim_json(0, "machines v6e");
    ck_assert_str_eq(test_json_string(report, "machines.0.figures.0.key"), "max_chips");
    ck_assert_double_eq(test_json_number(report, "machines.0.figures.0.value"), 256);
    ck_assert_str_eq(test_json_string(report, "machines.0.figures.0.mark"), "published");
}

START_TEST(a_refusal_writes_its_report_and_nothing_else)
{
    static const char *const causes[] = {"--set steps=0", "--no-such-option", "--set 'mode=\xff'"};
    write_workload();
    test_write("trace", old_trace);
    cJSON *report = test_scsim_json(2, "run w.yaml --trace trace --dump out %s", causes[_i]);
    ck_assert_str_eq(test_json_string(report, "status"), "bad_input");
    ck_assert(g_utf8_validate(test_json_string(report, "error.message"), -1, NULL));
    ck_assert_str_eq(test_read("trace"), old_trace);
    assert_files(".report.json ids.csv trace w.yaml\n");
}

START_TEST(standard_output_carries_one_thing)
{
    static const char *const options[] = {"--json -", "--json /dev/stdout", "--trace -"};
    write_workload();
    assert_exit(test_scsim("run w.yaml %s > out", options[_i]), 0, "");
    ck_assert(cJSON_IsObject(test_read_json("out")));
}

START_TEST(a_workload_comes_from_standard_input)
{
    write_workload();
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "run - < w.yaml"), "lookups"), 4);
}

static const char *const overwrites[] = {
    "run w.yaml --json w.yaml",
    "run w.yaml --trace ./ids.csv",
    "run w.yaml --json link",
    "run --json w.yaml",
    "init --json ids.csv w.yaml",
    "run w.yaml --json w.yaml --no-such-option",
    "run w.yaml --set steps=0 --json ids.csv",
    "run w.yaml --set 'data=*.csv' --html ids.csv",
    "limits w.yaml --set data=- --json ids.csv < ids.csv",
};

START_TEST(inputs_are_never_overwritten)
{
    const char *workload = test_read(write_workload()), *data = test_read("ids.csv");
    assert_exit(test_shell("ln -s ids.csv link && scsim %s", overwrites[_i]), 2, "");
    ck_assert_str_eq(test_read("w.yaml"), workload);
    ck_assert_str_eq(test_read("ids.csv"), data);
}

/* Every output of every command. */
static const char *const writers[] = {
    "init ids.csv --json out",
    "init ids.csv --write out",
    "init --reuse w.yaml --write out",
    "limits w.yaml --write out",
    "limits w.yaml --write out.json",
    "limits w.yaml --fdo out.csv",
    "limits w.yaml --fdo out.npz",
    "limits w.yaml --html out",
    "run w.yaml --trace out",
    "run w.yaml --html out",
    "run w.yaml --dump . #activations/t.npy",
    "sweep w.yaml --vary steps=1 --check-only --csv out",
    "sweep w.yaml --vary steps=1 --check-only --html out",
    "sweep w.yaml --vary steps=1 --check-only --checkpoint out",
    "tune w.yaml --set machine.sparsecores_per_chip=1 --keep placement --write out",
    "asm p.s -o out",
    "disasm p.s -o out",
    "exec p.s --trace out",
};

START_TEST(an_output_replaces_only_an_empty_file_or_its_own_kind)
{
    static const char *const others[] = {"t\n1\n2\n", "{\"format\": 1, \"features\": [\"t\"]}"};
    const char *command = writers[_i], *name = command + strlen(command);
    while (name[-1] != ' ' && name[-1] != '#')
        name--;
    write_workload();
    test_write("p.s", "halt\n");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        test_write(name, others[i]);
        assert_exit(test_scsim("%s", command), 2, "exists and is not");
        ck_assert_str_eq(test_read(name), others[i]);
    }
    test_write(name, "");
    assert_exit(test_scsim("%s", command), 0, "");
    ck_assert_str_ne(test_read(name), "");
    assert_exit(test_scsim("%s", command), 0, "");
}

START_TEST(a_dump_joins_a_folder_but_spares_an_input)
{
    write_workload();
    test_write("a/out/notes", "mine");
    assert_exit(test_scsim("run w.yaml --set mode=train --dump a/out"), 0, "");
    ck_assert_str_eq(test_shell("cd a/out && echo $(LC_ALL=C ls -A)").out,
                     "activations notes tables\n");
    assert_exit(test_shell("cp a/out/tables/t.npy before && scsim run w.yaml --set mode=train "
                           "--set tables.t.weights=a/out/tables/t.npy --dump a/out"),
                2, "is an input");
    assert_exit(test_shell("cmp before a/out/tables/t.npy"), 0, "");
    assert_exit(test_scsim("run w.yaml --dump new/deep/ --xprof new"), 0, "");
    assert_exit(test_shell("test -s new/plugins/profile/scsim*/scsim.xplane.pb"), 0, "");
    ck_assert_ptr_nonnull(test_read("new/deep/activations/t.npy"));
}

START_TEST(links_modes_and_pipes_survive)
{
    test_write("real/report", old_report);
    assert_exit(test_shell("chmod 600 real/report && ln -s real/report link && "
                           "scsim machines --json link && test -L link"),
                0, "");
    ck_assert_str_eq(test_json_string(test_read_json("real/report"), "status"), "ok");
    ck_assert_str_eq(test_shell("stat -c %%a real/report").out, "600\n");
    assert_exit(
        test_shell(
            "mkfifo pipe; scsim machines --json pipe & cat pipe > got; wait $! && test -p pipe"),
        0, "");
    ck_assert_str_eq(test_read("got"), test_read("real/report"));
}

static const struct {
    const char *line, *message;
} failed_writes[] = {
    {"scsim machines --json /dev/full", "No space left"},
    {"scsim machines > /dev/full", "No space left"},
    {"scsim machines --json - > /dev/full", "No space left"},
    {"scsim machines --json absent/report", "cannot write absent/report: No such file"},
    {"scsim machines --json .", "Is a directory"},
    {"scsim run w.yaml --trace old --html /dev/full", "No space left"},
    {"scsim run w.yaml --dump old", "Not a directory"},
    {"ulimit -f 1; scsim run w.yaml --trace old", "File too large"},
};

START_TEST(a_failed_write_leaves_what_was_there)
{
    write_workload();
    test_write("old", old_trace);
    assert_exit(test_shell("%s", failed_writes[_i].line), 1, failed_writes[_i].message);
    ck_assert_str_eq(test_read("old"), old_trace);
    assert_files("ids.csv old w.yaml\n");
}

/* The run waits on its data, with its outputs open, until the signal comes. */
START_TEST(a_signal_leaves_what_was_there)
{
    static const struct {
        const char *name;
        int exit_code;
    } signals[] = {{"INT", 130}, {"TERM", 143}};
    write_workload();
    test_write("old", old_report);
    TestRun run = test_shell(
        "mkfifo pipe; exec 3<>pipe\n"
        "env --default-signal scsim run w.yaml --set data=- --json old --trace new --dump out <&3 "
        "&\n"
        "for i in $(seq 1200); do [ $(ls -A | grep -c scsim-) = 3 ] && break; sleep 0.05; done\n"
        "ls -A | grep -c scsim-; kill -%s $!; wait $!",
        signals[_i].name);
    assert_exit(run, signals[_i].exit_code, "");
    ck_assert_str_eq(run.out, "3\n");
    ck_assert_str_eq(test_read("old"), old_report);
    assert_files("ids.csv old pipe w.yaml\n");
}

START_TEST(a_lack_of_memory_is_reported)
{
    if (test_shell("ulimit -v 400000; scsim --version").exit_code != 0) {
        test_skip("a build with sanitizers cannot run under ulimit -v");
        return;
    }
    static const char *const runs[] = {"clicks.yaml --set steps=1",
                                       "shop.yaml --set machine.chips=64"};
    assert_exit(
        test_shell(
            "ulimit -v 250000; timeout 60 scsim run %s/%s --threads 1 --trace trace --json report",
            test_source_path("workloads"), runs[_i]),
        1, "out of memory");
    assert_contains(test_json_string(test_read_json("report"), "error.message"), "out of memory");
    assert_files("report\n");
}

START_TEST(ranks_speak_once)
{
    if (!test_needs_mpi())
        return;
    ck_assert_str_eq(test_shell("mpirun -n 2 scsim machines").out, test_scsim("machines").out);
    TestRun run = test_shell("mpirun -n 2 scsim run absent.yaml --json report");
    assert_exit(run, 2, "cannot read absent.yaml");
    ck_assert_ptr_eq(strstr(run.err, "error:"), g_strrstr(run.err, "error:"));
    ck_assert_str_eq(test_json_string(test_read_json("report"), "status"), "bad_input");
}

START_TEST(one_failing_rank_ends_the_job)
{
    if (!test_needs_mpi())
        return;
    write_workload();
    TestRun run =
        test_shell("mpirun -n 1 scsim run w.yaml --set machine.chips=2 --set batch_size=8 : "
                   "-n 1 scsim run absent.yaml");
    assert_exit(run, 2, "cannot read absent.yaml");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cli");
    TCase *usage = test_case(suite, "usage");
    tcase_add_loop_test(usage, misuse_is_explained, 0, G_N_ELEMENTS(misuses));
    tcase_add_test(usage, every_command_has_help_with_an_example);
    tcase_add_test(usage, machines_gives_marks_and_sources);
    tcase_add_test(usage, a_workload_comes_from_standard_input);
    TCase *outputs = test_case(suite, "outputs");
    tcase_add_loop_test(outputs, a_refusal_writes_its_report_and_nothing_else, 0, 3);
    tcase_add_loop_test(outputs, standard_output_carries_one_thing, 0, 3);
    tcase_add_loop_test(outputs, inputs_are_never_overwritten, 0, G_N_ELEMENTS(overwrites));
    tcase_add_loop_test(outputs, an_output_replaces_only_an_empty_file_or_its_own_kind, 0,
                        G_N_ELEMENTS(writers));
    tcase_add_test(outputs, a_dump_joins_a_folder_but_spares_an_input);
    tcase_add_test(outputs, links_modes_and_pipes_survive);
    tcase_add_loop_test(outputs, a_failed_write_leaves_what_was_there, 0,
                        G_N_ELEMENTS(failed_writes));
    tcase_add_loop_test(outputs, a_signal_leaves_what_was_there, 0, 2);
    tcase_add_loop_test(outputs, a_lack_of_memory_is_reported, 0, 2);
    TCase *ranks = test_case(suite, "mpi");
    tcase_add_test(ranks, ranks_speak_once);
    tcase_add_test(ranks, one_failing_rank_ends_the_job);
    return suite;
}
