/* Builds a tree from libyaml's events, refusing duplicate keys and input past the limits. An alias
 * shares its anchor's node, but counts towards the limits as a copy would. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "config/node.h"
#include "sim/base/message.h"
#include "sim/base/text.h"

typedef struct {
    const ScNode *node;
    int64_t nodes, text_bytes;
    int height;
} Anchor;

typedef struct {
    yaml_parser_t yaml;
    yaml_event_t event;
    ScArena *arena;
    const char *text, *source;
    size_t length;
    bool is_setting;
    GTree *anchors;
    int64_t nodes, text_bytes;
    int deepest;
} Parser;

static ScNode place_at(const Parser *parser, size_t line)
{
    return (ScNode){.source = parser->source, .line = parser->is_setting ? 0 : (int)line + 1};
}

static size_t line_of_offset(const Parser *parser, size_t offset)
{
    size_t line = 0;
    for (size_t i = 0; i < MIN(offset, parser->length); i++)
        line += parser->text[i] == '\n';
    return line;
}

static const char *line_start(const Parser *parser, size_t line, size_t *left)
{
    size_t offset = 0;
    for (; offset < parser->length && line > 0; offset++)
        line -= parser->text[offset] == '\n';
    *left = parser->length - offset;
    return parser->text + offset;
}

static const char *syntax_hint(const Parser *parser)
{
    size_t left;
    const char *line = line_start(parser, parser->yaml.problem_mark.line, &left);
    while (left > 1 && *line == ' ') {
        line++;
        left--;
    }
    if (left > 0 && *line == '\t')
        return "indent with spaces, not tabs";
    if (memmem(parser->text, parser->length, SC_NO_BREAK_SPACE, strlen(SC_NO_BREAK_SPACE)) != NULL)
        return "the text has no-break spaces, as from a web page; replace them with plain ones";
    if (left >= 3 && strncmp(line, "```", 3) == 0)
        return "remove the lines of ```";
    if (strstr(parser->yaml.problem, "escape") != NULL)
        return "put text with a backslash in 'single quotes'";
    return "check the indentation and brackets, and quote text that holds punctuation, as in \"|\"";
}

static bool fail_syntax(const Parser *parser, GError **error)
{
    const yaml_parser_t *yaml = &parser->yaml;
    if (yaml->error == YAML_READER_ERROR || yaml->problem == NULL) {
        ScNode place = place_at(parser, line_of_offset(parser, yaml->problem_offset));
        return sc_node_fail(&place, error, "not YAML text: %s\n  save the file as UTF-8",
                            yaml->problem != NULL ? yaml->problem : "out of memory");
    }
    ScNode place = place_at(parser, yaml->problem_mark.line);
    g_autofree char *context = yaml->context == NULL || parser->is_setting
                                   ? g_strdup("")
                                   : g_strdup_printf(", %s that starts on line %zu", yaml->context,
                                                     yaml->context_mark.line + 1);
    return sc_node_fail(&place, error, "not valid YAML at column %zu: %s%s\n  %s",
                        yaml->problem_mark.column + 1, yaml->problem, context, syntax_hint(parser));
}

static bool advance(Parser *parser, GError **error)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) || fail_syntax(parser, error);
}

static bool charge(Parser *parser, const Anchor *cost, int depth, GError **error)
{
    ScNode place = place_at(parser, parser->event.start_mark.line);
    parser->nodes += cost->nodes;
    parser->text_bytes += cost->text_bytes;
    parser->deepest = MAX(parser->deepest, depth + cost->height);
    if (depth + cost->height > SC_YAML_MAX_DEPTH)
        return sc_node_fail(&place, error, "the nesting is deeper than the limit of %d levels",
                            SC_YAML_MAX_DEPTH);
    if (parser->nodes > SC_YAML_MAX_NODES || parser->text_bytes > SC_YAML_MAX_BYTES)
        return sc_node_fail(
            &place, error,
            "the YAML exceeds the limit of %s values or %s, counting aliases as copies",
            sc_grouped(SC_YAML_MAX_NODES).text, sc_bytes_text(SC_YAML_MAX_BYTES).text);
    return true;
}

static const ScNode *parse_node(Parser *parser, int depth, GError **error);

static bool parse_scalar(Parser *parser, ScNode *node, GError **error)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    size_t length = parser->event.data.scalar.length;
    node->text = sc_arena_text(parser->arena, (char *)parser->event.data.scalar.value, length);
    node->quoted = parser->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node->kind =
        !node->quoted && g_strv_contains(nulls, node->text) ? SC_NODE_NULL : SC_NODE_SCALAR;
    parser->text_bytes += (int64_t)length;
    return strlen(node->text) == length || sc_node_fail(node, error, "text holds a NUL character");
}

static const ScNode **keep_nodes(Parser *parser, const GPtrArray *nodes)
{
    return sc_arena_copy(parser->arena, nodes->pdata, nodes->len * sizeof(gpointer));
}

static bool parse_list(Parser *parser, ScNode *node, int depth, GError **error)
{
    node->kind = SC_NODE_LIST;
    node->flow = parser->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    while (advance(parser, error)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT) {
            node->count = (int)items->len;
            node->items = keep_nodes(parser, items);
            return true;
        }
        const ScNode *item = parse_node(parser, depth + 1, error);
        if (item == NULL)
            return false;
        g_ptr_array_add(items, (gpointer)item);
    }
    return false;
}

typedef struct {
    GPtrArray *keys, *values;
    GTree *seen; /* text -> key node; a hash table could be made slow */
    const ScNode *merged;
} Entries;

