/* Drives one chip's HBM as hard as it allows: a request starts as soon as its bytes fit within
 * hbm.bytes_in_flight. */
#pragma once

#include "sim/machine/memory/hbm.h"

typedef struct {
    ScHbm *hbm;
    GArray *waiting;     /* a heap of the requests in flight, by their end */
    int64_t room;        /* bytes that may still start */
    int64_t burst_bytes; /* the least room that a request takes */
    ScPicos now;
    uint64_t finished_bytes; /* as asked for, read and written */
} ScTrafficGenerator;

void sc_traffic_init(ScTrafficGenerator *traffic, const ScHbmConfig *config);
void sc_traffic_clear(ScTrafficGenerator *traffic);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScTrafficGenerator, sc_traffic_clear)

/* Each advances `now` to when the request starts. One larger than the bound goes alone. */
void sc_traffic_read(ScTrafficGenerator *traffic, uint64_t address, uint32_t bytes);
void sc_traffic_write(ScTrafficGenerator *traffic, uint64_t address, uint32_t bytes);

/* A read, and once it has arrived a write, which takes its place in flight. */
void sc_traffic_copy(ScTrafficGenerator *traffic, uint64_t to, uint64_t from, uint32_t bytes);

/* Advances `now` until nothing is in flight. */
void sc_traffic_finish(ScTrafficGenerator *traffic);
