/* Parses a file and all that it includes into statements, and pairs the ends of each block. What a
 * statement means depends on the constants, so that waits until assembly. */
#include "isa/assembler/source.h"

#include <gio/gio.h>
#include <string.h>

#include "isa/assembler/diagnostics.h"

typedef struct {
    ScAssembly *source;
    Diagnostics diagnostics;
    size_t bytes;
    GArray *line_tokens;
    uint32_t open[SC_MAX_NESTING]; /* statements whose blocks have not ended */
    int depth;
} Parser;

const char *sc_directive_name(StatementKind kind)
{
    static const char *const names[STATEMENT_LABEL] = {
        ".include", ".equ",    ".default", ".reg",      ".sem",      ".spmem",    ".smem",
        ".hbm",     ".union",  ".or",      ".endunion", ".macro",    ".endm",     ".if",
        ".elif",    ".else",   ".endif",   ".rept",     ".endr",     ".assert",   ".target",
        ".loc",     ".scalar", ".vector",  ".mask",     ".parallel", ".race_free"};
    return names[kind];
}

static StatementKind classify(const ScAssembly *source, const Token *head)
{
    if (head->kind == TOKEN_LOCAL_NAME)
        for (StatementKind kind = 0; kind < STATEMENT_LABEL; kind++)
            if (strcmp(source_symbol(source, head->symbol)->name, sc_directive_name(kind)) == 0)
                return kind;
    return STATEMENT_OPERATION;
}

static G_GNUC_PRINTF(3, 4) void complain(Parser *parser, uint32_t at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const Token *head = statement_tokens(parser->source, source_statement(parser->source, at));
    sc_diagnose(&parser->diagnostics, parser->source, head, message, NULL);
}

static StatementKind closer_of(StatementKind kind)
{
    if (kind == STATEMENT_MACRO)
        return STATEMENT_ENDM;
    return kind == STATEMENT_REPT ? STATEMENT_ENDR : STATEMENT_ENDIF;
}

static void open_block(Parser *parser, uint32_t index)
{
    if (parser->depth == SC_MAX_NESTING)
        complain(parser, index, "blocks nest more than %d deep", SC_MAX_NESTING);
    else
        parser->open[parser->depth++] = index;
}

static bool close_block(Parser *parser, uint32_t index, StatementKind closer)
{
    const Statement *statement = source_statement(parser->source, index);
    const char *name = sc_directive_name(statement->kind);
    if (parser->depth == 0) {
        complain(parser, index, "`%s` has no block to end", name);
        return false;
    }
    Statement *opener = source_statement(parser->source, parser->open[parser->depth - 1]);
    if (closer_of(opener->kind) != closer ||
        (opener->kind == STATEMENT_ELSE && statement->kind != STATEMENT_ENDIF)) {
        complain(parser, index, "`%s` where the `%s` of line %u needs its `%s`", name,
                 sc_directive_name(opener->kind),
                 token_line(parser->source, statement_tokens(parser->source, opener))->line,
                 sc_directive_name(closer_of(opener->kind)));
        return false;
    }
    if (statement->kind != STATEMENT_ELIF && statement->token_count > 2)
        complain(parser, index, "`%s` takes nothing after it", name);
    opener->block_end = index;
    parser->depth--;
    return true;
}

static void pair_blocks(Parser *parser, uint32_t index, StatementKind kind)
{
    bool opens = kind == STATEMENT_IF || kind == STATEMENT_REPT || kind == STATEMENT_MACRO;
    if (kind == STATEMENT_ELIF || kind == STATEMENT_ELSE)
        opens = close_block(parser, index, STATEMENT_ENDIF);
    else if (kind == STATEMENT_ENDIF || kind == STATEMENT_ENDR || kind == STATEMENT_ENDM)
        close_block(parser, index, kind);
    if (opens)
        open_block(parser, index);
}

static void add_statement(Parser *parser, StatementKind kind, const Token *tokens, uint32_t count)
{
    ScAssembly *source = parser->source;
    Statement statement = {.kind = kind,
                           .first_token = source->tokens->len,
                           .token_count = count + 1,
                           .parent = parser->depth > 0 ? parser->open[parser->depth - 1] : NO_INDEX,
                           .file = NO_INDEX};
    Token end = {.column = tokens[count].column, .line = tokens[count].line};
    g_array_append_vals(source->tokens, tokens, count);
    g_array_append_val(source->tokens, end);
    g_array_append_val(source->statements, statement);
    pair_blocks(parser, source->statements->len - 1, kind);
}

