/* The reader of TFRecord files of tf.train.Example; a chunk is one record. A record is framed as
 *
 *     length (8 bytes), its checksum (4), the Example, its checksum (4)
 *
 * and is one sample, unless it holds a whole batch. The MLPerf files of keras-rs do: there an ID
 * feature has a string of raw int64s per sample, and the other features a number per sample. */
#include <isa-l/crc.h>
#include <string.h>

#include "sim/input/columns.h"
#include "sim/input/example.pb-c.h"
#include "sim/input/formats.h"

enum {
    LENGTH_BYTES = 8,
    CHECKSUM_BYTES = 4,
    HEAD_BYTES = LENGTH_BYTES + CHECKSUM_BYTES,
    MAX_RECORD_BYTES = 256 << 20,
    SURVEYED_BYTES = 256 << 10, /* the features of the records in these are the file's columns */
    MAX_FEATURES = 1 << 16,
};

typedef Sc__Tf__Example Example;
typedef Sc__Tf__Feature Feature;

typedef struct {
    int index;              /* in `names` */
    bool raw;               /* its strings are int64s */
    const Feature *present; /* in the present record, or NULL */
} Field;

typedef struct {
    Field *field;
    GByteArray *values;
    GArray *starts;
} Selection;

typedef struct {
    GPtrArray *names;
    GHashTable *fields; /* by name */
    GArray *selections;
    Example *example;
    int64_t record; /* from 1 */
} Records;

