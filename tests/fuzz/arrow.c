/* The input's bytes choose a column's nesting, slices, nulls and values. Each buffer is allocated
 * at its exact size, and the reader must give the IDs that were put in. */
#include "sim/input/arrow.h"

#include <string.h>

#include "sim/base/caller.h"
#include "sim/input/source.h"
#include "tests/fuzz/targets.h"

enum { MAX_DEPTH = 4, MAX_ROWS = 8 };

typedef struct {
    struct ArrowSchema schema, *child_schema;
    struct ArrowArray array, *child_array;
    const void *buffers[3];
    char **expected; /* per element: its IDs, each followed by a space */
} Column;

static struct {
    const uint8_t *at, *end;
    GPtrArray *memory;
    Column *table;
    bool given;
} input;

static int choose(int bound)
{
    return input.at < input.end ? *input.at++ % bound : 0;
}

static void *keep(void *memory)
{
    g_ptr_array_add(input.memory, memory);
    return memory;
}

static void *allocate(size_t size)
{
    return keep(g_malloc0(size));
}

static Column *make_column(int length, int depth);

static void make_numbers(Column *column, int count, int bound)
{
    static const char *const formats[] = {"c", "S", "i", "L"};
    int type = choose(G_N_ELEMENTS(formats));
    uint8_t *values = allocate((size_t)count << type);
    column->schema.format = formats[type];
    column->buffers[1] = values;
    for (int i = 0; i < count; i++) {
        values[i << type] = (uint8_t)choose(bound);
        column->expected[i] = keep(g_strdup_printf("%d ", values[i << type]));
    }
}

static void make_text(Column *column, int count)
{
    int32_t *offsets = allocate((count + 1) * sizeof(int32_t));
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        int id = choose(256);
        g_string_append_printf(bytes, "%d", id);
        offsets[i + 1] = (int32_t)bytes->len;
        column->expected[i] = keep(g_strdup_printf("%d ", id));
    }
    column->schema.format = "u";
    column->buffers[1] = offsets;
    column->buffers[2] = keep(g_memdup2(bytes->str, bytes->len));
}

static void make_dictionary(Column *column, int count)
{
    int size = 1 + choose(4);
    Column *values = make_column(size, MAX_DEPTH + 1);
    make_numbers(column, count, size);
    column->schema.dictionary = &values->schema;
    column->array.dictionary = &values->array;
    for (int i = 0; i < count; i++)
        column->expected[i] = values->expected[column->expected[i][0] - '0'];
}

static void make_nested(Column *column, int count, int depth)
{
    static const char *const formats[] = {"+s", "+w:2", "+l", "+L"};
    int type = depth == 0 ? 0 : choose(G_N_ELEMENTS(formats));
    int64_t *offsets = allocate((count + 1) * sizeof(int64_t));
    int32_t *narrow = allocate((count + 1) * sizeof(int32_t));
    for (int i = 0; i <= count; i++)
        offsets[i] = narrow[i] =
            type < 2 ? i * (type + 1) : (i > 0 ? narrow[i - 1] : 0) + choose(4);
    Column *child = make_column(narrow[count], depth + 1);
    column->schema.format = formats[type];
    column->schema.n_children = column->array.n_children = 1;
    column->child_schema = &child->schema;
    column->child_array = &child->array;
    column->buffers[1] = type == 2 ? (void *)narrow : type == 3 ? offsets : NULL;
    for (int i = 0; i < count; i++) {
        GString *ids = g_string_new(NULL);
        for (int j = narrow[i]; j < narrow[i + 1]; j++)
            g_string_append(ids, child->expected[j]);
        column->expected[i] = keep(g_string_free(ids, FALSE));
    }
}

static Column *make_column(int length, int depth)
{
    Column *column = allocate(sizeof(Column));
    int offset = choose(3), count = offset + length;
    int kind = depth == 0 ? 3 : choose(depth < MAX_DEPTH ? 6 : depth == MAX_DEPTH ? 3 : 2);
    column->schema = (struct ArrowSchema){.name = "x", .children = &column->child_schema};
    column->array = (struct ArrowArray){
        length, -1, offset, 3, .buffers = column->buffers, &column->child_array};
    column->expected = allocate((count + 1) * sizeof(char *));
    if (kind == 0)
        make_numbers(column, count, 128);
    else if (kind == 1)
        make_text(column, count);
    else if (kind == 2)
        make_dictionary(column, count);
    else
        make_nested(column, count, depth);
    uint8_t *valid = choose(2) == 1 ? allocate((count + 7) / 8) : NULL;
    for (int i = 0; valid != NULL && i < count; i++) {
        if (choose(4) == 1)
            column->expected[i] = "";
        else
            valid[i / 8] |= 1 << i % 8;
    }
    column->buffers[0] = valid;
    column->expected += offset;
    return column;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static int get_schema(G_GNUC_UNUSED struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    *schema = input.table->schema;
    return 0;
}

static int get_next(G_GNUC_UNUSED struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    *array = input.table->array;
    array->release = input.given ? NULL : release_array;
    input.given = true;
    return 0;
}

static const char *open_stream(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *path,
                               G_GNUC_UNUSED const char *const *columns,
                               struct ArrowArrayStream *stream)
{
    *stream = (struct ArrowArrayStream){.get_schema = get_schema, .get_next = get_next};
    return NULL;
}

void fuzz_arrow(const char *data, size_t size)
{
    static const ScCaller caller = {.open_stream = open_stream};
    static const char text[] = "{machine: v5p, batch_size: 8, data: 'arrow:x', tables: [{name: t, "
                               "vocab: 256, width: 8}], features: [{name: t, column: 1}]}";
    static ScWorkload *workload;
    if (workload == NULL) {
        g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(text, -1, "fuzz.yaml", NULL);
        workload = sc_workload_new(document, NULL, NULL);
        workload->caller = &caller;
    }
    input.memory = g_ptr_array_new_with_free_func(g_free);
    input.at = (const uint8_t *)data;
    input.end = input.at + size;
    input.given = false;
    input.table = make_column(1 + choose(MAX_ROWS), 0);

    g_autoptr(GError) error = NULL;
    g_autoptr(ScSource) source = sc_source_open(workload, &error);
    g_autoptr(ScBatch) batch = source != NULL ? sc_source_next(source, &error) : NULL;
    g_assert_no_error(error);
    g_assert_true(batch != NULL && batch->real_samples == input.table->array.length);
    for (int64_t row = 0; row < batch->real_samples; row++) {
        g_autoptr(GString) ids = g_string_new(NULL);
        for (uint32_t i = batch->features->offsets[row]; i < batch->features->offsets[row + 1]; i++)
            g_string_append_printf(ids, "%d ", batch->features->ids[i]);
        g_assert_cmpstr(ids->str, ==, input.table->expected[row]);
    }
    g_ptr_array_unref(input.memory);
}
