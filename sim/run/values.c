#include "sim/run/values.h"

#include "config/dense_layers.h"
#include "sim/compile/placement.h"
#include "sim/machine/cluster.h"
#include "sim/run/activations.h"

enum { CHUNK_FLOATS = 1 << 20 };

/* One batch in flight. Unless a model trains on labels, a gradient is its activation, so one array
 * per feature serves for both. */
typedef struct {
    float **rows;
    float **exact_rows; /* those of the f32 baselines */
    GArray **lookups;   /* by table; NULL until asked for */
} BatchValues;

struct ScValues {
    const ScStacks *stacks;
    const ScWorkload *workload;
    const ScTables *tables;
    const ScRunOptions *options;
    bool training;
    ScReference **on_host; /* by table: those that are in no stack */
    ScTrainer *trainer;
    ScVerifier *verifier;
    ScBaselines *baselines;

    int64_t first_bad_step; /* whose activations were not all finite, or -1 */
    BatchValues *slots;
    int slot_count; /* 0 if nothing on the host needs the values */
};

static size_t feature_bytes(const ScWorkload *workload, int feature)
{
    return workload->batch_size * sc_floats_per_sample(workload, feature) * sizeof(float);
}

static void allocate_batch(const ScWorkload *workload, BatchValues *slot)
{
    slot->rows = g_new(float *, workload->feature_count);
    slot->exact_rows = g_new0(float *, workload->feature_count);
    slot->lookups = g_new0(GArray *, workload->table_count);
    for (int feature = 0; feature < workload->feature_count; feature++) {
        slot->rows[feature] = g_malloc0(feature_bytes(workload, feature));
        if (sc_table_needs_baseline(&workload->tables[workload->features[feature].table]))
            slot->exact_rows[feature] = g_malloc0(feature_bytes(workload, feature));
    }
}

static void forget_lookups(const ScValues *values, BatchValues *slot)
{
    for (int table = 0; table < values->workload->table_count; table++)
        g_clear_pointer(&slot->lookups[table], g_array_unref);
}

static void read_states(const void *tables, int table, const int32_t *ids, int64_t count,
                        float *states)
{
    sc_tables_read_rows(tables, table, ids, count, true, states);
}

ScValues *sc_values_new(const ScStacks *stacks, const ScTables *tables, const ScRunOptions *options,
                        GError **error)
{
    const ScWeights *const *weights = sc_tables_weights(tables);
    const ScWorkload *workload = stacks->workload;
    ScTrainer *trainer = NULL;
    if (sc_trainer_is_wanted(workload)) {
        trainer = sc_trainer_new(workload, error);
        if (trainer == NULL)
            return NULL;
    }
    ScValues *values = g_new(ScValues, 1);
    *values =
        (ScValues){stacks, workload, tables, options, .trainer = trainer, .first_bad_step = -1};
    values->training = workload->mode == SC_MODE_TRAIN;
    values->on_host = g_new0(ScReference *, workload->table_count);
    for (int table = 0; table < workload->table_count; table++)
        if (sc_table_place(stacks, table).stack < 0)
            values->on_host[table] =
                sc_reference_new(workload, table, weights[table], SC_AS_STORED);
    if (options->verify)
        values->verifier = sc_verifier_new(workload, weights, read_states, tables);
    values->baselines = sc_baselines_new(workload, weights);
    bool wanted =
        trainer != NULL || options->verify || values->baselines != NULL || options->values != NULL;
    values->slot_count = wanted ? sc_plan_batches_in_flight(workload) : 0;
    values->slots = g_new0(BatchValues, values->slot_count);
    for (int batch_slot = 0; batch_slot < values->slot_count; batch_slot++)
        allocate_batch(workload, &values->slots[batch_slot]);
    return values;
}

