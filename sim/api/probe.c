/* scsim probe: times one part of a chip. */
#include <string.h>

#include "config/node.h"
#include "config/preset.h"
#include "sim/api/call.h"
#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/dense/gemm_probe.h"
#include "sim/explore/probe/probe.h"

/* The preset of --machine, with --set applied. Only the workload's `machine` is of use. */
static ScWorkload *load_machine(ScCall *call, GError **error)
{
    const char *name = sc_call_text(call, "machine");
    g_autoptr(ScWorkload) workload = sc_workload_of_machine(name != NULL ? name : SC_DEFAULT_PRESET,
                                                            sc_call_list(call, "set"), error);
    if (workload == NULL || !sc_call_use_workload(call, workload, error))
        return NULL;
    if (workload->machine.chips > 1)
        sc_document_warn(call->document, "a probe runs on one chip, whatever machine.chips says");
    sc_json_add_text(sc_document_data(call->document), "machine", workload->machine.preset);
    return g_steal_pointer(&workload);
}

/* The option is required if `size` starts as 0. */
static bool read_size(const ScCall *call, const char *option, int64_t most, int multiple,
                      int64_t *size, GError **error)
{
    if (!sc_call_number(call, option, 1, most, size, error))
        return false;
    if (*size == 0)
        return sc_bad_input(error, "this probe needs --%s N", option);
    return *size % multiple == 0 || sc_bad_input(error, "--%s must be a multiple of %d, not %.80s",
                                                 option, multiple, sc_call_text(call, option));
}

static void report_cost(ScCall *call, const ScMachineConfig *machine, ScKernelCost cost)
{
    sc_json_add_real(sc_document_data(call->document), "seconds", cost.seconds);
    cJSON *hbm = sc_json_add_object(sc_document_data(call->document), "hbm");
    sc_json_add_int(hbm, "read_bytes", (int64_t)cost.read_bytes);
    sc_json_add_int(hbm, "write_bytes", (int64_t)cost.write_bytes);
    double gb_per_s = (double)(cost.read_bytes + cost.write_bytes) / cost.seconds / 1e9;
    sc_document_listing(
        call->document,
        "%s on %s, launch included\n  HBM: %s read, %s written; %.0f GB/s, %.0f%% of peak\n",
        sc_seconds_text(cost.seconds).text, machine->preset,
        sc_bytes_text((double)cost.read_bytes).text, sc_bytes_text((double)cost.write_bytes).text,
        gb_per_s, 100 * gb_per_s / machine->hbm.gb_per_s);
}

const ScCommand sc_command_probe = {
    .name = "probe",
    .arguments = "KIND",
    .summary = "Time one part of a chip, to compare with real hardware",
    .example = "scsim probe hbm --machine h100 --pattern gather --row-bytes 512",
};

#define PATTERNS "sequential_read, sequential_write, gather, scatter or update"

static const ScOption hbm_options[] = {
    SC_OPTION("machine", "NAME", "A preset (default: v5p)"),
    SC_OPTION("pattern", "PATTERN", PATTERNS),
    SC_OPTION("row-bytes", "N", "Size of a row; optional if they come in order"),
    {0},
};

static bool read_pattern(const char *pattern_name, ScPattern *pattern, GError **error)
{
    if (pattern_name == NULL)
        return sc_bad_input(error, "this probe needs --pattern: " PATTERNS);
    for (*pattern = 0; sc_pattern_names[*pattern] != NULL; ++*pattern) {
        if (strcmp(sc_pattern_names[*pattern], pattern_name) == 0)
            return true;
    }
    return sc_bad_input(error,
                        "unknown pattern '%.80s'\n  the nearest is '%s'; it may be " PATTERNS,
                        pattern_name, sc_nearest(pattern_name, sc_pattern_names));
}

