/* Searches limits, groupings, placements and minibatching for the fastest step that fits and drops
 * no more than it may. Every candidate is simulated on all of the data. */
#pragma once

#include "sim/explore/search/explorer.h"

typedef enum {
    SC_KEEP_STACKING = 1 << 0,
    SC_KEEP_PLACEMENT = 1 << 1,
    SC_KEEP_MINIBATCHING = 1 << 2,
    SC_KEEP_OPERAND = 1 << 3,
} ScKeep;

typedef struct {
    double max_dropped_share; /* of the lookups */
    int64_t horizon;          /* batches that the limits should hold for; 0: this data alone */
    double headroom;          /* the least that limits lie above the need: 0.2 is 20% */
    unsigned keep;            /* of ScKeep: what must stay as it is */
    bool any_setting;         /* also try those that no real library has */
    int64_t max_groupings;    /* to try; 0 for a number that suits the size of the data */
    const atomic_bool *stop;  /* once set, the search ends with the best so far; may be NULL */
} ScTuneRequest;

typedef struct {
    ScWorkload *workload;
    ScStacks *stacks; /* limits that are `auto` stay so */
    ScPoint point;
} ScTuned;

typedef struct {
    ScTuneRequest request;
    ScTuned before, after;
    char **changes;       /* KEY=VALUE, from before to after; empty if none is worth making */
    bool lacked_headroom; /* the limits before were `auto`, or too low for the horizon */
    ScPoint unmoved;      /* the best with no table placed anew; done only if `after` moves some */
    ScPoint pipelined;    /* `after` with pipelining; done only if that is off, and would gain */
    int64_t runs, groupings;
    bool exhausted;   /* the search stopped at max_groupings */
    bool interrupted; /* by `stop` */
} ScTuning;

/* If nothing runs, it fails with the error of the workload as it is. */
ScTuning *sc_tune(const ScExploration *exploration, const ScTuneRequest *request, GError **error);
void sc_tuning_free(ScTuning *tuning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScTuning, sc_tuning_free)
