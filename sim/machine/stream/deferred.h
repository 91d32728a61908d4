/* Running ahead. In a program without races, no value depends on when a stream finishes. So a unit
 * can move each stream's data at once and go on past its waits, until it needs another unit. The
 * streams and waits that it passed go into its deferred queue. That is then replayed against the
 * chip's clock, and gives the same events at the same times. The point is speed: the unit's SPMEM
 * stays in the host's cache, which it would not if all tiles took turns at every wait. */
#pragma once

#include "sim/machine/core/unit.h"

/* How long a unit's queue may get on a machine of so many tiles. */
uint32_t sc_deferred_bytes(uint64_t tiles);

/* Whether the unit can run past this instruction. */
bool sc_deferred_takes(const ScUnit *unit, const ScOp *op);

/* False after a fault. */
bool sc_deferred_add(ScUnit *unit, const ScOp *op);

/* Parks the program at the unit's instruction, and starts to replay the queue. Returns whether that
 * has all been done. If not, the unit is blocked at one of its entries. */
bool sc_deferred_close(ScUnit *unit);
