/* The rules of docs/timing.md, applied one cycle at a time, with no blocks, caches or formulas. */
#pragma once

#include "sim/machine/observer.h"

/* One executed instruction, with the values that its timing depends on. */
typedef struct {
    uint32_t number, length; /* the vector length */
    uint64_t address;
    ScMask enabled;
    int32_t indices[SC_MAX_VECTOR_LENGTH];
} Executed;

typedef struct {
    uint64_t busy, operand, bank_conflict;
} Cycles;

/* The instruction that a tile is about to execute. */
Executed observe_instruction(const ScProgram *program, const ScUnit *tile, uint32_t number);

/* Times one task from the list of all that it executed. */
Cycles reference_cycles(const ScMachineConfig *config, const ScProgram *program,
                        const GArray *executed);
