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

/* NA, NaN, null, None and the like. */
bool sc_span_is_missing(ScSubstring span);

typedef struct {
    const char *at, *end;
    ScSubstring separator;
    const char *other_separators; /* single characters */
    bool bracketed;
} ScItems;

/* `separator` may be NULL: then `|` parts items, and numbers also part at `;` and spaces. "" parts
 * nothing. In brackets, commas part items too, and quotes around an item are dropped. */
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
    SC_ITEM_ROUNDED,   /* 1.23E+15: a spreadsheet has dropped its last digits */
    SC_ITEM_AMBIGUOUS, /* 1,234 or 1.234: thousands, or not? */
} ScItemStatus;

/* Also 007, 260.0 and 2.6e2. */
ScItemStatus sc_parse_decimal_id(ScSubstring item, ScId *id);
ScItemStatus sc_parse_hex_id(ScSubstring item, ScId *id);
ScItemStatus sc_id_of_real(double real, bool single_precision, ScId *id);

/* Also true, false, and a decimal comma where it cannot part thousands. */
ScItemStatus sc_parse_number(ScSubstring item, double *number);
