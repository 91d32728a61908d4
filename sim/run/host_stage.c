#include "sim/run/host_stage.h"

enum { LANE_PREPROCESS, LANE_TRANSFER };

struct ScHostStage {
    const ScWorkload *workload;
    const ScSink *sink;
    ScPicos transfer;
    int host_count;
    ScDelivery *latest; /* by host */
    ScPicos *taken;     /* a ring, as long as the queue of prefetched batches */
    int64_t batches;
};

uint64_t sc_host_bytes_per_chip(const ScPlan *plan)
{
    uint64_t bytes = 0;
    for (int i = 0; i < plan->stacks->count; i++)
        bytes += plan->stack_plans[i].input_bytes;
    return bytes * plan->stacks->workload->machine.sparsecores_per_chip;
}

ScHostStage *sc_host_stage_new(const ScPlan *plan, const ScSink *sink)
{
    const ScWorkload *workload = plan->stacks->workload;
    ScHostStage *stage = g_new(ScHostStage, 1);
    *stage = (ScHostStage){.workload = workload, .sink = sink};
    stage->transfer = sc_picos((double)sc_host_bytes_per_chip(plan) /
                               (workload->machine.host_link_gb_per_s * 1e9));
    stage->host_count = (int)((workload->machine.chips - 1) / workload->host.chips_per_host + 1);
    stage->latest = g_new0(ScDelivery, stage->host_count);
    stage->taken = g_new0(ScPicos, workload->host.maximum_parallel_iterations);
    return stage;
}

void sc_host_stage_free(ScHostStage *stage)
{
    g_free(stage->latest);
    g_free(stage->taken);
    g_free(stage);
}

static ScPicos preprocessing_time(const ScWorkload *workload, const ScBatch *batch, int host)
{
    int64_t samples = batch->samples / workload->machine.chips * workload->host.chips_per_host;
    int64_t first = host * samples, end = MIN(first + samples, batch->samples), ids = 0;
    for (int feature = 0; feature < batch->feature_count; feature++) {
        const uint32_t *offsets = batch->features[feature].offsets;
        const int64_t rows = workload->features[feature].rows_per_sample;
        ids += offsets[end * rows] - offsets[first * rows];
    }
    return sc_picos((double)ids / ((double)workload->host.threads * workload->host.ids_per_second));
}

static void emit(const ScHostStage *stage, int host, int64_t step)
{
    const ScDelivery *times = &stage->latest[host];
    const ScEvent events[] = {
        {.track = SC_TRACK_HOST,
         .unit = host,
         .tile = LANE_PREPROCESS,
         .name = "preprocess",
         .number = step,
         .start = times->preprocess_start,
         .end = times->preprocess_end},
        {.track = SC_TRACK_HOST,
         .unit = host,
         .tile = LANE_TRANSFER,
         .name = "transfer",
         .number = step,
         .start = times->transfer_start,
         .end = times->transfer_end},
    };
    for (size_t i = 0; stage->sink != NULL && i < G_N_ELEMENTS(events); i++)
        stage->sink->emit(stage->sink->data, &events[i]);
}

static ScPicos *queue_place(const ScHostStage *stage)
{
    return &stage->taken[stage->batches % stage->workload->host.maximum_parallel_iterations];
}

ScDelivery sc_host_stage_deliver(ScHostStage *stage, const ScBatch *batch)
{
    ScDelivery longest = {0};
    ScPicos last_transfer = 0;
    for (int host = 0; host < stage->host_count; host++) {
        ScDelivery *times = &stage->latest[host];
        ScPicos duration = preprocessing_time(stage->workload, batch, host);
        times->preprocess_start = MAX(times->preprocess_end, *queue_place(stage));
        times->preprocess_end = times->preprocess_start + duration;
        times->transfer_start = MAX(times->transfer_end, times->preprocess_end);
        times->transfer_end = times->transfer_start + stage->transfer;
        emit(stage, host, batch->step);
        if (duration >= longest.preprocess_end - longest.preprocess_start)
            longest = *times;
        last_transfer = MAX(last_transfer, times->transfer_start);
    }
    longest.transfer_start = last_transfer;
    longest.transfer_end = last_transfer + stage->transfer;
    return longest;
}

void sc_host_stage_take(ScHostStage *stage, ScPicos now)
{
    *queue_place(stage) = now;
    stage->batches++;
}

double sc_host_bound_seconds(const ScHostConfig *host, double preprocess, double transfer)
{
    double through_queue = (preprocess + transfer) / (double)host->maximum_parallel_iterations;
    return MAX(MAX(preprocess, transfer), through_queue);
}
