/* What is the same for every format: files, compression, pipes, steps, dense inputs, settings. */
#include <archive.h>
#include <archive_entry.h>
#include <math.h>

#include "sim/input/rehash.h"
#include "tests/input/reading.h"

static const char *pack(const char *filter, const char *format, const char *contents)
{
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    char *bytes;
    gsize size;
    ck_assert(g_file_get_contents(contents, &bytes, &size, NULL));
    if (filter != NULL)
        ck_assert_int_eq(archive_write_add_filter_by_name(archive, filter), ARCHIVE_OK);
    archive_write_set_format_by_name(archive, format);
    archive_write_set_bytes_in_last_block(archive, 1);
    ck_assert_int_eq(archive_write_open_filename(archive, test_path("packed")), ARCHIVE_OK);
    archive_entry_set_pathname(entry, "d.csv");
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_write_header(archive, entry);
    archive_write_data(archive, bytes, size);
    archive_entry_free(entry);
    ck_assert_int_eq(archive_write_free(archive), ARCHIVE_OK);
    return test_path("packed");
}

START_TEST(every_format_may_be_compressed)
{
    static const char *const filters[] = {"gzip", "bzip2", "xz", "zstd", "lz4"};
    const char *files[] = {test_write("d.csv", "items\n1|2|3\n4\n[]\n5|6\n7|7|99\n"),
                           fixture("padded.npy"), fixture("ragged.npz"),
                           fixture("samples.tfrecord")};
    ScWorkload *workload = workload_for("packed", NULL, "padding_id: 0");
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        pack(filters[_i], "raw", files[i]);
        ck_assert_str_eq(read_all(workload).text, "1 2 3;4;;5 6;7 7 99");
        assert_exit(test_shell("truncate -s -9 packed"), 0, "");
        assert_contains(read_all(workload).text, "damaged or cut short");
    }
}

START_TEST(archives_are_read_or_named)
{
    const char *file = test_write("d.csv", "items\n1|2\n");
    ck_assert_str_eq(read_all(workload_for(pack(NULL, "zip", file), NULL, NULL)).text, "1 2");
    assert_contains(read_all(workload_for(pack("gzip", "ustar", file), NULL, NULL)).text,
                    "is a tar archive");
}

START_TEST(gzip_files_may_be_joined_and_are_checked)
{
    assert_exit(test_shell("(printf 'items\\n1\\n' | gzip; echo 2 | gzip) > d.gz"), 0, "");
    ck_assert_str_eq(read_all(workload_for("d.gz", NULL, NULL)).text, "1;2");
    assert_exit(test_shell("(head -c -8 d.gz; printf 'abcd\\2\\0\\0\\0') > bad.gz"), 0, "");
    assert_contains(read_all(workload_for("bad.gz", NULL, NULL)).text, "damaged");
}

START_TEST(files_follow_each_other_in_natural_order)
{
    test_write("a [1]/part-10.csv", "items;x\n4;0\n");
    test_write("a [1]/part-2.csv", "x,items\n0,1\n0,2\n0,3\n");
    test_write("a [1]/part-3.csv", "");
    test_write("a [1]/_SUCCESS", "no data");
    ck_assert_str_eq(read_all(workload_for("a [1]/part-*.csv", NULL, NULL)).text, "1;2;3;4");
    ck_assert_str_eq(read_all(workload_for("a [1]", NULL, NULL)).text, "1;2;3;4");
    assert_contains(read_all(workload_for("a [1]/*.tsv", NULL, NULL)).text, "no file matches");
    assert_contains(read_all(workload_for("b.csv", NULL, NULL)).text, "b.csv: No such file");
}

