#include "sim/verify/verify.h"

#include <float.h>

#include "sim/base/status.h"
#include "sim/base/text.h"

enum { CHUNK_FLOATS = 1 << 18 };

struct ScVerifier {
    const ScWorkload *workload;
    ScRowReader read_rows;
    const void *reader_data;
    GPtrArray *references; /* by table */
    ScVerification summary;
    char *first_mismatch;
    uint64_t stray_rows;
};

bool sc_verifier_accepts(const ScStacks *stacks, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    for (int i = 0; workload->mode == SC_MODE_TRAIN && i < workload->table_count; i++) {
        if (sc_optimizer_has_reference(&workload->tables[i].optimizer))
            continue;
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "--verify has no reference for the custom optimizer of table %s\n"
                    "  verify with mode: inference, or compare the tables that --dump writes",
                    workload->tables[i].name);
        return false;
    }
    if (stacks->count == 0)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "--verify has nothing to compare: every table is placed on the TensorCore, "
                    "whose values the reference itself computes");
    return stacks->count > 0;
}

ScVerifier *sc_verifier_new(const ScWorkload *workload, const ScWeights *const *weights,
                            ScRowReader read_rows, const void *data)
{
    ScVerifier *verifier = g_new(ScVerifier, 1);
    *verifier = (ScVerifier){workload, read_rows, data, .summary.tolerance = SC_TOLERANCE};
    verifier->references = g_ptr_array_new_with_free_func((GDestroyNotify)sc_reference_free);
    for (int table = 0; table < workload->table_count; table++)
        g_ptr_array_add(verifier->references,
                        sc_reference_new(workload, table, weights[table], SC_AS_STORED));
    return verifier;
}

void sc_verifier_free(ScVerifier *verifier)
{
    g_ptr_array_unref(verifier->references);
    g_free(verifier->first_mismatch);
    g_free(verifier);
}

/* Half the gap between the values that a type can hold near this one. */
static double storage_slack(ScDtype dtype, double value)
{
    if (dtype != SC_DTYPE_BF16 && dtype != SC_DTYPE_F16)
        return FLT_MIN;
    int exponent = 0;
    frexp(value, &exponent);
    if (dtype == SC_DTYPE_BF16)
        return MAX(ldexp(1, exponent - 9), FLT_MIN);
    return MAX(ldexp(1, exponent - 12), 0x1p-25);
}

static double relative_error(ScTerm expected, float actual, ScDtype dtype)
{
    if (!isfinite(actual))
        return INFINITY;
    /* Past f32's range, a term may have become infinite and its quotient zero. */
    if (!(expected.magnitude < FLT_MAX))
        return isnan(expected.value) ? INFINITY : 0;
    double error = fabs(actual - expected.value) - storage_slack(dtype, actual);
    return error > 0 ? error / expected.magnitude : 0;
}

/* Returns the first of the values that is wrong, or -1. */
static int64_t compare(ScVerifier *verifier, const ScTerm *expected, const float *actual,
                       int64_t count, ScDtype dtype)
{
    int64_t first = -1;
    const double unremarkable = MIN(verifier->summary.worst_error, SC_TOLERANCE);
    for (int64_t i = count - 1; i >= 0; i--) {
        if (fabs(actual[i] - expected[i].value) < unremarkable * expected[i].magnitude)
            continue;
        double error = relative_error(expected[i], actual[i], dtype);
        verifier->summary.worst_error = MAX(verifier->summary.worst_error, error);
        if (!(error <= SC_TOLERANCE)) {
            verifier->summary.mismatches++;
            verifier->summary.not_finite += !isfinite(actual[i]);
            first = i;
        }
    }
    return first;
}

static char *describe_activation(const ScFeature *feature, int64_t step, int64_t row,
                                 int64_t column, float actual, double expected)
{
    g_autofree char *position =
        g_strdup_printf(", position %s", sc_grouped(row % feature->rows_per_sample).text);
    return g_strdup_printf("step %s, feature %s, sample %s%s, column %s: the activation is %.9g, "
                           "and the reference gives %.9g",
                           sc_grouped(step).text, feature->name,
                           sc_grouped(row / feature->rows_per_sample).text,
                           feature->combiner == SC_COMBINER_NONE ? position : "",
                           sc_grouped(column).text, actual, expected);
}

void sc_verify_forward(ScVerifier *verifier, int table, int64_t step, const GArray *lookups,
                       float *const *activations)
{
    const ScWorkload *workload = verifier->workload;
    const int64_t width = workload->tables[table].width;
    guint next = 0;
    for (int feature = 0; feature < workload->feature_count; feature++) {
        if (workload->features[feature].table != table)
            continue;
        for (int64_t row = 0; row < sc_feature_rows(workload, feature); row++) {
            guint count = sc_lookups_of_row(lookups, next, feature, row);
            const ScTerm *expected = sc_reference_combine(
                verifier->references->pdata[table], &g_array_index(lookups, ScLookup, next), count);
            const float *actual = activations[feature] + row * width;
            int64_t wrong = compare(verifier, expected, actual, width, SC_DTYPE_F32);
            if (wrong >= 0 && verifier->first_mismatch == NULL)
                verifier->first_mismatch =
                    describe_activation(&workload->features[feature], step, row, wrong,
                                        actual[wrong], expected[wrong].value);
            next += count;
        }
        verifier->summary.activations += sc_feature_rows(workload, feature) * width;
    }
}

