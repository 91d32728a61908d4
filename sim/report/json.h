/* JSON reports: cJSON, with exact integers and valid UTF-8. A NULL key appends to an array. */
#pragma once

#include <cJSON.h>
#include <glib.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

void sc_json_add_int(cJSON *parent, const char *key, int64_t value);

/* A number that is not finite becomes null. */
void sc_json_add_real(cJSON *parent, const char *key, double value);

/* NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void sc_json_add_text(cJSON *parent, const char *key, const char *text);

/* A YAML value, such as that of a setting, as the JSON of the same type. */
void sc_json_add_yaml(cJSON *parent, const char *key, const char *yaml);

cJSON *sc_json_add_object(cJSON *parent, const char *key);
cJSON *sc_json_add_array(cJSON *parent, const char *key);

/* The value at a path of keys and list positions, such as "stacks.0.name"; NULL if there is none.
 */
const cJSON *sc_json_find(const cJSON *json, const char *path);

/* NaN for NULL, and for anything but a number. */
double sc_json_number(const cJSON *json);

/* With a final newline. Free it with g_free. */
char *sc_json_print(const cJSON *json);
