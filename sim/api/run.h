/* What the commands that simulate share: run, exec, sweep and tune. */
#pragma once

#include "sim/api/call.h"
#include "sim/explore/search/explorer.h"
#include "sim/report/trace.h"
#include "sim/run/run.h"

/* For variants of the call's workload, which must have been loaded. */
static inline ScExploration sc_call_exploration(ScCall *call, int64_t sample_steps)
{
    return (ScExploration){call->workload_file, sc_call_list(call, "set"), call->threads,
                           &call->caller, sample_steps};
}

/* What --trace and --xprof ask for. */
typedef struct {
    ScTrace *trace;             /* NULL without either */
    const char *profile_folder; /* NULL without --xprof, and on ranks other than 0 */
} ScTracing;

/* Cores numbered below `detail_cores` get tracks for their tiles. The caller frees the trace. */
bool sc_call_open_trace(ScCall *call, const ScMachineConfig *machine, int detail_cores,
                        ScTracing *tracing, GError **error);

/* Completes the trace, writes the buffers of a user's own program, and gives the run's error. */
bool sc_call_end_run(ScCall *call, const ScResult *result, const ScTracing *tracing,
                     GError **error);

/* Keeps outputs from overwriting the files that a user's own program includes. */
bool sc_call_protect_program(ScCall *call, const ScWorkload *workload, GError **error);

/* ---- dump.c: values as npy files ---- */

/* After a run of a user's own program: writes each buffer that has a `to`, and with --dump, every
 * one as NAME.npy in that folder. */
bool sc_call_write_buffers(ScCall *call, const ScResult *result, GError **error);

/* A folder with activations/FEATURE.npy and, after training, tables/TABLE.npy. The files grow as
 * the run goes on, so they need not fit in memory. */
typedef struct ScDump ScDump;

/* Refuses a dump that is known to be too large. */
ScDump *sc_dump_open(ScCall *call, const ScWorkload *workload, const char *path, GError **error);
void sc_dump_free(ScDump *dump);
const ScValueSink *sc_dump_sink(const ScDump *dump);
