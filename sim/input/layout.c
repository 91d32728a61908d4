/* A header is known by the names that the workload asks for. Without names, it is the row that has
 * words where the rows below it have numbers. */
#include "sim/input/layout.h"

#include <string.h>

#include "sim/input/columns.h"
#include "sim/input/formats.h"

enum {
    SAMPLE_ROWS = 200,
    TOP_ROWS = 30,   /* a header is among these */
    TRIED_NAMES = 8, /* are enough to know it by */
    JUDGED_COLUMNS = 256,
    MAX_HEADER_CELLS = 1 << 16,
    SHORTEST_HASH = 6,
    FEWEST_ROWS = 16, /* that a number must stand out from, to be a name */
    NO_ROW = -1,
};

typedef struct {
    ScReader *reader;
    int64_t line;
    ScDialect dialect;
    ScRowSplitter *rows;
} Sample;

/* How much a cell looks like data, rather than like a name. */
typedef enum { LOOK_EMPTY, LOOK_WORD, LOOK_HAS_DIGIT, LOOK_NUMBER } Look;

static Look look_of(ScSubstring cell)
{
    if (sc_span_is_missing(cell) || sc_span_equal(cell, sc_span("[]")))
        return LOOK_EMPTY;
    size_t digits = 0, letters = 0, hex_letters = 0;
    for (size_t i = 0; i < cell.length; i++) {
        char character = cell.start[i];
        digits += g_ascii_isdigit(character);
        letters += g_ascii_isalpha(character) || (guchar)character >= 0x80;
        hex_letters += g_ascii_isalpha(character) && g_ascii_isxdigit(character);
    }
    if (digits == 0)
        return LOOK_WORD;
    bool hash = letters == hex_letters && digits + letters >= SHORTEST_HASH;
    bool prefixed = cell.length > 2 && g_ascii_strncasecmp(cell.start, "0x", 2) == 0;
    return letters == 0 || hash || prefixed ? LOOK_NUMBER : LOOK_HAS_DIGIT;
}

static void split(Sample *sample, const char *separator, bool runs)
{
    const ScByteStream *stream = sample->reader->stream;
    sample->dialect = (ScDialect){separator, runs};
    sc_rows_split(sample->rows, sample->dialect, (ScSubstring){stream->data, stream->size},
                  stream->ended, sample->line, SAMPLE_ROWS);
}

static guint row_count(const Sample *sample)
{
    return sample->rows->rows->len;
}

static uint32_t cells_in(const Sample *sample, guint row)
{
    return sc_rows_at(sample->rows, row)->cell_count;
}

static ScSubstring cell_at(const Sample *sample, guint row, uint32_t column)
{
    return sc_rows_cell(sample->rows, sc_rows_at(sample->rows, row), column);
}

static bool is_comment(const Sample *sample, guint row)
{
    return strncmp(sc_rows_at(sample->rows, row)->start, "# ", 2) == 0;
}

static uint32_t filled_cells(const Sample *sample, guint row)
{
    uint32_t filled = 0;
    for (uint32_t column = 0; column < cells_in(sample, row); column++)
        filled += cell_at(sample, row, column).length > 0;
    return filled;
}

typedef struct {
    double separated; /* the share of rows with several cells */
    double agreeing;  /* the share with the commonest such number of cells */
} Shape;

static Shape shape_of(const Sample *sample)
{
    guint separated = 0, most = 0, rows = row_count(sample);
    for (guint row = 0; row < rows; row++) {
        guint same = 0;
        for (guint other = 0; other < rows && cells_in(sample, row) > 1 && !is_comment(sample, row);
             other++)
            same += cells_in(sample, other) == cells_in(sample, row);
        separated += same > 0;
        most = MAX(most, same);
    }
    return (Shape){(double)separated / MAX(rows, 1), (double)most / MAX(rows, 1)};
}

/* Spaces line columns up, unless only single ones give every row the same number of cells. */
static Shape split_at(Sample *sample, const char *separator)
{
    if (strcmp(separator, " ") == 0) {
        split(sample, separator, false);
        double singly = shape_of(sample).agreeing;
        uint32_t cells = row_count(sample) > 0 ? cells_in(sample, row_count(sample) - 1) : 0;
        split(sample, separator, true);
        Shape shape = shape_of(sample);
        bool same = shape.agreeing == singly && row_count(sample) > 0 &&
                    cells == cells_in(sample, row_count(sample) - 1);
        if (singly < 0.9 || (shape.agreeing >= singly && !same))
            return shape;
    }
    split(sample, separator, false);
    return shape_of(sample);
}

