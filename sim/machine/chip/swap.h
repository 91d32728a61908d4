/* On a large machine the tiles of one thread share one SPMEM and one set of vector registers. A
 * tile is swapped in to execute, and while it is out only the lines that hold something are kept.
 * Pages of its own would be mostly empty, and never in the host's cache.
 *
 * This suits a timing-only launch whose tiles run ahead: they keep no payload, execute seldom and
 * for long, and move all their data meanwhile. They start such a launch with zeros. */
#pragma once

#include "sim/machine/core/unit.h"

typedef struct {
    uint32_t start, end; /* in lines, from the first vector register */
} ScSwapRange;

struct ScSwapSpace {
    uint8_t *bytes;                  /* laid out as a tile's own */
    ScUnit *resident;                /* or NULL */
    GArray *ranges;                  /* of ScSwapRange: all that is not payload */
    void *narrow_draft, *wide_draft; /* room for the largest image */
};

/* False for a program that may store outside its buffers. */
bool sc_swap_can_hold(const ScProgram *program);

/* For one launch, on tiles that have so many bytes with their registers. */
ScSwapSpace *sc_swap_space_new(const ScProgram *program, size_t tile_bytes);
void sc_swap_space_free(ScSwapSpace *space);

/* Forgets the tile's contents, and makes it use the space, or with NULL its own memory. */
void sc_unit_set_swap_space(ScUnit *tile, ScSwapSpace *space);

void sc_swap_in(ScUnit *tile);

/* Comes before a unit executes. */
static inline void sc_unit_make_resident(ScUnit *unit)
{
    if (unit->swap.space != NULL && unit->swap.space->resident != unit)
        sc_swap_in(unit);
}

void sc_swap_leave(ScUnit *tile);

/* A unit's memory, for any other to use. A tile that is swapped out moves to its own for the rest
 * of the launch. */
static inline uint8_t *sc_unit_reach_memory(ScUnit *unit)
{
    if (unit->swap.space != NULL && unit->swap.space->resident != unit)
        sc_swap_leave(unit);
    return unit->memory;
}
