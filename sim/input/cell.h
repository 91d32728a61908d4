/* The text of one cell: a list of items, each an ID or a number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *start;
    size_t length;
} ScSubstring;

ScSubstring sc_span(const char *text);
bool sc_span_equal(ScSubstring span, ScSubstring other);

/* Whether a Unicode character shows as itself, on the same line. */
bool sc_character_is_plain(uint32_t character);

/* In quotes, shortened and safe to print; for g_free. */
char *sc_span_quote(ScSubstring span);

/* Among numbers: NA, NaN, null, None and the like, in any case. */
bool sc_span_is_missing(ScSubstring span);

/* Among text, where a word may well be an ID. `words` is data.null_words. */
typedef enum { SC_NOT_NULL, SC_NULL, SC_LIKELY_NULL } ScNullness;
ScNullness sc_text_nullness(ScSubstring span, char *const *words);

/* Whether text that was not split looks as if it should have been. */
typedef enum {
    SC_NO_LIST,
    SC_WORDS,       /* "Folk Jazz" or "New York" */
    SC_JOINED,      /* "Folk/Jazz" or "AC/DC" */
    SC_LIKELY_LIST, /* "a;b" or "N12 N7" */
} ScListSigns;
ScListSigns sc_list_signs(ScSubstring text);

/* Whether each space in a cell of numbers could stand between thousands, as in "12 345|678". */
bool sc_spaces_could_be_thousands(ScSubstring cell);

typedef enum {
    SC_LIST_SOUND,
    SC_LIST_SHORTENED, /* ['a' ... 'z'] */
    SC_LIST_MAPPING,   /* {"a": 1} */
} ScListFlaw;

typedef struct {
    const char *at, *end;
    ScSubstring separator;
    const char *other_separators; /* single characters */
    bool bracketed;
    bool quoted;     /* the last item was */
    ScListFlaw flaw; /* shown by the items so far */
} ScItems;

/* `separator` may be NULL: then `|` separates items, and numbers are also split at `;` and spaces.
 * "" separates nothing. In brackets, braces or parentheses, commas separate items too, and quotes
 * around an item are dropped. */
ScItems sc_items(ScSubstring cell, const char *separator, bool text);

/* Items come without spaces around them; empty ones are passed over. */
bool sc_items_next(ScItems *items, ScSubstring *item);

/* Any int64 or uint64. */
typedef struct {
    uint64_t magnitude;
    bool negative;
} ScId;

typedef enum {
    SC_ITEM_OK,
    SC_ITEM_MISSING,
    SC_ITEM_INVALID,
    SC_ITEM_FRACTION,
    SC_ITEM_TOO_LARGE,
    SC_ITEM_ROUNDED,   /* 1.23E+15: it was a floating-point number, and lost its last digits */
    SC_ITEM_AMBIGUOUS, /* 1,234 or 1.234: thousands, or not? */
} ScItemStatus;

/* Also 007, 260.0 and 2.6e2. */
ScItemStatus sc_parse_decimal_id(ScSubstring item, ScId *id);
/* 1.23457E+15, which is damaged even as a text ID. */
bool sc_span_is_rounded(ScSubstring item);
ScItemStatus sc_parse_hex_id(ScSubstring item, ScId *id);
ScItemStatus sc_id_of_real(double real, int significant_bits, ScId *id);

/* Also true, false, and a decimal comma where it cannot mark thousands. */
ScItemStatus sc_parse_number(ScSubstring item, double *number);