START_TEST(folders_are_read_whole_and_once)
{
    static const char *const extras[] = {
        "d/_temporary/0/a.csv",   "d/y=1/.a.csv.crc",    "d/y=1/m=2/a.csv~",  "d/y=1/m=2/a.csv.bak",
        "d/y=1/m=2/a - Copy.csv", "d/y=1/m=2/a (1).csv", "d/y=1/m=2/a.csv.gz"};
    test_write("d/y=1/m=2/a.csv", "items\n1\n");
    test_write("d/y=1/m=10/a.csv", "items\n2\n");
    test_write("d/y=2/b (1).csv", "items\n3\n");
    for (size_t i = 0; i < G_N_ELEMENTS(extras); i++)
        test_write(extras[i], "items\n9\n");
    assert_exit(test_shell("ln -s .. d/y=2/loop"), 0, "");
    Reading reading = read_all(workload_for("d", NULL, NULL));
    ck_assert_str_eq(reading.text, "1;2;3");
    assert_contains(reading.warnings, "is left out (5 such files in all)");
    ck_assert_str_eq(read_all(workload_for("d/y=1/m=*", NULL, NULL)).text, "1;2");
    ck_assert_str_eq(read_all(workload_for("d/*/*/*.bak", NULL, NULL)).text, "9");
}

START_TEST(a_group_may_span_files)
{
    test_write("a.csv", "user,items\n1,5\n2,6\n");
    test_write("b.csv", "user,items\n2,7\n3,8\n");
    Reading reading = read_all(
        workload_of("{machine: v5p, batch_size: 4, data: {path: [a.csv, b.csv], group_by: 1}, "
                    "tables: [{name: t, vocab: 9, width: 8}], "
                    "features: [{name: user, table: t}, {name: items, table: t}]}"));
    ck_assert_str_eq(reading.text, "1 / 5;2 / 6 7;3 / 8");
}

START_TEST(every_format_comes_through_a_pipe)
{
    const char *files[] = {test_write("d.csv", "items\n1|2|3\n4\n[]\n5|6\n7|7|99\n"),
                           fixture("padded.npy"), fixture("ragged.npz"),
                           fixture("batches.tfrecord")};
    test_write("w.yaml",
               "{machine: v5p, batch_size: 4, data: {path: '-'}, tables: [{name: t, "
               "vocab: 100, width: 8}], features: [{name: items, table: t, padding_id: 0}]}");
    assert_exit(test_shell("cat '%s' | scsim limits w.yaml --json r.json", files[_i]), 0, "");
    ck_assert_double_eq(test_json_number(test_read_json("r.json"), "lookups"), 9);
    ck_assert(!sc_source_can_repeat(workload_for("-", NULL, NULL)));
    ck_assert(sc_source_can_repeat(workload_for(files[_i], NULL, NULL)));
}

START_TEST(steps_end_with_the_data)
{
    ScWorkload *workload = workload_for(test_write("d.csv", "items\n1\n2\n3\n"), NULL, NULL);
    workload->steps = 1;
    ck_assert_str_eq(read_all(workload).text, "1;2");
    workload->steps = 5;
    Reading reading = read_all(workload);
    ck_assert_str_eq(reading.text, "1;2;3");
    assert_contains(reading.warnings, "the data ended after 2 of the 5 steps");
}

START_TEST(generated_features_follow_the_files_samples)
{
    test_write("d.csv", "items\n1\n2\n3\n");
    Reading reading = read_all(workload_of(
        "{machine: v5p, batch_size: 8, data: {path: d.csv}, tables: [{name: t, vocab: 9, width: 8},"
        "{name: one, vocab: 1, width: 8}], features: [{name: items, table: t}, "
        "{name: g, table: one, generate: {ids_per_sample: 2}}]}"));
    ck_assert_str_eq(reading.text, "1 / 0 0;2 / 0 0;3 / 0 0");
    ck_assert_uint_eq(reading.counts.lookups, 9);
}

static ScBatch *first_batch(const char *path, const char *dense)
{
    GError *error = NULL;
    ScSource *source = sc_source_open(
        workload_of(
            "{machine: v5p, mode: train, batch_size: 4, data: {path: '%s'}, tables: [{name: "
            "t, vocab: 100, width: 8}], features: [{name: items, table: t}], "
            "dense: {top_mlp: [4, 1], %s}}",
            path, dense),
        &error);
    ScBatch *batch = source != NULL ? sc_source_next(source, &error) : NULL;
    assert_no_error(error);
    return batch;
}

