/* The order that a run of instructions must keep, and the issue slots that each one takes. */
#pragma once

#include "isa/backend/graph.h"

/* Instruction `to` may issue no sooner than `latency` cycles after `from`. */
typedef struct {
    int from, to, latency;
    bool is_carried; /* `to` is of the loop's next round */
} Dependence;

/* A GArray of Dependence, ordered by `from`. If `is_carried` is not NULL, the code is the body of a
 * parallel loop, and it says which registers pass from one round to the next. */
GArray *sc_dependences(const Graph *graph, Instruction *code, int count, const bool *is_carried);

/* Whether memory accesses must stay on their side of it, as with a stream or a wait. */
bool sc_is_barrier(const Instruction *instruction);

enum { SLOT_KINDS = SC_SLOT_ALL + 1 };

/* Which slots are taken, cycle by cycle. With a period, cycle c is also cycle c + period. */
typedef struct {
    const ScIssueModel *model;
    int period;
    GArray *taken; /* of int[SLOT_KINDS] */
} Reservations;

Reservations sc_reservations_new(const ScIssueModel *model, int period);
void sc_reservations_clear(Reservations *reservations);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reservations, sc_reservations_clear)

bool sc_slot_is_free(Reservations *reservations, const Instruction *instruction, int cycle);
void sc_reserve_slot(Reservations *reservations, const Instruction *instruction, int cycle);

/* The fewest cycles in which the slots can take all of the code. */
int sc_issue_bound(const ScIssueModel *model, const Instruction *code, int count);
