/* `machine.hbm`. Every default is the preset's. */
#include "config/preset.h"
#include "config/schema.h"

#define TIME(field, what)                                                                          \
    {                                                                                              \
        SC_FIELD(ScHbmTiming, field, SC_KEY_REAL), .max = 1000, .unit = "ns", .meaning = (what)    \
    }

static const ScKey timing_keys[] = {
    TIME(read_ns, "From a read command to its data (tCL)."),
    TIME(write_ns, "From a write command to its data (tCWL)."),
    TIME(activate_ns, "To open a page (tRCD)."),
    TIME(precharge_ns, "To close a page (tRP)."),
    TIME(open_ns, "The least that a page stays open (tRAS)."),
    TIME(activate_gap_ns, "Between a channel's activations (tRRD_S)."),
    TIME(group_gap_ns, "Between a bank group's activations (tRRD_L)."),
    TIME(four_activates_ns, "A channel opens at most four pages in this time (tFAW)."),
    TIME(write_recovery_ns, "From written data until its page may close (tWR)."),
    TIME(write_to_read_ns, "From written data to the next read command (tWTR)."),
    TIME(refresh_ns, "One refresh of all banks (tRFC); 0 turns refresh off."),
    {SC_FIELD(ScHbmTiming, refresh_interval_ns, SC_KEY_REAL), .min = 100, .max = 20000,
     .unit = "ns", .meaning = "Between refreshes (tREFI)."},
    {0},
};

static bool finish_timing(void *target, const ScNode *map, ScLoader *loader G_GNUC_UNUSED,
                          GError **error)
{
    const ScHbmTiming *timing = target;
    double pause = timing->precharge_ns + timing->refresh_ns + timing->activate_ns;
    if (timing->refresh_ns == 0 || pause <= timing->refresh_interval_ns / 2)
        return true;
    return sc_node_fail(sc_node_blame(map, "refresh_interval_ns"), error,
                        "machine.hbm.timing: HBM would spend most of its time refreshing\n"
                        "  refresh_interval_ns must be at least %g, twice precharge_ns + "
                        "refresh_ns + activate_ns",
                        2 * pause);
}

static const ScSection timing_section = {
    .keys = timing_keys, .size = sizeof(ScHbmTiming), .finish = finish_timing};

static const ScKey hbm_keys[] = {
    {SC_FIELD(ScHbmConfig, generation, SC_KEY_CHOICE),
     SC_CHOICES("preset", "hbm2", "hbm2e", "hbm3", "hbm3e", "hbm4"),
     .meaning = "Replaces the preset's stacks with another generation's, which sets the capacity, "
                "bandwidth and channels."},
    {SC_FIELD(ScHbmConfig, stacks, SC_KEY_INT), .min = 1, .max = 32,
     .meaning = "HBM stacks on a chip. The capacity, bandwidth and channels grow with them."},
    {SC_FIELD(ScHbmConfig, capacity_gib, SC_KEY_REAL), .min = 1e-6, .max = 1 << 20, .unit = "GiB",
     .meaning = "Of one chip."},
    {SC_FIELD(ScHbmConfig, reserved_gib, SC_KEY_REAL), .min = 0, .max = 1 << 20, .unit = "GiB",
     .meaning = "The part of the capacity that XLA's runtime keeps for itself. The preset's "
                "figure shrinks in proportion if you lower the capacity."},
    {SC_FIELD(ScHbmConfig, gb_per_s, SC_KEY_REAL), .min = 1, .max = 1e6, .unit = "GB/s",
     .meaning = "Peak bandwidth, which the channels divide."},
    {SC_FIELD(ScHbmConfig, channels, SC_KEY_INT), .min = 1, .max = 1024,
     .meaning = "Independent channels, each with its own data bus and banks."},
    {SC_FIELD(ScHbmConfig, bank_groups, SC_KEY_INT), .min = 1, .max = 16,
     .flags = SC_KEY_POWER_OF_TWO, .meaning = "Bank groups in a channel."},
    {SC_FIELD(ScHbmConfig, banks_per_group, SC_KEY_INT), .min = 1, .max = 32,
     .flags = SC_KEY_POWER_OF_TWO, .meaning = "Banks in a group, each with one open page."},
    {SC_FIELD(ScHbmConfig, active_banks, SC_KEY_INT), .min = 1, .max = 512,
     .meaning = "Banks that a channel's controller keeps at work at once."},
    {SC_FIELD(ScHbmConfig, page_bytes, SC_KEY_INT), .min = 256, .max = 65536,
     .flags = SC_KEY_POWER_OF_TWO, .unit = "B", .meaning = "What one activation opens."},
    {SC_FIELD(ScHbmConfig, burst_bytes, SC_KEY_INT), .min = 16, .max = 256,
     .flags = SC_KEY_POWER_OF_TWO, .unit = "B", .meaning = "The least that crosses the bus."},
    {SC_FIELD(ScHbmConfig, interleave_bytes, SC_KEY_INT), .min = 32, .max = 65536,
     .flags = SC_KEY_POWER_OF_TWO, .unit = "B",
     .meaning = "Consecutive addresses that lie on one channel; at least a burst."},
    {SC_FIELD(ScHbmConfig, hashed, SC_KEY_BOOL),
     .meaning = "Higher address bits rotate the channels and banks, which spreads strided access."},
    {SC_FIELD(ScHbmConfig, staggered_refresh, SC_KEY_BOOL),
     .meaning = "The channels take turns to refresh, instead of all pausing together."},
    {SC_FIELD(ScHbmConfig, write_queue_bytes, SC_KEY_INT), .min = 0, .max = 65536, .unit = "B",
     .meaning = "Writes that a channel collects before it turns its bus around for them."},
    {SC_FIELD(ScHbmConfig, bytes_in_flight, SC_KEY_INT), .min = 1, .max = 1 << 24, .unit = "B",
     .meaning = "What `scsim probe hbm`, and `abs-sum` without tiles, keep waiting at HBM."},
    {SC_FIELD(ScHbmConfig, timing, SC_KEY_SECTION), .section = &timing_section,
     .meaning = "The DRAM's timing rules."},
    {0},
};

