/* In-order issue over a unit's slots; docs/timing.md gives the rules. Every time here is the
 * greatest of some earlier times plus constants, so delaying one thing never brings another
 * forward.
 *
 * The outcome depends only on the code, the vector length and what the last block left under way,
 * so it is worked out once for each such combination, and loops find it through ScBlock.next.
 * Only a load's wait for a store depends on addresses: access.c then cuts the block at that load.
 */
#include "sim/machine/core/code.h"

enum { MAX_SLOTS = 8, SLOT_KINDS = SC_SLOT_ALL };

struct ScIssueState {
    /* When a register's first LANES elements can be used, and when its last can. */
    int32_t first_ready[SC_ALL_REGISTERS], last_ready[SC_ALL_REGISTERS];
    int32_t slot_free[SLOT_KINDS][MAX_SLOTS];
    int32_t slots_idle, stores_done, all_done;
};

/* A block that is being timed. */
typedef struct {
    const ScTileConfig *tile;
    ScBlock *block;
    ScIssueState state;
    int32_t cycle; /* of the latest issue */
} Schedule;

/* The cycles in which an instruction's first and last groups of elements pass a point. */
typedef struct {
    int32_t first, last;
} Span;

typedef struct {
    Span span;
    int32_t latency; /* from the span until the elements can be used */
} Result;

int32_t sc_latency_cycles(const ScTileConfig *tile, ScLatency latency)
{
    const int64_t cycles[] = {
        [SC_LATENCY_NONE] = 0,
        [SC_LATENCY_SCALAR] = tile->latency.scalar,
        [SC_LATENCY_MULTIPLY] = tile->latency.scalar_multiply,
        [SC_LATENCY_DIVIDE] = tile->latency.scalar_divide,
        [SC_LATENCY_LOAD] = tile->latency.load,
        [SC_LATENCY_VECTOR] = tile->latency.vector,
        [SC_LATENCY_FLOAT] = tile->latency.vector_float,
        [SC_LATENCY_TRANSCENDENTAL] = tile->latency.transcendental,
        [SC_LATENCY_CROSS] = tile->latency.cross_lane,
        [SC_LATENCY_BRANCH] = tile->latency.branch,
    };
    return (int32_t)cycles[latency];
}

static int32_t *soonest_slot(Schedule *schedule, ScSlot kind)
{
    int64_t count = kind == SC_SLOT_SCALAR ? schedule->tile->scalar_slots
                    : kind == SC_SLOT_ALU  ? schedule->tile->vector_slots
                                           : 1;
    int32_t *slots = schedule->state.slot_free[kind];
    int32_t *best = slots;
    for (int i = 1; i < MIN(count, MAX_SLOTS); i++)
        if (slots[i] < *best)
            best = &slots[i];
    return best;
}

/* Gives an instruction `cycles` of a slot, as soon as one is free and the elements have come. */
static Span occupy(Schedule *schedule, ScSlot kind, Span elements, int32_t cycles)
{
    int32_t *slot = soonest_slot(schedule, kind);
    Span span = {.first = MAX(elements.first, *slot)};
    span.last = MAX(span.first + cycles - 1, elements.last);
    *slot = span.last + 1;
    schedule->state.slots_idle = MAX(schedule->state.slots_idle, *slot);
    if (kind >= SC_SLOT_ALU && kind <= SC_SLOT_CROSS)
        schedule->block->issues.per_slot[kind - SC_SLOT_ALU] += (uint64_t)cycles;
    return span;
}

/* Work for a second slot, which starts with the instruction and which its result must wait for. */
static void assist(Schedule *schedule, ScSlot kind, int32_t cycles, ScLatency latency,
                   Result *result)
{
    result->span = occupy(schedule, kind, result->span, cycles);
    result->latency += sc_latency_cycles(schedule->tile, latency);
}

static ScLatency carry_latency(const ScOpInfo *info)
{
    return info->types[0] == 'f' ? SC_LATENCY_FLOAT : SC_LATENCY_VECTOR;
}

