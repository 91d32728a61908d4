/* The example programs against plain C, under every check: on 8 and 16 lanes, and at sizes that
 * leave tiles empty, vectors short and rows longer than a vector. */
#include <math.h>
#include <stdlib.h>

#include "tests/kernel/cases.h"

static const struct {
    const char *preset;
    int size;
} shapes[] = {{"v5p", 9}, {"v5p", 2501}, {"7x", 37}, {"7x", 4099}, {"v4", 1024}};

enum { MOST = 8192 };

/* `program` is the rest of the `program:` section. */
static G_GNUC_PRINTF(3, 4) const ScResult *run_example(int shape, const char *name,
                                                       const char *program, ...)
{
    va_list arguments;
    va_start(arguments, program);
    g_autofree char *rest = g_strdup_vprintf(program, arguments);
    va_end(arguments);
    g_autofree char *yaml =
        g_strdup_printf("machine: {preset: %s, sparsecores_per_chip: 1, devices_per_chip: 1}\n"
                        "program: {path: '%s/%s.s', %s}",
                        shapes[shape].preset, test_source_path("workloads/kernels"), name, rest);
    const ScRunOptions options = {.threads = 1, .values = &(ScValueSink){0}};
    const ScResult *result = simulate(test_write("example.yaml", yaml), &options, ALL_CHECKS, NULL);
    assert_no_error(result->error);
    return result;
}

/* In the order of the workload's buffers. */
static const void *buffer(const ScResult *result, int number)
{
    return ((const ScArray *)result->code.arrays->pdata[number])->data;
}

static void draw_integers(const char *file, int32_t *values, int count, int32_t low, int32_t high)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(file) + (guint)count);
    for (int i = 0; i < count; i++)
        values[i] = g_rand_int_range(random, low, high);
    write_npy(file, SC_NPY_I32, values, count);
}

static void draw_floats(const char *file, float *values, int count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(file) + (guint)count);
    for (int i = 0; i < count; i++)
        values[i] = (float)g_rand_double_range(random, -1, 1);
    write_npy(file, SC_NPY_F32, values, count);
}

/* Rows of 0 to 3 entries, and now and then 300. Returns how many entries there are. */
static int draw_row_starts(int32_t *starts, int rows)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint)rows);
    starts[0] = 0;
    for (int row = 0; row < rows; row++)
        starts[row + 1] = starts[row] + (row % 1500 == 2 ? 300 : g_rand_int_range(random, 0, 4));
    write_npy("starts.npy", SC_NPY_I32, starts, rows + 1);
    ck_assert_int_le(starts[rows], MOST);
    return starts[rows];
}

START_TEST(histogram)
{
    int count = shapes[_i].size;
    int bins = count / 3;
    int32_t values[MOST];
    int32_t counts[MOST] = {0};
    draw_integers("values.npy", values, count, -2, bins + 2);
    for (int i = 0; i < count; i++)
        if (values[i] >= 0 && values[i] < bins)
            counts[values[i]]++;
    const ScResult *result = run_example(
        _i, "histogram",
        "constants: {COUNT: %d, BINS: %d}, buffers: {counts: {dtype: i32}, values: values.npy}",
        count, bins);
    ck_assert_mem_eq(buffer(result, 0), counts, bins * sizeof *counts);
}
END_TEST

START_TEST(sparse_matrix_times_vector)
{
    enum { COLUMNS = 77 };
    int rows = shapes[_i].size;
    int32_t starts[MOST];
    int32_t columns[MOST];
    float values[MOST];
    float x[COLUMNS];
    int nonzeros = draw_row_starts(starts, rows);
    draw_integers("columns.npy", columns, nonzeros, 0, COLUMNS);
    draw_floats("values.npy", values, nonzeros);
    draw_floats("x.npy", x, COLUMNS);
    const ScResult *result =
        run_example(_i, "spmv",
                    "constants: {ROWS: %d, COLUMNS: %d, NONZEROS: %d}, buffers: {y: {dtype: f32}, "
                    "row_starts: starts.npy, columns: columns.npy, values: values.npy, x: x.npy}",
                    rows, COLUMNS, nonzeros);
    const float *y = buffer(result, 0);
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        double magnitude = 0;
        for (int i = starts[row]; i < starts[row + 1]; i++) {
            sum += (double)values[i] * x[columns[i]];
            magnitude += fabs((double)values[i] * x[columns[i]]);
        }
        if (!(fabs(y[row] - sum) <= 1e-5 * magnitude))
            ck_abort_msg("row %d is %g, not %g", row, y[row], sum);
    }
}
END_TEST

