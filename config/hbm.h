/* One chip's HBM. Fields are named as YAML keys; the comments give JEDEC's names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double read_ns;             /* tCL */
    double write_ns;            /* tCWL */
    double activate_ns;         /* tRCD */
    double precharge_ns;        /* tRP */
    double open_ns;             /* tRAS */
    double activate_gap_ns;     /* tRRD_S */
    double group_gap_ns;        /* tRRD_L */
    double four_activates_ns;   /* tFAW */
    double write_recovery_ns;   /* tWR */
    double write_to_read_ns;    /* tWTR */
    double refresh_ns;          /* tRFC; 0 for no refresh */
    double refresh_interval_ns; /* tREFI */
} ScHbmTiming;

typedef enum {
    SC_HBM_OF_PRESET,
    SC_HBM_2,
    SC_HBM_2E,
    SC_HBM_3,
    SC_HBM_3E,
    SC_HBM_4
} ScHbmGeneration;

typedef struct {
    ScHbmGeneration generation; /* with `stacks`, gives the capacity, bandwidth and channels */
    int64_t stacks;
    double capacity_gib;
    double reserved_gib; /* of the capacity, kept by XLA's runtime */
    double gb_per_s;     /* peak, over all channels */
    int64_t channels;
    int64_t bank_groups, banks_per_group; /* per channel; powers of two */
    int64_t active_banks;                 /* that a channel's controller keeps at work at once */
    int64_t page_bytes;                   /* a power of two */
    int64_t burst_bytes;                  /* the least that moves; a power of two */
    int64_t interleave_bytes;             /* that lie together on one channel; a power of two */
    bool hashed;                          /* higher address bits rotate the channels and banks */
    bool staggered_refresh;    /* the channels take turns, instead of refreshing together */
    int64_t write_queue_bytes; /* per channel */
    int64_t bytes_in_flight;   /* that the whole chip can have waiting for its HBM */
    ScHbmTiming timing;
} ScHbmConfig;

/* What programs may use of one chip's HBM. */
static inline uint64_t sc_hbm_usable_bytes(const ScHbmConfig *hbm)
{
    return (uint64_t)((hbm->capacity_gib - hbm->reserved_gib) * 0x1p30);
}
