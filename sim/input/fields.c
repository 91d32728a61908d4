/* A parser turns a line into values under names, and each value stays text, so that no 64-bit ID
 * passes through a double. In JSON, the field b of an object a is called "a.b", and all values in a
 * field's arrays make one list. A libsvm line has the fields label, qid, indices and values:
 *
 *     1 qid:7 12:0.5 80:1          libsvm: index:value
 *     1 0:12:0.5 3:80:1            libffm: field:index:value */
#include "sim/input/fields.h"

#include <string.h>

#include "sim/input/formats.h"

enum {
    MAX_DEPTH = 32,
    MAX_NAME_BYTES = 1024,
    MAX_NAMES = 1 << 16,
    RECOGNISED_LINES = 20,
    RECOGNISED_BYTES = 1 << 14
};

typedef struct {
    bool listed;             /* it has been seen in an array */
    GArray *values, *starts; /* of the present chunk; NULL unless the reader has this column */
} Field;

struct ScFields {
    ScReader *reader;
    ScNames *names;
    GArray *fields;  /* of Field, one for each of the first names */
    GArray *columns; /* of int: the field of each of the reader's columns */
    bool surveying;  /* every name becomes a field */
    GString *name;
    char *at, *end; /* in the line */
};

void sc_fields_free(ScFields *fields)
{
    if (fields == NULL)
        return;
    for (guint i = 0; i < fields->fields->len; i++) {
        g_clear_pointer(&g_array_index(fields->fields, Field, i).values, g_array_unref);
        g_clear_pointer(&g_array_index(fields->fields, Field, i).starts, g_array_unref);
    }
    g_array_unref(fields->fields);
    g_array_unref(fields->columns);
    g_string_free(fields->name, TRUE);
    sc_names_free(fields->names);
    g_free(fields);
}

/* The index of a field, or -1 for one that the first lines did not have. */
static int find_field(ScFields *fields, const char *name)
{
    int index = sc_names_find_exactly(fields->names, name);
    if (index < 0 && fields->surveying && fields->names->list->len < MAX_NAMES) {
        index = sc_names_add(fields->names, name);
        g_array_set_size(fields->fields, (guint)index + 1);
    } else if (index < 0) {
        sc_note_late_column(fields->reader, fields->names, name);
    }
    return index < (int)fields->fields->len ? index : -1;
}

static void add_value(ScFields *fields, int index, ScSubstring value, bool listed)
{
    if (index < 0)
        return;
    Field *field = &g_array_index(fields->fields, Field, index);
    field->listed |= listed;
    if (field->values != NULL)
        g_array_append_val(field->values, value);
}

/* The next character that is no space, or NUL at the end of the line. */
static char peek(ScFields *fields)
{
    while (fields->at < fields->end && g_ascii_isspace(*fields->at))
        fields->at++;
    return fields->at < fields->end ? *fields->at : '\0';
}

static bool take(ScFields *fields, char wanted)
{
    bool found = peek(fields) == wanted;
    fields->at += found;
    return found;
}

static ScSubstring take_word(ScFields *fields, const char *stops)
{
    const char *start = fields->at;
    while (fields->at < fields->end &&
           (g_ascii_isalnum(*fields->at) ||
            (!g_ascii_isspace(*fields->at) && strchr(stops, *fields->at) == NULL)))
        fields->at++;
    return (ScSubstring){start, (size_t)(fields->at - start)};
}

/* The character of a \uXXXX escape at `at`, or 0. */
static gunichar escaped_unit(const char *at, const char *end)
{
    ScId unit;
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u' &&
                   sc_parse_hex_id((ScSubstring){at + 2, 4}, &unit) == SC_ITEM_OK
               ? (gunichar)unit.magnitude
               : 0;
}

/* Also in single quotes, as Python prints a dict. */
static bool parse_string(ScFields *fields, ScSubstring *string)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    char quote = *fields->at, *at = fields->at + 1, *to = at;
    string->start = at;
    while (at < fields->end && *at != quote) {
        gunichar unit = *at == '\\' ? escaped_unit(at, fields->end) : 0;
        if (unit != 0) {
            gunichar low = escaped_unit(at += 6, fields->end);
            if (unit >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
                unit = 0x10000 + (unit % 1024 << 10) + low % 1024;
                at += 6;
            }
            to += g_unichar_to_utf8(unit, to);
        } else if (*at == '\\' && at + 1 < fields->end) {
            const char *letter = at[1] != '\0' ? strchr(letters, at[1]) : NULL;
            *to++ = letter != NULL ? meanings[letter - letters] : at[1];
            at += 2;
        } else {
            *to++ = *at++;
        }
    }
    string->length = (size_t)(to - string->start);
    fields->at = MIN(at + 1, fields->end);
    return at < fields->end;
}

static bool at_string(ScFields *fields)
{
    return peek(fields) == '"' || peek(fields) == '\'';
}

