/* The search for a product's best tiling: a closed form ranks every candidate, and the best few are
 * run. */
#include "sim/machine/tensorcore/gemm.h"

#include <math.h>

#include "sim/base/status.h"
#include "sim/base/text.h"

enum { MAX_CHOICES = 160, FINALISTS = 4 };

/* Events are pipeline steps and HBM requests. The other limit keeps counts within 64 bits. */
static const double MAX_EVENTS = 1 << 24, MAX_FLOPS = 1e18;

/* Finalists with more events than this are not worth the host's time to compare. */
static const double MAX_COMPARED_EVENTS = 1e5;

typedef struct {
    int64_t values[MAX_CHOICES];
    int count;
} Choices;

typedef struct {
    const ScMachineConfig *machine;
    const ScGemm *gemm;
    ScTiling wanted;
    ScGemmPlan finalists[FINALISTS]; /* the best first */
    double estimates[FINALISTS];
    int finalist_count;
    ScGemmPlan smallest; /* of those that did not fit */
} Search;

static int64_t round_up(int64_t value, int64_t unit)
{
    return sc_ceil_div(value, unit) * unit;
}

/* Rising sizes, about `growth` apart, each the least multiple of `unit` that covers the extent in
 * its number of pieces. */
static Choices piece_sizes(int64_t extent, int64_t unit, double growth, int64_t wanted)
{
    if (wanted > 0)
        return (Choices){{wanted}, 1};
    Choices sizes = {0};
    int64_t last = 0;
    for (int64_t size = unit; last < extent && sizes.count < MAX_CHOICES;
         size = round_up((int64_t)((double)size * growth) / unit * unit + 1, unit)) {
        int64_t snug = round_up(sc_ceil_div(extent, sc_ceil_div(extent, size)), unit);
        if (snug > last)
            sizes.values[sizes.count++] = last = snug;
    }
    return sizes;
}

static bool consider(Search *search, const ScTiling *tiling)
{
    ScGemmPlan plan;
    if (!sc_gemm_lower(&search->machine->tensorcore, search->gemm, tiling, &plan)) {
        if (search->smallest.vmem_bytes == 0)
            search->smallest = plan;
        return false;
    }
    double seconds = 0;
    for (int i = 0; i < plan.kernel_count; i++)
        seconds += sc_pipeline_estimate_seconds(&plan.kernels[i], search->machine);
    if (search->finalist_count == FINALISTS && seconds >= search->estimates[FINALISTS - 1])
        return true;
    search->finalist_count = MIN(search->finalist_count + 1, FINALISTS);
    int place = search->finalist_count - 1;
    for (; place > 0 && seconds < search->estimates[place - 1]; place--) {
        search->finalists[place] = search->finalists[place - 1];
        search->estimates[place] = search->estimates[place - 1];
    }
    search->finalists[place] = plan;
    search->estimates[place] = seconds;
    return true;
}

/* A split pays only while cores would idle. */
static bool try_splits(Search *search, ScTiling tiling)
{
    if (tiling.split_k > 0)
        return consider(search, &tiling);
    const ScTensorCoreConfig *config = &search->machine->tensorcore;
    const ScGemm *gemm = search->gemm;
    int64_t blocks = sc_ceil_div(gemm->m, tiling.block_m * tiling.tiles_m) *
                     sc_ceil_div(gemm->n, tiling.block_n * tiling.tiles_n);
    int64_t most = config->cores / config->cores_per_block / blocks;
    most = MIN(most, gemm->k / tiling.block_k);
    for (tiling.split_k = most; tiling.split_k > 1; tiling.split_k /= 2)
        consider(search, &tiling);
    tiling.split_k = 1;
    return consider(search, &tiling);
}

/* False if not even the shallowest block fits. */
static bool try_depths(Search *search, ScTiling tiling, const Choices *depths)
{
    const ScTensorCoreConfig *config = &search->machine->tensorcore;
    int64_t most_m = tiling.transposed ? config->sub_block_n : config->sub_block_m;
    int64_t most_n = tiling.transposed ? config->sub_block_m : config->sub_block_n;
    tiling.sub_block_m = MIN(tiling.sub_block_m ? tiling.sub_block_m : most_m, tiling.block_m);
    tiling.sub_block_n = MIN(tiling.sub_block_n ? tiling.sub_block_n : most_n, tiling.block_n);
    for (int i = 0; i < depths->count; i++) {
        tiling.block_k = depths->values[i];
        if (!try_splits(search, tiling))
            return i > 0;
    }
    return true;
}

/* False if the wanted sizes do not suit the instructions, that way round. */
static bool try_blocks(Search *search, bool transposed)
{
    const ScTensorCoreConfig *config = &search->machine->tensorcore;
    const ScGemm *gemm = search->gemm;
    ScTiling tiling = search->wanted;
    tiling.transposed = transposed;
    int64_t unit_m = transposed ? config->instruction_n : config->instruction_m;
    int64_t unit_n = transposed ? config->instruction_m : config->instruction_n;
    if (tiling.block_m % unit_m || tiling.sub_block_m % unit_m || tiling.block_n % unit_n ||
        tiling.sub_block_n % unit_n ||
        tiling.sub_block_m > (transposed ? config->sub_block_n : config->sub_block_m) ||
        tiling.sub_block_n > (transposed ? config->sub_block_m : config->sub_block_n))
        return false;

    /* A block reads at least a whole line of each row. */
    int64_t step = sc_k_step_elements(config, gemm->dtype, tiling.k_step_bytes);
    int64_t line = sc_k_step_elements(config, gemm->dtype, config->line_bytes);
    int64_t unit_k = round_up(CLAMP(line, 1, gemm->k), step);
    Choices rows = piece_sizes(gemm->m, unit_m, 1.1, tiling.block_m);
    Choices columns = piece_sizes(gemm->n, unit_n, 1.1, tiling.block_n);
    Choices depths = piece_sizes(gemm->k, unit_k, 1.9, tiling.block_k);
    for (int i = 0; i < rows.count; i++) {
        tiling.block_m = rows.values[i];
        for (int j = 0; j < columns.count; j++) {
            tiling.block_n = columns.values[j];
            if (!try_depths(search, tiling, &depths))
                break;
        }
    }
    return true;
}

