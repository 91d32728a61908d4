/* The interpreter: threaded code over decoded instructions. Time is added once per block, by the
 * instruction that ends it. Vector, stream and sync instructions have files of their own. */
#include <inttypes.h>
#include <string.h>

#include "sim/machine/core/vector.h"
#include "sim/machine/state.h"

enum { VECTOR = SC_OP_COUNT, ARITHMETIC, SKIP_LOAD, SKIP_STORE, LEAK, SHARED, OBSERVE, ACTIONS };

static int action_of(const ScOp *op)
{
    const ScOpInfo *info = sc_op_info(op->opcode);
    if (op->payload == SC_PAYLOAD_LEAKS)
        return LEAK;
    if (info->slot == SC_SLOT_STREAM)
        return SHARED;
    if (op->payload == SC_PAYLOAD_SKIP && info->group != SC_GROUP_INDEXED) {
        bool stores = info->slot == SC_SLOT_STORE || op->opcode == SC_OP_ST;
        return strpbrk(info->operands, "aAU") == NULL ? SC_OP_NOP : stores ? SKIP_STORE : SKIP_LOAD;
    }
    if (op->loop != NULL && op->mask == SC_NO_MASK)
        return info->slot == SC_SLOT_LOAD || info->slot == SC_SLOT_STORE ? op->opcode : ARITHMETIC;
    return sc_op_is_vector(info) ? VECTOR : op->opcode;
}

static inline uint32_t *scalar_word(ScUnit *unit, const ScOp *op, int operand)
{
    if (!sc_unit_check_space(unit, op, operand, unit))
        return NULL;
    return (uint32_t *)sc_unit_bytes(unit, op, operand, 4, 4);
}

static bool divide(ScUnit *unit, const ScOp *op)
{
    int64_t dividend = (int64_t)sc_operand(unit, op, 1);
    int64_t divisor = (int64_t)sc_operand(unit, op, 2);
    if (divisor == 0) {
        sc_unit_fault(unit, op->number, "division by zero");
        return false;
    }
    uint64_t quotient = divisor == -1 ? -(uint64_t)dividend : (uint64_t)(dividend / divisor);
    unit->r[op->reg[0]] =
        op->opcode == SC_OP_DIV ? quotient : (uint64_t)dividend - quotient * (uint64_t)divisor;
    return true;
}

/* Whether the unit can go on. If not it may be in other hands already, so leave it alone. */
static inline bool hand_over(ScUnit *unit, const ScOp *op)
{
    if (unit->runs_ahead) {
        bool taken = sc_deferred_takes(unit, op);
        if (!taken && !sc_deferred_close(unit))
            return false;
        if (taken || sc_deferred_takes(unit, op))
            return sc_deferred_add(unit, op);
    }
    if (op->is_stream)
        return sc_stream_execute(unit, op);
    return op->opcode == SC_OP_HALT ? sc_sync_halt(unit) : sc_sync_execute(unit, op);
}

static inline void end_block(ScUnit *unit, ScBlock *block)
{
    block->executions++;
    unit->cycle += block->cycles;
    unit->cycles[SC_CAUSE_BUSY] += block->cycles;
    unit->issues.per_slot += block->issues.per_slot;
    unit->issues.instructions += block->issues.instructions;
}

static inline ScBlock *next_block(ScUnit *unit, ScBlock *block, const ScOp *first, bool jumped)
{
    ScBlock *next = block->next[jumped];
    if (G_UNLIKELY(next == NULL || next->first != first || next->repeats != unit->repeats))
        next = block->next[jumped] = sc_code_block(unit->code, first, unit->repeats, block->after);
    return next;
}

#define U(operand) (r[op->reg[operand]] + (uint64_t)op->value[operand])
#define S(operand) ((int64_t)U(operand))
#define NEXT                                                                                       \
    op++;                                                                                          \
    goto * op->handler
#define RESULT(expression)                                                                         \
    r[op->reg[0]] = (uint64_t)(expression);                                                        \
    NEXT
#define BRANCH(condition)                                                                          \
    if (condition) {                                                                               \
        target = op->value[2];                                                                     \
        goto jump;                                                                                 \
    }                                                                                              \
    goto fall_through
