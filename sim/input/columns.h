/* How a workload names a column. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { SC_TO_THE_END = INT32_MAX };

/* From 0; `end` is one past the last. */
typedef struct {
    int32_t first, end;
} ScPositions;

/* "3", "2-5" or "2-", counted from 1. False for anything else, which is a name. */
bool sc_column_positions(const char *column, ScPositions *positions);

enum { SC_NO_SUCH_NAME = -1, SC_AMBIGUOUS_NAME = -2 };

/* The index of `name` in a list of char *. Failing an exact match, case, spaces and punctuation do
 * not count. */
int sc_column_find(const GPtrArray *names, const char *name);

/* Says why sc_column_find failed, and returns false. */
bool sc_column_not_found(const char *file, const GPtrArray *names, const char *name,
                         bool has_positions, GError **error);

/* As strcmp, but C2 comes before C10. */
int sc_compare_naturally(const char *a, const char *b);
