/* Files that a call writes, whole or not at all. Each is written under a temporary name beside its
 * place, and renamed once the command has succeeded. Devices and pipes are written as they are, and
 * a symbolic link's target is replaced, not the link. On MPI ranks other than 0, what is written to
 * a file goes nowhere. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/api/call.h"
#include "sim/base/message.h"

enum { MAX_LINKS = 40, OPEN_FOLDERS = 16, RECOGNISED_BYTES = 1 << 16 };

/* Each pattern matches the start of the files of one kind. */
static const struct {
    const char *noun, *pattern;
} kinds[] = {
    [SC_OUTPUT_REPORT] = {"a JSON report", "\\{\\s*\"format\":\\s*\\d+,\\s*\"status\":"},
    [SC_OUTPUT_PAGE] = {"a page from scsim", "<!DOCTYPE html>(?s:.*)<title>scsim "},
    [SC_OUTPUT_TRACE] = {"a trace", "\\{\"displayTimeUnit\":\"ns\",\"traceEvents\":"},
    [SC_OUTPUT_SWEEP_CSV] = {"a sweep's table", ".*,status,step_seconds,"},
    [SC_OUTPUT_DRAFT] = {"a draft from `scsim init`", "# Drafted by `scsim init`"},
    [SC_OUTPUT_TUNED] = {"a workload from `scsim tune`", "# Written by `scsim tune`"},
    [SC_OUTPUT_HISTOGRAMS] = {"a reuse histogram from `scsim init`",
                              ".*\\nLocality stats after (.*\\n){3}ids_per_sample:"},
    [SC_OUTPUT_LIMITS] = {"a limits file",
                          "# From `scsim limits`|\\{\\s*\"format\":\\s*\\d+,(?=(?s:.*)\"stacks\":)"
                          "(?!(?s:.*)\"(status|features)\":)"},
    [SC_OUTPUT_FDO] = {"FDO statistics",
                       "key,values\\r?\\n|PK\\x05\\x06|PK\\x03\\x04(?s:.{26}).*_max_ids\\.npy"},
    [SC_OUTPUT_TILE_CODE] = {"tile code", "\\x89SCT"},
    [SC_OUTPUT_LISTING] = {"a listing from `scsim disasm`", "; Listed by `scsim disasm`"},
    [SC_OUTPUT_ARRAY] = {"an npy array", "\\x93NUMPY"},
};

typedef struct {
    char *path;      /* as the user gave it */
    char *target;    /* with links followed, or "-" for standard output */
    char *temporary; /* NULL if it is written in place */
    FILE *stream;    /* NULL for a folder */
    ScOutputKind kind;
} Output;

typedef struct {
    dev_t device;
    ino_t inode;
} FileId;

struct ScOutputs {
    GRecMutex lock; /* keeps an output from being abandoned while it is being made or moved */
    GPtrArray *open;
    GArray *inputs; /* of FileId */
    int on_standard_output;
};

static bool fail_to_write(const char *path, GError **error)
{
    int cause = errno;
    return sc_fail(error, SC_STATUS_IO_ERROR, "cannot write %s: %s",
                   strcmp(path, "-") == 0 ? "to standard output" : path, g_strerror(cause));
}

static bool check_not_input(const ScOutputs *outputs, const char *path, GError **error)
{
    struct stat file;
    if (strcmp(path, "-") == 0 || stat(path, &file) != 0)
        return true;
    for (guint i = 0; i < outputs->inputs->len; i++) {
        FileId input = g_array_index(outputs->inputs, FileId, i);
        if (input.device == file.st_dev && input.inode == file.st_ino)
            return sc_bad_input(error,
                                "%s is an input of this command and would be overwritten\n"
                                "  choose another name for the output",
                                path);
    }
    return true;
}

