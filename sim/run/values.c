#include "sim/run/values.h"

#include "sim/compile/placement.h"
#include "sim/machine/cluster.h"
#include "sim/run/precision.h"
#include "sim/run/verify.h"

enum { CHUNK_FLOATS = 1 << 20 };

/* One batch in flight. Unless a model trains on labels, a gradient is its activation, so one array
 * per feature serves for both. */
typedef struct {
    float **rows;
    float **exact_rows; /* those of the f32 twins */
    GArray **lookups;   /* by table; NULL until asked for */
} Berth;

struct ScValues {
    const ScStacks *stacks;
    const ScWorkload *workload;
    ScDevice *device;
    const ScTables *tables;
    const ScRunOptions *options;
    bool training;
    ScReference **on_host; /* by table: those that are in no stack */
    ScTrainer *trainer;
    ScVerifier *verifier;
    ScTwins *twins;

    int64_t first_bad_step; /* whose activations were not all finite, or -1 */
    Berth *berths;
    int berth_count; /* 0 if nothing on the host needs the values */
};

static size_t feature_bytes(const ScWorkload *workload, int feature)
{
    return workload->batch_size * workload->tables[workload->features[feature].table].width *
           sizeof(float);
}

static void allocate_berth(const ScWorkload *workload, Berth *berth)
{
    berth->rows = g_new(float *, workload->feature_count);
    berth->exact_rows = g_new0(float *, workload->feature_count);
    berth->lookups = g_new0(GArray *, workload->table_count);
    for (int feature = 0; feature < workload->feature_count; feature++) {
        berth->rows[feature] = g_malloc0(feature_bytes(workload, feature));
        if (sc_table_has_twin(&workload->tables[workload->features[feature].table]))
            berth->exact_rows[feature] = g_malloc0(feature_bytes(workload, feature));
    }
}

static void forget_lookups(const ScValues *values, Berth *berth)
{
    for (int table = 0; table < values->workload->table_count; table++)
        g_clear_pointer(&berth->lookups[table], g_array_unref);
}

ScValues *sc_values_new(const ScStacks *stacks, ScDevice *device, const ScTables *tables,
                        const ScRunOptions *options, int berths, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    ScTrainer *trainer = NULL;
    if (sc_trainer_is_wanted(workload)) {
        trainer = sc_trainer_new(workload, error);
        if (trainer == NULL)
            return NULL;
    }
    ScValues *values = g_new(ScValues, 1);
    *values = (ScValues){
        stacks, workload, device, tables, options, .trainer = trainer, .first_bad_step = -1};
    values->training = workload->mode == SC_MODE_TRAIN;
    values->on_host = g_new0(ScReference *, workload->table_count);
    for (int table = 0; table < workload->table_count; table++)
        if (sc_table_place(stacks, table).stack < 0)
            values->on_host[table] =
                sc_reference_new(workload, table, sc_tables_weights(tables, table), SC_AS_STORED);
    if (options->verify)
        values->verifier = sc_verifier_new(stacks, tables, options->cluster);
    values->twins = sc_twins_new(workload, tables);
    bool wanted =
        trainer != NULL || options->verify || values->twins != NULL || options->values != NULL;
    values->berth_count = wanted ? berths : 0;
    values->berths = g_new0(Berth, values->berth_count);
    for (int berth = 0; berth < values->berth_count; berth++)
        allocate_berth(workload, &values->berths[berth]);
    return values;
}

void sc_values_free(ScValues *values)
{
    for (Berth *berth = values->berths; berth != values->berths + values->berth_count; berth++) {
        for (int feature = 0; feature < values->workload->feature_count; feature++) {
            g_free(berth->rows[feature]);
            g_free(berth->exact_rows[feature]);
        }
        forget_lookups(values, berth);
        g_free(berth->rows);
        g_free(berth->exact_rows);
        g_free(berth->lookups);
    }
    for (int table = 0; table < values->workload->table_count; table++)
        g_clear_pointer(&values->on_host[table], sc_reference_free);
    g_clear_pointer(&values->trainer, sc_trainer_free);
    g_clear_pointer(&values->verifier, sc_verifier_free);
    g_clear_pointer(&values->twins, sc_twins_free);
    g_free(values->on_host);
    g_free(values->berths);
    g_free(values);
}

