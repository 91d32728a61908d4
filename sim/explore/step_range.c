/* Each cause of the tiles' cycles depends on a few figures. Its time is scaled by how much those
 * figures change, all toward their fast ends or all toward their slow ends. The parts are then put
 * together as the step was: one after the other or in a pipeline, and no faster than the host. */
#include "sim/explore/step_range.h"

#include <math.h>
#include <string.h>

#include "sim/run/host_stage.h"

ScRange sc_figure_range(const ScPreset *preset, const ScWorkload *workload, const char *key)
{
    g_autofree char *setting = g_strconcat("machine.", key, NULL);
    for (int i = 0; preset != NULL && i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        if (strcmp(figure->key, key) != 0)
            continue;
        double value = g_ascii_strtod(figure->value, NULL);
        if (figure->low == NULL || value <= 0 || sc_workload_sets(workload, setting))
            break;
        return (ScRange){g_ascii_strtod(figure->low, NULL) / value,
                         g_ascii_strtod(figure->high, NULL) / value};
    }
    return (ScRange){1, 1};
}

/* The figures that a time depends on. Groups, divided by '*', multiply. Within a group, each figure
 * sets a part of the time, so their geometric mean counts. A '/' marks a rate, which divides. */
static const char *const figures_of_causes[SC_CAUSE_COUNT] = {
    [SC_CAUSE_BUSY] = "/clock_mhz*/tile.scalar_slots /tile.vector_slots tile.latency.branch",
    [SC_CAUSE_OPERAND] = ("/clock_mhz*tile.latency.scalar tile.latency.load tile.latency.vector "
                          "tile.latency.vector_float tile.latency.cross_lane"),
    [SC_CAUSE_BANK_CONFLICT] = "/clock_mhz*/tile.spmem_banks",
    [SC_CAUSE_CHECKS] = "/clock_mhz",
    [SC_CAUSE_TILE_PORT] = "/clock_mhz*/tile.port_bytes_per_cycle",
    [SC_CAUSE_SHARED_SPMEM] = "stream.spmem_latency_ns",
    [SC_CAUSE_HBM_LATENCY] =
        "stream.hbm_latency_ns*hbm.timing.refresh_ns /hbm.timing.refresh_interval_ns",
    [SC_CAUSE_HBM_BANDWIDTH] = ("hbm.timing.four_activates_ns hbm.timing.activate_gap_ns "
                                "/hbm.active_banks /hbm.write_queue_bytes"),
    [SC_CAUSE_ICI] = "ici.hop_us*/ici.efficiency",
    [SC_CAUSE_SEQUENCER] = "/clock_mhz*task_cycles",
};

static const char *const figures_of_dense_overheads =
    "tensorcore.launch_us tensorcore.latency_ns /tensorcore.vmem_gb_per_s /tensorcore.vector_gops";

typedef enum { FAST, AS_RUN, SLOW } End;

/* One end of the range, for one run. */
typedef struct {
    const ScResult *result;
    const ScPreset *preset;
    End end;
} Corner;

/* How many times as long a time takes at the corner. */
static double factor_of(const Corner *corner, const char *figures)
{
    if (corner->end == AS_RUN)
        return 1;
    double factor = 1;
    g_auto(GStrv) groups = g_strsplit(figures, "*", -1);
    for (char **group = groups; *group != NULL; group++) {
        g_auto(GStrv) keys = g_strsplit(*group, " ", -1);
        for (char **key = keys; *key != NULL; key++) {
            bool is_rate = **key == '/';
            ScRange range =
                sc_figure_range(corner->preset, corner->result->workload, *key + is_rate);
            double change = (corner->end == SLOW) != is_rate ? range.high : range.low;
            factor *= pow(change, (is_rate ? -1.0 : 1.0) / g_strv_length(keys));
        }
    }
    return factor;
}

/* A tile has only so many bytes and requests in flight. At the slow end that can come to bound a
 * pass in which it cost nothing. An ID is a request at the core that owns it, and one at its
 * source. */
