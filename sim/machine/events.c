#include "sim/machine/events.h"

const char *sc_cause_name(ScCause cause)
{
    static const char *const names[SC_CAUSE_COUNT] = {
        [SC_CAUSE_BUSY] = "busy",
        [SC_CAUSE_OPERAND] = "operand",
        [SC_CAUSE_BANK_CONFLICT] = "bank_conflict",
        [SC_CAUSE_CHECKS] = "checks",
        [SC_CAUSE_TILE_PORT] = "tile_port",
        [SC_CAUSE_SHARED_SPMEM] = "shared_spmem",
        [SC_CAUSE_HBM_LATENCY] = "hbm_latency",
        [SC_CAUSE_HBM_BANDWIDTH] = "hbm_bandwidth",
        [SC_CAUSE_ICI] = "ici",
        [SC_CAUSE_BARRIER] = "barrier",
        [SC_CAUSE_SEQUENCER] = "sequencer",
        [SC_CAUSE_LAUNCH] = "launch",
        [SC_CAUSE_TENSORCORE] = "tensorcore",
        [SC_CAUSE_HOST] = "host",
    };
    return names[cause];
}
