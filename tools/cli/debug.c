/* scsim debug: connects the debugger to the terminal, or to a script on standard input. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "sim/debug/debugger.h"
#include "tools/cli/own_program.h"

static const char prompt[] = "(scsim) ";

static ScProgramFlags flags;
static volatile sig_atomic_t interrupts;

static const GOptionEntry options[] = {SC_PROGRAM_OPTIONS(flags), {0}};

typedef struct {
    FILE *out;
    bool interactive;
    int line, first_wrong_line;
} Terminal;

static char *read_line(void *data)
{
    Terminal *terminal = data;
    if (terminal->interactive)
        fputs(prompt, terminal->out);
    fflush(terminal->out);
    char text[SC_MAX_LINE_BYTES];
    if (fgets(text, sizeof text, stdin) == NULL)
        return NULL;
    interrupts = 0;
    terminal->line++;
    /* A script's output reads as a session would. */
    if (!terminal->interactive && *g_strstrip(text) != '\0')
        fprintf(terminal->out, "%s%s\n", prompt, text);
    return g_strdup(text);
}

static void write_text(void *data, const char *text)
{
    fputs(text, ((Terminal *)data)->out);
}

static void complain(void *data, const char *message)
{
    Terminal *terminal = data;
    fflush(terminal->out);
    fprintf(stderr, "error: %s\n", message);
    if (terminal->first_wrong_line == 0)
        terminal->first_wrong_line = terminal->line;
}

static void note_interrupt(G_GNUC_UNUSED int number)
{
    interrupts = 1;
}

static bool interrupted(G_GNUC_UNUSED void *data)
{
    return interrupts != 0;
}

static bool run(ScInvocation *invocation, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_cli_program_workload(invocation, &flags, error);
    if (workload == NULL)
        return false;
    if (g_ptr_array_find_with_equal_func(workload->inputs, "-", g_str_equal, NULL)) {
        g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                            "the debugger reads its commands from standard input, so the data must "
                            "be a file");
        return false;
    }
    Terminal terminal = {.out = invocation->text, .interactive = isatty(STDIN_FILENO) != 0};
    if (terminal.interactive) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
                  NULL);
        sigset_t interrupt; /* which main has blocked, for the thread that removes outputs */
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
        fputs("`help` lists the commands; Ctrl-C stops a running machine.\n", terminal.out);
    }
    const ScConsole console = {read_line, write_text, complain, interrupted, &terminal};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    bool ok = sc_debug(workload, &console, warnings, error);
    fflush(terminal.out);
    for (guint i = 0; i < warnings->len; i++)
        sc_invocation_warn(invocation, "%s", (char *)warnings->pdata[i]);
    if (!ok || terminal.interactive || terminal.first_wrong_line == 0)
        return ok;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "line %d of the script was not carried out",
                terminal.first_wrong_line);
    return false;
}

const ScCommand sc_command_debug = {
    .name = "debug",
    .arguments = "PROGRAM.s|WORKLOAD.yaml",
    .summary = "Step through a program or an embedding workload's kernels",
    .details =
        "It stops before the first instruction, and reads commands from standard input: break, "
        "watch,\ncontinue, step, next, print, registers, streams, tile, sequencer, quit and "
        "more, which `help` lists.",
    .example = "scsim debug workloads/kernels/histogram.yaml\n"
               "printf 'break count\\ncontinue\\nstep 9\\nregisters\\n' | scsim debug "
               "workloads/kernels/histogram.s",
    .flags = SC_TAKES_SET | SC_TAKES_JSON,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
