/* What is in each column of some data files, gathered in one pass and in constant memory. */
#pragma once

#include "sim/input/columns.h"

/* The characters that may separate the items of a list, likeliest first. */
#define SC_LIST_MARKS "|\x02^;, "

/* And those that may separate an ID from a label after it. */
#define SC_SUFFIX_MARKS "-:"

enum { SC_LIST_MARK_COUNT = sizeof SC_LIST_MARKS - 1, SC_SKETCH_REGISTERS = 1 << 12 };

/* Whether 0 or -1 keeps to one end of the lists, as padding does. */
typedef struct {
    int64_t count;
    bool before_other, after_other, repeated;
} ScPaddingSigns;

typedef struct {
    char *name;                /* as a workload writes it */
    char *title;               /* as the file has it */
    bool text, floats;         /* how it is stored; if neither, as integers */
    int64_t filled_rows;       /* that have an item */
    int64_t items;             /* as numbers would be split */
    int64_t shortest, longest; /* lists, empty ones aside */
    int64_t runs;              /* of rows that start with the same item */

    /* Of the items. An item may count as more than one kind. */
    int64_t integers, fractions, booleans, hexes, hexes_with_letters, with_digits;
    int64_t grouped;                    /* fractions such as 1.234, which may be thousands */
    size_t shortest_item, longest_item; /* in bytes */
    double least, greatest;             /* of the integers */
    int64_t negatives;
    int64_t steps_of_one; /* integers that are one more than the one before */
    double last_integer;
    int64_t rounded;           /* whole numbers that lost their last digits as floats */
    char *damage;              /* the message about the first of them */
    int64_t suffixed[2];       /* that end with a mark of SC_SUFFIX_MARKS, and 0 or 1 */
    ScPaddingSigns padding[2]; /* 0 and -1 */
    char *first_non_number;    /* the first item that is no number, with its place */

    /* Of the cells of text. */
    int64_t cells, bracketed_cells, date_cells, amount_cells, mapping_cells;
    bool marks_surveyed; /* not if the list separator was stated */
    int64_t marked_cells[SC_LIST_MARK_COUNT];
    int64_t number_like_commas; /* cells such as 0,5 and 1,234 */
    int64_t number_like_spaces; /* cells such as 1 234 */
    int64_t joined_cells;       /* such as a/b */
    int64_t prose_commas;       /* cells with a space after a comma or semicolon */

    /* HyperLogLog sketches. */
    uint8_t item_sketch[SC_SKETCH_REGISTERS], cell_sketch[SC_SKETCH_REGISTERS];
    uint8_t stem_sketch[SC_SKETCH_REGISTERS]; /* of the items without their suffixes */
    uint64_t last_first_item;
} ScColumnSurvey;

typedef struct {
    ScFormat format;
    char *separator;
    bool header;
    int64_t title_lines;
    int64_t rows;
    int64_t samples;    /* the rows, or the groups that data.group_by makes of them */
    int key;            /* the column of group_by, or -1 */
    bool whole;         /* every row was read */
    double share;       /* of the data that was read, if that is known; else 1 */
    GPtrArray *columns; /* of ScColumnSurvey * */
    ScNames *names;     /* of those, and then of the columns that only later files have */
    GPtrArray *warnings;
} ScSurvey;

/* Reads about `max_rows` rows, or all if that is 0. `caller` may be NULL. */
ScSurvey *sc_survey_new(const ScDataConfig *config, int64_t max_rows, const ScCaller *caller,
                        GError **error);
void sc_survey_free(ScSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScSurvey, sc_survey_free)

/* How many of its cells have that one of SC_LIST_MARKS. */
int64_t sc_survey_marked(const ScColumnSurvey *column, char mark);

/* The number of distinct values that a sketch has seen, to about 2%. */
double sc_sketch_estimate(const uint8_t *sketch);
