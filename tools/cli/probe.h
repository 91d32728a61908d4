/* What the kinds of `scsim probe` share. Their options are taken as text and checked here, so that
 * a bad one is refused by name. */
#pragma once

#include "sim/explore/probe/probe.h"
#include "tools/cli/command.h"

extern const ScCommand sc_probe_hbm_command, sc_probe_gather_command, sc_probe_gemm_command,
    sc_probe_abs_sum_command;

/* An option whose text goes to the char * `variable`. */
#define SC_PROBE_OPTION(name, variable, help, value)                                               \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, (gpointer) & (variable), help, value                    \
    }

/* The preset `name` (NULL: the default) with the invocation's settings. Only `machine` is of use.
 * It is named in the report. */
ScWorkload *sc_probe_machine(ScInvocation *invocation, const char *name, GError **error);

typedef struct {
    const char *option; /* "--row-bytes" */
    const char *text;   /* NULL if it was not given: then `value` stays, unless it is 0 */
    int64_t max, multiple;
    int64_t *value;
} ScProbeNumber;

/* Reads positive whole numbers; the last entry is empty. */
bool sc_probe_numbers(const ScProbeNumber *numbers, GError **error);

/* Adds `seconds` and `hbm` to the report, and prints them. */
void sc_probe_report_cost(ScInvocation *invocation, const ScMachineConfig *machine,
                          ScKernelCost cost);
