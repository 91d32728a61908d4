/* Building the machine, and reading its counters. */
#include <string.h>

#include "sim/machine/chip/swap.h"
#include "sim/machine/stream/segment.h"
#include "sim/machine/system/system.h"

enum {
    DEFAULT_CYCLE_BUDGET = 200000000,
    MAX_TRAFFIC_MATRIX_CORES = 256,
    MAX_GATHERED_BYTES = 16 << 20, /* from all processes at once */
    MAX_WORKERS = 4,               /* more would wait for the chip's own thread */
    GROUPS_PER_THREAD = 8,         /* so that threads end a window at about the same time */
};

static ScRates rates_of(const ScMachineConfig *config, const ScNetwork *network)
{
    double cycle = config->clock_mhz > 0 ? 1e6 / config->clock_mhz : 1;
    ScRates rates = {
        .picos_per_cycle = cycle,
        .cycles_per_pico = config->clock_mhz / 1e6,
        .port = sc_pace((double)config->tile.port_bytes_per_cycle / cycle),
        .dma = sc_pace((double)config->stream.dma_bytes_per_cycle / cycle),
        .banks = sc_pace(4.0 * (double)config->tile.spmem_banks / cycle),
        .cycle = (ScPicos)cycle + 1,
        .hbm_latency = sc_picos(config->stream.hbm_latency_ns * 1e-9),
        .spmem_latency = sc_picos(config->stream.spmem_latency_ns * 1e-9),
    };
    rates.stream_setup = (ScPicos)((double)config->stream.setup_cycles * cycle);
    rates.spmem_round_trip = sc_rates_cycles(&rates, rates.spmem_latency);
    rates.chip_sync = MAX(sc_picos(config->sync_us * 1e-6), 1);
    rates.sync = rates.chip_sync + network->hop * sc_topology_diameter(&network->topology);
    rates.window = config->chips > 1 ? network->hop : rates.sync;
    return rates;
}

static void share_out_chips(ScMachine *machine)
{
    int chips = machine->end_chip - machine->first_chip;
    int threads = MAX(MIN(machine->options.threads, chips), 1);
    machine->threads.group_count = threads > 1 ? MIN(chips, threads * GROUPS_PER_THREAD) : 1;
    machine->threads.groups = g_new(ScChipGroup, machine->threads.group_count);
    for (int i = 0; i < machine->threads.group_count; i++)
        machine->threads.groups[i] = (ScChipGroup){
            .first_chip = machine->first_chip + chips * i / machine->threads.group_count,
            .end_chip = machine->first_chip + chips * (i + 1) / machine->threads.group_count,
        };
    for (ScChipGroup *group = machine->threads.groups;
         group < machine->threads.groups + machine->threads.group_count; group++)
        for (int chip = group->first_chip; chip < group->end_chip; chip++)
            machine->chips[chip].router->spare_blocks = &group->spare_blocks;
    machine->threads.count = threads;
}

static int count_codes(const ScMachine *machine)
{
    return machine->threads.group_count + machine->threads.worker_count;
}

static void set_up_threads(ScMachine *machine)
{
    ScMachineThreads *threads = &machine->threads;
    share_out_chips(machine);
    if (machine->config.chips == 1 && machine->options.threads > 1)
        threads->worker_count = MIN(machine->options.threads, MAX_WORKERS);
    threads->workers = g_new0(ScBackgroundWorker, threads->worker_count);
    for (int i = 0; i < threads->worker_count; i++)
        threads->workers[i].context =
            (ScUnitContext){.config = &machine->config, .options = &machine->options};
    threads->codes = g_new(GHashTable *, count_codes(machine));
    for (int i = 0; i < count_codes(machine); i++)
        threads->codes[i] = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sc_code_free);
}

static ScMachineTotals new_totals(const ScMachineConfig *config)
{
    size_t cores = (size_t)sc_machine_cores(config);
    return (ScMachineTotals){
        .cores = g_new0(ScCoreCounters, cores),
        .chips = g_new0(ScChipCounters, config->chips),
        .tile_cycles = g_malloc0_n(cores * (size_t)config->tiles, sizeof(uint64_t[SC_CAUSE_COUNT])),
        .sent_bytes = cores <= MAX_TRAFFIC_MATRIX_CORES ? g_new0(uint64_t, cores * cores) : NULL,
    };
}

