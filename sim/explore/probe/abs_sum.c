#include <math.h>

#include "sim/base/message.h"
#include "sim/explore/probe/bench.h"
#include "sim/explore/probe/traffic.h"

enum { RECORD_VALUES = 1024, RECORD_BYTES = RECORD_VALUES * 4 };

/* Small whole numbers of both signs, so that sums in f32 stay exact for long. */
static float value_at(uint64_t position)
{
    return (float)(position % 7) - 4;
}

/* `data` is the number of values on each core. */
static void fill_values(const void *data, int core, uint64_t record, void *out)
{
    uint64_t first = (uint64_t)core * *(const uint64_t *)data + record * RECORD_VALUES;
    for (int i = 0; i < RECORD_VALUES; i++)
        ((float *)out)[i] = value_at(first + (uint64_t)i);
}

static bool verify(const ScBench *bench, const ScRegion *sums, int64_t bytes, GError **error)
{
    double found = 0, expected = 0;
    for (int core = 0; core < bench->config.sparsecores_per_chip; core++) {
        for (int64_t tile = 0; tile < bench->config.tiles; tile++) {
            float sum;
            sc_region_read(sums, core, (uint64_t)tile * sizeof sum, &sum, sizeof sum);
            found += sum;
        }
    }
    for (uint64_t i = 0; i < (uint64_t)bytes / 4; i++)
        expected += fabsf(value_at(i));
    if (fabs(found - expected) <= 1e-5 * expected)
        return true;
    return sc_fail(error, SC_STATUS_MISMATCH, "the tiles' sum is %.9g, and should be %.9g", found,
                   expected);
}

static const ScProgram *assemble(ScBench *bench, int64_t bytes, bool absolute, bool sum,
                                 GError **error)
{
    const ScConstant constants[] = {sc_integer_constant("BYTES", bytes),
                                    sc_integer_constant("ABS", absolute),
                                    sc_integer_constant("SUM", sum)};
    return sc_bench_assemble(bench, "abs_sum.s", constants, G_N_ELEMENTS(constants), error);
}

static bool run_on_tiles(ScBench *bench, const ScAbsSumProbe *probe, GError **error)
{
    const ScProgram *sum = assemble(bench, probe->bytes, probe->fused, true, error);
    if (sum == NULL)
        return false;
    uint64_t core_values = sc_bench_buffer_bytes(sum, "input") / 4;
    uint64_t bytes = (core_values / RECORD_VALUES + 1) * RECORD_BYTES;
    ScRegion *values =
        sc_machine_allocate(bench->machine, &(ScRegionShape){.bytes = bytes,
                                                             .record_bytes = RECORD_BYTES,
                                                             .payload = true,
                                                             .fill = fill_values,
                                                             .fill_data = &core_values});
    ScRegion *sums = sc_machine_allocate(
        bench->machine,
        &(ScRegionShape){.bytes = sc_bench_buffer_bytes(sum, "sums"), .payload = true});
    if (!probe->fused) {
        ScRegion *magnitudes =
            sc_machine_allocate(bench->machine, &(ScRegionShape){.bytes = bytes, .payload = true});
        const ScProgram *absolute = assemble(bench, probe->bytes, true, false, error);
        ScBinding bindings[] = {{"input", values}, {"output", magnitudes}, {0}};
        if (absolute == NULL || !sc_bench_launch(bench, absolute, bindings, error))
            return false;
        values = magnitudes;
    }
    ScBinding bindings[] = {{"input", values}, {"sums", sums}, {0}};
    return sc_bench_launch(bench, sum, bindings, error) &&
           (!probe->verify || verify(bench, sums, probe->bytes, error));
}

/* One kernel's traffic: it reads `bytes` at `from`, and unless `to` is `from` writes them there. */
static void stream_through(ScTrafficGenerator *traffic, const ScMachineConfig *machine, uint64_t to,
                           uint64_t from, uint64_t bytes)
{
    traffic->now += sc_picos(machine->tensorcore.launch_us * 1e-6);
    uint64_t request = (uint64_t)(machine->hbm.channels * machine->hbm.interleave_bytes);
    for (uint64_t offset = 0; offset < bytes; offset += request) {
        uint32_t length = (uint32_t)MIN(request, bytes - offset);
        if (to == from)
            sc_traffic_read(traffic, from + offset, length);
        else
            sc_traffic_copy(traffic, to + offset, from + offset, length);
    }
    sc_traffic_finish(traffic);
}

static ScKernelCost run_on_memory(const ScMachineConfig *machine, const ScAbsSumProbe *probe)
{
    g_auto(ScTrafficGenerator) traffic;
    sc_traffic_init(&traffic, &machine->hbm);
    uint64_t bytes = (uint64_t)probe->bytes, summed = 0;
    if (!probe->fused) {
        summed = (bytes / RECORD_BYTES + 1) * RECORD_BYTES;
        stream_through(&traffic, machine, summed, 0, bytes);
    }
    stream_through(&traffic, machine, summed, summed, bytes);
    return (ScKernelCost){sc_seconds(traffic.now), sc_hbm_read_bytes(traffic.hbm),
                          sc_hbm_write_bytes(traffic.hbm)};
}

bool sc_probe_abs_sum(const ScMachineConfig *machine, const ScAbsSumProbe *probe,
                      ScKernelCost *cost, GError **error)
{
    if (!sc_probe_check_capacity(&machine->hbm, (double)probe->bytes * (probe->fused ? 1 : 2),
                                 probe->fused ? "x" : "x and abs(x)", error))
        return false;
    if (machine->sparsecores_per_chip == 0) {
        if (probe->verify)
            return sc_bad_input(error, "%s has no tiles, so it computes no sum to verify",
                                machine->preset);
        *cost = run_on_memory(machine, probe);
        return true;
    }
    g_auto(ScBench) bench = {0};
    sc_bench_init(&bench, machine, probe->verify);
    if (!run_on_tiles(&bench, probe, error))
        return false;
    *cost = sc_bench_cost(&bench);
    return true;
}
