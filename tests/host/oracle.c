#include "tests/host/oracle.h"

#include <math.h>
#include <string.h>

#include "sim/host/buckets.h"

typedef struct {
    int64_t source, owner, group, column, row;
    float gain;
    int repeats;
    bool dropped;
} Entry;

typedef struct {
    const ScStacks *stacks;
    const ScStack *stack;
    GArray *entries;
    int64_t max_ids, max_unique_ids;
    ScStackBatch *out;
    ScCsrArrays *arrays;
} Stack;

/* Declares `entry` and `end`. */
#define EACH_ENTRY(stack)                                                                          \
    for (Entry *entry = (Entry *)(stack)->entries->data, *end = entry + (stack)->entries->len;     \
         entry < end; entry++)

static int compare_entries(const void *a, const void *b)
{
    const Entry *p = a, *q = b;
    const int64_t order[] = {p->source - q->source, p->owner - q->owner, p->group - q->group,
                             p->column - q->column, p->row - q->row};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (order[i] != 0)
            return order[i] < 0 ? -1 : 1;
    return 0;
}

static float gain_of(ScCombiner combiner, const ScFeatureBatch *feature, int64_t sample, uint32_t i)
{
    float sum = 0, squares = 0;
    for (uint32_t j = feature->offsets[sample]; j < feature->offsets[sample + 1]; j++) {
        double weight = feature->weights != NULL ? feature->weights[j] : 1;
        sum += (float)weight;
        squares = (float)(squares + weight * weight);
    }
    float weight = feature->weights != NULL ? feature->weights[i] : 1;
    if (combiner == SC_COMBINER_SUM)
        return weight;
    float divisor = combiner == SC_COMBINER_MEAN ? sum : sqrtf(squares);
    return divisor == 0 ? 0 : weight / divisor;
}

static int64_t rows_per_core(const Stack *stack, int j)
{
    const ScWorkload *workload = stack->stacks->workload;
    return workload->features[stack->stack->features[j]].rows_per_sample * workload->batch_size /
           stack->stacks->cores;
}

/* `sample` counts the rows of a sequence feature. */
static void add_sample(Stack *stack, int j, const ScBatch *batch, int64_t sample)
{
    const ScFeature *feature = &stack->stacks->workload->features[stack->stack->features[j]];
    const ScFeatureBatch *data = &batch->features[stack->stack->features[j]];
    const ScStackTable *table = stack->stack->tables;
    while (table->table != feature->table)
        table++;
    int64_t cores = stack->stacks->cores, per_core = rows_per_core(stack, j), first_row = 0;
    for (int earlier = 0; earlier < j; earlier++)
        first_row += rows_per_core(stack, earlier);
    ScCombiner combiner = stack->stacks->workload->tables[feature->table].combiner;
    guint first = stack->entries->len;
    for (uint32_t i = data->offsets[sample]; i < data->offsets[sample + 1]; i++) {
        int64_t id = data->ids[i];
        int64_t column = table->offset + id / cores * cores + (id + table->rotation) % cores;
        guint e = first;
        while (e < stack->entries->len && g_array_index(stack->entries, Entry, e).column != column)
            e++;
        Entry fresh = {sample / per_core, column % cores, 0, column,
                       .row = first_row + sample % per_core};
        if (e == stack->entries->len)
            g_array_append_val(stack->entries, fresh);
        g_array_index(stack->entries, Entry, e).gain += gain_of(combiner, data, sample, i);
        g_array_index(stack->entries, Entry, e).repeats++;
    }
}

/* Of the entries so far in a group of a partition. */
typedef struct {
    const Entry *previous;
    int64_t ids, unique_ids;
} Running;

static void advance(Running *running, const Entry *entry)
{
    const Entry *previous = running->previous;
    if (previous == NULL || previous->source != entry->source || previous->owner != entry->owner ||
        previous->group != entry->group)
        running->ids = running->unique_ids = 0;
    running->unique_ids += running->ids++ == 0 || previous->column != entry->column;
    running->previous = entry;
}

