#include "config/preset.h"

#include <gio/gio.h>
#include <string.h>

#include "config/values.h"
#include "sim/base/message.h"
#include "sim/base/text.h"

#define FOLDER "/scsim/presets/"

static const char *const marks[] = {"published", "derived", "reported", "assumed", NULL};

typedef struct {
    ScMark mark;
    char *source;
    const ScNode *value, *range;
} Record;

static bool keep_value(void *record, const ScNode *value, ScLoader *loader G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
    ((Record *)record)->value = value;
    return true;
}

static bool keep_range(void *record, const ScNode *range, ScLoader *loader, GError **error)
{
    ((Record *)record)->range = range;
    return (range->kind == SC_NODE_LIST && range->count == 2) ||
           sc_value_fail(range, "[low, high]", loader, error);
}

static const ScKey record_keys[] = {
    {SC_FIELD(Record, value, SC_KEY_CUSTOM), .read = keep_value, .flags = SC_KEY_REQUIRED,
     .meaning = "The figure."},
    {SC_FIELD(Record, mark, SC_KEY_CHOICE), .choices = marks, .flags = SC_KEY_REQUIRED,
     .meaning = "How well it is known."},
    {SC_FIELD(Record, source, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED,
     .meaning = "Where it comes from, or why it is assumed."},
    {SC_FIELD(Record, range, SC_KEY_CUSTOM), .read = keep_range},
    {0},
};
static const ScSection record_section = {.keys = record_keys, .size = sizeof(Record)};

typedef struct {
    ScPreset *preset;
    ScLoader loader;
    GHashTable *records; /* dotted key -> node */
    GArray *figures;
} Reader;

const char *sc_mark_name(ScMark mark)
{
    return marks[mark];
}

static const ScNode *parse_resource(const char *file, ScArena *arena, GError **error)
{
    char *path = sc_arena_adopt(arena, g_strconcat(FOLDER, file, NULL));
    g_autoptr(GBytes) bytes = g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, error);
    return bytes == NULL ? NULL
                         : sc_node_parse(arena, g_bytes_get_data(bytes, NULL),
                                         g_bytes_get_size(bytes), path, false, error);
}

static bool collect(Reader *reader, const ScSection *section, const ScNode *map, const char *prefix,
                    GError **error)
{
    static const char *const headings[] = {"description", "order", "include", NULL};
    for (int i = 0; map->kind == SC_NODE_MAP && i < map->count; i++) {
        const char *name = map->keys[i]->text;
        if (prefix[0] == '\0' && (g_strv_contains(headings, name) || g_str_has_prefix(name, "x-")))
            continue;
        const ScKey *key = sc_section_find(section, name, NULL);
        if (key == NULL)
            return sc_section_fail_unknown(section, map->keys[i], "", error);
        char *path = sc_arena_adopt(reader->preset->arena,
                                    g_strconcat(prefix, name, key->section ? "." : "", NULL));
        if (key->section == NULL)
            g_hash_table_insert(reader->records, path, (gpointer)map->items[i]);
        else if (!collect(reader, key->section, map->items[i], path, error))
            return false;
    }
    return true;
}

static bool read_file(Reader *reader, const char *file, GError **error)
{
    const ScNode *root = parse_resource(file, reader->preset->arena, error);
    if (root == NULL)
        return false;
    const ScNode *includes = sc_node_get(root, "include");
    for (int i = 0; includes != NULL && i < includes->count; i++) {
        if (!read_file(reader, includes->items[i]->text, error))
            return false;
    }
    if (sc_node_get(root, "description") != NULL)
        reader->preset->description = sc_node_get(root, "description")->text;
    if (sc_node_get(root, "order") != NULL)
        sc_node_int(sc_node_get(root, "order"), &reader->preset->order);
    return collect(reader, &sc_machine_section, root, "", error);
}

static const char *value_text(const ScNode *value, ScArena *arena)
{
    return value->text != NULL ? value->text
                               : g_strchomp(sc_arena_adopt(arena, sc_node_write(value, NULL)));
}

static bool add_figure(Reader *reader, const ScKey *key, const char *path, const ScNode *node,
                       void *owner, GError **error)
{
    ScArena *arena = reader->preset->arena;
    Record record = {0};
    if (!sc_section_read(&record_section, node, &record, &reader->loader, error))
        return false;
    ScFigure figure = {.key = path,
                       .value = value_text(record.value, arena),
                       .unit = key->unit,
                       .meaning = key->meaning,
                       .mark = record.mark,
                       .source = record.source};
    /* The ends are read first only to check them. */
    for (int end = 0; record.range != NULL && end < 2; end++) {
        if (!sc_key_read(key, record.range->items[end], owner, &reader->loader, error))
            return false;
        *(end == 0 ? &figure.low : &figure.high) = value_text(record.range->items[end], arena);
    }
    g_array_append_val(reader->figures, figure);
    return sc_key_read(key, record.value, owner, &reader->loader, error);
}

