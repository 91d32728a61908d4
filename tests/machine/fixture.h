/* A machine whose figures are fixed here, so that calibrating a preset moves no expectation. */
#pragma once

#include "config/workload.h"
#include "sim/machine/observer.h"
#include "tests/support/support.h"

typedef struct {
    ScWorkload *workload;
    ScProgram *program;
    ScMachine *machine;
    GError *error;
} Fixture;

/* 1 GHz, so a cycle is a nanosecond; one chip of one core unless `settings`, which are separated by
 * spaces, say otherwise. The program is assembled and run. `options` may be NULL. */
Fixture fixture_run(const char *settings, const ScMachineOptions *options, const char *source);
Fixture fixture_run_race_free(const char *settings, const ScMachineOptions *options,
                              const char *source);

/* Runs `code` on tile 0, with SPMEM buffers `in` and `out` and HBM buffers `far` and `other`. Word
 * i of `in` is i, v0 holds 3 -1 4 1 5 -9 4 3 over and over, v1 the same as f32, and m0 its odd
 * lanes. */
Fixture fixture_run_on_tile(const char *settings, const char *code);

const int32_t *fixture_spmem(Fixture fixture, int core, int tile, const char *buffer);
int32_t fixture_hbm_word(Fixture fixture, int core, const char *buffer, uint64_t word);
uint64_t fixture_cycles(Fixture fixture);
void fixture_free(Fixture fixture);

void fixture_assert_uses_every_instruction(const char *code);

void add_result_tests(Suite *suite);
void add_timing_tests(Suite *suite);
void add_stream_tests(Suite *suite);
void add_network_tests(Suite *suite);
void add_fault_tests(Suite *suite);
void add_value_tests(Suite *suite);
void add_shared_tests(Suite *suite);
void add_race_tests(Suite *suite);
void add_ahead_tests(Suite *suite);
void add_reference_tests(Suite *suite);
