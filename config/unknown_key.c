/* What to say about a key that a section does not have. */
#include <string.h>

#include "config/google_names.h"
#include "config/values.h"
#include "sim/base/text.h"

/* Adds the dotted path of each key called `name`. */
static void find_homes(const ScSection *section, const char *prefix, const char *name,
                       GPtrArray *homes)
{
    g_autoptr(GPtrArray) keys = sc_section_keys(section);
    for (guint i = 0; i < keys->len; i++) {
        const ScKey *key = keys->pdata[i];
        if (strcmp(key->name, name) == 0)
            g_ptr_array_add(homes, g_strconcat(prefix, name, NULL));
        if (key->section == NULL)
            continue;
        g_autofree char *inner =
            g_strconcat(prefix, key->name, key->type == SC_KEY_LIST ? ".*." : ".", NULL);
        find_homes(key->section, inner, name, homes);
    }
}

static char *homes_of(const char *name)
{
    g_autoptr(GPtrArray) homes = g_ptr_array_new_with_free_func(g_free);
    find_homes(&sc_workload_section, "", name, homes);
    if (homes->len == 0)
        return NULL;
    if (strcmp(homes->pdata[0], name) == 0)
        return g_strdup("at the top level");
    g_ptr_array_add(homes, NULL);
    g_autofree char *list = g_strjoinv(" or ", (char **)homes->pdata);
    return g_strconcat("at ", list, NULL);
}

static const char *nearest_key(const ScSection *section, const char *name)
{
    g_autoptr(GPtrArray) names = sc_section_keys(section);
    for (guint i = 0; i < names->len; i++)
        names->pdata[i] = (gpointer)((const ScKey *)names->pdata[i])->name;
    g_ptr_array_add(names, NULL);
    return sc_nearest(name, (const char *const *)names->pdata);
}

static char *advice(const ScSection *section, const char *name)
{
    char *ours = sc_google_name_advice(name);
    if (ours != NULL)
        return ours;
    if (name[0] != '\0' && name[strspn(name, "0123456789")] == '\0')
        return g_strdup("a comma ends a value here; write numbers as 1000000, 1_000_000 or 0.5");
    if (strstr(name, SC_NO_BREAK_SPACE) != NULL)
        return g_strdup(
            "it holds no-break spaces, as from a web page; replace them with plain ones");
    if (strpbrk(name, ":=") != NULL)
        return g_strdup("write `key: value`, with a space after the colon");
    const char *nearest = nearest_key(section, name);
    g_autofree char *homes = homes_of(name);
    if (homes != NULL)
        return g_strdup_printf("it belongs %s; the nearest key here is '%s'", homes, nearest);
    return g_strdup_printf("the nearest known key is '%s'", nearest);
}

bool sc_section_fail_unknown(const ScSection *section, const ScNode *key, const char *where,
                             GError **error)
{
    g_autofree char *hint = advice(section, key->text);
    return sc_node_fail(key, error, "unknown key '%.80s'%s%s\n  %s", key->text,
                        where[0] != '\0' ? " in " : "", where, hint);
}
