#include "sim/machine/chip/sync.h"

#include "sim/machine/chip/swap.h"

static bool is_blocked_at(const ScUnit *unit, ScOpcode opcode)
{
    return unit->state == SC_UNIT_BLOCKED && unit->op->opcode == opcode;
}

static bool check_semaphore(ScUnit *unit, const ScOp *op, int operand)
{
    return sc_unit_check_number(unit, op, operand, "semaphore", 0, SC_SEMAPHORES);
}

static bool is_on(ScUnit *unit, const ScOp *op, bool sequencer)
{
    if ((unit->tile < 0) != sequencer)
        sc_unit_fault(unit, op->number, "only %s may execute %s",
                      sequencer ? "the sequencer" : "a tile", sc_op_info(op->opcode)->mnemonic);
    return (unit->tile < 0) == sequencer;
}

static bool wait(ScUnit *unit, const ScOp *op)
{
    return check_semaphore(unit, op, 0) && sc_unit_take(unit, (int)sc_operand(unit, op, 0),
                                                        MAX((int64_t)sc_operand(unit, op, 1), 0));
}

/* A unit's clock runs ahead of the chip's. This blocks it until the chip has caught up, and
 * sc_sync_complete then does what its instruction asks. */
static bool complete_in_order(ScUnit *unit, ScPicos delay)
{
    sc_queue_push(&unit->core->chip->queue, sc_cycle_time(unit->core->machine, unit->cycle) + delay,
                  SC_WAKE_ORDERED, unit);
    return false;
}

void sc_sync_send_signal(ScCore *core, ScArrivalSignal arrival, ScPicos time, ScCause cause)
{
    ScSignal signal = {sc_core_unit(core, arrival.tile), arrival.semaphore, arrival.amount, cause};
    sc_queue_push(&core->chip->queue, time, SC_WAKE_SIGNAL, g_memdup2(&signal, sizeof signal));
}

/* Stalls a unit for as much of its core's last sync as lies before `cycle`. */
static void stall_for_sync(ScUnit *unit, uint64_t cycle)
{
    const ScCore *core = unit->core;
    sc_unit_stall_until(unit, MIN(cycle, core->last_sync.arrival), SC_CAUSE_SEQUENCER);
    sc_unit_stall_until(unit, MIN(cycle, core->last_sync.all_here), SC_CAUSE_BARRIER);
    sc_unit_stall_until(unit, MIN(cycle, core->last_sync.release),
                        core->machine->config.chips > 1 ? SC_CAUSE_ICI : SC_CAUSE_BARRIER);
}

void sc_sync_deliver_signal(const ScSignal *signal, ScPicos now)
{
    ScUnit *unit = signal->unit;
    unit->semaphores[signal->semaphore] += signal->amount;
    if (sc_unit_wait_is_over(unit, signal->semaphore)) {
        uint64_t cycle = sc_time_cycle(unit->core->machine, now);
        if (signal->cause == SC_CAUSE_SEQUENCER)
            stall_for_sync(unit, cycle);
        sc_unit_stall_until(unit, cycle, signal->cause);
        sc_unit_run(unit);
    }
}

static ScArrivalSignal signal_of(const ScUnit *unit, const ScOp *op)
{
    bool adds = op->opcode == SC_OP_SIGNAL_ADD;
    return (ScArrivalSignal){adds ? (uint32_t)sc_operand(unit, op, 1) : 1,
                             (int16_t)sc_operand(unit, op, adds ? 3 : 1),
                             (int8_t)sc_operand(unit, op, 0)};
}

static bool signal_on_chip(ScUnit *unit, const ScOp *op, ScCore *to)
{
    const ScMachine *machine = to->machine;
    bool same_core = to == unit->core;
    ScPicos round_trip = same_core ? machine->rates.spmem_latency : machine->rates.chip_sync;
    sc_sync_send_signal(to, signal_of(unit, op),
                        sc_cycle_time(machine, unit->cycle) + round_trip / 2,
                        same_core && unit->tile < 0 ? SC_CAUSE_SEQUENCER : SC_CAUSE_BARRIER);
    return true;
}

static bool signal_unit(ScUnit *unit, const ScOp *op)
{
    return check_semaphore(unit, op, 0) &&
           sc_unit_check_number(unit, op, 1, "tile", -1, unit->core->tile_count) &&
           signal_on_chip(unit, op, unit->core);
}

static bool signal_add(ScUnit *unit, const ScOp *op)
{
    const ScMachine *machine = unit->core->machine;
    if (!check_semaphore(unit, op, 0) ||
        !sc_unit_check_number(unit, op, 1, "amount", 0, INT64_C(1) << 32) ||
        !sc_unit_check_number(unit, op, 2, "core", 0, machine->core_count) ||
        !sc_unit_check_number(unit, op, 3, "tile", -1, unit->core->tile_count))
        return false;
    int core = (int)sc_operand(unit, op, 2);
    if (core / machine->cores_per_chip != unit->core->chip->number)
        return complete_in_order(unit, 0);
    return signal_on_chip(unit, op, sc_core_at(machine, core));
}