/* What a loop over hardware vectors would need besides the instruction itself. */
static void add_loop_work(Schedule *schedule, const ScOp *op, int32_t issues, Result *result)
{
    const ScOpInfo *info = sc_op_info(op->opcode);
    int32_t repeats = (int32_t)schedule->block->repeats;
    bool converts = op->element_bytes == 1 || op->element_bytes == 2;
    if (converts && op->stores) {
        assist(schedule, SC_SLOT_ALU, issues, SC_LATENCY_FLOAT, result); /* packing */
    } else if (converts) {
        assist(schedule, SC_SLOT_ALU, repeats, SC_LATENCY_VECTOR, result); /* unpacking */
        if (op->element_bytes == 1)
            assist(schedule, SC_SLOT_ALU, repeats, SC_LATENCY_FLOAT, result); /* to f32 */
    } else if (info->carries && repeats > 1 && info->slot == SC_SLOT_CROSS) {
        result->latency += sc_latency_cycles(schedule->tile, SC_LATENCY_CROSS);
        assist(schedule, SC_SLOT_ALU, 2 * (repeats - 1), carry_latency(info), result);
    } else if (info->carries && repeats > 1) {
        if (op->layout == SC_LAYOUT_COMPRESSED)
            assist(schedule, SC_SLOT_ALU, repeats - 1, SC_LATENCY_FLOAT, result); /* counting */
        assist(schedule, SC_SLOT_SCALAR, repeats - 1, SC_LATENCY_SCALAR, result); /* adding up */
    }
}

static int32_t issues_of(const ScOp *op, int32_t repeats)
{
    const ScOpInfo *info = sc_op_info(op->opcode);
    if (!sc_op_is_vector(info) || info->issues_once)
        return 1;
    return op->layout != SC_LAYOUT_NONE ? (repeats * op->element_bytes + 3) / 4 : repeats;
}

static int32_t cycles_held(const ScTileConfig *tile, const ScOpInfo *info, int32_t issues)
{
    if (info->latency == SC_LATENCY_TRANSCENDENTAL)
        return issues * (int32_t)tile->transcendental_cycles;
    /* Each further group of a scan also spreads a total over the lanes, and adds it to the last. */
    if (info->carries && info->slot == SC_SLOT_CROSS)
        return 1 + (issues - 1) * MAX(2, sc_latency_cycles(tile, carry_latency(info)));
    return issues;
}

static Span operands_ready(const Schedule *schedule, const ScOp *op, const ScRegisterUse *use)
{
    const ScIssueState *state = &schedule->state;
    const ScOpInfo *info = sc_op_info(op->opcode);
    Span ready = {op == schedule->block->first ? schedule->block->earliest : 0, 0};
    for (int i = 0; i < use->read_count; i++) {
        ready.first = MAX(ready.first, state->first_ready[use->reads[i]]);
        ready.last = MAX(ready.last, state->last_ready[use->reads[i]]);
    }
    if (info->issues_once)
        ready.first = ready.last;
    /* These may wait for any length of time, so nothing is left under way behind them. */
    if (info->slot == SC_SLOT_STREAM)
        ready.first = MAX(ready.first, state->all_done);
    if (op->opcode == SC_OP_HALT)
        ready.first = MAX(ready.first, MAX(state->slot_free[SC_SLOT_LOAD][0], state->stores_done));
    ready.first = MAX(ready.first, schedule->cycle);
    return ready;
}

