/* `scsim init`: its guesses, and that its drafts run. */
#include "tests/input/reading.h"

static const struct {
    const char *file;
    int lookups;
    const char *parts[3]; /* of the draft */
    const char *warning;
} drafts[] = {
    {"user,items\n3,1|2|9\n4,\n",
     5,
     {"{name: items, vocab: 10,", "list_separator: \"|\"", "max_ids_per_partition: auto"},
     NULL},
    {"Shop\n\nUser ID;Items\n3;1,2,9\n4;5\n",
     6,
     {"skip_lines: 2", "User_ID: {table: User_ID, column: \"User ID\"", "list_separator: \",\""},
     NULL},
    {"a,b\n12345678,68fd1e64\n0b153874,00000012\n", 4, {"a, ids: hex", "b, ids: hex"}, NULL},
    {"a,b\n12345678,68fd1e64\n07153874,5db91640\n",
     4,
     {"a, ids: decimal", "b, ids: hex, out_of_range: mod"},
     NULL},
    {"a\n18446744073709551615\n7\n", 2, {"vocab: 1009", "ids: decimal, out_of_range: mod"}, NULL},
    {"id,title,tags\n1,\"Up, Up (1999)\",a|b\n2,Down Under,c\n",
     5,
     {"tags, ids: text", "title (free text"},
     NULL},
    {"city,n\nNew York,1\nNew York,2\nRome,3\nRome,4\n",
     8,
     {"ids: text, list_separator: none"},
     NULL},
    {"u,seen\n1,B01 B02\n2,B03\n", 5, {"ids: text, list_separator: \" \""}, NULL},
    {"clicked,price,share,day,ts,delta,id\n1,$3,0.5,2024-01-31,17,-5,4\n0,$7,2,2024-02-01,18,3,5\n",
     2,
     {"label_column: clicked", "numeric_columns: [price, share, delta]", "day (dates or times)"},
     NULL},
    {",id,gender\n0,260.0,1\n1,,0\n", 3, {"1 (row numbers", "{name: id, vocab: 261"}, NULL},
    {"1,7,3\n0,8,4\n0,9,5\n", 6, {"header: false", "label_column: 1"}, NULL},
    {"items\n\"[4, 5, 0]\"\n\"[6, 0, 0]\"\n", 3, {"padding_id: 0"}, NULL},
    {"items\n-1|-1|4\n0|5|6\n", 4, {"padding_id: -1", "vocab: 7"}, NULL},
    {"items\n0|4|5\n0|5|6\n7|0|8\n", 9, {"ids: decimal}"}, NULL},
    {"items,items_weights\n1|2,0.5|1\n", 2, {"weights: items_weights"}, NULL},
    {"1 5 6 7\n2 8\n3 9 9\n", 9, {"{name: user", "column: 2-"}, NULL},
    {"9,5,6,7\n8\n9,9\n", 7, {"column: 1-"}, NULL},
    {"1::0120::9::1363245118\n1::25::10::1362901837\n2::19::8::1363566189\n",
     6,
     {"separator: \"::\"", "likely ratings", "# group_by: 1"},
     NULL},
    {"a,a,true,\"x\"\"\n: y\"\n1,2,3,4\n", 4, {"name: column2", "name: \"true\""}, NULL},
    {"a,b\n1,5\n2,6\n3,oops\n", 6, {"b, ids: text"}, "\"oops\" at d.txt:4"},
    {"a;b\n1;1,234\n2;77\n", 2, {"b (numbers with commas"}, "column b is left out"},
    {"a,b\n1,1.234\n2,77\n", 2, {"thousands separators"}, "column b is left out"},
    {"a,b\n1,1\u00a0234\n2,77\n", 2, {"thousands separators"}, "column b is left out"},
    {"a,b\n1,1 234\n2,77\n", 5, {"list_separator: \" \""}, "spaces could separate thousands"},
    {"day,item_id\n45322,45001\n45323,45002\n", 2, {"day (dates, as a spreadsheet"}, NULL},
    {"u,url\n1,a.org/x\n2,#N/A\n", 3, {"list_separator: none"}, "if / or # separates"},
    {"u,a,b,c,d\n1,$1.5,7%,31-Jan-24,\"May 1, 2024\"\n2,12 €,8%,1 March 2024,Jun 2 2024\n",
     2,
     {"a, b (money or percentages)", "c, d (dates or times)"},
     NULL},
    {"a\n891589e7\n68fd1e64\n", 2, {"ids: hex"}, NULL},
    {"u,tags\n1,\"{a,b,c}\"\n2,\"('a', 'b')\"\n3,NULL\n",
     8,
     {"tags, ids: text}", "empty in 1 of the rows"},
     NULL},
    {"u,tags\n1,a;b\n2,c\n3,c\n4,c\n5,c\n6,c\n", 13, {"list_separator: \";\""}, NULL},
    {"u,tags\n1,a b\n2,b a\n3,a\n4,b\n",
     10,
     {"list_separator: \" \""},
     "is taken as lists of words"},
    {"u:token\tg:token_seq\tr:float\n1\tFolk Jazz\t4\n2\tPunk\t5\n",
     5,
     {"\"r:float\" (numeric: declared as floats)"},
     NULL},
    {"u,seen\n1,N1-0 N2-1\n2,N1-1 N2-0\n",
     6,
     {"suffix_separator: \"-\"", "about 2 distinct IDs"},
     NULL},
    {"u,m\n1,\"{'a': 1}\"\n2,\"{'b': 1}\"\n", 2, {"m (mappings"}, NULL},
    {"u,playTime,view_ms,created_at,t\n1,5,6,7,12:30:01\n2,8,9,3,01:02:03\n",
     2,
     {"playTime, view_ms, created_at (times or durations)", "t (dates or times)"},
     NULL},
    {",0,1\n0,5,6\n1,7,8\n", 4, {"header: true", "column0: {table: column0, column: 2"}, NULL},
    {"click,301,302\n0,5,6\n1,7,8\n", 4, {"column301:", "label_column: click"}, "took it as one"},
    {"# user item\n1 2\n3 4\n", 4, {"column: user", "column: item"}, NULL},
    {"{\"u\": \"a\", \"i\": [1, 2], \"s\": 1.234}\n{\"u\": \"c\", \"i\": [], \"s\": 2}\n",
     4,
     {"column: i", "s (numeric"},
     NULL},
    {"2 qid:1 0:3:0.5 1:4:1\n5 qid:1 0:3:1\n",
     3,
     {"column: indices, ids: decimal, weights: values", "qid (queries)"},
     NULL},
    {"1\001a\002b\0015\0026\n2\001b\0017\n", 8, {"separator: \"\\U00000001\""}, NULL},
    {"aa,b\n--,-\n1,2\n3,4\n", 4, {"aa, ids: decimal"}, NULL},
    {"fruit,colour\napple,red\npear,red\n", 4, {"header: true"}, "whether line 1 is a header"},
};

