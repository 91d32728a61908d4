/* `machine:`. Every default is the preset's. */
#include "config/preset.h"
#include "config/values.h"
#include "sim/base/text.h"

enum { MAX_CHIPS = 16384, MAX_CYCLES = 1000000 };

#define LATENCY(field, what)                                                                       \
    {                                                                                              \
        SC_FIELD(ScLatencies, field, SC_KEY_INT), .min = 1, .max = 1000, .unit = "cycles",         \
                                                  .meaning = (what)                                \
    }

static const ScKey latency_keys[] = {
    LATENCY(scalar, "Scalar arithmetic."),
    LATENCY(scalar_multiply, "A scalar multiply."),
    LATENCY(scalar_divide, "A scalar divide or remainder."),
    LATENCY(load, "A load from SPMEM."),
    LATENCY(vector, "Vector integer arithmetic."),
    LATENCY(vector_float, "Vector floating-point arithmetic."),
    LATENCY(transcendental, "A vector divide, root or power."),
    LATENCY(cross_lane, "A sort, scan, filter or duplicate count."),
    {SC_FIELD(ScLatencies, branch, SC_KEY_INT), .min = 0, .max = 1000, .unit = "cycles",
     .meaning = "A taken branch."},
    {0},
};
static const ScSection latency_section = {.keys = latency_keys, .size = sizeof(ScLatencies)};

static const ScKey tile_keys[] = {
    {SC_FIELD(ScTileConfig, scalar_slots, SC_KEY_INT), .min = 1, .max = 8,
     .meaning = "Scalar instructions issued per cycle."},
    {SC_FIELD(ScTileConfig, vector_slots, SC_KEY_INT), .min = 1, .max = 8,
     .meaning = "Vector ALU instructions issued per cycle."},
    {SC_FIELD(ScTileConfig, spmem_banks, SC_KEY_INT), .min = 1, .max = 64,
     .flags = SC_KEY_POWER_OF_TWO, .meaning = "Banks of a tile's SPMEM."},
    {SC_FIELD(ScTileConfig, transcendental_cycles, SC_KEY_INT), .min = 1, .max = 64,
     .unit = "cycles", .meaning = "How long a divide, root or power holds its slot, per vector."},
    {SC_FIELD(ScTileConfig, port_bytes_per_cycle, SC_KEY_INT), .min = 1, .max = 65536,
     .unit = "B/cycle", .meaning = "A tile's port to HBM, both directions together."},
    {SC_FIELD(ScTileConfig, latency, SC_KEY_SECTION), .section = &latency_section,
     .meaning = "Cycles from an instruction's issue until its first result can be used."},
    {0},
};
static const ScSection tile_section = {.keys = tile_keys, .size = sizeof(ScTileConfig)};

static const ScKey stream_keys[] = {
    {SC_FIELD(ScStreamConfig, granule_bytes, SC_KEY_INT), .min = 4, .max = 4096, .unit = "B",
     .flags = SC_KEY_POWER_OF_TWO, .meaning = "The smallest transfer."},
    {SC_FIELD(ScStreamConfig, request_bytes, SC_KEY_INT), .min = 32, .max = 1 << 20, .unit = "B",
     .flags = SC_KEY_POWER_OF_TWO,
     .meaning = "A longer row or run is cut into requests of this size."},
    {SC_FIELD(ScStreamConfig, requests_in_flight, SC_KEY_INT), .min = 1, .max = 65536,
     .meaning = "Requests that a stream engine keeps outstanding."},
    {SC_FIELD(ScStreamConfig, bytes_in_flight, SC_KEY_INT), .min = 32, .max = 1 << 30, .unit = "B",
     .meaning = "Bytes that a stream engine keeps outstanding."},
    {SC_FIELD(ScStreamConfig, queue_depth, SC_KEY_INT), .min = 1, .max = 1024,
     .flags = SC_KEY_POWER_OF_TWO,
     .meaning = "Streams that an engine holds before the next one stalls."},
    {SC_FIELD(ScStreamConfig, setup_cycles, SC_KEY_INT), .min = 0, .max = MAX_CYCLES,
     .unit = "cycles", .meaning = "Time of the port that each stream takes to start."},
    {SC_FIELD(ScStreamConfig, dma_bytes_per_cycle, SC_KEY_INT), .min = 1, .max = 1 << 20,
     .unit = "B/cycle", .meaning = "Per core, for streams from HBM to HBM, which pass no tile."},
    {SC_FIELD(ScStreamConfig, hbm_latency_ns, SC_KEY_REAL), .min = 0, .max = 1e6, .unit = "ns",
     .meaning = "Round trip between a tile and the HBM controller."},
    {SC_FIELD(ScStreamConfig, spmem_latency_ns, SC_KEY_REAL), .min = 0, .max = 1e6, .unit = "ns",
     .meaning = "Round trip to another tile's SPMEM."},
    {0},
};
static const ScSection stream_section = {.keys = stream_keys, .size = sizeof(ScStreamConfig)};

