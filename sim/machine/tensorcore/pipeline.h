/* One TensorCore kernel, as the software pipeline that all of a chip's cores run in step. A wave is
 * one block of output on every core. Each of its steps loads operands into one of `depth` VMEM
 * buffers and then computes on them; after the last, the accumulators drain to HBM.
 *
 *     load     |0|1|2|  |3|  |0|  |1|  |2|           depth 3, 4 steps a wave
 *     compute    | 0 | 1 | 2 | 3 |       | 0 | 1 |
 *     drain                      | wave 0 |
 *
 * The bytes go through the chip's memory port, so whatever else uses it delays them. */
#pragma once

#include "config/machine.h"
#include "sim/machine/memory/hbm.h"

enum { SC_MAX_PIPELINE_DEPTH = 16, SC_REQUESTS_IN_FLIGHT = 4 };

typedef struct {
    int64_t waves, steps;
    double last_wave_share; /* of the cores that have a block in it */
    int depth;
    bool overlap_drain;
    ScPicos load, compute; /* a step's time on a core's port, and on its units */
    ScPicos drain;
    uint64_t read_bytes, write_bytes; /* of HBM, in all */
    uint64_t first_wave_read_bytes;   /* more than its share if later waves find some in a cache */
} ScPipeline;

/* The time that a core takes to load bytes while a share of all cores do the same, HBM aside. */
double sc_port_seconds(const ScTensorCoreConfig *config, double bytes, double busy_share);

/* A kernel that streams operands through the vector units, and looks up so many rows. */
ScPipeline sc_streaming_pipeline(const ScTensorCoreConfig *config, double read_bytes,
                                 double write_bytes, double operations, double rows);

/* A closed form of the time on an idle chip. It ranks tilings; results never come from it. */
double sc_pipeline_estimate_seconds(const ScPipeline *pipeline, const ScMachineConfig *machine);

/* The chip's DMA engine: it moves long runs as requests of one size, a few in flight. */
typedef struct {
    uint32_t request_bytes;
    uint64_t address;
    ScPicos done[SC_REQUESTS_IN_FLIGHT];
    unsigned oldest;
} ScDma;

ScDma sc_dma(const ScMachineConfig *machine);

/* Issues a request now, in the oldest one's place, and returns when HBM has served it. */
ScPicos sc_dma_issue(ScDma *dma, ScMemoryPort *memory, ScPicos now, uint32_t bytes, bool write);

/* A pipeline under way. The fields are its own. */
typedef struct {
    ScPipeline pipeline;
    ScDma *dma;
    ScPicos latency;
    int64_t loaded, computed;  /* steps */
    int64_t draining, written; /* waves */
    uint64_t read_bytes, written_bytes;
    ScPicos
        buffer_time[SC_MAX_PIPELINE_DEPTH]; /* when it is full, and then when it is free again */
    ScPicos read_done, port_free, units_free;
    ScPicos wave_done[2], accumulators_free[2];
    ScPicos drain_start, write_done;
} ScPipelineRun;

/* Launches it at `now`. */
void sc_pipeline_start(ScPipelineRun *run, const ScPipeline *pipeline,
                       const ScTensorCoreConfig *config, ScDma *dma, ScPicos now);

/* Issues the requests that are due by `now`. Returns true when none is left, with the kernel's end
 * in `next`; otherwise `next` is when to call again. */
bool sc_pipeline_advance(ScPipelineRun *run, ScMemoryPort *memory, ScPicos now, ScPicos *next);
