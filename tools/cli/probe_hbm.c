#include <string.h>

#include "config/node.h"
#include "sim/base/text.h"
#include "sim/report/json.h"
#include "tools/cli/probe.h"

#define PATTERNS "sequential_read, sequential_write, gather, scatter or update"

static char *machine_name, *pattern_name, *row_bytes_text;

static const GOptionEntry options[] = {
    SC_PROBE_OPTION("machine", machine_name, "A preset (default: v5p)", "NAME"),
    SC_PROBE_OPTION("pattern", pattern_name, PATTERNS, "PATTERN"),
    SC_PROBE_OPTION("row-bytes", row_bytes_text, "Size of a row; optional if they come in order",
                    "N"),
    {0},
};

static bool read_pattern(ScPattern *pattern, GError **error)
{
    if (pattern_name == NULL)
        return sc_node_fail(NULL, error, "this probe needs --pattern: " PATTERNS);
    for (*pattern = 0; sc_pattern_names[*pattern] != NULL; ++*pattern) {
        if (strcmp(sc_pattern_names[*pattern], pattern_name) == 0)
            return true;
    }
    return sc_node_fail(NULL, error,
                        "unknown pattern '%.80s'\n  the nearest is '%s'; it may be " PATTERNS,
                        pattern_name, sc_nearest(pattern_name, sc_pattern_names));
}

static bool run(ScInvocation *invocation, GError **error)
{
    ScPattern pattern = 0;
    if (!read_pattern(&pattern, error))
        return false;
    int64_t row_bytes = pattern < SC_PATTERN_GATHER ? 4096 : 0;
    const ScProbeNumber numbers[] = {{"--row-bytes", row_bytes_text, 1 << 30, 0, &row_bytes}, {0}};
    if (!sc_probe_numbers(numbers, error))
        return false;
    g_autoptr(ScWorkload) workload = sc_probe_machine(invocation, machine_name, error);
    if (workload == NULL)
        return false;

    const ScHbmConfig *hbm = &workload->machine.hbm;
    ScBandwidth bandwidth = sc_probe_hbm(hbm, pattern, (uint64_t)row_bytes);
    sc_json_add_text(invocation->report, "pattern", pattern_name);
    sc_json_add_int(invocation->report, "row_bytes", row_bytes);
    sc_json_add_real(invocation->report, "gb_per_s", bandwidth.gb_per_s);
    sc_json_add_real(invocation->report, "bus_gb_per_s", bandwidth.bus_gb_per_s);
    sc_json_add_real(invocation->report, "peak_gb_per_s", hbm->gb_per_s);
    sc_json_add_text(invocation->report, "bound", sc_hbm_bound_names[bandwidth.bound]);
    static const char *const explanations[] = {
        [SC_HBM_BOUND_BUS] = "the data buses, less refresh and turnaround",
        [SC_HBM_BOUND_ACTIVATION] = "how fast pages can be opened; longer rows need fewer",
        [SC_HBM_BOUND_IN_FLIGHT] = "the bytes in flight; raise machine.hbm.bytes_in_flight",
    };
    fprintf(
        invocation->text,
        "%.1f GB/s on %s, %.1f%% of the peak of %g\n  in whole bursts: %.1f GB/s\n  bound by %s\n",
        bandwidth.gb_per_s, workload->machine.preset, 100 * bandwidth.gb_per_s / hbm->gb_per_s,
        hbm->gb_per_s, bandwidth.bus_gb_per_s, explanations[bandwidth.bound]);
    return true;
}

const ScCommand sc_probe_hbm_command = {
    .name = "probe hbm",
    .arguments = "--pattern PATTERN",
    .summary = "Measure one chip's HBM at saturation",
    .details = "Rows come in order, or uniformly at random from a table that fills HBM.\n"
               "An update reads each row and rewrites it, and counts both.",
    .example = "scsim probe hbm --machine h100 --pattern gather --row-bytes 512\n"
               "scsim probe hbm --machine hbm2 --pattern update --row-bytes 256 --json -",
    .flags = SC_TAKES_ALL,
    .options = options,
    .run = run,
};
