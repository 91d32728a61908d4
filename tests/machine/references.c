/* Rows of a table that travel as references, against the same program moving every byte. */
#include "isa/assemble.h"
#include "tests/machine/fixture.h"

enum { ROW_BYTES = 64, ROWS = 32, BYTES = ROWS * ROW_BYTES, RESULT_BYTES = 4 * BYTES, CORES = 2 };

static int fills;

static void fill(const void *data G_GNUC_UNUSED, int core, uint64_t record, void *out)
{
    g_atomic_int_inc(&fills);
    for (int i = 0; i < ROW_BYTES / 4; i++)
        ((int32_t *)out)[i] = 100000 * core + 100 * (int)record + i + 1;
}

/* `body` is the first task. The second collects `stage`, `first` and `second` in `stage`. */
static void run(const char *machine, const char *body, bool race_free, uint8_t *results)
{
    g_autofree char *source = g_strdup_printf(
        "%s\n .hbm table, 2048, record=64, external\n .hbm first, 2048\n .hbm second, 2048\n"
        ".hbm third, 2048\n .spmem stage, 8192\n .spmem ids, 256\n"
        "main: task.one move, 0\n join\n sync\n task.one collect, 0\n halt\n"
        "move: coreid r1\n xor r1, r1, 1\n setvl r2, 64\n viota v0, 0\n vmul v0, v0, 11\n"
        "vand v0, v0, 31\n vst [ids], v0\n st [ids + 252], -1\n %s halt\n"
        "collect: copy [stage + 2048], [first], 2048, 0\n"
        "gather [stage + 4096], [second], [ids], 32, 64, 0\n"
        "gather [stage + 6144], [third], [ids], 32, 64, 0\n wait 0, 3\n ld r1, [stage]\n halt\n",
        race_free ? ".race_free" : "", body);
    Fixture fixture = fixture_run(machine, NULL, "main: halt\n");
    ScProgram *empty = fixture.program;
    fixture.program = sc_assemble_text("test.s", source, NULL, 0, &fixture.error);
    assert_no_error(fixture.error);
    ScRegion *regions[6] = {
        sc_machine_allocate(fixture.machine, &(ScRegionShape){BYTES, ROW_BYTES, .fill = fill})};
    for (int row = 0; row < ROWS; row += 3)
        sc_region_write(regions[0], row % CORES, (uint64_t)row * ROW_BYTES + 8, &row, sizeof row);
    fills = 0;
    sc_machine_run(fixture.machine, &(ScLaunch){.program = fixture.program, .regions = regions},
                   &fixture.error);
    assert_no_error(fixture.error);
    for (int core = 0; core < CORES; core++)
        memcpy(results + (size_t)core * RESULT_BYTES, fixture_spmem(fixture, core, 0, "stage"),
               RESULT_BYTES);
    fixture_free(fixture);
    sc_program_free(empty);
}

/* Mostly whole rows, so that references get far before something cuts one. */
static int random_bytes(GRand *random, int most_rows)
{
    int bytes = g_rand_int_range(random, 0, most_rows) * ROW_BYTES;
    return g_rand_int_range(random, 0, 6) == 0 ? bytes + 4 * g_rand_int_range(random, 1, 16)
                                               : bytes;
}

static void append_random_stream(GString *body, GRand *random)
{
    static const char *const far[] = {"first", "second"};
    const char *one = far[g_rand_boolean(random)], *other = far[g_rand_boolean(random)];
    int to = random_bytes(random, 8), from = random_bytes(random, 8);
    int bytes = random_bytes(random, 8), rows = g_rand_int_range(random, 0, 12);
    int ids = 4 * g_rand_int_range(random, 0, 65 - rows);
    int kind = g_rand_int_range(random, 0, 12);
    if (kind < 4)
        g_string_append_printf(body, "gather [stage + %d], [table], [ids + %d], %d, %d, 0\n", to,
                               ids, rows, kind == 0 ? 32 : ROW_BYTES);
    else if (kind < 6)
        g_string_append_printf(body, "copy [%s + %d], [stage + %d], %d, 0\n", one, to, from, bytes);
    else if (kind == 6)
        g_string_append_printf(body, "copy [%s + %d], [%s + %d], %d, 0\n", one, to, other, from,
                               bytes);
    else if (kind == 7)
        g_string_append_printf(body, "send [third + %d], [%s + %d], %d, r1, 0, -1\n", 2 * to,
                               rows % 2 == 0 ? "stage" : one, from, bytes);
    else if (kind == 8)
        g_string_append_printf(body, "%scopy [stage + %d], [%s + %d], %d, 0\n",
                               rows % 2 == 0 ? "stream.add\n" : "", to, one, from, bytes);
    else if (kind == 9)
        g_string_append_printf(body, "stream.add\n copy [%s + %d], [stage + %d], %d, 0\n", one, to,
                               from, bytes);
    else if (kind == 10)
        g_string_append_printf(body, "scatter [%s], [stage + %d], [ids + %d], %d, 64, 0\n", one,
                               from, ids, rows);
    else
        g_string_append_printf(body, "gather [stage + %d], [%s], [ids + %d], %d, %d, 0\n", to, one,
                               ids, rows, rows % 3 == 0 ? 16 : ROW_BYTES);
    g_string_append(body, "wait 0, 1\n");
}

START_TEST(any_streams_give_the_values_that_moving_every_byte_gives)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    const char *machine = _i % 2 == 0 ? "chips=2 tiles=1" : "sparsecores_per_chip=2 tiles=1";
    for (int trial = 0; trial < 40; trial++) {
        g_autoptr(GString) body = g_string_new(NULL);
        for (int i = 0; i < 30; i++)
            append_random_stream(body, random);
        if (trial % 8 == 0)
            g_string_append(body, "ld r3, [stage + 128]\n st [stage + 1900], r3\n");
        uint8_t expected[CORES * RESULT_BYTES], actual[CORES * RESULT_BYTES];
        run(machine, body->str, false, expected);
        run(machine, body->str, true, actual);
        ck_assert_msg(memcmp(actual, expected, sizeof actual) == 0, "%.1800s", body->str);
    }
}
END_TEST

START_TEST(a_row_that_is_overwritten_unseen_is_never_fetched)
{
    const char *body = ".again: gather [stage], [table], [ids], 8, 64, 0\n wait 0, 1\n"
                       "send [third], [stage], 512, r1, 0, -1\n wait 0, 1\n"
                       "add r5, r5, 1\n blt r5, 100, .again\n";
    uint8_t results[CORES * RESULT_BYTES];
    run("chips=2 tiles=1", body, false, results);
    int all = fills;
    run("chips=2 tiles=1", body, true, results);
    ck_assert_int_eq(fills, 2 * all / 100); /* the last round's, in `stage` and from `third` */
}
END_TEST

void add_reference_tests(Suite *suite)
{
    TCase *references = test_case(suite, "references");
    tcase_add_loop_test(references, any_streams_give_the_values_that_moving_every_byte_gives, 0, 4);
    tcase_add_test(references, a_row_that_is_overwritten_unseen_is_never_fetched);
}
