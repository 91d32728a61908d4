/* In-order issue over a unit's slots. An instruction issues once its operands are ready and a slot
 * of its kind is free, in the same cycle as the one before it if it can. A vector instruction holds
 * its slot for one cycle per LANES elements, and its consumers chain behind its first result.
 *
 * The outcome depends only on the code, the vector length and what the last block left under way,
 * so it is worked out once for each such combination, and loops find it through ScBlock.next. */
#include <string.h>

#include "sim/machine/core/code.h"

enum { MAX_SLOTS = 8, SLOT_KINDS = SC_SLOT_ALL };

struct ScIssueState {
    int32_t first_ready[SC_ALL_REGISTERS], last_ready[SC_ALL_REGISTERS];
    int32_t slot_free[SLOT_KINDS][MAX_SLOTS];
};

static int32_t latency_of(const ScLatencies *latency, ScLatency kind)
{
    const int64_t cycles[] = {
        [SC_LATENCY_NONE] = 0,
        [SC_LATENCY_SCALAR] = latency->scalar,
        [SC_LATENCY_MULTIPLY] = latency->scalar_multiply,
        [SC_LATENCY_DIVIDE] = latency->scalar_divide,
        [SC_LATENCY_LOAD] = latency->load,
        [SC_LATENCY_VECTOR] = latency->vector,
        [SC_LATENCY_FLOAT] = latency->vector_float,
        [SC_LATENCY_TRANSCENDENTAL] = latency->transcendental,
        [SC_LATENCY_CROSS] = latency->cross_lane,
        [SC_LATENCY_BRANCH] = latency->branch,
    };
    return (int32_t)cycles[kind];
}

static int32_t issues_of(ScOpcode opcode, int32_t repeats)
{
    switch (opcode) {
    case SC_OP_VLD_BF16:
    case SC_OP_VLD_F16:
    case SC_OP_VST_BF16:
    case SC_OP_VST_F16:
        return (repeats + 1) / 2;
    case SC_OP_VLD_I8:
        return (repeats + 3) / 4;
    case SC_OP_VGET:
        return 1;
    default:
        return sc_op_is_vector(sc_op_info(opcode)) ? repeats : 1;
    }
}

static int32_t *soonest_slot(ScIssueState *pipeline, const ScTileConfig *tile, ScSlot kind)
{
    int64_t count = kind == SC_SLOT_SCALAR ? tile->scalar_slots
                    : kind == SC_SLOT_ALU  ? tile->vector_slots
                                           : 1;
    int32_t *best = pipeline->slot_free[kind];
    for (int i = 1; i < MIN(count, MAX_SLOTS); i++)
        if (pipeline->slot_free[kind][i] < *best)
            best = &pipeline->slot_free[kind][i];
    return best;
}

static void count_issues(ScIssues *total, ScSlot slot, int32_t issues, int32_t held)
{
    total->instructions += (uint64_t)issues;
    if (slot >= SC_SLOT_ALU && slot <= SC_SLOT_CROSS)
        total->per_slot[slot - SC_SLOT_ALU] += (uint64_t)held;
}

/* Returns the cycle in which the instruction issues, which is `cycle` or later. */
static int32_t issue(ScIssueState *pipeline, const ScTileConfig *tile, ScBlock *block,
                     const ScInstruction *instruction, int32_t cycle)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    int32_t issues = issues_of(instruction->opcode, (int32_t)block->repeats);
    int32_t held = issues;
    if (info->latency == SC_LATENCY_TRANSCENDENTAL)
        held *= (int32_t)tile->transcendental_cycles;
    count_issues(&block->issues, info->slot, issues, held);

    int32_t *slot = soonest_slot(pipeline, tile, info->slot);
    cycle = MAX(cycle, *slot);
    /* Whatever hands SPMEM over to others waits for the loads and stores under way. */
    if ((info->slot == SC_SLOT_STREAM && instruction->opcode != SC_OP_WAIT) ||
        instruction->opcode == SC_OP_HALT)
        cycle = MAX(cycle, MAX(pipeline->slot_free[SC_SLOT_LOAD][0],
                               pipeline->slot_free[SC_SLOT_STORE][0]));
    ScRegisterUse use = sc_register_use(instruction);
    for (int i = 0; i < use.read_count; i++) {
        cycle = MAX(cycle, pipeline->first_ready[use.reads[i]]);
        cycle = MAX(cycle, pipeline->last_ready[use.reads[i]] - (held - 1));
    }

    *slot = cycle + held;
    int32_t first = cycle + latency_of(&tile->latency, info->latency);
    for (int i = 0; i < use.write_count; i++) {
        int reg = use.writes[i];
        pipeline->last_ready[reg] = first + held - 1;
        pipeline->first_ready[reg] = reg < SC_FIRST_VECTOR ? first + held - 1 : first;
    }
    return cycle;
}

