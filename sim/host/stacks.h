/* Which tables are handled as one, where their rows and samples go, and under which limits. */
#pragma once

#include <glib.h>

#include "config/workload.h"

enum {
    SC_CSR_ALIGNMENT = 8,              /* partitions start at multiples of this many entries */
    SC_BUCKETS = 64,                   /* into which `minibatching: vocab` hashes the columns */
    SC_TENSORFLOW_IDS_PER_SAMPLE = 64, /* its default for max_ids_per_chip_per_sample */
};

typedef struct {
    int table;        /* index in the workload */
    int64_t offset;   /* of its first row in the stack */
    int64_t rotation; /* row `id` is column offset + id / cores * cores + (id + rotation) % cores */
} ScStackTable;

typedef struct {
    char *name;
    ScStackTable *tables;
    int table_count;
    int *features;       /* indices in the workload */
    int *feature_tables; /* for each of them, an index in `tables` */
    /* On each core, feature j has the activation rows from first_rows[j] up to first_rows[j + 1]:
     * sample by sample, and for a sequence feature position by position within a sample. */
    int64_t *first_rows;
    int feature_count;
    int64_t width;      /* the widest table's, padded to 8 */
    int64_t shard_rows; /* of the stacked table, on each core */
    int64_t rows;       /* of activations, on each core */
    /* In force, or SC_AUTO until sc_stacks_resolve_limits; the buffer size may be SC_UNSET. The
     * places are borrowed. */
    ScLimits limits;
    ScLimits stated; /* the same as the workload gives them, so `auto` stays SC_AUTO */
} ScStack;

/* Sorted by their first table's name. Tables placed on the TensorCore are in none, nor are those
 * that no feature uses. */
typedef struct {
    const ScWorkload *workload;
    int cores;
    int cores_per_device;
    int64_t samples_per_core;
    int64_t rotation;
    int max_minibatches; /* that a step can have: 1 if minibatching is off */
    ScStack *stacks;
    int count;
    bool portable;       /* may be set: leave the host's AVX2 unused, for the same results */
    GPtrArray *warnings; /* of char * */
} ScStacks;

/* Reads no data. Refuses a batch that does not divide. */
ScStacks *sc_stacks_new(const ScWorkload *workload, GError **error);
void sc_stacks_free(ScStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScStacks, sc_stacks_free)

/* What keeps two tables from sharing a stack, such as "optimizer", or NULL. Automatic stacking
 * also keeps padded widths apart. */
const char *sc_tables_differ(const ScTable *a, const ScTable *b);

bool sc_stacks_have_auto_limits(const ScStacks *stacks);

/* Refuses a buffer that gives a core fewer entries than max_ids_per_partition, as XLA does. */
bool sc_stacks_check_buffers(const ScStacks *stacks, GError **error);

/* The nearest size to `entries` that XLA and jax-tpu-embedding accept under this limit. */
int64_t sc_stacks_valid_buffer_entries(const ScStacks *stacks, int64_t max_ids_per_partition,
                                       int64_t entries);

/* TensorFlow sizes a buffer as max_ids_per_chip_per_sample for each of these. */
static inline int64_t sc_stack_device_rows(const ScStacks *stacks, const ScStack *stack)
{
    return stack->rows * stacks->cores_per_device;
}

/* Entries in each of one device's three CSR arrays: the suggested size, else the default. */
int64_t sc_stack_buffer_entries(const ScStacks *stacks, const ScStack *stack);

/* The size that a device's arrays have when none is suggested, which no batch can overflow. */
int64_t sc_stacks_default_buffer_entries(const ScStacks *stacks, int64_t max_ids_per_partition);

/* The most that one core's ScCoreBuffers.length can be. That is an equal share of the device's
 * entries, except that with minibatching the cores take from a suggested size as they need. */
int64_t sc_stack_core_capacity(const ScStacks *stacks, const ScStack *stack);

/* The activation rows of the stack's feature `j` on one core. Those of core `c` are rows
 * c * this onward in the feature's ScFeatureBatch. */
static inline int64_t sc_stack_feature_rows(const ScStack *stack, int j)
{
    return stack->first_rows[j + 1] - stack->first_rows[j];
}

/* The index in stack->features of the feature that an activation row belongs to. */
int sc_stack_feature_of_row(const ScStack *stack, int64_t row);

static inline int64_t sc_pad_to(int64_t count, int64_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

/* False while the limit is unset or `auto`. */
static inline bool sc_exceeds(int64_t count, const ScLimit *limit)
{
    return limit->value >= 0 && count > limit->value;
}
