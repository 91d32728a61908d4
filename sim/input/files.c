#include "sim/input/files.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sim/input/columns.h"
#include "sim/input/formats.h"

static void append_escaped(GString *pattern, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[{\\", text[i]) != NULL)
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, text[i]);
    }
}

/* The leading folders that exist are meant as they are, whatever characters their names have. */
static char *pattern_for(const char *path)
{
    GString *pattern = g_string_new(NULL);
    size_t literal = 0;
    for (const char *slash = path; (slash = strchr(slash, '/')) != NULL;) {
        g_autofree char *folder = g_strndup(path, (size_t)(++slash - path));
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            literal = (size_t)(slash - path);
    }
    append_escaped(pattern, path, literal);
    return g_string_free(g_string_append(pattern, path + literal), FALSE);
}

/* Adds a file, or all files under a folder but those whose names start with a dot or an underscore,
 * such as _SUCCESS. `folders` keeps links from leading to one folder twice. */
static bool add_tree(const char *path, GPtrArray *files, GHashTable *folders, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(files, g_strdup(path));
        return true;
    }
    char *real = realpath(path, NULL);
    if (real != NULL && !g_hash_table_add(folders, real))
        return true;
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (folder == NULL)
        return false;
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;)
        if (*name != '.' && (*name != '_' || strchr(name, '=') != NULL))
            g_ptr_array_add(entries, g_build_filename(path, name, NULL));
    g_ptr_array_sort(entries, sc_compare_naturally);
    for (guint i = 0; i < entries->len; i++)
        if (!add_tree(entries->pdata[i], files, folders, error))
            return false;
    return true;
}

static bool add_matches(const char *path, GPtrArray *files, GError **error)
{
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return add_tree(path, files, folders, error);
    g_autofree char *pattern = pattern_for(path);
    glob_t matches = {0};
    bool added = true;
    if (glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &matches) == 0)
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), sc_compare_naturally);
    for (size_t i = 0; added && i < matches.gl_pathc; i++)
        added = add_tree(matches.gl_pathv[i], files, folders, error);
    globfree(&matches);
    return added;
}

/* Leaves out what is named as a backup, unless all files are, and a copy of another file that is
 * there too: "a.csv.gz" or "a copy.csv" beside "a.csv". */
static void add_originals(const GPtrArray *found, GPtrArray *files, GPtrArray *warnings)
{
    g_autoptr(GRegex) backup =
        g_regex_new("(~\\d*~?|#|\\.(bak|backup|old|orig|save|swp|te?mp|crc)\\d*)$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) copy =
        g_regex_new("\\.(gz|bz2|xz|zst|lz4|zip)$|([ ._-]+(copy|backup|bak|old|orig)( "
                    "?\\(?\\d+\\)?)?| ?\\(\\d+\\))(?=(\\.\\w+)*$)",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < found->len; i++)
        if (!g_regex_match(backup, found->pdata[i], 0, NULL))
            g_hash_table_add(present, found->pdata[i]);
    guint before = files->len;
    const char *first_left_out = NULL;
    for (guint i = 0; i < found->len; i++) {
        const char *file = found->pdata[i];
        g_autofree char *original = g_regex_replace_literal(copy, file, -1, 0, "", 0, NULL);
        bool copied = original != NULL && strcmp(original, file) != 0 &&
                      g_hash_table_contains(present, original);
        if (!copied && (g_hash_table_contains(present, file) || g_hash_table_size(present) == 0))
            g_ptr_array_add(files, g_strdup(file));
        else if (first_left_out == NULL)
            first_left_out = file;
    }
    if (first_left_out != NULL && warnings != NULL)
        sc_warn(warnings,
                "%s looks like a backup or a copy, and is left out (%u such files in all); "
                "list a file in data.path to read it",
                first_left_out, found->len - (files->len - before));
}

static bool expand(const char *path, GPtrArray *files, GPtrArray *warnings, GError **error)
{
    if (strcmp(path, "-") == 0 || g_str_has_prefix(path, SC_ARROW_PREFIX) ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR))) {
        g_ptr_array_add(files, g_strdup(path));
        return true;
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    if (!add_matches(path, found, error))
        return false;
    guint before = files->len;
    add_originals(found, files, warnings);
    if (files->len > before)
        return true;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return sc_bad_input(error, "%s: is a folder without data files", path);
    return sc_bad_input(error, "%s: %s", path,
                        strpbrk(path, "*?") != NULL ? "no file matches"
                                                    : "No such file or directory");
}

GPtrArray *sc_find_data_files(char *const *paths, GPtrArray *warnings, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (; *paths != NULL; paths++)
        if (!expand(*paths, files, warnings, error))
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
