/* One data file of any format, as chunks of rows with the columns that were asked for. A reader
 * knows its format, and nothing of features, vocabularies or batches. */
#pragma once

#include "config/data.h"
#include "sim/base/caller.h"
#include "sim/input/cell.h"
#include "sim/input/npy.h"
#include "sim/input/stream.h"

typedef struct {
    const char *name;     /* as a workload writes it: a name, a position, or a range of positions */
    const char *title;    /* what the file calls it, if `name` cannot say that; else NULL */
    bool quoted;          /* a header's name that looks like a position comes before the position */
    const char *offsets;  /* in an npz: the array that cuts it into rows; may be NULL */
    const char *cut_like; /* in an npz: the column whose offsets it shares, or NULL */
    const char *list_separator;
    bool unseen; /* set by the reader: the first records lack it, but later ones may have it */
} ScColumn;

/* A column's values in a chunk. */
typedef struct {
    bool text;                  /* the values are ScSubstrings, each a whole cell */
    bool items;                 /* each of them is one item of a list */
    const char *list_separator; /* that the file declares, or NULL */
    ScNpyType type;             /* or else numbers of this type */
    const void *values;
    const bool *missing;    /* per number; may be NULL */
    const uint32_t *starts; /* rows + 1; if NULL, row i has `width` values from i x `stride` */
    uint32_t width, stride;
    int64_t identity; /* equal for two names of one column */
} ScCells;

static inline size_t sc_cells_start(const ScCells *cells, int64_t row)
{
    return cells->starts != NULL ? cells->starts[row] : (size_t)row * cells->stride;
}

static inline size_t sc_cells_count(const ScCells *cells, int64_t row)
{
    return cells->starts != NULL ? cells->starts[row + 1] - cells->starts[row] : cells->width;
}

typedef enum {
    SC_FORMAT_TEXT,
    SC_FORMAT_JSON,
    SC_FORMAT_LIBSVM,
    SC_FORMAT_NPY,
    SC_FORMAT_NPZ,
    SC_FORMAT_TFRECORD,
    SC_FORMAT_ARROW
} ScFormat;

typedef struct ScReader ScReader;

typedef struct {
    bool (*next)(ScReader *reader, GError **error);
    char *(*place)(const ScReader *reader, int64_t row);
    double (*progress)(const ScReader *reader);
    void (*free_state)(void *state);
} ScReaderMethods;

struct ScReader {
    ScFormat format;
    char *name;
    const ScDataConfig *config;
    const ScCaller *caller; /* may be NULL */
    GArray *columns;        /* of ScColumn */
    bool lists_columns;     /* it was given none, and reads all that it finds */
    GPtrArray *warnings;    /* of char * */

    /* The present chunk, valid until the next. */
    int64_t rows;    /* 0 at the end of the file */
    ScCells *cells;  /* per column */
    bool ends_batch; /* it is the last of an Arrow record batch */

    /* What a text file was found to be. */
    struct {
        const char *separator; /* "" if it has one column */
        bool header;
        int64_t title_lines;
    } text;

    /* For the formats' own use. */
    const ScReaderMethods *methods;
    void *state;
    ScByteStream *stream;
    GStringChunk *strings;
};

/* Recognises the format by the file's content. With no `columns`, it reads all that it finds. */
ScReader *sc_reader_open(const char *path, const ScDataConfig *config, const GArray *columns,
                         const ScCaller *caller, GError **error);
void sc_reader_free(ScReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScReader, sc_reader_free)

bool sc_reader_next(ScReader *reader, GError **error);

/* Where a row of the chunk is, such as "clicks.csv:12"; for g_free. */
char *sc_reader_place(const ScReader *reader, int64_t row);

double sc_reader_progress(const ScReader *reader);
