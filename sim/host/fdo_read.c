/* Limits from FDO statistics: each is the largest value recorded under its key, with no headroom.
 */
#include "sim/host/fdo.h"

#include <string.h>

#include "sim/base/status.h"
#include "sim/input/npy.h"
#include "sim/input/stream.h"

enum { LARGEST_CSV_BYTES = 1 << 30 };

typedef struct {
    int64_t most[SC_FDO_KEYS];
    int64_t length[SC_FDO_KEYS]; /* of one batch's vector; 0: the key is missing */
} Recorded;

/* `recorded` maps stack names to Recorded. */
static bool record(GHashTable *recorded, const char *key, const int64_t *values, int64_t count,
                   int64_t length, GError **error)
{
    ScFdoKey kind = 0;
    while (kind < SC_FDO_KEYS && !g_str_has_suffix(key, sc_fdo_suffix(kind)))
        kind++;
    if (kind == SC_FDO_KEYS) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "key \"%.80s\" is not an FDO statistic: those end in _max_ids, "
                    "_max_unique_ids, _required_buffer_size or _id_drop_counters",
                    key);
        return false;
    }
    g_autofree char *name = g_strndup(key, strlen(key) - strlen(sc_fdo_suffix(kind)));
    Recorded *stack = g_hash_table_lookup(recorded, name);
    if (stack == NULL) {
        stack = g_new0(Recorded, 1);
        g_hash_table_insert(recorded, g_steal_pointer(&name), stack);
    }
    stack->length[kind] = length;
    bool valid = count > 0;
    for (int64_t i = 0; i < count; i++) {
        valid &= values[i] >= 0 && (values[i] <= INT32_MAX || kind == SC_FDO_DROPPED_IDS);
        stack->most[kind] = MAX(stack->most[kind], values[i]);
    }
    if (!valid)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%.80s must hold one or more counts from 0 to %d", key, INT32_MAX);
    return valid;
}

static bool read_npz(const char *path, GHashTable *recorded, GError **error)
{
    /* A job without stacks records an archive without members, which libarchive does not know. */
    g_autoptr(ScByteStream) stream = sc_byte_stream_open(path, error);
    if (stream == NULL || !sc_byte_stream_fill(stream, 4, error))
        return false;
    if (sc_byte_stream_starts_with(stream, "PK\5\6"))
        return true;
    g_autoptr(GPtrArray) arrays = sc_npz_load(path, SC_NPY_I64, error);
    if (arrays == NULL)
        return false;
    for (guint i = 0; i < arrays->len; i++) {
        const ScArray *array = g_ptr_array_index(arrays, i);
        int64_t length = array->rank > 0 ? array->shape[array->rank - 1] : 1;
        if (!record(recorded, array->name, array->data, array->count, length, error)) {
            g_prefix_error(error, "%s: ", path);
            return false;
        }
    }
    return true;
}

static char *unquote(char *cell)
{
    size_t length = strlen(g_strstrip(cell));
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return g_strdup(cell);
    GString *text = g_string_new_len(cell + 1, (gssize)length - 2);
    g_string_replace(text, "\"\"", "\"", 0);
    return g_string_free(text, FALSE);
}

static bool parse_counts(char *text, GArray *counts, GError **error)
{
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word != NULL; word = strtok_r(NULL, " ", &rest)) {
        gint64 count = 0;
        if (!g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, &count, NULL)) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "\"%.40s\" is not a whole number; values are separated by spaces", word);
            return false;
        }
        g_array_append_val(counts, count);
    }
    return true;
}

/* Only the key can hold a separator. A spreadsheet may have changed it, or added empty cells. */
static char *last_separator(char *line)
{
    static const char separators[] = ",;\t";
    size_t length = strlen(line);
    while (length > 0 && strchr(separators, line[length - 1]) != NULL)
        line[--length] = '\0';
    while (length > 0)
        if (strchr(separators, line[--length]) != NULL)
            return line + length;
    return NULL;
}

static bool read_line(char *line, GHashTable *recorded, GError **error)
{
    char *separator = last_separator(line);
    if (line[0] == '\0')
        return true;
    if (separator == NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "expected a key, a comma and its values, as in FDO statistics");
        return false;
    }
    *separator = '\0';
    g_autofree char *key = unquote(line);
    g_autofree char *values = unquote(separator + 1);
    if (g_ascii_strcasecmp(key, "key") == 0 && g_ascii_strcasecmp(values, "values") == 0)
        return true;
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool guarded = key[0] == '\'' && sc_fdo_key_needs_guard(key + 1);
    return parse_counts(values, counts, error) &&
           record(recorded, key + guarded, (int64_t *)counts->data, counts->len, counts->len,
                  error);
}

static ScByteStream *load_text(const char *path, GError **error)
{
    g_autoptr(ScByteStream) stream = sc_byte_stream_open(path, error);
    if (stream == NULL)
        return NULL;
    while (!stream->ended && stream->size < LARGEST_CSV_BYTES)
        if (!sc_byte_stream_fill(stream, MIN(2 * stream->size + 1, LARGEST_CSV_BYTES), error))
            return NULL;
    if (!stream->ended || strlen(stream->data) != stream->size) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s: FDO statistics in CSV must be UTF-8 text of at most 1 GiB", path);
        return NULL;
    }
    if (sc_byte_stream_starts_with(stream, "\xef\xbb\xbf"))
        sc_byte_stream_consume(stream, 3);
    return g_steal_pointer(&stream);
}

