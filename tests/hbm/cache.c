/* The row cache against a textbook simulation, which keeps each set as a list and knows no time. */
#include <math.h>

#include "sim/machine/memory/hbm.h"
#include "tests/hbm/suites.h"

enum { MAX_SETS = 64, MAX_WAYS = 8, LINE_BYTES = 128 };

typedef struct {
    ScCachePolicy policy;
    int sets, ways;
    struct {
        int count;
        uint64_t lines[MAX_WAYS];
        int predictions[MAX_WAYS];
    } contents[MAX_SETS];
    uint64_t lookups, hits;
} Textbook;

/* The list runs from the next victim to the newest line. */
static bool use_list(Textbook *cache, uint64_t line)
{
    uint64_t *lines = cache->contents[line % cache->sets].lines;
    int *count = &cache->contents[line % cache->sets].count;
    int at = 0;
    while (at < *count && lines[at] != line)
        at++;
    bool hit = at < *count;
    if (hit && cache->policy == SC_CACHE_FIFO)
        return true;
    if (hit || *count == cache->ways) {
        at = hit ? at : 0;
        memmove(lines + at, lines + at + 1, (size_t)(--*count - at) * sizeof *lines);
    }
    lines[(*count)++] = line;
    return hit;
}

static bool use_predictions(Textbook *cache, uint64_t line)
{
    uint64_t *lines = cache->contents[line % cache->sets].lines;
    int *predictions = cache->contents[line % cache->sets].predictions;
    int *count = &cache->contents[line % cache->sets].count;
    for (int way = 0; way < *count; way++) {
        if (lines[way] == line) {
            predictions[way] = 0;
            return true;
        }
    }
    int victim = *count < cache->ways ? (*count)++ : -1;
    while (victim < 0) {
        for (int way = cache->ways - 1; way >= 0; way--)
            victim = predictions[way] == 3 ? way : victim;
        for (int way = 0; victim < 0 && way < cache->ways; way++)
            predictions[way]++;
    }
    lines[victim] = line;
    predictions[victim] = 2;
    return false;
}

static void gather(Textbook *cache, uint64_t address, uint64_t bytes)
{
    for (uint64_t line = address / LINE_BYTES; line * LINE_BYTES < address + bytes; line++) {
        cache->lookups++;
        cache->hits += (cache->policy == SC_CACHE_SRRIP ? use_predictions : use_list)(cache, line);
    }
}

static ScMemoryPort *new_memory(ScCachePolicy policy, int64_t sets, int64_t ways)
{
    ScMachineConfig machine = preset_machine("v5p");
    machine.cache = (ScCacheConfig){sets * ways * LINE_BYTES, ways, LINE_BYTES, policy, 10, 1280};
    return sc_memory_new(&machine, sc_hbm_port(sc_hbm_new(&machine.hbm)));
}

static ScChipCounters finish(ScMemoryPort *port)
{
    ScChipCounters counters = {0};
    sc_memory_count(port, &counters);
    sc_memory_free(port);
    return counters;
}

START_TEST(hits_equal_the_textbooks)
{
    static const ScCachePolicy policies[] = {SC_CACHE_LRU, SC_CACHE_FIFO, SC_CACHE_SRRIP};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    Textbook textbook = {policies[_i % 3], g_rand_int_range(random, 1, MAX_SETS + 1),
                         .ways = g_rand_int_range(random, 1, MAX_WAYS + 1)};
    ScMemoryPort *port = new_memory(textbook.policy, textbook.sets, textbook.ways);
    uint32_t row_bytes = 32 * g_rand_int_range(random, 1, 12);
    for (ScPicos i = 0; i < 5000; i++) {
        int32_t row = (int32_t)pow(3000, g_rand_double(random));
        gather(&textbook, (uint64_t)row * row_bytes, row_bytes);
        port->access_rows(port, SC_MEMORY_GATHER,
                          &(ScMemoryRows){i * 1000, 0, 0, &row, 1, row_bytes});
        sc_memory_access(port, SC_MEMORY_WRITE, i * 1000, g_rand_int_range(random, 0, 1 << 20), 4);
    }
    ScChipCounters counters = finish(port);
    ck_assert_uint_gt(textbook.hits, 0);
    ck_assert_uint_eq(counters.cache_lookups, textbook.lookups);
    ck_assert_uint_eq(counters.cache_hits, textbook.hits);
    ck_assert_uint_eq(counters.hbm_read_bytes, (textbook.lookups - textbook.hits) * LINE_BYTES);
}
END_TEST

/* Of lines that are used in turn, LRU keeps none. Random replacement with room for half of them
 * keeps the share h that solves h = exp(-2 (1 - h)). */
START_TEST(random_replacement_follows_its_closed_form)
{
    ScMemoryPort *port = new_memory(SC_CACHE_RANDOM, 1, 256);
    for (ScPicos i = 0; i < 100000; i++)
        sc_memory_access(port, SC_MEMORY_GATHER, i * 1000, i % 512 * LINE_BYTES, LINE_BYTES);
    ck_assert_double_eq_tol((double)finish(port).cache_hits / 100000, 0.2032, 0.01);
}
END_TEST

START_TEST(a_hit_waits_for_the_port_and_for_its_fill)
{
    ScMemoryPort *port = new_memory(SC_CACHE_LRU, 4, 4);
    ScPicos missed = sc_memory_access(port, SC_MEMORY_GATHER, 0, 0, LINE_BYTES);
    ck_assert_int_gt(missed, 30000);
    ck_assert_int_eq(sc_memory_access(port, SC_MEMORY_GATHER, 0, 0, 4), missed);
    ck_assert_int_eq(sc_memory_access(port, SC_MEMORY_GATHER, 1000000, 0, 4), 1010100);
    ck_assert_int_eq(sc_memory_access(port, SC_MEMORY_GATHER, 1000000, 0, 4), 1010200);
    ck_assert_int_gt(sc_memory_access(port, SC_MEMORY_READ, 2000000, 0, 4), 2014000);
    ck_assert_uint_eq(finish(port).cache_lookups, 4);
}
END_TEST

static double probe_hot_table(const char *settings, const char *field)
{
    return test_json_number(
        test_scsim_json(0,
                        "probe gather --machine v6e --table-rows 512 --row-bytes 512 --indices "
                        "16384 --window 64 --verify %s",
                        settings),
        field);
}

START_TEST(a_table_that_fits_is_read_once)
{
    const char *cached = "--set cache.bytes=262144";
    ck_assert_double_eq(probe_hot_table("", "hbm.read_bytes"), 16384 * (512 + 4));
    ck_assert_double_eq(probe_hot_table(cached, "hbm.read_bytes"), 512 * 512 + 16384 * 4);
    ck_assert_double_lt(probe_hot_table(cached, "seconds"), probe_hot_table("", "seconds"));
}
END_TEST

void add_cache_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "cache");
    tcase_add_loop_test(tests, hits_equal_the_textbooks, 0, 24);
    tcase_add_test(tests, random_replacement_follows_its_closed_form);
    tcase_add_test(tests, a_hit_waits_for_the_port_and_for_its_fill);
    tcase_add_test(tests, a_table_that_fits_is_read_once);
}
