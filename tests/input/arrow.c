/* Arrow streams, built by hand from the format's specification. */
#include "sim/input/arrow.h"

#include "sim/base/caller.h"
#include "tests/input/reading.h"

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
} Column;

#define VALUES(Type, ...) g_memdup2((Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

/* Element i is null if bit i of `nulls` is set. */
static Column *column(const char *format, int length, uint8_t nulls, const void *first,
                      const void *second, Column *child)
{
    Column *made = g_new0(Column, 1);
    made->schema = (struct ArrowSchema){format, "items", .n_children = child != NULL,
                                        .children = VALUES(void *, child ? &child->schema : NULL)};
    made->array = (struct ArrowArray){
        length,
        __builtin_popcount(nulls),
        0,
        3,
        child != NULL,
        VALUES(const void *, nulls != 0 ? VALUES(uint8_t, ~nulls) : NULL, first, second),
        .children = VALUES(void *, child ? &child->array : NULL)};
    return made;
}

static Column *sliced(Column *whole, int offset)
{
    whole->array.offset = offset;
    whole->array.length -= offset;
    return whole;
}

static Column *encoded(Column *indices, Column *dictionary)
{
    indices->schema.dictionary = &dictionary->schema;
    indices->array.dictionary = &dictionary->array;
    return indices;
}

/* A stream that gives one record batch several times. */
static struct {
    Column *table;
    int batches, left, held;
    const char *failure;
} stream;

static void release_array(struct ArrowArray *array)
{
    stream.held--;
    array->release = NULL;
}

static int get_schema(G_GNUC_UNUSED struct ArrowArrayStream *self, struct ArrowSchema *schema)
{
    *schema = stream.table->schema;
    return 0;
}

static int get_next(G_GNUC_UNUSED struct ArrowArrayStream *self, struct ArrowArray *array)
{
    if (stream.left-- == 0)
        return stream.failure != NULL;
    *array = stream.table->array;
    array->release = release_array;
    stream.held++;
    return 0;
}

static const char *get_last_error(G_GNUC_UNUSED struct ArrowArrayStream *self)
{
    return stream.failure;
}

static void release_stream(G_GNUC_UNUSED struct ArrowArrayStream *self)
{
    stream.held--;
}

static const char *open_stream(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *path,
                               G_GNUC_UNUSED const char *const *columns,
                               struct ArrowArrayStream *opened)
{
    *opened = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, NULL};
    stream.left = stream.batches;
    stream.held++;
    return NULL;
}

static ScWorkload *workload_with(Column *items, int batches, const char *data_keys,
                                 const char *keys)
{
    static const ScCaller caller = {.open_stream = open_stream};
    stream.table = column("+s", (int)items->array.length, 0, NULL, NULL, items);
    stream.batches = batches;
    ScWorkload *workload = workload_for("arrow:test", data_keys, keys);
    workload->caller = &caller;
    return workload;
}

void use_arrow_lists(ScWorkload *workload, int rows, const int32_t *offsets, const int64_t *ids)
{
    Column *lists =
        column("+l", rows, 0, offsets, NULL, column("l", offsets[rows], 0, ids, NULL, NULL));
    const ScWorkload *model = workload_with(lists, 1, NULL, NULL);
    workload->caller = model->caller;
    workload->data.paths = model->data.paths;
}

static const char *text_of(Column *items, const char *keys)
{
    const char *text = read_all(workload_with(items, 1, NULL, keys)).text;
    ck_assert_int_eq(stream.held, 0);
    return text;
}

static Column *one_to_six(uint8_t nulls)
{
    return column("i", 6, nulls, VALUES(int32_t, 1, 2, 3, 4, 5, 6), NULL, NULL);
}

static Column *words(uint8_t nulls)
{
    return column("u", 3, nulls, VALUES(int32_t, 0, 1, 4, 5), "ab|cd", NULL);
}

START_TEST(numbers_are_exact_beside_nulls)
{
    ck_assert_str_eq(text_of(sliced(one_to_six(8), 2), NULL), "3;;5;6");
    ck_assert_str_eq(
        text_of(column("l", 3, 2, VALUES(int64_t, INT64_MAX, -1, (1L << 53) + 1), NULL, NULL),
                "out_of_range: mod"),
        "807;;993");
    ck_assert_str_eq(
        text_of(column("L", 1, 0, VALUES(uint64_t, UINT64_MAX), NULL, NULL), "out_of_range: mod"),
        "615");
    ck_assert_str_eq(text_of(sliced(column("b", 4, 8, VALUES(uint8_t, 4), NULL, NULL), 1), NULL),
                     "0;1;");
    ck_assert_str_eq(text_of(column("n", 2, 0, NULL, NULL, NULL), NULL), ";");
    assert_contains(text_of(column("g", 1, 0, VALUES(double, 1e17), NULL, NULL), NULL),
                    "arrow:test: row 0: column items: \"1e+17\" has lost");
    assert_contains(text_of(column("d:38,2", 0, 0, NULL, NULL, NULL), NULL), "cast it");
}

