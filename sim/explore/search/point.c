#include "sim/explore/search/point.h"

#include <math.h>
#include <string.h>

#include "sim/explore/energy.h"

/* A line is a checksum, a space, and the index, status, bottleneck, message and figures. */
#define LINE_TYPE "(xiisad)"
enum { CHECKSUM_LENGTH = 9 };

ScPoint sc_point_of_error(const GError *error)
{
    ScPoint point = {.done = true, .status = sc_status_of(error)};
    for (ScMetric metric = 0; metric < SC_METRIC_COUNT; metric++)
        point.metrics[metric] = NAN;
    if (error != NULL)
        point.message = g_utf8_make_valid(error->message, -1);
    return point;
}

static void raise_to(ScPoint *point, ScMetric metric, double value)
{
    point->metrics[metric] = fmax(point->metrics[metric], value);
}

static void read_plan(ScPoint *point, const ScPlan *plan)
{
    point->metrics[SC_METRIC_STACKS] = plan->stacks->count;
    point->metrics[SC_METRIC_HBM_BYTES] = (double)plan->hbm.total_bytes;
    for (int i = 0; i < plan->stacks->count; i++) {
        const ScStackPlan *stack = &plan->stack_plans[i];
        const ScLimits *limits = &stack->stack->limits;
        raise_to(point, SC_METRIC_IDS_LIMIT, (double)limits->max_ids_per_partition.value);
        raise_to(point, SC_METRIC_UNIQUE_IDS_LIMIT,
                 (double)limits->max_unique_ids_per_partition.value);
        raise_to(point, SC_METRIC_SPMEM_BYTES,
                 (double)(stack->spmem.fixed_bytes + stack->spmem.limit_bytes));
    }
}

ScPoint sc_point_of_plan(const ScPlan *plan)
{
    ScPoint point = sc_point_of_error(NULL);
    point.status = plan->status;
    point.metrics[SC_METRIC_CHIPS] = (double)plan->stacks->workload->machine.chips;
    read_plan(&point, plan);
    return point;
}

static void read_data(ScPoint *point, const ScResult *result)
{
    point->metrics[SC_METRIC_LOOKUPS] = (double)result->counts.lookups;
    for (int i = 0; i < result->stacks->count; i++) {
        const ScStackResult *stack = &result->stack_results[i];
        raise_to(point, SC_METRIC_MINIBATCHES, stack->minibatches);
        raise_to(point, SC_METRIC_NEEDED_IDS, (double)stack->need.max_ids);
        raise_to(point, SC_METRIC_NEEDED_UNIQUE_IDS, (double)stack->need.max_unique_ids);
    }
}

static void read_run(ScPoint *point, const ScResult *result)
{
    point->bottleneck = result->bottleneck.kind;
    point->metrics[SC_METRIC_STEP_SECONDS] = result->timing.step_seconds;
    point->metrics[SC_METRIC_DROPPED_IDS] = 0;
    const ScChipCounters *chips = &result->balance.chip_totals;
    if (chips->cache_lookups > 0)
        point->metrics[SC_METRIC_CACHE_HIT_RATE] =
            (double)chips->cache_hits / (double)chips->cache_lookups;
    const ScRange range = sc_step_range(result);
    point->metrics[SC_METRIC_STEP_SECONDS_LOW] = range.low;
    point->metrics[SC_METRIC_STEP_SECONDS_HIGH] = range.high;
    const ScEnergy energy = sc_energy_of(result);
    point->metrics[SC_METRIC_STEP_JOULES] = energy.step;
    point->metrics[SC_METRIC_STEP_JOULES_LOW] = energy.step_range.low;
    point->metrics[SC_METRIC_STEP_JOULES_HIGH] = energy.step_range.high;
    point->metrics[SC_METRIC_SAMPLE_JOULES] = energy.sample;
    if (result->stacks == NULL)
        return;
    point->metrics[SC_METRIC_SAMPLES_PER_SECOND] =
        (double)result->workload->batch_size / result->timing.step_seconds;
    for (int i = 0; i < result->stacks->count; i++)
        point->metrics[SC_METRIC_DROPPED_IDS] += (double)result->stack_results[i].need.dropped_ids;
    if (result->dense.has_accuracy) {
        point->metrics[SC_METRIC_HELD_OUT_LOSS] = result->dense.accuracy.held_out_loss;
        point->metrics[SC_METRIC_HELD_OUT_AUC] = result->dense.accuracy.held_out_auc;
    }
    if (result->precision.measured)
        point->metrics[SC_METRIC_RMS_ERROR] = result->precision.relative_rms_error;
}

ScPoint sc_point_of_result(const ScResult *result)
{
    ScPoint point = sc_point_of_error(result->error);
    point.metrics[SC_METRIC_CHIPS] = (double)result->workload->machine.chips;
    if (result->plan != NULL)
        read_plan(&point, result->plan);
    if (result->stacks != NULL && (result->stack_results != NULL || result->simulated))
        read_data(&point, result);
    if (result->simulated)
        read_run(&point, result);
    return point;
}

void sc_point_clear(ScPoint *point)
{
    g_clear_pointer(&point->message, g_free);
}

void sc_point_append_line(const ScPoint *point, int64_t index, GString *lines)
{
    GVariant *metrics = g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, point->metrics,
                                                  SC_METRIC_COUNT, sizeof(double));
    g_autoptr(GVariant) record = g_variant_ref_sink(
        g_variant_new("(xiis@ad)", (gint64)index, point->status, point->bottleneck,
                      point->message != NULL ? point->message : "", metrics));
    g_autofree char *text = g_variant_print(record, FALSE);
    g_string_append_printf(lines, "%08x %s\n", g_str_hash(text), text);
}

static GVariant *parse_line(const char *line)
{
    if (strlen(line) <= CHECKSUM_LENGTH ||
        g_ascii_strtoull(line, NULL, 16) != g_str_hash(line + CHECKSUM_LENGTH))
        return NULL;
    return g_variant_parse(G_VARIANT_TYPE(LINE_TYPE), line + CHECKSUM_LENGTH, NULL, NULL, NULL);
}

static void read_line(ScPoint *points, int64_t count, const char *line)
{
    g_autoptr(GVariant) record = parse_line(line);
    if (record == NULL)
        return;
    gint64 index = 0;
    gint32 status = 0;
    gint32 bottleneck = 0;
    const char *message = NULL;
    g_autoptr(GVariant) metrics = NULL;
    g_variant_get(record, "(xii&s@ad)", &index, &status, &bottleneck, &message, &metrics);
    gsize metric_count = 0;
    const double *values = g_variant_get_fixed_array(metrics, &metric_count, sizeof(double));
    if (index < 0 || index >= count || points[index].done || metric_count != SC_METRIC_COUNT ||
        status < 0 || status > SC_STATUS_FAULT || bottleneck < 0 ||
        bottleneck >= SC_BOTTLENECK_COUNT)
        return;
    points[index] = (ScPoint){.done = true,
                              .status = status,
                              .bottleneck = bottleneck,
                              .message = *message != '\0' ? g_strdup(message) : NULL};
    memcpy(points[index].metrics, values, sizeof points[index].metrics);
}

void sc_points_read_lines(ScPoint *points, int64_t count, const char *lines, size_t length)
{
    const char *end = lines + length;
    while (lines < end) {
        const char *newline = memchr(lines, '\n', end - lines);
        if (newline == NULL)
            return;
        g_autofree char *line = g_strndup(lines, newline - lines);
        read_line(points, count, line);
        lines = newline + 1;
    }
}
