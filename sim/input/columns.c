#include "sim/input/columns.h"

#include <string.h>

#include "sim/input/formats.h"

enum { NAMES_SHOWN = 12 };

static bool take_position(const char **text, int32_t *position)
{
    char *end;
    if (!g_ascii_isdigit(**text))
        return false;
    uint64_t number = g_ascii_strtoull(*text, &end, 10);
    *text = end;
    *position = (int32_t)MIN(number, SC_TO_THE_END - 1);
    return number > 0;
}

bool sc_column_positions(const char *column, ScPositions *positions)
{
    if (!take_position(&column, &positions->end))
        return false;
    positions->first = positions->end - 1;
    if (*column == '-') {
        positions->end = SC_TO_THE_END;
        if (*++column != '\0' && !take_position(&column, &positions->end))
            return false;
    }
    return *column == '\0' && positions->first < positions->end;
}

/* Letters and digits alone, in lower case. */
static char *essence(const char *name)
{
    char *text = g_ascii_strdown(name, -1);
    if (!g_str_is_ascii(name) && g_utf8_validate(name, -1, NULL)) {
        g_autofree char *folded = g_utf8_casefold(name, -1);
        g_free(text);
        text = g_utf8_normalize(folded, -1, G_NORMALIZE_ALL);
    }
    char *to = text;
    for (const char *from = text; *from != '\0'; from++)
        if (g_ascii_isalnum(*from) || (guchar)*from >= 0x80)
            *to++ = *from;
    *to = '\0';
    return text;
}

int sc_column_find(const GPtrArray *names, const char *name)
{
    int found = SC_NO_SUCH_NAME;
    for (guint i = 0; i < names->len; i++)
        if (strcmp(names->pdata[i], name) == 0)
            found = found == SC_NO_SUCH_NAME ? (int)i : SC_AMBIGUOUS_NAME;
    if (found != SC_NO_SUCH_NAME)
        return found;
    g_autofree char *wanted = essence(name);
    for (guint i = 0; i < names->len && *wanted != '\0'; i++) {
        g_autofree char *candidate = essence(names->pdata[i]);
        if (strcmp(candidate, wanted) == 0)
            found = found == SC_NO_SUCH_NAME ? (int)i : SC_AMBIGUOUS_NAME;
    }
    return found;
}

bool sc_column_not_found(const char *file, const GPtrArray *names, const char *name,
                         bool has_positions, GError **error)
{
    g_autofree char *wanted = sc_span_quote(sc_span(name));
    if (sc_column_find(names, name) == SC_AMBIGUOUS_NAME)
        return sc_bad_data(error, "%s: more than one column is called %s; give its position", file,
                           wanted);
    g_autoptr(GString) list = g_string_new(names->len > 0 ? "" : "none");
    for (guint i = 0; i < MIN(names->len, NAMES_SHOWN); i++) {
        g_autofree char *quoted = sc_span_quote(sc_span(names->pdata[i]));
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", quoted);
    }
    if (names->len > NAMES_SHOWN)
        g_string_append_printf(list, " and %u more", names->len - NAMES_SHOWN);
    return sc_bad_data(error, "%s: has no column %s\n  it has %s\n  set `column` to one of these%s",
                       file, wanted, list->str, has_positions ? ", or to a position from 1" : "");
}

int sc_compare_naturally(const char *a, const char *b)
{
    while (*a != '\0' && *b != '\0') {
        size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (a_digits > 0 && b_digits > 0 && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b)
            break;
        a++;
        b++;
    }
    return (guchar)*a - (guchar)*b;
}
