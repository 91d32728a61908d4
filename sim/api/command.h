/* A command is one file in this folder that defines sc_command_NAME.
 *
 * scsim_call_run checks the request against the command's options and calls `run`, which fills the
 * call's document. If that succeeds, the outputs that it opened are put in place; if not, they are
 * discarded. Either way the document is rendered as the report. */
#pragma once

#include <stdio.h>

#include "config/workload.h"
#include "sim/base/caller.h"
#include "sim/base/status.h"
#include "sim/machine/cluster.h"
#include "sim/report/document.h"

typedef struct ScsimCall ScCall;

typedef struct {
    const char *name;  /* as on the command line: "timing-only" */
    const char *value; /* "FILE", or NULL for a flag */
    const char *help;
    bool repeatable;
    char letter; /* of its short form, or 0 */
} ScOption;

#define SC_OPTION(name_, value_, help_, ...)                                                       \
    {                                                                                              \
        .name = (name_), .value = (value_), .help = (help_), __VA_ARGS__                           \
    }

enum {
    SC_TAKES_SET = 1 << 0,
    SC_TAKES_THREADS = 1 << 1,
    SC_TAKES_HTML = 1 << 2, /* --html FILE, to which the call renders the document */
    SC_USES_RANKS = 1 << 3, /* runs on every MPI rank; other commands run on rank 0 alone */
};

typedef struct {
    const char *name;      /* a kind of a command has two words: "probe hbm" */
    const char *arguments; /* "WORKLOAD.yaml" */
    const char *summary;   /* one line, no full stop */
    const char *details;   /* more for --help and the manual page, or NULL */
    const char *example;   /* whole command lines, one per line */
    unsigned flags;
    int min_arguments, max_arguments; /* a maximum of -1 is any number */
    const ScOption *options;          /* its own, ending in {0}; or NULL. All take --json. */
    bool (*run)(ScCall *call, GError **error); /* NULL for a command that has kinds */
} ScCommand;

/* ---- The request ---- */

/* What is not an option. NULL-terminated. */
const char *const *sc_call_arguments(const ScCall *call);

bool sc_call_flag(const ScCall *call, const char *option);

/* NULL if the option was not given. A number in the request comes as text too. */
const char *sc_call_text(const ScCall *call, const char *option);

/* Of a repeatable option, such as "set". NULL-terminated, and empty if it was not given. */
const char *const *sc_call_list(const ScCall *call, const char *option);

/* A whole number from `least` to `most`. Leaves `number` as it is if the option was not given. */
bool sc_call_number(const ScCall *call, const char *option, int64_t least, int64_t most,
                    int64_t *number, GError **error);

/* The MPI ranks, or NULL if there is one process. */
const ScCluster *sc_call_cluster(const ScCall *call);

/* ---- The workload ---- */

/* The request's "workload", or else its first argument, parsed. The call owns it. */
const ScWorkloadFile *sc_call_workload_file(ScCall *call, GError **error);

/* That file with --set applied, and passed to sc_call_use_workload. The caller frees it. */
ScWorkload *sc_call_workload(ScCall *call, GError **error);

/* Reports a workload's warnings, and keeps outputs from overwriting any file that it names. */
bool sc_call_use_workload(ScCall *call, const ScWorkload *workload, GError **error);

/* ---- Outputs. Each is written whole or not at all. ---- */

/* An output replaces only an empty file, or one of its own kind. */
typedef enum {
    SC_OUTPUT_REPORT,
    SC_OUTPUT_PAGE,
    SC_OUTPUT_TRACE,
    SC_OUTPUT_SWEEP_CSV,
    SC_OUTPUT_DRAFT,
    SC_OUTPUT_TUNED,
    SC_OUTPUT_HISTOGRAMS,
    SC_OUTPUT_LIMITS,
    SC_OUTPUT_FDO,
    SC_OUTPUT_TILE_CODE,
    SC_OUTPUT_LISTING,
    SC_OUTPUT_ARRAY,
} ScOutputKind;

/* Sets `*stream` to one that the command writes to, unchecked, and leaves open: errors show when
 * the call ends. A NULL path gives a NULL stream, and "-" is standard output. Open outputs before
 * the work, so that a bad path is refused early. */
bool sc_call_open(ScCall *call, const char *path, ScOutputKind kind, FILE **stream, GError **error);

/* An empty folder to fill, whose files will move into `path`. Other files there stay. */
const char *sc_call_open_folder(ScCall *call, const char *path, GError **error);

/* Declares an input, or a glob of them. No output may be one, whichever is named first. */
bool sc_call_protect(ScCall *call, const char *input, GError **error);
