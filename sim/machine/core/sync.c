/* Semaphores, barriers and tasks. An instruction that cannot go on leaves its unit blocked; whoever
 * ends the wait moves the unit's clock, naming the cause, and wakes it. */
#include "sim/machine/state.h"

static bool is_blocked_at(const ScUnit *unit, ScOpcode opcode)
{
    return unit->state == SC_UNIT_BLOCKED && unit->op->opcode == opcode;
}

static uint64_t spmem_round_trip(const ScMachine *machine)
{
    return sc_time_cycle(machine, machine->rates.spmem_latency);
}

static bool wait(ScUnit *unit, const ScOp *op)
{
    return sc_unit_check_number(unit, op, 0, "semaphore", 0, SC_SEMAPHORES) &&
           sc_unit_take(unit, (int)sc_operand(unit, op, 0),
                        MAX((int64_t)sc_operand(unit, op, 1), 0));
}

void sc_sync_send_signal(ScUnit *to, int semaphore, ScPicos time, ScCause cause)
{
    ScSignal signal = {to, semaphore, cause};
    sc_queue_push(&to->core->chip->queue, time, SC_WAKE_SIGNAL, g_memdup2(&signal, sizeof signal));
}

void sc_sync_deliver_signal(const ScSignal *signal, ScPicos now)
{
    ScUnit *unit = signal->unit;
    unit->semaphores[signal->semaphore]++;
    unit->foreseen[signal->semaphore]++;
    if (sc_unit_wait_is_over(unit, signal->semaphore)) {
        sc_unit_stall_until(unit, sc_time_cycle(unit->core->machine, now), signal->cause);
        sc_unit_run(unit);
    }
}

static bool signal_unit(ScUnit *unit, const ScOp *op)
{
    ScCore *core = unit->core;
    if (!sc_unit_check_number(unit, op, 0, "semaphore", 0, SC_SEMAPHORES) ||
        !sc_unit_check_number(unit, op, 1, "tile", -1, core->tile_count))
        return false;
    int tile = (int)sc_operand(unit, op, 1);
    sc_sync_send_signal(
        tile < 0 ? &core->sequencer : &core->tiles[tile], (int)sc_operand(unit, op, 0),
        sc_cycle_time(core->machine, unit->cycle) + core->machine->rates.spmem_latency / 2,
        unit->tile < 0 ? SC_CAUSE_SEQUENCER : SC_CAUSE_BARRIER);
    return true;
}

static uint64_t latest_tile_cycle(const ScCore *core)
{
    uint64_t latest = 0;
    for (int tile = 0; tile < core->tile_count; tile++)
        latest = MAX(latest, core->tiles[tile].cycle);
    return latest;
}

static bool barrier(ScUnit *tile)
{
    ScCore *core = tile->core;
    if (++core->tiles_at_barrier < core->tile_count)
        return false;
    core->tiles_at_barrier = 0;
    uint64_t release = latest_tile_cycle(core) + (uint64_t)core->machine->config.barrier_cycles;
    for (int i = 0; i < core->tile_count; i++) {
        sc_unit_stall_until(&core->tiles[i], release, SC_CAUSE_BARRIER);
        sc_unit_schedule(&core->tiles[i], SC_UNIT_PASSED);
    }
    return false;
}

/* The addition happens in the chip's order of time, not on the unit's own clock. */
static bool start_fetch_and_add(ScUnit *unit, const ScOp *op)
{
    ScCore *core = unit->core;
    if (sc_unit_check_number(unit, op, 3, "tile", 0, core->tile_count) &&
        sc_unit_check_space(unit, op, 1, &core->tiles[0]))
        sc_queue_push(&core->chip->queue,
                      sc_cycle_time(core->machine, unit->cycle) +
                          core->machine->rates.spmem_latency / 2,
                      SC_WAKE_ATOMIC, unit);
    return false;
}

