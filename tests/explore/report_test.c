/* Text, JSON and CSV. */
#include <math.h>
#include <string.h>

#include "sim/base/status.h"
#include "sim/report/document.h"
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
    g_autoptr(ScDocument) document = sc_document_new("test");
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, NULL, NULL, sc_grid_new("name|>n"));
    sc_grid_add(grid, "商品");
    sc_grid_add(grid, "1");
    sc_grid_add(grid, "\033[2Jx");
    sc_grid_add(grid, "100");
    g_autofree char *text = sc_document_text(document, false);
    ck_assert_str_eq(text, "  name     n\n  商品     1\n  ?[2Jx  100\n");
}

static ScDocument *sample_document(void)
{
    ScDocument *document = sc_document_new("test");
    sc_document_title(document, "<title>");
    sc_document_section(document, SC_EVERYWHERE, "Open", NULL);
    sc_document_finding(document, "Label", "run `a<b`");
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, "times", NULL, sc_grid_new(">time"));
    grid->screen_rows = 1;
    for (int i = 1; i <= 3; i++)
        sc_grid_add_value(grid, SC_AS_SECONDS, i < 3 ? i * 1.2345e-6 : NAN);
    sc_document_section(document, SC_IN_DETAILS, "Folded", NULL);
    sc_document_paragraph(document, "more");
    sc_document_section(document, SC_EVERYWHERE, "Empty", NULL);
    sc_document_table(document, SC_EVERYWHERE, NULL, "no rows", sc_grid_new("a"));
    sc_document_answer(document, "Answer", "yes");
    sc_document_append(document, "really");
    return document;
}

START_TEST(the_screen_has_the_answer_first_and_details_on_request)
{
    g_autoptr(ScDocument) document = sample_document();
    g_autofree char *text = sc_document_text(document, false);
    ck_assert_str_eq(text, "<title>\n\nAnswer       yes: really\n\nLabel        run `a<b`\n\n"
                           "     time\n  1.23 us\n  and 2 more rows, which --details shows\n");
    g_autofree char *details = sc_document_text(document, true);
    ck_assert(g_str_has_suffix(details, "  1.23 us\n  2.47 us\n        -\n\nmore\n"));
}

START_TEST(the_page_and_the_tables_have_everything)
{
    g_autoptr(ScDocument) document = sample_document();
    g_autoptr(GError) error = g_error_new(SC_ERROR, SC_STATUS_FAULT, "<broken>");
    sc_document_fail(document, error);
    g_autofree char *page = sc_document_html(document);
    assert_contains(page, "<h1>&lt;title&gt;</h1></header>\n<p class=\"error\">&lt;broken&gt;</p>");
    assert_contains(page, "<code>a&lt;b</code>");
    assert_contains(page, "2.47 us");
    assert_contains(page, "<h2>Folded</h2>");
    ck_assert_ptr_null(strstr(page, "Empty"));
    ck_assert_str_eq(test_json_string(sc_document_data(document), "status"), "fault");

    g_autofree char *printed = sc_document_tables(document);
    g_autoptr(cJSON) tables = cJSON_Parse(printed);
    ck_assert_int_eq(cJSON_GetArraySize(tables), 1);
    ck_assert_double_eq(test_json_number(tables, "times.rows.0.0"), 1.2345e-6);
    ck_assert(cJSON_IsNull(test_json(tables, "times.rows.2.0")));
}

START_TEST(shares_and_magnitudes_round_well)
{
    ck_assert_str_eq(sc_percent_text(0, 0).text, "0%");
    ck_assert_str_eq(sc_percent_text(1, 1e6).text, "<0.1%");
    ck_assert_str_eq(sc_percent_text(999, 10000).text, "10%");
    ck_assert_str_eq(sc_percent_text(9999, 10000).text, ">99%");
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
    run = "run small.yaml --set max_ids_per_partition=48 --set suggested_coo_buffer_size=192";
    assert_contains(test_scsim("%s", run).out, "\nLimits       EXCEEDED: the error says");
    assert_contains(test_scsim("%s --set allow_id_dropping=true", run).out,
                    "; a buffer is too small");
}

START_TEST(auto_limits_are_not_said_to_hold)
{
    write_small_workload();
    const char *run = "run small.yaml --set max_ids_per_partition=auto";
    assert_contains(test_scsim("%s --set max_unique_ids_per_partition=auto", run).out,
                    "\nLimits       auto: ");
    assert_contains(test_scsim("%s", run).out, "\nLimits       hold: ");
}

START_TEST(the_batch_is_divided_among_hosts_and_devices)
{
    write_small_workload();
    cJSON *report = test_scsim_json(
        0, "check small.yaml --set batch_size=4096 --set 'machine={preset: 7x, chips: 8}'");
    ck_assert_double_eq(test_json_number(report, "batch.per_host"), 2048);
    ck_assert_double_eq(test_json_number(report, "batch.per_chip"), 512);
    ck_assert_double_eq(test_json_number(report, "batch.per_device"), 256);
    ck_assert_double_eq(test_json_number(report, "batch.per_core"), 128);
}

START_TEST(each_feature_has_its_ids_per_sample)
{
    write_small_workload();
    TestRun run = test_scsim("run small.yaml --json report.json");
    assert_contains(run.out, "IDs per sample: x 1, y 8\n");
    ck_assert_double_eq(test_json_number(test_read_json("report.json"), "ids_per_sample.y"), 8);
}

START_TEST(the_host_has_a_share_only_if_it_holds_up_every_step)
{
    write_small_workload();
    const char *run = "run small.yaml --set steps=1 --set host.threads=1 --set host.ids_per_second";
    TestRun ahead = test_scsim("%s=2e7 --json report.json", run);
    ck_assert_double_gt(test_json_number(test_read_json("report.json"), "tile_cycles.host"), 0);
    ck_assert(!g_regex_match_simple("Tile cycles .*host", ahead.out, 0, 0));
    /* Its 576 IDs take 576 us, and the chips need about 50. */
    ck_assert(g_regex_match_simple("Tile cycles  host 9\\d%", test_scsim("%s=1e6", run).out, 0, 0));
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
    tcase_add_test(tests, the_screen_has_the_answer_first_and_details_on_request);
    tcase_add_test(tests, the_page_and_the_tables_have_everything);
    TCase *reports = test_case(suite, "reports");
    tcase_add_test(reports, the_summary_leads_with_the_answers_on_one_screen);
    tcase_add_test(reports, drops_and_minibatches_are_in_the_headline);
    tcase_add_test(reports, auto_limits_are_not_said_to_hold);
    tcase_add_test(reports, the_batch_is_divided_among_hosts_and_devices);
    tcase_add_test(reports, each_feature_has_its_ids_per_sample);
    tcase_add_test(reports, the_host_has_a_share_only_if_it_holds_up_every_step);
    tcase_add_test(reports, json_has_the_promised_fields);
    tcase_add_test(reports, a_refusal_shows_its_plan);
    tcase_add_test(reports, names_stay_text_in_json_and_csv);
    return suite;
}
