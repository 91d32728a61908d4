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
static char *loose_form(const char *name)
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

const char *sc_declared_type(const char *name)
{
    static const char *const types[] = {":token", ":token_seq", ":float", ":float_seq", NULL};
    const char *type = strrchr(name, ':');
    return type != NULL && g_strv_contains(types, type) ? type : "";
}

ScNames *sc_names_new(void)
{
    ScNames *names = g_new(ScNames, 1);
    names->list = g_ptr_array_new_with_free_func(g_free);
    names->exact = g_hash_table_new(g_str_hash, g_str_equal);
    names->loose = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return names;
}

void sc_names_free(ScNames *names)
{
    if (names == NULL)
        return;
    g_hash_table_unref(names->exact);
    g_hash_table_unref(names->loose);
    g_ptr_array_unref(names->list);
    g_free(names);
}

/* The tables hold each index plus one, so that NULL is SC_NO_SUCH_NAME. */
static int look_up(GHashTable *table, const char *key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, key)) - 1;
}

static void enter(GHashTable *table, char *key, int index)
{
    int entry = (look_up(table, key) == SC_NO_SUCH_NAME ? index : SC_AMBIGUOUS_NAME) + 1;
    g_hash_table_insert(table, key, GINT_TO_POINTER(entry));
}

int sc_names_add(ScNames *names, const char *name)
{
    int index = (int)names->list->len;
    g_ptr_array_add(names->list, g_strdup(name));
    enter(names->exact, names->list->pdata[index], index);
    enter(names->loose, loose_form(name), index);
    if (*sc_declared_type(name) != '\0') {
        g_autofree char *stem = g_strndup(name, (size_t)(sc_declared_type(name) - name));
        enter(names->loose, loose_form(stem), index);
    }
    return index;
}

int sc_names_find_exactly(const ScNames *names, const char *name)
{
    return look_up(names->exact, name);
}

int sc_names_find(const ScNames *names, const char *name)
{
    int found = sc_names_find_exactly(names, name);
    g_autofree char *wanted = found == SC_NO_SUCH_NAME ? loose_form(name) : NULL;
    return wanted != NULL && *wanted != '\0' ? look_up(names->loose, wanted) : found;
}

bool sc_column_not_found(const char *file, const ScNames *names, const char *name,
                         bool has_positions, GError **error)
{
    guint count = names->list->len;
    g_autofree char *wanted = sc_span_quote(sc_span(name));
    if (sc_names_find(names, name) == SC_AMBIGUOUS_NAME)
        return sc_bad_input(error, "%s: more than one column is called %s; give its %s", file,
                            wanted, has_positions ? "position" : "exact name");
    g_autoptr(GString) list = g_string_new(count > 0 ? "" : "none");
    for (guint i = 0; i < MIN(count, NAMES_SHOWN); i++) {
        g_autofree char *quoted = sc_span_quote(sc_span(sc_names_at(names, i)));
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", quoted);
    }
    if (count > NAMES_SHOWN)
        g_string_append_printf(list, " and %u more", count - NAMES_SHOWN);
    return sc_bad_input(error,
                        "%s: has no column %s\n  it has %s\n  set `column` to one of these%s", file,
                        wanted, list->str, has_positions ? ", or to a position from 1" : "");
}

int sc_find_record_column(ScReader *reader, ScNames *names, guint column, bool saw_all,
                          GError **error)
{
    const char *name = sc_reader_column(reader, column)->name;
    int index = sc_names_find(names, name);
    if (index == SC_NO_SUCH_NAME && !saw_all) {
        g_array_index(reader->columns, ScColumn, column).unseen = true;
        return sc_names_add(names, name);
    }
    if (index < 0)
        sc_column_not_found(reader->name, names, name, false, error);
    return index;
}

void sc_note_late_column(ScReader *reader, ScNames *names, const char *name)
{
    if (!reader->lists_columns || names->list->len >= SC_MAX_LISTED_COLUMNS)
        return;
    sc_names_add(names, name);
    g_autofree char *quoted = sc_span_quote(sc_span(name));
    sc_reader_warn(reader,
                   "%s is left out, as the first records lack it; if it holds IDs, add a "
                   "feature with it as the `column`",
                   quoted);
}

bool sc_is_label_name(const char *name)
{
    return g_regex_match_simple("^(is_?)?(labels?|targets?|click(ed|s)?|clk|y|conver(ted|sion))$",
                                name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

int sc_compare_naturally(const void *one, const void *other)
{
    const char *a = *(char *const *)one, *b = *(char *const *)other;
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