static char *describe_row(const ScTable *table, int64_t step, int32_t id, int64_t position,
                          float actual, double expected)
{
    static const char *const parts[] = {"the weight", "slot0", "slot1", "slot2", "slot3"};
    return g_strdup_printf(
        "step %s, table %s, ID %d, column %s: %s is %.9g after the update, and the reference gives "
        "%.9g%s",
        sc_grouped(step).text, table->name, id, sc_grouped(position % table->width).text,
        parts[position / table->width], actual, expected,
        table->optimizer.program != NULL
            ? "\n  the reference follows optimizer.name; it cannot know what optimizer.program does"
            : "");
}

static void verify_row(ScVerifier *verifier, int index, int64_t step, int32_t id,
                       const ScTerm *expected, const float *actual)
{
    const ScTable *table = &verifier->workload->tables[index];
    const int64_t width = table->width, floats = sc_table_state_floats(table, true);
    int64_t wrong = compare(verifier, expected, actual, width, table->dtype);
    int64_t in_slots =
        compare(verifier, expected + width, actual + width, floats - width, SC_DTYPE_F32);
    if (wrong < 0 && in_slots >= 0)
        wrong = width + in_slots;
    if (wrong >= 0 && verifier->first_mismatch == NULL)
        verifier->first_mismatch =
            describe_row(table, step, id, wrong, actual[wrong], expected[wrong].value);
    verifier->summary.table_values += floats;
    sc_reference_set_row(verifier->references->pdata[index], id, actual);
}

void sc_verify_backward(ScVerifier *verifier, int table, int64_t step, GArray *lookups,
                        float *const *gradients)
{
    const int64_t floats = sc_table_state_floats(&verifier->workload->tables[table], true);
    const int64_t chunk = MIN(CHUNK_FLOATS / floats + 1, lookups->len);
    g_autofree int32_t *ids = g_new(int32_t, chunk);
    g_autofree float *states = g_new(float, (chunk * floats));
    sc_lookups_sort_by_id(lookups);
    for (guint next = 0; next < lookups->len;) {
        int64_t rows = 0;
        for (guint i = next; i < lookups->len && rows < chunk; i += sc_lookups_with_id(lookups, i))
            ids[rows++] = g_array_index(lookups, ScLookup, i).id;
        verifier->read_rows(verifier->reader_data, table, ids, rows, states);
        for (int64_t row = 0; row < rows; row++) {
            guint count = sc_lookups_with_id(lookups, next);
            const ScLookup *first = &g_array_index(lookups, ScLookup, next);
            const ScTerm *expected = sc_reference_update(verifier->references->pdata[table], first,
                                                         count, gradients, step);
            verify_row(verifier, table, step, first->id, expected, states + row * floats);
            next += count;
        }
    }
}

void sc_verify_written_row(ScVerifier *verifier, int table, int32_t id, const float *actual)
{
    bool training = verifier->workload->mode == SC_MODE_TRAIN;
    int64_t floats = sc_table_state_floats(&verifier->workload->tables[table], training);
    ScReference *reference = verifier->references->pdata[table];
    if (memcmp(actual, sc_reference_row(reference, id), floats * sizeof *actual) == 0)
        return;
    sc_reference_set_row(reference, id, actual); /* so that it counts once */
    verifier->stray_rows++;
    if (verifier->first_mismatch == NULL)
        verifier->first_mismatch =
            g_strdup_printf("table %s, ID %d: the row was changed by a step that did not use it",
                            verifier->workload->tables[table].name, id);
}

bool sc_verifier_finish(ScVerifier *verifier, const ScCluster *cluster, ScVerification *summary,
                        GError **error)
{
    sc_cluster_sum(cluster, &verifier->stray_rows, 1);
    *summary = verifier->summary;
    summary->mismatches += verifier->stray_rows;
    summary->done = true;
    if (summary->mismatches == 0)
        return true;
    const ScText compared = sc_grouped((int64_t)(summary->activations + summary->table_values));
    const char *first = verifier->first_mismatch != NULL ? verifier->first_mismatch
                                                         : "a row was changed that no step used";
    if (summary->not_finite == summary->mismatches)
        g_set_error(error, SC_ERROR, SC_STATUS_MISMATCH,
                    "%s of %s values are infinite or NaN, so the run cannot be verified\n  %s\n"
                    "  if training has diverged, lower the learning_rate; checks.nan finds where a "
                    "NaN starts",
                    sc_grouped((int64_t)summary->not_finite).text, compared.text, first);
    else
        g_set_error(
            error, SC_ERROR, SC_STATUS_MISMATCH,
            "%s of %s values differ from the plain reference by more than %g of their terms\n  %s",
            sc_grouped((int64_t)summary->mismatches).text, compared.text, SC_TOLERANCE, first);
    return false;
}
