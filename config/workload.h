/* A workload file as typed structs, with defaults filled in and names resolved. Fields are named
 * as YAML keys; paths are already joined to the workload's folder. A missing string is NULL.
 * A workload owns all that it points to, in one piece: free none of it alone. */
#pragma once

#include <glib.h>

#include "config/data.h"
#include "config/dense.h"
#include "config/machine.h"
#include "config/optimizer.h"
#include "config/own_program.h"

struct ScCaller;
struct ScLoaded;

enum { SC_UNSET = -1, SC_AUTO = -2 };
enum { SC_MAX_BATCH = 1 << 26 };

/* Where a value was set, for messages: "shop.yaml:9", "--set" or "the default". */
typedef struct {
    int64_t value; /* a count, SC_AUTO or SC_UNSET */
    char *place;
} ScLimit;

typedef struct {
    ScLimit max_ids_per_partition, max_unique_ids_per_partition;
    ScLimit suggested_coo_buffer_size; /* entries per device */
} ScLimits;

typedef enum { SC_MODE_INFERENCE, SC_MODE_TRAIN } ScMode;
typedef enum { SC_DTYPE_F32, SC_DTYPE_BF16, SC_DTYPE_F16, SC_DTYPE_INT8 } ScDtype;
typedef enum { SC_LIBRARY_JAX, SC_LIBRARY_KERAS, SC_LIBRARY_TENSORFLOW } ScLibrary;
typedef enum { SC_COMBINER_SUM, SC_COMBINER_MEAN, SC_COMBINER_SQRTN, SC_COMBINER_NONE } ScCombiner;
typedef enum { SC_PLACEMENT_SPARSECORE, SC_PLACEMENT_TENSORCORE } ScPlacement;
typedef enum { SC_STACKING_AUTO, SC_STACKING_OFF, SC_STACKING_MANUAL } ScStacking;
typedef enum { SC_MINIBATCHING_OFF, SC_MINIBATCHING_VOCAB, SC_MINIBATCHING_SAMPLE } ScMinibatching;
typedef enum { SC_OPERAND_SPMEM, SC_OPERAND_HBM } ScGatherOperand;
typedef enum { SC_BOUNDS_OFF, SC_BOUNDS_SEPARATE, SC_BOUNDS_FUSED } ScBoundsCheck;

typedef struct {
    int64_t num_buckets; /* 0: none */
    double low, high;
} ScQuantization;

typedef struct {
    char *name;
    char *place;
    int64_t vocab, width;
    ScLimits limits; /* SC_UNSET where the table has none of its own */
    ScLimit max_ids_per_table, max_unique_ids_per_table;
    ScDtype dtype;
    char *weights;
    ScOptimizer optimizer;
    ScQuantization quantization;
    ScPlacement placement;
    ScCombiner combiner; /* that of its pooled features, or sum; never SC_COMBINER_NONE */
} ScTable;

typedef struct {
    char *name;
    char *place;
    char *table_name;
    int table; /* index */
    ScCombiner combiner;
    int64_t rows_per_sample; /* 1, or max_sequence_length for a sequence feature */
    ScFeatureInput input;
} ScFeature;

/* Tables named together: a manual stack, or the stack that some limits are for. */
typedef struct {
    char **table_names;
    int *tables; /* indices */
    int table_count;
    ScLimits limits;
    char *place;
    bool from_file; /* an entry of the limits file, not of the workload */
} ScTableGroup;

/* The job that a limits file was made for. Its limits hold for no other. */
typedef struct {
    char *place; /* NULL: there is no file, or it does not say */
    int64_t batch_size, sparsecores, sparsecores_per_device, rotation;
} ScLimitsOrigin;

#define SC_REMAKE_LIMITS_FILE                                                                      \
    "make new ones with `scsim limits WORKLOAD --set limits_file=null --write FILE`"

typedef struct {
    int64_t threads, chips_per_host;
    double ids_per_second; /* of one thread */
    int64_t maximum_parallel_iterations;
} ScHostConfig;

