/* libarchive undoes compression and zip framing. It reads through our callbacks, each stream at a
 * position of its own, so that all members of an npz share one descriptor. gzip is left to GIO,
 * as libarchive does not verify its checksum. */
#include "sim/input/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/base/message.h"

enum { BLOCK_BYTES = 64 << 10, HEADER_BYTES = 1 << 10, LONGEST_CHARACTER = 8 };

static const char GZIP_MAGIC[] = "\x1f\x8b\x08";

struct ScByteStreamState {
    struct archive *archive;
    int descriptor;
    bool owns_descriptor;
    bool just_sought;   /* what follows a seek is mostly a header, and little of it is needed */
    int64_t position;   /* in the file */
    int64_t file_bytes; /* negative for a pipe */
    char block[BLOCK_BYTES];

    char *buffer; /* holds the window */
    size_t capacity;

    ScByteStream *encoded; /* if not NULL, the bytes come from here and through the decoder */
    GConverter *decoder;
    bool amid_gzip;

    /* A zip member that is read straight from the file, from `position` on. */
    struct {
        bool active;
        int64_t bytes_left;
        uint32_t crc, expected_crc;
    } stored;
    int64_t member_bytes;
};

static la_ssize_t read_block(struct archive *archive, void *data, const void **block)
{
    ScByteStreamState *state = data;
    size_t wanted = state->just_sought ? HEADER_BYTES : BLOCK_BYTES;
    ssize_t got = state->file_bytes < 0
                      ? read(state->descriptor, state->block, wanted)
                      : pread(state->descriptor, state->block, wanted, state->position);
    if (got < 0) {
        archive_set_error(archive, errno, "%s", g_strerror(errno));
        return -1;
    }
    state->just_sought = false;
    state->position += got;
    *block = state->block;
    return got;
}

static la_int64_t seek_to(G_GNUC_UNUSED struct archive *archive, void *data, la_int64_t offset,
                          int whence)
{
    ScByteStreamState *state = data;
    int64_t base = whence == SEEK_CUR ? state->position : 0;
    if (whence == SEEK_END)
        base = state->file_bytes;
    if (offset < -base || offset > state->file_bytes - base)
        return ARCHIVE_FATAL;
    state->just_sought = true;
    state->position = base + offset;
    return state->position;
}

static la_int64_t skip_ahead(struct archive *archive, void *data, la_int64_t bytes)
{
    return seek_to(archive, data, bytes, SEEK_CUR) < 0 ? 0 : bytes;
}

static ScByteStream *stream_new(const char *name, int descriptor, bool owns_descriptor)
{
    ScByteStream *stream = g_new0(ScByteStream, 1);
    ScByteStreamState *state = stream->state = g_new0(ScByteStreamState, 1);
    struct stat status;
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);

    stream->name = g_strdup(name);
    stream->data = state->buffer = g_malloc0(1);
    state->descriptor = descriptor;
    state->owns_descriptor = owns_descriptor;
    state->file_bytes = regular ? status.st_size : -1;
    state->position = regular && descriptor == STDIN_FILENO ? lseek(descriptor, 0, SEEK_CUR) : 0;
    state->archive = archive_read_new();
    archive_read_set_callback_data(state->archive, state);
    archive_read_set_read_callback(state->archive, read_block);
    return stream;
}

void sc_byte_stream_free(ScByteStream *stream)
{
    if (stream == NULL)
        return;
    ScByteStreamState *state = stream->state;
    if (state->encoded != NULL) {
        sc_byte_stream_free(state->encoded);
        g_object_unref(state->decoder);
    }
    archive_read_free(state->archive);
    if (state->owns_descriptor)
        close(state->descriptor);
    g_free(state->buffer);
    g_free(state);
    g_free(stream->name);
    g_free(stream);
}

static void refuse_as_damaged(const ScByteStream *stream, const char *cause, GError **error)
{
    g_autofree char *line = g_strchomp(g_strdup(cause != NULL ? cause : "no cause given"));
    sc_bad_input(error, "%s: cannot be read; is it damaged or cut short? (%s)", stream->name, line);
}

static bool fail_to_read(const ScByteStream *stream, GError **error)
{
    refuse_as_damaged(stream, archive_error_string(stream->state->archive), error);
    return false;
}

