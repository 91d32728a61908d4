/* The reader of TFRecord files of tf.train.Example or SequenceExample; a chunk is one record. A
 * record is framed as
 *
 *     length (8 bytes), its checksum (4), the Example, its checksum (4)
 *
 * and is one sample, unless it holds a whole batch. The MLPerf files of keras-rs do: there an ID
 * feature has a string of raw int64s per sample, and the other features a number per sample.
 *
 * A feature's strings may be text, serialized tensors or raw integers. The first records tell
 * which. */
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
typedef Sc__Tf__Tensor Tensor;

/* What the strings of a feature could all be. */
enum { AS_TEXT = 1, AS_TENSORS = 2, AS_INT64 = 4, AS_INT32 = 8, AS_ANYTHING = 15 };

typedef struct {
    unsigned possible;
    bool several_strings, has_matrices; /* in some record */
    bool items;                         /* each of its texts is one ID, not a cell to split */
    bool above_16_bits, has_bit_15;     /* of its words, if they are int32 */
    bool selected, label;
    ScNpyType raw_type; /* of raw integers; SC_NPY_AS_STORED if it has none */

    /* In the present record: one Feature, or those of a SequenceExample's list. */
    Feature **parts;
    size_t part_count;
} Field;

typedef struct {
    int field;
    GByteArray *values;
    GArray *starts; /* of uint32_t: where the values of each string start, and where the last end */
} Selection;

typedef struct {
    ScNames *names;
    GArray *fields; /* of Field, one for each of the first names */
    GArray *selections;
    Example *example;
    GPtrArray *tensors; /* of the present record */
    int64_t record;     /* from 1 */
} Records;

static void free_message(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Example, free_message)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tensor, free_message)

static void clear_selection(void *data)
{
    Selection *selection = data;
    g_byte_array_unref(selection->values);
    g_array_unref(selection->starts);
}

static void free_state(void *state)
{
    Records *records = state;
    g_clear_pointer(&records->example, free_message);
    g_ptr_array_unref(records->tensors);
    g_array_unref(records->selections);
    g_array_unref(records->fields);
    sc_names_free(records->names);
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
    return sc_bad_input(error, "%s: record %" G_GINT64_FORMAT " %s", reader->name, records->record,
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
        return refuse(reader, "is not a tf.train.Example or SequenceExample", error);
    return true;
}

static Field *field_at(const Records *records, int index)
{
    return &g_array_index(records->fields, Field, index);
}

static void add_new_fields(Records *records)
{
    while (records->fields->len < records->names->list->len) {
        const char *name = sc_names_at(records->names, records->fields->len);
        Field field = {
            .possible = AS_ANYTHING, .raw_type = SC_NPY_AS_STORED, .label = sc_is_label_name(name)};
        g_array_append_val(records->fields, field);
    }
}

static void set_parts(ScReader *reader, const char *name, Feature **parts, size_t count,
                      bool surveying)
{
    Records *records = reader->state;
    int index = sc_names_find_exactly(records->names, name);
    if (index < 0 && surveying && records->fields->len < MAX_FEATURES) {
        index = sc_names_add(records->names, name);
        add_new_fields(records);
    } else if (index < 0) {
        sc_note_late_column(reader, records->names, name);
    }
    if (index >= 0 && (guint)index < records->fields->len) {
        field_at(records, index)->parts = parts;
        field_at(records, index)->part_count = count;
    }
}

/* Points each field at its part of the record. */
static void find_parts(ScReader *reader, const Example *example, bool surveying)
{
    Records *records = reader->state;
    for (guint i = 0; i < records->fields->len; i++)
        field_at(records, (int)i)->part_count = 0;
    for (size_t i = 0; example->features != NULL && i < example->features->n_feature; i++) {
        Sc__Tf__Entry *entry = example->features->feature[i];
        set_parts(reader, entry->key, &entry->value, entry->value != NULL, surveying);
    }
    const Sc__Tf__FeatureLists *lists = example->feature_lists;
    for (size_t i = 0; lists != NULL && i < lists->n_feature_list; i++) {
        const Sc__Tf__ListEntry *entry = lists->feature_list[i];
        if (entry->value != NULL)
            set_parts(reader, entry->key, entry->value->feature, entry->value->n_feature,
                      surveying);
    }
}

static size_t value_count(const Feature *feature)
{
    if (feature->bytes_list != NULL)
        return feature->bytes_list->n_value;
    if (feature->int64_list != NULL)
        return feature->int64_list->n_value;
    return feature->float_list != NULL ? feature->float_list->n_value : 0;
}

/* NULL unless the string is what tf.io.serialize_tensor makes of numbers or strings. The type of
 * strings is SC_NPY_AS_STORED. */
static Tensor *unpack_tensor(ProtobufCBinaryData bytes, ScNpyType *type)
{
    static const struct {
        int dtype;
        ScNpyType type;
    } types[] = {{1, SC_NPY_F32},   {2, SC_NPY_F64},  {3, SC_NPY_I32},       {4, SC_NPY_U8},
                 {5, SC_NPY_I16},   {6, SC_NPY_I8},   {7, SC_NPY_AS_STORED}, {9, SC_NPY_I64},
                 {10, SC_NPY_BOOL}, {17, SC_NPY_U16}, {19, SC_NPY_F16},      {22, SC_NPY_U32},
                 {23, SC_NPY_U64}};
    g_autoptr(Tensor) tensor = sc__tf__tensor__unpack(NULL, bytes.len, bytes.data);
    if (tensor == NULL || tensor->shape == NULL)
        return NULL;
    double count = 1;
    for (size_t i = 0; i < tensor->shape->n_dim; i++)
        count *= (double)tensor->shape->dim[i]->size;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        *type = types[i].type;
        if (tensor->dtype == types[i].dtype &&
            (*type == SC_NPY_AS_STORED
                 ? count == (double)tensor->n_string_val
                 : count * (double)sc_npy_type_bytes(*type) == (double)tensor->content.len))
            return g_steal_pointer(&tensor);
    }
    return NULL;
}

