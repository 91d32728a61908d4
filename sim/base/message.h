/* Errors and warnings, from formats as printf takes them. */
#pragma once

#include <stdbool.h>

#include "sim/base/status.h"

/* Both set the error and return false, so that a function can end with either. */
bool sc_fail(GError **error, ScStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define sc_bad_input(error, ...) sc_fail(error, SC_STATUS_BAD_INPUT, __VA_ARGS__)

/* Appends to a list of char *. */
#define sc_warn(warnings, ...) g_ptr_array_add(warnings, g_strdup_printf(__VA_ARGS__))

/* Appends a copy of each of `others`. */
void sc_warn_of_all(GPtrArray *warnings, const GPtrArray *others);

/* Inside a function that takes `format, ...`: declares `name`, the formatted text, until the end
 * of the scope. */
#define SC_FORMATTED(name, format)                                                                 \
    va_list name##_arguments;                                                                      \
    va_start(name##_arguments, format);                                                            \
    g_autofree char *(name) = g_strdup_vprintf(format, name##_arguments);                          \
    va_end(name##_arguments)
