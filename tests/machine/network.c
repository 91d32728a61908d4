/* ICI: shapes, routes, rates and contention; and that threads change nothing. */
#include "sim/machine/ici/topology.h"
#include "tests/machine/fixture.h"

static ScTopology shape(int64_t chips, int64_t dimensions, int64_t wrap_chips)
{
    return sc_topology(&(ScMachineConfig){
        .chips = chips, .ici = {.dimensions = dimensions, .wrap_chips = wrap_chips}});
}

START_TEST(only_whole_cubes_and_full_axes_wrap)
{
    ScTopology cube = shape(64, 3, 4);
    ScTopology half_cube = shape(32, 3, 4);
    ScTopology flat = shape(128, 2, 16);
    ck_assert_int_eq(sc_topology_diameter(&cube), 2 + 2 + 2);
    ck_assert_int_eq(sc_topology_diameter(&half_cube), 1 + 3 + 3);
    ck_assert_int_eq(sc_topology_diameter(&flat), 7 + 8);
}
END_TEST

static int hops(const ScTopology *topology, int from, int to)
{
    int count = 0;
    for (ScRoute route = sc_topology_route(topology, from, to); sc_route_hops(route) != 0;
         count++) {
        from = sc_topology_neighbour(topology, from, sc_route_take_hop(&route));
        ck_assert_int_ge(from, 0);
    }
    ck_assert_int_eq(from, to);
    return count;
}

START_TEST(routes_are_as_short_as_a_search_finds)
{
    static const int sizes[][3] = {{1, 3, 4}, {7, 3, 4}, {24, 3, 4}, {128, 3, 4}, {128, 2, 16}};
    int chips = sizes[_i][0];
    ScTopology topology = shape(chips, sizes[_i][1], sizes[_i][2]);
    for (int from = 0; from < chips; from += 5) {
        int queue[128] = {from};
        int distance[128] = {0};
        int found = 1;
        for (int next = 0; next < found; next++) {
            ck_assert_int_eq(hops(&topology, from, queue[next]), distance[queue[next]]);
            for (int link = 0; link < SC_LINKS; link++) {
                int chip = sc_topology_neighbour(&topology, queue[next], link);
                if (chip >= 0 && chip != from && distance[chip] == 0) {
                    distance[chip] = distance[queue[next]] + 1;
                    queue[found++] = chip;
                }
            }
        }
        ck_assert_int_eq(found, chips);
    }
}
END_TEST

/* Five chips lie in a line. Each tile of the cores in `senders` sends `bytes` to `target`. */
static uint64_t send_cycles(unsigned senders, int target, int bytes)
{
    g_autofree char *source = g_strdup_printf(
        ".hbm far, 1 << 28\n main: coreid r1\n shr r2, %u, r1\n and r2, r2, 1\n beq r2, 0, .done\n"
        " task t\n .done: halt\n"
        "t: tileid r2\n mul r2, r2, 1 << 20\n send [far + r2], [far + r2], %d, %d, -1, -1\n halt",
        senders, bytes, target);
    return fixture_cycles(fixture_run("chips=5", NULL, source));
}

START_TEST(a_hop_costs_its_latency)
{
    ck_assert_double_eq_tol((double)(send_cycles(1, 4, 32) - send_cycles(1, 1, 32)), 3000, 20);
}
END_TEST

START_TEST(traffic_through_a_link_shares_it)
{
    double link_cycles = 16.0 * (1 << 20) / 100;
    ck_assert_double_eq_tol((double)send_cycles(0x1, 2, 1 << 20) / link_cycles, 1.02, 0.02);
    ck_assert_double_eq_tol((double)send_cycles(0x3, 2, 1 << 20) / link_cycles, 2.02, 0.02);
    ck_assert_double_eq_tol((double)send_cycles(0xa, 2, 1 << 20) / link_cycles, 1.02, 0.02);
}
END_TEST

static const char all_to_all[] =
    ".spmem mine, 8192\n .hbm inbox, CORES * 8192, record=8192\n"
    "main: coreid r1\n task t\n wait 5, CORES\n halt\n"
    "t: tileid r2\n mul r3, r1, 8192\n"
    "next: bge r2, CORES, .done\n mul r4, r1, 1000\n add r4, r4, r2\n st [mine + 8188], r4\n"
    " send [inbox + r3], [mine], 8192, r2, 0, 5\n wait 0, 1\n add r2, r2, TILES\n jmp next\n"
    " .done: halt";

START_TEST(an_all_to_all_delivers_the_same_on_any_number_of_threads)
{
    const char *settings = "chips=16 sparsecores_per_chip=2";
    Fixture one = fixture_run(settings, &(ScMachineOptions){.threads = 1}, all_to_all);
    Fixture many = fixture_run(settings, &(ScMachineOptions){.threads = 3}, all_to_all);
    ck_assert_uint_eq(fixture_cycles(many), fixture_cycles(one));
    for (int to = 0; to < 32; to++) {
        ScCoreCounters a = sc_machine_core_counters(one.machine, to);
        ScCoreCounters b = sc_machine_core_counters(many.machine, to);
        ck_assert_mem_eq(&a, &b, sizeof a);
        ck_assert_uint_eq(sc_machine_chip_counters(many.machine, to / 2).ici_bytes,
                          UINT64_C(2) * 30 * 8192);
        for (int from = 0; from < 32; from++) {
            ck_assert_int_eq(fixture_hbm_word(many, to, "inbox", 2048U * from + 2047),
                             1000 * from + to);
            ck_assert_uint_eq(sc_machine_sent_bytes(many.machine, from, to), 8192);
        }
    }
    fixture_free(many);
    fixture_free(one);
}
END_TEST

void add_network_tests(Suite *suite)
{
    TCase *network = test_case(suite, "network");
    tcase_add_test(network, only_whole_cubes_and_full_axes_wrap);
    tcase_add_loop_test(network, routes_are_as_short_as_a_search_finds, 0, 5);
    tcase_add_test(network, a_hop_costs_its_latency);
    tcase_add_test(network, traffic_through_a_link_shares_it);
    tcase_add_test(network, an_all_to_all_delivers_the_same_on_any_number_of_threads);
}