/* Raw IDs show their width by being small. Floats, hashes and images are not. */
static void survey_string(Field *field, ProtobufCBinaryData bytes)
{
    if (bytes.len == 0)
        return;
    ScNpyType type;
    g_autoptr(Tensor) tensor = field->possible & AS_TENSORS ? unpack_tensor(bytes, &type) : NULL;
    field->has_matrices |= tensor != NULL && tensor->shape->n_dim > 1;
    unsigned possible = (tensor != NULL ? AS_TENSORS : 0) |
                        (g_utf8_validate_len((char *)bytes.data, bytes.len, NULL) ? AS_TEXT : 0) |
                        (bytes.len % 8 == 0 ? AS_INT64 : 0) | (bytes.len % 4 == 0 ? AS_INT32 : 0);
    for (size_t i = 0; i < bytes.len / 4; i++) {
        int32_t word;
        memcpy(&word, bytes.data + 4 * i, sizeof word);
        if (i % 2 == 1 && word != 0 && word != -1)
            possible &= ~AS_INT64;
        if (word < -1 || word >= 1 << 27)
            possible &= ~AS_INT32;
        field->above_16_bits |= word >= 1 << 16;
        field->has_bit_15 |= word > 0 && (word & 1 << 15) != 0;
    }
    field->possible &= possible;
}

static void survey_field(Field *field)
{
    for (size_t i = 0; i < field->part_count; i++) {
        const Sc__Tf__BytesList *list = field->parts[i]->bytes_list;
        for (size_t j = 0; list != NULL && j < list->n_value; j++) {
            field->several_strings |= i + j > 0;
            survey_string(field, list->value[j]);
        }
    }
}

/* Leaves one possibility, or raw integers, or nothing. */
static void settle_field(Field *field, ScRawType stated)
{
    static const ScNpyType types[] = {
        [SC_RAW_INT16] = SC_NPY_I16, [SC_RAW_INT32] = SC_NPY_I32, [SC_RAW_INT64] = SC_NPY_I64};
    unsigned possible = field->possible;
    field->possible = 0;
    if (possible != AS_ANYTHING && possible & AS_TENSORS)
        field->possible = AS_TENSORS;
    else if (possible & AS_TEXT || stated == SC_RAW_BYTES)
        field->possible = AS_TEXT;
    else if (stated != SC_RAW_AUTO)
        field->raw_type = types[stated];
    else if (possible & AS_INT64)
        field->raw_type = SC_NPY_I64;
    else if (possible & AS_INT32 && (field->has_bit_15 || !field->above_16_bits)) /* or int16s */
        field->raw_type = SC_NPY_I32;
    field->items = field->several_strings || !(possible & AS_TEXT) || field->possible == AS_TENSORS;
}

static bool is_raw(const Field *field)
{
    return field->raw_type != SC_NPY_AS_STORED;
}

static bool is_readable(const Field *field)
{
    return field->possible != 0 || is_raw(field);
}

/* Only features that are read can make a record a batch. Raw ones say its size if they have a
 * string per sample. If all samples are in one string, the workload or the labels must. 0 if
 * nothing does. */
