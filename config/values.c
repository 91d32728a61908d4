/* Numbers, words and paths: from a node to a field, or to a message that says what was expected. */
#include "config/values.h"

#include <math.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/base/text.h"

static ScText bound_text(double bound)
{
    ScText text = sc_number_text(bound);
    if (fabs(bound) > 1e10)
        g_ascii_formatd(text.text, sizeof text.text, "%g", bound);
    else if (bound == floor(bound))
        text = sc_grouped((int64_t)bound);
    return text;
}

static void append_range(GString *text, const ScKey *key)
{
    if (key->min == 0 && key->max == 0)
        return;
    if (key->min == key->max) {
        g_string_assign(text, bound_text(key->min).text);
        return;
    }
    bool above = key->flags & SC_KEY_ABOVE_MIN, below = key->flags & SC_KEY_BELOW_MAX;
    g_string_append_printf(text, " %s %s", above ? "above" : "from", bound_text(key->min).text);
    if (key->max < 1e18)
        g_string_append_printf(text, "%s %s",
                               below   ? " and below"
                               : above ? ", up to"
                                       : " to",
                               bound_text(key->max).text);
    if (key->flags & SC_KEY_AUTO)
        g_string_append(text, ", or auto");
}

static void append_choices(GString *text, const char *const *choices)
{
    for (int i = 0; choices[i] != NULL; i++)
        g_string_append_printf(text, "%s%s",
                               i == 0           ? ""
                               : choices[i + 1] ? ", "
                                                : " or ",
                               choices[i]);
}

char *sc_key_values(const ScKey *key)
{
    static const char *const nouns[] = {
        [SC_KEY_INT] = "a whole number",
        [SC_KEY_REAL] = "a number",
        [SC_KEY_BOOL] = "true or false",
        [SC_KEY_CHOICE] = "",
        [SC_KEY_TEXT] = "text",
        [SC_KEY_PATH] = "a path",
        [SC_KEY_LIMIT] = "a whole number",
        [SC_KEY_INTS] = "a list of whole numbers",
        [SC_KEY_TEXTS] = "text, or a list of texts",
        [SC_KEY_PATHS] = "a path, or a list of paths",
        [SC_KEY_SECTION] = "a mapping",
        [SC_KEY_INLINE] = "",
        [SC_KEY_LIST] = "a list",
        [SC_KEY_CUSTOM] = "a mapping",
    };
    if (key->values != NULL)
        return g_strdup(key->values);
    if (key->flags & SC_KEY_BY_NAME)
        return g_strdup("a mapping from names");
    GString *text =
        g_string_new(key->flags & SC_KEY_POWER_OF_TWO ? "a power of two" : nouns[key->type]);
    if (key->type == SC_KEY_CHOICE)
        append_choices(text, key->choices);
    else if (key->type == SC_KEY_LIST && key->max > 0)
        g_string_append_printf(text, " of up to %s", sc_grouped((int64_t)key->max).text);
    else
        append_range(text, key);
    return g_string_free(text, false);
}

bool sc_value_fail(const ScNode *value, const char *expected, ScLoader *loader, GError **error)
{
    static const char *const kinds[] = {
        [SC_NODE_NULL] = "empty", [SC_NODE_LIST] = "a list", [SC_NODE_MAP] = "a mapping"};
    const char *where = loader->trail != NULL ? sc_loader_where(loader) : "the file";
    if (value->kind != SC_NODE_SCALAR)
        return sc_node_fail(value, error, "%s must be %s, not %s", where, expected,
                            kinds[value->kind]);
    g_autofree char *start = g_strndup(value->text, 60);
    g_autofree char *shown = g_utf8_make_valid(g_strdelimit(start, "\n\r\t\033", ' '), -1);
    return sc_node_fail(value, error, "%s must be %s, not '%s%s'", where, expected, shown,
                        strlen(value->text) > strlen(start) ? "..." : "");
}

