/* From the need of each batch to its statistics, and to the limits to set. */
#include <math.h>
#include <stdlib.h>

#include "sim/base/text.h"
#include "sim/explore/limits/survey.h"
#include "sim/explore/limits/tail.h"

static const double units[SC_NEED_KINDS] = {1, 1, SC_CSR_ALIGNMENT};

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* By nearest rank, so it is a value that occurred. */
static int64_t percentile(const double *sorted, int64_t count, int percent)
{
    return (int64_t)sorted[(count * percent + 99) / 100 - 1];
}

static ScNeedSummary summarize(const GArray *batches, ScNeedKind kind, ScSeries series)
{
    ScNeedSummary summary = {.drift = sc_series_drift(series),
                             .outlier = sc_tail_has_outlier(series)};
    for (guint step = 0; step < batches->len; step++) {
        int64_t need = g_array_index(batches, ScBatchNeed, step).need[kind];
        if (need > summary.max) {
            summary.max = need;
            summary.max_step = step;
        }
    }
    g_autofree double *sorted = g_memdup2(series.values, series.count * sizeof(double));
    qsort(sorted, series.count, sizeof(double), compare_doubles);
    summary.median = percentile(sorted, series.count, 50);
    summary.p99 = percentile(sorted, series.count, 99);
    return summary;
}

/* Summarizes one need, and returns it with the headroom for the horizon. */
static int64_t study(const ScLimitsResult *result, ScStackLimits *found, const ScStackNotes *notes,
                     ScNeedKind kind)
{
    int64_t count = MAX(result->full_steps, 1);
    g_autofree double *values = g_new(double, count);
    for (int64_t step = 0; step < count; step++)
        values[step] = g_array_index(found->batches, ScBatchNeed, step).need[kind];
    ScSeries series = {values, count, units[kind], 1};
    found->need[kind] = summarize(found->batches, kind, series);
    if (result->horizon == 0)
        return found->need[kind].max;

    if (count < SC_FEW_BATCHES) {
        const GArray *cores = notes->core_needs[kind];
        series = (ScSeries){(double *)cores->data, cores->len, units[kind], result->stacks->cores};
    }
    double risk = SC_HORIZON_RISK / result->stacks->count;
    double bound = MIN(sc_tail_bound(series, result->horizon, risk), INT32_MAX);
    return MAX((int64_t)bound, found->need[kind].max); /* counts are whole: round down */
}

static int64_t most_rows_of_an_owner(const ScStacks *stacks, const ScStack *stack)
{
    int64_t rows = 0;
    for (int i = 0; i < stack->table_count; i++)
        rows += (stacks->workload->tables[stack->tables[i].table].vocab - 1) / stacks->cores + 1;
    return rows;
}

/* What the shapes allow: a sample can ask an owner for each of its table's rows once. */
static int64_t most_entries_of_a_partition(const ScStacks *stacks, const ScStack *stack)
{
    int64_t entries = 0;
    for (int j = 0; j < stack->feature_count; j++) {
        const ScFeature *feature = &stacks->workload->features[stack->features[j]];
        int64_t owned = (stacks->workload->tables[feature->table].vocab - 1) / stacks->cores + 1;
        entries += feature->combiner == SC_COMBINER_NONE ? feature->rows_per_sample : owned;
    }
    return MIN(entries, INT32_MAX) * stacks->samples_per_core;
}

static void recommend(const ScLimitsResult *result, int k, const ScStackNotes *notes)
{
    const ScStacks *stacks = result->stacks;
    const ScStack *stack = &stacks->stacks[k];
    ScStackLimits *found = &result->stack_limits[k];
    int64_t ids = study(result, found, notes, SC_NEED_IDS);
    int64_t unique_ids = study(result, found, notes, SC_NEED_UNIQUE_IDS);
    int64_t buffer = study(result, found, notes, SC_NEED_BUFFER);

    ids = CLAMP(ids, 1, most_entries_of_a_partition(stacks, stack));
    unique_ids = CLAMP(unique_ids, 1, MIN(ids, most_rows_of_an_owner(stacks, stack)));
    buffer = MIN(sc_pad_to(MAX(buffer, 1), SC_CSR_ALIGNMENT),
                 sc_pad_to(ids, SC_CSR_ALIGNMENT) * stacks->cores);
    found->recommended[SC_NEED_IDS] = ids;
    found->recommended[SC_NEED_UNIQUE_IDS] = unique_ids;
    found->recommended[SC_NEED_BUFFER] = buffer * stacks->cores_per_device;
    found->default_buffer = sc_stacks_default_buffer_entries(stacks, ids);
}

