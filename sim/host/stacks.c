/* Groups tables into stacks as the workload's library does, and lays each stack out over the cores.
 */
#include "sim/host/stacks.h"

#include <inttypes.h>
#include <string.h>

#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/host/entries.h"
#include "sim/host/stack_limits.h"

enum {
    WIDTH_ALIGNMENT = 8,
    SHARD_ALIGNMENT = 8,
    AUTO_STACK_ACTIVATION_BYTES = 2 << 20,
    NAME_CHARACTERS = 50,
    NAME_DIGEST_DIGITS = 12,
    SAMPLE_SEGMENT_BUDGET = 4096, /* minibatches x cores that `max_minibatches: auto` allows */
    NO_STACK = -1,
};

#define TENSORFLOW_SHARD_BYTES (INT64_C(1) << 31)

typedef struct {
    int feature_count;
    int64_t rows; /* of activations on one core, over its features */
    int stack;    /* or NO_STACK */
    int position; /* within the stack */
} TableState;

typedef struct {
    ScStacks *stacks;
    TableState *tables;
    int *first_used; /* the SparseCore tables, in the order of their first features */
    int used_count;
} Grouping;

static int64_t padded_width(const ScTable *table)
{
    return sc_pad_to(table->width, WIDTH_ALIGNMENT);
}

static int64_t padded_vocab(const ScStacks *stacks, const ScTable *table)
{
    return sc_pad_to(table->vocab, (int64_t)SHARD_ALIGNMENT * stacks->cores);
}

const char *sc_tables_differ(const ScTable *a, const ScTable *b)
{
    if (a->dtype != b->dtype)
        return "dtype";
    if (a->combiner != b->combiner)
        return "combiner";
    if (!sc_optimizers_equal(&a->optimizer, &b->optimizer))
        return "optimizer";
    const ScQuantization *p = &a->quantization, *q = &b->quantization;
    if (p->num_buckets != q->num_buckets || p->low != q->low || p->high != q->high)
        return "quantization";
    return NULL;
}

static int64_t feature_rows(const ScStacks *stacks, int feature)
{
    return stacks->workload->features[feature].rows_per_sample * stacks->samples_per_core;
}

static void find_used_tables(Grouping *grouping)
{
    const ScWorkload *workload = grouping->stacks->workload;
    for (int f = 0; f < workload->feature_count; f++) {
        int t = workload->features[f].table;
        grouping->tables[t].rows += feature_rows(grouping->stacks, f);
        if (grouping->tables[t].feature_count++ == 0 &&
            workload->tables[t].placement == SC_PLACEMENT_SPARSECORE)
            grouping->first_used[grouping->used_count++] = t;
    }
    for (int t = 0; t < workload->table_count; t++) {
        grouping->tables[t].stack = NO_STACK;
        if (grouping->tables[t].feature_count == 0)
            g_ptr_array_add(grouping->stacks->warnings,
                            g_strdup_printf("no feature uses table %s, so it is left out",
                                            workload->tables[t].name));
    }
}

/* An index one past the last stack opens a new one. */
static void join(Grouping *grouping, int table, int index)
{
    ScStacks *stacks = grouping->stacks;
    stacks->count = MAX(stacks->count, index + 1);
    ScStack *stack = &stacks->stacks[index];
    grouping->tables[table].stack = index;
    grouping->tables[table].position = stack->table_count++;
    stack->feature_count += grouping->tables[table].feature_count;
    stack->rows += grouping->tables[table].rows;
}

/* What a stack has used of the library's caps on automatic stacks. */
typedef struct {
    int first_table;
    int64_t activation_bytes; /* on one core */
    int64_t shard_bytes;      /* on one device */
    int64_t columns;
} StackSize;

