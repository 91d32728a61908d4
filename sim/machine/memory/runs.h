/* A piece of memory, stored as runs of equal words. On a large machine most words of a buffer
 * repeat the one before: the row pointers of empty partitions, padding, and the zeros between short
 * lists. NULL is a piece of zeros. Free one with g_free. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SC_RUNS_PIECE_BYTES = 8 << 10 };

typedef struct ScRuns ScRuns;

/* The bytes beyond it are zero. */
uint32_t sc_runs_length(const ScRuns *runs);

void sc_runs_read(const ScRuns *runs, uint32_t offset, void *to, uint32_t bytes);

/* Returns false, and changes nothing, if the runs would then take nearly as much as plain bytes. */
bool sc_runs_write(ScRuns **runs, uint32_t offset, const void *from, uint32_t bytes);
