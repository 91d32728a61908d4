#pragma once

#include "config/workload.h"
#include "sim/base/status.h"
#include "tests/support/support.h"

/* Lines 1 to 7 of a workload that loads. */
#define SMALL                                                                                      \
    "batch_size: 64\n"                                                                             \
    "tables:\n"                                                                                    \
    "  - {name: items, vocab: 1000, width: 8}\n"                                                   \
    "  - {name: users, vocab: 500, width: 16}\n"                                                   \
    "features:\n"                                                                                  \
    "  - {name: basket, table: items, generate: {distribution: uniform}}\n"                        \
    "  - {name: user, table: users, generate: {distribution: uniform}}\n"

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The text is called w.yaml. */
ScWorkload *load(const char *text, const char *const *settings);
void assert_refused(const char *text, const char *const *settings, const char *message);

void add_yaml_tests(Suite *suite);
void add_key_tests(Suite *suite);
void add_setting_tests(Suite *suite);
void add_preset_tests(Suite *suite);
