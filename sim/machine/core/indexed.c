/* Loads and stores whose every element has an SPMEM address of its own, and their bank conflicts.
 */
#include <string.h>

#include "sim/machine/core/vector.h"
#include "sim/machine/state.h"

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

static bool check_each(ScUnit *tile, const ScOp *op, int operand, ScMask mask)
{
    const int32_t *indices = sc_vector_operand(tile, op, operand + 1)->i;
    SC_FOR_ENABLED (i, mask) {
        uint64_t address = sc_operand(tile, op, operand) + 4 * (uint64_t)(int64_t)indices[i];
        if (address > tile->memory_bytes - 4 || address % 4 != 0)
            return sc_unit_bad_address(tile, op, operand, address, 4);
    }
    return true;
}

/* Finds each element's word of SPMEM, and charges the conflicts of those that are enabled. */
static bool find_words(ScUnit *tile, const ScOp *op, int operand, ScMask mask, uint32_t *words)
{
    const ScMachineConfig *config = &tile->core->machine->config;
    const uint32_t *indices = sc_vector_operand(tile, op, operand + 1)->u;
    uint64_t base = sc_operand(tile, op, operand);
    uint32_t bank_bits = (uint32_t)config->tile.spmem_banks - 1;
    uint32_t lanes = (uint32_t)config->lanes;
    uint32_t length = tile->vl;
    uint32_t index_bits = 0;
    Banks banks;
#pragma omp simd reduction(| : index_bits)
    for (uint32_t i = 0; i < length; i++) {
        words[i] = (uint32_t)(base / 4) + indices[i];
        index_bits |= indices[i];
    }
#pragma omp simd
    for (uint32_t i = 0; i < length; i++)
        banks.tags[i] = (uint8_t)((words[i] & bank_bits) | ((i & lanes) != 0 ? ODD_ISSUE : 0));
    memset(&banks.tags[length], DISABLED, MAX_LANES + sizeof(Bytes));

    bool surely_inside = base % 4 == 0 && base < tile->memory_bytes &&
                         base + 4 * (uint64_t)index_bits <= tile->memory_bytes - 4;
    if (!surely_inside && !check_each(tile, op, operand, mask))
        return false;
    for (uint32_t i = 0; op->mask != SC_NO_MASK && i < length; i++)
        banks.tags[i] |= sc_mask_has(mask, i) ? 0 : DISABLED;
    sc_unit_stall(tile, count_conflicts(&banks, length, lanes), SC_CAUSE_BANK_CONFLICT);
    return true;
}

bool sc_indexed_access(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_enabled(tile, op);
    uint32_t words[SC_MAX_VECTOR_LENGTH];
    if (!find_words(tile, op, op->opcode == SC_OP_VLDX ? 1 : 0, mask, words))
        return false;
    if (op->payload == SC_PAYLOAD_SKIP)
        return true;
    uint32_t *memory = (uint32_t *)tile->memory;
    if (op->opcode == SC_OP_VLDX) {
        ScVector *result = sc_vector_operand(tile, op, 0);
        SC_FOR_ENABLED (i, mask)
            result->u[i] = memory[words[i]];
        return true;
    }

    ScVector spare;
    const ScVector *values = sc_vector_source(tile, op, 2, &spare);
    if (op->opcode == SC_OP_VSTX) {
        SC_FOR_ENABLED (i, mask)
            memory[words[i]] = values->u[i];
    } else if (op->opcode == SC_OP_VSTX_ADD) {
        SC_FOR_ENABLED (i, mask)
            memory[words[i]] += values->u[i];
    } else {
        SC_FOR_ENABLED (i, mask)
            ((float *)memory)[words[i]] += values->f[i];
    }
    return true;
}
