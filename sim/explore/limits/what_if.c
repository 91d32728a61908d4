/* What a stack would need with one option changed. Each batch is read once and then altered in
 * memory just as the option would alter it, so the answers are those that the option gives. */
#include <inttypes.h>

#include "sim/explore/limits/survey.h"
#include "sim/host/entries.h"
#include "sim/input/rehash.h"

static const ScFeature *feature_of(const ScStacks *stacks, const ScStack *stack, int j)
{
    return &stacks->workload->features[stack->features[j]];
}

static void propose_padding(const ScWorkload *workload, ScExplanation *explanation)
{
    const ScHotId *hottest = &explanation->partitions[0].ids[0];
    const ScFeature *feature = &workload->features[hottest->feature];
    ScWhatIf what_if = {SC_WHAT_IF_PADDING, .feature = hottest->feature, .value = hottest->id};
    if (sc_rows_are_ids(feature) && !feature->input.has_padding_id)
        what_if.setting = g_strdup_printf("features.%s.padding_id=%d", feature->name, hottest->id);
    g_array_append_val(explanation->what_ifs, what_if);
}

static void propose_rehash(const ScStacks *stacks, const ScStack *stack, GArray *what_ifs)
{
    for (int j = 0; j < stack->feature_count; j++)
        if (!feature_of(stacks, stack, j)->input.rehash) {
            ScWhatIf what_if = {SC_WHAT_IF_REHASH, .setting = g_strdup("features.*.rehash=true")};
            g_array_append_val(what_ifs, what_if);
            return;
        }
}

/* Odd rotations reach every core; the last spaces the tables evenly. */
static void propose_rotations(const ScStacks *stacks, const ScStack *stack, GArray *what_ifs)
{
    const int64_t rotations[] = {0, 1, 2, 3, 5, 7, stacks->cores / stack->table_count};
    for (size_t i = 0; i < G_N_ELEMENTS(rotations); i++) {
        if (rotations[i] >= stacks->cores || rotations[i] == stack->tables[1].rotation)
            continue;
        ScWhatIf what_if = {SC_WHAT_IF_ROTATION, .value = rotations[i],
                            .setting = g_strdup_printf("rotation=%" PRId64, rotations[i])};
        g_array_append_val(what_ifs, what_if);
    }
}

static void propose(const ScStacks *stacks, const ScStack *stack, ScExplanation *explanation)
{
    if (explanation->partition_count == 0)
        return;
    propose_padding(stacks->workload, explanation);
    propose_rehash(stacks, stack, explanation->what_ifs);
    if (stack->table_count == 1)
        return;
    ScWhatIf unstacked = {SC_WHAT_IF_UNSTACKED, .setting = g_strdup("stacking=off")};
    g_array_append_val(explanation->what_ifs, unstacked);
    if (stacks->workload->library == SC_LIBRARY_JAX)
        propose_rotations(stacks, stack, explanation->what_ifs);
}

static void measure(const ScStacks *stacks, const ScStack *stack, const ScBatch *batch,
                    ScWhatIf *what_if)
{
    g_autoptr(ScCollector) collector = sc_collector_new(stacks, batch);
    for (int source = 0; source < stacks->cores; source++) {
        g_auto(ScEntries) entries = sc_collect_counts(collector, stack, source);
        for (int i = 0; i < entries.part_count; i++) {
            what_if->max_ids = MAX(what_if->max_ids, entries.parts[i].ids);
            what_if->max_unique_ids = MAX(what_if->max_unique_ids, entries.parts[i].unique_ids);
        }
    }
}

static void measure_without_id(const ScStacks *stacks, const ScStack *stack, ScBatch batch,
                               ScWhatIf *what_if)
{
    const ScFeatureBatch *original = &batch.features[what_if->feature];
    int64_t rows = batch.samples * stacks->workload->features[what_if->feature].rows_per_sample;
    g_autofree uint32_t *offsets = g_new0(uint32_t, rows + 1);
    g_autofree int32_t *ids = g_new(int32_t, original->offsets[rows]);
    uint32_t kept = 0;
    for (int64_t row = 0; row < rows; row++) {
        for (uint32_t i = original->offsets[row]; i < original->offsets[row + 1]; i++)
            if (original->ids[i] != what_if->value)
                ids[kept++] = original->ids[i];
        offsets[row + 1] = kept;
    }
    g_autofree ScFeatureBatch *features =
        g_memdup2(batch.features, batch.feature_count * sizeof(ScFeatureBatch));
    features[what_if->feature] = (ScFeatureBatch){.offsets = offsets, .ids = ids};
    batch.features = features;
    measure(stacks, stack, &batch, what_if);
}

