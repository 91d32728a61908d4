/* Runs many variants of one workload, on threads. They share the parsed file, each thread's
 * assembled programs, and what passes over the data have found. */
#pragma once

#include "sim/base/caller.h"
#include "sim/explore/search/point.h"

typedef enum {
    SC_DEPTH_FIT, /* compile only */
    SC_DEPTH_TIMING_ONLY,
    SC_DEPTH_TIMING, /* without values, unless the workload trains on labels */
    SC_DEPTH_VALUES,
} ScDepth;

typedef struct {
    const ScWorkloadFile *document;
    const char *const *settings; /* that all variants start from, or NULL */
    int threads;
    const ScCaller *caller; /* or NULL */
    int64_t sample_steps;   /* as in ScRunOptions */
} ScExploration;

typedef struct ScExplorer ScExplorer;

/* One thread's share of an explorer. */
typedef struct {
    ScExplorer *explorer;
    ScCompiler *compiler;
    int threads; /* for the job in hand: more than one if there are fewer jobs than threads */
} ScWorker;

ScExplorer *sc_explorer_new(const ScExploration *exploration);
void sc_explorer_free(ScExplorer *explorer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScExplorer, sc_explorer_free)

/* Calls `job` once for each index below `count`, and returns when all have ended. After a
 * cancellation the jobs that are left are still called, and their runs fail at once. `unit` names
 * the jobs for progress, or is NULL to show none. */
void sc_explorer_each(ScExplorer *explorer, const char *unit, int64_t count,
                      void (*job)(ScWorker *worker, int64_t index, void *data), void *data);

/* `changes` are KEY=VALUE, NULL-terminated or NULL, and follow the exploration's own settings. The
 * workload reads data only while the explorer lasts. */
ScWorkload *sc_explorer_workload(const ScExplorer *explorer, char **changes, GError **error);

ScPoint sc_worker_evaluate(ScWorker *worker, char **changes, ScDepth depth);

/* One variant, on all of the threads. */
ScPoint sc_explorer_evaluate(ScExplorer *explorer, char **changes, ScDepth depth);

/* What the data needs of each of the stacks, which are those of `changes`. The explorer owns it. */
const ScStackNeed *sc_worker_needs(ScWorker *worker, char **changes, const ScStacks *stacks,
                                   GError **error);

/* Refuses data that can be read only once. */
bool sc_check_repeatable(const ScWorkload *workload, GError **error);

/* `first` and then `second`, either of which may be NULL. For g_strfreev. */
char **sc_settings_join(const char *const *first, char **second);
