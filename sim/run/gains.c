#include "sim/run/gains.h"

#include <math.h>
#include <string.h>

#include "config/schema.h"
#include "sim/base/text.h"
#include "sim/run/host_stage.h"
#include "sim/run/runner.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A key is multiplied by the factor, or after a "/" divided by it, or after a "=" kept as it is.
 * Ports are sized per cycle, so they are narrowed to leave a faster clock to the tiles alone. */
static const struct {
    const char *name, *title;
    const char *const *keys;
} resources[SC_RESOURCE_COUNT] = {
    [SC_RESOURCE_HOST_THREADS] = {"host_threads", "host threads", KEYS("host.threads")},
    [SC_RESOURCE_HOST_LINK] = {"host_link", "the host's link", KEYS("machine.host_link_gb_per_s")},
    [SC_RESOURCE_PREFETCH] = {"prefetch", "prefetching", KEYS("host.maximum_parallel_iterations")},
    [SC_RESOURCE_LAUNCH] = {"launch", "launches", KEYS("/machine.launch_us")},
    [SC_RESOURCE_TENSORCORE] =
        {"tensorcore", "the TensorCore",
         KEYS("/dense.forward_us", "/dense.backward_us", "machine.tensorcore.bf16_tflops",
              "machine.tensorcore.fp8_tflops", "machine.tensorcore.fp4_tflops",
              "machine.tensorcore.vmem_gb_per_s", "machine.tensorcore.drain_gb_per_s",
              "machine.tensorcore.vector_gops", "/machine.tensorcore.launch_us",
              "/machine.tensorcore.step_ns", "/machine.tensorcore.block_ns",
              "/machine.tensorcore.row_ns")},
    [SC_RESOURCE_HBM_BANDWIDTH] = {"hbm_bandwidth", "HBM bandwidth", KEYS("machine.hbm.gb_per_s")},
    [SC_RESOURCE_STREAM_WINDOW] = {"stream_window", "the stream window",
                                   KEYS("machine.stream.bytes_in_flight",
                                        "machine.stream.requests_in_flight")},
    [SC_RESOURCE_HBM_LATENCY] = {"hbm_latency", "HBM latency",
                                 KEYS("/machine.stream.hbm_latency_ns")},
    [SC_RESOURCE_TILE_PORT] = {"tile_port", "the tiles' ports",
                               KEYS("machine.tile.port_bytes_per_cycle", "=kernel.stage_bytes")},
    [SC_RESOURCE_TILE_SPEED] = {"tile_speed", "the tiles' clock",
                                KEYS("machine.clock_mhz", "/machine.tile.port_bytes_per_cycle",
                                     "/machine.stream.dma_bytes_per_cycle", "=kernel.stage_bytes")},
    [SC_RESOURCE_ICI_BANDWIDTH] = {"ici_bandwidth", "ICI bandwidth",
                                   KEYS("machine.ici.link_gb_per_s")},
    [SC_RESOURCE_ICI_LATENCY] = {"ici_latency", "ICI latency", KEYS("/machine.ici.hop_us")},
    [SC_RESOURCE_SYNC] = {"sync", "syncs between cores", KEYS("/machine.sync_us")},
};

const char *sc_resource_name(ScResource resource)
{
    return resources[resource].name;
}

const char *sc_resource_title(ScResource resource)
{
    return resources[resource].title;
}

/* NULL if the key's value is 0, which stands for "none". The value stays within the key's range. */
static char *scaled_setting(const ScWorkload *workload, const char *path, double factor)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    const ScKey *key = &(ScKey){.section = &sc_workload_section};
    size_t offset = 0;
    for (char **step = steps; *step != NULL; step++) {
        key = sc_section_find(key->section, *step, &offset);
        offset += key->offset;
    }
    const void *field = (const char *)workload + offset;
    const bool is_real = key->type == SC_KEY_REAL;
    double value = factor * (is_real ? *(const double *)field : (double)*(const int64_t *)field);
    if (value == 0)
        return NULL;
    value = CLAMP(is_real ? value : ceil(value), key->min, key->max);
    return g_strconcat(path, "=", sc_number_text(value).text, NULL);
}

char **sc_resource_settings(const ScWorkload *workload, ScResource resource, double factor)
{
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    for (const char *const *key = resources[resource].keys; *key != NULL; key++) {
        g_autofree char *setting = scaled_setting(workload, *key + strspn(*key, "/="),
                                                  **key == '/'   ? 1 / factor
                                                  : **key == '=' ? 1
                                                                 : factor);
        if (setting != NULL)
            g_strv_builder_add(settings, setting);
    }
    return g_strv_builder_end(settings);
}

/* How long each phase takes, against the run's own time for it. */
typedef struct {
    double of[SC_PHASE_COUNT];
    int prefetched; /* batches, likewise */
    bool pipelining;
} Scales;

