#include "config/preset.h"
#include "tests/config/config.h"

static const struct {
    const char *name;
    int cores, devices, lanes, spmem_kib, hbm_gib, hbm_gb_per_s, max_chips, tflops;
} published[] = {
    {"v4", 4, 1, 8, 160, 32, 1230, 4096, 275},   {"v5p", 4, 1, 8, 512, 96, 2765, 8960, 459},
    {"v6e", 2, 1, 8, 256, 32, 1638, 256, 918},   {"7x", 4, 2, 16, 512, 192, 7380, 9216, 2307},
    {"8t", 2, 1, 16, 256, 216, 6528, 9600, 996},
};

START_TEST(tpus_have_their_published_figures)
{
    g_autoptr(ScWorkload) workload = sc_workload_of_machine(published[_i].name, NULL, NULL);
    const ScMachineConfig *machine = &workload->machine;
    ck_assert_int_eq(machine->sparsecores_per_chip, published[_i].cores);
    ck_assert_int_eq(machine->devices_per_chip, published[_i].devices);
    ck_assert_int_eq(machine->tiles, 16);
    ck_assert_int_eq(machine->lanes, published[_i].lanes);
    ck_assert_int_eq(machine->spmem_bytes, published[_i].spmem_kib * 1024);
    ck_assert_int_eq(machine->max_chips, published[_i].max_chips);
    ck_assert_double_eq(machine->hbm.capacity_gib, published[_i].hbm_gib);
    ck_assert_double_eq(machine->hbm.gb_per_s, published[_i].hbm_gb_per_s);
    ck_assert_double_eq(machine->tensorcore.bf16_tflops, published[_i].tflops);
}

static void assert_range_holds(const char *preset, const ScFigure *figure)
{
    double value = g_ascii_strtod(figure->value, NULL);
    ck_assert_msg(g_ascii_strtod(figure->low, NULL) <= value &&
                      value <= g_ascii_strtod(figure->high, NULL),
                  "%s: %s is outside its range", preset, figure->key);
    for (int end = 0; end < 2; end++) {
        g_autofree char *setting =
            g_strconcat(figure->key, "=", end ? figure->high : figure->low, NULL);
        g_autoptr(GError) error = NULL;
        g_autoptr(ScWorkload) moved = sc_workload_of_machine(preset, SETTINGS(setting), &error);
        ck_assert_msg(moved != NULL, "%s with %s: %s", preset, setting,
                      error ? error->message : "");
    }
}

START_TEST(uncertain_figures_have_a_range_that_loads)
{
    g_autoptr(ScPreset) preset = sc_preset_load(published[_i].name, NULL);
    for (int i = 0; i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        if (figure->low != NULL)
            assert_range_holds(preset->name, figure);
        else if (g_ascii_strtod(figure->value, NULL) !=
                 0) /* 0 and false say that a part is absent */
            ck_assert_msg(figure->mark == SC_MARK_PUBLISHED || figure->mark == SC_MARK_DERIVED,
                          "%s: %s has no range", preset->name, figure->key);
    }
}

START_TEST(every_preset_loads)
{
    g_auto(GStrv) names = sc_preset_names();
    ck_assert_str_eq(names[0], "v4");
    for (char **name = names; *name != NULL; name++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(ScWorkload) workload = sc_workload_of_machine(*name, NULL, &error);
        assert_no_error(error);
        ck_assert_double_gt(workload->machine.hbm.gb_per_s, 0);
    }
}

START_TEST(a_machine_alone_takes_settings)
{
    g_autoptr(ScWorkload) workload =
        sc_workload_of_machine("V6E", SETTINGS("machine.lanes=16", "hbm.gb_per_s=2000"), NULL);
    ck_assert_str_eq(workload->machine.preset, "v6e");
    ck_assert_int_eq(workload->machine.lanes, 16);
    ck_assert_double_eq(workload->machine.hbm.gb_per_s, 2000);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sc_workload_of_machine("tensorcore/v4", NULL, &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "unknown preset");
}

