/* --set KEY=VALUE. The path is followed through the schema and the tree together, and the nodes on
 * the way are copied, so the document's own tree stays as it is. */
#include <string.h>

#include "config/values.h"
#include "sim/base/message.h"
#include "sim/base/text.h"

typedef struct {
    ScArena *arena;
    const char *text; /* the whole setting */
} Setting;

static const ScNode setting_place = {.source = "--set"};

static const ScNode *new_scalar(ScArena *arena, const ScNode *place, const char *text)
{
    ScNode node = {
        .kind = SC_NODE_SCALAR, .text = text, .source = place->source, .line = place->line};
    return sc_arena_copy(arena, &node, sizeof node);
}

/* With room for one more item. */
static ScNode *copy_node(ScArena *arena, const ScNode *node)
{
    ScNode *copy = sc_arena_copy(arena, node, sizeof *node);
    size_t room = (size_t)node->count + 1;
    copy->items = (const ScNode **)sc_arena_alloc(arena, 2 * room * sizeof(gpointer));
    copy->keys = copy->items + room;
    for (int i = 0; i < node->count; i++) {
        copy->items[i] = node->items[i];
        copy->keys[i] = node->kind == SC_NODE_MAP ? node->keys[i] : NULL;
    }
    return copy;
}

/* `map` may be NULL. */
static const ScNode *with_entry(ScArena *arena, const ScNode *map, const char *key,
                                const ScNode *value)
{
    ScNode empty = {
        .kind = SC_NODE_MAP, .source = value->source, .line = value->line, .flow = true};
    ScNode *copy = copy_node(arena, map != NULL ? map : &empty);
    int index = sc_node_find(map, key);
    if (index < 0) {
        index = copy->count++;
        copy->keys[index] = new_scalar(arena, value, key);
    }
    copy->items[index] = value;
    return copy;
}

const ScNode *sc_section_as_map(const ScSection *section, const ScNode *node, ScArena *arena)
{
    if (node == NULL || node->kind == SC_NODE_NULL)
        return NULL;
    if (node->kind == SC_NODE_MAP || section->shorthand == NULL)
        return node;
    return with_entry(arena, NULL, section->shorthand, node);
}

const ScNode *sc_section_item(const ScSection *section, const ScNode *list, int index,
                              ScArena *arena)
{
    if (list->kind == SC_NODE_LIST)
        return list->items[index];
    const ScNode *item = sc_section_as_map(section, list->items[index], arena);
    if (item != NULL && item->kind != SC_NODE_MAP)
        return item;
    return with_entry(arena, item, "name", list->keys[index]);
}

static const ScNode *fail(const Setting *setting, GError **error, const char *cause)
{
    sc_bad_input(error, "--set %.200s: %s", setting->text, cause);
    return NULL;
}

static bool takes_text(const ScKey *key)
{
    if (key->section != NULL && key->section->shorthand != NULL && key->type != SC_KEY_LIST)
        key = sc_section_find(key->section, key->section->shorthand, NULL);
    return key->type == SC_KEY_TEXT || key->type == SC_KEY_PATH || key->type == SC_KEY_TEXTS ||
           key->type == SC_KEY_PATHS;
}

static const ScNode *parse_value(const Setting *setting, const ScKey *key, const char *text,
                                 GError **error)
{
    if (text[0] == '\0')
        return fail(setting, error, "the value is missing; `null` restores the default");
    /* Punctuation such as | , :: or - is itself, which spares a second layer of quotes. */
    bool is_literal =
        takes_text(key) && strchr("\"'[{", text[0]) == NULL && strcmp(text, "null") != 0;
    bool is_number = text[strspn(text, "0123456789")] == '\0';
    if (is_literal || is_number)
        return new_scalar(setting->arena, &setting_place,
                          sc_arena_text(setting->arena, text, strlen(text)));
    g_autoptr(GError) cause = NULL;
    const ScNode *value =
        sc_node_parse(setting->arena, text, strlen(text), setting_place.source, true, &cause);
    return value != NULL ? value : fail(setting, error, cause->message + strlen("--set: "));
}

static const ScNode *set_in_section(const Setting *setting, const ScSection *section,
                                    const ScNode *node, const char *path, GError **error);

/* `rest` follows the key's name in the setting, so it starts with '.' or '='. */
static const ScNode *set_section(const Setting *setting, const ScKey *key, const ScNode *node,
                                 const char *rest, GError **error)
{
    if (*rest == '.')
        return set_in_section(setting, key->section, node, rest + 1, error);
    const ScNode *value = parse_value(setting, key, rest + 1, error);
    /* `machine=v6e` changes the preset alone. */
    if (value != NULL && value->kind == SC_NODE_SCALAR && key->section->shorthand != NULL &&
        node != NULL && node->kind == SC_NODE_MAP && strcmp(value->text, "none") != 0)
        return with_entry(setting->arena, node, key->section->shorthand, value);
    return value;
}

static const char *item_name(const ScNode *list, int index)
{
    const ScNode *name =
        list->kind == SC_NODE_MAP ? list->keys[index] : sc_node_get(list->items[index], "name");
    return name != NULL ? name->text : NULL;
}