static void add_entry(Entries *entries, const ScNode *key, const ScNode *value)
{
    g_ptr_array_add(entries->keys, (gpointer)key);
    g_ptr_array_add(entries->values, (gpointer)value);
    g_tree_insert(entries->seen, (gpointer)key->text, (gpointer)key);
}

/* `<<: *anchor` supplies the keys that the map does not have itself. */
static bool merge(Entries *entries, const ScNode *from, GError **error)
{
    if (from->kind != SC_NODE_MAP && from->kind != SC_NODE_LIST)
        return sc_node_fail(from, error, "'<<' merges a mapping, or a list of them");
    for (int i = 0; i < from->count; i++) {
        if (from->kind == SC_NODE_LIST && !merge(entries, from->items[i], error))
            return false;
        if (from->kind == SC_NODE_MAP && !g_tree_lookup(entries->seen, from->keys[i]->text))
            add_entry(entries, from->keys[i], from->items[i]);
    }
    return true;
}

static bool parse_entry(Parser *parser, Entries *entries, int depth, GError **error)
{
    const ScNode *key = parse_node(parser, depth + 1, error);
    if (key == NULL)
        return false;
    if (g_tree_nnodes(entries->seen) >= SC_YAML_MAX_NAMES)
        return sc_node_fail(key, error, "a mapping has more than the limit of %s keys",
                            sc_grouped(SC_YAML_MAX_NAMES).text);
    if (key->text == NULL)
        return sc_node_fail(key, error, "a key must be plain text, not a list or a mapping");
    const ScNode *earlier = g_tree_lookup(entries->seen, key->text);
    if (earlier != NULL && earlier->line == 0)
        return sc_node_fail(key, error, "duplicate key '%.80s'", key->text);
    if (earlier != NULL)
        return sc_node_fail(key, error,
                            "duplicate key '%.80s', first on line %d\n  keep one of them",
                            key->text, earlier->line);
    const ScNode *value = advance(parser, error) ? parse_node(parser, depth + 1, error) : NULL;
    if (value == NULL)
        return false;
    if (!key->quoted && strcmp(key->text, "<<") == 0) {
        entries->merged = value;
        g_tree_insert(entries->seen, (gpointer)key->text, (gpointer)key);
    } else {
        add_entry(entries, key, value);
    }
    return true;
}

static bool parse_map(Parser *parser, ScNode *node, int depth, GError **error)
{
    node->kind = SC_NODE_MAP;
    node->flow = parser->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autoptr(GTree) seen = g_tree_new((GCompareFunc)strcmp);
    Entries entries = {keys, values, seen, NULL};
    for (;;) {
        if (!advance(parser, error))
            return false;
        if (parser->event.type == YAML_MAPPING_END_EVENT)
            break;
        if (!parse_entry(parser, &entries, depth, error))
            return false;
    }
    if (entries.merged != NULL && !merge(&entries, entries.merged, error))
        return false;
    node->count = (int)keys->len;
    node->keys = keep_nodes(parser, keys);
    node->items = keep_nodes(parser, values);
    return true;
}

