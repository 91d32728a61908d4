/* Everything that a report can show about a check or a run. Times are simulated. Counts and bytes
 * are totals over all steps unless they say otherwise. */
#pragma once

#include "sim/compile/headroom.h"
#include "sim/dense/dense.h"
#include "sim/dense/trainer.h"
#include "sim/host/partition.h"
#include "sim/machine/machine.h"
#include "sim/run/verdict.h"
#include "sim/verify/precision.h"
#include "sim/verify/verify.h"

/* Matrices of cores by cores are kept up to this many cores. */
enum { SC_MATRIX_MAX_CORES = 256 };

typedef enum {
    SC_PHASE_HOST,     /* preprocessing */
    SC_PHASE_TRANSFER, /* from the host to HBM */
    SC_PHASE_LAUNCH,   /* the part of it that no other stack hides */
    SC_PHASE_FORWARD,
    SC_PHASE_DENSE_FORWARD,
    SC_PHASE_DENSE_BACKWARD,
    SC_PHASE_BACKWARD,
    SC_PHASE_COUNT
} ScPhase;

/* "dense_forward" */
const char *sc_phase_name(ScPhase phase);

typedef struct {
    ScPhase phase;
    int stack; /* -1 where the phase is not one stack's */
    int64_t step;
    double start_seconds, end_seconds;
} ScSpan;

typedef enum {
    SC_BOUND_HBM,
    SC_BOUND_TILE_PORT,
    SC_BOUND_VECTOR_ISSUE,
    SC_BOUND_ICI,
    SC_BOUND_COUNT
} ScBound;

/* "tile_port" */
const char *sc_bound_name(ScBound bound);

/* One pass, of one stack or of all, without its launch. Times are per step. */
typedef struct {
    double seconds;
    /* What its work would take at the resource's peak, on the busiest chip, core or link. */
    double bound_seconds[SC_BOUND_COUNT];
    ScBound tightest;
    double share;                    /* of the tightest bound that it reaches, from 0 to 1 */
    uint64_t cycles[SC_CAUSE_COUNT]; /* summed over tiles */
    uint64_t hbm_read_bytes, hbm_write_bytes, ici_bytes;
} ScPassResult;

typedef struct {
    ScStackNeed need; /* limits and buffer size: maxima over the steps; the rest: totals */
    int minibatches;  /* the most in one step */
    ScPassResult passes[SC_PASS_COUNT];
    uint64_t moved_bytes;  /* that streams read from and wrote to the table and its slots */
    uint64_t useful_bytes; /* the part of moved_bytes that is not padding */
    uint64_t *load;        /* entries, [source core][owner core]; NULL on a large machine */
    double skew;           /* entries of the busiest owner core against the mean */
    int busiest_owner;
} ScStackResult;

typedef struct {
    ScCoreCounters counters;
    uint64_t entries_sent, entries_owned;
} ScCoreLoad;

/* Filling the tables before the first step; no other time includes it. */
typedef struct {
    double seconds;                       /* the way that the workload asks for */
    double on_host_seconds, fast_seconds; /* each way, for comparison */
    double on_device_seconds;
} ScStartUp;

typedef struct {
    char *name;           /* "forward" */
    ScProgram *program;   /* the plan's or the caller's */
    int stack;            /* the first that runs it, or -1 */
    ScLineProfile *lines; /* one per instruction */
} ScProfile;

/* How long the run took, and where the time went. */
typedef struct {
    int64_t
        simulated_steps; /* fewer than the result's steps if sampled; totals are then estimates */
    double seconds, step_seconds;
    double step_seconds_error; /* if sampled, half of the 95% interval */
    uint64_t instructions, cycles;
    uint64_t sparse_cycles; /* spent inside launches: neither waiting nor the cost of launching */
    double phase_seconds[SC_PHASE_COUNT];  /* per step; phases may overlap */
    double sparse_seconds, dense_seconds;  /* per step: each side's own work, launches included */
    double host_bound_seconds;             /* per step: the fastest that the hosts can feed */
    ScPassResult passes[SC_PASS_COUNT];    /* all stacks together */
    uint64_t cause_cycles[SC_CAUSE_COUNT]; /* summed over tiles: they add up to cycles x tiles */
    GArray *timeline;                      /* of ScSpan: the first three steps */
} ScTiming;

