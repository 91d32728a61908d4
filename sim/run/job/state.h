/* What a job holds. Private to this folder. */
#pragma once

#include "sim/run/job/stack.h"

typedef struct {
    char *name;

    /* Of an embedding operation. */
    const ScEmbeddingOperation *embedding;
    ScJobStack *stack;
    ScCompiledStack *compiled; /* NULL until it has fitted */

    /* Of a program. */
    ScProgram *program;
    ScRegion **regions; /* by buffer; NULL until the job lays out its HBM */
    int64_t last_step;  /* in which it ran, or -1 */
} ScJobOperation;

/* Tile code that has run, for its profile. */
typedef struct {
    const char *name;
    const ScJobStack *stack; /* NULL for a program */
    ScProgram *program;
} ScCodeRun;

struct ScJob {
    const ScWorkload *workload;
    const ScRunOptions *options;
    ScCompiler *compiler;
    GPtrArray *operations;
    GPtrArray *stacks; /* of ScJobStack, in the order of their first tables, as a workload's are */
    GPtrArray *warnings;
    GArray *launches;
    GString *printed;               /* NULL if nothing is waiting to be taken */
    const ScCompiledStack *refused; /* by the latest call, for the report; or NULL */

    /* A fault ruins the machine, so the next launch starts these afresh. */
    ScRunner *runner;
    bool faulted;
    GArray *code_run;
    int64_t steps; /* begun */
    bool in_step;
    ScStep step;
    ScPicos step_start;
    const ScJobOperation *previous; /* in this step, or NULL */
};

static inline ScJobStack *sc_job_stack_at(const ScJob *job, guint index)
{
    return job->stacks->pdata[index];
}

static inline ScJobOperation *sc_job_operation_at(const ScJob *job, int number)
{
    return number >= 0 && (guint)number < job->operations->len ? job->operations->pdata[number]
                                                               : NULL;
}

/* Frees the job's HBM, to be allocated again as launches need it. The tables are the job's own, and
 * nothing else lasts from one launch to the next, so nothing is lost. */
void sc_job_forget_layout(ScJob *job);

/* Gives the stack's HBM to `compiled`. */
void sc_job_make_current(ScJob *job, ScJobStack *stack, ScCompiledStack *compiled);

/* NULL if the operation is NULL, or has not fitted. */
ScProgram *sc_job_operation_code(const ScJobOperation *operation);

void sc_job_name_in_error(const ScEmbeddingOperation *operation, GError **error);