static StackSize size_of_table(const Grouping *grouping, int t)
{
    const ScStacks *stacks = grouping->stacks;
    const ScWorkload *workload = stacks->workload;
    int64_t row_bytes = 4 * padded_width(&workload->tables[t]), rows = grouping->tables[t].rows;
    /* TensorFlow settles its stacks when it has counted only the first feature's samples. */
    if (workload->library == SC_LIBRARY_TENSORFLOW)
        rows = t == workload->features[0].table ? feature_rows(stacks, 0) : 0;
    int64_t columns = padded_vocab(stacks, &workload->tables[t]);
    return (StackSize){t, row_bytes * MIN(rows, INT32_MAX),
                       row_bytes * columns / stacks->cores * stacks->cores_per_device, columns};
}

static bool can_join(const ScWorkload *workload, StackSize stack, StackSize table)
{
    const ScTable *first = &workload->tables[stack.first_table];
    ScTable other = workload->tables[table.first_table];
    int64_t activation_bytes = stack.activation_bytes + table.activation_bytes;
    bool has_room = activation_bytes <= AUTO_STACK_ACTIVATION_BYTES;
    if (workload->library == SC_LIBRARY_TENSORFLOW) {
        other.combiner = first->combiner; /* it applies each table's combiner on the host */
        has_room = activation_bytes < AUTO_STACK_ACTIVATION_BYTES &&
                   stack.shard_bytes + table.shard_bytes < TENSORFLOW_SHARD_BYTES &&
                   stack.columns + table.columns < INT32_MAX;
    }
    return has_room && padded_width(first) == padded_width(&other) &&
           sc_tables_differ(first, &other) == NULL;
}

static int compare_table_names(const void *a, const void *b, void *tables)
{
    const ScTable *all = tables;
    return strcmp(all[*(const int *)a].name, all[*(const int *)b].name);
}

/* Each table joins the first stack of like tables that has room for it. */
static void group_automatically(Grouping *grouping)
{
    ScStacks *stacks = grouping->stacks;
    const ScWorkload *workload = stacks->workload;
    if (workload->library == SC_LIBRARY_TENSORFLOW)
        g_qsort_with_data(grouping->first_used, grouping->used_count, sizeof(int),
                          compare_table_names, workload->tables);
    g_autofree StackSize *sizes = g_new0(StackSize, grouping->used_count);
    for (int i = 0; i < grouping->used_count; i++) {
        StackSize table = size_of_table(grouping, grouping->first_used[i]);
        int k = 0;
        while (k < stacks->count && !can_join(workload, sizes[k], table))
            k++;
        if (k == stacks->count)
            sizes[k].first_table = table.first_table;
        sizes[k].activation_bytes += table.activation_bytes;
        sizes[k].shard_bytes += table.shard_bytes;
        sizes[k].columns += table.columns;
        join(grouping, table.first_table, k);
    }
}

static bool group_as_listed(Grouping *grouping, const ScTableGroup *group, GError **error)
{
    const ScTable *tables = grouping->stacks->workload->tables;
    const ScTable *first = NULL;
    int index = grouping->stacks->count;
    for (int i = 0; i < group->table_count; i++) {
        int t = group->tables[i];
        if (grouping->tables[t].feature_count == 0 ||
            tables[t].placement != SC_PLACEMENT_SPARSECORE)
            continue;
        if (grouping->tables[t].stack != NO_STACK) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "%s: table %s is listed twice under stacking", group->place,
                        tables[t].name);
            return false;
        }
        first = first != NULL ? first : &tables[t];
        const char *difference = sc_tables_differ(first, &tables[t]);
        if (difference != NULL) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "%s: tables %s and %s cannot be stacked, as they differ in %s\n"
                        "  give them the same %s, or list them apart",
                        group->place, first->name, tables[t].name, difference, difference);
            return false;
        }
        join(grouping, t, index);
    }
    return true;
}

static int compare_feature_names(const void *a, const void *b, void *features)
{
    const ScFeature *all = features;
    return strcmp(all[*(const int *)a].name, all[*(const int *)b].name);
}

