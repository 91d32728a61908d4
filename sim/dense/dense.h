/* The TensorCore's share of a step, in time: the dense layers, forward and (in
 * training) backward, the all-reduce of their gradients, and the tables placed there. Every chip
 * works on its own part of the batch. Values are the business of trainer.h. */
#pragma once

#include <glib.h>

#include "config/workload.h"
#include "sim/input/source.h"
#include "sim/machine/machine.h"

/* False if a step takes no TensorCore time. */
bool sc_dense_has_work(const ScWorkload *workload);

typedef struct ScDense ScDense;

/* The workload and the machine must outlive it. */
ScDense *sc_dense_new(const ScWorkload *workload, ScMachine *machine, GError **error);
void sc_dense_free(ScDense *dense);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScDense, sc_dense_free)

/* Starts one batch's work at `start` (no earlier than sc_machine_now) on every chip of this
 * process, beside whatever the cores run next. It emits the TensorCore's Steps and XLA Ops events.
 * The batch is read during the call only. */
void sc_dense_start_step(ScDense *dense, const ScBatch *batch, ScPicos start);

/* Runs the started step to its end, and returns when the last chip was done. Cores do not move. */
ScPicos sc_dense_finish_step(ScDense *dense);

typedef enum {
    SC_DENSE_FORWARD,
    SC_DENSE_BACKWARD,
    SC_DENSE_ALL_REDUCE,
    SC_DENSE_UPDATE,
    SC_DENSE_TABLES, /* lookups and gradient sums of the tables placed on the TensorCore */
    SC_DENSE_PHASE_COUNT
} ScDensePhase;

/* "all_reduce" */
const char *sc_dense_phase_name(ScDensePhase phase);

/* Of chip 0, summed over the finished steps; zero in a process that does not hold that chip. */
typedef struct {
    double seconds[SC_DENSE_PHASE_COUNT];
    double flops; /* of the matrix products, without padding */
    uint64_t hbm_bytes, link_bytes;
} ScDenseTotals;

ScDenseTotals sc_dense_totals(const ScDense *dense);