/* Sorts, marks what the limits would drop from each group, and says whether there is any. */
static bool mark_drops(Stack *stack)
{
    g_array_sort(stack->entries, compare_entries);
    Running running = {0};
    bool any = false;
    EACH_ENTRY(stack)
    {
        advance(&running, entry);
        entry->dropped = running.ids > stack->max_ids || running.unique_ids > stack->max_unique_ids;
        any |= entry->dropped;
    }
    return any;
}

static void count_need(Stack *stack)
{
    ScStackNeed *need = &stack->out->need;
    g_autofree int64_t *required = g_new0(int64_t, stack->stacks->cores);
    Running running = {0};
    EACH_ENTRY(stack)
    {
        int64_t unique_before = running.unique_ids;
        advance(&running, entry);
        need->entries++;
        need->unique_ids += running.ids == 1 || running.unique_ids != unique_before;
        need->max_ids = MAX(need->max_ids, running.ids);
        need->max_unique_ids = MAX(need->max_unique_ids, running.unique_ids);
        required[entry->source] += running.ids % 8 == 1 ? 8 : 0;
        need->required_buffer_size = MAX(need->required_buffer_size, required[entry->source]);
    }
}

/* The pairwise merging of buckets, from the top down. Returns what the range counts as. */
static int64_t cut_range(const int64_t *counts, int start, int size, int64_t limit, bool *cuts)
{
    if (size == 1)
        return counts[start];
    int64_t left = cut_range(counts, start, size / 2, limit, cuts);
    int64_t right = cut_range(counts, start + size / 2, size / 2, limit, cuts);
    if (left + right <= limit)
        return left + right;
    cuts[start + size / 2] = true;
    return MAX(left, right);
}

static void add_cuts(Stack *stack, bool *cuts)
{
    EACH_ENTRY(stack)
    entry->group = (int64_t)(sc_column_hash((uint32_t)entry->column) % 64);
    mark_drops(stack);
    int64_t ids[64] = {0}, unique_ids[64] = {0};
    Running running = {0};
    EACH_ENTRY(stack)
    {
        advance(&running, entry);
        ids[entry->group] = running.ids;
        unique_ids[entry->group] = running.unique_ids;
        if (entry + 1 < end && entry[1].source == entry->source && entry[1].owner == entry->owner)
            continue;
        cut_range(ids, 0, 64, stack->max_ids, cuts);
        cut_range(unique_ids, 0, 64, stack->max_unique_ids, cuts);
        memset(ids, 0, sizeof ids);
        memset(unique_ids, 0, sizeof unique_ids);
    }
}

static int group_samples(Stack *stack)
{
    int64_t per_core = stack->stacks->samples_per_core;
    for (int count = 1;; count++) {
        EACH_ENTRY(stack)
        {
            int64_t row = entry->row;
            int j = 0;
            while (row >= rows_per_core(stack, j))
                row -= rows_per_core(stack, j++);
            entry->group = row / (rows_per_core(stack, j) / per_core) * count / per_core;
        }
        if (!mark_drops(stack) || count == stack->stacks->max_minibatches)
            return count;
    }
}

static void append(ScCsrArrays *core, int64_t id, int64_t sample, float gain)
{
    core->ids[core->length] = (int32_t)id;
    core->samples[core->length] = (int32_t)sample;
    core->gains[core->length++] = gain;
}

static void write_entry(Stack *stack, const Entry *entry, int64_t room)
{
    ScStackBatch *out = stack->out;
    ScCsrArrays *core = &stack->arrays[entry->source];
    if (!entry->dropped && core->length < room) {
        append(core, entry->column / stack->stacks->cores, entry->row, entry->gain);
        return;
    }
    out->need.dropped_ids += entry->dropped ? entry->repeats : 1;
    out->buffer_overflow += !entry->dropped;
    out->lost[entry->source * stack->stack->rows + entry->row] += entry->repeats;
}

