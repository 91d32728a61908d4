/* Checks and runs a workload, of embeddings or of a user's own program. Both always give a result,
 * whose `error` says how it went, because a refusal has a report too. */
#pragma once

#include "sim/run/result.h"

/* Where a run's values go. Rows are f32, of the table's own width. Under MPI every rank must have
 * one if any has, and each gets the same calls. */
typedef struct {
    /* One feature's [batch_size][rows_per_sample][width], step after step. */
    bool (*activations)(void *data, int feature, const float *values, GError **error);
    /* After training: each table's rows in order, `count` at a time. */
    bool (*table_rows)(void *data, int table, const float *values, int64_t count, GError **error);
    void *data;
} ScValueSink;

typedef struct {
    int threads; /* host threads, at least 1; no result depends on them */
    bool timing_only, verify, profile;
    bool report_races;    /* list them, at no cost in cycles, and let the program go on */
    bool portable;        /* leave the host's AVX2 unused */
    bool start_up;        /* also time the filling of the tables, which no step depends on */
    int64_t sample_steps; /* simulate only this many, and estimate the rest; 0 for all */
    const ScSink *sink;
    const ScValueSink *values;
    const ScObserver *observer; /* sees the run too, before the workload's `checks:` do */
    const ScCluster *cluster;
    ScCompiler *compiler;     /* one to reuse, or NULL */
    const ScStacks *resolved; /* of an equal workload, whose `auto` limits to take; or NULL */
    ScBatch **first_batch;    /* if not NULL, receives the first batch that is simulated, to free */
    ScBatch *only_batch; /* if not NULL, the only step, from an earlier run under these limits */
    /* Called now and then with the steps done, and their share of the run: negative if its end is
     * not known. False cancels the run. */
    bool (*progress)(void *data, double steps, double share);
    void *progress_data;
} ScRunOptions;

/* Compiles or assembles only, and finds the headroom. Reads data only for `auto` limits. */
ScResult *sc_simulate_check(const ScWorkload *workload, int threads);

ScResult *sc_simulate(const ScWorkload *workload, const ScRunOptions *options);
