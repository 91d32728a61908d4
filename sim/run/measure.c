#include "sim/run/measure.h"

#include "sim/machine/ici/topology.h"

struct ScMeter {
    const ScMachine *machine;
    const ScMachineConfig *config;
    ScPicos start;
    ScCoreCounters *cores;
    ScChipCounters *chips;
};

ScMeter *sc_meter_new(const ScMachine *machine, const ScMachineConfig *config)
{
    ScMeter *meter = g_new(ScMeter, 1);
    *meter = (ScMeter){machine, config, .cores = g_new0(ScCoreCounters, sc_machine_cores(config)),
                       .chips = g_new0(ScChipCounters, config->chips)};
    return meter;
}

void sc_meter_free(ScMeter *meter)
{
    g_free(meter->cores);
    g_free(meter->chips);
    g_free(meter);
}

void sc_meter_start(ScMeter *meter)
{
    meter->start = sc_machine_now(meter->machine);
    for (int core = 0; core < sc_machine_cores(meter->config); core++)
        meter->cores[core] = sc_machine_core_counters(meter->machine, core);
    for (int chip = 0; chip < meter->config->chips; chip++)
        meter->chips[chip] = sc_machine_chip_counters(meter->machine, chip);
}

static void raise_to(double *bound, uint64_t work, double per_second)
{
    *bound = MAX(*bound, (double)work / per_second);
}

static void read_core(const ScMeter *meter, int core, double *bounds, uint64_t *cycles)
{
    const ScMachineConfig *config = meter->config;
    const ScCoreCounters *then = &meter->cores[core];
    const ScCoreCounters now = sc_machine_core_counters(meter->machine, core);
    const double rate = config->clock_mhz * 1e6 * (double)config->tiles;
    raise_to(&bounds[SC_BOUND_TILE_PORT], now.port_bytes - then->port_bytes,
             rate * (double)config->tile.port_bytes_per_cycle);
    double *issue = &bounds[SC_BOUND_VECTOR_ISSUE];
    raise_to(issue, now.alu_issues - then->alu_issues, rate * (double)config->tile.vector_slots);
    raise_to(issue, now.load_issues - then->load_issues, rate);
    raise_to(issue, now.store_issues - then->store_issues, rate);
    raise_to(issue, now.cross_lane_issues - then->cross_lane_issues, rate);
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        cycles[cause] += now.cycles[cause] - then->cycles[cause];
}

static void read_chip(const ScMeter *meter, int chip, double *bounds, ScChipCounters *sum)
{
    const ScMachineConfig *config = meter->config;
    const ScChipCounters *then = &meter->chips[chip];
    const ScChipCounters now = sc_machine_chip_counters(meter->machine, chip);
    uint64_t read = now.hbm_read_bytes - then->hbm_read_bytes;
    uint64_t written = now.hbm_write_bytes - then->hbm_write_bytes;
    raise_to(&bounds[SC_BOUND_HBM], read + written, config->hbm.gb_per_s * 1e9);
    for (int link = 0; link < SC_LINKS; link++)
        raise_to(&bounds[SC_BOUND_ICI], now.link_bytes[link] - then->link_bytes[link],
                 config->ici.link_gb_per_s * config->ici.efficiency * 1e9);
    sum->hbm_read_bytes += read;
    sum->hbm_write_bytes += written;
    sum->ici_bytes += now.ici_bytes - then->ici_bytes;
}

ScPassResult sc_meter_stop(const ScMeter *meter, double weight)
{
    double bounds[SC_BOUND_COUNT] = {0};
    uint64_t cycles[SC_CAUSE_COUNT] = {0};
    ScChipCounters traffic = {0};
    for (int core = 0; core < sc_machine_cores(meter->config); core++)
        read_core(meter, core, bounds, cycles);
    for (int chip = 0; chip < meter->config->chips; chip++)
        read_chip(meter, chip, bounds, &traffic);
    ScPassResult pass = {.seconds =
                             weight * sc_seconds(sc_machine_now(meter->machine) - meter->start),
                         .hbm_read_bytes = sc_scaled_count(traffic.hbm_read_bytes, weight),
                         .hbm_write_bytes = sc_scaled_count(traffic.hbm_write_bytes, weight),
                         .ici_bytes = sc_scaled_count(traffic.ici_bytes, weight)};
    for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
        pass.bound_seconds[bound] = weight * bounds[bound];
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        pass.cycles[cause] = sc_scaled_count(cycles[cause], weight);
    return pass;
}

