/* The files that data.path names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Of char *, in the order in which they are read, with globs and folders expanded. Backups that
 * these come across are left out, and named in `warnings`, which may be NULL. */
GPtrArray *sc_find_data_files(char *const *paths, GPtrArray *warnings, GError **error);

static inline GPtrArray *sc_data_files(char *const *paths, GError **error)
{
    return sc_find_data_files(paths, NULL, error);
}

/* False if one of them is standard input, a pipe, or a stream that can be read only once. */
bool sc_data_can_repeat(char *const *paths);
