/* The files that a workload's `data.path` stands for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Globs are expanded, part-2 before part-10; a folder is the files in it. A list of char *. */
GPtrArray *sc_data_files(char *const *paths, GError **error);

/* False for standard input and other pipes. */
bool sc_data_can_repeat(char *const *paths);
