/* Documents, and the workloads that are made from them. A workload's text is its document's, which
 * it keeps alive, so that making one costs little more than filling its structs. */
#include "config/workload.h"

#include <string.h>

#include "config/preset.h"
#include "config/values.h"

struct ScWorkloadFile {
    ScArena *arena;
    char *path, *folder;
    const ScNode *root;
    const struct ScCaller *caller;
    GMutex lock;         /* of the caches below, and of the arena once the document is shared */
    GHashTable *presets; /* name -> ScPreset */
    GHashTable *files;   /* path -> ScNode */
};

typedef struct ScLoaded {
    ScWorkload workload; /* first, so that one is the other */
    ScArena *arena;
    ScWorkloadFile *document;
    const ScNode *root; /* with the settings applied */
} Loaded;

static ScWorkloadFile *document_new(const char *path)
{
    ScWorkloadFile *document = g_atomic_rc_box_new0(ScWorkloadFile);
    document->arena = sc_arena_new();
    document->path = sc_arena_adopt(document->arena, g_strdup(path));
    /* A workload from a pipe, such as /dev/stdin, has no folder of its own. */
    bool piped = g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/");
    document->folder = sc_arena_adopt(document->arena, g_path_get_dirname(piped ? "-" : path));
    g_mutex_init(&document->lock);
    document->presets =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)sc_preset_free);
    document->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return document;
}

static void document_clear(gpointer memory)
{
    ScWorkloadFile *document = memory;
    g_hash_table_unref(document->presets);
    g_hash_table_unref(document->files);
    g_mutex_clear(&document->lock);
    sc_arena_free(document->arena);
}

void sc_workload_file_free(ScWorkloadFile *document)
{
    if (document != NULL)
        g_atomic_rc_box_release_full(document, document_clear);
}

void sc_workload_file_set_caller(ScWorkloadFile *file, const struct ScCaller *caller)
{
    file->caller = caller;
}

static ScWorkloadFile *with_root(ScWorkloadFile *document, const ScNode *root, GError **error)
{
    document->root = root;
    if (root != NULL && root->kind == SC_NODE_MAP)
        return document;
    if (root != NULL)
        sc_node_fail(root, error,
                     "this is %s, not a workload with keys such as `tables:` and `features:`\n"
                     "  `scsim init DATA` drafts a workload from a data file",
                     root->kind == SC_NODE_NULL   ? "empty"
                     : root->kind == SC_NODE_LIST ? "a list"
                                                  : "plain text");
    sc_workload_file_free(document);
    return NULL;
}

ScWorkloadFile *sc_workload_file_load(const char *path, GError **error)
{
    ScWorkloadFile *document = document_new(path);
    return with_root(document, sc_node_load(document->arena, path, error), error);
}

ScWorkloadFile *sc_workload_file_parse(const char *text, gssize length, const char *path,
                                       GError **error)
{
    ScWorkloadFile *document = document_new(path);
    size_t bytes = length < 0 ? strlen(text) : (size_t)length;
    return with_root(
        document, sc_node_parse(document->arena, text, bytes, document->path, false, error), error);
}

const ScPreset *sc_workload_file_preset(const ScWorkloadFile *document, const char *name,
                                        GError **error)
{
    g_mutex_lock((GMutex *)&document->lock);
    ScPreset *preset = g_hash_table_lookup(document->presets, name);
    if (preset == NULL && (preset = sc_preset_load(name, error)) != NULL)
        g_hash_table_insert(document->presets, g_strdup(name), preset);
    g_mutex_unlock((GMutex *)&document->lock);
    return preset;
}

const ScNode *sc_workload_file_file(const ScWorkloadFile *document, const char *path,
                                    GError **error)
{
    g_mutex_lock((GMutex *)&document->lock);
    const ScNode *root = g_hash_table_lookup(document->files, path);
    if (root == NULL && (root = sc_node_load(document->arena, path, error)) != NULL)
        g_hash_table_insert(document->files, g_strdup(path), (gpointer)root);
    g_mutex_unlock((GMutex *)&document->lock);
    return root;
}

/* An empty workload, and a loader for it, with the settings applied to its tree. */
static ScWorkload *start_loading(const ScWorkloadFile *document, const char *const *settings,
                                 ScLoader *loader, GError **error)
{
    Loaded *loaded = g_new0(Loaded, 1);
    g_autoptr(ScWorkload) workload = &loaded->workload;
    loaded->arena = sc_arena_new();
    loaded->document = g_atomic_rc_box_acquire((ScWorkloadFile *)document);
    loaded->root = document->root;
    workload->loaded = loaded;
    workload->path = document->path;
    workload->caller = document->caller;
    workload->warnings = g_ptr_array_new_with_free_func(g_free);
    workload->inputs = g_ptr_array_new();
    sc_section_init(&sc_workload_section, workload);
    for (; settings != NULL && *settings != NULL; settings++) {
        loaded->root = sc_setting_apply(loaded->root, *settings, loaded->arena, error);
        if (loaded->root == NULL)
            return NULL;
    }
    loader->arena = loaded->arena;
    loader->workload = workload;
    loader->document = document;
    loader->folder = document->folder;
    return g_steal_pointer(&workload);
}

