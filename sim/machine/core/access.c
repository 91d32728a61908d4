#include "sim/machine/core/access.h"

#include "sim/machine/core/vector.h"

enum { MIN_LANES = 4, MAX_LANES = 32, ODD_ISSUE = 64, DISABLED = 128 };

typedef uint8_t Bytes __attribute__((vector_size(16), aligned(1)));

/* Each element's bank, tagged so that it equals those of its own issue alone. */
typedef struct {
    uint8_t tags[SC_MAX_VECTOR_LENGTH + MAX_LANES + sizeof(Bytes)];
} Banks;

/* An issue is repeated until its busiest bank is through. */
static uint64_t count_conflicts(const Banks *banks, size_t length, size_t lanes)
{
    uint8_t later_uses[SC_MAX_VECTOR_LENGTH];
    for (size_t first = 0; first < length; first += sizeof(Bytes)) {
        Bytes these = *(const Bytes *)&banks->tags[first];
        Bytes count = {0};
        for (size_t distance = 1; distance < lanes; distance++)
            count -= (Bytes)(these == *(const Bytes *)&banks->tags[first + distance]);
        *(Bytes *)&later_uses[first] = count & (Bytes)(these < DISABLED);
    }
    uint64_t conflicts = 0;
    for (size_t first = 0; first < length; first += lanes) {
        uint8_t most = 0;
        for (size_t i = first, end = MIN(first + lanes, length); i < end; i += MIN_LANES)
            most = MAX(most, MAX(MAX(later_uses[i], later_uses[i + 1]),
                                 MAX(later_uses[i + 2], later_uses[i + 3])));
        conflicts += most;
    }
    return conflicts;
}

uint32_t sc_store_queue_grow(ScStoreQueue *queue)
{
    uint32_t size = queue->ring_mask + 1;
    ScPendingStore *ring = g_new0(ScPendingStore, 2 * (size_t)size);
    for (uint32_t i = 0; i < size; i++)
        ring[i] = queue->ring[(queue->newest + 1 + i) & queue->ring_mask];
    g_free(queue->ring);
    queue->ring = ring;
    queue->ring_mask = 2 * size - 1;
    return size;
}

/* How many cycles before a store is done a load of some of its bytes may start. The store writes,
 * and the load reads, 2^shift bytes a cycle. */
static int64_t head_start(const ScPendingStore *store, uint32_t start, uint32_t end, bool in_order,
                          int shift)
{
    uint32_t first = MAX(start, store->start);
    uint32_t last = MIN(end, store->end) - 1;
    if (!store->in_order)
        return in_order ? (first - start) >> shift : 0;
    uint32_t last_issue = (store->end - 1 - store->start) >> shift;
    if (!in_order)
        return last_issue - ((last - store->start) >> shift);
    /* The least is at the first byte, or at the first of the store's next issue. */
    uint32_t issue = (first - store->start) >> shift;
    uint32_t next = store->start + ((issue + 1) << shift);
    bool next_is_less = next <= last && (next - start) >> shift == (first - start) >> shift;
    return last_issue - issue + ((first - start) >> shift) - next_is_less;
}

/* Goes on from the end of a block that stops just before `op`. */
static void continue_after(ScUnit *unit, ScBlock *block, const ScOp *op, int32_t earliest)
{
    sc_end_block(unit, &unit->code->stores, block);
    if (block->next[false] == NULL || block->next[false]->earliest != earliest)
        block->next[false] =
            sc_code_block(unit->code, op, block->repeats, block->after[false], earliest);
    unit->block = block->next[false];
}

