/* The events that the machine gives to its sink. Each chip collects its own until the window ends.
 */
#include "sim/machine/chip/state.h"

void sc_chip_emit(ScChip *chip, const ScEvent *event)
{
    if (chip->machine->options.sink != NULL)
        g_array_append_vals(chip->events, event, 1);
}

bool sc_unit_has_trace_detail(const ScUnit *unit)
{
    const ScSink *sink = unit->core->machine->options.sink;
    return sink != NULL && unit->core->number < sink->tile_detail_cores;
}

void sc_unit_emit_event(const ScUnit *unit, uint32_t instruction, ScEvent event)
{
    const ScSourceLine *source = sc_unit_line(unit, instruction);
    event.unit = unit->core_number;
    event.tile = unit->tile;
    event.file = source->line > 0 ? source->file : NULL;
    event.line = source->line;
    sc_chip_emit(unit->core->chip, &event);
}

void sc_unit_emit(const ScUnit *unit, ScTrack track, const char *name, int64_t number,
                  uint32_t instruction, uint64_t start, uint64_t end)
{
    const ScMachine *machine = unit->core->machine;
    if (track == SC_TRACK_TILE ? sc_unit_has_trace_detail(unit) : machine->options.sink != NULL)
        sc_unit_emit_event(unit, instruction,
                           (ScEvent){.track = track,
                                     .name = name,
                                     .number = number,
                                     .start = sc_cycle_time(machine, start),
                                     .end = sc_cycle_time(machine, end)});
}

void sc_unit_emit_wait(const ScUnit *unit, ScCause cause, uint64_t cycles)
{
    const ScMachine *machine = unit->core->machine;
    if (sc_unit_has_trace_detail(unit))
        sc_unit_emit_event(unit, unit->op->number,
                           (ScEvent){.track = SC_TRACK_WAIT,
                                     .name = sc_op_info(unit->op->opcode)->mnemonic,
                                     .number = -1,
                                     .start = sc_cycle_time(machine, unit->cycle - cycles),
                                     .end = sc_cycle_time(machine, unit->cycle),
                                     .cause = cause});
}

static void emit_rate(ScChip *chip, ScTrack track, uint64_t bytes, ScPicos end)
{
    ScPicos start = chip->machine->clock.last_sample;
    sc_chip_emit(chip, &(ScEvent){.track = track,
                                  .unit = chip->number,
                                  .name = track == SC_TRACK_HBM_GB_PER_S ? "HBM GB/s" : "ICI GB/s",
                                  .number = -1,
                                  .start = start,
                                  .end = end,
                                  .value = (double)bytes * 1000 / (double)(end - start)});
}

void sc_machine_sample_bandwidth(ScMachine *machine, ScPicos time)
{
    if (machine->options.sink == NULL || time <= machine->clock.last_sample)
        return;
    uint64_t most = (uint64_t)(machine->config.hbm.gb_per_s *
                               (double)(time - machine->clock.last_sample) / 1000);
    for (int number = machine->first_chip; number < machine->end_chip; number++) {
        ScChip *chip = &machine->chips[number];
        /* HBM counts bytes as they are requested. What its buses cannot have carried yet belongs to
         * the next sample. */
        ScChipCounters counters = {0};
        sc_memory_count(chip->port, &counters);
        uint64_t requested = counters.hbm_read_bytes + counters.hbm_write_bytes;
        uint64_t hbm_bytes = MIN(requested - chip->sampled_hbm_bytes, most);
        uint64_t ici_bytes =
            MAX(sc_router_carried_bytes(chip->router, time), chip->sampled_ici_bytes);
        emit_rate(chip, SC_TRACK_HBM_GB_PER_S, hbm_bytes, time);
        if (machine->config.chips > 1)
            emit_rate(chip, SC_TRACK_ICI_GB_PER_S, ici_bytes - chip->sampled_ici_bytes, time);
        chip->sampled_hbm_bytes += hbm_bytes;
        chip->sampled_ici_bytes = ici_bytes;
    }
    machine->clock.last_sample = time;
}