void sc_sync_fetch_and_add(ScUnit *unit)
{
    const ScOp *op = unit->op;
    ScUnit *holder = &unit->core->tiles[sc_operand(unit, op, 3)];
    uint64_t address = sc_operand(unit, op, 1);
    if (address > holder->memory_bytes - 4 || address % 4 != 0) {
        sc_unit_bad_address(unit, op, 1, address, 4);
        return;
    }
    uint32_t *word = (uint32_t *)(holder->memory + address);
    int32_t old = (int32_t)*word;
    *word += (uint32_t)sc_operand(unit, op, 2);
    unit->r[op->reg[0]] = (uint64_t)(int64_t)old;
    sc_unit_stall(unit, spmem_round_trip(unit->core->machine), SC_CAUSE_SHARED_SPMEM);
    sc_unit_schedule(unit, SC_UNIT_PASSED);
}

static void catch_up(ScUnit *tile, uint64_t cycle, ScCause rest)
{
    const uint64_t *held = tile->core->idle_causes;
    for (int cause = 0; cause < SC_CAUSE_COUNT; cause++)
        if (held[cause] > 0)
            sc_unit_stall_until(tile, MIN(cycle, tile->cycle + held[cause]), cause);
    sc_unit_stall_until(tile, cycle, rest);
}

void sc_core_catch_up(ScCore *core, uint64_t cycle, ScCause cause)
{
    for (int tile = 0; tile < core->tile_count; tile++)
        catch_up(&core->tiles[tile], cycle, cause);
    for (int held = 0; held < SC_CAUSE_COUNT; held++)
        core->idle_causes[held] = 0;
}

static void close_span(ScCore *core, ScOpenSpan *span, const char *name, int64_t number)
{
    if (span->open)
        sc_core_emit(core, SC_TRACK_OPS, -1, name, number, span->start, core->sequencer.cycle);
    span->open = false;
}

static const char *task_name(const ScCore *core, int64_t instruction)
{
    const char *label = sc_program_label_at(core->sequencer.code->program, (uint32_t)instruction);
    return label != NULL ? label : "task";
}

static void close_round(ScCore *core)
{
    const char *name = core->machine->launch->round_name;
    close_span(core, &core->round_span, name != NULL ? name : "round", core->round_span.subject);
}

static bool join(ScCore *core)
{
    if (core->busy_tiles > 0)
        return false;
    if (!core->task_span.open)
        return true;
    uint64_t latest = latest_tile_cycle(core);
    for (int tile = 0; tile < core->tile_count; tile++)
        sc_unit_stall_until(&core->tiles[tile], latest, SC_CAUSE_BARRIER);
    uint64_t held = core->idle_causes[SC_CAUSE_BARRIER];
    sc_unit_stall_until(&core->sequencer, latest, SC_CAUSE_BARRIER);
    core->idle_causes[SC_CAUSE_BARRIER] = held; /* the tiles were not idle meanwhile */
    close_span(core, &core->task_span, task_name(core, core->task_span.subject), -1);
    return true;
}

static void start_tile(ScUnit *tile, const ScOp *op)
{
    ScCore *core = tile->core;
    const ScObserver *observer = core->machine->options.observer;
    if (!core->task_span.open)
        core->task_span = (ScOpenSpan){true, op->value[0], core->sequencer.cycle};
    core->busy_tiles++;
    sc_unit_start(tile, (uint32_t)op->value[0], &core->sequencer.r[1]);
    if (observer != NULL && observer->task_start != NULL)
        observer->task_start(observer->data, tile, tile->task);
}

static uint64_t task_arrival(const ScCore *core)
{
    return core->sequencer.cycle + (uint64_t)core->machine->config.task_cycles;
}

static bool task(ScCore *core, const ScOp *op)
{
    if (!join(core))
        return false;
    sc_core_catch_up(core, task_arrival(core), SC_CAUSE_SEQUENCER);
    for (int tile = 0; tile < core->tile_count; tile++)
        start_tile(&core->tiles[tile], op);
    return true;
}

static bool task_one(ScCore *core, const ScOp *op)
{
    if (!sc_unit_check_number(&core->sequencer, op, 1, "tile", 0, core->tile_count))
        return false;
    ScUnit *tile = &core->tiles[sc_operand(&core->sequencer, op, 1)];
    if (tile->state != SC_UNIT_IDLE)
        return false;
    sc_unit_stall_until(&core->sequencer, tile->cycle, SC_CAUSE_BARRIER);
    sc_unit_stall_until(tile, task_arrival(core), SC_CAUSE_SEQUENCER);
    start_tile(tile, op);
    return true;
}

