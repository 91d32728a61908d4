/* Chips meet only through ICI, and nothing crosses a link in less than a hop. So each can run a
 * window of that length alone, on any thread or process, and the results are the same. */
#include "sim/machine/system/system.h"

enum {
    MIN_SAMPLE_PICOS = 2000000,
    SAMPLES_PER_INTERVAL = 24, /* samples grow longer as a launch goes on, so a trace stays small */
};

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
    for (int chip = machine->threads.groups[number].first_chip;
         chip < machine->threads.groups[number].end_chip; chip++)
        sc_chip_run_window(&machine->chips[chip]);
}

ScProgress sc_machine_run_window(ScMachine *machine, ScPicos start, bool to_end)
{
    ScPicos interval =
        MAX((start - machine->clock.interval_start) / SAMPLES_PER_INTERVAL, MIN_SAMPLE_PICOS);
    if (start - machine->clock.window_end >= interval) /* a gap in which nothing has happened */
        sc_machine_sample_bandwidth(machine, machine->clock.window_end);
    if (start - machine->clock.last_sample >= interval)
        sc_machine_sample_bandwidth(machine, start);

    machine->clock.window_end = to_end ? SC_NEVER : start + machine->rates.window;
    machine->network.parity = !machine->network.parity;
    sc_parallel_for(sc_machine_thread_count(machine), machine->threads.group_count, run_group,
                    machine);
    return sc_machine_gather_progress(machine);
}

void sc_machine_end_interval(ScMachine *machine, ScPicos time)
{
    sc_machine_sample_bandwidth(machine, time);
    sc_machine_gather_progress(machine);
}
