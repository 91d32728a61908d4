#include "sim/verify/checks/access.h"

#include "isa/operands.h"

typedef struct {
    const ScProgram *program;
    const ScUnit *unit;
    int tiles;
    const ScInstruction *instruction;
    ScAccessVisitor visit;
    void *data;
    ScAccess run; /* being gathered */
    uint64_t base;
    bool stopped;
} Walk;

static ScMask both(ScMask a, ScMask b)
{
    return (ScMask){{a.words[0] & b.words[0], a.words[1] & b.words[1]}};
}

static uint64_t low_bits(uint32_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

ScMask sc_enabled_elements(const ScUnit *tile, const ScInstruction *instruction)
{
    uint32_t length = sc_unit_vector_length(tile);
    ScMask all = {{low_bits(length), length > 64 ? low_bits(length - 64) : 0}};
    int mask = sc_find_operand(instruction->opcode, "m");
    if (mask >= 0 && sc_find_operand(instruction->opcode, "aAU") >= 0)
        return both(all, sc_unit_mask(tile, instruction->operands[mask].reg));
    return instruction->mask == SC_NO_MASK ? all : both(all, sc_unit_mask(tile, instruction->mask));
}

const uint8_t *sc_local_bytes(const ScUnit *unit, uint64_t address, uint64_t bytes)
{
    uint64_t size;
    const uint8_t *memory = sc_unit_memory(unit, &size);
    return memory != NULL && address <= size && bytes <= size - address ? memory + address : NULL;
}

static void flush(Walk *walk)
{
    ScSpace space = walk->program->buffers[walk->run.buffer].space;
    bool exists = walk->run.tile == SC_NO_TILE ||
                  (walk->run.tile < 0 ? space == SC_SPACE_SMEM : space == SC_SPACE_SPMEM);
    if (walk->run.bytes > 0 && exists && !walk->stopped)
        walk->stopped = !walk->visit(walk->data, &walk->run);
    walk->run.bytes = 0;
}

static void begin(Walk *walk, ScAccess access)
{
    flush(walk);
    walk->run = access;
    walk->base = access.address;
}

static void touch_on(Walk *walk, int64_t tile, uint64_t offset, uint64_t bytes)
{
    ScAccess *run = &walk->run;
    if (run->bytes == 0 || run->tile != tile || run->address + run->bytes != walk->base + offset) {
        flush(walk);
        run->tile = (int)tile;
        run->address = walk->base + offset;
    }
    run->bytes += bytes;
}

static void touch(Walk *walk, uint64_t offset, uint64_t bytes)
{
    touch_on(walk, sc_unit_tile(walk->unit), offset, bytes);
}

static void walk_vector(Walk *walk, int operand)
{
    const ScInstruction *instruction = walk->instruction;
    ScGroup group = sc_op_info(instruction->opcode)->group;
    ScMask enabled = sc_enabled_elements(walk->unit, instruction);
    uint32_t length = sc_unit_vector_length(walk->unit);
    uint64_t size = sc_element_bytes(instruction->opcode);
    if (group == SC_GROUP_CROSS_LANE ||
        (group == SC_GROUP_VECTOR && instruction->mask == SC_NO_MASK)) {
        int count = __builtin_popcountll(enabled.words[0]) + __builtin_popcountll(enabled.words[1]);
        touch(walk, 0, size * (uint64_t)count);
        return;
    }
    const uint32_t *indices =
        group == SC_GROUP_INDEXED
            ? sc_unit_vector(walk->unit, instruction->operands[operand + 1].reg)
            : NULL;
    for (uint32_t i = 0; i < length; i++)
        if (sc_mask_has(enabled, i))
            touch(walk, size * (indices != NULL ? (uint64_t)(int32_t)indices[i] : i), size);
}

void sc_visit_accesses(const ScProgram *program, const ScUnit *unit, int tiles,
                       const ScInstruction *instruction, ScAccessVisitor visit, void *data)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    int operand = sc_find_operand(instruction->opcode, "aAU");
    if (operand < 0 || info->group == SC_GROUP_STREAM)
        return;
    char letter = info->operands[operand];
    const ScOperand *address = &instruction->operands[operand];
    Walk walk = {program, unit, tiles, instruction, visit, data, .stopped = false};
    begin(&walk, (ScAccess){.buffer = address->buffer,
                            .core = sc_unit_core(unit),
                            .address = program->buffers[address->buffer].address +
                                       (uint64_t)sc_operand_value(unit, address),
                            .reads = letter != 'A',
                            .writes = letter != 'a'});
    if (instruction->opcode == SC_OP_FETCHADD) {
        int64_t tile = sc_operand_value(unit, &instruction->operands[3]);
        if (tile >= 0 && tile < tiles)
            touch_on(&walk, tile, 0, 4);
    } else if (!sc_op_is_vector(info)) {
        touch(&walk, 0, sc_element_bytes(instruction->opcode));
    } else if (sc_unit_tile(unit) >= 0) {
        walk_vector(&walk, operand);
    }
    flush(&walk);
}

static void walk_end(Walk *walk, const ScStreamView *stream, const int32_t *indices, bool writes)
{
    const ScStreamEnd *end = writes ? &stream->to : &stream->from;
    bool is_dealt = stream->opcode == SC_OP_GATHER_SHARED && end->indexed;
    begin(walk, (ScAccess){.buffer = end->buffer,
                           .core = end->core,
                           .address = end->address,
                           .reads = !writes || stream->addition != SC_ADD_NONE,
                           .writes = writes});
    for (uint64_t row = 0; row < stream->rows && !walk->stopped; row++) {
        if (indices != NULL && sc_stream_skips(stream, indices[row]))
            continue;
        int64_t index = indices != NULL && end->indexed ? indices[row] : (int64_t)row;
        touch_on(walk, is_dealt ? index % walk->tiles : end->tile,
                 (uint64_t)(is_dealt ? index / walk->tiles : index) * end->stride,
                 stream->row_bytes);
    }
}

void sc_visit_stream(const ScProgram *program, const ScUnit *unit, int tiles,
                     const ScStreamView *stream, ScAccessVisitor visit, void *data)
{
    const ScInstruction *instruction = &program->code[stream->instruction];
    Walk walk = {program, unit, tiles, instruction, visit, data, .stopped = false};
    const int32_t *indices = NULL;
    if (sc_stream_is_indirect(stream)) {
        indices = (const int32_t *)(sc_unit_memory(unit, NULL) + stream->indices);
        begin(&walk, (ScAccess){.buffer = instruction->operands[2].buffer,
                                .core = sc_unit_core(unit),
                                .address = stream->latched_from,
                                .reads = true,
                                .ends_at_issue = stream->latched_from != stream->indices});
        touch(&walk, 0, 4 * stream->rows);
    }
    if (stream->row_bytes > 0) {
        walk_end(&walk, stream, indices, false);
        walk_end(&walk, stream, indices, true);
    }
    flush(&walk);
}
