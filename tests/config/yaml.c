/* The file as people save it, and YAML past the limits. */
#include <string.h>

#include "config/node.h"
#include "tests/config/config.h"

static char *replaced(const char *text, const char *from, const char *to)
{
    GString *result = g_string_new(text);
    ck_assert_uint_gt(g_string_replace(result, from, to, 0), 0);
    return g_string_free(result, false);
}

static void assert_is_small(const ScWorkload *workload)
{
    ck_assert_int_eq(workload->batch_size, 64);
    ck_assert_int_eq(workload->table_count, 2);
    ck_assert_str_eq(workload->tables[0].name, "items");
    ck_assert_int_eq(workload->tables[0].vocab, 1000);
    ck_assert_int_eq(workload->tables[1].width, 16);
    ck_assert_int_eq(workload->features[1].table, 1);
}

static const struct {
    const char *from, *to;
} spellings[] = {
    {"\n", "\r\n"},
    {"\n", "  # a comment\n\n"},
    {"batch_size", "\xef\xbb\xbf"
                   "batch_size"},
    {"batch_size", "---\nbatch_size"},
    {"1000", "1_000"},
    {"1000", "1e3"},
    {"1000", "1000.0"},
    {"1000", "0x3E8"},
    {"1000", "01000"},
    {"1000", "\"1000\""},
    {"- {name: items,", "- {weights: null, quantization: none, name: items,"},
    {"tables:\n  - {name: items, vocab: 1000, width: 8}\n  - {name: users,",
     "tables:\n  items: {vocab: 1000, width: 8}\n  users: {"},
    {"tables:\n  - {name: items, vocab: 1000,",
     "x-base: &base {vocab: 1000, width: 4}\ntables:\n  - {name: items, <<: *base,"},
};

START_TEST(other_spellings_give_the_same_workload)
{
    g_autofree char *text = replaced(SMALL, spellings[_i].from, spellings[_i].to);
    g_autoptr(ScWorkload) workload = load(text, NULL);
    assert_is_small(workload);
    ck_assert_int_eq(workload->tables[0].width, 8);
}

START_TEST(json_with_tabs_is_accepted)
{
    g_autoptr(ScWorkload) workload =
        load("{\n\t\"batch_size\":64,\n\t\"stacking\":false,\"minibatching\":false,\n"
             "\t\"tables\":[{\"name\":\"items\",\"vocab\":1000,\"width\":8},\n"
             "\t\t{\"name\":\"users\",\"vocab\":500,\"width\":16}],\n"
             "\t\"data\":{\"path\":\"a\\/b.csv\"},\n"
             "\t\"features\":[{\"name\":\"items\"},{\"name\":\"users\"}]\n}\n",
             NULL);
    assert_is_small(workload);
    ck_assert_int_eq(workload->stacking, SC_STACKING_OFF);
    ck_assert_str_eq(workload->data.paths[0], "a/b.csv");
}

