#include "sim/explore/limits/recommend.h"

/* With fewer batches than this, each source core's need stands in for a batch's. */
enum { FEW_BATCHES = 10 };

const char *sc_need_key(ScNeedKind kind)
{
    static const char *const keys[] = {"max_ids_per_partition", "max_unique_ids_per_partition",
                                       "suggested_coo_buffer_size"};
    return keys[kind];
}

const ScLimit *sc_limit_of_kind(const ScLimits *limits, ScNeedKind kind)
{
    if (kind == SC_NEED_BUFFER)
        return &limits->suggested_coo_buffer_size;
    return kind == SC_NEED_IDS ? &limits->max_ids_per_partition
                               : &limits->max_unique_ids_per_partition;
}

static void log_batch(ScNeedLog *log, const ScStackNeed *need, bool full)
{
    const double values[SC_NEED_KINDS] = {(double)need->max_ids, (double)need->max_unique_ids,
                                          (double)need->required_buffer_size};
    if (log->batches == NULL) {
        log->batches = g_array_new(FALSE, FALSE, sizeof values);
        log->cores = g_array_new(FALSE, TRUE, sizeof values);
    }
    if (full)
        g_array_append_vals(log->batches, values, 1);
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        log->most[kind] = MAX(log->most[kind], (int64_t)values[kind]);
}

/* A short batch fills the first cores. Data that does not fill even one is scaled up to it. */
static void log_cores(ScNeedLog *log, const ScStacks *stacks, const ScBatch *batch,
                      const GArray *loads)
{
    int cores = (int)(batch->real_samples / stacks->samples_per_core);
    double scale = 1;
    if (cores == 0 && log->cores->len == 0) {
        cores = 1;
        scale = (double)stacks->samples_per_core / (double)batch->real_samples;
    }
    size_t first = log->cores->len;
    g_array_set_size(log->cores, first + cores);
    for (guint i = 0; i < loads->len && g_array_index(loads, ScLoad, i).source < cores; i++) {
        const ScLoad *load = &g_array_index(loads, ScLoad, i);
        double *need = &g_array_index(log->cores, double, (first + load->source) * SC_NEED_KINDS);
        need[SC_NEED_IDS] = MAX(need[SC_NEED_IDS], scale * load->ids);
        need[SC_NEED_UNIQUE_IDS] = MAX(need[SC_NEED_UNIQUE_IDS], scale * load->unique_ids);
        need[SC_NEED_BUFFER] += scale * (double)sc_pad_to(load->ids, SC_CSR_ALIGNMENT);
    }
}

void sc_need_log_add(ScNeedLog *log, const ScStacks *stacks, const ScBatch *batch,
                     const ScStackBatch *asked)
{
    log_batch(log, &asked->need, batch->real_samples == batch->samples);
    if (log->batches->len < FEW_BATCHES)
        log_cores(log, stacks, batch, asked->loads);
}

void sc_need_log_clear(ScNeedLog *log)
{
    g_clear_pointer(&log->batches, g_array_unref);
    g_clear_pointer(&log->cores, g_array_unref);
}

ScSeries sc_need_log_series(const ScNeedLog *log, ScNeedKind kind)
{
    const GArray *batches = log->batches;
    return (ScSeries){.values = batches->len > 0 ? &g_array_index(batches, double, kind) : NULL,
                      .stride = SC_NEED_KINDS,
                      .count = batches->len,
                      .independent = batches->len,
                      .unit = kind == SC_NEED_BUFFER ? SC_CSR_ALIGNMENT : 1,
                      .per_batch = 1};
}

