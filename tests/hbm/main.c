#include "tests/hbm/suites.h"

ScMachineConfig preset_machine(const char *name)
{
    static GSList *loaded;
    GError *error = NULL;
    ScPreset *preset = sc_preset_load(name, &error);
    assert_no_error(error);
    loaded = g_slist_prepend(loaded, preset);
    return preset->machine;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("hbm");
    add_timing_tests(suite);
    add_bandwidth_tests(suite);
    add_cache_tests(suite);
    add_probe_tests(suite);
    add_reference_tests(suite);
    return suite;
}
