#include "sim/input/batcher.h"

#include <math.h>

#include "sim/base/text.h"
#include "sim/input/collector.h"
#include "sim/input/files.h"
#include "sim/input/formats.h"
#include "sim/input/grouping.h"
#include "sim/input/rehash.h"

enum { NO_COLUMN = -1 };

typedef struct {
    ScIdCollector *collector; /* NULL for a generated feature */
    int ids, weights;         /* columns */
} Input;

struct ScBatcher {
    const ScWorkload *workload;
    GArray *columns; /* of ScColumn */
    bool *found;     /* per column: some file has shown that it has it */
    Input *inputs;   /* per feature */
    int key, label, first_numeric, numeric_count;
    ScGrouping *grouping;
    GArray *numbers; /* of float */

    GPtrArray *files;
    guint files_opened;
    ScReader *reader; /* NULL after the last file */
    int64_t row;      /* the next of its chunk */
    GPtrArray *warnings;
    bool warned_on_opening, warned_of_rows; /* one file's warnings will do for all */
};

static int add_column(ScBatcher *batcher, ScColumn column)
{
    if (column.name == NULL)
        return NO_COLUMN;
    g_array_append_val(batcher->columns, column);
    return (int)batcher->columns->len - 1;
}

static void plan_columns(ScBatcher *batcher)
{
    const ScWorkload *workload = batcher->workload;
    for (int i = 0; i < workload->feature_count; i++) {
        const ScFeature *feature = &workload->features[i];
        if (feature->input.generate.enabled)
            continue;
        Input *input = &batcher->inputs[i];
        input->collector = sc_id_collector_new(workload, feature, batcher->warnings);
        ScColumn column = {
            feature->input.column != NULL ? feature->input.column : feature->name,
            .quoted = feature->input.column_is_quoted || feature->input.column == NULL,
            .offsets = feature->input.offsets, .list_separator = input->collector->list_separator};
        input->ids = add_column(batcher, column);
        column.quoted = false;
        column.cut_like = column.name;
        column.name = feature->input.weights;
        input->weights = add_column(batcher, column);
    }
    batcher->key = add_column(batcher, (ScColumn){.name = workload->data.group_by});
    batcher->label = add_column(batcher, (ScColumn){.name = workload->dense.label_column});
    batcher->first_numeric = (int)batcher->columns->len;
    for (char **name = workload->dense.numeric_columns; name != NULL && *name != NULL; name++)
        add_column(batcher, (ScColumn){.name = *name});
    batcher->numeric_count = (int)batcher->columns->len - batcher->first_numeric;
}

static void take_warnings(ScBatcher *batcher, bool *warned)
{
    GPtrArray *warnings = batcher->reader->warnings;
    if (!*warned)
        sc_warn_of_all(batcher->warnings, warnings);
    *warned |= warnings->len > 0;
    g_ptr_array_set_size(warnings, 0);
}

static bool open_next_file(ScBatcher *batcher, GError **error)
{
    g_clear_pointer(&batcher->reader, sc_reader_free);
    if (batcher->files_opened == batcher->files->len)
        return true;
    batcher->reader =
        sc_reader_open(batcher->files->pdata[batcher->files_opened++], &batcher->workload->data,
                       batcher->columns, batcher->workload->caller, error);
    if (batcher->reader == NULL)
        return false;
    if (batcher->workload->data.whole_batches && batcher->reader->format != SC_FORMAT_ARROW)
        return sc_bad_input(error, "%s: has no batches of its own for data.whole_batches to keep",
                            batcher->reader->name);
    take_warnings(batcher, &batcher->warned_on_opening);
    return true;
}

ScBatcher *sc_batcher_new(const ScWorkload *workload, GPtrArray *warnings, GError **error)
{
    g_autoptr(ScBatcher) batcher = g_new0(ScBatcher, 1);
    batcher->workload = workload;
    batcher->warnings = warnings;
    batcher->columns = g_array_new(FALSE, FALSE, sizeof(ScColumn));
    batcher->numbers = g_array_new(FALSE, FALSE, sizeof(float));
    batcher->inputs = g_new0(Input, workload->feature_count);
    plan_columns(batcher);
    batcher->found = g_new0(bool, batcher->columns->len);
    if (batcher->key != NO_COLUMN)
        batcher->grouping = sc_grouping_new();
    batcher->files = sc_find_data_files(workload->data.paths, warnings, error);
    if (batcher->files == NULL || !open_next_file(batcher, error))
        return NULL;
    return g_steal_pointer(&batcher);
}

