/* HBM says at once when a request will be done, so the times of everything that follows from it are
 * worked out ahead. Only requests wait for the clock, as they must reach HBM in order. */
#include "sim/machine/tensorcore/pipeline.h"

#include <math.h>

enum { STREAMING_DEPTH = 4, MIN_REQUEST_BYTES = 65536 };

/* What long sequential runs reach, near enough for ranking. */
static const double ESTIMATED_HBM_SHARE = 0.9;

double sc_port_seconds(const ScTensorCoreConfig *config, double bytes, double busy_share)
{
    double own = config->port_gb_per_s > 0 ? bytes / config->port_gb_per_s : 0;
    double all_bytes = bytes * (double)config->cores * busy_share;
    double shared = config->cache_gb_per_s > 0 ? all_bytes / config->cache_gb_per_s : 0;
    return MAX(own, shared) / 1e9;
}

ScPipeline sc_streaming_pipeline(const ScTensorCoreConfig *config, double read_bytes,
                                 double write_bytes, double operations, double rows)
{
    double core_ns = operations / config->vector_gops + rows * config->row_ns;
    double waves = fmax(ceil((read_bytes + write_bytes) / (double)config->bytes_in_flight), 1);
    return (ScPipeline){
        .waves = (int64_t)waves,
        .steps = 1,
        .last_wave_share = 1,
        .depth = STREAMING_DEPTH,
        .overlap_drain = true,
        .load = sc_picos(sc_port_seconds(config, read_bytes / waves / (double)config->cores, 1)),
        .compute = sc_picos(core_ns / 1e9 / (double)config->cores / waves),
        .read_bytes = (uint64_t)read_bytes,
        .write_bytes = (uint64_t)write_bytes,
        .first_wave_read_bytes = (uint64_t)(read_bytes / waves),
    };
}

static double full_waves(const ScPipeline *pipeline)
{
    return (double)(pipeline->waves - 1) + pipeline->last_wave_share;
}

/* The bytes that the first `steps` steps read. */
static uint64_t bytes_read_by(const ScPipeline *pipeline, int64_t steps)
{
    if (steps == pipeline->waves * pipeline->steps)
        return pipeline->read_bytes;
    double waves = (double)steps / (double)pipeline->steps;
    double first = (double)pipeline->first_wave_read_bytes;
    if (waves <= 1)
        return (uint64_t)(first * waves);
    double in_last = fmax(waves - (double)(pipeline->waves - 1), 0);
    double later = waves - 1 - in_last * (1 - pipeline->last_wave_share);
    return (uint64_t)(first +
                      ((double)pipeline->read_bytes - first) * later / (full_waves(pipeline) - 1));
}

static uint64_t bytes_written_by(const ScPipeline *pipeline, int64_t waves)
{
    if (waves == pipeline->waves)
        return pipeline->write_bytes;
    return (uint64_t)((double)pipeline->write_bytes * (double)waves / full_waves(pipeline));
}

/* From one step to the next, if HBM takes `fetch` for a step's bytes. */
static double estimate_pace(const ScPipeline *pipeline, double latency, double fetch)
{
    double load = MAX(fetch, (double)pipeline->load);
    double compute = (double)pipeline->compute;
    return MAX(MAX(load, compute), (latency + load + compute) / pipeline->depth);
}

double sc_pipeline_estimate_seconds(const ScPipeline *pipeline, const ScMachineConfig *machine)
{
    double per_byte = 1e3 / (machine->hbm.gb_per_s * ESTIMATED_HBM_SHARE);
    double latency = machine->tensorcore.latency_ns * 1e3;
    double steps = (double)pipeline->steps;
    double compute = (double)pipeline->compute;
    double drain = (double)pipeline->drain;
    double first_fetch = (double)pipeline->first_wave_read_bytes * per_byte / steps;
    double store = (double)pipeline->write_bytes * per_byte / full_waves(pipeline);
    double time = MAX(first_fetch, (double)pipeline->load) + compute +
                  (steps - 1) * estimate_pace(pipeline, latency, first_fetch) +
                  MAX(drain, store * pipeline->last_wave_share);
    if (pipeline->waves > 1) {
        double fetch = (double)(pipeline->read_bytes - pipeline->first_wave_read_bytes) * per_byte /
                       (full_waves(pipeline) - 1);
        double pace = estimate_pace(pipeline, latency, fetch / steps);
        double prefetched = MIN(pipeline->depth, steps);
        double wave = prefetched * compute + (steps - prefetched) * pace +
                      (pipeline->overlap_drain ? 0 : drain);
        wave = MAX(MAX(wave, steps * pace), MAX(drain, fetch + store));
        time += (double)(pipeline->waves - 1) * wave;
    }
    return (time + 2 * latency) / 1e12 + machine->tensorcore.launch_us / 1e6;
}

ScDma sc_dma(const ScMachineConfig *machine)
{
    /* Whole stripes over all channels are what the HBM model serves fastest. */
    int64_t stripe = machine->hbm.channels * machine->hbm.interleave_bytes;
    int64_t wanted = machine->tensorcore.bytes_in_flight / SC_REQUESTS_IN_FLIGHT;
    wanted = MAX(wanted, MIN_REQUEST_BYTES);
    int64_t bytes = stripe > 2 * wanted ? wanted : (wanted + stripe - 1) / stripe * stripe;
    return (ScDma){.request_bytes = (uint32_t)bytes};
}

