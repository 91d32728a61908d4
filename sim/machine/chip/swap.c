#include "sim/machine/chip/swap.h"

#include <string.h>

#include "sim/machine/memory/pool.h"

typedef uint64_t Half __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct {
    Half quarters[4];
} Line;

enum { REGISTER_BYTES = SC_VECTOR_REGISTERS * sizeof(ScVector) };

/* What a tile that is swapped out keeps. */
typedef struct ScKeptLine {
    uint32_t number;
    Line line;
} KeptLine;

struct ScSwapImage {
    uint32_t count, capacity;
    KeptLine lines[];
};

bool sc_swap_can_hold(const ScProgram *program)
{
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if ((program->buffers[i].flags & SC_BUFFER_UNGUARDED) != 0)
            return false;
    return true;
}

static int count_written_registers(const ScProgram *program)
{
    int count = 0;
    for (const ScInstruction *at = program->code; at < program->code + program->length; at++)
        for (int i = 0; sc_op_info(at->opcode)->operands[i] != '\0'; i++)
            if (sc_op_info(at->opcode)->operands[i] == 'V')
                count = MAX(count, (int)at->operands[i].reg + 1);
    return count;
}

static void add_range(GArray *ranges, uint64_t start, uint64_t end)
{
    const ScSwapRange range = {(uint32_t)(start / sizeof(Line)),
                               (uint32_t)((end + sizeof(Line) - 1) / sizeof(Line))};
    g_array_append_val(ranges, range);
}

/* Ranges may overlap, as a line is cleared once it has been saved. */
ScSwapSpace *sc_swap_space_new(const ScProgram *program, size_t tile_bytes)
{
    ScSwapSpace *space = g_new0(ScSwapSpace, 1);
    space->bytes = g_aligned_alloc0(1, tile_bytes, sizeof(Line));
    space->draft = g_new(KeptLine, tile_bytes / sizeof(Line));
    space->ranges = g_array_new(FALSE, FALSE, sizeof(ScSwapRange));
    add_range(space->ranges, 0, count_written_registers(program) * sizeof(ScVector));
    for (const ScBuffer *buffer = program->buffers;
         buffer < program->buffers + program->buffer_count; buffer++)
        if (buffer->space == SC_SPACE_SPMEM &&
            (buffer->flags & (SC_BUFFER_PAYLOAD | SC_BUFFER_SHARED)) == 0)
            add_range(space->ranges, REGISTER_BYTES + buffer->address,
                      REGISTER_BYTES + buffer->address + buffer->bytes);
    return space;
}

void sc_swap_space_free(ScSwapSpace *space)
{
    g_aligned_free(space->bytes);
    g_free(space->draft);
    g_array_unref(space->ranges);
    g_free(space);
}

static void point_into(ScUnit *tile, ScSwapSpace *space)
{
    uint8_t *bytes = space != NULL ? space->bytes : tile->swap.own_bytes;
    tile->swap.space = space;
    tile->v = (ScVector *)bytes;
    tile->memory = bytes + REGISTER_BYTES;
}

void sc_unit_set_swap_space(ScUnit *tile, ScSwapSpace *space)
{
    g_clear_pointer(&tile->swap.image, g_free);
    point_into(tile, space);
}

static void swap_out(ScSwapSpace *space)
{
    KeptLine *kept = space->draft;
    Line *lines = (Line *)space->bytes;
    for (guint i = 0; i < space->ranges->len; i++) {
        const ScSwapRange range = g_array_index(space->ranges, ScSwapRange, i);
        for (uint32_t number = range.start; number < range.end; number++) {
            const Half *words = lines[number].quarters;
            const Half any = (words[0] | words[1]) | (words[2] | words[3]);
            if ((any[0] | any[1]) == 0)
                continue;
            *kept++ = (KeptLine){number, lines[number]};
            lines[number] = (Line){0};
        }
    }
    const uint32_t count = (uint32_t)(kept - space->draft);
    ScSwapImage **image = &space->resident->swap.image;
    if (*image == NULL || count > (*image)->capacity || count < (*image)->capacity / 2) {
        g_free(*image);
        *image = g_malloc(sizeof **image + count * sizeof *kept);
        (*image)->capacity = count;
    }
    (*image)->count = count;
    memcpy((*image)->lines, space->draft, count * sizeof *kept);
}

static void restore(ScUnit *tile)
{
    const ScSwapImage *image = tile->swap.image;
    for (uint32_t i = 0; image != NULL && i < image->count; i++)
        ((Line *)tile->v)[image->lines[i].number] = image->lines[i].line;
}

void sc_swap_in(ScUnit *tile)
{
    ScSwapSpace *space = tile->swap.space;
    if (tile->swap.image != NULL)
        sc_prefetch_bytes(tile->swap.image, 2048);
    sc_prefetch_bytes(&tile->memory, sizeof *tile - offsetof(ScUnit, memory));
    if (space->resident != NULL)
        swap_out(space);
    space->resident = tile;
    restore(tile);
}

void sc_swap_leave(ScUnit *tile)
{
    point_into(tile, NULL);
    restore(tile);
}
