/* Delimited text, as people and their tools write it. */
#include "tests/input/reading.h"

typedef struct {
    const char *file;
    const char *data_keys, *feature_keys;
    const char *expected; /* the samples, or a part of the message; NULL is CLEAN */
    const char *warning;  /* a part of it; NULL if there is none */
} Case;

static const char CLEAN[] = "1 2 3;260;;5 6";

#define FORM(...)                                                                                  \
    {                                                                                              \
        .file = __VA_ARGS__                                                                        \
    }

static const Case forms[] = {
    /* Separators, line ends and quotes. */
    FORM("user,items\n7,1|2|3\n8,260\n9,\n7,5|6\n"),
    FORM("user\titems\n7\t1|2|3\n8\t260\n9\t\n7\t5|6\n"),
    FORM("user;items\n7;1|2|3\n8;260\n9;\n7;5|6\n"),
    FORM("user::items\n7::1|2|3\n8::260\n9::\n7::5|6\n"),
    FORM("user items\n7 1|2|3\n8 260\n9\n7 5|6\n"),
    FORM("user   items\n   7   1|2|3\n   8\t260 \n   9\n   7     5|6\n"),
    FORM("user items x\n7 1|2|3 0\n 260 0\n9  0\n7 5|6 0\n"),
    FORM("user|items\n7|1 2 3\n8|260\n9|\n7|5 6\n"),
    FORM("user, items\n7, 1 | 2 | 3\n8, 260\n9, \n7, 5|6|"),
    FORM("user,items\r\n7,1|2|3\r\n8,260\r\n9,\r\n7,5|6\r\n\x1a"),
    FORM("user,items\r7,1|2|3\r8,260\r9,\r7,5|6\r"),
    FORM("\xef\xbb\xbfitems,user\n1|2|3,7\n260,8\n,9\n5|6,7\n"),
    FORM("\"user\",\"items\"\n\"a, \"\"b\"\"\",\"1|2|3\"\n\"c\nd\",\"260\"\n\"\",\"\"\n"
         "\"Weird\" Al,5|6\n",
         "empty_rows: keep"),
    FORM("user~~items\n7~~1|2|3\n8~x~~260\n9~~\n7~~5|6\n", "separator: '~~'"),
    /* Headers and titles. */
    FORM("7,1|2|3\n8,260\n9,\n7,5|6\n", NULL, "column: 2"),
    FORM("user,items\n7,1|2|3\n8,260\n9,\n7,5|6\n", NULL, "column: 2"),
    FORM("0,1\n7,1|2|3\n8,260\n9,\n7,5|6\n", "header: true", "column: 2"),
    FORM("Orders, May 2024\n\nuser,items\n7,1|2|3\n8,260\n9,\n7,5|6\n"),
    FORM("Orders,\n,\nuser,items\n7,1|2|3\n8,260\n9,\n7,5|6\n", NULL, "column: 2"),
    FORM("Orders,\n,\n7,1|2|3\n8,260\n9,\n7,5|6\n", NULL, "column: 2"),
    FORM("Items\nuser,items\n7,1|2|3\n8,260\n9,\n7,5|6\n"),
    FORM("All the items sold\nitems\n1 2 3\n260\n\"\"\n5 6\n"),
    FORM("1,1\n2,2\n7,1|2|3\n8,260\n9,\n7,5|6\n", "skip_lines: 2", "column: 2"),
    FORM("User, Item IDs \n7,1|2|3\n8,260\n9,\n7,5|6\n", NULL, "column: item_ids"),
    FORM("ITEMS,items\n7,1|2|3\n8,260\n9,\n7,5|6\n"),
    FORM("# items,user\n1|2|3,7\n260,8\n,9\n5|6,7\n"),
    FORM("user,items\n7,1|2|3\n8,260\nuser,items\n9,\n7,5|6\n"),
    FORM("# user items\n7 1|2|3\n8 260\n# user items\n9 nan\n7 5|6\n"),
    FORM("# user,items\n7 1|2|3\n8 260\n9 nan\n7 5|6\n", NULL, "column: 2"),
    FORM("# made by a script\n7 1|2|3\n8 260\n9 nan\n7 5|6\n", NULL, "column: 2"),
    FORM("\xef\xbb\xbfitems,u\n1|2|3,7\n260,8\n\xef\xbb\xbfitems,u\n,9\n5|6,7\n"),
    FORM(" user | items\n------+-------\n 7 | {1,2,3}\n 8 | {260}\n 9 |\n 7 | {5,6}\n(4 rows)\n"),
    FORM("id,items\n--,-----\n7,1|2|3\n8,260\n9,\n7,5|6\n"),
    FORM(",0\n0,1|2|3\n1,260\n,0\n0,\n1,5|6\n", NULL, "column: 2"),
    FORM("0,1,2\n7,1|2|3,0\n8,260,0\n9,,0\n7,5|6,0\n", NULL, "column: '1'", NULL, "took it as one"),
    FORM("click,301,302\n0,1|2|3,4\n1,260,4\n1,,4\n0,5|6,4\n", NULL, "column: 301", NULL,
         "took it as one"),
    FORM("0\n1|2|3\n260|\n[]\n5|6\n", NULL, "column: 1", NULL,
         "line 1 is a header; took it as one"),
    FORM("0\n4\n5\n", NULL, "column: 1", "0;4;5", "line 1 is a header; took it as data"),
    FORM("0\n4\n5\n", "header: true", "column: 1", "4;5"),
    FORM("0\n4\n5\n", "header: false", "column: 1", "0;4;5"),
    FORM("301\n1\n2\n3\n4\n5\n6\n7\n8\n9\n1\n2\n3\n4\n5\n6\n", NULL, "column: 1",
         "301;1;2;3;4;5;6;7;8;9;1;2;3;4;5;6", "line 1 is a header; took it as data"),
    FORM("kg,items\n(kg),-\n7,1|2|3\n8,260\n9,\n7,5|6\n", NULL, NULL, NULL, "passed over as units"),
    FORM("u,items\nann,?\nbob,4\n", "null_words: '?'", NULL, ";4"),
    FORM("u:token\titems:token_seq\n7\t1 2 3\n8\t260\n9\t\n7\t5 6\n"),
    /* Missing cells and lines. */
    FORM("user,items\n7,1|2|3\n8,260\n9,?\n7,5|6\n", "null_words: '?'"),
    FORM("user,items,x\n7,1|2|3\n8,260,1\n9\n7,5|6,,,\n"),
    FORM("\nuser,items\n\n7,1|2|3\n  \n8,260\n,\n7,5|6\n\n\n", "empty_rows: keep"),
    FORM("user,items\n7,1|2|3\n8,260\n,\n7,5|6\n", NULL, NULL, NULL, "line 4 has only separators"),
    FORM("user,items\n,\n7,1|2|3\n8,260\n9,\n7,5|6\n\"\",\"\"\n,,\n", "empty_rows: skip"),
    FORM("items\n1|2|3\n\n260\n\"\"\n5|6\n"),
    FORM("1|2|3\n260\n[]\n5|6\n"),
    FORM("user,items\n7,1|2|3\n8,260\n9,NaN\n7,5|null|6\n"),
    /* Numbers and lists. */
    FORM("user,items\n7,001|+2|3.\n8,260.0\n9,\n7,0.5e1|6.000000000000000000e+00\n"),
    FORM("user,items\n7,\"[1, 2, 3]\"\n8,[260]\n9,[]\n7,[5 6]\n"),
    FORM("user,items\n7,[1, 2,3]\n8,\"(260,)\"\n9,{}\n7,\"['5', '6']\"\n", "list_separator: '|'"),
    FORM("user;items\n7;1,2,3\n8;260\n9;\n7;5,6\n", "list_separator: ','"),
    FORM("u,items\n7,1 234\n8,5|12 345\n", NULL, NULL, "1 234;5 12 345",
         "could separate thousands"),
    FORM("u,items\n7,1 234\n", "list_separator: space", NULL, "1 234"),
    FORM("u,items\n7,1 234\n8,5 6\n", NULL, NULL, "1 234;5 6"),
    FORM("user,items\n7,1;2;3\n8,260\n9,\n7,5;6\n"),
    FORM("user,items\n7,1^2^3\n8,260\n9,\n7,5^6\n", "list_separator: '|'", "list_separator: ^"),
    FORM("user,items\n7,1|0x2|03\n8,104\n9,\n7,5|6\n", NULL, "ids: hex"),
    FORM("user,items\n7,1|2|3|0\n8,0|260\n9,0|0\n7,5|6\n", NULL, "padding_id: 0"),
    FORM("user,items\n7,1|2|3|-1\n8,260\n9,-1\n7,5|6\n", NULL, "padding_id: -1"),
    FORM("items\n1001|-998|9007199254741003\n18446744073709551260\n\"\"\n5|6\n", NULL,
         "out_of_range: mod"),
    FORM("items\n1|2|3|1000\n260\n-4\n5|6\n", NULL, "out_of_range: drop", NULL,
         "2 of 8 IDs were out of range"),
    FORM("ffffffffffffffff\n", NULL, "column: 1, ids: hex, out_of_range: mod", "615",
         "cannot tell whether line 1 is a header"),
    FORM("user,items\n7,\"[\\\"1\\\",\\\"2\\\",\\\"3\\\"]\"\n\"C:\\\",260\n\"5\\\"\",[]\n7,\"[[5], "
         "[6]]\"\n"),
    FORM("user,items\n7,1-0 2-1 3-0\n8,260\n9,\n7,5-1 6-1\n", NULL, "suffix_separator: '-'"),
    /* JSON lines and libsvm. */
    FORM("{\"items\": [1, 2, 3], \"x\": \"}\\\"\"}\r\n\n{\"items\": 260}\n{\"items\": "
         "null}\n{\"x\": {}, \"it\\u0065ms\": [[\"5\"], null, 6.0]}"),
    FORM("{'a': [{'b': 1}, {'b': 2}, {'b': 3}]}\n{'a': {'b': 260}}\n{'b': 9}\n{'a': {'b': [5, "
         "6]}}\n",
         NULL, "column: a.b"),
    FORM("# exported\n{}\n{\"items\": 4}\n", NULL, NULL, ";4"),
    FORM("{\"items\": 18446744073709551615}\n", NULL, "out_of_range: mod", "615"),
    FORM("# made by a script\n+1 qid:4 1:1 2:1 3:1 # first\n-1 260:1\n0\n1,2 5:1 6:1\n", NULL,
         "column: indices"),
    FORM("1 0:4:0.5 1:5:2\n0 1:6:1e1\n", NULL, "column: indices, weights: values",
         "4*0.5 5*2;6*10"),
    /* One history per line. */
    FORM("7 1 2 3\n8 260\n9\n10 5 6\n", NULL, "column: 2-"),
    FORM("7 1 2 3\n8 260\n9\n10 5 6\n", "list_separator: ' '", "column: 2"),
    FORM("7 1 2 3\n8 260\n9\n10 5 6\n", NULL, "column: 2", NULL, "runs to the end of the line"),
    FORM("user items\n7 1 2 3\n8 260\n9\n10 5 6\n"),
    FORM("1 2 3\n260\n\"\"\n5 6\n", "list_separator: ' '", "column: 1"),
    FORM("1,2,3\n260\n,\n5,6\n", "empty_rows: keep", "column: 1-"),
    FORM("7 1 2 3\n8 260\n9\n", NULL, "column: 1", "7;8;9", "nothing after column 1 is read"),
    FORM("u,a,b,c,x\n7,1,2,3,9\n8,260,,,9\n9,,,,9\n7,5,6,,9\n", NULL, "column: 2-4"),
    /* One pair per line. */
    FORM("user,items\na,1\na,2\na,3\nb,260\nc,\nd,5\nd,6\n", "group_by: user"),
    FORM("7::1\n7::2|3\n8::260\n::\n9::5\n9::6\n", "group_by: 1, empty_rows: keep", "column: 2"),
    FORM("items,x\n4,1\n4,2\n5,3\n", "group_by: 1", NULL, "4;5"),
    /* Weights. */
    FORM("items,w\n1|2,0.5|-2\n,\n3,1e1\n", "empty_rows: keep", "weights: w", "1*0.5 2*-2;;3*10"),
    FORM("items;w\n1|0|2;0,5|9|2\n", NULL, "weights: w, padding_id: 0", "1*0.5 2*2"),
    FORM("u,items,w\n1,4,0.5\n1,5,2\n2,6,3\n", "group_by: u", "weights: 3", "4*0.5 5*2;6*3"),
};