typedef struct {
    int64_t long_run_chunk;
    bool sort_in_forward, work_stealing;
    ScBoundsCheck bounds_check;
    int64_t stage_bytes; /* the most that one staging buffer takes */
} ScKernelOptions;

typedef struct {
    bool nan, bounds, sanitizer, launch_id;
} ScChecks;

typedef struct {
    char *path;
    int64_t format;
    ScMachineConfig machine;
    ScLibrary library;
    ScMode mode;
    int64_t batch_size;
    int64_t steps; /* SC_UNSET: all of the data, or 1 if it is all generated */
    int64_t seed;
    ScDataConfig data;

    ScTable *tables;
    int table_count;
    ScFeature *features;
    int feature_count;

    ScLimits limits;            /* for stacks that have none of their own */
    ScTableGroup *stack_limits; /* `stacks:`, then those of a YAML limits file */
    int stack_limit_count;
    char *limits_file; /* FDO statistics; NULL for a YAML file, which is read already */
    ScLimitsOrigin limits_origin;
    ScLimit max_ids_per_chip_per_sample;
    bool allow_id_dropping;
    ScStacking stacking;
    ScTableGroup *manual_stacks;
    int manual_stack_count;
    int64_t rotation; /* SC_UNSET: the SparseCores of one device */
    ScMinibatching minibatching;
    int64_t max_minibatches; /* of `sample`; SC_AUTO */

    bool pipelining;
    ScGatherOperand gather_operand;
    int64_t num_serialized_tables;
    bool packed_narrow_rows;
    bool initialize_tables_on_host, enable_fast_table_initialization;
    ScHostConfig host;
    ScDenseConfig dense;
    char *programs;
    ScKernelOptions kernel;
    ScChecks checks;
    int64_t cycle_budget;    /* 0: the default */
    double measured_step_us; /* of the user's own job; 0: none */
    ScOwnProgram program;    /* instead of tables and features */

    const struct ScLoaded *loaded; /* the document that it came from, which copies of it share */
    const struct ScCaller *caller; /* for progress, cancellation and Arrow streams; may be NULL */
    GPtrArray *warnings;           /* of char * */
    GPtrArray *inputs;             /* of char *: every path or glob that it reads */
} ScWorkload;

/* A parsed workload file, from which many variants can be made, on any threads. */
typedef struct ScWorkloadFile ScWorkloadFile;

ScWorkloadFile *sc_workload_file_load(const char *path, GError **error);
/* `path` names the text in messages, and its folder anchors relative paths. */
ScWorkloadFile *sc_workload_file_parse(const char *text, gssize length, const char *path,
                                       GError **error);
void sc_workload_file_set_caller(ScWorkloadFile *file, const struct ScCaller *caller);
void sc_workload_file_free(ScWorkloadFile *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScWorkloadFile, sc_workload_file_free)

/* `settings` is NULL or a NULL-terminated list of KEY=VALUE, as for --set. */
ScWorkload *sc_workload_new(const ScWorkloadFile *document, const char *const *settings,
                            GError **error);
ScWorkload *sc_workload_load(const char *path, const char *const *settings, GError **error);
/* Only `machine`, and the defaults of the rest. Keys may leave off their `machine.`. */
ScWorkload *sc_workload_of_machine(const char *preset, const char *const *settings, GError **error);
void sc_workload_free(ScWorkload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScWorkload, sc_workload_free)

/* The document with the settings applied, as YAML that runs as it is from `folder`. */
char *sc_workload_file_write(const ScWorkloadFile *document, const char *const *settings,
                             const char *folder, GError **error);

/* A device is a chip, or half of a 7x chip. */
int sc_workload_cores_per_device(const ScWorkload *workload);

/* "jax-tpu-embedding", "keras-rs" or "TensorFlow". */
const char *sc_library_title(ScLibrary library);

/* Whether the file or a setting gives the key, such as "machine.tile.vector_slots". */
bool sc_workload_sets(const ScWorkload *workload, const char *key);