START_TEST(labels_and_numbers_come_with_the_ids)
{
    ScBatch *batch = first_batch(test_write("d.csv", "y;a;b;items\nTrue;260.0;-1,5;1\n0;;1e3;2\n"),
                                 "label_column: y, numeric_columns: [b, 2]");
    ck_assert_mem_eq(batch->labels, ((float[]){1, 0}), 2 * sizeof(float));
    ck_assert_mem_eq(batch->numeric, ((float[]){-1.5F, 260, 1000}), 3 * sizeof(float));
    ck_assert(isnan(batch->numeric[3]));

    batch =
        first_batch(fixture("ragged.npz"), "label_column: clicked, numeric_columns: ['dense:2']");
    ck_assert_mem_eq(batch->labels, ((float[]){1, 0, 0, 1}), 4 * sizeof(float));
    ck_assert_mem_eq(batch->numeric, ((float[]){0.25F, 0.75F, 1.25F, 1.75F}), 4 * sizeof(float));
}

START_TEST(rehash_is_a_permutation)
{
    for (int vocab = 1; vocab < 70000; vocab += 1 + vocab / 3) {
        g_autofree bool *seen = g_new0(bool, vocab);
        int distinct = 0;
        for (int id = 0; id < vocab; id++) {
            int row = sc_rehash(id, vocab);
            distinct += row >= 0 && row < vocab && !seen[row];
            seen[CLAMP(row, 0, vocab - 1)] = true;
        }
        ck_assert_int_eq(distinct, vocab);
    }
    ck_assert_int_lt(sc_rehash(INT32_MAX - 1, INT32_MAX), INT32_MAX);
}

START_TEST(rehash_spreads_strided_ids)
{
    int load[16] = {0};
    for (int i = 0; i < 16000; i++)
        load[sc_rehash(i * 1024, 40000000) % 16]++;
    for (int core = 0; core < 16; core++)
        ck_assert_double_eq_tol(load[core], 1000, 150);

    test_write("d.csv", "items\n0|16|7\n");
    ck_assert_str_eq(read_all(workload_for("d.csv", NULL, "rehash: true, padding_id: 7")).text,
                     g_strdup_printf("%d %d", sc_rehash(0, 1000), sc_rehash(16, 1000)));
}

static const char *const sequences[][3] = {
    {"items\n1|2|3\n[]\n4\n", "", "1,2,3;_,_,_;4,_,_"},
    {"items\n0|0|0|5|6\n5|0|6|0|0\n", "padding_id: 0", "_,5,6;5,_,6"},
    {"items\n1|nan|2\n1|1000|2\n", "out_of_range: drop", "1,_,2;1,_,2"},
    {"items\n1|2|3|4|5\n6\n", "long_sequences: keep_first", "1,2,3;6,_,_"},
    {"items,w\n1|2|3|4,5|6|7|8\n9,2\n", "long_sequences: keep_last, weights: w",
     "2*6,3*7,4*8;9*2,_,_"},
    {"items\n1\n1|2|3|4\n", "",
     "d.csv:3: column items: a list of 4 IDs is longer than max_sequence_length"},
    {"", "generate: {ids_per_sample: 4}", "feature items: a list of 4 IDs is longer"},
};

START_TEST(a_sequence_has_a_row_for_each_position)
{
    const char *const *test = sequences[_i];
    char *keys = g_strdup_printf("combiner: none, max_sequence_length: 3, %s", test[1]);
    const char *text = read_all(workload_for(test_write("d.csv", test[0]), NULL, keys)).text;
    if (g_str_has_prefix(text, "error"))
        assert_contains(text, test[2]);
    else
        ck_assert_str_eq(text, test[2]);
}

START_TEST(generated_sequences_are_the_pooled_lists_cut_short)
{
    const char *pooled = read_all(workload_for("d", NULL, "generate: {ids_per_sample: 3}")).text;
    char **ids = g_strsplit_set(pooled, " ;", -1);
    Reading cut = read_all(workload_for("d", NULL,
                                        "generate: {ids_per_sample: 3}, combiner: none, "
                                        "max_sequence_length: 2, long_sequences: keep_last"));
    ck_assert_str_eq(cut.text, g_strdup_printf("%s,%s;%s,%s", ids[1], ids[2], ids[4], ids[5]));
    ck_assert_uint_eq(cut.counts.lookups, 4);
    ck_assert_uint_eq(cut.counts.cut_ids, 2);
}