void sc_batcher_free(ScBatcher *batcher)
{
    if (batcher == NULL)
        return;
    for (int i = 0; i < batcher->workload->feature_count; i++)
        sc_id_collector_free(batcher->inputs[i].collector);
    g_free(batcher->inputs);
    g_free(batcher->found);
    sc_reader_free(batcher->reader);
    sc_grouping_free(batcher->grouping);
    g_clear_pointer(&batcher->files, g_ptr_array_unref);
    g_array_unref(batcher->columns);
    g_array_unref(batcher->numbers);
    g_free(batcher);
}

static void note_found_columns(ScBatcher *batcher)
{
    const ScReader *reader = batcher->reader;
    for (guint i = 0; i < reader->columns->len; i++)
        batcher->found[i] =
            batcher->found[i] || !sc_reader_column(reader, i)->unseen ||
            (reader->rows > 0 && sc_cells_start(&reader->cells[i], reader->rows) > 0);
}

/* Afterwards the reader has a row left, or is NULL. */
static bool find_rows(ScBatcher *batcher, GError **error)
{
    while (batcher->reader != NULL && batcher->row == batcher->reader->rows) {
        batcher->row = 0;
        if (!sc_reader_next(batcher->reader, error))
            return false;
        note_found_columns(batcher);
        take_warnings(batcher, &batcher->warned_of_rows);
        if (batcher->reader->rows == 0 && !open_next_file(batcher, error))
            return false;
    }
    return true;
}

static bool blame(const ScBatcher *batcher, int64_t row, int column, GError **error)
{
    g_autofree char *place = sc_reader_place(batcher->reader, row);
    g_prefix_error(error, "%s: column %s: ", place,
                   sc_reader_column(batcher->reader, column)->name);
    return false;
}

/* `rows` says which rows go to which samples. The key of a sample is taken from its first row. */
static bool add_ids(ScBatcher *batcher, ScCollection rows, bool continued, GError **error)
{
    const ScCells *cells = batcher->reader->cells;
    for (int i = 0; i < batcher->workload->feature_count; i++) {
        const Input *input = &batcher->inputs[i];
        if (input->collector == NULL)
            continue;
        ScCollection own = rows;
        own.ids = &cells[input->ids];
        own.weights = input->weights != NO_COLUMN ? &cells[input->weights] : NULL;
        if (batcher->key != NO_COLUMN && own.ids->identity == cells[batcher->key].identity)
            own.end = own.row + !continued;
        if (!sc_id_collector_add(input->collector, &own, error))
            return blame(batcher, own.row, input->ids, error);
    }
    return true;
}

static bool read_number(ScBatcher *batcher, int column, int64_t row, float *number, GError **error)
{
    GArray *numbers = batcher->numbers;
    if (!sc_cells_numbers(&batcher->reader->cells[column], row, "", numbers, error))
        return blame(batcher, row, column, error);
    *number = numbers->len > 0 ? g_array_index(numbers, float, 0) : NAN;
    if (numbers->len <= 1)
        return true;
    sc_bad_input(error, "has %u values, where one number is needed", numbers->len);
    return blame(batcher, row, column, error);
}

static bool add_dense_inputs(ScBatcher *batcher, ScBatch *batch, int64_t row, int64_t sample,
                             GError **error)
{
    if (batcher->label != NO_COLUMN &&
        !read_number(batcher, batcher->label, row, &batch->labels[sample], error))
        return false;
    for (int i = 0; i < batcher->numeric_count; i++)
        if (!read_number(batcher, batcher->first_numeric + i, row,
                         &batch->numeric[sample * batcher->numeric_count + i], error))
            return false;
    return true;
}

/* As many rows as the chunk has and the batch takes, a sample each. */
static bool add_rows(ScBatcher *batcher, ScBatch *batch, GError **error)
{
    int64_t count = MIN(batcher->reader->rows - batcher->row, batch->samples - batch->real_samples);
    ScCollection rows = {
        .row = batcher->row, .end = batcher->row + count, .sample = batch->real_samples};
    if (!add_ids(batcher, rows, false, error))
        return false;
    for (int64_t i = 0; i < count && (batch->labels != NULL || batch->numeric != NULL); i++)
        if (!add_dense_inputs(batcher, batch, rows.row + i, rows.sample + i, error))
            return false;
    batcher->row += count;
    batch->real_samples += count;
    return true;
}

