/* From the need of each batch to its statistics, and to the limits to set. */
#include <math.h>
#include <stdlib.h>

#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/explore/limits/survey.h"

enum { FEWEST_FOR_A_FIXED_LENGTH = 30 }; /* samples */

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

/* `series` has the full batches. */
static ScNeedSummary summarize(const GArray *batches, ScNeedKind kind, ScSeries series)
{
    ScNeedSummary summary = {.drift = sc_series_drift(series)};
    int64_t count = MAX(series.count, 1);
    g_autofree double *sorted = g_new0(double, count);
    for (guint step = 0; step < batches->len; step++) {
        int64_t need = g_array_index(batches, ScBatchNeed, step).need[kind];
        if (need > summary.max) {
            summary.max = need;
            summary.max_step = step;
        }
    }
    sorted[0] = (double)summary.max;
    for (int64_t i = 0; i < series.count; i++)
        sorted[i] = sc_series_at(series, i);
    qsort(sorted, count, sizeof(double), compare_doubles);
    summary.median = percentile(sorted, count, 50);
    summary.p99 = percentile(sorted, count, 99);
    return summary;
}

/* The length of a feature's lists if all that are not empty have the same, or else 0. */
static int64_t fixed_length(const ScSourceCounts *counts)
{
    uint64_t lists = counts->samples - counts->empty_samples;
    bool fixed =
        lists >= FEWEST_FOR_A_FIXED_LENGTH && counts->lookups == lists * counts->longest_sample;
    return fixed ? (int64_t)counts->longest_sample : 0;
}

/* TensorFlow sizes every stack's buffer from one number, and needs each to be a multiple of 8. */
static void size_tensorflow_buffers(ScLimitsResult *result)
{
    const ScStacks *stacks = result->stacks;
    int64_t per_row = MAX(result->demand->longest_sample_ids, SC_TENSORFLOW_IDS_PER_SAMPLE);
    for (int k = 0; k < stacks->count; k++) {
        int64_t entries = result->stack_limits[k].recommended.suggested_coo_buffer_size.value;
        per_row =
            MAX(per_row, (entries - 1) / sc_stack_device_rows(stacks, &stacks->stacks[k]) + 1);
    }
    result->tensorflow_ids_per_sample = per_row = sc_pad_to(per_row, SC_CSR_ALIGNMENT);
    for (int k = 0; k < stacks->count; k++)
        result->stack_limits[k].recommended.suggested_coo_buffer_size.value =
            MIN(per_row * sc_stack_device_rows(stacks, &stacks->stacks[k]), INT32_MAX);
}

static void recommend(ScLimitsResult *result, const ScStackNotes *notes)
{
    const ScStacks *stacks = result->stacks;
    const ScWorkload *workload = result->workload;
    g_autofree int64_t *list_lengths = g_new(int64_t, workload->feature_count);
    for (int f = 0; f < workload->feature_count; f++)
        list_lengths[f] = fixed_length(&result->feature_counts[f]);
    for (int k = 0; k < stacks->count; k++) {
        ScStackLimits *found = &result->stack_limits[k];
        int64_t needs[SC_NEED_KINDS] = {0};
        /* The generated batches begin with those that were read. */
        if (result->generated_batches == 0)
            sc_need_log_predict(&notes[k].read, stacks, result->horizon, needs);
        sc_need_log_predict(&notes[k].drawn, stacks, result->horizon, needs);
        found->recommended = sc_limits_for_needs(stacks, k, needs, list_lengths);
        found->default_buffer = sc_stacks_default_buffer_entries(
            stacks, found->recommended.max_ids_per_partition.value);
        if (workload->library == SC_LIBRARY_KERAS) /* which takes no buffer size */
            found->recommended.suggested_coo_buffer_size.value = found->default_buffer;
    }
    if (workload->library == SC_LIBRARY_TENSORFLOW)
        size_tensorflow_buffers(result);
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

static void warn_of_short_data(ScLimitsResult *result)
{
    if (result->full_steps == 0)
        sc_warn(result->warnings,
                "the data fills only %s of a batch's %s samples, so %s; give more data",
                sc_grouped((int64_t)result->counts.samples).text,
                sc_grouped(result->workload->batch_size).text,
                result->horizon > 0 ? "the recommendation is scaled up from them"
                                    : "a full batch may need more");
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
        sc_warn(result->warnings,
                "the data drifts: the need of stack %s %s by %.0f%% of its "
                "mean from the first batch to the last, %s; "
                "a sample of the whole period gives surer limits",
                result->stacks->stacks[worst].name, drift > 0 ? "rises" : "falls",
                100 * fabs(drift),
                result->horizon > 0 ? "so the recommendation allows for as much again"
                                    : "so later batches may need more");
}

static void warn_of_outlier(ScLimitsResult *result, const ScStackNotes *notes)
{
    for (int k = 0; k < result->stacks->count && result->horizon > 0; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            const ScNeedSummary *need = &result->stack_limits[k].need[kind];
            if (!sc_tail_has_outlier(sc_need_log_series(&notes[k].read, kind)))
                continue;
            sc_warn(result->warnings,
                    "one batch of stack %s is far needier than the rest: step %s needs %s "
                    "against a median of %s, so the headroom is added to that batch; "
                    "`--explain` shows its IDs",
                    result->stacks->stacks[k].name, sc_grouped(need->max_step).text,
                    sc_grouped(need->max).text, sc_grouped(need->median).text);
            return;
        }
}

void sc_limits_summarize(ScLimitsResult *result, const ScStackNotes *notes)
{
    g_autofree bool *raises = g_new0(bool, result->steps);
    for (int k = 0; k < result->stacks->count; k++) {
        ScStackLimits *found = &result->stack_limits[k];
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            found->need[kind] =
                summarize(found->batches, kind, sc_need_log_series(&notes[k].read, kind));
        count_recompiles(found, raises);
    }
    for (int64_t step = 0; step < result->steps; step++)
        result->recompiles += raises[step];
    recommend(result, notes);
    warn_of_short_data(result);
    warn_of_drift(result);
    warn_of_outlier(result, notes);
}
