/* Real data sets, where they are at hand. The counts were made with Python's csv and NumPy. */
#include "tests/input/reading.h"

static const struct {
    const char *file;
    int lookups;              /* by its draft */
    const char *feature_keys; /* of a workload written by hand */
    int feature_lookups;
} sets[] = {
    {"retail_baskets.csv", 202561, "out_of_range: mod", 202561 - 2 * 8192 + 1557},
    {"criteo_5k.tsv", 115357, "column: 15, ids: hex, out_of_range: mod", 5000},
    {"criteo_sample.csv", 4627, "column: 15, ids: hex, out_of_range: mod", 200},
    {"criteo_sample.tfrecord", 160 * 26, "column: C26", 160},
    {"movielens_movies.csv", 9742 + 22084, "column: genres, ids: text", 22084},
    {"movietweetings_ratings.dat", 2 * 10000, "column: 2, out_of_range: mod", 10000},
    {"lastfm_histories.txt", 53641, "column: 2, out_of_range: mod", 53641 - 1090},
    {"fuxictr_sequences.npz", 15 * 100 - 100 + 39, "column: click_sequence, padding_id: 0", 39},
    {"meta_reuse_histograms.txt", 4 * 2048 * 16, NULL, 0},
};

START_TEST(each_set_is_drafted_and_verifies)
{
    const char *path = test_shared_path(g_strconcat("data/", sets[_i].file, NULL));
    if (path == NULL)
        return;
    assert_exit(test_scsim("init '%s' > w.yaml", path), 0, "");
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "limits w.yaml"), "lookups"),
                        sets[_i].lookups);
    ck_assert_double_eq(test_json_number(test_scsim_json(0, "run w.yaml --verify"), "lookups"),
                        sets[_i].lookups);
    if (sets[_i].feature_keys != NULL)
        ck_assert_uint_eq(read_all(workload_for(path, NULL, sets[_i].feature_keys)).counts.lookups,
                          sets[_i].feature_lookups);
}

void add_real_data_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_set_is_drafted_and_verifies, 0, G_N_ELEMENTS(sets));
}