static bool finish_hbm(void *target, const ScNode *map, ScLoader *loader G_GNUC_UNUSED,
                       GError **error)
{
    const ScHbmConfig *hbm = target;
    if (hbm->interleave_bytes >= hbm->burst_bytes)
        return true;
    return sc_node_fail(sc_node_blame(map, "interleave_bytes"), error,
                        "machine.hbm.interleave_bytes (%d) must be at least "
                        "machine.hbm.burst_bytes (%d)",
                        (int)hbm->interleave_bytes, (int)hbm->burst_bytes);
}

const ScSection sc_hbm_section = {
    .keys = hbm_keys, .size = sizeof(ScHbmConfig), .finish = finish_hbm};

typedef struct {
    double gib, gb_per_s, channels;
} Stack;

/* A common size of each generation, at its top pin rate. docs/hbm.md has the sources. */
static const Stack generations[] = {
    [SC_HBM_2] = {8, 307.2, 8},     [SC_HBM_2E] = {16, 460.8, 8}, [SC_HBM_3] = {16, 819.2, 16},
    [SC_HBM_3E] = {24, 1228.8, 16}, [SC_HBM_4] = {36, 2048, 32},
};

static void use_stacks(ScHbmConfig *hbm, const ScHbmConfig *preset, const ScNode *map)
{
    double before = (double)preset->stacks, count = (double)hbm->stacks;
    Stack stack = {preset->capacity_gib / before, preset->gb_per_s / before,
                   (double)preset->channels / before};
    if (hbm->generation != SC_HBM_OF_PRESET)
        stack = generations[hbm->generation];
    if (sc_node_get(map, "capacity_gib") == NULL)
        hbm->capacity_gib = stack.gib * count;
    if (sc_node_get(map, "gb_per_s") == NULL)
        hbm->gb_per_s = stack.gb_per_s * count;
    if (sc_node_get(map, "channels") == NULL)
        hbm->channels = (int64_t)(stack.channels * count);
    if (sc_node_get(map, "bytes_in_flight") == NULL)
        hbm->bytes_in_flight =
            (int64_t)((double)preset->bytes_in_flight * MAX(hbm->gb_per_s / preset->gb_per_s, 1));
}

bool sc_hbm_settle(ScHbmConfig *hbm, const ScHbmConfig *preset, const ScNode *map, GError **error)
{
    if (hbm->generation != SC_HBM_OF_PRESET || hbm->stacks != preset->stacks) {
        if (preset->stacks == 0)
            return sc_node_fail(map, error,
                                "machine.hbm.generation and machine.hbm.stacks need a TPU preset\n"
                                "  on this one, set capacity_gib, gb_per_s and channels");
        use_stacks(hbm, preset, map);
    }
    if (sc_node_get(map, "reserved_gib") == NULL)
        hbm->reserved_gib *= MIN(hbm->capacity_gib / preset->capacity_gib, 1);
    return hbm->reserved_gib < hbm->capacity_gib ||
           sc_node_fail(sc_node_blame(map, "reserved_gib"), error,
                        "machine.hbm.reserved_gib (%g) must be less than "
                        "machine.hbm.capacity_gib (%g)",
                        hbm->reserved_gib, hbm->capacity_gib);
}