START_TEST(all_values_under_a_row_are_its_sample)
{
    const int32_t *offsets = VALUES(int32_t, 0, 1, 3, 3, 5);
    ck_assert_str_eq(text_of(column("+l", 4, 0, offsets, NULL, one_to_six(0)), NULL), "1;2 3;;4 5");
    ck_assert_str_eq(
        text_of(sliced(column("+l", 4, 2, offsets, NULL, sliced(one_to_six(16), 1)), 1), NULL),
        ";;6");
    ck_assert_str_eq(
        text_of(column("+L", 2, 0, VALUES(int64_t, 1, 2, 6), NULL, one_to_six(0)), NULL),
        "2;3 4 5 6");
    Column *pairs = column("+w:2", 3, 2, NULL, NULL, one_to_six(0));
    ck_assert_str_eq(text_of(pairs, "padding_id: 6"), "1 2;;5");
    ck_assert_str_eq(text_of(column("+l", 2, 0, offsets, NULL, pairs), NULL), "1 2;5 6");
    Column *structs = column("+s", 6, 1, NULL, NULL, one_to_six(0));
    ck_assert_str_eq(text_of(column("+l", 2, 0, offsets, NULL, structs), "column: items.items"),
                     ";2 3");
    ck_assert_str_eq(text_of(column("+w:3", 2, 0, NULL, NULL, one_to_six(2)),
                             "combiner: none, max_sequence_length: 3, weights: items"),
                     "1*1,_,3*3;4*4,5*5,6*6");
    assert_contains(
        text_of(column("+l", 2, 0, VALUES(int32_t, 0, 9, 2), NULL, one_to_six(0)), NULL),
        "out of order");
}

START_TEST(text_and_dictionaries_are_decoded)
{
    int a = hashed("a"), b = hashed("b"), c = hashed("c"), d = hashed("d");
    ck_assert_str_eq(text_of(words(4), "ids: text"), g_strdup_printf("%d;%d %d;", a, b, c));
    ck_assert_str_eq(text_of(column("+w:3", 1, 0, NULL, NULL, words(1)), "ids: text"),
                     g_strdup_printf("%d %d", hashed("b|c"), d));
    Column *indices = column("c", 4, 2, VALUES(int8_t, 2, 99, 0, 1), NULL, NULL);
    ck_assert_str_eq(text_of(encoded(indices, words(2)), "ids: text"),
                     g_strdup_printf("%d;;%d;", d, a));
    ck_assert_str_eq(text_of(encoded(indices, sliced(one_to_six(8), 2)), NULL), "5;;3;");
    assert_contains(text_of(encoded(indices, sliced(one_to_six(0), 4)), NULL), "out of range");
    const int32_t *views = VALUES(int32_t, 1, GINT32_TO_LE('7'), 0, 0, 13, 0, 0, 2);
    ck_assert_str_eq(text_of(column("vu", 2, 0, views, "..1|2|3|4|5|6|7", NULL), NULL),
                     "7;1 2 3 4 5 6 7");
}

START_TEST(a_job_may_keep_its_own_batches)
{
    ScWorkload *workload = workload_with(sliced(one_to_six(0), 5), 3, "whole_batches: true", NULL);
    g_autoptr(ScSource) source = sc_source_open(workload, NULL);
    int steps = 0;
    for (ScBatch *batch; (batch = sc_source_next(source, NULL)) != NULL; sc_batch_free(batch))
        steps += batch->real_samples == 1;
    ck_assert_int_eq(steps, 3);
    ck_assert_str_eq(
        read_all(workload_with(sliced(one_to_six(0), 4), 2, "whole_batches: true", NULL)).text,
        "5;6;5;6");
    assert_contains(read_all(workload_with(one_to_six(0), 1, "whole_batches: true", NULL)).text,
                    "has a batch of more than batch_size, 2 samples");
}

START_TEST(a_stream_that_fails_is_no_end_of_data)
{
    stream.failure = "the disk is gone";
    ck_assert_str_eq(text_of(one_to_six(0), NULL), "error: arrow:test: the disk is gone");
    stream.failure = NULL;
    assert_contains(text_of(one_to_six(0), "column: other"), "has no column \"other\"");
}

void add_arrow_tests(TCase *tests)
{
    tcase_add_test(tests, numbers_are_exact_beside_nulls);
    tcase_add_test(tests, all_values_under_a_row_are_its_sample);
    tcase_add_test(tests, text_and_dictionaries_are_decoded);
    tcase_add_test(tests, a_job_may_keep_its_own_batches);
    tcase_add_test(tests, a_stream_that_fails_is_no_end_of_data);
}
