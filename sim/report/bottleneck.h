/* Why a step takes as long as it does, and what each resource and stage could gain. The result must
 * have been simulated. */
#pragma once

#include "sim/report/document.h"
#include "sim/run/result.h"

/* The field `bottleneck`. */
void sc_report_bottleneck_data(cJSON *report, const ScResult *result);

/* Findings and a table, from that field of the document. */
void sc_report_bottleneck(ScDocument *document, const ScResult *result);