START_TEST(product_names_select_their_generations)
{
    g_autoptr(ScWorkload) trillium = sc_workload_of_machine("Trillium", NULL, NULL);
    g_autoptr(ScWorkload) ironwood = sc_workload_of_machine("ironwood", NULL, NULL);
    ck_assert_str_eq(trillium->machine.preset, "v6e");
    ck_assert_str_eq(ironwood->machine.preset, "7x");
}

START_TEST(xlas_reserve_is_not_usable)
{
    g_autoptr(ScWorkload) v6e = sc_workload_of_machine("v6e", NULL, NULL);
    ck_assert_uint_eq(sc_hbm_usable_bytes(&v6e->machine.hbm), UINT64_C(32000) << 20);
    g_autoptr(ScWorkload) small =
        sc_workload_of_machine("v6e", SETTINGS("hbm.capacity_gib=1"), NULL);
    ck_assert_uint_eq(sc_hbm_usable_bytes(&small->machine.hbm), 1000 << 20);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sc_workload_of_machine("v6e", SETTINGS("hbm.reserved_gib=32"), &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "must be less than machine.hbm.capacity_gib");
}

START_TEST(devices_select_chips_or_part_of_one)
{
    g_autoptr(ScWorkload) one = sc_workload_of_machine("7x", SETTINGS("devices=1"), NULL);
    ck_assert_int_eq(sc_machine_cores(&one->machine), 2);
    ck_assert_int_eq(one->machine.devices_per_chip, 1);
    ck_assert_double_eq(one->machine.hbm.gb_per_s, 3690);
    ck_assert_double_eq(one->machine.hbm.capacity_gib, 96);
    ck_assert_int_eq(one->machine.tensorcore.cores, 1);
    g_autoptr(ScWorkload) eight = sc_workload_of_machine("7x", SETTINGS("devices=8"), NULL);
    ck_assert_int_eq(eight->machine.chips, 4);
    g_autoptr(GError) odd = NULL;
    ck_assert_ptr_null(sc_workload_of_machine("7x", SETTINGS("devices=3"), &odd));
    assert_error(odd, SC_STATUS_BAD_INPUT, "1 or a multiple of 2");
    g_autoptr(GError) both = NULL;
    ck_assert_ptr_null(sc_workload_of_machine("7x", SETTINGS("devices=2", "chips=2"), &both));
    assert_error(both, SC_STATUS_BAD_INPUT, "give only one of them");
}

START_TEST(a_memory_generation_sets_what_is_not_given)
{
    g_autoptr(ScWorkload) newer = sc_workload_of_machine(
        "v5p", SETTINGS("hbm.generation=hbm4", "hbm.capacity_gib=100"), NULL);
    ck_assert_double_eq(newer->machine.hbm.gb_per_s, 6 * 2048);
    ck_assert_int_eq(newer->machine.hbm.channels, 6 * 32);
    ck_assert_double_eq(newer->machine.hbm.capacity_gib, 100);
    g_autoptr(ScWorkload) more = sc_workload_of_machine("v6e", SETTINGS("hbm.stacks=4"), NULL);
    ck_assert_double_eq(more->machine.hbm.gb_per_s, 2 * 1638);
    ck_assert_double_eq(more->machine.hbm.capacity_gib, 64);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sc_workload_of_machine("h100", SETTINGS("hbm.generation=hbm4"), &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "need a TPU preset");
}

void add_preset_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "presets");
    tcase_add_loop_test(tests, tpus_have_their_published_figures, 0, G_N_ELEMENTS(published));
    tcase_add_loop_test(tests, uncertain_figures_have_a_range_that_loads, 0,
                        G_N_ELEMENTS(published));
    tcase_add_test(tests, product_names_select_their_generations);
    tcase_add_test(tests, xlas_reserve_is_not_usable);
    tcase_add_test(tests, devices_select_chips_or_part_of_one);
    tcase_add_test(tests, a_memory_generation_sets_what_is_not_given);
    tcase_add_test(tests, every_preset_loads);
    tcase_add_test(tests, a_machine_alone_takes_settings);
}
