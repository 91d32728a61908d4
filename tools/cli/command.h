/* A command of the scsim program: one file, tools/cli/NAME.c, that defines sc_command_NAME.
 *
 * main parses the options and calls `run`. If that succeeds, it commits the outputs that the
 * command opened; if not, it discards them and prints the error. Either way it writes the JSON
 * report, with `status`, `warnings` and `error`, and exits with the status's code. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdio.h>

#include "config/workload.h"
#include "sim/base/status.h"

typedef struct {
    char **arguments; /* what is not an option; NULL-terminated */
    int argument_count;
    char **settings; /* of --set; NULL-terminated, or NULL */
    char *json_path; /* NULL if no report is wanted */
    int threads;     /* at least 1 */
    cJSON *report;   /* begins with format, status and warnings; the command adds its fields */
    FILE *text;      /* for the reader: standard output, until an output of `-` takes that */
} ScInvocation;

enum {
    SC_TAKES_SET = 1 << 0,
    SC_TAKES_JSON = 1 << 1,
    SC_TAKES_THREADS = 1 << 2,
    SC_TAKES_ALL = SC_TAKES_SET | SC_TAKES_JSON | SC_TAKES_THREADS,
    SC_USES_RANKS = 1 << 3, /* runs on every MPI rank; other commands run on rank 0 alone */
};

typedef struct ScCommand {
    const char *name;
    const char *arguments; /* "WORKLOAD.yaml" */
    const char *summary;   /* one line, no full stop */
    const char *details;   /* more for --help and the manual page, or NULL */
    const char *example;   /* whole command lines, one per line */
    unsigned flags;
    int min_arguments, max_arguments; /* a maximum of -1 is any number */
    /* Its own options, or NULL. Take text as G_OPTION_ARG_FILENAME, which ignores the locale. */
    const GOptionEntry *options;
    bool (*run)(ScInvocation *invocation, GError **error);
    /* NULL, or a NULL-terminated list of kinds with options of their own, named as "probe hbm".
     * The command itself then has no `run`. */
    const struct ScCommand *const *subcommands;
} ScCommand;

/* Every command, NULL-terminated. */
extern const ScCommand *const sc_commands[];

/* Loads the first argument with the settings, reports its warnings, and protects it and every file
 * that it names from being overwritten. */
ScWorkload *sc_invocation_workload(ScInvocation *invocation, GError **error);

/* The same, also giving the parsed file, from which variants can be made. */
ScWorkload *sc_invocation_document(ScInvocation *invocation, ScWorkloadFile **document,
                                   GError **error);

/* The same reporting and protection, for a workload that the command made itself. */
bool sc_invocation_use_workload(ScInvocation *invocation, const ScWorkload *workload,
                                GError **error);

/* To standard error and the report's `warnings`, once for each text. */
void sc_invocation_warn(ScInvocation *invocation, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Moves the members of `object` into the report, and frees it. Its `warnings` are passed to
 * sc_invocation_warn; `format`, `status` and `error` are left to main. */
void sc_invocation_add_report(ScInvocation *invocation, cJSON *object);

/* Shows "step 3 of 16, 2.10 s left" on standard error, if that is a terminal and the command has
 * run for a while. `total` may be 0: unknown. Cheap, and safe from any thread. */
void sc_progress(const char *unit, int64_t done, int64_t total);

/* Call it before printing results. */
void sc_progress_clear(void);
