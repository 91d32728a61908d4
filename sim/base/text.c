#include "sim/base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

ScText sc_grouped(int64_t number)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%lld", (long long)number);
    ScText result = {{0}};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

/* Three significant digits, in the first of the `count` units that keeps it below `step`. */
static ScText scaled(double value, double step, const char *const *units, size_t count)
{
    size_t unit = 0;
    for (; unit + 1 < count && fabs(value) >= step - 0.5; unit++)
        value /= step;
    int decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    if (unit == 0 && value == floor(value))
        decimals = 0;
    ScText result;
    if (fabs(value) < 1e15)
        snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    else
        snprintf(result.text, sizeof result.text, "%.3g %s", value, units[unit]);
    return result;
}

ScText sc_bytes_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    return scaled(bytes, 1024, units, G_N_ELEMENTS(units));
}

ScText sc_seconds_text(double seconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(seconds * 1e9, 1000, units, G_N_ELEMENTS(units));
}

ScText sc_number_text(double number)
{
    ScText result;
    g_ascii_formatd(result.text, sizeof result.text, "%.15g", number);
    if (g_ascii_strtod(result.text, NULL) != number)
        g_ascii_dtostr(result.text, sizeof result.text, number);
    return result;
}

enum { LONGEST_COMPARED = 64 };

static char folded(char letter)
{
    if (letter == '-' || letter == ' ')
        return '_';
    return g_ascii_tolower(letter);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = cost[i - 1][j - 1] + (size_t)(folded(a[i - 1]) != folded(b[j - 1]));
                best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + (size_t)1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + (size_t)1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

const char *sc_nearest(const char *word, const char *const *known)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *known != NULL; known++) {
        size_t distance = 2 * edit_distance(word, *known);
        /* An abbreviation is a better guess than an unrelated short word. */
        if (strlen(word) >= 3 && (strstr(*known, word) != NULL || g_str_has_prefix(word, *known)))
            distance = MIN(distance, 5);
        if (distance < least) {
            least = distance;
            nearest = *known;
        }
    }
    return nearest;
}