static void signal_other_chip(ScUnit *unit, const ScOp *op, ScPicos now)
{
    ScChip *chip = unit->core->chip;
    ScPacket packet = {.extras = g_new0(ScPacketExtras, 1),
                       .has_extras = true,
                       .last = true,
                       .core = (uint32_t)sc_operand(unit, op, 2)};
    packet.extras->signal = signal_of(unit, op);
    chip->progress.sends_under_way++;
    sc_chip_send(chip, now, now + chip->machine->rates.hbm_latency / 2, packet);
}

static bool read_semaphore(ScUnit *unit, const ScOp *op)
{
    return check_semaphore(unit, op, 1) && complete_in_order(unit, 0);
}

static bool barrier_of(ScUnit *tile, const ScOp *op, int count)
{
    ScCore *core = tile->core;
    if (core->tiles_at_barrier > 0 && count != core->barrier_count) {
        sc_unit_fault(tile, op->number,
                      "this barrier is for %d tiles, but others wait at one for %d", count,
                      core->barrier_count);
        return false;
    }
    core->barrier_count = count;
    core->barrier_cycle = MAX(core->barrier_cycle, tile->cycle);
    if (++core->tiles_at_barrier < count)
        return false;
    core->tiles_at_barrier = 0;
    uint64_t release = core->barrier_cycle + (uint64_t)core->machine->config.barrier_cycles;
    for (ScUnit *other = core->tiles; other < core->tiles + core->tile_count; other++) {
        if (is_blocked_at(other, SC_OP_BARRIER) || is_blocked_at(other, SC_OP_BARRIER_OF)) {
            sc_unit_stall_until(other, release, SC_CAUSE_BARRIER);
            sc_unit_schedule(other, SC_UNIT_PASSED);
        }
    }
    return false;
}

static bool barrier(ScUnit *unit, const ScOp *op)
{
    return is_on(unit, op, false) && barrier_of(unit, op, unit->core->tile_count);
}

static bool partial_barrier(ScUnit *unit, const ScOp *op)
{
    return is_on(unit, op, false) &&
           sc_unit_check_number(unit, op, 0, "tile count", 1, unit->core->tile_count + 1) &&
           barrier_of(unit, op, (int)sc_operand(unit, op, 0));
}

static bool start_fetch_and_add(ScUnit *unit, const ScOp *op)
{
    ScCore *core = unit->core;
    if (!sc_unit_check_number(unit, op, 3, "tile", 0, core->tile_count) ||
        !sc_unit_check_space(unit, op, 1, &core->tiles[0]))
        return false;
    uint64_t address = sc_operand(unit, op, 1);
    if (address > core->tiles[0].memory_bytes - 4 || address % 4 != 0)
        return sc_unit_bad_address(unit, op, 1, address, 4);
    return sc_unit_check_bounds(unit, op, 1, address, 4, true) &&
           complete_in_order(unit, core->machine->rates.spmem_latency / 2);
}

static void fetch_and_add(ScUnit *unit, const ScOp *op)
{
    ScUnit *holder = &unit->core->tiles[sc_operand(unit, op, 3)];
    uint32_t *word = (uint32_t *)(sc_unit_reach_memory(holder) + sc_operand(unit, op, 1));
    int32_t old = (int32_t)*word;
    *word += (uint32_t)sc_operand(unit, op, 2);
    unit->r[op->reg[0]] = (uint64_t)(int64_t)old;
    sc_unit_stall(unit, unit->core->machine->rates.spmem_round_trip, SC_CAUSE_SHARED_SPMEM);
}

void sc_sync_complete(ScUnit *unit, ScPicos now)
{
    const ScOp *op = unit->op;
    if (op->opcode == SC_OP_FETCHADD)
        fetch_and_add(unit, op);
    else if (op->opcode == SC_OP_SEMREAD)
        unit->r[op->reg[0]] = (uint64_t)unit->semaphores[sc_operand(unit, op, 1)];
    else
        signal_other_chip(unit, op, now);
    sc_unit_schedule(unit, SC_UNIT_PASSED);
}

static uint64_t latest_tile_cycle(const ScCore *core)
{
    uint64_t latest = 0;
    for (int tile = 0; tile < core->tile_count; tile++)
        latest = MAX(latest, core->tiles[tile].cycle);
    return latest;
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
        sc_unit_emit(&core->sequencer, SC_TRACK_OPS, name, number, span->instruction, span->start,
                     core->sequencer.cycle);
    span->open = false;
}

