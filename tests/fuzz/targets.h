/* A fuzz target for each parser. Besides crashes and leaks, each looks for results that break the
 * parser's own promises, and aborts on one. */
#pragma once

#include <glib.h>

typedef void FuzzTarget(const char *data, size_t size);

/* The reader targets start from a data file: they draft a workload for it and read it by that, and
 * by workloads that a user might write. */
FuzzTarget fuzz_assembler, fuzz_tile_code, fuzz_workload, fuzz_fdo;
FuzzTarget fuzz_text, fuzz_fields, fuzz_arrays, fuzz_tfrecord;

/* Arrow data comes from a library, not from a file, so this builds a valid column of any shape. */
FuzzTarget fuzz_arrow;
