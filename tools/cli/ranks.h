/* The processes of a job started by mpirun or srun. Otherwise there is one rank, MPI is never
 * initialised, and the collectives are copies. Call them from the main thread only. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { SC_REDUCE_SUM, SC_REDUCE_MIN, SC_REDUCE_MAX } ScReduce;

int sc_ranks_rank(void);
int sc_ranks_size(void);

/* In place. */
void sc_ranks_allreduce(int64_t *values, int count, ScReduce operation);

/* Sends to[r], of at most 2 GiB, to each rank r, and replaces from[r] by what rank r sent. */
void sc_ranks_all_to_all(void *unused, GByteArray *const *to, GByteArray **from);

/* Every rank's bytes, in rank order, on rank 0; the others receive nothing. */
void *sc_ranks_gather(const void *send, int64_t bytes, int64_t *received_bytes);

/* Ends the whole job with this message. A command need not call it: if it fails on one rank while
 * the others go on, main does. */
G_NORETURN void sc_ranks_abort(const GError *error);

/* main calls these. */
bool sc_ranks_start(GError **error);
/* The ranks that share this host. */
int sc_ranks_on_host(void);
/* Gives every rank the error of the first that has one. False if this rank has failed and the
 * others do not arrive within a few seconds, being busy or waiting for it. */
bool sc_ranks_share_error(GError **error);
void sc_ranks_finish(void);