static bool check_kind(const char *path, ScOutputKind kind, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return true;
    g_autoptr(GMappedFile) old = g_mapped_file_new(path, false, NULL);
    g_autoptr(GRegex) pattern =
        g_regex_new(kinds[kind].pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    if (old != NULL &&
        g_regex_match_full(pattern, g_mapped_file_get_contents(old),
                           (gssize)MIN(g_mapped_file_get_length(old), RECOGNISED_BYTES), 0, 0, NULL,
                           NULL))
        return true;
    return sc_bad_input(error,
                        "%s exists and is not %s, so it will not be replaced\n"
                        "  choose another name for the output, or remove the file first",
                        path, kinds[kind].noun);
}

static void protect_file(ScOutputs *outputs, const char *path)
{
    struct stat file;
    int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file);
    if (!failed && S_ISREG(file.st_mode))
        g_array_append_vals(outputs->inputs, &(FileId){file.st_dev, file.st_ino}, 1);
}

bool sc_call_protect(ScCall *call, const char *input, GError **error)
{
    ScOutputs *outputs = call->outputs;
    protect_file(outputs, input);
    glob_t matches;
    if (glob(input, GLOB_BRACE, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            protect_file(outputs, matches.gl_pathv[i]);
    globfree(&matches);
    for (guint i = 0; i < outputs->open->len; i++)
        if (!check_not_input(outputs, ((Output *)outputs->open->pdata[i])->path, error))
            return false;
    return true;
}

/* Unlike realpath, this works when the file itself does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);
    for (int depth = 0; depth < MAX_LINKS; depth++) {
        g_autofree char *folder = g_path_get_dirname(current);
        g_autofree char *link = g_file_read_link(current, NULL);
        if (link == NULL) {
            g_autofree char *real = realpath(folder, NULL);
            g_autofree char *name = g_path_get_basename(current);
            if (real == NULL)
                return current;
            g_free(current);
            return g_build_filename(real, name, NULL);
        }
        g_free(current);
        current = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
    }
    return current;
}

static int remove_entry(const char *path, const struct stat *info G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

static void remove_temporary(const Output *output)
{
    if (output->temporary != NULL && unlink(output->temporary) != 0)
        nftw(output->temporary, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static void output_free(Output *output)
{
    if (output->stream != NULL)
        fclose(output->stream);
    remove_temporary(output);
    g_free(output->path);
    g_free(output->target);
    g_free(output->temporary);
    g_free(output);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

static Output *output_new(const char *path, char *target, ScOutputKind kind)
{
    Output *output = g_new(Output, 1);
    *output = (Output){.path = g_strdup(path), .target = target, .kind = kind};
    return output;
}

ScOutputs *sc_outputs_new(void)
{
    ScOutputs *outputs = g_new0(ScOutputs, 1);
    g_rec_mutex_init(&outputs->lock);
    outputs->open = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    outputs->inputs = g_array_new(false, false, sizeof(FileId));
    outputs->on_standard_output = -1;
    return outputs;
}

void sc_outputs_free(ScOutputs *outputs)
{
    g_ptr_array_unref(outputs->open);
    g_array_unref(outputs->inputs);
    g_rec_mutex_clear(&outputs->lock);
    g_free(outputs);
}

static bool is_standard_output(const ScCall *call, const char *path)
{
    struct stat file, out;
    return strcmp(path, "-") == 0 || (call->hooks.write != NULL && strcmp(path, "/dev/null") != 0 &&
                                      stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
                                      file.st_dev == out.st_dev && file.st_ino == out.st_ino);
}

static bool check_distinct(const ScOutputs *outputs, const Output *output, GError **error)
{
    for (guint i = 0; i < outputs->open->len && strcmp(output->target, "/dev/null") != 0; i++)
        if (strcmp(((Output *)outputs->open->pdata[i])->target, output->target) == 0)
            return sc_bad_input(error, "two outputs would go to %s\n  give each its own file",
                                strcmp(output->target, "-") == 0 ? "standard output"
                                                                 : output->path);
    return true;
}

static FILE *open_temporary(Output *output, const struct stat *replaced)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    g_autofree char *name = g_build_filename(folder, ".scsim-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return NULL;
    output->temporary = g_steal_pointer(&name);
    if (replaced != NULL)
        fchmod(descriptor, replaced->st_mode & 0777);
    return fdopen(descriptor, "wb");
}

static ssize_t write_through_hook(void *data, const char *bytes, size_t length)
{
    const ScsimHooks *hooks = data;
    errno = hooks->write(hooks->data, SCSIM_STANDARD_OUTPUT, bytes, length);
    return errno == 0 ? (ssize_t)length : 0;
}

/* /dev/stderr and the like may lead to a file that a shell holds open. */
static bool is_written_in_place(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) &&
           (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_str_has_prefix(path, "/dev/std") ||
            g_str_has_prefix(path, "/dev/fd/"));
}

static FILE *open_replacement(Output *output)
{
    struct stat file;
    if (stat(output->path, &file) == 0)
        return access(output->path, W_OK) == 0 ? open_temporary(output, &file) : NULL;
    return errno == ENOENT && output->path[0] != '\0' && !g_str_has_suffix(output->path, "/")
               ? open_temporary(output, NULL)
               : NULL;
}

bool sc_call_open(ScCall *call, const char *path, ScOutputKind kind, FILE **stream, GError **error)
{
    *stream = NULL;
    if (path == NULL)
        return true;
    ScOutputs *outputs = call->outputs;
    bool is_standard = is_standard_output(call, path);
    bool replaces = !is_standard && !is_written_in_place(path) && sc_call_rank(call) == 0;
    g_autoptr(Output) output =
        output_new(path, is_standard ? g_strdup("-") : follow_links(path), kind);
    if (is_standard && call->hooks.write == NULL)
        return sc_bad_input(error, "this caller has no standard output, so name a file");
    if (!check_not_input(outputs, path, error) || !check_distinct(outputs, output, error) ||
        (replaces && !check_kind(path, kind, error)))
        return false;
    /* Without the lock: opening a pipe waits for its reader, and Ctrl-C must work meanwhile. */
    if (sc_call_rank(call) > 0)
        output->stream = fopen("/dev/null", "wbe");
    else if (is_standard)
        output->stream =
            fopencookie(&call->hooks, "w", (cookie_io_functions_t){.write = write_through_hook});
    else if (!replaces)
        output->stream = fopen(path, "abe");
    g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&outputs->lock);
    if (replaces)
        output->stream = open_replacement(output);
    if (output->stream == NULL)
        return fail_to_write(path, error);
    if (is_standard)
        outputs->on_standard_output = (int)kind;
    *stream = output->stream;
    g_ptr_array_add(outputs->open, g_steal_pointer(&output));
    return true;
}