/* From here on the stream's bytes pass through the decoder, which it takes. */
static void add_decoder(ScByteStream *stream, GConverter *decoder)
{
    ScByteStream *encoded = g_memdup2(stream, sizeof *stream);
    *stream =
        (ScByteStream){.name = g_strdup(encoded->name), .state = g_new0(ScByteStreamState, 1)};
    stream->data = stream->state->buffer = g_malloc0(1);
    stream->state->encoded = encoded;
    stream->state->decoder = decoder;
}

/* zlib's two bytes could also start text, or the 64-bit length of a TFRecord record. */
static bool starts_with_zlib(const ScByteStream *stream)
{
    return stream->size >= 8 && stream->data[0] == 'x' &&
           ('x' << 8 | (guchar)stream->data[1]) % 31 == 0 && (stream->data[1] & 0x20) == 0 &&
           memcmp(stream->data + 4, "\0\0\0\0", 4) != 0 &&
           (stream->data[1] != '^' ||
            !g_utf8_validate_len(stream->data, MIN(stream->size, 64), NULL));
}

ScByteStream *sc_byte_stream_open(const char *path, GError **error)
{
    bool piped = strcmp(path, "-") == 0;
    int descriptor = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        sc_bad_input(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(ScByteStream) stream =
        stream_new(piped ? "standard input" : path, descriptor, !piped);
    if (!piped && g_file_test(path, G_FILE_TEST_IS_DIR)) {
        sc_bad_input(error, "%s: is a folder, not a file", path);
        return NULL;
    }

    struct archive *archive = stream->state->archive;
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    struct archive_entry *entry;
    int result = archive_read_open1(archive);
    if (result == ARCHIVE_OK)
        result = archive_read_next_header(archive, &entry);
    if (result < ARCHIVE_OK) {
        fail_to_read(stream, error);
        return NULL;
    }
    stream->ended = result == ARCHIVE_EOF;
    if (!sc_byte_stream_fill(stream, HEADER_BYTES, error))
        return NULL;
    if (sc_byte_stream_starts_with(stream, GZIP_MAGIC))
        add_decoder(stream, G_CONVERTER(g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP)));
    else if (starts_with_zlib(stream))
        add_decoder(stream, G_CONVERTER(g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_ZLIB)));
    return g_steal_pointer(&stream);
}

/* These three return the number of bytes made: 0 at the end, and -1 on an error. */

static ssize_t read_decoded(ScByteStream *stream, char *to, size_t room, GError **error)
{
    ScByteStreamState *state = stream->state;
    ScByteStream *encoded = state->encoded;
    gsize used, made = 0;
    while (made == 0) {
        if (!sc_byte_stream_fill(encoded, LONGEST_CHARACTER, error))
            return -1;
        if (encoded->size == 0 && !state->amid_gzip)
            break;
        g_autoptr(GError) cause = NULL;
        GConverterResult result = g_converter_convert(state->decoder, encoded->data, encoded->size,
                                                      to, room, 0, &used, &made, &cause);
        if (result == G_CONVERTER_ERROR) {
            refuse_as_damaged(stream, cause->message, error);
            return -1;
        }
        sc_byte_stream_consume(encoded, used);
        /* Another gzip file may follow, as after cat. */
        state->amid_gzip = G_IS_ZLIB_DECOMPRESSOR(state->decoder) && result != G_CONVERTER_FINISHED;
        if (result == G_CONVERTER_FINISHED)
            g_converter_reset(state->decoder);
    }
    return (ssize_t)made;
}

static ssize_t read_stored(ScByteStream *stream, char *to, size_t room, GError **error)
{
    ScByteStreamState *state = stream->state;
    size_t wanted = (size_t)MIN((int64_t)room, state->stored.bytes_left);
    if (pread(state->descriptor, to, wanted, state->position) != (ssize_t)wanted) {
        refuse_as_damaged(stream, "the member ends early", error);
        return -1;
    }
    state->position += (int64_t)wanted;
    state->stored.bytes_left -= (int64_t)wanted;
    state->stored.crc = crc32_gzip_refl(state->stored.crc, (unsigned char *)to, wanted);
    if (state->stored.bytes_left == 0 && state->stored.crc != state->stored.expected_crc) {
        refuse_as_damaged(stream, "its CRC is wrong", error);
        return -1;
    }
    return (ssize_t)wanted;
}

static ssize_t read_plain(ScByteStream *stream, char *to, size_t room, GError **error)
{
    if (stream->state->stored.active)
        return read_stored(stream, to, room, error);
    la_ssize_t got = archive_read_data(stream->state->archive, to, room);
    if (got >= 0)
        return got;
    fail_to_read(stream, error);
    return -1;
}

