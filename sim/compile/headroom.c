#include "sim/compile/headroom.h"

#include <math.h>

#include "sim/compile/placement.h"
#include "sim/feed/feed.h"
#include "sim/input/source.h"

enum { VARY_IDS = 1, VARY_UNIQUE_IDS = 2 };

/* What the search for the largest batch may spend on reading the data again. */
enum { MAX_READINGS = 24, MAX_IDS_READ = 1 << 23 };

/* A copy of the stacks whose limits can be changed, with its plan. */
typedef struct {
    ScCompiler *compiler;
    const ScStacks *original;
    ScStacks stacks;
    ScPlan *plan;
    ScRoom room;
    int stack; /* -1: all */
} LimitSearch;

static bool limit_fits(LimitSearch *search, unsigned vary, int64_t value)
{
    int first = MAX(search->stack, 0);
    int end = search->stack < 0 ? search->stacks.count : search->stack + 1;
    for (int i = first; i < end; i++) {
        ScLimits *limits = &search->stacks.stacks[i].limits;
        *limits = search->original->stacks[i].limits;
        if (vary & VARY_IDS)
            limits->max_ids_per_partition.value = value;
        if (vary & VARY_UNIQUE_IDS)
            limits->max_unique_ids_per_partition.value = value;
    }
    const ScPlan *plan = search->plan;
    if (!sc_plan_update(search->compiler, search->plan, search->stack, NULL))
        return false;
    for (int i = first; i < end && (search->room & SC_IN_SPMEM); i++)
        if (plan->stack_plans[i].status != SC_STATUS_OK)
            return false;
    return !(search->room & SC_IN_HBM) || plan->hbm.total_bytes <= plan->hbm.capacity_bytes;
}

static int64_t largest_limit(LimitSearch *search, unsigned vary)
{
    int64_t fits = 0, fails = 1;
    while (fails <= INT32_MAX && limit_fits(search, vary, fails)) {
        fits = fails;
        fails = MIN(fails * 16, INT32_MAX + 1LL);
    }
    while (fails - fits > 1) {
        int64_t middle = (fits + fails) / 2;
        *(limit_fits(search, vary, middle) ? &fits : &fails) = middle;
    }
    return fits;
}

/* For stacks `first` to `last`, where -1 is all of them at once. */
static void find_largest_limits(ScCompiler *compiler, const ScStacks *stacks, int first, int last,
                                ScRoom room, ScLargestLimits *found)
{
    g_autofree ScStack *copies = g_memdup2(stacks->stacks, stacks->count * sizeof *copies);
    LimitSearch search = {compiler, stacks, .stacks = *stacks, .room = room};
    search.stacks.stacks = copies;
    g_autoptr(ScPlan) plan = sc_plan_new(compiler, &search.stacks, SC_PLAN_FIT, NULL);
    search.plan = plan;
    for (search.stack = first; plan != NULL && stacks->count > 0 && search.stack <= last;
         search.stack++, found++) {
        found->max_ids = largest_limit(&search, VARY_IDS);
        found->max_unique_ids = largest_limit(&search, VARY_UNIQUE_IDS);
        found->both = largest_limit(&search, VARY_IDS | VARY_UNIQUE_IDS);
        limit_fits(&search, 0, 0); /* puts the limits back */
    }
}

ScLargestLimits sc_largest_limits(ScCompiler *compiler, const ScStacks *stacks, int stack,
                                  ScRoom room)
{
    ScLargestLimits largest = {0};
    find_largest_limits(compiler, stacks, stack, stack, room, &largest);
    return largest;
}

static bool stacks_fit(ScCompiler *compiler, const ScStacks *stacks)
{
    g_autoptr(ScPlan) plan = sc_plan_new(compiler, stacks, SC_PLAN_FIT, NULL);
    return plan != NULL && plan->status == SC_STATUS_OK;
}

static void replace_auto(ScLimit *limit, int64_t value)
{
    if (limit->value == SC_AUTO)
        limit->value = value;
}

static int64_t scaled_limit(int64_t value, double factor)
{
    return value < 0 ? value : (int64_t)MIN(ceil((double)value * factor), INT32_MAX);
}

/* Gives each `auto` limit the largest value that any of its tables has among the measured stacks,
 * in proportion to the batch. */