static size_t samples_in(const ScReader *reader)
{
    const Records *records = reader->state;
    size_t stated = (size_t)reader->config->samples_per_record, labels = 0;
    bool may_be_batch = false, has_single = false;
    for (guint i = 0; i < records->fields->len && stated != 1; i++) {
        const Field *field = field_at(records, (int)i);
        size_t count = field->part_count == 1 ? value_count(field->parts[0]) : 0;
        if (field->selected && is_raw(field) && count > 1)
            return count;
        may_be_batch |= field->selected && count > 0 && (is_raw(field) || field->has_matrices);
        if (field->possible == AS_TEXT || (field->possible == AS_TENSORS && !field->has_matrices)) {
            has_single |= count == 1;
            labels = field->label && count > 0 ? count : labels;
        }
    }
    if (stated > 0)
        return stated;
    return !may_be_batch || has_single ? 1 : labels;
}

/* Values of the type SC_NPY_AS_STORED are text. False if the cells have another type already. */
static bool append_values(Selection *selection, ScCells *cells, ScNpyType type, const void *values,
                          size_t count)
{
    size_t bytes = type == SC_NPY_AS_STORED ? sizeof(ScSubstring) : sc_npy_type_bytes(type);
    if (count == 0 || (cells->width > 0 && cells->type != type))
        return count == 0;
    g_byte_array_append(selection->values, values, (guint)(count * bytes));
    cells->type = type;
    cells->text = type == SC_NPY_AS_STORED;
    cells->width += (uint32_t)count;
    return true;
}

static bool append_text(Selection *selection, ScCells *cells, ProtobufCBinaryData bytes)
{
    ScSubstring span = {bytes.len > 0 ? (char *)bytes.data : "", bytes.len};
    return append_values(selection, cells, SC_NPY_AS_STORED, &span, 1);
}

static bool append_string(Records *records, Selection *selection, ScCells *cells,
                          ProtobufCBinaryData bytes)
{
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    const Field *field = field_at(records, selection->field);
    ScNpyType type = field->raw_type;
    if (field->possible == AS_TEXT)
        return append_text(selection, cells, bytes);
    if (field->possible == AS_TENSORS && bytes.len > 0) {
        Tensor *tensor = unpack_tensor(bytes, &type);
        if (tensor == NULL)
            return false;
        g_ptr_array_add(records->tensors, tensor);
        for (size_t i = 0; type == SC_NPY_AS_STORED && i < tensor->n_string_val; i++)
            if (!append_text(selection, cells, tensor->string_val[i]))
                return false;
        bytes = tensor->content;
    }
    return type == SC_NPY_AS_STORED ||
           (bytes.len % sc_npy_type_bytes(type) == 0 &&
            append_values(selection, cells, type, bytes.data, bytes.len / sc_npy_type_bytes(type)));
}

static bool append_feature(Records *records, Selection *selection, ScCells *cells,
                           const Feature *feature)
{
    size_t count = value_count(feature);
    if (feature->bytes_list == NULL && count > 0)
        return feature->int64_list != NULL
                   ? append_values(selection, cells, SC_NPY_I64, feature->int64_list->value, count)
                   : append_values(selection, cells, SC_NPY_F32, feature->float_list->value, count);
    for (size_t i = 0; i < count; i++) {
        if (!append_string(records, selection, cells, feature->bytes_list->value[i]))
            return false;
        g_array_append_val(selection->starts, cells->width);
    }
    return true;
}

static bool select_cells(ScReader *reader, guint column, GError **error)
{
    Records *records = reader->state;
    Selection *selection = &g_array_index(records->selections, Selection, column);
    const Field *field = field_at(records, selection->field);
    const char *name = sc_reader_column(reader, column)->name;
    ScCells *cells = &reader->cells[column];
    uint32_t rows = (uint32_t)reader->rows;

    g_byte_array_set_size(selection->values, 0);
    g_array_set_size(selection->starts, 1);
    *cells = (ScCells){.type = SC_NPY_I64, .items = field->items, .identity = selection->field};
    for (size_t i = 0; i < field->part_count; i++) {
        if (!append_feature(records, selection, cells, field->parts[i])) {
            g_autofree char *cause = g_strdup_printf(
                "has values of %s that are of another type than before; see data.raw_type", name);
            return refuse(reader, cause, error);
        }
    }
    cells->values = selection->values->data;
    if (selection->starts->len == rows + 1 && is_raw(field)) {
        cells->starts = (uint32_t *)selection->starts->data;
        return true;
    }
    if (cells->width % rows != 0) {
        g_autofree char *cause = g_strdup_printf("has %u samples, among which the values of %s do "
                                                 "not divide; see data.samples_per_record",
                                                 rows, name);
        return refuse(reader, cause, error);
    }
    cells->stride = cells->width /= rows;
    return true;
}

