/* --set, and writing a document back. */
#include <unistd.h>

#include "tests/config/config.h"

START_TEST(paths_reach_names_positions_and_all)
{
    g_autoptr(ScWorkload) workload =
        load(SMALL, SETTINGS("tables.*.width=32", "tables.users.width=64", "tables.0.vocab=1e6",
                             "machine.tile.latency.load=7", "features.user.combiner=mean"));
    ck_assert_int_eq(workload->tables[0].width, 32);
    ck_assert_int_eq(workload->tables[1].width, 64);
    ck_assert_int_eq(workload->tables[0].vocab, 1000000);
    ck_assert_int_eq(workload->machine.tile.latency.load, 7);
    ck_assert_int_eq(workload->tables[1].combiner, SC_COMBINER_MEAN);
    ck_assert(sc_workload_sets(workload, "machine.tile.latency.load"));
    ck_assert(!sc_workload_sets(workload, "machine.tile.latency.scalar"));
}

START_TEST(names_may_hold_dots_and_signs)
{
    g_autoptr(ScWorkload) workload =
        load("batch_size: 8\ndata: a.csv\nfeatures: [a, a.width, =1+1, '0']\n"
             "x-t: &t {vocab: 9, width: 1}\ntables: {a: *t, a.width: *t, =1+1: *t, '0': *t}\n",
             SETTINGS("tables.a.width.width=2", "tables.=1+1.width=3", "tables.0.width=4"));
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(workload->tables[i].width, i + 1);
}

START_TEST(a_short_form_keeps_the_other_keys)
{
    g_autoptr(ScWorkload) workload =
        load(SMALL "machine: {preset: v5p, chips: 4}\n", SETTINGS("machine=v6e"));
    ck_assert_int_eq(workload->machine.chips, 4);
    ck_assert_int_eq(workload->machine.sparsecores_per_chip, 2);

    g_autoptr(ScWorkload) from_short = load(SMALL "machine: v6e\n", SETTINGS("machine.chips=2"));
    ck_assert_str_eq(from_short->machine.preset, "v6e");

    g_autoptr(ScWorkload) whole =
        load(SMALL "machine: {preset: v6e, chips: 4}\n", SETTINGS("machine={preset: 7x}"));
    ck_assert_int_eq(whole->machine.chips, 1);
}

START_TEST(another_optimizer_sets_the_files_parameters_aside)
{
    g_autoptr(ScWorkload) workload =
        load("batch_size: 8\ndata: a.csv\nfeatures: [t]\ntables:\n"
             "  t: {vocab: 9, width: 1, optimizer: {name: adam, beta1: 0.5, learning_rate: 2}}\n",
             SETTINGS("tables.*.optimizer=sgd"));
    ck_assert(workload->tables[0].optimizer.learning_rate == 2);
    ck_assert(workload->tables[0].optimizer.beta1 == 0);
}

START_TEST(null_restores_the_default_and_text_is_literal)
{
    g_autoptr(ScWorkload) workload = load(
        "batch_size: 8\nsteps: 3\nfeatures: [t]\ntables: {t: {vocab: 9, width: 1}}\n",
        SETTINGS("steps=null", "data.path=-", "data.list_separator=|", "data.separator=\"\\t\""));
    ck_assert_int_eq(workload->steps, SC_UNSET);
    ck_assert_str_eq(workload->data.paths[0], "-");
    ck_assert_str_eq(workload->data.list_separator, "|");
    ck_assert_str_eq(workload->data.separator, "\t");
}

static const struct {
    const char *setting, *message;
} refusals[] = {
    {"steps", "expected KEY=VALUE"},
    {"steps=", "the value is missing"},
    {"=3", "unknown key ''"},
    {"machine.chip=2", "unknown key 'chip' in machine\n  the nearest known key is 'chips'"},
    {"machine.chips=many", "--set: machine.chips must be a whole number"},
    {"tables.item.width=2", "tables has no 'item'\n  the nearest is 'items'"},
    {"tables.2.width=2", "tables has no '2'"},
    {"tables.99999999999999999999.width=2", "tables has no '9"},
    {"stacks.0.max_ids_per_partition=2", "stacks has no '0'"},
    {"steps.more=2", "steps has no keys of its own"},
    {"stacking=[[a", "--set stacking=[[a: not valid YAML"},
    {"tables.items.vocab=null", "tables.items needs 'vocab'"},
};

