/* What a faster resource or stage would save in a step.
 *
 * The step's critical path runs through its stages: the hosts, launches, the two passes and the
 * dense part. What a shorter stage saves follows from their times. Inside a pass, resources overlap
 * and queue, so their gains are estimated here and measured by sim/explore/search/experiments.c. */
#pragma once

#include "sim/run/result.h"

/* "hbm_bandwidth" */
const char *sc_resource_name(ScResource resource);
/* "HBM bandwidth" */
const char *sc_resource_title(ScResource resource);

/* The KEY=VALUE settings that make the resource `factor` times as fast. For g_strfreev. */
char **sc_resource_settings(const ScWorkload *workload, ScResource resource, double factor);

/* Fills in the gains of a run that has ended. */
void sc_result_estimate_gains(ScResult *result);

/* Time saved in a step if these phases, a set of 1 << ScPhase, took no time. */
double sc_gain_without_phases(const ScResult *result, unsigned phases);

/* Time saved in a step by pipelining. It is negative if that would cost time. */
double sc_gain_of_pipelining(const ScResult *result);

/* Both passes together. */
ScPassResult sc_result_work(const ScResult *result);

/* A cause's share of the tiles' cycles in those passes. */
double sc_cause_share(const ScPassResult *work, ScCause cause);

/* The bytes that a stream engine must have in flight to keep its port busy. */
double sc_window_to_fill_port(const ScMachineConfig *machine);

/* Sets the resource, the kind and the words from the gains. It may be called again. */
void sc_result_name_bottleneck(ScResult *result);