static const Case mistakes[] = {
    FORM("", NULL, NULL, "d.csv: has no samples"),
    FORM("user,items\n", NULL, NULL, "d.csv: has no samples"),
    FORM("user,basket\n1,2\n", NULL, NULL, "no column \"items\"\n  it has \"user\", \"basket\""),
    FORM("Items,ITEMS\n1,2\n", NULL, NULL, "more than one column is called \"items\""),
    FORM("1,2\n3,4\n", NULL, NULL, "has no header with a column \"items\""),
    FORM("1,2\n3,4\n", NULL, "column: 3", "has no column 3: its lines have 2"),
    FORM("user,items\n\n\"a\nb\",1\n8,1000\n", NULL, NULL,
         "d.csv:5: column items: ID 1000 is out of range: table t has vocab 1000"),
    FORM("items\n-1\n", NULL, NULL, "set `padding_id: -1`"),
    FORM("items\n68fd1e64\n", NULL, NULL, "\"68fd1e64\" is not a decimal ID\n  set the feature's"),
    FORM("items\nxyz\n", NULL, "ids: hex", "\"xyz\" is not a hex ID"),
    FORM("1,x7\n3,4\n5,6\n", NULL, "column: 2", "d.csv:1: column 2: \"x7\" is not"),
    FORM("items\n2.5\n", NULL, NULL, "\"2.5\" is not a whole number"),
    FORM("items\n18446744073709551616\n", NULL, NULL, "does not fit in 64 bits"),
    FORM("items\n10000000000000000\n", NULL, "ids: hex", "does not fit in 64 bits"),
    FORM("items\n1.23457E+15\n", NULL, "out_of_range: mod", "has lost its last digits"),
    FORM("items\n\"1,234\"\n", NULL, NULL, "may have a thousands separator"),
    FORM("items\n1\u00a0234\n", NULL, NULL, "may have a thousands separator"),
    FORM("items\n1\u202f234\u202f567\n", NULL, NULL, "may have a thousands separator"),
    FORM("items\n1 234\n", "list_separator: none", NULL, "may have a thousands separator"),
    FORM("items\n1.000\n", NULL, NULL, "may have a thousands separator"),
    FORM("items\n\"1,2\"\n", NULL, NULL, "if it is a list, set `list_separator`"),
    FORM("items\n1 2\n", "list_separator: '|'", NULL, "if it is a list, set `list_separator`"),
    FORM("items\n[1 2 ... 8 9]\n", NULL, NULL, "the list was printed short"),
    FORM("user,items\n1,2\n3,4,5\n", NULL, NULL, "d.csv:3: has 3 cells, but the header has 2"),
    FORM("user,items\n1,2\n\"3,4\n5,6\n", NULL, NULL, "d.csv:3: a quote opens a cell here"),
    FORM("u,items\n1,2\n2,3\n1,4\n", "group_by: u", NULL, "d.csv:4: column u: the key \"1\" comes"),
    FORM("items,w\n1|2,0.5\n", NULL, "weights: w", "2 IDs have 1 weights"),
    FORM("items,w\n1,inf\n", NULL, "weights: w", "weight \"inf\" is not a finite number"),
    FORM("items,w\n1,NA\n", NULL, "weights: w", "weight of the row's ID number 1 is missing"),
    FORM("[{\"items\": [1]}]\n", NULL, NULL, "d.csv:1: is not one JSON object"),
    FORM("{\"items\": 1}\n{\"items\": [1}\n", NULL, NULL,
         "d.csv:2: is not one JSON object, at byte 13"),
    FORM("// exported\n{\"items\": 1}\n", NULL, NULL, "d.csv:1: is not one JSON object"),
    FORM("{\"user\": 1}\n", NULL, NULL, "no column \"items\"\n  it has \"user\""),
    FORM("items\n\"['a' 'b' ... 'z']\"\n", NULL, "ids: text", "the list was printed short"),
    FORM("items\n\"{'a': 1, 'b': 2}\"\n", NULL, "ids: text", "is a mapping, not a list"),
    FORM("u,items\n1,a;b\n", NULL, "ids: text", "set the feature's `list_separator`"),
    FORM("u,items\n1,[N1 N2]\n", NULL, "ids: text", "may be one ID or a list"),
    FORM("u,items\n1,5-1\n", NULL, NULL, "set `suffix_separator`"),
    FORM("items\n1.23457E+15\n", NULL, "ids: text", "has lost its last digits"),
    FORM("items\n9007199254740992.0\n", NULL, "out_of_range: mod", "has lost its last digits"),
    FORM("PAR1\x15\x04", NULL, NULL, "is Parquet"),
    FORM("items\n1\n", "encoding: klingon", NULL, "no encoding is called klingon"),
};

