#include "tools/cli/probe.h"

#include "config/node.h"
#include "config/preset.h"
#include "sim/base/text.h"
#include "sim/report/json.h"

ScWorkload *sc_probe_machine(ScInvocation *invocation, const char *name, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_workload_of_machine(
        name != NULL ? name : SC_DEFAULT_PRESET, (const char *const *)invocation->settings, error);
    if (workload == NULL || !sc_invocation_use_workload(invocation, workload, error))
        return NULL;
    if (workload->machine.chips > 1)
        sc_invocation_warn(invocation, "a probe runs on one chip, whatever machine.chips says");
    sc_json_add_text(invocation->report, "machine", workload->machine.preset);
    return g_steal_pointer(&workload);
}

static bool read_number(const ScProbeNumber *number, GError **error)
{
    if (number->text == NULL)
        return *number->value != 0 ||
               sc_node_fail(NULL, error, "this probe needs %s N", number->option);
    ScNode node = {.kind = SC_NODE_SCALAR, .text = number->text};
    int64_t value = 0;
    if (sc_node_int(&node, &value) != SC_NUMBER_OK || value < 1 || value > number->max)
        return sc_node_fail(NULL, error, "%s must be a whole number from 1 to %s, not '%.80s'",
                            number->option, sc_grouped(number->max).text, number->text);
    if (number->multiple > 0 && value % number->multiple != 0)
        return sc_node_fail(NULL, error, "%s must be a multiple of %d, not %.80s", number->option,
                            (int)number->multiple, number->text);
    *number->value = value;
    return true;
}

bool sc_probe_numbers(const ScProbeNumber *numbers, GError **error)
{
    for (; numbers->option != NULL; numbers++) {
        if (!read_number(numbers, error))
            return false;
    }
    return true;
}

void sc_probe_report_cost(ScInvocation *invocation, const ScMachineConfig *machine,
                          ScKernelCost cost)
{
    sc_json_add_real(invocation->report, "seconds", cost.seconds);
    cJSON *hbm = sc_json_add_object(invocation->report, "hbm");
    sc_json_add_int(hbm, "read_bytes", (int64_t)cost.read_bytes);
    sc_json_add_int(hbm, "write_bytes", (int64_t)cost.write_bytes);
    double gb_per_s = (double)(cost.read_bytes + cost.write_bytes) / cost.seconds / 1e9;
    fprintf(invocation->text,
            "%s on %s, launch included\n  HBM: %s read, %s written; %.0f GB/s, %.0f%% of peak\n",
            sc_seconds_text(cost.seconds).text, machine->preset,
            sc_bytes_text((double)cost.read_bytes).text,
            sc_bytes_text((double)cost.write_bytes).text, gb_per_s,
            100 * gb_per_s / machine->hbm.gb_per_s);
}

static const ScCommand *const kinds[] = {&sc_probe_hbm_command, &sc_probe_gather_command,
                                         &sc_probe_gemm_command, &sc_probe_abs_sum_command, NULL};

const ScCommand sc_command_probe = {
    .name = "probe",
    .arguments = "KIND",
    .summary = "Time one part of a chip, to compare with real hardware",
    .example = "scsim probe hbm --machine h100 --pattern gather --row-bytes 512",
    .subcommands = kinds,
};
