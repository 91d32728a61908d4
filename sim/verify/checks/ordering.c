#include "sim/verify/checks/ordering.h"

#include "sim/verify/checks/access.h"

/* An increment of a semaphore that no wait has taken yet, with what its taker will learn. */
typedef struct {
    int semaphore;
    int64_t amount;
    uint32_t *clock; /* or NULL */
    ScStamp stamp;
} Increment;

typedef struct {
    uint32_t *clock; /* NULL until the unit has learned anything */
    uint32_t started, finished;
    uint32_t handed_over; /* stream and sync instructions so far */
    GQueue signals;
} Unit;

/* Units add to `gathered` as they arrive, and the last one copies it to `released`. */
typedef struct {
    uint32_t *gathered, *released;
    int64_t arrived;
} Barrier;

typedef struct {
    Barrier barrier;
    uint32_t *atomics;    /* what tiles have passed on through `fetchadd` */
    uint32_t instruction; /* that its sequencer is at */
} Core;

struct ScOrdering {
    const ScProgram *program;
    int core_count, tiles;
    size_t unit_count;
    Unit *units;
    Core *cores;
    Barrier sync;
};

ScOrdering *sc_ordering_new(const ScMachineConfig *config, const ScProgram *program)
{
    ScOrdering *ordering = g_new(ScOrdering, 1);
    int cores = sc_machine_cores(config);
    size_t units = (size_t)cores * (size_t)(config->tiles + 1);
    *ordering = (ScOrdering){program,
                             cores,
                             (int)config->tiles,
                             units,
                             g_new0(Unit, units),
                             .cores = g_new0(Core, cores)};
    return ordering;
}

static void free_signal(void *data)
{
    g_free(((Increment *)data)->clock);
    g_free(data);
}

void sc_ordering_free(ScOrdering *ordering)
{
    for (size_t i = 0; i < ordering->unit_count; i++) {
        g_free(ordering->units[i].clock);
        g_queue_clear_full(&ordering->units[i].signals, free_signal);
    }
    for (int i = 0; i < ordering->core_count; i++) {
        g_free(ordering->cores[i].barrier.gathered);
        g_free(ordering->cores[i].barrier.released);
        g_free(ordering->cores[i].atomics);
    }
    g_free(ordering->sync.gathered);
    g_free(ordering->sync.released);
    g_free(ordering->units);
    g_free(ordering->cores);
    g_free(ordering);
}

static Unit *unit_at(const ScOrdering *ordering, int64_t core, int64_t tile)
{
    return &ordering->units[core * (ordering->tiles + 1) + tile + 1];
}

static Unit *unit_of(const ScOrdering *ordering, const ScUnit *unit)
{
    return unit_at(ordering, sc_unit_core(unit), sc_unit_tile(unit));
}

static ScStamp stamp_of(const ScOrdering *ordering, const Unit *unit, ScUseEnd end, uint32_t count)
{
    return (ScStamp){SC_USE_ENDS * (uint32_t)(unit - ordering->units) + end, count};
}

static uint32_t *open_clock(const ScOrdering *ordering, uint32_t **clock)
{
    if (*clock == NULL)
        *clock = g_new0(uint32_t, SC_USE_ENDS * ordering->unit_count);
    return *clock;
}

static void learn(const ScOrdering *ordering, uint32_t **clock, ScStamp stamp)
{
    uint32_t *entry = &open_clock(ordering, clock)[stamp.entry];
    *entry = MAX(*entry, stamp.count);
}

static void merge(const ScOrdering *ordering, uint32_t **clock, const uint32_t *other)
{
    if (other == NULL)
        return;
    uint32_t *entries = open_clock(ordering, clock);
    for (size_t i = 0; i < SC_USE_ENDS * ordering->unit_count; i++)
        entries[i] = MAX(entries[i], other[i]);
}

/* `teller` is the unit whose clock goes with the signal, or NULL. */
static void add_signal(const ScOrdering *ordering, Unit *to, Increment signal, const Unit *teller)
{
    if (signal.semaphore < 0 || signal.amount == 0)
        return;
    if (teller != NULL)
        merge(ordering, &signal.clock, teller->clock);
    g_queue_push_tail(&to->signals, g_memdup2(&signal, sizeof signal));
}

/* Learns from the oldest signals that add up to `count`. A read leaves them for a later wait. */
static void take_signals(const ScOrdering *ordering, Unit *unit, int64_t semaphore, int64_t count,
                         bool subtracts)
{
    for (GList *link = unit->signals.head, *next = NULL; link != NULL && count > 0; link = next) {
        Increment *signal = link->data;
        next = link->next;
        if (signal->semaphore != semaphore)
            continue;
        merge(ordering, &unit->clock, signal->clock);
        learn(ordering, &unit->clock, signal->stamp);
        int64_t taken = MIN(count, signal->amount);
        count -= taken;
        signal->amount -= subtracts ? taken : 0;
        if (signal->amount == 0) {
            free_signal(signal);
            g_queue_delete_link(&unit->signals, link);
        }
    }
}

/* Returns whether the unit was the last one. */
static bool arrive(const ScOrdering *ordering, Barrier *barrier, const Unit *unit, int64_t count)
{
    merge(ordering, &barrier->gathered, unit->clock);
    if (++barrier->arrived < count)
        return false;
    barrier->arrived = 0;
    merge(ordering, &barrier->released, barrier->gathered);
    return true;
}

