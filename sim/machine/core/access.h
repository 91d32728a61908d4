/* Loads and stores: their bounds, their bank conflicts, and a load's wait for earlier stores. The
 * functions that take a unit may end its block early, and leave the new one in unit->block. */
#pragma once

#include "sim/machine/core/unit.h"

/* Checks and times any load or store. Returns false after a fault. */
bool sc_access(ScUnit *unit, const ScOp *op);

/* Delays the load `op` until the stores to its bytes are done. With `in_order` it needs LANES words
 * a cycle from `start` on, and otherwise all of them at once. */
void sc_await_stores(ScUnit *unit, const ScOp *op, uint32_t start, uint32_t end, bool in_order);

/* Returns the place for the next store. */
uint32_t sc_store_queue_grow(ScStoreQueue *queue);

/* When it is false, a load inside its buffer need not call sc_await_stores. */
static inline bool sc_stores_under_way(const ScStoreQueue *queue, const ScOp *load)
{
    return queue->area_done[load->load_area] > queue->clock;
}

static inline void sc_store_queue_add(ScStoreQueue *queue, ScBlock *block, const ScOp *store,
                                      uint32_t start, uint32_t end, bool in_order)
{
    const ScStep *step = sc_block_step(block, store);
    uint32_t place = (queue->newest + 1) & queue->ring_mask;
    if (G_UNLIKELY(queue->ring[place].done > queue->clock + step->issue))
        place = sc_store_queue_grow(queue);
    int64_t done = queue->clock + step->stored;
    int64_t all_done = MAX(queue->all_done, done);
    queue->ring[place] = (ScPendingStore){done, all_done, start, end, in_order};
    queue->newest = place;
    queue->area_done[store->store_area] = queue->all_done = all_done;
}

static inline bool sc_inside_buffer(const ScOp *op, uint64_t address, uint64_t bytes)
{
    uint64_t offset = address - op->buffer_start;
    return offset <= op->buffer_bytes && offset + bytes <= op->buffer_bytes;
}

/* Adds a block's cycles and counts to its unit. */
static inline void sc_end_block(ScUnit *unit, ScStoreQueue *queue, ScBlock *block)
{
    block->executions++;
    queue->clock += block->cycles;
    unit->cycle += block->cycles;
    unit->cycles[SC_CAUSE_BUSY] += block->cycles - block->operand_cycles;
    unit->cycles[SC_CAUSE_OPERAND] += block->operand_cycles;
    unit->issues.per_slot += block->issues.per_slot;
    unit->issues.instructions += block->issues.instructions;
}