static double window_seconds(const Corner *corner, const ScPassResult *pass)
{
    const ScResult *result = corner->result;
    const ScMachineConfig *machine = &result->workload->machine;
    double bytes = pass->bound_seconds[SC_BOUND_TILE_PORT] * machine->clock_mhz * 1e6 *
                   (double)machine->tile.port_bytes_per_cycle;
    double requests = 0;
    for (int i = 0; result->stack_results != NULL && i < result->stacks->count; i++)
        requests += 2 * (double)result->stack_results[i].need.entries;
    requests /= (double)MAX(result->steps, 1) * result->balance.cores * result->balance.tiles;
    double round_trips = fmax(bytes / (double)machine->stream.bytes_in_flight *
                                  factor_of(corner, "/stream.bytes_in_flight"),
                              requests / (double)machine->stream.requests_in_flight *
                                  factor_of(corner, "/stream.requests_in_flight"));
    return round_trips * machine->stream.hbm_latency_ns * 1e-9 *
           factor_of(corner, "stream.hbm_latency_ns");
}

static double pass_seconds(const Corner *corner, const ScPassResult *pass)
{
    double all = 0, own = 0, own_scaled = 0, memory = 0, memory_scaled = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        double cycles = (double)pass->cycles[cause];
        all += cycles;
        if (figures_of_causes[cause] == NULL || cycles == 0)
            continue;
        double scaled = cycles * factor_of(corner, figures_of_causes[cause]);
        own += cycles;
        own_scaled += scaled;
        if (cause == SC_CAUSE_TILE_PORT || cause == SC_CAUSE_HBM_LATENCY ||
            cause == SC_CAUSE_HBM_BANDWIDTH) {
            memory += cycles;
            memory_scaled += scaled;
        }
    }
    if (own == 0 || corner->end == AS_RUN)
        return pass->seconds;
    /* HBM's peak is published, so no figure makes the waits for it shorter than that allows. */
    double least = corner->end == SLOW
                       ? window_seconds(corner, pass)
                       : fmin(pass->bound_seconds[SC_BOUND_HBM], pass->seconds * memory / all);
    /* A barrier waits for the work of other tiles, so it scales as that work does. */
    return pass->seconds * own_scaled / own + fmax(least - pass->seconds * memory_scaled / all, 0);
}

static double dense_seconds(const Corner *corner)
{
    const ScResult *result = corner->result;
    double seconds = result->timing.dense_seconds;
    if (seconds == 0 || sc_dense_is_measured(&result->workload->dense))
        return seconds;
    double flops = result->dense.totals.flops / (double)MAX(result->timing.simulated_steps, 1);
    double products =
        fmin(flops / (result->workload->machine.tensorcore.bf16_tflops * 1e12), seconds);
    return products * factor_of(corner, "/tensorcore.sustained_share") +
           (seconds - products) * factor_of(corner, figures_of_dense_overheads);
}

static double step_seconds(const Corner *corner)
{
    const ScWorkload *workload = corner->result->workload;
    const ScTiming *timing = &corner->result->timing;
    double sparse = timing->phase_seconds[SC_PHASE_LAUNCH] * factor_of(corner, "launch_us");
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        sparse += pass_seconds(corner, &timing->passes[pass]);
    double dense = dense_seconds(corner);
    double host = sc_host_bound_seconds(&workload->host, timing->phase_seconds[SC_PHASE_HOST],
                                        timing->phase_seconds[SC_PHASE_TRANSFER] *
                                            factor_of(corner, "/host_link_gb_per_s"));
    return fmax(workload->pipelining ? fmax(sparse, dense) : sparse + dense, host);
}

ScRange sc_step_range(const ScResult *result)
{
    g_autoptr(ScPreset) preset = sc_preset_load(result->workload->machine.preset, NULL);
    double seconds = result->timing.step_seconds;
    double as_run = step_seconds(&(Corner){result, preset, AS_RUN});
    if (as_run <= 0)
        return (ScRange){seconds, seconds};
    /* A run that simulated only some of its steps has the error of that sample too. */
    double error = result->timing.step_seconds_error;
    return (ScRange){
        fmax(seconds - error, 0) * fmin(step_seconds(&(Corner){result, preset, FAST}) / as_run, 1),
        (seconds + error) * fmax(step_seconds(&(Corner){result, preset, SLOW}) / as_run, 1)};
}
