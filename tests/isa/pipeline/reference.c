#include "tests/isa/pipeline/reference.h"

#include "isa/operands.h"

enum { MAX_CYCLES = 1 << 16, MAX_BYTES = 4096, MAX_BANKS = 64 };

typedef struct {
    const ScMachineConfig *config;
    const ScProgram *program;
    int now;
    uint8_t in_use[SC_SLOT_ALL][MAX_CYCLES]; /* how many slots of each kind */
    int first_ready[SC_ALL_REGISTERS], last_ready[SC_ALL_REGISTERS], byte_ready[MAX_BYTES];
    int all_done, stores_done;
    int next_issue; /* after a branch or another instruction that ends its cycle */
    Cycles cycles;
} Tile;

/* An instruction on its way through the slots. */
typedef struct {
    const Executed *executed;
    const ScInstruction *instruction;
    const ScOpInfo *info;
    int groups, issues;
    char access; /* the letter of its address, or 0 */
    int first, last, latency;
} Work;

Executed observe_instruction(const ScProgram *program, const ScUnit *tile, uint32_t number)
{
    const ScInstruction *instruction = &program->code[number];
    Executed executed = {number, sc_unit_vector_length(tile),
                         .enabled = {{UINT64_MAX, UINT64_MAX}}};
    int at = sc_find_operand(instruction->opcode, "aAU");
    if (at < 0)
        return executed;
    const ScOperand *operand = &instruction->operands[at];
    executed.address = program->buffers[operand->buffer].address +
                       (uint64_t)(sc_unit_scalar(tile, operand->reg) + operand->value);
    if (instruction->mask != SC_NO_MASK)
        executed.enabled = sc_unit_mask(tile, instruction->mask);
    if (sc_op_info(instruction->opcode)->group == SC_GROUP_INDEXED)
        memcpy(executed.indices, sc_unit_vector(tile, operand[1].reg), sizeof executed.indices);
    return executed;
}

static bool is_enabled(const Executed *executed, int element)
{
    return element < (int)executed->length &&
           (executed->enabled.words[element / 64] >> element % 64 & 1);
}

static int latency_of(const Tile *tile, ScLatency kind)
{
    const ScLatencies *l = &tile->config->tile.latency;
    const int64_t cycles[] = {
        1,         l->scalar,       l->scalar_multiply, l->scalar_divide, l->load,
        l->vector, l->vector_float, l->transcendental,  l->cross_lane,    1};
    return (int)cycles[kind];
}

static bool slot_is_free(const Tile *tile, ScSlot kind, int cycle)
{
    const ScTileConfig *config = &tile->config->tile;
    return tile->in_use[kind][cycle] < (kind == SC_SLOT_SCALAR ? config->scalar_slots
                                        : kind == SC_SLOT_ALU  ? config->vector_slots
                                                               : 1);
}

/* Queues for a slot, and holds it until the work is done and the last elements have come. */
static void use_slot(Tile *tile, Work *work, ScSlot kind, int cycles)
{
    int cycle = tile->now;
    while (!slot_is_free(tile, kind, cycle))
        cycle++;
    work->first = MAX(work->first, cycle);
    for (; cycles > 0 || cycle <= work->last; cycle++) {
        g_assert(cycle < MAX_CYCLES - 1);
        tile->in_use[kind][cycle]++;
        cycles -= cycle >= work->first;
    }
    work->last = cycle - 1;
}

static void use_second_slot(Tile *tile, Work *work, ScSlot kind, int cycles, ScLatency latency)
{
    use_slot(tile, work, kind, cycles);
    work->latency += latency_of(tile, latency);
}

/* The bytes from the lowest that an access may touch to the highest. */
static void find_bytes(const Work *work, int *start, int *end)
{
    const Executed *executed = work->executed;
    *start = (int)executed->address;
    *end = *start + (int)(sc_element_bytes(work->instruction->opcode) *
                          (sc_op_is_vector(work->info) ? executed->length : 1));
    if (work->info->group != SC_GROUP_INDEXED)
        return;
    *start = MAX_BYTES;
    *end = 0;
    for (int i = 0; i < SC_MAX_VECTOR_LENGTH; i++) {
        if (is_enabled(executed, i)) {
            *start = MIN(*start, (int)executed->address + 4 * executed->indices[i]);
            *end = MAX(*end, (int)executed->address + 4 * executed->indices[i] + 4);
        }
    }
}