static void scale_limits(ScStacks *variant, const ScStacks *measured)
{
    const double factor = (double)variant->samples_per_core / (double)measured->samples_per_core;
    for (ScStack *stack = variant->stacks; stack != variant->stacks + variant->count; stack++) {
        int64_t ids = 1, unique_ids = 1, buffer = SC_UNSET;
        for (int k = 0; k < stack->table_count; k++) {
            int index = sc_table_place(measured, stack->tables[k].table).stack;
            const ScLimits *limits = &measured->stacks[index].limits;
            ids = MAX(ids, limits->max_ids_per_partition.value);
            unique_ids = MAX(unique_ids, limits->max_unique_ids_per_partition.value);
            buffer = MAX(buffer, limits->suggested_coo_buffer_size.value);
        }
        replace_auto(&stack->limits.max_ids_per_partition, scaled_limit(ids, factor));
        replace_auto(&stack->limits.max_unique_ids_per_partition,
                     MIN(scaled_limit(unique_ids, factor), stack->shard_rows));
        replace_auto(&stack->limits.suggested_coo_buffer_size, scaled_limit(buffer, factor));
    }
}

typedef struct {
    int64_t samples; /* per core */
    bool fits;
    guint grouping; /* a hash of the stacks' names */
} BatchTrial;

static BatchTrial try_batch(ScCompiler *compiler, const ScStacks *present, int64_t samples)
{
    ScWorkload workload = *present->workload;
    workload.batch_size = samples * present->cores;
    g_autoptr(ScStacks) stacks = sc_stacks_new(&workload, NULL);
    BatchTrial trial = {.samples = samples};
    if (stacks == NULL)
        return trial;
    if (sc_stacks_have_auto_limits(stacks))
        scale_limits(stacks, present);
    trial.fits = stacks_fit(compiler, stacks);
    for (int i = 0; i < stacks->count; i++)
        trial.grouping = trial.grouping * 31 + g_str_hash(stacks->stacks[i].name);
    return trial;
}

/* Automatic stacks split as the batch grows, so a batch may fit where a smaller one did not. Only
 * between two batches that stack alike is a failure sure to last. `high` does not fit. */
static int64_t largest_between(ScCompiler *compiler, const ScStacks *present, BatchTrial low,
                               BatchTrial high)
{
    if (high.samples - low.samples <= 1 || (!low.fits && low.grouping == high.grouping))
        return low.fits ? low.samples : 0;
    BatchTrial middle = try_batch(compiler, present, (low.samples + high.samples) / 2);
    int64_t found = largest_between(compiler, present, middle, high);
    return found > 0 ? found : largest_between(compiler, present, low, middle);
}

/* In samples per core, without reading any data. */
static int64_t largest_by_scaling(ScCompiler *compiler, const ScStacks *stacks)
{
    BatchTrial low = try_batch(compiler, stacks, stacks->samples_per_core);
    if (!low.fits)
        low = try_batch(compiler, stacks, 1);
    if (!low.fits)
        return 0;
    BatchTrial high = try_batch(compiler, stacks, SC_MAX_BATCH / stacks->cores);
    return high.fits ? high.samples : largest_between(compiler, stacks, low, high);
}

/* What one reading of the data costs. */
typedef struct {
    double ids, samples; /* at the workload's own batch; both infinite if there are very many */
    bool grows;          /* with the batch, since the steps and not the data's end stop it */
} DataSize;

static DataSize data_size(const ScWorkload *workload)
{
    g_autoptr(ScSource) source = sc_source_open(workload, NULL);
    int64_t steps = 0;
    for (; source != NULL && sc_source_counts(source).lookups <= MAX_IDS_READ / 4; steps++) {
        g_autoptr(ScBatch) batch = sc_source_next(source, NULL);
        if (batch != NULL)
            continue;
        ScSourceCounts counts = sc_source_counts(source);
        return (DataSize){(double)MAX(counts.lookups, counts.samples), (double)counts.samples,
                          steps == workload->steps || !sc_source_reads_data(workload)};
    }
    return (DataSize){INFINITY, INFINITY, false};
}

