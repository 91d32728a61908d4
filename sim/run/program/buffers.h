/* The HBM buffers that the workload of a user's program names: their contents before the run, and
 * after.
 */
#pragma once

#include "config/workload.h"
#include "sim/input/npy.h"
#include "sim/machine/machine.h"

typedef struct {
    const ScOwnBuffer *settings;
    const ScBuffer *declared;
    int index;      /* in the program */
    ScNpyType type; /* of its elements in HBM; uint16 for bf16 */
    int64_t count;  /* elements in one copy */
    int sharers;    /* cores that use one copy of it */
    int parts;      /* its copies if it is split, else 1 */
    uint64_t seed;
    ScArray *from;     /* of `type`, or NULL */
    ScArray *expected; /* likewise, but float32 for 16-bit floats, so that it is not rounded */
    const ScMachine *machine;
    ScRegion *region;
} ScBoundBuffer;

/* Reads the inputs, and with `verify` what is expected. Returns an array of ScBoundBuffer. */
GArray *sc_buffers_bind(const ScWorkload *workload, const ScProgram *program, bool verify,
                        GPtrArray *warnings, GError **error);

/* Gives the buffer its region and its first contents. It must outlive the machine's launches. */
void sc_buffer_place(ScBoundBuffer *buffer, ScMachine *machine);

static inline bool sc_buffer_is_bf16(const ScBoundBuffer *buffer)
{
    return buffer->settings->dtype == SC_ELEMENT_BF16;
}

/* `count` elements, flat: as many from the start of each part. bf16 comes as float32. */
ScArray *sc_buffer_read(const ScBoundBuffer *buffer, int64_t count);

/* All of it, under its name and in its shape. */
ScArray *sc_buffer_contents(const ScBoundBuffer *buffer);
