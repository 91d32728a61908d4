#include "sim/verify/checks/access.h"

#include "isa/operands.h"

/* As the machine's limit on a stream's counts, so that no product of two overflows. */
#define MAX_EXTENT (UINT64_C(1) << 31)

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
    if (instruction->opcode == SC_OP_VCOMPRESS || instruction->opcode == SC_OP_VEXPAND)
        return both(all, sc_unit_mask(tile, instruction->operands[2].reg));
    return instruction->mask == SC_NO_MASK ? all : both(all, sc_unit_mask(tile, instruction->mask));
}

const uint8_t *sc_local_bytes(const ScUnit *unit, uint64_t address, uint64_t bytes)
{
    uint64_t size;
    const uint8_t *memory = sc_unit_memory(unit, &size);
    return memory != NULL && address <= size && bytes <= size - address ? memory + address : NULL;
}

static uint64_t value_of(const Walk *walk, int operand)
{
    return (uint64_t)sc_operand_value(walk->unit, &walk->instruction->operands[operand]);
}

static void flush(Walk *walk)
{
    ScSpace space = walk->program->buffers[walk->run.buffer].space;
    bool exists = walk->run.tile < 0 ? space == SC_SPACE_SMEM : space == SC_SPACE_SPMEM;
    if (walk->run.bytes > 0 && exists && !walk->stopped)
        walk->stopped = !walk->visit(walk->data, &walk->run);
    walk->run.bytes = 0;
}

static void begin_operand(Walk *walk, int operand)
{
    flush(walk);
    ScOpcode opcode = walk->instruction->opcode;
    char letter = sc_op_info(opcode)->operands[operand];
    bool adds = letter == 'U' || (letter == 'H' && opcode == SC_OP_GATHER_FADD);
    int buffer = walk->instruction->operands[operand].buffer;
    walk->run = (ScAccess){.buffer = buffer,
                           .reads = g_ascii_islower(letter) || adds,
                           .writes = g_ascii_isupper(letter)};
    walk->base = walk->program->buffers[buffer].address + value_of(walk, operand);
}

static void touch_on(Walk *walk, int64_t tile, uint64_t offset, uint64_t bytes)
{
    if (tile < -1 || tile >= walk->tiles)
        return;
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

static uint64_t element_bytes(ScOpcode opcode)
{
    if (opcode == SC_OP_VLD_I8)
        return 1;
    bool half = opcode == SC_OP_VLD_BF16 || opcode == SC_OP_VLD_F16 || opcode == SC_OP_VST_BF16 ||
                opcode == SC_OP_VST_F16;
    return half ? 2 : 4;
}

static void walk_vector(Walk *walk, int operand)
{
    const ScInstruction *instruction = walk->instruction;
    ScGroup group = sc_op_info(instruction->opcode)->group;
    ScMask enabled = sc_enabled_elements(walk->unit, instruction);
    uint32_t length = sc_unit_vector_length(walk->unit);
    uint64_t size = element_bytes(instruction->opcode);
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

/* The local end has a row for each index that is not negative. */
static void walk_indirect(Walk *walk)
{
    uint64_t rows = value_of(walk, 3);
    uint64_t row_bytes = value_of(walk, 4);
    if (rows >= MAX_EXTENT || row_bytes >= MAX_EXTENT)
        return;
    begin_operand(walk, 2);
    touch(walk, 0, 4 * rows);
    const uint8_t *indices = sc_local_bytes(walk->unit, walk->base, 4 * rows);
    for (int end = 1; end >= 0 && indices != NULL; end--) {
        begin_operand(walk, end);
        if (walk->program->buffers[walk->run.buffer].space == SC_SPACE_HBM)
            continue;
        for (uint64_t row = 0; row < rows; row++) {
            int32_t index;
            memcpy(&index, indices + 4 * row, sizeof index);
            if (index >= 0 && end == 1 && walk->instruction->opcode == SC_OP_GATHER_SHARED)
                touch_on(walk, index % walk->tiles, (uint64_t)(index / walk->tiles) * row_bytes,
                         row_bytes);
            else if (index >= 0)
                touch(walk, row * row_bytes, row_bytes);
        }
    }
}

static void walk_direct(Walk *walk)
{
    ScOpcode opcode = walk->instruction->opcode;
    uint64_t count = value_of(walk, 2);
    uint64_t each = opcode == SC_OP_COPY_STRIDED ? value_of(walk, 3) : 1;
    if (count >= MAX_EXTENT || each >= MAX_EXTENT)
        return;
    for (int end = 1; end >= 0; end--) {
        begin_operand(walk, end);
        if (opcode == (end == 1 ? SC_OP_GET : SC_OP_PUT))
            touch_on(walk, (int64_t)value_of(walk, 3), 0, count);
        else
            touch(walk, 0, count * each);
    }
}

void sc_visit_accesses(const ScProgram *program, const ScUnit *unit, int tiles,
                       const ScInstruction *instruction, ScAccessVisitor visit, void *data)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    const char *local = strpbrk(info->operands, "aAU");
    Walk walk = {program, unit, tiles, instruction, visit, data, .stopped = false};
    if (info->group == SC_GROUP_STREAM) {
        (local != NULL ? walk_indirect : walk_direct)(&walk);
    } else if (local == NULL) {
        return;
    } else {
        int operand = (int)(local - info->operands);
        begin_operand(&walk, operand);
        if (instruction->opcode == SC_OP_FETCHADD)
            touch_on(&walk, (int64_t)value_of(&walk, 3), 0, 4);
        else if (info->group == SC_GROUP_SCALAR)
            touch(&walk, 0, 4);
        else if (sc_unit_tile(unit) >= 0)
            walk_vector(&walk, operand);
    }
    flush(&walk);
}
