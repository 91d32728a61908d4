/* The bodies of vector instructions that are more than a loop over elements: masks, scans, sorts,
 * permutations, and loads and stores that choose their words. */
#include "sim/machine/core/vector.h"

#include "isa/floats.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments name members and operators. */

#define BODY(name)                                                                                 \
    static bool execute_##name(ScUnit *tile, const ScOp *op);                                      \
    const ScVectorBody sc_body_##name = {.function = execute_##name};                              \
    const ScVectorBody sc_avx2_body_##name = {.function = execute_##name};                         \
    static bool execute_##name(ScUnit *tile, const ScOp *op)

#define MASK_LOGIC(name, expression)                                                               \
    BODY(name)                                                                                     \
    {                                                                                              \
        ScMask result;                                                                             \
        for (size_t i = 0; i < G_N_ELEMENTS(result.words); i++) {                                  \
            uint64_t a = tile->m[op->reg[1]].words[i];                                             \
            uint64_t b G_GNUC_UNUSED = tile->m[op->reg[2]].words[i];                               \
            result.words[i] = (expression);                                                        \
        }                                                                                          \
        tile->m[op->reg[0]] = sc_mask_within(tile, result);                                        \
        return true;                                                                               \
    }

#define SCAN(name, member, start, expression)                                                      \
    BODY(name)                                                                                     \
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

/* `rank` is an integer that rises with `key`, in the order wanted. */
#define SORT(name, rank)                                                                           \
    BODY(name)                                                                                     \
    {                                                                                              \
        ScMask mask = sc_enabled(tile, op);                                                        \
        int64_t ranks[SC_MAX_VECTOR_LENGTH];                                                       \
        for (size_t n = 0; n < tile->vl; n++) {                                                    \
            ScWord key = {sc_vector_operand(tile, op, 2)->u[n]};                                   \
            ranks[n] = sc_mask_has(mask, n) ? (rank) : INT64_MAX;                                  \
        }                                                                                          \
        sort_by_rank(tile, op, ranks);                                                             \
        return true;                                                                               \
    }

#define COMPRESS(name, member, assign)                                                             \
    BODY(name)                                                                                     \
    {                                                                                              \
        ScMask mask = sc_enabled(tile, op);                                                        \
        ScWord *to = memory_at(tile, op, 0);                                                       \
        const ScVector *source = sc_vector_operand(tile, op, 1);                                   \
        SC_FOR_ENABLED (n, mask)                                                                   \
            (to++)->member assign source->member[n];                                               \
        return true;                                                                               \
    }

