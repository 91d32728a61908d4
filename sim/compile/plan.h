/* The static memory plan. Limits and shapes become assembly-time constants, and the buffers that
 * the programs then declare are the plan: nothing is estimated beside them. No data is read. */
#pragma once

#include "isa/program.h"
#include "sim/base/status.h"
#include "sim/compile/shape.h"

typedef struct {
    ScProgram *program;       /* its buffers are the map; NULL for a pass that does not run */
    uint64_t *limit_bytes;    /* per buffer: how much of it comes from the limits */
    uint64_t hbm_stack_bytes; /* per core */
} ScPassPlan;

/* Per tile, in the pass that takes most. It fits if fixed_bytes + limit_bytes do. */
typedef struct {
    uint64_t fixed_bytes, limit_bytes, capacity_bytes;
    uint64_t operand_bytes; /* the gather operand, a part of fixed_bytes */
    uint64_t staging_bytes; /* room left over that stages more rows than the one that must fit */
} ScSpmemUse;

typedef struct {
    const ScStack *stack;
    ScKernelShape shape;
    ScPassPlan passes[SC_PASS_COUNT];
    ScSpmemUse spmem;
    uint64_t smem_bytes; /* of the sequencer */
    ScStatus status;     /* of those two alone */
    bool serialized; /* borrows the largest stack's HBM stack, so its launch overlaps no other */
    /* Per core. */
    uint64_t table_bytes, slot_bytes;
    uint64_t padding_bytes;    /* the part of those two that pads widths and vocabularies */
    uint64_t input_bytes;      /* one batch's CSR buffers, which the host transfers whole */
    uint64_t activation_bytes; /* one batch's activations, gradients and what else it keeps */
} ScStackPlan;

/* The passes run one after the other, so they share it. */
uint64_t sc_stack_plan_hbm_stack_bytes(const ScStackPlan *plan);

/* Per chip. */
typedef struct {
    uint64_t table_bytes, slot_bytes;
    uint64_t padding_bytes;    /* a part of those two */
    uint64_t replicated_bytes; /* tables placed on the TensorCore, with their slots */
    uint64_t stack_bytes;
    uint64_t input_bytes;      /* prefetched batches */
    uint64_t activation_bytes; /* of the batches in flight */
    uint64_t dense_bytes;
    uint64_t heap_bytes; /* the last three together */
    uint64_t total_bytes;
    uint64_t capacity_bytes; /* what programs may use */
    uint64_t reserved_bytes; /* the rest of the chip's HBM, which XLA keeps */
} ScHbmUse;

/* Adds what a second plan takes of the same chips. */
void sc_hbm_use_add(ScHbmUse *sum, const ScHbmUse *part);

/* Tables and slots, wherever they are placed. */
uint64_t sc_hbm_resident_bytes(const ScHbmUse *use);

typedef struct {
    const ScStacks *stacks;
    ScStackPlan *stack_plans; /* stacks->count of them */
    int lender;               /* the stack whose HBM stack the serialized ones borrow */
    ScHbmUse hbm;
    ScStatus status;     /* SC_STATUS_OK if it fits, else the first cause */
    GPtrArray *programs; /* owns them: equal stacks share theirs */
} ScPlan;

typedef enum {
    SC_PLAN_FIT,  /* the totals alone, without programs, and with one row staged */
    SC_PLAN_FULL, /* with the largest staging buffers that fit, and code that can run */
} ScPlanDepth;

/* Holds the programs' sources and what has been assembled from them, so that many plans are cheap.
 * For one thread at a time. Plans do not depend on it. */
typedef struct ScCompiler ScCompiler;

ScCompiler *sc_compiler_new(void);
void sc_compiler_free(ScCompiler *compiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScCompiler, sc_compiler_free)

/* The stacks' limits must be numbers, and the stacks must outlive the plan. A plan that does not
 * fit is still a plan; an error means that a program could not be read or assembled. */
ScPlan *sc_plan_new(ScCompiler *compiler, const ScStacks *stacks, ScPlanDepth depth,
                    GError **error);
void sc_plan_free(ScPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScPlan, sc_plan_free)

/* For searches: brings a SC_PLAN_FIT plan up to date after the limits of one stack (-1: of all)
 * have changed. */
bool sc_plan_update(ScCompiler *compiler, ScPlan *plan, int stack, GError **error);

/* Batches whose buffers are in use at one time. */
int sc_plan_batches_in_flight(const ScWorkload *workload);

/* NULL if the plan fits; else every cause, each with its way out, which takes some searching. */
GError *sc_plan_refusal(ScCompiler *compiler, const ScPlan *plan);

/* The same for one stack of a running job, which has no workload file to vary. */
GError *sc_plan_refusal_in_job(ScCompiler *compiler, const ScPlan *plan);
