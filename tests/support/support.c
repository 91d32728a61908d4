#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/base/status.h"

enum { TIMEOUT_SECONDS = 300 };

static char *program_folder; /* holds each test's folder */
static int *skipped;         /* shared with the tests' processes */

/* Keeps what tests need not free reachable, so that the leak checker reports only the product. */
static void *keep(void *memory)
{
    static GSList *kept;
    kept = g_slist_prepend(kept, memory);
    return memory;
}

TCase *test_case(Suite *suite, const char *name)
{
    TCase *added = tcase_create(name);
    tcase_set_timeout(added, TIMEOUT_SECONDS);
    suite_add_tcase(suite, added);
    return added;
}

const char *test_path(const char *name)
{
    if (g_path_is_absolute(name))
        return name;
    g_autofree char *folder = g_strdup_printf("%s/%d", program_folder, getpid());
    g_mkdir_with_parents(folder, 0700);
    return keep(g_build_filename(folder, name, NULL));
}

const char *test_write_bytes(const char *name, const void *data, size_t length)
{
    const char *path = test_path(name);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    g_autoptr(GError) error = NULL;
    g_file_set_contents_full(path, data, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
                             &error);
    assert_no_error(error);
    return path;
}

const char *test_write(const char *name, const char *text)
{
    return test_write_bytes(name, text, strlen(text));
}

const char *test_read(const char *name)
{
    char *text = NULL;
    g_file_get_contents(test_path(name), &text, NULL, NULL);
    return keep(text);
}

cJSON *test_read_json(const char *name)
{
    const char *text = test_read(name);
    ck_assert_msg(text != NULL, "%s was not written", name);
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    ck_assert_msg(json != NULL, "%s is not JSON: %.500s", name, text);
    return keep(json);
}

cJSON *test_json(const cJSON *root, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step != NULL; step++) {
        root = cJSON_IsArray(root) ? cJSON_GetArrayItem(root, (int)strtol(*step, NULL, 10))
                                   : cJSON_GetObjectItemCaseSensitive(root, *step);
        ck_assert_msg(root != NULL, "the JSON has no '%s' of %s", *step, path);
    }
    return (cJSON *)root;
}

double test_json_number(const cJSON *root, const char *path)
{
    const cJSON *member = test_json(root, path);
    ck_assert_msg(cJSON_IsNumber(member), "%s is not a number", path);
    return member->valuedouble;
}

const char *test_json_string(const cJSON *root, const char *path)
{
    const cJSON *member = test_json(root, path);
    ck_assert_msg(cJSON_IsString(member), "%s is not a string", path);
    return member->valuestring;
}

const char *test_source_path(const char *relative)
{
    return keep(g_canonicalize_filename(relative, SCSIM_SOURCE));
}

const char *test_build_path(const char *relative)
{
    return keep(g_canonicalize_filename(relative, SCSIM_BUILD));
}

const char *test_shared_path(const char *relative)
{
    g_autofree char *from_source = g_build_filename("../shared", relative, NULL);
    const char *path = test_source_path(from_source);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    test_skip("%s is absent", from_source);
    return NULL;
}

static char *format_text(const char *format, va_list arguments)
{
    return keep(g_strdup_vprintf(format, arguments));
}

void test_skip(const char *format, ...)
{
    static pid_t counted;
    if (counted == getpid())
        return;
    counted = getpid();
    ++*skipped;
    va_list arguments;
    va_start(arguments, format);
    printf("skipped: %s\n", format_text(format, arguments));
    va_end(arguments);
    fflush(stdout);
}

bool test_needs_mpi(void)
{
    if (SCSIM_HAS_MPI && keep(g_find_program_in_path("mpirun")) != NULL)
        return true;
    test_skip("scsim was built without MPI");
    return false;
}

TestRun test_shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *words[] = {"/bin/sh", "-c", format_text(format, arguments), NULL};
    va_end(arguments);
    char *out = NULL, *err = NULL;
    int status = 0;
    g_autoptr(GError) error = NULL;
    g_spawn_sync(test_path(""), words, NULL, G_SPAWN_DEFAULT, NULL, NULL, &out, &err, &status,
                 &error);
    assert_no_error(error);
    int exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return (TestRun){exit_code, keep(out), keep(err)};
}

TestRun test_scsim(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = format_text(format, arguments);
    va_end(arguments);
    return test_shell("scsim %s", line);
}

cJSON *test_scsim_json(int exit_code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = format_text(format, arguments);
    va_end(arguments);
    unlink(test_path(".report.json"));
    TestRun run = test_scsim("%s --json .report.json", line);
    ck_assert_msg(run.exit_code == exit_code, "scsim %.500s exited with %d, not %d: %.2000s", line,
                  run.exit_code, exit_code, run.err);
    return test_read_json(".report.json");
}

void test_assert_contains(const char *text, const char *part, const char *file, int line)
{
    ck_assert_msg(text != NULL && strstr(text, part) != NULL, "%s:%d: no '%.500s' in: %.2000s",
                  file, line, part, text != NULL ? text : "(null)");
}

void test_assert_error(const GError *error, int status, const char *part, const char *file,
                       int line)
{
    ck_assert_msg((int)sc_status_of(error) == status, "%s:%d: %s, not %s: %.2000s", file, line,
                  sc_status_name(sc_status_of(error)), sc_status_name((ScStatus)status),
                  error != NULL ? error->message : "no error");
    if (error != NULL)
        test_assert_contains(error->message, part, file, line);
}

void test_assert_exit(TestRun run, int code, const char *part, const char *file, int line)
{
    ck_assert_msg(run.exit_code == code, "%s:%d: exit code %d, not %d: %.2000s", file, line,
                  run.exit_code, code, run.err);
    test_assert_contains(run.err, part, file, line);
}

/* Tests keep what they allocate. The sanitizer still finds leaks in each scsim that they start,
 * and in the fuzz targets. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */

int main(void)
{
    program_folder = g_dir_make_tmp("scsim-test-XXXXXX", NULL);
    skipped =
        mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert(program_folder != NULL && skipped != MAP_FAILED);
    g_setenv("PATH", keep(g_strconcat(SCSIM_BUILD ":", g_getenv("PATH"), NULL)), true);
    /* CI runs as root, and may have fewer cores than a test has ranks. */
    g_setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", false);
    g_setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", false);
    g_setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", false);
    /* A misuse of GLib is a failure, in a test and in the programs that it runs. */
    g_setenv("G_DEBUG", "fatal-warnings", true);
    g_setenv("XDG_CACHE_HOME", SCSIM_BUILD "/cache", true); /* for the checkpoints of sweeps */
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);

    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    int passed = MAX(srunner_ntests_run(runner) - failed - *skipped, 0);
    srunner_free(runner);
    printf("tests: %d passed, %d failed, %d skipped\n", passed, failed, *skipped);

    char *remove[] = {"rm", "-rf", program_folder, NULL};
    g_spawn_sync(NULL, remove, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
    return failed > 0;
}
