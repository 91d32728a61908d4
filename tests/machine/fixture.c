#include "tests/machine/fixture.h"

#include "isa/assemble.h"

static const char fixed_figures[] =
    "chips=1 sparsecores_per_chip=1 tiles=16 lanes=8 clock_mhz=1000 task_cycles=32 "
    "barrier_cycles=20 sync_us=0.5 tile.scalar_slots=2 tile.vector_slots=3 tile.spmem_banks=16 "
    "tile.transcendental_cycles=2 tile.port_bytes_per_cycle=32 tile.latency.scalar=1 "
    "tile.latency.scalar_multiply=3 tile.latency.scalar_divide=12 tile.latency.load=4 "
    "tile.latency.vector=2 tile.latency.vector_float=5 tile.latency.transcendental=9 "
    "tile.latency.cross_lane=7 tile.latency.branch=2 stream.setup_cycles=4 stream.queue_depth=16 "
    "stream.request_bytes=4096 stream.requests_in_flight=256 stream.bytes_in_flight=65536 "
    "stream.dma_bytes_per_cycle=512 stream.hbm_latency_ns=500 stream.spmem_latency_ns=40 "
    "ici.link_gb_per_s=100 ici.efficiency=1 ici.hop_us=1 ici.packet_header_bytes=0 ";

Fixture fixture_run(const char *settings, const ScMachineOptions *options, const char *source)
{
    Fixture fixture = {0};
    g_autofree char *all = g_strchomp(g_strconcat(fixed_figures, settings, NULL));
    g_auto(GStrv) list = g_strsplit(all, " ", -1);
    fixture.workload = sc_workload_of_machine("v5p", (const char *const *)list, &fixture.error);
    assert_no_error(fixture.error);
    const ScMachineConfig *config = &fixture.workload->machine;
    const ScConstant constants[] = {sc_integer_constant("LANES", config->lanes),
                                    sc_integer_constant("TILES", config->tiles),
                                    sc_integer_constant("CORES", sc_machine_cores(config))};
    fixture.program =
        sc_assemble_text("test.s", source, constants, G_N_ELEMENTS(constants), &fixture.error);
    assert_no_error(fixture.error);
    fixture.machine = sc_machine_new(config, options != NULL ? options : &(ScMachineOptions){0});
    sc_machine_run(fixture.machine, &(ScLaunch){.name = "test", .program = fixture.program},
                   &fixture.error);
    return fixture;
}

Fixture fixture_run_race_free(const char *settings, const ScMachineOptions *options,
                              const char *source)
{
    g_autofree char *declared = g_strconcat(source, "\n.race_free\n", NULL);
    return fixture_run(settings, options, declared);
}

Fixture fixture_run_on_tile(const char *settings, const char *code)
{
    g_autofree char *source = g_strdup_printf(
        ".spmem in, 512\n .spmem out, 262144\n .spmem digits, 32\n"
        ".hbm far, 1 << 24\n .hbm other, 1 << 24\n"
        ".macro digit i, value\n st [digits + 4 * i], value\n .endm\n"
        "main: task.one tile, 0\n halt\n"
        "tile: digit 0, 3\n digit 1, -1\n digit 2, 4\n digit 3, 1\n"
        " digit 4, 5\n digit 5, -9\n digit 6, 4\n digit 7, 3\n"
        " setvl r1, MAXVL\n viota v2, 0\n vst [in], v2\n vand v3, v2, 7\n vldx v0, [digits], v3\n"
        " vitof v1, v0\n vand v3, v2, 1\n veq m0, v3, 1\n vmov v2, 0\n vmov v3, 0\n"
        " setvl r1, 8\n .settle: sub r60, r60, 1\n blt -32, r60, .settle\n"
        "%s\n halt\n",
        code);
    return fixture_run(settings, NULL, source);
}

const int32_t *fixture_spmem(Fixture fixture, int core, int tile, const char *buffer)
{
    const uint8_t *memory = sc_unit_memory(sc_machine_unit(fixture.machine, core, tile), NULL);
    int index = sc_program_find_buffer(fixture.program, buffer);
    return (const int32_t *)(memory + fixture.program->buffers[index].address);
}

int32_t fixture_hbm_word(Fixture fixture, int core, const char *buffer, uint64_t word)
{
    int32_t value = 0;
    sc_region_read(
        sc_machine_region(fixture.machine, sc_program_find_buffer(fixture.program, buffer)), core,
        4 * word, &value, sizeof value);
    return value;
}

uint64_t fixture_cycles(Fixture fixture)
{
    assert_no_error(fixture.error);
    return sc_machine_cycles(fixture.machine, sc_machine_now(fixture.machine));
}

void fixture_free(Fixture fixture)
{
    sc_machine_free(fixture.machine);
    sc_program_free(fixture.program);
    sc_workload_free(fixture.workload);
    g_clear_error(&fixture.error);
}

void fixture_assert_uses_every_instruction(const char *code)
{
    g_auto(GStrv) words = g_strsplit_set(code, " \n", -1);
    for (int opcode = 0; opcode < SC_OP_COUNT; opcode++)
        ck_assert_msg(g_strv_contains((const char *const *)words, sc_op_info(opcode)->mnemonic),
                      "%s has no test", sc_op_info(opcode)->mnemonic);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("machine");
    add_result_tests(suite);
    add_timing_tests(suite);
    add_stream_tests(suite);
    add_network_tests(suite);
    add_fault_tests(suite);
    add_value_tests(suite);
    add_shared_tests(suite);
    add_race_tests(suite);
    add_ahead_tests(suite);
    add_reference_tests(suite);
    return suite;
}