static const ScNode *parse_alias(Parser *parser, int depth, GError **error)
{
    const char *name = (char *)parser->event.data.alias.anchor;
    const Anchor *anchor = g_tree_lookup(parser->anchors, name);
    if (anchor != NULL)
        return charge(parser, anchor, depth, error) ? anchor->node : NULL;
    ScNode place = place_at(parser, parser->event.start_mark.line);
    sc_node_fail(&place, error, "the alias *%.80s has no finished &anchor above it", name);
    return NULL;
}

/* A standard tag may say whether a scalar is text. Any other would give the value a meaning that is
 * not known here. */
static bool apply_tag(ScNode *node, const char *tag, GError **error)
{
    static const char PREFIX[] = "tag:yaml.org,2002:";
    static const char *const scalars[] = {"str", "int", "float", "bool", "null", "merge", NULL};
    static const char *const lists[] = {"seq", "python/tuple", NULL}, *const maps[] = {"map", NULL};
    if (tag == NULL || (strcmp(tag, "!") == 0 && node->text == NULL))
        return true;
    bool standard = g_str_has_prefix(tag, PREFIX);
    const char *name = standard ? tag + strlen(PREFIX) : strcmp(tag, "!") == 0 ? "str" : "";
    if (!g_strv_contains(node->text != NULL           ? scalars
                         : node->kind == SC_NODE_LIST ? lists
                                                      : maps,
                         name))
        return sc_node_fail(node, error,
                            "the tag %s%.80s is not understood here\n  write the plain value, or "
                            "put text that starts with ! in quotes",
                            standard ? "!!" : "", standard ? name : tag);
    if (node->text != NULL) {
        node->quoted = strcmp(name, "str") == 0;
        node->kind = strcmp(name, "null") == 0 ? SC_NODE_NULL : SC_NODE_SCALAR;
    }
    return true;
}

/* Keeps the anchor or the tag of the present event, which may be NULL. */
#define EVENT_TEXT(parser, field)                                                                  \
    keep_text(parser, (parser)->event.type == YAML_SCALAR_EVENT                                    \
                          ? (parser)->event.data.scalar.field                                      \
                      : (parser)->event.type == YAML_SEQUENCE_START_EVENT                          \
                          ? (parser)->event.data.sequence_start.field                              \
                          : (parser)->event.data.mapping_start.field)

static char *keep_text(Parser *parser, const yaml_char_t *text)
{
    return text == NULL ? NULL : sc_arena_text(parser->arena, (char *)text, strlen((char *)text));
}

static const ScNode *parse_node(Parser *parser, int depth, GError **error)
{
    yaml_event_type_t type = parser->event.type;
    if (type == YAML_ALIAS_EVENT)
        return parse_alias(parser, depth, error);
    Anchor before = {.nodes = parser->nodes, .text_bytes = parser->text_bytes};
    int deepest_before = parser->deepest;
    parser->deepest = 0;
    if (!charge(parser, &(Anchor){.nodes = 1}, depth, error))
        return NULL;
    char *name = EVENT_TEXT(parser, anchor), *tag = EVENT_TEXT(parser, tag);
    ScNode *node = sc_arena_alloc(parser->arena, sizeof *node);
    *node = place_at(parser, parser->event.start_mark.line);
    if (name != NULL && g_tree_nnodes(parser->anchors) >= SC_YAML_MAX_NAMES) {
        sc_node_fail(node, error, "there are more than the limit of %s anchors",
                     sc_grouped(SC_YAML_MAX_NAMES).text);
        return NULL;
    }
    bool ok = type == YAML_SCALAR_EVENT           ? parse_scalar(parser, node, error)
              : type == YAML_SEQUENCE_START_EVENT ? parse_list(parser, node, depth, error)
                                                  : parse_map(parser, node, depth, error);
    if (name != NULL) {
        Anchor anchor = {node, parser->nodes - before.nodes, parser->text_bytes - before.text_bytes,
                         parser->deepest - depth};
        g_tree_insert(parser->anchors, name, sc_arena_copy(parser->arena, &anchor, sizeof anchor));
    }
    parser->deepest = MAX(parser->deepest, deepest_before);
    return ok && apply_tag(node, tag, error) ? node : NULL;
}

