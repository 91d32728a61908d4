/* The HBM buffers that an own program's workload names: their contents before the run, and after.
 */
#pragma once

#include "config/workload.h"
#include "sim/input/npy.h"
#include "sim/machine/machine.h"

typedef struct {
    const ScOwnBuffer *settings;
    const ScBuffer *declared;
    int index; /* in the program */
    ScNpyType type;
    int64_t count; /* elements in one copy */
    int sharers;   /* cores that use one copy of it */
    int parts;     /* its copies if it is split, else 1 */
    uint64_t seed;
    ScArray *from, *expected; /* or NULL */
    const ScMachine *machine;
    ScRegion *region;
} ScBoundBuffer;

/* Reads the inputs, and with `verify` what is expected. Returns an array of ScBoundBuffer. */
GArray *sc_buffers_bind(const ScWorkload *workload, const ScProgram *program, bool verify,
                        GPtrArray *warnings, GError **error);

/* Gives the buffer its region and its first contents. It must outlive the machine's launches. */
void sc_buffer_place(ScBoundBuffer *buffer, ScMachine *machine);

/* `count` elements, flat: as many from the start of each part. */
ScArray *sc_buffer_read(const ScBoundBuffer *buffer, int64_t count);

/* All of it, under its name and in its shape. */
ScArray *sc_buffer_contents(const ScBoundBuffer *buffer);
