/* Vector instructions whose elements meet: masks, scans and sorts. */
#include <math.h>
#include <string.h>

#include "sim/machine/core/vector.h"
#include "sim/machine/state.h"

static size_t lanes_of(const ScUnit *tile)
{
    return (size_t)tile->core->machine->config.lanes;
}

static bool combine_masks(ScUnit *tile, const ScOp *op)
{
    ScMask a = tile->m[op->reg[1]];
    ScMask b = tile->m[op->reg[2]];
    for (size_t i = 0; i < G_N_ELEMENTS(a.words); i++)
        a.words[i] = op->opcode == SC_OP_MAND  ? a.words[i] & b.words[i]
                     : op->opcode == SC_OP_MOR ? a.words[i] | b.words[i]
                                               : ~a.words[i];
    tile->m[op->reg[0]] = sc_mask_within(tile, a);
    return true;
}

bool sc_masked_arithmetic(ScUnit *tile, const ScOp *op)
{
    ScVector result;
    sc_run_loop(tile, op, &result);
    sc_copy_masked(tile, op, sc_vector_operand(tile, op, 0)->u, result.u);
    return true;
}

static bool mfirst(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_mask_operand(tile, op, 1);
    uint64_t first = tile->vl;
    for (size_t word = G_N_ELEMENTS(mask.words); word-- > 0;)
        if (mask.words[word] != 0)
            first = 64 * word + (uint64_t)__builtin_ctzll(mask.words[word]);
    tile->r[op->reg[0]] = first;
    return true;
}

static bool vget(ScUnit *tile, const ScOp *op)
{
    if (!sc_unit_check_number(tile, op, 2, "element", 0, SC_MAX_VECTOR_LENGTH))
        return false;
    tile->r[op->reg[0]] =
        (uint64_t)(int64_t)sc_vector_operand(tile, op, 1)->i[sc_operand(tile, op, 2)];
    return true;
}

static bool vrev(ScUnit *tile, const ScOp *op)
{
    ScVector source = *sc_vector_operand(tile, op, 1);
    for (size_t first = 0; first < tile->vl; first += lanes_of(tile)) {
        size_t end = MIN(first + lanes_of(tile), tile->vl);
        for (size_t i = first; i < end; i++)
            sc_vector_operand(tile, op, 0)->u[i] = source.u[first + end - 1 - i];
    }
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `member` names one. */
#define SCAN(name, member, start, expression)                                                      \
    static bool name(ScUnit *tile, const ScOp *op)                                                 \
    {                                                                                              \
        ScMask mask = sc_enabled(tile, op);                                                        \
        ScVector *result = sc_vector_operand(tile, op, 0);                                         \
        const ScVector *source = sc_vector_operand(tile, op, 1);                                   \
        __auto_type total = (start);                                                               \
        for (size_t n = 0, length = tile->vl; n < length; n++) {                                   \
            __auto_type next = source->member[n];                                                  \
            total = sc_mask_has(mask, n) ? (expression) : total;                                   \
            result->member[n] = total;                                                             \
        }                                                                                          \
        return true;                                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
SCAN(vscan_add, u, 0U, total + next)
SCAN(vscan_max, i, INT32_MIN, MAX(total, next))
SCAN(vscan_fadd, f, 0.0F, total + next)
SCAN(vscan_fmax, f, -INFINITY, next > total ? next : total)

static bool vdupcount(ScUnit *tile, const ScOp *op)
/* clang-format on */
{
    ScMask mask = sc_enabled(tile, op);
    ScMask last = mask;
    const uint32_t *values = sc_vector_operand(tile, op, 2)->u;
    uint32_t counts[SC_MAX_VECTOR_LENGTH];
    for (size_t i = 0; i < tile->vl; i++) {
        counts[i] = sc_mask_has(mask, i);
        for (size_t j = i, first = i & ~(lanes_of(tile) - 1); counts[i] != 0 && j-- > first;) {
            if (values[j] == values[i] && counts[j] != 0) {
                counts[i] = counts[j] + 1;
                last.words[j / 64] &= ~(UINT64_C(1) << j % 64);
                break;
            }
        }
    }
    memcpy(sc_vector_operand(tile, op, 0)->u, counts, tile->vl * sizeof *counts);
    tile->m[op->reg[1]] = last;
    return true;
}

static bool vsort(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_enabled(tile, op);
    ScVector keys = *sc_vector_operand(tile, op, 2);
    ScVector payloads = *sc_vector_operand(tile, op, 3);
    int64_t order[SC_MAX_VECTOR_LENGTH];
    for (size_t i = 0; i < tile->vl; i++)
        order[i] = !sc_mask_has(mask, i)       ? INT64_MAX
                   : op->opcode == SC_OP_VSORT ? keys.i[i]
                                               : -(int64_t)keys.i[i];
    for (size_t i = 0; i < tile->vl; i++) {
        size_t first = i & ~(lanes_of(tile) - 1);
        size_t place = first;
        for (size_t j = first; j < MIN(first + lanes_of(tile), tile->vl); j++)
            place += order[j] < order[i] || (order[j] == order[i] && j < i);
        sc_vector_operand(tile, op, 0)->u[place] = keys.u[i];
        sc_vector_operand(tile, op, 1)->u[place] = payloads.u[i];
    }
    return true;
}

static bool vexpand(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_mask_operand(tile, op, 2);
    const uint32_t *from =
        (const uint32_t *)sc_unit_bytes(tile, op, 1, 4 * (uint64_t)sc_mask_count(mask), 4);
    if (from == NULL)
        return false;
    SC_FOR_ENABLED (i, mask)
        sc_vector_operand(tile, op, 0)->u[i] = *from++;
    return true;
}

const ScVectorFunction sc_cross_lane_functions[SC_OP_COUNT] = {
    [SC_OP_MAND] = combine_masks,    [SC_OP_MOR] = combine_masks,   [SC_OP_MNOT] = combine_masks,
    [SC_OP_MFIRST] = mfirst,         [SC_OP_VGET] = vget,           [SC_OP_VREV] = vrev,
    [SC_OP_VSCAN_ADD] = vscan_add,   [SC_OP_VSCAN_MAX] = vscan_max, [SC_OP_VSCAN_FADD] = vscan_fadd,
    [SC_OP_VSCAN_FMAX] = vscan_fmax, [SC_OP_VDUPCOUNT] = vdupcount, [SC_OP_VSORT] = vsort,
    [SC_OP_VSORT_DOWN] = vsort,      [SC_OP_VEXPAND] = vexpand,
};
