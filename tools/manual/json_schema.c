/* A JSON Schema for workloads, for editors. Checks across keys are beyond it. */
#include <string.h>

#include "config/preset.h"
#include "tools/manual/manual.h"

static cJSON *key_schema(const ScKey *key);

static cJSON *of_type(const char *type)
{
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddStringToObject(schema, "type", type);
    return schema;
}

static cJSON *holding(const char *type, const char *member, cJSON *items)
{
    cJSON *schema = of_type(type);
    cJSON_AddItemToObject(schema, member, items);
    return schema;
}

static cJSON *either(cJSON *first, cJSON *second)
{
    cJSON *schema = first;
    if (!cJSON_HasObjectItem(first, "anyOf")) {
        schema = cJSON_CreateObject();
        cJSON_AddItemToArray(cJSON_AddArrayToObject(schema, "anyOf"), first);
    }
    cJSON_AddItemToArray(cJSON_GetObjectItem(schema, "anyOf"), second);
    return schema;
}

static cJSON *choice_schema(const char *const *choices)
{
    cJSON *schema = cJSON_CreateObject();
    cJSON *values = cJSON_AddArrayToObject(schema, "enum");
    for (; *choices != NULL; choices++) {
        cJSON_AddItemToArray(values, cJSON_CreateString(*choices));
        bool truth; /* some YAML readers take `off` for false */
        if (sc_node_bool(&(ScNode){.kind = SC_NODE_SCALAR, .text = *choices}, &truth))
            cJSON_AddItemToArray(values, cJSON_CreateBool(truth));
    }
    return schema;
}

static cJSON *word_schema(const char *word)
{
    return choice_schema((const char *const[]){word, NULL});
}

static cJSON *number_schema(const ScKey *key)
{
    cJSON *schema = of_type(key->type == SC_KEY_REAL ? "number" : "integer");
    if (key->min != 0 || key->max != 0) {
        cJSON_AddNumberToObject(
            schema, key->flags & SC_KEY_ABOVE_MIN ? "exclusiveMinimum" : "minimum", key->min);
        if (key->max < 1e18)
            cJSON_AddNumberToObject(
                schema, key->flags & SC_KEY_BELOW_MAX ? "exclusiveMaximum" : "maximum", key->max);
    }
    return key->flags & SC_KEY_AUTO ? either(schema, word_schema("auto")) : schema;
}

static cJSON *text_schema(void)
{
    return either(of_type("string"), of_type("number"));
}

/* With `named`, the section is a value in a mapping from names. */
static cJSON *section_schema(const ScSection *section, bool named)
{
    cJSON *schema = holding("object", "additionalProperties", cJSON_CreateFalse());
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    cJSON *required = cJSON_AddArrayToObject(schema, "required");
    g_autoptr(GPtrArray) keys = sc_section_keys(section);
    for (guint i = 0; i < keys->len; i++) {
        const ScKey *key = keys->pdata[i];
        cJSON *property = key_schema(key);
        if (!(key->flags & SC_KEY_REQUIRED))
            property = either(property, of_type("null"));
        else if (!named || strcmp(key->name, "name") != 0)
            cJSON_AddItemToArray(required, cJSON_CreateString(key->name));
        if (g_strcmp0(key->default_note, "none") == 0)
            property = either(property, word_schema("none"));
        g_autofree char *meaning = sc_manual_meaning(key);
        cJSON_AddStringToObject(property, "description", meaning);
        cJSON_AddItemToObject(properties, key->name, property);
    }
    if (section->shorthand == NULL)
        return schema;
    return either(schema, key_schema(sc_section_find(section, section->shorthand, NULL)));
}

static cJSON *list_schema(const ScKey *key)
{
    cJSON *schema = holding("array", "items", section_schema(key->section, false));
    if (sc_section_find(key->section, "name", NULL) == NULL)
        return schema;
    return either(schema, holding("object", "additionalProperties",
                                  either(section_schema(key->section, true), of_type("null"))));
}

static cJSON *key_schema(const ScKey *key)
{
    if (key->json_schema != NULL)
        return cJSON_Parse(key->json_schema);
    if (key->section != NULL)
        return key->type == SC_KEY_LIST ? list_schema(key) : section_schema(key->section, false);
    if (key == sc_section_find(&sc_machine_section, "preset", NULL)) {
        g_auto(GStrv) names = sc_preset_names();
        return choice_schema((const char *const *)names);
    }
    switch (key->type) {
    case SC_KEY_INT:
    case SC_KEY_REAL:
    case SC_KEY_LIMIT:
        return number_schema(key);
    case SC_KEY_BOOL:
        return of_type("boolean");
    case SC_KEY_CHOICE:
        return choice_schema(key->choices);
    case SC_KEY_TEXT:
    case SC_KEY_PATH:
        return text_schema();
    case SC_KEY_INTS:
        return holding("array", "items", number_schema(key));
    case SC_KEY_TEXTS:
    case SC_KEY_PATHS:
        return either(text_schema(), holding("array", "items", text_schema()));
    default:
        return cJSON_CreateObject();
    }
}

void sc_manual_json_schema(GString *out)
{
    cJSON *schema = section_schema(&sc_workload_section, false);
    cJSON_AddStringToObject(schema, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(schema, "title", "scsim workload");
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(schema, "patternProperties"), "^x-");
    char *text = cJSON_Print(schema);
    g_string_append_printf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(schema);
}