/* A sync also waits until all that was sent has landed. */
static void arrive_at_sync(ScOrdering *ordering, const Unit *sequencer)
{
    if (!arrive(ordering, &ordering->sync, sequencer, ordering->core_count))
        return;
    for (const Unit *unit = ordering->units; unit < ordering->units + ordering->unit_count; unit++)
        learn(ordering, &ordering->sync.released,
              stamp_of(ordering, unit, SC_STREAM_LANDED, unit->started));
}

/* A tile does not halt before its streams have finished. */
static void join_tile(const ScOrdering *ordering, int core, int tile)
{
    const Unit *halted = unit_at(ordering, core, tile);
    Unit *sequencer = unit_at(ordering, core, -1);
    merge(ordering, &sequencer->clock, halted->clock);
    learn(ordering, &sequencer->clock,
          stamp_of(ordering, halted, SC_STREAM_FINISHED, halted->started));
}

static void join_tiles(const ScOrdering *ordering, int core)
{
    for (int tile = 0; tile < ordering->tiles; tile++)
        join_tile(ordering, core, tile);
}

void sc_ordering_instruction(ScOrdering *ordering, const ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &ordering->program->code[number];
    Core *core = &ordering->cores[sc_unit_core(unit)];
    Unit *self = unit_of(ordering, unit);
    if (sc_unit_tile(unit) < 0)
        core->instruction = number;
    if (ordering->program->race_free && (sc_op_info(instruction->opcode)->slot == SC_SLOT_STREAM ||
                                         instruction->opcode == SC_OP_HALT))
        learn(ordering, &self->clock,
              stamp_of(ordering, self, SC_ACCESS_DONE, ++self->handed_over));
    if (instruction->opcode == SC_OP_BARRIER)
        arrive(ordering, &core->barrier, self, ordering->tiles);
    else if (instruction->opcode == SC_OP_BARRIER_OF)
        arrive(ordering, &core->barrier, self, sc_operand_value(unit, &instruction->operands[0]));
    else if (instruction->opcode == SC_OP_SYNC)
        arrive_at_sync(ordering, self);
    else if (instruction->opcode == SC_OP_FETCHADD)
        merge(ordering, &core->atomics, self->clock);
}

void sc_ordering_passed(ScOrdering *ordering, const ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &ordering->program->code[number];
    if (sc_op_info(instruction->opcode)->group != SC_GROUP_SYNC)
        return;
    int core = sc_unit_core(unit);
    Unit *self = unit_of(ordering, unit);
    int64_t values[4];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = sc_operand_value(unit, &instruction->operands[i]);
    switch (instruction->opcode) {
    case SC_OP_WAIT:
        take_signals(ordering, self, values[0], values[1], true);
        break;
    case SC_OP_SEMREAD:
        take_signals(ordering, self, values[1], values[0], false);
        break;
    case SC_OP_SIGNAL:
        add_signal(ordering, unit_at(ordering, core, values[1]),
                   (Increment){(int)values[0], .amount = 1}, self);
        break;
    case SC_OP_SIGNAL_ADD:
        add_signal(ordering, unit_at(ordering, values[2], values[3]),
                   (Increment){(int)values[0], .amount = values[1]}, self);
        break;
    case SC_OP_BARRIER:
    case SC_OP_BARRIER_OF:
        merge(ordering, &self->clock, ordering->cores[core].barrier.released);
        break;
    case SC_OP_SYNC:
        merge(ordering, &self->clock, ordering->sync.released);
        break;
    case SC_OP_FETCHADD:
        merge(ordering, &self->clock, ordering->cores[core].atomics);
        break;
    case SC_OP_JOIN:
        join_tiles(ordering, core);
        break;
    default:
        break;
    }
}

void sc_ordering_task_start(ScOrdering *ordering, const ScUnit *tile)
{
    int core = sc_unit_core(tile);
    if (ordering->program->code[ordering->cores[core].instruction].opcode == SC_OP_TASK_ONE)
        join_tile(ordering, core, sc_unit_tile(tile));
    else if (sc_unit_tile(tile) == 0)
        join_tiles(ordering, core);
    merge(ordering, &unit_of(ordering, tile)->clock, unit_at(ordering, core, -1)->clock);
}

void sc_ordering_stream_start(ScOrdering *ordering, const ScUnit *unit, const ScStreamView *stream)
{
    Unit *self = unit_of(ordering, unit);
    self->started++;
    if (stream->sends)
        add_signal(ordering, unit_at(ordering, stream->to.core, stream->remote_tile),
                   (Increment){stream->remote_semaphore, stream->signal,
                               .stamp = stamp_of(ordering, self, SC_STREAM_LANDED, self->started)},
                   self);
}

void sc_ordering_stream_finish(ScOrdering *ordering, const ScUnit *unit, const ScStreamView *stream)
{
    Unit *self = unit_of(ordering, unit);
    self->finished++;
    add_signal(ordering, self,
               (Increment){stream->semaphore, stream->signal,
                           .stamp = stamp_of(ordering, self, SC_STREAM_FINISHED, self->finished)},
               NULL);
}

ScStamp sc_ordering_stamp(const ScOrdering *ordering, const ScUnit *unit, ScUseEnd end)
{
    const Unit *self = unit_of(ordering, unit);
    return stamp_of(ordering, self, end,
                    end == SC_ACCESS_DONE ? self->handed_over + 1 : self->started);
}

bool sc_ordering_is_over(const ScOrdering *ordering, const ScUnit *unit, ScStamp stamp)
{
    const uint32_t *clock = unit_of(ordering, unit)->clock;
    return clock != NULL && clock[stamp.entry] >= stamp.count;
}