static bool moves_in_order(const Work *work)
{
    return work->info->group == SC_GROUP_VECTOR || work->info->group == SC_GROUP_SCALAR;
}

static bool can_issue(const Tile *tile, const Work *work)
{
    bool ready = tile->now >= tile->next_issue && slot_is_free(tile, work->info->slot, tile->now);
    ScRegisterUse use = sc_register_use(work->instruction);
    for (int i = 0; i < use.read_count; i++)
        ready &= tile->now >=
                 (work->info->issues_once ? tile->last_ready : tile->first_ready)[use.reads[i]];
    if (work->info->slot == SC_SLOT_STREAM)
        ready &= tile->now >= tile->all_done;
    if (work->instruction->opcode == SC_OP_HALT)
        ready &= tile->now >= tile->stores_done && slot_is_free(tile, SC_SLOT_LOAD, tile->now);
    int start, end;
    find_bytes(work, &start, &end);
    for (int byte = start; ready && (work->access == 'a' || work->access == 'U') && byte < end;
         byte++)
        ready &=
            tile->now + (moves_in_order(work) ? (byte - start) / (4 * tile->config->lanes) : 0) >=
            tile->byte_ready[byte];
    return ready;
}

static void pass_through_slots(Tile *tile, Work *work)
{
    const ScOpInfo *info = work->info;
    int rate = info->latency == SC_LATENCY_TRANSCENDENTAL
                   ? (int)tile->config->tile.transcendental_cycles
                   : 1;
    int further = work->groups - 1;
    if (info->carries && info->slot == SC_SLOT_CROSS && further > 0) {
        ScLatency add = strstr(info->mnemonic, ".f") != NULL ? SC_LATENCY_FLOAT : SC_LATENCY_VECTOR;
        use_slot(tile, work, SC_SLOT_CROSS, 1 + further * MAX(2, latency_of(tile, add)));
        use_second_slot(tile, work, SC_SLOT_ALU, 2 * further, add);
        work->latency += latency_of(tile, SC_LATENCY_CROSS);
        return;
    }
    use_slot(tile, work, info->slot, work->issues * rate);
    work->first += rate - 1;
    unsigned bytes = sc_element_bytes(work->instruction->opcode);
    if (bytes < 4 && work->access == 'A')
        use_second_slot(tile, work, SC_SLOT_ALU, work->issues, SC_LATENCY_FLOAT);
    if (bytes < 4 && work->access == 'a')
        use_second_slot(tile, work, SC_SLOT_ALU, work->groups, SC_LATENCY_VECTOR);
    if (bytes == 1)
        use_second_slot(tile, work, SC_SLOT_ALU, work->groups, SC_LATENCY_FLOAT);
    if (info->carries && further > 0 && work->access != 0)
        use_second_slot(tile, work, SC_SLOT_ALU, further, SC_LATENCY_FLOAT);
    if (info->carries && further > 0)
        use_second_slot(tile, work, SC_SLOT_SCALAR, further, SC_LATENCY_SCALAR);
}

/* The elements before `element`, from `from` on, that add to the same word. */
static int additions_before(const Executed *executed, int from, int to, int element)
{
    int count = 0;
    for (int i = MAX(from, 0); i < to; i++)
        count += is_enabled(executed, i) && executed->indices[i] == executed->indices[element];
    return count;
}

/* Stops the tile while each issue's busiest bank serves its words. */
static void serve_banks(Tile *tile, const Work *work, int bytes)
{
    const Executed *executed = work->executed;
    int lanes = (int)tile->config->lanes;
    bool indexed = work->info->group == SC_GROUP_INDEXED;
    int words = indexed ? (int)executed->length : (bytes + 3) / 4;
    for (int first = 0; first < words; first += lanes) {
        int uses[MAX_BANKS] = {0}, busiest = 1, chain = 0;
        for (int i = first; i < MIN(first + lanes, words); i++) {
            if (indexed && !is_enabled(executed, i))
                continue;
            int64_t word = (int64_t)executed->address / 4 + (indexed ? executed->indices[i] : i);
            int count = ++uses[word % tile->config->tile.spmem_banks];
            busiest = MAX(busiest, count);
            if (indexed && work->access == 'U')
                chain = MAX(chain, additions_before(executed, first, i, i) +
                                       (additions_before(executed, first - lanes, first, i) > 0));
        }
        tile->cycles.bank_conflict += (uint64_t)busiest - 1;
        tile->cycles.operand +=
            (uint64_t)chain * (uint64_t)(latency_of(tile, work->info->latency) - 1);
    }
}