START_TEST(stream_compaction)
{
    int count = shapes[_i].size;
    float values[MOST];
    float kept[MOST] = {0};
    draw_floats("values.npy", values, count);
    int total = 0;
    for (int i = 0; i < count; i++)
        if (values[i] > -0.25F)
            kept[total++] = values[i];
    const ScResult *result =
        run_example(_i, "compact",
                    "constants: {COUNT: %d, THRESHOLD: -0.25}, "
                    "buffers: {kept: {dtype: f32}, total: {dtype: i32}, values: values.npy}",
                    count);
    ck_assert_mem_eq(buffer(result, 0), kept, count * sizeof *kept);
    ck_assert_int_eq(*(const int32_t *)buffer(result, 1), total);
}
END_TEST

static int falling(const void *a, const void *b)
{
    return (*(const int32_t *)a < *(const int32_t *)b) -
           (*(const int32_t *)a > *(const int32_t *)b);
}

START_TEST(top_k)
{
    int count = shapes[_i].size;
    int k = g_str_equal(shapes[_i].preset, "7x") ? 16 : 7;
    int32_t keys[MOST];
    draw_integers("keys.npy", keys, count, -count, count / 4);
    const ScResult *result =
        run_example(_i, "top_k",
                    "constants: {COUNT: %d, K: %d}, "
                    "buffers: {largest: {dtype: i32}, positions: {dtype: i32}, keys: keys.npy}",
                    count, k);
    const int32_t *largest = buffer(result, 0);
    const int32_t *positions = buffer(result, 1);
    for (int i = 0; i < k; i++) {
        ck_assert_int_eq(keys[positions[i]], largest[i]);
        for (int j = 0; j < i; j++)
            ck_assert_int_ne(positions[i], positions[j]);
    }
    qsort(keys, count, sizeof *keys, falling);
    ck_assert_mem_eq(largest, keys, k * sizeof *keys);
}
END_TEST

static int rising_unsigned(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

START_TEST(sort_across_tiles)
{
    int count = shapes[_i].size;
    int32_t keys[MOST];
    draw_integers("keys.npy", keys, count, _i % 2 == 0 ? INT32_MIN : -50,
                  _i % 2 == 0 ? INT32_MAX : 500);
    qsort(keys, count, sizeof *keys, rising_unsigned);
    const ScResult *result =
        run_example(_i, "sort", "constants: {COUNT: %d}, buffers: {keys: keys.npy}", count);
    ck_assert_mem_eq(buffer(result, 0), keys, count * sizeof *keys);
}
END_TEST

START_TEST(breadth_first_level)
{
    enum { LEVEL = 2 };
    int vertices = shapes[_i].size;
    int32_t starts[MOST];
    int32_t neighbours[MOST];
    int32_t levels[MOST];
    int edges = draw_row_starts(starts, vertices);
    draw_integers("neighbours.npy", neighbours, edges, 0, vertices);
    draw_integers("levels.npy", levels, vertices, 0, LEVEL + 1);
    levels[2] = LEVEL; /* the vertex with many edges */
    write_npy("levels.npy", SC_NPY_I32, levels, vertices);
    for (int vertex = 0; vertex < vertices; vertex++)
        for (int i = starts[vertex]; i < starts[vertex + 1] && levels[vertex] == LEVEL; i++)
            if (levels[neighbours[i]] == 0)
                levels[neighbours[i]] = LEVEL + 1;
    const ScResult *result = run_example(
        _i, "bfs",
        "constants: {VERTICES: %d, EDGES: %d}, arguments: [%d], "
        "buffers: {levels: levels.npy, row_starts: starts.npy, neighbours: neighbours.npy}",
        vertices, edges, LEVEL);
    ck_assert_mem_eq(buffer(result, 0), levels, vertices * sizeof *levels);
}
END_TEST

static const char *const names[] = {"histogram", "spmv", "compact", "top_k", "sort", "bfs"};

START_TEST(its_workload_verifies)
{
    g_autofree char *path = g_strdup_printf("workloads/kernels/%s.yaml", names[_i]);
    const ScRunOptions options = {.threads = 1, .verify = true};
    const ScResult *result = simulate(test_source_path(path), &options, NULL);
    assert_no_error(result->error);
    ck_assert_uint_gt(result->verification.activations, 0);
}
END_TEST

void add_example_tests(TCase *tests)
{
    const TTest *const against_c[] = {histogram, sparse_matrix_times_vector, stream_compaction,
                                      top_k,     sort_across_tiles,          breadth_first_level};
    for (size_t i = 0; i < G_N_ELEMENTS(against_c); i++)
        tcase_add_loop_test(tests, against_c[i], 0, G_N_ELEMENTS(shapes));
    tcase_add_loop_test(tests, its_workload_verifies, 0, G_N_ELEMENTS(names));
}
