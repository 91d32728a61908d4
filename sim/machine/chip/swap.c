#include "sim/machine/chip/swap.h"

#include <string.h>

#include "sim/machine/memory/pool.h"

enum { REGISTER_BYTES = SC_VECTOR_REGISTERS * sizeof(ScVector), LINE_WORDS = 16 };

typedef struct __attribute__((may_alias)) {
    uint32_t words[LINE_WORDS];
} Line;

/* An image holds two lists of the lines that are not zero. Most are IDs, slots or counts, whose
 * words lie near the first or are padding, like the last. */
typedef struct {
    uint32_t number;
    uint32_t first, last;
    int16_t distances[LINE_WORDS]; /* from the first word; INT16_MIN stands for the last */
} NarrowLine;

typedef struct {
    uint32_t number;
    Line line;
} WideLine;

struct ScSwapImage {
    uint32_t room; /* in bytes */
    uint32_t narrow_count, wide_count;
    NarrowLine narrow[]; /* and then the wide ones */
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
    space->narrow_draft = g_new(NarrowLine, tile_bytes / sizeof(Line));
    space->wide_draft = g_new(WideLine, tile_bytes / sizeof(Line));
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
    g_free(space->narrow_draft);
    g_free(space->wide_draft);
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

static inline bool is_zero(const Line *line)
{
    typedef uint64_t Quarter __attribute__((vector_size(16), may_alias));
    const Quarter *quarters = (const Quarter *)line;
    const Quarter any = (quarters[0] | quarters[1]) | (quarters[2] | quarters[3]);
    return (any[0] | any[1]) == 0;
}

/* Returns whether the line fits. */
static inline bool narrow(const Line *restrict line, NarrowLine *restrict to)
{
    const uint32_t first = line->words[0], last = line->words[LINE_WORDS - 1];
    uint32_t misfits = 0;
#pragma omp simd reduction(| : misfits)
    for (int i = 0; i < LINE_WORDS; i++) {
        const uint32_t word = line->words[i], is_near = -(uint32_t)(word != last);
        misfits |= is_near & -(uint32_t)(word - first + INT16_MAX > 2 * INT16_MAX);
        to->distances[i] = (int16_t)(((word - first) & is_near) | (0x8000 & ~is_near));
    }
    to->first = first;
    to->last = last;
    return misfits == 0;
}

static inline void widen(const NarrowLine *restrict from, Line *restrict line)
{
    const uint32_t first = from->first, last = from->last;
#pragma omp simd
    for (int i = 0; i < LINE_WORDS; i++) {
        const uint32_t is_last = -(uint32_t)(from->distances[i] == INT16_MIN);
        line->words[i] = (last & is_last) | ((first + (uint32_t)from->distances[i]) & ~is_last);
    }
}

static void keep_drafts(const ScSwapSpace *space, uint32_t narrow_count, uint32_t wide_count)
{
    const size_t narrow_bytes = narrow_count * sizeof(NarrowLine);
    const size_t bytes = narrow_bytes + wide_count * sizeof(WideLine);
    ScSwapImage *image = space->resident->swap.image;
    if (image == NULL || bytes > image->room || 2 * sc_common_size(bytes) < image->room) {
        g_free(image);
        const size_t size = sc_common_size(sizeof *image + bytes);
        image = space->resident->swap.image = g_malloc(size);
        image->room = (uint32_t)(size - sizeof *image);
    }
    image->narrow_count = narrow_count;
    image->wide_count = wide_count;
    memcpy(mempcpy(image->narrow, space->narrow_draft, narrow_bytes), space->wide_draft,
           bytes - narrow_bytes);
}

static void swap_out(const ScSwapSpace *space)
{
    NarrowLine *narrow_lines = space->narrow_draft;
    WideLine *wide_lines = space->wide_draft;
    uint32_t narrow_count = 0, wide_count = 0;
    Line *lines = (Line *)space->bytes;
    for (guint i = 0; i < space->ranges->len; i++) {
        const ScSwapRange range = g_array_index(space->ranges, ScSwapRange, i);
        for (uint32_t number = range.start; number < range.end; number++) {
            if (is_zero(&lines[number]))
                continue;
            if (narrow(&lines[number], &narrow_lines[narrow_count]))
                narrow_lines[narrow_count++].number = number;
            else
                wide_lines[wide_count++] = (WideLine){number, lines[number]};
            lines[number] = (Line){0};
        }
    }
    keep_drafts(space, narrow_count, wide_count);
}

static void restore(ScUnit *tile)
{
    const ScSwapImage *image = tile->swap.image;
    if (image == NULL)
        return;
    Line *lines = (Line *)tile->v;
    for (uint32_t i = 0; i < image->narrow_count; i++)
        widen(&image->narrow[i], &lines[image->narrow[i].number]);
    const WideLine *wide = (const WideLine *)(image->narrow + image->narrow_count);
    for (uint32_t i = 0; i < image->wide_count; i++)
        lines[wide[i].number] = wide[i].line;
}

void sc_swap_in(ScUnit *tile)
{
    ScSwapSpace *space = tile->swap.space;
    if (tile->swap.image != NULL)
        sc_prefetch_bytes(tile->swap.image, sizeof *tile->swap.image + tile->swap.image->room);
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
