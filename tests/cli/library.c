/* libscsim, through its installed header alone. */
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/api/scsim.h"
#include "tests/support/support.h"

static const char *write_workload(void)
{
    return test_write("w.yaml",
                      "batch_size: 16\ntables: {t: {vocab: 99, width: 8}}\n"
                      "features: {t: {generate: {distribution: uniform, ids_per_sample: 3}}}\n");
}

START_TEST(it_gives_the_commands_report)
{
    const char *settings[] = {"steps=2", NULL};
    ScsimReport *report = scsim_run(write_workload(), settings, SCSIM_VERIFY, 0);
    ck_assert_str_eq(scsim_status(report), "ok");
    ck_assert_ptr_null(scsim_error(report));
    ck_assert_double_eq(scsim_number(report, "lookups"), 2 * 16 * 3);
    ck_assert_double_eq(scsim_number(report, "stacks.0.compiled.max_ids_per_partition"), 256);
    ck_assert(isnan(scsim_number(report, "stacks.1.dropped_ids")));
    ck_assert(isnan(scsim_number(report, "stacks.first")) && isnan(scsim_number(report, "status")));
    test_write("library.json", scsim_json(report));
    ck_assert(cJSON_Compare(
        test_read_json("library.json"),
        test_scsim_json(0, "run %s --set steps=2 --verify", test_path("w.yaml")), true));
    scsim_free(report);
}

static const struct {
    const char *setting;
    unsigned flags;
    const char *status, *message;
} refusals[] = {
    {"steps=0", 0, "bad_input", "steps must be"},
    {"steps=1", SCSIM_VERIFY | SCSIM_TIMING_ONLY, "bad_input", "needs values"},
    {"max_ids_per_partition=1000000", SCSIM_CHECK_ONLY, "spmem_overflow",
     "do not fit in TileSpmem"},
    {"max_ids_per_partition=1", SCSIM_TIMING_ONLY, "limit_exceeded", "max_ids_per_partition"},
};

START_TEST(a_refusal_is_a_report)
{
    const char *settings[] = {refusals[_i].setting, NULL};
    ScsimReport *report = scsim_run(write_workload(), settings, refusals[_i].flags, 1);
    ck_assert_str_eq(scsim_status(report), refusals[_i].status);
    assert_contains(scsim_error(report), refusals[_i].message);
    scsim_free(report);
}

static ScsimReport *call(const char *request, const ScsimHooks *hooks)
{
    g_autofree char *json = g_strdelimit(g_strdup(request), "'", '"');
    ScsimCall *pending = scsim_call_new(json, hooks);
    ScsimReport *report = scsim_call_run(pending);
    scsim_call_free(pending);
    return report;
}

#define WORKLOAD                                                                                   \
    "'workload': {'batch_size': 16, 'tables': {'t': {'vocab': 99, 'width': 8}}, "                  \
    "'features': {'t': {'generate': {'ids_per_sample': 3}}}}"

static const struct {
    const char *request, *number;
    double value;
    const char *words;
} commands[] = {
    {"{'command': 'run', 'timing_only': true, 'keep_html': true, 'trace': null, " WORKLOAD "}",
     "lookups", 48, "Step time"},
    {"{'command': 'check', 'set': ['machine.chips=2'], " WORKLOAD "}", "machine.chips", 2, "Fits"},
    {"{'command': 'limits', 'horizon': 0, " WORKLOAD "}", "steps", 1, "max_ids_per_partition"},
    {"{'command': 'sweep', 'vary': 'steps=1,2', 'threads': 2, " WORKLOAD "}", "points.1.lookups",
     96, "Fastest"},
    {"{'command': 'tune', 'groupings': 1, " WORKLOAD "}", "groupings", 1, "Searched"},
    {"{'command': 'probe hbm', 'pattern': 'gather', 'row_bytes': 512}", "row_bytes", 512, "GB/s"},
};

START_TEST(commands_take_a_workload_from_memory)
{
    ScsimReport *report = call(commands[_i].request, NULL);
    ck_assert_pstr_eq(scsim_error(report), NULL);
    ck_assert_double_eq(scsim_number(report, commands[_i].number), commands[_i].value);
    assert_contains(scsim_text(report), commands[_i].words);
    assert_contains(scsim_html(report), commands[_i].words);
    ck_assert(cJSON_IsObject(test_read_json(test_write("tables.json", scsim_tables(report)))));
    scsim_free(report);
}