const char *sc_call_open_folder(ScCall *call, const char *path, GError **error)
{
    if (strcmp(path, "-") == 0 || path[0] == '\0') {
        sc_bad_input(
            error, "this output is a folder of files, so it needs a folder's name, not '%s'", path);
        return NULL;
    }
    g_autoptr(Output) output =
        output_new(path, g_canonicalize_filename(path, NULL), SC_OUTPUT_ARRAY);
    /* In the deepest folder that exists, so that moving the files is a rename. */
    g_autofree char *parent = g_strdup(output->target);
    while (!g_file_test(parent, G_FILE_TEST_EXISTS)) {
        g_autofree char *missing = parent;
        parent = g_path_get_dirname(missing);
    }
    g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&call->outputs->lock);
    g_autofree char *name = g_build_filename(parent, ".scsim-XXXXXX", NULL);
    if (g_mkdtemp_full(name, 0777) == NULL) {
        fail_to_write(path, error);
        return NULL;
    }
    const char *temporary = output->temporary = g_steal_pointer(&name);
    g_ptr_array_add(call->outputs->open, g_steal_pointer(&output));
    return temporary;
}

/* Without `move`, it only checks that every file could take its place. */
static bool merge_folder(const ScOutputs *outputs, const char *from, const char *to, bool move,
                         GError **error)
{
    if (!g_file_test(from, G_FILE_TEST_IS_DIR)) {
        if (move)
            return rename(from, to) == 0 || fail_to_write(to, error);
        bool blocked = g_file_test(to, G_FILE_TEST_IS_DIR);
        errno = EISDIR;
        return blocked
                   ? fail_to_write(to, error)
                   : check_not_input(outputs, to, error) &&
                         (!g_str_has_suffix(to, ".npy") || check_kind(to, SC_OUTPUT_ARRAY, error));
    }
    if (move && g_mkdir_with_parents(to, 0777) != 0)
        return fail_to_write(to, error);
    if (g_file_test(to, G_FILE_TEST_IS_REGULAR)) {
        errno = ENOTDIR;
        return fail_to_write(to, error);
    }
    g_autoptr(GDir) folder = g_dir_open(from, 0, NULL);
    if (folder == NULL)
        return fail_to_write(to, error);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *source = g_build_filename(from, name, NULL);
        g_autofree char *destination = g_build_filename(to, name, NULL);
        if (!merge_folder(outputs, source, destination, move, error))
            return false;
    }
    return true;
}

