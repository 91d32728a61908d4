/* What the probes that run tile code share. */
#pragma once

#include "isa/assemble.h"
#include "sim/explore/probe/probe.h"
#include "sim/machine/machine.h"

/* One chip of a machine, running the probes' kernels one after another. */
typedef struct {
    ScMachineConfig config;
    ScMachine *machine;
    GPtrArray *programs;
} ScBench;

/* Without `values`, payload is skipped. */
void sc_bench_init(ScBench *bench, const ScMachineConfig *config, bool values);
void sc_bench_clear(ScBench *bench);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScBench, sc_bench_clear)

/* Assembles one of this folder's kernels, which the bench then owns. It is an error for its
 * buffers not to fit in SPMEM. */
const ScProgram *sc_bench_assemble(ScBench *bench, const char *file, const ScConstant *constants,
                                   int constant_count, GError **error);

/* The size of a buffer that the program declares. */
uint64_t sc_bench_buffer_bytes(const ScProgram *program, const char *name);

typedef struct {
    const char *buffer;
    ScRegion *region;
} ScBinding;

/* Pays for a launch and runs the program. The last binding is empty. */
bool sc_bench_launch(ScBench *bench, const ScProgram *program, const ScBinding *bindings,
                     GError **error);

/* Of all launches so far. */
ScKernelCost sc_bench_cost(const ScBench *bench);

/* Refuses `bytes` of `what` that are more than the chip's HBM holds. */
bool sc_probe_check_capacity(const ScHbmConfig *hbm, double bytes, const char *what,
                             GError **error);
