#include "sim/explore/limits/survey.h"

#include "sim/base/caller.h"
#include "sim/base/message.h"
#include "sim/input/shuffle.h"

/* How much is drawn for the recommendation, besides the data as it stands. */
enum {
    MOST_DRAWN_BATCHES = 100,
    FEWEST_DRAWN_CORES = 32, /* each source core of each batch is one value for the tail fit */
    SHUFFLED_IDS = 1 << 20,  /* or a fortieth of the data, if that is more */
    GENERATED_IDS = 1 << 23,
    FEWEST_KEPT_SAMPLES = 16384, /* or four batches */
};

void sc_limits_progress(const ScWorkload *workload, int64_t steps, double share)
{
    sc_caller_progress(workload->caller, "batch", steps,
                       share > 0 ? (int64_t)((double)steps / share + 0.5) : 0);
}

static void clear_shared(void *data)
{
    ScHostBatch *prepared = data;
    sc_batch_free(prepared->batch);
    sc_partitioned_free(prepared->partitioned);
}

static void release_shared(ScHostBatch *prepared)
{
    g_rc_box_release_full(prepared, clear_shared);
}

void sc_stack_notes_clear(ScStackNotes *notes)
{
    sc_need_log_clear(&notes->read);
    sc_need_log_clear(&notes->drawn);
    g_clear_pointer(&notes->fullest, release_shared);
}

static void map_loads(const ScLimitsResult *result, uint32_t *map, const GArray *loads)
{
    int shift = (int)g_bit_storage(result->load_cell_cores) - 1;
    for (guint i = 0; i < loads->len; i++) {
        const ScLoad *load = &g_array_index(loads, ScLoad, i);
        uint32_t *cell = &map[(load->source >> shift) * result->load_side + (load->owner >> shift)];
        *cell = MAX(*cell, load->ids);
    }
}

/* Of the stack's feature number `j`. Returns the IDs that it loses in this batch. */
static int64_t count_losses(ScLimitsResult *result, const ScStack *stack, int j,
                            const ScBatch *batch, const uint32_t *lost)
{
    const uint32_t *offsets = batch->features[stack->features[j]].offsets;
    ScFeatureLoss *loss = &result->losses[stack->features[j]];
    const int64_t positions = result->workload->features[stack->features[j]].rows_per_sample;
    loss->ids += offsets[batch->samples * positions] - offsets[0];
    int64_t samples = result->stacks->samples_per_core, before = loss->lost_ids;
    for (int source = 0; lost != NULL && source < result->stacks->cores; source++)
        for (int64_t i = 0; i < samples; i++) {
            const uint32_t *rows = lost + source * stack->rows + stack->first_rows[j];
            uint32_t count = 0;
            for (int64_t position = 0; position < positions; position++)
                count += rows[i * positions + position];
            int64_t sample = source * samples + i;
            if (count == 0)
                continue;
            if (loss->hit_samples++ == 0)
                loss->first_sample = batch->step * batch->samples + sample;
            loss->lost_ids += count;
            loss->emptied_samples +=
                count == offsets[(sample + 1) * positions] - offsets[sample * positions];
        }
    return loss->lost_ids - before;
}

static void add_stack(ScLimitsResult *result, int k, const ScHostBatch *prepared)
{
    const ScStack *stack = &result->stacks->stacks[k];
    const ScStackBatch *asked = &prepared->partitioned->stacks[k];
    ScStackLimits *found = &result->stack_limits[k];
    ScBatchNeed row = {
        .need = {asked->need.max_ids, asked->need.max_unique_ids, asked->need.required_buffer_size},
        .minibatches = asked->minibatches,
    };
    for (int j = 0; j < stack->feature_count; j++)
        row.lost_ids += count_losses(result, stack, j, prepared->batch, asked->lost);
    g_array_append_val(found->batches, row);
    found->lost_ids += row.lost_ids;
    bool over = row.lost_ids > 0 ||
                sc_exceeds(asked->need.max_ids, &stack->limits.max_ids_per_partition) ||
                sc_exceeds(asked->need.max_unique_ids, &stack->limits.max_unique_ids_per_partition);
    if (over && found->over_steps++ == 0)
        found->first_over_step = prepared->batch->step;
    map_loads(result, found->load_map, asked->loads);
}