static void issue(Schedule *schedule, const ScOp *op, const ScRegisterUse *use, ScStep *step)
{
    ScIssueState *state = &schedule->state;
    const ScOpInfo *info = sc_op_info(op->opcode);
    int32_t issues = issues_of(op, (int32_t)schedule->block->repeats);
    int32_t held = cycles_held(schedule->tile, info, issues);
    int32_t idle_from = MAX(state->slots_idle, schedule->cycle);
    Span span = occupy(schedule, info->slot, operands_ready(schedule, op, use), held);
    schedule->cycle = span.first;
    schedule->block->issues.instructions += (uint64_t)issues;
    step->stalled = MAX(span.first - idle_from, 0);

    Result work = {span, 1};
    if (info->latency != SC_LATENCY_BRANCH && info->latency != SC_LATENCY_NONE)
        work.latency = sc_latency_cycles(schedule->tile, info->latency);
    if (info->latency == SC_LATENCY_TRANSCENDENTAL)
        work.span.first += (int32_t)schedule->tile->transcendental_cycles - 1;
    add_loop_work(schedule, op, issues, &work);
    Span result = {work.span.first + work.latency, work.span.last + work.latency};
    /* A register's writes land in program order. */
    for (int i = 0; i < use->write_count; i++) {
        int reg = use->writes[i];
        state->first_ready[reg] =
            MAX(state->first_ready[reg], reg < SC_FIRST_VECTOR ? result.last : result.first);
        state->last_ready[reg] = MAX(state->last_ready[reg], result.last);
    }
    state->all_done = MAX(state->all_done, result.last);
    if (op->stores) {
        step->stored = result.last;
        state->stores_done = MAX(state->stores_done, result.last);
    }
}

bool sc_ends_block(ScOpcode opcode)
{
    const ScOpInfo *info = sc_op_info(opcode);
    return (info->group == SC_GROUP_CONTROL && opcode != SC_OP_NOP) ||
           info->slot == SC_SLOT_STREAM || opcode == SC_OP_SETVL;
}

/* The one copy of the state as it is `elapsed` cycles later. */
static const ScIssueState *intern(ScCode *code, ScIssueState state, int32_t elapsed)
{
    int32_t *times = (int32_t *)&state;
    for (size_t i = 0; i < sizeof state / sizeof *times; i++)
        times[i] = MAX(times[i] - elapsed, 0);
    ScIssueState *known = g_hash_table_lookup(code->pipelines, &state);
    if (known == NULL) {
        known = g_memdup2(&state, sizeof state);
        g_hash_table_add(code->pipelines, known);
    }
    return known;
}

static ScBlock *time_block(ScCode *code, const ScBlock *key, uint32_t length)
{
    ScBlock *block = g_malloc0(sizeof *block + length * sizeof(ScStep));
    *block = (ScBlock){.first = key->first,
                       .start = key->first->number,
                       .repeats = key->repeats,
                       .before = key->before,
                       .earliest = key->earliest,
                       .length = length};
    Schedule schedule = {.tile = code->tile, .block = block};
    if (key->before != NULL)
        schedule.state = *key->before;
    for (uint32_t i = 0; i < length; i++) {
        const ScOp *op = &block->first[i];
        ScRegisterUse use = {0};
        if (op->number < code->program->length)
            use = sc_register_use(&code->program->code[op->number]);
        if (op->opcode == SC_OP_NOP) /* the interpreter holds the whole tile */
            block->issues.instructions++;
        else if (sc_op_info(op->opcode)->group != SC_GROUP_DEBUG)
            issue(&schedule, op, &use, &block->steps[i]);
        block->steps[i].issue = schedule.cycle;
        block->operand_cycles += (uint32_t)block->steps[i].stalled;
    }
    int32_t cycles =
        schedule.cycle + (length > 0 && sc_ends_block(block->first[length - 1].opcode));
    block->cycles = (uint32_t)cycles;
    block->after[false] = block->after[true] = intern(code, schedule.state, cycles);
    if (code->tile->latency.branch > 1)
        block->after[true] =
            intern(code, schedule.state, cycles + (int32_t)code->tile->latency.branch - 1);
    return block;
}

