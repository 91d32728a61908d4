/* What one stack's launches add up to over a run. */
#pragma once

#include "sim/run/measure.h"

typedef struct {
    int cores;
    ScPassResult passes[SC_PASS_COUNT];
    uint64_t *sent, *owned; /* entries, by core */
    uint64_t *load;         /* entries, [source core][owner core]; NULL on a large machine */
    uint64_t entries;       /* before dropping */
    double ids, id_columns; /* lookups, and the same counted by their tables' true widths */
    uint64_t rows_moved[SC_RESIDENT_COUNT]; /* by streams, to and from the table and its slots */
} ScTally;

void sc_tally_init(ScTally *tally, int cores);
void sc_tally_clear(ScTally *tally);

/* Counts the partitions in a batch's CSR buffers. */
void sc_tally_batch(ScTally *tally, const ScStackBatch *batch);
/* At the end of a run whose ranks each had the buffers of their own cores. */
void sc_tally_add_ranks(ScTally *tally, const ScCluster *cluster);

/* Completes the result of a stack, whose `need` must be set, and adds it to the result's traffic
 * and balance. Call sc_runner_read first. */
void sc_tally_read(const ScTally *tally, int stack, ScResult *result);
