/* npy, npz and TFRecord. data/README.md describes the files. */
#include "sim/input/npy.h"
#include "tests/input/reading.h"

typedef struct {
    const char *file;
    const char *data_keys, *feature_keys;
    const char *expected; /* the samples, or a part of the message */
} Case;

static const char CLEAN[] = "1 2 3;4;;5 6;7 7 99";
static const char WEIGHTED[] = "1*0.5 2*1 3*1.5;4*2;;5*2.5 6*3;7*3.5 7*3.5 99*49.5";

static const Case forms[] = {
    {"padded.npy", NULL, "padding_id: 0", CLEAN},
    {"padded.npy", NULL, NULL, "1 2 3;4 0 0;0 0 0;5 6 0;7 7 99"},
    {"padded.npy", NULL, "column: 2", "2;0;0;6;7"},
    {"types.npz", NULL, "column: 'fortran:2-3'", "2 3;0 0;0 0;6 0;7 99"},
    {"ragged.npz", NULL, NULL, CLEAN},
    {"ragged.npz", NULL, "weights: items_weights", WEIGHTED},
    {"ragged.npz", NULL, "column: User", "10;11;12;13;14"},
    {"ragged.npz", NULL, "column: 4", "10;11;12;13;14"},
    {"zip64.npz", NULL, "padding_id: 0", CLEAN},
    {"cuts.npz", NULL, "column: a", CLEAN},
    {"cuts.npz", NULL, "column: values", CLEAN},
    {"cuts.npz", NULL, "column: b, offsets: starts", CLEAN},
    {"cuts.npz", NULL, "column: huge, out_of_range: mod", "615;808;5"},
    {"cuts.npz", NULL, "column: huge, padding_id: -1, out_of_range: drop", ";;5"},
    {"cuts.npz", NULL, "column: 'cube:4-6'", "3 4 5;15 16 17"},
    {"cuts.npz", "group_by: b", "column: b", "1;2;3;4;5;6;7;99"},
    {"samples.tfrecord", NULL, NULL, CLEAN},
    {"samples.tfrecord", NULL, "weights: items_weights", WEIGHTED},
    {"batches.tfrecord", NULL, "padding_id: 0", CLEAN},
    {"batches.tfrecord", NULL, "column: clicked", "1 1 1;1 1"},
    {"flat_batches.tfrecord", NULL, "padding_id: 0", CLEAN},
    {"unsized_batch.tfrecord", "samples_per_record: 5", "padding_id: 0", CLEAN},
};

static const Case mistakes[] = {
    {"padded.npy", NULL, "column: 4", "has no column 4: its rows have 3 values"},
    {"padded.npy", NULL, "offsets: x", "`offsets` needs an npz"},
    {"ragged.npz", NULL, "column: basket", "no column \"basket\"\n  it has \"items\""},
    {"ragged.npz", NULL, "column: dense", "row 0: column dense: \"0.25\" is not a whole number"},
    {"cuts.npz", NULL, "column: huge", "ID 18446744073709551615 is out of range"},
    {"cuts.npz", NULL, "column: b, offsets: falling", "row 1 ends before it starts"},
    {"cuts.npz", NULL, "column: b, offsets: a_values", "offsets must start at 0"},
    {"cuts.npz", NULL, "column: short, offsets: a_lengths", "or after the 3 values"},
    {"cuts.npz", NULL, "column: b, weights: short", "b has 9 samples, but short has 3"},
    {"cuts.npz", NULL, "column: scalar", "is a single number"},
    {"cuts.npz", NULL, "column: objects", "holds pickled Python objects"},
    {"samples.tfrecord", NULL, "column: basket", "no column \"basket\"\n  it has \""},
    {"samples.tfrecord", NULL, "column: genre", "record 2: column genre: \"drama\" is not"},
    {"four_arrays_in_one.npy", NULL, NULL, "goes on after its first array"},
    {"ids_as_float16.npy", NULL, "out_of_range: mod", "has lost its last digits"},
    {"unused_binary_feature.tfrecord", NULL, "column: emb", "set data.raw_type"},
    {"unsized_batch.tfrecord", NULL, NULL, "set data.samples_per_record"},
    {"unsized_batch.tfrecord", "samples_per_record: 4", NULL, "values of items do not divide"},
};

