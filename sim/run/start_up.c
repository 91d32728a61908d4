#include "sim/run/start_up.h"

#include "isa/assemble.h"
#include "sim/compile/builtin_programs.h"

enum { SHORT_BLOCKS = 4, LONG_BLOCKS = 12, MOST_BLOCK_BYTES = 4096 };

/* Assumed: about what a library's generator of random floats makes on one thread. */
static const double host_values_per_second = 100e6;

static double on_host_seconds(const ScPlan *plan)
{
    const ScWorkload *workload = plan->stacks->workload;
    double values = 0;
    for (int i = 0; i < plan->stacks->count; i++)
        values +=
            (double)(plan->stack_plans[i].shape.shard_rows * plan->stack_plans[i].shape.width);
    values *= (double)(workload->machine.sparsecores_per_chip *
                       MIN(workload->host.chips_per_host, workload->machine.chips));
    return values / (host_values_per_second * (double)workload->host.threads) +
           (double)sc_hbm_resident_bytes(&plan->hbm) / (workload->machine.host_link_gb_per_s * 1e9);
}

/* The time for every tile to fill so many blocks. */
static bool time_blocks(const ScMachineConfig *chip, const ScProgram *program, bool lay_out_again,
                        double blocks, double *seconds, GError **error)
{
    const ScMachineOptions options = {.threads = 1, .timing_only = true};
    g_autoptr(ScMachine) machine = sc_machine_new(chip, &options);
    ScLaunch launch = {"initialize", program, .arguments = {SHORT_BLOCKS, lay_out_again}};
    if (!sc_machine_run(machine, &launch, error))
        return false;
    double shorter = sc_seconds(sc_machine_now(machine));
    launch.arguments[0] = LONG_BLOCKS;
    if (!sc_machine_run(machine, &launch, error))
        return false;
    double longer = sc_seconds(sc_machine_now(machine)) - shorter;
    double per_block = (longer - shorter) / (LONG_BLOCKS - SHORT_BLOCKS);
    *seconds = chip->launch_us / 1e6 + shorter + per_block * (MAX(blocks, 1) - SHORT_BLOCKS);
    return true;
}

bool sc_start_up(const ScPlan *plan, ScStartUp *times, GError **error)
{
    const ScWorkload *workload = plan->stacks->workload;
    ScMachineConfig chip = workload->machine;
    chip.chips = 1;
    const int64_t block_bytes = CLAMP(chip.spmem_bytes / 2 / 512 * 512, 512, MOST_BLOCK_BYTES);
    const ScConstant constants[] = {sc_integer_constant("TILES", chip.tiles),
                                    sc_integer_constant("BLOCK_BYTES", block_bytes),
                                    sc_integer_constant("MAX_BLOCKS", LONG_BLOCKS)};
    g_autoptr(GBytes) text = sc_builtin_program("initialize.s");
    g_autoptr(ScProgram) program = sc_assemble_text("initialize.s", g_bytes_get_data(text, NULL),
                                                    constants, G_N_ELEMENTS(constants), error);
    double blocks = (double)sc_hbm_resident_bytes(&plan->hbm) /
                    (double)(block_bytes * chip.tiles * chip.sparsecores_per_chip);
    if (program == NULL ||
        !time_blocks(&chip, program, false, blocks, &times->fast_seconds, error) ||
        !time_blocks(&chip, program, true, blocks, &times->on_device_seconds, error))
        return false;
    times->on_host_seconds = on_host_seconds(plan);
    times->seconds = times->on_device_seconds;
    if (workload->initialize_tables_on_host)
        times->seconds = times->on_host_seconds;
    if (workload->enable_fast_table_initialization)
        times->seconds = times->fast_seconds;
    return true;
}
