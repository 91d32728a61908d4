/* One chip's part in summing a buffer over all chips: a reduce-scatter along each axis in turn, and
 * then all-gathers in the opposite order. The buffer is cut into a part per axis, each starting on
 * its own axis, so that all links work at once. A chip's neighbours are taken to keep its pace. */
#pragma once

#include "sim/machine/ici/topology.h"
#include "sim/machine/machine.h"
#include "sim/machine/tensorcore/pipeline.h"

typedef struct {
    double link_bytes[SC_AXES]; /* each way, on every link of the axis */
    int64_t rounds;             /* that they are sent in */
    int hops;
    bool adds; /* a reduce-scatter */
} ScReduceStage;

typedef struct {
    ScTopology topology;
    ScPicos hop;
    ScReduceStage stages[2 * SC_AXES];
    int stage_count; /* 0 on one chip */
} ScAllReduce;

ScAllReduce sc_all_reduce(const ScMachineConfig *machine, uint64_t bytes);

/* Set the first three fields, and leave the others 0. */
typedef struct {
    const ScAllReduce *plan;
    int chip;
    ScDma *dma;
    int stage;
    int64_t round;
    uint64_t unread, unwritten; /* HBM bytes, gathered into whole requests */
    uint64_t hbm_bytes, link_bytes;
} ScAllReduceRun;

/* Sends one round. Returns true after the last, with its end in `next`; otherwise `next` is when to
 * call again. */
bool sc_all_reduce_advance(ScAllReduceRun *run, ScChip *chip, ScPicos now, ScPicos *next);