static bool probe_hbm(ScCall *call, GError **error)
{
    const char *pattern_name = sc_call_text(call, "pattern");
    ScPattern pattern = 0;
    if (!read_pattern(pattern_name, &pattern, error))
        return false;
    int64_t row_bytes = pattern < SC_PATTERN_GATHER ? 4096 : 0;
    if (!read_size(call, "row-bytes", 1 << 30, 1, &row_bytes, error))
        return false;
    g_autoptr(ScWorkload) workload = load_machine(call, error);
    if (workload == NULL)
        return false;

    const ScHbmConfig *hbm = &workload->machine.hbm;
    ScBandwidth bandwidth = sc_probe_hbm(hbm, pattern, (uint64_t)row_bytes);
    sc_json_add_text(sc_document_data(call->document), "pattern", pattern_name);
    sc_json_add_int(sc_document_data(call->document), "row_bytes", row_bytes);
    sc_json_add_real(sc_document_data(call->document), "gb_per_s", bandwidth.gb_per_s);
    sc_json_add_real(sc_document_data(call->document), "bus_gb_per_s", bandwidth.bus_gb_per_s);
    sc_json_add_real(sc_document_data(call->document), "peak_gb_per_s", hbm->gb_per_s);
    sc_json_add_text(sc_document_data(call->document), "bound",
                     sc_hbm_bound_names[bandwidth.bound]);
    static const char *const explanations[] = {
        [SC_HBM_BOUND_BUS] = "the data buses, less refresh and turnaround",
        [SC_HBM_BOUND_ACTIVATION] = "how fast pages can be opened; longer rows need fewer",
        [SC_HBM_BOUND_IN_FLIGHT] = "the bytes in flight; raise machine.hbm.bytes_in_flight",
    };
    sc_document_listing(
        call->document,
        "%.1f GB/s on %s, %.1f%% of the peak of %g\n  in whole bursts: %.1f GB/s\n  bound by %s\n",
        bandwidth.gb_per_s, workload->machine.preset, 100 * bandwidth.gb_per_s / hbm->gb_per_s,
        hbm->gb_per_s, bandwidth.bus_gb_per_s, explanations[bandwidth.bound]);
    return true;
}

const ScCommand sc_command_probe_hbm = {
    .name = "probe hbm",
    .arguments = "--pattern PATTERN",
    .summary = "Measure one chip's HBM at saturation",
    .details = "Rows come in order, or uniformly at random from a table that fills HBM.\n"
               "An update reads each row and rewrites it, and counts both.",
    .example = "scsim probe hbm --machine h100 --pattern gather --row-bytes 512\n"
               "scsim probe hbm --machine hbm2 --pattern update --row-bytes 256 --json -",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS,
    .options = hbm_options,
    .run = probe_hbm,
};

static const ScOption gather_options[] = {
    SC_OPTION("machine", "NAME", "A TPU preset (default: v5p)"),
    SC_OPTION("table-rows", "N", "Rows of the table"),
    SC_OPTION("row-bytes", "N", "Size of a row, a multiple of 4"),
    SC_OPTION("indices", "N", "Rows to fetch, over all tiles"),
    SC_OPTION("window", "N", "Rows in one indirect stream"),
    SC_OPTION("streams", "N", "Indirect streams in flight per tile (default: 1)"),
    SC_OPTION("hot-fraction", "F", "Share of the indices that are 0 (default: 0)"),
    SC_OPTION("verify", NULL, "Move the values too, and check the output"),
    {0},
};

static bool read_hot_fraction(const char *hot_fraction, double *fraction, GError **error)
{
    ScNode node = {.kind = SC_NODE_SCALAR, .text = hot_fraction};
    if (hot_fraction == NULL ||
        (sc_node_real(&node, fraction) == SC_NUMBER_OK && *fraction >= 0 && *fraction <= 1))
        return true;
    return sc_bad_input(error, "--hot-fraction must be a number from 0 to 1, not '%.80s'",
                        hot_fraction);
}

