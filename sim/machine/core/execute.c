/* The interpreter: threaded code over decoded instructions. Time is added once per block, by the
 * instruction that ends it. The bodies of the scalar instructions are here, under labels that have
 * their names; vector, stream and sync instructions have files of their own. */
#include <inttypes.h>

#include "isa/floats.h"
#include "sim/machine/core/access.h"
#include "sim/machine/core/debug.h"
#include "sim/machine/core/vector.h"

/* What the interpreter does for an instruction that has no label of its own. */
enum {
    ARITHMETIC = SC_OP_COUNT,
    COMPARE,
    LOAD,
    STORE,
    VECTOR,
    ACCESS,
    SKIP,
    LEAK,
    SHARED,
    OBSERVE,
    ACTIONS
};

static int action_of(const ScOp *op)
{
    const ScOpInfo *info = sc_op_info(op->opcode);
    if (op->payload == SC_PAYLOAD_LEAKS)
        return LEAK;
    if (info->slot == SC_SLOT_STREAM)
        return SHARED;
    if (!sc_op_is_vector(info))
        return op->payload == SC_PAYLOAD_SKIP && op->layout == SC_LAYOUT_NONE ? SKIP : op->opcode;
    if (op->layout == SC_LAYOUT_CONSECUTIVE && op->mask == SC_NO_MASK)
        return op->stores ? STORE : LOAD;
    if (op->layout != SC_LAYOUT_NONE)
        return ACCESS;
    if (op->function != NULL || op->payload == SC_PAYLOAD_SKIP)
        return VECTOR;
    return info->operands[0] == 'M' ? COMPARE : ARITHMETIC;
}

static inline int64_t low_word(uint64_t value)
{
    return (int32_t)(uint32_t)value;
}

static inline int64_t sign_extend(uint64_t value, uint64_t bits)
{
    return (int64_t)(value << (-bits & 63)) >> (-bits & 63);
}

static inline int64_t quotient(int64_t dividend, int64_t divisor)
{
    return divisor == -1 ? (int64_t) - (uint64_t)dividend : dividend / divisor;
}

static inline void next_block(ScUnit *unit, const ScOp *first, bool jumped)
{
    ScBlock *block = unit->block;
    ScBlock *next = block->next[jumped];
    if (G_UNLIKELY(next == NULL || next->first != first || next->repeats != unit->repeats))
        next = block->next[jumped] =
            sc_code_block(unit->code, first, unit->repeats, block->after[jumped], 0);
    unit->block = next;
}

/* The usual load or store, which is aligned and inside its buffer, without a call. */
static inline __attribute__((always_inline)) bool access_quickly(ScUnit *unit, ScStoreQueue *queue,
                                                                 const ScOp *op, uint64_t address,
                                                                 uint32_t bytes, bool loads,
                                                                 bool stores)
{
    if (G_UNLIKELY(!sc_inside_buffer(op, address, bytes) || address % 4 != 0))
        return sc_access(unit, op);
    if (loads && sc_stores_under_way(queue, op))
        sc_await_stores(unit, op, (uint32_t)address, (uint32_t)address + bytes, true);
    if (stores)
        sc_store_queue_add(queue, unit->block, op, (uint32_t)address, (uint32_t)address + bytes,
                           true);
    return true;
}

#define U(operand) (r[op->reg[operand]] + (uint64_t)op->value[operand])
#define S(operand) ((int64_t)U(operand))
#define W(operand) ((uint32_t)U(operand))
#define F(operand) sc_f32_from_bits(W(operand))
#define NEXT                                                                                       \
    op++;                                                                                          \
    goto * op->handler
#define RESULT(expression)                                                                         \
    r[op->reg[0]] = (uint64_t)(expression);                                                        \
    NEXT
#define WORD(expression) RESULT(low_word(expression))
#define FLOAT(expression) WORD(sc_f32_bits(sc_f32_canonical(expression)))
#define BRANCH(condition)                                                                          \
    if (condition) {                                                                               \
        target = op->value[2];                                                                     \
        goto jump;                                                                                 \
    }                                                                                              \
    goto fall_through
