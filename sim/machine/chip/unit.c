/* A unit's clock and registers, and the observer's view of them. */
#include <string.h>

#include "sim/machine/chip/state.h"
#include "sim/machine/chip/swap.h"

void sc_unit_schedule(ScUnit *unit, ScUnitState state)
{
    unit->state = state;
    sc_queue_push(&unit->core->chip->queue, sc_cycle_time(unit->core->machine, unit->cycle),
                  SC_WAKE_UNIT, unit);
}

void sc_unit_start(ScUnit *unit, uint32_t instruction, const uint64_t *arguments)
{
    const ScMachine *machine = unit->core->machine;
    memset(unit->r, 0, sizeof unit->r);
    memcpy(&unit->r[1], arguments, SC_TASK_ARGUMENTS * sizeof *arguments);
    unit->lanes = (uint32_t)machine->config.lanes;
    sc_unit_set_length(unit, unit->lanes);
    unit->task = instruction;
    unit->task_start = unit->cycle;
    unit->op = &unit->code->ops[instruction];
    unit->block = sc_code_block(unit->code, unit->op, unit->repeats, NULL, 0);
    sc_unit_schedule(unit, SC_UNIT_RUNNING);
}

void sc_unit_stall(ScUnit *unit, uint64_t cycles, ScCause cause)
{
    ScCore *core = unit->core;
    unit->cycle += cycles;
    unit->cycles[cause] += cycles;
    if (unit->tile < 0 && core->busy_tiles == 0)
        core->idle_causes[cause] += cycles;
    if (unit->state == SC_UNIT_IDLE || cycles == 0)
        return;
    if (unit->code->stalls != NULL)
        unit->code->stalls[unit->op->number].cycles[cause] += cycles;
    /* Conflicts and checks fall inside a block, where the clock does not tell when. */
    if (unit->state == SC_UNIT_BLOCKED && core->machine->options.sink != NULL)
        sc_unit_emit_wait(unit, cause, cycles);
}

void sc_unit_stall_until(ScUnit *unit, uint64_t cycle, ScCause cause)
{
    if (cycle > unit->cycle)
        sc_unit_stall(unit, cycle - unit->cycle, cause);
}

void sc_unit_charge(ScUnit *unit, uint64_t cycles)
{
    sc_unit_stall(unit, cycles, SC_CAUSE_CHECKS);
}

int sc_unit_core(const ScUnit *unit)
{
    return unit->core->number;
}

int sc_unit_tile(const ScUnit *unit)
{
    return unit->tile;
}

bool sc_unit_is_idle(const ScUnit *unit)
{
    return unit->state == SC_UNIT_IDLE;
}

uint32_t sc_unit_instruction(const ScUnit *unit)
{
    return unit->op != NULL ? unit->op->number : 0;
}

uint32_t sc_unit_task(const ScUnit *unit)
{
    return unit->task;
}

uint64_t sc_unit_cycle(const ScUnit *unit)
{
    if (unit->state != SC_UNIT_RUNNING)
        return unit->cycle;
    uint64_t position = (uint64_t)(unit->op - unit->block->first);
    return unit->cycle +
           (position < unit->block->length ? (uint64_t)unit->block->steps[position].issue : 0);
}

int64_t sc_unit_scalar(const ScUnit *unit, int reg)
{
    return (int64_t)unit->r[reg];
}

uint32_t sc_unit_vector_length(const ScUnit *unit)
{
    return unit->vl;
}

const uint32_t *sc_unit_vector(const ScUnit *tile, int reg)
{
    return tile->v[reg].u;
}

ScMask sc_unit_mask(const ScUnit *tile, int reg)
{
    return tile->m[reg];
}

int64_t sc_unit_semaphore(const ScUnit *unit, int semaphore)
{
    return unit->semaphores[semaphore];
}

uint8_t *sc_unit_memory(const ScUnit *unit, uint64_t *bytes)
{
    if (bytes != NULL)
        *bytes = unit->memory_bytes;
    return sc_unit_reach_memory(sc_core_unit(unit->core, unit->tile));
}