/* Stacks from `first_unstacked` on are tables left alone, whose features JAX orders by name. */
static void list_members(const Grouping *grouping, int first_unstacked)
{
    ScStacks *stacks = grouping->stacks;
    const ScWorkload *workload = stacks->workload;
    for (int k = 0; k < stacks->count; k++) {
        ScStack *stack = &stacks->stacks[k];
        stack->tables = g_new0(ScStackTable, stack->table_count);
        stack->features = g_new(int, stack->feature_count);
        stack->feature_tables = g_new(int, stack->feature_count);
        stack->feature_count = 0;
    }
    for (int f = 0; f < workload->feature_count; f++) {
        int t = workload->features[f].table;
        const TableState *state = &grouping->tables[t];
        if (state->stack == NO_STACK)
            continue;
        ScStack *stack = &stacks->stacks[state->stack];
        stack->tables[state->position].table = t;
        stack->feature_tables[stack->feature_count] = state->position;
        stack->features[stack->feature_count++] = f;
    }
    if (workload->library == SC_LIBRARY_TENSORFLOW)
        return;
    for (int k = first_unstacked; k < stacks->count; k++)
        g_qsort_with_data(stacks->stacks[k].features, stacks->stacks[k].feature_count, sizeof(int),
                          compare_feature_names, workload->features);
}

static bool group_tables(ScStacks *stacks, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    g_autofree TableState *states = g_new0(TableState, workload->table_count);
    g_autofree int *first_used = g_new(int, workload->table_count);
    Grouping grouping = {.stacks = stacks, .tables = states, .first_used = first_used};
    find_used_tables(&grouping);
    stacks->stacks = g_new0(ScStack, grouping.used_count);

    if (workload->stacking == SC_STACKING_AUTO)
        group_automatically(&grouping);
    if (workload->stacking == SC_STACKING_MANUAL)
        for (int i = 0; i < workload->manual_stack_count; i++)
            if (!group_as_listed(&grouping, &workload->manual_stacks[i], error))
                return false;
    int first_unstacked = stacks->count;
    for (int i = 0; i < grouping.used_count; i++)
        if (states[first_used[i]].stack == NO_STACK)
            join(&grouping, first_used[i], stacks->count);
    list_members(&grouping, first_unstacked);
    return true;
}

/* FDO files know a stack by this name, so it is the library's to the letter. */
static char *name_stack(const ScWorkload *workload, const ScStack *stack)
{
    GString *name = g_string_sized_new(2 * (gsize)NAME_CHARACTERS);
    for (int i = 0; i < stack->table_count; i++) {
        if (i > 0)
            g_string_append_c(name, '_');
        g_string_append(name, workload->tables[stack->tables[i].table].name);
    }
    if (workload->library != SC_LIBRARY_TENSORFLOW && stack->table_count > 1 &&
        g_utf8_strlen(name->str, -1) > NAME_CHARACTERS) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name->str, -1);
        g_string_truncate(name, g_utf8_offset_to_pointer(name->str, NAME_CHARACTERS) - name->str);
        g_string_append(name, "...");
        g_string_append_len(name, digest, NAME_DIGEST_DIGITS);
    }
    return g_string_free(name, FALSE);
}

static bool lay_out(ScStacks *stacks, ScStack *stack, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    int64_t cores = stacks->cores;
    int64_t columns = 0;
    for (int i = 0; i < stack->table_count; i++) {
        const ScTable *table = &workload->tables[stack->tables[i].table];
        stack->tables[i].offset = columns;
        stack->tables[i].rotation = i * (stacks->rotation % cores) % cores;
        columns += padded_vocab(stacks, table);
        stack->width = MAX(stack->width, padded_width(table));
    }
    stack->name = name_stack(workload, stack);
    stack->shard_rows = columns / cores;
    stack->first_rows = g_new0(int64_t, stack->feature_count + 1);
    for (int j = 0; j < stack->feature_count; j++)
        stack->first_rows[j + 1] = stack->first_rows[j] + feature_rows(stacks, stack->features[j]);

    if (!sc_entries_can_index(stacks, stack)) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "stack %s is too large to index: each core would hold %s table rows and %s "
                    "samples\n  use more chips, a smaller batch, or fewer tables in a stack",
                    stack->name, sc_grouped(stack->shard_rows).text, sc_grouped(stack->rows).text);
        return false;
    }
    if (columns - 1 > INT32_MAX)
        g_ptr_array_add(
            stacks->warnings,
            g_strdup_printf("stack %s has %s rows, more than the 32-bit IDs of "
                            "jax-tpu-embedding reach; stack fewer tables for a real job",
                            stack->name, sc_grouped(columns).text));
    return true;
}

