/* Lays a core's entries out as the CSR buffers that the device reads. */
#pragma once

#include "sim/host/overflow.h"

/* How groups of entries make up minibatches. */
typedef struct {
    int group_count; /* 1: the entries' groups are not filled */
    int count;
    const uint16_t *end_groups; /* of each minibatch: one past its last group */
} ScMinibatches;

/* Fills work->out->cores[source]. Entries beyond `room` are dropped and counted. */
void sc_lay_out_core(ScStackWork *work, int source, ScMinibatches minibatches, int64_t room);