static guint count_names_in(const Sample *sample, guint row)
{
    const ScReader *reader = sample->reader;
    if (cells_in(sample, row) > MAX_HEADER_CELLS)
        return 0;
    g_autoptr(ScNames) cells = NULL;
    guint count = 0, tried = 0;
    for (guint i = 0; i < reader->columns->len && tried < TRIED_NAMES; i++) {
        const char *name = sc_reader_column(reader, i)->name;
        ScPositions positions;
        if (sc_column_positions(name, &positions))
            continue;
        if (tried++ == 0)
            cells = sc_rows_names(sample->rows, sc_rows_at(sample->rows, row));
        count += sc_names_find(cells, name) != SC_NO_SUCH_NAME;
    }
    return count;
}

/* The top row that has most of the names asked for; `*found` says how many. A title may be one of
 * them by chance, and then gives way to a fuller row. */
static int row_with_names(const Sample *sample, guint *found)
{
    int best = NO_ROW;
    *found = 0;
    for (guint row = 0; row < MIN(row_count(sample), TOP_ROWS); row++) {
        guint count = count_names_in(sample, row);
        if (count > *found || (count == *found && best != NO_ROW &&
                               filled_cells(sample, best) == 1 && filled_cells(sample, row) > 1)) {
            *found = count;
            best = (int)row;
        }
    }
    return best;
}

/* The look that nine in ten of a column's cells reach, in the lower half of the sample. */
static Look column_look(const Sample *sample, uint32_t column)
{
    guint counts[LOOK_NUMBER + 1] = {0}, rows = row_count(sample);
    for (guint row = MIN(MAX(rows / 2, 1), TOP_ROWS); row < rows; row++)
        counts[look_of(cell_at(sample, row, column))]++;
    guint filled = counts[LOOK_WORD] + counts[LOOK_HAS_DIGIT] + counts[LOOK_NUMBER];
    if (filled == 0)
        return LOOK_EMPTY;
    if (10 * counts[LOOK_NUMBER] >= 9 * filled)
        return LOOK_NUMBER;
    return 10 * counts[LOOK_WORD] <= filled ? LOOK_HAS_DIGIT : LOOK_WORD;
}

static bool looks_like_names(const Sample *sample, guint row, const Look *looks)
{
    int votes = 0;
    for (uint32_t column = 0; column < MIN(cells_in(sample, row), JUDGED_COLUMNS); column++) {
        Look look = look_of(cell_at(sample, row, column));
        if (look == LOOK_NUMBER)
            votes--;
        else if (look != LOOK_EMPTY && look < looks[column])
            votes++;
    }
    return votes > 0;
}

/* Among words alone, a header's are different from each other and from those below them. */
static bool stands_apart(const Sample *sample, guint row)
{
    for (uint32_t column = 0; column < MIN(cells_in(sample, row), JUDGED_COLUMNS); column++) {
        ScSubstring cell = cell_at(sample, row, column);
        if (look_of(cell) == LOOK_NUMBER || look_of(cell) == LOOK_EMPTY)
            return false;
        for (guint below = row + 1; below < row_count(sample); below++)
            if (sc_span_equal(cell, cell_at(sample, below, column)) ||
                sc_span_equal(cell, cell_at(sample, below, 0)))
                return false;
    }
    return true;
}

/* The first of the fullest rows of names at the top; rows above it must be less full, or names too.
 * `*judged` is false if no column has digits to tell by. */
static int row_of_words(const Sample *sample, bool *judged)
{
    Look looks[JUDGED_COLUMNS];
    *judged = false;
    for (uint32_t column = 0; column < JUDGED_COLUMNS; column++) {
        looks[column] = column_look(sample, column);
        *judged |= looks[column] >= LOOK_HAS_DIGIT;
    }
    int best = NO_ROW;
    uint32_t fullest = 0;
    bool only_names = true;
    for (guint row = 0; row < MIN(row_count(sample), TOP_ROWS); row++) {
        uint32_t filled = filled_cells(sample, row);
        bool names = looks_like_names(sample, row, looks);
        only_names &= names || filled == 0;
        if (names && (filled > fullest || (only_names && fullest == 1)))
            best = (int)row;
        fullest = MAX(fullest, filled);
    }
    return best;
}

static bool separates_lists(const ScReader *reader, const char *separator)
{
    for (guint i = 0; i < reader->columns->len; i++)
        if (g_strcmp0(sc_reader_column(reader, i)->list_separator, separator) == 0)
            return true;
    return g_strcmp0(reader->config->list_separator, separator) == 0;
}

