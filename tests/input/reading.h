/* What the tests of readers share. Batches are compared as text: "1 2;;3" is three samples, the
 * second without IDs. Features are separated by " / ", and a weight follows its ID after a "*".
 * An empty position of a sequence is "_". */
#pragma once

#include "sim/base/status.h"
#include "sim/input/source.h"
#include "tests/support/support.h"

/* Parsed as a file of the test's folder; it must be valid. */
ScWorkload *workload_of(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A batch size of 2, a table `t` of 1,000 rows, and one feature `items` with the further keys. */
ScWorkload *workload_for(const char *path, const char *data_keys, const char *feature_keys);

typedef struct {
    const char *text;     /* all samples, or "error: " and the message */
    const char *warnings; /* one per line */
    ScSourceCounts counts;
} Reading;

Reading read_all(const ScWorkload *workload);

/* A file of tests/input/data. */
const char *fixture(const char *name);

/* The row of `t` that a text ID goes to. */
int hashed(const char *id);

/* Makes the workload read an Arrow stream with one column of lists. */
void use_arrow_lists(ScWorkload *workload, int rows, const int32_t *offsets, const int64_t *ids);

void add_form_tests(TCase *tests);
void add_text_tests(TCase *tests);
void add_binary_tests(TCase *tests);
void add_source_tests(TCase *tests);
void add_generator_tests(TCase *tests);
void add_shuffle_tests(TCase *tests);
void add_arrow_tests(TCase *tests);
void add_init_tests(TCase *tests);
void add_real_data_tests(TCase *tests);
