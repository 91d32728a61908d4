/* Compares the machine with the plain reference, pass by pass.
 *
 * Once an updated row has been found right, the reference carries on from the machine's own bits.
 * So each comparison covers one pass, and the same tight tolerance holds in the thousandth step as
 * in the first, even where an optimizer would magnify a rounding from step to step. */
#pragma once

#include "sim/machine/cluster.h"
#include "sim/verify/reference.h"

typedef struct {
    bool done;
    uint64_t activations, table_values; /* numbers compared */
    uint64_t mismatches;
    uint64_t not_finite; /* those of the mismatches that are infinite or NaN, which prove nothing */
    double worst_error;  /* relative to the magnitudes of the value's terms */
    double tolerance;
} ScVerification;

/* Reads the weights and slots of some rows of a table from the machine. */
typedef void (*ScRowReader)(const void *data, int table, const int32_t *ids, int64_t count,
                            float *states);

typedef struct ScVerifier ScVerifier;

/* Fails if the reference cannot check this workload, or there is nothing to compare. */
bool sc_verifier_accepts(const ScStacks *stacks, GError **error);

/* `weights` is by table. */
ScVerifier *sc_verifier_new(const ScWorkload *workload, const ScWeights *const *weights,
                            ScRowReader read_rows, const void *data);
void sc_verifier_free(ScVerifier *verifier);

/* Call each straight after that pass, for every table that is in a stack. The second sorts
 * `lookups`, and every process of a cluster must make the same calls. */
void sc_verify_forward(ScVerifier *verifier, int table, int64_t step, const GArray *lookups,
                       float *const *activations);
void sc_verify_backward(ScVerifier *verifier, int table, int64_t step, GArray *lookups,
                        float *const *gradients);

/* After the run, for each row that the machine wrote: no step that did not use it changed it. */
void sc_verify_written_row(ScVerifier *verifier, int table, int32_t id, const float *actual);

/* Fails with SC_STATUS_MISMATCH, naming the first value that is wrong. */
bool sc_verifier_finish(ScVerifier *verifier, const ScCluster *cluster, ScVerification *summary,
                        GError **error);
