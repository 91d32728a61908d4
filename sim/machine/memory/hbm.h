/* One chip's HBM. Each channel and bank remembers when it is next free, so nothing ticks.
 * Requests come in order of time, give or take a hundred nanoseconds. */
#pragma once

#include <glib.h>

#include "config/hbm.h"
#include "sim/machine/time.h"

typedef struct ScHbm ScHbm;

ScHbm *sc_hbm_new(const ScHbmConfig *config);
void sc_hbm_free(ScHbm *hbm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScHbm, sc_hbm_free)

/* Closes all pages, empties the queues and starts the refresh schedule anew. The totals stay. */
void sc_hbm_restart(ScHbm *hbm, ScPicos now);

/* Returns when the last byte of the request has arrived at the controller. */
ScPicos sc_hbm_read(ScHbm *hbm, ScPicos now, uint64_t address, uint32_t bytes);

/* Returns when the controller has accepted the last byte. */
ScPicos sc_hbm_write(ScHbm *hbm, ScPicos now, uint64_t address, uint32_t bytes);

/* Requests for rows of equal size at a steady pace: row `indices[i]` from `address` on is asked for
 * at `first + i * interval`. There is at least one, and no index is negative. */
typedef struct {
    ScPicos first, interval;
    uint64_t address;
    const int32_t *indices;
    uint32_t count, row_bytes;
} ScHbmRows;

/* The same as a read or write for each, and the latest of their times. */
ScPicos sc_hbm_read_rows(ScHbm *hbm, const ScHbmRows *rows);
ScPicos sc_hbm_write_rows(ScHbm *hbm, const ScHbmRows *rows);

/* What a short read takes when nothing else is waiting. */
ScPicos sc_hbm_idle_latency(const ScHbm *hbm);

/* Totals so far, in whole bursts. */
uint64_t sc_hbm_read_bytes(const ScHbm *hbm);
uint64_t sc_hbm_write_bytes(const ScHbm *hbm);