static double lookups_by(const char *command)
{
    return test_json_number(test_scsim_json(0, "%s w.yaml", command), "lookups");
}

START_TEST(each_guess_is_written_and_runs)
{
    test_write("d.txt", drafts[_i].file);
    TestRun run = test_scsim("init d.txt > w.yaml");
    assert_exit(run, 0, drafts[_i].warning != NULL ? drafts[_i].warning : "");
    if (drafts[_i].warning == NULL)
        ck_assert_str_eq(run.err, "");
    for (int i = 0; i < 3 && drafts[_i].parts[i] != NULL; i++)
        assert_contains(test_read("w.yaml"), drafts[_i].parts[i]);
    GError *error = NULL;
    ScWorkload *workload = sc_workload_load(test_path("w.yaml"), NULL, &error);
    assert_no_error(error);
    Reading reading = read_all(workload);
    ck_assert_msg(!g_str_has_prefix(reading.text, "error"), "%s", reading.text);
    ck_assert_str_eq(reading.warnings, "");
    ck_assert_uint_eq(reading.counts.lookups, drafts[_i].lookups);
}

START_TEST(binary_files_are_drafted)
{
    static const struct {
        const char *file, *part;
        int lookups;
    } cases[] = {{"padded.npy", "padding_id: 0", 9},
                 {"ragged.npz", "weights: items_weights", 14},
                 {"samples.tfrecord", "genre, ids: text", 13},
                 {"batches.tfrecord", "label_column: clicked", 9},
                 {"serialized_tensor.tfrecord", "lists of up to 20", 672},
                 {"raw_int32.tfrecord", "lists of up to 20", 672},
                 {"sequence_example.tfrecord", "lists of up to 20", 672},
                 {"zlib.tfrecord", "lists of up to 3", 768}};
    assert_exit(test_scsim("init '%s' > w.yaml", fixture(cases[_i].file)), 0, "");
    assert_contains(test_read("w.yaml"), cases[_i].part);
    ck_assert_double_eq(lookups_by("run --verify"), cases[_i].lookups);
}