static const ScKey ici_keys[] = {
    {SC_FIELD(ScIciConfig, dimensions, SC_KEY_INT), .min = 2, .max = 3,
     .meaning = "Axes of the torus or mesh."},
    {SC_FIELD(ScIciConfig, wrap_chips, SC_KEY_INT), .min = 1, .max = MAX_CHIPS,
     .meaning =
         "An axis whose length is a multiple of this is a ring; in 3D, only if all three are."},
    {SC_FIELD(ScIciConfig, link_gb_per_s, SC_KEY_REAL), .min = 0.01, .max = 1e6, .unit = "GB/s",
     .meaning = "One link, one way."},
    {SC_FIELD(ScIciConfig, efficiency, SC_KEY_REAL), .min = 0.01, .max = 1,
     .meaning = "The share of a link's rate that traffic reaches."},
    {SC_FIELD(ScIciConfig, hop_us, SC_KEY_REAL), .min = 0.01, .max = 1e4, .unit = "us",
     .meaning = "Latency of one hop."},
    {SC_FIELD(ScIciConfig, packet_header_bytes, SC_KEY_INT), .min = 0, .max = 4096, .unit = "B",
     .meaning = "Added to each packet."},
    {0},
};
static const ScSection ici_section = {.keys = ici_keys, .size = sizeof(ScIciConfig)};

static const ScKey cache_keys[] = {
    {SC_FIELD(ScCacheConfig, bytes, SC_KEY_INT), .min = 0, .max = 0x1p32, .unit = "B",
     .default_note = "0", .meaning = "Capacity, rounded down to whole sets. 0 means no cache."},
    {SC_FIELD(ScCacheConfig, ways, SC_KEY_INT), .min = 1, .max = 256, .initial = 16,
     .default_note = "16", .meaning = "Lines in a set."},
    {SC_FIELD(ScCacheConfig, line_bytes, SC_KEY_INT), .min = 32, .max = 65536, .initial = 128,
     .default_note = "128", .flags = SC_KEY_POWER_OF_TWO, .unit = "B",
     .meaning = "What one tag covers, and what a miss fetches."},
    {SC_FIELD(ScCacheConfig, policy, SC_KEY_CHOICE), SC_CHOICES("lru", "fifo", "random", "srrip"),
     .default_note = "lru", .meaning = "Which line of a full set a miss replaces."},
    {SC_FIELD(ScCacheConfig, latency_ns, SC_KEY_REAL), .min = 0, .max = 1e6, .initial = 10,
     .default_note = "10", .unit = "ns",
     .meaning = "What a lookup adds, whether it hits or misses."},
    {SC_FIELD(ScCacheConfig, gb_per_s, SC_KEY_REAL), .min = 1, .max = 1e7, .unit = "GB/s",
     .default_note = "four times HBM's", .meaning = "Bandwidth, which hits and fills share."},
    {0},
};

