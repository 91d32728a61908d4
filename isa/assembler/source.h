/* A parsed source: its lines, cut into tokens, grouped into statements. Names are numbered here, so
 * that assembling looks nothing up by its spelling. Nothing changes after parsing. */
#pragma once

#include "isa/assemble.h"

/* A token of one character has that character as its kind. */
typedef enum {
    TOKEN_END = 0,
    TOKEN_NAME = 128,
    TOKEN_LOCAL_NAME, /* starts with a dot */
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_STRING,
    TOKEN_BAD, /* `text` says why; reported when assembly reaches it */
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_KIND_COUNT,
} TokenKind;

typedef struct {
    uint16_t kind;
    uint16_t column; /* in bytes, from 0 */
    uint32_t line;   /* index in the source's lines */
    union {
        struct {
            uint32_t symbol;
            uint32_t scope; /* of a local name passed to a macro; 0 is the current one */
        };
        int64_t integer;
        double real;
        const char *text;
    };
} Token;

/* Every source numbers these names alike. Registers that hold no long vector are not among them:
 * a program may give their names to something else. */
enum {
    SYMBOL_SCALAR_REGISTERS = 0,
    SYMBOL_VECTOR_REGISTERS = SYMBOL_SCALAR_REGISTERS + SC_SCALAR_REGISTERS,
    SYMBOL_MASK_REGISTERS = SYMBOL_VECTOR_REGISTERS + SC_LONG_VECTOR_REGISTERS,
    SYMBOL_ZERO = SYMBOL_MASK_REGISTERS + SC_LONG_MASK_REGISTERS,
    SYMBOL_LINK,
    SYMBOL_INF,
    SYMBOL_NAN,
    SYMBOL_MAXVL,
    SYMBOL_BUILTIN_END, /* the names above have values */
    SYMBOL_MIN = SYMBOL_BUILTIN_END,
    SYMBOL_MAX,
    SYMBOL_UP,
    SYMBOL_CEILDIV,
    SYMBOL_LOG2,
    SYMBOL_SQRT,
    SYMBOL_SIZEOF,
    SYMBOL_DEFINED,
    SYMBOL_RECORD,
    SYMBOL_OWNER,
    SYMBOL_AT,
    SYMBOL_TARGETS, /* in the order of ScTarget */
    SYMBOL_FIXED_END = SYMBOL_TARGETS + SC_TARGET_COUNT,
};

typedef struct {
    const char *name;
    ScOpcode opcode; /* SC_OP_COUNT unless the name is a mnemonic */
} Symbol;

typedef enum {
    STATEMENT_INCLUDE,
    STATEMENT_EQU,
    STATEMENT_DEFAULT,
    STATEMENT_REG,
    STATEMENT_SEM,
    STATEMENT_SPMEM,
    STATEMENT_SMEM,
    STATEMENT_HBM,
    STATEMENT_UNION,
    STATEMENT_OR,
    STATEMENT_ENDUNION,
    STATEMENT_MACRO,
    STATEMENT_ENDM,
    STATEMENT_IF,
    STATEMENT_ELIF,
    STATEMENT_ELSE,
    STATEMENT_ENDIF,
    STATEMENT_REPT,
    STATEMENT_ENDR,
    STATEMENT_ASSERT,
    STATEMENT_TARGET,
    STATEMENT_LOC,
    STATEMENT_SCALAR,
    STATEMENT_VECTOR,
    STATEMENT_MASK,
    STATEMENT_PARALLEL,
    STATEMENT_RACE_FREE,
    STATEMENT_LABEL,     /* the kinds above are directives */
    STATEMENT_OPERATION, /* an instruction or a macro call */
} StatementKind;

#define NO_INDEX UINT32_MAX

typedef struct {
    StatementKind kind;
    uint32_t first_token, token_count; /* from the directive, label or mnemonic to a TOKEN_END */
    uint32_t parent;    /* the statement whose block holds this one, or the previous branch */
    uint32_t block_end; /* the .elif, .else, .endif, .endm or .endr that ends its block */
    uint32_t file;      /* .include: the file, or NO_INDEX */
    uint32_t next_declaration; /* the first statement from here on that buffers depend on */
    const char *failure;       /* .include: why there is no file */
} Statement;

typedef struct {
    uint32_t first_statement, end_statement;
} SourceFile;

struct ScAssembly {
    GArray *lines, *tokens, *statements, *files, *symbols;
    GPtrArray *paths;           /* by file, then NULL */
    GHashTable *symbol_numbers; /* name -> number + 1 */
    GStringChunk *strings;
};

static inline const Token *statement_tokens(const ScAssembly *source, const Statement *statement)
{
    return &g_array_index(source->tokens, Token, statement->first_token);
}

static inline Statement *source_statement(const ScAssembly *source, uint32_t index)
{
    return &g_array_index(source->statements, Statement, index);
}

static inline const Symbol *source_symbol(const ScAssembly *source, uint32_t symbol)
{
    return &g_array_index(source->symbols, Symbol, symbol);
}

static inline const ScSourceLine *token_line(const ScAssembly *source, const Token *token)
{
    return &g_array_index(source->lines, ScSourceLine, token->line);
}

static inline bool token_is_name(const Token *token)
{
    return token->kind == TOKEN_NAME || token->kind == TOKEN_LOCAL_NAME;
}

/* ".equ" */
const char *sc_directive_name(StatementKind kind);

/* tokens.c */
void sc_assembly_add_fixed_symbols(ScAssembly *source);
uint32_t sc_assembly_find_symbol(const ScAssembly *source, const char *name); /* or NO_INDEX */
void sc_tokenize_line(ScAssembly *source, uint32_t line, GArray *tokens);
bool sc_is_plain_name(const char *name);
bool sc_is_builtin_name(const char *name);

/* slice.c: sets each statement's next_declaration. */
void sc_assembly_slice(ScAssembly *source);