static Reading read_case(const Case *test)
{
    return read_all(
        workload_for(test_write("d.csv", test->file), test->data_keys, test->feature_keys));
}

START_TEST(each_form_gives_the_clean_result)
{
    const Case *test = &forms[_i];
    Reading reading = read_case(test);
    ck_assert_str_eq(reading.text, test->expected != NULL ? test->expected : CLEAN);
    if (test->warning != NULL)
        assert_contains(reading.warnings, test->warning);
    else
        ck_assert_str_eq(reading.warnings, "");
}

START_TEST(each_mistake_is_named)
{
    Reading reading = read_case(&mistakes[_i]);
    assert_contains(reading.text, "error: ");
    assert_contains(reading.text, mistakes[_i].expected);
}

START_TEST(text_ids_are_hashed_however_they_are_quoted)
{
    test_write("d.csv", "items,x\nWar | Sci-Fi|<pad>,1\n\"['War', \"\"Sci-Fi\"\"]\",2\n"
                        "\"5\"\" disk\",3\n5\" disk,4\n");
    Reading reading = read_all(workload_for("d.csv", NULL, "ids: text, padding_id: <pad>"));
    int war = hashed("War"), fiction = hashed("Sci-Fi"), disk = hashed("5\" disk");
    ck_assert_str_eq(reading.text,
                     g_strdup_printf("%d %d;%d %d;%d;%d", war, fiction, war, fiction, disk, disk));
    ck_assert_uint_eq(reading.counts.lookups, 6);
    ck_assert_uint_eq(reading.counts.padding_ids, 1);
}

