#include "sim/explore/search/checkpoint.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/base/message.h"

#define MAGIC "scsim sweep checkpoint "
enum { FORMAT = 1 };

struct ScCheckpoint {
    int descriptor;
};

static void digest_text(GChecksum *digest, const char *text)
{
    g_checksum_update(digest, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* The change time moves with any write, even one that restores the size and modification time. */
static void digest_file(GChecksum *digest, const char *path)
{
    struct stat file = {0};
    int64_t found = stat(path, &file);
    const int64_t facts[] = {found,
                             (int64_t)file.st_ino,
                             file.st_size,
                             file.st_mtim.tv_sec,
                             file.st_mtim.tv_nsec,
                             file.st_ctim.tv_sec,
                             file.st_ctim.tv_nsec};
    digest_text(digest, path);
    g_checksum_update(digest, (const guchar *)facts, sizeof facts);
}

static void digest_input(GChecksum *digest, const char *pattern)
{
    digest_file(digest, pattern);
    glob_t matches = {0};
    if (glob(pattern, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            digest_file(digest, matches.gl_pathv[i]);
    globfree(&matches);
}

static bool is_stream(const char *path)
{
    return strcmp(path, "-") == 0 || g_str_has_prefix(path, "arrow:") ||
           g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/");
}

/* The shared library or the executable that holds this code. */
static const char *own_file(void)
{
    Dl_info symbol;
    struct link_map *file = NULL;
    bool found = dladdr1(MAGIC, &symbol, (void **)&file, RTLD_DL_LINKMAP) != 0;
    return found && file->l_name[0] != '\0' ? file->l_name : "/proc/self/exe";
}

char *sc_sweep_fingerprint(const ScSweep *sweep, const char *const *settings,
                           const char *workload_text)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(digest, (const guchar *)&sweep->depth, sizeof sweep->depth);
    for (; settings != NULL && *settings != NULL; settings++)
        digest_text(digest, *settings);
    for (guint axis = 0; axis < sweep->variations->len; axis++) {
        const ScVariation *variation = sc_sweep_variation(sweep, axis);
        digest_text(digest, "");
        digest_text(digest, variation->name);
        for (guint i = 0; i < variation->values->len; i++)
            digest_text(digest, variation->values->pdata[i]);
    }
    digest_text(digest, workload_text != NULL ? workload_text : "");
    for (guint i = 0; i < sweep->inputs->len; i++) {
        if (is_stream(sweep->inputs->pdata[i]))
            return NULL;
        digest_input(digest, sweep->inputs->pdata[i]);
    }
    digest_file(digest, own_file());
    return g_strdup(g_checksum_get_string(digest));
}

/* A missing file is an empty one. */
static GMappedFile *read_old(const char *path, GError **error)
{
    g_autoptr(GMappedFile) old = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        old = g_mapped_file_new(path, FALSE, NULL);
    size_t length = old != NULL ? g_mapped_file_get_length(old) : 0;
    if (old != NULL && (length == 0 || strncmp(g_mapped_file_get_contents(old), MAGIC,
                                               MIN(length, strlen(MAGIC))) == 0))
        return g_steal_pointer(&old);
    sc_bad_input(error, "%s exists and is not a sweep's checkpoint\n  name another file", path);
    return NULL;
}

static bool take_points(const char *path, const char *header, ScSweep *sweep, bool *stale,
                        GError **error)
{
    g_autoptr(GMappedFile) old = read_old(path, error);
    if (old == NULL)
        return false;
    size_t length = g_mapped_file_get_length(old);
    const char *text = g_mapped_file_get_contents(old);
    bool matches = length >= strlen(header) && memcmp(text, header, strlen(header)) == 0;
    if (matches)
        sc_points_read_lines(sweep->points, sweep->count, text, length);
    *stale = !matches && length > 0;
    return true;
}

ScCheckpoint *sc_checkpoint_open(const char *path, const char *fingerprint, ScSweep *sweep,
                                 bool *stale, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_string_printf(lines, MAGIC "%d %s\n", FORMAT, fingerprint);
    *stale = false;
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        !take_points(path, lines->str, sweep, stale, error))
        return NULL;

    /* Written afresh, so that no new line continues one that an interruption cut short. */
    for (int64_t i = 0; i < sweep->count; i++)
        if (sweep->points[i].done)
            sc_point_append_line(&sweep->points[i], i, lines);
    g_autoptr(GError) cause = NULL;
    ScCheckpoint *checkpoint = NULL;
    if (g_file_set_contents(path, lines->str, (gssize)lines->len, &cause))
        checkpoint = sc_checkpoint_join(path);
    if (checkpoint == NULL)
        sc_fail(error, SC_STATUS_IO_ERROR, "cannot write the checkpoint %s: %s", path,
                cause != NULL ? cause->message : g_strerror(errno));
    return checkpoint;
}

ScCheckpoint *sc_checkpoint_join(const char *path)
{
    ScCheckpoint checkpoint = {open(path, O_WRONLY | O_APPEND | O_CLOEXEC)};
    return checkpoint.descriptor >= 0 ? g_memdup2(&checkpoint, sizeof checkpoint) : NULL;
}

/* One write per line, which O_APPEND keeps apart from those of other threads and processes. */
void sc_checkpoint_add(ScCheckpoint *checkpoint, int64_t index, const ScPoint *point)
{
    g_autoptr(GString) line = g_string_new(NULL);
    sc_point_append_line(point, index, line);
    G_GNUC_UNUSED ssize_t written = write(checkpoint->descriptor, line->str, line->len);
}

void sc_checkpoint_free(ScCheckpoint *checkpoint)
{
    close(checkpoint->descriptor);
    g_free(checkpoint);
}
