/* Small experiments on one chip that have been measured on real hardware too. They run on the same
 * model code as workloads. */
#pragma once

#include <glib.h>

#include "config/machine.h"

typedef enum {
    SC_PATTERN_SEQUENTIAL_READ,
    SC_PATTERN_SEQUENTIAL_WRITE,
    SC_PATTERN_GATHER,
    SC_PATTERN_SCATTER,
    SC_PATTERN_UPDATE, /* reads each row, then rewrites it */
} ScPattern;

/* By ScPattern; NULL-terminated. */
extern const char *const sc_pattern_names[];

typedef enum { SC_HBM_BOUND_BUS, SC_HBM_BOUND_ACTIVATION, SC_HBM_BOUND_IN_FLIGHT } ScHbmBound;

/* By ScHbmBound. */
extern const char *const sc_hbm_bound_names[];

typedef struct {
    ScHbmBound bound;
    double gb_per_s;     /* of the rows' own bytes, read plus written */
    double bus_gb_per_s; /* in whole bursts */
} ScBandwidth;

/* The steady rate at which HBM serves rows of a table that fills it: in order, or uniformly at
 * random. `row_bytes` is at least 1. */
ScBandwidth sc_probe_hbm(const ScHbmConfig *config, ScPattern pattern, uint64_t row_bytes);

typedef struct {
    double seconds; /* launches included */
    uint64_t read_bytes, write_bytes;
} ScKernelCost;

typedef struct {
    int64_t table_rows, row_bytes, indices;
    int64_t window;      /* rows per indirect stream */
    int64_t streams;     /* indirect streams that a tile keeps in flight */
    double hot_fraction; /* of the indices, which are 0 */
    bool verify;         /* move the values too, and compare the output with plain C's */
} ScGatherProbe;

/* Runs gather.s on all of one chip's tiles. */
bool sc_probe_gather(const ScMachineConfig *machine, const ScGatherProbe *probe, ScKernelCost *cost,
                     GError **error);

typedef struct {
    int64_t bytes; /* of f32 values */
    bool fused;
    bool verify;
} ScAbsSumProbe;

/* sum(abs(x)) by abs_sum.s; on a machine without tiles, the same traffic through its HBM alone. */
bool sc_probe_abs_sum(const ScMachineConfig *machine, const ScAbsSumProbe *probe,
                      ScKernelCost *cost, GError **error);

/* What one step of a pass does with the words that it loads. */
typedef enum {
    SC_WAVE_XOR,              /* shift, and, xor, and store in place */
    SC_WAVE_HISTOGRAM,        /* add 1 at 256 x lane + the top byte */
    SC_WAVE_SPARSE_HISTOGRAM, /* the same, only where the low 8 bits are zero */
    SC_WAVE_COMPRESS,         /* append the positions where the low 4 bits are zero to a list */
} ScWaveStep;

typedef struct {
    int64_t waves, words, copies, passes;
    bool pipelined;
    ScWaveStep step;
} ScWavesProbe;

/* Runs waves.s on all of one chip's tiles. The words are the bits of normally distributed floats.
 */
bool sc_probe_waves(const ScMachineConfig *machine, const ScWavesProbe *probe, ScKernelCost *cost,
                    GError **error);