ScPicos sc_dma_issue(ScDma *dma, ScMemoryPort *memory, ScPicos now, uint32_t bytes, bool write)
{
    ScPicos done = sc_memory_access(memory, write ? SC_MEMORY_WRITE : SC_MEMORY_READ, now,
                                    dma->address, bytes);
    dma->address += dma->request_bytes;
    dma->done[dma->oldest] = done;
    dma->oldest = (dma->oldest + 1) % SC_REQUESTS_IN_FLIGHT;
    return done;
}

void sc_pipeline_start(ScPipelineRun *run, const ScPipeline *pipeline,
                       const ScTensorCoreConfig *config, ScDma *dma, ScPicos now)
{
    *run = (ScPipelineRun){
        .pipeline = *pipeline, .dma = dma, .latency = sc_picos(config->latency_ns / 1e9)};
    for (int i = 0; i < pipeline->depth; i++)
        run->buffer_time[i] = now + sc_picos(config->launch_us / 1e6);
}

static ScPicos *buffer_of(ScPipelineRun *run, int64_t step)
{
    return &run->buffer_time[step % run->pipeline.depth];
}

static bool has_free_buffer(const ScPipelineRun *run)
{
    return run->loaded < run->pipeline.waves * run->pipeline.steps &&
           run->loaded < run->computed + run->pipeline.depth;
}

/* These four each take one step if what it waits for is known, and say whether they did. */
static bool finish_load(ScPipelineRun *run)
{
    if (!has_free_buffer(run) || run->read_bytes < bytes_read_by(&run->pipeline, run->loaded + 1))
        return false;
    ScPicos *buffer = buffer_of(run, run->loaded++);
    run->port_free = MAX(run->port_free, *buffer + run->latency) + run->pipeline.load;
    *buffer = MAX(run->port_free, run->read_done + run->latency);
    return true;
}

static bool compute_step(ScPipelineRun *run)
{
    const ScPipeline *pipeline = &run->pipeline;
    int64_t wave = run->computed / pipeline->steps;
    int64_t last_user = wave - (pipeline->overlap_drain ? 2 : 1); /* of its accumulators */
    if (run->computed == run->loaded || last_user >= run->draining)
        return false;
    ScPicos *buffer = buffer_of(run, run->computed++);
    ScPicos start = MAX(run->units_free, *buffer);
    if (last_user >= 0)
        start = MAX(start, run->accumulators_free[last_user % 2]);
    *buffer = run->units_free = run->wave_done[wave % 2] = start + pipeline->compute;
    return true;
}

/* One wave's output can wait for HBM; the next drain waits for it. */
static bool start_drain(ScPipelineRun *run)
{
    if (run->draining > run->written || run->computed < (run->draining + 1) * run->pipeline.steps)
        return false;
    run->drain_start = MAX(run->wave_done[run->draining % 2], run->write_done);
    run->write_done = run->drain_start + run->pipeline.drain;
    run->accumulators_free[run->draining++ % 2] = run->write_done;
    return true;
}

static bool finish_write(ScPipelineRun *run)
{
    if (run->written == run->draining ||
        run->written_bytes < bytes_written_by(&run->pipeline, run->draining))
        return false;
    run->written++;
    return true;
}

/* When the drain reaches the next bytes to write. */
static ScPicos write_due(const ScPipelineRun *run)
{
    if (run->written == run->draining)
        return SC_NEVER;
    uint64_t from = bytes_written_by(&run->pipeline, run->written);
    uint64_t to = bytes_written_by(&run->pipeline, run->draining);
    double share = (double)(run->written_bytes - from) / (double)(to - from);
    return run->drain_start + (ScPicos)(share * (double)run->pipeline.drain);
}

static void issue(ScPipelineRun *run, ScMemoryPort *memory, ScPicos now, bool write)
{
    uint64_t *issued = write ? &run->written_bytes : &run->read_bytes;
    uint64_t left = (write ? run->pipeline.write_bytes : run->pipeline.read_bytes) - *issued;
    uint32_t bytes = (uint32_t)MIN(left, run->dma->request_bytes);
    ScPicos done = sc_dma_issue(run->dma, memory, now, bytes, write);
    ScPicos *latest = write ? &run->write_done : &run->read_done;
    *latest = MAX(*latest, done);
    *issued += bytes;
}

bool sc_pipeline_advance(ScPipelineRun *run, ScMemoryPort *memory, ScPicos now, ScPicos *next)
{
    while (run->written < run->pipeline.waves) {
        if (compute_step(run) || finish_load(run) || start_drain(run) || finish_write(run))
            continue;
        ScPicos read = has_free_buffer(run) ? *buffer_of(run, run->loaded) : SC_NEVER;
        ScPicos write = write_due(run);
        *next = MAX(MIN(read, write), run->dma->done[run->dma->oldest]);
        if (*next > now)
            return false;
        issue(run, memory, now, write < read);
    }
    *next = MAX(run->write_done + run->latency, now);
    return true;
}
