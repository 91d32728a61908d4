/* Numbers as messages show them. The text is returned by value, so that it can stand in an
 * argument list: g_set_error(..., "%s B", sc_grouped(bytes).text). */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    char text[32];
} ScText;

/* 1,234,944 */
ScText sc_grouped(int64_t number);

/* 97.4 GiB */
ScText sc_bytes_text(double bytes);

/* 1.25 ms */
ScText sc_seconds_text(double seconds);

/* 0.001: text that reads back as the same number. */
ScText sc_number_text(double number);

/* The word of the NULL-terminated `known` that a mistyped one most resembles; NULL if it is empty.
 */
const char *sc_nearest(const char *word, const char *const *known);
