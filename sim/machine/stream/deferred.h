/* Running ahead. In a program without races, no value depends on when a stream finishes. So a unit
 * can move each stream's data itself and go on past its waits, until it meets another unit. What
 * it passed goes on its agenda, which is then worked off against the chip's clock, giving the same
 * events at the same times. The unit's SPMEM stays in the host's cache meanwhile, which it would
 * not if all tiles took turns at every wait. */
#pragma once

#include "sim/machine/core/code.h"

typedef struct {
    uint8_t *bytes;
    uint32_t next, end, capacity;
    uint64_t load; /* its bytes, and a share of those that it has posted to other processes */
    uint64_t start_cycle, last_cycle; /* the unit's clock at the first and the last entry */
    uint64_t cycles_after;            /* from the last entry to `parked` */
    const ScOp *parked;               /* where the program goes on */
} ScDeferred;

/* How long an agenda may get on a machine of so many tiles. */
uint32_t sc_deferred_bytes(uint64_t tiles);

static inline bool sc_deferred_is_empty(const ScDeferred *agenda)
{
    return agenda->next == agenda->end;
}

/* Whether the unit can run past this instruction. */
bool sc_deferred_takes(const ScUnit *unit, const ScOp *op);

/* False after a fault. */
bool sc_deferred_add(ScUnit *unit, const ScOp *op);

/* Parks the program at the unit's instruction, and starts on the agenda. Both return whether it has
 * all been done. If not, the unit is blocked at one of its entries. */
bool sc_deferred_close(ScUnit *unit);
bool sc_deferred_work_off(ScUnit *unit);
