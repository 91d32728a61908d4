/* Every combination of some variations. A point that fails is a result like any other. */
#pragma once

#include "sim/explore/search/explorer.h"
#include "sim/explore/search/variation.h"

typedef struct {
    GPtrArray *variations; /* of ScVariation */
    ScDepth depth;
    int64_t count;
    ScPoint *points;      /* in grid order: the last variation changes fastest */
    ScWorkload *workload; /* of one of the points */
    GPtrArray *inputs;    /* of char *: the paths and globs that any point reads */
    double anchor_scale;  /* a measured step time over the simulated one; 0 without one */
    ScExplorer *explorer;
} ScSweep;

/* `variations` are as for --vary. Runs nothing. Refuses a sweep that is too large, or in which no
 * point is a valid workload, as when a key is mistyped. */
ScSweep *sc_sweep_new(const ScExploration *exploration, const char *const *variations,
                      ScDepth depth, GError **error);
void sc_sweep_free(ScSweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScSweep, sc_sweep_free)

static inline const ScVariation *sc_sweep_variation(const ScSweep *sweep, guint axis)
{
    return sweep->variations->pdata[axis];
}

/* The value that a variation has at a point. */
const char *sc_sweep_value(const ScSweep *sweep, int64_t point, guint axis);

/* Evaluates the listed points. `finished` is called after each, from any thread. */
void sc_sweep_run(ScSweep *sweep, const int64_t *points, int64_t count,
                  void (*finished)(void *data, int64_t index, const ScPoint *point), void *data);

/* Which of `ranks` processes takes the point at `position` in a list. */
int sc_sweep_rank_of(int64_t position, int ranks);

/* Fails if all points were bad input for the same reason, which then is not theirs. */
bool sc_sweep_check(const ScSweep *sweep, GError **error);

/* Of char *: variations of a limit that no stack took up. */
GPtrArray *sc_sweep_warnings(const ScSweep *sweep);

/* The fastest point that drops nothing, or -1. If the batch varies, by samples per second. */
int64_t sc_sweep_best(const ScSweep *sweep);