static bool read_csv(const char *path, GHashTable *recorded, GError **error)
{
    g_autoptr(ScByteStream) stream = load_text(path, error);
    if (stream == NULL)
        return false;
    const char *line_end = strchr(stream->data, '\n') != NULL ? "\n" : "\r";
    char *rest = stream->data;
    for (int number = 1; rest != NULL; number++) {
        char *line = g_strstrip(strsep(&rest, line_end));
        if (!read_line(line, recorded, error)) {
            g_prefix_error(error, "%s:%d: ", path, number);
            return false;
        }
    }
    return true;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot != NULL && g_ascii_strcasecmp(dot + 1, extension) == 0;
}

ScFdoFormat sc_fdo_format(const char *path)
{
    if (has_extension(path, "csv"))
        return SC_FDO_CSV;
    return has_extension(path, "npz") ? SC_FDO_NPZ : SC_FDO_NONE;
}

static bool read_file(const char *path, GHashTable *recorded, GError **error)
{
    ScFdoFormat format = sc_fdo_format(path);
    if (format != SC_FDO_NONE)
        return (format == SC_FDO_NPZ ? read_npz : read_csv)(path, recorded, error);
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "%s: a limits_file must be a .yaml, .yml or .json from `scsim limits --write`, or "
                "FDO statistics: a .csv, a .npz or a folder of them",
                path);
    return false;
}

/* Names of one process differ only in their time stamps, which have no leading zeros. */
static bool is_newer(const char *name, const char *other)
{
    return strlen(name) != strlen(other) ? strlen(name) > strlen(other) : strcmp(name, other) > 0;
}

static bool read_folder(const char *path, GHashTable *recorded, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (folder == NULL)
        return false;
    g_autoptr(GHashTable) newest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (const char *name = NULL; (name = g_dir_read_name(folder)) != NULL;) {
        if (!g_regex_match_simple("^fdo_stats_\\d+_\\d+\\.(csv|npz)$", name, G_REGEX_RAW, 0))
            continue;
        g_autofree char *process = g_strndup(name, strrchr(name, '_') - name);
        const char *other = g_hash_table_lookup(newest, process);
        if (other == NULL || is_newer(name, other))
            g_hash_table_insert(newest, g_steal_pointer(&process), g_strdup(name));
    }
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_values(newest), (GCompareFunc)strcmp);
    if (names == NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s: the folder holds no fdo_stats_PROCESS_TIME.csv or .npz", path);
        return false;
    }
    for (const GList *name = names; name != NULL; name = name->next) {
        g_autofree char *file = g_build_filename(path, name->data, NULL);
        if (!read_file(file, recorded, error))
            return false;
    }
    return true;
}

static void take(ScLimit *limit, const Recorded *stack, ScFdoKey key, int64_t factor,
                 const char *path)
{
    if (limit->value == SC_UNSET && stack->length[key] > 0)
        *limit = (ScLimit){MAX(stack->most[key], 1) * factor, (char *)path};
}

static bool apply(ScStacks *stacks, ScStack *stack, const Recorded *recorded, const char *path,
                  GError **error)
{
    ScLimits *limits = &stack->limits;
    take(&limits->max_ids_per_partition, recorded, SC_FDO_MAX_IDS, 1, path);
    take(&limits->max_unique_ids_per_partition, recorded, SC_FDO_MAX_UNIQUE_IDS, 1, path);
    take(&limits->suggested_coo_buffer_size, recorded, SC_FDO_BUFFER_SIZE, stacks->cores_per_device,
         path);
    for (ScFdoKey key = SC_FDO_MAX_IDS; key <= SC_FDO_MAX_UNIQUE_IDS; key++)
        if (recorded->length[key] == 0)
            g_ptr_array_add(stacks->warnings,
                            g_strdup_printf("%s lacks %s%s, so the workload's own limit stands",
                                            path, stack->name, sc_fdo_suffix(key)));
    /* A host records its devices x all cores for the limits, and its own cores for the buffer. */
    int64_t pairs = recorded->length[SC_FDO_MAX_IDS], own = recorded->length[SC_FDO_BUFFER_SIZE];
    if (pairs == 0 || own <= 1 || pairs * stacks->cores_per_device == own * stacks->cores)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "%s was recorded on another number of SparseCores than %d, so its limits do not "
                "hold here\n  " SC_REMAKE_LIMITS_FILE,
                path, stacks->cores);
    return false;
}

static void refuse_unrelated(const ScStacks *stacks, GHashTable *recorded, const char *path,
                             GError **error)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(recorded), (GCompareFunc)strcmp);
    if (names == NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%s holds no FDO statistics", path);
        return;
    }
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "%s is about other stacks, such as %.80s; the workload's first is %s\n"
                "  a stack is named after its tables, in order: match the job's names and stacking",
                path, (char *)names->data, stacks->stacks[0].name);
}

bool sc_fdo_apply(ScStacks *stacks, const char *path, GError **error)
{
    g_autoptr(GHashTable) recorded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!(g_file_test(path, G_FILE_TEST_IS_DIR) ? read_folder : read_file)(path, recorded, error))
        return false;
    bool any = stacks->count == 0;
    for (int k = 0; k < stacks->count; k++) {
        const Recorded *found = g_hash_table_lookup(recorded, stacks->stacks[k].name);
        any |= found != NULL;
        if (found != NULL && !apply(stacks, &stacks->stacks[k], found, path, error))
            return false;
        if (found == NULL)
            g_ptr_array_add(stacks->warnings, g_strdup_printf("%s has no statistics for stack %s",
                                                              path, stacks->stacks[k].name));
    }
    if (!any)
        refuse_unrelated(stacks, recorded, path, error);
    return any;
}