static void free_example(Example *example)
{
    sc__tf__example__free_unpacked(example, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Example, free_example)

static void clear_selection(void *data)
{
    Selection *selection = data;
    g_byte_array_unref(selection->values);
    g_array_unref(selection->starts);
}

static void free_state(void *state)
{
    Records *records = state;
    g_clear_pointer(&records->example, free_example);
    g_array_unref(records->selections);
    g_hash_table_unref(records->fields);
    g_ptr_array_unref(records->names);
    g_free(records);
}

static char *place(const ScReader *reader, int64_t row)
{
    const Records *records = reader->state;
    g_autofree char *sample = g_strdup_printf(", sample %" G_GINT64_FORMAT, row + 1);
    return g_strdup_printf("%s: record %" G_GINT64_FORMAT "%s", reader->name, records->record,
                           reader->rows > 1 ? sample : "");
}

static double progress(const ScReader *reader)
{
    return sc_byte_stream_progress(reader->stream);
}

/* The bytes are followed by their CRC-32C, rotated and offset. */
static bool checksum_holds(char *bytes, size_t length)
{
    uint32_t crc = ~crc32_iscsi((unsigned char *)bytes, (int)length, UINT32_MAX), stored;
    memcpy(&stored, bytes + length, sizeof stored);
    return GUINT32_FROM_LE(stored) == (crc >> 15 | crc << 17) + 0xa282ead8U;
}

bool sc_tfrecord_recognise(const ScByteStream *stream)
{
    return stream->size >= HEAD_BYTES && checksum_holds(stream->data, LENGTH_BYTES);
}

static bool refuse(const ScReader *reader, const char *cause, GError **error)
{
    const Records *records = reader->state;
    return sc_bad_data(error, "%s: record %" G_GINT64_FORMAT " %s", reader->name, records->record,
                       cause);
}

/* Reads the record at `*offset` in the window, and moves that past it. At the end of the file
 * `*example` stays NULL. */
static bool read_record(ScReader *reader, size_t *offset, Example **example, GError **error)
{
    ScByteStream *stream = reader->stream;
    ((Records *)reader->state)->record++;
    if (!sc_byte_stream_fill(stream, *offset + HEAD_BYTES, error))
        return false;
    if (stream->size == *offset)
        return true;
    if (stream->size < *offset + HEAD_BYTES)
        return refuse(reader, "is cut short", error);
    if (!checksum_holds(stream->data + *offset, LENGTH_BYTES))
        return refuse(reader, "is damaged: the checksum of its length is wrong", error);
    uint64_t length;
    memcpy(&length, stream->data + *offset, sizeof length);
    length = GUINT64_FROM_LE(length);
    if (length > MAX_RECORD_BYTES)
        return refuse(reader, "is longer than 256 MiB, which is the limit", error);

    size_t start = *offset + HEAD_BYTES;
    *offset = start + length + CHECKSUM_BYTES;
    if (!sc_byte_stream_fill(stream, *offset, error))
        return false;
    if (stream->size < *offset)
        return refuse(reader, "is cut short", error);
    if (!checksum_holds(stream->data + start, length))
        return refuse(reader, "is damaged: its checksum is wrong", error);
    *example = sc__tf__example__unpack(NULL, length, (uint8_t *)stream->data + start);
    if (*example == NULL || (*example)->base.n_unknown_fields > 0)
        return refuse(reader, "is not a tf.train.Example", error);
    return true;
}

static size_t entry_count(const Example *example)
{
    return example->features != NULL ? example->features->n_feature : 0;
}

static size_t value_count(const Feature *feature)
{
    if (feature == NULL)
        return 0;
    if (feature->bytes_list != NULL)
        return feature->bytes_list->n_value;
    if (feature->int64_list != NULL)
        return feature->int64_list->n_value;
    return feature->float_list != NULL ? feature->float_list->n_value : 0;
}

/* Raw integers come in eights of bytes, and are no text. */
static bool looks_raw(const Feature *feature)
{
    bool binary = false;
    for (size_t i = 0; feature != NULL && feature->bytes_list != NULL && i < value_count(feature);
         i++) {
        ProtobufCBinaryData bytes = feature->bytes_list->value[i];
        if (bytes.len % sizeof(int64_t) != 0)
            return false;
        binary |= bytes.len > 0 && !g_utf8_validate_len((char *)bytes.data, bytes.len, NULL);
    }
    return binary;
}

static Field *field_named(Records *records, const char *name)
{
    Field *field = g_hash_table_lookup(records->fields, name);
    if (field == NULL) {
        char *key = g_strdup(name);
        field = g_new0(Field, 1);
        field->index = (int)records->names->len;
        g_ptr_array_add(records->names, key);
        g_hash_table_insert(records->fields, key, field);
    }
    return field;
}

/* Raw features say it if they have a string per sample. If all samples are in one string, it takes
 * the workload, or other features that all have the same number of values. 0 if nothing says it. */
static size_t samples_in(const ScReader *reader, const Example *example)
{
    const Records *records = reader->state;
    size_t common = 0;
    bool has_raw = false, agreed = true;
    for (size_t i = 0; i < entry_count(example); i++) {
        const Sc__Tf__Entry *entry = example->features->feature[i];
        const Field *field = g_hash_table_lookup(records->fields, entry->key);
        size_t count = value_count(entry->value);
        if (field != NULL && field->raw && count > 1)
            return count;
        if (field != NULL && field->raw) {
            has_raw = true;
        } else {
            agreed &= common == 0 || common == count;
            common = common == 0 ? count : MIN(common, count);
        }
    }
    if (reader->config->samples_per_record > 0)
        return (size_t)reader->config->samples_per_record;
    if (!has_raw || common == 1)
        return 1;
    return agreed ? common : 0;
}

static bool select_raw(const Sc__Tf__BytesList *list, Selection *selection, ScCells *cells)
{
    g_array_set_size(selection->starts, (guint)list->n_value + 1);
    uint32_t *starts = (uint32_t *)selection->starts->data;
    for (size_t i = 0; i < list->n_value; i++) {
        if (list->value[i].len % sizeof(int64_t) != 0)
            return false;
        g_byte_array_append(selection->values, list->value[i].data, (guint)list->value[i].len);
        starts[i + 1] = selection->values->len / sizeof(int64_t);
    }
    int64_t *values = (int64_t *)selection->values->data;
    cells->width = starts[list->n_value];
    for (uint32_t i = 0; i < cells->width; i++)
        values[i] = GINT64_FROM_LE(values[i]);
    cells->values = values;
    cells->starts = starts;
    return true;
}

static void select_text(const Sc__Tf__BytesList *list, Selection *selection, ScCells *cells)
{
    for (size_t i = 0; i < list->n_value; i++) {
        ScSubstring span = {list->value[i].len > 0 ? (char *)list->value[i].data : "",
                            list->value[i].len};
        g_byte_array_append(selection->values, (guint8 *)&span, sizeof span);
    }
    cells->text = true;
    cells->values = selection->values->data;
}

static bool select_cells(ScReader *reader, guint column, GError **error)
{
    Selection *selection =
        &g_array_index(((Records *)reader->state)->selections, Selection, column);
    const Feature *feature = selection->field->present;
    ScCells *cells = &reader->cells[column];
    size_t count = value_count(feature), rows = (size_t)reader->rows;
    bool whole = true;

    g_byte_array_set_size(selection->values, 0);
    *cells = (ScCells){.type = SC_NPY_I64,
                       .values = selection->values->data,
                       .width = (uint32_t)count,
                       .identity = selection->field->index};
    if (count > 0 && feature->bytes_list != NULL && selection->field->raw) {
        whole = select_raw(feature->bytes_list, selection, cells);
    } else if (count > 0 && feature->bytes_list != NULL) {
        select_text(feature->bytes_list, selection, cells);
    } else if (count > 0 && feature->int64_list != NULL) {
        cells->values = feature->int64_list->value;
    } else if (count > 0) {
        cells->type = SC_NPY_F32;
        cells->values = feature->float_list->value;
    }
    if (whole && cells->starts != NULL && count == rows)
        return true;
    if (!whole || cells->width % rows != 0) {
        g_autofree char *cause =
            g_strdup_printf("has %zu samples, among which the values of %s do not divide", rows,
                            sc_reader_column(reader, column)->name);
        return refuse(reader, cause, error);
    }
    cells->starts = NULL;
    cells->stride = cells->width /= rows;
    return true;
}

static bool next(ScReader *reader, GError **error)
{
    Records *records = reader->state;
    size_t length = 0;
    reader->rows = 0;
    g_clear_pointer(&records->example, free_example);
    if (!read_record(reader, &length, &records->example, error))
        return false;
    if (records->example == NULL)
        return true;
    sc_byte_stream_consume(reader->stream, length);

    for (guint i = 0; i < records->selections->len; i++)
        g_array_index(records->selections, Selection, i).field->present = NULL;
    for (size_t i = 0; i < entry_count(records->example); i++) {
        const Sc__Tf__Entry *entry = records->example->features->feature[i];
        Field *field = g_hash_table_lookup(records->fields, entry->key);
        if (field != NULL)
            field->present = entry->value;
    }
    size_t samples = samples_in(reader, records->example);
    if (samples == 0)
        return refuse(reader,
                      "holds raw int64s, but does not show of how many samples; set "
                      "data.samples_per_record",
                      error);
    reader->rows = (int64_t)samples;
    for (guint i = 0; i < records->selections->len; i++)
        if (!select_cells(reader, i, error))
            return false;
    return true;
}

/* Looks ahead, without consuming, for the file's features. `*whole`: it has seen every record. */
static bool survey(ScReader *reader, bool *whole, GError **error)
{
    Records *records = reader->state;
    for (size_t offset = 0; offset < SURVEYED_BYTES && !*whole;) {
        g_autoptr(Example) example = NULL;
        if (!read_record(reader, &offset, &example, error))
            return false;
        *whole = example == NULL;
        for (size_t i = 0; !*whole && i < entry_count(example); i++) {
            const Sc__Tf__Entry *entry = example->features->feature[i];
            field_named(records, entry->key)->raw |= looks_raw(entry->value);
            if (records->names->len > MAX_FEATURES)
                return refuse(reader, "has more than 65,536 features, which is the limit", error);
        }
    }
    records->record = 0;
    return true;
}

static int compare_names(const void *one, const void *other)
{
    return sc_compare_naturally(*(char *const *)one, *(char *const *)other);
}

/* A feature may be missing from any record, so one that the first lack may yet come. */
static bool select_column(ScReader *reader, const char *name, bool surveyed_whole, GError **error)
{
    Records *records = reader->state;
    int index = sc_column_find(records->names, name);
    if (index == SC_AMBIGUOUS_NAME || (index < 0 && surveyed_whole))
        return sc_column_not_found(reader->name, records->names, name, false, error);
    if (index < 0)
        sc_reader_warn(reader, "its first records have no feature %s", name);
    Selection selection = {field_named(records, index < 0 ? name : records->names->pdata[index]),
                           g_byte_array_sized_new(1), g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    g_array_append_val(records->selections, selection);
    return true;
}

bool sc_tfrecord_start(ScReader *reader, GError **error)
{
    static const ScReaderMethods methods = {next, place, progress, free_state};
    Records *records = reader->state = g_new0(Records, 1);
    reader->methods = &methods;
    records->names = g_ptr_array_new_with_free_func(g_free);
    records->fields = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    records->selections = g_array_new(FALSE, FALSE, sizeof(Selection));
    g_array_set_clear_func(records->selections, clear_selection);

    bool whole = false;
    if (!survey(reader, &whole, error))
        return false;
    g_ptr_array_sort(records->names, compare_names);
    guint listed = reader->columns->len == 0 ? MIN(records->names->len, SC_MAX_LISTED_COLUMNS) : 0;
    for (guint i = 0; i < listed; i++)
        if (*(char *)records->names->pdata[i] != '\0')
            sc_reader_add_column(reader, records->names->pdata[i]);
    for (guint i = 0; i < reader->columns->len; i++)
        if (!select_column(reader, sc_reader_column(reader, i)->name, whole, error))
            return false;
    return true;
}