static bool apply(Reader *reader, const ScSection *section, char *target, const char *prefix,
                  GError **error)
{
    g_autoptr(GPtrArray) keys = sc_section_keys(section);
    for (guint i = 0; i < keys->len; i++) {
        size_t offset = 0;
        const ScKey *key = sc_section_find(section, ((const ScKey *)keys->pdata[i])->name, &offset);
        char *path = sc_arena_adopt(reader->preset->arena,
                                    g_strconcat(prefix, key->name, key->section ? "." : "", NULL));
        const ScNode *record = g_hash_table_lookup(reader->records, path);
        if (key->section != NULL &&
            !apply(reader, key->section, target + offset + key->offset, path, error))
            return false;
        if (record != NULL && !add_figure(reader, key, path, record, target + offset, error))
            return false;
    }
    return true;
}

static bool has_file(const char *file)
{
    g_autofree char *path = g_strconcat(FOLDER, file, NULL);
    return g_resources_get_info(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL, NULL, NULL);
}

static bool fail_unknown(const char *name, GError **error)
{
    g_auto(GStrv) names = sc_preset_names();
    g_autofree char *list = g_strjoinv(", ", names);
    return sc_bad_input(error, "unknown preset '%.80s'\n  the nearest is '%s'; there are %s", name,
                        sc_nearest(name, (const char *const *)names), list);
}

/* Google's product names stand for their generations. */
static char *generation_of(const char *name)
{
    if (g_ascii_strcasecmp(name, "trillium") == 0)
        return g_strdup("v6e");
    return g_ascii_strdown(g_ascii_strcasecmp(name, "ironwood") == 0 ? "7x" : name, -1);
}

ScPreset *sc_preset_load(const char *name, GError **error)
{
    g_autoptr(ScPreset) preset = g_new0(ScPreset, 1);
    preset->arena = sc_arena_new();
    preset->name = sc_arena_adopt(preset->arena, generation_of(name));
    g_autofree char *file = g_strconcat(preset->name, ".yaml", NULL);
    g_autofree char *matrix_file = g_strconcat("tensorcore/", file, NULL);
    if (strchr(name, '/') != NULL || !has_file(file)) {
        fail_unknown(name, error);
        return NULL;
    }
    g_autoptr(GHashTable) records = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) figures = g_array_new(false, false, sizeof(ScFigure));
    Reader reader = {preset, {.arena = preset->arena}, records, figures};
    sc_section_init(&sc_machine_section, &preset->machine);
    if (!read_file(&reader, file, error) ||
        (has_file(matrix_file) && !read_file(&reader, matrix_file, error)) ||
        !apply(&reader, &sc_machine_section, (char *)&preset->machine, "", error))
        return NULL;
    preset->machine.preset = (char *)preset->name;
    preset->figure_count = (int)figures->len;
    preset->figures = sc_arena_copy(preset->arena, figures->data, figures->len * sizeof(ScFigure));
    return g_steal_pointer(&preset);
}

void sc_preset_free(ScPreset *preset)
{
    if (preset == NULL)
        return;
    sc_arena_free(preset->arena);
    g_free(preset);
}

static int64_t order_of(const char *file)
{
    g_autoptr(ScArena) arena = sc_arena_new();
    const ScNode *node = sc_node_get(parse_resource(file, arena, NULL), "order");
    int64_t order = 0;
    if (node != NULL)
        sc_node_int(node, &order);
    return order;
}

static int compare_files(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    int64_t difference = order_of(first) - order_of(second);
    return difference != 0 ? (int)difference : strcmp(first, second);
}

char **sc_preset_names(void)
{
    g_auto(GStrv) files =
        g_resources_enumerate_children(FOLDER, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (char **file = files; *file != NULL; file++) {
        if (g_str_has_suffix(*file, ".yaml"))
            g_ptr_array_add(names, g_strdup(*file));
    }
    g_ptr_array_sort(names, compare_files);
    for (guint i = 0; i < names->len; i++)
        *strrchr(names->pdata[i], '.') = '\0';
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, false);
}
