/* The cases of the kernel suite, a file each. */
#pragma once

#include "sim/base/status.h"
#include "sim/input/npy.h"
#include "sim/run/run.h"
#include "tests/support/support.h"

#define ALL_CHECKS "checks={nan: true, bounds: true, sanitizer: true, launch_id: true}"

void add_check_tests(TCase *tests);
void add_command_tests(TCase *tests);
void add_debugger_tests(TCase *tests);
void add_example_tests(TCase *tests);

/* Runs a workload file with some settings, the last of them NULL. Nothing needs freeing. */
const ScResult *simulate(const char *path, const ScRunOptions *options, ...) G_GNUC_NULL_TERMINATED;

/* Writes a flat npy file in the test's folder. */
void write_npy(const char *name, ScNpyType type, const void *values, int64_t count);
