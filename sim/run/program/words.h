/* The machine's words as text. Registers and memory have no types, so one is given or guessed. */
#pragma once

#include "sim/base/text.h"

typedef enum {
    SC_SHOW_GUESS, /* f32 if the bits make a float of everyday size, else i32 */
    SC_SHOW_I32,
    SC_SHOW_F32,
    SC_SHOW_HEX,
    SC_SHOW_BF16,
    SC_SHOW_F16,
    SC_SHOW_I8,
} ScShow;

/* "i32" and so on, from SC_SHOW_I32 on; NULL-terminated. */
extern const char *const sc_show_names[];

unsigned sc_show_bytes(ScShow show);

/* A float always has a point or an exponent, so it cannot be taken for an integer. */
ScText sc_element_text(const void *element, ScShow show);

/* Each after a space; a run of four or more equal ones is "0 (x12)". */
void sc_append_elements(GString *out, const void *elements, size_t count, ScShow show);