static bool continues_sample(const ScBatcher *batcher, int64_t row)
{
    return batcher->grouping != NULL && row < batcher->reader->rows &&
           sc_grouping_continues(batcher->grouping, &batcher->reader->cells[batcher->key], row);
}

/* The rows of the chunk that share the next row's key. */
static bool add_group(ScBatcher *batcher, ScBatch *batch, GError **error)
{
    int64_t row = batcher->row;
    bool continued = continues_sample(batcher, row);
    if (!continued) {
        if (!sc_grouping_begin(batcher->grouping, &batcher->reader->cells[batcher->key], row,
                               error))
            return blame(batcher, row, batcher->key, error);
        if (!add_dense_inputs(batcher, batch, row, batch->real_samples++, error))
            return false;
    }
    do
        batcher->row++;
    while (continues_sample(batcher, batcher->row));
    ScCollection rows = {
        .row = row, .end = batcher->row, .sample = batch->real_samples - 1, .one_sample = true};
    return add_ids(batcher, rows, continued, error);
}

static bool fill_with_rows(ScBatcher *batcher, ScBatch *batch, GError **error)
{
    bool whole = batcher->workload->data.whole_batches;
    while (batch->real_samples < batch->samples) {
        if (!find_rows(batcher, error))
            return false;
        if (batcher->reader == NULL)
            return true;
        if (!add_rows(batcher, batch, error))
            return false;
        if (whole && batcher->reader->ends_batch && batcher->row == batcher->reader->rows)
            return true;
    }
    return !whole || sc_bad_input(error, "%s: has a batch of more than batch_size, %s samples",
                                  batcher->reader->name, sc_grouped(batch->samples).text);
}

/* A full batch of groups is finished only by the first row of the next. */
static bool fill_with_groups(ScBatcher *batcher, ScBatch *batch, GError **error)
{
    while (find_rows(batcher, error)) {
        if (batcher->reader == NULL ||
            (batch->real_samples == batch->samples && !continues_sample(batcher, batcher->row)))
            return true;
        if (!add_group(batcher, batch, error))
            return false;
    }
    return false;
}

bool sc_batcher_fill(ScBatcher *batcher, ScBatch *batch, GError **error)
{
    for (int i = 0; i < batch->feature_count; i++)
        if (batcher->inputs[i].collector != NULL)
            sc_id_collector_begin(batcher->inputs[i].collector, &batch->features[i]);
    if (!(batcher->grouping != NULL ? fill_with_groups : fill_with_rows)(batcher, batch, error))
        return false;
    for (int i = 0; i < batch->feature_count; i++) {
        const ScIdCollector *collector = batcher->inputs[i].collector;
        if (collector == NULL)
            continue;
        int32_t *ids = batch->features[i].ids;
        for (uint32_t j = 0; collector->feature->input.rehash && j < collector->count; j++)
            if (ids[j] != SC_EMPTY_POSITION)
                ids[j] = sc_rehash(ids[j], collector->table->vocab);
        sc_batch_finish_feature(batch, i, &collector->feature->input);
    }
    return true;
}

bool sc_batcher_finish(const ScBatcher *batcher, GError **error)
{
    const char *path = batcher->workload->data.paths[0];
    for (guint i = 0; i < batcher->columns->len; i++)
        if (!batcher->found[i] && batcher->reader == NULL)
            return sc_bad_input(error,
                                "%s: no record has the column %s\n  `scsim init` lists the columns",
                                path, g_array_index(batcher->columns, ScColumn, i).name);
    for (int i = 0; i < batcher->workload->feature_count; i++)
        if (batcher->inputs[i].collector != NULL)
            sc_id_collector_finish(batcher->inputs[i].collector);
    return batcher->grouping == NULL || sc_grouping_finish(batcher->grouping, path, error);
}

ScSourceCounts sc_batcher_counts(const ScBatcher *batcher, int feature)
{
    return batcher->inputs[feature].collector->counts;
}

double sc_batcher_progress(const ScBatcher *batcher)
{
    if (batcher->reader == NULL)
        return 1;
    double share = sc_reader_progress(batcher->reader);
    return share < 0 ? share : (batcher->files_opened - 1 + share) / batcher->files->len;
}
