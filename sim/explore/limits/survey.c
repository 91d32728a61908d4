#include "sim/explore/limits/survey.h"

#include "sim/base/status.h"

static void clear_fed(void *data)
{
    ScHostBatch *fed = data;
    sc_batch_free(fed->batch);
    sc_partitioned_free(fed->partitioned);
}

static void release_fed(ScHostBatch *fed)
{
    g_rc_box_release_full(fed, clear_fed);
}

void sc_stack_notes_clear(ScStackNotes *notes)
{
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        g_clear_pointer(&notes->core_needs[kind], g_array_unref);
    g_clear_pointer(&notes->fullest, release_fed);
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

static void note_core_needs(const ScStacks *stacks, ScStackNotes *notes, const ScBatch *batch,
                            const GArray *loads)
{
    /* A short batch fills the first cores. It is used only if there is nothing better. */
    if (batch->real_samples < batch->samples && batch->step > 0)
        return;
    guint cores = MAX(batch->real_samples / stacks->samples_per_core, 1);
    double *needs[SC_NEED_KINDS];
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
        GArray *all = notes->core_needs[kind];
        g_array_set_size(all, all->len + cores);
        needs[kind] = &g_array_index(all, double, all->len - cores);
    }
    for (guint i = 0; i < loads->len; i++) {
        const ScLoad *load = &g_array_index(loads, ScLoad, i);
        guint core = load->source;
        if (core >= cores)
            break;
        needs[SC_NEED_IDS][core] = MAX(needs[SC_NEED_IDS][core], load->ids);
        needs[SC_NEED_UNIQUE_IDS][core] = MAX(needs[SC_NEED_UNIQUE_IDS][core], load->unique_ids);
        needs[SC_NEED_BUFFER][core] += (double)sc_pad_to(load->ids, SC_CSR_ALIGNMENT);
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

static void add_stack(ScLimitsResult *result, int k, const ScHostBatch *fed)
{
    const ScStack *stack = &result->stacks->stacks[k];
    const ScStackBatch *asked = &fed->partitioned->stacks[k];
    ScStackLimits *found = &result->stack_limits[k];
    ScBatchNeed row = {
        .need = {asked->need.max_ids, asked->need.max_unique_ids, asked->need.required_buffer_size},
        .minibatches = asked->minibatches,
    };
    for (int j = 0; j < stack->feature_count; j++)
        row.lost_ids += count_losses(result, stack, j, fed->batch, asked->lost);
    g_array_append_val(found->batches, row);
    found->lost_ids += row.lost_ids;
    bool over = row.lost_ids > 0 ||
                sc_exceeds(asked->need.max_ids, &stack->limits.max_ids_per_partition) ||
                sc_exceeds(asked->need.max_unique_ids, &stack->limits.max_unique_ids_per_partition);
    if (over && found->over_steps++ == 0)
        found->first_over_step = fed->batch->step;
    map_loads(result, found->load_map, asked->loads);
}

static void add_batch(ScLimitsResult *result, ScStackNotes *notes, ScHostBatch *fed, bool explain)
{
    sc_demand_add(result->demand, fed->batch, fed->partitioned);
    result->steps++;
    result->full_steps += fed->batch->real_samples == fed->batch->samples;
    if (result->fdo != NULL)
        sc_fdo_record(result->fdo, fed->partitioned);
    for (int k = 0; k < result->stacks->count; k++) {
        const ScStackBatch *asked = &fed->partitioned->stacks[k];
        add_stack(result, k, fed);
        if (result->steps <= SC_FEW_BATCHES)
            note_core_needs(result->stacks, &notes[k], fed->batch, asked->loads);
        const ScHostBatch *fullest = notes[k].fullest;
        if (explain && (fullest == NULL ||
                        asked->need.max_ids > fullest->partitioned->stacks[k].need.max_ids)) {
            g_clear_pointer(&notes[k].fullest, release_fed);
            notes[k].fullest = g_rc_box_acquire(fed);
        }
    }
}

static void prepare(ScLimitsResult *result, ScStackNotes *notes)
{
    const ScStacks *stacks = result->stacks;
    result->load_cell_cores = 1;
    while (stacks->cores > SC_LOAD_MAP_SIDE * result->load_cell_cores)
        result->load_cell_cores *= 2;
    result->load_side = (stacks->cores + result->load_cell_cores - 1) / result->load_cell_cores;
    result->demand = sc_demand_new(stacks);
    result->losses = g_new0(ScFeatureLoss, result->workload->feature_count);
    for (int k = 0; k < stacks->count; k++) {
        ScStackLimits *found = &result->stack_limits[k];
        found->batches = g_array_new(FALSE, FALSE, sizeof(ScBatchNeed));
        found->load_map = g_new0(uint32_t, (size_t)result->load_side * result->load_side);
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            notes[k].core_needs[kind] = g_array_new(FALSE, TRUE, sizeof(double));
    }
}

bool sc_limits_survey(ScLimitsResult *result, ScStackNotes *notes, const ScLimitsRequest *request,
                      GError **error)
{
    prepare(result, notes);
    g_autoptr(ScFeed) feed = sc_feed_open(result->stacks, SC_WANT_DETAIL, request->threads, error);
    if (feed == NULL)
        return false;
    GError *failure = NULL;
    for (ScHostBatch *fed = NULL; (fed = sc_feed_next(feed, &failure)) != NULL;) {
        ScHostBatch *shared = g_rc_box_dup(sizeof *fed, fed);
        g_free(fed);
        add_batch(result, notes, shared, request->explain);
        if (request->progress != NULL)
            request->progress(result->steps, shared->progress, request->progress_data);
        release_fed(shared);
    }
    if (failure == NULL && result->steps == 0)
        g_set_error(&failure, SC_ERROR, SC_STATUS_BAD_INPUT, "the data holds no samples");
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return false;
    }
    const ScSource *source = sc_feed_source(feed);
    result->counts = sc_source_counts(source);
    const GPtrArray *warnings = sc_source_warnings(source);
    for (guint i = 0; i < warnings->len; i++)
        g_ptr_array_add(result->warnings, g_strdup(g_ptr_array_index(warnings, i)));
    return true;
}
