/* The processes that share one run. Each simulates a range of the chips, and all of them make the
 * same calls on their machines in the same order. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct ScCluster ScCluster;

struct ScCluster {
    int rank, size;
    /* Sends to[r] to rank r, and replaces from[r] by what rank r sent. Every rank calls it. */
    void (*exchange)(void *data, GByteArray *const *to, GByteArray **from);
    void *data;
};

/* The first of `count` things that a rank holds; rank `size` gives `count`. Rank 0, which writes
 * the report, holds some even if there are too few for all. A NULL cluster is one process, here and
 * below. */
int sc_cluster_first(const ScCluster *cluster, int rank, int count);

/* Of `count` items, each rank has filled in its own range; afterwards all ranks have all. */
void sc_cluster_share(const ScCluster *cluster, void *items, int count, size_t item_bytes);

/* Every rank's bytes, joined in order of rank. */
GByteArray *sc_cluster_gather(const ScCluster *cluster, const void *bytes, size_t length);

/* Replaces each number by its sum over the ranks. */
void sc_cluster_sum(const ScCluster *cluster, uint64_t *numbers, size_t count);