static void measure_rehashed(const ScStacks *stacks, const ScStack *stack, ScBatch batch,
                             ScWhatIf *what_if)
{
    g_autofree ScFeatureBatch *features =
        g_memdup2(batch.features, batch.feature_count * sizeof(ScFeatureBatch));
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    for (int j = 0; j < stack->feature_count; j++) {
        const ScFeature *feature = feature_of(stacks, stack, j);
        if (feature->input.rehash)
            continue;
        ScFeatureBatch *changed = &features[stack->features[j]];
        uint32_t count = changed->offsets[batch.samples * feature->rows_per_sample];
        int32_t *ids = g_new(int32_t, count);
        for (uint32_t i = 0; i < count; i++)
            ids[i] = sc_rehash(changed->ids[i], stacks->workload->tables[feature->table].vocab);
        changed->ids = ids;
        g_ptr_array_add(copies, ids);
    }
    batch.features = features;
    measure(stacks, stack, &batch, what_if);
}

static void measure_rotated(const ScStacks *stacks, ScStack stack, const ScBatch *batch,
                            ScWhatIf *what_if)
{
    g_autofree ScStackTable *tables =
        g_memdup2(stack.tables, stack.table_count * sizeof(ScStackTable));
    for (int i = 0; i < stack.table_count; i++)
        tables[i].rotation = i * what_if->value % stacks->cores;
    stack.tables = tables;
    measure(stacks, &stack, batch, what_if);
}

/* A table's place in the stack only renames the owners of its rows, which changes no maximum. */
static void measure_unstacked(const ScStacks *stacks, const ScStack *stack, const ScBatch *batch,
                              ScWhatIf *what_if)
{
    g_autofree int *features = g_new(int, stack->feature_count);
    g_autofree int *feature_tables = g_new(int, stack->feature_count);
    g_autofree int64_t *first_rows = g_new0(int64_t, stack->feature_count + 1);
    ScStack alone = *stack;
    alone.first_rows = first_rows;
    alone.features = features;
    alone.feature_tables = feature_tables;
    for (int i = 0; i < stack->table_count; i++) {
        alone.feature_count = 0;
        for (int j = 0; j < stack->feature_count; j++)
            if (stack->feature_tables[j] == i) {
                features[alone.feature_count] = stack->features[j];
                first_rows[alone.feature_count + 1] =
                    first_rows[alone.feature_count] + sc_stack_feature_rows(stack, j);
                feature_tables[alone.feature_count++] = i;
            }
        measure(stacks, &alone, batch, what_if);
    }
}

static void try_on_batch(const ScStacks *stacks, const ScStack *stack, const ScBatch *batch,
                         GArray *what_ifs)
{
    for (guint i = 0; i < what_ifs->len; i++) {
        ScWhatIf *what_if = &g_array_index(what_ifs, ScWhatIf, i);
        switch (what_if->kind) {
        case SC_WHAT_IF_PADDING:
            measure_without_id(stacks, stack, *batch, what_if);
            break;
        case SC_WHAT_IF_REHASH:
            measure_rehashed(stacks, stack, *batch, what_if);
            break;
        case SC_WHAT_IF_ROTATION:
            measure_rotated(stacks, *stack, batch, what_if);
            break;
        case SC_WHAT_IF_UNSTACKED:
            measure_unstacked(stacks, stack, batch, what_if);
            break;
        }
    }
}

/* The rotations come last in the list. */
static void keep_best_rotation(GArray *what_ifs)
{
    while (what_ifs->len >= 2) {
        const ScWhatIf *pair = &g_array_index(what_ifs, ScWhatIf, what_ifs->len - 2);
        if (pair[0].kind != SC_WHAT_IF_ROTATION)
            return;
        g_array_remove_index(what_ifs,
                             what_ifs->len - (pair[0].max_ids <= pair[1].max_ids ? 1 : 2));
    }
}

bool sc_limits_try_what_ifs(ScLimitsResult *result, GError **error)
{
    const ScStacks *stacks = result->stacks;
    g_autoptr(ScSource) source = sc_source_open(result->workload, error);
    if (source == NULL)
        return false;
    for (int k = 0; k < stacks->count; k++)
        propose(stacks, &stacks->stacks[k], result->stack_limits[k].explanation);
    GError *failure = NULL;
    for (ScBatch *batch = NULL; (batch = sc_source_next(source, &failure)) != NULL;) {
        for (int k = 0; k < stacks->count; k++)
            try_on_batch(stacks, &stacks->stacks[k], batch,
                         result->stack_limits[k].explanation->what_ifs);
        sc_limits_progress(result->workload, batch->step + 1, sc_source_progress(source));
        sc_batch_free(batch);
    }
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return false;
    }
    for (int k = 0; k < stacks->count; k++)
        keep_best_rotation(result->stack_limits[k].explanation->what_ifs);
    return true;
}