static const char *task_name(const ScCore *core, int64_t instruction)
{
    const char *label = sc_program_label_at(core->sequencer.code->program, (uint32_t)instruction);
    return label != NULL ? label : "task";
}

static void close_round(ScCore *core)
{
    const char *name = core->machine->running.launch->round_name;
    close_span(core, &core->round_span, name != NULL ? name : "round", core->round_span.number);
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
    close_span(core, &core->task_span, task_name(core, core->task_span.instruction), -1);
    return true;
}

static void start_tile(ScUnit *tile, const ScOp *op)
{
    ScCore *core = tile->core;
    const ScObserver *observer = core->machine->options.observer;
    if (!core->task_span.open)
        core->task_span = (ScOpenSpan){true, (uint32_t)op->value[0], -1, core->sequencer.cycle};
    core->busy_tiles++;
    sc_unit_start(tile, (uint32_t)op->value[0], &core->sequencer.r[1]);
    if (observer != NULL && observer->task_start != NULL)
        observer->task_start(observer->data, tile, tile->task);
}

static uint64_t task_arrival(const ScCore *core)
{
    return core->sequencer.cycle + (uint64_t)core->machine->config.task_cycles;
}

static bool join_tiles(ScUnit *unit, const ScOp *op)
{
    return is_on(unit, op, true) && join(unit->core);
}

static bool task(ScUnit *unit, const ScOp *op)
{
    ScCore *core = unit->core;
    if (!join_tiles(unit, op))
        return false;
    sc_core_catch_up(core, task_arrival(core), SC_CAUSE_SEQUENCER);
    for (int tile = 0; tile < core->tile_count; tile++)
        start_tile(&core->tiles[tile], op);
    return true;
}

static bool task_one(ScUnit *unit, const ScOp *op)
{
    ScCore *core = unit->core;
    if (!is_on(unit, op, true) || !sc_unit_check_number(unit, op, 1, "tile", 0, core->tile_count))
        return false;
    ScUnit *tile = &core->tiles[sc_operand(&core->sequencer, op, 1)];
    if (tile->state != SC_UNIT_IDLE)
        return false;
    sc_unit_stall_until(&core->sequencer, tile->cycle, SC_CAUSE_BARRIER);
    sc_unit_stall_until(tile, task_arrival(core), SC_CAUSE_SEQUENCER);
    start_tile(tile, op);
    return true;
}

static bool arrive_at_sync(ScUnit *unit, const ScOp *op)
{
    if (!is_on(unit, op, true))
        return false;
    ScCore *core = unit->core;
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
    core->last_sync.arrival = arrival;
    core->last_sync.all_here = sc_time_cycle(machine, all_here);
    core->last_sync.release = sc_time_cycle(machine, release);
    stall_for_sync(sequencer, UINT64_MAX);
    sc_unit_emit(sequencer, SC_TRACK_SYNCS, "sync", -1, sequencer->op->number, arrival,
                 sequencer->cycle);
    sc_unit_schedule(sequencer, SC_UNIT_PASSED);
}

static bool mark(ScUnit *unit, const ScOp *op)
{
    if (!is_on(unit, op, true))
        return false;
    close_round(unit->core);
    unit->core->round_span =
        (ScOpenSpan){true, op->number, (int64_t)sc_operand(unit, op, 0), unit->cycle};
    return true;
}

/* A sync instruction in the instruction table that has no body here fails the build. */
#define BODY_WAIT wait
#define BODY_SIGNAL signal_unit
#define BODY_SIGNAL_ADD signal_add
#define BODY_SEMREAD read_semaphore
#define BODY_FETCHADD start_fetch_and_add
#define BODY_BARRIER barrier
#define BODY_BARRIER_OF partial_barrier
#define BODY_TASK task
#define BODY_TASK_ONE task_one
#define BODY_JOIN join_tiles
#define BODY_SYNC arrive_at_sync
#define BODY_MARK mark

static bool (*const bodies[SC_OP_COUNT])(ScUnit *unit, const ScOp *op) = {
#define SC_OP(name, mnemonic, group, ...) SC_ONLY(SYNC, group, [SC_OP_##name] = BODY_##name, )
#include "isa/instructions.def"
#undef SC_OP
};

bool sc_sync_execute(ScUnit *unit, const ScOp *op)
{
    return bodies[op->opcode](unit, op);
}

static void halt_tile(ScUnit *tile)
{
    ScCore *core = tile->core;
    ScUnit *sequencer = &core->sequencer;
    tile->state = SC_UNIT_IDLE;
    tile->pending.options = (ScStreamOptions){0};
    core->busy_tiles--;
    if (core->machine->options.sink != NULL)
        sc_unit_emit(tile, SC_TRACK_TILE, task_name(core, tile->task), -1, tile->task,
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
