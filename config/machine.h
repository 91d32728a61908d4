/* The simulated hardware: a preset, with the workload's overrides. Fields are named as YAML keys.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "config/hbm.h"
#include "config/tensorcore.h"

/* Cycles from an instruction's issue until its first result can be used. */
typedef struct {
    int64_t scalar, scalar_multiply, scalar_divide, load, vector, vector_float, transcendental,
        cross_lane, branch;
} ScLatencies;

typedef struct {
    int64_t scalar_slots, vector_slots;
    int64_t spmem_banks;
    int64_t transcendental_cycles; /* that a divide, root or power holds its slot per vector */
    int64_t port_bytes_per_cycle;  /* both directions together */
    ScLatencies latency;
} ScTileConfig;

typedef struct {
    int64_t granule_bytes;
    int64_t request_bytes;       /* a longer row or run is cut into requests of this size */
    int64_t requests_in_flight;  /* per stream engine */
    int64_t bytes_in_flight;     /* per stream engine */
    int64_t queue_depth;         /* streams that an engine holds before the next one stalls */
    int64_t setup_cycles;        /* of the port, per stream */
    int64_t dma_bytes_per_cycle; /* per core, for streams from HBM to HBM, which pass no tile */
    double hbm_latency_ns;       /* round trip between a tile and the HBM controller */
    double spmem_latency_ns;     /* round trip to another tile's SPMEM */
} ScStreamConfig;

typedef struct {
    int64_t dimensions; /* 2 or 3 */
    int64_t wrap_chips; /* axes of a multiple of this are rings; in 3D only if all three are */
    double link_gb_per_s, efficiency, hop_us;
    int64_t packet_header_bytes;
} ScIciConfig;

typedef enum { SC_CACHE_LRU, SC_CACHE_FIFO, SC_CACHE_RANDOM, SC_CACHE_SRRIP } ScCachePolicy;

/* An optional cache of gathered rows, one per chip, in front of its HBM. */
typedef struct {
    int64_t bytes; /* 0: there is none */
    int64_t ways, line_bytes;
    ScCachePolicy policy;
    double latency_ns, gb_per_s;
} ScCacheConfig;

/* What each event costs. docs/energy.md says how they are counted. */
typedef struct {
    double hbm_pj_per_bit, hbm_activation_pj_per_kib;
    double on_chip_pj_per_bit, spmem_pj_per_bit, cache_pj_per_bit, ici_pj_per_bit;
    double instruction_pj, lane_pj, matrix_pj_per_flop;
    double idle_watts;
} ScEnergyConfig;

typedef struct {
    char *preset;
    int64_t chips;
    int64_t devices;   /* as the workload gives it, or 0; the other fields already follow from it */
    int64_t max_chips; /* the largest real pod */
    int64_t max_slice_chips;      /* the most that one job can have */
    int64_t sparsecores_per_chip; /* 0 on a GPU preset */
    int64_t devices_per_chip;
    int64_t tiles;       /* per core */
    int64_t lanes;       /* a power of two from 4 to 32 */
    int64_t spmem_bytes; /* per tile */
    int64_t smem_bytes;  /* the sequencer's own memory */
    double clock_mhz;
    double launch_us;
    int64_t task_cycles;       /* from the sequencer's `task` to a tile's first instruction */
    int64_t barrier_cycles;    /* over a core's tiles */
    double sync_us;            /* over one chip's cores */
    double host_link_gb_per_s; /* per chip */
    ScTileConfig tile;
    ScStreamConfig stream;
    ScIciConfig ici;
    ScHbmConfig hbm;
    ScCacheConfig cache;
    ScTensorCoreConfig tensorcore;
    ScEnergyConfig energy;
} ScMachineConfig;

static inline int sc_machine_cores(const ScMachineConfig *machine)
{
    return (int)(machine->chips * machine->sparsecores_per_chip);
}

/* Cores are numbered device by device. A device's cores share its part of the chip's HBM. */
static inline int sc_machine_cores_per_device(const ScMachineConfig *machine)
{
    return (int)(machine->sparsecores_per_chip / machine->devices_per_chip);
}