static bool fail_value(const ScKey *key, const ScNode *value, const char *hint, ScLoader *loader,
                       GError **error)
{
    g_autofree char *expected = sc_key_values(key);
    g_autoptr(GError) cause = NULL;
    sc_value_fail(value, expected, loader, &cause);
    return sc_bad_input(error, "%s%s%s", cause->message, hint != NULL ? "\n  " : "",
                        hint != NULL ? hint : "");
}

static bool in_range(const ScKey *key, double number)
{
    if (key->min == 0 && key->max == 0)
        return true;
    return (key->flags & SC_KEY_ABOVE_MIN ? number > key->min : number >= key->min) &&
           (key->flags & SC_KEY_BELOW_MAX ? number < key->max : number <= key->max);
}

static const char *number_hint(const ScNode *value, ScNumberResult result)
{
    if (result == SC_NUMBER_OVERFLOW)
        return "the number overflows";
    if (result == SC_NUMBER_OK || value->kind != SC_NODE_SCALAR || !g_ascii_isdigit(value->text[0]))
        return NULL;
    return "write a plain number, without a unit or commas, such as 1000000, 1_000_000 or 1e6";
}

static bool read_int(const ScKey *key, const ScNode *value, int64_t *field, ScLoader *loader,
                     GError **error)
{
    if ((key->flags & SC_KEY_AUTO) && value->kind == SC_NODE_SCALAR &&
        g_ascii_strcasecmp(value->text, "auto") == 0) {
        *field = SC_AUTO;
        return true;
    }
    ScNumberResult result = sc_node_int(value, field);
    if (result == SC_NUMBER_OK && in_range(key, (double)*field) &&
        (!(key->flags & SC_KEY_POWER_OF_TWO) || (*field > 0 && (*field & (*field - 1)) == 0)))
        return true;
    return fail_value(key, value, number_hint(value, result), loader, error);
}

static bool read_real(const ScKey *key, const ScNode *value, double *field, ScLoader *loader,
                      GError **error)
{
    ScNumberResult result = sc_node_real(value, field);
    if (result == SC_NUMBER_OK && in_range(key, *field) &&
        (isfinite(*field) || isinf(key->initial)))
        return true;
    return fail_value(key, value, number_hint(value, result), loader, error);
}

static int find_choice(const char *const *choices, const char *word)
{
    for (int i = 0; choices[i] != NULL; i++) {
        if (g_ascii_strcasecmp(word, choices[i]) == 0)
            return i;
    }
    return -1;
}

static bool read_choice(const ScKey *key, const ScNode *value, int *field, ScLoader *loader,
                        GError **error)
{
    if (value->kind != SC_NODE_SCALAR)
        return fail_value(key, value, NULL, loader, error);
    *field = find_choice(key->choices, value->text);
    /* YAML 1.1 libraries turn `off` into `false`. */
    bool truth = true;
    if (*field < 0 && sc_node_bool(value, &truth) && !truth)
        *field = find_choice(key->choices, "off");
    return *field >= 0 || fail_value(key, value, NULL, loader, error);
}

/* A path in --set may be meant from the current folder, where the shell completed it. */
static char *locate(const ScNode *value, ScLoader *loader)
{
    const char *path = value->text;
    if (g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 2, NULL);
    if (strcmp(path, "-") == 0 || g_str_has_prefix(path, SC_ARROW_PREFIX) ||
        g_path_is_absolute(path) || strcmp(loader->folder, ".") == 0)
        return g_strdup(path);
    g_autofree char *joined = g_build_filename(loader->folder, path, NULL);
    if (value->line > 0 || !g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&joined);
    if (!g_file_test(joined, G_FILE_TEST_EXISTS))
        return g_strdup(path);
    g_autofree char *here = realpath(path, NULL);
    g_autofree char *there = realpath(joined, NULL);
    if (g_strcmp0(here, there) != 0)
        sc_loader_warn(loader, value, "%s is %s, beside the workload, not the %s here",
                       sc_loader_where(loader), joined, path);
    return g_steal_pointer(&joined);
}