static const char *read_case(const Case *test)
{
    return read_all(workload_for(fixture(test->file), test->data_keys, test->feature_keys)).text;
}

START_TEST(each_form_gives_the_clean_result)
{
    ck_assert_str_eq(read_case(&forms[_i]), forms[_i].expected);
}

START_TEST(each_mistake_is_named)
{
    assert_contains(read_case(&mistakes[_i]), mistakes[_i].expected);
}

START_TEST(every_type_and_order_gives_the_same_values)
{
    static const int32_t padded[] = {1, 2, 3, 4, 0, 0, 0, 0, 0, 5, 6, 0, 7, 7, 99};
    GError *error = NULL;
    GPtrArray *arrays = sc_npz_load(fixture("types.npz"), SC_NPY_I32, &error);
    assert_no_error(error);
    ck_assert_uint_eq(arrays->len, 22);
    for (guint i = 0; i < arrays->len; i++) {
        const ScArray *array = arrays->pdata[i];
        ck_assert_str_eq(sc_array_shape_text(array), "[5, 3]");
        ck_assert_mem_eq(array->data, padded, sizeof padded);
        char *keys = g_strdup_printf("column: %s, padding_id: 0", array->name);
        ck_assert_str_eq(read_all(workload_for(fixture("types.npz"), NULL, keys)).text, CLEAN);
    }
}

START_TEST(strings_of_a_record_are_text_ids)
{
    Reading reading =
        read_all(workload_for(fixture("samples.tfrecord"), NULL, "column: genre, ids: text"));
    int drama = hashed("drama");
    ck_assert_str_eq(reading.text,
                     g_strdup_printf(";%d;%d %d;;%d", drama, drama, hashed("war"), drama));
}

START_TEST(only_what_is_read_makes_a_record_a_batch)
{
    const char *file = fixture("unused_binary_feature.tfrecord");
    ck_assert_uint_eq(read_all(workload_for(file, NULL, "column: x")).counts.samples, 256);
    ck_assert_uint_eq(
        read_all(workload_for(file, "raw_type: bytes", "column: emb, ids: text")).counts.lookups,
        256);
    assert_contains(
        read_all(workload_for(fixture("batches.tfrecord"), NULL, "column: clicked")).warnings,
        "if it holds a batch, set data.samples_per_record");
}

/* Every byte of a TFRecord file is under a checksum. */
START_TEST(no_damaged_record_is_read)
{
    char *bytes;
    gsize size;
    ck_assert(g_file_get_contents(fixture("batches.tfrecord"), &bytes, &size, NULL));
    ScWorkload *workload = workload_for("d", NULL, NULL);
    for (gsize i = 12; i < size; i += 3) {
        bytes[i] ^= 1;
        test_write_bytes("d", bytes, size);
        assert_contains(read_all(workload).text, "checksum");
        bytes[i] ^= 1;
    }
    test_write_bytes("d", bytes, size - 1);
    assert_contains(read_all(workload).text, "record 2 is cut short");
}

START_TEST(damaged_arrays_are_refused)
{
    char *bytes;
    gsize size;
    ck_assert(g_file_get_contents(fixture("padded.npy"), &bytes, &size, NULL));
    ScWorkload *workload = workload_for("d", NULL, NULL);
    test_write_bytes("d", bytes, size - 1);
    assert_contains(read_all(workload).text, "is cut short");
    *strchr(bytes + 10, ')') = 'x';
    test_write_bytes("d", bytes, size);
    assert_contains(read_all(workload).text, "the npy header is damaged");

    ck_assert(g_file_get_contents(fixture("ragged.npz"), &bytes, &size, NULL));
    test_write_bytes("d", bytes, size / 2);
    assert_contains(read_all(workload).text, "damaged or cut short");
    *(char *)memmem(bytes, size, "\x63\0\0\0\0\0\0\0", 8) = 98;
    test_write_bytes("d", bytes, size);
    assert_contains(read_all(workload).text, "CRC");
}

