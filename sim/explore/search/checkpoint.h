/* A sweep's finished points, appended to a file as they come, so that it can be resumed. The first
 * line has the format's version and the fingerprint of all that the points depend on. */
#pragma once

#include "sim/explore/search/sweep.h"

typedef struct ScCheckpoint ScCheckpoint;

/* A digest of the settings, the variations, and the name, size and times of every input and of
 * this program, which holds the presets and the kernels. `workload_text` is NULL if the workload is
 * a file. Returns NULL if an input is a stream, whose changes cannot be seen. */
char *sc_sweep_fingerprint(const ScSweep *sweep, const char *const *settings,
                           const char *workload_text);

/* Takes the points that the file holds into the sweep, and readies it for more. A checkpoint of
 * another sweep is started again, with `*stale` set; any other file is refused and left alone. */
ScCheckpoint *sc_checkpoint_open(const char *path, const char *fingerprint, ScSweep *sweep,
                                 bool *stale, GError **error);

/* For further processes of one sweep. NULL if this one cannot reach the file. */
ScCheckpoint *sc_checkpoint_join(const char *path);

/* Safe from any thread. A point that cannot be written is merely computed again. */
void sc_checkpoint_add(ScCheckpoint *checkpoint, int64_t index, const ScPoint *point);

void sc_checkpoint_free(ScCheckpoint *checkpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScCheckpoint, sc_checkpoint_free)