void sc_values_free(ScValues *values)
{
    for (BatchValues *slot = values->slots; slot != values->slots + values->slot_count; slot++) {
        for (int feature = 0; feature < values->workload->feature_count; feature++) {
            g_free(slot->rows[feature]);
            g_free(slot->exact_rows[feature]);
        }
        forget_lookups(values, slot);
        g_free(slot->rows);
        g_free(slot->exact_rows);
        g_free(slot->lookups);
    }
    for (int table = 0; table < values->workload->table_count; table++)
        g_clear_pointer(&values->on_host[table], sc_reference_free);
    g_clear_pointer(&values->trainer, sc_trainer_free);
    g_clear_pointer(&values->verifier, sc_verifier_free);
    g_clear_pointer(&values->baselines, sc_baselines_free);
    g_free(values->on_host);
    g_free(values->slots);
    g_free(values);
}

static GArray *lookups_of(const ScValues *values, BatchValues *slot, const ScHostBatch *batch,
                          int table)
{
    if (slot->lookups[table] == NULL)
        slot->lookups[table] = sc_lookups_new(values->stacks, batch, table);
    return slot->lookups[table];
}

static void read_activations(ScValues *values, int index)
{
    const ScWorkload *workload = values->workload;
    const ScCluster *cluster = values->options->cluster;
    float **rows = values->slots[index].rows;
    const int chips = (int)workload->machine.chips;
    for (int stack = 0; stack < values->stacks->count; stack++)
        sc_activations_read(sc_tables_stack(values->tables, stack), index, rows);
    for (int feature = 0; feature < workload->feature_count; feature++)
        sc_cluster_share(cluster, rows[feature], chips, feature_bytes(workload, feature) / chips);
}

static void look_up(ScValues *values, BatchValues *slot, const ScHostBatch *batch, int table)
{
    if (values->on_host[table] != NULL)
        sc_reference_forward(values->on_host[table], lookups_of(values, slot, batch, table),
                             slot->rows);
    else if (values->verifier != NULL)
        sc_verify_forward(values->verifier, table, batch->batch->step,
                          lookups_of(values, slot, batch, table), slot->rows);
    if (sc_table_needs_baseline(&values->workload->tables[table]))
        sc_baselines_forward(values->baselines, table, lookups_of(values, slot, batch, table),
                             slot->rows, slot->exact_rows);
}

static void update(ScValues *values, BatchValues *slot, const ScHostBatch *batch, int table)
{
    int64_t step = batch->batch->step;
    if (values->on_host[table] != NULL)
        sc_reference_backward(values->on_host[table], lookups_of(values, slot, batch, table),
                              slot->rows, step);
    else if (values->verifier != NULL)
        sc_verify_backward(values->verifier, table, step, lookups_of(values, slot, batch, table),
                           slot->rows);
    if (sc_table_needs_baseline(&values->workload->tables[table]))
        sc_baselines_backward(values->baselines, table, step,
                              lookups_of(values, slot, batch, table),
                              values->trainer != NULL ? slot->rows : slot->exact_rows);
}

static bool all_finite(const ScWorkload *workload, float *const *rows)
{
    bool finite = true;
    for (int feature = 0; feature < workload->feature_count; feature++)
        for (size_t i = feature_bytes(workload, feature) / sizeof(float); i-- > 0;)
            finite &= isfinite(rows[feature][i]) != 0;
    return finite;
}

/* The TensorCore's tables are dense weights, which pipelining never leaves stale: they are updated
 * before the next batch looks them up. */
static bool serve_whole_batch(ScValues *values, BatchValues *slot, const ScHostBatch *batch,
                              GError **error)
{
    const ScWorkload *workload = values->workload;
    const ScValueSink *sink = values->options->values;
    forget_lookups(values, slot);
    for (int table = 0; table < workload->table_count; table++)
        look_up(values, slot, batch, table);
    if (values->first_bad_step < 0 && !all_finite(workload, slot->rows))
        values->first_bad_step = batch->batch->step;
    for (int feature = 0; sink != NULL && feature < workload->feature_count; feature++)
        if (!sink->activations(sink->data, feature, slot->rows[feature], error))
            return false;
    if (values->trainer != NULL &&
        !sc_trainer_step(values->trainer, batch->batch, (const float *const *)slot->rows,
                         slot->rows, error))
        return false;
    for (int table = 0; values->training && table < workload->table_count; table++)
        if (values->on_host[table] != NULL)
            update(values, slot, batch, table);
    return true;
}

