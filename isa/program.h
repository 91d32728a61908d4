/* Assembled tile code, with the buffers that it declares and the source that it came from. */
#pragma once

#include <glib.h>

#include "isa/isa.h"

/* Bad assembly or tile code. */
#define SC_PROGRAM_ERROR (sc_program_error_quark())
GQuark sc_program_error_quark(void);

enum {
    SC_MAX_INSTRUCTIONS = 65536,
    SC_MAX_NAME_BYTES = 64,
    SC_BUFFER_ALIGNMENT = 32,
};

/* So large that no machine holds it, and so small that the sum of all buffers cannot overflow. */
#define SC_MAX_BUFFER_BYTES (INT64_C(1) << 54)

typedef enum {
    SC_SPACE_SPMEM, /* one per tile */
    SC_SPACE_SMEM,  /* one per sequencer */
    SC_SPACE_HBM,   /* one per core, or with SC_BUFFER_SHARED one per device */
} ScSpace;

typedef enum {
    SC_BUFFER_PAYLOAD = 1,  /* holds values that steer nothing; --timing-only skips them */
    SC_BUFFER_EXTERNAL = 2, /* HBM that outlives the launch; the rest is the HBM stack */
    SC_BUFFER_SHARED = 4,   /* in HBM, one buffer for all the cores of a device; in SPMEM, one array
  of the   TILES parts, which only streams reach */
    /* By default a store outside a local buffer faults, and a load outside it does not. */
    SC_BUFFER_GUARDED = 8,    /* both fault */
    SC_BUFFER_UNGUARDED = 16, /* neither faults, while it stays inside the memory */
} ScBufferFlags;

/* The assembler's word for flag 1 << i, then NULL. */
extern const char *const sc_buffer_flag_names[];

typedef struct {
    const char *file;
    uint32_t line;
    const char *text; /* the whole line, comment included */
} ScSourceLine;

typedef struct {
    const char *name;
    ScSpace space;
    unsigned flags;
    uint64_t address; /* in SPMEM or SMEM; a multiple of 32 */
    uint64_t bytes;
    uint64_t record_bytes; /* HBM: the buffer is bytes / record_bytes records, each filled from
                              its start, which is what lets it cost only what is written */
    int owner;             /* the task (its first instruction) that alone may write it, or -1 */
    ScSourceLine source;
} ScBuffer;

typedef struct {
    const char *name;
    uint32_t instruction;
} ScLabel;

/* A name that `.reg` gave to a register, from an instruction onward. */
typedef struct {
    const char *name;
    uint32_t instruction;
    char file; /* 'r', 'v' or 'm' */
    uint8_t reg;
} ScAlias;

/* The constants that describe the machine. */
typedef enum {
    SC_TARGET_LANES,
    SC_TARGET_TILES,
    SC_TARGET_CORES,
    SC_TARGET_CORES_PER_CHIP,
    SC_TARGET_SPMEM_BYTES,
    SC_TARGET_COUNT
} ScTarget;

/* "LANES" */
const char *sc_target_name(ScTarget target);

typedef struct {
    ScInstruction *code;
    ScSourceLine *lines; /* one per instruction */
    uint32_t length;
    uint32_t virtual_count; /* of registers; 0 once the back end has run */
    uint32_t entry;         /* the sequencer starts here, at `main` */
    ScBuffer *buffers;
    uint32_t buffer_count;
    ScLabel *labels; /* by instruction; local ones are not kept */
    uint32_t label_count;
    ScAlias *aliases; /* by instruction; tile-code files keep none */
    uint32_t alias_count;
    const char *semaphores[SC_SEMAPHORES]; /* names; NULL where there is none */
    uint64_t spmem_bytes, smem_bytes;
    int64_t target[SC_TARGET_COUNT]; /* those that the code depends on; 0 for the others */
    bool race_free;                  /* it says so, with `.race_free` */
    GStringChunk *strings;
} ScProgram;

void sc_program_free(ScProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScProgram, sc_program_free)

/* The buffer's index, or -1. */
int sc_program_find_buffer(const ScProgram *program, const char *name);

/* The nearest label at or before the instruction, or "start" if there is none. */
const char *sc_program_label_at(const ScProgram *program, uint32_t instruction);

/* The label's instruction, or -1. */
int sc_program_find_label(const ScProgram *program, const char *name);

/* The text after the line's `;` or `#`; "" if there is none. */
const char *sc_line_comment(const ScSourceLine *line);

/* Where the next buffer can start, in SPMEM or SMEM. */
static inline uint64_t sc_buffer_end(const ScBuffer *buffer)
{
    return (buffer->address + buffer->bytes + SC_BUFFER_ALIGNMENT - 1) / SC_BUFFER_ALIGNMENT *
           SC_BUFFER_ALIGNMENT;
}
