/* Finds the separator, titles and header of delimited text from its first rows, as far as the
 * workload does not state them. */
#pragma once

#include "sim/input/reader.h"
#include "sim/input/rows.h"

typedef struct {
    ScDialect dialect;
    ScNames *header; /* NULL if there is none */
    bool commented; /* lines that start with "# " are comments, as the header is in numpy.savetxt */
    size_t data_start;   /* bytes before the first row of data */
    int64_t data_line;   /* and its line */
    int64_t title_lines; /* above the header, or above the data if there is none */
    uint32_t width;      /* the most cells in a row of data that was seen */
    bool uniform;        /* all of them had that many */
    bool ragged;         /* so few had, that the lines look like lists */
} ScTextLayout;

/* Looks at the window of the reader's stream, which starts on line `line`. */
ScTextLayout sc_text_layout_detect(ScReader *reader, int64_t line);