static bool finish_writing(const ScOutputs *outputs, const Output *output, GError **error)
{
    if (output->stream == NULL)
        return merge_folder(outputs, output->temporary, output->target, false, error);
    /* A stream forgets why an earlier write failed, so one more byte finds out. */
    bool failed = ferror(output->stream) != 0;
    if (failed)
        fputc('\n', output->stream);
    errno = EIO;
    return (fflush(output->stream) == 0 && !failed &&
            (output->temporary == NULL || fsync(fileno(output->stream)) == 0)) ||
           fail_to_write(output->path, error);
}

static bool move_into_place(const ScOutputs *outputs, const Output *output, GError **error)
{
    return output->temporary == NULL ||
           merge_folder(outputs, output->temporary, output->target, true, error);
}

/* The report is opened before any other output. */
static Output *find_report(const ScOutputs *outputs)
{
    Output *first = outputs->open->len > 0 ? outputs->open->pdata[0] : NULL;
    return first != NULL && first->kind == SC_OUTPUT_REPORT ? first : NULL;
}

FILE *sc_outputs_report(const ScOutputs *outputs)
{
    const Output *report = find_report(outputs);
    return report != NULL && check_not_input(outputs, report->path, NULL) ? report->stream : NULL;
}

int sc_outputs_on_standard_output(const ScOutputs *outputs)
{
    return outputs->on_standard_output;
}

static bool commit_from(ScOutputs *outputs, guint first, GError **error)
{
    for (guint i = first; i < outputs->open->len; i++)
        if (!finish_writing(outputs, outputs->open->pdata[i], error))
            return false;
    g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&outputs->lock);
    for (guint i = first; i < outputs->open->len; i++)
        if (!move_into_place(outputs, outputs->open->pdata[i], error))
            return false;
    g_ptr_array_set_size(outputs->open, (int)first);
    return true;
}

bool sc_outputs_commit(ScOutputs *outputs, GError **error)
{
    return commit_from(outputs, find_report(outputs) != NULL, error);
}

bool sc_outputs_commit_report(ScOutputs *outputs, GError **error)
{
    return commit_from(outputs, 0, error);
}

void sc_outputs_discard(ScOutputs *outputs)
{
    g_rec_mutex_lock(&outputs->lock);
    g_ptr_array_set_size(outputs->open, find_report(outputs) != NULL);
    g_rec_mutex_unlock(&outputs->lock);
}

void sc_outputs_abandon(ScCall *call, const char *report)
{
    ScOutputs *outputs = call->outputs;
    g_rec_mutex_lock(&outputs->lock);
    FILE *stream = report != NULL ? sc_outputs_report(outputs) : NULL;
    if (stream != NULL && ftell(stream) <= 0 && fputs(report, stream) >= 0 && fflush(stream) == 0 &&
        find_report(outputs)->temporary != NULL)
        rename(find_report(outputs)->temporary, find_report(outputs)->target);
    for (guint i = 0; i < outputs->open->len; i++)
        remove_temporary(outputs->open->pdata[i]);
}
