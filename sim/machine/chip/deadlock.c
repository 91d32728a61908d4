/* Says what each unit of a core is waiting for, once nothing can end the waits. */
#include <inttypes.h>

#include "sim/machine/chip/sync.h"

static void append_wait(GString *text, const ScUnit *unit)
{
    const ScCore *core = unit->core;
    const ScOp *op = unit->op;
    const ScSourceLine *line = sc_unit_line(unit, op->number);
    g_string_append_printf(text, " at %s:%u: ", line->file, line->line);
    if (op->opcode == SC_OP_WAIT) {
        uint64_t semaphore = sc_operand(unit, op, 0);
        const char *name = unit->code->program->semaphores[semaphore];
        g_string_append_printf(text, "waiting for semaphore %" PRIu64, semaphore);
        if (name != NULL)
            g_string_append_printf(text, " (%s)", name);
        g_string_append_printf(text, " to reach %" PRId64 "; it holds %" PRId64,
                               (int64_t)sc_operand(unit, op, 1), unit->semaphores[semaphore]);
    } else if (op->opcode == SC_OP_BARRIER || op->opcode == SC_OP_BARRIER_OF) {
        g_string_append_printf(text, "waiting at a barrier that %d of %d tiles have reached",
                               core->tiles_at_barrier, core->barrier_count);
    } else if (op->opcode == SC_OP_SYNC) {
        g_string_append(text, "waiting for the other cores to reach a sync");
    } else {
        g_string_append_printf(text, "waiting for %d busy tile%s to halt", core->busy_tiles,
                               core->busy_tiles == 1 ? "" : "s");
    }
}

char *sc_describe_deadlock(const ScCore *core)
{
    GString *text = g_string_new(NULL);
    for (int tile = -1; tile < core->tile_count; tile++) {
        const ScUnit *unit = tile < 0 ? &core->sequencer : &core->tiles[tile];
        if (unit->state == SC_UNIT_IDLE)
            continue;
        g_string_append(text, "\n  ");
        sc_append_unit_name(text, unit);
        while (tile >= 0 && tile + 1 < core->tile_count && core->tiles[tile + 1].op == unit->op &&
               core->tiles[tile + 1].state != SC_UNIT_IDLE)
            tile++;
        if (tile != unit->tile)
            g_string_append_printf(text, " (and those up to %d)", tile);
        append_wait(text, unit);
    }
    return g_string_free(text, FALSE);
}
