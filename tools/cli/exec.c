/* scsim exec: runs a program as it is, and shows its time and final state. */
#include "sim/base/text.h"
#include "sim/report/profile.h"
#include "sim/report/report.h"
#include "sim/report/trace.h"
#include "sim/report/words.h"
#include "sim/run/simulate.h"
#include "tools/cli/output.h"
#include "tools/cli/own_program.h"

static ScProgramFlags flags;
static char *trace_path;
static gboolean profile, verify, timing_only;
static int core, tile;

static const GOptionEntry options[] = {
    SC_PROGRAM_OPTIONS(flags),
    {"core", 0, 0, G_OPTION_ARG_INT, &core, "Show the final state of this core (default: 0)", "N"},
    {"tile", 0, 0, G_OPTION_ARG_INT, &tile, "And of this tile (default: 0)", "N"},
    {"profile", 0, 0, G_OPTION_ARG_NONE, &profile, "List the source with each line's cycles", NULL},
    {"trace", 0, 0, G_OPTION_ARG_FILENAME, &trace_path,
     "Write a trace, with a track for each tile up to that core", "FILE"},
    {"verify", 0, 0, G_OPTION_ARG_NONE, &verify, "Compare buffers with their `expect`", NULL},
    {"timing-only", 0, 0, G_OPTION_ARG_NONE, &timing_only, "Skip the payload buffers", NULL},
    {0},
};

static bool check_usage(const ScWorkload *workload, GError **error)
{
    const ScMachineConfig *machine = &workload->machine;
    if (workload->program.path == NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s has no 'program' of its own\n  to simulate its embeddings: scsim run %s",
                    workload->path, workload->path);
        return false;
    }
    if (core >= 0 && core < sc_machine_cores(machine) && tile >= 0 && tile < machine->tiles)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "this machine has cores 0 to %d, with tiles 0 to %d", sc_machine_cores(machine) - 1,
                (int)machine->tiles - 1);
    return false;
}

/* The launch dwarfs a short program, so the program's own cycles are given too. */
static void report_time(ScInvocation *invocation, const ScResult *result)
{
    const ScMachineConfig *machine = &result->workload->machine;
    uint64_t tiles = (uint64_t)sc_machine_cores(machine) * (uint64_t)machine->tiles;
    int64_t launch = (int64_t)(result->timing.cause_cycles[SC_CAUSE_LAUNCH] / tiles);
    int64_t own = (int64_t)result->timing.cycles - launch;
    sc_json_add_int(invocation->report, "program_cycles", own);
    fprintf(invocation->text,
            "%s on %s: %s cycles, %s instructions, %s B read from HBM and %s B written\n",
            result->workload->program.path, machine->preset, sc_grouped(own).text,
            sc_grouped((int64_t)result->timing.instructions).text,
            sc_grouped((int64_t)result->traffic.hbm_read_bytes).text,
            sc_grouped((int64_t)result->traffic.hbm_write_bytes).text);
    fprintf(invocation->text, "With the launch: %s cycles, %s\n",
            sc_grouped((int64_t)result->timing.cycles).text,
            sc_seconds_text(result->timing.seconds).text);
    if (result->verification.done && result->error == NULL)
        fprintf(invocation->text, "Verified: %s as expected\n",
                sc_count_text((int64_t)result->verification.activations, "value").text);
}

static void report(ScInvocation *invocation, const ScResult *result, const ScFinalState *state)
{
    sc_invocation_add_report(invocation, sc_report_json(result));
    if (result->simulated)
        report_time(invocation, result);
    if (state->is_known) {
        g_autofree char *text = sc_report_state_text(state);
        fputs(text + !result->simulated, invocation->text);
        sc_report_state_json(state, invocation->report);
    }
    sc_cli_profile(invocation, result);
}

static bool run(ScInvocation *invocation, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_cli_program_workload(invocation, &flags, error);
    if (workload == NULL || !check_usage(workload, error))
        return false;
    FILE *file = trace_path != NULL ? sc_output_open(invocation, trace_path, error) : NULL;
    if (trace_path != NULL && file == NULL)
        return false;
    g_autoptr(ScTrace) trace =
        file != NULL ? sc_trace_new(file, &workload->machine, core + 1) : NULL;
    g_autoptr(ScFinalState) state = sc_final_state_new(core, tile);
    const ScRunOptions how = {.threads = invocation->threads,
                              .timing_only = timing_only,
                              .verify = verify,
                              .profile = profile,
                              .sink = trace != NULL ? sc_trace_sink(trace) : NULL,
                              .checks.observer = state->observer};
    g_autoptr(ScResult) result = sc_simulate(workload, &how);
    if (result->error == NULL && !sc_cli_own_program(invocation, result, NULL, error))
        return false;
    report(invocation, result, state);
    if (result->error != NULL) {
        g_propagate_error(error, g_steal_pointer(&result->error));
        return false;
    }
    if (trace != NULL)
        sc_trace_finish(trace);
    return true;
}

const ScCommand sc_command_exec = {
    .name = "exec",
    .arguments = "PROGRAM.s|PROGRAM.sct|WORKLOAD.yaml",
    .summary = "Run a program, and show its cycles, registers and buffers",
    .details = "A program without a `main:` runs on every tile, from its first line. A workload "
               "gives a program\nits data; docs/tutorial.md starts from an empty file.",
    .example = "scsim exec workloads/kernels/histogram.yaml --profile\n"
               "scsim exec workloads/kernels/histogram.s -D BINS=16 --machine 7x",
    .flags = SC_TAKES_ALL,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
