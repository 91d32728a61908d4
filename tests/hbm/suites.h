#pragma once

#include "config/preset.h"
#include "tests/support/support.h"

void add_timing_tests(Suite *suite);
void add_bandwidth_tests(Suite *suite);
void add_cache_tests(Suite *suite);
void add_probe_tests(Suite *suite);
void add_reference_tests(Suite *suite);

/* The preset's machine, which lasts until the test ends. */
ScMachineConfig preset_machine(const char *name);

#define assert_within(found, expected, share)                                                      \
    ck_assert_double_eq_tol(found, expected, (share) * (expected))