bool sc_values_after_forward(ScValues *values, int batch_slot, const ScHostBatch *batch,
                             GError **error)
{
    BatchValues *slot = values->slot_count > 0 ? &values->slots[batch_slot] : NULL;
    if (slot != NULL) {
        read_activations(values, batch_slot);
        if (!serve_whole_batch(values, slot, batch, error))
            return false;
    }
    for (int stack = 0; values->training && stack < values->stacks->count; stack++)
        sc_gradients_write(sc_tables_stack(values->tables, stack), batch_slot,
                           slot != NULL ? slot->rows : NULL);
    return true;
}

void sc_values_after_backward(ScValues *values, int batch_slot, const ScHostBatch *batch)
{
    for (int table = 0; values->slot_count > 0 && table < values->workload->table_count; table++)
        if (values->on_host[table] == NULL)
            update(values, &values->slots[batch_slot], batch, table);
}

static bool hand_over_table(ScValues *values, int table, GError **error)
{
    const ScValueSink *sink = values->options->values;
    const int64_t vocab = values->workload->tables[table].vocab;
    const int64_t width = values->workload->tables[table].width;
    const int64_t chunk = MIN(vocab, CHUNK_FLOATS / width + 1);
    g_autofree int32_t *ids = g_new(int32_t, chunk);
    g_autofree float *rows = g_new(float, (chunk * width));
    for (int64_t first = 0; first < vocab; first += chunk) {
        int64_t count = MIN(chunk, vocab - first);
        for (int64_t i = 0; i < count; i++)
            ids[i] = (int32_t)(first + i);
        if (values->on_host[table] == NULL)
            sc_tables_read_rows(values->tables, table, ids, count, false, rows);
        else
            for (int64_t i = 0; i < count; i++)
                memcpy(rows + i * width, sc_reference_row(values->on_host[table], ids[i]),
                       width * sizeof *rows);
        if (!sink->table_rows(sink->data, table, rows, count, error))
            return false;
    }
    return true;
}

static void verify_written_row(void *data, int table, int32_t id)
{
    ScValues *values = data;
    g_autofree float *state =
        g_new(float, sc_table_state_floats(&values->workload->tables[table], values->training));
    sc_tables_read_row(values->tables, table, id, values->training, state);
    sc_verify_written_row(values->verifier, table, id, state);
}

bool sc_values_finish(ScValues *values, ScResult *result, GError **error)
{
    if (values->training && values->options->values != NULL)
        for (int table = 0; table < values->workload->table_count; table++)
            if (!hand_over_table(values, table, error))
                return false;
    if (values->first_bad_step >= 0)
        sc_result_warn(result,
                       "activations are infinite or NaN from step %" G_GINT64_FORMAT " on%s",
                       values->first_bad_step,
                       values->training && values->first_bad_step > 0
                           ? ": training has diverged; lower the learning_rate"
                           : "; checks.nan finds where a NaN starts");
    if (values->baselines != NULL)
        result->precision = sc_baselines_precision(values->baselines);
    result->dense.has_accuracy = values->trainer != NULL;
    if (result->dense.has_accuracy)
        result->dense.accuracy = sc_trainer_accuracy(values->trainer);
    if (values->verifier == NULL)
        return true;
    sc_tables_visit_written(values->tables, verify_written_row, values);
    return sc_verifier_finish(values->verifier, values->options->cluster, &result->verification,
                              error);
}