ScMachine *sc_machine_new(const ScMachineConfig *config, const ScMachineOptions *options)
{
    const ScCluster *cluster = options->cluster;
    int chips = (int)config->chips;
    int rank = cluster != NULL ? cluster->rank : 0;
    ScMachine *machine = g_new(ScMachine, 1);
    *machine = (ScMachine){
        .config = *config,
        .options = *options,
        .core_count = sc_machine_cores(config),
        .cores_per_chip = (int)config->sparsecores_per_chip,
        .chips = g_new(ScChip, chips),
        .first_chip = sc_cluster_first(cluster, rank, chips),
        .end_chip = sc_cluster_first(cluster, rank + 1, chips),
        .running.segment_limit =
            sc_segment_limit((uint64_t)(sc_machine_cores(config) * config->tiles)),
        .totals = new_totals(config),
        .allocator = sc_allocator_new(chips),
        .messages = sc_ranks_new(cluster),
    };
    if (options->cycle_budget == 0)
        machine->options.cycle_budget = DEFAULT_CYCLE_BUDGET;
    sc_network_init(&machine->network, config, machine->totals.chips);
    machine->rates = rates_of(config, &machine->network);
    for (int chip = 0; chip < chips; chip++)
        sc_chip_init(&machine->chips[chip], machine, chip);
    set_up_threads(machine);
    return machine;
}

void sc_machine_free(ScMachine *machine)
{
    if (machine == NULL)
        return;
    for (int chip = 0; chip < machine->config.chips; chip++)
        sc_chip_clear(&machine->chips[chip]);
    for (int i = 0; i < machine->threads.group_count; i++) {
        g_clear_pointer(&machine->threads.groups[i].swap_space, sc_swap_space_free);
        sc_spare_blocks_clear(&machine->threads.groups[i].spare_blocks);
    }
    for (int i = 0; i < count_codes(machine); i++)
        g_hash_table_unref(machine->threads.codes[i]);
    for (int i = 0; i < machine->threads.worker_count; i++)
        sc_unit_context_clear(&machine->threads.workers[i].context);
    sc_network_clear(&machine->network);
    sc_allocator_free(machine->allocator);
    g_clear_pointer(&machine->messages, sc_ranks_free);
    g_free(machine->threads.groups);
    g_free(machine->threads.workers);
    g_free(machine->threads.codes);
    g_free(machine->running.referring_gathers);
    g_free(machine->chips);
    g_free(machine->totals.cores);
    g_free(machine->totals.chips);
    g_free(machine->totals.tile_cycles);
    g_free(machine->totals.sent_bytes);
    g_free(machine);
}

void sc_machine_set_observer(ScMachine *machine, const ScObserver *observer)
{
    machine->options.observer = observer;
    for (int i = 0; i < count_codes(machine); i++) {
        GHashTableIter codes;
        void *code = NULL;
        g_hash_table_iter_init(&codes, machine->threads.codes[i]);
        while (g_hash_table_iter_next(&codes, NULL, &code))
            sc_unit_link(code, observer);
    }
}

bool sc_machine_holds_core(const ScMachine *machine, int core)
{
    int chip = core / MAX(machine->cores_per_chip, 1);
    return chip >= machine->first_chip && chip < machine->end_chip;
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
    sc_parallel_for(machine->options.threads, sc_end_core(machine) - jobs.first_core, work_on_core,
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
    return machine->running.bound[buffer];
}

ScPicos sc_machine_now(const ScMachine *machine)
{
    return machine->clock.now;
}

uint64_t sc_machine_cycles(const ScMachine *machine, ScPicos time)
{
    return sc_rates_cycles(&machine->rates, time);
}

const uint64_t *sc_machine_tile_cycles(const ScMachine *machine, int core, int tile)
{
    return machine->totals.tile_cycles[core * machine->config.tiles + tile];
}

ScCoreCounters sc_machine_core_counters(const ScMachine *machine, int core)
{
    ScCoreCounters counters = machine->totals.cores[core];
    for (int tile = 0; tile < machine->config.tiles; tile++)
        for (int cause = 0; cause < SC_CAUSE_COUNT; cause++)
            counters.cycles[cause] += sc_machine_tile_cycles(machine, core, tile)[cause];
    return counters;
}

ScChipCounters sc_machine_chip_counters(const ScMachine *machine, int chip)
{
    return machine->totals.chips[chip];
}

uint64_t sc_machine_sent_bytes(const ScMachine *machine, int from_core, int to_core)
{
    if (machine->totals.sent_bytes == NULL)
        return 0;
    return machine->totals.sent_bytes[from_core * machine->core_count + to_core];
}

ScLineProfile *sc_machine_profile(const ScMachine *machine, const ScProgram *program)
{
    ScLineProfile *lines = g_new0(ScLineProfile, program->length);
    for (int i = 0; i < count_codes(machine); i++) {
        const ScCode *code = g_hash_table_lookup(machine->threads.codes[i], program);
        if (code != NULL)
            sc_code_add_profile(code, lines);
    }
    sc_cluster_sum(machine->options.cluster, (uint64_t *)lines,
                   program->length * sizeof *lines / sizeof(uint64_t));
    return lines;
}

GByteArray *sc_machine_gather_text(ScMachine *machine,
                                   void (*append)(const ScUnit *unit, GString *text))
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int core = sc_first_core(machine); core < sc_end_core(machine); core++)
        for (int tile = -1; tile < machine->config.tiles; tile++)
            append(sc_machine_unit(machine, core, tile), text);
    return sc_cluster_gather(machine->options.cluster, text->str, text->len);
}
