#include "sim/explore/probe/probe.h"
#include "sim/explore/probe/traffic.h"

const char *const sc_pattern_names[] = {"sequential_read", "sequential_write", "gather",
                                        "scatter",         "update",           NULL};

const char *const sc_hbm_bound_names[] = {"bus", "activation", "bytes_in_flight"};

/* A measurement turns over what the chip's queues hold three times, and goes on until it has seen
 * enough refresh intervals or requests to average over. The warm-up is the same. */
enum { TURNOVERS = 3, INTERVALS = 12, REQUESTS = 150000 };

typedef struct {
    ScTrafficGenerator traffic;
    ScPattern pattern;
    GRand *random;
    uint64_t row_bytes, rows;
    uint64_t request_bytes; /* a row is cut where it would change channel or page */
    uint64_t address, row_end;
} Walk;

static void next_row(Walk *walk)
{
    uint64_t row = walk->row_end / walk->row_bytes;
    if (walk->pattern >= SC_PATTERN_GATHER)
        row = (uint64_t)(g_rand_double(walk->random) * (double)walk->rows);
    walk->address = row % walk->rows * walk->row_bytes;
    walk->row_end = walk->address + walk->row_bytes;
}

static void start_request(Walk *walk)
{
    if (walk->address == walk->row_end)
        next_row(walk);
    uint64_t end = MIN(walk->row_end, (walk->address | (walk->request_bytes - 1)) + 1);
    uint32_t bytes = (uint32_t)(end - walk->address);
    if (walk->pattern == SC_PATTERN_UPDATE)
        sc_traffic_copy(&walk->traffic, walk->address, walk->address, bytes);
    else if (walk->pattern == SC_PATTERN_SCATTER || walk->pattern == SC_PATTERN_SEQUENTIAL_WRITE)
        sc_traffic_write(&walk->traffic, walk->address, bytes);
    else
        sc_traffic_read(&walk->traffic, walk->address, bytes);
    walk->address = end;
}

static uint64_t bus_bytes(const Walk *walk)
{
    return sc_hbm_read_bytes(walk->traffic.hbm) + sc_hbm_write_bytes(walk->traffic.hbm);
}

/* Stops after whole refresh intervals, so that a measurement holds its fair share of refresh. */
static void walk_on(Walk *walk, const ScHbmConfig *config)
{
    ScPicos interval = sc_picos(config->timing.refresh_interval_ns * 1e-9);
    int64_t held = config->bytes_in_flight + config->channels * config->write_queue_bytes;
    uint64_t enough = bus_bytes(walk) + (uint64_t)(held * TURNOVERS);
    int64_t requests = 0;
    for (int i = 0; (i < INTERVALS && requests < REQUESTS) || bus_bytes(walk) < enough; i++) {
        ScPicos end = (walk->traffic.now / interval + 1) * interval;
        for (; walk->traffic.now < end; requests++)
            start_request(walk);
    }
}

static ScBandwidth measure(const ScHbmConfig *config, ScPattern pattern, uint64_t row_bytes)
{
    uint64_t request_bytes = (uint64_t)MIN(config->interleave_bytes, config->page_bytes);
    if (pattern < SC_PATTERN_GATHER) /* neighbouring rows merge */
        row_bytes = request_bytes;
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    Walk walk = {.pattern = pattern,
                 .random = random,
                 .row_bytes = row_bytes,
                 .rows = MAX((uint64_t)(config->capacity_gib * (1 << 30)) / row_bytes, 1),
                 .request_bytes = request_bytes};
    sc_traffic_init(&walk.traffic, config);
    walk_on(&walk, config);
    ScTrafficGenerator start = walk.traffic;
    uint64_t start_bus_bytes = bus_bytes(&walk);
    walk_on(&walk, config);

    double nanoseconds = sc_seconds(walk.traffic.now - start.now) * 1e9;
    ScBandwidth bandwidth = {
        .gb_per_s = (double)(walk.traffic.finished_bytes - start.finished_bytes) / nanoseconds,
        .bus_gb_per_s = (double)(bus_bytes(&walk) - start_bus_bytes) / nanoseconds};
    sc_traffic_clear(&walk.traffic);
    return bandwidth;
}

/* When the buses are not nearly full, the bound is whichever limit it helps most to lift. */
static ScHbmBound find_bound(const ScHbmConfig *config, ScPattern pattern, uint64_t row_bytes,
                             ScBandwidth reached)
{
    if (reached.bus_gb_per_s > 0.8 * config->gb_per_s)
        return SC_HBM_BOUND_BUS;
    ScHbmConfig nimble = *config, deeper = *config;
    nimble.banks_per_group *= 2;
    nimble.active_banks *= 2;
    nimble.timing.activate_gap_ns /= 2;
    nimble.timing.group_gap_ns /= 2;
    nimble.timing.four_activates_ns /= 2;
    deeper.bytes_in_flight = 2 * MAX(config->bytes_in_flight, config->page_bytes);
    double with_nimble = measure(&nimble, pattern, row_bytes).gb_per_s;
    double with_deeper = measure(&deeper, pattern, row_bytes).gb_per_s;
    if (MAX(with_nimble, with_deeper) < 1.05 * reached.gb_per_s)
        return SC_HBM_BOUND_BUS;
    return with_nimble > with_deeper ? SC_HBM_BOUND_ACTIVATION : SC_HBM_BOUND_IN_FLIGHT;
}

ScBandwidth sc_probe_hbm(const ScHbmConfig *config, ScPattern pattern, uint64_t row_bytes)
{
    ScBandwidth bandwidth = measure(config, pattern, row_bytes);
    bandwidth.bound = find_bound(config, pattern, row_bytes, bandwidth);
    return bandwidth;
}