bool sc_byte_stream_fill(ScByteStream *stream, size_t size, GError **error)
{
    ScByteStreamState *state = stream->state;
    if (stream->size >= size || stream->ended)
        return true;
    stream->data = memmove(state->buffer, stream->data, stream->size);
    while (stream->size < size && !stream->ended) {
        /* Grown as bytes arrive, as `size` may come from a damaged file. */
        if (state->capacity < stream->size + BLOCK_BYTES) {
            state->capacity = 2 * stream->size + BLOCK_BYTES;
            stream->data = state->buffer = g_realloc(state->buffer, state->capacity + 1);
        }
        ssize_t got = (state->encoded != NULL ? read_decoded : read_plain)(
            stream, stream->data + stream->size, BLOCK_BYTES, error);
        if (got < 0)
            return false;
        stream->size += (size_t)got;
        stream->ended = got == 0;
    }
    stream->data[stream->size] = '\0';
    return true;
}

bool sc_byte_stream_starts_with(const ScByteStream *stream, const char *magic)
{
    return stream->size >= strlen(magic) && memcmp(stream->data, magic, strlen(magic)) == 0;
}

static bool decode_text(ScByteStream *stream, const char *encoding, GError **error)
{
    GCharsetConverter *decoder = g_charset_converter_new("UTF-8", encoding, NULL);
    if (decoder == NULL)
        return sc_bad_input(error, "%s: no encoding is called %s; `iconv -l` lists them",
                            stream->name, encoding);
    add_decoder(stream, G_CONVERTER(decoder));
    return true;
}

bool sc_byte_stream_start_text(ScByteStream *stream, const char *encoding, GError **error)
{
    static const char UTF8_MARK[] = "\xef\xbb\xbf";
    if (!sc_byte_stream_fill(stream, sizeof UTF8_MARK, error))
        return false;
    if (encoding == NULL && (sc_byte_stream_starts_with(stream, "\xff\xfe") ||
                             sc_byte_stream_starts_with(stream, "\xfe\xff")))
        encoding = "UTF-16";
    if (encoding != NULL && !(decode_text(stream, encoding, error) &&
                              sc_byte_stream_fill(stream, sizeof UTF8_MARK, error)))
        return false;
    if (sc_byte_stream_starts_with(stream, UTF8_MARK))
        sc_byte_stream_consume(stream, strlen(UTF8_MARK));
    return true;
}

double sc_byte_stream_progress(const ScByteStream *stream)
{
    const ScByteStreamState *state = stream->state;
    if (state->encoded != NULL)
        return sc_byte_stream_progress(state->encoded);
    if (state->file_bytes <= 0)
        return -1;
    /* The window has been read but not yet used, which matters in a small file. */
    double made =
        (double)(state->stored.active ? state->position : archive_filter_bytes(state->archive, 0));
    double used = made > 0 ? MAX(0, 1 - (double)stream->size / made) : 0;
    return used * (double)state->position / (double)state->file_bytes;
}

int sc_temporary_file(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "scsim-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        g_unlink(path);
    return descriptor;
}

bool sc_temporary_file_failed(const char *user, GError **error)
{
    return sc_fail(
        error, SC_STATUS_IO_ERROR,
        "%s needs a temporary file, and cannot write one in %s\n  set TMPDIR to a folder "
        "with enough room",
        user, g_get_tmp_dir());
}