START_TEST(bad_settings_are_refused)
{
    assert_refused(SMALL, SETTINGS(refusals[_i].setting), refusals[_i].message);
}

static gpointer make_variants(gpointer document)
{
    static const char *const presets[] = {"machine=v4", "machine=v6e", "machine=7x"};
    int wrong = 0;
    for (int i = 0; i < 60; i++) {
        g_autofree char *width = g_strdup_printf("tables.items.width=%d", i + 1);
        g_autoptr(ScWorkload) workload =
            sc_workload_new(document, SETTINGS(width, presets[i % 3]), NULL);
        wrong +=
            workload->tables[0].width != i + 1 || workload->machine.lanes != (i % 3 == 2 ? 16 : 8);
    }
    return wrong == 0 ? document : NULL;
}

START_TEST(variants_leave_their_document_alone_on_any_thread)
{
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(SMALL, -1, "w.yaml", NULL);
    GThread *other = g_thread_new(NULL, make_variants, document);
    ck_assert_ptr_nonnull(make_variants(document));
    ck_assert_ptr_nonnull(g_thread_join(other));
    g_autoptr(ScWorkload) plain = sc_workload_new(document, NULL, NULL);
    ck_assert_int_eq(plain->tables[0].width, 8);
}

START_TEST(a_path_in_a_setting_may_be_in_the_current_folder)
{
    test_write("work/w.yaml", SMALL);
    test_write("here.npy", "");
    test_write("both.npy", "");
    test_write("work/both.npy", "");
    ck_assert_int_eq(chdir(test_path("")), 0);
    g_autoptr(ScWorkload) workload = sc_workload_load(
        "work/w.yaml", SETTINGS("tables.items.weights=here.npy", "tables.users.weights=both.npy"),
        NULL);
    ck_assert_str_eq(workload->tables[0].weights, "here.npy");
    ck_assert_str_eq(workload->tables[1].weights, "work/both.npy");
    assert_contains(workload->warnings->pdata[0], "not the both.npy here");
}

START_TEST(a_written_document_runs_from_its_new_folder)
{
    test_write("a/data/ids.csv", "found");
    test_write("b/c/keep", "");
    const char *path =
        test_write("a/w.yaml", "batch_size: 8\ndata: data/ids.csv\n"
                               "features: ['null', '<b>: #']\n"
                               "tables: {'null': &t {vocab: 9, width: 1}, '<b>: #': *t}\n");
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkloadFile) document = sc_workload_file_load(path, &error);
    g_autofree char *text = sc_workload_file_write(
        document, SETTINGS("tables.null.width=4", "data.list_separator=|", "steps=null"),
        test_path("b/c"), &error);
    assert_no_error(error);
    assert_contains(text, "../../a/data/ids.csv");
    g_autoptr(ScWorkload) workload = sc_workload_load(test_write("b/c/w.yaml", text), NULL, &error);
    assert_no_error(error);
    ck_assert_str_eq(test_read(workload->data.paths[0]), "found");
    ck_assert_str_eq(workload->data.list_separator, "|");
    ck_assert_str_eq(workload->tables[1].name, "<b>: #");
    ck_assert_int_eq(workload->tables[0].width, 4);
    ck_assert_int_eq(workload->tables[1].width, 1);
}

void add_setting_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "settings");
    tcase_add_test(tests, paths_reach_names_positions_and_all);
    tcase_add_test(tests, names_may_hold_dots_and_signs);
    tcase_add_test(tests, a_short_form_keeps_the_other_keys);
    tcase_add_test(tests, another_optimizer_sets_the_files_parameters_aside);
    tcase_add_test(tests, null_restores_the_default_and_text_is_literal);
    tcase_add_loop_test(tests, bad_settings_are_refused, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, variants_leave_their_document_alone_on_any_thread);
    tcase_add_test(tests, a_path_in_a_setting_may_be_in_the_current_folder);
    tcase_add_test(tests, a_written_document_runs_from_its_new_folder);
}
