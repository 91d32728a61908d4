/* A stopped machine as text, seen from one tile or sequencer. */
#pragma once

#include "sim/machine/observer.h"
#include "sim/run/program/words.h"

typedef struct {
    ScMachine *machine;
    const ScProgram *program;
    int core, tile; /* -1: the sequencer */
} ScView;

static inline ScUnit *sc_view_unit(const ScView *view)
{
    return sc_machine_unit(view->machine, view->core, view->tile);
}

/* Whose copy of a local buffer the view sees. A sequencer sees the SPMEM of tile 0. */
static inline int sc_view_holder(const ScView *view, int buffer)
{
    return view->program->buffers[buffer].space == SC_SPACE_SMEM ? -1 : MAX(view->tile, 0);
}

/* The bytes must lie inside the buffer. */
void sc_view_read(const ScView *view, int buffer, uint64_t offset, void *to, uint64_t bytes);

/* "core 0, tile 3" */
ScText sc_view_title(const ScView *view);

/* Reads "r5", "v0", "m1", or a name that `.reg` has given where the unit stands. */
bool sc_view_find_register(const ScView *view, const char *name, ScAlias *found);

/* These append whole lines. */
void sc_show_place(const ScView *view, GString *out);
void sc_show_source(const ScView *view, GString *out);
void sc_show_register(const ScView *view, char file, int reg, ScShow show, GString *out);
/* Those of a file that are not zero. */
void sc_show_registers(const ScView *view, char file, GString *out);
void sc_show_memory(const ScView *view, int buffer, uint64_t offset, uint64_t count, ScShow show,
                    GString *out);
void sc_show_buffers(const ScView *view, GString *out);
void sc_show_streams(const ScView *view, GString *out);
void sc_show_units(const ScView *view, int tiles, GString *out);
