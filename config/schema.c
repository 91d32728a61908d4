/* Walks a tree and a section together, filling a struct. */
#include "config/schema.h"

#include <string.h>

#include "config/values.h"
#include "sim/base/message.h"
#include "sim/base/text.h"

/* The keys that lead to what is being read, innermost first. It lives on the stack. */
typedef struct ScTrail {
    const struct ScTrail *outer;
    const char *name; /* NULL for a list's item without one */
    int index;
} Trail;

static bool is_end(const ScKey *key)
{
    return key->name == NULL && key->type != SC_KEY_INLINE;
}

static void append_trail(GString *text, const Trail *trail)
{
    if (trail == NULL)
        return;
    append_trail(text, trail->outer);
    if (trail->outer != NULL)
        g_string_append_c(text, '.');
    if (trail->name != NULL)
        g_string_append_printf(text, "%.80s", trail->name);
    else
        g_string_append_printf(text, "%d", trail->index);
}

const char *sc_loader_where(ScLoader *loader)
{
    GString *text = g_string_new(NULL);
    append_trail(text, loader->trail);
    return sc_arena_adopt(loader->arena, g_string_free(text, false));
}

void sc_loader_warn(ScLoader *loader, const ScNode *node, const char *format, ...)
{
    SC_FORMATTED(text, format);
    g_ptr_array_add(loader->workload->warnings,
                    node == NULL
                        ? g_strdup(text)
                        : g_strconcat(sc_node_place(node, loader->arena), ": ", text, NULL));
}

const ScKey *sc_section_find(const ScSection *section, const char *name, size_t *offset)
{
    for (const ScKey *key = section->keys; !is_end(key); key++) {
        if (key->type != SC_KEY_INLINE) {
            if (key->name[0] == name[0] && strcmp(key->name, name) == 0)
                return key;
            continue;
        }
        const ScKey *inner = sc_section_find(key->section, name, offset);
        if (inner != NULL && offset != NULL)
            *offset += key->offset;
        if (inner != NULL)
            return inner;
    }
    return NULL;
}

GPtrArray *sc_section_keys(const ScSection *section)
{
    GPtrArray *keys = g_ptr_array_new();
    for (const ScKey *key = section->keys; !is_end(key); key++) {
        if (key->type == SC_KEY_INLINE)
            g_ptr_array_extend_and_steal(keys, sc_section_keys(key->section));
        else
            g_ptr_array_add(keys, (gpointer)key);
    }
    return keys;
}

void sc_section_init(const ScSection *section, void *target)
{
    for (const ScKey *key = section->keys; !is_end(key); key++) {
        void *field = (char *)target + key->offset;
        if (key->type == SC_KEY_SECTION || key->type == SC_KEY_INLINE)
            sc_section_init(key->section, field);
        else
            sc_value_init(key, field);
    }
}

static bool is_left_out(const ScKey *key, const ScNode *value)
{
    return value == NULL ||
           (value->kind == SC_NODE_SCALAR && !value->quoted && key->default_note != NULL &&
            strcmp(key->default_note, "none") == 0 && g_ascii_strcasecmp(value->text, "none") == 0);
}

static bool read_keys(const ScSection *section, const ScNode *map, void *target, ScLoader *loader,
                      GError **error);

/* `mode:` alone is more likely a slip than a wish for the default. */
static bool check_not_blank(const ScNode *map, const ScKey *key, GError **error)
{
    int index = sc_node_find(map, key->name);
    if (index < 0 || g_strcmp0(map->items[index]->text, "") != 0)
        return true;
    g_autofree char *values = sc_key_values(key);
    return sc_node_fail(map->keys[index], error, "%s has no value\n  it takes %s", key->name,
                        values);
}

static bool read_member(const ScKey *key, const ScNode *map, void *target, ScLoader *loader,
                        GError **error)
{
    if (key->type == SC_KEY_INLINE)
        return read_keys(key->section, map, (char *)target + key->offset, loader, error);
    const ScNode *value = sc_node_get(map, key->name);
    if (value == NULL && key->section == NULL && !check_not_blank(map, key, error))
        return false;
    if (is_left_out(key, value)) {
        if (map != NULL && (key->flags & SC_KEY_REQUIRED))
            return sc_node_fail(map, error, "%s needs '%s'\n  %s",
                                loader->trail != NULL ? sc_loader_where(loader) : "the file",
                                key->name, key->meaning);
        if (key->section == NULL || key->type == SC_KEY_LIST)
            return true;
        value = NULL;
    }
    Trail trail = {loader->trail, key->name, 0};
    loader->trail = &trail;
    bool ok = sc_key_read(key, value, target, loader, error);
    loader->trail = trail.outer;
    return ok;
}

