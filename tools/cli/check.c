/* scsim check: the memory plan, without running. */
#include "sim/report/profile.h"
#include "sim/report/report.h"
#include "sim/run/simulate.h"
#include "tools/cli/command.h"

static gboolean details;

static const GOptionEntry options[] = {
    {"details", 0, 0, G_OPTION_ARG_NONE, &details, "List the buffers of every stack", NULL},
    {0},
};

static bool check(ScInvocation *invocation, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_invocation_workload(invocation, error);
    if (workload == NULL)
        return false;
    g_autoptr(ScResult) result = sc_simulate_check(workload, invocation->threads);
    sc_invocation_add_report(invocation, sc_report_json(result));
    const ScProgram *own = workload->program.path != NULL && result->code.programs->len > 0
                               ? result->code.programs->pdata[0]
                               : NULL;
    if (own != NULL)
        sc_report_program_json(own, invocation->report);
    g_autofree char *text =
        own != NULL ? sc_report_program_text(own, workload) : sc_report_check_text(result, details);
    fputs(text, invocation->text);
    if (result->error == NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&result->error));
    return false;
}

const ScCommand sc_command_check = {
    .name = "check",
    .arguments = "WORKLOAD.yaml",
    .summary = "Show the memory plan, whether it fits, and how far it can grow",
    .details = "It gives the largest limits, the largest batch and the fewest chips that fit, each "
               "with the other\nsettings as they are. It reads the data only for `auto` limits.",
    .example = "scsim check workloads/shop.yaml\n"
               "scsim check workloads/shop.yaml --set max_ids_per_partition=20000 --details",
    .flags = SC_TAKES_ALL,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = check,
};
