/* The simulated hosts. Each preprocesses its chips' samples, then sends every chip its input
 * buffers, padding and all. Both go on beside the device, as far ahead as prefetching allows. */
#pragma once

#include "sim/compile/plan.h"
#include "sim/input/source.h"
#include "sim/machine/events.h"

typedef struct ScHostStage ScHostStage;

/* Of the host that takes longest. */
typedef struct {
    ScPicos preprocess_start, preprocess_end;
    ScPicos transfer_start, transfer_end; /* after which the batch is in every chip's HBM */
} ScDelivery;

ScHostStage *sc_host_stage_new(const ScPlan *plan, const ScSink *sink);
void sc_host_stage_free(ScHostStage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScHostStage, sc_host_stage_free)

/* Call these two in turn for each batch. The second says when the device began on it, which frees
 * its place in the queue. */
ScDelivery sc_host_stage_deliver(ScHostStage *stage, const ScBatch *batch);
void sc_host_stage_take(ScHostStage *stage, ScPicos now);

/* What one batch sends to one chip. */
uint64_t sc_host_bytes_per_chip(const ScPlan *plan);

/* The shortest step that hosts can sustain, from the mean time of each of their two jobs. */
double sc_host_bound_seconds(const ScHostConfig *host, double preprocess, double transfer);
