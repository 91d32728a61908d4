/* Text, JSON and CSV. */
#include <math.h>
#include <string.h>

#include "sim/report/grid.h"
#include "sim/report/json.h"
#include "sim/report/words.h"
#include "tests/explore/fixtures.h"

START_TEST(json_is_exact_and_valid)
{
    g_autoptr(cJSON) list = cJSON_CreateArray();
    sc_json_add_int(list, NULL, INT64_MAX);
    sc_json_add_real(list, NULL, NAN);
    sc_json_add_text(list, NULL, "caf\xe9");
    sc_json_add_yaml(list, NULL, "[1_000, 0.5, '7', true, off, null, {a: b}]");
    g_autofree char *text = sc_json_print(list);
    ck_assert(g_utf8_validate(text, -1, NULL));
    assert_contains(text, "[9223372036854775807, null, \"caf\xef\xbf\xbd\", "
                          "[1000, 0.5, \"7\", true, \"off\", null, {");
}

static const struct {
    const char *cell, *written;
} csv_cells[] = {
    {"plain", "plain"},    {"a,b", "\"a,b\""},          {"say \"so\"", "\"say \"\"so\"\"\""},
    {"a\nb", "\"a\nb\""},  {"=1+1", "'=1+1"},           {"+A1", "'+A1"},
    {"-2+3", "'-2+3"},     {"@sum", "'@sum"},           {"-2.5e3", "-2.5e3"},
    {"\t=1", "\"'\t=1\""}, {"=a(1,2)", "\"'=a(1,2)\""},
};

START_TEST(csv_cells_stay_text)
{
    g_autoptr(ScGrid) grid = sc_grid_new("h");
    sc_grid_add(grid, "%s", csv_cells[_i].cell);
    g_autofree char *csv = sc_grid_csv(grid);
    g_autofree char *expected = g_strdup_printf("h\n%s\n", csv_cells[_i].written);
    ck_assert_str_eq(csv, expected);
}

START_TEST(columns_align_and_controls_are_hidden)
{
    g_autoptr(ScGrid) grid = sc_grid_new("name|>n");
    sc_grid_add(grid, "商品");
    sc_grid_add(grid, "1");
    sc_grid_add(grid, "\033[2Jx");
    sc_grid_add(grid, "100");
    g_autoptr(GString) out = g_string_new(NULL);
    sc_grid_append_text(grid, out, 1);
    ck_assert_str_eq(out->str, " name     n\n 商品     1\n ?[2Jx  100\n");
}

START_TEST(shares_and_magnitudes_round_well)
{
    ck_assert_str_eq(sc_percent_text(0, 0).text, "0%");
    ck_assert_str_eq(sc_percent_text(1, 1e6).text, "<0.1%");
    ck_assert_str_eq(sc_percent_text(999, 10000).text, "10%");
    ck_assert_str_eq(sc_magnitude_text(999700).text, "1 M");
    ck_assert_str_eq(sc_count_text(2000, "minibatch").text, "2,000 minibatches");
}

START_TEST(the_summary_leads_with_the_answers_on_one_screen)
{
    TestRun run = test_scsim("run %s --set steps=2", test_source_path("workloads/shop.yaml"));
    g_auto(GStrv) lines = g_strsplit(run.out, "\n", -1);
    ck_assert_uint_le(g_strv_length(lines), 36);
    ck_assert(g_regex_match_simple("\n\nStep time .*\nFits +yes.*\nLimits +hold.*\nBottleneck ",
                                   run.out, 0, 0));
    for (char **line = lines + 2; *line != NULL; line++)
        ck_assert_uint_le(strlen(*line), 100);
    assert_contains(run.out,
                    "256 global, 256 per host, 128 per chip, 128 per device, 32 per SparseCore");
    assert_contains(run.out, "\nWhat helps ");
}

START_TEST(drops_and_minibatches_are_in_the_headline)
{
    write_small_workload();
    const char *run = "run small.yaml --set max_ids_per_partition=16 --set";
    TestRun dropping = test_scsim("%s allow_id_dropping=true --json report.json", run);
    g_autofree char *dropped =
        g_strdup_printf("EXCEEDED: %.0f IDs",
                        test_json_number(test_read_json("report.json"), "stacks.1.dropped_ids"));
    assert_contains(dropping.out, dropped);
    assert_contains(test_scsim("%s minibatching=sample", run).out, "a step is split into up to");
}