static bool ends_block(ScOpcode opcode)
{
    const ScOpInfo *info = sc_op_info(opcode);
    return (info->group == SC_GROUP_CONTROL && opcode != SC_OP_NOP) ||
           info->slot == SC_SLOT_STREAM || opcode == SC_OP_SETVL;
}

static const ScIssueState *intern(ScCode *code, ScIssueState *pipeline, int32_t elapsed)
{
    int32_t *times = (int32_t *)pipeline;
    for (size_t i = 0; i < sizeof *pipeline / sizeof *times; i++)
        times[i] = MAX(times[i] - elapsed, 0);
    ScIssueState *known = g_hash_table_lookup(code->pipelines, pipeline);
    if (known == NULL) {
        known = g_memdup2(pipeline, sizeof *pipeline);
        g_hash_table_add(code->pipelines, known);
    }
    return known;
}

static void time_block(ScCode *code, ScBlock *block)
{
    static const ScInstruction final_halt = {.opcode = SC_OP_HALT, .mask = SC_NO_MASK};
    ScIssueState pipeline = block->before != NULL ? *block->before : (ScIssueState){0};
    int32_t cycle = 0;
    uint32_t nops = 0; /* each holds the whole pipeline, so none hides behind other work */
    for (uint32_t i = 0; i < block->length; i++) {
        uint32_t number = block->first[i].number;
        const ScInstruction *instruction =
            number < code->program->length ? &code->program->code[number] : &final_halt;
        if (instruction->opcode == SC_OP_NOP) {
            nops++;
            block->issues.instructions++;
        } else {
            cycle = issue(&pipeline, code->tile, block, instruction, cycle);
        }
        block->issue_cycles[i] = (uint32_t)cycle + nops;
    }
    bool branches =
        sc_op_info(block->first[block->length - 1].opcode)->latency == SC_LATENCY_BRANCH;
    cycle += branches ? MAX((int32_t)code->tile->latency.branch, 1) : 1;
    block->cycles = (uint32_t)cycle + nops;
    block->after = intern(code, &pipeline, cycle);
}

ScBlock *sc_code_block(ScCode *code, const ScOp *first, uint32_t repeats,
                       const ScIssueState *before)
{
    ScBlock key = {.first = first, .repeats = repeats, .before = before};
    ScBlock *block = g_hash_table_lookup(code->blocks, &key);
    if (block != NULL)
        return block;

    key.length = 1;
    while (!ends_block(first[key.length - 1].opcode))
        key.length++;
    block = g_malloc(sizeof *block + key.length * sizeof *block->issue_cycles);
    *block = key;
    time_block(code, block);
    g_hash_table_add(code->blocks, block);
    return block;
}

static guint hash_block(gconstpointer key)
{
    const ScBlock *block = key;
    return (block->first->number * 33 + block->repeats) * 2654435761U +
           (guint)((uintptr_t)block->before >> 4);
}

static gboolean same_block(gconstpointer left, gconstpointer right)
{
    const ScBlock *a = left;
    const ScBlock *b = right;
    return a->first == b->first && a->repeats == b->repeats && a->before == b->before;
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
}

/* The cycles before an instruction issues are charged to it; the last takes the block's rest. */
static void profile_block(const ScBlock *block, uint32_t program_length, ScLineProfile *lines)
{
    uint32_t charged = 0;
    for (uint32_t i = 0; i < block->length; i++) {
        uint32_t number = block->first[i].number;
        uint32_t until = i + 1 < block->length ? block->issue_cycles[i] : block->cycles;
        if (number < program_length) {
            lines[number].executions += block->executions;
            lines[number].cycles[SC_CAUSE_BUSY] += block->executions * (until - charged);
        }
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
