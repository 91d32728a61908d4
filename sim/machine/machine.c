/* Building the machine, and reading its counters. */
#include <math.h>
#include <string.h>

#include "sim/machine/state.h"

enum {
    DEFAULT_CYCLE_BUDGET = 200000000,
    MAX_TRAFFIC_MATRIX_CORES = 256,
    MAX_GATHERED_BYTES = 16 << 20, /* from all processes at once */
    GROUPS_PER_THREAD = 8,         /* so that threads end a window at about the same time */
};

/* 0 for a part that the preset lacks. */
static ScPace pace(double bytes_per_pico)
{
    return bytes_per_pico > 0 ? (ScPace)ceil(65536 / bytes_per_pico) : 0;
}

static ScRates rates_of(const ScMachineConfig *config, const ScTopology *topology)
{
    double cycle = config->clock_mhz > 0 ? 1e6 / config->clock_mhz : 1;
    ScRates rates = {
        .picos_per_cycle = cycle,
        .cycles_per_pico = config->clock_mhz / 1e6,
        .port = pace((double)config->tile.port_bytes_per_cycle / cycle),
        .dma = pace((double)config->stream.dma_bytes_per_cycle / cycle),
        .banks = pace(4.0 * (double)config->tile.spmem_banks / cycle),
        .link = pace(config->ici.link_gb_per_s * config->ici.efficiency / 1000),
        .cycle = (ScPicos)cycle + 1,
        .hbm_latency = sc_picos(config->stream.hbm_latency_ns * 1e-9),
        .spmem_latency = sc_picos(config->stream.spmem_latency_ns * 1e-9),
        .hop = MAX(sc_picos(config->ici.hop_us * 1e-6), 1),
    };
    rates.stream_setup = (ScPicos)((double)config->stream.setup_cycles * cycle);
    rates.spmem_round_trip = sc_rates_cycles(&rates, rates.spmem_latency);
    rates.chip_sync = MAX(sc_picos(config->sync_us * 1e-6), 1);
    rates.sync = rates.chip_sync + rates.hop * sc_topology_diameter(topology);
    rates.window = config->chips > 1 ? rates.hop : rates.sync;
    return rates;
}

static void share_out_chips(ScMachine *machine)
{
    int chips = machine->end_chip - machine->first_chip;
    int threads =
        machine->options.observer != NULL ? 1 : MAX(MIN(machine->options.threads, chips), 1);
    machine->group_count = threads > 1 ? MIN(chips, threads * GROUPS_PER_THREAD) : 1;
    machine->groups = g_new(ScChipGroup, machine->group_count);
    for (int i = 0; i < machine->group_count; i++)
        machine->groups[i] = (ScChipGroup){
            machine->first_chip + chips * i / machine->group_count,
            machine->first_chip + chips * (i + 1) / machine->group_count,
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sc_code_free),
        };
    machine->thread_count = threads;
}

static void join_cluster(ScMachine *machine)
{
    const ScCluster *cluster = machine->options.cluster;
    int rank = cluster != NULL ? cluster->rank : 0;
    machine->first_chip = sc_cluster_first(cluster, rank, (int)machine->config.chips);
    machine->end_chip = sc_cluster_first(cluster, rank + 1, (int)machine->config.chips);
    machine->named_rows = g_ptr_array_new_with_free_func(g_free);
    if (cluster == NULL)
        return;
    machine->outgoing = g_new(GByteArray *, 2 * (size_t)cluster->size);
    machine->incoming = machine->outgoing + cluster->size;
    for (int i = 0; i < 2 * cluster->size; i++)
        machine->outgoing[i] = g_byte_array_new();
}

ScMachine *sc_machine_new(const ScMachineConfig *config, const ScMachineOptions *options)
{
    ScMachine *machine = g_new0(ScMachine, 1);
    machine->config = *config;
    machine->options = *options;
    if (options->cycle_budget == 0)
        machine->options.cycle_budget = DEFAULT_CYCLE_BUDGET;
    machine->topology = sc_topology(config);
    machine->rates = rates_of(config, &machine->topology);
    machine->cores_per_chip = (int)config->sparsecores_per_chip;
    size_t cores = (size_t)sc_machine_cores(config);
    machine->core_count = (int)cores;

    machine->core_counters = g_new0(ScCoreCounters, cores);
    machine->chip_counters = g_new0(ScChipCounters, config->chips);
    machine->tile_cycles = g_malloc0_n(cores * (size_t)config->tiles, sizeof *machine->tile_cycles);
    if (cores <= MAX_TRAFFIC_MATRIX_CORES)
        machine->sent_bytes = g_new0(uint64_t, cores * cores);
    machine->regions = g_ptr_array_new_with_free_func((GDestroyNotify)sc_region_free);
    for (int kind = 0; kind < SC_STACK_KINDS; kind++)
        machine->stacks[kind] = g_ptr_array_new_with_free_func((GDestroyNotify)sc_region_free);
    machine->pools = g_new0(ScPool, config->chips);
    machine->agenda_bytes = sc_deferred_bytes(cores * (size_t)config->tiles);

    join_cluster(machine);
    machine->chips = g_new(ScChip, config->chips);
    for (int chip = 0; chip < config->chips; chip++)
        sc_chip_init(&machine->chips[chip], machine, chip);
    share_out_chips(machine);
    return machine;
}

