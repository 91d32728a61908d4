/* Threads that share out numbered jobs, thousands of times a second. GThreadPool would put them to
 * sleep between rounds, and waking takes longer than many a round does. */
#pragma once

#include <glib.h>

typedef struct ScCrew ScCrew;

/* The caller of sc_crew_run is one of the threads. */
ScCrew *sc_crew_new(int threads);
void sc_crew_free(ScCrew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScCrew, sc_crew_free)

/* Returns when jobs 0 to count - 1 are done. While it can, a thread takes the same jobs as in the
 * round before, whose data it has in its cache. */
void sc_crew_run(ScCrew *crew, int count, void (*job)(void *data, int number), void *data);
