#include "sim/input/grouping.h"

#include <stdio.h>
#include <xxhash.h>

#include "sim/input/formats.h"

/* The hashes of the first keys stay in memory, where a key that comes back shows at once. Later
 * ones are shared out among temporary files, each of which is searched for repeats at the end. */
enum { KEYS_IN_MEMORY = 1 << 18, SPOOLS = 64 };

static const char ADVICE[] = "comes again after other keys, but `group_by` joins only neighbouring "
                             "rows\n  sort the rows by it first, as with `sort -s -t, -k1,1`";

struct ScGrouping {
    GString *key;
    GHashTable *seen; /* of hashes, kept as pointers */
    FILE *spools[SPOOLS];
};

ScGrouping *sc_grouping_new(void)
{
    G_STATIC_ASSERT(sizeof(void *) == sizeof(uint64_t));
    ScGrouping *grouping = g_new0(ScGrouping, 1);
    grouping->key = g_string_new(NULL);
    grouping->seen = g_hash_table_new(NULL, NULL);
    return grouping;
}

void sc_grouping_free(ScGrouping *grouping)
{
    if (grouping == NULL)
        return;
    for (int i = 0; i < SPOOLS; i++)
        g_clear_pointer(&grouping->spools[i], fclose);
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
    if (g_hash_table_contains(grouping->seen, GSIZE_TO_POINTER(hash))) {
        g_autofree char *quoted = keys->text ? sc_span_quote(key) : g_strdup("of this row");
        return sc_bad_input(error, "the key %s %s", quoted, ADVICE);
    }
    if (g_hash_table_size(grouping->seen) < KEYS_IN_MEMORY)
        return g_hash_table_add(grouping->seen, GSIZE_TO_POINTER(hash));
    FILE **spool = &grouping->spools[(hash >> 32) % SPOOLS];
    if (*spool == NULL)
        *spool = fdopen(sc_temporary_file(), "w+");
    return (*spool != NULL && fwrite(&hash, sizeof hash, 1, *spool) == 1) ||
           sc_temporary_file_failed("data.group_by", error);
}

bool sc_grouping_finish(ScGrouping *grouping, const char *file, GError **error)
{
    for (int i = 0; i < SPOOLS; i++) {
        FILE *spool = grouping->spools[i];
        if (spool == NULL)
            continue;
        if (fseeko(spool, 0, SEEK_SET) != 0)
            return sc_temporary_file_failed("data.group_by", error);
        g_hash_table_remove_all(grouping->seen);
        for (uint64_t hash; fread(&hash, sizeof hash, 1, spool) == 1;)
            if (!g_hash_table_add(grouping->seen, GSIZE_TO_POINTER(hash)))
                return sc_bad_input(error, "%s: a key %s", file, ADVICE);
        g_clear_pointer(&grouping->spools[i], fclose);
    }
    return true;
}
