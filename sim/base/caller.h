/* What the caller of the library lends to a call: a way to show progress, a way to open Arrow
 * streams, and a flag that cancels the work. Every workload points to one, or to NULL. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct ArrowArrayStream;

typedef struct ScCaller {
    /* These three are as in ScsimHooks. */
    void *data;
    void (*progress)(void *data, const char *unit, int64_t done, int64_t total);
    const char *(*open_stream)(void *data, const char *path, const char *const *columns,
                               struct ArrowArrayStream *stream);
    atomic_bool cancelled;
    const struct ScCaller *parent; /* whose cancellation counts too, or NULL */
} ScCaller;

/* Each of these accepts a NULL caller, and is safe on any thread. */

/* The same caller without progress, for runs that are only parts of a larger job. */
ScCaller sc_caller_quiet(const ScCaller *caller);

/* A `total` of 0 is unknown. */
void sc_caller_progress(const ScCaller *caller, const char *unit, int64_t done, int64_t total);

/* Fails with SC_STATUS_CANCELLED once the call has been cancelled. `error` may be NULL. */
bool sc_caller_continues(const ScCaller *caller, GError **error);