/* The item that `path` starts with: the longest name, as names may hold dots, or else an index. */
static int find_item(const ScNode *list, const char *path, size_t *length)
{
    int found = -1;
    for (int i = 0; i < list->count; i++) {
        const char *name = item_name(list, i);
        size_t size = name != NULL ? strlen(name) : 0;
        if (size > 0 && strncmp(path, name, size) == 0 &&
            (path[size] == '.' || path[size] == '=') && (found < 0 || size > *length)) {
            found = i;
            *length = size;
        }
    }
    if (found >= 0 || *length == 0 || strspn(path, "0123456789") != *length)
        return found;
    long index = strtol(path, NULL, 10);
    return index < list->count ? (int)index : -1;
}

static const ScNode *fail_no_item(const Setting *setting, const ScKey *key, const ScNode *list,
                                  const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int i = 0; i < list->count; i++) {
        if (item_name(list, i) != NULL)
            g_ptr_array_add(names, (gpointer)item_name(list, i));
    }
    g_ptr_array_add(names, NULL);
    const char *nearest = sc_nearest(name, (const char *const *)names->pdata);
    g_autofree char *cause =
        nearest != NULL
            ? g_strdup_printf("%s has no '%.80s'\n  the nearest is '%.80s'; %s.* means all of them",
                              key->name, name, nearest, key->name)
            : g_strdup_printf("%s has no '%.80s', among %d items", key->name, name, list->count);
    return fail(setting, error, cause);
}

static const ScNode *set_in_list(const Setting *setting, const ScKey *key, const ScNode *node,
                                 const char *path, GError **error)
{
    ScNode empty = {.kind = SC_NODE_MAP, .source = setting_place.source};
    if (node != NULL && node->kind == SC_NODE_SCALAR)
        return node; /* the loader says what is wrong with it */
    ScNode *list = copy_node(setting->arena, node != NULL ? node : &empty);
    size_t length = strcspn(path, ".=");
    int first = find_item(list, path, &length), last = first;
    char *name = sc_arena_text(setting->arena, path, length);
    if (strcmp(name, "*") == 0 && list->count > 0) {
        first = 0;
        last = list->count - 1;
    } else if (first < 0 && (key->flags & SC_KEY_BY_NAME) && list->kind == SC_NODE_MAP) {
        first = last = list->count++;
        list->keys[first] = new_scalar(setting->arena, &setting_place, name);
    } else if (first < 0) {
        return fail_no_item(setting, key, list, name, error);
    }
    ScKey item = {.name = key->name, .type = SC_KEY_SECTION, .section = key->section};
    for (int i = first; i <= last; i++) {
        list->items[i] = set_section(setting, &item, list->items[i], path + length, error);
        if (list->items[i] == NULL)
            return NULL;
    }
    return list;
}

static const ScNode *set_key(const Setting *setting, const ScKey *key, const ScNode *node,
                             const char *rest, GError **error)
{
    if (key->section != NULL && key->type != SC_KEY_LIST)
        return set_section(setting, key, node, rest, error);
    if (*rest == '=')
        return parse_value(setting, key, rest + 1, error);
    if (key->type == SC_KEY_LIST)
        return set_in_list(setting, key, node, rest + 1, error);
    g_autofree char *cause = g_strdup_printf("%s has no keys of its own; set it whole", key->name);
    return fail(setting, error, cause);
}

static const ScNode *set_in_section(const Setting *setting, const ScSection *section,
                                    const ScNode *node, const char *path, GError **error)
{
    size_t length = strcspn(path, ".=");
    if (path[length] == '\0')
        return fail(setting, error, "expected KEY=VALUE, such as machine.chips=4");
    char *name = sc_arena_text(setting->arena, path, length);
    const ScKey *key = sc_section_find(section, name, NULL);
    if (key == NULL) {
        g_autofree char *where = g_strndup(setting->text, (gsize)MAX(path - setting->text - 1, 0));
        sc_section_fail_unknown(section, new_scalar(setting->arena, &setting_place, name), where,
                                error);
        return NULL;
    }
    const ScNode *map = sc_section_as_map(section, node, setting->arena);
    if (map != NULL && map->kind != SC_NODE_MAP)
        map = NULL;
    const ScNode *value = set_key(setting, key, sc_node_get(map, name), path + length, error);
    return value != NULL ? with_entry(setting->arena, map, name, value) : NULL;
}

const ScNode *sc_setting_apply(const ScNode *root, const char *text, ScArena *arena, GError **error)
{
    Setting setting = {arena, text};
    if (strchr(text, '=') == NULL)
        return fail(&setting, error, "expected KEY=VALUE, such as machine.chips=4");
    return set_in_section(&setting, &sc_workload_section, root, text, error);
}

bool sc_setting_is_real(const char *setting)
{
    g_auto(GStrv) sides = g_strsplit(setting, "=", 2);
    g_auto(GStrv) steps = g_strsplit(sides[0], ".", -1);
    const ScSection *section = &sc_workload_section;
    for (char **step = steps; *step != NULL && section != NULL; step++) {
        const ScKey *key = sc_section_find(section, *step, NULL);
        if (key == NULL) /* the name of a table or a feature */
            continue;
        if (key->flags & SC_KEY_NO_LIBRARY)
            return false;
        for (int i = 0; key->no_library_choices >> i != 0; i++)
            if ((key->no_library_choices >> i & 1) && g_strcmp0(key->choices[i], sides[1]) == 0)
                return false;
        section = key->section;
    }
    return true;
}
