/* The energy of a run: what the machine counted, times what the preset says that each event costs.
 * It covers the chips and their HBM, but not the hosts or the cooling. */
#pragma once

#include "sim/explore/step_range.h"

typedef enum {
    SC_ENERGY_HBM,
    SC_ENERGY_CACHE,
    SC_ENERGY_ON_CHIP, /* between HBM and the cores */
    SC_ENERGY_SPMEM,
    SC_ENERGY_TILES,
    SC_ENERGY_ICI,
    SC_ENERGY_TENSORCORE,
    SC_ENERGY_IDLE, /* what the chips would have drawn in that time anyway */
    SC_ENERGY_COUNT
} ScEnergyPart;

/* "on_chip" */
const char *sc_energy_part_name(ScEnergyPart part);

/* In joules, over all chips. The ranges have every uncertain figure at one end or at the other. */
typedef struct {
    double parts[SC_ENERGY_COUNT]; /* they add up to `run` */
    double run, step;              /* a step is one of the steady state */
    double sample;                 /* NaN for a user's own program or a JAX program */
    ScRange run_range, step_range;
} ScEnergy;

/* The result must be that of a run that ended. */
ScEnergy sc_energy_of(const ScResult *result);
