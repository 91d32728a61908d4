#include "sim/machine/memory/runs.h"

#include <glib.h>
#include <string.h>

enum {
    PIECE_WORDS = SC_RUNS_PIECE_BYTES / 4,
    MAX_RUNS = PIECE_WORDS / 2,
    FILL_WORDS = 8, /* that are stored at once, so that a short run needs no loop */
};

/* It lasts until the next one starts. The words before the first are zero. */
typedef struct __attribute__((packed)) {
    uint16_t start;
    uint32_t word;
} Run;

struct ScRuns {
    uint16_t count, capacity;
    Run items[];
};

typedef uint32_t Fill __attribute__((vector_size(4 * FILL_WORDS), aligned(4), may_alias));

static const ScRuns no_runs;

static uint32_t count_runs_before(const ScRuns *runs, uint32_t position)
{
    uint32_t low = 0;
    for (uint32_t left = runs->count; left > 0; left /= 2)
        low += runs->items[low + left / 2].start < position ? left - left / 2 : 0;
    return low;
}

static uint32_t word_before(const ScRuns *runs, uint32_t run)
{
    return run > 0 ? runs->items[run - 1].word : 0;
}

/* Writes up to FILL_WORDS too many. */
static void expand(const ScRuns *runs, uint32_t first, uint32_t end, uint32_t *words)
{
    uint32_t next = count_runs_before(runs, first + 1);
    for (uint32_t at = first; at < end; next++) {
        const Fill fill = (Fill){0} + word_before(runs, next);
        uint32_t run_end = next < runs->count ? MIN(runs->items[next].start, end) : end;
        for (; at < run_end; at += FILL_WORDS)
            *(Fill *)(words + at - first) = fill;
        at = run_end;
    }
}

uint32_t sc_runs_length(const ScRuns *runs)
{
    if (runs == NULL)
        return 0;
    const Run last = runs->items[runs->count - 1];
    return last.word != 0 ? SC_RUNS_PIECE_BYTES : 4 * last.start;
}

void sc_runs_read(const ScRuns *runs, uint32_t offset, void *to, uint32_t bytes)
{
    uint32_t words[PIECE_WORDS + FILL_WORDS];
    expand(runs != NULL ? runs : &no_runs, offset / 4, (offset + bytes + 3) / 4, words);
    memcpy(to, (uint8_t *)words + offset % 4, bytes);
}

/* Replaces the runs from `first` up to `end`. */
static ScRuns *splice(ScRuns *runs, uint32_t first, uint32_t end, const Run *items, uint32_t count)
{
    const ScRuns old = runs != NULL ? *runs : no_runs;
    uint32_t total = old.count - (end - first) + count;
    if (total == 0) {
        g_free(runs);
        return NULL;
    }
    if (runs == NULL || total > old.capacity) {
        /* What is written whole gets no spare room. */
        uint32_t capacity = MAX(total, old.capacity + old.capacity / 4U + 4);
        runs = g_realloc(runs, sizeof *runs + capacity * sizeof(Run));
        runs->capacity = (uint16_t)capacity;
    }
    if (first + count != end)
        memmove(runs->items + first + count, runs->items + end, (old.count - end) * sizeof(Run));
    memcpy(runs->items + first, items, count * sizeof(Run));
    runs->count = (uint16_t)total;
    return runs;
}

bool sc_runs_write(ScRuns **runs, uint32_t offset, const void *from, uint32_t bytes)
{
    const ScRuns *old = *runs != NULL ? *runs : &no_runs;
    const uint32_t first = offset / 4, end = (offset + bytes + 3) / 4;
    uint32_t words[PIECE_WORDS + FILL_WORDS];
    if ((offset | bytes) % 4 != 0)
        expand(old, first, end, words);
    memcpy((uint8_t *)words + offset % 4, from, bytes);

    /* The word that follows is coded again, as it may now start a run, or no longer. */
    uint32_t first_run = count_runs_before(old, first), end_run = first_run;
    while (end_run < old->count && old->items[end_run].start <= end)
        end_run++;
    words[end - first] = word_before(old, end_run);

    Run items[PIECE_WORDS];
    uint32_t count = 0, previous = word_before(old, first_run);
    for (uint32_t at = first; at < MIN(end + 1, PIECE_WORDS); at++) {
        items[count] = (Run){(uint16_t)at, words[at - first]};
        count += words[at - first] != previous;
        previous = words[at - first];
    }
    if (old->count - (end_run - first_run) + count > MAX_RUNS)
        return false;
    if (count > 0 || first_run != end_run)
        *runs = splice(*runs, first_run, end_run, items, count);
    return true;
}