static bool probe_gather(ScCall *call, GError **error)
{
    ScGatherProbe probe = {.streams = 1, .verify = sc_call_flag(call, "verify")};
    if (!read_size(call, "table-rows", INT32_MAX, 1, &probe.table_rows, error) ||
        !read_size(call, "row-bytes", 1 << 20, 4, &probe.row_bytes, error) ||
        !read_size(call, "indices", 1 << 28, 1, &probe.indices, error) ||
        !read_size(call, "window", 1 << 20, 1, &probe.window, error) ||
        !read_size(call, "streams", 64, 1, &probe.streams, error) ||
        !read_hot_fraction(sc_call_text(call, "hot-fraction"), &probe.hot_fraction, error))
        return false;
    g_autoptr(ScWorkload) workload = load_machine(call, error);
    ScKernelCost cost;
    if (workload == NULL || !sc_probe_gather(&workload->machine, &probe, &cost, error))
        return false;
    report_cost(call, &workload->machine, cost);
    return true;
}

const ScCommand sc_command_probe_gather = {
    .name = "probe gather",
    .arguments = "--table-rows N --row-bytes N --indices N --window N",
    .summary = "Time a gather of table rows, as tile code on all of one chip's tiles",
    .details = "Each step, a tile waits for one indirect stream of a window of rows,\n"
               "while the window before streams out to HBM.",
    .example = "scsim probe gather --machine v6e --table-rows 4096 --row-bytes 512 "
               "--indices 262144 --window 128",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS,
    .options = gather_options,
    .run = probe_gather,
};

enum { MAX_EXTENT = 1 << 24, MAX_TILE = 1 << 16, MAX_COUNT = 1024 };