static void parse_line(Parser *parser, ScSourceLine line)
{
    ScAssembly *source = parser->source;
    g_array_append_val(source->lines, line);
    g_array_set_size(parser->line_tokens, 0);
    sc_tokenize_line(source, source->lines->len - 1, parser->line_tokens);
    const Token *tokens = &g_array_index(parser->line_tokens, Token, 0);
    uint32_t count = parser->line_tokens->len - 1;
    for (; token_is_name(tokens) && tokens[1].kind == ':'; tokens += 2, count -= 2)
        add_statement(parser, STATEMENT_LABEL, tokens, 1);
    if (count > 0)
        add_statement(parser, classify(source, tokens), tokens, count);
}

static bool parse_lines(Parser *parser, const char *path, char *text, GError **error)
{
    for (uint32_t number = 1; *text != '\0'; number++) {
        size_t length = strcspn(text, "\r\n");
        if (length > SC_MAX_LINE_BYTES) {
            g_set_error(error, SC_PROGRAM_ERROR, 0, "%s:%u: the line is longer than %d bytes", path,
                        number, SC_MAX_LINE_BYTES);
            return false;
        }
        char *next = text + length + (text[length] != '\0');
        next += text[length] == '\r' && *next == '\n';
        text[length] = '\0';
        if (length > 0)
            parse_line(parser, (ScSourceLine){path, number, g_strchomp(text)});
        text = next;
    }
    for (; parser->depth > 0; parser->depth--) {
        uint32_t index = parser->open[parser->depth - 1];
        StatementKind kind = source_statement(parser->source, index)->kind;
        complain(parser, index, "`%s` has no `%s`", sc_directive_name(kind),
                 sc_directive_name(closer_of(kind)));
    }
    return true;
}

static bool parse_file(Parser *parser, const char *path, const char *text, size_t length,
                       GError **error)
{
    ScAssembly *source = parser->source;
    parser->bytes += length;
    if (parser->bytes > SC_MAX_SOURCE_BYTES || source->files->len == SC_MAX_SOURCE_FILES) {
        g_set_error(error, SC_PROGRAM_ERROR, 0, "%s: a source has at most %d MiB in %d files", path,
                    SC_MAX_SOURCE_BYTES >> 20, SC_MAX_SOURCE_FILES);
        return false;
    }
    if (memchr(text, '\0', length) != NULL) {
        g_set_error(error, SC_PROGRAM_ERROR, 0,
                    "%s: holds zero bytes, so it is binary or UTF-16; assembly is UTF-8 text",
                    path);
        return false;
    }
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    size_t skip = g_str_has_prefix(valid, byte_order_mark) ? strlen(byte_order_mark) : 0;
    char *name = g_string_chunk_insert(source->strings, path);
    SourceFile file = {.first_statement = source->statements->len};
    if (!parse_lines(parser, name, g_string_chunk_insert(source->strings, valid + skip), error))
        return false;
    file.end_statement = source->statements->len;
    g_array_append_val(source->files, file);
    g_ptr_array_add(source->paths, name);
    return true;
}

/* Each file is parsed once, however often it is included. */
static bool parse_include(Parser *parser, uint32_t index, ScResolver resolver, void *data,
                          GError **error)
{
    ScAssembly *source = parser->source;
    Statement *statement = source_statement(source, index);
    const Token *name = statement_tokens(source, statement) + 1;
    if (name->kind != TOKEN_STRING || name[1].kind != TOKEN_END) {
        statement->failure = "`.include` takes one file name, in double quotes";
        return true;
    }
    if (resolver == NULL) {
        statement->failure = "this source cannot include files";
        return true;
    }
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = NULL;
    g_autoptr(GBytes) bytes =
        resolver(data, name->text, token_line(source, name)->file, &path, &failure);
    if (bytes == NULL) {
        statement->failure = g_string_chunk_insert(source->strings, failure->message);
        return true;
    }
    if (g_ptr_array_find_with_equal_func(source->paths, path, g_str_equal, &statement->file)) {
        parser->bytes += g_bytes_get_size(bytes) / 16; /* bounds the time spent reading it again */
        return parser->bytes <= SC_MAX_SOURCE_BYTES || parse_file(parser, path, "", 0, error);
    }
    statement->file = source->files->len;
    gsize length;
    const char *text = g_bytes_get_data(bytes, &length);
    return parse_file(parser, path, length > 0 ? text : "", length, error);
}

