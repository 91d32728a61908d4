/* A job's stacks. A job compiles each pass on its own, and knows a stack only by its name. Here a
 * forward and a backward pass with one name and the same shapes are planned together, as a
 * workload's stack is, so that both run the same tile code. */
#pragma once

#include "sim/run/device.h"
#include "sim/run/job/job.h"

/* The workload and stacks that plans and reports expect, made up from a job's operations. */
typedef struct {
    ScWorkload workload;
    ScStacks stacks;
} ScJobOutline;

/* One pairing of passes, with its plan. Either pass may be NULL. */
typedef struct {
    const ScEmbeddingOperation *passes[SC_PASS_COUNT];
    ScJobOutline outline;
    ScPlan *plan;  /* of one stack */
    bool accepted; /* it has been found to fit */
} ScCompiledStack;

/* The outline points into itself, so it must not move. */
void sc_job_outline_init(ScJobOutline *outline, const ScWorkload *workload,
                         ScCompiledStack *const *stacks, int count);
void sc_job_outline_clear(ScJobOutline *outline);

typedef struct {
    const char *name;
    const char *first_table;  /* its name, or the stack's if the job does not say */
    GPtrArray *compiled;      /* of ScCompiledStack, which it owns */
    ScCompiledStack *current; /* the one last compiled or launched, which holds HBM; or NULL */
    ScDeviceStack *device;    /* of `current`; NULL until the job lays out its HBM */

    ScTally tally;
    GArray *needs; /* of ScStackNeed, for each batch */
    int minibatches;
    int64_t last_steps[SC_PASS_COUNT]; /* in which each pass ran, or -1 */
} ScJobStack;

ScJobStack *sc_job_stack_new(const ScEmbeddingOperation *operation, int cores);
void sc_job_stack_free(ScJobStack *stack);

/* Whether two operations of one stack would run the same code. */
bool sc_operations_equal(const ScEmbeddingOperation *a, const ScEmbeddingOperation *b);

/* Plans the operation, with the stack's current other pass if that has its shapes. The plan need
 * not fit; an error means that the shapes are wrong or the code does not assemble. */
ScCompiledStack *sc_job_stack_compile(ScJobStack *stack, ScCompiler *compiler,
                                      const ScWorkload *workload,
                                      const ScEmbeddingOperation *operation, GError **error);

/* Gives `current` its HBM. */
void sc_job_stack_place(ScJobStack *stack, ScRunner *runner);

/* Runs a pass of `current`, which must be placed, on a batch from sc_csr_import. It sets the
 * request's minibatches. */
bool sc_job_stack_launch(ScJobStack *stack, ScStep *step, ScPassRequest request,
                         const ScStackBatch *batch, const ScEmbeddingLaunch *launch,
                         GError **error);

/* Sets a stack's result, in which its times are read only if the result is `simulated`. */
void sc_job_stack_read(const ScJobStack *stack, int index, ScResult *result);