START_TEST(criteos_layout_is_known)
{
    GString *file = g_string_new(NULL);
    for (int row = 0; row < 3; row++) {
        g_string_append_printf(file, "%d", row % 2);
        for (int column = 1; column < 40; column++)
            g_string_append_printf(file,
                                   column < 14    ? "\t%d"
                                   : column == 20 ? "\t%08d"
                                                  : "\tfe%06x",
                                   row + column);
        g_string_append(file, "\n");
    }
    test_write("day_0", file->str);
    assert_exit(test_scsim("init day_0 > w.yaml"), 0, "");
    assert_contains(test_read("w.yaml"), "C7: {table: C7, column: 21, ids: hex");
    assert_contains(test_read("w.yaml"), "numeric_columns: [2, 3,");
    ck_assert_double_eq(lookups_by("limits"), 3 * 26);
}

START_TEST(settings_steer_the_draft)
{
    test_write("data/a 1.csv", "0,1\n5,6\n5,7\n");
    test_write("data/a 2.csv", "0,1\n8,9\n");
    assert_exit(test_shell("mkdir out && scsim init 'data/a*.csv' --set data.header=true "
                           "--set data.group_by=1 --write out/w.yaml"),
                0, "");
    GError *error = NULL;
    ScWorkload *workload = sc_workload_load(test_path("out/w.yaml"), NULL, &error);
    assert_no_error(error);
    ck_assert_str_eq(read_all(workload).text, "5 / 6 7;8 / 9");
}

START_TEST(a_part_of_the_data_or_a_pipe_will_do)
{
    assert_exit(test_shell("(echo id; seq 5000) > d.csv && scsim init d.csv --rows 10 > w.yaml"), 0,
                "comes from the first 1,024 rows only");
    assert_exit(test_scsim("limits w.yaml"), 2, "raise vocab");
    assert_exit(test_shell("cat d.csv | scsim init - > w.yaml && cat d.csv | scsim run w.yaml"), 0,
                "");
}

START_TEST(keys_of_rows_get_no_table)
{
    assert_exit(
        test_shell("seq 40 | awk '{print $1 \",\" $1 %% 7}' > a.csv; (echo request_id,item; "
                   "sed s/^/r/ a.csv) > b.csv; (echo user_id,item; cat a.csv) > c.csv"),
        0, "");
    assert_contains(test_scsim("init a.csv").out, "#   1 (row numbers or keys");
    assert_contains(test_scsim("init b.csv").out, "#   request_id (row numbers or keys");
    assert_contains(test_scsim("init c.csv").out, "user_id: {table");
}

START_TEST(field_numbers_are_a_header)
{
    TestRun run = test_shell("(echo 101,121,122; seq 40 | sed 's/$/,7,9/') | scsim init -");
    assert_exit(run, 0, "took it as one (set data.header");
    assert_contains(run.out, "column121: {table");
}

/* The draft's estimate, against the rows that the IDs really reach. */
START_TEST(a_draft_says_how_many_ids_it_folds)
{
    assert_exit(test_shell("(echo name; seq -f w%%g 2000) > d.csv; scsim init d.csv > w.yaml"), 0,
                "");
    char **rows =
        g_strsplit(read_all(sc_workload_load(test_path("w.yaml"), NULL, NULL)).text, ";", -1);
    GHashTable *reached = g_hash_table_new(g_str_hash, g_str_equal);
    while (*rows != NULL)
        g_hash_table_add(reached, *rows++);
    const char *stated = strstr(test_read("w.yaml"), "folds about ") + strlen("folds about ");
    ck_assert_double_eq_tol(g_ascii_strtod(stated, NULL), 2000 - g_hash_table_size(reached), 45);
}