static Scales unchanged(const ScResult *result)
{
    Scales scales = {.prefetched = 1, .pipelining = result->workload->pipelining};
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
        scales.of[phase] = 1;
    return scales;
}

/* A launch hides behind the stack before it, so a shorter pass exposes more of the next launch. */
static double exposed_launches(const ScResult *result, const Scales *scales)
{
    const double launch = scales->of[SC_PHASE_LAUNCH] * result->workload->machine.launch_us * 1e-6;
    if (result->stacks == NULL || result->job.launches != NULL)
        return scales->of[SC_PHASE_LAUNCH] * result->timing.phase_seconds[SC_PHASE_LAUNCH];
    double seconds = 0;
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
        double scale = scales->of[pass == SC_PASS_FORWARD ? SC_PHASE_FORWARD : SC_PHASE_BACKWARD];
        for (int k = 0; k < result->stacks->count && result->timing.passes[pass].seconds > 0; k++)
            seconds +=
                k == 0 || result->plan->stack_plans[k].serialized
                    ? launch
                    : MAX(launch - scale * result->stack_results[k - 1].passes[pass].seconds, 0);
    }
    return seconds;
}

static double step_with(const ScResult *result, const Scales *scales)
{
    double seconds[SC_PHASE_COUNT];
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
        seconds[phase] = scales->of[phase] * result->timing.phase_seconds[phase];
    const double sparse =
        exposed_launches(result, scales) + seconds[SC_PHASE_FORWARD] + seconds[SC_PHASE_BACKWARD];
    const double dense = seconds[SC_PHASE_DENSE_FORWARD] + seconds[SC_PHASE_DENSE_BACKWARD];
    ScHostConfig host = result->workload->host;
    host.maximum_parallel_iterations *= scales->prefetched;
    return fmax(scales->pipelining && result->timing.dense_seconds > 0
                    ? fmax(sparse, dense) + sc_barrier_seconds(result->workload)
                    : sparse + dense,
                sc_host_bound_seconds(&host, seconds[SC_PHASE_HOST], seconds[SC_PHASE_TRANSFER]));
}

static double gain_with(const ScResult *result, const Scales *scales)
{
    const Scales now = unchanged(result);
    return step_with(result, &now) - step_with(result, scales);
}

static double gain_of_phases(const ScResult *result, unsigned phases, double scale)
{
    Scales scales = unchanged(result);
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
        scales.of[phase] = phases >> phase & 1 ? scale : 1;
    return gain_with(result, &scales);
}

double sc_gain_without_phases(const ScResult *result, unsigned phases)
{
    return gain_of_phases(result, phases, 0);
}

double sc_gain_of_pipelining(const ScResult *result)
{
    Scales scales = unchanged(result);
    scales.pipelining = true;
    return gain_with(result, &scales);
}

ScPassResult sc_result_work(const ScResult *result)
{
    ScPassResult work = {0};
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        sc_pass_add(&work, &result->timing.passes[pass]);
    sc_pass_finish(&work, 1);
    return work;
}

double sc_cause_share(const ScPassResult *work, ScCause cause)
{
    double all = 0;
    for (ScCause other = 0; other < SC_CAUSE_COUNT; other++)
        all += (double)work->cycles[other];
    return all > 0 ? (double)work->cycles[cause] / all : 0;
}

double sc_window_to_fill_port(const ScMachineConfig *machine)
{
    return (double)machine->tile.port_bytes_per_cycle * machine->clock_mhz * 1e-3 *
           machine->stream.hbm_latency_ns;
}

/* Estimates the share of a pass during which each resource holds it up. The first three figures
 * say how full HBM, the ports and the busiest link are. */