/* Marks the steps at which one of the stack's running maxima rises. */
static void count_recompiles(ScStackLimits *found, bool *raises)
{
    const ScBatchNeed *batches = (ScBatchNeed *)found->batches->data;
    ScBatchNeed running = batches[0];
    for (guint step = 1; step < found->batches->len; step++) {
        bool raised = false;
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            raised |= batches[step].need[kind] > running.need[kind];
            running.need[kind] = MAX(running.need[kind], batches[step].need[kind]);
        }
        found->recompiles += raised;
        raises[step] |= raised;
    }
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        found->steady_headroom = MAX(
            found->steady_headroom, (double)running.need[kind] / MAX(batches[0].need[kind], 1) - 1);
}

static void warn_of_small_sample(ScLimitsResult *result)
{
    if (result->full_steps == 0)
        g_ptr_array_add(result->warnings,
                        g_strdup_printf("the data fills only %s of a batch's %s samples, so a full "
                                        "batch may need more; give more data",
                                        sc_grouped((int64_t)result->counts.samples).text,
                                        sc_grouped(result->workload->batch_size).text));
    else if (result->horizon > 0 && result->full_steps < SC_ENOUGH_FOR_A_TAIL)
        g_ptr_array_add(result->warnings,
                        g_strdup_printf("the sample is too small for a reliable tail estimate: %s "
                                        "full batch%s, where it needs %d or more; give more data, "
                                        "or more `steps`",
                                        sc_grouped(result->full_steps).text,
                                        result->full_steps == 1 ? "" : "es", SC_ENOUGH_FOR_A_TAIL));
}

static void warn_of_drift(ScLimitsResult *result)
{
    int worst = 0;
    double drift = 0;
    for (int k = 0; k < result->stacks->count; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            if (fabs(result->stack_limits[k].need[kind].drift) > fabs(drift)) {
                drift = result->stack_limits[k].need[kind].drift;
                worst = k;
            }
    if (drift != 0)
        g_ptr_array_add(result->warnings,
                        g_strdup_printf("the data drifts: the need of stack %s %s by %.0f%% of its "
                                        "mean from the first batch to the last, so later batches "
                                        "may be unlike these; shuffle, or sample the whole period",
                                        result->stacks->stacks[worst].name,
                                        drift > 0 ? "rises" : "falls", 100 * fabs(drift)));
}

static void warn_of_outlier(ScLimitsResult *result)
{
    for (int k = 0; k < result->stacks->count && result->horizon > 0; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            const ScNeedSummary *need = &result->stack_limits[k].need[kind];
            if (!need->outlier)
                continue;
            g_ptr_array_add(
                result->warnings,
                g_strdup_printf("stack %s has a heavier tail than the estimate assumes: step %s "
                                "needs %s against a median of %s; enable minibatching as a net",
                                result->stacks->stacks[k].name, sc_grouped(need->max_step).text,
                                sc_grouped(need->max).text, sc_grouped(need->median).text));
            return;
        }
}

void sc_limits_recommend(ScLimitsResult *result, const ScStackNotes *notes)
{
    g_autofree bool *raises = g_new0(bool, result->steps);
    for (int k = 0; k < result->stacks->count; k++) {
        recommend(result, k, &notes[k]);
        count_recompiles(&result->stack_limits[k], raises);
    }
    for (int64_t step = 0; step < result->steps; step++)
        result->recompiles += raises[step];
    warn_of_small_sample(result);
    warn_of_drift(result);
    warn_of_outlier(result);
}
