/* The rules that every ScProgram keeps, whether assembled or loaded. The machine relies on them:
 * register, buffer and label numbers are in range, each address is in a memory that its instruction
 * can reach, and no path runs off the end. Values computed at run time are for it to check. */
#pragma once

#include "isa/program.h"

/* NULL if the instruction is well formed, else what is wrong with operand number `*operand`.
 * Labels are not looked at. */
const char *sc_instruction_problem(const ScInstruction *instruction, const ScBuffer *buffers,
                                   uint32_t buffer_count, int *operand);

/* NULL if the buffer is well formed, else what is wrong. Its name and owner are not looked at. */
const char *sc_buffer_problem(const ScBuffer *buffer);

bool sc_program_validate(const ScProgram *program, GError **error);

/* Says where a valid program does what scsim runs but a TPU refuses, or returns NULL. `is_narrow`
 * marks the buffers known to hold elements of under 32 bits. Free the text with g_free. */
char *sc_program_hardware_warning(const ScProgram *program, const bool is_narrow[SC_MAX_BUFFERS]);