enum { NOT_LOOKED_UP = -2 };

static bool parse_value(ScFields *fields, int *field, int depth, bool listed);

static bool parse_object(ScFields *fields, int depth, bool listed)
{
    size_t stem = fields->name->len;
    if (take(fields, '}'))
        return true;
    do {
        ScSubstring key;
        if (!at_string(fields) || !parse_string(fields, &key) || !take(fields, ':'))
            return false;
        g_string_append(fields->name, stem > 0 ? "." : "");
        g_string_append_len(fields->name, key.start, (gssize)key.length);
        if (fields->name->len > MAX_NAME_BYTES ||
            !parse_value(fields, &(int){NOT_LOOKED_UP}, depth, listed))
            return false;
        g_string_truncate(fields->name, stem);
    } while (take(fields, ','));
    return take(fields, '}');
}

/* `field` is that of the present name, once a value has needed it. */
static bool parse_value(ScFields *fields, int *field, int depth, bool listed)
{
    if (depth == MAX_DEPTH)
        return false;
    if (take(fields, '{'))
        return parse_object(fields, depth + 1, listed);
    if (*field == NOT_LOOKED_UP && peek(fields) != '[')
        *field = find_field(fields, fields->name->str);
    if (take(fields, '[')) {
        if (take(fields, ']')) {
            if (fields->surveying)
                find_field(fields, fields->name->str);
            return true;
        }
        do
            if (!parse_value(fields, field, depth + 1, true))
                return false;
        while (take(fields, ','));
        return take(fields, ']');
    }
    ScSubstring value;
    bool quoted = at_string(fields);
    if (quoted ? !parse_string(fields, &value)
               : (value = take_word(fields, ",:[]{}\"")).length == 0)
        return false;
    bool null = !quoted && g_ascii_isalpha(*value.start) && sc_span_is_missing(value);
    if (!null || listed)
        add_value(fields, *field, null ? sc_span("") : value, listed);
    return true;
}

static bool parse_json(ScFields *fields)
{
    g_string_truncate(fields->name, 0);
    return take(fields, '{') && parse_object(fields, 0, false) && peek(fields) == '\0';
}

enum { LABEL, QID, INDICES, VALUES };
static const char *const libsvm_names[] = {"label", "qid", "indices", "values"};

static bool parse_libsvm(ScFields *fields)
{
    add_value(fields, LABEL, take_word(fields, ":#"), false);
    while (peek(fields) != '\0' && peek(fields) != '#') {
        ScSubstring parts[3];
        int count = 0;
        do
            parts[count++] = take_word(fields, ":#");
        while (count < 3 && parts[count - 1].length > 0 && take(fields, ':'));
        if (count < 2 || parts[count - 1].length == 0)
            return false;
        if (sc_span_equal(parts[0], sc_span("qid"))) {
            add_value(fields, QID, parts[1], false);
        } else {
            add_value(fields, INDICES, parts[count - 2], true);
            add_value(fields, VALUES, parts[count - 1], true);
        }
    }
    return true;
}

static bool parse_line(ScFields *fields, char *text, size_t length, int64_t row, GError **error)
{
    bool json = fields->reader->format == SC_FORMAT_JSON;
    fields->at = text;
    fields->end = text + length;
    if ((json ? parse_json : parse_libsvm)(fields))
        return true;
    g_autofree char *place = sc_reader_place(fields->reader, row);
    return sc_bad_input(
        error, "%s: is not %s, at byte %td\n  %sset data.separator if the file is delimited text",
        place, json ? "one JSON object" : "a libsvm or libffm line", fields->at - text + 1,
        json ? "write each sample as an object on a line of its own, or " : "");
}

