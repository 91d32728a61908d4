#include "sim/input/files.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sim/input/columns.h"
#include "sim/input/formats.h"

static int compare_paths(const void *one, const void *other)
{
    return sc_compare_naturally(*(char *const *)one, *(char *const *)other);
}

static void append_escaped(GString *pattern, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[{\\", text[i]) != NULL)
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, text[i]);
    }
}

/* The leading folders that exist are meant as they are, whatever characters their names have. Of a
 * folder's files, those such as _SUCCESS are not data. */
static char *pattern_for(const char *path)
{
    GString *pattern = g_string_new(NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        append_escaped(pattern, path, strlen(path));
        g_string_append(pattern, g_str_has_suffix(path, "/") ? "[!_]*" : "/[!_]*");
        return g_string_free(pattern, FALSE);
    }
    size_t literal = 0;
    for (const char *slash = path; (slash = strchr(slash, '/')) != NULL;) {
        g_autofree char *folder = g_strndup(path, (size_t)(++slash - path));
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            literal = (size_t)(slash - path);
    }
    append_escaped(pattern, path, literal);
    return g_string_free(g_string_append(pattern, path + literal), FALSE);
}

static bool expand(const char *path, GPtrArray *files, GError **error)
{
    if (strcmp(path, "-") == 0 || g_str_has_prefix(path, SC_ARROW_PREFIX) ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR))) {
        g_ptr_array_add(files, g_strdup(path));
        return true;
    }
    g_autofree char *pattern = pattern_for(path);
    guint before = files->len;
    glob_t matches = {0};
    if (glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &matches) == 0)
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), compare_paths);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (!g_file_test(matches.gl_pathv[i], G_FILE_TEST_IS_DIR))
            g_ptr_array_add(files, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    if (files->len > before)
        return true;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return sc_bad_data(error, "%s: is a folder without data files", path);
    return sc_bad_data(error, "%s: %s", path,
                       strpbrk(path, "*?") != NULL ? "no file matches"
                                                   : "No such file or directory");
}

GPtrArray *sc_data_files(char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (; *paths != NULL; paths++)
        if (!expand(*paths, files, error))
            return NULL;
    return g_steal_pointer(&files);
}

bool sc_data_can_repeat(char *const *paths)
{
    for (; paths != NULL && *paths != NULL; paths++) {
        struct stat status;
        if (strcmp(*paths, "-") == 0 || strcmp(*paths, SC_ARROW_PREFIX "-") == 0 ||
            (stat(*paths, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
            return false;
    }
    return true;
}
