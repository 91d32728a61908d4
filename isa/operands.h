/* What the operand letters of instructions.def mean. */
#pragma once

#include <string.h>

#include "isa/isa.h"

/* Without the optional mask. */
static inline int sc_operand_count(ScOpcode opcode)
{
    return (int)strcspn(sc_op_info(opcode)->operands, "?");
}

static inline bool sc_takes_mask(ScOpcode opcode)
{
    return strchr(sc_op_info(opcode)->operands, '?') != NULL;
}

static inline bool sc_is_local_address(char letter)
{
    return letter == 'a' || letter == 'A' || letter == 'U';
}

static inline bool sc_is_address(char letter)
{
    return sc_is_local_address(letter) || letter == 'h' || letter == 'H';
}

static inline bool sc_is_result(char letter)
{
    return letter == 'd' || letter == 'V' || letter == 'M';
}

static inline bool sc_is_float(char letter)
{
    return letter == 'f' || letter == 'g';
}

static inline bool sc_is_semaphore(ScOpcode opcode, int operand)
{
    return sc_op_info(opcode)->types[operand] == 's';
}

/* The position of the first operand that has one of these letters, or -1. */
static inline int sc_find_operand(ScOpcode opcode, const char *letters)
{
    const char *found = strpbrk(sc_op_info(opcode)->operands, letters);
    return found != NULL ? (int)(found - sc_op_info(opcode)->operands) : -1;
}

/* The size in memory of the elements that a load or store moves. */
static inline unsigned sc_element_bytes(ScOpcode opcode)
{
    const char *digit = strpbrk(sc_op_info(opcode)->types, "128");
    return digit != NULL ? (unsigned)(*digit - '0') : 4;
}

static inline bool sc_op_is_vector(const ScOpInfo *info)
{
    return info->slot >= SC_SLOT_ALU && info->slot <= SC_SLOT_CROSS;
}

/* Whether disabled elements of the destination register keep their values. Scans, sorts and
 * duplicate counts write every element, whatever their mask. */
static inline bool sc_merges(const ScInstruction *instruction)
{
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    return info->merges || (instruction->mask != SC_NO_MASK && info->slot != SC_SLOT_CROSS);
}

/* Whether the instruction after this one can run next, at once or after a return. */
static inline bool sc_falls_through(ScOpcode opcode)
{
    return opcode != SC_OP_HALT && opcode != SC_OP_JMP && opcode != SC_OP_RET &&
           opcode != SC_OP_TRAP;
}

/* "vld vd, [local], m?", for messages and the manual. Free it with g_free. */
char *sc_op_syntax(ScOpcode opcode);

/* Registers of all three classes, numbered in one row. 0 is r0, which nothing depends on. */
enum {
    SC_FIRST_VECTOR = SC_SCALAR_REGISTERS,
    SC_FIRST_MASK = SC_FIRST_VECTOR + SC_VECTOR_REGISTERS,
    SC_ALL_REGISTERS = SC_FIRST_MASK + SC_MASK_REGISTERS,
};

/* A destination that the instruction merges into is read as well as written. */
typedef struct {
    uint8_t reads[SC_MAX_OPERANDS + 2], writes[2];
    int read_count, write_count;
} ScRegisterUse;

int sc_operand_register(char letter, const ScOperand *operand);
ScRegisterUse sc_register_use(const ScInstruction *instruction);
