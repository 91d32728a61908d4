#include "sim/input/grouping.h"

#include <xxhash.h>

#include "sim/input/formats.h"

/* Only the first keys are remembered, so that memory does not grow with the file. A file that is
 * not grouped repeats one of them soon enough. */
enum { REMEMBERED_KEYS = 1 << 16 };

struct ScGrouping {
    GString *key;
    GHashTable *seen; /* of uint64_t *: hashes of keys */
};

ScGrouping *sc_grouping_new(void)
{
    ScGrouping *grouping = g_new(ScGrouping, 1);
    grouping->key = g_string_new(NULL);
    grouping->seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return grouping;
}

void sc_grouping_free(ScGrouping *grouping)
{
    if (grouping == NULL)
        return;
    g_string_free(grouping->key, TRUE);
    g_hash_table_unref(grouping->seen);
    g_free(grouping);
}

static ScSubstring key_of(const ScCells *keys, int64_t row)
{
    size_t start = sc_cells_start(keys, row), count = sc_cells_count(keys, row);
    if (count == 0 || (keys->missing != NULL && keys->missing[start]))
        return sc_span("");
    if (keys->text)
        return ((const ScSubstring *)keys->values)[start];
    size_t bytes = sc_npy_type_bytes(keys->type);
    return (ScSubstring){(const char *)keys->values + start * bytes, count * bytes};
}

bool sc_grouping_continues(const ScGrouping *grouping, const ScCells *keys, int64_t row)
{
    const GString *key = grouping->key;
    return key->len > 0 && sc_span_equal(key_of(keys, row), (ScSubstring){key->str, key->len});
}

bool sc_grouping_begin(ScGrouping *grouping, const ScCells *keys, int64_t row, GError **error)
{
    ScSubstring key = key_of(keys, row);
    g_string_append_len(g_string_truncate(grouping->key, 0), key.start, (gssize)key.length);
    if (key.length == 0)
        return true;
    uint64_t hash = XXH64(key.start, key.length, 0);
    if (g_hash_table_contains(grouping->seen, &hash)) {
        g_autofree char *quoted = keys->text ? sc_span_quote(key) : g_strdup("of this row");
        return sc_bad_data(error,
                           "the key %s comes again after other keys, but `group_by` joins only "
                           "neighbouring rows\n  sort the rows by it first, as with `sort -s -t, "
                           "-k1,1`",
                           quoted);
    }
    if (g_hash_table_size(grouping->seen) < REMEMBERED_KEYS)
        g_hash_table_add(grouping->seen, g_memdup2(&hash, sizeof hash));
    return true;
}
