/* Adds up the steps of a run, and completes the result from them and from the machine. */
#pragma once

#include "sim/host/partition.h"
#include "sim/run/measure.h"
#include "sim/run/tables.h"

/* What one step took. */
typedef struct {
    int64_t number;
    double weight; /* the steps that it stands for */
    ScPicos phases[SC_PHASE_COUNT];
} ScStepTimes;

typedef struct ScTally ScTally;

ScTally *sc_tally_new(ScResult *result);
void sc_tally_free(ScTally *tally);

void sc_tally_load(ScTally *tally, const ScBatch *batch, const ScPartitioned *partitioned);
void sc_tally_step(ScTally *tally, const ScStepTimes *step);

void sc_tally_finish(ScTally *tally, const ScMachine *machine, const ScTables *tables);

/* What ends a pipelined cycle: the two sides meet, and a TensorCore operation turns the loop. */
double sc_barrier_seconds(const ScWorkload *workload);
