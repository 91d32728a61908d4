#include "config/node.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "sim/base/status.h"

enum { LONGEST_NUMBER = 400 };

int sc_node_find(const ScNode *map, const char *key)
{
    if (map == NULL || map->kind != SC_NODE_MAP)
        return -1;
    for (int i = 0; i < map->count; i++) {
        const char *text = map->keys[i]->text;
        if (text[0] == key[0] && strcmp(text, key) == 0)
            return i;
    }
    return -1;
}

const ScNode *sc_node_get(const ScNode *map, const char *key)
{
    int index = sc_node_find(map, key);
    return index < 0 || map->items[index]->kind == SC_NODE_NULL ? NULL : map->items[index];
}

const ScNode *sc_node_blame(const ScNode *map, const char *key)
{
    const ScNode *value = sc_node_get(map, key);
    return value != NULL ? value : map;
}

char *sc_node_place(const ScNode *node, ScArena *arena)
{
    if (node == NULL)
        return "the default";
    if (node->line == 0)
        return (char *)node->source;
    /* By hand, as snprintf would take a tenth of the time that a workload takes to load. */
    size_t length = strlen(node->source) + 1;
    for (int rest = node->line; rest > 0; rest /= 10)
        length++;
    char *place = sc_arena_alloc(arena, length + 1);
    *stpcpy(place, node->source) = ':';
    for (int rest = node->line; rest > 0; rest /= 10)
        place[--length] = (char)('0' + rest % 10);
    return place;
}

bool sc_node_fail(const ScNode *node, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(SC_ERROR, SC_STATUS_BAD_INPUT, format, arguments));
    va_end(arguments);
    if (node != NULL && node->line > 0)
        g_prefix_error(error, "%s:%d: ", node->source, node->line);
    else if (node != NULL)
        g_prefix_error(error, "%s: ", node->source);
    return false;
}

/* Copies a scalar without the underscores that group its digits. */
static bool copy_digits(const ScNode *node, char digits[LONGEST_NUMBER + 1])
{
    if (node->kind != SC_NODE_SCALAR || node->text[0] == '_' || g_ascii_isspace(node->text[0]))
        return false;
    size_t length = 0;
    for (const char *letter = node->text; *letter != '\0'; letter++) {
        if (length == LONGEST_NUMBER)
            return false;
        if (*letter != '_')
            digits[length++] = *letter;
    }
    digits[length] = '\0';
    return length > 0;
}

ScNumberResult sc_node_real(const ScNode *node, double *value)
{
    char digits[LONGEST_NUMBER + 1];
    if (!copy_digits(node, digits))
        return SC_NUMBER_MALFORMED;
    if (g_ascii_strcasecmp(digits + (digits[0] == '-' || digits[0] == '+'), ".inf") == 0) {
        *value = digits[0] == '-' ? -INFINITY : INFINITY;
        return SC_NUMBER_OK;
    }
    char *end;
    *value = g_ascii_strtod(digits, &end);
    if (*end != '\0' || isnan(*value))
        return SC_NUMBER_MALFORMED;
    return errno == ERANGE && (isinf(*value) || *value == 0) ? SC_NUMBER_OVERFLOW : SC_NUMBER_OK;
}

ScNumberResult sc_node_int(const ScNode *node, int64_t *value)
{
    char digits[LONGEST_NUMBER + 1];
    if (!copy_digits(node, digits))
        return SC_NUMBER_MALFORMED;
    char *end;
    errno = 0;
    *value = strtoll(digits, &end, strpbrk(digits, "xX") != NULL ? 16 : 10);
    if (*end == '\0')
        return errno == ERANGE ? SC_NUMBER_OVERFLOW : SC_NUMBER_OK;

    double real;
    ScNumberResult result = sc_node_real(node, &real);
    if (result != SC_NUMBER_OK)
        return result;
    if (fabs(real) > 0x1p53) /* beyond it, a double may not be the number that was written */
        return SC_NUMBER_OVERFLOW;
    *value = (int64_t)real;
    /* 1.000 and 10.000 are thousands in much of the world. */
    const char *point = strchr(digits, '.');
    bool ambiguous = point != NULL && point - digits <= 3 && strcmp(point, ".000") == 0;
    return real == floor(real) && !ambiguous ? SC_NUMBER_OK : SC_NUMBER_MALFORMED;
}

bool sc_node_bool(const ScNode *node, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; node->kind == SC_NODE_SCALAR && i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(node->text, words[i]) == 0) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return false;
}
