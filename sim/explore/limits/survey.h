/* One pass over the data, and the analyses that follow it. Private to sim/explore/limits. */
#pragma once

#include "sim/explore/limits/limits.h"
#include "sim/feed/feed.h"

/* What is kept of a stack only until the result is complete. */
typedef struct {
    ScNeedLog read;       /* the data's batches, in their order */
    ScNeedLog drawn;      /* the result's shuffled or generated batches */
    ScHostBatch *fullest; /* for `explain`: a GRcBox copy of the first batch with the most IDs */
} ScStackNotes;

/* Fills the notes, the demand, the counts, and what the result has per batch and per feature. */
bool sc_limits_survey(ScLimitsResult *result, ScStackNotes *notes, const ScLimitsRequest *request,
                      GError **error);
void sc_stack_notes_clear(ScStackNotes *notes);

/* Shows how far a pass has come. `share` is as sc_source_progress. */
void sc_limits_progress(const ScWorkload *workload, int64_t steps, double share);

/* Fills the summaries, the recompiles and the recommendation, and warns of a poor sample. */
void sc_limits_summarize(ScLimitsResult *result, const ScStackNotes *notes);

ScExplanation *sc_explain_stack(const ScStacks *stacks, int stack, const ScHostBatch *fullest);
void sc_explanation_free(ScExplanation *explanation);

/* Reads the data again to fill every explanation's what-ifs. */
bool sc_limits_try_what_ifs(ScLimitsResult *result, GError **error);