/* The bytes that the run moved. */
typedef struct {
    uint64_t hbm_read_bytes, hbm_write_bytes;
    uint64_t moved_bytes, useful_bytes; /* the stacks' together */
    uint64_t ici_bytes, host_bytes;
    double ceiling_lookups_per_second; /* if each read its row at HBM's peak, and nothing else */
} ScTrafficTotals;

/* How the work was spread over cores and tiles, in the steps that were simulated. */
typedef struct {
    int cores, tiles; /* tiles per core */
    ScCoreLoad *core_loads;
    uint64_t *tile_busy_cycles; /* [core][tile]: cycles not spent waiting for others */
    int slowest_core, slowest_tile;
    ScChipCounters chip_totals; /* all chips together */
    uint64_t *sent_bytes;       /* [from core][to core]; NULL on a large machine */
} ScBalance;

/* The dense layers, in the steps that were simulated. */
typedef struct {
    bool has_totals, has_accuracy;
    ScDenseTotals totals;
    ScAccuracy accuracy;
} ScDenseResult;

/* The largest value of one of a program's constants at which its buffers fit. */
typedef struct {
    const char *name;
    int64_t value;
} ScLargestConstant;

typedef struct {
    const char *name;
    double seconds; /* with the cost of launching */
    uint64_t spmem_bytes;
} ScLaunchRecord;

/* What only a job that drives the machine through scsim_machine.h has. Whatever such a job does
 * between launches, its dense part included, runs on the CPU and is not timed. */
typedef struct {
    GArray *launches;      /* of ScLaunchRecord, in the order run; NULL if this is no such job */
    ScLimits *recommended; /* by stack; the values are 0 for one that was never looked up */
} ScJobResult;

/* What a kernel author asks of the programs that ran. */
typedef struct {
    GArray *profiles;    /* of ScProfile; NULL unless asked for */
    GPtrArray *programs; /* of ScProgram that profiles name and no plan owns */
    GPtrArray *arrays;   /* of ScArray: an own program's buffers after the run; else NULL */
    GString *printed;    /* by an own program, even one that faulted; NULL if that is nothing */
    GArray *largest_constants; /* of ScLargestConstant: those that decide the fit; or NULL */
} ScProgramResult;

typedef struct {
    /* What a check gives too. Pointers are NULL from where it failed onward. */
    const ScWorkload *workload;
    GError *error;       /* NULL if all is well; its code is the status */
    GPtrArray *warnings; /* of char *: the workload's, the stacks', the data's and the run's */
    ScStacks *stacks;
    ScPlan *plan;
    ScHeadroom *headroom; /* from sc_check only */

    /* Once the data has been read, which a run does even when it is refused. */
    ScStackResult *stack_results; /* stacks->count of them */
    int64_t steps;
    ScSourceCounts counts;
    ScSourceCounts *feature_counts; /* by feature; NULL in a job, which has no features */

    /* The rest holds only if this is true: the run ended, if perhaps with a mismatch. */
    bool simulated;
    bool timing_only;
    ScTiming timing;
    ScBottleneck bottleneck;
    ScTrafficTotals traffic;
    ScBalance balance;
    ScStartUp start_up;
    ScPrecision precision;
    ScVerification verification;
    ScDenseResult dense;
    ScProgramResult code;
    ScJobResult job;
} ScResult;

/* Adds a copy of the text to a list of char *, unless it is there already. */
void sc_warn_once(GPtrArray *warnings, const char *text);

/* Adds a warning, unless the result has it already. */
void sc_result_warn(ScResult *result, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Likewise each of a list of char *, which may be NULL. */
void sc_result_add_warnings(ScResult *result, const GPtrArray *warnings);

/* Frees `stack_results`, for a run that stopped before it knew them. */
void sc_result_forget_demand(ScResult *result);

/* Empty but for the workload's warnings. The workload must outlive it. */
ScResult *sc_result_new(const ScWorkload *workload);
void sc_result_free(ScResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScResult, sc_result_free)