static G_GNUC_NO_INLINE void await_any_stores(ScUnit *unit, const ScOp *op, uint32_t start,
                                              uint32_t end, bool in_order)
{
    const ScStoreQueue *queue = &unit->code->stores;
    if (op->number - unit->block->start == unit->block->length)
        continue_after(unit, unit->block, op, 0);
    int64_t now = queue->clock + sc_block_step(unit->block, op)->issue;
    int64_t ready = now;
    int shift = __builtin_ctz(4 * unit->lanes);
    for (uint32_t age = 0; age <= queue->ring_mask; age++) {
        const ScPendingStore *store = &queue->ring[(queue->newest - age) & queue->ring_mask];
        if (store->all_done <= ready)
            break;
        if (MAX(start, store->start) < MIN(end, store->end))
            ready = MAX(ready, store->done - head_start(store, start, end, in_order, shift));
    }
    if (ready == now)
        return;
    ScBlock *prefix = sc_code_prefix(unit->code, unit->block, op->number - unit->block->start);
    continue_after(unit, prefix, op, (int32_t)(ready - queue->clock - prefix->cycles));
}

/* Most loads need look no further than the newest store: it is elsewhere, or far enough ahead. */
void sc_await_stores(ScUnit *unit, const ScOp *op, uint32_t start, uint32_t end, bool in_order)
{
    const ScStoreQueue *queue = &unit->code->stores;
    if (op->load_area != SC_SPLIT_AREA) {
        int64_t now = queue->clock + sc_block_step(unit->block, op)->issue;
        const ScPendingStore *newest = &queue->ring[queue->newest];
        if (queue->ring[(queue->newest - 1) & queue->ring_mask].all_done <= now &&
            (start >= newest->end || end <= newest->start ||
             (start == newest->start && in_order && newest->in_order &&
              (newest->done - now) * 4 * unit->lanes < newest->end - start)))
            return;
    }
    await_any_stores(unit, op, start, end, in_order);
}

static void put_in_order(ScUnit *unit, const ScOp *op, uint64_t address, uint64_t bytes)
{
    ScStoreQueue *queue = &unit->code->stores;
    bool in_order = op->layout == SC_LAYOUT_CONSECUTIVE;
    bool inside = sc_inside_buffer(op, address, bytes);
    uint32_t end = (uint32_t)(address + bytes);
    if (op->loads && (!inside || sc_stores_under_way(queue, op)))
        sc_await_stores(unit, op, (uint32_t)address, end, in_order);
    if (op->stores)
        sc_store_queue_add(queue, unit->block, op, (uint32_t)address, end, in_order);
    for (uint32_t area = 0; op->stores && !inside && area < unit->code->program->buffer_count;
         area++)
        queue->area_done[area] = queue->all_done;
}

static int address_operand(const ScOp *op)
{
    return op->stores ? 0 : 1;
}

static bool check(ScUnit *unit, const ScOp *op, uint64_t address, uint64_t bytes)
{
    if (address > unit->memory_bytes || bytes > unit->memory_bytes - address ||
        address % MIN(op->element_bytes, 4) != 0)
        return sc_unit_bad_address(unit, op, address_operand(op), address, bytes);
    return sc_unit_check_bounds(unit, op, address_operand(op), address, bytes, op->stores);
}

/* A mask may be payload, which --timing-only does not have, so time is taken as if all elements
 * were enabled. */
static bool access_consecutive(ScUnit *unit, const ScOp *op)
{
    bool is_scalar = op->max_repeats == 0;
    uint64_t address = sc_operand(unit, op, address_operand(op));
    uint32_t bytes = op->element_bytes * (is_scalar ? 1 : unit->vl);
    if (!sc_inside_buffer(op, address, bytes) || address % 4 != 0) {
        uint32_t used = bytes;
        if (op->mask != SC_NO_MASK) {
            ScMask mask = op->payload == SC_PAYLOAD_SKIP ? (ScMask){0} : sc_enabled(unit, op);
            used = op->element_bytes * (op->layout == SC_LAYOUT_COMPRESSED ? sc_mask_count(mask)
                                                                           : sc_mask_extent(mask));
        }
        if (!check(unit, op, address, used))
            return false;
    }
    put_in_order(unit, op, address, bytes);
    uint32_t banks = (uint32_t)unit->code->tile->spmem_banks;
    if (banks < unit->lanes && !is_scalar) {
        uint32_t words = (bytes + 3) / 4;
        sc_unit_hold(unit, op,
                     (words + banks - 1) / banks - (words + unit->lanes - 1) / unit->lanes,
                     SC_CAUSE_BANK_CONFLICT);
    }
    return true;
}

