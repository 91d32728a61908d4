/* A machine that runs launches step by step, and the account of where its time goes. Workloads,
 * users' programs and running jobs all launch through it, so they share one step time:
 *
 *     sparse work + dense work, or with pipelining the longer of the two plus a barrier,
 *     and never less than the hosts need to supply a batch.
 *
 * Filling and draining the pipeline count toward the run's seconds, and not toward its step. */
#pragma once

#include "sim/feed/feed.h"
#include "sim/run/measure.h"
#include "sim/run/run.h"

typedef struct ScRunner ScRunner;

typedef struct {
    int64_t number;
    int64_t ordinal;    /* among the steps that are simulated */
    double weight;      /* the steps that it stands for: 1 unless sampling */
    ScHostBatch *batch; /* NULL unless a workload's data gave it one */
    ScPicos phases[SC_PHASE_COUNT];
} ScStep;

/* How a launch is accounted for. */
typedef struct {
    ScPass pass;
    int stack;           /* -1 for a user's program */
    bool prepared_early; /* while the launch before it runs, which hides that much of its cost */
    ScPassResult *total; /* has the launch added to it; may be NULL */
} ScLaunchRole;

/* Builds the workload's machine, under its `checks:`. Both arguments must outlive the runner. */
ScRunner *sc_runner_new(const ScWorkload *workload, const ScRunOptions *options);
void sc_runner_free(ScRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScRunner, sc_runner_free)

ScMachine *sc_runner_machine(const ScRunner *runner);
bool sc_runner_is_timing_only(const ScRunner *runner);

ScStep sc_runner_begin_step(ScRunner *runner, int64_t number, double weight);
void sc_runner_end_step(ScRunner *runner, const ScStep *step);

/* Waits out the cost of launching, and then runs the program on every core. */
bool sc_runner_launch(ScRunner *runner, ScStep *step, const ScLaunch *launch, ScLaunchRole role,
                      GError **error);

/* Fails, naming the instruction, if checks.nan has seen a NaN in any launch so far. */
bool sc_runner_check_nans(const ScRunner *runner, GError **error);

/* Takes what the last launch printed, making the string only if there is something, and its
 * warnings and races. `warnings` is of char *, and gets each only once. */
void sc_runner_collect_messages(ScRunner *runner, GString **printed, GPtrArray *warnings);

/* Adds time that passed outside a launch to a step. */
void sc_runner_record(ScRunner *runner, ScStep *step, ScPhase phase, ScPicos start, ScPicos end);

/* Puts a slice from `start` until now on every core's track of steps. */
void sc_runner_trace_step(const ScRunner *runner, const char *name, int64_t number, ScPicos start);

/* Sets the result's times, traffic and balance, from the steps that have ended and from `open`, a
 * step that has not, unless it is NULL. The result's `steps` must be set. The run may go on. */
void sc_runner_read(const ScRunner *runner, const ScStep *open, ScResult *result);

/* After that, for a sampled run: stretches the totals over the steps that were not simulated.
 * `work_factor` is the work of all steps against that of the simulated ones. */
void sc_runner_extrapolate(const ScRunner *runner, double work_factor, ScResult *result);

/* What ends a pipelined period: a barrier between the two sides, and a TensorCore launch. */
double sc_barrier_seconds(const ScWorkload *workload);

/* Reports progress; fails if the caller has cancelled the run. A negative share is unknown. */
bool sc_run_progress(const ScWorkload *workload, const ScRunOptions *options, double steps,
                     double share, GError **error);