static int compare_first_tables(const void *a, const void *b, void *tables)
{
    const ScTable *all = tables;
    const ScStack *p = a, *q = b;
    return strcmp(all[p->tables[0].table].name, all[q->tables[0].table].name);
}

static bool check_batch_divides(const ScWorkload *workload, int cores, GError **error)
{
    if (workload->batch_size % cores == 0)
        return true;
    int64_t below = workload->batch_size / cores * cores;
    g_autofree char *lower = below > 0 ? g_strdup_printf("s that do are %" PRId64 " and", below)
                                       : g_strdup(" that does is");
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "batch_size %" PRId64 " does not divide among %d SparseCores (%" PRId64
                " per chip)\n  batch_size is the global batch, over all chips; the nearest "
                "size%s %" PRId64,
                workload->batch_size, cores, workload->machine.sparsecores_per_chip, lower,
                below + cores);
    return false;
}

static int most_minibatches(const ScStacks *stacks)
{
    const ScWorkload *workload = stacks->workload;
    if (workload->minibatching != SC_MINIBATCHING_SAMPLE)
        return workload->minibatching == SC_MINIBATCHING_VOCAB ? SC_BUCKETS : 1;
    int64_t most = workload->max_minibatches;
    if (most == SC_AUTO)
        most = CLAMP(SAMPLE_SEGMENT_BUDGET / stacks->cores, 2, SC_BUCKETS);
    return (int)MIN(most, stacks->samples_per_core);
}

ScStacks *sc_stacks_new(const ScWorkload *workload, GError **error)
{
    int cores = sc_machine_cores(&workload->machine);
    if (cores == 0) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "preset %s has no SparseCores to hold the tables\n"
                    "  `scsim machines` lists the presets that do",
                    workload->machine.preset);
        return NULL;
    }
    if (!check_batch_divides(workload, cores, error))
        return NULL;

    g_autoptr(ScStacks) stacks = g_new0(ScStacks, 1);
    stacks->workload = workload;
    stacks->cores = cores;
    stacks->cores_per_device = sc_workload_cores_per_device(workload);
    stacks->rotation =
        workload->rotation == SC_UNSET ? stacks->cores_per_device : workload->rotation;
    stacks->samples_per_core = workload->batch_size / cores;
    stacks->max_minibatches = most_minibatches(stacks);
    stacks->warnings = g_ptr_array_new_with_free_func(g_free);
    if ((cores & (cores - 1)) != 0)
        g_ptr_array_add(stacks->warnings,
                        g_strdup_printf("%d SparseCores is not a power of two: it works here, but "
                                        "%s would refuse it",
                                        cores, sc_library_title(workload->library)));
    if (!group_tables(stacks, error))
        return NULL;
    g_qsort_with_data(stacks->stacks, stacks->count, sizeof(ScStack), compare_first_tables,
                      workload->tables);
    for (int k = 0; k < stacks->count; k++)
        if (!lay_out(stacks, &stacks->stacks[k], error))
            return NULL;
    return sc_stacks_assign_limits(stacks, error) ? g_steal_pointer(&stacks) : NULL;
}

int sc_stack_feature_of_row(const ScStack *stack, int64_t row)
{
    int low = 0, high = stack->feature_count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (stack->first_rows[middle] <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void sc_stacks_free(ScStacks *stacks)
{
    if (stacks == NULL)
        return;
    for (int k = 0; k < stacks->count; k++) {
        g_free(stacks->stacks[k].name);
        g_free(stacks->stacks[k].tables);
        g_free(stacks->stacks[k].features);
        g_free(stacks->stacks[k].feature_tables);
        g_free(stacks->stacks[k].first_rows);
    }
    g_free(stacks->stacks);
    g_ptr_array_unref(stacks->warnings);
    g_free(stacks);
}
