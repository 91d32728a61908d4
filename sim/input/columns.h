/* How a workload names a column. */
#pragma once

#include "sim/input/reader.h"

enum { SC_TO_THE_END = INT32_MAX };

/* From 0; `end` is one past the last. */
typedef struct {
    int32_t first, end;
} ScPositions;

/* "3", "2-5" or "2-", counted from 1. False for anything else, which is a name. */
bool sc_column_positions(const char *column, ScPositions *positions);

enum { SC_NO_SUCH_NAME = -1, SC_AMBIGUOUS_NAME = -2 };

/* The names of a file's columns, indexed. */
typedef struct {
    GPtrArray *list; /* of char * */
    GHashTable *exact, *loose;
} ScNames;

ScNames *sc_names_new(void);
void sc_names_free(ScNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScNames, sc_names_free)

/* Returns its index. */
int sc_names_add(ScNames *names, const char *name);

static inline const char *sc_names_at(const ScNames *names, guint index)
{
    return names->list->pdata[index];
}

int sc_names_find_exactly(const ScNames *names, const char *name);

/* Failing an exact match, case, spaces, punctuation and a declared type do not count. */
int sc_names_find(const ScNames *names, const char *name);

/* Says why sc_names_find failed, and returns false. */
bool sc_column_not_found(const char *file, const ScNames *names, const char *name,
                         bool has_positions, GError **error);

/* Finds one of the reader's columns in a format whose records name their own. One that the first
 * records lack may yet come, so it is added and marked `unseen`. Returns the index, or a negative
 * number. */
int sc_find_record_column(ScReader *reader, ScNames *names, guint column, bool saw_all,
                          GError **error);

/* Adds a name that the first records lacked, and warns that a draft will not have it. */
void sc_note_late_column(ScReader *reader, ScNames *names, const char *name);

/* The type that ends a name in a RecBole header: ":token", ":token_seq", ":float" or ":float_seq".
 * "" if there is none. */
const char *sc_declared_type(const char *name);

/* Whether it is "label", "clicked" or the like. */
bool sc_is_label_name(const char *name);

/* For sorting an array of char *: as strcmp, but C2 comes before C10. */
int sc_compare_naturally(const void *one, const void *other);
