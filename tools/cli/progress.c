/* One line on a terminal, rewritten in place. */
#include <unistd.h>

#include "sim/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/ranks.h"

enum { QUIET_US = 500000, INTERVAL_US = 200000 };

static GMutex lock;
static gint64 started_us, next_us;
static bool shown;

static void show(const char *unit, int64_t done, int64_t total, double elapsed_seconds)
{
    fprintf(stderr, "\r%s %s", unit, sc_grouped(done).text);
    if (total > 0)
        fprintf(stderr, " of %s", sc_grouped(total).text);
    if (done > 0 && total > done)
        fprintf(stderr, ", about %.0f s left",
                elapsed_seconds * (double)(total - done) / (double)done + 0.5);
    fputs("\033[K", stderr);
    shown = true;
}

void sc_progress(const char *unit, int64_t done, int64_t total)
{
    if (!g_mutex_trylock(&lock))
        return;
    gint64 now_us = g_get_monotonic_time();
    if (started_us == 0) {
        started_us = now_us;
        next_us = sc_ranks_rank() == 0 && isatty(STDERR_FILENO) ? now_us + QUIET_US : G_MAXINT64;
    }
    if (now_us >= next_us) {
        next_us = now_us + INTERVAL_US;
        show(unit, done, total, (double)(now_us - started_us) / G_USEC_PER_SEC);
    }
    g_mutex_unlock(&lock);
}

void sc_progress_clear(void)
{
    g_mutex_lock(&lock);
    if (shown)
        fputs("\r\033[K", stderr);
    shown = false;
    started_us = 0;
    g_mutex_unlock(&lock);
}
