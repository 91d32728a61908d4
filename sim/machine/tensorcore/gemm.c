#include "sim/machine/tensorcore/gemm.h"

#include <math.h>

/* Output passes through VMEM in slices of this share of a block, two at a time. */
static const double STAGED_OUTPUT_SHARE = 2.0 / 8;

/* By ScMatrixDtype, without scales. */
static const int BITS[] = {16, 8, 4};

/* A product and its tiling, with what follows from them. A group is the cores of one block. */
typedef struct {
    const ScTensorCoreConfig *config;
    const ScGemm *gemm;
    const ScTiling *tiling;
    double pooled;        /* cores in a group */
    int64_t groups;       /* on the chip */
    int64_t m, n;         /* of the output that a group holds */
    int64_t down, across; /* such outputs in C */
    double element_bytes;
    ScEpilogue epilogue; /* none if it waits for the sum of the split parts */
    double output_bytes; /* per element */
} Layout;

static ScMatrixDtype native_dtype(const ScTensorCoreConfig *config, ScMatrixDtype dtype)
{
    if (dtype == SC_MATRIX_FP4 && config->fp4_tflops > 0)
        return SC_MATRIX_FP4;
    return dtype != SC_MATRIX_BF16 && config->fp8_tflops > 0 ? SC_MATRIX_FP8 : SC_MATRIX_BF16;
}

double sc_peak_flops(const ScTensorCoreConfig *config, ScMatrixDtype dtype)
{
    const double tflops[] = {config->bf16_tflops, config->fp8_tflops, config->fp4_tflops};
    return tflops[native_dtype(config, dtype)] * 1e12;
}

int64_t sc_k_step_elements(const ScTensorCoreConfig *config, ScMatrixDtype dtype, int64_t bytes)
{
    return bytes * 8 / BITS[native_dtype(config, dtype)];
}

static double stage_bytes(const Layout *layout)
{
    return (double)((layout->m + layout->n) * layout->tiling->block_k) * layout->element_bytes;
}

/* Sets the stages, the bytes used and whether the drain overlaps. */
static bool allocate(const Layout *layout, ScGemmPlan *plan)
{
    const ScTensorCoreConfig *config = layout->config;
    double outputs = (double)(layout->m * layout->n);
    double one_set = outputs * SC_F32_BYTES;
    double vmem = (double)config->vmem_bytes * layout->pooled;
    double own = (double)config->accumulator_bytes * layout->pooled;
    bool overlap = config->overlap_drain && (own == 0 || 2 * one_set <= own);
    double accumulators = overlap ? 2 * one_set : one_set;
    double fixed = outputs * SC_BF16_BYTES * STAGED_OUTPUT_SHARE + (own == 0 ? accumulators : 0);
    int64_t *stages = &plan->tiling.stages;
    if (*stages == 0)
        *stages = (int64_t)CLAMP((vmem - fixed) / stage_bytes(layout), 1, SC_MAX_PIPELINE_DEPTH);
    plan->vmem_bytes = (int64_t)(fixed + (double)*stages * stage_bytes(layout));
    plan->accumulator_bytes = own == 0 ? 0 : (int64_t)accumulators;
    plan->kernels[0].depth = (int)*stages;
    plan->kernels[0].overlap_drain = overlap;
    return (double)plan->vmem_bytes <= vmem && (double)plan->accumulator_bytes <= own;
}

/* The units share out a step's sub-blocks and K steps, and read each one's operands from VMEM. An
 * instruction takes as long however little of its K step is used. */