#define OR_STOP(condition)                                                                         \
    if (G_UNLIKELY(!(condition)))                                                                  \
    goto stop
#define BEGIN_VECTOR                                                                               \
    if (G_UNLIKELY(v == NULL))                                                                     \
        goto no_vector_unit;                                                                       \
    sc_prefetcher_step(prefetcher)

/* Without a unit, returns the table of actions. It is one function because its labels must be. */
/* NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size) */
static const void *const *interpret(ScUnit *unit)
{
    static const void *const actions[ACTIONS] = {
        [SC_OP_NOP] = &&nop,       [SC_OP_HALT] = &&halt,       [SC_OP_TRAP] = &&trap,
        [SC_OP_JMP] = &&jmp,       [SC_OP_CALL] = &&call,       [SC_OP_RET] = &&ret,
        [SC_OP_BEQ] = &&beq,       [SC_OP_BNE] = &&bne,         [SC_OP_BLT] = &&blt,
        [SC_OP_BGE] = &&bge,       [SC_OP_MOV] = &&mov,         [SC_OP_ADD] = &&add,
        [SC_OP_SUB] = &&sub,       [SC_OP_MUL] = &&mul,         [SC_OP_DIV] = &&div,
        [SC_OP_REM] = &&div,       [SC_OP_AND] = &&bit_and,     [SC_OP_OR] = &&bit_or,
        [SC_OP_XOR] = &&bit_xor,   [SC_OP_SHL] = &&shl,         [SC_OP_SHR] = &&shr,
        [SC_OP_MIN] = &&min,       [SC_OP_MAX] = &&max,         [SC_OP_LD] = &&ld,
        [SC_OP_ST] = &&st,         [SC_OP_TILEID] = &&tileid,   [SC_OP_COREID] = &&coreid,
        [SC_OP_SETVL] = &&setvl,   [VECTOR] = &&vector,         [ARITHMETIC] = &&arithmetic,
        [SC_OP_VLD] = &&vld,       [SC_OP_VST] = &&vst,         [SC_OP_VST_FADD] = &&vst_fadd,
        [SKIP_LOAD] = &&skip_load, [SKIP_STORE] = &&skip_store, [LEAK] = &&leak,
        [SHARED] = &&shared,       [OBSERVE] = &&observe,
    };
    if (unit == NULL)
        return actions;

    const ScMachine *machine = unit->core->machine;
    const ScObserver *observer = machine->options.observer;
    const uint64_t deadline = machine->deadline;
    const ScOp *const ops = unit->code->ops;
    uint64_t *const r = unit->r;
    ScVector *const v = unit->v;
    ScPrefetcher *const prefetcher = &unit->core->chip->arrivals->prefetcher;
    const ScOp *op = unit->op;
    ScBlock *block = unit->block;
    int64_t target = 0;
    uint32_t *word = NULL;
    uint8_t *bytes = NULL;

    if (unit->state == SC_UNIT_BLOCKED)
        goto retry;
    if (unit->state == SC_UNIT_PASSED)
        goto passed;
    goto * op->handler;

    /* clang-format off */
nop:     NEXT;
mov:     RESULT(U(1));
add:     RESULT(U(1) + U(2));
sub:     RESULT(U(1) - U(2));
mul:     RESULT(U(1) * U(2));
div:     OR_STOP(divide(unit, op)); NEXT;
bit_and: RESULT(U(1) & U(2));
bit_or:  RESULT(U(1) | U(2));
bit_xor: RESULT(U(1) ^ U(2));
shl:     RESULT(U(1) << (U(2) & 63));
shr:     RESULT(S(1) >> (U(2) & 63));
min:     RESULT(MIN(S(1), S(2)));
max:     RESULT(MAX(S(1), S(2)));
tileid:  RESULT((int64_t)unit->tile);
coreid:  RESULT(unit->core->number);
ld:      word = scalar_word(unit, op, 1); OR_STOP(word); RESULT((int64_t)(int32_t)*word);
st:      word = scalar_word(unit, op, 0); OR_STOP(word); *word = (uint32_t)U(1); NEXT;
beq:     BRANCH(U(0) == U(1));
bne:     BRANCH(U(0) != U(1));
blt:     BRANCH(S(0) < S(1));
bge:     BRANCH(S(0) >= S(1));
    /* clang-format on */

arithmetic:
    BEGIN_VECTOR;
    sc_run_loop(unit, op, &v[op->reg[0]]);
    NEXT;
vld:
    BEGIN_VECTOR;
    OR_STOP(bytes = sc_unit_bytes(unit, op, 1, 4 * (uint64_t)unit->vl, 4));
    op->loop(&v[op->reg[0]], bytes, NULL, 0, unit->vl);
    NEXT;
vst:
    BEGIN_VECTOR;
    OR_STOP(bytes = sc_unit_bytes(unit, op, 0, 4 * (uint64_t)unit->vl, 4));
    op->loop(bytes, &v[op->reg[1]], NULL, 0, unit->vl);
    NEXT;
vst_fadd:
    BEGIN_VECTOR;
    OR_STOP(bytes = sc_unit_bytes(unit, op, 0, 4 * (uint64_t)unit->vl, 4));
    op->loop(bytes, bytes, &v[op->reg[1]], 0, unit->vl);
    NEXT;
vector:
    BEGIN_VECTOR;
    unit->op = op;
    OR_STOP(op->vector(unit, op));
    NEXT;

    /* Of an access that is not executed, only the start is checked: its length may be payload. */
skip_load:
    OR_STOP(sc_unit_bytes(unit, op, 1, 0, 1));
    NEXT;
skip_store:
    OR_STOP(sc_unit_bytes(unit, op, 0, 0, 1));
    NEXT;

setvl:
    sc_unit_set_length(unit, (uint32_t)CLAMP(S(1), 0, SC_MAX_VECTOR_LENGTH));
    r[op->reg[0]] = unit->vl;
fall_through:
    end_block(unit, block);
    block = next_block(unit, block, ++op, false);
    goto * op->handler;

ret:
    target = (int64_t)r[SC_LINK_REGISTER];
    if (target >= 0 && target <= unit->code->program->length)
        goto jump;
    sc_unit_fault(unit, op->number, "r63 holds %" PRId64 ", which is no instruction", target);
    goto stop;
call:
    r[SC_LINK_REGISTER] = op->number + 1;
jmp:
    target = op->value[0];
jump:
    end_block(unit, block);
    if (G_UNLIKELY(unit->cycle > deadline)) {
        sc_unit_over_budget(unit, op);
        goto stop;
    }
    op = ops + target;
    block = next_block(unit, block, op, true);
    goto * op->handler;

halt:
shared:
    end_block(unit, block);
    unit->op = op;
    unit->block = block;
retry:
    unit->state = SC_UNIT_BLOCKED;
    if (!hand_over(unit, op))
        return NULL;
passed:
    unit->state = SC_UNIT_RUNNING;
    if (observer != NULL && observer->passed != NULL) {
        observer->passed(observer->data, unit, op->number);
        OR_STOP(unit->core->chip->fault == NULL);
    }
    block = next_block(unit, block, ++op, false);
    goto * op->handler;

observe:
    unit->op = op;
    unit->block = block;
    if (observer != NULL)
        observer->instruction(observer->data, unit, op->number);
    OR_STOP(unit->core->chip->fault == NULL);
    goto * op->action;

no_vector_unit:
    sc_unit_fault(unit, op->number, "the sequencer has no vector unit; do this in a task");
    goto stop;
leak:
    sc_unit_fault(
        unit, op->number,
        "payload reaches a branch, an address or a buffer that is not payload, so "
        "--timing-only cannot skip it; drop `payload` from its buffer, or run with values");
    goto stop;
trap:
    sc_unit_trap(unit, op);
stop:
    unit->op = op;
    unit->block = block;
    return NULL;
}

void sc_unit_link(ScCode *code, bool observed)
{
    const void *const *actions = interpret(NULL);
    for (uint32_t i = 0; i <= code->program->length; i++) {
        ScOp *op = &code->ops[i];
        op->action = actions[action_of(op)];
        op->handler = observed && i < code->program->length ? actions[OBSERVE] : op->action;
    }
}

void sc_unit_run(ScUnit *unit)
{
    if (sc_deferred_is_empty(&unit->agenda) || sc_deferred_work_off(unit))
        interpret(unit);
}