static double steps_of(const ScGemmPlan *plan)
{
    return (double)plan->kernels[0].waves * (double)plan->kernels[0].steps;
}

static double events_of(const ScMachineConfig *machine, const ScGemmPlan *plan)
{
    const ScPipeline *kernel = &plan->kernels[0];
    return steps_of(plan) +
           (double)(kernel->read_bytes + kernel->write_bytes) / sc_dma(machine).request_bytes;
}

static const ScGemmPlan *fastest_finalist(const Search *search)
{
    const ScGemmPlan *best = &search->finalists[0];
    ScPicos best_time = SC_NEVER;
    for (int i = 0; i < search->finalist_count; i++) {
        if (events_of(search->machine, &search->finalists[i]) > MAX_COMPARED_EVENTS ||
            search->estimates[i] >= SC_MAX_GEMM_SECONDS)
            break;
        ScPicos time = sc_gemm_time(search->machine, &search->finalists[i]);
        if (time < best_time) {
            best_time = time;
            best = &search->finalists[i];
        }
    }
    return best;
}

static bool check_request(const ScTensorCoreConfig *config, const ScTiling *wanted, GError **error)
{
    if (config->cores == 0)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "this machine has no matrix unit");
    else if (wanted->k_step_bytes > config->k_step_bytes || wanted->k_step_bytes % 2)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "the K step must be an even number of bytes up to this machine's %s, not %s",
                    sc_grouped(config->k_step_bytes).text, sc_grouped(wanted->k_step_bytes).text);
    else if (wanted->stages > SC_MAX_PIPELINE_DEPTH)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "a pipeline has at most %d stages, not %s", SC_MAX_PIPELINE_DEPTH,
                    sc_grouped(wanted->stages).text);
    else
        return true;
    return false;
}

static void refuse_overflow(const Search *search, GError **error)
{
    const ScTensorCoreConfig *config = &search->machine->tensorcore;
    const ScGemmPlan *plan = &search->smallest;
    int64_t accumulators = config->accumulator_bytes * config->cores_per_block;
    int64_t vmem = config->vmem_bytes * config->cores_per_block;
    const char *advice = "use fewer stages, fewer output tiles or a smaller block";
    if (search->wanted.block_m == 0 && search->wanted.stages == 0)
        advice = "no block is smaller: raise machine.tensorcore.vmem_bytes or accumulator_bytes";
    bool in_vmem = plan->accumulator_bytes <= accumulators;
    g_set_error(error, SC_ERROR, SC_STATUS_SPMEM_OVERFLOW,
                "the tiling (%s B) does not fit in %s (%s B%s)\n  %s",
                sc_grouped(in_vmem ? plan->vmem_bytes : plan->accumulator_bytes).text,
                in_vmem ? "VMEM" : "the accumulators",
                sc_grouped(in_vmem ? vmem : accumulators).text,
                config->cores_per_block > 1 ? " on the cores of one block" : "", advice);
}

static bool refuse_size(const ScGemm *gemm, GError **error)
{
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "the product %s x %s x %s is too large to simulate with this machine and tiling\n"
                "  the limits are %s pipeline steps and HBM requests, and %s simulated seconds",
                sc_grouped(gemm->m).text, sc_grouped(gemm->n).text, sc_grouped(gemm->k).text,
                sc_grouped((int64_t)MAX_EVENTS).text, sc_grouped(SC_MAX_GEMM_SECONDS).text);
    return false;
}

bool sc_gemm_plan(const ScMachineConfig *machine, const ScGemm *gemm, const ScTiling *wanted,
                  ScGemmPlan *plan, GError **error)
{
    const ScTensorCoreConfig *config = &machine->tensorcore;
    Search search = {.machine = machine, .gemm = gemm, .wanted = wanted ? *wanted : (ScTiling){0}};
    search.wanted.tiles_m = MAX(search.wanted.tiles_m, 1);
    search.wanted.tiles_n = MAX(search.wanted.tiles_n, 1);
    if (search.wanted.k_step_bytes == 0)
        search.wanted.k_step_bytes = config->k_step_bytes;
    if (!check_request(config, &search.wanted, error))
        return false;
    if (sc_gemm_flops(gemm) > MAX_FLOPS)
        return refuse_size(gemm, error);

    bool suits = try_blocks(&search, false);
    if (!try_blocks(&search, true) && !suits) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "blocks and sub-blocks must be multiples of the instruction's %d x %d, and "
                    "sub-blocks at most %d x %d, either way round",
                    (int)config->instruction_m, (int)config->instruction_n,
                    (int)config->sub_block_m, (int)config->sub_block_n);
        return false;
    }
    if (search.finalist_count == 0) {
        refuse_overflow(&search, error);
        return false;
    }
    *plan = *fastest_finalist(&search);
    if (events_of(machine, plan) > MAX_EVENTS || search.estimates[0] >= SC_MAX_GEMM_SECONDS)
        return refuse_size(gemm, error);
    return true;
}