static ScAssembly *source_new(void)
{
    ScAssembly *source = g_new0(ScAssembly, 1);
    source->lines = g_array_new(false, false, sizeof(ScSourceLine));
    source->tokens = g_array_new(false, false, sizeof(Token));
    source->statements = g_array_new(false, false, sizeof(Statement));
    source->files = g_array_new(false, false, sizeof(SourceFile));
    source->symbols = g_array_new(false, false, sizeof(Symbol));
    source->paths = g_ptr_array_new();
    source->symbol_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    source->strings = g_string_chunk_new(4096);
    sc_assembly_add_fixed_symbols(source);
    return source;
}

ScAssembly *sc_assembly_parse(const char *path, const char *text, gssize length,
                              ScResolver resolver, void *data, GError **error)
{
    g_autoptr(ScAssembly) source = source_new();
    g_autoptr(GArray) line_tokens = g_array_new(false, false, sizeof(Token));
    Parser parser = {.source = source, .line_tokens = line_tokens};
    bool ok = parse_file(&parser, path, length == 0 ? "" : text,
                         length < 0 ? strlen(text) : (size_t)length, error);
    for (uint32_t i = 0; ok && i < source->statements->len; i++)
        if (source_statement(source, i)->kind == STATEMENT_INCLUDE)
            ok = parse_include(&parser, i, resolver, data, error);
    if (!sc_diagnostics_finish(&parser.diagnostics, ok ? error : NULL) || !ok)
        return NULL;
    g_ptr_array_add(source->paths, NULL);
    sc_assembly_slice(source);
    return g_steal_pointer(&source);
}

GBytes *sc_read_program_file(const char *path, GError **error)
{
    g_autoptr(GFile) file = g_file_new_for_path(path);
    g_autoptr(GFileInputStream) stream = g_file_read(file, NULL, error);
    if (stream == NULL)
        return NULL;
    g_autofree char *text = g_malloc(SC_MAX_SOURCE_BYTES + 1);
    gsize length;
    if (!g_input_stream_read_all(G_INPUT_STREAM(stream), text, SC_MAX_SOURCE_BYTES + 1, &length,
                                 NULL, error))
        return NULL;
    if (length > SC_MAX_SOURCE_BYTES) {
        g_set_error(error, SC_PROGRAM_ERROR, 0, "%s: a program's file has at most %d MiB", path,
                    SC_MAX_SOURCE_BYTES >> 20);
        return NULL;
    }
    return g_bytes_new(text, length);
}

GBytes *sc_resolve_file(G_GNUC_UNUSED void *data, const char *name, const char *from, char **path,
                        GError **error)
{
    g_autofree char *folder = g_path_get_dirname(from);
    *path = g_path_is_absolute(name) || strcmp(folder, ".") == 0
                ? g_strdup(name)
                : g_build_filename(folder, name, NULL);
    return sc_read_program_file(*path, error);
}

ScAssembly *sc_assembly_load(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = sc_read_program_file(path, error);
    if (bytes == NULL)
        return NULL;
    return sc_assembly_parse(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                             sc_resolve_file, NULL, error);
}

void sc_assembly_free(ScAssembly *source)
{
    if (source == NULL)
        return;
    g_array_unref(source->lines);
    g_array_unref(source->tokens);
    g_array_unref(source->statements);
    g_array_unref(source->files);
    g_array_unref(source->symbols);
    g_ptr_array_unref(source->paths);
    g_hash_table_unref(source->symbol_numbers);
    g_string_chunk_free(source->strings);
    g_free(source);
}

const char *const *sc_assembly_files(const ScAssembly *source)
{
    return (const char *const *)source->paths->pdata;
}

bool sc_assembly_mentions(const ScAssembly *source, const char *name)
{
    return sc_assembly_find_symbol(source, name) != NO_INDEX;
}
