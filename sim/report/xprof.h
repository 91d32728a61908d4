/* A profile in XProf's own format. It has a plane for each device and core, with lines of slices.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "sim/machine/events.h"

enum { SC_SLICE_ARGUMENTS = SC_CAUSE_COUNT };

/* A span of time on one track of a viewer. */
typedef struct {
    const char *name;
    ScPicos start, end;
    const char *source; /* "FILE:LINE", or NULL */
    int argument_count;
    struct {
        const char *name;
        int64_t value;
    } arguments[SC_SLICE_ARGUMENTS];
} ScSlice;

typedef struct ScXprof ScXprof;
typedef struct ScXprofLine ScXprofLine;

ScXprof *sc_xprof_new(void);
void sc_xprof_free(ScXprof *profile);

/* A new line, on the plane with that number, which is made if it is new. The profile owns it. */
ScXprofLine *sc_xprof_add_line(ScXprof *profile, int plane, const char *plane_name, int line,
                               const char *line_name);

/* Texts must be valid UTF-8. */
void sc_xprof_add_slice(ScXprofLine *line, const ScSlice *slice);

/* Writes it where `xprof FOLDER` looks: as a session in FOLDER/plugins/profile. Only once. */
bool sc_xprof_write(ScXprof *profile, const char *folder, GError **error);