static void charge_conflicts(ScUnit *tile, const ScOp *op, uint32_t base, const uint32_t *indices,
                             ScMask mask)
{
    uint32_t bank_bits = (uint32_t)tile->code->tile->spmem_banks - 1;
    uint32_t lanes = tile->lanes;
    uint32_t length = tile->vl;
    Banks banks;
#pragma omp simd
    for (uint32_t i = 0; i < length; i++)
        banks.tags[i] =
            (uint8_t)(((base + indices[i]) & bank_bits) | ((i & lanes) != 0 ? ODD_ISSUE : 0));
    memset(&banks.tags[length], DISABLED, MAX_LANES + sizeof(Bytes));
    for (uint32_t i = 0; op->mask != SC_NO_MASK && i < length; i++)
        banks.tags[i] |= sc_mask_has(mask, i) ? 0 : DISABLED;
    sc_unit_hold(tile, op, count_conflicts(&banks, length, lanes), SC_CAUSE_BANK_CONFLICT);
}

/* Additions to one word wait for each other, within an issue and from one issue to the next. */
static void charge_repeated_additions(ScUnit *tile, const ScOp *op, const uint32_t *indices,
                                      ScMask mask)
{
    uint64_t wait =
        (uint64_t)sc_latency_cycles(tile->code->tile, sc_op_info(op->opcode)->latency) - 1;
    for (uint32_t first = 0; wait > 0 && first < tile->vl; first += tile->lanes) {
        uint64_t most = 0;
        for (uint32_t i = first; i < first + tile->lanes; i++) {
            uint64_t in_this_issue = 0;
            bool in_last_issue = false;
            for (uint32_t j = first - MIN(first, tile->lanes); sc_mask_has(mask, i) && j < i; j++) {
                bool same = indices[j] == indices[i] && sc_mask_has(mask, j);
                in_this_issue += same && j >= first;
                in_last_issue |= same && j < first;
            }
            most = MAX(most, in_this_issue + in_last_issue);
        }
        sc_unit_hold(tile, op, most * wait, SC_CAUSE_OPERAND);
    }
}

static bool access_indexed(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_enabled(tile, op);
    const ScVector *indices = sc_vector_operand(tile, op, address_operand(op) + 1);
    uint64_t base = sc_operand(tile, op, address_operand(op));
    int32_t least = INT32_MAX;
    int32_t most = INT32_MIN;
    if (op->mask == SC_NO_MASK) {
#pragma omp simd reduction(min : least) reduction(max : most)
        for (uint32_t i = 0; i < tile->vl; i++) {
            least = MIN(least, indices->i[i]);
            most = MAX(most, indices->i[i]);
        }
    } else {
        SC_FOR_ENABLED (i, mask) {
            least = MIN(least, indices->i[i]);
            most = MAX(most, indices->i[i]);
        }
    }
    uint64_t address = base + 4 * (uint64_t)(int64_t)least;
    uint64_t bytes = least <= most ? 4 * (uint64_t)((int64_t)most - least + 1) : 0;
    if (!sc_inside_buffer(op, address, bytes) || address % 4 != 0) {
        SC_FOR_ENABLED (i, mask)
            if (!check(tile, op, base + 4 * (uint64_t)(int64_t)indices->i[i], 4))
                return false;
    }
    put_in_order(tile, op, address, bytes);
    charge_conflicts(tile, op, (uint32_t)(base / 4), indices->u, mask);
    if (op->loads && op->stores)
        charge_repeated_additions(tile, op, indices->u, mask);
    return true;
}

bool sc_access(ScUnit *unit, const ScOp *op)
{
    return op->layout == SC_LAYOUT_INDEXED ? access_indexed(unit, op)
                                           : access_consecutive(unit, op);
}