static bool finish_cache(void *target, const ScNode *map, ScLoader *loader G_GNUC_UNUSED,
                         GError **error)
{
    const ScCacheConfig *cache = target;
    if (cache->bytes == 0 || cache->bytes >= cache->ways * cache->line_bytes)
        return true;
    return sc_node_fail(sc_node_blame(map, "bytes"), error,
                        "machine.cache.bytes (%s) is less than one set, of %d ways of %s B",
                        sc_grouped(cache->bytes).text, (int)cache->ways,
                        sc_grouped(cache->line_bytes).text);
}

static const ScSection cache_section = {
    .keys = cache_keys, .size = sizeof(ScCacheConfig), .finish = finish_cache};

#define ENERGY(field, units, what)                                                                 \
    {                                                                                              \
        SC_FIELD(ScEnergyConfig, field, SC_KEY_REAL), .min = 0, .max = 1e6, .unit = (units),       \
                                                      .meaning = (what)                            \
    }

static const ScKey energy_keys[] = {
    ENERGY(hbm_pj_per_bit, "pJ/bit", "Moving data between an open HBM page and the chip."),
    ENERGY(hbm_activation_pj_per_kib, "pJ/KiB", "Opening and closing an HBM page, by its size."),
    ENERGY(on_chip_pj_per_bit, "pJ/bit", "Moving data between the HBM controller and a core."),
    ENERGY(spmem_pj_per_bit, "pJ/bit", "Reading or writing SPMEM."),
    ENERGY(cache_pj_per_bit, "pJ/bit", "Reading or writing the row cache, if there is one."),
    ENERGY(ici_pj_per_bit, "pJ/bit", "Sending data over one link between chips."),
    ENERGY(instruction_pj, "pJ", "Fetching, decoding and issuing one instruction."),
    ENERGY(lane_pj, "pJ", "One lane's part of a vector operation, with its registers."),
    ENERGY(matrix_pj_per_flop, "pJ/FLOP", "Matrix products on the TensorCore, with their VMEM."),
    ENERGY(idle_watts, "W", "What one chip draws while it does nothing."),
    {0},
};
static const ScSection energy_section = {.keys = energy_keys, .size = sizeof(ScEnergyConfig)};