void sc_machine_free(ScMachine *machine)
{
    if (machine == NULL)
        return;
    for (int chip = 0; chip < machine->config.chips; chip++)
        sc_chip_clear(&machine->chips[chip]);
    for (int i = 0; i < machine->group_count; i++)
        g_hash_table_unref(machine->groups[i].codes);
    for (int i = 0; machine->outgoing != NULL && i < 2 * machine->options.cluster->size; i++)
        g_byte_array_unref(machine->outgoing[i]);
    g_ptr_array_unref(machine->regions);
    for (int kind = 0; kind < SC_STACK_KINDS; kind++)
        g_ptr_array_unref(machine->stacks[kind]);
    for (int chip = 0; chip < machine->config.chips; chip++)
        sc_pool_clear(&machine->pools[chip]);
    g_free(machine->pools);
    g_ptr_array_unref(machine->named_rows);
    g_free(machine->outgoing);
    g_free(machine->groups);
    g_free(machine->chips);
    g_free(machine->core_counters);
    g_free(machine->chip_counters);
    g_free(machine->tile_cycles);
    g_free(machine->sent_bytes);
    g_free(machine);
}

ScRegion *sc_machine_allocate(ScMachine *machine, const ScRegionShape *shape)
{
    ScRegion *region = sc_machine_new_region(machine, shape);
    sc_region_place(region, &machine->allocated);
    g_ptr_array_add(machine->regions, region);
    return region;
}

void sc_machine_free_regions(ScMachine *machine)
{
    g_ptr_array_set_size(machine->regions, 0);
    memset(machine->bound, 0, sizeof machine->bound);
    machine->allocated = (ScHbmTop){0};
}

bool sc_machine_holds_core(const ScMachine *machine, int core)
{
    return machine->chips[core / MAX(machine->cores_per_chip, 1)].port != NULL;
}

typedef struct {
    int first_core;
    void (*work)(void *data, int core);
    void *data;
} CoreJobs;

static void work_on_core(void *data, int number)
{
    const CoreJobs *jobs = data;
    jobs->work(jobs->data, jobs->first_core + number);
}

void sc_machine_for_each_core(ScMachine *machine, void (*work)(void *data, int core), void *data)
{
    CoreJobs jobs = {sc_first_core(machine), work, data};
    sc_parallel_for(machine->thread_count, sc_end_core(machine) - jobs.first_core, work_on_core,
                    &jobs);
}

void sc_machine_read_cores(const ScMachine *machine, const ScRegion *region, int cores, void *to,
                           uint64_t bytes)
{
    int step = region->shape.shared ? region->cores_per_device : 1;
    uint64_t first = (uint64_t)MIN(sc_first_core(machine) / step, cores);
    uint64_t end = (uint64_t)MIN(sc_end_core(machine) / step, cores);
    uint64_t most = MAX_GATHERED_BYTES / (uint64_t)cores;
    for (uint64_t done = 0; done < bytes; done += most) {
        uint64_t part = MIN(bytes - done, most);
        g_autofree uint8_t *mine = g_malloc((end - first) * part);
        for (uint64_t core = first; core < end; core++)
            sc_region_read(region, (int)core * step, done, mine + (core - first) * part, part);
        g_autoptr(GByteArray) all =
            sc_cluster_gather(machine->options.cluster, mine, (end - first) * part);
        for (int core = 0; core < cores; core++)
            memcpy((uint8_t *)to + core * bytes + done, all->data + core * part, part);
    }
}

ScUnit *sc_machine_unit(ScMachine *machine, int core, int tile)
{
    return sc_core_unit(sc_core_at(machine, core), tile);
}

ScRegion *sc_machine_region(const ScMachine *machine, int buffer)
{
    return machine->bound[buffer];
}

ScPicos sc_machine_now(const ScMachine *machine)
{
    return machine->now;
}

uint64_t sc_machine_cycles(const ScMachine *machine, ScPicos time)
{
    return sc_rates_cycles(&machine->rates, time);
}

const uint64_t *sc_machine_tile_cycles(const ScMachine *machine, int core, int tile)
{
    return machine->tile_cycles[core * machine->config.tiles + tile];
}

ScCoreCounters sc_machine_core_counters(const ScMachine *machine, int core)
{
    ScCoreCounters counters = machine->core_counters[core];
    for (int tile = 0; tile < machine->config.tiles; tile++)
        for (int cause = 0; cause < SC_CAUSE_COUNT; cause++)
            counters.cycles[cause] += sc_machine_tile_cycles(machine, core, tile)[cause];
    return counters;
}

ScChipCounters sc_machine_chip_counters(const ScMachine *machine, int chip)
{
    return machine->chip_counters[chip];
}

uint64_t sc_machine_sent_bytes(const ScMachine *machine, int from_core, int to_core)
{
    if (machine->sent_bytes == NULL)
        return 0;
    return machine->sent_bytes[from_core * machine->core_count + to_core];
}

ScLineProfile *sc_machine_profile(const ScMachine *machine, const ScProgram *program)
{
    ScLineProfile *lines = g_new0(ScLineProfile, program->length);
    for (int i = 0; i < machine->group_count; i++) {
        const ScCode *code = g_hash_table_lookup(machine->groups[i].codes, program);
        if (code != NULL)
            sc_code_add_profile(code, lines);
    }
    sc_cluster_sum(machine->options.cluster, (uint64_t *)lines,
                   program->length * sizeof *lines / sizeof(uint64_t));
    return lines;
}
