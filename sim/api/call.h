/* The state of one call, shared by the files of this folder. */
#pragma once

#include "sim/api/command.h"
#include "sim/api/scsim.h"

typedef struct ScOutputs ScOutputs;
typedef struct ScRanks ScRanks;

/* What scsim_call_cancel does. */
typedef enum {
    SC_CANCEL_FAILS,
    SC_CANCEL_FINISHES, /* the first request only sets `interrupted` */
    SC_CANCEL_PAUSES,   /* every request only sets `interrupted` */
} ScCancelAction;

struct ScsimCall {
    ScsimHooks hooks;
    ScCaller caller; /* for progress, cancellation and Arrow streams; its workloads point here */
    _Atomic ScCancelAction on_cancel;
    atomic_bool interrupted;

    cJSON *request;           /* NULL if it was not JSON */
    const ScCommand *command; /* NULL if it is unknown */
    GHashTable *options;      /* name -> GStrv, which is empty for a flag */
    int threads;              /* at least 1 */
    ScWorkloadFile *workload_file;

    ScRanks *ranks; /* NULL for one process */
    ScOutputs *outputs;
    ScDocument *document; /* for findings, data and warnings; the call adds the error */
    int printed_warnings;
    bool keeps_outputs; /* they are complete, so they are put in place even if the command fails */
};

/* Every command, in the order of --help, with the kinds of one after it. NULL-terminated. */
extern const ScCommand *const sc_commands[];

/* Of ScOption: the command's own, and the shared ones that it takes. */
GArray *sc_command_options(const ScCommand *command);

/* Fills in the command, the options and the threads. It reads as many options as it can, so that
 * even a refusal finds its --json. */
bool sc_request_read(ScCall *call, GError **error);

/* Takes over the document. `details` is as --details, for the report's text. */
ScsimReport *sc_report_of_document(ScDocument *document, ScStatus status, bool details);

/* ---- Printing, through the caller's hook. Only rank 0 prints. ---- */

/* To where the summary goes. */
void sc_call_print(ScCall *call, const char *text);

/* "error: TEXT" or the like, on standard error. */
void sc_call_tell(ScCall *call, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* ---- output.c ---- */

ScOutputs *sc_outputs_new(void);
void sc_outputs_free(ScOutputs *outputs);

/* The kind of output that has taken standard output, or -1. */
int sc_outputs_on_standard_output(const ScOutputs *outputs);

/* The stream of the JSON report, if one is open and may be written. */
FILE *sc_outputs_report(const ScOutputs *outputs);

/* These two act on every output but the report, which is written last since it says how they went.
 */
bool sc_outputs_commit(ScOutputs *outputs, GError **error);
void sc_outputs_discard(ScOutputs *outputs);
bool sc_outputs_commit_report(ScOutputs *outputs, GError **error);

/* Writes `report` unless it is NULL, removes the temporary files, and blocks all further use. */
void sc_outputs_abandon(ScCall *call, const char *report);

/* ---- ranks.c ---- */

/* Sets `call->ranks` if mpirun or srun started several processes. */
bool sc_ranks_start(ScCall *call, GError **error);
void sc_ranks_finish(ScRanks *ranks);

int sc_call_rank(const ScCall *call);
int sc_ranks_on_host(const ScRanks *ranks);

/* Gives every rank the error of the first that has one. Returns false if this rank has failed and
 * the others do not arrive within a few seconds, because they are busy or waiting for it. */
bool sc_ranks_share_error(ScRanks *ranks, GError **error);

/* Ends the whole MPI job. */
void sc_ranks_abort(ScCall *call, const GError *error);