static const ScKey machine_keys[] = {
    {SC_FIELD(ScMachineConfig, preset, SC_KEY_TEXT), .initial_text = SC_DEFAULT_PRESET,
     .meaning = "The generation that supplies every other figure; `scsim machines` lists them."},
    {SC_FIELD(ScMachineConfig, chips, SC_KEY_INT), .min = 1, .max = MAX_CHIPS, .initial = 1,
     .default_note = "1", .meaning = "Chips in the slice."},
    {SC_FIELD(ScMachineConfig, devices, SC_KEY_INT), .min = 1, .max = MAX_CHIPS,
     .default_note = "all of the chips' devices",
     .meaning = "JAX devices in the slice, instead of `chips`. A 7x chip is two devices, so 1 "
                "selects half of its cores, HBM and TensorCores."},
    {SC_FIELD(ScMachineConfig, max_chips, SC_KEY_INT), .min = 1, .max = MAX_CHIPS,
     .meaning = "The largest real pod. More chips are simulated, with a warning."},
    {SC_FIELD(ScMachineConfig, max_slice_chips, SC_KEY_INT), .min = 1, .max = MAX_CHIPS,
     .meaning = "The largest slice, which is the most chips that one job can have."},
    {SC_FIELD(ScMachineConfig, sparsecores_per_chip, SC_KEY_INT), .min = 0, .max = 16,
     .meaning = "SparseCores on a chip; 0 on a GPU."},
    {SC_FIELD(ScMachineConfig, devices_per_chip, SC_KEY_INT), .min = 1, .max = 16, .initial = 1,
     .meaning = "JAX devices on a chip, which divide its cores and HBM."},
    {SC_FIELD(ScMachineConfig, tiles, SC_KEY_INT), .min = 1, .max = 256,
     .meaning = "Tiles in a SparseCore."},
    {SC_FIELD(ScMachineConfig, lanes, SC_KEY_INT), .min = 4, .max = 32,
     .flags = SC_KEY_POWER_OF_TWO, .meaning = "32-bit lanes of a tile's vector unit."},
    {SC_FIELD(ScMachineConfig, spmem_bytes, SC_KEY_INT), .min = 1024, .max = 1 << 25, .unit = "B",
     .meaning = "SPMEM of one tile (TileSpmem)."},
    {SC_FIELD(ScMachineConfig, smem_bytes, SC_KEY_INT), .min = 256, .max = 1 << 26, .unit = "B",
     .meaning = "The sequencer's own memory."},
    {SC_FIELD(ScMachineConfig, clock_mhz, SC_KEY_REAL), .min = 1, .max = 1e5, .unit = "MHz",
     .meaning = "The SparseCore's clock."},
    {SC_FIELD(ScMachineConfig, launch_us, SC_KEY_REAL), .min = 0, .max = 1e6, .unit = "us",
     .meaning = "Cost of launching a program."},
    {SC_FIELD(ScMachineConfig, task_cycles, SC_KEY_INT), .min = 0, .max = MAX_CYCLES,
     .unit = "cycles", .meaning = "From the sequencer's `task` to a tile's first instruction."},
    {SC_FIELD(ScMachineConfig, barrier_cycles, SC_KEY_INT), .min = 0, .max = MAX_CYCLES,
     .unit = "cycles", .meaning = "A barrier over a core's tiles."},
    {SC_FIELD(ScMachineConfig, sync_us, SC_KEY_REAL), .min = 0.01, .max = 1e6, .unit = "us",
     .meaning = "A barrier over one chip's cores."},
    {SC_FIELD(ScMachineConfig, host_link_gb_per_s, SC_KEY_REAL), .min = 0.01, .max = 1e6,
     .unit = "GB/s", .meaning = "From the host to one chip."},
    {SC_FIELD(ScMachineConfig, tile, SC_KEY_SECTION), .section = &tile_section,
     .meaning = "A tile's issue slots, port and latencies."},
    {SC_FIELD(ScMachineConfig, stream, SC_KEY_SECTION), .section = &stream_section,
     .meaning = "The engines that move data between HBM and SPMEM."},
    {SC_FIELD(ScMachineConfig, ici, SC_KEY_SECTION), .section = &ici_section,
     .meaning = "The links between chips."},
    {SC_FIELD(ScMachineConfig, hbm, SC_KEY_SECTION), .section = &sc_hbm_section,
     .meaning = "One chip's HBM."},
    {SC_FIELD(ScMachineConfig, cache, SC_KEY_SECTION), .section = &cache_section,
     .meaning = "An optional cache of gathered rows in front of each chip's HBM. No real "
                "SparseCore has one that we know of."},
    {SC_FIELD(ScMachineConfig, tensorcore, SC_KEY_SECTION), .section = &sc_tensorcore_section,
     .meaning = "One chip's matrix engines."},
    {SC_FIELD(ScMachineConfig, energy, SC_KEY_SECTION), .section = &energy_section,
     .meaning = "The energy of each simulated event. These figures change no time."},
    {0},
};

/* Turns `devices` into a number of chips. */
static bool count_chips(ScMachineConfig *machine, const ScNode *map, GError **error)
{
    if (machine->devices == 0)
        return true;
    if (machine->devices > 1 && machine->devices % machine->devices_per_chip != 0)
        return sc_node_fail(sc_node_blame(map, "devices"), error,
                            "machine.devices (%d) must be 1 or a multiple of %d, the devices on "
                            "one %s chip",
                            (int)machine->devices, (int)machine->devices_per_chip, machine->preset);
    int64_t chips = MAX(machine->devices / machine->devices_per_chip, 1);
    if (sc_node_get(map, "chips") != NULL && machine->chips != chips)
        return sc_node_fail(sc_node_blame(map, "chips"), error,
                            "machine.chips (%d) does not match machine.devices (%d)\n"
                            "  give only one of them",
                            (int)machine->chips, (int)machine->devices);
    machine->chips = chips;
    return true;
}

