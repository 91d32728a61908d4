#include "sim/report/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "config/node.h"

static cJSON *add(cJSON *parent, const char *key, cJSON *item)
{
    if (key == NULL) {
        cJSON_AddItemToArray(parent, item);
    } else {
        g_autofree char *valid_key = g_utf8_make_valid(key, -1);
        cJSON_AddItemToObject(parent, valid_key, item);
    }
    return item;
}

/* cJSON's own numbers are doubles, which round above 2^53 and turn to exponents above 10^15. */
void sc_json_add_int(cJSON *parent, const char *key, int64_t value)
{
    char digits[24];
    g_snprintf(digits, sizeof digits, "%" PRId64, value);
    add(parent, key, cJSON_CreateRaw(digits));
}

void sc_json_add_real(cJSON *parent, const char *key, double value)
{
    add(parent, key, cJSON_CreateNumber(value));
}

void sc_json_add_text(cJSON *parent, const char *key, const char *text)
{
    g_autofree char *valid = text != NULL ? g_utf8_make_valid(text, -1) : NULL;
    add(parent, key, valid != NULL ? cJSON_CreateString(valid) : cJSON_CreateNull());
}

cJSON *sc_json_add_object(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateObject());
}

cJSON *sc_json_add_array(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateArray());
}

static void add_scalar(cJSON *parent, const char *key, const ScNode *node)
{
    int64_t whole = 0;
    double real = 0;
    bool is_true = g_ascii_strcasecmp(node->text, "true") == 0;
    bool is_plain = !node->quoted;
    if (is_plain && sc_node_int(node, &whole) == SC_NUMBER_OK)
        sc_json_add_int(parent, key, whole);
    else if (is_plain && sc_node_real(node, &real) == SC_NUMBER_OK && isfinite(real))
        sc_json_add_real(parent, key, real);
    else if (is_plain && (is_true || g_ascii_strcasecmp(node->text, "false") == 0))
        add(parent, key, cJSON_CreateBool(is_true));
    else
        sc_json_add_text(parent, key, node->text);
}

static void add_node(cJSON *parent, const char *key, const ScNode *node)
{
    if (node->kind == SC_NODE_NULL) {
        sc_json_add_text(parent, key, NULL);
    } else if (node->kind == SC_NODE_SCALAR) {
        add_scalar(parent, key, node);
    } else {
        bool is_map = node->kind == SC_NODE_MAP;
        cJSON *json = is_map ? sc_json_add_object(parent, key) : sc_json_add_array(parent, key);
        for (int i = 0; i < node->count; i++)
            add_node(json, is_map ? node->keys[i]->text : NULL, node->items[i]);
    }
}

void sc_json_add_yaml(cJSON *parent, const char *key, const char *yaml)
{
    g_autoptr(ScArena) arena = sc_arena_new();
    const ScNode *node = sc_node_parse(arena, yaml, strlen(yaml), "", true, NULL);
    if (node != NULL)
        add_node(parent, key, node);
    else
        sc_json_add_text(parent, key, yaml);
}

const cJSON *sc_json_find(const cJSON *json, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step != NULL; step++) {
        guint64 index = 0;
        if (cJSON_IsArray(json) && g_ascii_string_to_unsigned(*step, 10, 0, G_MAXINT, &index, NULL))
            json = cJSON_GetArrayItem(json, (int)index);
        else
            json = cJSON_IsObject(json) ? cJSON_GetObjectItemCaseSensitive(json, *step) : NULL;
    }
    return json;
}

double sc_json_number(const cJSON *json)
{
    if (cJSON_IsRaw(json))
        return g_ascii_strtod(json->valuestring, NULL);
    return cJSON_IsNumber(json) ? json->valuedouble : NAN;
}

char *sc_json_print(const cJSON *json)
{
    char *printed = cJSON_Print(json);
    char *text = g_strconcat(printed, "\n", NULL);
    cJSON_free(printed);
    return text;
}