static bool arrive_at_sync(ScCore *core)
{
    ScProgress *progress = &core->chip->progress;
    progress->cores_at_sync++;
    progress->last_sync =
        MAX(progress->last_sync, sc_cycle_time(core->machine, core->sequencer.cycle));
    return false;
}

void sc_sync_release(ScCore *core, ScPicos all_here, ScPicos release)
{
    const ScMachine *machine = core->machine;
    ScUnit *sequencer = &core->sequencer;
    uint64_t arrival = sequencer->cycle;
    sc_unit_stall_until(sequencer, sc_time_cycle(machine, all_here), SC_CAUSE_BARRIER);
    sc_unit_stall_until(sequencer, sc_time_cycle(machine, release),
                        machine->config.chips > 1 ? SC_CAUSE_ICI : SC_CAUSE_BARRIER);
    sc_core_emit(core, SC_TRACK_SYNCS, -1, "sync", -1, arrival, sequencer->cycle);
    sc_unit_schedule(sequencer, SC_UNIT_PASSED);
}

static bool mark(ScCore *core, int64_t round)
{
    close_round(core);
    core->round_span = (ScOpenSpan){true, round, core->sequencer.cycle};
    return true;
}

static bool is_on(ScUnit *unit, const ScOp *op, bool sequencer)
{
    if ((unit->tile < 0) != sequencer)
        sc_unit_fault(unit, op->number, "only %s may execute %s",
                      sequencer ? "the sequencer" : "a tile", sc_op_info(op->opcode)->mnemonic);
    return (unit->tile < 0) == sequencer;
}

bool sc_sync_execute(ScUnit *unit, const ScOp *op)
{
    ScCore *core = unit->core;
    switch (op->opcode) {
    case SC_OP_WAIT:
        return wait(unit, op);
    case SC_OP_SIGNAL:
        return signal_unit(unit, op);
    case SC_OP_FETCHADD:
        return start_fetch_and_add(unit, op);
    case SC_OP_BARRIER:
        return is_on(unit, op, false) && barrier(unit);
    case SC_OP_TASK:
        return is_on(unit, op, true) && task(core, op);
    case SC_OP_TASK_ONE:
        return is_on(unit, op, true) && task_one(core, op);
    case SC_OP_JOIN:
        return is_on(unit, op, true) && join(core);
    case SC_OP_SYNC:
        return is_on(unit, op, true) && arrive_at_sync(core);
    default:
        return is_on(unit, op, true) && mark(core, (int64_t)sc_operand(unit, op, 0));
    }
}

static void halt_tile(ScUnit *tile)
{
    ScCore *core = tile->core;
    ScUnit *sequencer = &core->sequencer;
    tile->state = SC_UNIT_IDLE;
    core->busy_tiles--;
    if (core->machine->options.sink != NULL)
        sc_core_emit(core, SC_TRACK_TILE, tile->tile, task_name(core, tile->task), -1,
                     tile->task_start, tile->cycle);
    bool joins = is_blocked_at(sequencer, SC_OP_JOIN) || is_blocked_at(sequencer, SC_OP_TASK) ||
                 is_blocked_at(sequencer, SC_OP_HALT);
    if ((joins && core->busy_tiles == 0) || is_blocked_at(sequencer, SC_OP_TASK_ONE))
        sc_unit_run(sequencer);
}

bool sc_sync_halt(ScUnit *unit)
{
    ScCore *core = unit->core;
    if (unit->engine.finished != unit->engine.queued)
        return false;
    if (unit->tile >= 0) {
        halt_tile(unit);
    } else if (join(core)) {
        close_round(core);
        unit->state = SC_UNIT_IDLE;
        sc_core_catch_up(core, unit->cycle, SC_CAUSE_SEQUENCER);
        ScProgress *progress = &core->chip->progress;
        progress->cores_halted++;
        progress->last_activity =
            MAX(progress->last_activity, sc_cycle_time(core->machine, unit->cycle));
    }
    return false;
}
