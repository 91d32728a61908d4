/* scsim probe gemm */
#include "sim/base/text.h"
#include "sim/dense/gemm_probe.h"
#include "sim/report/json.h"
#include "tools/cli/probe.h"

enum { MAX_EXTENT = 1 << 24, MAX_TILE = 1 << 16, MAX_COUNT = 1024 };

static struct {
    char *machine, *shape, *dtype, *block, *sub_block, *output_tiles, *k_step, *stages, *split_k;
} given;

static const GOptionEntry options[] = {
    SC_PROBE_OPTION("machine", given.machine, "The preset", "NAME"),
    SC_PROBE_OPTION("shape", given.shape, "C[M,N] = A[M,K] B[K,N]", "M,N,K"),
    SC_PROBE_OPTION("dtype", given.dtype, "Of A and B: bf16 (the default), fp8 or fp4", "TYPE"),
    SC_PROBE_OPTION("block", given.block, "What a core works on in one step", "M,N,K"),
    SC_PROBE_OPTION("sub-block", given.sub_block,
                    "What a matrix unit makes from one read of its operands", "M,N"),
    SC_PROBE_OPTION("output-tiles", given.output_tiles,
                    "Blocks that a core makes at once, sharing operands", "M,N"),
    SC_PROBE_OPTION("k-step", given.k_step, "Of K, consumed by an instruction", "BYTES"),
    SC_PROBE_OPTION("stages", given.stages, "The depth of the pipeline", "N"),
    SC_PROBE_OPTION("split-k", given.split_k, "Cores that share a block's K", "N"),
    {0},
};

static const struct {
    const char *name, *words;
} bounds[SC_GEMM_BOUND_COUNT] = {
    [SC_GEMM_MATRIX_UNITS] = {"matrix_units", "the matrix units"},
    [SC_GEMM_HBM] = {"hbm", "HBM bandwidth"},
    [SC_GEMM_LOADS] = {"loads",
                       "loading operands into the scratchpad, which larger blocks do less of"},
    [SC_GEMM_PIPELINE_DEPTH] = {"pipeline_depth", "load latency, which more stages would hide"},
    [SC_GEMM_DRAIN] = {"drain", "draining the accumulators"},
    [SC_GEMM_LAUNCH] = {"launch", "launch cost and latency"},
};

/* Reads "1,2,3" or "1x2x3" into the NULL-terminated `fields`, if the option was given. */
static bool read_sizes(const char *option, const char *text, int64_t most, int64_t *const *fields,
                       GError **error)
{
    if (text == NULL)
        return true;
    g_auto(GStrv) parts = g_strsplit_set(text, ",x", -1);
    guint count = 0;
    bool valid = true;
    for (; fields[count] != NULL; count++)
        valid =
            valid && parts[count] != NULL &&
            g_ascii_string_to_signed(g_strstrip(parts[count]), 10, 1, most, fields[count], NULL);
    if (valid && parts[count] == NULL)
        return true;
    g_autofree char *several = g_strdup_printf("%u whole numbers, joined by commas,", count);
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "--%s must be %s from 1 to %s, not '%.80s'",
                option, count == 1 ? "a whole number" : several, sc_grouped(most).text, text);
    return false;
}

#define FIELDS(...) ((int64_t *const[]){__VA_ARGS__, NULL})

static bool read_dtype(ScMatrixDtype *dtype, GError **error)
{
    for (int i = 0; sc_matrix_dtype_names[i] != NULL; i++) {
        *dtype = (ScMatrixDtype)i;
        if (given.dtype == NULL || g_str_equal(given.dtype, sc_matrix_dtype_names[i]))
            return true;
    }
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "--dtype must be bf16, fp8 (for any 8-bit type) or fp4 (any 4-bit), not '%.80s'",
                given.dtype);
    return false;
}

static bool read_probe(ScGemmProbe *probe, GError **error)
{
    ScTiling *tiling = &probe->tiling;
    if (given.shape == NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "--shape M,N,K is required");
        return false;
    }
    return read_sizes("shape", given.shape, MAX_EXTENT, FIELDS(&probe->m, &probe->n, &probe->k),
                      error) &&
           read_dtype(&probe->dtype, error) &&
           read_sizes("block", given.block, MAX_TILE,
                      FIELDS(&tiling->block_m, &tiling->block_n, &tiling->block_k), error) &&
           read_sizes("sub-block", given.sub_block, MAX_TILE,
                      FIELDS(&tiling->sub_block_m, &tiling->sub_block_n), error) &&
           read_sizes("output-tiles", given.output_tiles, MAX_COUNT,
                      FIELDS(&tiling->tiles_m, &tiling->tiles_n), error) &&
           read_sizes("k-step", given.k_step, MAX_TILE, FIELDS(&tiling->k_step_bytes), error) &&
           read_sizes("stages", given.stages, MAX_COUNT, FIELDS(&tiling->stages), error) &&
           read_sizes("split-k", given.split_k, MAX_COUNT, FIELDS(&tiling->split_k), error);
}

