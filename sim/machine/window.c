/* Chips meet only through ICI, and nothing crosses a link in less than a hop. So each can run a
 * window of that length alone, on any thread or process, and the results are the same. */
#include "sim/machine/state.h"

enum {
    MIN_SAMPLE_PICOS = 2000000,
    SAMPLES_PER_SPELL = 24, /* the interval grows with the spell, so a trace stays small */
};

void sc_progress_add(ScProgress *total, const ScProgress *part)
{
    total->next = MIN(total->next, part->next);
    total->next_agent = MIN(total->next_agent, part->next_agent);
    total->last_sync = MAX(total->last_sync, part->last_sync);
    total->last_landing = MAX(total->last_landing, part->last_landing);
    total->last_activity = MAX(total->last_activity, part->last_activity);
    total->last_agent = MAX(total->last_agent, part->last_agent);
    total->cores_at_sync += part->cores_at_sync;
    total->cores_halted += part->cores_halted;
    total->sends_under_way += part->sends_under_way;
    total->faults += part->faults;
}

static void emit_rate(ScChip *chip, ScTrack track, uint64_t bytes, ScPicos end)
{
    ScPicos start = chip->machine->last_sample;
    sc_chip_emit(chip, &(ScEvent){.track = track,
                                  .unit = chip->number,
                                  .name = track == SC_TRACK_HBM_GB_PER_S ? "HBM GB/s" : "ICI GB/s",
                                  .number = -1,
                                  .start = start,
                                  .end = end,
                                  .value = (double)bytes * 1000 / (double)(end - start)});
}

static void sample_bandwidth(ScMachine *machine, ScPicos time)
{
    if (machine->options.sink == NULL || time <= machine->last_sample)
        return;
    for (int number = machine->first_chip; number < machine->end_chip; number++) {
        ScChip *chip = &machine->chips[number];
        uint64_t hbm_bytes = sc_hbm_read_bytes(chip->hbm) + sc_hbm_write_bytes(chip->hbm);
        uint64_t ici_bytes = MAX(sc_ici_carried_bytes(chip, time), chip->sampled_ici_bytes);
        emit_rate(chip, SC_TRACK_HBM_GB_PER_S, hbm_bytes - chip->sampled_hbm_bytes, time);
        if (machine->config.chips > 1)
            emit_rate(chip, SC_TRACK_ICI_GB_PER_S, ici_bytes - chip->sampled_ici_bytes, time);
        chip->sampled_hbm_bytes = hbm_bytes;
        chip->sampled_ici_bytes = ici_bytes;
    }
    machine->last_sample = time;
}

ScProgress sc_machine_gather_progress(ScMachine *machine)
{
    ScProgress progress = {.next = SC_NEVER, .next_agent = SC_NEVER};
    for (int chip = machine->first_chip; chip < machine->end_chip; chip++)
        sc_progress_add(&progress, &machine->chips[chip].progress);
    if (machine->options.cluster != NULL)
        sc_ranks_exchange(machine, &progress);

    const ScSink *sink = machine->options.sink;
    for (int chip = 0; sink != NULL && chip < machine->config.chips; chip++) {
        GArray *events = machine->chips[chip].events;
        for (guint i = 0; i < events->len; i++)
            sink->emit(sink->data, &g_array_index(events, ScEvent, i));
        g_array_set_size(events, 0);
    }
    return progress;
}

static void run_group(void *data, int number)
{
    ScMachine *machine = data;
    for (int chip = machine->groups[number].first_chip; chip < machine->groups[number].end_chip;
         chip++)
        sc_chip_run_window(&machine->chips[chip]);
}

ScProgress sc_machine_run_window(ScMachine *machine, ScPicos start)
{
    ScPicos interval = MAX((start - machine->interval_start) / SAMPLES_PER_SPELL, MIN_SAMPLE_PICOS);
    if (start - machine->window_end >= interval) /* a gap in which nothing has happened */
        sample_bandwidth(machine, machine->window_end);
    if (start - machine->last_sample >= interval)
        sample_bandwidth(machine, start);

    machine->window_end = start + machine->rates.window;
    machine->parity = !machine->parity;
    sc_parallel_for(machine->thread_count, machine->group_count, run_group, machine);
    return sc_machine_gather_progress(machine);
}

void sc_machine_end_interval(ScMachine *machine, ScPicos time)
{
    sample_bandwidth(machine, time);
    sc_machine_gather_progress(machine);
}
