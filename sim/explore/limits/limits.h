/* What the data needs of each stack's limits, what the present ones cost, and which to set. */
#pragma once

#include "sim/compile/plan.h"
#include "sim/explore/limits/recommend.h"
#include "sim/host/demand.h"
#include "sim/host/fdo.h"
#include "sim/input/source.h"

typedef struct {
    uint32_t need[SC_NEED_KINDS];
    uint32_t minibatches;
    int64_t lost_ids;
} ScBatchNeed;

/* One of the three, over the batches. A short last batch counts only toward `max`. */
typedef struct {
    int64_t median, p99, max;
    int64_t max_step;
    double drift; /* the trend from the first batch to the last, over the mean; 0 if not clear */
} ScNeedSummary;

/* At the present limits: what is dropped, or would be if dropping were allowed. */
typedef struct {
    int64_t ids, lost_ids;
    int64_t hit_samples;     /* that lose at least one ID */
    int64_t emptied_samples; /* that lose all */
    int64_t first_sample;    /* the first that is hit, counted over all the data from 0 */
} ScFeatureLoss;

enum { SC_HOT_IDS = 3, SC_HOT_PARTITIONS = 3, SC_LOAD_MAP_SIDE = 64 };

typedef struct {
    ScLoad load;
    double source_skew; /* the source's entries, over the mean of all sources */
    double owner_skew;  /* likewise the owner's */
    ScHotId ids[SC_HOT_IDS];
    int id_count;
} ScHotPartition;

typedef enum {
    SC_WHAT_IF_PADDING,
    SC_WHAT_IF_REHASH,
    SC_WHAT_IF_ROTATION,
    SC_WHAT_IF_UNSTACKED, /* the needs are those of the neediest table */
} ScWhatIfKind;

typedef struct {
    ScWhatIfKind kind;
    int feature;   /* padding: in the workload */
    int64_t value; /* padding: the ID; rotation: the rotation */
    char *setting; /* KEY=VALUE for --set; NULL if the ID is not spelt so in the data */
    int64_t max_ids, max_unique_ids; /* over all the data */
} ScWhatIf;

typedef struct {
    /* In the stack's fullest batch, need[SC_NEED_IDS].max_step: each hot owner's fullest one. */
    ScHotPartition partitions[SC_HOT_PARTITIONS];
    int partition_count;
    double mean_ids;        /* per partition, in that batch */
    int64_t *table_entries; /* by the stack's tables: their shares of partitions[0] */
    GArray *what_ifs;       /* of ScWhatIf */
} ScExplanation;

typedef struct {
    GArray *batches; /* of ScBatchNeed */
    ScNeedSummary need[SC_NEED_KINDS];
    ScLimits recommended;
    int64_t default_buffer; /* per device, at the recommended limits with no size suggested */

    int64_t over_steps; /* that exceed a present limit, whether or not minibatches then cope */
    int64_t first_over_step;
    int64_t lost_ids;

    /* With limits that start at the first batch's need and follow the running maximum. */
    int64_t recompiles;
    double steady_headroom; /* over that first need, at which there would be none: 0.2 is 20% */

    /* [load_side][load_side], source by owner: the most IDs in any batch. On a large machine a
     * cell covers load_cell_cores each way. */
    uint32_t *load_map;

    ScSpmemUse spmem, recommended_spmem;
    uint64_t hbm_stack_bytes[SC_PASS_COUNT]; /* per core, at the present limits */
    ScExplanation *explanation;              /* NULL unless asked for */
} ScStackLimits;

typedef struct {
    const ScWorkload *workload;
    ScStacks *stacks; /* under the present limits, with `auto` ones settled */
    ScDemand *demand;
    ScSourceCounts counts, *feature_counts;
    int64_t steps, full_steps; /* the last batch may be short */
    int64_t horizon;           /* 0: the recommendation is the data's need, without headroom */
    /* Further batches that only the recommendation rests on. */
    int64_t shuffled_batches, generated_batches;
    int64_t tensorflow_ids_per_sample; /* the recommended max_ids_per_chip_per_sample, or 0 */
    int64_t recompiles;                /* steps that raise a running maximum of any stack */
    int load_side, load_cell_cores;
    ScStackLimits *stack_limits;
    ScFeatureLoss *losses;               /* by the workload's features */
    GError *misfit, *recommended_misfit; /* why those limits do not compile, or NULL */
    /* If the recommended limits overflow SPMEM: whether lower ones with minibatching would fit,
     * and otherwise the stack in which one ID rules that out, or -1. */
    bool minibatching_helps;
    int stack_with_hot_id;
    ScHbmUse recommended_hbm;
    ScFdo *fdo;          /* NULL unless asked for */
    GPtrArray *warnings; /* of char * */
} ScLimitsResult;

typedef struct {
    int64_t horizon; /* future batches to leave headroom for, or 0 */
    bool explain, fdo;
    int threads;
} ScLimitsRequest;

/* Reads the data once, and again for `explain`. Limits that are exceeded or do not fit are part of
 * the result. The workload must outlive it. */
ScLimitsResult *sc_limits_analyze(const ScWorkload *workload, const ScLimitsRequest *request,
                                  GError **error);
void sc_limits_result_free(ScLimitsResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScLimitsResult, sc_limits_result_free)

/* Whether the workload gives this limit as a number, and that is below the recommended one. */
bool sc_limits_lacks_headroom(const ScLimitsResult *result, int stack, ScNeedKind kind);

/* Fails if the present limits do not fit, lose an ID (even where dropping is allowed), or are
 * below the recommended ones. */
bool sc_limits_check_strictly(const ScLimitsResult *result, GError **error);