static ScArray *random_array(const char *name, ScNpyType type, int64_t rows, int64_t width)
{
    ScArray *array = sc_array_new(name, type, 2, (int64_t[]){rows, width});
    GRand *random = g_rand_new_with_seed(1);
    for (int64_t i = 0; i < array->count; i++) {
        if (type == SC_NPY_I64)
            ((int64_t *)array->data)[i] = g_rand_int_range(random, 0, 1000);
        else
            ((float *)array->data)[i] = (float)g_rand_double(random);
    }
    return array;
}

START_TEST(written_arrays_read_back)
{
    GPtrArray *arrays = g_ptr_array_new();
    g_ptr_array_add(arrays, random_array("größe", SC_NPY_I64, 3000, 7));
    g_ptr_array_add(arrays, random_array("none", SC_NPY_F32, 0, 4));
    g_ptr_array_add(arrays, sc_array_new("scalar", SC_NPY_I64, 0, NULL));
    GError *error = NULL;
    FILE *file = fopen(test_path("a.npz"), "wb");
    ck_assert(sc_npz_write(file, arrays, &error));
    ck_assert_int_eq(fclose(file), 0);

    GPtrArray *loaded = sc_npz_load(test_path("a.npz"), SC_NPY_AS_STORED, &error);
    assert_no_error(error);
    ck_assert_uint_eq(loaded->len, arrays->len);
    for (guint i = 0; i < loaded->len; i++) {
        const ScArray *one = arrays->pdata[i], *other = loaded->pdata[i];
        ck_assert_str_eq(one->name, other->name);
        ck_assert_str_eq(sc_array_shape_text(one), sc_array_shape_text(other));
        ck_assert_int_eq(memcmp(one->data, other->data, one->count * sc_npy_type_bytes(one->type)),
                         0);
    }
}

START_TEST(loading_loses_no_integer)
{
    FILE *file = fopen(test_path("a.npy"), "wb");
    sc_npy_write(file, random_array(NULL, SC_NPY_F32, 2, 2));
    ck_assert_int_eq(fclose(file), 0);
    GError *error = NULL;
    ck_assert_ptr_null(sc_npy_load(test_path("a.npy"), SC_NPY_I32, &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "which is no int32");
}

/* Large enough for several chunks, and in Fortran order for several blocks of rows. */
START_TEST(long_arrays_stream_in_either_order)
{
    enum { ROWS = 30011, WIDTH = 7 };
    bool fortran = _i == 1;
    ScArray *array = random_array(NULL, SC_NPY_I64, ROWS, WIDTH);
    char *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    sc_npy_write(file, array);
    ck_assert_int_eq(fclose(file), 0);
    if (fortran)
        memcpy(strstr(bytes + 10, "False"), (char[]){'T', 'r', 'u', 'e', ' '}, 5);
    ScWorkload *workload = workload_for(test_write_bytes("a.npy", bytes, size), NULL, NULL);
    workload->batch_size = 4096;

    GString *expected = g_string_new(NULL);
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < WIDTH; i++)
            g_string_append_printf(
                expected, "%d%c",
                (int)((int64_t *)array->data)[fortran ? i * ROWS + row : row * WIDTH + i],
                i + 1 < WIDTH ? ' ' : ';');
    g_string_truncate(expected, expected->len - 1);
    ck_assert_int_eq(strcmp(read_all(workload).text, expected->str), 0);
}

void add_binary_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_form_gives_the_clean_result, 0, G_N_ELEMENTS(forms));
    tcase_add_loop_test(tests, each_mistake_is_named, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, every_type_and_order_gives_the_same_values);
    tcase_add_test(tests, strings_of_a_record_are_text_ids);
    tcase_add_test(tests, only_what_is_read_makes_a_record_a_batch);
    tcase_add_test(tests, no_damaged_record_is_read);
    tcase_add_test(tests, damaged_arrays_are_refused);
    tcase_add_test(tests, written_arrays_read_back);
    tcase_add_test(tests, loading_loses_no_integer);
    tcase_add_loop_test(tests, long_arrays_stream_in_either_order, 0, 2);
}