static const struct {
    const char *request, *message;
} bad_requests[] = {
    {"{", "must be a JSON object"},
    {"{}", "needs a command"},
    {"{'command': 'run'}", "run needs WORKLOAD"},
    {"{'command': 'run', 'verfy': true}", "the nearest is --verify"},
    {"{'command': 'run', 'verify': 1}", "must be true or false"},
    {"{'command': 'run', 'set': [[]]}", "must be a list of strings"},
    {"{'command': 'run', 'workload': 'steps: 0'}", "<workload>:1"},
    {"{'command': 'machines', 'json': '-'}", "no standard output"},
};

START_TEST(a_bad_request_is_a_report)
{
    ScsimReport *report = call(bad_requests[_i].request, NULL);
    ck_assert_int_eq(scsim_exit_code(report), 2);
    assert_contains(scsim_error(report), bad_requests[_i].message);
    scsim_free(report);
}

static void cancel_on_progress(void *pending, const char *unit G_GNUC_UNUSED, int64_t done,
                               int64_t total G_GNUC_UNUSED)
{
    if (done > 0)
        scsim_call_cancel(*(ScsimCall **)pending);
}

static void cancel_once(void *pending, const char *unit G_GNUC_UNUSED, int64_t done G_GNUC_UNUSED,
                        int64_t total G_GNUC_UNUSED)
{
    ScsimCall *once = g_steal_pointer((ScsimCall **)pending);
    ck_assert(once == NULL || scsim_call_cancel(once));
}

/* None of these would end within the test's time by itself. */
START_TEST(a_call_can_be_cancelled)
{
    static const char *const starts[] = {"'command': 'run', 'set': 'steps=1e9'",
                                         "'command': 'limits', 'set': 'steps=1e9'",
                                         "'command': 'sweep', 'vary': 'steps=1e9,1', 'threads': 1"};
    g_setenv("XDG_CACHE_HOME", test_path("cache"), true);
    g_autofree char *request =
        g_strdup_printf("{%s, 'json': '%s', " WORKLOAD "}", starts[_i], test_path("report"));
    ScsimCall *pending = NULL;
    pending =
        scsim_call_new(g_strdelimit(request, "'", '"'),
                       &(ScsimHooks){.data = (void *)&pending, .progress = cancel_on_progress});
    ScsimReport *report = scsim_call_run(pending);
    scsim_call_free(pending);
    ck_assert_str_eq(scsim_status(report), "cancelled");
    ck_assert_ptr_null(test_read("report"));
    scsim_free(report);
}

START_TEST(an_interrupted_search_writes_its_best_so_far)
{
    g_autofree char *request = g_strdup_printf(
        "{'command': 'tune', 'set': 'max_ids_per_partition=1', 'write': '%s', " WORKLOAD "}",
        test_path("tuned.yaml"));
    ScsimCall *to_cancel = NULL;
    ScsimCall *pending = to_cancel =
        scsim_call_new(g_strdelimit(request, "'", '"'),
                       &(ScsimHooks){.data = (void *)&to_cancel, .progress = cancel_once});
    ScsimReport *report = scsim_call_run(pending);
    scsim_call_free(pending);
    ck_assert_str_eq(scsim_status(report), "cancelled");
    ck_assert_double_eq(scsim_number(report, "groupings"), 1);
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "run tuned.yaml"), "step_seconds"),
                        scsim_number(report, "step_seconds"));
    scsim_free(report);
}

/* OpenMP's idle threads would not exist in the child, which would wait for them for ever. */
START_TEST(a_host_can_fork_after_a_call)
{
    const char *request =
        "{'command': 'run', 'threads': 2, 'set': 'machine.chips=2', " WORKLOAD "}";
    scsim_free(call(request, NULL));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(scsim_exit_code(call(request, NULL)));
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("library");
    TCase *tests = test_case(suite, "library");
    tcase_add_test(tests, it_gives_the_commands_report);
    tcase_add_loop_test(tests, a_refusal_is_a_report, 0, G_N_ELEMENTS(refusals));
    tcase_add_loop_test(tests, commands_take_a_workload_from_memory, 0, G_N_ELEMENTS(commands));
    tcase_add_loop_test(tests, a_bad_request_is_a_report, 0, G_N_ELEMENTS(bad_requests));
    tcase_add_loop_test(tests, a_call_can_be_cancelled, 0, 3);
    tcase_add_test(tests, an_interrupted_search_writes_its_best_so_far);
    tcase_add_test(tests, a_host_can_fork_after_a_call);
    return suite;
}
