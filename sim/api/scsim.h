/* libscsim: every scsim command as a call from C or C++. Link with
 * `pkg-config --cflags --libs scsim`.
 *
 * A call takes a request and gives a report, both as JSON. The library never prints or exits, and
 * keeps nothing between calls, so several threads may make calls at once. */
#ifndef SCSIM_H
#define SCSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Reports. Their strings last until the report is freed. ---- */

typedef struct ScsimReport ScsimReport;

void scsim_free(ScsimReport *report);

/* "ok", "bad_input", "spmem_overflow", "cancelled" and so on, as in the JSON report. */
const char *scsim_status(const ScsimReport *report);

/* The exit code that the command line gives for that status. */
int scsim_exit_code(const ScsimReport *report);

/* The cause and the way out; NULL if the status is "ok". */
const char *scsim_error(const ScsimReport *report);

/* A number of the JSON report, such as "step_seconds" or "stacks.0.dropped_ids"; NaN if it has no
 * such number. */
double scsim_number(const ScsimReport *report, const char *path);

/* The whole report, as --json writes it. */
const char *scsim_json(const ScsimReport *report);

/* The summary that the command prints. It may be empty. */
const char *scsim_text(const ScsimReport *report);

/* The report as one offline page. A run's page has its timeline only if the request has "html" or
 * "keep_html". */
const char *scsim_html(const ScsimReport *report);

/* The report's tables, for data frames, as JSON: {"NAME": {"heading", "columns", "rows"}}. */
const char *scsim_tables(const ScsimReport *report);

/* ---- The short way to run or check a workload file ---- */

enum {
    SCSIM_CHECK_ONLY = 1 << 0,  /* as `scsim check`: compile, and do not simulate */
    SCSIM_TIMING_ONLY = 1 << 1, /* the same cycles, without computing values */
    SCSIM_VERIFY = 1 << 2       /* compare values with the plain reference */
};

/* As `scsim run`. `settings` is NULL or a NULL-terminated list of KEY=VALUE, as for --set.
 * `threads` of 0 uses every core. It always returns a report, which also says why a workload was
 * refused. */
ScsimReport *scsim_run(const char *workload_path, const char *const *settings, unsigned flags,
                       int threads);

/* ---- Any command ---- */

struct ArrowArrayStream; /* of Arrow's C stream interface */

typedef enum { SCSIM_STANDARD_OUTPUT, SCSIM_STANDARD_ERROR } ScsimChannel;

/* What a caller can lend to a call. Any member may be NULL. The functions may be called on any
 * thread, and `progress` and `open_stream` on several at once. */
typedef struct {
    void *data; /* passed to each function */

    /* `done` of `total` things, such as steps or points. A `total` of 0 is unknown. */
    void (*progress)(void *data, const char *unit, int64_t done, int64_t total);

    /* Opens a data path that the library cannot read itself: Parquet, or a name that starts with
     * "arrow:" and stands for data in the caller's memory. Each call must start a new stream at the
     * first row, as some commands read the data more than once. `columns` is a NULL-terminated list
     * of those that are needed, or NULL for all. The library releases the stream.
     * Returns NULL, or why it failed, as text that lasts until the call is freed. */
    const char *(*open_stream)(void *data, const char *path, const char *const *columns,
                               struct ArrowArrayStream *stream);

    /* Receives what the command line prints: the summary, warnings, the error, and any output named
     * "-". Returns 0, or an errno. */
    int (*write)(void *data, ScsimChannel channel, const char *bytes, size_t length);

    /* Reads one of the debugger's commands into `line`. Returns false at the end of the input. */
    bool (*read_line)(void *data, char *line, size_t size);
} ScsimHooks;

typedef struct ScsimCall ScsimCall;

/* `request` is a JSON object, such as
 *
 *     {"command": "run", "arguments": ["shop.yaml"], "set": ["machine.chips=4"], "verify": true}
 *
 * Each option of the command line is a member, with _ for -. A flag is true or false, a repeatable
 * option is a list, and any other is a string or a number. A null member is left out. Also:
 *
 *     "workload"     the workload itself, as an object or as YAML text. The argument is then
 *                    optional: it names the workload in messages, and its folder anchors paths.
 *     "keep_html"    true to record a run's timeline, for scsim_html.
 *     "mpi"          true to divide the work among the ranks, if mpirun or srun started the
 *                    process. MPI allows that for only one call in a process.
 *     "interactive"  true if a person types the debugger's commands.
 *     "usage_error"  a mistake that the caller found in a command line, to be reported as such.
 *
 * The request and the hooks are copied. `hooks` may be NULL. */
ScsimCall *scsim_call_new(const char *request, const ScsimHooks *hooks);

/* Does the work, once. It always returns a report, which the caller frees. Output files are put in
 * place only at the end. */
ScsimReport *scsim_call_run(ScsimCall *call);

/* Asks a call to stop soon, with the status "cancelled". It is safe from any thread and from a
 * signal handler. Returns true if the command has a use of its own for the request: `tune` then
 * reports the best settings so far, and the interactive debugger returns to its prompt. */
bool scsim_call_cancel(ScsimCall *call);

/* For a process that is about to end while the call is running, from any thread. It removes the
 * call's temporary files. If `cause` is not NULL, it also writes the request's JSON report, as an
 * "io_error" with that message. The call cannot finish afterwards. */
void scsim_call_abandon(ScsimCall *call, const char *cause);

void scsim_call_free(ScsimCall *call);

/* Every command with its options and help, as a report: `commands` is a list of {name, arguments,
 * summary, details, example, options: [{name, letter, value, repeatable, help}]}. */
ScsimReport *scsim_commands(void);

const char *scsim_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
