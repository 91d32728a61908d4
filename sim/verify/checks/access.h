/* The bytes that an instruction or a stream is about to touch, worked out from its operands. */
#pragma once

#include "sim/machine/observer.h"

typedef struct {
    int buffer;     /* the one that the operand names; the bytes may lie outside it */
    int core, tile; /* whose memory; tile -1 is the sequencer, SC_NO_TILE an HBM or shared buffer */
    uint64_t address, bytes;
    bool reads, writes;
    bool ends_at_issue; /* it is a stream's, but over before the unit goes on */
} ScAccess;

/* Returns false to be told of no more. */
typedef bool (*ScAccessVisitor)(void *data, const ScAccess *access);

/* Visits each run of consecutive bytes of SPMEM or SMEM that a load, a store or `fetchadd` touches.
 * Operands that the machine itself will refuse, such as a tile that does not exist, are passed
 * over. */
void sc_visit_accesses(const ScProgram *program, const ScUnit *unit, int tiles,
                       const ScInstruction *instruction, ScAccessVisitor visit, void *data);

/* Likewise for a stream that is starting, in every kind of memory, reads before writes. */
void sc_visit_stream(const ScProgram *program, const ScUnit *unit, int tiles,
                     const ScStreamView *stream, ScAccessVisitor visit, void *data);

/* The register plus the constant. */
static inline int64_t sc_operand_value(const ScUnit *unit, const ScOperand *operand)
{
    return (int64_t)((uint64_t)sc_unit_scalar(unit, operand->reg) + (uint64_t)operand->value);
}

/* The elements below the vector length that the instruction's mask, if it has one, enables. */
ScMask sc_enabled_elements(const ScUnit *tile, const ScInstruction *instruction);

static inline bool sc_mask_has(ScMask mask, uint32_t element)
{
    return mask.words[element / 64] >> (element % 64) & 1;
}

/* The unit's memory at `address`; NULL unless it has all of the bytes. */
const uint8_t *sc_local_bytes(const ScUnit *unit, uint64_t address, uint64_t bytes);
