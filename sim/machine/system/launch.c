/* A launch, from the sequencers' start to the last landing, and the idle time between launches. */
#include <string.h>

#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/machine/chip/swap.h"
#include "sim/machine/stream/background.h"
#include "sim/machine/system/system.h"

enum { MAX_DEADLOCKED_CORES_SHOWN = 4 };

static bool check_fit(const ScMachine *machine, const ScProgram *program, GError **error)
{
    bool spmem = program->spmem_bytes > (uint64_t)machine->config.spmem_bytes;
    if (!spmem && program->smem_bytes <= (uint64_t)machine->config.smem_bytes)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_SPMEM_OVERFLOW,
                "Fixed size allocations (%s B) do not fit in %s (%s B)",
                sc_grouped((int64_t)(spmem ? program->spmem_bytes : program->smem_bytes)).text,
                spmem ? "TileSpmem" : "the sequencer's SMEM",
                sc_grouped(spmem ? machine->config.spmem_bytes : machine->config.smem_bytes).text);
    return false;
}

static void start_core(ScCore *core, ScCode *code)
{
    const ScMachine *machine = core->machine;
    for (int tile = -1; tile < core->tile_count; tile++) {
        ScUnit *unit = sc_core_unit(core, tile);
        unit->code = code;
        unit->engine.last_wake = machine->clock.now;
        unit->engine.port_busy_seen = unit->engine.port_busy;
        unit->pending.options = (ScStreamOptions){0};
        memset(unit->semaphores, 0, sizeof unit->semaphores);
        memset(unit->pending.signals, 0, sizeof unit->pending.signals);
    }
    core->sequencer.cycle = machine->running.origin_cycle;
    sc_unit_start(&core->sequencer, code->program->entry,
                  (const uint64_t *)machine->running.launch->arguments);
}

static ScCode *code_of(ScMachine *machine, int user)
{
    const ScProgram *program = machine->running.launch->program;
    ScCode *code = g_hash_table_lookup(machine->threads.codes[user], program);
    if (code == NULL) {
        code = sc_code_new(program, &machine->config.tile, &machine->options);
        g_hash_table_insert(machine->threads.codes[user], (gpointer)program, code);
    }
    return code;
}

static void start_context(const ScMachine *machine, ScUnitContext *context)
{
    context->deadline = machine->running.origin_cycle + machine->options.cycle_budget;
    context->draft.limit = machine->running.has_background_jobs ? SC_FIRST_SEGMENT_BYTES
                                                                : machine->running.segment_limit;
}

static void start_workers(ScMachine *machine)
{
    for (int i = 0; machine->running.has_background_jobs && i < machine->threads.worker_count;
         i++) {
        machine->threads.workers[i].code = code_of(machine, machine->threads.group_count + i);
        start_context(machine, &machine->threads.workers[i].context);
    }
}

static bool swaps_tiles(const ScMachine *machine)
{
    return machine->running.runs_ahead && machine->options.timing_only &&
           sc_machine_is_large(machine) && sc_swap_can_hold(machine->running.launch->program);
}

static void start_group(ScMachine *machine, ScChipGroup *group, ScCode *code)
{
    sc_group_set_swapping(machine, group, swaps_tiles(machine) ? code->program : NULL);
    for (int chip = group->first_chip; chip < group->end_chip; chip++) {
        ScProgress *progress = &machine->chips[chip].progress;
        progress->cores_halted = 0;
        start_context(machine, &machine->chips[chip].context);
        if (progress->next_agent == SC_NEVER && progress->last_agent <= machine->clock.now)
            sc_memory_restart(machine->chips[chip].port, machine->running.origin_time);
        for (int core = 0; core < machine->cores_per_chip; core++)
            start_core(&machine->chips[chip].cores[core], code);
    }
}

/* Returns when the cores go on. */
static ScPicos release_sync(ScMachine *machine, const ScProgress *progress)
{
    ScPicos release = MAX(progress->last_sync, progress->last_landing) + machine->rates.sync;
    for (int core = sc_first_core(machine); core < sc_end_core(machine); core++) {
        sc_core_at(machine, core)->chip->progress.cores_at_sync = 0;
        sc_sync_release(sc_core_at(machine, core), progress->last_sync, release);
    }
    return release;
}

