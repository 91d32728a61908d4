/* What the readers of the several formats offer to reader.c, and what they share. */
#pragma once

#include "sim/base/message.h"
#include "sim/input/reader.h"

enum { SC_MAX_LISTED_COLUMNS = 4096 };

/* Each sets the reader's methods and state, and finds its columns; if it was given none, it adds
 * all of the file's. */
bool sc_delimited_start(ScReader *reader, GError **error);
bool sc_arrays_start(ScReader *reader, ScZip *zip /* taken; NULL for an npy file */,
                     GError **error);
bool sc_arrow_start(ScReader *reader, GError **error);
bool sc_tfrecord_start(ScReader *reader, GError **error);

bool sc_tfrecord_recognise(const ScByteStream *stream);

/* `title` may be NULL. */
void sc_reader_add_column(ScReader *reader, const char *name, const char *title);
void sc_reader_warn(ScReader *reader, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline const ScColumn *sc_reader_column(const ScReader *reader, guint index)
{
    return &g_array_index(reader->columns, ScColumn, index);
}