#define SCATTER(name, member, assign)                                                              \
    BODY(name)                                                                                     \
    {                                                                                              \
        ScMask mask = sc_enabled(tile, op);                                                        \
        ScVector spare;                                                                            \
        const ScVector *values = last_operand(tile, op, 2, &spare);                                \
        const uint32_t *indices = sc_vector_operand(tile, op, 1)->u;                               \
        uint32_t base = (uint32_t)(sc_operand(tile, op, 0) / 4);                                   \
        ScWord *memory = (ScWord *)tile->memory;                                                   \
        SC_FOR_ENABLED (n, mask)                                                                   \
            memory[base + indices[n]].member assign values->member[n];                             \
        return true;                                                                               \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *memory_at(const ScUnit *tile, const ScOp *op, int operand)
{
    return tile->memory + sc_operand(tile, op, operand);
}

/* An x or f operand. A scalar is spread over `spare`. */
static inline const ScVector *last_operand(const ScUnit *tile, const ScOp *op, int operand,
                                           ScVector *spare)
{
    if (op->last_is_vector)
        return sc_vector_operand(tile, op, operand);
    uint32_t value = (uint32_t)sc_operand(tile, op, operand);
    for (size_t i = 0, length = tile->vl; i < length; i++)
        spare->u[i] = value;
    return spare;
}

static inline bool write_enabled(const ScUnit *tile, const ScOp *op, const ScVector *result)
{
    ScMask mask = sc_enabled(tile, op);
    ScVector *destination = sc_vector_operand(tile, op, 0);
    SC_FOR_ENABLED (n, mask)
        destination->u[n] = result->u[n];
    return true;
}

static inline bool write_all(const ScUnit *tile, const ScOp *op, const ScVector *result)
{
    memcpy(sc_vector_operand(tile, op, 0), result, tile->vl * sizeof *result->u);
    return true;
}

/* The first element of the group of LANES that an element is in. */
static inline size_t group_of(const ScUnit *tile, size_t element)
{
    return element & ~(size_t)(tile->lanes - 1);
}

static inline size_t group_end(const ScUnit *tile, size_t element)
{
    return MIN(group_of(tile, element) + tile->lanes, tile->vl);
}

bool sc_masked_arithmetic(ScUnit *tile, const ScOp *op)
{
    ScVector result;
    sc_run_loop(tile, op, &result, sc_vector_operand(tile, op, 1));
    return write_enabled(tile, op, &result);
}

/* The memory past the last enabled element need not exist. */
bool sc_masked_load(ScUnit *tile, const ScOp *op)
{
    ScVector result;
    op->loop(&result, memory_at(tile, op, 1), NULL, 0, sc_mask_extent(sc_enabled(tile, op)));
    return write_enabled(tile, op, &result);
}

bool sc_masked_store(ScUnit *tile, const ScOp *op)
{
    ScMask mask = sc_enabled(tile, op);
    void *memory = memory_at(tile, op, 0);
    ScVector result;
    op->loop(&result, memory, sc_vector_operand(tile, op, 2), (uint32_t)sc_operand(tile, op, 2),
             sc_mask_extent(mask));
    SC_FOR_ENABLED (n, mask) {
        if (op->element_bytes == 2)
            ((uint16_t *)memory)[n] = ((const uint16_t *)&result)[n];
        else
            ((uint32_t *)memory)[n] = result.u[n];
    }
    return true;
}

BODY(VSEL)
{
    ScVector result;
    const ScVector *others = last_operand(tile, op, 3, &result);
    ScMask mask = tile->m[op->reg[1]];
    for (size_t n = 0; n < tile->vl; n++)
        result.u[n] = sc_mask_has(mask, n) ? sc_vector_operand(tile, op, 2)->u[n] : others->u[n];
    return write_all(tile, op, &result);
}

BODY(VFMA)
{
    ScVector result;
    const float *terms = sc_vector_operand(tile, op, 1)->f;
    const float *lefts = sc_vector_operand(tile, op, 2)->f;
    const float *rights = last_operand(tile, op, 3, &result)->f;
    for (size_t n = 0; n < tile->vl; n++)
        result.f[n] = sc_f32_canonical(fmaf(lefts[n], rights[n], terms[n]));
    return write_enabled(tile, op, &result);
}

BODY(MSET)
{
    tile->m[op->reg[0]] =
        sc_first_elements((uint64_t)CLAMP((int64_t)sc_operand(tile, op, 1), 0, (int64_t)tile->vl));
    return true;
}

BODY(MCOUNT)
{
    tile->r[op->reg[0]] = sc_mask_count(sc_enabled(tile, op));
    return true;
}

BODY(MFIRST)
{
    ScMask mask = sc_enabled(tile, op);
    uint64_t first = tile->vl;
    for (size_t word = G_N_ELEMENTS(mask.words); word-- > 0;)
        if (mask.words[word] != 0)
            first = 64 * word + (uint64_t)__builtin_ctzll(mask.words[word]);
    tile->r[op->reg[0]] = first;
    return true;
}

BODY(VGET)
{
    if (!sc_unit_check_number(tile, op, 2, "element", 0, SC_MAX_VECTOR_LENGTH))
        return false;
    tile->r[op->reg[0]] =
        (uint64_t)(int64_t)sc_vector_operand(tile, op, 1)->i[sc_operand(tile, op, 2)];
    return true;
}

BODY(VREV)
{
    ScVector result;
    for (size_t n = 0; n < tile->vl; n++)
        result.u[n] =
            sc_vector_operand(tile, op, 1)->u[group_of(tile, n) + group_end(tile, n) - 1 - n];
    return write_all(tile, op, &result);
}

BODY(VPERM)
{
    ScVector result;
    const uint32_t *lanes = last_operand(tile, op, 2, &result)->u;
    for (size_t n = 0; n < tile->vl; n++)
        result.u[n] =
            sc_vector_operand(tile, op, 1)->u[group_of(tile, n) + (lanes[n] & (tile->lanes - 1))];
    return write_all(tile, op, &result);
}

/* Moves the enabled elements of each group to its front, or back again. */
static bool pack_groups(ScUnit *tile, const ScOp *op, bool to_front)
{
    ScMask mask = sc_enabled(tile, op);
    ScVector result = {0};
    size_t packed = 0;
    SC_FOR_ENABLED (n, mask) {
        packed = MAX(packed, group_of(tile, n));
        result.u[to_front ? packed : n] = sc_vector_operand(tile, op, 1)->u[to_front ? n : packed];
        packed++;
    }
    return write_all(tile, op, &result);
}

BODY(VCOMPRESS_REG)
{
    return pack_groups(tile, op, true);
}

BODY(VEXPAND_REG)
{
    return pack_groups(tile, op, false);
}

BODY(VDUPCOUNT)
{
    ScMask mask = sc_enabled(tile, op);
    ScMask last = mask;
    const uint32_t *values = sc_vector_operand(tile, op, 2)->u;
    uint32_t counts[SC_MAX_VECTOR_LENGTH];
    for (size_t i = 0; i < tile->vl; i++) {
        counts[i] = sc_mask_has(mask, i);
        for (size_t j = i, first = group_of(tile, i); counts[i] != 0 && j-- > first;) {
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

static void sort_by_rank(ScUnit *tile, const ScOp *op, const int64_t *ranks)
{
    ScVector keys = *sc_vector_operand(tile, op, 2);
    ScVector payloads = *sc_vector_operand(tile, op, 3);
    for (size_t i = 0; i < tile->vl; i++) {
        size_t place = group_of(tile, i);
        for (size_t j = place, end = group_end(tile, i); j < end; j++)
            place += ranks[j] < ranks[i] || (ranks[j] == ranks[i] && j < i);
        sc_vector_operand(tile, op, 0)->u[place] = keys.u[i];
        sc_vector_operand(tile, op, 1)->u[place] = payloads.u[i];
    }
}

/* The order of jax.lax.sort: the two zeros are equal, and so are all NaNs, above infinity. */
static int64_t float_rank(ScWord key)
{
    int64_t magnitude = key.u & 0x7fffffff;
    return isnan(key.f) ? INT32_MAX : key.i < 0 ? -magnitude : magnitude;
}

BODY(VEXPAND)
{
    ScMask mask = sc_enabled(tile, op);
    const uint32_t *from = memory_at(tile, op, 1);
    SC_FOR_ENABLED (n, mask)
        sc_vector_operand(tile, op, 0)->u[n] = *from++;
    return true;
}

BODY(VLDX)
{
    ScMask mask = sc_enabled(tile, op);
    ScVector *result = sc_vector_operand(tile, op, 0);
    const uint32_t *indices = sc_vector_operand(tile, op, 2)->u;
    uint32_t base = (uint32_t)(sc_operand(tile, op, 1) / 4);
    const uint32_t *memory = (const uint32_t *)tile->memory;
    SC_FOR_ENABLED (n, mask)
        result->u[n] = memory[base + indices[n]];
    return true;
}

/* clang-format off */
MASK_LOGIC(MAND, a & b)
MASK_LOGIC(MOR, a | b)
MASK_LOGIC(MXOR, a ^ b)
MASK_LOGIC(MNOT, ~a)

SCAN(VSCAN_ADD, u, 0U, total + next)
SCAN(VSCAN_MIN, i, INT32_MAX, MIN(total, next))
SCAN(VSCAN_MAX, i, INT32_MIN, MAX(total, next))
SCAN(VSCAN_MINU, u, UINT32_MAX, MIN(total, next))
SCAN(VSCAN_MAXU, u, 0U, MAX(total, next))
SCAN(VSCAN_FADD, f, 0.0F, total + next)
SCAN(VSCAN_FMIN, f, INFINITY, next < total ? next : total)
SCAN(VSCAN_FMAX, f, -INFINITY, next > total ? next : total)

SORT(VSORT, key.i)
SORT(VSORT_DOWN, -(int64_t)key.i)
SORT(VSORT_U, key.u)
SORT(VSORT_U_DOWN, -(int64_t)key.u)
SORT(VSORT_F, float_rank(key))
SORT(VSORT_F_DOWN, -float_rank(key))

COMPRESS(VCOMPRESS, u, =)
COMPRESS(VCOMPRESS_ADD, u, +=)
COMPRESS(VCOMPRESS_FADD, f, +=)

SCATTER(VSTX, u, =)
SCATTER(VSTX_ADD, u, +=)
SCATTER(VSTX_FADD, f, +=)
