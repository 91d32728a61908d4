/* Values and labels by name. A plain name's value sits in an array; a local name's is sought in its
 * scope, and from a repetition outward. Labels are apart from values, and may be used early. */
#include <math.h>

#include "isa/assembler/assembler.h"

typedef struct {
    Token name; /* with its scope */
    uint32_t index;
    int operand;
} LabelUse;

typedef struct {
    gint64 key;
    Value value;
} Entry;

void sc_as_define_builtins(Assembler *as)
{
    Value *values = as->values;
    for (int i = 0; i < SC_SCALAR_REGISTERS; i++)
        values[SYMBOL_SCALAR_REGISTERS + i] = (Value){.kind = VALUE_SCALAR, .reg = (uint8_t)i};
    for (int i = 0; i < SC_LONG_VECTOR_REGISTERS; i++)
        values[SYMBOL_VECTOR_REGISTERS + i] = (Value){.kind = VALUE_VECTOR, .reg = (uint8_t)i};
    for (int i = 0; i < SC_LONG_MASK_REGISTERS; i++)
        values[SYMBOL_MASK_REGISTERS + i] = (Value){.kind = VALUE_MASK, .reg = (uint8_t)i};
    values[SYMBOL_ZERO] = values[SYMBOL_SCALAR_REGISTERS];
    values[SYMBOL_LINK] = values[SYMBOL_SCALAR_REGISTERS + SC_LINK_REGISTER];
    values[SYMBOL_INF] = float_value(INFINITY);
    values[SYMBOL_NAN] = float_value(NAN);
    values[SYMBOL_MAXVL] = integer_value(SC_MAX_VECTOR_LENGTH);
}

/* Scope 0 holds the plain labels, and scope 1 the local names before the first of them. */
uint32_t sc_as_new_scope(Assembler *as, uint32_t enclosing)
{
    if (as->enclosing_scopes == NULL)
        as->enclosing_scopes = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(as->enclosing_scopes, enclosing);
    return as->enclosing_scopes->len + 1;
}

static uint32_t scope_of(const Assembler *as, const Token *name)
{
    if (name->kind == TOKEN_NAME)
        return 0;
    return name->scope != 0 ? name->scope : as->context.scope;
}

static gint64 key_of(uint32_t scope, uint32_t symbol)
{
    return (gint64)((uint64_t)scope << 32 | symbol);
}

static guint hash_key(const void *key)
{
    return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static const Value *seek(const Assembler *as, GHashTable *table, const Token *name)
{
    uint32_t scope = scope_of(as, name);
    do {
        gint64 key = key_of(scope, name->symbol);
        const Entry *entry = table != NULL ? g_hash_table_lookup(table, &key) : NULL;
        if (entry != NULL && entry->value.kind != VALUE_UNDEFINED)
            return &entry->value;
        scope = scope < 2 ? 0 : g_array_index(as->enclosing_scopes, uint32_t, scope - 2);
    } while (scope != 0);
    return NULL;
}

static Value *slot_in(const Assembler *as, GHashTable **table, const Token *name)
{
    if (*table == NULL)
        *table = g_hash_table_new_full(hash_key, g_int64_equal, g_free, NULL);
    gint64 key = key_of(scope_of(as, name), name->symbol);
    Entry *entry = g_hash_table_lookup(*table, &key);
    if (entry == NULL) {
        entry = g_new0(Entry, 1);
        entry->key = key;
        g_hash_table_add(*table, entry);
    }
    return &entry->value;
}

const Value *sc_as_find(const Assembler *as, const Token *name)
{
    if (name->kind == TOKEN_LOCAL_NAME)
        return seek(as, as->local_values, name);
    const Value *value = &as->values[name->symbol];
    return value->kind != VALUE_UNDEFINED ? value : NULL;
}

Value *sc_as_slot(Assembler *as, const Token *name)
{
    if (name->kind == TOKEN_LOCAL_NAME)
        return slot_in(as, &as->local_values, name);
    return &as->values[name->symbol];
}

void sc_as_define_label(Assembler *as, const Token *name)
{
    Value *slot = slot_in(as, &as->labels, name);
    if (slot->kind != VALUE_UNDEFINED) {
        sc_as_fail_defined(as, name, slot->defined_at);
        return;
    }
    *slot = integer_value(as->code->len);
    slot->defined_at = name->line + 1;
    as->last_label = as->code->len + 1;
    if (name->kind == TOKEN_NAME) {
        ScLabel label = {keep_text(as, name_of(as, name)), as->code->len};
        g_array_append_val(as->plain_labels, label);
    }
}

bool sc_as_use_label(Assembler *as, int operand)
{
    if (!token_is_name(as->token) && as->token->kind != TOKEN_INTEGER)
        return sc_as_unexpected(as, "a label");
    LabelUse use = {*as->token++, operand < 0 ? as->buffers->len : as->code->len, operand};
    if (as->declarations_only)
        return true;
    if (token_is_name(&use.name))
        use.name.scope = scope_of(as, &use.name);
    if (as->label_uses == NULL)
        as->label_uses = g_array_new(false, false, sizeof(LabelUse));
    g_array_append_val(as->label_uses, use);
    return true;
}

static void fail_unknown_label(Assembler *as, const Token *name)
{
    Suggestion near = {.name = name_of(as, name)};
    for (uint32_t symbol = 0; symbol < as->source->symbols->len; symbol++) {
        Token candidate = *name;
        candidate.symbol = symbol;
        if (seek(as, as->labels, &candidate) != NULL)
            sc_suggestion_offer(&near, name_of(as, &candidate));
    }
    if (name->kind == TOKEN_LOCAL_NAME && near.best == NULL)
        sc_as_fail(as, name,
                   "unknown label `%s`; one with a dot is local to its macro, or to the lines "
                   "between two plain labels",
                   near.name);
    else
        sc_as_fail_unknown(as, name, "label", &near);
}

/* The instruction that a label, or a number in its place, stands for; -1 after a mistake. */
static int64_t find_target(Assembler *as, const Token *name)
{
    as->failed = false;
    if (name->kind == TOKEN_INTEGER) {
        if ((uint64_t)name->integer < as->code->len)
            return name->integer;
        sc_as_fail(as, name, "the program has no instruction with this number");
        return -1;
    }
    const Value *label = seek(as, as->labels, name);
    if (label == NULL)
        fail_unknown_label(as, name);
    return label != NULL ? label->integer : -1;
}

void sc_as_resolve_labels(Assembler *as)
{
    for (uint32_t i = 0; as->label_uses != NULL && i < as->label_uses->len && !as->stopped; i++) {
        const LabelUse *use = &g_array_index(as->label_uses, LabelUse, i);
        int64_t target = find_target(as, &use->name);
        if (as->diagnostics.count > 0)
            continue; /* the instruction or buffer may never have been added */
        if (use->operand < 0)
            g_array_index(as->buffers, ScBuffer, use->index).owner = (int)target;
        else
            g_array_index(as->code, ScInstruction, use->index).operands[use->operand].value =
                target;
    }
}
