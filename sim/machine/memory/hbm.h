/* One chip's HBM. Each channel and bank remembers when it is next free, so nothing ticks.
 * Requests come in order of time, give or take a hundred nanoseconds. */
#pragma once

#include "sim/machine/memory/port.h"

typedef struct ScHbm ScHbm;

ScHbm *sc_hbm_new(const ScHbmConfig *config);
void sc_hbm_free(ScHbm *hbm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScHbm, sc_hbm_free)

/* It is the last port of a chain, which then owns it. */
ScMemoryPort *sc_hbm_port(ScHbm *hbm);

/* Returns when the last byte of the request has arrived at the controller. */
ScPicos sc_hbm_read(ScHbm *hbm, ScPicos now, uint64_t address, uint32_t bytes);

/* Returns when the controller has accepted the last byte. */
ScPicos sc_hbm_write(ScHbm *hbm, ScPicos now, uint64_t address, uint32_t bytes);

/* What a short read takes when nothing else is waiting. */
ScPicos sc_hbm_idle_latency(const ScHbm *hbm);

/* Totals so far, in whole bursts. */
uint64_t sc_hbm_read_bytes(const ScHbm *hbm);
uint64_t sc_hbm_write_bytes(const ScHbm *hbm);
