/* A workload's traffic as reuse histograms, which a generator can follow and which hold no ID. */
#pragma once

#include "config/workload.h"

/* One histogram per feature, titled with its name; for g_free. */
char *sc_describe_reuse(const ScWorkload *workload, GError **error);
