/* Times whole commands, start-up included, as a user would. */
#pragma once

#include <glib.h>

typedef struct {
    double seconds;              /* by the wall clock; the least of the tries */
    double kernel_seconds;       /* of processor time in that try, mostly for new pages */
    double peak_bytes;           /* resident, of its largest process */
    double lookups, minibatches; /* from its JSON report, where that has them */
    char report_digest[65];
} Cost;

/* Runs the command with `--json -`, and ends the benchmark if it fails. */
Cost measure(int tries, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Touches and frees so much memory. A virtual machine hands idle pages back to its hypervisor, and
 * whichever command came first would pay for fetching them. */
void warm_memory(double bytes);