ScBlock *sc_code_block(ScCode *code, const ScOp *first, uint32_t repeats,
                       const ScIssueState *before, int32_t earliest)
{
    ScBlock key = {.first = first, .repeats = repeats, .before = before, .earliest = earliest};
    ScBlock *block = g_hash_table_lookup(code->blocks, &key);
    if (block != NULL)
        return block;
    uint32_t length = 1;
    while (!sc_ends_block(first[length - 1].opcode) && first[length].load_area != SC_SPLIT_AREA)
        length++;
    block = time_block(code, &key, length);
    g_hash_table_add(code->blocks, block);
    return block;
}

ScBlock *sc_code_adopt_block(ScCode *code, const ScBlock *block)
{
    return sc_code_block(code, &code->ops[block->start], block->repeats,
                         block->before != NULL ? intern(code, *block->before, 0) : NULL,
                         block->earliest);
}

ScBlock *sc_code_prefix(ScCode *code, ScBlock *block, uint32_t length)
{
    ScStep *step = &block->steps[length];
    if (step->prefix == NULL) {
        step->prefix = time_block(code, block, length);
        step->prefix->is_prefix = true;
        g_hash_table_add(code->blocks, step->prefix);
    }
    return step->prefix;
}

static guint hash_block(gconstpointer key)
{
    const ScBlock *block = key;
    guint variant = block->is_prefix ? block->length + 1 : 0;
    return (((block->first->number * 33 + block->repeats) * 67 + variant) * 131 +
            (guint)block->earliest) *
               2654435761U +
           (guint)((uintptr_t)block->before >> 4);
}

static gboolean same_block(gconstpointer left, gconstpointer right)
{
    const ScBlock *a = left;
    const ScBlock *b = right;
    return a->first == b->first && a->repeats == b->repeats && a->before == b->before &&
           a->earliest == b->earliest && a->is_prefix == b->is_prefix &&
           (!a->is_prefix || a->length == b->length);
}

static guint hash_pipeline(gconstpointer key)
{
    const int32_t *times = key;
    guint hash = 0;
    for (size_t i = 0; i < sizeof(ScIssueState) / sizeof *times; i++)
        hash = hash * 31 + (guint)times[i];
    return hash;
}

static gboolean same_pipeline(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(ScIssueState)) == 0;
}

void sc_code_start_timing(ScCode *code)
{
    code->blocks = g_hash_table_new_full(hash_block, same_block, g_free, NULL);
    code->pipelines = g_hash_table_new_full(hash_pipeline, same_pipeline, g_free, NULL);
    code->stores.area_done[SC_SPLIT_AREA] = INT64_MAX;
    code->stores.ring_mask = 63;
    code->stores.ring = g_new0(ScPendingStore, code->stores.ring_mask + 1);
}

/* The cycles before an instruction issues are charged to it; the last takes the block's rest. */
static void profile_block(const ScBlock *block, uint32_t program_length, ScLineProfile *lines)
{
    uint64_t charged = 0;
    for (uint32_t i = 0; i < block->length && block->start + i < program_length; i++) {
        ScLineProfile *line = &lines[block->start + i];
        uint64_t until = i + 1 < block->length ? (uint64_t)block->steps[i].issue : block->cycles;
        uint64_t stalled = (uint64_t)block->steps[i].stalled;
        if (sc_op_info(block->first[i].opcode)->group != SC_GROUP_DEBUG)
            line->executions += block->executions;
        line->cycles[SC_CAUSE_BUSY] += block->executions * (until - charged - stalled);
        line->cycles[SC_CAUSE_OPERAND] += block->executions * stalled;
        charged = until;
    }
}

void sc_code_add_profile(const ScCode *code, ScLineProfile *lines)
{
    GHashTableIter iterator;
    gpointer block = NULL;
    g_hash_table_iter_init(&iterator, code->blocks);
    while (g_hash_table_iter_next(&iterator, &block, NULL))
        profile_block(block, code->program->length, lines);
    for (uint32_t i = 0; code->stalls != NULL && i < code->program->length; i++)
        for (int cause = 0; cause < SC_CAUSE_COUNT; cause++)
            lines[i].cycles[cause] += code->stalls[i].cycles[cause];
}
