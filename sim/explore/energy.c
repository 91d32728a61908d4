#include "sim/explore/energy.h"

#include <math.h>

#include "sim/machine/ici/topology.h"

const char *sc_energy_part_name(ScEnergyPart part)
{
    static const char *const names[SC_ENERGY_COUNT] = {
        [SC_ENERGY_HBM] = "hbm",
        [SC_ENERGY_CACHE] = "cache",
        [SC_ENERGY_ON_CHIP] = "on_chip",
        [SC_ENERGY_SPMEM] = "spmem",
        [SC_ENERGY_TILES] = "tiles",
        [SC_ENERGY_ICI] = "ici",
        [SC_ENERGY_TENSORCORE] = "tensorcore",
        [SC_ENERGY_IDLE] = "idle",
    };
    return names[part];
}

/* Events over the whole run, in the units that the preset's figures are for. */
typedef struct {
    double hbm_bits, activated_kib, cache_bits, on_chip_bits, spmem_bits, link_bits;
    double instructions, lane_operations, flops;
} Events;

/* Where only some steps were simulated, their counts grow as the run's own totals did. */
static double growth(uint64_t whole_run, uint64_t simulated)
{
    return simulated > 0 ? (double)whole_run / (double)simulated : 1;
}

static void count_cores(const ScResult *result, Events *events)
{
    double lanes = (double)result->workload->machine.lanes;
    uint64_t instructions = 0;
    for (int core = 0; core < result->balance.cores; core++) {
        const ScCoreCounters *counters = &result->balance.core_loads[core].counters;
        instructions += counters->instructions;
        events->spmem_bits += 8 * (double)counters->port_bytes +
                              32 * lanes * (double)(counters->load_issues + counters->store_issues);
        events->lane_operations +=
            lanes * (double)(counters->alu_issues + counters->cross_lane_issues);
    }
    events->instructions = (double)result->timing.instructions;
    events->spmem_bits *= growth(result->timing.instructions, instructions);
    events->lane_operations *= growth(result->timing.instructions, instructions);
}

static void count_chips(const ScResult *result, Events *events)
{
    const ScMachineConfig *machine = &result->workload->machine;
    const ScChipCounters *chips = &result->balance.chip_totals;
    uint64_t hbm_bytes = result->traffic.hbm_read_bytes + result->traffic.hbm_write_bytes;
    double more = growth(hbm_bytes, chips->hbm_read_bytes + chips->hbm_write_bytes);
    events->hbm_bits = 8 * (double)hbm_bytes;
    events->activated_kib =
        more * (double)chips->hbm_activations * (double)machine->hbm.page_bytes / 1024;
    events->cache_bits = more * 8 * (double)chips->cache_bytes;
    /* A hit travels to its core as a read from HBM would. */
    events->on_chip_bits = events->hbm_bits + events->cache_bits * (double)chips->cache_hits /
                                                  (double)MAX(chips->cache_lookups, 1);
    for (int link = 0; link < SC_LINKS; link++)
        events->link_bits += 8 * (double)chips->link_bytes[link] *
                             growth(result->traffic.ici_bytes, chips->ici_bytes);
    events->flops = result->dense.totals.flops * (double)machine->chips *
                    growth((uint64_t)result->steps, (uint64_t)result->timing.simulated_steps);
}

ScEnergy sc_energy_of(const ScResult *result)
{
    const ScWorkload *workload = result->workload;
    const ScEnergyConfig *cost = &workload->machine.energy;
    Events events = {0};
    count_cores(result, &events);
    count_chips(result, &events);
#define COST(figure) "energy." #figure, cost->figure
    const struct {
        ScEnergyPart part;
        double count;
        const char *key;
        double picojoules;
    } terms[] = {
        {SC_ENERGY_HBM, events.hbm_bits, COST(hbm_pj_per_bit)},
        {SC_ENERGY_HBM, events.activated_kib, COST(hbm_activation_pj_per_kib)},
        {SC_ENERGY_CACHE, events.cache_bits, COST(cache_pj_per_bit)},
        {SC_ENERGY_ON_CHIP, events.on_chip_bits, COST(on_chip_pj_per_bit)},
        {SC_ENERGY_SPMEM, events.spmem_bits, COST(spmem_pj_per_bit)},
        {SC_ENERGY_TILES, events.instructions, COST(instruction_pj)},
        {SC_ENERGY_TILES, events.lane_operations, COST(lane_pj)},
        {SC_ENERGY_ICI, events.link_bits, COST(ici_pj_per_bit)},
        {SC_ENERGY_TENSORCORE, events.flops, COST(matrix_pj_per_flop)},
    };
#undef COST

    g_autoptr(ScPreset) preset = sc_preset_load(workload->machine.preset, NULL);
    ScEnergy energy = {0};
    double work = 0;
    ScRange work_range = {0, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        double joules = terms[i].count * terms[i].picojoules * 1e-12;
        ScRange range = sc_figure_range(preset, workload, terms[i].key);
        energy.parts[terms[i].part] += joules;
        work += joules;
        work_range.low += joules * range.low;
        work_range.high += joules * range.high;
    }

    /* The idle energy is uncertain both in its power and in the time. */
    const ScTiming *timing = &result->timing;
    double watts = cost->idle_watts * (double)workload->machine.chips;
    ScRange power = sc_figure_range(preset, workload, "energy.idle_watts");
    ScRange seconds = sc_step_range(result);
    ScRange idle = {watts * power.low * seconds.low, watts * power.high * seconds.high};
    double steps = (double)MAX(result->steps, 1);
    double step_times = timing->step_seconds > 0 ? timing->seconds / timing->step_seconds : 0;
    energy.parts[SC_ENERGY_IDLE] = watts * timing->seconds;
    energy.run = work + energy.parts[SC_ENERGY_IDLE];
    energy.run_range =
        (ScRange){work_range.low + idle.low * step_times, work_range.high + idle.high * step_times};
    energy.step = work / steps + watts * timing->step_seconds;
    energy.step_range =
        (ScRange){work_range.low / steps + idle.low, work_range.high / steps + idle.high};
    energy.sample = result->stacks != NULL && result->job.launches == NULL
                        ? energy.step / (double)workload->batch_size
                        : NAN;
    return energy;
}