static void issue(Tile *tile, Work *work)
{
    ScRegisterUse use = sc_register_use(work->instruction);
    work->first = work->last = tile->now;
    work->latency = latency_of(tile, work->info->latency);
    for (int i = 0; i < use.read_count; i++)
        work->last = MAX(work->last, tile->last_ready[use.reads[i]]);
    pass_through_slots(tile, work);
    int done = work->last + work->latency;
    tile->all_done = MAX(tile->all_done, done);
    for (int i = 0; i < use.write_count; i++) {
        int reg = use.writes[i];
        tile->first_ready[reg] =
            MAX(tile->first_ready[reg], reg < SC_FIRST_VECTOR ? done : work->first + work->latency);
        tile->last_ready[reg] = MAX(tile->last_ready[reg], done);
    }
    int start, end, per_cycle = 4 * (int)tile->config->lanes;
    find_bytes(work, &start, &end);
    if (work->access != 0 && sc_op_is_vector(work->info))
        serve_banks(tile, work, end - start);
    if (work->access != 'A' && work->access != 'U')
        return;
    tile->stores_done = MAX(tile->stores_done, done);
    for (int byte = start; byte < end; byte++) {
        int issues_left = moves_in_order(work) ? work->issues - 1 - (byte - start) / per_cycle : 0;
        tile->byte_ready[byte] = MAX(tile->byte_ready[byte], done - issues_left);
    }
}

static Work work_of(const Tile *tile, const Executed *executed)
{
    const ScInstruction *instruction = &tile->program->code[executed->number];
    Work work = {executed, instruction, sc_op_info(instruction->opcode), .groups = 1};
    int at = sc_find_operand(instruction->opcode, "aAU");
    work.access = (char)(at >= 0 ? work.info->operands[at] : 0);
    while (sc_op_is_vector(work.info) && !work.info->issues_once &&
           work.groups * tile->config->lanes < executed->length)
        work.groups++;
    work.issues = (work.groups * (int)MIN(sc_element_bytes(instruction->opcode), 4) + 3) / 4;
    return work;
}

static void end_cycle(Tile *tile)
{
    bool busy = tile->now < tile->next_issue;
    for (ScSlot kind = 0; kind < SC_SLOT_ALL; kind++)
        busy |= tile->in_use[kind][tile->now] > 0;
    *(busy ? &tile->cycles.busy : &tile->cycles.operand) += 1;
    tile->now++;
}

Cycles reference_cycles(const ScMachineConfig *config, const ScProgram *program,
                        const GArray *executed)
{
    g_autofree Tile *tile = g_new0(Tile, 1);
    tile->config = config;
    tile->program = program;
    for (guint i = 0; i < executed->len; i++) {
        const Executed *next = &g_array_index(executed, Executed, i);
        Work work = work_of(tile, next);
        if (work.instruction->opcode == SC_OP_NOP || work.info->group == SC_GROUP_DEBUG) {
            tile->cycles.busy += work.instruction->opcode == SC_OP_NOP;
            continue;
        }
        while (!can_issue(tile, &work))
            end_cycle(tile);
        issue(tile, &work);
        if (work.info->group == SC_GROUP_CONTROL || work.info->slot == SC_SLOT_STREAM ||
            work.instruction->opcode == SC_OP_SETVL)
            tile->next_issue = tile->now + 1;
        /* The programs that are tested never branch to the next instruction. */
        if (i + 1 < executed->len && next[1].number != next->number + 1)
            tile->next_issue = tile->now + (int)config->tile.latency.branch;
    }
    end_cycle(tile);
    return tile->cycles;
}