START_TEST(damaged_ids_get_no_draft)
{
    test_write("a.csv", "user,item\n1.00477E+15,14\n5,6\n");
    assert_exit(test_scsim("init a.csv"), 2, "a.csv:2: column user: \"1.00477E+15\" has lost");
    test_write("b.csv", "user,tags\n1,['a' 'b' ... 'z']\n");
    assert_exit(test_scsim("init b.csv"), 2, "b.csv:2: column tags: the list was printed short");
    assert_exit(test_scsim("init '%s'", fixture("ids_as_float16.npy")), 2,
                "has lost its last digits");
}

START_TEST(a_field_that_comes_late_is_named)
{
    assert_exit(test_shell("(yes '{\"a\": 1, \"note\": \"%0200d\"}' | head -6000; echo '{\"b\": "
                           "2}') | scsim init -",
                           0),
                0, "\"b\" is left out, as the first records lack it");
}

START_TEST(a_column_of_a_later_file_is_named)
{
    test_write("a.csv", "user,item\n1,2\n");
    test_write("b.csv", "Item,shop,user\n3,4,5\n");
    TestRun run = test_scsim("init a.csv b.csv");
    assert_exit(run, 0, "b.csv: column \"shop\" is left out, as the first file lacks it");
    ck_assert_ptr_null(strstr(run.err, "Item"));
}

START_TEST(misuse_is_named)
{
    test_write("d.csv", "price\n1.5\n");
    assert_exit(test_scsim("init d.csv"), 2, "no column holds IDs");
    assert_exit(test_scsim("init missing.csv"), 2, "missing.csv: No such file");
    assert_exit(test_scsim("init w.yaml"), 2, "init takes a data file");
    assert_exit(test_scsim("init d.csv --set batch_size=8"), 2, "init takes only how the data");
    assert_exit(test_scsim("init d.csv --write d.csv"), 2, "d.csv");
    ck_assert_str_eq(test_read("d.csv"), "price\n1.5\n");
}

START_TEST(data_past_a_limit_gets_no_draft)
{
    assert_exit(test_shell("(seq -s, -f c%%g 4097; seq -s, 4097) > d.csv; scsim init d.csv"), 2,
                "more than 4,096 columns");
    assert_exit(test_shell("(echo items; seq -s'|' 1048577) > d.csv; scsim init d.csv"), 2,
                "a sample has more than 1,048,576 IDs");
}

START_TEST(traffic_is_described_without_its_ids)
{
    test_write("d.csv", "items\n71|71|71|72\n\"\"\n72|73\n74|75\n");
    assert_exit(test_shell("scsim init d.csv > d.yaml && scsim init --reuse d.yaml > h.txt && "
                           "scsim init h.txt > w.yaml"),
                0, "");
    assert_contains(test_read("h.txt"), "empty_share: 0.2500\n");
    assert_contains(test_read("h.txt"),
                    "column sizes:\n(0, 1]: 0.37500\n(1, 2]: 0.25000\n(2, 4]: 0.37500\n");
    ck_assert_double_eq(lookups_by("limits"), 4 * 2048 * 16);
}

void add_init_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_guess_is_written_and_runs, 0, G_N_ELEMENTS(drafts));
    tcase_add_loop_test(tests, binary_files_are_drafted, 0, 8);
    tcase_add_test(tests, criteos_layout_is_known);
    tcase_add_test(tests, settings_steer_the_draft);
    tcase_add_test(tests, a_part_of_the_data_or_a_pipe_will_do);
    tcase_add_test(tests, keys_of_rows_get_no_table);
    tcase_add_test(tests, a_draft_says_how_many_ids_it_folds);
    tcase_add_test(tests, damaged_ids_get_no_draft);
    tcase_add_test(tests, a_field_that_comes_late_is_named);
    tcase_add_test(tests, a_column_of_a_later_file_is_named);
    tcase_add_test(tests, field_numbers_are_a_header);
    tcase_add_test(tests, misuse_is_named);
    tcase_add_test(tests, data_past_a_limit_gets_no_draft);
    tcase_add_test(tests, traffic_is_described_without_its_ids);
}
