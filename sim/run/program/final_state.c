#include "sim/run/program/final_state.h"

#include <string.h>

#include "sim/run/program/inspect.h"
#include "sim/verify/checks/access.h"

static void on_launch(void *data, G_GNUC_UNUSED ScMachine *machine, const ScLaunch *launch)
{
    ((ScFinalState *)data)->program = launch->program;
}

static void copy_registers(ScFinalState *state, const ScUnit *sequencer, const ScUnit *tile)
{
    for (int i = 0; i < SC_SCALAR_REGISTERS; i++) {
        state->sequencer[i] = sc_unit_scalar(sequencer, i);
        state->scalars[i] = sc_unit_scalar(tile, i);
    }
    state->vector_length = sc_unit_vector_length(tile);
    for (int i = 0; i < SC_VECTOR_REGISTERS; i++)
        memcpy(state->vectors[i], sc_unit_vector(tile, i), sizeof state->vectors[i]);
    for (int i = 0; i < SC_MASK_REGISTERS; i++)
        for (uint32_t element = 0; element < SC_MAX_VECTOR_LENGTH; element++)
            state->masks[i][element] = sc_mask_has(sc_unit_mask(tile, i), element);
}

static void on_finish(void *data, ScMachine *machine, G_GNUC_UNUSED const GError *error)
{
    ScFinalState *state = data;
    const ScView view = {machine, state->program, state->core, state->tile};
    state->is_known = true;
    copy_registers(state, sc_machine_unit(machine, state->core, -1), sc_view_unit(&view));
    state->buffer_count = state->program->buffer_count;
    for (uint32_t i = 0; i < state->buffer_count; i++) {
        const ScBuffer *buffer = &state->program->buffers[i];
        ScBufferHead *head = &state->buffers[i];
        g_strlcpy(head->name, buffer->name, sizeof head->name);
        head->word_count = buffer->bytes / 4;
        sc_view_read(&view, (int)i, 0, head->words, 4 * MIN(head->word_count, SC_STATE_WORDS));
    }
}

ScFinalState *sc_final_state_new(int core, int tile)
{
    ScFinalState *state = g_new0(ScFinalState, 1);
    state->core = core;
    state->tile = tile;
    state->observer = g_new(ScObserver, 1);
    *state->observer = (ScObserver){.data = state, .launch = on_launch, .finish = on_finish};
    return state;
}

void sc_final_state_free(ScFinalState *state)
{
    if (state != NULL)
        g_free(state->observer);
    g_free(state);
}