/* Cuts the chip down to one of its devices, which share it evenly. */
static void keep_one_device(ScMachineConfig *machine)
{
    int64_t parts = machine->devices_per_chip;
    ScHbmConfig *hbm = &machine->hbm;
    ScTensorCoreConfig *matrix = &machine->tensorcore;
    int64_t *counts[] = {&machine->sparsecores_per_chip,
                         &machine->devices_per_chip,
                         &machine->cache.bytes,
                         &hbm->stacks,
                         &hbm->channels,
                         &hbm->bytes_in_flight,
                         &matrix->cores,
                         &matrix->cache_bytes,
                         &matrix->bytes_in_flight};
    double *amounts[] = {&machine->host_link_gb_per_s, &machine->cache.gb_per_s,
                         &machine->energy.idle_watts,  &hbm->capacity_gib,
                         &hbm->reserved_gib,           &hbm->gb_per_s,
                         &matrix->bf16_tflops,         &matrix->fp8_tflops,
                         &matrix->fp4_tflops,          &matrix->cache_gb_per_s};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        *counts[i] = (*counts[i] + parts - 1) / parts;
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        *amounts[i] /= (double)parts;
}

static bool finish_machine(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScMachineConfig *machine = target;
    if (!count_chips(machine, map, error))
        return false;
    if (machine->sparsecores_per_chip % machine->devices_per_chip != 0)
        return sc_node_fail(sc_node_blame(map, "sparsecores_per_chip"), error,
                            "machine.sparsecores_per_chip (%d) must be a multiple of "
                            "machine.devices_per_chip (%d)",
                            (int)machine->sparsecores_per_chip, (int)machine->devices_per_chip);
    if (machine->spmem_bytes % 32 != 0)
        return sc_node_fail(sc_node_blame(map, "spmem_bytes"), error,
                            "machine.spmem_bytes must be a multiple of 32");
    if (machine->max_chips > 0 && machine->chips > machine->max_chips)
        sc_loader_warn(loader, sc_node_blame(map, "chips"),
                       "%s chips are more than the largest real %s pod, of %s",
                       sc_grouped(machine->chips).text, machine->preset,
                       sc_grouped(machine->max_chips).text);
    return true;
}

const ScSection sc_machine_section = {.keys = machine_keys,
                                      .size = sizeof(ScMachineConfig),
                                      .shorthand = "preset",
                                      .finish = finish_machine};

bool sc_workload_read_machine(void *workload, const ScNode *node, ScLoader *loader, GError **error)
{
    ScMachineConfig *machine = &((ScWorkload *)workload)->machine;
    const ScNode *map = sc_section_as_map(&sc_machine_section, node, loader->arena);
    const ScNode *name = sc_node_get(map, "preset");
    g_autoptr(GError) cause = NULL;
    const ScPreset *preset = sc_workload_file_preset(
        loader->document, name != NULL && name->text != NULL ? name->text : SC_DEFAULT_PRESET,
        &cause);
    if (preset == NULL)
        return sc_node_fail(name, error, "%s", cause->message);
    *machine = preset->machine;
    if (!sc_section_read(&sc_machine_section, map, machine, loader, error))
        return false;
    machine->preset = preset->machine.preset;
    if (machine->sparsecores_per_chip > 0 && preset->machine.sparsecores_per_chip == 0)
        return sc_node_fail(sc_node_blame(map, "sparsecores_per_chip"), error,
                            "%s has no figures for SparseCores\n"
                            "  start from a TPU preset, and override its machine.hbm",
                            preset->name);
    if (!sc_hbm_settle(&machine->hbm, &preset->machine.hbm, sc_node_get(map, "hbm"), error))
        return false;
    if (machine->cache.gb_per_s == 0)
        machine->cache.gb_per_s = 4 * machine->hbm.gb_per_s;
    if (machine->devices == 1)
        keep_one_device(machine);
    return true;
}