/* Fails with the first `count` of the texts that the processes have, in order of rank. */
static bool fail(const ScMachine *machine, const char *lead, const GString *texts, int count,
                 GError **error)
{
    g_autoptr(GByteArray) all = sc_cluster_gather(machine->options.cluster, texts->str, texts->len);
    g_autoptr(GString) message = g_string_new(lead);
    size_t at = 0;
    for (int i = 0; i < count && at < all->len; i++) {
        g_string_append(message, (const char *)all->data + at);
        at += strlen((const char *)all->data + at) + 1;
    }
    if (at < all->len && count > 1)
        g_string_append(message, "\n  and more cores");
    g_set_error_literal(error, SC_ERROR, SC_STATUS_FAULT, message->str);
    return false;
}

static void append_text(GString *texts, const char *text)
{
    if (text != NULL && text[0] != '\0')
        g_string_append_len(texts, text, (gssize)strlen(text) + 1);
}

static bool report_fault(const ScMachine *machine, GError **error)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    for (int chip = machine->first_chip; chip < machine->end_chip; chip++)
        append_text(texts, machine->chips[chip].context.fault);
    return fail(machine, "", texts, 1, error);
}

static bool report_deadlock(const ScMachine *machine, GError **error)
{
    /* Cores that only wait at a sync are victims, so they come after the others. */
    g_autoptr(GString) texts = g_string_new(NULL);
    for (int victims = 0; victims < 2; victims++) {
        for (int number = sc_first_core(machine); number < sc_end_core(machine); number++) {
            const ScCore *core = sc_core_at(machine, number);
            bool victim = core->sequencer.op->opcode == SC_OP_SYNC && core->busy_tiles == 0;
            g_autofree char *text = victim == victims ? sc_describe_deadlock(core) : NULL;
            append_text(texts, text);
        }
    }
    return fail(machine, "deadlock: nothing is under way that could end these waits", texts,
                MAX_DEADLOCKED_CORES_SHOWN, error);
}

/* Brings the counters up to date, for the chips of every process. */
static void share_counters(ScMachine *machine)
{
    const ScCluster *cluster = machine->options.cluster;
    int chips = (int)machine->config.chips;
    size_t cores = (size_t)machine->cores_per_chip;
    for (int chip = machine->first_chip; chip < machine->end_chip; chip++)
        sc_chip_update_counters(&machine->chips[chip]);
    sc_cluster_share(cluster, machine->totals.chips, chips, sizeof(ScChipCounters));
    sc_cluster_share(cluster, machine->totals.cores, chips, cores * sizeof(ScCoreCounters));
    sc_cluster_share(cluster, machine->totals.tile_cycles, chips,
                     cores * (size_t)machine->config.tiles * sizeof *machine->totals.tile_cycles);
    if (machine->totals.sent_bytes != NULL)
        sc_cluster_share(cluster, machine->totals.sent_bytes, chips,
                         cores * (size_t)machine->core_count * sizeof(uint64_t));
    for (int i = 0; i < SC_MAX_BUFFERS; i++)
        if (machine->running.bound[i] != NULL)
            sc_cluster_share(cluster, machine->running.bound[i]->traffic, chips,
                             cores * sizeof(ScTraffic));
}

static void end_launch(ScMachine *machine, const ScProgress *progress)
{
    const ScLaunch *launch = machine->running.launch;
    uint64_t end = sc_time_cycle(machine, MAX(progress->last_activity, progress->last_landing));
    for (int number = sc_first_core(machine); number < sc_end_core(machine); number++) {
        ScCore *core = sc_core_at(machine, number);
        sc_core_catch_up(core, end, SC_CAUSE_BARRIER);
        sc_unit_emit(&core->sequencer, SC_TRACK_LAUNCHES,
                     launch->name != NULL ? launch->name : "launch", -1, launch->program->entry,
                     machine->running.origin_cycle, end);
    }
    machine->clock.now = sc_cycle_time(machine, end);
    sc_machine_end_interval(machine, machine->clock.now);
    share_counters(machine);
}

/* A trace samples all chips at once, and an agent must not run past the end of the launch. */
static bool can_finish_apart(const ScMachine *machine, const ScProgress *progress)
{
    return machine->running.runs_ahead && machine->config.chips > 1 &&
           machine->options.sink == NULL && progress->next_agent == SC_NEVER &&
           sc_chips_are_independent(machine);
}

