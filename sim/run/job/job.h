/* A job: a program outside the simulator, such as a JAX script, that compiles operations for one
 * machine and launches them on its own arrays. It has no workload file and no batches of ours.
 *
 * A job does not say where its steps end, so a step ends when an operation comes again. */
#pragma once

#include "sim/run/run.h"

/* One pass of one stack, in the terms of jax-tpu-embedding's operations. Sizes are per device. */
typedef struct {
    ScPass pass;
    char *stack;
    char *source; /* the job's own line, for messages */
    int64_t device_rows, width, device_batch;
    int64_t max_ids_per_partition, max_unique_ids_per_partition;
    int64_t buffer_entries, row_pointers; /* the lengths of the CSR arrays */
    bool minibatching;
    ScQuantization quantization; /* of the forward pass */
    ScOptimizer optimizer;       /* of the backward pass */
    /* For the report alone; none, and 0, if they are not known. */
    ScTable *tables;
    int table_count;
    int64_t batch_size;
} ScEmbeddingOperation;

/* One device's arrays, each with the parts of its cores one after the other. */
typedef struct {
    const int32_t *row_pointers, *embedding_ids, *sample_ids;
    const float *gains;
    float *resident[SC_RESIDENT_TABLE_SHAPES]; /* the table and its slots */
    float *activations;                        /* or their gradients */
} ScDeviceArrays;

typedef struct {
    const ScDeviceArrays *devices;
    int minibatches;
    const float *hyperparameters;
    int hyperparameter_count;
    const ScStackNeed *need; /* as the job counted it before dropping IDs, or NULL */
} ScEmbeddingLaunch;

/* The job's memory for an external buffer: a part for each core, or each device if it is shared. */
typedef struct {
    const char *name;
    void *const *parts;
    int64_t bytes;
} ScJobBuffer;

typedef struct {
    const ScJobBuffer *buffers;
    int buffer_count;
    const int64_t *arguments;
    int argument_count;
} ScProgramLaunch;

typedef struct ScJob ScJob;

/* Of the workload, only its machine and its options count. Whatever is passed to a job, but for the
 * arrays of a launch, must outlive it. */
ScJob *sc_job_new(const ScWorkload *workload, const ScRunOptions *options);
void sc_job_free(ScJob *job);

/* Each returns the operation's number, or -1. A job stays usable after any failure. */
int sc_job_compile_embedding(ScJob *job, const ScEmbeddingOperation *operation, GError **error);
int sc_job_compile_program(ScJob *job, const ScOwnProgram *program, const char *text,
                           GError **error);

bool sc_job_launch_embedding(ScJob *job, int operation, const ScEmbeddingLaunch *launch,
                             GError **error);
bool sc_job_launch_program(ScJob *job, int operation, const ScProgramLaunch *launch,
                           GError **error);

/* The tile code that an operation runs; NULL if there is no such operation. */
const ScProgram *sc_job_code(const ScJob *job, int operation);

/* Takes what launches have printed since the last call, or returns NULL if that is nothing. */
char *sc_job_take_printed(ScJob *job);

/* Of char *, each only once: races, unused constants and the like. */
const GPtrArray *sc_job_warnings(const ScJob *job);

/* Ends the present step, so that a trace has all of them. */
void sc_job_end_step(ScJob *job);

/* Gives `use` the result so far, which lasts for that call only, and for each of its stacks a
 * GArray of the ScStackNeed of every batch. */
void sc_job_report(ScJob *job, void (*use)(void *data, ScResult *result, GArray *const *needs),
                   void *data);