void sc_need_log_predict(const ScNeedLog *log, const ScStacks *stacks, int64_t horizon,
                         int64_t needs[SC_NEED_KINDS])
{
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS && log->batches != NULL; kind++) {
        ScSeries series = sc_need_log_series(log, kind);
        if (series.count < FEW_BATCHES && log->cores->len > 0) {
            series.values = &g_array_index(log->cores, double, kind);
            series.count = series.independent = log->cores->len;
            series.per_batch = stacks->cores;
        }
        if (log->drawn_from > 0)
            series.independent = MIN(log->drawn_from, series.count);
        double bound =
            horizon > 0 ? sc_tail_bound(series, horizon, SC_HORIZON_RISK / stacks->count) : 0;
        /* Counts are whole, so the bound rounds down. */
        needs[kind] = MAX(needs[kind], MAX((int64_t)MIN(bound, INT32_MAX), log->most[kind]));
    }
}

static int64_t rows_of_an_owner(const ScStacks *stacks, int table)
{
    return (stacks->workload->tables[table].vocab - 1) / stacks->cores + 1;
}

/* The most that any batch could need. A sample asks an owner for each of its rows at most once. */
static void find_ceilings(const ScStacks *stacks, const ScStack *stack, const int64_t *list_lengths,
                          int64_t ceilings[SC_NEED_KINDS])
{
    int64_t to_one_owner = 0, to_all = 0, rows = 0;
    for (int j = 0; j < stack->feature_count; j++) {
        const ScFeature *feature = &stacks->workload->features[stack->features[j]];
        int64_t length = list_lengths != NULL ? list_lengths[stack->features[j]] : 0;
        length = length > 0 ? length : SC_MAX_IDS_PER_SAMPLE;
        bool sequence = feature->combiner == SC_COMBINER_NONE;
        length = sequence ? feature->rows_per_sample : length;
        to_one_owner += sequence ? length : MIN(length, rows_of_an_owner(stacks, feature->table));
        to_all += length;
    }
    for (int i = 0; i < stack->table_count; i++)
        rows += rows_of_an_owner(stacks, stack->tables[i].table);
    to_all *= stacks->samples_per_core;
    ceilings[SC_NEED_IDS] = to_one_owner * stacks->samples_per_core;
    ceilings[SC_NEED_UNIQUE_IDS] = rows;
    ceilings[SC_NEED_BUFFER] = to_all + (SC_CSR_ALIGNMENT - 1) * MIN(to_all, stacks->cores);
}

ScLimits sc_limits_for_needs(const ScStacks *stacks, int stack, const int64_t needs[SC_NEED_KINDS],
                             const int64_t *list_lengths)
{
    int64_t ceilings[SC_NEED_KINDS] = {INT32_MAX, INT32_MAX, INT32_MAX};
    if (stacks->stacks[stack].feature_count > 0)
        find_ceilings(stacks, &stacks->stacks[stack], list_lengths, ceilings);
    int64_t ids = CLAMP(needs[SC_NEED_IDS], 1, ceilings[SC_NEED_IDS]);
    int64_t unique_ids =
        CLAMP(needs[SC_NEED_UNIQUE_IDS], 1, MIN(ids, ceilings[SC_NEED_UNIQUE_IDS]));
    /* Needs for buffer are multiples of the alignment, so this too rounds down. */
    int64_t buffer =
        MIN(needs[SC_NEED_BUFFER], ceilings[SC_NEED_BUFFER]) / SC_CSR_ALIGNMENT * SC_CSR_ALIGNMENT;
    buffer = MIN(buffer, sc_pad_to(ids, SC_CSR_ALIGNMENT) * stacks->cores);
    buffer = sc_stacks_valid_buffer_entries(stacks, ids, buffer * stacks->cores_per_device);
    char *place = (char *)"recommended";
    return (ScLimits){{ids, place}, {unique_ids, place}, {buffer, place}};
}

void sc_limits_recommend_from_needs(const ScStacks *stacks, int stack, const ScStackNeed *needs,
                                    int64_t count, ScLimits *limits)
{
    ScNeedLog log = {0};
    for (int64_t step = 0; step < count; step++)
        log_batch(&log, &needs[step], true);
    int64_t predicted[SC_NEED_KINDS] = {0};
    sc_need_log_predict(&log, stacks, SC_DEFAULT_HORIZON, predicted);
    sc_need_log_clear(&log);
    *limits = sc_limits_for_needs(stacks, stack, predicted, NULL);
}
