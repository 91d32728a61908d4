/* What `scsim limits` found, for people, scripts and training jobs. Free text with g_free. */
#pragma once

#include "sim/explore/limits/limits.h"
#include "sim/report/findings.h"
#include "sim/report/grid.h"
#include "sim/report/json.h"

/* The values to set come first. Without `details`, long lists are cut to their worst rows. */
char *sc_report_limits_text(const ScLimitsResult *result, bool details);

cJSON *sc_report_limits_json(const ScLimitsResult *result);

enum { SC_LIMITS_FILE_FORMAT = 1 };

/* What a workload can name as its `limits_file`. */
char *sc_report_limits_file_yaml(const ScLimitsResult *result);
char *sc_report_limits_file_json(const ScLimitsResult *result);

typedef enum { SC_FRAMEWORK_JAX, SC_FRAMEWORK_KERAS, SC_FRAMEWORK_TENSORFLOW } ScFramework;

/* Python to paste into a job. */
char *sc_report_limits_python(const ScLimitsResult *result, ScFramework framework);

/* One self-contained page. */
char *sc_report_limits_html(const ScLimitsResult *result);

/* The parts of the text, which the page shows too. */

/* The recommendation's key, as a workload spells it. */
const char *sc_need_key(ScNeedKind kind);

/* "what the 20 batches need, with no headroom" */
char *sc_limits_basis(const ScLimitsResult *result);

/* Of ScFinding: the fit, the present limits, the buffers, recompiles and the batch. */
GArray *sc_limits_findings(const ScLimitsResult *result);

/* Of ScFinding: why one stack's hottest partition is hot. The stack must have an explanation. */
GArray *sc_limits_explanation(const ScLimitsResult *result, int stack);

/* The stack that is furthest over its limits comes first: a list of int. */
GArray *sc_limits_stacks_by_use(const ScLimitsResult *result);

ScGrid *sc_limits_table_of_values(const ScLimitsResult *result);

/* For the `most` stacks nearest to their limits, or features that lose most. */
ScGrid *sc_limits_table_of_needs(const ScLimitsResult *result, int most);
ScGrid *sc_limits_table_of_losses(const ScLimitsResult *result, int most);

ScGrid *sc_limits_table_of_partitions(const ScLimitsResult *result, int stack);
ScGrid *sc_limits_table_of_what_ifs(const ScLimitsResult *result, int stack);

/* What a what-if changes, in words: "without ID 0 of viewed". */
char *sc_what_if_title(const ScLimitsResult *result, const ScWhatIf *what_if);