static bool read_text(const ScKey *key, const ScNode *value, char **field, ScLoader *loader,
                      GError **error)
{
    if (value->kind != SC_NODE_SCALAR || value->text[0] == '\0')
        return fail_value(key, value, "put text that holds punctuation in quotes, as in \"|\"",
                          loader, error);
    if (key->type != SC_KEY_PATH && key->type != SC_KEY_PATHS) {
        *field = (char *)value->text;
        return true;
    }
    *field = sc_arena_adopt(loader->arena, locate(value, loader));
    if (!(key->flags & SC_KEY_OUTPUT))
        g_ptr_array_add(loader->workload->inputs, *field);
    if (loader->paths != NULL)
        g_hash_table_insert(loader->paths, (gpointer)value, *field);
    return true;
}

static bool read_texts(const ScKey *key, const ScNode *value, char ***field, ScLoader *loader,
                       GError **error)
{
    int count = value->kind == SC_NODE_LIST ? value->count : 1;
    const ScNode *const *items = value->kind == SC_NODE_LIST ? value->items : &value;
    *field = (char **)sc_arena_alloc(loader->arena, ((size_t)count + 1) * sizeof(char *));
    for (int i = 0; i < count; i++) {
        if (!read_text(key, items[i], &(*field)[i], loader, error))
            return false;
    }
    return true;
}

static bool read_ints(const ScKey *key, const ScNode *value, char *owner, ScLoader *loader,
                      GError **error)
{
    if (value->kind != SC_NODE_LIST)
        return fail_value(key, value, NULL, loader, error);
    int64_t *numbers = sc_arena_alloc(loader->arena, (size_t)value->count * sizeof *numbers);
    *(int64_t **)(owner + key->offset) = numbers;
    *(int *)(owner + key->count_offset) = value->count;
    for (int i = 0; i < value->count; i++) {
        if (!read_int(key, value->items[i], &numbers[i], loader, error))
            return false;
    }
    return true;
}

bool sc_value_read(const ScKey *key, const ScNode *value, void *owner, ScLoader *loader,
                   GError **error)
{
    void *field = (char *)owner + key->offset;
    switch (key->type) {
    case SC_KEY_INT:
        return read_int(key, value, field, loader, error);
    case SC_KEY_REAL:
        return read_real(key, value, field, loader, error);
    case SC_KEY_BOOL:
        return sc_node_bool(value, field) || fail_value(key, value, NULL, loader, error);
    case SC_KEY_CHOICE:
        return read_choice(key, value, field, loader, error);
    case SC_KEY_LIMIT:
        ((ScLimit *)field)->place = sc_node_place(value, loader->arena);
        return read_int(key, value, &((ScLimit *)field)->value, loader, error);
    case SC_KEY_INTS:
        return read_ints(key, value, owner, loader, error);
    case SC_KEY_TEXTS:
    case SC_KEY_PATHS:
        return read_texts(key, value, (char ***)field, loader, error);
    default:
        return read_text(key, value, (char **)field, loader, error);
    }
}

void sc_value_init(const ScKey *key, void *field)
{
    switch (key->type) {
    case SC_KEY_INT:
        *(int64_t *)field = (int64_t)key->initial;
        break;
    case SC_KEY_REAL:
        *(double *)field = key->initial;
        break;
    case SC_KEY_BOOL:
        *(bool *)field = key->initial != 0;
        break;
    case SC_KEY_CHOICE:
        *(int *)field = (int)key->initial;
        break;
    case SC_KEY_TEXT:
        *(const char **)field = key->initial_text;
        break;
    case SC_KEY_LIMIT:
        *(ScLimit *)field = (ScLimit){key->initial != 0 ? (int64_t)key->initial : SC_UNSET,
                                      sc_node_place(NULL, NULL)};
        break;
    default:
        break;
    }
}