static GArray *lookups_of(const ScValues *values, Berth *berth, const ScHostBatch *fed, int table)
{
    if (berth->lookups[table] == NULL)
        berth->lookups[table] = sc_lookups_new(values->stacks, fed, table);
    return berth->lookups[table];
}

static void read_activations(ScValues *values, int index)
{
    const ScWorkload *workload = values->workload;
    const ScCluster *cluster = values->options->cluster;
    float **rows = values->berths[index].rows;
    const int chips = (int)workload->machine.chips;
    for (int stack = 0; stack < values->stacks->count; stack++)
        sc_device_read_activations(values->device, index, stack, rows);
    for (int feature = 0; feature < workload->feature_count; feature++)
        sc_cluster_share(cluster, rows[feature], chips, feature_bytes(workload, feature) / chips);
}

static void look_up(ScValues *values, Berth *berth, const ScHostBatch *fed, int table)
{
    if (values->on_host[table] != NULL)
        sc_reference_forward(values->on_host[table], lookups_of(values, berth, fed, table),
                             berth->rows);
    else if (values->verifier != NULL)
        sc_verify_forward(values->verifier, table, fed->batch->step,
                          lookups_of(values, berth, fed, table), berth->rows);
    if (sc_table_has_twin(&values->workload->tables[table]))
        sc_twins_forward(values->twins, table, lookups_of(values, berth, fed, table), berth->rows,
                         berth->exact_rows);
}

static void update(ScValues *values, Berth *berth, const ScHostBatch *fed, int table)
{
    int64_t step = fed->batch->step;
    if (values->on_host[table] != NULL)
        sc_reference_backward(values->on_host[table], lookups_of(values, berth, fed, table),
                              berth->rows, step);
    else if (values->verifier != NULL)
        sc_verify_backward(values->verifier, table, step, lookups_of(values, berth, fed, table),
                           berth->rows);
    if (sc_table_has_twin(&values->workload->tables[table]))
        sc_twins_backward(values->twins, table, step, lookups_of(values, berth, fed, table),
                          values->trainer != NULL ? berth->rows : berth->exact_rows);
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
static bool serve_whole_batch(ScValues *values, Berth *berth, const ScHostBatch *fed,
                              GError **error)
{
    const ScWorkload *workload = values->workload;
    const ScValueSink *sink = values->options->values;
    forget_lookups(values, berth);
    for (int table = 0; table < workload->table_count; table++)
        look_up(values, berth, fed, table);
    if (values->first_bad_step < 0 && !all_finite(workload, berth->rows))
        values->first_bad_step = fed->batch->step;
    for (int feature = 0; sink != NULL && feature < workload->feature_count; feature++)
        if (!sink->activations(sink->data, feature, berth->rows[feature], error))
            return false;
    if (values->trainer != NULL &&
        !sc_trainer_step(values->trainer, fed->batch, (const float *const *)berth->rows,
                         berth->rows, error))
        return false;
    for (int table = 0; values->training && table < workload->table_count; table++)
        if (values->on_host[table] != NULL)
            update(values, berth, fed, table);
    return true;
}

bool sc_values_after_forward(ScValues *values, int berth, const ScHostBatch *fed, GError **error)
{
    if (values->berth_count == 0) {
        for (int stack = 0; values->training && stack < values->stacks->count; stack++)
            sc_device_feed_back(values->device, berth, stack);
        return true;
    }
    read_activations(values, berth);
    if (!serve_whole_batch(values, &values->berths[berth], fed, error))
        return false;
    for (int stack = 0; values->training && stack < values->stacks->count; stack++)
        sc_device_write_gradients(values->device, berth, stack, values->berths[berth].rows);
    return true;
}

void sc_values_after_backward(ScValues *values, int berth, const ScHostBatch *fed)
{
    for (int table = 0; values->berth_count > 0 && table < values->workload->table_count; table++)
        if (values->on_host[table] == NULL)
            update(values, &values->berths[berth], fed, table);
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
    if (values->verifier != NULL && values->stacks->count == 0)
        sc_result_warn(result, "--verify has nothing to compare: the reference itself computes the "
                               "tables on the TensorCore");
    if (values->twins != NULL)
        result->precision = sc_twins_precision(values->twins);
    result->dense.has_accuracy = values->trainer != NULL;
    if (result->dense.has_accuracy)
        result->dense.accuracy = sc_trainer_accuracy(values->trainer);
    return values->verifier == NULL ||
           sc_verifier_finish(values->verifier, &result->verification, error);
}
