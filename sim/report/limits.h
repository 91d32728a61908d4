/* What `scsim limits` found, for people, scripts and training jobs. */
#pragma once

#include "sim/explore/limits/limits.h"
#include "sim/report/document.h"

/* The values to set, and then the reasons. */
void sc_report_limits(ScDocument *document, const ScLimitsResult *result);

/* For `check`: whether the recommended limits fit, as an answer and as `recommended_fit`. */
void sc_report_recommended_fit(ScDocument *document, const ScLimitsResult *result);

/* A file that a workload can name as its `limits_file`, in YAML or JSON. For g_free. */
char *sc_report_limits_file(const ScLimitsResult *result, bool json);

/* Python to paste into a job on the workload's library. For g_free. */
char *sc_report_limits_python(const ScLimitsResult *result);

/* The rest is shared by the files that make these. */

void sc_report_limits_data(ScDocument *document, const ScLimitsResult *result);
void sc_json_add_fit(cJSON *parent, const char *key, const GError *misfit);

/* Gives `json` the three limits under their keys. */
void sc_json_add_limits(cJSON *json, const ScLimits *limits);

/* "with headroom for 1,000,000 more batches" */
char *sc_limits_basis(const ScLimitsResult *result);

/* What a what-if changes, in words: "without ID 0 of viewed". */
char *sc_what_if_title(const ScWorkload *workload, const ScWhatIf *what_if);
