/* Tells where one sample ends and the next begins, when a sample is the rows that share a key. */
#pragma once

#include "sim/input/reader.h"

typedef struct ScGrouping ScGrouping;

ScGrouping *sc_grouping_new(void);
void sc_grouping_free(ScGrouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScGrouping, sc_grouping_free)

/* Whether the row has the key of the present sample. */
bool sc_grouping_continues(const ScGrouping *grouping, const ScCells *keys, int64_t row);

/* Starts a sample with the row's key. It is an error if an earlier sample had it. */
bool sc_grouping_begin(ScGrouping *grouping, const ScCells *keys, int64_t row, GError **error);

/* At the end of the data: fails if any key came again. `file` is for the message. */
bool sc_grouping_finish(ScGrouping *grouping, const char *file, GError **error);