static void add_batch(ScLimitsResult *result, ScStackNotes *notes, ScHostBatch *prepared,
                      bool explain)
{
    sc_demand_add(result->demand, prepared->batch, prepared->partitioned);
    result->steps++;
    result->full_steps += prepared->batch->real_samples == prepared->batch->samples;
    if (result->fdo != NULL)
        sc_fdo_record(result->fdo, prepared->partitioned);
    for (int k = 0; k < result->stacks->count; k++) {
        const ScStackBatch *asked = &prepared->partitioned->stacks[k];
        add_stack(result, k, prepared);
        sc_need_log_add(&notes[k].read, result->stacks, prepared->batch, asked);
        const ScHostBatch *fullest = notes[k].fullest;
        if (explain && (fullest == NULL ||
                        asked->need.max_ids > fullest->partitioned->stacks[k].need.max_ids)) {
            g_clear_pointer(&notes[k].fullest, release_shared);
            notes[k].fullest = g_rc_box_acquire(prepared);
        }
    }
}

static void prepare(ScLimitsResult *result)
{
    const ScStacks *stacks = result->stacks;
    result->load_cell_cores = 1;
    while (stacks->cores > SC_LOAD_MAP_SIDE * result->load_cell_cores)
        result->load_cell_cores *= 2;
    result->load_side = (stacks->cores + result->load_cell_cores - 1) / result->load_cell_cores;
    result->demand = sc_demand_new(stacks);
    result->feature_counts = g_new0(ScSourceCounts, result->workload->feature_count);
    result->losses = g_new0(ScFeatureLoss, result->workload->feature_count);
    for (int k = 0; k < stacks->count; k++) {
        ScStackLimits *found = &result->stack_limits[k];
        found->batches = g_array_new(FALSE, FALSE, sizeof(ScBatchNeed));
        found->load_map = g_new0(uint32_t, (size_t)result->load_side * result->load_side);
    }
}

/* `reservoir` may be NULL. */
static bool read_data(ScLimitsResult *result, ScStackNotes *notes, const ScLimitsRequest *request,
                      ScReservoir *reservoir, GError **error)
{
    g_autoptr(ScFeed) feed = sc_feed_open(result->stacks, SC_WANT_DETAIL, request->threads, error);
    if (feed == NULL)
        return false;
    GError *failure = NULL;
    for (ScHostBatch *prepared = NULL; (prepared = sc_feed_next(feed, &failure)) != NULL;) {
        ScHostBatch *shared = g_rc_box_dup(sizeof *prepared, prepared);
        g_free(prepared);
        add_batch(result, notes, shared, request->explain);
        if (reservoir != NULL)
            sc_reservoir_add(reservoir, shared->batch);
        sc_limits_progress(result->workload, result->steps, shared->progress);
        release_shared(shared);
    }
    if (failure == NULL && result->steps == 0)
        sc_bad_input(&failure, "the data holds no samples");
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return false;
    }
    const ScSource *source = sc_feed_source(feed);
    result->counts = sc_source_counts(source);
    for (int f = 0; f < result->workload->feature_count; f++)
        result->feature_counts[f] = sc_source_feature_counts(source, f);
    const GPtrArray *warnings = sc_source_warnings(source);
    sc_warn_of_all(result->warnings, warnings);
    return true;
}