static bool run_to_end(ScMachine *machine, GError **error)
{
    ScProgress progress = sc_machine_gather_progress(machine);
    progress.next = machine->running.origin_time;
    for (bool apart = false; progress.next != SC_NEVER;) {
        progress = sc_machine_run_window(machine, MIN(progress.next, progress.next_agent), apart);
        if (progress.faults > 0)
            return report_fault(machine, error);
        if (progress.cores_at_sync == machine->core_count && progress.sends_under_way == 0) {
            apart = can_finish_apart(machine, &progress);
            ScPicos release = release_sync(machine, &progress);
            progress.next = MIN(progress.next, release);
        }
    }
    if (progress.cores_halted < machine->core_count)
        return report_deadlock(machine, error);
    end_launch(machine, &progress);
    return true;
}

typedef struct {
    ScMachine *machine;
    GError *error;
} Outcome;

static void run_with_workers(void *data)
{
    Outcome *outcome = data;
    run_to_end(outcome->machine, &outcome->error);
}

/* An observer must see each thing as it happens, and a scope in the trace needs the true time. */
static bool can_run_ahead(const ScMachine *machine, const ScProgram *program)
{
    for (uint32_t i = 0; machine->options.sink != NULL && i < program->length; i++)
        if (program->code[i].opcode == SC_OP_SCOPE)
            return false;
    return program->race_free && machine->options.observer == NULL;
}

bool sc_machine_run(ScMachine *machine, const ScLaunch *launch, GError **error)
{
    if (!check_fit(machine, launch->program, error))
        return false;
    machine->running.launch = launch;
    machine->running.origin_cycle = sc_machine_cycles(machine, machine->clock.now);
    machine->running.origin_time =
        (ScPicos)((double)machine->running.origin_cycle * machine->rates.picos_per_cycle);
    machine->clock.interval_start = machine->clock.now;
    machine->running.runs_ahead = can_run_ahead(machine, launch->program);
    machine->running.has_background_jobs =
        machine->running.runs_ahead && machine->threads.worker_count > 0;
    sc_machine_bind(machine);
    for (int i = 0; i < machine->threads.group_count; i++)
        start_group(machine, &machine->threads.groups[i], code_of(machine, i));
    start_workers(machine);
    const ScObserver *observer = machine->options.observer;
    if (observer != NULL && observer->launch != NULL)
        observer->launch(observer->data, machine, launch);

    Outcome outcome = {machine, NULL};
    sc_with_tasks(machine->running.has_background_jobs ? machine->threads.worker_count : 1,
                  run_with_workers, &outcome);
    if (observer != NULL && observer->finish != NULL)
        observer->finish(observer->data, machine, outcome.error);
    if (outcome.error != NULL)
        g_propagate_error(error, outcome.error);
    return outcome.error == NULL;
}

void sc_machine_idle_until(ScMachine *machine, ScPicos time, ScCause cause)
{
    if (time <= machine->clock.now)
        return;
    uint64_t cycle = sc_machine_cycles(machine, time);
    uint64_t idle = cycle - sc_machine_cycles(machine, machine->clock.now);
    for (int64_t tile = 0; tile < machine->core_count * machine->config.tiles; tile++)
        machine->totals.tile_cycles[tile][cause] += idle;
    for (int core = sc_first_core(machine); core < sc_end_core(machine); core++)
        for (int tile = 0; tile < machine->config.tiles; tile++)
            sc_core_at(machine, core)->tiles[tile].cycle = cycle;
    machine->clock.now = time;
}

void sc_machine_start_agent(ScMachine *machine, int chip, ScPicos start, ScAgent agent, void *state)
{
    ScChip *holder = &machine->chips[chip];
    g_assert(holder->progress.next_agent == SC_NEVER);
    holder->agent = agent;
    holder->agent_state = state;
    holder->progress.next_agent = start;
}

ScPicos sc_machine_finish_agents(ScMachine *machine)
{
    machine->clock.interval_start = machine->clock.now;
    ScProgress progress = sc_machine_gather_progress(machine);
    /* Agents send no packets, so only the samples of a trace keep the chips in step. */
    while (progress.next_agent != SC_NEVER)
        progress =
            sc_machine_run_window(machine, progress.next_agent, machine->options.sink == NULL);
    sc_machine_end_interval(machine, progress.last_agent);
    share_counters(machine);
    return progress.last_agent;
}