START_TEST(text_lists_are_split_in_every_form)
{
    static const char *const cells[][2] = {{"\"{a,b c,NULL}\"", ""},
                                           {"\"{a,\"\"b c\"\"}\"", ""},
                                           {"\"('a', 'b c')\"", ""},
                                           {"['a' 'b c' nan]", ""},
                                           {"\"[\\\"a\\\",\\\"b c\\\"]\"", ""},
                                           {"a|\\N|b c", ""},
                                           {"a; b c", "list_separator: ;"},
                                           {"a-0|b c-1", "suffix_separator: '-'"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        test_write("d.csv", g_strdup_printf("u,items\n1,%s\n2,NULL\n3,nan\n", cells[i][0]));
        Reading reading =
            read_all(workload_for("d.csv", NULL, g_strconcat("ids: text, ", cells[i][1], NULL)));
        ck_assert_str_eq(reading.text, g_strdup_printf("%d %d;;", hashed("a"), hashed("b c")));
        ck_assert_str_eq(reading.warnings, "");
    }
}

START_TEST(doubtful_text_names_the_key_that_settles_it)
{
    test_write("d.csv", "u,items\n1,NA\n2,(500) Days (2009)\n");
    Reading reading = read_all(workload_for("d.csv", NULL, "ids: text"));
    int title = hashed("(500) Days (2009)");
    ck_assert_str_eq(reading.text, g_strdup_printf(";%d", title));
    assert_contains(reading.warnings, "\"NA\" is taken as empty; set data.null_words");
    assert_contains(reading.warnings, "is taken as one ID; set the feature's `list_separator`");
    reading = read_all(workload_for("d.csv", "null_words: []", "ids: text, list_separator: none"));
    ck_assert_str_eq(reading.text, g_strdup_printf("%d;%d", hashed("NA"), title));
    ck_assert_str_eq(reading.warnings, "");
}

START_TEST(slashes_and_hashes_may_separate_text_ids)
{
    const char mark = "/#"[_i];
    test_write("d.csv", g_strdup_printf("u,items\n1,a%cb\n", mark));
    assert_contains(read_all(workload_for("d.csv", NULL, "ids: text")).warnings,
                    "is taken as one ID; set the feature's `list_separator`");
    assert_exit(test_scsim("init d.csv"), 0, "if / or # separates its IDs");
    assert_exit(test_scsim("init d.csv --set 'data.list_separator=\"%c\"' > w.yaml", mark), 0, "");
    ck_assert_double_eq(
        test_json_number(test_scsim_json(0, "limits w.yaml --set batch_size=8"), "lookups"), 3);
}

START_TEST(json_escapes_give_the_same_ids)
{
    test_write("d.jsonl",
               "{\"items\": [\"Caf\\u00e9\", \"\\ud83d\\ude00\", \"a|\\\"b\\\"\\t\"]}\n");
    ck_assert_str_eq(
        read_all(workload_for("d.jsonl", NULL, "ids: text")).text,
        g_strdup_printf("%d %d %d", hashed("Café"), hashed("\U0001F600"), hashed("a|\"b\"\t")));
}

START_TEST(other_encodings_give_the_same_ids)
{
    static const char *const encodings[][2] = {
        {"UTF-16", NULL}, {"UTF-16BE", "encoding: utf-16be"}, {"CP1252", "encoding: cp1252"}};
    gsize size;
    char *bytes =
        g_convert("items\tx\r\nCafé\t1\r\n", -1, encodings[_i][0], "UTF-8", NULL, &size, NULL);
    test_write_bytes("d.csv", bytes, size);
    ck_assert_str_eq(read_all(workload_for("d.csv", encodings[_i][1], "ids: text")).text,
                     g_strdup_printf("%d", hashed("Café")));
}

START_TEST(rows_of_separators_are_counted)
{
    test_write("d.csv", "user,items\n,\n1,2\n\n,\n");
    ScSourceCounts counts = read_all(workload_for("d.csv", NULL, NULL)).counts;
    ck_assert_uint_eq(counts.samples, 3);
    ck_assert_uint_eq(counts.empty_samples, 2);
}

static const char *pick(GRand *random, const char *const *choices, int count)
{
    return choices[g_rand_int_range(random, 0, count)];
}

/* Files of several windows, so that the window's edge falls inside every kind of token. */
START_TEST(random_files_read_back)
{
    static const char *const separators[] = {",", "\t", "::", ";"};
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    static const char *const notes[] = {"x", "", "\"a,\r\n\"\"b\"\"\"", "[1, 2]",
                                        "\"[\\\"a\\\",\\\"b\\\"]\""};
    GRand *random = g_rand_new_with_seed((guint32)_i);
    const char *separator = separators[_i % 4], *line_end = line_ends[_i % 3];
    GString *file = g_string_new(NULL), *expected = g_string_new(NULL);
    g_string_printf(file, "note%sitems%s", separator, line_end);
    for (int row = 0; file->len < 600000; row++) {
        const char *quote = g_rand_boolean(random) ? "\"" : "";
        g_string_append_printf(file, "%s%s%s", pick(random, notes, 5), separator, quote);
        g_string_append(expected, row > 0 ? ";" : "");
        int length = row == 500 ? 40000 : g_rand_int_range(random, 0, 4);
        for (int i = 0; i < length; i++) {
            int id = g_rand_int_range(random, 0, 1000);
            g_string_append_printf(file, "%s%d%s", i > 0 ? "|" : "", id, id % 7 ? "" : ".0");
            g_string_append_printf(expected, "%s%d", i > 0 ? " " : "", id);
        }
        g_string_append_printf(file, "%s%s", quote, line_end);
    }
    Reading reading = read_all(workload_for(test_write("d.csv", file->str), NULL, NULL));
    ck_assert_msg(strcmp(reading.text, expected->str) == 0, "%.300s", reading.text);
}

static Reading read_repeated(const char *head, const char *piece, int count, const char *keys)
{
    g_autoptr(GString) file = g_string_new(head);
    while (count-- > 0)
        g_string_append(file, piece);
    return read_all(workload_for(test_write("d.csv", file->str), NULL, keys));
}

START_TEST(rows_that_grow_late_are_not_cut_off)
{
    assert_exit(test_shell("(yes '1,2\n1,2,3' | head -300; echo 1,2,3,4) > d.csv"), 0, "");
    assert_contains(read_all(workload_for("d.csv", NULL, "column: 1-3")).text,
                    "d.csv:301: has 4 cells");
    assert_exit(test_scsim("init d.csv"), 2, "set data.separator to none and data.list_separator");
    ck_assert_uint_eq(
        read_all(workload_for("d.csv", "separator: none, list_separator: comma", NULL))
            .counts.lookups,
        754);
}

START_TEST(a_field_may_come_late_but_must_come)
{
    assert_exit(
        test_shell("(yes '{\"note\": \"%0500d\"}' | head -2500; echo '{\"items\": 2}') > d", 0), 0,
        "");
    Reading reading = read_all(workload_for("d", NULL, NULL));
    ck_assert_uint_eq(reading.counts.lookups, 1);
    ck_assert_str_eq(reading.warnings, "");
    assert_contains(read_all(workload_for("d", NULL, "column: itmes")).text,
                    "no record has the column itmes");
}

START_TEST(a_key_may_not_come_back_however_late)
{
    assert_exit(
        test_shell("(echo items; seq 270000; %s) > d.csv", _i == 0 ? "true" : "echo 269000"), 0,
        "");
    ScWorkload *workload = workload_for("d.csv", "group_by: items", "out_of_range: mod");
    workload->batch_size = 4096;
    g_autoptr(ScSource) source = sc_source_open(workload, NULL);
    g_autoptr(GError) error = NULL;
    for (ScBatch *batch; (batch = sc_source_next(source, &error)) != NULL;)
        sc_batch_free(batch);
    if (_i == 0)
        ck_assert_uint_eq(sc_source_counts(source).samples, 270000);
    else
        assert_error(error, SC_STATUS_BAD_INPUT, "comes again after other keys");
}

START_TEST(lists_and_lines_have_limits)
{
    ck_assert_uint_eq(read_repeated("items\n", "1|", SC_MAX_IDS_PER_SAMPLE, NULL).counts.lookups,
                      SC_MAX_IDS_PER_SAMPLE);
    assert_contains(read_repeated("items\n", "1|", SC_MAX_IDS_PER_SAMPLE + 1, NULL).text,
                    "d.csv:2: column items: the sample has more than 1,048,576 IDs");
    assert_contains(read_repeated("items\n1\n\"", "0123456789abcde\n", (1 << 20) + 1, NULL).text,
                    "d.csv:3: the line is longer than 16 MiB");
    assert_contains(read_repeated("a,items\n1,2\n", ",", 1 << 21, NULL).text,
                    "d.csv:3: the line has more than 1,049,600 cells");
}

void add_text_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_form_gives_the_clean_result, 0, G_N_ELEMENTS(forms));
    tcase_add_loop_test(tests, each_mistake_is_named, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, text_ids_are_hashed_however_they_are_quoted);
    tcase_add_loop_test(tests, other_encodings_give_the_same_ids, 0, 3);
    tcase_add_test(tests, rows_of_separators_are_counted);
    tcase_add_loop_test(tests, random_files_read_back, 0, 12);
    tcase_add_test(tests, text_lists_are_split_in_every_form);
    tcase_add_test(tests, doubtful_text_names_the_key_that_settles_it);
    tcase_add_loop_test(tests, slashes_and_hashes_may_separate_text_ids, 0, 2);
    tcase_add_test(tests, json_escapes_give_the_same_ids);
    tcase_add_test(tests, rows_that_grow_late_are_not_cut_off);
    tcase_add_loop_test(tests, a_key_may_not_come_back_however_late, 0, 2);
    tcase_add_test(tests, a_field_may_come_late_but_must_come);
    tcase_add_test(tests, lists_and_lines_have_limits);
}