static const ScOption gemm_options[] = {
    SC_OPTION("machine", "NAME", "The preset"),
    SC_OPTION("shape", "M,N,K", "C[M,N] = A[M,K] B[K,N]"),
    SC_OPTION("dtype", "TYPE", "Of A and B: bf16 (the default), fp8 or fp4"),
    SC_OPTION("block", "M,N,K", "What a core works on in one step"),
    SC_OPTION("sub-block", "M,N", "What a matrix unit makes from one read of its operands"),
    SC_OPTION("output-tiles", "M,N", "Blocks that a core makes at once, sharing operands"),
    SC_OPTION("k-step", "BYTES", "Of K, consumed by an instruction"),
    SC_OPTION("stages", "N", "The depth of the pipeline"),
    SC_OPTION("split-k", "N", "Cores that share a block's K"),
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
static bool read_sizes(const ScCall *call, const char *option, int64_t most, int64_t *const *fields,
                       GError **error)
{
    const char *text = sc_call_text(call, option);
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
    return sc_bad_input(error, "--%s must be %s from 1 to %s, not '%.80s'", option,
                        count == 1 ? "a whole number" : several, sc_grouped(most).text, text);
}

#define FIELDS(...) ((int64_t *const[]){__VA_ARGS__, NULL})

static bool read_dtype(const char *name, ScMatrixDtype *dtype, GError **error)
{
    for (int i = 0; sc_matrix_dtype_names[i] != NULL; i++) {
        *dtype = (ScMatrixDtype)i;
        if (name == NULL || g_str_equal(name, sc_matrix_dtype_names[i]))
            return true;
    }
    return sc_bad_input(
        error, "--dtype must be bf16, fp8 (for any 8-bit type) or fp4 (any 4-bit), not '%.80s'",
        name);
}

static bool read_probe(const ScCall *call, ScGemmProbe *probe, GError **error)
{
    ScTiling *tiling = &probe->tiling;
    if (sc_call_text(call, "shape") == NULL)
        return sc_bad_input(error, "--shape M,N,K is required");
    return read_sizes(call, "shape", MAX_EXTENT, FIELDS(&probe->m, &probe->n, &probe->k), error) &&
           read_dtype(sc_call_text(call, "dtype"), &probe->dtype, error) &&
           read_sizes(call, "block", MAX_TILE,
                      FIELDS(&tiling->block_m, &tiling->block_n, &tiling->block_k), error) &&
           read_sizes(call, "sub-block", MAX_TILE,
                      FIELDS(&tiling->sub_block_m, &tiling->sub_block_n), error) &&
           read_sizes(call, "output-tiles", MAX_COUNT, FIELDS(&tiling->tiles_m, &tiling->tiles_n),
                      error) &&
           read_sizes(call, "k-step", MAX_TILE, FIELDS(&tiling->k_step_bytes), error) &&
           read_sizes(call, "stages", MAX_COUNT, FIELDS(&tiling->stages), error) &&
           read_sizes(call, "split-k", MAX_COUNT, FIELDS(&tiling->split_k), error);
}

static void add_sizes(cJSON *parent, const char *key, const int64_t *sizes, int count)
{
    cJSON *array = sc_json_add_array(parent, key);
    for (int i = 0; i < count; i++)
        sc_json_add_int(array, NULL, sizes[i]);
}

static void add_gemm_data(cJSON *json, const ScGemmReport *report)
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

static void describe_gemm(ScCall *call, const ScMachineConfig *machine, const ScGemmReport *report)
{
    const ScTiling *t = &report->tiling;
    double rate = report->flops / report->seconds;
    sc_document_listing(call->document, "%s on %s: %.1f TFLOP/s, %.1f%% of peak\n",
                        sc_seconds_text(report->seconds).text, machine->preset, rate / 1e12,
                        100 * rate / report->peak_flops_per_s);
    sc_document_listing(call->document, "bound    %s\n", bounds[report->bound].words);
    sc_document_listing(
        call->document,
        "tiling   --block %d,%d,%d --sub-block %d,%d --output-tiles %d,%d --k-step %d --stages "
        "%d --split-k %d\n",
        (int)t->block_m, (int)t->block_n, (int)t->block_k, (int)t->sub_block_m, (int)t->sub_block_n,
        (int)t->tiles_m, (int)t->tiles_n, (int)t->k_step_bytes, (int)t->stages, (int)t->split_k);
    sc_document_listing(
        call->document,
        "waves    %s of %s steps; the last uses %.0f%% of the cores; padding is %.1f%% of the "
        "work\n",
        sc_grouped(report->waves).text, sc_grouped(report->steps).text,
        100 * report->last_wave_share, 100 * (1 - report->flops / report->padded_flops));
    sc_document_listing(call->document,
                        "memory   %s of %s of scratchpad per core; HBM reads %s and writes %s\n",
                        sc_bytes_text((double)report->vmem_bytes).text,
                        sc_bytes_text((double)machine->tensorcore.vmem_bytes).text,
                        sc_bytes_text((double)report->read_bytes).text,
                        sc_bytes_text((double)report->write_bytes).text);
}

static bool probe_gemm(ScCall *call, GError **error)
{
    ScGemmProbe probe = {0};
    if (!read_probe(call, &probe, error))
        return false;
    g_autoptr(ScWorkload) workload = load_machine(call, error);
    ScGemmReport report;
    if (workload == NULL || !sc_probe_product(&workload->machine, &probe, &report, error))
        return false;
    add_gemm_data(sc_document_data(call->document), &report);
    describe_gemm(call, &workload->machine, &report);
    return true;
}

const ScCommand sc_command_probe_gemm = {
    .name = "probe gemm",
    .arguments = "--machine NAME --shape M,N,K",
    .summary = "Time a matrix product on one chip's matrix units",
    .details = "Whatever part of the tiling is not given is searched for.",
    .example = "scsim probe gemm --machine h100 --shape 8192,1024,1024\n"
               "scsim probe gemm --machine rubin --dtype fp4 --shape 16384,16384,16384 --block "
               "256,256,256",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS,
    .options = gemm_options,
    .run = probe_gemm,
};

static const ScOption abs_sum_options[] = {
    SC_OPTION("machine", "NAME", "A preset (default: v5p)"),
    SC_OPTION("bytes", "N", "Size of x, which holds f32 values"),
    SC_OPTION("fused", NULL, "One kernel instead of two"),
    SC_OPTION("verify", NULL, "Compute the sum too, and check it"),
    {0},
};

static bool probe_abs_sum(ScCall *call, GError **error)
{
    ScAbsSumProbe probe = {.fused = sc_call_flag(call, "fused"),
                           .verify = sc_call_flag(call, "verify")};
    if (!read_size(call, "bytes", 1LL << 40, 4, &probe.bytes, error))
        return false;
    g_autoptr(ScWorkload) workload = load_machine(call, error);
    ScKernelCost cost;
    if (workload == NULL || !sc_probe_abs_sum(&workload->machine, &probe, &cost, error))
        return false;
    report_cost(call, &workload->machine, cost);
    return true;
}

const ScCommand sc_command_probe_abs_sum = {
    .name = "probe abs-sum",
    .arguments = "--bytes N",
    .summary = "Time sum(abs(x)) as two kernels, or fused into one",
    .details = "On a TPU preset it runs as tile code. A GPU preset has no tiles,\n"
               "so there the same traffic runs through its memory alone.",
    .example = "scsim probe abs-sum --machine v5p --bytes 1e8\n"
               "scsim probe abs-sum --machine v5p --bytes 1e8 --fused",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS,
    .options = abs_sum_options,
    .run = probe_abs_sum,
};

#define STEPS "xor, histogram, sparse_histogram or compress"

static const ScOption waves_options[] = {
    SC_OPTION("machine", "NAME", "A TPU preset (default: v5p)"),
    SC_OPTION("waves", "N", "Rows that each tile reads, one after another"),
    SC_OPTION("words", "N", "32-bit words in a row"),
    SC_OPTION("copies", "N", "Equal copies that bring a row in (default: 1)"),
    SC_OPTION("pipelined", NULL, "Keep two copies in flight, instead of awaiting each"),
    SC_OPTION("passes", "N", "Passes over each row (default: 0)"),
    SC_OPTION("step", "STEP", "What a pass does: " STEPS " (default: xor)"),
    {0},
};

static bool read_step(const char *name, ScWaveStep *step, GError **error)
{
    static const char *const names[] = {"xor", "histogram", "sparse_histogram", "compress"};
    for (*step = 0; *step < G_N_ELEMENTS(names); ++*step)
        if (name == NULL || g_str_equal(name, names[*step]))
            return true;
    return sc_bad_input(error, "--step must be " STEPS ", not '%.80s'", name);
}

static bool probe_waves(ScCall *call, GError **error)
{
    ScWavesProbe probe = {.copies = 1, .pipelined = sc_call_flag(call, "pipelined")};
    if (!read_size(call, "waves", 1 << 16, 1, &probe.waves, error) ||
        !read_size(call, "words", 1 << 23, 1, &probe.words, error) ||
        !read_size(call, "copies", 1 << 16, 1, &probe.copies, error) ||
        !sc_call_number(call, "passes", 0, 1024, &probe.passes, error) ||
        !read_step(sc_call_text(call, "step"), &probe.step, error))
        return false;
    g_autoptr(ScWorkload) workload = load_machine(call, error);
    ScKernelCost cost;
    if (workload == NULL || !sc_probe_waves(&workload->machine, &probe, &cost, error))
        return false;
    report_cost(call, &workload->machine, cost);
    return true;
}

const ScCommand sc_command_probe_waves = {
    .name = "probe waves",
    .arguments = "--waves N --words N",
    .summary = "Time linear reads and short vector loops, as tile code on all of one chip's tiles",
    .details = "In each wave, every tile reads a row of its own from HBM, and then makes\n"
               "passes over it. --set devices=1 runs it on one device of a 7x chip.",
    .example = "scsim probe waves --machine 7x --set devices=1 --waves 16 --words 10240 --copies 4",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS,
    .options = waves_options,
    .run = probe_waves,
};