void sc_pass_add(ScPassResult *sum, const ScPassResult *part)
{
    sum->seconds += part->seconds;
    for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
        sum->bound_seconds[bound] += part->bound_seconds[bound];
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        sum->cycles[cause] += part->cycles[cause];
    sum->hbm_read_bytes += part->hbm_read_bytes;
    sum->hbm_write_bytes += part->hbm_write_bytes;
    sum->ici_bytes += part->ici_bytes;
}

void sc_pass_finish(ScPassResult *pass, int64_t steps)
{
    pass->seconds /= (double)steps;
    pass->tightest = 0;
    for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++) {
        pass->bound_seconds[bound] /= (double)steps;
        if (pass->bound_seconds[bound] > pass->bound_seconds[pass->tightest])
            pass->tightest = bound;
    }
    pass->share = pass->seconds > 0 ? pass->bound_seconds[pass->tightest] / pass->seconds : 0;
}

uint64_t sc_working_cycles(const uint64_t *cycles)
{
    return cycles[SC_CAUSE_BUSY] + cycles[SC_CAUSE_BANK_CONFLICT] + cycles[SC_CAUSE_CHECKS] +
           cycles[SC_CAUSE_TILE_PORT] + cycles[SC_CAUSE_SHARED_SPMEM] +
           cycles[SC_CAUSE_HBM_LATENCY] + cycles[SC_CAUSE_HBM_BANDWIDTH];
}

static void read_cores(ScResult *result, const ScMachine *machine)
{
    uint64_t slowest = 0;
    result->balance.core_loads = g_new0(ScCoreLoad, result->balance.cores);
    result->balance.tile_busy_cycles =
        g_new(uint64_t, (gsize)result->balance.cores * result->balance.tiles);
    for (int core = 0; core < result->balance.cores; core++) {
        ScCoreCounters counters = sc_machine_core_counters(machine, core);
        result->balance.core_loads[core].counters = counters;
        result->timing.instructions += counters.instructions;
        for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
            result->timing.cause_cycles[cause] += counters.cycles[cause];
        for (int tile = 0; tile < result->balance.tiles; tile++) {
            uint64_t busy = sc_working_cycles(sc_machine_tile_cycles(machine, core, tile));
            result->balance.tile_busy_cycles[core * result->balance.tiles + tile] = busy;
            if (busy > slowest) {
                slowest = busy;
                result->balance.slowest_core = core;
                result->balance.slowest_tile = tile;
            }
        }
    }
}

void sc_result_read_machine(ScResult *result, const ScMachine *machine)
{
    const ScMachineConfig *config = &result->workload->machine;
    const int cores = sc_machine_cores(config);
    result->simulated = true;
    result->timing.seconds = sc_seconds(sc_machine_now(machine));
    result->timing.cycles = sc_machine_cycles(machine, sc_machine_now(machine));
    result->balance.cores = cores;
    result->balance.tiles = (int)config->tiles;
    read_cores(result, machine);
    ScChipCounters *totals = &result->balance.chip_totals;
    for (int chip = 0; chip < config->chips; chip++) {
        const ScChipCounters counters = sc_machine_chip_counters(machine, chip);
        for (size_t at = 0; at < sizeof counters; at += sizeof(uint64_t))
            G_STRUCT_MEMBER(uint64_t, totals, at) += G_STRUCT_MEMBER(uint64_t, &counters, at);
    }
    result->traffic.hbm_read_bytes = totals->hbm_read_bytes;
    result->traffic.hbm_write_bytes = totals->hbm_write_bytes;
    result->traffic.ici_bytes = totals->ici_bytes;
    if (cores > SC_MATRIX_MAX_CORES)
        return;
    result->balance.sent_bytes = g_new(uint64_t, (gsize)cores * cores);
    for (int i = 0; i < cores * cores; i++)
        result->balance.sent_bytes[i] = sc_machine_sent_bytes(machine, i / cores, i % cores);
}

static void clear_profile(void *element)
{
    ScProfile *profile = element;
    g_free(profile->name);
    g_free(profile->lines);
}

void sc_result_add_profile(ScResult *result, const ScMachine *machine, const char *name, int stack,
                           ScProgram *program)
{
    if (result->code.profiles == NULL) {
        result->code.profiles = g_array_new(false, false, sizeof(ScProfile));
        g_array_set_clear_func(result->code.profiles, clear_profile);
    }
    for (guint i = 0; i < result->code.profiles->len; i++)
        if (g_array_index(result->code.profiles, ScProfile, i).program == program)
            return;
    ScProfile profile = {g_strdup(name), program, stack, sc_machine_profile(machine, program)};
    g_array_append_val(result->code.profiles, profile);
}