/* Takes turns at scaling the limits last measured and at measuring the batch that this suggests. */
static int64_t largest_by_measuring(ScCompiler *compiler, const ScStacks *present)
{
    const DataSize data = data_size(present->workload);
    const bool present_fits = stacks_fit(compiler, present);
    int64_t fits = present_fits ? present->samples_per_core : 0;
    int64_t fails = present_fits ? SC_MAX_BATCH / present->cores + 1 : present->samples_per_core;
    int64_t guess = largest_by_scaling(compiler, present);
    double ids_read = 0;
    for (int reading = 0; reading < MAX_READINGS && fails - fits > 1; reading++) {
        const int64_t samples = CLAMP(guess, fits + 1, fails - 1);
        ScWorkload workload = *present->workload;
        workload.batch_size = samples * present->cores;
        ids_read +=
            data.ids * (data.grows ? (double)samples / (double)present->samples_per_core : 1);
        /* A batch that the data cannot fill would seem to need less than it does. */
        bool unfilled = !data.grows && (double)workload.batch_size > data.samples;
        if (fits > 0 && (ids_read > MAX_IDS_READ || unfilled))
            return guess < fails ? MAX(guess, fits) : fits;
        g_autoptr(ScStacks) stacks = sc_stacks_new(&workload, NULL);
        if (stacks == NULL || !sc_stacks_resolve_limits(stacks, 1, NULL))
            break;
        *(stacks_fit(compiler, stacks) ? &fits : &fails) = samples;
        guess = largest_by_scaling(compiler, stacks);
        if (guess == 0)
            break;
    }
    return fits;
}

int64_t sc_largest_batch(ScCompiler *compiler, const ScStacks *stacks)
{
    g_autoptr(ScStacks) as_written = sc_stacks_new(stacks->workload, NULL);
    int64_t samples = largest_by_scaling(compiler, stacks);
    if (samples > 0 && as_written != NULL && sc_stacks_have_auto_limits(as_written))
        samples = largest_by_measuring(compiler, stacks);
    return samples * stacks->cores;
}

static bool chips_fit(ScCompiler *compiler, const ScStacks *present, int64_t chips)
{
    if (chips == present->workload->machine.chips)
        return stacks_fit(compiler, present);
    ScWorkload workload = *present->workload;
    workload.machine.chips = chips;
    g_autoptr(ScStacks) least = sc_stacks_new(&workload, NULL);
    if (least == NULL || !sc_stacks_have_auto_limits(least))
        return least != NULL && stacks_fit(compiler, least);
    /* The data is worth reading only if some limits would fit. */
    for (ScStack *stack = least->stacks; stack != least->stacks + least->count; stack++) {
        replace_auto(&stack->limits.max_ids_per_partition, 1);
        replace_auto(&stack->limits.max_unique_ids_per_partition, 1);
        replace_auto(&stack->limits.suggested_coo_buffer_size, SC_UNSET);
    }
    if (!stacks_fit(compiler, least))
        return false;
    g_autoptr(ScStacks) stacks = sc_stacks_new(&workload, NULL);
    return stacks != NULL && sc_stacks_resolve_limits(stacks, 1, NULL) &&
           stacks_fit(compiler, stacks);
}

int64_t sc_fewest_chips(ScCompiler *compiler, const ScStacks *stacks)
{
    const ScWorkload *workload = stacks->workload;
    const ScMachineConfig *machine = &workload->machine;
    for (int64_t chips = 1; chips <= machine->max_slice_chips; chips *= 2)
        if (workload->batch_size % (chips * machine->sparsecores_per_chip) == 0 &&
            chips_fit(compiler, stacks, chips))
            return chips;
    return 0;
}

ScHeadroom *sc_headroom_new(ScCompiler *compiler, const ScStacks *stacks)
{
    ScHeadroom *headroom = g_new0(ScHeadroom, 1);
    headroom->stacks = g_new0(ScLargestLimits, stacks->count);
    find_largest_limits(compiler, stacks, 0, stacks->count - 1, SC_IN_BOTH, headroom->stacks);
    headroom->all = sc_largest_limits(compiler, stacks, -1, SC_IN_BOTH);
    headroom->largest_batch = sc_largest_batch(compiler, stacks);
    headroom->fewest_chips = sc_fewest_chips(compiler, stacks);
    return headroom;
}

void sc_headroom_free(ScHeadroom *headroom)
{
    g_free(headroom->stacks);
    g_free(headroom);
}