static void add_sizes(cJSON *parent, const char *key, const int64_t *sizes, int count)
{
    cJSON *array = sc_json_add_array(parent, key);
    for (int i = 0; i < count; i++)
        sc_json_add_int(array, NULL, sizes[i]);
}

static void add_json(cJSON *json, const ScGemmReport *report)
{
    sc_json_add_real(json, "seconds", report->seconds);
    sc_json_add_real(json, "tflops", report->flops / report->seconds / 1e12);
    sc_json_add_real(json, "peak_tflops", report->peak_flops_per_s / 1e12);
    sc_json_add_text(json, "bound", bounds[report->bound].name);
    sc_json_add_real(json, "padding_share", 1 - report->flops / report->padded_flops);
    sc_json_add_int(json, "waves", report->waves);
    sc_json_add_real(json, "last_wave_share", report->last_wave_share);
    sc_json_add_int(json, "vmem_bytes", report->vmem_bytes);
    cJSON *hbm = sc_json_add_object(json, "hbm");
    sc_json_add_int(hbm, "read_bytes", (int64_t)report->read_bytes);
    sc_json_add_int(hbm, "write_bytes", (int64_t)report->write_bytes);

    const ScTiling *t = &report->tiling;
    cJSON *tiling = sc_json_add_object(json, "tiling");
    add_sizes(tiling, "block", (int64_t[]){t->block_m, t->block_n, t->block_k}, 3);
    add_sizes(tiling, "sub_block", (int64_t[]){t->sub_block_m, t->sub_block_n}, 2);
    add_sizes(tiling, "output_tiles", (int64_t[]){t->tiles_m, t->tiles_n}, 2);
    sc_json_add_int(tiling, "k_step_bytes", t->k_step_bytes);
    sc_json_add_int(tiling, "stages", t->stages);
    sc_json_add_int(tiling, "split_k", t->split_k);
    cJSON_AddBoolToObject(tiling, "transposed", t->transposed);
}

static void print(FILE *out, const ScMachineConfig *machine, const ScGemmReport *report)
{
    const ScTiling *t = &report->tiling;
    double rate = report->flops / report->seconds;
    fprintf(out, "%s on %s: %.1f TFLOP/s, %.1f%% of peak\n", sc_seconds_text(report->seconds).text,
            machine->preset, rate / 1e12, 100 * rate / report->peak_flops_per_s);
    fprintf(out, "bound    %s\n", bounds[report->bound].words);
    fprintf(out,
            "tiling   --block %d,%d,%d --sub-block %d,%d --output-tiles %d,%d --k-step %d --stages "
            "%d --split-k %d\n",
            (int)t->block_m, (int)t->block_n, (int)t->block_k, (int)t->sub_block_m,
            (int)t->sub_block_n, (int)t->tiles_m, (int)t->tiles_n, (int)t->k_step_bytes,
            (int)t->stages, (int)t->split_k);
    fprintf(out,
            "waves    %s of %s steps; the last uses %.0f%% of the cores; padding is %.1f%% of the "
            "work\n",
            sc_grouped(report->waves).text, sc_grouped(report->steps).text,
            100 * report->last_wave_share, 100 * (1 - report->flops / report->padded_flops));
    fprintf(out, "memory   %s of %s of scratchpad per core; HBM reads %s and writes %s\n",
            sc_bytes_text((double)report->vmem_bytes).text,
            sc_bytes_text((double)machine->tensorcore.vmem_bytes).text,
            sc_bytes_text((double)report->read_bytes).text,
            sc_bytes_text((double)report->write_bytes).text);
}

static bool run(ScInvocation *invocation, GError **error)
{
    ScGemmProbe probe = {0};
    if (!read_probe(&probe, error))
        return false;
    g_autoptr(ScWorkload) workload = sc_probe_machine(invocation, given.machine, error);
    ScGemmReport report;
    if (workload == NULL || !sc_probe_product(&workload->machine, &probe, &report, error))
        return false;
    add_json(invocation->report, &report);
    print(invocation->text, &workload->machine, &report);
    return true;
}

const ScCommand sc_probe_gemm_command = {
    .name = "probe gemm",
    .arguments = "--machine NAME --shape M,N,K",
    .summary = "Time a matrix product on one chip's matrix units",
    .details = "Whatever part of the tiling is not given is searched for.",
    .example = "scsim probe gemm --machine h100 --shape 8192,1024,1024\n"
               "scsim probe gemm --machine rubin --dtype fp4 --shape 16384,16384,16384 --block "
               "256,256,256",
    .flags = SC_TAKES_ALL,
    .options = options,
    .run = run,
};