static bool next(ScReader *reader, GError **error)
{
    Records *records = reader->state;
    size_t length = 0;
    reader->rows = 0;
    g_clear_pointer(&records->example, free_message);
    g_ptr_array_set_size(records->tensors, 0);
    if (!read_record(reader, &length, &records->example, error))
        return false;
    if (records->example == NULL)
        return true;
    sc_byte_stream_consume(reader->stream, length);

    find_parts(reader, records->example, false);
    reader->rows = (int64_t)samples_in(reader);
    if (reader->rows == 0)
        return refuse(reader,
                      "holds raw integers or a matrix, but does not show of how many samples; set "
                      "data.samples_per_record",
                      error);
    for (guint i = 0; i < records->selections->len; i++)
        if (!select_cells(reader, i, error))
            return false;
    return true;
}

/* Looks ahead, without consuming, for the file's features. `*whole`: it has seen every record. */
static bool survey(ScReader *reader, bool *whole, GError **error)
{
    Records *records = reader->state;
    for (size_t offset = 0; offset < SURVEYED_BYTES;) {
        g_autoptr(Example) example = NULL;
        if (!read_record(reader, &offset, &example, error))
            return false;
        *whole = example == NULL;
        if (*whole)
            break;
        find_parts(reader, example, true);
        if (records->fields->len == MAX_FEATURES)
            return refuse(reader, "has 65,536 features or more, which is over the limit", error);
        for (guint i = 0; i < records->fields->len; i++)
            survey_field(field_at(records, (int)i));
    }
    for (guint i = 0; i < records->fields->len; i++)
        settle_field(field_at(records, (int)i), reader->config->raw_type);
    records->record = 0;
    return true;
}

static const char UNREADABLE[] =
    "holds binary strings that are neither tensors nor small integers; "
    "if they are IDs, set data.raw_type";

static void list_columns(ScReader *reader)
{
    const Records *records = reader->state;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, records->names->list, NULL, NULL);
    g_ptr_array_sort(sorted, sc_compare_naturally);
    for (guint i = 0; i < MIN(sorted->len, SC_MAX_LISTED_COLUMNS); i++) {
        const char *name = sorted->pdata[i];
        if (!is_readable(field_at(records, sc_names_find_exactly(records->names, name))))
            sc_reader_warn(reader, "%s is left out: it %s", name, UNREADABLE);
        else if (*name != '\0')
            sc_reader_add_column(reader, name, NULL);
    }
}

static bool select_column(ScReader *reader, guint column, bool surveyed_whole, GError **error)
{
    Records *records = reader->state;
    int index = sc_find_record_column(reader, records->names, column, surveyed_whole, error);
    if (index < 0)
        return false;
    add_new_fields(records);
    Field *field = field_at(records, index);
    if (field->possible == AS_ANYTHING)
        field->possible = AS_TEXT;
    if (!is_readable(field))
        return sc_bad_input(error, "%s: %s %s", reader->name, sc_names_at(records->names, index),
                            UNREADABLE);
    field->selected = true;
    Selection selection = {index, g_byte_array_sized_new(1),
                           g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    g_array_append_val(records->selections, selection);
    return true;
}

static void warn_of_unread_batches(ScReader *reader)
{
    const Records *records = reader->state;
    bool reads_raw = false, has_batches = false;
    for (guint i = 0; i < records->fields->len; i++) {
        const Field *field = field_at(records, (int)i);
        reads_raw |= is_raw(field) && field->selected;
        has_batches |= is_raw(field) && field->several_strings;
    }
    if (has_batches && !reads_raw && reader->config->samples_per_record == 0)
        sc_reader_warn(
            reader,
            "each record is taken as one sample; if it holds a batch, set data.samples_per_record");
}

bool sc_tfrecord_start(ScReader *reader, GError **error)
{
    static const ScReaderMethods methods = {next, place, progress, free_state};
    Records *records = reader->state = g_new0(Records, 1);
    reader->methods = &methods;
    records->names = sc_names_new();
    records->fields = g_array_new(FALSE, FALSE, sizeof(Field));
    records->tensors = g_ptr_array_new_with_free_func(free_message);
    records->selections = g_array_new(FALSE, FALSE, sizeof(Selection));
    g_array_set_clear_func(records->selections, clear_selection);

    bool whole = false;
    if (!survey(reader, &whole, error))
        return false;
    if (reader->lists_columns)
        list_columns(reader);
    for (guint i = 0; i < reader->columns->len; i++)
        if (!select_column(reader, i, whole, error))
            return false;
    warn_of_unread_batches(reader);
    return true;
}