static void write_core(Stack *stack, int source, const int *minibatch_of, int64_t room)
{
    int owners = MAX(stack->stacks->cores, 8), count = stack->out->minibatches;
    size_t capacity = 8 * (size_t)stack->entries->len + 1;
    ScCsrArrays *core = &stack->arrays[source];
    *core = (ScCsrArrays){g_new(int32_t, (size_t)count * owners),
                          g_new(int32_t, capacity),
                          g_new(int32_t, capacity),
                          g_new(float, capacity),
                          (int64_t)count * owners,
                          0};
    for (int m = 0; m < count; m++) {
        const Entry *entry = (Entry *)stack->entries->data, *end = entry + stack->entries->len;
        while (entry < end && entry->source < source)
            entry++;
        for (int owner = 0; owner < owners; owner++) {
            for (; entry < end && entry->source == source && entry->owner == owner; entry++)
                if (minibatch_of[entry->group] == m)
                    write_entry(stack, entry, room);
            core->row_pointers[m * owners + owner] = (int32_t)core->length;
            while (core->length % 8 != 0)
                append(core, INT32_MAX, INT32_MAX, NAN);
        }
    }
}

static void write_stack(Stack *stack, const int *minibatch_of)
{
    const ScStacks *stacks = stack->stacks;
    int64_t per_device = stacks->cores_per_device;
    int64_t size = stack->stack->limits.suggested_coo_buffer_size.value;
    size = size < 0 ? INT32_MAX : (size + 8 * per_device - 1) / (8 * per_device) * 8 * per_device;
    stack->out->lost = g_new0(uint32_t, stacks->cores * stack->stack->rows);
    for (int source = 0; source < stacks->cores; source++) {
        int64_t room = size;
        for (int64_t other = source - source % per_device; other < source; other++)
            room -= stack->arrays[other].length;
        bool shared = stacks->workload->minibatching != SC_MINIBATCHING_OFF;
        write_core(stack, source, minibatch_of, shared ? room : size / per_device);
    }
}

Oracle oracle_partition(const ScStacks *stacks, const ScBatch *batch)
{
    ScPartitioned *result = g_new0(ScPartitioned, 1);
    result->cores = stacks->cores;
    result->count = stacks->count;
    result->stacks = g_new0(ScStackBatch, stacks->count);
    g_autofree Stack *all = g_new0(Stack, stacks->count);
    ScCsrArrays *arrays = g_new0(ScCsrArrays, (size_t)stacks->count * stacks->cores);
    bool any_over = false;
    for (int k = 0; k < stacks->count; k++) {
        const ScStack *stack = &stacks->stacks[k];
        all[k] = (Stack){stacks,
                         stack,
                         g_array_sized_new(FALSE, FALSE, sizeof(Entry), 1),
                         stack->limits.max_ids_per_partition.value,
                         stack->limits.max_unique_ids_per_partition.value,
                         &result->stacks[k],
                         arrays + (size_t)k * stacks->cores};
        for (int j = 0; j < stack->feature_count; j++)
            for (int64_t sample = 0; sample < rows_per_core(&all[k], j) * stacks->cores; sample++)
                add_sample(&all[k], j, batch, sample);
        any_over |= mark_drops(&all[k]);
        count_need(&all[k]);
    }

    ScMinibatching mode = stacks->workload->minibatching;
    bool cuts[64] = {false};
    for (int k = 0; k < stacks->count && any_over && mode == SC_MINIBATCHING_VOCAB; k++)
        add_cuts(&all[k], cuts);
    int minibatch_of[64] = {0};
    for (int group = 1; group < 64; group++)
        minibatch_of[group] =
            minibatch_of[group - 1] + (mode == SC_MINIBATCHING_SAMPLE || cuts[group]);
    for (int k = 0; k < stacks->count; k++) {
        ScStackBatch *out = all[k].out;
        out->minibatches =
            mode == SC_MINIBATCHING_SAMPLE ? group_samples(&all[k]) : minibatch_of[63] + 1;
        write_stack(&all[k], minibatch_of);
        result->refused |= !stacks->workload->allow_id_dropping && out->need.dropped_ids > 0;
        g_array_unref(all[k].entries);
    }
    return (Oracle){result, arrays};
}

void oracle_clear(Oracle *oracle)
{
    for (int i = 0; i < oracle->partitioned->count * oracle->partitioned->cores; i++)
        sc_csr_arrays_clear(&oracle->arrays[i]);
    g_free(oracle->arrays);
    sc_partitioned_free(oracle->partitioned);
}