int sc_byte_stream_spool(ScByteStream *stream, GError **error)
{
    int descriptor = sc_temporary_file();
    while (sc_byte_stream_fill(stream, 1, error)) {
        if (stream->size == 0 && descriptor >= 0)
            return descriptor;
        ssize_t written = descriptor < 0 ? -1 : write(descriptor, stream->data, stream->size);
        if (written < 0) {
            sc_temporary_file_failed(stream->name, error);
            break;
        }
        sc_byte_stream_consume(stream, (size_t)written);
    }
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

static ScByteStream *open_directory(const ScZip *zip, bool independent, GError **error)
{
    int descriptor = independent ? fcntl(zip->descriptor, F_DUPFD_CLOEXEC, 0) : zip->descriptor;
    g_autoptr(ScByteStream) stream = stream_new(zip->name, descriptor, independent);
    struct archive *archive = stream->state->archive;
    archive_read_set_seek_callback(archive, seek_to);
    archive_read_set_skip_callback(archive, skip_ahead);
    archive_read_support_format_zip_seekable(archive);
    if (archive_read_open1(archive) != ARCHIVE_OK) {
        fail_to_read(stream, error);
        return NULL;
    }
    return g_steal_pointer(&stream);
}

/* Moves on to the next file that is the user's own. `*name` is NULL after the last. */
static bool next_member(ScByteStream *stream, const char **name, GError **error)
{
    struct archive_entry *entry;
    int result;
    while ((result = archive_read_next_header(stream->state->archive, &entry)) != ARCHIVE_EOF) {
        if (result < ARCHIVE_WARN)
            return fail_to_read(stream, error);
        *name = archive_entry_pathname(entry);
        stream->state->member_bytes = archive_entry_size(entry);
        if (*name != NULL && archive_entry_filetype(entry) == AE_IFREG &&
            !g_str_has_prefix(*name, "__MACOSX/"))
            return true;
    }
    *name = NULL;
    return true;
}

ScZip *sc_zip_open(ScByteStream *stream, GError **error)
{
    const ScByteStreamState *state = stream->state;
    bool seekable = state->encoded == NULL && state->file_bytes >= 0 &&
                    archive_filter_count(state->archive) == 1;
    int descriptor = seekable ? fcntl(state->descriptor, F_DUPFD_CLOEXEC, 0)
                              : sc_byte_stream_spool(stream, error);
    if (descriptor < 0 && !seekable)
        return NULL;
    g_autoptr(ScZip) zip = g_new0(ScZip, 1);
    zip->name = g_strdup(stream->name);
    zip->members = g_ptr_array_new_with_free_func(g_free);
    zip->descriptor = descriptor;

    g_autoptr(ScByteStream) directory = open_directory(zip, false, error);
    const char *name;
    while (directory != NULL && next_member(directory, &name, error)) {
        if (name == NULL)
            return g_steal_pointer(&zip);
        g_ptr_array_add(zip->members, g_strdup(name));
    }
    return NULL;
}

void sc_zip_free(ScZip *zip)
{
    if (zip == NULL)
        return;
    close(zip->descriptor);
    g_ptr_array_unref(zip->members);
    g_free(zip->name);
    g_free(zip);
}

static uint32_t little_endian(const guint8 *bytes, size_t count)
{
    uint32_t number = 0;
    memcpy(&number, bytes, count);
    return GUINT32_FROM_LE(number);
}

/* libarchive's copy and CRC take half of the time to read an npz. So a member that is stored as it
 * is, with its CRC in the header just before it, is read past libarchive and checked with ISA-L. */
static void read_directly_if_stored(ScByteStreamState *state)
{
    enum { FLAGS = 6, METHOD = 8, CRC = 14, NAME_BYTES = 26, EXTRA_BYTES = 28, FIXED_BYTES = 30 };
    enum { ENCRYPTED = 1, CRC_COMES_AFTER = 8 };
    guint8 before[HEADER_BYTES];
    int64_t start = archive_filter_bytes(state->archive, 0);
    ssize_t size = (ssize_t)CLAMP(start, 0, HEADER_BYTES);
    if (state->member_bytes < 0 || pread(state->descriptor, before, size, start - size) != size)
        return;
    for (ssize_t length = FIXED_BYTES; length <= size; length++) {
        const guint8 *header = before + size - length;
        if (memcmp(header, SC_ZIP_MAGIC, 4) != 0 ||
            FIXED_BYTES + little_endian(header + NAME_BYTES, 2) +
                    little_endian(header + EXTRA_BYTES, 2) !=
                length)
            continue;
        if (little_endian(header + METHOD, 2) == 0 &&
            !(header[FLAGS] & (ENCRYPTED | CRC_COMES_AFTER))) {
            state->position = start;
            state->stored.active = true;
            state->stored.bytes_left = state->member_bytes;
            state->stored.expected_crc = little_endian(header + CRC, 4);
        }
        return;
    }
}

ScByteStream *sc_zip_member(const ScZip *zip, guint index, bool independent, GError **error)
{
    g_autoptr(ScByteStream) stream = open_directory(zip, independent, error);
    const char *name;
    for (guint i = 0; i <= index; i++)
        if (stream == NULL || !next_member(stream, &name, error))
            return NULL;
    read_directly_if_stored(stream->state);
    g_free(stream->name);
    stream->name = g_strdup_printf("%s (%s)", zip->name, (char *)zip->members->pdata[index]);
    return g_steal_pointer(&stream);
}