static ScWorkload *load(const ScWorkloadFile *document, const char *const *settings,
                        GHashTable *paths, GError **error)
{
    ScLoader loader = {.paths = paths};
    g_autoptr(ScWorkload) workload = start_loading(document, settings, &loader, error);
    if (workload == NULL || !sc_section_read(&sc_workload_section, ((Loaded *)workload)->root,
                                             workload, &loader, error))
        return NULL;
    return g_steal_pointer(&workload);
}

ScWorkload *sc_workload_new(const ScWorkloadFile *document, const char *const *settings,
                            GError **error)
{
    return load(document, settings, NULL, error);
}

ScWorkload *sc_workload_load(const char *path, const char *const *settings, GError **error)
{
    g_autoptr(ScWorkloadFile) document = sc_workload_file_load(path, error);
    return document != NULL ? sc_workload_new(document, settings, error) : NULL;
}

/* Outside a workload, `machine.` may be left off a key. */
static char **machine_settings(const char *preset, const char *const *settings)
{
    GPtrArray *all = g_ptr_array_new();
    g_ptr_array_add(all, g_strconcat("machine.preset=", preset, NULL));
    for (; settings != NULL && *settings != NULL; settings++) {
        bool has_prefix =
            g_str_has_prefix(*settings, "machine.") || g_str_has_prefix(*settings, "machine=");
        g_ptr_array_add(all, g_strconcat(has_prefix ? "" : "machine.", *settings, NULL));
    }
    g_ptr_array_add(all, NULL);
    return (char **)g_ptr_array_free(all, false);
}

ScWorkload *sc_workload_of_machine(const char *preset, const char *const *settings, GError **error)
{
    static const ScKey machine_only[] = {
        {SC_FIELD(ScWorkload, machine, SC_KEY_CUSTOM), .read = sc_workload_read_machine}, {0}};
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse("{}", -1, "", error);
    if (sc_workload_file_preset(document, preset, error) == NULL)
        return NULL;
    g_auto(GStrv) all = machine_settings(preset, settings);
    ScLoader loader = {0};
    g_autoptr(ScWorkload) workload =
        start_loading(document, (const char *const *)all, &loader, error);
    if (workload == NULL || !sc_section_read(&(ScSection){.keys = machine_only},
                                             ((Loaded *)workload)->root, workload, &loader, error))
        return NULL;
    return g_steal_pointer(&workload);
}

void sc_workload_free(ScWorkload *workload)
{
    if (workload == NULL)
        return;
    Loaded *loaded = (Loaded *)workload;
    g_ptr_array_unref(workload->warnings);
    g_ptr_array_unref(workload->inputs);
    sc_arena_free(loaded->arena);
    sc_workload_file_free(loaded->document);
    g_free(loaded);
}

/* With links followed where it exists, as `..` follows them. */
static char *real_folder(const char *folder)
{
    char *real = realpath(folder, NULL);
    return real != NULL ? real : g_canonicalize_filename(folder, NULL);
}

static char *path_from(const char *folder, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *from = real_folder(folder);
    g_autofree char *to = real_folder(parent);
    g_auto(GStrv) from_steps = g_strsplit(from + 1, "/", -1);
    g_auto(GStrv) to_steps = g_strsplit(to + 1, "/", -1);
    size_t shared = 0;
    while (from_steps[shared] != NULL && g_strcmp0(from_steps[shared], to_steps[shared]) == 0)
        shared++;
    if (shared == 0)
        return g_build_filename(to, name, NULL);
    GString *relative = g_string_new(NULL);
    for (size_t i = shared; from_steps[i] != NULL; i++)
        g_string_append(relative, "../");
    for (size_t i = shared; to_steps[i] != NULL; i++)
        g_string_append_printf(relative, "%s/", to_steps[i]);
    return g_string_free(g_string_append(relative, name), false);
}

char *sc_workload_file_write(const ScWorkloadFile *document, const char *const *settings,
                             const char *folder, GError **error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    g_autoptr(ScWorkload) workload = load(document, settings, paths, error);
    if (workload == NULL)
        return NULL;
    g_autoptr(GHashTable) moved = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, paths);
    for (gpointer node, path; g_hash_table_iter_next(&iterator, &node, &path);) {
        const char *written = ((const ScNode *)node)->text;
        if (!g_path_is_absolute(written) && strcmp(written, "-") != 0 &&
            !g_str_has_prefix(written, "~/"))
            g_hash_table_insert(moved, node, path_from(folder, path));
    }
    return sc_node_write(((Loaded *)workload)->root, moved);
}

bool sc_workload_sets(const ScWorkload *workload, const char *key)
{
    g_auto(GStrv) steps = g_strsplit(key, ".", -1);
    const ScNode *node = workload->loaded->root;
    for (char **step = steps; *step != NULL; step++)
        node = sc_node_get(node, *step);
    return node != NULL;
}
