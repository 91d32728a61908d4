#include "sim/dense/gemm_probe.h"

#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/machine/tensorcore/gemm.h"

static bool check_capacity(const ScMachineConfig *machine, const ScGemm *gemm, GError **error)
{
    double inputs = (double)(gemm->m + gemm->n) * (double)gemm->k;
    double bytes = inputs * sc_matrix_dtype_bytes(gemm->dtype) +
                   (double)gemm->m * (double)gemm->n * SC_BF16_BYTES;
    double capacity = machine->hbm.capacity_gib * (1 << 30);
    if (bytes <= capacity)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_HBM_OVERFLOW,
                "the three matrices (%s) do not fit in one chip's HBM (%s)",
                sc_bytes_text(bytes).text, sc_bytes_text(capacity).text);
    return false;
}

/* Compares the time that each resource would take if it were the only limit. */
static ScGemmBound find_bound(const ScMachineConfig *machine, const ScGemmPlan *plan,
                              const ScGemmReport *report)
{
    const ScPipeline *kernel = &plan->kernels[0];
    double steps = (double)kernel->waves * (double)kernel->steps;
    double latency = machine->tensorcore.latency_ns / 1e9;
    double round_trip = latency + sc_seconds(kernel->load + kernel->compute);
    const double seconds[SC_GEMM_BOUND_COUNT] = {
        [SC_GEMM_MATRIX_UNITS] = steps * sc_seconds(kernel->compute),
        [SC_GEMM_HBM] =
            (double)(report->read_bytes + report->write_bytes) / machine->hbm.gb_per_s / 1e9,
        [SC_GEMM_LOADS] = steps * sc_seconds(kernel->load),
        [SC_GEMM_PIPELINE_DEPTH] = steps * round_trip / kernel->depth,
        [SC_GEMM_DRAIN] = (double)kernel->waves * sc_seconds(kernel->drain),
        [SC_GEMM_LAUNCH] = plan->kernel_count * (machine->tensorcore.launch_us / 1e6 + 2 * latency),
    };
    ScGemmBound worst = SC_GEMM_MATRIX_UNITS;
    for (int bound = 0; bound < SC_GEMM_BOUND_COUNT; bound++)
        if (seconds[bound] > seconds[worst])
            worst = (ScGemmBound)bound;
    return worst;
}

bool sc_probe_product(const ScMachineConfig *machine, const ScGemmProbe *probe,
                      ScGemmReport *report, GError **error)
{
    ScGemm gemm = {.m = probe->m, .n = probe->n, .k = probe->k, .dtype = probe->dtype};
    ScGemmPlan plan;
    if (!check_capacity(machine, &gemm, error) ||
        !sc_gemm_plan(machine, &gemm, &probe->tiling, &plan, error))
        return false;
    *report = (ScGemmReport){
        .seconds = sc_seconds(sc_gemm_time(machine, &plan)),
        .flops = sc_gemm_flops(&gemm),
        .padded_flops = plan.padded_flops,
        .peak_flops_per_s = sc_peak_flops(&machine->tensorcore, gemm.dtype),
        .tiling = plan.tiling,
        .waves = plan.kernels[0].waves,
        .steps = plan.kernels[0].steps,
        .last_wave_share = plan.kernels[0].last_wave_share,
        .vmem_bytes = plan.vmem_bytes / machine->tensorcore.cores_per_block,
    };
    for (int i = 0; i < plan.kernel_count; i++) {
        report->read_bytes += plan.kernels[i].read_bytes;
        report->write_bytes += plan.kernels[i].write_bytes;
    }
    report->bound = find_bound(machine, &plan, report);
    return true;
}
