/* A run as slices of time on tracks, under the names that XProf uses. It is written as Chrome
 * trace-event JSON while the events happen, or kept as a profile for XProf, or both. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "config/machine.h"
#include "sim/machine/events.h"

typedef struct ScTrace ScTrace;

/* The JSON goes to `out`, unless that is NULL. The caller keeps it, and learns of a failed write
 * when it closes it. Cores numbered below `tile_detail_cores` get tracks for their tiles. */
ScTrace *sc_trace_new(FILE *out, const ScMachineConfig *machine, int tile_detail_cores);
void sc_trace_free(ScTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScTrace, sc_trace_free)

/* Makes sc_trace_write_profile possible. Call it before the first event. */
void sc_trace_keep_profile(ScTrace *trace);

const ScSink *sc_trace_sink(const ScTrace *trace);

/* Completes the JSON. No event may follow. */
void sc_trace_finish(ScTrace *trace);

/* After sc_trace_finish, writes the profile so that `xprof FOLDER` opens it. */
bool sc_trace_write_profile(ScTrace *trace, const char *folder, GError **error);