START_TEST(each_feature_has_its_own_counts)
{
    test_write("d.csv", "a,b\n1|2|13,\n,\n0|4,15\n5,6\n");
    ScSource *source = sc_source_open(
        workload_of("{machine: v5p, batch_size: 4, data: d.csv, tables: [{name: t, vocab: 9, "
                    "width: 8}], features: [{name: a, table: t, padding_id: 0, out_of_range: mod}, "
                    "{name: b, table: t, out_of_range: drop}]}"),
        NULL);
    sc_batch_free(sc_source_next(source, NULL));
    ScSourceCounts counts[] = {sc_source_feature_counts(source, 0),
                               sc_source_feature_counts(source, 1), sc_source_counts(source)};
    ScSourceCounts expected[] = {
        {5, 4, 1, 3, 1, 0, 1, 0}, {2, 4, 3, 1, 0, 1, 0, 0}, {7, 4, 1, 3, 1, 1, 1, 0}};
    ck_assert_mem_eq(counts, expected, sizeof counts);
    sc_source_free(source);
}

static const char *const contradictions[][3] = {
    {"", "", "w.yaml:4: features.f has no IDs"},
    {"data: {path: []}", "", "w.yaml:2: data.path names no file"},
    {"data: {path: ['-', '-']}", "", "has `-` twice"},
    {"data: {path: d, separator: '\"'}", "", "without a digit, quote or line break"},
    {"data: {path: d, header: maybe}", "", "true, false or auto"},
    {"data: {path: d}", "column: 0", "positions count from 1"},
    {"data: {path: d}", "padding_id: pad", "a whole number of 64 bits"},
    {"data: {path: d, shuffle: true, whole_batches: true}", "", "cannot go with `shuffle`"},
    {"data: {path: d}", "long_sequences: keep_last", "only for a feature with `max_sequence"},
    {"", "column: a, generate: {}", "w.yaml:4: features.f has both `generate` and `column`"},
    {"", "generate: {distribution: uniform, exponent: 2}", "only for `distribution: zipf`"},
    {"", "generate: {distribution: reuse}", "needs a `histogram` file"},
    {"", "generate: {ids_per_sample: 9, max_ids_per_sample: 8}", "is below its ids_per_sample"},
    {"", "generate: {ids_per_sample: 1048577}", "ids_per_sample must be"},
};

START_TEST(contradictory_settings_are_refused)
{
    const char *const *test = contradictions[_i];
    GError *error = NULL;
    char *text = g_strdup_printf("batch_size: 8\n%s\ntables: [{name: t, vocab: 9, width: 8}]\n"
                                 "features: [{name: f, table: t, %s}]\nmachine: v5p\n",
                                 test[0], test[1]);
    ck_assert_ptr_null(sc_workload_load(test_write("w.yaml", text), NULL, &error));
    assert_error(error, SC_STATUS_BAD_INPUT, test[2]);
}

void add_source_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_format_may_be_compressed, 0, 5);
    tcase_add_test(tests, archives_are_read_or_named);
    tcase_add_test(tests, gzip_files_may_be_joined_and_are_checked);
    tcase_add_test(tests, files_follow_each_other_in_natural_order);
    tcase_add_test(tests, folders_are_read_whole_and_once);
    tcase_add_test(tests, a_group_may_span_files);
    tcase_add_loop_test(tests, every_format_comes_through_a_pipe, 0, 4);
    tcase_add_test(tests, steps_end_with_the_data);
    tcase_add_test(tests, generated_features_follow_the_files_samples);
    tcase_add_test(tests, labels_and_numbers_come_with_the_ids);
    tcase_add_loop_test(tests, a_sequence_has_a_row_for_each_position, 0, G_N_ELEMENTS(sequences));
    tcase_add_test(tests, generated_sequences_are_the_pooled_lists_cut_short);
    tcase_add_test(tests, each_feature_has_its_own_counts);
    tcase_add_test(tests, rehash_is_a_permutation);
    tcase_add_test(tests, rehash_spreads_strided_ids);
    tcase_add_loop_test(tests, contradictory_settings_are_refused, 0, G_N_ELEMENTS(contradictions));
}
