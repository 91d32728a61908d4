/* The keys and the commands, as flat lists. */
#include "sim/base/text.h"
#include "tools/manual/manual.h"

static void add_keys(GArray *all, const ScSection *section, const char *prefix)
{
    g_autoptr(GPtrArray) keys = sc_section_keys(section);
    guint first = all->len;
    for (guint i = 0; i < keys->len; i++) {
        const ScKey *key = keys->pdata[i];
        ScKeyPath entry = {g_strconcat(prefix, key->name, NULL), key};
        g_array_append_val(all, entry);
    }
    for (guint i = 0; i < keys->len; i++) {
        ScKeyPath entry = g_array_index(all, ScKeyPath, first + i);
        g_autofree char *inner =
            g_strconcat(entry.path, entry.key->type == SC_KEY_LIST ? ".*." : ".", NULL);
        if (entry.key->section != NULL)
            add_keys(all, entry.key->section, inner);
    }
}

static void clear_key(gpointer entry)
{
    g_free(((ScKeyPath *)entry)->path);
}

GArray *sc_manual_keys(void)
{
    GArray *all = g_array_new(false, false, sizeof(ScKeyPath));
    g_array_set_clear_func(all, clear_key);
    add_keys(all, &sc_workload_section, "");
    return all;
}

char *sc_manual_meaning(const ScKey *key)
{
    GString *text = g_string_new(key->meaning);
    if (key->flags & SC_KEY_NO_LIBRARY)
        g_string_append(text, " No real library has this setting.");
    const char *joint = " No real library has";
    for (unsigned i = 0; key->no_library_choices >> i != 0; i++)
        if (key->no_library_choices >> i & 1) {
            g_string_append_printf(text, "%s `%s`", joint, key->choices[i]);
            joint = " or";
        }
    return g_string_free(g_string_append(text, key->no_library_choices != 0 ? "." : ""), false);
}

char *sc_manual_default(const ScKeyPath *entry)
{
    const ScKey *key = entry->key;
    if (key->default_note != NULL)
        return g_strdup(key->default_note);
    if (key->flags & SC_KEY_REQUIRED)
        return g_strdup("required");
    if (key->initial_text != NULL)
        return g_strdup(key->initial_text);
    if (key->section == NULL && g_str_has_prefix(entry->path, "machine."))
        return g_strdup("the preset's");
    switch (key->type) {
    case SC_KEY_INT:
    case SC_KEY_REAL:
    case SC_KEY_LIMIT:
        return g_strdup(sc_number_text(key->initial).text);
    case SC_KEY_BOOL:
        return g_strdup(key->initial != 0 ? "true" : "false");
    case SC_KEY_CHOICE:
        return g_strdup(key->choices[(int)key->initial]);
    default:
        return g_strdup("");
    }
}

ScOption *sc_manual_options(const ScCommand *command)
{
    return (ScOption *)(void *)g_array_free(sc_command_options(command), false);
}

char *sc_manual_option(const ScOption *option)
{
    GString *text = g_string_new(NULL);
    if (option->letter != 0)
        g_string_printf(text, "-%c, ", option->letter);
    g_string_append_printf(text, "--%s", option->name);
    if (option->value != NULL)
        g_string_append_printf(text, " %s", option->value);
    return g_string_free(text, false);
}