/* As many batches as hold `ids`, within the bounds on what is drawn. */
static int64_t batches_to_draw(const ScLimitsResult *result, int64_t ids)
{
    /* Without IDs, a batch still takes time for its samples. */
    int64_t per_batch = (int64_t)(result->counts.lookups / result->counts.samples + 1) *
                        result->workload->batch_size;
    return CLAMP(ids / per_batch, (FEWEST_DRAWN_CORES - 1) / result->stacks->cores + 1,
                 MOST_DRAWN_BATCHES);
}

static void log_drawn(const ScStacks *stacks, ScStackNotes *notes, const ScBatch *batch,
                      const ScPartitioned *partitioned)
{
    for (int k = 0; k < stacks->count; k++)
        sc_need_log_add(&notes[k].drawn, stacks, batch, &partitioned->stacks[k]);
}

/* Jobs shuffle and files are often sorted, and either order can be the needier one. */
static bool draw_shuffled(ScLimitsResult *result, ScStackNotes *notes, const ScStacks *unlimited,
                          ScReservoir *reservoir, GError **error)
{
    int64_t ids = MAX(SHUFFLED_IDS, (int64_t)result->counts.lookups / 40);
    result->shuffled_batches = batches_to_draw(result, ids);
    for (int k = 0; k < unlimited->count; k++)
        notes[k].drawn.drawn_from = sc_reservoir_samples(reservoir);
    for (int64_t step = 0; step < result->shuffled_batches; step++) {
        if (!sc_caller_continues(result->workload->caller, error))
            return false;
        g_autoptr(ScBatch) batch = sc_reservoir_next(reservoir);
        g_autoptr(ScPartitioned) partitioned = sc_partition(unlimited, batch, SC_WANT_DETAIL, 1);
        log_drawn(unlimited, notes, batch, partitioned);
    }
    return true;
}

/* Generators can go on where the workload's `steps` end. */
static bool draw_generated(ScLimitsResult *result, ScStackNotes *notes, ScStacks unlimited,
                           int threads, GError **error)
{
    ScWorkload longer = *result->workload;
    longer.steps = batches_to_draw(result, GENERATED_IDS);
    if (longer.steps <= result->steps)
        return true;
    result->generated_batches = longer.steps;
    unlimited.workload = &longer;
    g_autoptr(ScFeed) feed = sc_feed_open(&unlimited, SC_WANT_DETAIL, threads, error);
    for (int64_t step = 0; feed != NULL && step < longer.steps; step++) {
        g_autoptr(ScHostBatch) prepared = sc_feed_next(feed, error);
        if (prepared == NULL)
            return false;
        log_drawn(&unlimited, notes, prepared->batch, prepared->partitioned);
    }
    return feed != NULL;
}

bool sc_limits_survey(ScLimitsResult *result, ScStackNotes *notes, const ScLimitsRequest *request,
                      GError **error)
{
    const ScWorkload *workload = result->workload;
    bool generated = !sc_source_reads_data(workload);
    bool draws = result->horizon > 0 && result->stacks->count > 0;
    bool shuffles = draws && !generated && !workload->data.shuffle && !workload->data.whole_batches;
    g_autoptr(ScReservoir) reservoir =
        shuffles ? sc_reservoir_new(workload, MAX(FEWEST_KEPT_SAMPLES, 4 * workload->batch_size))
                 : NULL;
    prepare(result);
    if (!read_data(result, notes, request, reservoir, error))
        return false;

    /* Drawn batches are only counted, which is quickest where no limit is exceeded. */
    ScStacks unlimited = *result->stacks;
    g_autofree ScStack *copies = g_memdup2(unlimited.stacks, unlimited.count * sizeof(ScStack));
    unlimited.stacks = copies;
    for (int k = 0; k < unlimited.count; k++)
        copies[k].limits = (ScLimits){{.value = SC_AUTO}, {.value = SC_AUTO}, {.value = SC_UNSET}};
    if (shuffles)
        return draw_shuffled(result, notes, &unlimited, reservoir, error);
    return !draws || !generated ||
           draw_generated(result, notes, unlimited, request->threads, error);
}
