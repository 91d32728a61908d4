/* The embedding kernels and optimizers, compiled in. */
#pragma once

#include <glib.h>

/* The text of "forward.s", say, or NULL. */
GBytes *sc_builtin_program(const char *name);

/* Their names, in order. Free the list with g_strfreev. */
char **sc_builtin_program_names(void);
