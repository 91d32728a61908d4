/* Turns a column's cells into one feature's part of a batch: parses or hashes the IDs, leaves out
 * padding, and brings them into the table's range. */
#pragma once

#include "sim/input/reader.h"
#include "sim/input/source.h"

typedef struct {
    const ScFeature *feature;
    const ScTable *table;
    const char *list_separator;
    char **null_words;
    GPtrArray *warnings;
    bool warned_of_words, warned_of_nulls;
    char *spaced_number;   /* the first cell such as 12 345, quoted; or NULL */
    bool has_spaced_lists; /* some cell's spaces cannot stand between thousands */
    ScSourceCounts
        counts; /* over all batches; only of padding, and of dropped, wrapped and cut IDs */

    ScFeatureBatch *batch;
    uint32_t count, capacity; /* of the batch's IDs */
    GArray *row_weights;      /* of float */
    size_t row_items;         /* met so far in the row, padding included */
} ScIdCollector;

ScIdCollector *sc_id_collector_new(const ScWorkload *workload, const ScFeature *feature,
                                   GPtrArray *warnings);
void sc_id_collector_free(ScIdCollector *collector);

/* The batch has its offsets allocated, and gets its IDs and weights from the collector. */
void sc_id_collector_begin(ScIdCollector *collector, ScFeatureBatch *batch);

typedef struct {
    const ScCells *ids, *weights; /* `weights` may be NULL */
    int64_t row, end;             /* after an error, `row` is the one at fault */
    int64_t sample;               /* that the first row is added to */
    bool one_sample;              /* all rows go to it, rather than each to the next */
} ScCollection;

/* Errors leave it to the caller to say where. */
bool sc_id_collector_add(ScIdCollector *collector, ScCollection *rows, GError **error);

/* Warns of what only all of the cells together can show. */
void sc_id_collector_finish(const ScIdCollector *collector);

/* Replaces `numbers`, an array of float, with those of one row; NaN stands for a missing one. */
bool sc_cells_numbers(const ScCells *cells, int64_t row, const char *list_separator,
                      GArray *numbers, GError **error);

/* Sets the error for an item that is no ID, or for a list that was printed short. Returns false. */
bool sc_refuse_item(ScSubstring item, ScItemStatus status, ScIdKind kind, GError **error);
bool sc_refuse_list(ScListFlaw flaw, GError **error);

/* Value number `index` of numeric cells, as an ID and as a number. */
ScItemStatus sc_cells_id(const ScCells *cells, size_t index, ScId *id);
double sc_cells_number(const ScCells *cells, size_t index);