static bool needs_second_column(const ScReader *reader)
{
    ScPositions positions;
    for (guint i = 0; i < reader->columns->len; i++)
        if (sc_column_positions(sc_reader_column(reader, i)->name, &positions) && positions.end > 1)
            return true;
    return false;
}

static bool mostly_digits(const Sample *sample)
{
    size_t with_digits = 0, cells = 0;
    for (guint row = row_count(sample) / 2; row < row_count(sample); row++) {
        for (uint32_t column = 0; column < cells_in(sample, row); column++, cells++)
            with_digits += look_of(cell_at(sample, row, column)) != LOOK_WORD;
    }
    return 5 * with_digits >= 4 * cells;
}

static const struct {
    const char *text;
    double rarity; /* inside cells: the rarer, the surer it is the separator where it occurs */
} separators[] = {{"\t", 2}, {"::", 2}, {"\x01", 2}, {",", 1}, {";", 1}, {" ", 0}, {"|", 0}};

/* 0 if it cannot be the separator. Names that were asked for count for more than any shape. */
static double score_separator(Sample *sample, guint index, bool name_stands_alone)
{
    const char *separator = separators[index].text;
    Shape shape = split_at(sample, separator);
    double score = separators[index].rarity * 2 + shape.separated + shape.agreeing;
    guint names;
    int header = row_with_names(sample, &names);
    /* Spaces would also find a name among the words of a title. */
    if (header != NO_ROW && cells_in(sample, header) > 1 &&
        !(name_stands_alone && *separator == ' ' && names == 1))
        return 10.0 * names + score;

    bool needed = needs_second_column(sample->reader), judged;
    if (shape.separated == 0 || (!needed && (shape.separated < 0.5 || header != NO_ROW)))
        return 0;
    if (separates_lists(sample->reader, separator))
        return needed ? 0.01 : 0;
    if (*separator == ' ' && !needed && shape.agreeing < 0.95 && !mostly_digits(sample))
        return 0;
    if (*separator == '|' && !needed) {
        header = row_of_words(sample, &judged);
        return header != NO_ROW && cells_in(sample, header) > 1 && shape.agreeing > 0.9 ? score : 0;
    }
    return score;
}

static void choose_separator(Sample *sample)
{
    const char *best = "", *rival = NULL;
    double best_score = 0;
    guint lone_names;
    split(sample, "", false);
    row_with_names(sample, &lone_names);
    for (guint i = 0; i < G_N_ELEMENTS(separators); i++) {
        double score = score_separator(sample, i, lone_names > 0);
        if (score > 0 && score == best_score)
            rival = separators[i].text;
        if (score > best_score) {
            best = separators[i].text;
            best_score = score;
            rival = NULL;
        }
    }
    if (rival != NULL)
        sc_reader_warn(sample->reader,
                       "columns could be separated by \"%s\" or by \"%s\"; took the first (set "
                       "data.separator to say which)",
                       best, rival);
    split_at(sample, best);
}

static void measure_data(const Sample *sample, guint first, ScTextLayout *layout)
{
    guint rows = row_count(sample) - first, full = 0;
    layout->width = 0;
    for (guint row = first; row < row_count(sample); row++)
        if (!is_comment(sample, row))
            layout->width = MAX(layout->width, cells_in(sample, row));
    for (guint row = first; row < row_count(sample); row++)
        full += cells_in(sample, row) == layout->width || is_comment(sample, row);
    layout->uniform = full == rows;
    /* With runs of spaces a cell cannot be left empty, so unequal rows are seldom a table. */
    layout->ragged = sample->dialect.runs ? 10 * full < 9 * rows : rows > 0 && 3 * full <= rows;
}

/* Rows of one cell above rows of several. */
static guint count_titles(const Sample *sample)
{
    guint titles = 0;
    while (titles + 1 < MIN(row_count(sample), TOP_ROWS) && filled_cells(sample, titles) <= 1)
        titles++;
    return filled_cells(sample, titles) > 1 ? titles : 0;
}

static int take_doubtful_header(Sample *sample, guint row, bool header)
{
    sc_reader_warn(sample->reader,
                   "cannot tell whether line %" G_GINT64_FORMAT " is a header; took it as %s "
                   "(set data.header to say which)",
                   sc_rows_at(sample->rows, row)->line, header ? "one" : "data");
    return header ? (int)row : NO_ROW;
}

static int guess_among_words(Sample *sample)
{
    guint row = count_titles(sample);
    if (sample->reader->config->header == SC_HEADER_TRUE)
        return (int)row;
    /* Who names columns by position more likely has no header. */
    return stands_apart(sample, row)
               ? take_doubtful_header(sample, row, sample->reader->lists_columns)
               : NO_ROW;
}

