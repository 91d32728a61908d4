#include "sim/compile/builtin_programs.h"

#include <gio/gio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER "/scsim/programs/"

GBytes *sc_builtin_program(const char *name)
{
    g_autofree char *path = g_strconcat(FOLDER, name, NULL);
    return g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char **sc_builtin_program_names(void)
{
    char **names = g_resources_enumerate_children(FOLDER, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
    qsort(names, g_strv_length(names), sizeof *names, compare_names);
    return names;
}