static double compute_seconds(const Layout *layout)
{
    const ScTensorCoreConfig *config = layout->config;
    const ScTiling *tiling = layout->tiling;
    ScMatrixDtype dtype = layout->gemm->dtype;
    int64_t k_steps =
        sc_ceil_div(tiling->block_k, sc_k_step_elements(config, dtype, tiling->k_step_bytes));
    int64_t down = sc_ceil_div(tiling->block_m, tiling->sub_block_m) * tiling->tiles_m;
    int64_t across = sc_ceil_div(tiling->block_n, tiling->sub_block_n) * tiling->tiles_n;
    int64_t turns = sc_ceil_div(down * across * k_steps, config->matrix_units);

    double turn_flops = 2.0 * (double)(layout->m * layout->n) / (double)(down * across) *
                        (double)sc_k_step_elements(config, dtype, config->k_step_bytes);
    double unit_flops = sc_peak_flops(config, dtype) * config->sustained_share * layout->pooled /
                        (double)(config->cores * config->matrix_units);
    double operand_bytes =
        (double)(layout->m * across + layout->n * down) * (double)(k_steps * tiling->k_step_bytes);
    return config->step_ns / 1e9 +
           MAX((double)turns * turn_flops / unit_flops,
               operand_bytes / (config->vmem_gb_per_s * 1e9 * layout->pooled));
}

/* The bytes of whole lines under a run of a matrix's row, on average. Rows whose length is no
 * multiple of a line start anywhere in one. */
static double in_lines(const Layout *layout, int64_t run, int64_t row, double element_bytes)
{
    int64_t line = layout->config->line_bytes;
    int64_t row_bytes = (int64_t)ceil((double)row * element_bytes);
    if (run >= row)
        return (double)row_bytes;
    int64_t run_bytes = (int64_t)ceil((double)run * element_bytes);
    int64_t offsets = row_bytes | run_bytes | line;
    return (double)(run_bytes + line - (offsets & -offsets));
}

static double load_seconds(const Layout *layout, const ScPipeline *kernel)
{
    const ScGemm *gemm = layout->gemm;
    double share = kernel->waves > 1 ? 1 : kernel->last_wave_share;
    int64_t k = MIN(layout->tiling->block_k, gemm->k);
    double packed = BITS[gemm->dtype] / 8.0;
    double a = (double)MIN(layout->m, gemm->m) * in_lines(layout, k, gemm->k, packed);
    /* A bf16 B lies row by row; the narrower types want K to run along the rows of both. */
    double b = gemm->dtype == SC_MATRIX_BF16
                   ? (double)k * in_lines(layout, layout->n, gemm->n, packed)
                   : (double)MIN(layout->n, gemm->n) * in_lines(layout, k, gemm->k, packed);
    double operands = (a + b) * layout->element_bytes / packed;
    double fused = (double)(layout->m * layout->n * layout->epilogue.reads) * SC_BF16_BYTES;
    return sc_port_seconds(layout->config,
                           (operands + fused / (double)kernel->steps) / layout->pooled, share);
}

static double drain_seconds(const Layout *layout)
{
    const ScTensorCoreConfig *config = layout->config;
    double rows = (double)MIN(layout->m, layout->gemm->m);
    double bytes = rows * in_lines(layout, layout->n, layout->gemm->n, layout->output_bytes);
    double operations = (double)(layout->m * layout->n) * layout->epilogue.operations;
    double ns =
        (bytes / config->drain_gb_per_s + operations / config->vector_gops) / layout->pooled;
    return (config->block_ns + ns) / 1e9;
}

/* Without a cache every block reads its own rows of A and columns of B. With one, a wave is a
 * near-square patch of C that reads each once; or the cache keeps a strip of the smaller operand
 * while the larger streams past, if that reads less. */
static void count_reads(const Layout *layout, ScPipeline *kernel)
{
    const ScGemm *gemm = layout->gemm;
    double a = (double)gemm->m * (double)gemm->k * layout->element_bytes;
    double b = (double)gemm->n * (double)gemm->k * layout->element_bytes;
    double down = (double)layout->down;
    double across = (double)layout->across;
    double waves = (double)(kernel->waves - 1) + kernel->last_wave_share;
    double all = a * across + b * down;
    double first = all / MAX(waves, 1);
    if (layout->config->cache_bytes > 0) {
        double patch = down * across / MAX(waves, 1);
        double rows = sqrt(patch * (double)layout->n / (double)layout->m);
        rows = CLAMP(rows, patch / across, down);
        first = a * rows / down + b * patch / rows / across;
        double strips = ceil(MIN(a, b) / (double)layout->config->cache_bytes);
        all = MIN(first * MAX(waves, 1), MIN(a, b) + MAX(a, b) * strips);
    }
    double fused = (double)gemm->m * (double)gemm->n * layout->epilogue.reads * SC_BF16_BYTES;
    kernel->read_bytes = (uint64_t)round(all + fused);
    kernel->first_wave_read_bytes = (uint64_t)(MIN(first, all) + fused / MAX(waves, 1));
}