/* Whether the row's cells from `first` on are 0, 1, 2 and so on, as pandas names columns. */
static bool counts_from_zero(const Sample *sample, guint row, uint32_t first)
{
    ScId id;
    for (uint32_t column = first; column < cells_in(sample, row); column++)
        if (sc_parse_decimal_id(cell_at(sample, row, column), &id) != SC_ITEM_OK ||
            id.magnitude != column - first || cell_at(sample, row, column).length == 0)
            return false;
    return cells_in(sample, row) > first;
}

/* ",0,1,2": an index without a name, and columns named by their numbers. */
static bool has_pandas_index(const Sample *sample)
{
    return row_count(sample) > 1 && cell_at(sample, 0, 0).length == 0 &&
           counts_from_zero(sample, 0, 1) &&
           (cells_in(sample, 0) > 2 || sc_span_equal(cell_at(sample, 1, 0), sc_span("0")));
}

static bool has_word_above_numbers(const Sample *sample, guint row)
{
    for (uint32_t column = 0; column < MIN(cells_in(sample, row), JUDGED_COLUMNS); column++) {
        guint below = row + 1;
        while (below < row_count(sample) && look_of(cell_at(sample, below, column)) != LOOK_WORD)
            below++;
        ScSubstring cell = cell_at(sample, row, column);
        if (look_of(cell) == LOOK_WORD && below == row_count(sample) &&
            sc_text_nullness(cell, sample->reader->config->null_words) == SC_NOT_NULL &&
            column_look(sample, column) == LOOK_NUMBER)
            return true;
    }
    return false;
}

/* Field numbers or years: they rise along the row, and each is larger than all below it. */
static bool has_rising_outliers(const Sample *sample, guint row)
{
    enum { FEWEST_COLUMNS = 3 };
    ScId name, previous = {0}, value;
    for (uint32_t column = 0; column < MIN(cells_in(sample, row), JUDGED_COLUMNS);
         column++, previous = name) {
        if (sc_parse_decimal_id(cell_at(sample, row, column), &name) != SC_ITEM_OK ||
            name.magnitude <= previous.magnitude)
            return false;
        for (guint below = row + 1; below < row_count(sample); below++)
            if (sc_parse_decimal_id(cell_at(sample, below, column), &value) == SC_ITEM_OK &&
                value.magnitude >= name.magnitude)
                return false;
    }
    return cells_in(sample, row) >= FEWEST_COLUMNS && row_count(sample) >= FEWEST_ROWS;
}

/* For a table whose first row is mostly numbers, which may yet be names. */
static int guess_among_numbers(Sample *sample)
{
    guint row = count_titles(sample);
    uint32_t cells = cells_in(sample, row);
    ScTextLayout table;
    measure_data(sample, row, &table);
    if (table.ragged || cells < 2)
        return NO_ROW;
    if (table.uniform && counts_from_zero(sample, row, 0))
        return take_doubtful_header(sample, row, cells > 2);
    return has_word_above_numbers(sample, row) || has_rising_outliers(sample, row)
               ? take_doubtful_header(sample, row, true)
               : NO_ROW;
}

/* pandas calls a lone column 0. Another number is suspect only if it is larger than all below. */
static bool starts_with_numeric_name(const Sample *sample, bool *only_number)
{
    ScId name, value;
    if (cells_in(sample, 0) != 1 || row_count(sample) < 2 || needs_second_column(sample->reader) ||
        sc_parse_decimal_id(cell_at(sample, 0, 0), &name) != SC_ITEM_OK)
        return false;
    bool largest = row_count(sample) >= FEWEST_ROWS;
    *only_number = true;
    for (guint row = 1; row < row_count(sample); row++) {
        if (cells_in(sample, row) == 1 &&
            sc_parse_decimal_id(cell_at(sample, row, 0), &value) == SC_ITEM_OK) {
            *only_number = false;
            largest &= value.magnitude < name.magnitude;
        }
    }
    return largest || name.magnitude == 0;
}

