/* One run of the assembler over a parsed source. It walks the statements once, expanding macros and
 * repetitions as it goes, and fills in labels at the end. A statement stops at its first mistake;
 * the run goes on, so as to report several. */
#pragma once

#include <inttypes.h>

#include "isa/assembler/diagnostics.h"

typedef enum {
    VALUE_UNDEFINED,
    VALUE_BROKEN, /* its mistake has been reported */
    VALUE_INTEGER,
    VALUE_FLOAT,
    VALUE_SCALAR,  /* reg + integer */
    VALUE_ADDRESS, /* buffer + reg + integer */
    VALUE_VECTOR,
    VALUE_MASK,
} ValueKind;

typedef struct {
    uint32_t reg;
    uint8_t kind, buffer;
    bool bracketed;      /* an address, written in [ ] */
    bool is_alias;       /* a name that .reg may define again */
    uint32_t defined_at; /* a name's line + 1; 0 if it is built in or the caller's */
    union {
        int64_t integer;
        double real;
    };
} Value;

/* A macro's parameter, or a repetition's index, and the tokens that stand for it. */
typedef struct {
    uint32_t symbol, token_count;
    const Token *tokens;
} Binding;

typedef struct Frame Frame;
struct Frame {
    const Frame *caller;
    const Frame *enclosing; /* whose bindings hold here too */
    const Token *call;      /* the macro's name where it was called; NULL in a repetition */
    const Binding *bindings;
    uint32_t binding_count;
};

/* Where the current statement stands. */
typedef struct {
    const Frame *frame;
    uint32_t scope; /* of local names */
    bool in_macro;
} Context;

typedef struct {
    Token token;
    uint64_t start, end; /* SPMEM addresses: of every alternative, and past the longest */
} OpenUnion;

typedef struct {
    const ScAssembly *source;
    bool declarations_only;
    Diagnostics diagnostics;
    bool stopped; /* a limit was passed */
    int64_t tokens_left;
    int depth;
    Context context;

    const Token *token; /* the next one of the current statement */
    bool failed;        /* the current statement has had its mistake */
    int expression_depth;
    int unevaluated; /* inside the branch that &&, || or ?: does not take */

    Value *values;            /* by symbol */
    uint32_t *macros;         /* by symbol: its statement + 1 */
    GHashTable *local_values; /* by scope and symbol; made when first needed, as are the rest */
    GHashTable *labels;       /* likewise, with scope 0 for plain ones */
    GArray *enclosing_scopes; /* by scope - 2: where a name not found in it is sought, or 0 */
    GArray *label_uses;

    ScProgram *program;
    GArray *code, *lines, *buffers, *plain_labels, *aliases;
    uint32_t last_label;   /* its instruction + 1 */
    ScSourceLine location; /* from `.loc`; its file is NULL where none applies */
    uint8_t parallel;      /* from `.parallel`, for the next instruction */
    int semaphore_count;
    uint64_t spmem_next;
    OpenUnion unions[SC_MAX_NESTING];
    int union_depth;
} Assembler;

static inline const char *name_of(const Assembler *as, const Token *token)
{
    return source_symbol(as->source, token->symbol)->name;
}

static inline bool accept_token(Assembler *as, int kind)
{
    bool found = as->token->kind == kind;
    as->token += found;
    return found;
}

/* mistakes.c. These return false, for the caller to pass on. */
G_GNUC_PRINTF(3, 4) bool sc_as_fail(Assembler *as, const Token *at, const char *format, ...);
bool sc_as_fail_unknown(Assembler *as, const Token *at, const char *what, const Suggestion *near);
bool sc_as_fail_defined(Assembler *as, const Token *name, uint32_t defined_at);
bool sc_as_unexpected(Assembler *as, const char *wanted);

static inline bool expect_token(Assembler *as, int kind, const char *wanted)
{
    return accept_token(as, kind) || sc_as_unexpected(as, wanted);
}

static inline bool expect_end(Assembler *as)
{
    return as->token->kind == TOKEN_END || sc_as_unexpected(as, "the end of the line");
}

/* names.c */
void sc_as_define_builtins(Assembler *as);
uint32_t sc_as_new_scope(Assembler *as, uint32_t enclosing);
const Value *sc_as_find(const Assembler *as, const Token *name); /* NULL if undefined */
Value *sc_as_slot(Assembler *as, const Token *name); /* where to define it, in its own scope */
void sc_as_define_label(Assembler *as, const Token *name);
/* Reads a label for an operand of the next instruction; or with `operand` -1, the next buffer. */
bool sc_as_use_label(Assembler *as, int operand);
void sc_as_resolve_labels(Assembler *as);

/* expression.c and arithmetic.c */
Value sc_as_expression(Assembler *as);
bool sc_as_integer(Assembler *as, int64_t *integer);
Value sc_as_unary(Assembler *as, const Token *sign, Value operand);
Value sc_as_binary(Assembler *as, const Token *sign, Value left, Value right);
Value sc_as_function(Assembler *as, const Token *name, Value first, Value second);
const char *sc_value_description(Value value);

/* directives.c: those that hold no block. */
void sc_as_directive(Assembler *as, StatementKind kind, const Token *head);

/* Reads text in double quotes, and replaces its escapes. Free it with g_free; NULL after a mistake.
 */
char *sc_as_text(Assembler *as);

/* instruction.c */
void sc_as_instruction(Assembler *as, const Token *head, ScOpcode opcode);
void sc_as_emit(Assembler *as, const ScInstruction *instruction, ScSourceLine line);

/* expand.c */
void sc_as_run_file(Assembler *as, uint32_t file);

/* Text that lasts as long as the program needs it. */
static inline const char *keep_text(const Assembler *as, const char *text)
{
    return as->declarations_only ? text : g_string_chunk_insert_const(as->program->strings, text);
}

static inline ScSourceLine keep_line(const Assembler *as, ScSourceLine line)
{
    return (ScSourceLine){keep_text(as, line.file), line.line, keep_text(as, line.text)};
}

/* The source line that an instruction or a buffer is known by. */
static inline ScSourceLine line_of(const Assembler *as, const Token *head)
{
    return as->location.file != NULL ? as->location : *token_line(as->source, head);
}

/* The back end removes many instructions, and holds what is left to the machine's limit. */
static inline unsigned most_instructions(const Assembler *as)
{
    return as->program->virtual_count > 0 ? 2 * SC_MAX_INSTRUCTIONS : SC_MAX_INSTRUCTIONS;
}

static inline Value integer_value(int64_t integer)
{
    return (Value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline Value float_value(double real)
{
    return (Value){.kind = VALUE_FLOAT, .real = real};
}

static inline bool is_number(Value value)
{
    return value.kind == VALUE_INTEGER || value.kind == VALUE_FLOAT;
}

static inline double real_of(Value value)
{
    return value.kind == VALUE_FLOAT ? value.real : (double)value.integer;
}

#define BROKEN ((Value){.kind = VALUE_BROKEN})