START_TEST(json_has_the_promised_fields)
{
    static const char *const numbers[] = {
        "steps",
        "lookups",
        "instructions",
        "cycles",
        "seconds",
        "step_seconds",
        "hbm.read_bytes",
        "hbm.write_bytes",
        "hbm.table_bytes",
        "ici.bytes",
        "stacks.0.compiled.max_ids_per_partition",
        "stacks.0.compiled.max_unique_ids_per_partition",
        "stacks.0.observed.max_ids_per_partition",
        "stacks.0.observed.max_unique_ids_per_partition",
        "stacks.0.required_buffer_size",
        "stacks.0.minibatches",
        "stacks.0.spmem.fixed_bytes",
        "stacks.0.spmem.limit_bytes",
        "stacks.0.spmem.capacity_bytes",
        "stacks.0.hbm_stack.forward_bytes",
        "stacks.0.hbm_stack.backward_bytes",
        "format",
    };
    write_small_workload();
    cJSON *report = test_scsim_json(0, "run small.yaml --set mode=train --set machine.chips=2");
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        ck_assert_msg(test_json_number(report, numbers[i]) > 0, "%s", numbers[i]);
    ck_assert_double_eq(test_json_number(report, "lookups"), 128 * 9);
    ck_assert_double_eq(test_json_number(report, "stacks.0.dropped_ids"), 0);
    ck_assert_str_eq(test_json_string(report, "stacks.1.tables.0"), "b");

    double causes = 0;
    for (const cJSON *cause = test_json(report, "tile_cycles")->child; cause; cause = cause->next)
        causes += cause->valuedouble;
    ck_assert_double_eq(causes, test_json_number(report, "cycles") * 8 * 16);
}

START_TEST(a_refusal_shows_its_plan)
{
    const char *path = test_source_path("workloads/spmem_overflow.yaml");
    TestRun run = test_scsim("check %s --json report.json", path);
    assert_exit(run, 3, "do not fit in TileSpmem");
    assert_contains(run.out, "Fits         NO");
    cJSON *report = test_read_json("report.json");
    double from_limits = 0;
    for (const cJSON *buffer = test_json(report, "stacks.0.spmem.buffers")->child; buffer != NULL;
         buffer = buffer->next) {
        from_limits += test_json_number(buffer, "limit_bytes");
        if (test_json_number(buffer, "bytes") > 0)
            assert_contains(run.out, test_json_string(buffer, "name"));
    }
    ck_assert_double_eq(from_limits, test_json_number(report, "stacks.0.spmem.limit_bytes"));
}

START_TEST(names_stay_text_in_json_and_csv)
{
    write_hostile_workload();
    cJSON *report = test_scsim_json(0, "run hostile.yaml");
    ck_assert_str_eq(test_json_string(report, "stacks.0.tables.0"), "</title>\"'&amp;\\, é");
    ck_assert_str_eq(test_json_string(report, "stacks.1.tables.0"), "<script>");
    ck_assert_str_eq(test_json_string(report, "stacks.2.tables.0"), "=1+1");
    TestRun run =
        test_scsim("sweep hostile.yaml --check-only --csv - --vary 'features.0.table==1+1'");
    assert_contains(run.out, "\n'=1+1,ok,");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("report");
    TCase *tests = test_case(suite, "formats");
    tcase_add_test(tests, json_is_exact_and_valid);
    tcase_add_loop_test(tests, csv_cells_stay_text, 0, G_N_ELEMENTS(csv_cells));
    tcase_add_test(tests, columns_align_and_controls_are_hidden);
    tcase_add_test(tests, shares_and_magnitudes_round_well);
    TCase *reports = test_case(suite, "reports");
    tcase_add_test(reports, the_summary_leads_with_the_answers_on_one_screen);
    tcase_add_test(reports, drops_and_minibatches_are_in_the_headline);
    tcase_add_test(reports, json_has_the_promised_fields);
    tcase_add_test(reports, a_refusal_shows_its_plan);
    tcase_add_test(reports, names_stay_text_in_json_and_csv);
    return suite;
}