/* A lone word above a table is a title; above lists, it names them. */
static int guess_header(Sample *sample, guint *first_data)
{
    bool judged, only_number;
    int row = row_of_words(sample, &judged);
    if (row == NO_ROW && sample->reader->config->header == SC_HEADER_AUTO &&
        starts_with_numeric_name(sample, &only_number))
        return take_doubtful_header(sample, 0, only_number && sample->dialect.separator[0] == '\0');
    if (row == NO_ROW)
        return judged && sample->reader->config->header != SC_HEADER_TRUE
                   ? guess_among_numbers(sample)
                   : guess_among_words(sample);
    ScTextLayout below;
    measure_data(sample, row + 1, &below);
    uint32_t names = filled_cells(sample, row);
    if (names > 1 || below.width <= 1 || below.ragged || cell_at(sample, row, 0).length == 0 ||
        sample->reader->config->header == SC_HEADER_TRUE)
        return row;
    *first_data = row + 1;
    while (*first_data < row_count(sample) && filled_cells(sample, *first_data) == 0)
        ++*first_data;
    return NO_ROW;
}

/* Under short names, the dashes are too few for the splitter to know them. */
static bool is_underline(const Sample *sample, guint row)
{
    for (uint32_t column = 0; column < cells_in(sample, row); column++) {
        ScSubstring cell = cell_at(sample, row, column);
        if (cell.length == 0 || strspn(cell.start, "-") < cell.length)
            return false;
    }
    return true;
}

/* Units or types under the names: words without digits, above a column of numbers. */
static bool skips_as_units(const Sample *sample, guint row)
{
    for (uint32_t column = 0; column < cells_in(sample, row); column++)
        if (look_of(cell_at(sample, row, column)) > LOOK_WORD)
            return false;
    if (cells_in(sample, row) < 2 || !has_word_above_numbers(sample, row))
        return false;
    sc_reader_warn(sample->reader,
                   "line %" G_GINT64_FORMAT " has words above numbers, and is passed over as units",
                   sc_rows_at(sample->rows, row)->line);
    return true;
}

static int find_header(Sample *sample, guint *first_data)
{
    *first_data = 0;
    if (sample->reader->config->header == SC_HEADER_FALSE || row_count(sample) == 0)
        return NO_ROW;
    guint names;
    int row = has_pandas_index(sample) ? 0 : row_with_names(sample, &names);
    if (row == NO_ROW)
        row = guess_header(sample, first_data);
    if (row == NO_ROW)
        return row;
    guint next = (guint)row + 1;
    *first_data = next + (next < row_count(sample) &&
                          (is_underline(sample, next) || skips_as_units(sample, next)));
    return row;
}

/* The names in a comment, however they are separated; NULL unless there is one for each column. */
static ScNames *names_in_comment(const char *line, uint32_t width)
{
    g_autofree char *text = g_strndup(line + 1, strcspn(line + 1, "\r\n"));
    g_auto(GStrv) words = g_strsplit_set(text, strpbrk(text, ",;\t") != NULL ? ",;\t" : " ", -1);
    g_autoptr(ScNames) names = sc_names_new();
    for (char **word = words; *word != NULL; word++)
        if (*g_strstrip(*word) != '\0')
            sc_names_add(names, *word);
    return names->list->len == width ? g_steal_pointer(&names) : NULL;
}

ScTextLayout sc_text_layout_detect(ScReader *reader, int64_t line)
{
    g_autoptr(ScRowSplitter) rows = sc_rows_new();
    Sample sample = {.reader = reader, .line = line, .rows = rows};
    const char *stated = reader->config->separator;
    if (stated != NULL)
        split_at(&sample, stated);
    else
        choose_separator(&sample);

    guint first_data;
    int header = find_header(&sample, &first_data);
    ScTextLayout layout = {0};
    measure_data(&sample, first_data, &layout);
    const ScRow *data = first_data < row_count(&sample) ? sc_rows_at(rows, first_data) : NULL;
    layout.data_start = (size_t)((data != NULL ? data->start : rows->rest) - reader->stream->data);
    layout.data_line = data != NULL ? data->line : rows->rest_line;
    layout.title_lines = first_data > 0 ? layout.data_line - 1 : line - 1;
    layout.dialect = sample.dialect;
    if (header == NO_ROW)
        return layout;

    const ScRow *names = sc_rows_at(rows, header);
    layout.header = sc_rows_names(rows, names);
    layout.commented = is_comment(&sample, (guint)header);
    ScNames *commented = layout.commented ? names_in_comment(names->start, layout.width) : NULL;
    /* A comment without a name for each column is a title, unless the # is itself a name. */
    if (commented != NULL || (layout.commented && layout.header->list->len != layout.width)) {
        sc_names_free(layout.header);
        layout.header = commented;
    }
    if (layout.header == NULL)
        return layout;
    layout.title_lines = header > 0 ? names->line - 1 : line - 1;
    if (layout.header->list->len == 1 && stated == NULL && !needs_second_column(reader)) {
        layout.dialect = (ScDialect){"", false};
        layout.width = 1;
        layout.ragged = false;
    }
    return layout;
}