START_TEST(utf16_is_accepted)
{
    gsize length;
    g_autofree char *bytes = g_convert(SMALL, -1, "UTF-16", "UTF-8", NULL, &length, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload =
        sc_workload_load(test_write_bytes("w.yaml", bytes, length), NULL, &error);
    assert_no_error(error);
    assert_is_small(workload);
}

static const struct {
    const char *text, *message;
} refusals[] = {
    {"", "w.yaml:1: this is empty"},
    {"id,items\n1,2|3\n", "`scsim init DATA` drafts"},
    {SMALL "batch_size: 128\n", "w.yaml:8: duplicate key 'batch_size', first on line 1"},
    {SMALL "host: {threads: 1,\n  threads: 2}\n", "w.yaml:9: duplicate key 'threads'"},
    {SMALL "host:\n\tthreads: 2\n", "indent with spaces, not tabs"},
    {SMALL "host: {threads: 2\n", "that starts on line 8"},
    {SMALL "---\nsteps: 2\n", "w.yaml:9: a second YAML document"},
    {SMALL "steps: *missing\n", "w.yaml:8: the alias *missing"},
    {SMALL "x-loop: &a [*a]\n", "w.yaml:8: the alias *a"},
    {SMALL "# caf\xe9\nsteps: 2\n", "w.yaml:8: not YAML text"},
    {SMALL "programs: \"a\\0b\"\n", "w.yaml:8: text holds a NUL"},
    {SMALL "[a]: 2\n", "w.yaml:8: a key must be plain text"},
    {SMALL "mode:\n", "w.yaml:8: mode has no value\n  it takes inference or train"},
    {"mode:" SC_NO_BREAK_SPACE "train\n" SMALL, "no-break spaces"},
    {SMALL "host:\n" SC_NO_BREAK_SPACE "threads: 2\n", "no-break spaces"},
    {"```yaml\n" SMALL "```\n", "w.yaml:1: not valid YAML"},
    {SMALL "steps: 1,000\n", "without a unit or commas"},
    {SMALL "steps: 1.000\n", "w.yaml:8: steps must be a whole number"},
    {SMALL "steps: 2.5\n", "w.yaml:8: steps must be a whole number"},
    {SMALL "steps: 4k\n", "not '4k'"},
    {SMALL "host: {threads: 1,024}\n", "a comma ends a value here"},
    {SMALL "host: {threads:2}\n", "w.yaml:8"},
    {SMALL "seed: 9223372036854775808\n", "the number overflows"},
    {SMALL "seed: 1e30\n", "the number overflows"},
    {SMALL "measured_step_us: 1e999\n", "the number overflows"},
    {SMALL "measured_step_us: nan\n", "w.yaml:8: measured_step_us must be a number"},
};

START_TEST(bad_yaml_is_refused)
{
    assert_refused(refusals[_i].text, NULL, refusals[_i].message);
}

static void assert_parses(const char *text, const char *refusal)
{
    g_autoptr(ScArena) arena = sc_arena_new();
    g_autoptr(GError) error = NULL;
    sc_node_parse(arena, text, strlen(text), "w.yaml", false, &error);
    assert_error(error, refusal != NULL ? SC_STATUS_BAD_INPUT : SC_STATUS_OK, refusal);
}

static char *nested(int levels, const char *inside)
{
    g_autofree char *open = g_strnfill((gsize)levels, '[');
    g_autofree char *close = g_strnfill((gsize)levels, ']');
    return g_strconcat(open, inside, close, NULL);
}

START_TEST(tags_and_surrogate_pairs_are_understood)
{
    static const char text[] = "[!!str null, !!int \"3\", !!null '', \"\\\\\\ud83d\\ude00\"]";
    g_autoptr(ScArena) arena = sc_arena_new();
    const ScNode *list = sc_node_parse(arena, text, strlen(text), "w.yaml", false, NULL);
    ck_assert(list->items[0]->kind == SC_NODE_SCALAR && list->items[0]->quoted);
    ck_assert(!list->items[1]->quoted && list->items[2]->kind == SC_NODE_NULL);
    ck_assert_str_eq(list->items[3]->text, "\\\U0001F600");
    assert_parses("a: !include b.yaml", "w.yaml:1: the tag !include is not understood");
    assert_parses("a: !!set {b}", "the tag !!set");
    assert_parses("a: \"\\ud83d\"", "escape");
}

START_TEST(nesting_is_limited)
{
    g_autofree char *deepest = nested(SC_YAML_MAX_DEPTH, "1");
    g_autofree char *deeper = nested(SC_YAML_MAX_DEPTH + 1, "1");
    g_autofree char *endless = nested(1000000, "1");
    assert_parses(deepest, NULL);
    assert_parses(deeper, "the limit of 32 levels");
    assert_parses(endless, "the limit of 32 levels");
}

START_TEST(aliases_count_as_copies)
{
    g_autofree char *half = nested(20, "1");
    g_autofree char *use = nested(20, "*a");
    g_autofree char *deep = g_strdup_printf("a: &a %s\nb: %s\n", half, use);
    assert_parses(deep, "w.yaml:2: the nesting is deeper");

    g_autoptr(GString) laughs = g_string_new("a0: &a0 [1, 1]\n");
    for (int i = 1; i < 30; i++)
        g_string_append_printf(laughs, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_parses(laughs->str, "counting aliases as copies");

    g_autofree char *word = g_strnfill(SC_YAML_MAX_BYTES / 4, 'x');
    g_autofree char *wide = g_strdup_printf("[&a %s, *a, *a, *a, *a]", word);
    assert_parses(wide, "counting aliases as copies");
}

START_TEST(keys_and_anchors_are_limited)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) anchors = g_string_new(NULL);
    for (int i = 0; i < SC_YAML_MAX_NAMES; i++) {
        g_string_append_printf(keys, "k%d: 1\n", i);
        g_string_append_printf(anchors, "- &a%d 1\n", i);
    }
    assert_parses(keys->str, NULL);
    assert_parses(anchors->str, NULL);
    assert_parses(g_string_append(keys, "more: 1")->str, "w.yaml:20001: a mapping has more than");
    assert_parses(g_string_append(anchors, "- &more 1")->str, "the limit of 20,000 anchors");
}

START_TEST(unreadable_files_are_refused)
{
    static const struct {
        const char *path, *message;
    } files[] = {{"/dev/zero", "larger than the limit of 8.00 MiB"},
                 {"absent.yaml", "No such file"},
                 {"", "Is a directory"}};
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sc_workload_file_load(test_path(files[_i].path), &error));
    assert_error(error, SC_STATUS_BAD_INPUT, files[_i].message);
}

void add_yaml_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "yaml");
    tcase_add_loop_test(tests, other_spellings_give_the_same_workload, 0, G_N_ELEMENTS(spellings));
    tcase_add_test(tests, json_with_tabs_is_accepted);
    tcase_add_test(tests, utf16_is_accepted);
    tcase_add_loop_test(tests, bad_yaml_is_refused, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, tags_and_surrogate_pairs_are_understood);
    tcase_add_test(tests, nesting_is_limited);
    tcase_add_test(tests, aliases_count_as_copies);
    tcase_add_test(tests, keys_and_anchors_are_limited);
    tcase_add_loop_test(tests, unreadable_files_are_refused, 0, 3);
}