static bool looks_like_libsvm(const ScByteStream *stream)
{
    g_autoptr(GRegex) form =
        g_regex_new("^[-+.,\\de]*+([ \t]++(qid|\\d++)(:[-+.\\de]++){1,2})*+\\s*+(#.*)?$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    bool has_pairs = false;
    const char *line = stream->data;
    for (int i = 0; i < RECOGNISED_LINES && *line != '\0'; i++, line += strspn(line, "\r\n")) {
        size_t length = strcspn(line, "\r\n");
        if (line[length] == '\0' && !stream->ended)
            break;
        if (!g_regex_match_full(form, line, (gssize)length, 0, 0, NULL, NULL))
            return false;
        /* A single pair on each line could be a time of day. */
        const char *colon = *line != '#' ? memchr(line, ':', length) : NULL;
        const char *gap = colon != NULL ? colon + strcspn(colon, " \t\r\n") : line + length;
        has_pairs |= memchr(gap, ':', (size_t)(line + length - gap)) != NULL;
        line += length;
    }
    return has_pairs;
}

ScFormat sc_fields_format(const ScReader *reader)
{
    ScPositions positions;
    if (reader->config->separator != NULL ||
        (!reader->lists_columns &&
         sc_column_positions(sc_reader_column(reader, 0)->name, &positions)))
        return SC_FORMAT_TEXT;
    /* An object at the start of the file, or alone on one of its first lines. */
    g_autofree char *start = g_strndup(reader->stream->data, RECOGNISED_BYTES);
    if (strchr(start, '{') != NULL &&
        g_regex_match_simple("(\\A[\\s[]*+|^(?=.*\\}\\s*$))\\{\\s*+(\"[^\"]*+\"|'[^']*+')\\s*+:",
                             start, G_REGEX_RAW | G_REGEX_MULTILINE, 0))
        return SC_FORMAT_JSON;
    return strchr(start, ':') != NULL && looks_like_libsvm(reader->stream) ? SC_FORMAT_LIBSVM
                                                                           : SC_FORMAT_TEXT;
}

static bool survey(ScFields *fields, const ScRowSplitter *lines, GError **error)
{
    fields->surveying = true;
    for (size_t i = 0; fields->reader->format == SC_FORMAT_LIBSVM && i < G_N_ELEMENTS(libsvm_names);
         i++)
        find_field(fields, libsvm_names[i]);
    for (guint i = 0; fields->reader->format == SC_FORMAT_JSON && i < lines->rows->len; i++) {
        ScSubstring line = sc_rows_cell(lines, sc_rows_at(lines, i), 0);
        g_autofree char *copy = g_strndup(line.start, line.length);
        if (*copy != '#' && !parse_line(fields, copy, line.length, i, error))
            return false;
    }
    fields->surveying = false;
    return true;
}

static bool list_columns(ScFields *fields, bool one_line, GError **error)
{
    ScReader *reader = fields->reader;
    bool json = reader->format == SC_FORMAT_JSON;
    if (json && (one_line || fields->fields->len > SC_MAX_LISTED_COLUMNS))
        return sc_bad_input(error,
                            "%s: is one JSON object, or has more than 4,096 fields\n  write each "
                            "sample as an object on a line of its own",
                            reader->name);
    for (guint i = 0; i < fields->fields->len; i++)
        if (*sc_names_at(fields->names, i) != '\0')
            sc_reader_add_column(reader, sc_names_at(fields->names, i),
                                 !json && i == VALUES ? "indices_weights" : NULL);
    return true;
}

ScFields *sc_fields_new(ScReader *reader, const ScRowSplitter *lines, bool all, GError **error)
{
    g_autoptr(ScFields) fields = g_new(ScFields, 1);
    *fields = (ScFields){reader, sc_names_new(), g_array_new(FALSE, TRUE, sizeof(Field)),
                         g_array_new(FALSE, FALSE, sizeof(int)), .name = g_string_new(NULL)};
    if (!survey(fields, lines, error) ||
        (reader->lists_columns && !list_columns(fields, all && lines->rows->len == 1, error)))
        return NULL;
    for (guint i = 0; i < reader->columns->len; i++) {
        int index = sc_find_record_column(reader, fields->names, i,
                                          all || reader->format == SC_FORMAT_LIBSVM, error);
        if (index < 0)
            return NULL;
        g_array_append_val(fields->columns, index);
        g_array_set_size(fields->fields, fields->names->list->len);
        Field *field = &g_array_index(fields->fields, Field, index);
        if (field->values == NULL) {
            field->values = g_array_sized_new(FALSE, FALSE, sizeof(ScSubstring), 1);
            field->starts = g_array_new(FALSE, TRUE, sizeof(uint32_t));
        }
    }
    return g_steal_pointer(&fields);
}

static Field *field_of_column(const ScFields *fields, guint column)
{
    return &g_array_index(fields->fields, Field, g_array_index(fields->columns, int, column));
}

bool sc_fields_read(ScFields *fields, const ScRowSplitter *lines, GError **error)
{
    ScReader *reader = fields->reader;
    guint columns = fields->columns->len;
    for (guint i = 0; i < columns; i++) {
        g_array_set_size(field_of_column(fields, i)->values, 0);
        g_array_set_size(field_of_column(fields, i)->starts, lines->rows->len + 1);
    }
    for (guint row = 0; row < lines->rows->len; row++) {
        ScSubstring line = sc_rows_cell(lines, sc_rows_at(lines, row), 0);
        if (!parse_line(fields, (char *)line.start, line.length, row, error))
            return false;
        for (guint i = 0; i < columns; i++) {
            Field *field = field_of_column(fields, i);
            g_array_index(field->starts, uint32_t, row + 1) = field->values->len;
        }
    }
    for (guint i = 0; i < columns; i++) {
        const Field *field = field_of_column(fields, i);
        reader->cells[i] = (ScCells){.text = true,
                                     .items = field->listed,
                                     .values = field->values->data,
                                     .starts = (uint32_t *)field->starts->data,
                                     .identity = g_array_index(fields->columns, int, i)};
    }
    return true;
}
