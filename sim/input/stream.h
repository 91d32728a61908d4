/* The bytes of a file, of standard input or of a zip member, decompressed, through a window that
 * the caller moves along them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ScByteStreamState ScByteStreamState;

typedef struct {
    char *name;  /* for messages */
    char *data;  /* the window, which the caller may overwrite; a NUL follows it */
    size_t size; /* of the window */
    bool ended;  /* nothing comes after the window */
    ScByteStreamState *state;
} ScByteStream;

/* "-" is standard input. gzip, zlib, bzip2, xz, zstd and lz4 are recognised by their content. */
ScByteStream *sc_byte_stream_open(const char *path, GError **error);
void sc_byte_stream_free(ScByteStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScByteStream, sc_byte_stream_free)

/* Widens the window to at least `size` bytes, or to all that is left. The window may move. */
bool sc_byte_stream_fill(ScByteStream *stream, size_t size, GError **error);

static inline void sc_byte_stream_consume(ScByteStream *stream, size_t size)
{
    stream->data += size;
    stream->size -= size;
}

bool sc_byte_stream_starts_with(const ScByteStream *stream, const char *magic);

/* From here on the window shows UTF-8, without a byte-order mark. `encoding` is the file's, or NULL
 * for that of its mark; text without either passes unchanged. */
bool sc_byte_stream_start_text(ScByteStream *stream, const char *encoding, GError **error);

/* The share of the file that has been read, or a negative number for a pipe. */
double sc_byte_stream_progress(const ScByteStream *stream);

/* The descriptor of a new file without a name, or -1. */
int sc_temporary_file(void);

/* Sets the error for such a file, which `user` could not write or read. Returns false. */
bool sc_temporary_file_failed(const char *user, GError **error);

/* Moves what is left into a temporary file without a name. Returns its descriptor, or -1. */
int sc_byte_stream_spool(ScByteStream *stream, GError **error);

#define SC_ZIP_MAGIC "PK\x03\x04"

/* A zip archive, any number of whose members can be streamed side by side. */
typedef struct {
    char *name;
    GPtrArray *members; /* of char *: the names of its files */
    int descriptor;
} ScZip;

/* Nothing may have been consumed from the stream, which is of no further use. */
ScZip *sc_zip_open(ScByteStream *stream, GError **error);
void sc_zip_free(ScZip *zip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScZip, sc_zip_free)

/* The zip must outlive the stream, unless that is `independent` and has a descriptor of its own. */
ScByteStream *sc_zip_member(const ScZip *zip, guint index, bool independent, GError **error);
