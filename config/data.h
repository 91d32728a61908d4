/* Where IDs come from: files and generators. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most IDs that one sample of one feature may have. */
enum { SC_MAX_IDS_PER_SAMPLE = 1 << 20 };

typedef enum { SC_HEADER_AUTO, SC_HEADER_TRUE, SC_HEADER_FALSE } ScHeader;

/* Of a line of separators alone. By default it is kept, with a warning. */
typedef enum { SC_EMPTY_ROWS_WARN, SC_EMPTY_ROWS_KEEP, SC_EMPTY_ROWS_SKIP } ScEmptyRows;

/* A path that starts so names an Arrow stream of the library's caller, not a file. The stream
 * "arrow:-" can be read only once, like standard input. */
#define SC_ARROW_PREFIX "arrow:"

typedef enum { SC_RAW_AUTO, SC_RAW_INT16, SC_RAW_INT32, SC_RAW_INT64, SC_RAW_BYTES } ScRawType;

typedef struct {
    char **paths; /* `path`: files or globs, "-" being standard input; NULL if all is generated */
    char *separator, *list_separator; /* NULL: detected */
    ScHeader header;
    int64_t skip_lines;
    ScEmptyRows empty_rows;
    char *encoding;
    char **null_words;          /* NULL: the usual ones */
    ScRawType raw_type;         /* of a TFRecord file's binary strings */
    int64_t samples_per_record; /* of a TFRecord file; 0: detected */
    char *group_by;             /* a column; neighbouring rows that agree in it are one sample */
    bool shuffle;
    bool whole_batches; /* each Arrow record batch is one batch of the job */
} ScDataConfig;

typedef enum { SC_IDS_DECIMAL, SC_IDS_HEX, SC_IDS_TEXT } ScIdKind;
typedef enum { SC_OUT_OF_RANGE_ERROR, SC_OUT_OF_RANGE_MOD, SC_OUT_OF_RANGE_DROP } ScOutOfRange;
typedef enum { SC_LONG_ERROR, SC_LONG_KEEP_FIRST, SC_LONG_KEEP_LAST } ScLongSequences;

typedef enum {
    SC_DISTRIBUTION_UNIFORM,
    SC_DISTRIBUTION_ZIPF,
    SC_DISTRIBUTION_REUSE,
} ScDistribution;

typedef enum {
    SC_LENGTHS_FIXED,
    SC_LENGTHS_UNIFORM,
    SC_LENGTHS_POISSON,
    SC_LENGTHS_GEOMETRIC,
} ScLengths;

typedef struct {
    bool enabled; /* the feature has a `generate` key */
    ScDistribution distribution;
    double exponent;
    char *histogram, *section; /* of `reuse`: a file, and the title of a histogram in it */
    double ids_per_sample;     /* the mean over the samples that are not empty */
    ScLengths lengths;
    int64_t max_ids_per_sample;
    double empty_share;
} ScGenerate;

typedef struct {
    char *column;
    bool column_is_quoted;  /* so a header's name comes before a position */
    char *weights;          /* a column with one weight per ID */
    char *offsets;          /* the array that cuts `column` into samples */
    char *list_separator;   /* NULL: that of the data */
    char *suffix_separator; /* an ID ends before the last of these; may be NULL */
    ScIdKind ids;
    ScOutOfRange out_of_range;
    bool has_padding_id;
    int64_t padding_id;
    char *padding_text;          /* instead, where IDs are text */
    bool rehash;                 /* look IDs up through a fixed permutation of the vocabulary */
    int64_t max_sequence_length; /* 0 unless it is a sequence feature */
    ScLongSequences long_sequences;
    ScGenerate generate;
} ScFeatureInput;

/* A sequence feature has an output row for each position; any other has one for each sample. */
static inline int64_t sc_rows_per_sample(const ScFeatureInput *input)
{
    return input->max_sequence_length > 0 ? input->max_sequence_length : 1;
}
