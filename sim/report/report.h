/* Each of these adds one command's results to a document: its data fields, and the blocks that
 * people read. A result that was refused gives the parts that it has. */
#pragma once

#include "sim/explore/search/anchor.h"
#include "sim/explore/search/sweep.h"
#include "sim/explore/search/tune.h"
#include "sim/explore/search/uncertainty.h"
#include "sim/report/document.h"
#include "sim/report/timeline.h"
#include "sim/run/program/final_state.h"

/* These three also give the document the result's error and warnings. `timeline` may be NULL. */
void sc_report_check(ScDocument *document, const ScResult *result);
void sc_report_run(ScDocument *document, const ScResult *result, const ScTimeline *timeline);
void sc_report_exec(ScDocument *document, const ScResult *result, const ScFinalState *state);

/* To follow a run. An anchor whose scale is 0 adds nothing. */
void sc_report_anchor(ScDocument *document, const ScAnchor *anchor, double step_seconds);
void sc_report_uncertainty(ScDocument *document, const ScUncertainty *uncertainty);

void sc_report_sweep(ScDocument *document, const ScSweep *sweep);
/* A row for each point, with the fields of its JSON. For g_free. */
char *sc_report_sweep_csv(const ScSweep *sweep);
void sc_report_tuning(ScDocument *document, const ScTuning *tuning);

/* The rest are parts that several reports share. */

/* "shop.yaml: training on 2 v5p chips (8 SparseCores)" */
void sc_report_title(ScDocument *document, const ScWorkload *workload);

/* The finding and the field that divide the batch among hosts, chips, devices and cores. */
void sc_report_batch(ScDocument *document, const ScStacks *stacks);

/* What the data held: a finding, a table by feature, and the fields `wrapped_ids`, `cut_ids` and
 * `ids_per_sample`. `by_feature` may be NULL. */
void sc_report_data(ScDocument *document, const ScWorkload *workload, const ScSourceCounts *total,
                    const ScSourceCounts *by_feature);

/* A table of the stacks that hold several tables, and of the tables on the TensorCore. */
void sc_report_members(ScDocument *document, const ScStacks *stacks);

/* The field `program`: its length, memory and buffers. */
void sc_report_program(ScDocument *document, const ScProgram *program);