static const ScNode *parse_stream(Parser *parser, GError **error)
{
    ScNode empty = place_at(parser, 0);
    const ScNode *root = sc_arena_copy(parser->arena, &empty, sizeof empty);
    while (advance(parser, error)) {
        if (parser->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const ScNode *node = advance(parser, error) ? parse_node(parser, 0, error) : NULL;
        if (node == NULL)
            return NULL;
        if (node->kind != SC_NODE_NULL && root->kind != SC_NODE_NULL) {
            sc_node_fail(node, error, "a second YAML document starts here\n  keep one in a file");
            return NULL;
        }
        if (node->kind != SC_NODE_NULL)
            root = node;
    }
    return NULL;
}

/* JSON spells a character beyond 16 bits as two surrogates, which libyaml refuses. Returns the text
 * with YAML's one escape in place of each pair, or NULL if it has none. */
static GString *join_surrogates(const char *text, size_t length)
{
    enum { PAIR_BYTES = 12 };
    g_autoptr(GString) joined = g_string_sized_new(length);
    for (size_t at = 0, step; at < length; at += step) {
        char pair[PAIR_BYTES + 1] = "";
        if (text[at] == '\\')
            memcpy(pair, text + at, MIN(PAIR_BYTES, length - at));
        uint64_t high = g_str_has_prefix(pair, "\\u") ? g_ascii_strtoull(pair + 2, NULL, 16) : 0;
        uint64_t low = g_str_has_prefix(pair + 6, "\\u") ? g_ascii_strtoull(pair + 8, NULL, 16) : 0;
        if (high >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
            g_string_append_printf(joined, "\\U%08x",
                                   (unsigned)(0x10000 + (high % 1024 << 10) + low % 1024));
            step = PAIR_BYTES;
        } else {
            step = MIN(text[at] == '\\' ? 2 : 1, length - at);
            g_string_append_len(joined, text + at, (gssize)step);
        }
    }
    return joined->len < length ? g_steal_pointer(&joined) : NULL;
}

const ScNode *sc_node_parse(ScArena *arena, const char *text, size_t length, const char *source,
                            bool is_setting, GError **error)
{
    if (length > SC_YAML_MAX_BYTES) {
        sc_bad_input(error,
                     "%s is larger than the limit of %s for YAML\n"
                     "  if it is data, `scsim init` drafts a workload for it",
                     source, sc_bytes_text(SC_YAML_MAX_BYTES).text);
        return NULL;
    }
    g_autoptr(GTree) anchors = g_tree_new((GCompareFunc)strcmp);
    Parser parser = {.arena = arena,
                     .text = text,
                     .length = length,
                     .source = source,
                     .is_setting = is_setting,
                     .anchors = anchors};
    yaml_parser_initialize(&parser.yaml);
    yaml_parser_set_input_string(&parser.yaml, (const yaml_char_t *)text, length);
    const ScNode *root = parse_stream(&parser, error);
    bool bad_escape = parser.yaml.problem != NULL && strstr(parser.yaml.problem, "escape") != NULL;
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    g_autoptr(GString) joined = bad_escape ? join_surrogates(text, length) : NULL;
    if (joined == NULL)
        return root;
    g_clear_error(error);
    return sc_node_parse(arena, joined->str, joined->len, source, is_setting, error);
}

const ScNode *sc_node_load(ScArena *arena, const char *path, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *source = is_stdin ? "standard input" : sc_arena_text(arena, path, strlen(path));
    /* One byte past the limit shows that it is exceeded, even by an endless device. */
    g_autofree char *text = g_malloc(SC_YAML_MAX_BYTES + 1);
    FILE *file = is_stdin ? stdin : fopen(path, "rbe");
    size_t length = file != NULL ? fread(text, 1, SC_YAML_MAX_BYTES + 1, file) : 0;
    bool failed = file == NULL || ferror(file);
    if (failed)
        sc_bad_input(error, "cannot read %s: %s", source, g_strerror(errno));
    if (file != NULL && !is_stdin)
        fclose(file);
    return failed ? NULL : sc_node_parse(arena, text, length, source, false, error);
}