#define OR_STOP(condition)                                                                         \
    if (G_UNLIKELY(!(condition)))                                                                  \
    goto stop
#define DIVISOR(value)                                                                             \
    if ((value) == 0)                                                                              \
    goto division_by_zero
#define SCALAR_ACCESS(operand, size)                                                               \
    address = U(operand);                                                                          \
    OR_STOP((op->space[operand] == own_space || sc_unit_bad_space(unit, op, operand, unit)) &&     \
            access_quickly(unit, stores, op, address, size, (operand) == 1, (operand) == 0))
#define NEEDS_VECTORS                                                                              \
    if (v == NULL)                                                                                 \
    goto no_vectors
#define BEGIN_VECTOR                                                                               \
    if (G_UNLIKELY(v == NULL || unit->repeats > op->max_repeats))                                  \
        goto no_vectors;                                                                           \
    sc_prefetcher_step(prefetcher)

/* Without a unit, returns the table of actions. It is one function because its labels must be. */
/* NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size) */
static const void *const *interpret(ScUnit *unit)
{
    /* clang-format off */
    static const void *const actions[ACTIONS] = {
#define SC_OP(name, mnemonic, group, slot, ...) SC_ONLY(SCALAR_SLOT, slot, [SC_OP_##name] = &&name,)
#include "isa/instructions.def"
#undef SC_OP
        [ARITHMETIC] = &&arithmetic, [COMPARE] = &&compare, [LOAD] = &&load, [STORE] = &&store,
        [VECTOR] = &&vector, [ACCESS] = &&access, [SKIP] = &&skip, [LEAK] = &&leak,
        [SHARED] = &&shared, [OBSERVE] = &&observe,
    };
    /* clang-format on */
    if (unit == NULL)
        return actions;

    const ScObserver *observer = unit->context->options->observer;
    const uint64_t deadline = unit->context->deadline;
    const int64_t branch_penalty = unit->code->tile->latency.branch - 1;
    const bool few_banks = unit->code->tile->spmem_banks < unit->lanes;
    const uint8_t own_space = unit->tile < 0 ? SC_SPACE_SMEM : SC_SPACE_SPMEM;
    const ScOp *const ops = unit->code->ops;
    ScStoreQueue *const stores = &unit->code->stores;
    uint64_t *const r = unit->r;
    ScVector *const v = unit->v;
    ScPrefetcher *const prefetcher = &unit->context->prefetcher;
    const ScOp *op = unit->op;
    int64_t target = 0;
    uint64_t address = 0;

    if (unit->state == SC_UNIT_BLOCKED)
        goto retry;
    if (unit->state == SC_UNIT_PASSED)
        goto passed;
    goto * op->handler;

    /* clang-format off */
NOP:        sc_unit_hold(unit, op, 1, SC_CAUSE_BUSY); NEXT;
TRAP:       sc_unit_trap(unit, op); goto stop;
BEQ:        BRANCH(U(0) == U(1));
BNE:        BRANCH(U(0) != U(1));
BLT:        BRANCH(S(0) < S(1));
BGE:        BRANCH(S(0) >= S(1));
BLTU:       BRANCH(U(0) < U(1));
BGEU:       BRANCH(U(0) >= U(1));

MOV:        RESULT(U(1));
ADD:        RESULT(U(1) + U(2));
SUB:        RESULT(U(1) - U(2));
MUL:        RESULT(U(1) * U(2));
DIV:        DIVISOR(U(2)); RESULT(quotient(S(1), S(2)));
REM:        DIVISOR(U(2)); RESULT(U(1) - (uint64_t)quotient(S(1), S(2)) * U(2));
AND:        RESULT(U(1) & U(2));
OR:         RESULT(U(1) | U(2));
XOR:        RESULT(U(1) ^ U(2));
SHL:        RESULT(U(1) << (U(2) & 63));
SHR:        RESULT(S(1) >> (U(2) & 63));
SHRU:       RESULT(U(1) >> (U(2) & 63));
SEXT:       RESULT(sign_extend(U(1), U(2)));
ABS:        RESULT(S(1) < 0 ? -U(1) : U(1));
MIN:        RESULT(MIN(S(1), S(2)));
MAX:        RESULT(MAX(S(1), S(2)));
MINU:       RESULT(MIN(U(1), U(2)));
MAXU:       RESULT(MAX(U(1), U(2)));
SEQ:        RESULT(U(1) == U(2));
SNE:        RESULT(U(1) != U(2));
SLT:        RESULT(S(1) < S(2));
SLE:        RESULT(S(1) <= S(2));
SLTU:       RESULT(U(1) < U(2));
SLEU:       RESULT(U(1) <= U(2));
SEL:        RESULT(U(1) != 0 ? U(2) : U(3));
TILEID:     RESULT((int64_t)unit->tile);
COREID:     RESULT(unit->core_number);

ADD_W:      WORD(U(1) + U(2));
SUB_W:      WORD(U(1) - U(2));
MUL_W:      WORD(U(1) * U(2));
DIVU_W:     DIVISOR(W(2)); WORD(W(1) / W(2));
REMU_W:     DIVISOR(W(2)); WORD(W(1) % W(2));
SHL_W:      WORD(W(1) << (W(2) & 31));
SHRU_W:     WORD(W(1) >> (W(2) & 31));
CLZ_W:      RESULT(W(1) != 0 ? __builtin_clz(W(1)) : 32);
POPCOUNT_W: RESULT(__builtin_popcount(W(1)));

FADD:       FLOAT(F(1) + F(2));
FSUB:       FLOAT(F(1) - F(2));
FMUL:       FLOAT(F(1) * F(2));
FDIV:       FLOAT(F(1) / F(2));
FMINIMUM:   FLOAT(sc_f32_minimum(F(1), F(2)));
FMAXIMUM:   FLOAT(sc_f32_maximum(F(1), F(2)));
FSQRT:      FLOAT(sqrtf(F(1)));
FEXP:       FLOAT(sc_f32_exp(F(1)));
FLOG:       FLOAT(sc_f32_log(F(1)));
FTANH:      FLOAT(sc_f32_tanh(F(1)));
FFLOOR:     FLOAT(floorf(F(1)));
FROUND:     FLOAT(rintf(F(1)));
FEQ:        RESULT(F(1) == F(2));
FLT:        RESULT(F(1) < F(2));
FLE:        RESULT(F(1) <= F(2));
ITOF:       FLOAT((float)S(1));
FTOI:       RESULT((int64_t)sc_f32_to_i32(F(1)));
FTOU:       WORD(sc_f32_to_u32(F(1)));

LD:         SCALAR_ACCESS(1, 4); WORD(*(uint32_t *)(unit->memory + address));
ST:         SCALAR_ACCESS(0, 4); *(uint32_t *)(unit->memory + address) = W(1); NEXT;
LD_64:      SCALAR_ACCESS(1, 8); memcpy(&r[op->reg[0]], unit->memory + address, 8); NEXT;
ST_64:      SCALAR_ACCESS(0, 8); memcpy(unit->memory + address, &(uint64_t){U(1)}, 8); NEXT;

PRINT:      sc_debug_print_scalar(unit, op); NEXT;
VPRINT:     NEEDS_VECTORS; sc_debug_print_vector(unit, op); NEXT;
SCOPE:
ENDSCOPE:   unit->op = op; OR_STOP(sc_debug_scope(unit, op)); NEXT;
CHECK_RANGE:
CHECK_RANGE_WARN:  OR_STOP((S(1) >= 0 && S(1) <= S(2)) || sc_debug_out_of_range(unit, op, S(1))); NEXT;
VCHECK_RANGE:
VCHECK_RANGE_WARN: NEEDS_VECTORS; OR_STOP(sc_debug_check_vector(unit, op)); NEXT;
    /* clang-format on */

arithmetic:
    BEGIN_VECTOR;
    sc_run_loop(unit, op, &v[op->reg[0]], &v[op->reg[1]]);
    NEXT;
compare:
    BEGIN_VECTOR;
    sc_run_loop(unit, op, &unit->m[op->reg[0]], &v[op->reg[1]]);
    NEXT;
load:
    BEGIN_VECTOR;
    address = U(1);
    OR_STOP(few_banks ? sc_access(unit, op)
                      : access_quickly(unit, stores, op, address, op->element_bytes * unit->vl,
                                       true, false));
    op->loop(&v[op->reg[0]], unit->memory + address, NULL, 0, unit->vl);
    NEXT;
store:
    BEGIN_VECTOR;
    address = U(0);
    OR_STOP(few_banks ? sc_access(unit, op)
                      : access_quickly(unit, stores, op, address, op->element_bytes * unit->vl,
                                       op->loads, true));
    sc_run_loop(unit, op, unit->memory + address, unit->memory + address);
    NEXT;
access:
    BEGIN_VECTOR;
    OR_STOP(sc_access(unit, op));
    OR_STOP(op->function == NULL || op->function(unit, op));
    NEXT;
vector:
    BEGIN_VECTOR;
    OR_STOP(op->function == NULL || op->function(unit, op));
skip:
    NEXT;

SETVL:
    sc_unit_set_length(unit, (uint32_t)CLAMP(S(1), 0, SC_MAX_VECTOR_LENGTH));
    r[op->reg[0]] = unit->vl;
fall_through:
    sc_end_block(unit, stores, unit->block);
    next_block(unit, ++op, false);
    goto * op->handler;

RET:
    target = (int64_t)r[SC_LINK_REGISTER];
    if (target >= 0 && target <= unit->code->program->length)
        goto jump;
    sc_unit_fault(unit, op->number, "r63 holds %" PRId64 ", which is no instruction", target);
    goto stop;
CALL:
    r[SC_LINK_REGISTER] = op->number + 1;
JMP:
    target = op->value[0];
jump:
    sc_end_block(unit, stores, unit->block);
    if (G_UNLIKELY(branch_penalty > 0)) {
        sc_unit_hold(unit, op, (uint64_t)branch_penalty, SC_CAUSE_BUSY);
        stores->clock += branch_penalty;
    }
    if (G_UNLIKELY(unit->cycle > deadline)) {
        sc_unit_over_budget(unit, op);
        goto stop;
    }
    op = ops + target;
    next_block(unit, op, true);
    goto * op->handler;

HALT:
shared:
    sc_end_block(unit, stores, unit->block);
    unit->op = op;
retry:
    unit->state = SC_UNIT_BLOCKED;
    if (!sc_unit_hand_over(unit, op))
        return NULL;
passed:
    unit->state = SC_UNIT_RUNNING;
    if (observer != NULL && observer->passed != NULL) {
        observer->passed(observer->data, unit, op->number);
        OR_STOP(unit->context->fault == NULL);
    }
    next_block(unit, ++op, false);
    goto * op->handler;

observe:
    unit->op = op;
    if (observer != NULL)
        observer->instruction(observer->data, unit, op->number);
    OR_STOP(unit->context->fault == NULL);
    goto * op->action;

division_by_zero:
    sc_unit_fault(unit, op->number, "division by zero");
    goto stop;
no_vectors:
    sc_unit_no_vectors(unit, op);
    goto stop;
leak:
    sc_unit_fault(
        unit, op->number,
        "payload reaches a branch, an address or a buffer that is not payload, so "
        "--timing-only cannot skip it; drop `payload` from its buffer, or run with values");
stop:
    unit->op = op;
    return NULL;
}

static bool is_observed(const ScObserver *observer, const ScOp *op)
{
    return observer != NULL && observer->instruction != NULL &&
           (!observer->skips_arithmetic || op->layout != SC_LAYOUT_NONE ||
            op->opcode == SC_OP_HALT || sc_op_info(op->opcode)->slot == SC_SLOT_STREAM);
}

void sc_unit_link(ScCode *code, const ScObserver *observer)
{
    const void *const *actions = interpret(NULL);
    for (uint32_t i = 0; i <= code->program->length; i++) {
        ScOp *op = &code->ops[i];
        op->action = actions[action_of(op)];
        op->handler =
            i < code->program->length && is_observed(observer, op) ? actions[OBSERVE] : op->action;
    }
}

void sc_unit_execute(ScUnit *unit)
{
    interpret(unit);
}
