/* Connects one call of the library to the process: its standard streams, a progress line, and
 * signals. */
#include <cJSON.h>
#include <errno.h>
#include <glib.h>
#include <locale.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/cli.h"

enum { EXIT_IO_ERROR = 1, EXIT_BAD_INPUT = 2, QUIET_US = 500000, INTERVAL_US = 200000 };

static _Atomic(ScsimCall *) running_call;
static int output_errno; /* of the first write to standard output that failed */

/* One line on a terminal, rewritten in place. */
static struct {
    GMutex lock;
    gint64 next_us;
    gint64 started_us; /* when the count last began again */
    int64_t done;
    bool is_shown;
} progress;

static void show_progress(void *data G_GNUC_UNUSED, const char *unit, int64_t done, int64_t total)
{
    if (!g_mutex_trylock(&progress.lock))
        return;
    gint64 now_us = g_get_monotonic_time();
    if (done < progress.done / 2 || progress.started_us == 0)
        progress.started_us = now_us;
    progress.done = done;
    if (now_us >= progress.next_us) {
        progress.next_us = now_us + INTERVAL_US;
        double seconds = (double)(now_us - progress.started_us) / G_USEC_PER_SEC;
        fprintf(stderr, "\r%s %" G_GINT64_FORMAT, unit, done);
        if (total > 0)
            fprintf(stderr, " of %" G_GINT64_FORMAT, total);
        if (done > 0 && total > done && seconds > 0)
            fprintf(stderr, ", about %.0f s left",
                    seconds * (double)(total - done) / (double)done + 0.5);
        fputs("\033[K", stderr);
        progress.is_shown = true;
    }
    g_mutex_unlock(&progress.lock);
}

static int print(void *data G_GNUC_UNUSED, ScsimChannel channel, const char *bytes, size_t length)
{
    g_mutex_lock(&progress.lock);
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
    FILE *stream = channel == SCSIM_STANDARD_OUTPUT ? stdout : stderr;
    int cause = fwrite(bytes, 1, length, stream) == length && fflush(stream) == 0 ? 0 : errno;
    if (stream == stdout && output_errno == 0)
        output_errno = cause;
    g_mutex_unlock(&progress.lock);
    return cause;
}

static bool read_line(void *data G_GNUC_UNUSED, char *line, size_t size)
{
    return fgets(line, (int)size, stdin) != NULL;
}

/* A handler may do very little, so a thread removes the temporary files. */
static sem_t signalled;
static atomic_int fatal_signal;

static void note_signal(int number)
{
    fatal_signal = number;
    sem_post(&signalled);
}

static GMutex ending; /* keeps the call from being freed under that thread */

static gpointer await_signals(gpointer data G_GNUC_UNUSED)
{
    for (;;) {
        if (sem_wait(&signalled) != 0)
            continue;
        const int number = fatal_signal;
        g_mutex_lock(&ending);
        if (running_call == NULL || number != SIGINT || !scsim_call_cancel(running_call)) {
            if (running_call != NULL)
                scsim_call_abandon(running_call, NULL);
            signal(number, SIG_DFL);
            kill(getpid(), number);
            pause();
        }
        g_mutex_unlock(&ending);
    }
    return NULL;
}

static void handle_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sem_init(&signalled, 0, 0);
    g_thread_unref(g_thread_new("signals", await_signals, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(fatal[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
    /* These become errors of the write. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* GLib calls g_error when the host refuses it memory or a thread. */
static void end_for_lack_of_resources(const char *domain G_GNUC_UNUSED,
                                      GLogLevelFlags level G_GNUC_UNUSED, const char *cause,
                                      gpointer data G_GNUC_UNUSED)
{
    char message[400];
    snprintf(message, sizeof message,
             "this host is out of memory or threads (%.200s)\n"
             "  try --timing-only, fewer --threads, or a smaller batch or machine",
             cause);
    if (running_call != NULL)
        scsim_call_abandon(running_call, message);
    fprintf(stderr, "error: %s\n", message);
    _exit(EXIT_IO_ERROR);
}

/* OpenMP and OpenBLAS call exit instead. */
static void end_if_a_library_exits(void)
{
    if (running_call != NULL)
        end_for_lack_of_resources(NULL, 0, "a library ended the process", NULL);
}

static int run_command(char **words, const ScsimHooks *lent)
{
    ScsimHooks hooks = lent != NULL ? *lent : (ScsimHooks){0};
    hooks.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    hooks.write = print;
    hooks.read_line = read_line;
    progress.next_us = g_get_monotonic_time() + QUIET_US;
    char *request = sc_cli_request(words);
    ScsimCall *call = scsim_call_new(request, &hooks);
    running_call = call;
    cJSON_free(request);
    ScsimReport *report = scsim_call_run(call);
    g_mutex_lock(&ending);
    running_call = NULL;
    g_mutex_unlock(&ending);
    scsim_call_free(call);
    int code = scsim_exit_code(report);
    scsim_free(report);
    return code;
}

static int dispatch(int argc, char **argv, const ScsimHooks *hooks)
{
    static const char *const help[] = {"--help", "-h", "help", NULL};
    if (argc < 2) {
        sc_cli_print_commands(true);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("scsim %s\n", scsim_version());
        return 0;
    }
    if (!g_strv_contains(help, argv[1])) {
        g_autofree char **words = g_new0(char *, argc);
        memcpy((void *)words, (void *)(argv + 1), (size_t)(argc - 1) * sizeof *words);
        return run_command(words, hooks);
    }
    if (argc > 2)
        return run_command((char *[]){argv[2], "--help", NULL}, hooks);
    sc_cli_print_commands(false);
    return 0;
}

static void prepare_process(void)
{
    /* Text is UTF-8, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Or loading it, to train a dense model, starts a thread per processor. */
    g_setenv("OPENBLAS_NUM_THREADS", "1", true);
    /* Open MPI would spend a fifth of a second looking for networks that one host does not need. */
    const char *ranks = g_getenv("OMPI_COMM_WORLD_SIZE");
    if (ranks != NULL && g_strcmp0(g_getenv("OMPI_COMM_WORLD_LOCAL_SIZE"), ranks) == 0)
        g_setenv("OMPI_MCA_pml", "ob1", false);
    /* Each step frees what the next needs again; returning it to the system costs page faults. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_TOP_PAD, 16 << 20);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, end_for_lack_of_resources,
                      NULL);
    g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, end_for_lack_of_resources, NULL);
    (void)atexit(end_if_a_library_exits);
    handle_signals();
}

int scsim_main(int argc, char **argv, const ScsimHooks *hooks)
{
    prepare_process();
    int code = dispatch(argc, argv, hooks);
    if (fflush(stdout) != 0 && output_errno == 0)
        output_errno = errno;
    if (code != 0 || output_errno == 0)
        return code;
    if (output_errno == EPIPE) { /* as in `scsim ... | head`, which needs no message */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    fprintf(stderr, "error: cannot write to standard output: %s\n", g_strerror(output_errno));
    return EXIT_IO_ERROR;
}
