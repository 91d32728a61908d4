/* Small workloads and batches, written inline. */
#pragma once

#include "sim/base/status.h"
#include "sim/host/partition.h"
#include "tests/support/support.h"

/* Leaves something to the end of the test's process, without it counting as a leak. So do the
 * functions below with what they return, which a test may still free. */
void *kept(void *pointer);

/* The YAML must be valid. Its features need no input: they are given a data file. */
ScWorkload *workload_of(const char *format, ...) G_GNUC_PRINTF(1, 2);
ScStacks *stacks_of(const ScWorkload *workload);

/* One text per feature, such as "0|0|2, 1:0.5, ": samples between commas, IDs between bars, and
 * weights, if any, after colons. Missing samples are empty. */
ScBatch *batch_of(const ScWorkload *workload, const char *const *features);

bool has_warning(const GPtrArray *warnings, const char *part);

void add_stacks_tests(Suite *suite);
void add_partition_tests(Suite *suite);
void add_property_tests(Suite *suite);
void add_demand_tests(Suite *suite);
