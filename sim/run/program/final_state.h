/* What one tile, its sequencer and their buffers hold when a launch ends, for `scsim exec`. */
#pragma once

#include "sim/machine/machine.h"

enum { SC_STATE_WORDS = 256 };

typedef struct {
    char name[SC_MAX_NAME_BYTES + 1];
    uint64_t word_count;
    uint32_t words[SC_STATE_WORDS]; /* the first ones */
} ScBufferHead;

typedef struct {
    bool is_known; /* a launch has ended, well or with a fault */
    int core, tile;
    int64_t sequencer[SC_SCALAR_REGISTERS], scalars[SC_SCALAR_REGISTERS];
    uint32_t vector_length;
    uint32_t vectors[SC_VECTOR_REGISTERS][SC_MAX_VECTOR_LENGTH];
    bool masks[SC_MASK_REGISTERS][SC_MAX_VECTOR_LENGTH];
    uint32_t buffer_count;
    ScBufferHead buffers[SC_MAX_BUFFERS];

    ScObserver *observer; /* fills in the above */
    const ScProgram *program;
} ScFinalState;

ScFinalState *sc_final_state_new(int core, int tile);
void sc_final_state_free(ScFinalState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScFinalState, sc_final_state_free)