static ScPipeline sum_of_parts(const ScTensorCoreConfig *config, const ScGemm *gemm, int64_t parts)
{
    const ScEpilogue *epilogue = &gemm->epilogue;
    double elements = (double)gemm->m * (double)gemm->n;
    return sc_streaming_pipeline(
        config,
        elements * (double)(parts * SC_F32_BYTES + (int64_t)epilogue->reads * SC_BF16_BYTES),
        elements * (1 + epilogue->writes) * SC_BF16_BYTES,
        elements * (double)(parts + epilogue->operations), 0);
}

static Layout lay_out(const ScTensorCoreConfig *config, const ScGemm *gemm, const ScTiling *tiling)
{
    Layout layout = {
        .config = config,
        .gemm = gemm,
        .tiling = tiling,
        .pooled = (double)config->cores_per_block,
        .groups = config->cores / config->cores_per_block,
        .m = tiling->block_m * tiling->tiles_m,
        .n = tiling->block_n * tiling->tiles_n,
        .element_bytes = sc_matrix_dtype_bytes(gemm->dtype),
        .output_bytes = SC_F32_BYTES,
    };
    layout.down = sc_ceil_div(gemm->m, layout.m);
    layout.across = sc_ceil_div(gemm->n, layout.n);
    if (tiling->split_k == 1) {
        layout.epilogue = gemm->epilogue;
        layout.output_bytes = SC_BF16_BYTES * (1.0 + gemm->epilogue.writes);
    }
    return layout;
}

bool sc_gemm_lower(const ScTensorCoreConfig *config, const ScGemm *gemm, const ScTiling *tiling,
                   ScGemmPlan *plan)
{
    Layout layout = lay_out(config, gemm, tiling);
    plan->tiling = *tiling;
    if (!allocate(&layout, plan))
        return false;

    ScPipeline *kernel = &plan->kernels[0];
    int64_t blocks = layout.down * layout.across * tiling->split_k;
    kernel->waves = sc_ceil_div(blocks, layout.groups);
    kernel->last_wave_share =
        (double)(blocks - (kernel->waves - 1) * layout.groups) / (double)layout.groups;
    kernel->steps = sc_ceil_div(gemm->k, tiling->block_k * tiling->split_k);
    kernel->load = sc_picos(load_seconds(&layout, kernel));
    kernel->compute = sc_picos(fmin(compute_seconds(&layout), SC_MAX_GEMM_SECONDS));
    kernel->drain = sc_picos(drain_seconds(&layout));
    kernel->write_bytes = (uint64_t)((double)gemm->m * (double)gemm->n * layout.output_bytes *
                                     (double)tiling->split_k);
    count_reads(&layout, kernel);

    plan->padded_flops = 2.0 * (double)blocks * (double)(layout.m * layout.n) *
                         (double)(kernel->steps * tiling->block_k);
    plan->kernel_count = 1;
    if (tiling->split_k > 1)
        plan->kernels[plan->kernel_count++] = sum_of_parts(config, gemm, tiling->split_k);
    return true;
}

ScPicos sc_gemm_time(const ScMachineConfig *machine, const ScGemmPlan *plan)
{
    g_autoptr(ScHbm) hbm = sc_hbm_new(&machine->hbm);
    ScDma dma = sc_dma(machine);
    ScPicos now = 0;
    for (int i = 0; i < plan->kernel_count; i++) {
        ScPipelineRun run;
        sc_pipeline_start(&run, &plan->kernels[i], &machine->tensorcore, &dma, now);
        while (!sc_pipeline_advance(&run, sc_hbm_port(hbm), now, &now))
            continue;
    }
    return now;
}