static void estimate_shares(const ScResult *result, const ScPassResult *pass, double *shares)
{
    const ScMachineConfig *machine = &result->workload->machine;
    const double hbm = pass->bound_seconds[SC_BOUND_HBM] / pass->seconds;
    const double port = pass->bound_seconds[SC_BOUND_TILE_PORT] / pass->seconds;
    const double link = pass->bound_seconds[SC_BOUND_ICI] / pass->seconds;
    double causes[SC_CAUSE_COUNT];
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        causes[cause] = sc_cause_share(pass, cause);

    /* A tile at a barrier waits for the sync itself (a pass has about four), for the links, or for
     * slower tiles. The last part is spread over the causes that slow tiles down. */
    const double barriers = causes[SC_CAUSE_BARRIER], ici = causes[SC_CAUSE_ICI];
    const double syncs = fmin(barriers, 4 * machine->sync_us * 1e-6 / pass->seconds);
    const double for_links = fmin(barriers - syncs, link / 2);
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        causes[cause] *= 1 + (barriers - syncs - for_links) / fmax(1 - barriers - ici, 1e-9);
    shares[SC_RESOURCE_SYNC] = syncs;
    shares[SC_RESOURCE_ICI_BANDWIDTH] = link;
    shares[SC_RESOURCE_ICI_LATENCY] = ici - (link - for_links);

    /* A wait for the port is HBM's doing as far as HBM is the fuller of the two. */
    const double latency = causes[SC_CAUSE_HBM_LATENCY], queues = causes[SC_CAUSE_HBM_BANDWIDTH];
    const double for_port = causes[SC_CAUSE_TILE_PORT], fullest = fmax(fmax(port, hbm), 1e-9);
    shares[SC_RESOURCE_HBM_BANDWIDTH] =
        fmax(queues + for_port * (1 - port / fullest), fmin(hbm, 2 * queues));
    shares[SC_RESOURCE_TILE_PORT] = for_port * (1 - hbm / fmax(2 * port, 1e-9));
    shares[SC_RESOURCE_HBM_LATENCY] = latency * (1 - hbm);
    shares[SC_RESOURCE_TILE_SPEED] =
        (1 - fullest) * (causes[SC_CAUSE_BUSY] + causes[SC_CAUSE_OPERAND] +
                         causes[SC_CAUSE_BANK_CONFLICT] + causes[SC_CAUSE_CHECKS]);

    /* Little's law gives the time that the port's bytes take through the window, without HBM's
     * queues and with them. A larger window helps only until the port or HBM is full. */
    const double window =
        port * sc_window_to_fill_port(machine) / (double)machine->stream.bytes_in_flight;
    const double loaded_window = window * (1 + queues / fmax(latency, 1e-9));
    shares[SC_RESOURCE_STREAM_WINDOW] = fmin(window, 2 * (loaded_window - fullest));
}

static ScGain gain_on_path(const ScResult *result, unsigned phases)
{
    return (ScGain){SC_GAIN_CRITICAL_PATH, gain_of_phases(result, phases, 0.5),
                    gain_of_phases(result, phases, 1.0 / SC_UNLIMITED_FACTOR)};
}

void sc_result_estimate_gains(ScResult *result)
{
    const ScWorkload *workload = result->workload;
    const double *phases = result->timing.phase_seconds;
    ScGain *gains = result->bottleneck.gains;
    gains[SC_RESOURCE_LAUNCH] = gain_on_path(result, 1 << SC_PHASE_LAUNCH);
    if (phases[SC_PHASE_HOST] + phases[SC_PHASE_TRANSFER] > 0) {
        gains[SC_RESOURCE_HOST_THREADS] = gain_on_path(result, 1 << SC_PHASE_HOST);
        gains[SC_RESOURCE_HOST_LINK] = gain_on_path(result, 1 << SC_PHASE_TRANSFER);
        Scales deeper = unchanged(result);
        deeper.prefetched = 2; /* the hosts have two jobs, so more would gain nothing further */
        const double gain = gain_with(result, &deeper);
        gains[SC_RESOURCE_PREFETCH] = (ScGain){SC_GAIN_CRITICAL_PATH, gain, gain};
    }
    if (result->timing.dense_seconds > 0) {
        ScGain *dense = &gains[SC_RESOURCE_TENSORCORE];
        *dense = gain_on_path(result, 1 << SC_PHASE_DENSE_FORWARD | 1 << SC_PHASE_DENSE_BACKWARD);
        if (!sc_dense_is_measured(&workload->dense) ||
            result->dense.totals.seconds[SC_DENSE_TABLES] > 0)
            *dense = (ScGain){SC_GAIN_ESTIMATE, dense->doubled_seconds, NAN};
    }
    double shares[SC_PASS_COUNT][SC_RESOURCE_COUNT] = {0};
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        if (result->timing.passes[pass].seconds > 0)
            estimate_shares(result, &result->timing.passes[pass], shares[pass]);
    for (ScResource resource = SC_RESOURCE_HBM_BANDWIDTH; resource < SC_RESOURCE_COUNT;
         resource++) {
        Scales scales = unchanged(result);
        scales.of[SC_PHASE_FORWARD] = 1 - CLAMP(shares[SC_PASS_FORWARD][resource], 0, 1) / 2;
        scales.of[SC_PHASE_BACKWARD] = 1 - CLAMP(shares[SC_PASS_BACKWARD][resource], 0, 1) / 2;
        bool is_ici = resource == SC_RESOURCE_ICI_BANDWIDTH || resource == SC_RESOURCE_ICI_LATENCY;
        if (!is_ici || workload->machine.chips > 1)
            gains[resource] = (ScGain){SC_GAIN_ESTIMATE, gain_with(result, &scales), NAN};
    }
}
