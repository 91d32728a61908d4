/* Turns the machine's counters into a result, for embedding runs and users' own programs alike. */
#pragma once

#include "sim/run/result.h"

static inline uint64_t sc_scaled_count(uint64_t count, double factor)
{
    return (uint64_t)((double)count * factor + 0.5);
}

/* Lookups a second, if they read these bytes of rows at HBM's peak and did nothing else. */
static inline double sc_lookup_ceiling(const ScMachineConfig *machine, double lookups,
                                       double row_bytes)
{
    return row_bytes > 0
               ? machine->hbm.gb_per_s * 1e9 * (double)machine->chips * lookups / row_bytes
               : 0;
}

/* Remembers the counters as they were when it last looked. */
typedef struct ScMeter ScMeter;

ScMeter *sc_meter_new(const ScMachine *machine, const ScMachineConfig *config);
void sc_meter_free(ScMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScMeter, sc_meter_free)

/* Call these just before and after a launch; the second gives what happened, times `weight`. */
void sc_meter_start(ScMeter *meter);
ScPassResult sc_meter_stop(const ScMeter *meter, double weight);

void sc_pass_add(ScPassResult *sum, const ScPassResult *part);

/* Makes the times per step, and finds the tightest bound and the share reached. */
void sc_pass_finish(ScPassResult *pass, int64_t steps);

/* Of cycles by cause, those in which a tile had work of its own. */
uint64_t sc_working_cycles(const uint64_t *cycles);

/* Sets `simulated`, the seconds, cycles, causes and traffic, and the load of cores and tiles. */
void sc_result_read_machine(ScResult *result, const ScMachine *machine);

/* Does nothing for a program that the result has already. */
void sc_result_add_profile(ScResult *result, const ScMachine *machine, const char *name, int stack,
                           ScProgram *program);

/* The last thing to call: it reads the rest of the result, which need have no stacks. */
void sc_result_find_bottleneck(ScResult *result);
