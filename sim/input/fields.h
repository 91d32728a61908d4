/* Text whose lines name their own fields: JSON lines, and libsvm or libffm. */
#pragma once

#include "sim/input/reader.h"
#include "sim/input/rows.h"

typedef struct ScFields ScFields;

/* By the window of the reader's stream. SC_FORMAT_TEXT if it is none of these. */
ScFormat sc_fields_format(const ScReader *reader);

/* Finds the reader's columns in the file's first `lines`, which may be `all` of them. */
ScFields *sc_fields_new(ScReader *reader, const ScRowSplitter *lines, bool all, GError **error);
void sc_fields_free(ScFields *fields);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScFields, sc_fields_free)

/* Sets the reader's cells, which point into the lines. Escapes are decoded there in place. */
bool sc_fields_read(ScFields *fields, const ScRowSplitter *lines, GError **error);