/* Most keys are left out. A sweep loads thousands of workloads, so one bit rules them out. */
static uint64_t bit_of(const char *name)
{
    return UINT64_C(1) << (name[0] == '\0' ? 0 : (guchar)(7 * name[0] + name[1]) % 64);
}

static bool read_keys(const ScSection *section, const ScNode *map, void *target, ScLoader *loader,
                      GError **error)
{
    uint64_t given = 0;
    for (int i = 0; map != NULL && i < map->count; i++)
        given |= bit_of(map->keys[i]->text);
    for (const ScKey *key = section->keys; !is_end(key); key++) {
        bool matters =
            key->section != NULL || (key->flags & SC_KEY_REQUIRED) || (given & bit_of(key->name));
        if (matters && !read_member(key, map, target, loader, error))
            return false;
    }
    return section->finish == NULL || section->finish(target, map, loader, error);
}

bool sc_section_read(const ScSection *section, const ScNode *node, void *target, ScLoader *loader,
                     GError **error)
{
    const ScNode *map = sc_section_as_map(section, node, loader->arena);
    if (map != NULL && map->kind != SC_NODE_MAP)
        return sc_value_fail(map, "a mapping of keys to values", loader, error);
    for (int i = 0; map != NULL && i < map->count; i++) {
        const char *name = map->keys[i]->text;
        bool holds_anchors = loader->trail == NULL && g_str_has_prefix(name, "x-");
        if (sc_section_find(section, name, NULL) == NULL && !holds_anchors)
            return sc_section_fail_unknown(section, map->keys[i], sc_loader_where(loader), error);
    }
    return read_keys(section, map, target, loader, error);
}

static bool read_item(const ScSection *section, const ScNode *list, int index, void *target,
                      ScLoader *loader, GError **error)
{
    const ScNode *item = sc_section_item(section, list, index, loader->arena);
    const ScNode *name = sc_node_get(item, "name");
    Trail trail = {loader->trail, name != NULL ? name->text : NULL, index};
    loader->trail = &trail;
    sc_section_init(section, target);
    bool ok = item->kind == SC_NODE_NULL
                  ? sc_value_fail(item, "a mapping of keys to values", loader, error)
                  : sc_section_read(section, item, target, loader, error);
    loader->trail = trail.outer;
    return ok;
}

static bool read_list(const ScKey *key, const ScNode *list, void *owner, ScLoader *loader,
                      GError **error)
{
    const ScSection *section = key->section;
    const ScNode *name = sc_node_get(list, "name");
    bool by_name = list->kind == SC_NODE_MAP && sc_section_find(section, "name", NULL) != NULL &&
                   (name == NULL || name->kind == SC_NODE_MAP || (key->flags & SC_KEY_BY_NAME));
    if (list->kind != SC_NODE_LIST && !by_name)
        return sc_value_fail(list,
                             key->flags & SC_KEY_BY_NAME ? "a mapping from names"
                                                         : "a list, with a '- ' before each item",
                             loader, error);
    if (key->max > 0 && list->count > key->max)
        return sc_node_fail(list, error, "%s has %s items, more than the limit of %s",
                            sc_loader_where(loader), sc_grouped(list->count).text,
                            sc_grouped((int64_t)key->max).text);
    char *items = sc_arena_alloc(loader->arena, section->size * (size_t)list->count);
    memcpy((char *)owner + key->offset, (void *)&items, sizeof items);
    *(int *)((char *)owner + key->count_offset) = list->count;
    for (int i = 0; i < list->count; i++) {
        if (!read_item(section, list, i, items + section->size * (size_t)i, loader, error))
            return false;
    }
    return true;
}

bool sc_key_read(const ScKey *key, const ScNode *value, void *owner, ScLoader *loader,
                 GError **error)
{
    switch (key->type) {
    case SC_KEY_SECTION:
        return sc_section_read(key->section, value, (char *)owner + key->offset, loader, error);
    case SC_KEY_LIST:
        return read_list(key, value, owner, loader, error);
    case SC_KEY_CUSTOM:
        return key->read(owner, value, loader, error);
    default:
        return sc_value_read(key, value, owner, loader, error);
    }
}
