/* The events that the machine gives to its sink. Each chip collects its own until the window ends.
 */
#include "sim/machine/state.h"

void sc_chip_emit(ScChip *chip, const ScEvent *event)
{
    if (chip->machine->options.sink != NULL)
        g_array_append_vals(chip->events, event, 1);
}

static bool has_tile_detail(const ScUnit *unit)
{
    const ScSink *sink = unit->core->machine->options.sink;
    return sink != NULL && unit->core->number < sink->tile_detail_cores;
}

static void emit_from(const ScUnit *unit, uint32_t instruction, ScEvent event)
{
    const ScProgram *program = unit->code->program;
    event.unit = unit->core->number;
    event.tile = unit->tile;
    if (program->length > 0) {
        const ScSourceLine *source = &program->lines[MIN(instruction, program->length - 1)];
        event.file = source->file;
        event.line = source->line;
    }
    sc_chip_emit(unit->core->chip, &event);
}

void sc_unit_emit(const ScUnit *unit, ScTrack track, const char *name, int64_t number,
                  uint32_t instruction, uint64_t start, uint64_t end)
{
    const ScMachine *machine = unit->core->machine;
    if (track == SC_TRACK_TILE ? has_tile_detail(unit) : machine->options.sink != NULL)
        emit_from(unit, instruction,
                  (ScEvent){.track = track,
                            .name = name,
                            .number = number,
                            .start = sc_cycle_time(machine, start),
                            .end = sc_cycle_time(machine, end)});
}

void sc_unit_emit_wait(const ScUnit *unit, ScCause cause, uint64_t cycles)
{
    const ScMachine *machine = unit->core->machine;
    if (has_tile_detail(unit))
        emit_from(unit, unit->op->number,
                  (ScEvent){.track = SC_TRACK_WAIT,
                            .name = sc_op_info(unit->op->opcode)->mnemonic,
                            .number = -1,
                            .start = sc_cycle_time(machine, unit->cycle - cycles),
                            .end = sc_cycle_time(machine, unit->cycle),
                            .cause = cause});
}

void sc_unit_emit_stream(const ScUnit *unit, const ScFlight *flight, ScPicos end, bool ends_wait)
{
    const ScTransfer *transfer = &flight->transfer;
    if (!has_tile_detail(unit) && !transfer->sends)
        return;
    emit_from(
        unit, transfer->instruction,
        (ScEvent){.track = SC_TRACK_STREAM,
                  .name = sc_op_info(unit->code->ops[transfer->instruction].opcode)->mnemonic,
                  .number = -1,
                  .start = flight->start,
                  .end = end,
                  .stream = {(uint64_t)transfer->rows * transfer->row_bytes, transfer->semaphore,
                             transfer->sends ? transfer->to_core : -1, ends_wait}});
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

void sc_machine_sample_bandwidth(ScMachine *machine, ScPicos time)
{
    if (machine->options.sink == NULL || time <= machine->last_sample)
        return;
    uint64_t most =
        (uint64_t)(machine->config.hbm.gb_per_s * (double)(time - machine->last_sample) / 1000);
    for (int number = machine->first_chip; number < machine->end_chip; number++) {
        ScChip *chip = &machine->chips[number];
        /* HBM counts bytes as they are requested. What its buses cannot have carried yet belongs to
         * the next sample. */
        ScChipCounters counters = {0};
        sc_memory_count(chip->port, &counters);
        uint64_t requested = counters.hbm_read_bytes + counters.hbm_write_bytes;
        uint64_t hbm_bytes = MIN(requested - chip->sampled_hbm_bytes, most);
        uint64_t ici_bytes = MAX(sc_ici_carried_bytes(chip, time), chip->sampled_ici_bytes);
        emit_rate(chip, SC_TRACK_HBM_GB_PER_S, hbm_bytes, time);
        if (machine->config.chips > 1)
            emit_rate(chip, SC_TRACK_ICI_GB_PER_S, ici_bytes - chip->sampled_ici_bytes, time);
        chip->sampled_hbm_bytes += hbm_bytes;
        chip->sampled_ici_bytes = ici_bytes;
    }
    machine->last_sample = time;
}
